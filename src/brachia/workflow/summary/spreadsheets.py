"""CSV files for a spreadsheet, in which text stays text."""

import csv
from collections.abc import Iterable
from io import StringIO
from pathlib import Path
from typing import Any, TextIO

from brachia.formats.labels import as_text

Row = dict[str, Any]


def write_csv(rows: list[Row], path: Path) -> None:
    widest_first = sorted(rows, key=len, reverse=True)
    columns = list(dict.fromkeys(name for row in widest_first for name in row))
    with new_csv(path) as file:
        file.write(csv_line(columns))
        file.writelines(csv_line(map(row.get, columns)) for row in rows)


def new_csv(path: Path) -> TextIO:
    """With a byte-order mark, which tells a spreadsheet that this is UTF-8."""
    return path.open("w", encoding="utf-8-sig", errors="replace", newline="")


def csv_line(values: Iterable[Any]) -> str:
    csv.writer(line := StringIO()).writerow(map(_cell, values))
    return line.getvalue()


def _cell(value: Any) -> Any:
    """Where semicolons part the cells, what follows one would start a cell of its own."""
    if isinstance(value, str):
        return ";".join(map(as_text, value.split(";")))
    return f"{value:.6g}" if isinstance(value, float) else value
