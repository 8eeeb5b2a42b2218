"""Smooth curves through sampled signals, with their first two derivatives.

The filter and the splines are OpenSim's: a third-order Butterworth run both ways over an odd
reflection of the record, then natural quintic splines. SciPy's signal and interpolation packages
take longer to import than a whole analysis takes to run, so this uses an FFT or a banded solve.
"""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from brachia.arrays import Floats, Ints
from brachia.errors import InputError, listed
from brachia.signals.prediction import continued
from brachia.signals.spectrum import LowPass, filtered, quick_length
from brachia.signals.timeline import STEP

_MARGIN = 24  # reflected samples kept at each end; a spline's end effect fades by 0.43 a sample
_EVEN = 1e-4  # of the interval: time stamps this close to an even grid are taken to lie on it
_AT_KNOT = 1e-8  # s; as files round their times
_SLIGHT, _SLIGHT_SHARE = 1.0, 0.1  # of an acceleration: per s², and as a share of the largest
# The second difference at an end, by two lines through the three next to it.
_TO_END = np.array([[2, -5, 4, -1, 0], [0, 3, -8, 7, -2]])
_MOST_OVERSAMPLING = 4
_BUNCHED = 3  # the ratio of one step to the next, past which a spline magnifies noise
_COINCIDENT = 1e-3  # of the mean interval: samples this close together give no derivative
_LONGEST_BRIDGED = 0.15  # seconds; across a longer hole, a curve would be invented motion
_SUDDEN = 5.5  # times the step before; OpenSim's integrators lengthen theirs by at most 5

# Over an interval of length 1, a quintic is set by its ends: (p0, p0', p0'', p1, p1', p1'').
# Row k gives the coefficient of s**k.
_HERMITE = np.array(
    [
        [1, 0, 0, 0, 0, 0],
        [0, 1, 0, 0, 0, 0],
        [0, 0, 0.5, 0, 0, 0],
        [-10, -6, -1.5, 10, -4, 0.5],
        [15, 8, 1.5, -15, 7, -1],
        [-6, -3, -0.5, 6, -3, 0.5],
    ]
)
_DIFFERENTIATE = np.diag(np.arange(1.0, 6), k=1)
_BASES = (_HERMITE, _DIFFERENTIATE @ _HERMITE, _DIFFERENTIATE @ _DIFFERENTIATE @ _HERMITE)


@dataclass(frozen=True, eq=False)
class Curves:
    """Quintic splines on shared knots, one for each column."""

    knots: Floats
    """Seconds, [knot]."""
    derivatives: Floats
    """Value, first and second derivative at each knot, [knot, 3, column]."""
    spans: tuple[tuple[float, float], ...] = ()
    """For a record with holes, the start and end of each part. There is no curve between them."""

    def __call__(self, times: ArrayLike, derivative: int = 0) -> Floats:
        """The value, or the first or second derivative, [time, column]."""
        return self._evaluate(times, (derivative,))[0]

    def motion(self, times: ArrayLike) -> tuple[Floats, Floats, Floats]:
        """The value and both derivatives, each [time, column]."""
        value, first, second = self._evaluate(times, (0, 1, 2))
        return value, first, second

    def _evaluate(self, times: ArrayLike, orders: tuple[int, ...]) -> list[Floats]:
        shape = (*np.shape(times), self.derivatives.shape[2])
        times = np.asarray(times, dtype=float).ravel()
        if self.spans:
            self._refuse_holes(times)
        first = int(self.knots.searchsorted(times[0] - _AT_KNOT)) if len(times) else 0
        knots = self.knots[first : first + len(times)]
        if 0 < len(knots) == len(times) and np.abs(knots - times).max() < _AT_KNOT:
            rows = self.derivatives[first : first + len(times)]
            return [rows[:, order].reshape(shape).copy() for order in orders]
        interval = self.knots[1:-1].searchsorted(times, side="right")
        start = self.knots[interval]
        length = (self.knots[interval + 1] - start)[:, None]
        ends = self.derivatives[interval[:, None] + (0, 1)].reshape(len(times), 6, shape[-1])
        powers = np.vander((times - start) / length[:, 0], 6, increasing=True)
        scales = np.tile(np.vander(length[:, 0], 3, increasing=True), 2)
        weights = ((powers @ _BASES[order]) * scales / length**order for order in orders)
        return [(weight[:, None] @ ends).reshape(shape) for weight in weights]

    def _refuse_holes(self, times: Floats) -> None:
        starts, ends = np.transpose(self.spans)
        outside = (starts - STEP).searchsorted(times) == (ends + STEP).searchsorted(times)
        if outside.any():
            parts = listed(f"{start:g} to {end:g} s" for start, end in self.spans)
            raise InputError(
                f"the motion has too few frames around {times[outside][0]:g} s; "
                f"choose a range (--start, --end) within one of: {parts}"
            )


