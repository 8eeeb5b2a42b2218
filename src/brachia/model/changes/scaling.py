"""A model with its bodies resized, as OpenSim resizes them.

A body's three factors stretch it along its own axes. OpenSim applies them unturned to whatever is
fixed to the body, even within an offset frame that is rotated, and so do we.
"""

from collections.abc import Mapping
from dataclasses import is_dataclass, replace
from math import isclose, prod
from typing import Any

import numpy as np

from brachia.errors import InputError
from brachia.model.changes.trees import original_body
from brachia.model.forces import Ligament, PathSpring
from brachia.model.frames import (
    GROUND,
    Frame,
    Marker,
    Offset,
    StationOffset,
    Vec3,
    station_offset,
    vec3,
)
from brachia.model.functions import Linear, multiplied
from brachia.model.model import Model
from brachia.model.motion_types import Motion, motion_types
from brachia.model.muscles import Muscle
from brachia.model.paths import (
    ConditionalPathPoint,
    Cylinder,
    Ellipsoid,
    MovingPathPoint,
    PathPoint,
    Shape,
    Sphere,
    Torus,
    WrapObject,
)
from brachia.model.skeleton import (
    Body,
    CouplerConstraint,
    DistanceConstraint,
    Joint,
    LineConstraint,
    PointConstraint,
    TransformAxis,
)

Factors = Mapping[str, Vec3]
"""By the name of a body, or of the ground. Those left out keep their size."""

UNSCALED: Vec3 = (1.0, 1.0, 1.0)


def resized(
    model: Model, factors: Factors, scale_mass: bool = True, scale_constraints: bool = True
) -> Model:
    """With its geometry and inertia scaled. Fibres and tendons are left to `with_path_ratios`.

    OpenSim leaves the points of constraints as they are, which opens or strains a closed loop.
    """
    originals = {body.name: original_body(body.name) for body in model.bodies}
    factors = {**factors, **{name: factors[of] for name, of in originals.items() if of in factors}}
    slides = {
        name: joint.parent.body
        for joint in model.joints
        for name, motion in motion_types(joint).items()
        if motion is Motion.TRANSLATION
    }

    def scaled(part: Any) -> Any:
        if isinstance(part, CouplerConstraint):
            return _coupler(part, factors.get(slides.get(part.dependent, ""), UNSCALED))
        if isinstance(part, PointConstraint) and scale_constraints:
            part = _point_constraint(part, factors)
        return _geometry(part, factors)

    lists = ("joints", "constraints", "forces", "wrap_objects", "markers", "disabled")
    changes: dict[str, Any] = {name: tuple(map(scaled, getattr(model, name))) for name in lists}
    bodies = (_body(body, factors.get(body.name, UNSCALED), scale_mass) for body in model.bodies)
    ground = _times(model.ground_mesh_scale, factors.get(GROUND, UNSCALED))
    return replace(model, bodies=tuple(bodies), ground_mesh_scale=ground, **changes)


def with_total_mass(model: Model, mass: float) -> Model:
    """With every body's density changed alike."""
    total = sum(body.mass for body in model.bodies)
    if not total:
        raise InputError(f"model {model.name!r} has no mass to scale to {mass} kg")
    return replace(model, bodies=tuple(_denser(body, mass / total) for body in model.bodies))


def with_path_ratios(model: Model, ratios: Mapping[str, float]) -> Model:
    """With each named force's fibre, tendon or resting length changed as its path's length was."""

    def stretched(force: Any) -> Any:
        ratio = ratios.get(force.name, 1.0)
        if isinstance(force, Muscle):
            return replace(
                force,
                optimal_fiber_length=force.optimal_fiber_length * ratio,
                tendon_slack_length=force.tendon_slack_length * ratio,
            )
        if isinstance(force, PathSpring | Ligament):
            return replace(force, resting_length=force.resting_length * ratio)
        return force

    forces, disabled = (tuple(map(stretched, parts)) for parts in (model.forces, model.disabled))
    return replace(model, forces=forces, disabled=disabled)


def _times(vector: Vec3, factors: Vec3) -> Vec3:
    return vector[0] * factors[0], vector[1] * factors[1], vector[2] * factors[2]


def _geometry(part: Any, factors: Factors) -> Any:
    """`part`, with every frame, point and shape in it scaled."""
    if isinstance(part, Frame):
        return Frame(part.body, tuple(_offset(each, part.body, factors) for each in part.offsets))
    if isinstance(part, tuple):
        return tuple(_geometry(item, factors) for item in part)
    if not is_dataclass(part) or isinstance(part, type):
        return part
    holders = {"frame", "frames", "parent", "child", "path", "points"} & vars(part).keys()
    inner = {name: _geometry(getattr(part, name), factors) for name in holders}
    return replace(part, **inner, **_own_sizes(part, factors))


