"""Named signals over time: motions, torques, excitations, states, EMG."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from os import PathLike
from pathlib import Path
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike

from brachia.arrays import Floats
from brachia.errors import InputError
from brachia.signals.timeline import check_axes, columns_of, frames_between


@dataclass(frozen=True, eq=False, repr=False)
class Table:
    """Named columns over rising times, joined by straight lines between the rows."""

    time: Floats
    """Seconds, [row]."""
    names: tuple[str, ...]
    values: Floats
    """[row, column]; NaN where a file left a cell empty."""
    in_degrees: bool | None = None
    """Whether the angles are in degrees. None when the file did not say."""
    angles: frozenset[str] = frozenset()
    """The columns known to hold angles or their rates, which a .mot file gives in degrees."""
    source: Path | None = None
    """The file this was read from."""
    notes: tuple[str, ...] = ()
    """What the reader noticed and put right."""
    always_radians: frozenset[str] = frozenset()
    """Those of `angles` that OpenSim reads as radians even in a file of degrees."""
    repair: bool = True
    """Whether analyses unwrap its angles and mend its glitches."""
    saved_loads: Path | None = None
    """The file of external loads that goes with these excitations or states of a run."""

    def __post_init__(self) -> None:
        object.__setattr__(self, "time", np.asarray(self.time, dtype=float))
        object.__setattr__(self, "names", tuple(self.names))
        object.__setattr__(self, "values", _numbers(self.values, self.names))
        object.__setattr__(self, "angles", frozenset(self.angles).intersection(self.names))
        check_axes(self.time, self.names)
        shape = (len(self.time), len(self.names))
        if self.values.shape != shape:
            raise InputError(f"the values must have shape {shape}, not {self.values.shape}")

    def __len__(self) -> int:
        return len(self.time)

    def __contains__(self, name: object) -> bool:
        return name in self.names

    def __getitem__(self, name: str) -> Floats:
        return self.values[:, columns_of("column", [name], self.names)[0]]

    def __repr__(self) -> str:
        rows, columns = self.values.shape
        return f"<Table: {rows} rows × {columns} columns, {self.time[0]:g} to {self.time[-1]:g} s>"

    @property
    def label(self) -> str:
        """What to call this table in a message."""
        return self.source.name if self.source else "the table"

    def select(self, names: Iterable[str]) -> Self:
        """Only these columns, in this order."""
        names = tuple(names)
        columns = columns_of("column", names, self.names)
        return replace(self, names=names, values=self.values[:, columns])

    def between(self, start: float | None = None, end: float | None = None) -> Self:
        """The rows from `start` to `end` seconds, both included. None leaves that end open."""
        if start is None and end is None:
            return self
        rows = frames_between(self.time, start, end)
        return replace(self, time=self.time[rows], values=self.values[rows])

    def resample(self, times: ArrayLike) -> Self:
        """The table at other times, by linear interpolation. Past its ends, the end rows hold."""
        times = np.atleast_1d(np.asarray(times, dtype=float))
        values = np.empty((len(times), len(self.names)))
        for resampled, column in zip(values.T, self.values.T, strict=True):
            resampled[:] = np.interp(times, self.time, column)
        return replace(self, time=times, values=values)

    def write(self, path: str | PathLike[str]) -> None:
        """Save as .mot (`angles` in degrees), .sto or .csv, with every digit."""
        from brachia.formats.recordings import write_table

        write_table(self, Path(path))

    def to_pandas(self) -> Any:
        """A pandas DataFrame, indexed by time. Its ``attrs`` keep the `saved_loads`."""
        try:
            import pandas
        except ImportError:
            raise InputError("this needs pandas: pip install 'brachia[pandas]'") from None
        index = pandas.Index(self.time, name="time")
        frame = pandas.DataFrame(self.values, index=index, columns=list(self.names))
        if self.saved_loads:
            frame.attrs["saved_loads"] = str(self.saved_loads)
        return frame


def _numbers(values: Any, names: tuple[str, ...]) -> Floats:
    """What a masked array hides becomes NaN. A DataFrame with these names is read by them."""
    if hasattr(values, "filled"):
        values = values.astype(float).filled(np.nan)
    elif set(getattr(values, "columns", ())) >= set(names) > set():
        values = values[list(names)]
    return np.asarray(values, dtype=float)
