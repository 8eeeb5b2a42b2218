"""Text files of numbers under a header, however a program or a spreadsheet saved them.

This is the one place that deals with delimiters, line ends, titles, padding and empty rows. The
formats say only what the header means.
"""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from typing import TextIO

import numpy as np

from brachia import progress
from brachia.arrays import Floats
from brachia.errors import InputError
from brachia.formats import limits
from brachia.formats.numbers import MISSING, NumberParser, as_array, cells, number
from brachia.signals.timeline import unrounded

_UNIT = r"(?: ?[(\[][^)\]]{0,20}[)\]]|[ _,](?:s|ms|sec|seconds))?"
TIME = re.compile(rf"(?:times?|t|time[ _]?stamps?){_UNIT}", re.IGNORECASE)
FRAME = re.compile(r"(?:fnum|(?:frames?|samples?)(?:[\s_]?(?:#|no\.?|number|index|idx?))?)", re.I)
"""What the columns of times and of frame numbers are called."""

_LEADS_TO_DATA = re.compile(
    rf'[\t;,][ "#%]*+(?:{TIME.pattern}|{FRAME.pattern}|marker_names|endheader)[ "]*(?:[\t;,]|$)',
    re.IGNORECASE,
)
_NUMBER = re.compile(r"[-+−]?(?:\d++[.,]?\d*+|[.,]\d++)(?:e[-+]?\d++)?", re.IGNORECASE)
_DECIMAL_COMMAS_BETWEEN_SPACES = re.compile(r" *-?\d+(?:,\d+)? +-?\d[^\t;.]*$")
_VECTORS = re.compile(r"\W*datatype\W+(?:\w*vec\d*|quaternion)\b", re.IGNORECASE)
_SURELY_DATA = 5  # lines of numbers on end; no title has so many
_COMMENT = "#% "  # how NumPy and MATLAB start a header
_PADDING = ' \t\n,;"'
_BLOCK = 1 << 14  # characters; its rows and their Python numbers stay in the processor's cache
_LARGE_FILE = 10_000_000  # bytes; reading less is over before a progress bar could show


@dataclass(frozen=True, eq=False)
class Sheet:
    """A header and the numbers under it."""

    lines: list[str]
    """The header's lines that hold anything."""
    delimiter: str | None
    numbers: Floats
    """[row, column], as wide as the widest row; NaN in an empty cell."""
    text_columns: frozenset[int]
    """The columns that hold only words, such as a subject's name. Their numbers are NaN."""
    blank_rows: list[int]
    """For each line of delimiters alone, the row of `numbers` that follows it."""
    size: int
    """Of the file, in bytes."""
    recounts: bool = True
    """Whether times that are too coarsely rounded are counted from the frames."""

    def times(
        self,
        stated: Floats,
        clock: int,
        notes: list[str],
        frames: Floats | None,
        rate: float | None = None,
    ) -> Floats:
        """The times that the column `clock` states, in seconds. `frames` numbers the rows."""
        if not self.recounts:
            return stated.copy()
        return unrounded(stated, self.numbers[:, clock + 1 :], notes, frames, rate).copy()

    def cells(self, row: int) -> list[str]:
        """The cells of a header line, without empty ones at its end."""
        found = _header_cells(self.lines[row], self.delimiter)
        while found and not found[-1]:
            found.pop()
        return found

    def spanning(self, row: int, width: int) -> list[str]:
        """For each column, the last cell of this header line that stands over it or to its left."""
        found = [*cells(self.lines[row], self.delimiter), *[""] * width][:width]
        for column in range(1, width):
            found[column] = found[column] or found[column - 1]
        return found

    def row_of(self, pattern: str) -> int | None:
        """The last header line that starts with this regular expression, in any letter case."""
        start = re.compile(rf'[\s,;"]*(?:{pattern})', re.IGNORECASE)
        rows = [row for row, line in enumerate(self.lines) if start.match(line)]
        return rows[-1] if rows else None

    def columns(self, width: int) -> Floats:
        """The numbers, padded or trimmed to `width` columns. No number is dropped."""
        rows, held = self.numbers.shape
        if held == 2 * width - 1 and np.isnan(self.numbers[:, 1::2]).all():  # doubled delimiters
            return self.numbers[:, ::2]
        # Only a delimiter can show that it is the last cells that are empty.
        if not np.isnan(self.numbers[:, width:]).all() or (held < width and not self.delimiter):
            raise InputError(f"the header accounts for {width} columns, but the rows hold {held}")
        if held >= width:
            return self.numbers[:, :width]
        limits.check_limit(rows * width, limits.most_cells(self.size), "cells")
        return _widened(self.numbers, width)

    def compare_rows(self, claim: str | None, notes: list[str]) -> None:
        """Hold the header's count of rows, if it gives one, against the file."""
        if claimed := number(claim or ""):
            limits.compare_count(claimed, len(self.numbers), "rows", notes)


