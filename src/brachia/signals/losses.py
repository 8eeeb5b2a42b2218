"""What no cut-off can keep: a change that is too abrupt for the sampling rate."""

from collections.abc import Iterable

import numpy as np

from brachia.signals.bands import USUAL, WINDOW, Spectra
from brachia.signals.spectrum import Raised

_JOLT = 4.0  # m/s² RMS that the band above the cut-off may always hold
_MOST_LOST = 0.4  # of the largest acceleration: what it may hold otherwise
_JOLT_TO_NOISE = 9.0  # or times its median; the jolts of real slow trials reach 8
_ALIASED = 0.35  # of the sampling rate; the band above stands for what the frames cannot show
_ABOVE_TREMOR = 2.0  # times the median while a tremor lasts
_STEEPER = 1.2  # times its cut-off: the third-order filter that keeps as much as a steeper one


def abrupt_time(
    spectra: Spectra, raised: Iterable[Raised], span: tuple[float, float]
) -> float | None:
    """The worst within `span`, if what lies above the cut-off there is too much, and no noise."""
    times, cutoffs = spectra.times, spectra.gains.cutoffs
    own, trembles = np.full(len(times), USUAL.cutoff), np.zeros(len(times), bool)
    for (cutoff, order), start, end in raised:
        near = slice(*times.searchsorted([start - WINDOW / 4, end + WINDOW / 4]))
        trembles[near] |= order > USUAL.order
        own[near] = own[near].clip(cutoff * (_STEEPER if order > USUAL.order else 1))
    nearest = np.abs(cutoffs - own[:, None]).argmin(axis=1)
    band = np.minimum(nearest, max(int(cutoffs.searchsorted(_ALIASED / spectra.step)) - 1, 0))
    if (above := spectra.bands.above[np.arange(len(band)), :, band]).max() <= _JOLT:
        return None
    allowed = np.where(spectra.are_reflected, 1, _MOST_LOST)
    noise, largest = spectra.noise.above.T[band], spectra.largest.T[nearest]
    limits = np.maximum(allowed[:, None] * largest, _JOLT_TO_NOISE * noise).clip(_JOLT)
    if trembles.any():  # at a low rate, that band holds part of the tremor too
        limits[trembles] = limits[trembles].clip(_ABOVE_TREMOR * np.median(above[trembles], axis=0))
    shares = (above / limits).max(axis=1)
    is_reported = np.abs(times - times.clip(*span)) <= WINDOW / 8  # half a hop
    if (worst := shares * is_reported).max() <= 1:
        return None
    is_near = np.abs(times - times[worst.argmax()]) < WINDOW / 2
    return float(np.average(times[is_near], weights=shares[is_near] ** 2).clip(*span))
