"""Marker positions over time."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from os import PathLike
from pathlib import Path
from typing import Self

import numpy as np

from brachia.arrays import Floats
from brachia.errors import InputError, unknown_name
from brachia.signals.timeline import Event, check_axes, columns_of, frames_between

AXES = ("x", "y", "z")
VERTICALS = (*AXES, "-x", "-y", "-z")


@dataclass(frozen=True, eq=False, repr=False)
class Markers:
    """A recording of named points in the laboratory's frame."""

    time: Floats
    """Seconds, [frame]."""
    names: tuple[str, ...]
    positions: Floats
    """Metres, [frame, marker, 3]; NaN in a gap."""
    up: str = "y"
    """The axis that points up, such as "z" or "-y". Files do not state it, so a reader gives its
    format's usual one."""
    units: str | None = "m"
    """The unit the file used. None if it stated none, and its numbers were taken as they stood."""
    source: Path | None = None
    """The file this was read from."""
    notes: tuple[str, ...] = ()
    """What the reader noticed and put right."""
    events: tuple[Event, ...] = ()
    """The named times that the file holds, earliest first."""

    def __post_init__(self) -> None:
        object.__setattr__(self, "time", np.asarray(self.time, dtype=float))
        object.__setattr__(self, "names", tuple(self.names))
        object.__setattr__(self, "positions", _unmasked(self.positions))
        check_axes(self.time, self.names)
        _axis(self.up)
        shape = (len(self.time), len(self.names), 3)
        if self.positions.shape != shape:
            raise InputError(f"the positions must have shape {shape}, not {self.positions.shape}")

    def __len__(self) -> int:
        return len(self.time)

    def __contains__(self, name: object) -> bool:
        return name in self.names

    def __getitem__(self, name: str) -> Floats:
        return self.positions[:, columns_of("marker", [name], self.names)[0]]

    def __repr__(self) -> str:
        span = f"{self.time[0]:g} to {self.time[-1]:g} s"
        return f"<Markers: {len(self)} frames × {len(self.names)} markers, {span}>"

    @property
    def label(self) -> str:
        """What to call this recording in a message."""
        return self.source.name if self.source else "the recording"

    def select(self, names: Iterable[str]) -> Self:
        """Only these markers, in this order."""
        names = tuple(names)
        columns = columns_of("marker", names, self.names)
        if names == self.names:
            return self
        return replace(self, names=names, positions=self.positions.take(columns, axis=1))

    def between(self, start: float | None = None, end: float | None = None) -> Self:
        """The frames from `start` to `end` seconds, both included. None leaves that end open."""
        if start is None and end is None:
            return self
        frames = frames_between(self.time, start, end)
        return replace(self, time=self.time[frames], positions=self.positions[frames])

    def renamed(self, mapping: Mapping[str, str]) -> Self:
        """With each marker named in `mapping` under its new name."""
        columns_of("marker", mapping, self.names)
        return replace(self, names=tuple(mapping.get(name, name) for name in self.names))

    def with_up(self, up: str) -> Self:
        """Turned so that the vertical lies along `up`.

        From z to y this is OpenSim's usual −90° about x: (x, y, z) becomes (x, z, −y). From −y to
        y it is a half turn about x.
        """
        if up == self.up:
            return self
        (old, old_sign), (new, new_sign) = _axis(self.up), _axis(up)
        positions, sign = self.positions.copy(), old_sign * new_sign
        if old == new:
            positions[..., [new, _lateral(up)]] *= -1
        else:
            positions[..., new] = sign * self.positions[..., old]
            positions[..., old] = -sign * self.positions[..., new]
        return replace(self, positions=positions, up=up)

    def mirrored(self) -> Self:
        """Reflected in a vertical plane, so that a left arm becomes a right arm.

        With y up, z changes sign, which swaps an OpenSim model's left and right.
        """
        signs = np.ones(3)
        signs[_lateral(self.up)] = -1
        return replace(self, positions=self.positions * signs)

    def write(self, path: str | PathLike[str]) -> None:
        """Save as .trc, .csv or .c3d, with the axes as they are."""
        from brachia.formats.recordings import write_markers

        write_markers(self, Path(path))


def _unmasked(positions: Floats) -> Floats:
    """A masked array's hidden points become gaps."""
    if isinstance(positions, list | tuple) and any(hasattr(each, "mask") for each in positions):
        positions = np.ma.stack(positions)
    values = np.asarray(positions, dtype=float)
    if hasattr(positions, "mask") and (mask := np.asarray(positions.mask)).any():
        return np.where(mask.any(axis=-1, keepdims=True), np.nan, values)
    return values


def _axis(vertical: str) -> tuple[int, int]:
    """Its index and its sign."""
    if vertical not in VERTICALS:
        raise unknown_name("vertical axis", vertical, VERTICALS)
    return AXES.index(vertical[-1]), -1 if vertical[0] == "-" else 1


def _lateral(vertical: str) -> int:
    return AXES.index("y" if vertical[-1] == "z" else "z")
