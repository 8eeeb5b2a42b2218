"""From a file's columns to a `Table`; and from that to OpenSim's .mot and .sto, or to CSV."""

import re
from typing import BinaryIO

import numpy as np

from brachia.arrays import Floats
from brachia.errors import InputError
from brachia.formats import labels
from brachia.formats.numbers import write_rows
from brachia.formats.recordings.columns import Columns
from brachia.signals.table import Table
from brachia.signals.timeline import without_repeats

_IN_DEGREES = re.compile(r"\bindegrees\W{1,9}(\w+)", re.IGNORECASE)
_ANGLES_ARE = re.compile(r"^\W{0,9}angles are in (degrees|radians)", re.IGNORECASE | re.MULTILINE)
_YES_NO = {"yes": True, "true": True, "no": False, "false": False}
_DEGREES = {"deg": True, "degree": True, "degrees": True, "°": True}
_DEGREES |= {"rad": False, "radian": False, "radians": False}


def to_table(columns: Columns) -> Table:
    """The table of these columns. A name loses its unit if that is one of angle."""
    time, values, notes = columns.time, columns.values, list(columns.notes)
    names, units = list(columns.names), list(columns.units)
    if not columns.is_opensim:  # OpenSim's names never carry a unit
        for column, (name, unit) in enumerate(map(labels.split_unit, columns.names)):
            if unit.removesuffix("/s") in _DEGREES:
                names[column], units[column] = name, unit
    if empty := np.count_nonzero(np.isnan(values)):
        notes.append(f"empty or NaN cells: {empty:,}")
    kept = labels.distinct(names, notes)
    stated = {
        name: _DEGREES[angle]
        for name, unit in zip(kept, units, strict=True)
        if (angle := unit.removesuffix("/s")) in _DEGREES
    }
    in_degrees = _in_degrees(columns.title, set(stated.values()))
    if repeats := np.count_nonzero(time[1:] == time[:-1]):
        notes.append(f"the time repeats in {repeats:,} of the rows")
        time, values = without_repeats(time, values)
    return Table(time, kept, values, in_degrees, frozenset(stated), notes=tuple(notes))


def _in_degrees(title: str, stated: set[bool]) -> bool | None:
    if (flag := _IN_DEGREES.search(title)) and flag[1].lower() in _YES_NO:
        stated = stated | {_YES_NO[flag[1].lower()]}
    elif not stated and (sentence := _ANGLES_ARE.search(title)):
        stated = {sentence[1].lower() == "degrees"}
    if len(stated) > 1:
        raise InputError("the header gives angles in both degrees and radians")
    return next(iter(stated), None)


def write_sto(table: Table, file: BinaryIO) -> None:
    """Write OpenSim's storage format, with the angles as they are."""
    _write_storage(table, table.values, table.in_degrees, file)


def write_mot(table: Table, file: BinaryIO) -> None:
    """Write OpenSim's motion format, with the known angles in degrees."""
    if table.in_degrees is False and table.angles:
        converted = table.angles - table.always_radians
        factors = [180 / np.pi if name in converted else 1 for name in table.names]
        _write_storage(table, table.values * factors, True, file)
    else:
        write_sto(table, file)


def _write_storage(table: Table, values: Floats, in_degrees: bool | None, file: BinaryIO) -> None:
    header = ["Brachia", "version=1", f"nRows={len(table)}", f"nColumns={len(table.names) + 1}"]
    if in_degrees is not None:
        header.append(f"inDegrees={'yes' if in_degrees else 'no'}")
    header += ["endheader", "\t".join(["time", *map(labels.to_cell, table.names)]), ""]
    file.write("\n".join(header).encode())
    write_rows(file, [table.time, values], "\t")


def write_csv(table: Table, file: BinaryIO) -> None:
    """Write one line of names, which give the unit of the known angles, and the numbers."""
    file.write(labels.csv_header(["time", *(_csv_label(table, name) for name in table.names)]))
    write_rows(file, [table.time, table.values], ",")


def _csv_label(table: Table, name: str) -> str:
    if table.in_degrees is None or name not in table.angles:
        return name
    unit = "deg" if table.in_degrees else "rad"
    return f"{name} ({unit}/s)" if name.endswith("/speed") else f"{name} ({unit})"
