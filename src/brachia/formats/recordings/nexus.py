"""Vicon Nexus's text export: sections such as Events, Devices and Trajectories, one after another.

A section has its title, its rate, a line of markers or devices, the columns' names, which start
with Frame and Sub Frame, their units, and the numbers. Frame 1 is at 0 s, as in a C3D file.
"""

import io
import re
from collections import Counter
from dataclasses import replace
from typing import TextIO

import numpy as np

from brachia.errors import InputError, NotATableError, listed
from brachia.formats import labels
from brachia.formats.numbers import cells, number
from brachia.formats.recordings.columns import Columns
from brachia.formats.recordings.delimited import Sheet, read_sheet, rest_of_line
from brachia.signals.timeline import Event, named_event

MARKERS = ("trajectories",)
TABLES = ("devices", "model outputs", "joints", "segments")

_KNOWN = (*MARKERS, *TABLES, "events", "gait cycle parameters")
_OPENING = re.compile(
    r"^\W*(?:frame\W+sub\W?frame|subject\W+context\W+name\W+(?:time|value))", re.I | re.MULTILINE
)
_TITLE = re.compile(r'[\s"]*+([a-z]++(?: [a-z]++)*+)[\s",;]*+', re.IGNORECASE)
_UNNAMED_EMG = re.compile(r"(?:im )?emg ?\d*|v", re.IGNORECASE)
_PEEK = 1 << 16  # characters; the line of marker names comes before the one that tells


def is_export(file: TextIO) -> bool:
    """Whether the file starts as Nexus's exports do. It is left at its start."""
    start = file.read(_PEEK)
    file.seek(0)
    return "sub" in start.lower() and bool(_OPENING.search(start))  # the search alone is slow


def read_section(file: TextIO, wanted: tuple[str, ...], size: int, name: str) -> Columns:
    """The columns of the first `wanted` section that the file has, with the file's events."""
    texts: dict[str, tuple[int, TextIO]] = {}
    titles: list[str] = []
    text: TextIO | None = None
    follows_blank = True
    for line_number, line in enumerate(iter(lambda: rest_of_line(file), ""), 1):
        # Within a section, words that are no known title are a remark that someone has typed.
        if (title := _TITLE.fullmatch(line)) and (follows_blank or title[1].lower() in _KNOWN):
            titles.append(title[1])
            if (key := title[1].lower()) in texts:
                raise InputError(f"line {line_number}: there is a second {title[1]} section")
            text = None
            if key in (*wanted, "events"):
                text = io.TextIOWrapper(io.BytesIO(), "utf-8")
                texts[key] = line_number + 1, text
        elif text:
            text.write(line)
        follows_blank = not line.strip(' \t\n,;"')
    for _, text in texts.values():
        text.seek(0)
    if not (key := next((key for key in wanted if key in texts), "")):
        error = NotATableError if wanted == TABLES else InputError
        raise error(f"there is no {wanted[0].title()} section; it has: {listed(titles)}")
    first_line, text = texts[key]
    columns = _columns(read_sheet(text, size, name, first_line), is_device=key == "devices")
    return replace(columns, events=_events(texts["events"][1])) if "events" in texts else columns


def _columns(sheet: Sheet, is_device: bool) -> Columns:
    row = sheet.row_of(r"frame\W+sub")
    rate = number(sheet.cells(0)[0]) if row and sheet.cells(0) else None
    if not row or not rate or rate < 0:
        raise InputError("a section needs its rate and, below it, a Frame and Sub Frame line")
    names = sheet.cells(row)
    width = len(names)
    numbers = sheet.columns(width)
    groups = sheet.spanning(row - 1, width) if row > 1 else [""] * width
    units = [*(sheet.cells(row + 1) if row + 1 < len(sheet.lines) else ()), *[""] * width]
    frames, parts = numbers[:, 0], np.nan_to_num(numbers[:, 1])
    time = ((frames - 1) * (parts.max() + 1) + parts) / rate
    if is_device:
        names = _channel_names(groups[2:], names[2:])
    else:
        names = [f"{group}_{name}" for group, name in zip(groups[2:], names[2:], strict=True)]
    units = [unit.lower() for unit in units[2:width]]
    return Columns(time, list(map(labels.from_cell, names)), units, numbers[:, 2:], up="z")


def _channel_names(groups: list[str], names: list[str]) -> list[str]:
    """A channel goes by its own name, unless it takes its "device - output" to say what it is."""
    repeats, widths = Counter(names), Counter(groups)

    def named(group: str, name: str) -> str:
        if group and widths[group] == 1 and _UNNAMED_EMG.fullmatch(name):
            return f"{group.rpartition(' - ')[2]}.{name}"
        return f"{group}.{name}" if group and repeats[name] > 1 else name

    return labels.named(map(named, groups, names))


def _events(text: TextIO) -> tuple[Event, ...]:
    """From the rows of Subject, Context, Name, Time (s) and Description."""
    events = []
    for line in text:
        row = cells(line, next((mark for mark in "\t;" if line.count(mark) > 2), ","))
        if len(row) > 3 and (time := number(row[3])) is not None:
            events.append(named_event(time, row[1], row[2]))
    return tuple(sorted(events))
