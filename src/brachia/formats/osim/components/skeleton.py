"""How bodies, joints, constraints and markers are kept in a model file."""

from dataclasses import replace
from typing import Any

import numpy as np

from brachia.formats.osim.components.functions import JOINT_FUNCTIONS, TIME_FUNCTIONS, ZERO
from brachia.formats.osim.components.records import (
    FRAME_PAIR,
    NAME,
    OWNER,
    PARENT_FRAME,
    Field,
    FrameSocket,
    Held,
    OneOf,
    Record,
    Together,
)
from brachia.formats.osim.document import LOCATION, Document
from brachia.formats.osim.elements import ensure, members, name_of
from brachia.formats.osim.values import Flag, Number, Numbers, Text, Words
from brachia.formats.xml import Element
from brachia.model.frames import ORIGIN, Marker
from brachia.model.functions import Function, Linear, Multiplier, multiplied
from brachia.model.motion_types import STANDARD_MOTIONS, angles, coupled_angles
from brachia.model.skeleton import (
    Body,
    Coordinate,
    CouplerConstraint,
    DistanceConstraint,
    Joint,
    JointKind,
    LineConstraint,
    PointConstraint,
    TransformAxis,
    WeldConstraint,
)

_NEGLIGIBLE_MASS = 2e-14
_UNIT_AXES = ((1.0, 0.0, 0.0), (0.0, 1.0, 0.0), (0.0, 0.0, 1.0))


class _BodyRecord(Record):
    def read(self, element: Element, document: Document) -> Any:
        body = super().read(element, document)
        # OpenSim ignores the inertia of a body that has no mass.
        return replace(body, inertia=(0.0,) * 6) if abs(body.mass) <= _NEGLIGIBLE_MASS else body


BODIES = OneOf(
    _BodyRecord(
        Body,
        "Body",
        name=NAME,
        mass=Number("mass", float("nan")),
        mass_center=Numbers("mass_center", 3),
        inertia=Numbers("inertia", 6),
    )
)

MARKERS = OneOf(
    Record(
        Marker,
        "Marker",
        name=NAME,
        frame=PARENT_FRAME,
        location=LOCATION,
        fixed=Flag("fixed"),
    )
)


class _Prescribed:
    """The function counts only while its flag is set, and is kept while it is not."""

    flag, function = Flag("prescribed"), Held("prescribed_function", TIME_FUNCTIONS)

    def read(self, element: Element, document: Document) -> Any:
        return self.function.read(element, document) if self.flag.get(element) else None

    def write(self, element: Element, value: Function | None, document: Document) -> None:
        self.flag.put(element, value is not None)
        if value is not None:
            self.function.write(element, value, document)


_COORDINATE = Record(
    Coordinate,
    "Coordinate",
    name=NAME,
    default_value=Number("default_value"),
    default_speed=Number("default_speed_value"),
    range=Numbers("range", 2, (-10.0, 10.0)),
    clamped=Flag("clamped"),
    locked=Flag("locked"),
    prescribed=_Prescribed(),
)


class _Coordinates:
    """Unlike other lists, these are components that sockets refer to."""

    def read(self, element: Element, document: Document) -> tuple[Coordinate, ...]:
        return tuple(_COORDINATE.read(item, document) for item in members(element, "coordinates"))

    def write(self, element: Element, value: tuple[Coordinate, ...], document: Document) -> None:
        existing = {name_of(item): item for item in members(element, "coordinates")}
        for coordinate in value:
            item = existing.pop(coordinate.name, None)
            if item is None:
                item = document.add(element, "coordinates", "Coordinate", coordinate.name)
            ensure(element, "coordinates").append(item)
            _COORDINATE.write(item, coordinate, document)
        for item in existing.values():
            document.remove(item)


class _AxisFunction(Held):
    def read(self, element: Element, document: Document) -> Any:
        """Without a function, an axis follows its coordinate one for one."""
        plain = Linear() if len(Words("coordinates").get(element)) == 1 else ZERO
        return super().read(element, document) or plain


_AXIS = Record(
    TransformAxis,
    "TransformAxis",
    coordinates=Words("coordinates"),
    axis=Numbers("axis", 3, _UNIT_AXES[0]),
    function=_AxisFunction("function", JOINT_FUNCTIONS, by_name=True),
)


class _Axes:
    """``rotation1`` to ``rotation3``, or the translations. Those that move nothing are left out."""

    def __init__(self, stem: str) -> None:
        self.slots = [Held(f"{stem}{number}", OneOf(_AXIS), by_name=True) for number in (1, 2, 3)]

    def read(self, element: Element, document: Document) -> tuple[TransformAxis, ...]:
        axes = (slot.read(ensure(element, "SpatialTransform"), document) for slot in self.slots)
        return tuple(axis for axis in axes if axis and _moves(axis))

    def write(self, element: Element, value: tuple[TransformAxis, ...], document: Document) -> None:
        for slot, axis in zip(self.slots, _three_axes(value), strict=True):
            slot.write(ensure(element, "SpatialTransform"), axis, document)


