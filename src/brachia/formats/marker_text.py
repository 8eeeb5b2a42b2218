"""Markers as text: TRC, Qualisys TSV, and tables with x, y and z columns for each marker."""

import re
from typing import BinaryIO

import numpy as np

from brachia.arrays import Floats
from brachia.errors import InputError, listed
from brachia.formats import labels, limits
from brachia.formats.delimited import FRAME, TIME, Sheet
from brachia.formats.numbers import number, write_rows
from brachia.formats.points import Points
from brachia.formats.storage import column_labels, split_time
from brachia.signals.markers import AXES, Markers

_COMPONENT = re.compile(r"(.+?)(?:[ _.:]t?)?([xyz])", re.IGNORECASE)


def parse_points(sheet: Sheet) -> Points:
    """The markers in a sheet, whose header tells its format."""
    if sheet.row_of("marker_names") is not None:
        return _parse_qualisys(sheet)
    if is_trc(sheet):
        return _parse_trc(sheet)
    return _parse_columns(sheet)


def is_trc(sheet: Sheet) -> bool:
    return sheet.row_of(r"pathfiletype|datarate\W+camerarate") is not None


def _parse_trc(sheet: Sheet) -> Points:
    notes: list[str] = []
    facts_row, names_row = sheet.row_of("datarate"), sheet.row_of(rf"{FRAME.pattern}\W+time")
    if facts_row is None or names_row is None or names_row <= facts_row:
        raise InputError("a TRC header needs a DataRate line and, below it, a Frame# and Time line")
    keys = [key.lower() for key in sheet.cells(facts_row)]
    facts = dict(zip(keys, sheet.cells(facts_row + 1), strict=False))
    sheet.compare_rows(facts.get("numframes"), notes)

    cells = sheet.cells(names_row)
    clock = next((place for place, cell in enumerate(cells) if TIME.fullmatch(cell)), 1)
    while len(cells) - 1 in sheet.text_columns:
        notes.append(f"the column of text {cells.pop()!r} is left out")
    names = _trc_names(cells[clock + 1 :])
    claimed = number(facts.get("nummarkers", ""))
    limits.check_limit(claimed or 0, limits.MOST_MARKERS, "markers")
    if claimed is not None and claimed != len(names):
        notes.append(f"the header gives {claimed:g} markers, but names {len(names)}")
    if not names:
        raise InputError("the file names no markers")

    # Capture software appends unidentified points to a row, past the named markers. They leave
    # the names in no doubt when the header's count agrees and every point is whole.
    width = clock + 1 + 3 * len(names)
    unnamed = claimed == len(names) and not np.isnan(sheet.numbers[:, width:]).all()
    if unnamed and _whole_points(sheet.numbers[:, clock + 1 :]):
        notes.append("unnamed points after the last marker are left out")
        numbers = sheet.numbers[:, :width]
    else:
        numbers = sheet.columns(width)
    rate, units = number(facts.get("datarate", "")), facts.get("units", "")
    time = _trc_time(numbers[:, clock - 1], numbers[:, clock], rate, notes)
    return Points(time, names, _triples(numbers[:, clock + 1 :]), units, "y", notes)


def _whole_points(numbers: Floats) -> bool:
    x, y, z = (np.isnan(numbers[:, axis::3]) for axis in range(3))
    return np.array_equal(x, y) and np.array_equal(y, z)


def _trc_names(cells: list[str]) -> list[str]:
    """Names stand over every third column, where one may be blank, or are spaced in any way."""
    if any(cells[1::3]) or any(cells[2::3]):
        return [labels.from_cell(cell) for cell in cells if cell]
    return [labels.from_cell(cell) for cell in cells[::3]]


def _trc_time(frames: Floats, time: Floats, rate: float | None, notes: list[str]) -> Floats:
    """The file's times, unless they are too coarsely rounded to tell its frames apart."""
    if rate and (time[1:] == time[:-1]).any() and (time[1:] >= time[:-1]).all():
        counted = time[0] + (frames - frames[0]) / rate
        if np.abs(counted - time).max() <= np.diff(time).max() or time[0] == time[-1]:
            notes.append(f"times repeat, so they are counted from the frames at {rate:g} Hz")
            return np.asarray(counted)
    return time.copy()


