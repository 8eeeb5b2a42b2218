"""Where a model's parts are, for any number of poses.

`q` is ``[..., coordinate]`` in the model's order. Its locked, prescribed and coupled coordinates
are ignored, and take the values that the model gives them at `time`.
"""

from collections.abc import Iterable
from dataclasses import replace
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from brachia.arguments import converts_arguments, in_order
from brachia.arrays import Floats
from brachia.engine.integrate.equations import realize_position
from brachia.engine.multibody.skeleton import Skeleton
from brachia.engine.packing.cache import borrowed, per_model
from brachia.engine.packing.skeleton import SkeletonBuilder, new_constraints, new_kinematics
from brachia.engine.packing.system import new_workspace, pack_system, system_of
from brachia.engine.queries.motion import find_gradients
from brachia.engine.queries.stations import Stations, assemble_poses, locate_stations
from brachia.engine.system import System
from brachia.errors import AnalysisError, InputError
from brachia.model import Model
from brachia.model.changes.edits import paths_only
from brachia.model.frames import GROUND, ORIGIN, Frame, Vec3, vec3

_NEAR_LOCK = 3e-6  # rad
_LEAP = 0.1  # rad, from one frame to the next
_CATCHING_UP = 0.2  # s


def default_pose(model: Model) -> Floats:
    return np.array([coordinate.default_value for coordinate in model.coordinates], float)


def point_positions(
    model: Model, points: Iterable[tuple[Frame, Vec3]], q: ArrayLike, time: ArrayLike = 0.0
) -> Floats:
    """Points fixed in frames, in the ground: [..., point, 3]."""
    builder = SkeletonBuilder(model)
    stations = Stations(points=[builder.station(*point) for point in points])
    return _locate(model, builder.finish(), stations, q, time)


@converts_arguments
def marker_positions(model: Model, q: ArrayLike, time: ArrayLike = 0.0) -> Floats:
    """The model's markers in the ground, ``[..., marker, 3]``, at poses ``q[..., coordinate]``.

    Locked, prescribed and coupled coordinates take the values that the model gives them at `time`.
    """
    model.require("kinematics")
    return _locate(model, *_pack_markers(model), q, time)


@converts_arguments
def body_poses(model: Model, q: ArrayLike, time: ArrayLike = 0.0) -> Floats:
    """The transforms ``[R | p]`` from each body to the ground, ``[..., body, 3, 4]``.

    The columns are the body's x, y and z axes and its origin. `q` is as for `marker_positions`.
    """
    model.require("kinematics")
    return as_transforms(_locate(model, *pack_corners(model), q, time))


def poses_by_body(model: Model, q: ArrayLike, time: ArrayLike = 0.0) -> dict[str, Floats]:
    """`body_poses` by name, and the ground's: each is ``[..., 3, 4]``."""
    poses = np.moveaxis(body_poses(model, q, time), -3, 0)
    ground = np.broadcast_to(np.eye(3, 4), poses.shape[1:])
    return {GROUND: ground} | {b.name: pose for b, pose in zip(model.bodies, poses, strict=True)}


@per_model
def pack_corners(model: Model) -> tuple[Skeleton, Stations]:
    """The tips of each body's three axes, and its origin."""
    builder, corners = SkeletonBuilder(model), [*map(vec3, np.eye(3)), ORIGIN]
    points = [builder.station(Frame(body.name), at) for body in model.bodies for at in corners]
    return builder.finish(), Stations(points=points)


