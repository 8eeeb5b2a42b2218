"""Angles that were written within one turn, as from -180 to 180° or from 0 to 360°."""

from math import tau

import numpy as np

from brachia.arrays import Floats
from brachia.errors import listed
from brachia.model import Model
from brachia.model.skeleton import Coordinate

_WRAP = 0.25 * tau  # rad by which the step from one row to the next may differ from a whole turn
_WRAP_WITHIN = 0.2  # s; in a longer step, the joint may really have turned so far
_NEARER = np.radians(30.0)  # to its range, that a whole turn must bring an angle that never wraps


def unwrap(model: Model, time: Floats, q: Floats) -> tuple[str, ...]:
    """Make continuous, in place, the angles that wrap round by a whole turn. Returns a note.

    One that never crosses the seam, such as 340° for -20°, is turned back into its range too:
    limits and moving path points are functions of the angle that do not repeat with each turn.
    """
    low, high = np.reshape([each.range for each in model.coordinates], (-1, 2)).T
    columns = np.ascontiguousarray(q.T)
    least, most = np.fmin.reduce(columns, axis=1), np.fmax.reduce(columns, axis=1)
    is_outside = (least < low - _NEARER) | (most > high + _NEARER)
    if not (is_outside | (most - least > tau - _WRAP)).any():
        return ()
    if not len(rows := np.flatnonzero(np.isfinite(q).all(axis=1))):
        return ()
    steps, names = np.diff(q[rows], axis=0), []
    is_turn = np.abs(np.abs(steps) - tau) < _WRAP
    wraps = is_turn & (np.diff(time[rows]) <= _WRAP_WITHIN)[:, None]
    for column in np.flatnonzero(wraps.any(axis=0) | is_outside).tolist():
        coordinate, given = model.coordinates[column], q[rows, column]
        if not coordinate.is_angle:
            continue
        turns = np.append(0.0, np.cumsum(np.rint(steps[:, column] / tau) * wraps[:, column]))
        # Across a hole in the record, each side finds its own turn.
        holes = np.flatnonzero(is_turn[:, column] & ~wraps[:, column]) + 1
        is_one_turn, has_wraps = np.abs(given).max() <= tau, bool(wraps[:, column].any())
        if not (is_one_turn or has_wraps):
            continue
        parts = np.split(given - tau * turns, holes if is_one_turn else [])
        q[rows, column] = np.concatenate([_nearest(coordinate, x, has_wraps) for x in parts])
        if (q[rows, column] != given).any():
            names.append(coordinate.name)
    note = f"These angles wrap round by a whole turn, and are unwrapped: {listed(names)}."
    return (note,) * bool(names)


def _nearest(coordinate: Coordinate, angles: Floats, has_wraps: bool) -> Floats:
    """The same angles, or those a turn away if they lie nearer the coordinate's range."""
    low, high = coordinate.range

    def overshoot(values: Floats) -> float:
        return float(max(low - values.min(), values.max() - high, 0.0))

    turned = min((angles - tau, angles + tau), key=overshoot)
    if has_wraps:
        return turned if overshoot(turned) < overshoot(angles) else angles
    return turned if overshoot(turned) < min(overshoot(angles) - _NEARER, _NEARER) else angles
