"""Tables and markers to and from files of any supported format."""

from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import replace
from os import PathLike
from pathlib import Path
from typing import BinaryIO, TypeVar

import numpy as np

from brachia.arrays import Bools, Floats
from brachia.errors import InputError, listed
from brachia.formats import labels, limits, marker_text, storage
from brachia.formats.delimited import read_sheet
from brachia.formats.output import whole_file
from brachia.signals.markers import Markers
from brachia.signals.table import Table

_Recording = TypeVar("_Recording", Table, Markers)


def read_table(path: str | PathLike[str]) -> Table:
    """Read a .mot, .sto, CSV or other delimited table, controls XML, or a C3D's analog channels."""
    path = Path(path)
    with _reading(path):
        sheet = read_sheet(path)
        if marker_text.is_trc(sheet):
            raise InputError("this is a file of markers, not a table")
        return replace(storage.parse_table(sheet), source=path.absolute())


def read_markers(
    path: str | PathLike[str], units: str | None = None, *, require_units: bool = True
) -> Markers:
    """Read a C3D, TRC, Qualisys TSV or CSV file of markers, and convert it to metres.

    `units` ("mm", "cm", "m", ...) stands in for what the file says. A file that states none is
    refused, unless `require_units` is false: then its numbers are taken as they stand and the
    result's `units` is None, for a caller that can tell them from a model.
    """
    path = Path(path)
    with _reading(path):
        points = marker_text.parse_points(read_sheet(path))
        limits.check_limit(len(points.names), limits.MOST_MARKERS, "markers")
        notes, positions = points.notes, points.positions
        units = units or labels.length_unit(points.units)
        if units:
            positions *= labels.metres_per(units)
        elif require_units:
            raise InputError("the file states no unit of length; give units (--units mm, cm or m)")
        names = [name or f"unnamed_{place}" for place, name in enumerate(points.names, 1)]
        _mark_gaps(positions, names, notes)
        return Markers(
            points.time,
            labels.distinct(names, notes),
            positions,
            up=points.up,
            units=units and labels.length_unit(units),
            source=path.absolute(),
            notes=tuple(notes),
        )


def _mark_gaps(positions: Floats, names: list[str], notes: list[str]) -> None:
    """Put NaN in all three coordinates of each gap, however the file spelled it.

    Some software writes a gap as 0, 0, 0. But a recording can also be centred on one marker, or
    start from it, so a marker that stays at the origin, or moves off it smoothly, is really there.
    """
    x, y, z = positions.transpose(2, 0, 1)
    missing = np.isnan(x) | np.isnan(y) | np.isnan(z)
    zero = (x == 0) & (y == 0) & (z == 0)
    centred = zero.all(axis=0).sum() == 1
    blanked = []
    for marker in np.flatnonzero(zero.any(axis=0)):
        at_origin = zero[:, marker]
        if centred if at_origin.all() else _passes_origin(positions[:, marker], at_origin):
            notes.append(f"0, 0, 0 is taken as the true position of {names[marker]}")
        else:
            missing[:, marker] |= at_origin
            blanked.append(names[marker])
    if blanked:
        notes.append(f"0, 0, 0 is taken as a gap in {listed(blanked)}")
    positions[missing] = np.nan


def _passes_origin(track: Floats, at_origin: Bools) -> bool:
    """Whether the steps to and from the origin are no longer than the marker's other steps."""
    steps = np.abs(np.diff(track, axis=0)).max(axis=1)
    seen = ~np.isnan(steps)
    crossing = steps[seen & (at_origin[1:] != at_origin[:-1])]
    ordinary = steps[seen & ~at_origin[1:] & ~at_origin[:-1]]
    return bool(len(crossing) and crossing.max() <= 2 * ordinary.max(initial=0))


@contextmanager
def _reading(path: Path) -> Iterator[None]:
    """Put the file's name before every complaint about it."""
    try:
        with np.errstate(all="ignore"):  # absurd numbers are refused by name, not warned about
            yield
    except OSError as error:
        raise InputError(f"cannot read {path}: {error.strerror or error}") from None
    except InputError as error:
        if path.name in str(error):
            raise
        raise InputError(f"{path}: {error}") from None


def write_table(table: Table, path: Path) -> None:
    """Write a table in the format that the path's suffix names."""
    writers = {".mot": storage.write_mot, ".sto": storage.write_sto, ".csv": storage.write_csv}
    _write(table, path, writers)


def write_markers(markers: Markers, path: Path) -> None:
    """Write markers in the format that the path's suffix names."""
    _write(markers, path, {".trc": marker_text.write_trc, ".csv": marker_text.write_csv})


def _write(
    recording: _Recording, path: Path, writers: Mapping[str, Callable[[_Recording, BinaryIO], None]]
) -> None:
    writer = writers.get(path.suffix.lower())
    if writer is None:
        raise InputError(f"cannot write {path}: the name must end in one of {listed(writers)}")
    labels.check_writable(recording.names)
    with whole_file(path, [recording.source]) as draft, draft.open("wb") as file:
        writer(recording, file)
