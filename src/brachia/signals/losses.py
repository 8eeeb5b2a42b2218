"""What no cut-off can keep: a change too abrupt for the rate, and an onset that noise hides."""

from collections.abc import Iterable

import numpy as np

from brachia.signals.bands import USUAL, WINDOW, Spectra
from brachia.signals.spectrum import Raised

_JOLT = 4.0  # m/s² RMS that the band above the cut-off may always hold
_MOST_LOST = 0.4  # of the largest acceleration: what it may hold otherwise
_JOLT_TO_NOISE = 9.0  # or times its median; the jolts of real slow trials reach 8
_ALIASED = 0.35  # of the sampling rate; the band above stands for what the frames cannot show
_STEEPER = 1.2  # times its cut-off: the third-order filter that keeps as much as a steeper one

_ONSET_JERK = 0.8  # times the RMS; fitted to the torques' errors on minimum-jerk reaches
_UNSEEN = 2.5  # standard deviations of the noise
_STILL = 0.3  # of the largest acceleration
_GRAVITY = 9.81


def abrupt_time(spectra: Spectra, raised: Iterable[Raised]) -> float | None:
    """The worst time, if what lies above the cut-off there is too much, and is no mere noise."""
    times, cutoffs = spectra.times, spectra.gains.cutoffs
    own = np.full(len(times), USUAL.cutoff)
    for (cutoff, order), start, end in raised:
        near = slice(*times.searchsorted([start - WINDOW / 4, end + WINDOW / 4]))
        own[near] = own[near].clip(cutoff * (_STEEPER if order > USUAL.order else 1))
    nearest = np.abs(cutoffs - own[:, None]).argmin(axis=1)
    band = np.minimum(nearest, max(int(cutoffs.searchsorted(_ALIASED / spectra.step)) - 1, 0))
    if (above := spectra.bands.above[np.arange(len(band)), :, band]).max() <= _JOLT:
        return None
    # A reflection reverses the acceleration at once, which the windows on it must allow for.
    end = spectra.start + spectra.step * len(spectra.points)
    allowed = np.where(np.minimum(times - spectra.start, end - times) < WINDOW / 3, 1, _MOST_LOST)
    noise, largest = spectra.noise.above.T[band], spectra.largest.T[nearest]
    limits = np.maximum(allowed[:, None] * largest, _JOLT_TO_NOISE * noise).clip(_JOLT)
    if (shares := (above / limits).max(axis=1)).max() <= 1:
        return None
    is_near = np.abs(times - times[shares.argmax()]) < WINDOW / 2
    return float(np.average(times[is_near], weights=shares[is_near] ** 2))


def hidden_share(spectra: Spectra) -> float:
    """The share of the peak load that noise could hide at an end of the record within the span.

    Where the record seems to end at rest, its briskest movement may have begun τ earlier. With a
    jerk J it then accelerates at J·τ, but has gone only J·τ³/6. Those displacements' squares add
    up to J²·τ⁷/252 over the step, which noise hides up to (`_UNSEEN`·σ)².
    """
    bands, largest = spectra.bands, spectra.largest[:, 0]
    ends = np.compress(np.equal(spectra.rows, (0, len(spectra.points) - 1)), (0, -1))
    is_still = (bands.kept[ends, :, 0] < _STILL * largest).any(axis=0)
    jerk = _ONSET_JERK * bands.jerk[..., 0].max(axis=0) * is_still
    noise = (spectra.noise.above / spectra.gains.of_noise).min(axis=1)
    hidden = jerk ** (6 / 7) * (252 * (_UNSEEN * noise) ** 2 * spectra.step) ** (1 / 7)
    return float((hidden / (_GRAVITY + largest)).max())
