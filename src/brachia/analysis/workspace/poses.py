"""The poses that an arm can take."""

from collections.abc import Sequence
from contextlib import suppress

import numpy as np
from numpy.typing import ArrayLike

from brachia.analysis.motions.root import with_root_held
from brachia.arguments import in_order
from brachia.arrays import Bools, Floats
from brachia.engine.packing.cache import per_model
from brachia.engine.queries.poses import assembled, default_pose, path_lengths
from brachia.errors import AnalysisError, InputError
from brachia.model import Model
from brachia.model.skeleton import WHOLE_TURN

_RANGE_MARGIN = 0.01  # rad or m
_FREE_TURN, _FREE_SLIDE = 0.25, 0.05  # how far to start from the default, without a real range
_LONGEST_FIBER = 1.7  # optimal lengths


@per_model
def coordinate_ranges(model: Model) -> Floats:
    """[low or high, coordinate]. A locked coordinate has no limits."""
    return np.array([(-np.inf, np.inf) if c.locked else c.range for c in model.coordinates]).T


def pose_in_radians(model: Model, values: Sequence[float]) -> Floats:
    """Of a pose whose angles are in degrees."""
    is_angle = [model.coordinates[index].is_angle for index in pose_columns(model, len(values))]
    return np.where(is_angle, np.radians(values), values)


def whole_pose(model: Model, given: ArrayLike) -> Floats:
    """Poses [..., coordinate]. The coordinates that are not given have their default values."""
    rest = default_pose(model)
    values = np.atleast_1d(in_order("coordinate", given, model.coordinate_names, rest))
    q = np.tile(rest, (*values.shape[:-1], 1))
    q[..., pose_columns(model, values.shape[-1])] = values
    return q


def within_ranges(model: Model, q: Floats, margin: float = _RANGE_MARGIN) -> Bools:
    low, high = coordinate_ranges(model)
    return np.asarray(((q >= low - margin) & (q <= high + margin)).all(-1))


def pose_columns(model: Model, count: int) -> list[int]:
    """Which coordinates a pose of `count` numbers gives: all, or those that are free."""
    free, names = with_root_held(model)[0].layout.free, model.coordinate_names
    if count not in (len(names), len(free)):
        others = f", or for each of all {len(names)} coordinates" * (len(free) < len(names))
        own = ", ".join(names[index] for index in free)
        raise InputError(f"a pose has a number for each of: {own}{others}")
    return free if count == len(free) else list(range(count))


def random_poses(model: Model, rng: np.random.Generator, count: int) -> Floats:
    """Poses spread evenly over the ranges, but drawn back to the default if they tear a muscle.

    A range of a whole turn or more is taken to mean that the model's author gave none.
    """
    default, (low, high) = assembled(model, default_pose(model)), coordinate_ranges(model)
    near = np.array([_FREE_TURN if c.is_angle else _FREE_SLIDE for c in model.coordinates])
    ranged = high - low < WHOLE_TURN
    shares = rng.random((count, len(default)))
    offsets = np.where(ranged, low - default, -near) + shares * np.where(
        ranged, high - low, 2 * near
    )
    longest = np.maximum(_LONGEST_FIBER, _fiber_lengths(model, default) + 0.1)
    poses, wanted = np.tile(default, (count, 1)), np.arange(count)
    for shrink in 0.7 ** np.arange(10):
        found = nearest_poses(model, default + shrink * offsets[wanted])
        fit = ((found >= low - 1e-9) & (found <= high + 1e-9)).all(1)
        fit &= (_fiber_lengths(model, found) <= longest).all(1)
        poses[wanted[fit]], wanted = found[fit], wanted[~fit]
    return poses


def nearest_poses(model: Model, q: Floats) -> Floats:
    """As `assembled`, but a pose whose loops cannot be closed gives way to the default."""
    with suppress(AnalysisError):
        return assembled(model, q)
    if len(q) == 1:
        return assembled(model, default_pose(model))[None]
    return np.concatenate([nearest_poses(model, half) for half in np.array_split(q, 2)])


def _fiber_lengths(model: Model, q: Floats) -> Floats:
    slack = np.array([muscle.tendon_slack_length for muscle in model.muscles])
    optimal = np.array([muscle.optimal_fiber_length for muscle in model.muscles])
    return np.asarray((path_lengths(model, q)[..., : len(slack)] - slack) / optimal)