def _parse_qualisys(sheet: Sheet) -> Points:
    """Track Manager's 3D export: millimetres, with frame and time columns if they were chosen."""
    notes: list[str] = []
    rows = map(sheet.cells, range(len(sheet.lines)))
    facts = {row[0].lower(): row[1:] for row in rows if len(row) > 1}
    names = [labels.from_cell(cell) for cell in facts.get("marker_names", [])]
    if not names:
        raise InputError("the file names no markers")
    sheet.compare_rows(facts.get("no_of_frames", [""])[0], notes)
    timed = "frame" in facts or sheet.numbers.shape[1] % 3 == 2
    numbers = sheet.columns(2 * timed + 3 * len(names))
    if timed:
        time = numbers[:, 1].copy()
    elif rate := number(facts.get("frequency", [""])[0]):
        time = np.arange(len(numbers)) / rate
    else:
        raise InputError("there is no time column, and the header gives no FREQUENCY")
    return Points(time, names, _triples(numbers[:, 2 * timed :]), "mm", "z", notes)


def _parse_columns(sheet: Sheet) -> Points:
    """A table with columns such as "wrist_x (mm)"."""
    row, headings, units = column_labels(sheet)
    numbers = sheet.columns(len(headings))
    time, signals = split_time(headings, units, numbers, "\n".join(sheet.lines[:row]))
    markers: dict[str, dict[str, int]] = {}
    stated = set()
    for column in signals:
        heading, unit = labels.split_unit(headings[column])
        if component := _COMPONENT.fullmatch(heading):
            if component[2].lower() in markers.setdefault(component[1], {}):
                raise InputError(f"the column {heading!r} stands twice")
            markers[component[1]][component[2].lower()] = column
            stated.add(labels.length_unit(unit or units[column]))
    markers = {name: columns for name, columns in markers.items() if len(columns) == 3}
    if not markers:
        raise InputError("there are no markers: no columns named like NAME_x, NAME_y and NAME_z")
    if len(stated := stated - {None}) > 1:
        raise InputError("the markers' columns are in different units")
    order = [columns[axis] for columns in markers.values() for axis in AXES]
    others = [headings[column] for column in sorted(set(signals) - set(order))]
    notes = [f"columns that are not markers are left out: {listed(others)}"] if others else []
    unit = next(iter(stated), None) or ""
    return Points(time, list(markers), _triples(numbers.take(order, axis=1)), unit, "y", notes)


def _triples(numbers: Floats) -> Floats:
    return np.ascontiguousarray(numbers).reshape(len(numbers), -1, 3)


def write_trc(markers: Markers, file: BinaryIO) -> None:
    """Write a TRC file in metres."""
    frames, count = len(markers), len(markers.names)
    rate = f"{(frames - 1) / (markers.time[-1] - markers.time[0]) if frames > 1 else 1:.10g}"
    header = [
        "PathFileType\t4\t(X/Y/Z)\tBrachia",
        "DataRate\tCameraRate\tNumFrames\tNumMarkers\tUnits\t"
        "OrigDataRate\tOrigDataStartFrame\tOrigNumFrames",
        f"{rate}\t{rate}\t{frames}\t{count}\tm\t{rate}\t1\t{frames}",
        "Frame#\tTime" + "".join(f"\t{name}\t\t" for name in markers.names),
        "\t" + "".join(f"\tX{n}\tY{n}\tZ{n}" for n in range(1, count + 1)),
        "\n",
    ]
    file.write("\n".join(header).encode())
    write_rows(file, [markers.time, markers.positions.reshape(frames, -1)], "\t", numbered=True)


def write_csv(markers: Markers, file: BinaryIO) -> None:
    """Write a time column, and three columns in metres for each marker."""
    columns = (f"{name}_{axis} (m)" for name in markers.names for axis in AXES)
    file.write(labels.csv_header(["time", *columns]))
    write_rows(file, [markers.time, markers.positions.reshape(len(markers), -1)], ",")
