"""Finds a tremor, as a narrow peak in the spectrum of a body's acceleration."""

import numpy as np

from brachia.arrays import Floats, Ints
from brachia.signals.spectrum import LowPass, Raised, acceleration_power

TREMOR_WINDOW = 2.0  # s
ABOVE_TREMOR = 1.3
"""Times its frequency: the cut-off for a tremor."""

_BAND = (4.0, 20.0)  # Hz
_LEAST = 0.6  # m/s² RMS
_SKIN = 0.15e-3  # m RMS; markers on skin ring nearly this much, at about 11 Hz
_AT_PEAK = 2 / 3  # the share of a sine's power that a Hann window leaves at its own frequency
_MAIN_LOBE, _FLANK = 2, 8  # frequencies to either side of a peak
_UNLIKELY = 8.0  # minus the logarithm of the chance that noise has such a peak anywhere
_BURST = 2.5  # times as clear; the bursts of real slow trials reach 1
_LASTING, _BY_CHANCE = 4.0, 14.0  # times the power beside it; the second over the count of windows
_ORDER = 6  # it keeps 96% of the tremor, and half the noise of a third order that keeps 92%


def tremors(points: Floats, start: float, step: float, negligible: Floats) -> list[Raised]:
    """The times of any tremor, with a filter that keeps the highest.

    `points[row, body, component]` are in metres, `step` seconds apart from `start`. An
    acceleration below `negligible[body]` does not count.
    """
    length = min(round(TREMOR_WINDOW / step), len(points))
    if length * step < TREMOR_WINDOW / 3:
        return []
    resolution = 1 / (length * step)  # Hz
    low, high = (round(edge / resolution) for edge in _BAND)
    far = min(_FLANK, low)
    count = min(high + far, length // 2) + 1
    peaks = np.arange(low, min(high + 1, count - _MAIN_LOBE))
    hop = length // 3
    power = acceleration_power(points, step, length, hop, count)
    own, ringing = power[..., peaks], _SKIN * (2 * np.pi * resolution * peaks) ** 2
    found = own > _AT_PEAK * np.maximum(negligible.clip(_LEAST)[:, None], ringing) ** 2
    if not found.any():
        return []
    clarity = own / _noise_at(power, peaks, far).clip(1e-300)
    # Skin rings in bursts, so a peak that is barely clear must last for most of the record.
    clear = _UNLIKELY + np.log(own[:, 0].size)
    lasts = np.median(clarity, axis=0) > min(clear, _LASTING + _BY_CHANCE / len(power))
    found &= lasts | (clarity > _BURST * clear)
    found &= own >= np.maximum(power[..., peaks - 1], power[..., peaks + 1])
    if not found.any():
        return []
    top = peaks[found.any(axis=(0, 1))][-1]
    lowpass = LowPass(float(round(2 * ABOVE_TREMOR * resolution * top) / 2), _ORDER)
    is_kept = ((lasts | (clarity > _LASTING)) & found.any(axis=0)).any(axis=(1, 2))
    starts = start + step * hop * np.arange(len(power))
    ends = starts + step * length
    ends[-1] = start + step * len(points)  # no window reaches the last rows
    return [Raised(lowpass, *span) for span in np.column_stack([starts, ends])[is_kept].tolist()]


def _noise_at(power: Floats, peaks: Ints, far: int) -> Floats:
    """The geometric mean of each peak's two flanks, but no less than the record's white noise."""
    sums = np.concatenate([power, power[..., : -far - 1 : -1]], axis=2).cumsum(2, float)
    higher = sums[..., peaks + far] - sums[..., peaks + _MAIN_LOBE]
    lower = sums[..., peaks - _MAIN_LOBE] - sums[..., peaks - far]
    white = np.sort(np.hstack(list(power[..., peaks] / peaks**4)))
    white = white[:, white.shape[1] // 2, None] / np.log(2) * peaks**4
    return np.asarray(np.maximum(np.sqrt(higher * lower) / (far - _MAIN_LOBE), white))
