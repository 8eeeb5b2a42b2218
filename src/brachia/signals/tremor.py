"""Finds a tremor, as a narrow peak in the spectrum of a body's acceleration."""

import numpy as np

from brachia.arrays import Floats, Ints
from brachia.signals.spectrum import acceleration_power

TREMOR_WINDOW = 2.0  # s
ABOVE_TREMOR = 1.5
"""Times its frequency: the cut-off for a clear tremor, which keeps 92% of it."""

_BAND = (4.0, 20.0)  # Hz
_LEAST = 0.6  # m/s² RMS
_SKIN = 0.15e-3  # m RMS; markers on skin ring nearly this much, at about 11 Hz
_AT_PEAK = 2 / 3  # the share of a sine's power that a Hann window leaves at its own frequency
_MAIN_LOBE, _FLANK = 2, 8  # frequencies to either side of a peak
_UNLIKELY = 8.0  # minus the logarithm of the chance that noise has such a peak anywhere
_BURST = 2.5  # times as clear; the bursts of real slow trials reach 1
_CUTOFFS = ABOVE_TREMOR * np.array([1, 0.92, 0.84])  # times its frequency


def tremor_cutoff(points: Floats, step: float, negligible: Floats) -> float:
    """In Hz: the one with the least error for the highest tremor, or 0 if there is none.

    `points[row, body, component]` are in metres, `step` seconds apart. An acceleration below
    `negligible[body]` does not count.
    """
    length = min(round(TREMOR_WINDOW / step), len(points))
    if length * step < TREMOR_WINDOW / 3:
        return 0.0
    resolution = 1 / (length * step)  # Hz
    low, high = (round(edge / resolution) for edge in _BAND)
    far = min(_FLANK, low)
    count = min(high + far, length // 2) + 1
    peaks = np.arange(low, min(high + 1, count - _MAIN_LOBE))
    power = acceleration_power(points, step, length, length // 3, count)
    own, ringing = power[..., peaks], _SKIN * (2 * np.pi * resolution * peaks) ** 2
    found = own > _AT_PEAK * np.maximum(negligible.clip(_LEAST)[:, None], ringing) ** 2
    if not found.any():
        return 0.0
    noise = _noise_at(power, peaks, far)
    clarity = own / ((_UNLIKELY + np.log(own[:, 0].size)) * noise).clip(1e-300)
    # Skin rings in bursts, so a peak that is barely clear must last for most of the record.
    found &= clarity > np.where(np.median(clarity, axis=0) > 0.5, 1.0, _BURST)
    found &= own >= np.maximum(power[..., peaks - 1], power[..., peaks + 1])
    if not found.any():
        return 0.0
    top = np.flatnonzero(found.any(axis=(0, 1)))[-1]
    where = found[..., top]
    density = _AT_PEAK**2 * (noise[where, top] / own[where, top]).min() * peaks[top]
    # As shares of the tremor's power: what is lost, and the ∫ f⁴·gain² df of noise that passes.
    errors = (1 + _CUTOFFS**6) ** -2 + density * 0.1745 * _CUTOFFS**5
    return float(round(2 * resolution * peaks[top] * _CUTOFFS[errors.argmin()]) / 2)


def _noise_at(power: Floats, peaks: Ints, far: int) -> Floats:
    """The geometric mean of each peak's two flanks, but no less than the record's white noise."""
    sums = np.concatenate([power, power[..., : -far - 1 : -1]], axis=2).cumsum(2, float)
    higher = sums[..., peaks + far] - sums[..., peaks + _MAIN_LOBE]
    lower = sums[..., peaks - _MAIN_LOBE] - sums[..., peaks - far]
    white = np.sort(np.hstack(list(power[..., peaks] / peaks**4)))
    white = white[:, white.shape[1] // 2, None] / np.log(2) * peaks**4
    return np.asarray(np.maximum(np.sqrt(higher * lower) / (far - _MAIN_LOBE), white))
