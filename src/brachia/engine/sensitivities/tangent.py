"""Carries a small change forwards over a taped step. `adjoint` is its transpose."""

from brachia.engine.integrate.tableau import STAGES, Tableau
from brachia.engine.jit import kernel, shared_kernel
from brachia.engine.linalg.dense import add_scaled, copy, fill, inner
from brachia.engine.sensitivities.tape import (
    ACTIVATION_BY_EXCITATION,
    ACTIVATION_BY_START,
    FORCE_BY_ACTIVATION,
    FORCE_BY_FIBER,
    VELOCITY_BY_ACTIVATION,
    VELOCITY_BY_FIBER,
    VELOCITY_BY_LENGTH,
    Tangent,
    Tape,
)
from brachia.engine.system import System, parts


@kernel
def _push_stage(system: System, tape: Tape, tangent: Tangent, record: int, step: float) -> None:
    """From the stage's explicit part, in ``tape.base``, to its rates and its activations."""
    rates, base = parts(system, tangent.rates[record % STAGES]), parts(system, tape.base)
    slopes, gradients, nv = tape.accelerations[record], tape.gradients[record], system.nv
    pose, explicit, force = tape.spare[0], tape.spare[1], tape.spare[2]

    fill(force, 0.0)
    for index, muscle in enumerate(tape.muscles[record]):
        activation = muscle[ACTIVATION_BY_START] * base.activation[index]
        activation += (
            muscle[ACTIVATION_BY_EXCITATION] * tangent.controls[system.muscles[index].control]
        )
        fiber, base.activation[index] = base.fiber[index], activation
        tension = muscle[FORCE_BY_FIBER] * fiber + muscle[FORCE_BY_ACTIVATION] * activation
        add_scaled(force, -tension, gradients[index])
        rates.fiber[index] = (
            muscle[VELOCITY_BY_FIBER] * fiber + muscle[VELOCITY_BY_ACTIVATION] * activation
        )
    for j in range(nv):
        total = 0.0
        for i in range(nv):
            total += (base.q[i] + step * base.v[i]) * slopes[i, j] + base.v[i] * slopes[nv + i, j]
            total += force[i] * slopes[len(slopes) - nv + i, j]
        explicit[j] = total
    for index, control in enumerate(tape.differences.inputs):
        acting = tangent.controls[control]
        for which, lag in enumerate(system.forces.lags):
            if lag.control == control:
                rates.lagged[which] = (acting - base.lagged[which]) / (lag.time_constant + step)
                acting = base.lagged[which] + step * rates.lagged[which]
        add_scaled(explicit, acting, slopes[2 * nv + index])

    for j in range(nv):
        total = 0.0
        for i in range(nv):
            total += explicit[i] * tape.implicit[record, i, j]
        rates.v[j], rates.q[j] = total, base.v[j] + step * total
        pose[j] = base.q[j] + step * rates.q[j]
    for index, muscle in enumerate(tape.muscles[record]):
        rates.fiber[index] += muscle[VELOCITY_BY_LENGTH] * inner(pose, gradients[index])


@shared_kernel
def push_step(system: System, tableau: Tableau, tape: Tape, tangent: Tangent, index: int) -> None:
    """Find the tangent's `end`, before any jump.

    Unless the step restarts, the first of its `rates` must be the last of the step before.
    """
    size = tape.sizes[index]
    for stage in range(1 - tape.restarts[index], STAGES):
        weights = tableau.weights[stage]
        for i, value in enumerate(tangent.start):
            change = 0.0
            for earlier in range(STAGES - 1):  # a fixed count, which the compiler unrolls
                change += weights[earlier] * tangent.rates[earlier, i] if earlier < stage else 0.0
            tape.base[i] = value + size * change
        _push_stage(system, tape, tangent, STAGES * index + stage, size * weights[stage])
    copy(tape.base, tangent.end)
    add_scaled(tangent.end, size * tableau.diagonal, tangent.rates[STAGES - 1])