def read_sheet(file: TextIO, size: int, name: str, first_line: int = 1) -> Sheet:
    """Split the text of a file of `size` bytes into its header and its numbers."""
    lines, first_rows, line_number = _read_header(file, first_line)
    delimiter = _delimiter(first_rows.partition("\n")[0])
    has_vectors = any(map(_VECTORS.match, lines))  # OpenSim's cells, such as "0.1,0.8,0.2"
    parser = NumberParser(delimiter, line_number)
    arrays, count, width, done = [], 0, 0, 0
    for block in _blocks(file, first_rows):
        if has_vectors and delimiter:
            block = block.replace('"', "").replace(",", delimiter)
        rows = parser.parse(block)
        count += len(rows)
        width = max(width, max(map(len, rows), default=0))
        limits.check_limit(count, limits.MOST_FRAMES, "rows")
        limits.check_limit(width, limits.MOST_COLUMNS, "columns")
        limits.check_limit(count * width, limits.most_cells(size), "cells")
        arrays.append(as_array(rows, width))
        done += len(block)
        if size > _LARGE_FILE:
            progress.report(f"reading {name}", done / size)
    numbers = np.concatenate([_widened(array, width) for array in arrays])
    _check_numbers(numbers, delimiter, unended=block.rpartition("\n")[2])
    lines = [line.rstrip("\n") for line in lines]
    return Sheet(
        lines,
        delimiter,
        numbers,
        parser.text_columns(numbers),
        parser.blank_rows,
        size,
    )


def _read_header(file: TextIO, first_line: int) -> tuple[list[str], str, int]:
    """The header's lines, then the first rows of numbers and the number of their first line.

    The numbers start under the line that names a time or frame column. Where no line does, they
    start with the first run of lines that hold mostly numbers.
    """
    lines: list[str] = []
    run: list[int] = []  # the numbers of the last lines, while they hold mostly numbers
    unparsed = ""  # their text, with the empty lines among them
    clock: int | None = None  # the column of times or frames, once a line has named it
    for line_number in range(first_line, first_line + limits.MOST_HEADER_LINES):
        line = rest_of_line(file)
        if not line:
            break
        if "\0" in line:
            raise InputError("this is not UTF-8 text; save it as UTF-8")
        if run:
            unparsed += line
        if not line.strip(_PADDING):
            continue
        row = cells(line, _delimiter(line))
        numeric = [bool(_NUMBER.fullmatch(cell)) for cell in row]
        if (named := _clock_column(line)) is not None:
            clock = named
        elif clock is not None and _is_data(numeric, clock):
            return lines, line, line_number
        elif any(numeric):
            clock = None  # still in the title, which only happened to speak of time
        words = sum(cell.lower() not in MISSING for cell in row) - sum(numeric)
        run = [*run, line_number] if sum(numeric) > words or not words else []
        unparsed = line if len(run) == 1 else unparsed
        lines.append(line)
        if len(run) == _SURELY_DATA:
            break
        limits.check_limit(sum(map(len, lines)), limits.LONGEST_LINE, "characters of header")
    if not run:
        raise InputError("there are no rows of numbers under the header")
    if len(run) == len(lines):
        raise InputError("there is no header that names the columns")
    return lines[: -len(run)], unparsed, run[0]


def _clock_column(line: str) -> int | None:
    if not _delimiter(line):
        line = "\t".join(line.lstrip(_COMMENT).split())
    found = _LEADS_TO_DATA.search("\t" + line)
    return sum(line.count(mark, 0, found.start()) for mark in "\t;,") if found else None


def _is_data(numeric: list[bool], clock: int) -> bool:
    """True also of a row with a slip in it, which must be refused and not taken for a title."""
    timed = clock < len(numeric) and numeric[clock]
    return len(numeric) > 1 and (timed or 2 * sum(numeric) > len(numeric))


def _header_cells(line: str, delimiter: str | None) -> list[str]:
    """A line that someone typed may have tabs where the numbers have spaces, or the reverse."""
    line = line.lstrip(_COMMENT)
    return cells(line, next((mark for mark in (delimiter, "\t") if mark and mark in line), None))


def _delimiter(line: str) -> str | None:
    if _DECIMAL_COMMAS_BETWEEN_SPACES.match(line):
        return None
    return next((mark for mark in "\t;," if mark in line), None)


def _check_numbers(numbers: Floats, delimiter: str | None, unended: str) -> None:
    """`unended` is the last line, if no line end follows it."""
    if not numbers.size:
        raise InputError("there are no rows of numbers under the header")
    if np.isinf(numbers).any():
        raise InputError(f"row {np.isinf(numbers).any(axis=1).argmax() + 1} has an infinite number")
    if unended.strip(_PADDING) and len(numbers) > 1:
        last_cells = len(cells(unended, delimiter))
        if not np.isnan(numbers[-2, last_cells:]).all():
            raise InputError("the last row is incomplete; the file seems to be cut short")


def _blocks(file: TextIO, first_rows: str) -> Iterator[str]:
    block = first_rows + file.read(_BLOCK)
    while block:
        yield block + rest_of_line(file)
        block = file.read(_BLOCK)


def rest_of_line(file: TextIO) -> str:
    """The text up to the next line end, or nothing at the end of the file."""
    line = file.readline(limits.LONGEST_LINE + 1)
    if len(line) > limits.LONGEST_LINE:
        raise InputError(f"a line is longer than the limit of {limits.LONGEST_LINE:,} characters")
    return line


def _widened(array: Floats, width: int) -> Floats:
    if array.shape[1] == width:
        return array
    return np.pad(array, ((0, 0), (0, width - array.shape[1])), constant_values=np.nan)
