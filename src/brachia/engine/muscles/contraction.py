"""The velocity of a fibre on an elastic tendon."""

from math import inf
from typing import NamedTuple

from brachia.engine.jit import kernel
from brachia.engine.muscles.hill import SCHUTTE, Hill, clamp, speed_fraction, weigh
from brachia.engine.muscles.search import MAX_ITERATIONS, Search, narrow

# The error after a Newton step is about the square of its size, times a curvature of up to 1e3.
_LAST_STEP = 3e-6
# A step this small may even cross a corner.
_ROUNDING = 1e-11


class Contraction(NamedTuple):
    fiber_length: float
    fiber_velocity: float
    force: float


@kernel
def contract(
    hill: Hill,
    activation: float,
    path_length: float,
    base: float,
    step: float,
    velocity_guess: float,
) -> Contraction:
    """Balance fibre and tendon, where the fibre's length is ``base + step * velocity``.

    That is one implicit stage of an integrator. With no step, it is the rate at the length `base`.
    """
    activation = clamp(activation, hill.min_activation, hill.max_activation)
    speed = hill.max_speed * speed_fraction(hill, activation)
    travel = step * speed  # the change of length with pace
    shortest = hill.min_fiber_length
    if step == 0.0:
        base = max(base, shortest)
    floor = (shortest - base) / travel if step > 0.0 else -inf if base > shortest else 0.0
    search = Search(velocity_guess / speed, -inf, inf, inf)
    pace = change = length = tension = 0.0
    for _ in range(MAX_ITERATIONS):
        pace = search.x if search.x > floor else floor if floor > -inf else 0.0
        length = max(base + travel * pace, shortest)
        at = weigh(hill, activation, path_length, length, pace)
        load, load_by_pace = at.load, at.load_by_length * travel
        if hill.model == SCHUTTE and load < 0.0:  # its passive force never shortens the fibre
            load = load_by_pace = 0.0
        excess = at.drive - load
        slope = at.drive_by_pace + at.drive_by_length * travel - load_by_pace
        if pace == floor and excess >= 0.0:
            change, tension = 0.0, at.tension
            break

        change = -excess / slope if excess != 0.0 else 0.0
        stretch = travel * change
        strain_change = at.strain_by_length * stretch
        tension = at.tension + at.tension_by_length * stretch
        size = max(abs(change), abs(strain_change), abs(stretch) * hill.per_optimal_length)
        if size < _LAST_STEP and pace + change >= floor:
            smooth = (
                (abs(change) <= abs(pace))
                & (abs(strain_change) <= abs(at.strain))
                & (abs(stretch) <= abs(length - hill.optimal_length))
                & ((hill.model != SCHUTTE) | (abs(at.load_by_length * stretch) <= abs(at.load)))
            )
            if smooth or size < _ROUNDING:
                break
        search = narrow(Search(pace, search.low, search.high, search.stride), excess, slope)
        if not search.stride > 1e-15 * abs(pace):
            change, tension = 0.0, at.tension
            break
    force = hill.max_force * (0.0 if tension < 0.0 else tension)
    return Contraction(length + travel * change, speed * (pace + change), force)
