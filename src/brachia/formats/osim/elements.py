"""Small steps on the elements of OpenSim's XML, where a property is a child element."""

from collections.abc import Iterator
from contextlib import contextmanager

from lxml import etree

from brachia.errors import InputError
from brachia.formats.xml import Element

UNASSIGNED = ("", "Unassigned")


class UnsupportedError(Exception):
    """An element is valid, but holds something that Brachia cannot compute."""


@contextmanager
def naming(place: object) -> Iterator[None]:
    """Start the message of any bad input found inside this block with `place`."""
    try:
        yield
    except InputError as error:
        raise InputError(f"{place}: {error}") from None


def name_of(element: Element) -> str:
    return element.get("name", "").strip()


def child(element: Element, tag: str) -> Element | None:
    return next(element.iterchildren(tag), None)


def text_of(element: Element, tag: str) -> str:
    """A property's text; empty if it is absent."""
    found = child(element, tag)
    return "" if found is None else (found.text or "").strip()


def given(element: Element, tag: str) -> str:
    """A property's text; empty if it is absent or OpenSim has marked it as unassigned."""
    return "" if (text := text_of(element, tag)) in UNASSIGNED else text


def members(element: Element, path: str) -> list[Element]:
    """The objects in the list at `path`, such as ``PathPointSet/objects``."""
    return element.findall(f"{path}/*")


def ensure(element: Element, path: str) -> Element:
    """The descendant at `path`, made if it is missing."""
    for tag in path.split("/"):
        found = child(element, tag)
        element = etree.SubElement(element, tag) if found is None else found
    return element


def add(parent: Element, tag: str, name: str, **properties: str) -> Element:
    """A new object at the end of `parent`."""
    element = etree.SubElement(parent, tag, name=name)
    for key, text in properties.items():
        etree.SubElement(element, key).text = text
    return element


def remove(element: Element | None) -> None:
    if element is not None and (parent := element.getparent()) is not None:
        parent.remove(element)


def take(element: Element, tag: str) -> str:
    """Remove a property, and give its text."""
    text = text_of(element, tag)
    remove(child(element, tag))
    return text
