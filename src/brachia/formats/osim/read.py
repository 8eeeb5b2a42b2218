"""From a model file's XML to a `Model`."""

import re
from collections import defaultdict
from dataclasses import dataclass
from math import isfinite
from typing import Any

from brachia.errors import InputError
from brachia.formats.osim.components.controllers import CONTROLLERS
from brachia.formats.osim.components.forces import FORCES
from brachia.formats.osim.components.paths import WRAP_OBJECTS, path_element
from brachia.formats.osim.components.records import OneOf
from brachia.formats.osim.components.skeleton import BODIES, CONSTRAINTS, JOINTS, MARKERS
from brachia.formats.osim.document import Document, kind_of
from brachia.formats.osim.elements import UnsupportedError, child, name_of, naming, text_of
from brachia.formats.osim.names import number_namesakes
from brachia.formats.osim.values import Flag, Numbers, Text
from brachia.formats.xml import Element
from brachia.model.changes.trees import as_tree, with_leaders_locked
from brachia.model.frames import Marker
from brachia.model.model import Model, Unsupported
from brachia.model.motion_types import angles
from brachia.model.skeleton import Body, Joint
from brachia.model.validation import LIMITS, Aspect, check_count


@dataclass(frozen=True)
class Category:
    """One of a model's lists of parts, and how its members are kept."""

    field: str
    types: OneOf
    home: str
    """The path of the set that new members go in."""
    tags: str
    """A pattern for the tags of its members, those that Brachia cannot compute included."""
    switch: Flag | None = None


# In an order in which parts refer only to those before them.
CATEGORIES = (
    Category("bodies", BODIES, "/bodyset", "Body"),
    Category("joints", JOINTS, "/jointset", r".*Joint"),
    Category("wrap_objects", WRAP_OBJECTS, "", r"Wrap.*"),
    Category(
        "constraints", CONSTRAINTS, "/constraintset", r".*Constraint", Flag("isEnforced", True)
    ),
    Category("markers", MARKERS, "/markerset", "Marker"),
    _FORCES := Category("forces", FORCES, "/forceset", "", Flag("appliesForce", True)),
    Category("controllers", CONTROLLERS, "/controllerset", r".*Controller", Flag("enabled", True)),
)

# Components that only hold others, mark a place, draw or record.
_BYSTANDERS = re.compile(
    r"Ground|Coordinate|Station|IMU|Mesh|Sphere|Ellipsoid|Cylinder|Brick|Cone|Torus|Arrow"
    r"|Contact(Sphere|HalfSpace|Mesh|Ellipsoid|Cylinder|Torus)"
    r"|.*(Set|Frame|Geometry|Path|Probe|Reporter.*|Source.*|Metabolics.*|Generator)"
)

_SMALL_UNITS = ("mm", "cm", "milli", "centi")
_LONGEST_LIMB = 3.0  # m

GRAVITY = Numbers("gravity", 3, Model.gravity)
CREDITS = Text("credits", "")


@dataclass(frozen=True)
class Entry:
    """A component that was read."""

    element: Element
    part: Any
    enabled: bool


