"""What a model's file holds only for show, and how it follows a scaled body."""

import numpy as np

from brachia.formats.osim.components.records import PARENT_FRAME
from brachia.formats.osim.document import LOCATION, TRANSLATION, Document, kind_of
from brachia.formats.osim.elements import members
from brachia.formats.osim.values import Numbers
from brachia.formats.osim.versions.meshes import MESH_SCALE
from brachia.formats.xml import Element
from brachia.model.changes.scaling import UNSCALED
from brachia.model.frames import GROUND, Vec3
from brachia.model.model import Model


def scale_scenery(model: Model, document: Document) -> None:
    """Meshes, stations and the frames that only such bystanders use follow a scaled body."""
    factors = {GROUND: model.ground_mesh_scale} | {b.name: b.mesh_scale for b in model.bodies}
    factors = {body: own for body, own in factors.items() if own != UNSCALED}
    if not factors:
        return
    tags = ("Ground", "Body", "PhysicalOffsetFrame")
    frames = {each: document.frame(each) for each in document.components() if each.tag in tags}
    for element, frame in frames.items():
        if (factor := factors.get(frame.body)) is None:
            continue
        if frame.offsets:
            _multiply(TRANSLATION, element, factor, document)
        for mesh in members(element, "attached_geometry"):
            _multiply(MESH_SCALE, mesh, factor, document)
    for station in (each for each in document.components() if kind_of(each) == "station"):
        body = PARENT_FRAME.read(station, document).body
        _multiply(LOCATION, station, factors.get(body, UNSCALED), document)
    document.reindex()


def _multiply(vector: Numbers, element: Element, factors: Vec3, document: Document) -> None:
    vector.put(element, np.multiply(vector.read(element, document), factors))
