"""From a `Model` to XML, by bringing the document it was read from up to date."""

import re
from typing import Any

from brachia.errors import InputError
from brachia.formats.osim.document import Document
from brachia.formats.osim.elements import members, name_of, naming
from brachia.formats.osim.read import CATEGORIES, CREDITS, GRAVITY, Category, Contents
from brachia.formats.osim.scenery import scale_scenery
from brachia.formats.xml import Element
from brachia.model.model import Model
from brachia.model.motion_types import angles
from brachia.model.paths import WrapObject

_NOT_IN_NAMES = re.compile(r"[\s/\\*+]")


def write_model(model: Model, document: Document) -> None:
    """Make `document` describe `model`, keeping all that the model does not speak of."""
    contents = Contents(document)
    document.angles = angles(model.joints)
    scale_scenery(model, document)
    document.model.set("name", _NOT_IN_NAMES.sub("_", model.name))
    GRAVITY.put(document.model, model.gravity)
    CREDITS.put(document.model, model.credits)
    for part, (element, category) in contents.unsupported.items():
        if part not in model.unsupported and category.switch:
            category.switch.put(element, False)
    # Whatever has gone goes first, so that nothing that stays is tied to a frame that it held.
    kept = [_kept_elements(model, each, contents) for each in CATEGORIES]
    for category, existing in zip(CATEGORIES, kept, strict=True):
        for part, enabled in _wanted(model, category):
            with naming(part.name):
                element = _placed(part, existing.get(part.name), category, document)
                if category.switch:
                    category.switch.put(element, enabled)
                category.types.write(element, part, document)
    _prune_groups(document)


def _wanted(model: Model, category: Category) -> list[tuple[Any, bool]]:
    """The category's parts, each with whether it is enabled."""
    off = [part for part in model.disabled if category.types.holds(part)]
    on = getattr(model, category.field, ())
    return [*((part, True) for part in on), *((part, False) for part in off)]


def _kept_elements(model: Model, category: Category, contents: Contents) -> dict[str, Element]:
    """By name. The elements of parts that the model no longer has are removed."""
    entries = reversed(contents.entries[category.field])
    existing = {entry.part.name: entry.element for entry in entries}
    for name in existing.keys() - {part.name for part, _ in _wanted(model, category)}:
        contents.document.remove(existing.pop(name))
    return existing


def _placed(part: Any, element: Element | None, category: Category, document: Document) -> Element:
    """The part's element, made if need be, and put last in its list so that the order is ours."""
    if not part.name or _NOT_IN_NAMES.search(part.name):
        raise InputError("OpenSim allows no spaces, and none of / \\ * +, in a name")
    tag = category.types.record(part).tag
    if isinstance(part, WrapObject):
        owner, holder = document.frame_element(part.frame), "WrapObjectSet/objects"
    else:
        owner, holder = document.elements[category.home], "objects"
    if element is not None and element in document.paths:
        moved = isinstance(part, WrapObject) and document.owner(element) is not owner
        if element.tag == tag and not moved:
            next(element.iterancestors()).append(element)
            return element
        document.remove(element)
    return document.add(owner, holder, tag, part.name)


def _prune_groups(document: Document) -> None:
    """Groups must not name the members that have left their set."""
    for holder in document.model:
        names = {name_of(member) for member in members(holder, "objects")}
        for listed in holder.iterfind("groups/*/members"):
            listed.text = " ".join(name for name in (listed.text or "").split() if name in names)