class Contents:
    """All that a document holds: the entries of each category, and what cannot be computed."""

    def __init__(self, document: Document) -> None:
        self.document = document
        self.entries: dict[str, list[Entry]] = defaultdict(list)
        self.unsupported: dict[Unsupported, tuple[Element, Category]] = {}
        elements = defaultdict(list)
        for element in document.components():
            is_force = document.owner(element).tag == "ForceSet"
            if is_force or not _BYSTANDERS.fullmatch(element.tag):
                elements[_category(element, document).field].append(element)
        for field in LIMITS:
            check_count(field, len(elements[field]))
        coordinates = [each for each in document.components() if kind_of(each) == "coordinate"]
        # A path wraps over the first object that has the name it gives, so those keep their names.
        kinds = [own for field, own in elements.items() if field != "wrap_objects"]
        number_namesakes(document, [*kinds, coordinates])
        for category in CATEGORIES:
            for element in elements[category.field]:
                with naming(name_of(element)):
                    self._read(element, category)
            if category.field == "joints":
                document.angles |= angles(self.parts("joints"))

    def parts(self, field: str, enabled: bool = True) -> tuple[Any, ...]:
        return tuple(entry.part for entry in self.entries[field] if entry.enabled == enabled)

    def _read(self, element: Element, category: Category) -> None:
        enabled = category.switch is None or category.switch.get(element)
        try:
            part = category.types.read(element, self.document)
        except UnsupportedError as error:
            if enabled and (aspects := _affected(element, category)):
                part = Unsupported(name_of(element), str(error), aspects)
                self.unsupported[part] = element, category
        except InputError:
            if enabled:
                raise
        else:
            if isinstance(part, Marker):
                enabled = all(map(isfinite, part.location))
            self.entries[category.field].append(Entry(element, part, enabled))


def read_model(document: Document, source: bytes, notes: tuple[str, ...] = ()) -> Model:
    """The model in `document`, not yet validated."""
    contents = Contents(document)
    bodies, joints = contents.parts("bodies"), contents.parts("joints")
    _check_unit(document, bodies, joints)
    obstacles = {each.name: each for each in reversed(contents.parts("wrap_objects"))}
    model = Model(
        name=name_of(document.model),
        bodies=bodies,
        joints=joints,
        gravity=GRAVITY.get(document.model),
        constraints=contents.parts("constraints"),
        forces=contents.parts("forces"),
        wrap_objects=tuple(reversed(obstacles.values())),
        markers=contents.parts("markers"),
        unsupported=tuple(contents.unsupported),
        credits=CREDITS.get(document.model),
        disabled=tuple(part for each in CATEGORIES for part in contents.parts(each.field, False)),
        notes=tuple(dict.fromkeys((*notes, *document.notes))),
        document=source,
        controllers=contents.parts("controllers"),
    )
    is_whole = not any("kinematics" in part.affects for part in model.unsupported)
    return with_leaders_locked(as_tree(model)) if is_whole else model


def _category(element: Element, document: Document) -> Category:
    """Going by the tag or, for one that gives no hint, by the set that holds it."""
    for category in CATEGORIES:
        if re.fullmatch(category.tags, element.tag):
            return category
    home = document.paths[document.owner(element)]
    return next((category for category in CATEGORIES if category.home == home), _FORCES)


def _affected(element: Element, category: Category) -> frozenset[Aspect]:
    """What a component that cannot be computed would change."""
    aspects: set[Aspect] = set()
    if category.field in ("bodies", "joints", "constraints", "markers"):
        aspects.add("kinematics")
    elif category.field == "controllers":
        aspects.add("actuation")
    elif category.field == "forces":
        if "Muscle" in element.tag:
            aspects.update(("paths", "actuation"))
        elif "Actuator" in element.tag or child(element, "max_control") is not None:
            aspects.add("actuation")
        else:
            aspects.add("passive forces")
        if path_element(element) is not None:
            aspects.add("scaling")
    return frozenset(aspects)


def _check_unit(document: Document, bodies: tuple[Body, ...], joints: tuple[Joint, ...]) -> None:
    """OpenSim takes lengths for metres whatever the file says, which its sizes can bear out."""
    if (unit := text_of(document.model, "length_units").lower()).startswith(_SMALL_UNITS):
        offsets = [o for each in joints for o in (*each.parent.offsets, *each.child.offsets)]
        places = (*(each.translation for each in offsets), *(each.mass_center for each in bodies))
        if any(abs(part) > _LONGEST_LIMB for place in places for part in place):
            raise InputError(f"its lengths are in {unit}, and Brachia needs metres")
        document.notes.append(f"its lengths are said to be in {unit}, but are the size of metres")