def smooth(
    time: Floats, values: Floats, lowpass: float | LowPass | None, *, predict_ends: bool = False
) -> Curves:
    """Curves through `values[row, column]`, low-passed at `lowpass` Hz unless that is None.

    With `predict_ends`, the filter sees the record's likely continuation and not its reflection.
    """
    if not np.isfinite(values).all():
        row = np.argmin(np.isfinite(values).all(axis=1))
        raise InputError(f"the motion has no value at {time[row]:g} s, so it cannot be smoothed")
    if not isinstance(lowpass, LowPass | None):
        if not lowpass > 0:
            raise InputError(
                f"the low-pass cut-off (--lowpass) must be above 0 Hz, not {lowpass:g}"
            )
        lowpass = LowPass(lowpass)
    parts = list(unbroken_parts(time, values))
    if not parts:
        raise InputError("the motion has too few frames between its holes to be smoothed")
    curves = [_smooth_part(*part, lowpass, predict_ends) for part in parts]
    if not len(find_holes(time)):
        return curves[0]
    return _joined(curves, tuple((times[0], times[-1]) for times, _ in parts))


def even_spline(knots: Floats, values: Floats) -> Curves:
    """Through evenly spaced values, by an FFT. Away from its ends it is the natural spline."""
    return _on_knots(knots, filtered(quick_length(values), LowPass(np.inf), 1.0, 0, len(knots)))


def _on_knots(knots: Floats, per_row: Floats) -> Curves:
    interval = (knots[-1] - knots[0]) / (len(knots) - 1)
    return Curves(knots, per_row / [[1], [interval], [interval**2]])


def _smooth_part(
    time: Floats, values: Floats, lowpass: LowPass | None, predict_ends: bool
) -> Curves:
    if len(time) < 3:
        return _straight_line(time, values)
    if lowpass is None:
        return _natural_spline(time, values)
    return _low_passed(time, values, lowpass, predict_ends)


def unbroken_parts(time: Floats, values: Floats) -> Iterator[tuple[Floats, Floats]]:
    """The record between its holes, without samples too close together to give a derivative."""
    steps = time[1:] - time[:-1]
    if len(steps) < 2 or steps.max() <= _SUDDEN * steps.min():
        yield time, values
    elif len(holes := find_holes(time)):
        for part in zip(np.split(time, holes + 1), np.split(values, holes + 1), strict=True):
            if len(part[0]) > 2:
                yield from unbroken_parts(*part)
    else:
        distinct = np.append(steps > _COINCIDENT * steps.mean(), True)
        yield time[distinct], values[distinct]


def find_holes(time: Floats) -> Ints:
    """The steps in which frames were lost. An integrator's can be long too, but grow gradually."""
    if len(steps := np.diff(time)) < 2 or steps.max() <= _LONGEST_BRIDGED:
        return np.zeros(0, np.int64)
    before = np.append(steps[1], steps[:-1])
    sudden = steps > _SUDDEN * np.maximum(before, np.median(steps))
    return np.flatnonzero(sudden & (steps > _LONGEST_BRIDGED))


def _joined(parts: list[Curves], spans: tuple[tuple[float, float], ...]) -> Curves:
    """Each part's curves within its span, with holes between them."""
    knots, derivatives = [], []
    for curves, (start, end) in zip(parts, spans, strict=True):
        inside = (curves.knots >= start - STEP) & (curves.knots <= end + STEP)
        knots.append(curves.knots[inside])
        derivatives.append(curves.derivatives[inside])
    return Curves(np.concatenate(knots), np.concatenate(derivatives), spans)


def _straight_line(time: Floats, values: Floats) -> Curves:
    duration = time[-1] - time[0] or 1.0
    derivatives = np.zeros((2, 3, values.shape[1]))
    derivatives[:, 0] = values[[0, -1]]
    derivatives[:, 1] = (values[-1] - values[0]) / duration
    return Curves(np.array([time[0], time[0] + duration]), derivatives)


