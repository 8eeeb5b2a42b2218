"""A model's wrap objects as obstacles."""

import numpy as np

from brachia.engine.packing.skeleton import SkeletonBuilder
from brachia.engine.paths.layout import CYLINDER, ELLIPSOID, SPHERE, TORUS, Obstacle
from brachia.engine.skeleton import Station
from brachia.engine.vectors import ZERO, Vec3
from brachia.errors import InputError
from brachia.model.frames import Frame
from brachia.model.paths import Cylinder, Ellipsoid, Sphere, Torus, WrapObject


def pack_obstacle(builder: SkeletonBuilder, wrap_object: WrapObject) -> Obstacle:
    match wrap_object.shape:
        case Sphere(radius):
            shape, radii = SPHERE, Vec3(radius, radius, radius)
        case Cylinder(radius, length):
            shape, radii = CYLINDER, Vec3(radius, radius, length / 2)
        case Ellipsoid(semiaxes):
            shape, radii = ELLIPSOID, Vec3(*semiaxes)
        case Torus(tube, ring):
            shape, radii = TORUS, Vec3(tube, ring, ring - tube)
    if not (radii.x > 0 and radii.y > 0 and radii.z > 0):
        raise InputError(f"wrap object {wrap_object.name!r} cannot exist: {wrap_object.shape}")
    frame, quadrant = wrap_object.frame, wrap_object.quadrant
    side = Vec3(*(float(quadrant == f"+{axis}") - (quadrant == f"-{axis}") for axis in "xyz"))
    return Obstacle(
        mount=builder.mount(Frame(frame.body, (*frame.offsets, wrap_object.offset))),
        shape=shape,
        radii=radii,
        shrink=Vec3(1 / radii.x, 1 / radii.y, 0.0 if shape == CYLINDER else 1 / radii.z),
        side=side,
        tethers=shape == TORUS or (shape == CYLINDER and side != ZERO),
    )


def never_touches(obstacle: Obstacle, start: Station, end: Station) -> bool:
    """Whether the line between two points of one link is sure to stay straight at every pose."""
    if obstacle.mount.link != start.link or obstacle.shape == TORUS:
        return False
    axes, origin = map(np.array, obstacle.mount.pose)
    ends = (np.array([start.location, end.location]) - origin) @ axes.T
    if obstacle.tethers and (ends @ np.array(obstacle.side)).min() <= 0:
        return False
    p, q = ends * np.array(obstacle.shrink)
    chord = q - p
    nearest = p + chord * np.clip(-(p @ chord) / max(chord @ chord, 1e-300), 0, 1)
    return bool(nearest @ nearest > 1 or min(p @ p, q @ q) < 1)
