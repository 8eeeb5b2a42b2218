"""From markers as a file gives them to `Markers`: metres, distinct names, and NaN in every gap."""

from dataclasses import dataclass

import numpy as np

from brachia.arrays import Bools, Floats
from brachia.errors import InputError, listed
from brachia.formats import labels, limits
from brachia.signals.markers import Markers


@dataclass(frozen=True, eq=False)
class Points:
    """What a reader found. `to_markers` takes over its arrays, so that it needs no copy."""

    time: Floats
    names: list[str]
    positions: Floats
    units: str
    up: str
    notes: list[str]


def to_markers(points: Points, units: str | None, require_units: bool) -> Markers:
    """Put the points in order. `units` stands in for the file's own."""
    limits.check_limit(len(points.names), limits.MOST_MARKERS, "markers")
    notes, positions = points.notes, points.positions
    stated = labels.length_unit(points.units)
    if units := units or stated:
        positions *= labels.metres_per(units)
        units = labels.length_unit(units)
    elif require_units:
        raise InputError("the file states no unit of length; give units (--units mm, cm or m)")
    if stated and stated != units:
        notes.append(f"the file says {stated}, but is read as {units}")
    names = labels.named(points.names)
    _mark_gaps(positions, names, notes)
    unique = labels.distinct(names, notes)
    return Markers(points.time, unique, positions, points.up, units, notes=tuple(notes))


def _mark_gaps(positions: Floats, names: list[str], notes: list[str]) -> None:
    """Put NaN in all three coordinates of each gap, however the file spelled it.

    Some software writes a gap as 0, 0, 0. But a recording can also be centred on one marker, or
    start from it, so a lone marker that stays at the origin, or one that leaves it smoothly, is
    really there.
    """
    x, y, z = positions.transpose(2, 0, 1)
    missing = ~(np.isfinite(x) & np.isfinite(y) & np.isfinite(z))
    zero = (x == 0) & (y == 0) & (z == 0)
    centred = zero.all(axis=0).sum() == 1
    present, blanked = [], []
    for marker in np.flatnonzero(zero.any(axis=0)):
        at_origin = zero[:, marker]
        if centred if at_origin.all() else _passes_origin(positions[:, marker], at_origin):
            present.append(names[marker])
        else:
            missing[:, marker] |= at_origin
            blanked.append(names[marker])
    if present:
        notes.append(f"0, 0, 0 is taken as the true position of {listed(present)}")
    if blanked:
        notes.append(f"0, 0, 0 is taken as a gap in {listed(blanked)}")
    np.copyto(positions, np.nan, where=missing[..., None])


def _passes_origin(track: Floats, at_origin: Bools) -> bool:
    """Whether the steps to and from the origin are like the steps that the marker usually takes."""
    steps = np.abs(np.diff(track, axis=0)).max(axis=1)
    seen = np.isfinite(steps)
    crossing = steps[seen & (at_origin[1:] != at_origin[:-1])]
    others = steps[seen & ~at_origin[1:] & ~at_origin[:-1]]
    return bool(len(crossing) and len(others) and crossing.max() <= 2 * np.quantile(others, 0.9))
