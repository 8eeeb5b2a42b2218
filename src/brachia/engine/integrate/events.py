"""Locates *events*: the moments at which a path's length or moment arms jump.

The forces jump with them, so only a very short step may cross one. Error control alone would find
that step by some twenty failures. Bisection on the geometry of one segment is far cheaper.
"""

from collections.abc import Sequence
from math import inf
from typing import NamedTuple

from brachia.engine.jit import Matrix, Struct, Vector, kernel
from brachia.engine.multibody.gimbals import STATE_CLEARANCE, Chart, Motion, to_angles
from brachia.engine.multibody.kinematics import forward_kinematics
from brachia.engine.paths.layout import NOWHERE, Segment
from brachia.engine.paths.lengths import solve_segment
from brachia.engine.paths.tables import is_tabulated
from brachia.engine.system import System, Workspace

_LENGTH_WEIGHT = 10.0  # 1/rad; through the tendon, a jump in length changes the torque more
_CURVATURE = 0.05  # m/rad²; how fast the moment arms of a smooth path usually change
_SMALLEST_JUMP = 1e-4  # m/rad
_DOUBT = 0.02  # of a whole step; about the error in a time that is foreseen so far ahead


class Outlook(NamedTuple):
    """The present motion, in the active charts, from which the poses to come are extrapolated."""

    time: float
    motion: Motion
    charts: Sequence[Chart]


class Sample(NamedTuple):
    """A segment, some time from now."""

    delay: float = 0.0
    length: float = 0.0
    speed: float = 0.0
    slope: float = 0.0
    """The sum of its length's slopes."""


class Event(Struct):
    """The one that is being approached."""

    present: Matrix  # [segment, (length, speed, slope)]
    segment: int = NOWHERE
    latest: float = 0.0
    """The time by which it is expected."""
    crossing: float = 0.0
    """A step that is short enough to cross it."""
    before: Sample = Sample()
    after: Sample = Sample()
    """Its segment on either side, once it has been located."""
    crossed: int = NOWHERE
    """Its segment, if the last step was the one across."""


@kernel
def _look_ahead(system: System, work: Workspace, outlook: Outlook, delay: float) -> None:
    kin, now = work.kin, outlook.motion
    for i in range(system.nv):
        kin.rate[i] = now.rate[i] + delay * now.acceleration[i]
        kin.value[i] = now.value[i] + delay * (now.rate[i] + kin.rate[i]) / 2.0
    kin.value[system.nv] = outlook.time + delay
    to_angles(outlook.charts, Motion(kin.value, kin.rate, kin.acceleration), STATE_CLEARANCE)
    forward_kinematics(system.skeleton, kin)


@kernel
def _sample(system: System, work: Workspace, segment: Segment, delay: float) -> Sample:
    """Call it after `_look_ahead`."""
    length = solve_segment(system.skeleton, work.kin, system.paths, segment, work.geometry)
    speed = slope = 0.0
    for variable in segment.sources:
        speed += work.geometry.unfolded[variable] * work.kin.rate[variable]
        slope += work.geometry.unfolded[variable]
    return Sample(delay, length, speed, slope)


@kernel
def _sample_ahead(
    system: System, work: Workspace, outlook: Outlook, event: Event, delay: float
) -> Sample:
    _look_ahead(system, work, outlook, delay)
    return _sample(system, work, system.paths.segments[event.segment], delay)


@kernel
def _roughness(a: Sample, b: Sample) -> float:
    """As the samples close in, it vanishes unless there is an event between them."""
    jump = b.length - a.length - (b.delay - a.delay) * (a.speed + b.speed) / 2.0
    return _LENGTH_WEIGHT * abs(jump) + abs(b.slope - a.slope)


@kernel
def _is_smooth(segment: Segment, defect: float, now: Motion, horizon: float) -> bool:
    """Whether its forecast or its table already shows that it has no event by the `horizon`."""
    if not len(segment.table):
        return defect < 1.0
    i = segment.sources[0]
    travel = horizon * (now.rate[i] + horizon * now.acceleration[i] / 2.0)
    return is_tabulated(segment, now.value[i], now.value[i] + travel)


@kernel
def find_event(
    system: System, work: Workspace, outlook: Outlook, event: Event, defects: Vector
) -> None:
    """Choose the segment that changes least smoothly by ``event.latest``, if any stands out.

    `defects` are those of the paths' forecast.
    """
    worst, horizon = _SMALLEST_JUMP, event.latest - outlook.time
    for delay in (0.0, horizon):
        _look_ahead(system, work, outlook, delay)
        for index, segment in enumerate(system.paths.segments):
            if _is_smooth(segment, defects[index], outlook.motion, horizon):
                continue
            sample, now = _sample(system, work, segment, delay), event.present[index]
            if not delay:
                now[0], now[1], now[2] = sample.length, sample.speed, sample.slope
                continue
            roughness = _roughness(Sample(0.0, now[0], now[1], now[2]), sample)
            for variable in segment.sources:
                roughness -= _CURVATURE * delay * abs(work.kin.rate[variable])
            if roughness > worst:
                event.segment, worst = index, roughness


@kernel
def time_to_event(
    system: System, work: Workspace, outlook: Outlook, event: Event, step: float
) -> float:
    """A little less than it will take to reach it; infinite if it does not come as expected.

    `step` is a usual one, over which the motion is foreseen to a few per cent.
    """
    before = _sample_ahead(system, work, outlook, event, 0.0)
    after = _sample_ahead(system, work, outlook, event, event.latest - outlook.time)
    least = _roughness(before, after) / 8.0
    while _roughness(before, after) > least:
        doubt = _DOUBT * before.delay * min(before.delay / step, 1.0) ** 2
        if after.delay - before.delay < max(doubt, event.crossing / 4.0):
            event.before, event.after = before, after
            return before.delay - doubt
        middle = _sample_ahead(system, work, outlook, event, (before.delay + after.delay) / 2.0)
        if _roughness(before, middle) > _roughness(middle, after):
            after = middle
        else:
            before = middle
    return inf
