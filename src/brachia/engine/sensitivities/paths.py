"""The paths over a step: their Hessians, and the kinks and jumps that they meet.

Paths are the dearest part of a real shoulder. So their lengths and gradients at the ends of a step
are the stepper's own, and their Hessians are differenced only when the last ones no longer fit.
"""

from math import sqrt
from typing import NamedTuple

from brachia.engine.jit import Matrix, Vector, inline_kernel, kernel, shared_kernel
from brachia.engine.linalg.dense import add_scaled, copy, inner
from brachia.engine.multibody.kinematics import forward_kinematics
from brachia.engine.paths import measure_paths
from brachia.engine.sensitivities.tape import NUDGE, Differences, StepEnd
from brachia.engine.system import System, Workspace

# What a path met in a step. A change of its gradient that the Hessians do not explain is taken for
# a kink if the motion can have crossed one, and is otherwise a BEND. A SLIGHT_KINK may be only a
# change of the Hessian, as where a path lifts off a wrap. A path has CAUGHT a joint that slides
# along one of its kinks or jumps.
SMOOTH, BEND, SLIGHT_KINK, KINK, LARGE_KINK, JUMP, CAUGHT = range(7)

LEAST_JUMP = 1e-5  # m
LEAST_KINK = 5e-5  # m/rad
_SHARP_BEND = 10.0  # m/rad²; a nudge that changes a gradient faster may have crossed a kink
_ALONG = 0.01  # rad; a kink that is crossed at a smaller angle would magnify any error


class Precision(NamedTuple):
    reach: float
    """For how many radians Hessians serve."""
    misfit: float
    """The same, in m/rad²: until they are seen to be off by this much."""
    sharpness: float
    """A residual is a kink's if it is this many times what the Hessians explain."""
    noise: float
    """Of the stepper's gradients, in m/rad."""


@shared_kernel
def measure_at(system: System, work: Workspace, pose: Vector) -> None:
    copy(pose, work.kin.value[: len(pose)])
    forward_kinematics(system.skeleton, work.kin)
    measure_paths(system.skeleton, work.kin, system.paths, work.geometry)


@kernel
def copy_paths(work: Workspace, end: StepEnd) -> None:
    """From the pose at which `work` was realized."""
    copy(work.kin.value, end.pose)
    add_scaled(end.pose[: len(work.drift)], -1.0, work.drift)
    copy(work.geometry.length, end.lengths)
    for path, gradient in enumerate(end.gradients):
        copy(work.geometry.gradient[path], gradient)


@kernel
def _difference(system: System, room: Differences, end: StepEnd, i: int, nudge: float) -> float:
    """The Hessians' row `i`. Returns the square of the sharpest change that the nudge made."""
    geometry, kept, sharpest, per_nudge = room.work.geometry, end.pose[i], 0.0, 1.0 / nudge
    end.pose[i] += nudge
    measure_at(system, room.work, end.pose)
    end.pose[i] = kept
    for path, gradient in enumerate(room.gradients):
        row = end.hessians[path, i]
        for j, before in enumerate(gradient):
            row[j] = (geometry.gradient[path, j] - before) * per_nudge
        slope = (geometry.length[path] - room.lengths[path]) * per_nudge
        sharpest = max(sharpest, inner(row, row) + slope * slope)
    return sharpest


@shared_kernel
def difference_paths(system: System, room: Differences, end: StepEnd) -> None:
    """Find the Hessians of `end`. Beside a kink or jump, the smoother side is taken."""
    measure_at(system, room.work, end.pose)
    copy(room.work.geometry.length, room.lengths)
    for path, gradient in enumerate(room.gradients):
        copy(room.work.geometry.gradient[path], gradient)
    for i in range(system.nv):
        ahead = _difference(system, room, end, i, NUDGE)
        if ahead > _SHARP_BEND**2 and _difference(system, room, end, i, -NUDGE) > ahead:
            _difference(system, room, end, i, NUDGE)
    end.travel = 0.0


@kernel
def _find_residuals(room: Differences) -> float:
    """Returns the largest's squared size."""
    start, end, largest = room.start, room.end, 0.0
    for path, residual in enumerate(room.residuals):
        size = 0.0
        for i in range(len(residual)):
            change = end.gradients[path, i] - start.gradients[path, i]
            if change:
                for j, moved in enumerate(room.move):
                    change -= 0.5 * moved * (start.hessians[path, i, j] + end.hessians[path, i, j])
            residual[i], size = change, size + change * change
        largest = max(largest, size)
    return largest


@inline_kernel
def is_fixed(room: Differences, path: int) -> bool:
    """Whether time alone does not change it, so that its kinks stay where they are."""
    return bool(abs(room.end.gradients[path, len(room.move) - 1]) < LEAST_KINK)


