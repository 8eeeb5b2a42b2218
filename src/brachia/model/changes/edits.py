"""What-if changes. Each is a method of `Model`, and gives a new model that can be saved."""

import re
from collections.abc import Callable, Iterable
from dataclasses import replace
from fnmatch import fnmatchcase
from typing import TYPE_CHECKING, Any

import numpy as np

from brachia.errors import InputError, unknown_name
from brachia.model.forces import Force
from brachia.model.frames import Marker, Vec3, vec3
from brachia.model.hand import hand
from brachia.model.muscles import Muscle, Thelen2003Muscle
from brachia.model.paths import GeometryPath
from brachia.model.skeleton import Body
from brachia.model.validation import validate

if TYPE_CHECKING:
    from brachia.model.model import Model, Unsupported

CONTACT = "contact"
_CONTACT_KINDS = re.compile("Contact|HuntCrossley|ElasticFoundation|HalfSpace")


def with_strength(model: "Model", muscles: str | Iterable[str], factor: float) -> "Model":
    """With the maximum isometric force of muscles multiplied by `factor`.

    A name may be a shell pattern, such as ``"DELT*"``.
    """
    return _with_muscles(
        model, muscles, lambda each: {"max_isometric_force": each.max_isometric_force * factor}
    )


def with_tendon_length(
    model: "Model", muscle: str, length: float | None = None, *, change: float | None = None
) -> "Model":
    """With a tendon's slack length set to `length`, or made longer by `change`, in metres."""
    if (length is None) == (change is None):
        raise InputError("give either the tendon's new length or its change")

    def lengthened(each: Muscle) -> dict[str, float]:
        start = each.tendon_slack_length if length is None else length
        return {"tendon_slack_length": start + (change or 0.0)}

    return _with_muscles(model, muscle, lengthened)


def with_locked(model: "Model", name: str | Iterable[str], at: float | None = None) -> "Model":
    """With one or more coordinates or joints held at their defaults, or one at `at` (rad or m)."""
    names = _coordinates_of(model, name)
    if at is None:
        return _with_coordinates(model, names, locked=True)
    if len(names) > 1:
        raise InputError(f"{name} has several coordinates, so lock each at its own value")
    return _with_coordinates(model, names, locked=True, default_value=at)


def with_unlocked(model: "Model", name: str | Iterable[str]) -> "Model":
    """With one or more coordinates or joints free to move."""
    return _with_coordinates(model, _coordinates_of(model, name), locked=False)


def with_hand_mass(model: "Model", mass: float, at: str | None = None) -> "Model":
    """With a point mass (kg) in the hand, or at the marker or body named by `at`."""
    if not mass >= 0:
        raise InputError(f"the mass in the hand cannot be {mass} kg")
    point = hand(model, at)
    if all(body.name != point.frame.body for body in model.bodies):
        raise InputError(f"{point.name} is fixed to the ground, so it cannot carry a mass")
    bodies = (
        _carrying(body, mass, point.location) if body.name == point.frame.body and mass else body
        for body in model.bodies
    )
    return _edited(model, bodies=tuple(bodies))


def without(model: "Model", *parts: str | Iterable[str]) -> "Model":
    """With these forces, constraints or controllers switched off, computable or not.

    The name ``"contact"`` stands for every contact force.
    """
    if not (names := [name for each in parts for name in _names(each)]):
        return model
    lists = {kind: getattr(model, kind) for kind in ("forces", "constraints", "controllers")}
    uncomputed = [part for part in model.unsupported if "Joint" not in part.kind.title()]
    known = [part.name for own in (uncomputed, *lists.values()) for part in own]
    for name in set(names).difference(known, [CONTACT]):
        raise unknown_name("force, constraint or controller", name, [CONTACT, *known])
    gone = [p for p in uncomputed if p.name in names or (CONTACT in names and is_contact(p))]
    off = [part for own in lists.values() for part in own if part.name in names]
    return _edited(
        model,
        **{kind: tuple(p for p in own if p.name not in names) for kind, own in lists.items()},
        unsupported=tuple(part for part in model.unsupported if part not in gone),
        disabled=(*model.disabled, *off),
    )


