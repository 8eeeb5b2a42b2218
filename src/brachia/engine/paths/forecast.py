"""Paths along a simulation, whose pose changes little from one stage to the next.

Segments are solved at *anchors*: poses that are forecast a little ahead of the simulation. With w
the weights of the quadratic in time through the last three, x their poses and g their gradients,

    gradient = Σ w g,    length = Σ w (L - g·x / 2) + gradient·(q + r) / 2,    r = q - Σ w x.

That length is the trapezoid rule's, from each anchor to the pose q. A segment is solved at q itself
if the residual r is too large, or if the quadratic's integral does not give its anchors' lengths,
as across a jump or a kink.
"""

from math import nan

from brachia.engine.jit import Matrix, Struct, Vector, inline_kernel, kernel, shared_kernel
from brachia.engine.linalg.dense import fill
from brachia.engine.linalg.vectors import Vec3, dot
from brachia.engine.multibody.kinematics import forward_kinematics
from brachia.engine.multibody.skeleton import Kinematics, Skeleton
from brachia.engine.paths.layout import NOWHERE, PathGeometry, Paths, Segment
from brachia.engine.paths.lengths import add_segment, solve_segment, start_paths
from brachia.engine.paths.tables import look_up

ANCHORS = 3
LENGTH, INTERCEPT, SLOPES = range(3)
"""A segment's rows of values: L, then L - g·x / 2, and from there on g, by source."""
_LEAD, _MISSES = range(2)

_POSE_TOLERANCE = 7.0  # radians, for a unit of the simulation's accuracy
_SLOPE_TOLERANCE = 0.15  # metres, likewise
_LENGTH_NOISE = 1e-9  # m; of a solved segment
_FADING = 0.1  # of a defect, at each anchor; a joint that met a kink is likely to meet it again

_LEAST_LEAD = 3.0  # implicit steps; about half of a whole step
_LONGEST_LEAD = 0.02  # s
_GROWTH, _SHRINKAGE = 0.07, 0.55  # of the lead
_USUAL_MISSES, _MOST_MISSES = 0.35, 1.2  # for each segment, between one anchor and the next


class Forecast(Struct):
    accuracy: float
    kin: Kinematics
    """At the anchor that was solved last."""
    levers: Vector  # [free variable or time]; (q + r) / 2
    memory: Vector
    """All that is carried from one stage to the next. The fields below are views of it."""
    pace: Vector
    """How far ahead anchors are put, in seconds; and the segments solved since the last."""
    poses: Matrix  # [free variable or time, anchor]; the earliest anchor first
    values: Matrix  # [row, anchor]; of each segment that has no table, in turn
    defects: Vector  # [segment]; under 1 if it can be interpolated


@kernel
def forget_anchors(forecast: Forecast) -> None:
    fill(forecast.memory, nan)
    fill(forecast.pace, 0.0)


@inline_kernel
def _at_anchors(row: Vector) -> Vec3:
    return Vec3(row[0], row[1], row[2])


@kernel
def _drop_earliest(rows: Matrix) -> None:
    for row in rows:
        row[0], row[1] = row[1], row[2]


@inline_kernel
def _choose_anchor(kin: Kinematics, forecast: Forecast, step: float) -> int:
    """Which one to solve anew, if any. Its pose is put in `forecast.kin`.

    Past the last anchor a new one is added. Once many segments have had to be solved, the nearest
    is moved to the present pose, and later ones are put less far ahead.
    """
    pace, clock = forecast.pace, len(forecast.poses) - 1
    time, t, misses = kin.value[clock], forecast.poses[clock], pace[_MISSES] / len(forecast.defects)
    if not time <= t[2]:
        _drop_earliest(forecast.poses)
        _drop_earliest(forecast.values)
        lead = pace[_LEAD] * (1.0 + _GROWTH * (1.0 - misses / _USUAL_MISSES))
        anchor, lead = 2, min(max(lead, _LEAST_LEAD * step), _LONGEST_LEAD)
        pace[_LEAD] = lead
    elif misses > _MOST_MISSES:
        anchor, lead = (2 * time > t[0] + t[1]) + (2 * time > t[1] + t[2]), 0.0
        pace[_LEAD] *= _SHRINKAGE
    else:
        return NOWHERE
    pace[_MISSES] = 0.0
    for i in range(clock + 1):
        forecast.kin.value[i] = kin.value[i] + lead * (kin.rate[i] + lead / 2 * kin.acceleration[i])
    return anchor