def _offset(offset: Offset, body: str, factors: Factors) -> Offset:
    if isinstance(offset, StationOffset):
        return station_offset(_geometry(offset.stations, factors), offset.axes, offset.path)
    return replace(offset, translation=_times(offset.translation, factors.get(body, UNSCALED)))


def _own_sizes(part: Any, factors: Factors) -> dict[str, Any]:
    match part:
        case Marker() | PathPoint() | ConditionalPathPoint():
            return {"location": _times(part.location, factors.get(part.frame.body, UNSCALED))}
        case MovingPathPoint():
            own = factors.get(part.frame.body, UNSCALED)
            return {"functions": tuple(map(multiplied, part.functions, own))}
        case WrapObject():
            own = factors.get(part.frame.body, UNSCALED)
            offset = replace(part.offset, translation=_times(part.offset.translation, own))
            stretch = np.linalg.norm(offset.transform()[:3, :3].T * own, axis=1)
            return {"offset": offset, "shape": _shape(part.shape, own, vec3(stretch))}
        case Joint():
            own = factors.get(part.parent.body, UNSCALED)
            slides = tuple(_slide(axis, own) for axis in part.translations)
            x, y, _ = _times((*part.winging_origin, 0), factors.get(part.child.body, UNSCALED))
            return {
                "translations": slides,
                "radii": _times(part.radii, own),
                "winging_origin": (x, y),
            }
    return {}


def _shape(shape: Shape, factors: Vec3, stretch: Vec3) -> Shape:
    """`stretch` is how much the body's factors lengthen each of the shape's own axes."""
    across = (stretch[0] + stretch[1]) / 2
    match shape:
        case Sphere(radius):
            return Sphere(radius * sum(factors) / 3)
        case Cylinder(radius, length):
            return Cylinder(radius * across, length * stretch[2])
        case Ellipsoid(radii):
            return Ellipsoid(_times(radii, stretch))
        case Torus(tube_radius, ring_radius):
            return Torus(tube_radius * across, ring_radius * across)


def _slide(axis: TransformAxis, factors: Vec3) -> TransformAxis:
    """A slide that is a coordinate itself has no size."""
    if axis.function == Linear():
        return axis
    return replace(axis, function=multiplied(axis.function, float(np.abs(axis.axis) @ factors)))


def _coupler(coupler: CouplerConstraint, factors: Vec3) -> CouplerConstraint:
    """`factors` are those of the body that its dependent coordinate slides on, if it slides."""
    if not _is_even(factors):
        raise InputError(
            f"{coupler.name} couples the slide {coupler.dependent}, so the body that it slides on "
            "must have the same factor along all three axes"
        )
    return replace(coupler, function=multiplied(coupler.function, factors[0]))


def _point_constraint(constraint: PointConstraint, factors: Factors) -> PointConstraint:
    """A rod between the two points takes the mean of their bodies' factors."""
    first, second = (factors.get(frame.body, UNSCALED) for frame in constraint.frames)
    locations = _times(constraint.locations[0], first), _times(constraint.locations[1], second)
    if isinstance(constraint, DistanceConstraint):
        constraint = replace(constraint, distance=constraint.distance * sum(first + second) / 6)
    if isinstance(constraint, LineConstraint):
        constraint = replace(constraint, direction=_times(constraint.direction, first))
    return replace(constraint, locations=locations)


def _is_even(factors: Vec3) -> bool:
    return isclose(min(factors), max(factors), rel_tol=1e-13)


def _body(body: Body, factors: Vec3, scale_mass: bool) -> Body:
    body = replace(
        body,
        mass_center=_times(body.mass_center, factors),
        inertia=_stretched_inertia(body.inertia, factors),
        mesh_scale=_times(body.mesh_scale, factors),
    )
    return _denser(body, prod(factors)) if scale_mass else body


def _denser(body: Body, factor: float) -> Body:
    inertia: Any = tuple(moment * factor for moment in body.inertia)
    return replace(body, mass=body.mass * factor, inertia=inertia)


def _stretched_inertia(inertia: tuple[float, ...], factors: Vec3) -> Any:
    """At the same mass. Stretched unevenly, a body is taken for a cylinder about its least moment.

    A cylinder's moments are m·r²/2 about its axis, and half of that plus m·l²/12 across it.
    """
    if _is_even(factors):
        return tuple(moment * factors[0] ** 2 for moment in inertia)
    axis = int(np.argmin(inertia[:3]))
    first, second = (other for other in range(3) if other != axis)
    spin = max(inertia[axis], 0.0)
    rod = max(inertia[first] - spin / 2, 0.0) * factors[axis] ** 2
    spin *= factors[first] * factors[second]
    moments = (spin if other == axis else rod + spin / 2 for other in range(3))
    x, y, z = factors
    return (*moments, inertia[3] * x * y, inertia[4] * x * z, inertia[5] * y * z)
