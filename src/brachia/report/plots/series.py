"""The panels and lines that most figures are made of."""

from collections.abc import Iterable, Mapping, Sequence

import numpy as np
from numpy.typing import ArrayLike

from brachia.arrays import Floats, Ints
from brachia.report.plots.figure import Panel
from brachia.report.plots.marks import Line, Style
from brachia.report.plots.style import TIME as TIME
from brachia.signals.table import Table


def time_series(
    tables: Mapping[str, Table],
    y: str | Mapping[str, str],
    styles: Mapping[str, Style] | None = None,
    y_range: tuple[float, float] | None = None,
) -> list[Panel]:
    """A panel for each column of the first table, with a line from each table that has it.

    `tables` and `styles` go by the name in the legend. `y` labels every axis, or each column's.
    """
    styles = styles or {}

    def panel(column: str) -> Panel:
        lines = [
            Line(table.time, table[column], name, styles.get(name, "solid"))
            for name, table in tables.items()
            if column in table
        ]
        lines.sort(key=lambda line: line.style != "reference")
        return Panel(lines, TIME, y if isinstance(y, str) else y[column], column, y_range=y_range)

    return [panel(column) for column in next(iter(tables.values())).names]


def spread(x: ArrayLike, samples: ArrayLike, name: str = "", colour: str | None = None) -> Line:
    """The mean of `samples` [sample, x], in a band of one standard deviation either side."""
    samples = np.asarray(samples, dtype=float)
    mean, deviation = samples.mean(axis=0), samples.std(axis=0, ddof=min(len(samples) - 1, 1))
    return Line(x, mean, name, colour=colour, band=(mean - deviation, mean + deviation))


def hand_paths(paths: Sequence[Line], title: str = "", x: str = "x (m)", y: str = "y (m)") -> Panel:
    """Paths in a plane, at one scale on both axes."""
    return Panel(paths, x, y, title, equal=True)


def widest_axes(paths: Iterable[Floats]) -> Ints:
    """The two axes along which paths [point, 3] move most."""
    return np.delete(np.arange(3), np.sum([np.ptp(p, axis=0) for p in paths], axis=0).argmin())


def paths_line(
    paths: Sequence[Floats] | Floats, name: str, style: Style = "solid", colour: str | None = None
) -> Line:
    """One line through paths [point, 2], with a break after each."""
    rows = np.vstack([part for path in paths for part in (path, [np.nan] * 2)])
    return Line(rows[:, 0], rows[:, 1], name, style, colour)