def _low_passed(time: Floats, values: Floats, lowpass: LowPass, predict_ends: bool) -> Curves:
    """On evenly spaced knots, which reach a little past both ends of the record."""
    nyquist = 0.5 * (len(time) - 1) / (time[-1] - time[0])
    if (cutoff := lowpass.cutoff) >= nyquist:
        raise InputError(
            f"the low-pass cut-off (--lowpass) of {cutoff:g} Hz must be below {nyquist:.4g} Hz, "
            "half the sampling rate"
        )
    values = evenly_spaced(time, values)
    interval = (time[-1] - time[0]) / (len(values) - 1)
    knots, added = time[0] + np.arange(-_MARGIN, len(values) + _MARGIN) * interval, 0
    if predict_ends and not _ends_at_rest(values, interval):
        values, added = continued(values, 1 / (cutoff * interval))
        values = quick_length(values)
    first = added - _MARGIN
    return _on_knots(knots, filtered(values, lowpass, interval, first, first + len(knots)))


def _ends_at_rest(values: Floats, interval: float) -> bool:
    """Whether even the raw samples show that a reflection is right, as they can without noise."""
    if len(values) < 5:
        return True
    ends = np.abs(_TO_END @ np.array([values[:5], values[:-6:-1]])).max()
    if ends > _SLIGHT * interval**2:
        return False
    return bool(ends <= _SLIGHT_SHARE * np.abs(values[2:] - 2 * values[1:-1] + values[:-2]).max())


def evenly_spaced(time: Floats, values: Floats) -> Floats:
    """The values on an even grid over the same span, fine enough to miss no sample."""
    duration, count = time[-1] - time[0], len(time) - 1
    grid = time[0] + np.arange(count + 1) * (duration / count)
    if np.abs(time - grid).max() < _EVEN * duration / count:
        return values
    steps = np.diff(time)
    count = min(round(duration / steps.min()), _MOST_OVERSAMPLING * count)
    is_bunched = (np.abs(np.diff(np.log(steps))) > np.log(_BUNCHED)).any()
    curves = _taut_curves(time, values) if is_bunched else _natural_spline(time, values)
    return curves(np.linspace(time[0], time[-1], count + 1))


def _taut_curves(time: Floats, values: Floats) -> Curves:
    """Through the samples, with each knot's derivatives from a parabola through it and two others.

    A spline takes the noise between two close samples for a steep slope, and swings wide over the
    next long step. So the two others lie about as far away as the longer step beside the knot.
    """
    steps = np.diff(time)
    reach = np.maximum(np.append(steps, 0), np.append(0, steps)) / 2
    before = (time.searchsorted(time - reach, side="right") - 1).clip(min=0)
    after = time.searchsorted(time + reach).clip(max=len(time) - 1)
    back, ahead = (time - time[before])[:, None], (time[after] - time)[:, None]
    is_inner = (back > reach[:, None] / 2) & (ahead > reach[:, None] / 2)
    slope = (values[after] - values[before]) / (back + ahead)
    bend = (values - values[before] - slope * back) / np.where(is_inner, -back * ahead, np.inf)
    return Curves(time, np.stack([values, slope + bend * (back - ahead), 2 * bend], axis=1))


def _natural_spline(time: Floats, values: Floats) -> Curves:
    """The curve through the samples with the least squared jerk.

    The unknowns are the first and second derivative at each knot, in turn. The integral of jerk
    squared is a quadratic in them that couples only neighbouring knots.
    """
    from scipy.linalg.lapack import dpbsv

    rate = 1 / (time[1:] - time[:-1])
    square, cube = rate**2, rate**3
    bands = np.zeros((len(time), 2, 4))  # [knot, unknown, distance below the diagonal]
    bands[:-1, 0] = np.array([192 * cube, 36 * square, 168 * cube, -24 * square]).T
    bands[:-1, 1, :3] = np.array([9 * rate, 24 * square, -3 * rate]).T
    bands[1:, 0, 0] += 192 * cube
    bands[1:, 0, 1] -= 36 * square
    bands[1:, 1, 0] += 9 * rate

    rise = (values[1:] - values[:-1]).T * cube
    on_first, on_second = 360 * rate * rise, 60 * rise
    load = np.zeros((values.shape[1], len(time), 2))
    load[:, :-1, 0] = on_first
    load[:, :-1, 1] = on_second
    load[:, 1:, 0] += on_first
    load[:, 1:, 1] -= on_second

    unknowns = 2 * len(time)
    _, solution, failed = dpbsv(bands.reshape(-1, 4).T, load.reshape(-1, unknowns).T, lower=1)
    if failed:
        raise InputError("the time stamps are too uneven to fit a smooth curve through")
    derivatives = np.empty((len(time), 3, values.shape[1]))
    derivatives[:, 0] = values
    derivatives[:, 1:] = solution.reshape(len(time), 2, values.shape[1])
    return Curves(time, derivatives)
