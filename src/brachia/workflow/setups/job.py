"""One run of a set-up file: where its inputs are found, and where its results go."""

import os
import re
from collections.abc import Callable
from contextlib import ExitStack
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path, PureWindowsPath

from brachia.errors import InputError
from brachia.formats import labels
from brachia.formats.osim import load_model, save_model, with_external_loads, with_force_set
from brachia.formats.osim.elements import child, given, name_of
from brachia.formats.osim.loads import data_files
from brachia.formats.osim.setups.rules import MEMBERS, check_settings
from brachia.formats.osim.sources import named_file, read_object
from brachia.formats.osim.values import Flag, Number
from brachia.formats.output import whole_folder
from brachia.formats.recordings import read_table
from brachia.formats.recordings.tables import write_mot
from brachia.formats.xml import Element
from brachia.model import Model
from brachia.signals.table import Table
from brachia.workflow.summary import check_files

_MODEL_FROM_WORKING_FOLDER = ("InverseKinematicsTool", "InverseDynamicsTool")
_LISTED_FILE = re.compile(r'"([^"]+)"|(\S+)')
_NOT_IN_FILE_NAMES = re.compile(r'[<>:"/\\|?*]')


def listed_files(text: str, folder: Path) -> list[str]:
    """Spaces part the names, unless they are in quotes or the whole text names one file."""
    # A long list is too long for a file's name, at which Path.is_file would raise.
    if os.path.isfile(folder / text.replace("\\", "/")):  # noqa: PTH113
        return [text]
    return [quoted or bare for quoted, bare in _LISTED_FILE.findall(text)]


@dataclass
class Job:
    path: Path
    tool: Element
    output: Path | None
    inputs: dict[str, Path] = field(default_factory=dict)
    """By the setting that names each."""
    outputs: dict[Path, Callable[[Path], object]] = field(default_factory=dict)
    """Each destination, with what writes it."""
    notes: list[str] = field(default_factory=list)
    problems: list[str] = field(default_factory=list)

    def __post_init__(self) -> None:
        self.inputs["setup"] = self.path

    def note(self, *notes: str) -> None:
        self.notes += [note for note in dict.fromkeys(notes) if note not in self.notes]

    def file(self, part: Element, tag: str) -> Path:
        """The input that a setting must name."""
        if not (name := given(part, tag)):
            raise InputError(f"<{tag}> names no file; give one there, or with --set {tag}=FILE")
        return self._find(name, tag if part is self.tool else f"{part.tag}/{tag}")

    def _find(self, name: str, setting: str) -> Path:
        """An earlier step may have written it to the output folder."""
        named = self.path.parent / name.replace("\\", "/")
        found = named_file(name, self.path.parent)
        if setting == "model_file" and self.tool.tag in _MODEL_FROM_WORKING_FOLDER:
            here = Path(name.replace("\\", "/"))
            if here.is_file() and not (found.is_file() and found.samefile(here)):
                self.note(f"<{setting}> is {here.absolute()}, in the working folder as in OpenSim")
                named = found = here
        earlier = self.output and self.output / named.name
        if earlier and earlier.is_file():
            if not found.is_file():
                found = earlier
            elif not found.samefile(earlier):
                self.note(f"<{setting}> is {found}, and not the file of that name in {self.output}")
        if not found.is_file():
            raise InputError(
                f"<{setting}> names {name}, which is not there; "
                f"correct it, or give --set {setting}=FILE"
            )
        if found != named:
            self.note(f"<{setting}> names {name}, which is not there, so {found} was used")
        self.inputs[setting if setting not in self.inputs else f"{setting} {name}"] = found
        return found

    def held_set(self, part: Element, tag: str) -> Element:
        """A set that is written out in `part`, or that is in a file of its own."""
        held = child(part, tag)
        if held is None:
            return part.makeelement(tag)
        if name := held.get("file", "").strip():
            held = read_object(self._find(name, tag), tag)
        for member in held.iter(*MEMBERS):
            check_settings(member)
        return held

    def table(self, part: Element, tag: str) -> Table:
        """As in OpenSim, only a .mot file has degrees without saying so."""
        path = self.file(part, tag)
        table = read_table(path)
        self.note(*(f"{table.label}: {note}" for note in table.notes))
        if table.in_degrees is not None or path.suffix.lower() not in (".mot", ".sto"):
            return table
        in_degrees = Flag("coordinates_in_degrees", path.suffix.lower() == ".mot").get(part)
        return replace(table, in_degrees=in_degrees)

    def model(self) -> Model:
        """With the tool's force sets, but not its external loads."""
        model = load_model(self.file(self.tool, "model_file"), keep_inertias=True)
        self.note(*model.notes)
        if Flag("replace_force_set", False).get(self.tool):
            model = with_force_set(model, self.tool.makeelement("ForceSet"), replace=True)
        for name in listed_files(given(self.tool, "force_set_files"), self.path.parent):
            model = with_force_set(model, self._find(name, "force_set_files"))
        return model

    def loaded(self, model: Model) -> Model:
        if not given(self.tool, "external_loads_file"):
            return model
        loads = self.file(self.tool, "external_loads_file")
        self.inputs |= {f"external_loads_data_{n}": f for n, f in enumerate(data_files(loads), 1)}
        return with_external_loads(model, loads)

    def lowpass(self, tag: str) -> float | None:
        cutoff: float = Number(tag, -1.0).get(self.tool)
        return None if cutoff < 0 else cutoff

    def span(self) -> tuple[float, float]:
        return Number("initial_time", 0.0).get(self.tool), Number("final_time", 1.0).get(self.tool)

    def result(self, ending: str) -> str:
        """The file in the results folder whose name is the tool's, and then `ending`."""
        return self.in_results(_NOT_IN_FILE_NAMES.sub("_", f"{name_of(self.tool)}_{ending}"))

    def in_results(self, name: str) -> str:
        return str(PureWindowsPath(given(self.tool, "results_directory"), name))

    def add(self, name: str, content: Table | Model | bytes) -> None:
        """A result, to be written with the rest. A table's `angles` are written in degrees."""
        destination = self._destination(name)
        if destination in self.outputs:
            raise InputError(f"it names {destination} for two results")
        if isinstance(content, Table):
            self.outputs[destination] = partial(_write_table, content)
        elif isinstance(content, Model):
            self.outputs[destination] = partial(save_model, content)
        else:
            self.outputs[destination] = partial(Path.write_bytes, data=content)

    def _destination(self, name: str) -> Path:
        named, folder = Path(name.replace("\\", "/")), self.path.parent
        if self.output:
            return self.output / named.name
        if PureWindowsPath(name).anchor and not _is_on_this_computer(named):
            self.note(f"there is no {named.parent} here, so its files were written to {folder}")
            return folder / named.name
        return folder / named

    def write(self) -> None:
        """All of the results or none, and never over an input."""
        check_files(self.outputs, self.inputs.values())
        with ExitStack() as stack:
            folders = dict.fromkeys(destination.parent for destination in self.outputs)
            drafts = {folder: stack.enter_context(whole_folder(folder)) for folder in folders}
            for destination, write in self.outputs.items():
                write(drafts[destination.parent] / destination.name)


def _is_on_this_computer(file: Path) -> bool:
    """The folder above the file's is here, or else the start of its path, such as a home."""
    return file.is_absolute() and (file.parent.parent.is_dir() or Path(*file.parts[:3]).is_dir())


def _write_table(table: Table, path: Path) -> None:
    labels.check_writable(table.names)
    with path.open("wb") as file:
        write_mot(table, file)
