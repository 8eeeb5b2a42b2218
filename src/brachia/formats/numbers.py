"""Rows of numbers to and from text, a block at a time.

A block of rows is nearly a JSON array, and orjson converts those exactly and several times faster
than NumPy does. Only a block that JSON cannot spell is read cell by cell.
"""

import csv
import math
from collections.abc import Iterator, Sequence
from itertools import chain
from typing import BinaryIO

import numpy as np
import orjson

from brachia.arrays import Floats
from brachia.errors import InputError

Rows = Sequence[Sequence[float | None]]

_VALUES_PER_BLOCK = 50_000
MISSING = {"", "na", "n/a", "#n/a", "null", "none", "-nan(ind)", "1.#qnan", "-1.#ind"}

# Tabs become commas, and whatever is not part of a number or NaN becomes "?", which JSON refuses.
_TO_JSON = bytes(
    ord("," if letter == "\t" else letter if letter in "0123456789+-.e na\n" else "?")
    for letter in (chr(code).lower() for code in range(256))
)


def number(cell: str) -> float | None:
    """The number in a header's cell, with a decimal point or comma, or None."""
    try:
        value = float(cell.replace(",", "."))
    except ValueError:
        return None
    return value if math.isfinite(value) else None


class NumberParser:
    """Reads the successive blocks of one file. A delimiter of None is any run of spaces."""

    def __init__(self, delimiter: str | None, first_line: int) -> None:
        self._delimiter = delimiter
        self._line = first_line
        self._decimal_marks: set[str] = set()
        self._lengths: set[int] = set()
        self._words: dict[int, InputError] = {}
        self._count = 0
        self.blank_rows: list[int] = []
        """For each line of delimiters alone, how many rows came before it."""

    def parse(self, block: str) -> Rows:
        """The rows that hold anything, without their empty last cells."""
        text = self._with_tabs(block)
        try:
            rows = _parse_json(text.replace(",", "."))
            self._decimal_marks.update(mark for mark in ".," if mark in text)
        except orjson.JSONDecodeError:
            rows = list(self._parse_cells(text))
        if len(self._decimal_marks) > 1:
            raise _two_marks(self._line + text.count("\n", 0, max(map(text.find, ".,"))))
        self._line += len(rows) - 1
        if rows.count([]) > text.endswith("\n"):
            self._note_blank_rows(text)
        rows = [row for row in rows if row]
        self._count += len(rows)
        if self._delimiter is None:
            self._lengths.update(map(len, rows))
        if len(self._lengths) > 1:
            raise InputError("rows differ in length, and spaces do not show which cell is empty")
        return rows

    def text_columns(self, numbers: Floats) -> frozenset[int]:
        """The columns that held only words. A word among numbers is an error."""
        for column, error in self._words.items():
            if not np.isnan(numbers[:, column]).all():
                raise error
        return frozenset(self._words)

    def _note_blank_rows(self, text: str) -> None:
        count = self._count
        for line in text.split("\n"):
            if line.strip():
                count += 1
            elif "\t" in line:
                self.blank_rows.append(count)

    def _with_tabs(self, block: str) -> str:
        if self._delimiter is None:
            return "\n".join("\t".join(line.split()) for line in block.split("\n"))
        if '"' in block:
            return "\n".join("\t".join(cells(line, self._delimiter)) for line in block.split("\n"))
        return block.replace(self._delimiter, "\t")

    def _parse_cells(self, text: str) -> Iterator[list[float]]:
        for line, row in enumerate(text.replace("−", "-").split("\n"), self._line):
            found = row.rstrip().split("\t") if row.strip() else []
            yield [self._parse_cell(cell, line, column) for column, cell in enumerate(found)]

    def _parse_cell(self, cell: str, line: int, column: int) -> float:
        try:
            value = float(cell.replace(",", ".").replace("_", "?"))  # Python alone reads 1_000
        except ValueError:
            return self._parse_word(cell.strip(), line, column)
        if "," in cell or "." in cell:
            self._decimal_marks.add("," if "," in cell else ".")
        return value

    def _parse_word(self, word: str, line: int, column: int) -> float:
        if word.lower() in MISSING:
            return np.nan
        error = InputError(f"line {line}: {word[:40]!r} is not a number")
        if not word[0].isalpha() and ":" not in word:  # a time code, such as 15:26:46:12, is text
            raise _two_marks(line) if "," in word and "." in word else error
        self._words.setdefault(column, error)
        return np.nan


def _two_marks(line: int) -> InputError:
    return InputError(
        f"line {line}: the numbers use both points and commas; "
        "save them with one decimal mark and no thousands separator"
    )


def cells(line: str, delimiter: str | None) -> list[str]:
    """The cells of one line, without the quotes and padding that a spreadsheet adds."""
    if delimiter is None:
        return [cell.strip('"') for cell in line.split()]
    if '"' not in line and line.strip("\n"):
        return [cell.strip() for cell in line.split(delimiter)]
    try:
        row = next(csv.reader([line], delimiter=delimiter, skipinitialspace=True), [])
    except csv.Error as error:
        raise InputError(f"a line cannot be split into cells: {error}") from None
    return [cell.strip() for cell in row]


def _parse_json(text: str) -> Rows:
    lines = text.encode().translate(_TO_JSON).split(b"\n")
    array = b"[[%b]]" % b"],[".join([line.rstrip(b", ") for line in lines])
    if b"n" in array:
        array = array.replace(b"nan", b"null")
    try:
        rows: Rows = orjson.loads(array)
    except orjson.JSONDecodeError:  # looking for empty cells costs more than failing on the first
        array = array.replace(b",,", b",null,").replace(b",,", b",null,")
        rows = orjson.loads(array.replace(b"[,", b"[null,"))
    return rows


def as_array(rows: Rows, width: int) -> Floats:
    """The rows as [row, width], with NaN for what short rows lack."""
    lengths = list(map(len, rows))
    flat = np.fromiter(chain.from_iterable(rows), float, sum(lengths))
    if len(flat) == len(rows) * width:
        return flat.reshape(len(rows), width)
    array = np.full((len(rows), width), np.nan)
    array[np.arange(width) < np.array(lengths)[:, None]] = flat
    return array


def write_rows(
    file: BinaryIO, columns: Sequence[Floats], delimiter: str, *, numbered: bool = False
) -> None:
    """Write columns side by side, in the fewest digits that read back exactly.

    With `numbered`, each row starts with its number, counted from 1.
    """
    width = sum(column[:1].size for column in columns)
    step = max(1, _VALUES_PER_BLOCK // width)
    for start in range(0, len(columns[0]), step):
        block = np.column_stack([column[start : start + step] for column in columns])
        text = orjson.dumps(np.ascontiguousarray(block), option=orjson.OPT_SERIALIZE_NUMPY)
        if not np.isfinite(block).all():
            if np.isinf(block).any():
                raise InputError("infinite values cannot be written")
            text = text.replace(b"null", b"NaN")
        lines = text[2:-2].split(b"],[")
        if numbered:
            lines = [b"%d,%b" % pair for pair in enumerate(lines, start + 1)]
        file.write(b"\n".join([*lines, b""]).replace(b",", delimiter.encode()))