def is_contact(part: "Unsupported") -> bool:
    return bool(_CONTACT_KINDS.search(part.kind))


def without_wraps(model: "Model") -> "Model":
    """With every path running straight from point to point."""

    def straight(force: Any) -> Any:
        path = getattr(force, "path", None)
        is_wrapped = isinstance(path, GeometryPath) and path.wraps
        return replace(force, path=GeometryPath(force.path.points)) if is_wrapped else force

    return replace(model, forces=tuple(map(straight, model.forces)))


def with_forces(model: "Model", forces: Iterable[Force]) -> "Model":
    """With more muscles, actuators or other forces, after its own."""
    return _edited(model, forces=(*model.forces, *forces))


def with_markers(model: "Model", markers: Iterable[Marker]) -> "Model":
    """With these markers in place of all its own."""
    return _edited(model, markers=tuple(markers))


def paths_only(model: "Model") -> "Model":
    """With a plain muscle on each path and no other force, so that only geometry can fail."""
    paths = (*model.muscles, *model.cords)
    return replace(model, forces=tuple(Thelen2003Muscle(name=f.name, path=f.path) for f in paths))


def _edited(model: "Model", **changes: Any) -> "Model":
    """An edit may leave the faults that the model had, but must add none."""
    edited = validate(replace(model, **changes))
    for fault in edited.faults:
        if fault not in model.faults:
            raise InputError(fault.cause)
    return edited


def _with_muscles(
    model: "Model", names: str | Iterable[str], changes: Callable[[Muscle], dict[str, Any]]
) -> "Model":
    muscles = dict(zip(model.muscle_names, model.muscles, strict=True))
    changed: dict[str, Muscle] = {}
    for pattern in _names(names):
        found = [pattern] if pattern in muscles else [n for n in muscles if fnmatchcase(n, pattern)]
        if not found:
            raise unknown_name("muscle", pattern, muscles)
        changed |= {name: replace(muscles[name], **changes(muscles[name])) for name in found}
    forces = tuple(changed.get(force.name, force) for force in model.forces)
    return _edited(model, forces=forces)


def _names(given: Any) -> list[str]:
    """One name, or several."""
    names = list(given) if isinstance(given, Iterable) and not isinstance(given, str) else [given]
    if not all(isinstance(name, str) for name in names):
        raise InputError(f"give a name or a list of names, not {given!r:.80}")
    return names


def _coordinates_of(model: "Model", given: str | Iterable[str]) -> set[str]:
    groups = {each.name: {q.name for q in each.coordinates} for each in model.joints}
    groups = {joint: names for joint, names in groups.items() if names}
    groups |= {coordinate: {coordinate} for coordinate in model.coordinate_names}
    for name in set(wanted := _names(given)).difference(groups):
        raise unknown_name("joint or coordinate", name, groups)
    return {coordinate for name in wanted for coordinate in groups[name]}


def _with_coordinates(model: "Model", names: set[str], **changes: Any) -> "Model":
    changed = {
        each.name: replace(each, **changes) for each in model.coordinates if each.name in names
    }
    joints = (
        replace(joint, coordinates=tuple(changed.get(q.name, q) for q in joint.coordinates))
        for joint in model.joints
    )
    return _edited(model, joints=tuple(joints))


def _carrying(body: Body, mass: float, location: Vec3) -> Body:
    """About their common centre, two masses add the inertia of their reduced mass at their gap."""
    total = body.mass + mass
    x, y, z = gap = np.subtract(location, body.mass_center)
    spread = np.array([y * y + z * z, x * x + z * z, x * x + y * y, -x * y, -x * z, -y * z])
    inertia = body.inertia + body.mass * mass / total * spread
    center = vec3(body.mass_center + gap * mass / total)
    return replace(body, mass=total, mass_center=center, inertia=tuple(inertia.tolist()))
