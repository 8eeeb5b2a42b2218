"""The low-pass cut-off that a motion needs: 6 Hz, unless it has real content above that.

Both kinds of content are read from short-time spectra of the bodies' accelerations. The spectrum of
a fast movement falls off, while that of a step rises with the frequency, and those of noise and
spikes rise faster still. A tremor is a narrow peak. The wobble of skin is neither.

Accelerations are in m/s², as their RMS over a window.
"""

from functools import lru_cache
from typing import NamedTuple

import numpy as np

from brachia.arrays import Floats
from brachia.signals.prediction import LONGEST_GLITCH
from brachia.signals.smoothing import evenly_spaced, unbroken_parts
from brachia.signals.spectrum import acceleration_power, butterworth_gain
from brachia.signals.tremor import TREMOR_WINDOW, tremor_cutoff

USUAL_CUTOFF = 6.0  # Hz
CONTEXT = 1.5
"""Seconds to either side of a time, beyond which nothing bears on its cut-off or filtered value."""

_CUTOFFS = np.array([USUAL_CUTOFF, 7.5, 9.5, 12, 15, 19, 24, 30, 38, 48, 60])
_HIGHEST = 0.45  # of the sampling rate
_WINDOW = 0.5  # s
_BAND = 1.6  # times a cut-off: the top of the band above it
_NOISE_TOP = 18.0  # Hz; vendors' software often smooths what lies above
_NEGLIGIBLE = 0.05  # of the largest acceleration
_GENTLE = 1500.0  # m²/s⁵ of ∫ jerk² dt; whatever the usual cut-off would blunt has more

_PROBE = 2  # the cut-off that is tried on a movement, by its index
_LEAST_KEPT, _LEAST_REGAINED = 3.0, 1.0  # by the usual cut-off, and by the probe
_KEPT_TO_NOISE, _REGAINED_TO_NOISE = 6.0, 3.0
_FALLEN = 0.6  # of a step's: the most that a movement has above the probe, for what it has below

_JOLT = 4.0  # what the band above the cut-off may always hold
_MOST_LOST = 0.4  # of the largest acceleration: what it may hold otherwise
_JOLT_TO_NOISE = 9.0  # or times its median; the jolts of real slow trials reach 7
_ALIASED = 0.35  # of the sampling rate; the band above stands for what the frames cannot show

_ONSET_JERK = 0.8  # times the RMS; fitted to the torques' errors on minimum-jerk reaches
_UNSEEN = 2.5  # standard deviations of the noise
_STILL = 0.3  # of the largest acceleration
_GRAVITY = 9.81


class Bandwidth(NamedTuple):
    cutoff: float | None
    """In Hz, or None if the rate is too low to filter."""
    lost: float | None = None
    """The time of a change so abrupt that the filter takes out much of its acceleration."""
    hidden: float = 0.0
    """The share of the peak load that noise could hide at an end of the record within the span."""


def is_gentle(time: Floats, values: Floats) -> bool:
    """Whether `values[row, column]`, in metres, plainly need no more than the usual cut-off.

    That is quick to see in a record that has no noise.
    """
    steps = time[1:] - time[:-1]
    if len(steps) < 3 or steps.max() >= min(0.5 / USUAL_CUTOFF, 1.01 * steps.min()):
        return False
    return bool(np.square(np.diff(values, 3, axis=0)).sum() < _GENTLE * steps[0] ** 5)


def bandwidth(time: Floats, points: Floats, span: tuple[float, float]) -> Bandwidth:
    """Of the motion within `span`. `points[row, body, component]` are in metres."""
    parts = [part for part in unbroken_parts(time, points) if len(part[0]) > 2]
    rate = min(((len(times) - 1) / (times[-1] - times[0]) for times, _ in parts), default=np.inf)
    if not rate > 2 * USUAL_CUTOFF:
        return Bandwidth(None)
    highest = max(float(np.floor(_HIGHEST * rate)), USUAL_CUTOFF)
    spectra = [
        _Spectra(times, values, span, highest)
        for times, values in parts
        if times[0] <= span[1] and times[-1] >= span[0] and values.size
    ]
    cutoff = min(max([USUAL_CUTOFF, *(each.needed_cutoff() for each in spectra)]), highest)
    losses = (each.abrupt_time(cutoff) for each in spectra)
    lost = next((when for when in losses if when is not None), None)
    return Bandwidth(cutoff, lost, max((each.hidden_share() for each in spectra), default=0.0))


