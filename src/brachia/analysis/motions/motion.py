"""Reads a model's coordinates from a table, and smooths them."""

from dataclasses import dataclass, field, replace
from functools import partial
from math import tau
from typing import Final, Literal

import numpy as np

from brachia.analysis.motions.tilts import Tilt, filtered_tilts
from brachia.arrays import Floats
from brachia.engine.packing.cache import per_model
from brachia.engine.queries.poses import assembled, assembled_motion, default_pose, marker_positions
from brachia.errors import InputError, listed
from brachia.model import Model
from brachia.model.frames import Frame, Marker, vec3
from brachia.model.skeleton import Coordinate, CouplerConstraint
from brachia.signals.bands import USUAL
from brachia.signals.cutoff import CONTEXT, Bandwidth, bandwidth, is_gentle
from brachia.signals.smoothing import Curves, even_spline, find_holes, smooth
from brachia.signals.table import Table
from brachia.signals.timeline import even_times, frames_between

Lowpass = float | Literal["auto"] | None
"""A cut-off in Hz, for OpenSim's filter; "auto", for one that suits the motion; or None."""
DEFAULT_LOWPASS: Final = "auto"

_WRAP = 0.75 * tau  # rad from one row to the next
_WRAP_WITHIN = 0.2  # s; in a longer step, the joint may really have turned so far
_JUMP = 0.02  # rad or m off the line through the rows on either side
_LEVER = 0.5  # m; about as far as a body's centre is from a joint that turns it
_LIGHTEST = 0.003  # of the model's mass; a lighter body does not set the cut-off
_ASIDE = np.array([[1, 1, 1], [-1, -1, 1]]) / np.sqrt(3)  # along no axis that a joint turns about
_NOTICEABLE = 0.01  # rad or m
_FAR_OUTSIDE = 1.0  # rad
_SPLINE_REACH = 25  # knots, over which the effect of a spline's end fades to 1e-9
_MOST_HIDDEN = 0.2  # of the peak torque
_HIDDEN = (
    "The noise would hide a movement like this record's that began or finished within 0.05 s of "
    "its ends. Unless the limb was at rest there, those torques may be off by {:.0%} of the peak."
)
_TOO_ABRUPT = (
    "The motion changes too abruptly near {:.2f} s for its torques to be known: that is a glitch, "
    "an impact, or a movement too fast for its sampling rate. Leave it out (--start, --end), or "
    "state a cut-off (--lowpass) to accept it smoothed."
)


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
    return float(np.fmax.reduce(np.fmax(low - values, values - high)))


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


@dataclass(frozen=True)
class SmoothMotion:
    times: Floats
    """Of the table's rows in the range asked for."""
    curves: Curves
    """One for each of the model's coordinates."""
    lowpass: float | None = None
    """The cut-off that was used, in Hz."""
    notes: tuple[str, ...] = ()
    tilts: tuple[Tilt, ...] = ()
    problems: tuple[str, ...] = ()
    """Where the frames do not tell the accelerations."""

    def at(self, times: Floats) -> Floats:
        """Values, rates and accelerations: [time, order, coordinate]."""
        motion = np.stack(self.curves.motion(times), axis=1)
        for tilt in self.tilts:
            tilt.apply(times, motion)
        return motion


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
    notes = _unwrap(model, time, q) if table.unwrap else ()
    if not isinstance(lowpass, str):
        filtered = partial(smooth, time, lowpass=lowpass)
        tilts = filtered_tilts(model, time, q, filtered)
        return SmoothMotion(times, filtered(q), lowpass, notes, tilts)
    if lowpass != DEFAULT_LOWPASS:
        raise InputError(f'lowpass must be a number, "auto" or None, not {lowpass!r}')
    near = frames_between(time, times[0] - CONTEXT, times[-1] + CONTEXT)
    time, q, offset = even_times(time)[near], q[near], known.start + near.start
    sound = _without_jumps(q, first - offset, last - offset)
    time, q = time[sound], q[sound]
    needs = _bandwidth(model, time, q, (times[0], times[-1]))
    cutoff = needs.passband.highest
    if cutoff and cutoff > USUAL.cutoff:
        notes += (
            f"The motion is too fast for the usual filter at {USUAL.cutoff:g} Hz, so it is "
            f"filtered at {cutoff:g} Hz. --lowpass sets the cut-off.",
        )
    if needs.hidden > _MOST_HIDDEN:
        notes += (_HIDDEN.format(needs.hidden),)
    is_near_end = min(times[0] - time[0], time[-1] - times[-1]) < CONTEXT / 2
    predicts = bool(is_near_end or len(find_holes(time)))
    filtered = partial(needs.passband.smooth, time, predict_ends=predicts)
    tilts = filtered_tilts(model, time, q, filtered)
    problems = () if needs.lost is None else (_TOO_ABRUPT.format(needs.lost),)
    return SmoothMotion(times, filtered(q), cutoff, notes, tilts, problems)


