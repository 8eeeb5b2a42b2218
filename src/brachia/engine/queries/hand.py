"""Forward kinematics of the hand."""

import numpy as np
from numpy.typing import ArrayLike

from brachia.arguments import converts_arguments
from brachia.arrays import Floats
from brachia.engine.multibody.skeleton import Skeleton
from brachia.engine.packing.cache import per_model
from brachia.engine.packing.skeleton import SkeletonBuilder
from brachia.engine.queries.poses import as_frames, as_poses, station_positions
from brachia.engine.queries.stations import Stations
from brachia.model import Model
from brachia.model.hand import hand as find_hand

_NUDGE = 1e-5  # rad or m


@converts_arguments
def hand_position(
    model: Model, q: ArrayLike, time: ArrayLike = 0.0, hand: str | None = None
) -> Floats:
    """The hand in the ground, ``[..., 3]``, at poses ``q[..., coordinate]``.

    `hand` names a marker, or a body for its mass centre. By default it is ``br.hand(model)``.
    """
    q = as_poses(model, q)
    positions = station_positions(*packed_hand(model, hand), *as_frames(model, q, time))
    return positions.reshape(*q.shape[:-1], 3)


def hand_jacobian(model: Model, q: Floats, times: Floats, hand: str | None = None) -> Floats:
    """[frame, 3, free]: the slopes of the hand's position, by central differences."""
    nudges = _NUDGE * np.eye(q.shape[1])[model.layout.free]
    poses = q[:, None] + np.stack([nudges, -nudges])[:, None]
    above, below = hand_position(model, poses, times[:, None], hand)
    return np.asarray((above - below).mT / (2 * _NUDGE))


@per_model
def packed_hand(model: Model, hand: str | None = None, /) -> tuple[Skeleton, Stations]:
    model.require("kinematics")
    builder, point = SkeletonBuilder(model), find_hand(model, hand)
    stations = Stations(points=[builder.station(point.frame, point.location)])
    return builder.finish(), stations