@inline_kernel
def _event(room: Differences, path: int, distance: float, precision: Precision) -> int:
    start, end, residual = room.start, room.end, room.residuals[path]
    before, after = inner(room.move, start.gradients[path]), inner(room.move, end.gradients[path])
    jump = end.lengths[path] - start.lengths[path] - (before + after) / 2.0
    if abs(jump) > LEAST_JUMP + abs(after - before) / 2.0:  # more than a kink could make of it
        return JUMP
    size = inner(residual, residual)
    if size < precision.noise**2:
        return SMOOTH
    bend = 0.0
    for i, row in enumerate(end.hessians[path]):
        bend += max(inner(row, row), inner(start.hessians[path, i], start.hessians[path, i]))
    is_across = inner(residual, room.move) ** 2 > size * (_ALONG * distance) ** 2
    is_sharp = size > bend * (precision.sharpness * distance) ** 2
    if is_across and is_sharp and is_fixed(room, path):
        return KINK if size > LEAST_KINK**2 else SLIGHT_KINK
    return BEND


@shared_kernel
def follow_step(system: System, room: Differences, precision: Precision) -> None:
    """Complete ``room.end``, whose paths have been copied, and find what each path met."""
    start, end, nv = room.start, room.end, system.nv
    for i in range(nv + 1):
        room.move[i] = end.pose[i] - start.pose[i]
    distance = sqrt(inner(room.move[:nv], room.move))
    end.travel = start.travel + distance
    is_stale = end.travel > precision.reach
    if not is_stale:
        _copy_hessians(start, end)
        is_stale = _find_residuals(room) > (precision.misfit * distance + precision.noise) ** 2
    if is_stale:
        difference_paths(system, room, end)
        _find_residuals(room)
    for path in range(len(room.events)):
        room.events[path] = _event(room, path, distance, precision)


@kernel
def _copy_hessians(source: StepEnd, target: StepEnd) -> None:
    for path, hessians in enumerate(target.hessians):
        for i, row in enumerate(hessians):
            copy(source.hessians[path, i], row)


@kernel
def end_becomes_start(room: Differences) -> None:
    start, end = room.start, room.end
    copy(end.pose, start.pose)
    copy(end.lengths, start.lengths)
    for path, gradient in enumerate(end.gradients):
        copy(gradient, start.gradients[path])
    for cause, slope in enumerate(end.slopes):
        copy(slope, start.slopes[cause])
    if not end.travel:
        _copy_hessians(end, start)
    start.travel = end.travel


@inline_kernel
def interpolate_path(room: Differences, path: int, share: float) -> None:
    """Its length, gradient and speed at the realized stage, which lies that `share` of the way."""
    kin, load, gradient = room.work.kin, room.work.loads[path], room.work.geometry.gradient[path]
    start, end = room.start, room.end
    length, speed = start.lengths[path] + share * (end.lengths[path] - start.lengths[path]), 0.0
    for i, moved in enumerate(room.move):
        change = end.gradients[path, i] - start.gradients[path, i]
        gradient[i] = start.gradients[path, i] + share * change
        aside = kin.value[i] - start.pose[i] - share * moved
        length += gradient[i] * aside - 0.5 * share * (1.0 - share) * change * moved
        speed += gradient[i] * kin.rate[i]
    load.length, load.speed = length, speed


@inline_kernel
def add_pull(room: Differences, path: int, share: float, slopes: Matrix) -> None:
    """Add the slopes of the path's pull, with the free variables and their rates."""
    load, gradient = room.work.loads[path], room.work.geometry.gradient[path]
    nv, rates = len(room.move) - 1, room.work.kin.rate
    early, late = load.tension * (1.0 - share), load.tension * share
    for i in range(nv):
        if gradient[i]:
            first, last = room.start.hessians[path, i], room.end.hessians[path, i]
            stiffness = load.stiffness * gradient[i]
            if load.damping:  # the pose changes the path's speed too
                quickening = (1.0 - share) * inner(first, rates) + share * inner(last, rates)
                stiffness += load.damping * quickening
                add_scaled(slopes[nv + i], -load.damping * gradient[i], gradient)
            for j in range(nv):
                slopes[i, j] -= stiffness * gradient[j] + early * first[j] + late * last[j]


@kernel
def add_kink(room: Differences, path: int, weight: float, slopes: Matrix) -> None:
    """Add the stiffness of the kink that the path met, times `weight`.

    Its gradient jumps there, along the kink's normal, and its pull and speed with it. A change of
    pose moves the moment of crossing, which acts as a spring for the length of the step.
    """
    load, jump = room.work.loads[path], room.residuals[path]
    tension_jump = load.damping * inner(jump, room.work.kin.rate)
    weight /= inner(jump, room.move)
    for i, normal in enumerate(jump):
        add_scaled(slopes[i], -weight * normal * load.tension, jump)
        add_scaled(slopes[i], -weight * normal * tension_jump, room.work.geometry.gradient[path])
