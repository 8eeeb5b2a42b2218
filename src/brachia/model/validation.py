"""What is wrong with a model, in one line that says where.

A fault in its names, joints or constraints refuses the model. Any other stops only the analyses
that depend on it.
"""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, is_dataclass
from math import isnan
from typing import TYPE_CHECKING, Any, Literal

from brachia.errors import InputError, unknown_name
from brachia.model.expressions import parse_expression
from brachia.model.forces import (
    Actuator,
    ExpressionBushing,
    ExpressionForce,
    Ligament,
    PointActuator,
    PrescribedController,
    TorqueActuator,
)
from brachia.model.frames import GROUND
from brachia.model.functions import (
    Function,
    MultivariatePolynomial,
    argument_faults,
    function_faults,
)
from brachia.model.motion_types import STANDARD_MOTIONS
from brachia.model.muscles import Muscle, Schutte1993Muscle
from brachia.model.paths import FunctionPath, GeometryPath, MovingPathPoint
from brachia.model.skeleton import (
    Coordinate,
    CouplerConstraint,
    Joint,
    LineConstraint,
    TransformAxis,
)

if TYPE_CHECKING:
    from brachia.model.model import Model

Aspect = Literal["kinematics", "passive forces", "paths", "actuation", "scaling"]
"""What an answer can depend on: poses; inertia and the forces that need no control; muscle paths;
muscles, actuators and controllers; lengths that change with the size of the bodies."""

LIMITS = {"bodies": 1_000, "forces": 10_000, "markers": 10_000}
LARGEST_NUMBER = 1e100
_RANGE_SLACK = 1.5e-8
"""How far OpenSim lets a clamped coordinate's default value lie outside its range."""

# Rules by the name of a field, in whichever dataclass it appears.
_MAY_BE_INFINITE = {"range", "time_range", "min_control", "max_control"}
_POSITIVE = {
    *("optimal_fiber_length", "max_contraction_velocity", "tendon_strain", "passive_strain"),
    *("activation_time_constant", "deactivation_time_constant", "transition"),
}
_NOT_NEGATIVE = {
    *("mass", "max_isometric_force", "tendon_slack_length", "pennation_angle", "fiber_damping"),
    *("radius", "radii", "length", "tube_radius", "ring_radius", "resting_length", "distance"),
}
# The exceptions: a mirrored scapula has negative radii, and Schutte's muscle has a time scale.
_ANY_SIGN = {(Joint, "radii"), (Schutte1993Muscle, "max_contraction_velocity")}
_REFERS_TO = {
    **dict.fromkeys(("body", "bodies", "force_frame", "point_frame"), "body"),
    **dict.fromkeys(("coordinate", "coordinates", "dependent", "independent"), "coordinate"),
    "wrap_object": "wrap object",
}

Names = dict[str, dict[str, None]]
"""For each kind of thing that can be referred to, the names that exist, in order."""


@dataclass(frozen=True)
class Fault:
    """An impossible parameter of a body or force."""

    cause: str
    affects: frozenset[Aspect]


def validate(model: "Model") -> "Model":
    """`model`, if its names, joints and constraints are valid."""
    for kind in LIMITS:
        check_count(kind, len(getattr(model, kind)))
    names = _names(model)
    kinematic: tuple[Any, ...] = (*model.joints, *model.constraints, *model.markers)
    for part in (*kinematic, *model.wrap_objects, *model.forces):
        _check_references(part, names)
    for number in model.gravity:
        for cause in _number_faults(model, "gravity", number):
            raise InputError(cause)
    for part in kinematic:
        for cause in _causes(part):
            raise InputError(cause)
    return model


def parameter_faults(model: "Model") -> Iterator[Fault]:
    """The first fault of each body, each force and each path."""
    obstacles = {each.name: each for each in model.wrap_objects if each.active}
    for part in (*model.bodies, *model.forces):
        own: Aspect = "actuation" if isinstance(part, Muscle | Actuator) else "passive forces"
        path = getattr(part, "path", None)
        wrapped = (obstacles.get(wrap.wrap_object) for wrap in getattr(path, "wraps", ()))
        if cause := next(_causes((path, *wrapped)), None):
            yield Fault(f"{part.name}: {cause}", frozenset((own, "paths")))
        elif cause := next(_causes(part, skip="path"), None):
            yield Fault(cause, frozenset((own,)))
    known = {part.name for part in (*model.controlled, *model.unsupported)}
    known |= {part.name for part in model.disabled}
    for controller in model.controllers:
        strangers = [name for name in controller.actuators if name not in known]
        causes = [f"{controller.name}: there is no actuator {name!r}" for name in strangers]
        for cause in (*causes, *_causes(controller))[:1]:
            yield Fault(cause, frozenset(("actuation",)))


def check_count(kind: str, count: int) -> None:
    if count > LIMITS[kind]:
        raise InputError(f"the model has {count:,} {kind}; the limit is {LIMITS[kind]:,}")


def check_function(function: Function | MultivariatePolynomial) -> None:
    for cause in _causes(function):
        raise InputError(cause)


