"""Markers under several lines of headings: OptiTrack Motive's CSV, and DeepLabCut's."""

from itertools import pairwise

from brachia.errors import InputError, listed
from brachia.formats import labels
from brachia.formats.numbers import number
from brachia.formats.recordings.columns import Columns, counted_time
from brachia.formats.recordings.delimited import Sheet


def is_motive(sheet: Sheet) -> bool:
    return sheet.row_of(r"format version\W") is not None and sheet.row_of("frame") is not None


def motive_columns(sheet: Sheet) -> Columns:
    """The positions of the markers that were seen, or of those solved where none was exported.

    Under the line of facts stand each column's type, name, ID, perhaps parent, quantity and axis.
    """
    first, last = sheet.row_of(r"format version\W") or 0, len(sheet.lines) - 1
    axes = sheet.cells(last)
    if last - first < 4 or len(axes) < 3:
        raise InputError("a Motive export needs its lines of types, names, quantities and axes")
    facts = dict(pairwise(map(str.lower, sheet.cells(first))))
    types, names, quantities = (
        sheet.spanning(r, len(axes)) for r in (first + 1, first + 2, last - 1)
    )
    types = [kind.lower() for kind in types]
    positions = [column for column, each in enumerate(quantities) if each.lower() == "position"]
    seen = {names[column] for column in positions if types[column] == "marker"}
    kept = [
        column
        for column in positions
        if types[column] == "marker" or ("marker" in types[column] and names[column] not in seen)
    ]
    if not kept:
        raise InputError("this Motive export has no markers; export it again with Markers chosen")
    notes = []
    if others := dict.fromkeys(names[c] for c in positions if "marker" not in types[c]):
        notes.append(f"rigid bodies and bones are left out: {listed(others)}")
    numbers = sheet.columns(len(axes))
    rate = number(facts.get("export frame rate", ""))
    time = sheet.times(numbers[:, 1], 1, notes, numbers[:, 0], rate)
    headings = [f"{labels.from_cell(names[column])}_{axes[column]}" for column in kept]
    units = [facts.get("length units", "")] * len(kept)
    return Columns(time, headings, units, numbers[:, kept], notes)


def is_deeplabcut(sheet: Sheet) -> bool:
    return sheet.row_of(r"bodyparts\W") is not None and sheet.row_of(r"coords\W") is not None


def deeplabcut_columns(sheet: Sheet, rate: float | None) -> Columns:
    """Frame numbers, then columns under lines of scorer, perhaps individual, body part and axis."""
    axes = sheet.cells(sheet.row_of(r"coords\W") or 0)
    names = sheet.spanning(sheet.row_of(r"bodyparts\W") or 0, len(axes))
    if (row := sheet.row_of(r"individuals\W")) is not None:
        names = list(map("{}:{}".format, sheet.spanning(row, len(axes)), names))
    numbers = sheet.columns(len(axes))
    headings = list(map("{}_{}".format, names[1:], axes[1:]))
    return Columns(
        counted_time(numbers[:, 0], rate), headings, [""] * len(headings), numbers[:, 1:]
    )
