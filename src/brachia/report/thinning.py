"""Fewer points to draw, with every peak still there."""

import numpy as np
from numpy.typing import NDArray

from brachia.arrays import Floats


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


def stretch_peaks(time: Floats, values: Floats, limit: int) -> tuple[Floats, Floats]:
    """At most `limit` rows: the middle of each stretch of time, and the highest values in it."""
    if len(time) <= limit:
        return time, values
    times = _in_stretches(time, limit)
    return (times[:, 0] + times[:, -1]) / 2, np.fmax.reduce(_in_stretches(values, limit), axis=1)


def _in_stretches(values: Floats, limit: int) -> Floats:
    """As [stretch, row in it, ...]. Copies of the last row fill the last stretch."""
    length = -(-len(values) // limit)
    filling = np.repeat(values[-1:], -len(values) % length, axis=0)
    return np.concatenate([values, filling]).reshape(-1, length, *values.shape[1:])