def _names(model: "Model") -> Names:
    """The names that parts may refer to. No two of a kind may be the same."""
    listed = {
        "body": [GROUND, *(body.name for body in model.bodies)],
        "joint": [joint.name for joint in model.joints],
        "coordinate": list(model.coordinate_names),
        "constraint": [constraint.name for constraint in model.constraints],
        "wrap object": [obstacle.name for obstacle in model.wrap_objects],
        "force": [force.name for force in model.forces],
        "marker": list(model.marker_names),
    }
    for kind, names in listed.items():
        for name, count in Counter(names).items():
            if count > 1:
                raise InputError(f"more than one {kind} is named {name!r}")
    if any("kinematics" in part.affects for part in model.unsupported):
        del listed["coordinate"]  # A joint that could not be read may hold more.
    return {kind: dict.fromkeys(names) for kind, names in listed.items()}


def _check_references(value: Any, names: Names, field: str = "") -> None:
    if isinstance(value, str):
        kind = _REFERS_TO.get(field, "")
        if kind in names and value not in names[kind]:
            raise unknown_name(kind, value, names[kind])
    elif isinstance(value, tuple):
        for item in () if value and isinstance(value[0], float) else value:
            _check_references(item, names, field)
    elif is_dataclass(value):
        try:
            for inner in value.__dataclass_fields__:
                _check_references(getattr(value, inner), names, inner)
        except InputError as error:
            raise InputError(_within(value, str(error))) from None


def _causes(value: Any, owner: Any = None, field: str = "", skip: str = "") -> Iterator[str]:
    """What is wrong with a value, or with anything in it but its field `skip`."""
    if isinstance(value, float | int):
        yield from _number_faults(owner, field, value)
    elif isinstance(value, tuple):
        for item in value:
            yield from _causes(item, owner, field)
    elif is_dataclass(value):
        for inner in value.__dataclass_fields__:
            for cause in () if inner == skip else _causes(getattr(value, inner), value, inner):
                yield _within(value, cause)
        for cause in _faults(value):
            yield _within(value, cause)


def _within(part: Any, cause: str) -> str:
    return f"{part.name}: {cause}" if hasattr(part, "name") else cause


def _number_faults(owner: Any, field: str, value: float) -> Iterator[str]:
    if not abs(value) < LARGEST_NUMBER and (isnan(value) or field not in _MAY_BE_INFINITE):
        yield f"{field} must be a finite number, not {value}"
    elif value <= 0 and (type(owner), field) not in _ANY_SIGN:
        if field in _POSITIVE or (isinstance(owner, Ligament) and field == "resting_length"):
            yield f"{field} must be positive, not {value}"
        elif value < 0 and field in _NOT_NEGATIVE:
            yield f"{field} cannot be negative, but is {value}"


def _faults(part: Any) -> Iterator[str]:
    """What is wrong with how a part's fields fit together."""
    match part:
        case Coordinate(range=(low, high)) if part.clamped:
            if not low - _RANGE_SLACK < part.default_value < high + _RANGE_SLACK:
                yield f"its default value, {part.default_value}, is outside its clamped range"
        case Joint():
            yield from _joint_faults(part)
        case TransformAxis() | TorqueActuator() if not any(part.axis):
            yield "an axis has no direction"
        case PointActuator() if not any(part.direction):
            yield "its force has no direction"
        case LineConstraint() if not any(part.direction):
            yield "its line has no direction"
        case TransformAxis():
            yield from argument_faults(part.function, part.coordinates)
        case CouplerConstraint():
            yield from argument_faults(part.function, part.independent)
        case FunctionPath():
            yield from argument_faults(part.length, part.coordinates)
        case MovingPathPoint():
            for function, coordinate in zip(part.functions, part.coordinates, strict=True):
                yield from argument_faults(function, (coordinate,) if coordinate else ())
        case GeometryPath() if len(part.points) < 2:
            yield "a path needs at least two points"
        case Muscle() | Actuator() if part.min_control > part.max_control:
            yield "min_control is above max_control"
        case PrescribedController() if len(part.functions) != len(part.actuators):
            yield f"it has {len(part.functions)} functions for {len(part.actuators)} actuators"
        case ExpressionForce():
            yield from _expression_faults((part.expression,), part.variables)
        case ExpressionBushing():
            yield from _expression_faults(part.expressions, part.variables)
        case _:
            yield from function_faults(part)


def _expression_faults(expressions: tuple[str, ...], variables: tuple[str, ...]) -> Iterator[str]:
    try:
        for expression in expressions:
            parse_expression(expression, variables)
    except InputError as error:
        yield str(error)


def _joint_faults(joint: Joint) -> Iterator[str]:
    if joint.parent.body == joint.child.body:
        yield f"it joins {joint.child.body} to itself"
    if joint.kind != "Custom":
        needed = len(STANDARD_MOTIONS[joint.kind])
        if len(joint.coordinates) != needed:
            yield f"a {joint.kind} joint has {needed} coordinates, not {len(joint.coordinates)}"
        return
    if max(len(joint.rotations), len(joint.translations)) > 3:
        yield "a custom joint has at most three rotations and three translations"
    used = {name for axis in joint.rotations + joint.translations for name in axis.coordinates}
    if used != {coordinate.name for coordinate in joint.coordinates}:
        yield "its axes must use all of its own coordinates and no others"