class _Bands(NamedTuple):
    """Accelerations for each cut-off: [..., body, cut-off]."""

    kept: Floats
    regained: Floats
    """What it keeps and the usual cut-off does not."""
    above: Floats
    """What the band above it holds."""
    jerk: Floats
    """Of what it keeps, in m/s³."""


class _Gains(NamedTuple):
    cutoffs: Floats
    squares: Floats
    """Of the gains of `_Bands`: [frequency, band and cut-off]."""
    step_ratio: float
    """What the probe regains of a step, over what the band above it holds of one."""
    of_noise: Floats
    """What the band above each cut-off holds of white noise of 1 m."""

    def applied_to(self, power: Floats) -> _Bands:
        sizes = np.sqrt(power @ self.squares).reshape(*power.shape[:-1], -1, len(self.cutoffs))
        return _Bands(*(sizes[..., band, :] for band in range(len(_Bands._fields))))


class _Spectra:
    """Of a record between its holes. Each body is judged by itself."""

    def __init__(self, time: Floats, points: Floats, span: tuple[float, float], highest: float):
        flat = evenly_spaced(time, points.reshape(len(time), -1))
        self._points = flat.reshape(-1, *points.shape[1:])
        self._step = step = float(time[-1] - time[0]) / (len(flat) - 1)
        rows = (round((each - time[0]) / step) for each in span)
        self._rows = first, last = [min(max(row, 0), len(flat) - 1) for row in rows]
        length = round(_WINDOW / step)
        hop = max(length // 4, 1)
        centres = np.arange(0, len(flat) + hop // 2, hop)
        inside = slice(*centres.searchsorted([first - hop // 2, last + hop // 2 + 1]))
        self._times = time[0] + step * centres[inside].clip(first, last)
        # A reflection reverses the acceleration at once, which the windows on it must allow for.
        is_reflected = np.minimum(centres, len(flat) - centres)[inside] < length / 3
        self._allowed = np.where(is_reflected, 1.0, _MOST_LOST)

        # The last instants are left out, since the filter takes a glitch out of them.
        trim = min(max(int(LONGEST_GLITCH / USUAL_CUTOFF / step), 1), len(flat) // 4)
        inner = self._points[trim : len(flat) - trim]
        padded = _reflected(inner, trim + length // 2, trim + length // 2 + hop)
        self._gains = gains = _band_gains(length, round(step, 9), highest)
        power = acceleration_power(padded, step, length, hop, len(gains.squares))[: len(centres)]
        self._bands = gains.applied_to(power[inside])
        self._noise = gains.applied_to(_noise_power(power))
        self._largest = self._bands.kept.max(axis=0)

    def needed_cutoff(self) -> float:
        length = min(round(TREMOR_WINDOW / self._step), len(self._points))
        latest = len(self._points) - length
        first, last = (min(max(row - length // 2, 0), latest) for row in self._rows)
        points, least = self._points[first : last + length], _NEGLIGIBLE * self._largest[:, 0]
        if for_tremor := tremor_cutoff(points, self._step, least):
            least = np.maximum(least, 2 * np.median(self._bands.regained[..., _PROBE], axis=0))
        return max(for_tremor, self._for_movement(least))

    def _for_movement(self, least: Floats) -> float:
        """The lowest cut-off that keeps the fast movements, or that with the least error, or 0.

        The probe must regain at least `least[body]` of a movement.
        """
        bands, noise = self._bands, self._noise
        regained, usual = bands.regained[..., _PROBE], noise.regained[:, _PROBE]
        above = np.sqrt((bands.above**2 - 2 * noise.above**2).clip(min=0))
        of_step = self._gains.step_ratio * above[..., _PROBE]
        least = np.maximum(least, _REGAINED_TO_NOISE * usual)
        is_fast = regained > least.clip(_LEAST_REGAINED) + of_step / _FALLEN
        is_fast &= bands.kept[..., 0] > (_KEPT_TO_NOISE * usual).clip(_LEAST_KEPT)
        if not is_fast.any():
            return 0.0
        errors = np.hypot(above, noise.regained).clip(_NEGLIGIBLE * bands.kept)
        return float(self._gains.cutoffs[1 + np.square(errors[is_fast, 1:]).sum(axis=0).argmin()])

    def abrupt_time(self, cutoff: float) -> float | None:
        """The worst time, if what lies above the cut-off is too much, and is no mere noise."""
        cutoffs = self._gains.cutoffs
        nearest = int(np.abs(cutoffs - cutoff).argmin())
        band = min(nearest, max(int(cutoffs.searchsorted(_ALIASED / self._step)) - 1, 0))
        if (above := self._bands.above[..., band]).max() <= _JOLT:
            return None
        noise, largest = self._noise.above[:, band], self._largest[:, nearest]
        limits = np.maximum(np.outer(self._allowed, largest), _JOLT_TO_NOISE * noise).clip(_JOLT)
        shares = (above / limits).max(axis=1)
        if shares.max() <= 1:
            return None
        near = np.abs(self._times - self._times[shares.argmax()]) < _WINDOW / 2
        return float(np.average(self._times[near], weights=shares[near] ** 2))

    def hidden_share(self) -> float:
        """Where the record seems to end at rest, its briskest movement may have begun τ earlier.

        With a jerk J it then accelerates at J·τ, but has gone only J·τ³/6. Those displacements'
        squares add up to J²·τ⁷/252 over the step, which noise hides up to (`_UNSEEN`·σ)².
        """
        ends = np.compress(np.equal(self._rows, (0, len(self._points) - 1)), (0, -1))
        is_still = (self._bands.kept[ends, :, 0] < _STILL * self._largest[:, 0]).any(axis=0)
        jerk = _ONSET_JERK * self._bands.jerk[..., 0].max(axis=0) * is_still
        noise = (self._noise.above / self._gains.of_noise).min(axis=1)
        hidden = jerk ** (6 / 7) * (252 * (_UNSEEN * noise) ** 2 * self._step) ** (1 / 7)
        return float((hidden / (_GRAVITY + self._largest[:, 0])).max())


def _noise_power(power: Floats) -> Floats:
    """The median over the windows, [body, frequency], less any movement that fills most of them.

    Below `_NOISE_TOP`, noise is no stronger than a step that is as strong at a higher frequency.
    """
    noise = np.sort(power, axis=0)[len(power) // 2]
    low = noise[:, round(_NOISE_TOP * _WINDOW) : 0 : -1]
    squares = np.arange(low.shape[1], 0, -1) ** 2
    low[:] = np.minimum.accumulate(low / squares, axis=1) * squares
    return np.asarray(noise)


@lru_cache(maxsize=8)
def _band_gains(length: int, step: float, highest: float) -> _Gains:
    cutoffs = np.minimum(_CUTOFFS[: max(int(_CUTOFFS.searchsorted(highest)), _PROBE) + 1], highest)
    frequencies = np.arange(length // 2 + 1) / length
    frequencies = frequencies[frequencies < 2.5 * _CUTOFFS[-1] * step]
    kept, wider = (
        np.array([butterworth_gain(frequencies, each * step) for each in share * cutoffs])
        for share in (1, _BAND)
    )
    angular = 2 * np.pi * frequencies / step
    squares = np.square([kept, kept - kept[0], wider - kept, kept * angular])
    _, regained, above, _ = squares[:, _PROBE] @ angular**2
    noise = np.sqrt(squares[2] @ angular**4 * 2 / length)
    return _Gains(cutoffs, np.concatenate(squares).T, float(np.sqrt(regained / above)), noise)


def _reflected(values: Floats, before: int, after: int) -> Floats:
    """With rows of its odd reflection added, and the last of those repeated if it is short."""
    earlier = 2 * values[0] - values.take(np.arange(before, 0, -1), axis=0, mode="clip")
    later = 2 * values[-1] - values.take(len(values) - 2 - np.arange(after), axis=0, mode="clip")
    return np.concatenate([earlier, values, later])
