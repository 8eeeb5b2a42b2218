"""What force a muscle will reach under an excitation, and which excitation reaches a force."""

from math import sqrt
from typing import NamedTuple

from brachia.engine.integrate.bridging import bridged_length
from brachia.engine.jit import kernel, shared_kernel
from brachia.engine.linalg.hermite import hermite
from brachia.engine.muscles import Hill, Ramp, activation_after, contract, rigid_force

LOOKAHEAD = 2
"""How many control intervals ahead a force is aimed at."""

_DIAGONAL = 1.0 - sqrt(0.5)  # of Alexander's (1977) L-stable method of order two
_ACTIVATION_TOLERANCE = 1e-2
_FORCE_TOLERANCE = 1e-4  # maximum forces; the solver's estimate of its error is generous


class Horizon(NamedTuple):
    """A muscle now, and its path now and at the horizon."""

    interval: float
    excitation: float
    least: float
    most: float
    activation: float
    fiber_length: float
    fiber_velocity: float
    length: float
    speed: float
    final_length: float
    final_speed: float


class ForceRange(NamedTuple):
    """Two next excitations, and the forces that they give at the horizon."""

    low: float
    high: float
    weakest: float
    strongest: float


@kernel
def length_jump(now: Horizon) -> float:
    """The change in the path's length by the horizon that its speeds do not account for."""
    travel = LOOKAHEAD * now.interval * (now.speed + now.final_speed) / 2.0
    return now.final_length - now.length - travel


@kernel
def past_jump(hill: Hill, now: Horizon) -> Horizon:
    """As if the simulation had already bridged the jump."""
    jump = length_jump(now)
    return Horizon(
        now.interval,
        now.excitation,
        now.least,
        now.most,
        now.activation,
        bridged_length(hill, now.fiber_length, jump),
        now.fiber_velocity,
        now.length + jump,
        now.speed,
        now.final_length,
        now.final_speed,
    )


@kernel
def _path_length(now: Horizon, elapsed: float) -> float:
    """The cubic that has both ends' lengths and speeds, `elapsed` intervals from now."""
    span = LOOKAHEAD * now.interval
    slopes = span * now.speed, span * now.final_speed
    return hermite(now.length, now.final_length, slopes, elapsed / LOOKAHEAD)


@shared_kernel
def predict_force(hill: Hill, now: Horizon, next_excitation: float) -> float:
    """The force at the horizon, if the excitation runs straight on through `next_excitation`."""
    step, slope = _DIAGONAL * now.interval, (next_excitation - now.excitation) / now.interval
    excitation, activation, fiber = now.excitation, now.activation, now.fiber_length
    velocity, force = now.fiber_velocity, 0.0
    for stage in range(2 * LOOKAHEAD):
        first = stage % 2 == 0
        duration = step if first else now.interval - step
        ramp = Ramp(excitation, slope, now.least, now.most)
        activation = activation_after(hill, activation, ramp, duration, _ACTIVATION_TOLERANCE)
        excitation += slope * duration
        if hill.elastic:
            length = _path_length(now, stage // 2 + (_DIAGONAL if first else 1.0))
            result = contract(hill, activation, length, fiber, step, velocity, _FORCE_TOLERANCE)
            velocity, force = result.fiber_velocity, result.force
            fiber += velocity * (now.interval - step if first else step)
    if hill.elastic:
        return force
    return rigid_force(hill, activation, now.final_length, now.final_speed)[0]


@kernel
def excitation_for(hill: Hill, now: Horizon, force: float, bounds: ForceRange) -> float:
    """Inverts `predict_force` within the range, by the Illinois method."""
    tolerance = 1e-5 * hill.max_force
    low, high = bounds.low, bounds.high
    below, above = bounds.weakest - force, bounds.strongest - force
    if below >= -tolerance:
        return low
    if above <= tolerance:
        return high
    excitation, last_miss = min(max(now.excitation, low), high), 0.0
    for _ in range(30):
        miss = predict_force(hill, now, excitation) - force
        if abs(miss) < tolerance:
            break
        stalling = 0.5 if miss * last_miss > 0.0 else 1.0
        if miss < 0.0:
            low, below, above = excitation, miss, above * stalling
        else:
            high, above, below = excitation, miss, below * stalling
        excitation, last_miss = (low * above - high * below) / (above - below), miss
    return excitation
