"""Opens a job's recordings as its settings say."""

from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from brachia.arrays import Floats
from brachia.errors import InputError, NotATableError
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
    return read_markers(
        source, settings.units, require_units=False, rate=settings.rate, repair=settings.repair
    )


def check_width(markers: Markers) -> None:
    """Catches millimetres labelled as metres, where there is no model to compare with."""
    frames = markers.positions[:: len(markers) // 1000 + 1]
    widths = (np.fmax.reduce(frames, axis=1) - np.fmin.reduce(frames, axis=1)).max(axis=1)
    if (widths > 0).any() and (width := np.median(widths[widths > 0])) > _WIDEST_RECORDING:
        raise InputError(
            f"the markers of {markers.label} lie {width:.0f} m apart, so its numbers are not in "
            f"{'inches' if markers.units == 'in' else markers.units}; give their unit with --units"
        )


def open_table(source: Source, settings: Settings) -> Table:
    table = read_table(source, rate=settings.rate, repair=settings.repair)
    if settings.angles is None:
        return table
    return replace(table, in_degrees=settings.angles == "degrees")


def open_recording(source: Source, settings: Settings) -> Markers | Table:
    """Markers or a table, whichever the file holds."""
    suffix = Path(source).suffix.lower()
    if suffix in (".trc", ".c3d"):
        return open_markers(source, settings)
    if suffix == ".xml":
        return open_table(source, settings)
    try:
        markers = open_markers(source, settings)
    except InputError as error:
        try:
            return open_table(source, settings)
        except NotATableError:
            raise error from None
    # OpenSim's tables of forces have x, y and z columns too, but state no unit of length.
    is_table = suffix in (".mot", ".sto") and markers.units is None
    return open_table(source, settings) if is_table else markers


def open_emg(source: Source, trial_times: Floats, settings: Settings) -> Table:
    """EMG with no clock takes the trial's rate only if it then lasts about as long."""
    try:
        return read_table(source, rate=settings.emg_rate)
    except InputError:
        if settings.rate is None:
            raise
    table = read_table(source, rate=settings.rate)
    if np.ptp(table.time) > 1.5 * np.ptp(trial_times):
        raise InputError(
            f"{table.label} has no clock, and at {settings.rate:g} Hz it lasts far longer than the "
            "trial; give its own rate (--emg-rate)"
        )
    return table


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
