"""How long the next step is: by its error, up to a breakpoint, or up to and across an event."""

from math import ceil, inf

from brachia.engine.integrate.events import Outlook, find_event, time_to_event
from brachia.engine.integrate.stepper import SHORT_STEP, SHORTEST_STEP, Stepper
from brachia.engine.jit import inline_kernel, kernel
from brachia.engine.linalg.curves import first_after
from brachia.engine.multibody.gimbals import Motion
from brachia.engine.paths.layout import NOWHERE
from brachia.engine.system import System, parts

_LONGEST_STEP = 0.0101  # s; what is briefer than the gaps between its stages needs a breakpoint
CUT_SHORT = 0.25  # of the step allowed; one that is shorter says little about the next
_SAME_TIME = 1e-10  # s
_CLOCK_RESOLUTION = 2.0**-52  # of the time
_OVERRUN = 1.08  # a step may use up most of its margin of safety, if that spares another
_SAFETY = 0.75  # of the step that the last error allows; corners make the next hard to foresee
_FLOOR_MEMORY = 0.05  # s
_CROSSING_ERROR = 0.08  # tolerances; across a jump, the estimate is ten or more times too small


@kernel
def resize_step(stepper: Stepper, tried: float, error: float) -> None:
    """Choose the next step from the error of the one tried.

    A joint can be caught on a jump in a path's length, and cross it without end. While steps stay
    short the floor therefore rises, up to twice the tolerance in seconds, and the joint chatters.
    """
    if tried < 10.0 * SHORT_STEP:
        stepper.floor = min(1.005 * stepper.floor, 2.0 * stepper.tolerance, 10.0 * SHORT_STEP)
    stepper.floor = max(stepper.floor / (1.0 + tried / _FLOOR_MEMORY), SHORTEST_STEP)
    if not (error < 1.0 and tried < CUT_SHORT * stepper.step):
        growth = min(_SAFETY * error ** (-1 / 3), 4.0) if error < 100.0 else 0.2
        least = stepper.floor if error < inf else SHORTEST_STEP
        stepper.step = min(max(growth * tried, least), _LONGEST_STEP)
    stepper.short_steps = max(stepper.short_steps + 1.0 - stepper.step / SHORT_STEP, 0.0)


@inline_kernel
def _outlook(system: System, stepper: Stepper) -> Outlook:
    state, rates = parts(system, stepper.state), parts(system, stepper.rates[0])
    return Outlook(stepper.time, Motion(state.q, state.v, rates.v), stepper.charts)


@kernel
def allowed_step(system: System, stepper: Stepper) -> float:
    """With an event ahead, steps go up to it, and then a very short one goes across."""
    event = stepper.event
    event.crossed = NOWHERE
    if event.segment != NOWHERE:
        clear = time_to_event(system, stepper.work, _outlook(system, stepper), event, stepper.step)
        if 0.7 * event.crossing <= clear < inf:
            return clear
        segment, event.segment = event.segment, NOWHERE
        if clear < inf:
            event.crossed = segment
            return event.crossing
    return stepper.step


@kernel
def end_of_step(system: System, stepper: Stepper, allowed: float, end: float) -> float:
    """Steps share evenly the time until the `end` or a breakpoint, unless an event is ahead."""
    now, points = stepper.time, system.breakpoints
    point = points[first_after(points, now + _SAME_TIME)]
    stop = point if point < end - _SAME_TIME else end
    if allowed == stepper.step:
        count = ceil((stop - now) / (_OVERRUN * allowed))
        allowed = inf if count == 1 else (stop - now) / count
    return min(now + max(allowed, _CLOCK_RESOLUTION * abs(now)), stop)


@kernel
def suspect_event(system: System, stepper: Stepper, end: float, error: float) -> None:
    """After a step to `end` failed by far. Across a jump, the error grows as the step does."""
    event, share = stepper.event, _CROSSING_ERROR / error if error < inf else 0.001
    event.latest, event.crossing = end, max(share * (end - stepper.time), stepper.floor)
    find_event(system, stepper.work, _outlook(system, stepper), event, stepper.forecast.defects)
