"""Between fibre length, which the engine integrates, and the state that OpenSim's files hold.

They differ for De Groote's muscle alone, whose state is the tendon's force over the maximum force.
A slack tendon pulls with no force, but its state is negative, so that it still gives the length.
"""

from math import expm1, log1p

from brachia.engine.jit import kernel
from brachia.engine.muscles.hill import DE_GROOTE, Hill, fiber_span, spanning_length

TENDON_SCALE = 0.2
"""De Groote's tendon pulls with ``TENDON_SCALE * expm1(tendon_exponent * strain)``."""


@kernel
def state_from_fiber_length(hill: Hill, fiber_length: float, path_length: float) -> float:
    if hill.model != DE_GROOTE:
        return fiber_length
    span = fiber_span(hill, max(fiber_length, hill.min_fiber_length))
    strain = (path_length - hill.slack_length - span) * hill.per_slack_length
    return TENDON_SCALE * expm1(min(hill.tendon_exponent * strain, 700.0))


@kernel
def fiber_length_from_state(hill: Hill, state: float, path_length: float) -> float:
    if hill.model != DE_GROOTE:
        return state
    strain = log1p(max(state / TENDON_SCALE, -1.0 + 1e-16)) / hill.tendon_exponent
    return spanning_length(hill, path_length - hill.slack_length * (1.0 + strain))
