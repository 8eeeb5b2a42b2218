"""The meshes that a model's file attaches to its bodies."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np

from brachia.arrays import Floats
from brachia.errors import InputError
from brachia.formats.meshes import Mesh, joined, read_mesh
from brachia.formats.osim.document import Document
from brachia.formats.osim.elements import UnsupportedError, text_of
from brachia.formats.osim.scenery import scale_scenery
from brachia.formats.osim.sources import named_file, object_in
from brachia.formats.osim.versions.meshes import MESH_SCALE
from brachia.formats.osim.versions.upgrade import upgrade
from brachia.formats.xml import Element, parse_xml_bytes
from brachia.model.model import Model


class Bones(NamedTuple):
    meshes: dict[str, Mesh]
    """By body, in its frame, and scaled as it has been."""
    missing: list[str]
    """The files that were not found."""
    faults: list[str]
    """Why others cannot be drawn."""


def read_bones(model: Model, geometry: Path | None = None) -> Bones:
    """Files are looked for in `geometry`, beside the model's file, and in its Geometry folder."""
    beside = [model.folder / each for each in ("", "Geometry", "geometry")] if model.folder else []
    folders, found = [geometry, *beside] if geometry else beside, defaultdict(list)
    missing, faults = [], []
    for element, document in _visible_meshes(model):
        name = text_of(element, "mesh_file")
        try:
            if file := _find(name, folders):
                body, transform = _placement(element, document)
                mesh = read_mesh(file).transformed(transform)
                found[body].append(mesh)
            else:
                missing.append(name)
        except (InputError, UnsupportedError) as fault:
            faults.append(str(fault))
    meshes = {body: joined(own) for body, own in found.items()}
    return Bones(meshes, list(dict.fromkeys(missing)), list(dict.fromkeys(faults)))


def _visible_meshes(model: Model) -> Iterator[tuple[Element, Document]]:
    if not model.document:
        return
    root = parse_xml_bytes(model.document, model.name)
    upgrade(root)
    document = Document(object_in(root, "Model"))
    scale_scenery(model, document)
    for element in document.model.iter("Mesh"):
        is_hidden = element.findtext("Appearance/visible", "").strip().lower() == "false"
        if text_of(element, "mesh_file") and not is_hidden:
            yield element, document


def _find(name: str, folders: Sequence[Path]) -> Path | None:
    return next(filter(Path.is_file, (named_file(name, folder) for folder in folders)), None)


def _placement(mesh: Element, document: Document) -> tuple[str, Floats]:
    """Its body, and the transform from its file's coordinates to that body's frame."""
    frame = document.frame(document.connectee(mesh, text_of(mesh, "socket_frame") or "..", "frame"))
    transform = frame.transform() * (*MESH_SCALE.read(mesh, document), 1.0)
    if not np.isfinite(transform).all():
        raise InputError(f"the scale of {text_of(mesh, 'mesh_file')} is not a number")
    return frame.body, transform
