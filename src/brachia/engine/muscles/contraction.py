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
    stiffness: float
    """The slope of the force with the path's length, as the fibre gives way within the step."""
    velocity_slope: float
    """The slope of the fibre's velocity with the path's length."""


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
    last_step = _LAST_STEP if step > 0.0 else _LAST_STEP**1.5  # a plain rate is good to rounding
    search = Search(velocity_guess / speed, -inf, inf, inf)
    for _ in range(MAX_ITERATIONS):
        pace = max(search.x, floor)
        length = max(base + travel * pace, shortest)
        at = weigh(hill, activation, path_length, length, pace)
        # Schutte's passive force never shortens the fibre.
        loaded = 0.0 if hill.model == SCHUTTE and at.load < 0.0 else 1.0
        excess = at.drive - loaded * at.load
        slope = at.drive_by_pace + travel * (at.drive_by_length - loaded * at.load_by_length)
        if pace == floor and excess >= 0.0:
            change = give = 0.0
            break
        give = 1.0 / slope
        change = -excess * give
        stretch = travel * change
        strain_change = stretch * at.secant * hill.per_slack_length
        size = max(abs(change), abs(strain_change), abs(stretch) * hill.per_optimal_length)
        if size < last_step and pace + change >= floor:
            crosses_no_corner = (
                (abs(change) <= abs(pace))
                & (abs(strain_change) <= abs(at.strain))
                & (abs(stretch) <= abs(length - hill.optimal_length))
                & ((hill.model != SCHUTTE) | (abs(at.load_by_length * stretch) <= abs(at.load)))
            )
            if crosses_no_corner or size < _ROUNDING:
                break
        search = narrow(Search(pace, search.low, search.high, search.stride), excess, slope)
        if not search.stride > 1e-15 * abs(pace):
            change = give = 0.0
            break

    # The last Newton step is applied by slopes alone.
    relief = at.stiffness * at.secant * travel  # the fall of tension with pace
    pace_by_path = loaded * at.stiffness * at.secant * give
    return Contraction(
        length + travel * change,
        speed * (pace + change),
        hill.max_force * clamp(at.tension - relief * change, 0.0, inf),
        hill.max_force * (at.stiffness - relief * pace_by_path),
        speed * pace_by_path,
    )
