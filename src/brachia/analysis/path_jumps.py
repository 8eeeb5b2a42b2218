"""Finds where a model's path lengths jump, and why."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from brachia.analysis.path_routes import Route, path_routes
from brachia.arguments import converts_arguments
from brachia.arrays import Floats
from brachia.engine.multibody.skeleton import Skeleton
from brachia.engine.packing.skeleton import SkeletonBuilder, new_constraints, new_kinematics
from brachia.engine.paths.layout import NOWHERE
from brachia.engine.queries.poses import as_frames, default_pose, path_lengths
from brachia.engine.queries.stations import assemble_poses
from brachia.model import Model
from brachia.model.paths import GeometryPath, WrapObject
from brachia.model.skeleton import WHOLE_TURN

_SAMPLES = 100  # over a coordinate's range
_GLANCE, _UNCHANGED = 11, 1e-9  # one sample in so many shows whether any length changes; and m
_HALVINGS = 24
_LEAP = 5.0  # usual steps; poses further apart than this have their loops closed in different ways
_TOUCHING = 1e-4  # m


@dataclass(frozen=True)
class PathJump:
    """A sudden change in the length of a path, as one coordinate moves."""

    path: str
    coordinate: str
    value: float
    """Of the coordinate."""
    size: float
    """How much longer the path is just above that value than just below (m)."""
    cause: str
    pose: tuple[float, ...]
    """The values of all the coordinates there."""


class LengthStep(NamedTuple):
    """A jump or a sharp bend in a path's length, between two poses of a sweep."""

    path: str
    coordinate: int
    size: float
    """By how much the change in length differs from its `trend` (m)."""
    below: Floats
    above: Floats
    trend: float


@converts_arguments
def path_jumps(
    model: Model, *, smallest: float = 1e-3, pose: ArrayLike | None = None
) -> list[PathJump]:
    """The jumps of at least `smallest` (m) in the lengths of a model's paths.

    Each free coordinate moves over its range, up to a whole turn, from `pose` or the default pose.
    Closed loops stay closed. Of two jumps within a hundredth of the range, one may be missed.
    """
    model.require("paths")
    if not (steps := length_steps(model, smallest / 2, pose=pose)):
        return []
    names, indices, _, *cells = zip(*steps, strict=True)
    below, above = _close_in(model, names, *map(np.array, cells))
    before, after = path_routes(model, below), path_routes(model, above)
    return [
        PathJump(
            name,
            model.coordinate_names[index],
            float(above[i, index]),
            size,
            _cause(before[name], after[name], i),
            tuple(above[i].tolist()),
        )
        for i, (name, index) in enumerate(zip(names, indices, strict=True))
        if abs(size := float(after[name].length[i] - before[name].length[i])) >= smallest
    ]


def length_steps(
    model: Model,
    smallest: float,
    *,
    pose: ArrayLike | None = None,
    indices: Iterable[int] | None = None,
    reach: float = np.pi,
) -> list[LengthStep]:
    """Where lengths stray from their trends by over `smallest`, as each coordinate is swept.

    By default `indices` are those of the free coordinates. A range of a whole turn or more is no
    real joint's, and is swept by `reach` to either side of the default.
    """
    skeleton = SkeletonBuilder(model).finish()
    start = default_pose(model) if pose is None else as_frames(model, pose, 0.0)[1][0]
    return [
        step
        for index in (skeleton.free if indices is None else indices)
        for step in _steps(model, index, _sweep(model, skeleton, start, index, reach), smallest)
    ]


def _sweep(model: Model, skeleton: Skeleton, start: Floats, index: int, reach: float) -> Floats:
    """Poses along one coordinate, without those at which the loops cannot close."""
    (low, high), middle = model.coordinates[index].range, model.coordinates[index].default_value
    if high - low >= WHOLE_TURN:
        low, high = np.clip([low, high], middle - reach, middle + reach)
    q = np.tile(start, (_SAMPLES + 1, 1))
    q[:, index] = np.linspace(low, high, _SAMPLES + 1)
    assemble_poses(
        skeleton, new_kinematics(skeleton), new_constraints(skeleton), np.zeros(len(q)), q
    )
    return q[~np.isnan(q).any(axis=1)]


def _steps(model: Model, index: int, q: Floats, smallest: float) -> list[LengthStep]:
    if len(q) < 2 or not (np.ptp(path_lengths(model, q[::_GLANCE]), axis=0) > _UNCHANGED).any():
        return []  # as for a root's coordinates, which no path spans
    forces, changes = (*model.muscles, *model.cords), np.diff(path_lengths(model, q).T)
    padded = np.pad(changes, ((0, 0), (2, 2)), "reflect")
    trend = np.median(np.lib.stride_tricks.sliding_window_view(padded, 5, axis=1), axis=-1)
    moves, sizes = abs(np.diff(q, axis=0)).max(axis=1), abs(changes - trend)
    strays = np.argwhere((sizes > smallest) & (moves < _LEAP * np.median(moves)))
    return [
        LengthStep(forces[path].name, index, sizes[path, at], q[at], q[at + 1], trend[path, at])
        for path, at in strays
        if isinstance(forces[path].path, GeometryPath)
    ]


def _close_in(
    model: Model, names: Sequence[str], below: Floats, above: Floats, trend: Floats
) -> tuple[Floats, Floats]:
    """Bisect, keeping the half in which each path's length strays most from its trend."""

    def lengths(q: Floats) -> Floats:
        routes = path_routes(model, q)
        return np.array([routes[name].length[i] for i, name in enumerate(names)])

    low, high = lengths(below), lengths(above)
    for _ in range(_HALVINGS):
        middle, trend = (below + above) / 2, trend / 2
        length = lengths(middle)
        first = abs(length - low - trend) > abs(high - length - trend)
        above, high = np.where(first[:, None], middle, above), np.where(first, length, high)
        below, low = np.where(first[:, None], below, middle), np.where(first, low, length)
    return below, above


def _cause(before: Route, after: Route, pose: int) -> str:
    first, second = (
        [int(p) for p in route.part[pose] if p != NOWHERE] for route in (before, after)
    )
    for part in sorted(set(first) ^ set(second)):
        name = before.parts[part].name
        if not isinstance(before.parts[part], WrapObject):
            return f"conditional point {name} switches {'on' if part in second else 'off'}"
        route, stop = (before, first.index(part)) if part in first else (after, second.index(part))
        lines = route.entry[pose, stop : stop + 2] - route.exit[pose, stop - 1 : stop + 1]
        for line, neighbour in zip(lines, route.part[pose, [stop - 1, stop + 1]], strict=True):
            if np.linalg.norm(line) < _TOUCHING:
                other = route.parts[neighbour]
                what = "its contact with" if isinstance(other, WrapObject) else "point"
                return f"{what} {other.name} goes inside {name}"
        return f"it slips off {name}"
    moves = {
        part: np.linalg.norm(before.entry[pose, stop] - after.entry[pose, second.index(part)])
        + abs(before.arc[pose, stop] - after.arc[pose, second.index(part)])
        for stop, part in enumerate(first)
    }
    name = before.parts[max(moves, key=lambda part: moves[part])].name
    return f"it changes sides on {name}" if first == second else f"another segment wraps {name}"
