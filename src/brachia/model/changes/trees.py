"""Makes a model's joints a tree that holds every body, as OpenSim does when it opens a file."""

import re
from dataclasses import replace

from brachia.model.frames import GROUND, Frame
from brachia.model.model import Model
from brachia.model.motion_types import STANDARD_MOTIONS, Motion
from brachia.model.skeleton import Coordinate, CouplerConstraint, Joint, WeldConstraint, descent

_COPY = re.compile(r"_slave_\d+$")  # OpenSim's name


def as_tree(model: Model) -> Model:
    """With a free joint for each loose body, and a welded copy of a body where a loop closes."""
    children, linked = {joint.child.body for joint in model.joints}, descent(model.joints)
    for name in (body.name for body in model.bodies):
        if name not in children and name not in linked:
            note = f"{name} has no joint, so as in OpenSim it is free"
            joints = *model.joints, _free_joint(name)
            model, linked = (
                replace(model, joints=joints, notes=(*model.notes, note)),
                descent(joints),
            )
    closing = _closing_joints(model.joints)
    for name in dict.fromkeys(map(_cut_body, closing)):
        model = _split(model, name, [joint for joint in closing if _cut_body(joint) == name])
    return model


def with_leaders_locked(model: Model) -> Model:
    """A locked coordinate holds still the one that it is coupled to, as it does in OpenSim."""
    couplers = {c.dependent: c for c in model.constraints if isinstance(c, CouplerConstraint)}
    coordinates = {coordinate.name: coordinate for coordinate in model.coordinates}
    held, notes = [name for name, each in coordinates.items() if each.locked], []
    for name in held:
        if name in couplers and len(leaders := couplers[name].independent) == 1:
            leader = coordinates.get(leaders[0])
            if leader and not (leader.name in held or leader.prescribed):
                held.append(leader.name)
                notes.append(f"{leader.name} is locked, because {name} is and is coupled to it")
    joints = (
        replace(j, coordinates=tuple(replace(q, locked=q.name in held) for q in j.coordinates))
        for j in model.joints
    )
    return replace(model, joints=tuple(joints), notes=(*model.notes, *notes)) if notes else model


def original_body(name: str) -> str:
    """The body that this one is a copy of, or else itself."""
    return _COPY.sub("", name)


def _free_joint(body: str) -> Joint:
    coordinates = (
        Coordinate(
            f"free_{body}_coord_{index}", range=(-10.0, 10.0), is_angle=motion is Motion.ROTATION
        )
        for index, motion in enumerate(STANDARD_MOTIONS["Free"])
    )
    return Joint(f"free_{body}", "Free", Frame(), Frame(body), tuple(coordinates))


def _closing_joints(joints: tuple[Joint, ...]) -> list[Joint]:
    """All but the first joint from each body to one that is a step nearer the ground."""
    depths = {GROUND: 0}
    for body, above in descent(joints).items():
        depths[body] = depths[above] + 1
    hung, closing = set(), []
    for joint in joints:
        if len(ends := {joint.parent.body, joint.child.body} & depths.keys()) == 2:
            near, far = sorted(ends, key=depths.__getitem__)
            if far in hung or depths[near] == depths[far]:
                closing.append(joint)
            else:
                hung.add(far)
    return closing


def _cut_body(joint: Joint) -> str:
    return joint.parent.body if joint.child.body == GROUND else joint.child.body


def _split(model: Model, name: str, closing: list[Joint]) -> Model:
    """Give each of these joints a copy of the body, and share its mass evenly among them all."""
    body, parts = next(each for each in model.bodies if each.name == name), len(closing) + 1
    xx, yy, zz, xy, xz, yz = (moment / parts for moment in body.inertia)
    share = replace(body, mass=body.mass / parts, inertia=(xx, yy, zz, xy, xz, yz))
    copies = {joint: f"{name}_slave_{index}" for index, joint in enumerate(closing)}

    def onto_copy(joint: Joint) -> Joint:
        parent, child = (
            replace(end, body=copies[joint]) if end.body == name else end
            for end in (joint.parent, joint.child)
        )
        return replace(joint, parent=parent, child=child)

    bodies = [share if each is body else each for each in model.bodies]
    welds = [WeldConstraint(f"{copy}_weld", (Frame(name), Frame(copy))) for copy in copies.values()]
    notes = [
        f"{joint.name} closes a loop, so as in OpenSim it moves {copy}, a part of {name} that is "
        "welded to the rest"
        for joint, copy in copies.items()
    ]
    return replace(
        model,
        bodies=(*bodies, *(replace(share, name=copy) for copy in copies.values())),
        joints=tuple(onto_copy(joint) if joint in copies else joint for joint in model.joints),
        constraints=(*model.constraints, *welds),
        notes=(*model.notes, *notes),
    )