@inline_kernel
def _defect(forecast: Forecast, segment: Segment, values: Matrix) -> float:
    """How far ∫ g·dx is from the changes of length between the anchors, in tolerances."""
    t, length = forecast.poses[len(forecast.poses) - 1], values[LENGTH]
    first, second, area, travel = length[1] - length[0], length[2] - length[1], 0.0, 0.0
    for place, variable in enumerate(segment.sources):
        x, g = forecast.poses[variable], values[SLOPES + place]
        first -= (g[0] + g[1]) * (x[1] - x[0]) / 2
        second -= (g[1] + g[2]) * (x[2] - x[1]) / 2
        area += (g[2] - g[1]) * (x[1] - x[0]) - (g[1] - g[0]) * (x[2] - x[1])
        travel += abs(x[2] - x[1])
    early, late = t[1] - t[0], t[2] - t[1]
    area /= 6 * early * late * (early + late)  # between the trapezoids and the parabola
    defect = abs(first + area * early**3) + abs(second + area * late**3)
    return float(defect / (_SLOPE_TOLERANCE * forecast.accuracy * travel + _LENGTH_NOISE))


@inline_kernel
def _solve_anchor(
    skeleton: Skeleton, paths: Paths, geometry: PathGeometry, forecast: Forecast, anchor: int
) -> None:
    kin, values = forecast.kin, forecast.values
    forward_kinematics(skeleton, kin)
    for variable, row in enumerate(forecast.poses):
        row[anchor] = kin.value[variable]
    for index, segment in enumerate(paths.segments):
        if len(segment.table):
            continue
        intercept = values[LENGTH, anchor] = solve_segment(skeleton, kin, paths, segment, geometry)
        for place, variable in enumerate(segment.sources):
            values[SLOPES + place, anchor] = geometry.unfolded[variable]
            intercept -= geometry.unfolded[variable] * kin.value[variable] / 2
        values[INTERCEPT, anchor] = intercept
        defect, faded = _defect(forecast, segment, values), _FADING * forecast.defects[index]
        forecast.defects[index] = faded if faded > defect else defect
        values = values[SLOPES + len(segment.sources) :]


@inline_kernel
def _weigh_anchors(kin: Kinematics, forecast: Forecast) -> tuple[Vec3, int]:
    """Their weights, and the variables that are off the forecast, as in `Segment.source_bits`."""
    clock, strays = len(forecast.poses) - 1, 0
    time, t = kin.value[clock], forecast.poses[clock]
    first = (time - t[1]) * (time - t[2]) / ((t[0] - t[1]) * (t[0] - t[2]))
    last = (time - t[0]) * (time - t[1]) / ((t[2] - t[0]) * (t[2] - t[1]))
    weights = Vec3(first, 1.0 - first - last if t[0] <= time <= t[2] else nan, last)
    for variable, row in enumerate(forecast.poses):
        residual = kin.value[variable] - dot(weights, _at_anchors(row))
        forecast.levers[variable] = (kin.value[variable] + residual) / 2
        if not abs(residual) < _POSE_TOLERANCE * forecast.accuracy:
            strays |= 1 << variable % 63
    return weights, strays


@inline_kernel
def _interpolate(
    segment: Segment, weights: Vec3, values: Matrix, levers: Vector, geometry: PathGeometry
) -> None:
    for path in segment.paths:
        length = dot(weights, _at_anchors(values[INTERCEPT]))
        for place, variable in enumerate(segment.sources):
            slope = dot(weights, _at_anchors(values[SLOPES + place]))
            geometry.gradient[path, variable] += slope
            length += slope * levers[variable]
        geometry.length[path] += length


@shared_kernel
def follow_paths(
    skeleton: Skeleton,
    kin: Kinematics,
    paths: Paths,
    geometry: PathGeometry,
    forecast: Forecast,
    step: float,
) -> None:
    """`measure_paths`, for a `kin` whose rates and accelerations tell where it is going.

    `step` is the implicit part of the stage's step, in seconds.
    """
    values, weights, strays = forecast.values, Vec3(nan, nan, nan), 0
    if len(values):
        anchor = _choose_anchor(kin, forecast, step)
        if anchor != NOWHERE:
            _solve_anchor(skeleton, paths, geometry, forecast, anchor)
        weights, strays = _weigh_anchors(kin, forecast)
    start_paths(skeleton, kin, paths, geometry)
    for index, segment in enumerate(paths.segments):
        if len(segment.table):
            is_added = look_up(kin, segment, geometry)
        else:
            is_added = forecast.defects[index] < 1.0 and not strays & segment.source_bits
            if is_added:
                _interpolate(segment, weights, values, forecast.levers, geometry)
            forecast.pace[_MISSES] += not is_added
            values = values[SLOPES + len(segment.sources) :]
        if not is_added:
            add_segment(segment, solve_segment(skeleton, kin, paths, segment, geometry), geometry)
