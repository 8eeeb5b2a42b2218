"""Brings any version of an OpenSim file to the layout of 4.x, so that one reader serves all."""

from copy import deepcopy

from brachia.errors import InputError
from brachia.formats.osim.elements import name_of, remove
from brachia.formats.xml import Element

_RENAMED_TYPES = {
    "NaturalCubicSpline": "SimmSpline",
    "natCubicSpline": "SimmSpline",
    "Schutte1993Muscle": "Schutte1993Muscle_Deprecated",
}


def upgrade(root: Element) -> None:
    _apply_defaults(root)
    for element in list(root.iter(*_RENAMED_TYPES)):
        element.tag = _RENAMED_TYPES[element.tag]
    if int(root.get("Version", "0")) < 40000:
        raise InputError("files from before OpenSim 4.0 cannot be read yet")


def _apply_defaults(root: Element) -> None:
    """Give each object the properties it lacks from the object of its type in ``<defaults>``."""
    for block in list(root.iter("defaults")):
        remove(block)
        for template in block:
            for element in list(root.iter(template.tag)):
                present = {key for own in element for key in (own.tag, name_of(own))}
                element.extend(deepcopy(each) for each in template if each.tag not in present)
