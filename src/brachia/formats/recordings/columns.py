"""Named columns over time: what every text format becomes before it is a table or markers."""

import re
from dataclasses import dataclass, field

import numpy as np

from brachia.arrays import Floats
from brachia.errors import InputError, listed
from brachia.formats import labels, limits
from brachia.formats.numbers import number
from brachia.formats.recordings.delimited import FRAME, TIME, Sheet
from brachia.signals.timeline import Event

_ROWS = re.compile(r"\b(?:nrows|datarows)\W{1,9}(\d+)", re.IGNORECASE)
_COLUMNS = re.compile(r"\b(?:ncolumns|datacolumns)\W{1,9}(\d{1,20})", re.IGNORECASE)
_RATE_NAME = r"(?:(?:measurement|sampl\w{1,3}|frame|data)[ _]?(?:rate|frequency)|frequency|fps)"
_RATE = re.compile(
    rf"^\W{{0,9}}(?:(\d[\d.]{{0,20}}(?:,\d+)?)\W{{1,9}}{_RATE_NAME}"
    rf"|{_RATE_NAME}(?: ?\(hz\))?\W{{1,9}}(\d[\d.]*(?:,\d+)?)(?! ?k|\d))",
    re.IGNORECASE | re.MULTILINE,
)
_SECONDS = {"": 1.0, "s": 1.0, "sec": 1.0, "seconds": 1.0, "ms": 1e-3, "milliseconds": 1e-3}
_NORAXON_FLAGS = {"activity", "marker", "markers", "marker names"}


@dataclass(frozen=True, eq=False)
class Columns:
    """The signals in a text file, without its clock and its columns of words."""

    time: Floats
    names: list[str]
    units: list[str]
    """Those that stand apart from the names, in lower case; empty where there is none."""
    values: Floats
    """[row, column]."""
    notes: list[str] = field(default_factory=list)
    title: str = ""
    """The header's lines above the names."""
    up: str = "y"
    events: tuple[Event, ...] = ()

    @property
    def is_opensim(self) -> bool:
        return "endheader" in self.title.lower()


def plain_columns(sheet: Sheet, rate: float | None) -> Columns:
    """The columns under one line of names. Time is a column, or is counted at a rate."""
    notes: list[str] = []
    row, names, units = _labels(sheet)
    title = "\n".join(sheet.lines[:row])
    claim = _ROWS.search(title)
    sheet.compare_rows(claim and claim[1], notes)
    numbers = sheet.columns(len(names))
    for column, name in enumerate(names[1:], 1):  # the first may be a data frame's index
        if not name and not np.isnan(numbers[:, column]).all():
            raise InputError(f"column {column + 1} holds numbers but has no name")
    facts = _noraxon_facts(sheet)
    stated = _RATE.search(title)
    stated_rate = number(stated[1] or stated[2] if stated else facts.get("frequency", ""))
    time, clocks = _clock(sheet, names, units, stated_rate or rate, notes)
    kept = [column for column, name in enumerate(names) if name and column not in clocks]
    if facts or "time,s" in map(str.lower, names):
        kept = [column for column in kept if names[column].lower() not in _NORAXON_FLAGS]
        names = [facts.get("name") or name if name == "value" else name for name in names]
    if words := [names[column] for column in kept if column in sheet.text_columns]:
        notes.append(f"columns of text are left out: {listed(words)}")
        kept = [column for column in kept if column not in sheet.text_columns]
    if (claim := _COLUMNS.search(title)) and int(claim[1]) != len(names):
        notes.append(f"the header gives {claim[1]} columns, but names {len(names)}")
    is_run = bool(kept) and kept[-1] - kept[0] == len(kept) - 1
    values = numbers[:, kept[0] : kept[-1] + 1] if is_run else numbers[:, kept]  # a run is no copy
    return Columns(time, [names[c] for c in kept], [units[c] for c in kept], values, notes, title)


