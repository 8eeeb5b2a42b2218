"""Reads a model's coordinates from a table, and smooths them."""

from dataclasses import dataclass, field, replace
from functools import partial
from math import tau
from typing import Final, Literal

import numpy as np

from brachia.analysis.motions.automatic import suitably_smoothed
from brachia.analysis.motions.glitches import without_faults
from brachia.analysis.motions.smoothed import SmoothMotion
from brachia.analysis.motions.tilts import filtered_tilts
from brachia.analysis.motions.turns import unwrap
from brachia.arrays import Floats
from brachia.engine.queries.poses import assembled, assembled_motion, default_pose
from brachia.errors import InputError, listed
from brachia.model import Model
from brachia.model.skeleton import Coordinate, CouplerConstraint
from brachia.signals.smoothing import even_spline, smooth
from brachia.signals.table import Table
from brachia.signals.timeline import frames_between

Lowpass = float | Literal["auto"] | None
"""A cut-off in Hz, for OpenSim's filter; "auto", for one that suits the motion; or None."""
DEFAULT_LOWPASS: Final = "auto"

_NOTICEABLE = 0.01  # rad or m
_FAR_OUTSIDE = 1.0  # rad
_CODE = 900.0  # outside the range, in either unit; a number further off stands for a missing value
_SPLINE_REACH = 25  # knots, over which the effect of a spline's end fades to 1e-9


def find_column(table: Table, name: str, state: str = "value") -> int | None:
    """The column for one state of a coordinate or muscle, under any name OpenSim has given it."""
    old_names = {"value": [name], "speed": [f"{name}_u"]}.get(state, [f"{name}.{state}"])
    for fold in (str, str.casefold):
        wanted, ending = [fold(old) for old in old_names], fold(f"/{name}/{state}")
        for column, label in enumerate(map(fold, table.names)):
            if label in wanted or f"/{label}".endswith(ending):
                return column
    return None


def radians_per_unit(model: Model, table: Table) -> Floats:
    """What to multiply each coordinate's column by, for radians and metres.

    OpenSim 4 leaves some angles in radians in a file of degrees, and OpenSim 3 did not. Such a
    column is in degrees only if it would otherwise lie far outside its range.
    """
    found = [(each, find_column(table, each.name)) for each in model.coordinates if each.is_angle]
    angles = [(each, table.values[:, column]) for each, column in found if column is not None]
    if not _is_in_degrees(table, angles):
        return np.ones(len(model.coordinates))
    far = {each.name for each, values in angles if _overshoot(each, values) > _FAR_OUTSIDE}
    degrees = [c.is_angle and (not c.always_radians or c.name in far) for c in model.coordinates]
    return np.where(degrees, np.pi / 180, 1.0)


def _is_in_degrees(table: Table, angles: list[tuple[Coordinate, Floats]]) -> bool:
    """From its header and the coordinates' ranges."""
    wild = [each.name for each, values in angles if _overshoot(each, values) > tau]
    if table.in_degrees or (table.in_degrees is None and table.source and wild):
        return True
    if wild:
        raise InputError(
            f"{table.label} should be in radians, but {wild[0]} lies more than a turn outside "
            "its range; if it is in degrees, say so (--angles degrees, or Table.in_degrees)"
        )
    if table.in_degrees is None and table.source and any(values.any() for _, values in angles):
        raise InputError(
            f"{table.label} does not say whether its angles are in degrees or radians, and both "
            "fit the model; say which (--angles, or Table.in_degrees)"
        )
    return False


def _overshoot(coordinate: Coordinate, values: Floats) -> float:
    low, high = coordinate.range
    outside = np.fmax(low - values, values - high)
    return float(outside.max(initial=-np.inf, where=outside < _CODE))


def angles_in_radians(model: Model, table: Table) -> dict[str, Floats]:
    """Those of the model's coordinates that the table holds, in radians and metres."""
    factors = radians_per_unit(model, table)
    return {
        coordinate.name: table.values[:, column] * factor
        for coordinate, factor in zip(model.coordinates, factors, strict=True)
        if (column := find_column(table, coordinate.name)) is not None
    }


