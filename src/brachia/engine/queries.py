"""Where a model's parts are, for any number of poses.

`q` is ``[..., coordinate]`` in the model's order. Its locked, prescribed and coupled coordinates
are ignored, and take the values that the model gives them at `time`.
"""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from brachia.arrays import Floats
from brachia.engine.equations import survey_pose
from brachia.engine.packing.cache import per_model
from brachia.engine.packing.skeleton import SkeletonBuilder, new_closure, new_kinematics
from brachia.engine.packing.system import new_workspace, system_of
from brachia.engine.poses import Stations, assemble_poses, locate_stations
from brachia.engine.skeleton import Skeleton
from brachia.engine.surveys import find_gradients
from brachia.engine.system import System
from brachia.errors import AnalysisError, InputError
from brachia.model import Model
from brachia.model.frames import ORIGIN, Frame, Vec3


def default_pose(model: Model) -> Floats:
    return np.array([coordinate.default_value for coordinate in model.coordinates], float)


def point_positions(
    model: Model, points: Iterable[tuple[Frame, Vec3]], q: ArrayLike, time: ArrayLike = 0.0
) -> Floats:
    """Points fixed in frames, in the ground: [..., point, 3]."""
    builder = SkeletonBuilder(model)
    stations = Stations(points=[builder.station(*point) for point in points])
    return _locate(model, builder.finish(), stations, q, time)


def marker_positions(model: Model, q: ArrayLike, time: ArrayLike = 0.0) -> Floats:
    """The model's markers in the ground: [..., marker, 3]."""
    return _locate(model, *_pack_markers(model), q, time)


def body_poses(model: Model, q: ArrayLike, time: ArrayLike = 0.0) -> Floats:
    """Each body's axes and origin in the ground, as the columns of [..., body, 3, 4]."""
    corners = [(1.0, 0.0, 0.0), (0.0, 1.0, 0.0), (0.0, 0.0, 1.0), ORIGIN]
    points = [(Frame(body.name), corner) for body in model.bodies for corner in corners]
    positions = point_positions(model, points, q, time)
    poses = positions.reshape(*positions.shape[:-2], len(model.bodies), 4, 3).swapaxes(-1, -2)
    poses[..., :3] -= poses[..., 3:]
    return poses


def assembled(model: Model, q: ArrayLike, time: ArrayLike = 0.0) -> Floats:
    """The nearest poses that meet all of the model's constraints."""
    skeleton, _ = _pack_markers(model)
    times, poses = as_frames(model, q, time)
    assemble_poses(skeleton, new_kinematics(skeleton), new_closure(skeleton), times, poses)
    if (failed := np.isnan(poses).any(axis=1)).any():
        when = f" at {times[failed][0]:g} s" if np.ndim(time) else ""
        raise AnalysisError(f"the closed loops of {model.name!r} cannot be closed{when}")
    return poses.reshape(np.shape(q))


def path_lengths(model: Model, q: ArrayLike, time: ArrayLike = 0.0) -> Floats:
    """Of the muscles, and then of the path springs and actuators: [..., path]."""
    lengths = gradients(system_of(model), *as_frames(model, q, time)).lengths
    return lengths.reshape(*np.shape(q)[:-1], lengths.shape[1])


class Gradients(NamedTuple):
    """The last three are rates of change with each free variable's rate: [frame, row, free]."""

    lengths: Floats
    paths: Floats
    speeds: Floats
    loops: Floats


def gradients(system: System, times: Floats, poses: Floats) -> Gradients:
    work, skeleton = new_workspace(system), system.skeleton
    rows = len(work.loads), len(skeleton.coordinates), len(work.closure.gap)
    found = Gradients(
        np.empty((len(poses), rows[0])),
        *(np.empty((len(poses), count, len(skeleton.free))) for count in rows),
    )
    find_gradients(system, work, times, poses, *found)
    return found


def mass_matrix(system: System, q: Floats) -> Floats:
    """At one pose, for the rates of the free variables."""
    work, free = new_workspace(system), len(system.skeleton.free)
    work.kin.value[:free] = q[system.skeleton.free]
    survey_pose(system, work)
    return work.dyn.mass[:free, :free].copy()


def as_frames(model: Model, q: ArrayLike, time: ArrayLike) -> tuple[Floats, Floats]:
    """New arrays of the times [frame] and poses [frame, coordinate], as kernels take them."""
    poses = np.array(q, float, order="C", ndmin=1)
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


def _locate(
    model: Model, skeleton: Skeleton, stations: Stations, q: ArrayLike, time: ArrayLike
) -> Floats:
    times, poses = as_frames(model, q, time)
    positions = np.empty((len(poses), len(stations.points), 3))
    locate_stations(skeleton, new_kinematics(skeleton), stations, times, poses, positions)
    return positions.reshape(*np.shape(q)[:-1], *positions.shape[1:])