def _unwrap(model: Model, time: Floats, q: Floats) -> tuple[str, ...]:
    """Make continuous, in place, the angles that wrap round by a whole turn. Returns a note."""
    steps = np.diff(q, axis=0)
    wraps = (np.abs(steps) > _WRAP) & (np.diff(time) <= _WRAP_WITHIN)[:, None]
    columns = [i for i in np.flatnonzero(wraps.any(axis=0)) if model.coordinates[i].is_angle]
    for column in columns:
        q[1:, column] -= tau * np.cumsum(np.rint(steps[:, column] / tau) * wraps[:, column])
        turned = (q[:, column] + turn for turn in (0, -tau, tau))
        q[:, column] = min(turned, key=lambda x: max(_overshoot(model.coordinates[column], x), 0))
    names = listed(model.coordinate_names[column] for column in columns)
    return (f"These angles wrap round by a whole turn, and are unwrapped: {names}.",) * bool(
        columns
    )


def _without_jumps(q: Floats, first: int, last: int) -> slice:
    """The rows `first` to `last`, and those around them up to any jump."""
    if last - first < 2 or (first, last) == (0, len(q) - 1):
        return slice(None)
    bends = np.abs(np.diff(q, 2, axis=0))  # about each row but the first and the last
    usual = bends[first : last - 1].max(axis=0)
    jumps = np.flatnonzero((bends > 3 * usual + _JUMP).any(axis=1)) + 1
    return slice(jumps[jumps <= first].max(initial=0), jumps[jumps >= last].min(initial=len(q)) + 1)


def _bandwidth(model: Model, time: Floats, q: Floats, span: tuple[float, float]) -> Bandwidth:
    """By the bodies' motion, since at a shoulder's pole the angles swing while the arm is still."""
    if is_gentle(time, q * [_LEVER if each.is_angle else 1.0 for each in model.coordinates]):
        return Bandwidth()
    points = marker_positions(_with_mass_points(model), q, time)
    return bandwidth(time, points.reshape(len(time), -1, 6) / np.sqrt(2), span)


@per_model
def _with_mass_points(model: Model) -> Model:
    """The model without its loops, which noise has opened, and with two markers on each body.

    They lie beside the centre of mass, at its radius of gyration, and so show the turning too.
    """
    total = sum(body.mass for body in model.bodies)
    markers = tuple(
        Marker(f"{body.name}_{index}", Frame(body.name), vec3(body.mass_center + axis))
        for body in model.bodies
        if body.mass > _LIGHTEST * total
        for index, axis in enumerate(np.sqrt(sum(body.inertia[:3]) / (2 * body.mass)) * _ASIDE)
    )
    couplers = tuple(each for each in model.constraints if isinstance(each, CouplerConstraint))
    return replace(model, constraints=couplers, markers=markers)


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
