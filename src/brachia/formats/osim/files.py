"""Loading and saving models."""

from os import PathLike

from brachia.errors import InputError
from brachia.formats.osim.document import Document
from brachia.formats.osim.elements import child, naming
from brachia.formats.osim.read import read_model
from brachia.formats.osim.upgrade import FIRST_VERSION, upgrade, version
from brachia.formats.osim.write import write_model
from brachia.formats.output import Inputs, whole_file
from brachia.formats.xml import Element, parse_xml_bytes, read_xml_bytes, xml_bytes
from brachia.model.arms import BUILT_IN
from brachia.model.model import Model
from brachia.model.validation import validate

_EMPTY = b'<OpenSimDocument Version="40000"><Model/></OpenSimDocument>'


def load_model(source: str | PathLike[str]) -> Model:
    """The model in an ``.osim`` file of any version, or the built-in ``"arm"`` or ``"planar"``."""
    if isinstance(source, str) and source in BUILT_IN:
        return BUILT_IN[source]()
    data = read_xml_bytes(source)
    root = parse_xml_bytes(data, str(source))
    with naming(source):
        return validate(read_model(_document(root), data))


def save_model(model: Model, path: str | PathLike[str], inputs: Inputs = ()) -> None:
    """Write `model` for OpenSim 4, with the meshes and all else that its own file held."""
    root = parse_xml_bytes(model.document or _EMPTY, model.name)
    write_model(validate(model), _document(root))
    with whole_file(path, inputs) as draft:
        draft.write_bytes(xml_bytes(root))


def _document(root: Element) -> Document:
    model = root if root.tag == "Model" else child(root, "Model")
    if model is None:
        held = root[0].tag if root.tag == "OpenSimDocument" and len(root) else root.tag
        raise InputError(f"it holds <{held}>, not an OpenSim model")
    if version(root) < FIRST_VERSION:
        raise InputError(f"its version is older than {FIRST_VERSION}; save it again in OpenSim")
    upgrade(root)
    return Document(model)
