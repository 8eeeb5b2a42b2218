"""Markers as text: TRC, Qualisys TSV, and tables with x, y and z columns for each marker."""

import re
from typing import BinaryIO

import numpy as np

from brachia.arrays import Floats
from brachia.errors import InputError, listed
from brachia.formats import labels, limits
from brachia.formats.numbers import number, write_rows
from brachia.formats.recordings.columns import Columns
from brachia.formats.recordings.delimited import FRAME, TIME, Sheet
from brachia.formats.recordings.points import Points
from brachia.signals.markers import AXES, Markers

_SPELLINGS = [
    re.compile(pattern, re.IGNORECASE)
    for pattern in (
        r"(?P<name>.+?)(?:[ _.:]t?)?(?P<axis>[xyz])",
        r"(?P<axis>[xyz])(?:[ _.:]|(?=\d+$))(?P<name>.+)",
    )
]
_FLATTENED = re.compile(r"(?P<name>.+)_(?P<axis>[123])")  # as OpenSim splits a Vec3
_STATED_UNIT = re.compile(r"\bunits\W{1,9}([a-z]+)[\s,;\"]*$", re.IGNORECASE | re.MULTILINE)


def is_qualisys(sheet: Sheet) -> bool:
    return sheet.row_of("marker_names") is not None


def is_trc(sheet: Sheet) -> bool:
    return sheet.row_of(r"pathfiletype|datarate\W+camerarate") is not None


def parse_trc(sheet: Sheet) -> Points:
    """The format that OpenSim reads, from Motion Analysis and many converters."""
    notes: list[str] = []
    facts_row, names_row = sheet.row_of("datarate"), sheet.row_of(rf"{FRAME.pattern}\W+time")
    if facts_row is None or names_row is None or names_row <= facts_row:
        raise InputError("a TRC header needs a DataRate line and, below it, a Frame# and Time line")
    facts = _trc_facts(sheet.cells(facts_row), sheet.cells(facts_row + 1))
    sheet.compare_rows(facts.get("numframes"), notes)

    cells = sheet.cells(names_row)
    clock = next((place for place, cell in enumerate(cells) if TIME.fullmatch(cell)), 1)
    while clock > 1 and not cells[clock - 1]:  # doubled tabs
        clock -= 1
        del cells[clock]
    while len(cells) - 1 in sheet.text_columns:
        notes.append(f"the column of text {cells.pop()!r} is left out")
    claimed = number(facts.get("nummarkers", ""))
    names = _trc_names(cells[clock + 1 :], claimed)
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
    time = sheet.times(numbers[:, clock], clock, notes, numbers[:, clock - 1], rate)
    return Points(time, names, _triples(numbers[:, clock + 1 :]), units, "y", notes)


def _whole_points(numbers: Floats) -> bool:
    x, y, z = (np.isnan(numbers[:, axis::3]) for axis in range(3))
    return np.array_equal(x, y) and np.array_equal(y, z)


def _trc_facts(keys: list[str], values: list[str]) -> dict[str, str]:
    """Either line may have doubled tabs, and a value may be left out."""
    named, given = [key for key in keys if key], [value for value in values if value]
    if len(given) == len(named):
        keys, values = named, given
    return dict(zip(map(str.lower, keys), values, strict=False))


def _trc_names(cells: list[str], claimed: float | None) -> list[str]:
    """Names stand over every third column, where one may be blank, or are spaced in any way."""
    names = [cell for cell in cells if cell]
    is_spaced_otherwise = len(names) == claimed or any(cells[1::3]) or any(cells[2::3])
    return list(map(labels.from_cell, names if is_spaced_otherwise else cells[::3]))


def parse_qualisys(sheet: Sheet) -> Points:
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
        time = sheet.times(numbers[:, 1], 1, notes, numbers[:, 0])
    elif rate := number(facts.get("frequency", [""])[0]):
        time = np.arange(len(numbers)) / rate
    else:
        raise InputError("there is no time column, and the header gives no FREQUENCY")
    return Points(time, names, _triples(numbers[:, 2 * timed :]), "mm", "z", notes)


def marker_columns(columns: Columns) -> Points:
    """The markers in columns such as "wrist_x (mm)", "x_wrist", or OpenSim's "wrist_1"."""
    split = [labels.split_unit(name) for name in columns.names]
    headings = [heading for heading, _ in split]
    units = [own or unit for (_, own), unit in zip(split, columns.units, strict=True)]
    markers = max((_components(headings, spelling) for spelling in _SPELLINGS), key=len)
    if not markers and columns.is_opensim:
        markers = _components(headings, _FLATTENED)
        markers = markers if 3 * len(markers) == len(headings) else {}
    if not markers:
        raise InputError("there are no markers: no columns named like NAME_x, NAME_y and NAME_z")
    # Accelerations, angles and forces come in threes too.
    others = {
        n for n, (x, _, _) in markers.items() if units[x] and not labels.length_unit(units[x])
    }
    if len(others) < len(markers):
        markers = {name: triple for name, triple in markers.items() if name not in others}
    order = [column for triple in markers.values() for column in triple]
    stated = {labels.length_unit(units[column]) or units[column] for column in order} - {""}
    if len(stated) > 1:
        raise InputError(f"the markers' columns are in different units: {listed(sorted(stated))}")
    notes = list(columns.notes)
    if left_out := [columns.names[column] for column in sorted({*range(len(split))} - {*order})]:
        notes.append(f"columns that are not markers are left out: {listed(left_out)}")
    in_title = _STATED_UNIT.search(columns.title)
    unit = stated.pop() if stated else in_title[1] if in_title else ""
    positions = _triples(columns.values.take(order, axis=1))
    return Points(columns.time, list(markers), positions, unit, columns.up, notes, columns.events)


def _components(headings: list[str], spelling: re.Pattern[str]) -> dict[str, list[int]]:
    """The three columns of each name that has them."""
    found: dict[str, dict[str, int]] = {}
    for column, heading in enumerate(headings):
        if match := spelling.fullmatch(heading):
            axes = found.setdefault(match["name"], {})
            if axes.setdefault(match["axis"].lower(), column) != column:
                raise InputError(f"the column {heading!r} stands twice")
    return {name: [axes[a] for a in sorted(axes)] for name, axes in found.items() if len(axes) == 3}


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
        "Frame#\tTime" + "".join(f"\t{labels.to_cell(name)}\t\t" for name in markers.names),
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