def counted_time(frames: Floats, rate: float | None) -> Floats:
    """Seconds from frame numbers, which start at 0 or at 1."""
    if not rate:
        raise InputError(
            "there is no time column, and the header gives no sampling rate; give it (--rate)"
        )
    return np.asarray((frames - min(frames[0], 1)) / rate)


def _labels(sheet: Sheet) -> tuple[int, list[str], list[str]]:
    """The header row that names the columns, and each column's name and unit."""
    last = len(sheet.lines) - 1
    for row in range(last, max(last - 3, -1), -1):
        names = sheet.cells(row)
        if any(TIME.fullmatch(name) or FRAME.fullmatch(name) for name in names):
            break
    else:
        row, names = last, sheet.cells(last)
        if sheet.delimiter is None and sheet.numbers.shape[1] == 1:
            names = [" ".join(names)]
        if last and sheet.row_of("endheader") == last - 1:
            names = ["time", *names[1:]]
        elif last and _are_units(names) and len(sheet.cells(last - 1)) >= len(names):
            row, names = last - 1, sheet.cells(last - 1)
    names = list(map(labels.from_cell, names))
    if sheet.row_of(r"datatype\W+(?:\w*vec|quaternion)") is not None and len(names) > 1:
        parts = range(1, -((1 - sheet.numbers.shape[1]) // (len(names) - 1)) + 1)
        names[1:] = [f"{name}_{part}" for name in names[1:] for part in parts]
    limits.check_limit(len(names), limits.MOST_COLUMNS, "columns")
    units = [cell.strip("()[]-").lower() for cell in sheet.cells(last)] if row < last else []
    return row, names, units + [""] * (len(names) - len(units))


def _are_units(cells: list[str]) -> bool:
    units = (cell.strip("()[]-").lower() for cell in cells)
    return all(labels.length_unit(u) or u in ("", "v", "mv", "uv", "deg", "rad") for u in units)


def _noraxon_facts(sheet: Sheet) -> dict[str, str]:
    """Noraxon's software starts with a line of keys and a line of their values."""
    row = sheet.row_of(r"type\W+name\W+time_units")
    if row is None or row + 2 >= len(sheet.lines):
        return {}
    return dict(zip(map(str.lower, sheet.cells(row)), sheet.cells(row + 1), strict=False))


def _clock(
    sheet: Sheet, names: list[str], units: list[str], rate: float | None, notes: list[str]
) -> tuple[Floats, set[int]]:
    """The times in seconds, and the columns that only tell the time."""
    numbers = sheet.columns(len(names))
    times = [column for column, name in enumerate(names) if TIME.fullmatch(name)]
    counters = [column for column, name in enumerate(names) if FRAME.fullmatch(name)][:1]
    if not times:
        frames = numbers[:, counters[0]] if counters else _row_numbers(sheet, notes)
        return counted_time(frames, rate), {*counters}
    clock = min(times, key=lambda column: not names[column].lower().startswith("time"))
    unit = labels.split_unit(names[clock])[1] or units[clock]
    unit = "ms" if names[clock].lower().endswith(("_ms", " ms", ",ms")) else unit
    if unit not in _SECONDS:
        raise InputError(f"the times are in {unit!r}; give them in s or ms")
    counters = [column for column in counters if column < clock]
    counter = numbers[:, counters[0]] if counters else None
    return sheet.times(numbers[:, clock] * _SECONDS[unit], clock, notes, counter, rate), {
        clock,
        *counters,
    }


def _row_numbers(sheet: Sheet, notes: list[str]) -> Floats:
    """With no clock, a row of empty cells is a frame in which nothing was seen."""
    rows = np.arange(len(sheet.numbers), dtype=float)
    skipped = np.searchsorted(sheet.blank_rows, rows, side="right")
    if skipped[-1]:
        notes.append(f"rows of empty cells are counted as lost frames: {skipped[-1]:,}")
    return rows + skipped
