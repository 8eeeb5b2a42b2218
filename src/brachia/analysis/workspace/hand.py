"""Where an arm's hand can go, and the poses that put it there.

A position is (x, y, z) in the ground, in metres. One given as two numbers leaves the third axis
free. That is z, unless the arm moves in or near another of the ground's planes.
"""

from dataclasses import replace
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from brachia.analysis.markers.solver import Goals, Solver
from brachia.analysis.motions.root import with_root_held
from brachia.analysis.workspace.poses import random_poses
from brachia.arrays import Floats, Ints
from brachia.engine.packing.cache import per_model
from brachia.engine.packing.solvers.ik import Rig, pack_rig
from brachia.engine.queries.hand import hand_position
from brachia.engine.queries.poses import as_frames, default_pose, point_positions
from brachia.errors import InputError
from brachia.model import Model
from brachia.model.frames import ORIGIN
from brachia.model.hand import hand as find_hand
from brachia.model.skeleton import ancestry

_ON_TARGET = 1e-9  # m
_READY_BEND = 0.65  # of the range
_PLANE_SAMPLES, _RANGE_SAMPLES = 200, 4000
_FLAT = 0.05  # the workspace's least variance, as a share of the next
_NEWTON_STEPS, _LONGEST_NEWTON_STEP = 20, 0.1  # the second in metres


class ReachableRange(NamedTuple):
    """The hand's least and greatest distance from the arm's first joint, at `center`."""

    center: Floats
    nearest: float
    farthest: float


def ready_pose(model: Model) -> Floats:
    """The default pose, but with joints well bent that it leaves at an end, as it may an elbow."""
    q, (low, high) = default_pose(model), np.array([c.range for c in model.coordinates]).T
    bend = _READY_BEND * np.minimum(high - low, np.pi)
    at_an_end = [q - low < 0.1 * bend, high - q < 0.1 * bend]
    return np.asarray(np.select(at_an_end, [low + bend, high - bend], q))


def hand_pose(
    model: Model,
    positions: ArrayLike,
    hand: str | None = None,
    tolerance: float = _ON_TARGET,
    near: Floats | None = None,
) -> Floats:
    """Poses [..., coordinate] within the joints' ranges that put the hand at `positions`.

    Where there are many, each is the one found by small steps from `near`, or the `ready_pose`.
    """
    positions = checked_positions(positions)
    targets = positions.reshape(-1, positions.shape[-1])
    starts = np.zeros((len(targets), 1)) + (ready_pose(model) if near is None else near)
    q, misses = _fit(model, hand, targets, starts)
    for row in np.flatnonzero(misses > tolerance):
        q[[row]], (miss,) = _fit(model, hand, targets[[row]], q[[row]], search=True)
        if miss > tolerance:
            raise _out_of_reach(model, hand, targets[row], "the hand cannot reach")
    return q.reshape(*positions.shape[:-1], q.shape[1])


def poses_along(model: Model, path: ArrayLike, start: Floats) -> Floats:
    """Poses [position, coordinate] that carry the hand smoothly along a path, from pose `start`."""
    path = checked_positions(path)
    q, misses = _fit(model, None, path, as_frames(model, start, 0.0)[1])
    if len(missed := path[misses > _ON_TARGET]):
        hand_pose(model, path[-1])  # a goal that is itself out of reach makes the clearer message
        raise _out_of_reach(model, None, missed[0], "on its way, the hand cannot pass")
    return q


def reachable_range(model: Model, size: int = 3, hand: str | None = None) -> ReachableRange:
    """Over random poses, and for positions of that `size`."""
    chain = ancestry(model.joints, find_hand(model, hand).frame.body)
    free = {model.coordinates[index] for index in with_root_held(model)[0].layout.free}
    moving = [j for j in model.joints if j.child.body in chain and free & set(j.coordinates)]
    if not moving:
        raise InputError(f"no free joint of {model.name!r} moves its hand")
    first = max(moving, key=lambda joint: chain.index(joint.child.body))
    axes = position_axes(model, size)
    center = point_positions(model, [(first.child, ORIGIN)], default_pose(model))[0, axes]
    distances = np.linalg.norm(_workspace(model, hand, _RANGE_SAMPLES)[:, axes] - center, axis=1)
    return ReachableRange(center, float(distances.min()), float(distances.max()))


