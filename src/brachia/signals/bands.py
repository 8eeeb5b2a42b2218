"""The bodies' accelerations in the bands below and above each cut-off, window by window.

The spectrum of a fast movement falls off, while that of a step rises with the frequency, and those
of noise and spikes rise faster still. Accelerations are in m/s², as their RMS over a window.
"""

from functools import lru_cache
from typing import NamedTuple

import numpy as np

from brachia.arrays import Bools, Floats
from brachia.signals.prediction import LONGEST_GLITCH
from brachia.signals.smoothing import evenly_spaced
from brachia.signals.spectrum import LowPass, acceleration_power, reflected

USUAL = LowPass(6.0)
WINDOW = 0.5  # s
PROBE = 2
"""The cut-off that is tried on a movement, by its index."""

_CUTOFFS = np.array([USUAL.cutoff, 7.5, 9.5, 12, 15, 19, 24, 30, 38, 48, 60])
_BAND = 1.6  # times a cut-off: the top of the band above it
_NOISE_TOP = 18.0  # Hz; vendors' software often smooths what lies above


class Bands(NamedTuple):
    """Accelerations for each cut-off: [..., body, cut-off]."""

    kept: Floats
    regained: Floats
    """What it keeps and the usual cut-off does not."""
    above: Floats
    """What the band above it holds."""


class Gains(NamedTuple):
    cutoffs: Floats
    squares: Floats
    """Of the gains of `Bands`: [frequency, band and cut-off]."""
    step_ratio: float
    """What the probe regains of a step, over what the band above it holds of one."""

    def applied_to(self, power: Floats) -> Bands:
        sizes = np.sqrt(power @ self.squares).reshape(*power.shape[:-1], -1, len(self.cutoffs))
        return Bands(*(sizes[..., band, :] for band in range(len(Bands._fields))))


class Spectra(NamedTuple):
    """Of a record that has no holes."""

    points: Floats
    """Evenly spaced: [row, body, component]."""
    start: float
    end: float
    step: float
    """The time of its first and last rows, and from one to the next."""
    times: Floats
    """Of the windows' centres."""
    gains: Gains
    bands: Bands
    """[window, body, cut-off]"""
    noise: Bands
    """[body, cut-off]"""
    largest: Floats
    """The most that is kept in any window: [body, cut-off]."""

    @property
    def are_reflected(self) -> Bools:
        """The windows that lie on an end, whose reflection reverses the acceleration at once."""
        return np.minimum(self.times - self.start, self.end - self.times) < WINDOW / 3


def short_time_spectra(time: Floats, points: Floats, highest: float) -> Spectra:
    """`points[row, body, component]` are in metres. No cut-off is above `highest` Hz."""
    points = evenly_spaced(time, points.reshape(len(time), -1)).reshape(-1, *points.shape[1:])
    count, start, end = len(points), float(time[0]), float(time[-1])
    step = (end - start) / (count - 1)
    length = round(WINDOW / step)
    hop = max(length // 4, 1)
    centres = np.arange(0, count + hop // 2, hop)

    # The last instants are left out, since the filter takes a glitch out of them.
    trim = min(max(int(LONGEST_GLITCH / USUAL.cutoff / step), 1), count // 4)
    padded = reflected(points[trim : count - trim], trim + length // 2, trim + length // 2 + hop)
    gains = _gains(length, round(step, 9), highest)
    power = acceleration_power(padded, step, length, hop, len(gains.squares))[: len(centres)]
    bands, noise = gains.applied_to(power), gains.applied_to(_noise_power(power))
    times = start + step * centres.clip(max=count - 1)
    return Spectra(points, start, end, step, times, gains, bands, noise, bands.kept.max(0))


def _noise_power(power: Floats) -> Floats:
    """The median over the windows, [body, frequency], less any movement that fills most of them.

    Below `_NOISE_TOP`, noise is no stronger than a step that is as strong at a higher frequency.
    """
    noise = np.sort(power, axis=0)[len(power) // 2]
    low = noise[:, round(_NOISE_TOP * WINDOW) : 0 : -1]
    squares = np.arange(low.shape[1], 0, -1) ** 2
    low[:] = np.minimum.accumulate(low / squares, axis=1) * squares
    return np.asarray(noise)


@lru_cache(maxsize=8)
def _gains(length: int, step: float, highest: float) -> Gains:
    cutoffs = np.minimum(_CUTOFFS[: max(int(_CUTOFFS.searchsorted(highest)), PROBE) + 1], highest)
    frequencies = np.arange(length // 2 + 1) / length
    frequencies = frequencies[frequencies < 2.5 * _CUTOFFS[-1] * step]
    kept, wider = (
        np.array([LowPass(each).gain(frequencies, step) for each in share * cutoffs])
        for share in (1, _BAND)
    )
    angular = 2 * np.pi * frequencies / step
    squares = np.square([kept, kept - kept[0], wider - kept])
    _, regained, above = squares[:, PROBE] @ angular**2
    return Gains(cutoffs, np.concatenate(squares).T, float(np.sqrt(regained / above)))
