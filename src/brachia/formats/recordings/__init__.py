"""Tables and markers to and from files of any supported format."""

from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import replace
from os import PathLike
from pathlib import Path
from typing import BinaryIO, TypeVar

import numpy as np

from brachia.arguments import converts_arguments
from brachia.errors import InputError, NotATableError
from brachia.formats import labels, limits
from brachia.formats.output import check_suffix, whole_file
from brachia.formats.recordings import delsys, marker_text, nexus, stacked, tables
from brachia.formats.recordings.c3d.reading import C3dFile
from brachia.formats.recordings.c3d.writing import write_c3d
from brachia.formats.recordings.columns import Columns, plain_columns
from brachia.formats.recordings.delimited import Sheet, read_sheet
from brachia.formats.recordings.points import Points, to_markers
from brachia.signals.markers import Markers
from brachia.signals.names import parse_renames
from brachia.signals.table import Table

_LONGEST_CAUSE = 500  # characters; a cause may quote a damaged file
_Recording = TypeVar("_Recording", Table, Markers)


@converts_arguments
def read_table(
    path: str | PathLike[str], *, rate: float | None = None, repair: bool = True
) -> Table:
    """Read a .mot, .sto, CSV or other delimited table, controls XML, or a C3D's analog channels.

    The exports of Vicon Nexus, Delsys and Noraxon are known by their headers. `rate` is the
    sampling rate in Hz of a file that gives neither times nor a rate. Without `repair`, rounded
    times stay as they are, and no analysis unwraps or mends the table's angles.
    """
    path = Path(path)
    with _reading(path):
        table = _parse_table(path, rate, repair)
        return replace(table, source=path.absolute(), repair=repair, saved_loads=loads_beside(path))


def loads_beside(table: Path) -> Path | None:
    """The external loads that a run saved beside its excitations. Its states share them."""
    stem = "excitations" if table.stem == "states" else table.stem
    file = table.absolute().with_name(f"{stem}_loads.xml")
    return file if file.is_file() else None


@converts_arguments
def read_markers(
    path: str | PathLike[str],
    units: str | None = None,
    *,
    require_units: bool = True,
    rate: float | None = None,
    repair: bool = True,
) -> Markers:
    """Read a C3D, TRC, Qualisys TSV, CSV or .sto file of markers, and convert it to metres.

    `units` ("mm", "cm", "m", ...) stands in for what the file says. A file that states none is
    refused, unless `require_units` is false: then its numbers are taken as they stand and the
    result's `units` is None, for a caller that can tell them from a model. `rate` is the
    sampling rate in Hz of a file that gives neither times nor a rate. Without `repair`, rounded
    times stay as they are, and a duplicated row is refused.
    """
    path = Path(path)
    with _reading(path):
        points = _parse_points(path, rate, repair)
        return replace(to_markers(points, units, require_units, repair), source=path.absolute())


def read_renames(path: str | PathLike[str]) -> dict[str, str]:
    """Read a map of marker names, with a line such as "RSHO = r_acromion" for each."""
    path = Path(path)
    with _reading(path):
        limits.check_limit(limits.checked_size(path), limits.LONGEST_LINE, "bytes")
        return parse_renames(path.read_text("utf-8-sig", errors="replace").splitlines())


def _parse_points(path: Path, rate: float | None, repair: bool) -> Points:
    if path.suffix.lower() == ".c3d":
        return C3dFile(path).points()
    text = _read_text(path, nexus.MARKERS, repair)
    if isinstance(text, Sheet) and marker_text.is_qualisys(text):
        return marker_text.parse_qualisys(text)
    if isinstance(text, Sheet) and marker_text.is_trc(text):
        return marker_text.parse_trc(text)
    return marker_text.marker_columns(_columns(text, rate))


def _parse_table(path: Path, rate: float | None, repair: bool) -> Table:
    match path.suffix.lower():
        case ".c3d":
            return C3dFile(path).analog()
        case ".xml":
            from brachia.formats.recordings.controls import read_controls  # loads lxml

            return read_controls(path)
    text = _read_text(path, nexus.TABLES, repair)
    if isinstance(text, Sheet) and (marker_text.is_trc(text) or marker_text.is_qualisys(text)):
        raise NotATableError("this is a file of markers, not a table")
    return tables.to_table(_columns(text, rate))


def _read_text(path: Path, sections: tuple[str, ...], repair: bool) -> Sheet | Columns:
    """The one sheet of most files, or the first of these `sections` that a Nexus export has."""
    size = limits.checked_size(path)
    with path.open(encoding="utf-8-sig", errors="replace") as file:
        if nexus.is_export(file):
            return nexus.read_section(file, sections, size, path.name)
        return replace(read_sheet(file, size, path.name), recounts=repair)


def _columns(text: Sheet | Columns, rate: float | None) -> Columns:
    if rate is not None and not 0 < rate < np.inf:
        raise InputError(f"the sampling rate (--rate) must be above 0 Hz, not {rate:g}")
    if isinstance(text, Columns):
        return text
    if stacked.is_motive(text):
        return stacked.motive_columns(text)
    if stacked.is_deeplabcut(text):
        return stacked.deeplabcut_columns(text, rate)
    return delsys.channels(text) or plain_columns(text, rate)


@contextmanager
def _reading(path: Path) -> Iterator[None]:
    """Put the file's name before every complaint about it."""
    try:
        with np.errstate(all="ignore"):  # absurd numbers are refused by name, not warned about
            yield
    except OSError as error:
        raise InputError(f"cannot read {path}: {error.strerror or error}") from None
    except InputError as error:
        cause = str(error).removeprefix(str(path))
        raise type(error)(
            f"{path}{'' if cause[0] == ' ' else ': '}{cause[:_LONGEST_CAUSE]}"
        ) from None


def write_table(table: Table, path: Path) -> None:
    """Write a table in the format that the path's suffix names."""
    writers = {".mot": tables.write_mot, ".sto": tables.write_sto, ".csv": tables.write_csv}
    _write(table, path, writers)


def write_markers(markers: Markers, path: Path) -> None:
    """Write markers in the format that the path's suffix names."""
    if markers.units is None:
        raise InputError(f"cannot write {path}: the markers are not in known units")
    writers = {".trc": marker_text.write_trc, ".csv": marker_text.write_csv, ".c3d": write_c3d}
    _write(markers, path, writers)


def _write(
    recording: _Recording, path: Path, writers: Mapping[str, Callable[[_Recording, BinaryIO], None]]
) -> None:
    check_suffix(path, *writers)
    labels.check_writable(recording.names)
    with whole_file(path, [recording.source]) as draft, draft.open("wb") as file:
        writers[path.suffix.lower()](recording, file)