def as_transforms(corners: Floats) -> Floats:
    """[..., body, 3, 4], in the place of the positions of `pack_corners`."""
    poses = corners.reshape(*corners.shape[:-2], corners.shape[-2] // 4, 4, 3).mT
    poses[..., :3] -= poses[..., 3:]
    return poses


def assembled(model: Model, q: ArrayLike, time: ArrayLike = 0.0) -> Floats:
    """The nearest poses that meet all of the model's constraints."""
    skeleton, _ = _pack_markers(model)
    q = as_poses(model, q)
    times, poses = as_frames(model, q, time)
    assemble_poses(skeleton, new_kinematics(skeleton), new_constraints(skeleton), times, poses)
    if (failed := np.isnan(poses).any(axis=1)).any():
        when = f" at {times[failed][0]:g} s" if np.ndim(time) else ""
        raise AnalysisError(f"the closed loops of {model.name!r} cannot be closed{when}")
    return poses.reshape(q.shape)


@per_model
def _paths_of(model: Model) -> System:
    return system_of(paths_only(model))


def assembled_motion(model: Model, q: Floats, times: Floats) -> Floats:
    """`assembled` for a motion, which stays continuous.

    Far from a closed loop's motions, the nearest pose can jump from one way of closing it to
    another. Each frame then starts from the last, and is drawn towards the one given.
    """
    poses, steps = assembled(model, q, times), np.diff(q, axis=0)
    if np.abs(np.diff(poses - q, axis=0))[:, model.layout.free].max(initial=0.0) > _LEAP:
        pulls = 1 - np.exp(-np.diff(times) / _CATCHING_UP)
        for row, (step, pull) in enumerate(zip(steps, pulls, strict=True), 1):
            carried = poses[row - 1] + step
            poses[row] = assembled(model, carried + pull * (q[row] - carried), times[row])
    return poses


def path_lengths(model: Model, q: ArrayLike, time: ArrayLike = 0.0) -> Floats:
    """Of the muscles, and then of the path springs and actuators: [..., path]."""
    q = as_poses(model, q)
    lengths = gradients(_paths_of(model), *as_frames(model, q, time)).lengths
    return lengths.reshape(*q.shape[:-1], lengths.shape[1])


class Gradients(NamedTuple):
    """The last three are rates of change with each free variable's rate: [frame, row, free]."""

    lengths: Floats
    paths: Floats
    speeds: Floats
    loops: Floats


def gradients(system: System, times: Floats, poses: Floats) -> Gradients:
    with borrowed(new_workspace, system) as work:
        rows = len(work.loads), len(system.skeleton.coordinates), len(work.constraints.residual)
        found = Gradients(
            np.empty((len(poses), rows[0])),
            *(np.empty((len(poses), count, system.nv)) for count in rows),
        )
        find_gradients(system, work, times, poses, *found)
    return found


@converts_arguments
def mass_matrix(model: Model, q: ArrayLike, time: ArrayLike = 0.0) -> Floats:
    """``M[..., coordinate, coordinate]``, such that the kinetic energy is ½ vᵀ·M·v for speeds v.

    As in OpenSim, every coordinate has its row, whether or not a constraint holds it. `q` is as
    for `marker_positions`.
    """
    model.require("kinematics")
    tree, constrained = _pack_inertia(model)
    q = as_poses(model, q)
    times, poses = as_frames(model, q, time)
    no_loops = new_constraints(constrained)
    assemble_poses(constrained, new_kinematics(constrained), no_loops, times, poses)
    # The matrix is smooth at gimbal lock, where the map from speeds to rates is singular.
    middles = [i + 1 for i, each in enumerate(tree.skeleton.coordinates) if each.triad == i]
    poses[:, middles] += 2 * _NEAR_LOCK * (np.abs(np.cos(poses[:, middles])) < _NEAR_LOCK)
    rates = np.linalg.inv(gradients(tree, times, poses).speeds)
    matrices = rates.mT @ free_mass_matrix(tree, poses) @ rates
    return np.asarray(matrices.reshape(*q.shape[:-1], *matrices.shape[1:]))


def free_mass_matrix(system: System, q: Floats) -> Floats:
    """[..., free, free], for the rates of the free variables."""
    nv = system.nv
    matrices = np.empty((*q.shape[:-1], nv, nv))
    with borrowed(new_workspace, system) as work:
        for index in np.ndindex(q.shape[:-1]):
            work.kin.value[: nv + 1] = *q[index][system.skeleton.free], 0.0
            realize_position(system, work)
            matrices[index] = work.dyn.mass[:nv, :nv]
    return matrices


def as_poses(model: Model, q: ArrayLike) -> Floats:
    """[..., coordinate], from an array or by labels."""
    return in_order("coordinate", q, model.coordinate_names)


def as_frames(model: Model, q: ArrayLike, time: ArrayLike) -> tuple[Floats, Floats]:
    """New arrays of the times [frame] and poses [frame, coordinate], as kernels take them."""
    poses = np.array(as_poses(model, q), order="C", ndmin=1)
    if poses.shape[-1] != len(model.coordinates):
        raise InputError(
            f"a pose of {model.name!r} has {len(model.coordinates)} coordinates, "
            f"not {poses.shape[-1]}"
        )
    if not np.isfinite(poses).all():
        raise InputError("a pose must be finite")
    times = np.full(poses.shape[:-1], time, float).ravel()
    return times, poses.reshape(len(times), poses.shape[-1])


@per_model
def _pack_markers(model: Model) -> tuple[Skeleton, Stations]:
    builder = SkeletonBuilder(model)
    points = [builder.station(marker.frame, marker.location) for marker in model.markers]
    return builder.finish(), Stations(points=points)


@per_model
def _pack_inertia(model: Model) -> tuple[System, Skeleton]:
    """With every coordinate free; and with the model's couplers and locks, but no closed loops."""
    tree = pack_system(replace(model, forces=()), constrained=False)
    return tree, replace(SkeletonBuilder(model).finish(), loops=[])


def _locate(
    model: Model, skeleton: Skeleton, stations: Stations, q: ArrayLike, time: ArrayLike
) -> Floats:
    q = as_poses(model, q)
    positions = station_positions(skeleton, stations, *as_frames(model, q, time))
    return positions.reshape(*q.shape[:-1], *positions.shape[1:])


def station_positions(
    skeleton: Skeleton, stations: Stations, times: Floats, poses: Floats
) -> Floats:
    """[frame, station, 3], for frames as `as_frames` gives them."""
    positions = np.empty((len(poses), len(stations.points), 3))
    with borrowed(new_kinematics, skeleton) as kin:
        locate_stations(skeleton, kin, stations, times, poses, positions)
    return positions
