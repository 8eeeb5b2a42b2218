"""Finds an end of a record at which the torques cannot be known.

With frames on one side only, part of a glitch looks just like part of a very fast movement.
"""

import numpy as np

from brachia.analysis.motions.mass_points import mass_points
from brachia.arrays import Floats
from brachia.model import Model
from brachia.signals.passband import Passband
from brachia.signals.smoothing import Curves
from brachia.signals.tracks import lengths_of

_END = 0.15  # s
_LEAST_MISS = 0.004  # m
_USUAL, _ABOVE_USUAL = 0.9, 4.5  # a quantile of the other frames' misses; and times that
_ABOVE_LARGEST = 1.25  # times the other frames' largest acceleration


def unknown_end(
    model: Model,
    time: Floats,
    given: Floats,
    filtered: Curves,
    passband: Passband,
    span: tuple[float, float],
) -> float | None:
    """The time of one within `span`. The `given` coordinates are [frame, coordinate]."""
    sides = np.array([time < time[0] + _END, time > time[-1] - _END])
    within, sides = ~(sides[0] | sides[1]), sides & (time >= span[0]) & (time <= span[1])
    if within.sum() < 3 or not (rows := sides[0] | sides[1]).any():
        return None
    misses = np.zeros(len(time))
    misses[rows] = _misses(model, time[rows], given[rows], filtered)
    for frames, end in zip(sides, map(float, time[[0, -1]]), strict=True):
        if (miss := misses[frames].max(initial=0)) > _LEAST_MISS:
            others = _misses(model, time[within], given[within], filtered)
            if miss > _ABOVE_USUAL * np.quantile(others, _USUAL):
                return end
        if frames.any() and passband.near(end, end).raised:
            points = mass_points(model, time, filtered(time))
            bends = np.pad(lengths_of(np.diff(points, 2, axis=0)).max(axis=1), 1)
            if bends[frames].max() > _ABOVE_LARGEST * bends[within].max():
                return end
    return None


def _misses(model: Model, time: Floats, given: Floats, filtered: Curves) -> Floats:
    """How far the filter moves the masses, at most, in each frame."""
    points = mass_points(model, np.tile(time, 2), np.concatenate([given, filtered(time)]))
    return np.asarray(lengths_of(points[: len(time)] - points[len(time) :]).max(axis=1, initial=0))