def _moves(axis: TransformAxis) -> bool:
    function = axis.function
    while isinstance(function, Multiplier):
        function = function.function
    return bool(axis.coordinates) or function != ZERO


def _three_axes(axes: tuple[TransformAxis, ...]) -> list[TransformAxis]:
    """`axes`, and idle ones after them. OpenSim wants three, no two of them parallel."""
    full = list(axes)
    while len(full) < 3:
        taken = [np.divide(axis.axis, np.linalg.norm(axis.axis)) for axis in full]
        nearness = np.abs(taken).max(axis=0) if taken else np.zeros(3)
        full.append(TransformAxis(_UNIT_AXES[nearness.argmin()], ZERO))
    return full


class _Kind:
    """A joint's kind, which its tag gives."""

    def read(self, element: Element, document: Document) -> str:
        return element.tag.removesuffix("Joint")

    def write(self, element: Element, value: str, document: Document) -> None:
        pass


class _JointRecord(Record):
    def __init__(self, kind: JointKind, **described: Field) -> None:
        super().__init__(
            Joint,
            f"{kind}Joint",
            name=NAME,
            kind=_Kind(),
            owner=OWNER,
            parent=FrameSocket("socket_parent_frame", in_own_frames=True),
            child=FrameSocket("socket_child_frame", in_own_frames=True),
            coordinates=_Coordinates(),
            **described,
        )
        self.kind = kind

    def holds(self, value: object) -> bool:
        return isinstance(value, Joint) and value.kind == self.kind

    def read(self, element: Element, document: Document) -> Joint:
        self._add_unlisted_coordinates(element, document)
        joint: Joint = super().read(element, document)
        plain, coupled = angles((joint,)), coupled_angles(joint)
        coordinates = (
            replace(q, is_angle=q.name in plain | coupled, always_radians=q.name in coupled)
            for q in joint.coordinates
        )
        return replace(joint, coordinates=tuple(coordinates))

    def _add_unlisted_coordinates(self, element: Element, document: Document) -> None:
        listed = [name_of(item) for item in members(element, "coordinates")]
        if self.kind == "Custom":
            axes = element.iter("TransformAxis")
            used = dict.fromkeys(name for axis in axes for name in Words("coordinates").get(axis))
            missing = [name for name in used if name not in listed]
        else:
            indices = range(len(listed), len(STANDARD_MOTIONS[self.kind]))
            missing = [f"{name_of(element)}_coord_{index}" for index in indices]
        for name in missing:
            document.add(element, "coordinates", "Coordinate", name)


_NO_RADII = (float("nan"),) * 3
_JOINT_FIELDS: dict[JointKind, dict[str, Field]] = {
    **{kind: {} for kind in STANDARD_MOTIONS},
    "Custom": {"rotations": _Axes("rotation"), "translations": _Axes("translation")},
    "Ellipsoid": {"radii": Numbers("radii_x_y_z", 3, _NO_RADII)},
    "Scapulothoracic": {
        "radii": Numbers("thoracic_ellipsoid_radii_x_y_z", 3, _NO_RADII),
        "winging_origin": Numbers("scapula_winging_axis_origin", 2),
        "winging_direction": Number("scapula_winging_axis_direction"),
    },
}
JOINTS = OneOf(*(_JointRecord(kind, **described) for kind, described in _JOINT_FIELDS.items()))


class _CouplerFunction:
    """The constraint's scale factor is folded into its function."""

    tag = "coupled_coordinates_function"
    function, factor = Held(tag, JOINT_FUNCTIONS), Number("scale_factor", 1.0)

    def read(self, element: Element, document: Document) -> Function | None:
        function = self.function.read(element, document)
        return None if function is None else multiplied(function, self.factor.get(element))

    def write(self, element: Element, value: Function, document: Document) -> None:
        self.function.write(element, value, document)
        self.factor.put(element, 1.0)


_TWO_POINTS: dict[str, Field] = {
    "name": NAME,
    "frames": Together(FrameSocket("socket_body_1"), FrameSocket("socket_body_2")),
    "locations": Together(*(Numbers(f"location_body_{n}", 3, ORIGIN) for n in (1, 2))),
}

CONSTRAINTS = OneOf(
    Record(
        CouplerConstraint,
        "CoordinateCouplerConstraint",
        name=NAME,
        function=_CouplerFunction(),
        independent=Words("independent_coordinate_names"),
        dependent=Text("dependent_coordinate_name"),
    ),
    Record(PointConstraint, "PointConstraint", **_TWO_POINTS),
    Record(
        DistanceConstraint,
        "ConstantDistanceConstraint",
        **_TWO_POINTS,
        distance=Number("constant_distance"),
    ),
    Record(
        LineConstraint,
        "PointOnLineConstraint",
        name=NAME,
        frames=Together(FrameSocket("socket_line_body"), FrameSocket("socket_follower_body")),
        locations=Together(*(Numbers(f"point_on_{on}", 3, ORIGIN) for on in ("line", "follower"))),
        direction=Numbers("line_direction_vec", 3, ORIGIN),
    ),
    Record(WeldConstraint, "WeldConstraint", name=NAME, frames=FRAME_PAIR),
)
