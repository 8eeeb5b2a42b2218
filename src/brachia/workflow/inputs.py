"""Opens a job's recordings as its settings say."""

from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from brachia.errors import InputError
from brachia.formats.recordings import read_markers, read_table
from brachia.signals.markers import Markers
from brachia.signals.table import Table
from brachia.workflow.settings import Settings
from brachia.workflow.summary import Source

if TYPE_CHECKING:
    from brachia.formats.xml import Element

_WIDEST_RECORDING = 20.0  # m between two markers in one frame


def open_markers(source: Source | Markers, settings: Settings) -> Markers:
    """A file that states no unit is left for the model's size to tell."""
    if isinstance(source, Markers):
        return source
    return read_markers(source, settings.units, require_units=False)


def check_width(markers: Markers) -> None:
    """Catches millimetres labelled as metres, where there is no model to compare with."""
    frames = markers.positions[:: len(markers) // 1000 + 1]
    widths = (np.fmax.reduce(frames, axis=1) - np.fmin.reduce(frames, axis=1)).max(axis=1)
    if (widths > 0).any() and (width := np.median(widths[widths > 0])) > _WIDEST_RECORDING:
        raise InputError(
            f"the markers of {markers.label} lie {width:.0f} m apart, so its numbers are not in "
            f"{markers.units}; give their unit with --units"
        )


def open_table(source: Source, settings: Settings) -> Table:
    table = read_table(source)
    if settings.angles is None:
        return table
    return replace(table, in_degrees=settings.angles == "degrees")


def open_recording(source: Source, settings: Settings) -> Markers | Table:
    """Markers or a table, whichever the file holds."""
    suffix = Path(source).suffix.lower()
    if suffix in (".trc", ".c3d"):
        return open_markers(source, settings)
    if suffix in (".mot", ".sto", ".xml"):
        return open_table(source, settings)
    try:
        return open_markers(source, settings)
    except InputError:
        return open_table(source, settings)


def open_set(file: Path, tag: str) -> "Path | Element":
    """A set, such as an ``IKTaskSet``, in a file of its own or inside an OpenSim set-up file."""
    from brachia.formats.osim.sources import named_file, read_object

    inner = read_object(file).find(f".//{tag}")
    if inner is None:
        return file
    linked = inner.get("file", "").strip()
    return named_file(linked, file.parent) if linked else inner


def input_files(settings: Settings, **given: Source | None) -> dict[str, Source]:
    """By role: those `given`, those in the settings, and the tables that the loads name."""
    files = {role: source for role, source in given.items() if source} | settings.files
    if settings.external_loads:
        from brachia.formats.osim.loads import data_files

        tables = data_files(settings.external_loads)
        files |= {f"external_loads_data_{n}": file for n, file in enumerate(tables, 1)}
    return files
