"""Names and units in the headers of recordings."""

import csv
import io
import re
from collections.abc import Iterable, Sequence

from brachia.errors import InputError, listed

_METRES = {"m": 1.0, "dm": 0.1, "cm": 0.01, "mm": 0.001, "in": 0.0254, "ft": 0.3048}
_SPELLINGS = {"": "m", "deci": "dm", "centi": "cm", "milli": "mm"}
_SPELLED = re.compile(r"(deci|centi|milli|)met(?:er|re)s?")
_WITH_UNIT = re.compile(r"(.*\S)\s*[(\[]([^()\[\]]*)[)\]]")
_FORMULA = re.compile(r"'*[=+\-@]")


def length_unit(text: str) -> str | None:
    """The symbol of the unit of length that `text` spells, or None."""
    text = text.strip(" ()[]").lower()
    if spelled := _SPELLED.fullmatch(text):
        return _SPELLINGS[spelled[1]]
    text = {"inch": "in", "inches": "in", "feet": "ft"}.get(text, text)
    return text if text in _METRES else None


def metres_per(unit: str) -> float:
    """The length in metres of one `unit`."""
    symbol = length_unit(unit)
    if symbol is None:
        raise InputError(f"the units {unit!r} are unknown; choose from: {listed(_METRES)}")
    return _METRES[symbol]


def split_unit(label: str) -> tuple[str, str]:
    """The name and the unit of a label such as "elbow (deg)". The unit may be empty."""
    match = _WITH_UNIT.fullmatch(label) if label.endswith((")", "]")) else None
    return (match[1], match[2].strip().lower()) if match else (label, "")


def named(names: Iterable[str]) -> list[str]:
    """The names, with a stand-in for each that is blank."""
    return [name or f"unnamed_{place}" for place, name in enumerate(names, 1)]


def distinct(names: Sequence[str], notes: list[str]) -> tuple[str, ...]:
    """The names, with a number added to each that repeats an earlier one."""
    taken, latest, result = set(names), dict[str, int](), []
    for name in names:
        unique = name
        while name in latest and unique in taken:
            latest[name] += 1
            unique = f"{name}_{latest[name]}"
        latest.setdefault(name, 1)
        taken.add(unique)
        result.append(unique)
    if changed := [new for new, old in zip(result, names, strict=True) if new != old]:
        notes.append(f"names repeat; the later ones are read as {listed(changed)}")
    if garbled := [name for name in names if "\ufffd" in name]:
        notes.append(f"these names have bytes that are not UTF-8: {listed(garbled)}")
    return tuple(result)


def from_cell(cell: str) -> str:
    """The name that a header's cell holds."""
    return cell[1:] if cell.startswith("'") and _FORMULA.match(cell) else cell


def to_cell(name: str) -> str:
    """The cell that holds this name, in a file that is not meant for spreadsheets."""
    return name if from_cell(name) == name else "'" + name


def check_writable(names: Sequence[str]) -> None:
    """Refuse names that a file could not give back."""
    if not names:
        raise InputError("times alone cannot be written to a file")
    for name in names:
        if not name or name != name.strip() or name[0] == '"' or not name.isprintable():
            raise InputError(f"the name {name!r} cannot be written to a file")


def as_text(label: str) -> str:
    """The cell that a spreadsheet shows as this text, and never takes for a formula."""
    return "'" + label if _FORMULA.match(label.lstrip()) else label


def csv_header(labels: Iterable[str]) -> bytes:
    """A CSV line in which a spreadsheet takes no label for a formula."""
    line = io.StringIO()
    csv.writer(line, lineterminator="\n").writerow(map(as_text, labels))
    return line.getvalue().encode()