def coordinate_values(model: Model, table: Table) -> Floats:
    """Every coordinate, [row, coordinate]. Only those that are not free may be left out."""
    found = angles_in_radians(model, table)
    coupled = {c.dependent for c in model.constraints if isinstance(c, CouplerConstraint)}
    missing = [
        each.name
        for each in model.coordinates
        if not (each.name in found or each.locked or each.prescribed or each.name in coupled)
    ]
    if missing:
        raise InputError(
            f"{table.label} has no column for {listed(missing)}; it has: {listed(table.names)}"
        )
    q = np.tile(default_pose(model), (len(table), 1))
    for index, name in enumerate(model.coordinate_names):
        if name in found:
            q[:, index] = found[name]
    if absent := [i for i, name in enumerate(model.coordinate_names) if name not in found]:
        rows = np.flatnonzero(np.isfinite(q).all(axis=1))
        q[rows[:, None], absent] = assembled(model, q[rows], table.time[rows])[:, absent]
    return q


@dataclass(frozen=True, eq=False, repr=False)
class SharedMotion(Table):
    """A motion that nothing will change, so that the stages of a job need smooth it only once."""

    smoothed: dict[object, SmoothMotion] = field(default_factory=dict, init=False)


def smooth_motion(
    model: Model, table: Table, lowpass: Lowpass, start: float | None, end: float | None
) -> SmoothMotion:
    if not isinstance(table, SharedMotion):
        return _smooth_motion(model, table, lowpass, start, end)
    if (key := (model.coordinates, lowpass, start, end)) not in table.smoothed:
        table.smoothed[key] = _smooth_motion(model, table, lowpass, start, end)
    return table.smoothed[key]


def _smooth_motion(
    model: Model, table: Table, lowpass: Lowpass, start: float | None, end: float | None
) -> SmoothMotion:
    """The filter sees as much of the record around the range as has no gap."""
    q, rows = coordinate_values(model, table), frames_between(table.time, start, end)
    first, last = range(len(table))[rows][0], range(len(table))[rows][-1]
    gaps = np.flatnonzero(~np.isfinite(q).all(axis=1))
    if len(inside := gaps[(gaps >= first) & (gaps <= last)]):
        names = np.compress(~np.isfinite(q[inside]).all(axis=0), model.coordinate_names)
        raise InputError(
            f"{table.label} leaves {listed(names)} undetermined between "
            f"{table.time[inside[0]]:g} and {table.time[inside[-1]]:g} s; "
            "choose a range without them (--start, --end)"
        )
    known = slice(gaps[gaps < first].max(initial=-1) + 1, gaps[gaps > last].min(initial=len(q)))
    time, q, times = table.time[known], q[known], table.time[rows]
    notes = unwrap(model, time, q) if table.repair else ()
    if not isinstance(lowpass, str):
        span = times[0], times[-1]
        sound = without_faults(model, time, q, span) if table.repair else slice(None)
        filtered = partial(smooth, time[sound], lowpass=lowpass)
        tilts = filtered_tilts(model, time[sound], q[sound], filtered)
        return SmoothMotion(times, filtered(q[sound]), lowpass, notes, tilts)
    if lowpass != DEFAULT_LOWPASS:
        raise InputError(f'lowpass must be a number, "auto" or None, not {lowpass!r}')
    smoothed = suitably_smoothed(model, time, q, times, table.repair)
    return replace(smoothed, notes=notes + smoothed.notes)


def motion_table(model: Model, times: Floats, q: Floats) -> Table:
    angles = frozenset(each.name for each in model.coordinates if each.is_angle)
    kept = frozenset(each.name for each in model.coordinates if each.always_radians)
    return Table(times, model.coordinate_names, q, False, angles, always_radians=kept)


def constrained_motion(model: Model, motion: SmoothMotion) -> tuple[SmoothMotion, tuple[str, ...]]:
    """The nearest motion that the model can make, with its notes and one if it is far off.

    Filtering opens closed loops a little, even where the motion came from this model.
    """
    if not (model.constraints or any(c.locked or c.prescribed for c in model.coordinates)):
        return motion, motion.notes
    first, last = motion.curves.knots.searchsorted(motion.times[[0, -1]])
    near = slice(max(first - _SPLINE_REACH, 0), last + _SPLINE_REACH)
    knots, given = motion.curves.knots[near], motion.curves.derivatives[near, 0]
    possible = assembled_motion(model, given, knots)
    inside = (knots >= motion.times[0]) & (knots <= motion.times[-1])
    moved = np.abs(possible - given)[inside].max(axis=0, initial=0.0) > _NOTICEABLE
    names = listed(np.compress(moved, model.coordinate_names))
    note = f"The model's locks and constraints override the motion of {names}."
    notes = motion.notes + (note,) * bool(moved.any())
    is_even = motion.lowpass and not motion.curves.spans and len(knots) > _SPLINE_REACH
    curves = even_spline(knots, possible) if is_even else smooth(knots, possible, None)
    return replace(motion, curves=curves, notes=notes), notes
