"""From markers as a file gives them to `Markers`: metres, distinct names, and NaN in every gap."""

from dataclasses import dataclass

import numpy as np

from brachia.arrays import Bools, Floats
from brachia.errors import InputError, listed
from brachia.formats import labels, limits
from brachia.signals.markers import Markers
from brachia.signals.timeline import Event, duplicated_rows

_NOISE = 1e-3  # metres
_NEIGHBOURHOOD = 0.5  # metres; longer than an upper arm, shorter than its height above the floor


@dataclass(frozen=True, eq=False)
class Points:
    """What a reader found. `to_markers` takes over its arrays, so that it needs no copy."""

    time: Floats
    names: list[str]
    positions: Floats
    units: str
    up: str
    notes: list[str]
    events: tuple[Event, ...] = ()


def to_markers(points: Points, units: str | None, require_units: bool, repair: bool) -> Markers:
    """Put the points in order. `units` stands in for the file's own."""
    limits.check_limit(len(points.names), limits.MOST_MARKERS, "markers")
    notes, time, positions = points.notes, points.time, points.positions
    if repair and len(duplicates := duplicated_rows(time, positions)):
        notes.append(
            f"duplicated rows are left out at {listed(f'{t:g} s' for t in time[duplicates])}"
        )
        time, positions = np.delete(time, duplicates), np.delete(positions, duplicates, axis=0)
    stated = labels.length_unit(points.units)
    if units := units or stated:
        positions *= labels.metres_per(units)
        units = labels.length_unit(units)
    elif any(letter.isalpha() or letter in "°%" for letter in points.units):
        raise InputError(
            f"the positions are in {points.units!r}, which is no unit of length; "
            "if they are lengths, give units (--units mm, cm or m)"
        )
    elif require_units:
        raise InputError("the file states no unit of length; give units (--units mm, cm or m)")
    if stated and stated != units:
        notes.append(f"the file says {stated}, but is read as {units}")
    names = labels.named(points.names)
    _mark_gaps(positions, names, _NEIGHBOURHOOD if units else np.inf, notes)
    unique = labels.distinct(names, notes)
    return Markers(
        time, unique, positions, points.up, units, notes=tuple(notes), events=points.events
    )


def _mark_gaps(positions: Floats, names: list[str], near: float, notes: list[str]) -> None:
    """Put NaN in all three coordinates of each gap, however the file spelled it.

    Some software writes a gap as 0, 0, 0. But a recording can also be centred on one marker, or
    on where one started, and then that marker is really there.
    """
    x, y, z = positions.transpose(2, 0, 1)
    missing = ~(np.isfinite(x) & np.isfinite(y) & np.isfinite(z))
    zero = (x == 0) & (y == 0) & (z == 0)
    suspects = np.flatnonzero(zero.any(axis=0))
    present, blanked = [], []
    # In a centred recording, the zeros pass from one label to another while those are exchanged.
    is_passed_on = len(suspects) > 1 and _pass_on_origin(positions, zero, near)
    for marker in suspects.tolist():
        at_origin = zero[:, marker]
        if is_passed_on:
            real = True
        elif (at_origin | missing[:, marker]).all():
            real = len(suspects) == 1 and _surround_origin(positions, marker, near)
        else:
            real = _passes_origin(positions[:, marker], at_origin)
        if real:
            present.append(names[marker])
        else:
            missing[:, marker] |= at_origin
            blanked.append(names[marker])
    if present:
        notes.append(f"0, 0, 0 is taken as the true position of {listed(present)}")
    if blanked:
        notes.append(f"0, 0, 0 is taken as a gap in {listed(blanked)}")
    np.copyto(positions, np.nan, where=missing[..., None])


def _surround_origin(positions: Floats, centre: int, near: float) -> bool:
    """Whether another marker is usually near the origin, as a neighbour on the body would be."""
    frames = positions[:: max(1, len(positions) // 100)]
    distances = np.linalg.norm(np.delete(frames, centre, axis=1), axis=2)
    return bool((distances < near).any(axis=1).mean() > 0.5)


def _pass_on_origin(positions: Floats, zero: Bools, near: float) -> bool:
    """Whether one marker is always there, and each that gives it up takes its successor's place."""
    if (zero.sum(axis=1) != 1).any():
        return False
    holders = zero.argmax(axis=1)
    rows = np.flatnonzero(np.diff(holders))
    left, taken = positions[rows, holders[rows + 1]], positions[rows + 1, holders[rows]]
    distances = np.linalg.norm(left, axis=1)
    is_exchange = np.linalg.norm(left - taken, axis=1) < distances / 4
    return bool((is_exchange & (distances < near)).all())


def _passes_origin(track: Floats, at_origin: Bools) -> bool:
    """Whether the steps to and from the origin are like the steps that the marker usually takes."""
    steps = np.abs(np.diff(track, axis=0)).max(axis=1)
    seen = np.isfinite(steps)
    crossing = steps[seen & (at_origin[1:] != at_origin[:-1])]
    others = steps[seen & ~at_origin[1:] & ~at_origin[:-1]]
    usual = np.quantile(others, 0.9) if len(others) else 0
    return bool(len(crossing) and crossing.max() <= 2 * usual + _NOISE)
