"""A low-pass filter whose cut-off is raised only for as long as the motion needs it.

One cut-off for a whole record would let in the noise of all its slow parts, for one fast part.
"""

from dataclasses import replace
from itertools import groupby
from typing import NamedTuple, Self

import numpy as np

from brachia.arrays import Floats
from brachia.errors import listed
from brachia.signals.smoothing import Curves, smooth
from brachia.signals.spectrum import LowPass, Raised

_FADE = 0.2  # s; its own accelerations must be slight beside those of what it fades
_SLIGHT = 0.04  # of the RMS acceleration


class Passband(NamedTuple):
    usual: LowPass | None
    """None if the rate is too low to filter."""
    raised: tuple[Raised, ...] = ()

    @property
    def highest(self) -> float | None:
        """The highest cut-off, in Hz."""
        return self.usual and max([self.usual, *(each.lowpass for each in self.raised)]).cutoff

    def near(self, start: float, end: float) -> Self:
        """Without the raised cut-offs that have no bearing on these times."""
        kept = (x for x in self.raised if x.start - _FADE < end and x.end + _FADE > start)
        return self._replace(raised=tuple(kept))

    def needed(self, time: Floats, values: Floats) -> Self:
        """Without the raised cut-offs that hardly change the accelerations of these values.

        A wide swing of a joint gives the bodies' paths harmonics that its angle does not have.
        """
        if not self.raised:
            return self
        usual, *wider = (
            smooth(time, values, each, predict_ends=True) for each in (self.usual, *self._spans())
        )
        kept = []
        for lowpass, curves in zip(self._spans(), wider, strict=True):
            own = curves.derivatives[:, 2]
            squares = np.square([own, own - usual.derivatives[:, 2]]).sum(axis=2)
            for each in (each for each in self.raised if each.lowpass == lowpass):
                rows = slice(*curves.knots.searchsorted(np.clip(each[1:], time[0], time[-1])))
                whole, change = squares[:, rows].sum(axis=1)
                kept += [each] if change > _SLIGHT**2 * whole else []
        return self._replace(raised=tuple(kept))

    def smooth(self, time: Floats, values: Floats, predict_ends: bool) -> Curves:
        curves = smooth(time, values, self.usual, predict_ends=predict_ends)
        for lowpass, spans in self._spans().items():
            wider = smooth(time, values, lowpass, predict_ends=predict_ends)
            curves = _blended(curves, wider, spans)
        return curves

    def in_words(self, start: float, end: float) -> str:
        """The raised cut-offs, the highest first, with their times within these."""
        return listed(
            f"{lowpass.cutoff:g} Hz "
            + (f"from {first:.2f} to {last:.2f} s" if last > first else f"near {first:.2f} s")
            for lowpass, spans in reversed(self._spans().items())
            for first, last in spans.clip(start, end)
        )

    def _spans(self) -> dict[LowPass, Floats]:
        """Each filter's starts and ends, [span, 2], by rising cut-off; joined where they meet."""
        found = {}
        for lowpass, group in groupby(sorted(self.raised), lambda each: each.lowpass):
            starts, ends = np.transpose([each[1:] for each in group])
            is_apart = starts[1:] - ends[:-1] > 2 * _FADE
            found[lowpass] = np.column_stack(
                [starts[np.append(True, is_apart)], ends[np.append(is_apart, True)]]
            )
        return found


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
    starts, ends = spans.T
    nearest = (ends[:-1] + _FADE).searchsorted(time)
    before, after = starts[nearest] - time, time - ends[nearest]
    s = 1 - (np.maximum(before, after) / _FADE).clip(0, 1)
    slope = np.where(before > after, 1, -1) / _FADE
    weight = s**3 * (10 - 15 * s + 6 * s**2)
    return np.array(
        [weight, 30 * (s * (1 - s)) ** 2 * slope, 60 * s * (1 - s) * (1 - 2 * s) * slope**2]
    )
