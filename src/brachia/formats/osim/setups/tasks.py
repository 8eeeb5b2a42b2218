"""Sets of inverse kinematics tasks, measurements and scale factors. Only those applied count."""

from math import inf

from brachia.errors import InputError, unknown_name
from brachia.formats.osim.elements import members, name_of, naming
from brachia.formats.osim.sources import Source, label, read_object
from brachia.formats.osim.values import Flag, Number, Numbers, Text, Words
from brachia.formats.xml import Element
from brachia.model.frames import Vec3
from brachia.model.tasks import CoordinateTask, MarkerTask, Measurement, Pair

_APPLY = Flag("apply", True)
_VALUE_TYPES = ("default_value", "manual_value", "from_file")


def read_ik_tasks(source: Source) -> tuple[MarkerTask | CoordinateTask, ...]:
    items = _applied(source, "IKTaskSet")
    with naming(label(source)):
        return tuple(map(_ik_task, items))


def read_measurements(source: Source) -> tuple[Measurement, ...]:
    items = _applied(source, "MeasurementSet")
    with naming(label(source)):
        return tuple(map(_measurement, items))


def read_scale_factors(source: Source) -> dict[str, Vec3]:
    """By body, from a ``<ScaleSet>``. Those that OpenSim writes list offset frames too, as 1."""
    segment, scales = Text("segment", ""), Numbers("scales", 3, (1.0, 1.0, 1.0))
    items = _applied(source, "ScaleSet")
    with naming(label(source)):
        factors = {segment.get(item): scales.get(item) for item in items}
    return {
        name: own for name, own in factors.items() if "_offset" not in name or own != scales.default
    }


def _applied(source: Source, tag: str) -> list[Element]:
    items = members(read_object(source, tag), "objects")
    with naming(label(source)):
        return [item for item in items if _APPLY.get(item)]


def _ik_task(element: Element) -> MarkerTask | CoordinateTask:
    name, weight = name_of(element), Number("weight", 0.0).get(element)
    if not 0 <= weight < inf:
        raise InputError(f"the weight of {name} cannot be {weight}")
    if element.tag == "IKMarkerTask":
        return MarkerTask(name, weight)
    if element.tag != "IKCoordinateTask":
        raise unknown_name("kind of task", element.tag, ("IKMarkerTask", "IKCoordinateTask"))
    match Text("value_type", "default_value").get(element):
        case "default_value":
            return CoordinateTask(name, weight, "default")
        case "from_file":
            return CoordinateTask(name, weight, "file")
        case "manual_value":
            if not abs(value := Number("value", 0.0).get(element)) < inf:
                raise InputError(f"the value of {name} cannot be {value}")
            return CoordinateTask(name, weight, value)
        case other:
            raise unknown_name("value_type", other, _VALUE_TYPES)


def _measurement(element: Element) -> Measurement:
    with naming(name_of(element)):
        pairs = tuple(map(_pair, members(element, "MarkerPairSet/objects")))
    bodies = tuple(
        (name_of(body), "".join(Words("axes").get(body)).lower())
        for body in members(element, "BodyScaleSet/objects")
    )
    return Measurement(name_of(element), pairs, bodies)


def _pair(element: Element) -> Pair:
    names = Words("markers").get(element)
    if len(names) != 2:
        raise InputError(f"a pair must name two markers, not {len(names)}")
    return names[0], names[1]
