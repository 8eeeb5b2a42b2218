"""Fewer points to draw, with every peak still there."""

import numpy as np
from numpy.typing import NDArray

from brachia.arrays import Floats

_FEWEST_DENSE, _MOST_SWINGS, _RANGES = 3000, 100, 60


def telling_rows(values: Floats, limit: int) -> NDArray[np.intp]:
    """About `limit` rows of `values` [row, series]: the ends, and the extremes of each stretch.

    A stretch with missing values keeps one of them, so that no line is drawn across a gap.
    """
    count, series = values.shape
    if count <= limit:
        return np.arange(count)
    stretches = _in_stretches(values, max(limit // (2 * series), 1))
    missing = np.isnan(stretches)
    starts = np.arange(len(stretches))[:, None] * stretches.shape[1]
    lowest = starts + np.where(missing, np.inf, stretches).argmin(axis=1)
    highest = starts + np.where(missing, -np.inf, stretches).argmax(axis=1)
    gaps = (starts + missing.argmax(axis=1))[missing.any(axis=1)]
    return np.unique(np.concatenate([[0, count - 1], lowest.ravel(), highest.ravel(), gaps]))


def path_rows(points: Floats, limit: int) -> NDArray[np.intp]:
    """About `limit` rows of a path: evenly spread, so that curves stay curved, and its breaks."""
    broken = np.isnan(points).any(axis=1)
    edges = np.flatnonzero(np.diff(broken))
    even = np.arange(0, len(points), max(-(-len(points) // limit), 1))
    return np.unique(np.concatenate([even, edges, edges + 1, telling_rows(points, limit // 20)]))


def is_dense(values: Floats) -> bool:
    """Whether a line through the values would swing so often that it became a block of ink."""
    if len(values) < _FEWEST_DENSE:
        return False
    span = np.fmax.reduce(values) - np.fmin.reduce(values)
    return bool(np.nansum(np.abs(np.diff(values))) > _MOST_SWINGS * span)


def stretch_ranges(time: Floats, values: Floats) -> Floats:
    """For each stretch, a row: its middle, and its mean, lowest and highest value."""
    middles, highest = stretch_peaks(time, values, _RANGES)
    stretches = _in_stretches(values, _RANGES, filler=np.nan)
    counts = np.isfinite(stretches).sum(axis=1)
    mean = np.nansum(stretches, axis=1) / np.where(counts, counts, np.nan)
    return np.column_stack([middles, mean, np.fmin.reduce(stretches, axis=1), highest])


def stretch_peaks(time: Floats, values: Floats, limit: int) -> tuple[Floats, Floats]:
    """At most `limit` rows: the middle of each stretch of time, and the highest values in it."""
    if len(time) <= limit:
        return time, values
    times = _in_stretches(time, limit)
    return (times[:, 0] + times[:, -1]) / 2, np.fmax.reduce(_in_stretches(values, limit), axis=1)


def _in_stretches(values: Floats, limit: int, filler: float | None = None) -> Floats:
    """As [stretch, row in it, ...]. The last row, or else `filler`, fills the last stretch."""
    length = -(-len(values) // limit)
    shape = (-len(values) % length, *values.shape[1:])
    filling = np.full(shape, values[-1] if filler is None else filler)
    return np.concatenate([values, filling]).reshape(-1, length, *values.shape[1:])
