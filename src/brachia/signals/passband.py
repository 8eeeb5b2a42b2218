"""A low-pass filter whose cut-off is raised only for as long as the motion needs it.

One cut-off for a whole record would let in the noise of all its slow parts, for one fast part.
"""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from brachia.arrays import Floats
from brachia.signals.smoothing import Curves, smooth
from brachia.signals.spectrum import LowPass, Raised

_FADE = 0.2  # s; its own accelerations must be slight beside those of what it fades


class Passband(NamedTuple):
    usual: LowPass | None
    """None if the rate is too low to filter."""
    raised: tuple[Raised, ...] = ()

    @property
    def highest(self) -> float | None:
        """The highest cut-off, in Hz."""
        return self.usual and max([self.usual, *(each.lowpass for each in self.raised)]).cutoff

    def smooth(self, time: Floats, values: Floats, predict_ends: bool) -> Curves:
        curves = smooth(time, values, self.usual, predict_ends=predict_ends)
        for lowpass in sorted({each.lowpass for each in self.raised}):
            wider = smooth(time, values, lowpass, predict_ends=predict_ends)
            spans = [(each.start, each.end) for each in self.raised if each.lowpass == lowpass]
            curves = _blended(curves, wider, np.array(spans))
        return curves


def _blended(outside: Curves, inside: Curves, spans: Floats) -> Curves:
    """One curve within `spans[span, 2]`, which are in order, and another away from them."""
    weight, rate, bend = _weights(outside.knots, spans)[..., None]
    value, first, second = (inside.derivatives - outside.derivatives).swapaxes(0, 1)
    change = [  # by the product rule
        weight * value,
        weight * first + rate * value,
        weight * second + 2 * rate * first + bend * value,
    ]
    return replace(outside, derivatives=outside.derivatives + np.stack(change, axis=1))


def _weights(time: Floats, spans: Floats) -> Floats:
    """1 within the spans, fading to 0 with the least jerk; and two derivatives: [order, time]."""
    is_apart = spans[1:, 0] - spans[:-1, 1] > 2 * _FADE
    starts, ends = spans[np.append(True, is_apart), 0], spans[np.append(is_apart, True), 1]
    nearest = (ends[:-1] + _FADE).searchsorted(time)
    before, after = starts[nearest] - time, time - ends[nearest]
    s = 1 - (np.maximum(before, after) / _FADE).clip(0, 1)
    slope = np.where(before > after, 1, -1) / _FADE
    weight = s**3 * (10 - 15 * s + 6 * s**2)
    return np.array(
        [weight, 30 * (s * (1 - s)) ** 2 * slope, 60 * s * (1 - s) * (1 - 2 * s) * slope**2]
    )
