"""Newton's method or its like, kept within a bracket so that it always converges."""

from math import inf
from typing import NamedTuple

from brachia.engine.jit import kernel

MAX_ITERATIONS = 200


class Search(NamedTuple):
    """A search for where a function, of an argument of order one, rises through zero."""

    x: float
    low: float
    """The greatest argument known to give a negative value, or minus infinity."""
    high: float
    stride: float
    """The size of the last move."""


@kernel
def halley_step(value: float, slope: float, curvature: float) -> float:
    """It is held near Newton's, since on a flat spot it would shrink as it does at a root."""
    square = slope * slope
    return value * slope / (0.5 * max(min(value * curvature, square), -square) - square)


@kernel
def narrow(search: Search, value: float, change: float) -> Search:
    """Make the proposed `change` where it is safe and fast enough. Otherwise bisect, or widen."""
    x = search.x
    low, high = (x, search.high) if value < 0.0 else (search.low, x)
    bounded = high - low < inf
    reach = 0.5 * search.stride if bounded else 1.0 + 3.0 * abs(x)
    target = x + change if value != 0.0 else x
    if not (low <= target <= high and abs(target - x) <= reach):
        target = 0.5 * (low + high) if bounded else x + reach if value < 0.0 else x - reach
    return Search(target, low, high, abs(target - x))