@per_model
def workspace_normal(model: Model) -> Floats | None:
    """The normal of the plane that the hand keeps in or near, if there is one."""
    variances, directions = np.linalg.eigh(np.cov(_workspace(model, None, _PLANE_SAMPLES).T))
    return directions[:, 0] if variances[0] < _FLAT * variances[1] - 1e-12 else None


def position_axes(model: Model, size: int) -> Ints:
    """The ground's axes that a position of two or of three numbers gives."""
    normal = workspace_normal(model) if size == 2 else None
    return np.arange(size) if normal is None else np.delete(np.arange(3), np.abs(normal).argmax())


def checked_positions(positions: ArrayLike) -> Floats:
    positions = np.array(positions, float, order="C", ndmin=1)
    if positions.shape[-1] not in (2, 3) or not np.isfinite(positions).all():
        raise InputError("a hand's position is two or three finite numbers: x, y and maybe z")
    return positions


def _fit(
    model: Model, hand: str | None, targets: Floats, starts: Floats, search: bool = False
) -> tuple[Floats, Floats]:
    """Inverse kinematics with the hand as the only marker: the poses, and how far each misses.

    With one start, each target's pose leads to the next. A marker needs all three coordinates, so
    a free one is found by Newton's method: the miss is normal to the edge of the workspace.
    """
    axes, count = position_axes(model, targets.shape[1]), len(targets)
    goals = Goals(np.zeros(count), np.empty((count, 1, 3)), np.empty((count, 0)))
    points, free = goals.markers[:, 0], np.delete(np.arange(3), axes)
    points[:] = hand_position(model, starts, hand=hand)
    points[:, axes], none = targets, np.zeros(starts.shape[1], bool)
    solver = Solver(_rig(model, hand), none, np.zeros(1, np.int64), np.ones(1))
    if search:
        starts = solver.search(goals, starts[0], none)[None]
    for _ in range(_NEWTON_STEPS):
        fits = solver.fit(goals, starts)
        starts, misses = fits.q, fits.misses[:, 0]
        distances = np.linalg.norm(misses[:, axes], axis=1)
        rows = (distances > _ON_TARGET) & misses[:, free].any(axis=1)
        if not rows.any():
            break
        steps = (misses[rows] ** 2).sum(axis=1) / misses[rows, free]
        points[rows, free] -= steps.clip(-_LONGEST_NEWTON_STEP, _LONGEST_NEWTON_STEP)
    return fits.q, np.where(np.isfinite(fits.error), distances, np.inf)


@per_model
def _rig(model: Model, hand: str | None) -> Rig:
    model.require("kinematics")
    rig = pack_rig(replace(with_root_held(model)[0], markers=(find_hand(model, hand),)))
    return replace(rig, limits=rig.limits.clip(*rig.range))


def _workspace(model: Model, hand: str | None, count: int) -> Floats:
    poses = random_poses(with_root_held(model)[0], np.random.default_rng(0), count)
    return hand_position(model, poses, hand=hand)


def _out_of_reach(model: Model, hand: str | None, target: Floats, complaint: str) -> InputError:
    def shown(point: Floats) -> str:
        return f"({', '.join(f'{x:g}' for x in point.round(3) + 0.0)})"

    center, nearest, farthest = reachable_range(model, len(target), hand)
    within = nearest <= np.linalg.norm(target - center) <= farthest
    return InputError(
        f"{complaint} {shown(target)}: {model.name!r} reaches from {nearest:.2f} to "
        f"{farthest:.2f} m from {shown(center)}"
        + (", but its joints do not turn that way" if within else "")
    )
