"""How a signal most likely went on past the end of its record, so that a filter can run up to it.

A reflection would force the acceleration at the end to zero, however the limb was moving. Here the
last samples are taken as a Gaussian process plus white noise (Rasmussen and Williams 2006, ch. 2,
4 and 5). Several covariances predict the samples to come, each weighted by its likelihood, so a
limb at rest stays at rest, a swing goes on swinging, and a reach that has just begun speeds up.
A glitch must not be taken for such an onset. So the very last samples may be offset, and an
acceleration beyond those of the rest of the record is unlikely.

What is predicted are the principal components of the accelerations. A jolt of one marker turns
neighbouring joints against each other, and would no longer cancel if each were predicted by itself.

Time is counted in periods of the filter's cut-off, from the end into the record.
"""

from functools import lru_cache
from itertools import pairwise
from math import comb
from typing import NamedTuple

import numpy as np

from brachia.arrays import Floats
from brachia.signals.tracks import matern
from brachia.signals.tremor import ABOVE_TREMOR

LONGEST_GLITCH = 0.2
"""Periods at an end of the record, whose offset can be taken out."""
FITTED = 3.0
"""Periods of the record that a prediction rests on."""

_PREDICTED = 2.5  # periods; over them the filter's memory fades to exp(-2.5π)
_FADED = 1.0  # periods over which the samples give way to their posterior mean
_FEWEST_SAMPLES, _LEAST_FITTED = 6, 16  # for any prediction; and rows, at a low rate
_SAMPLES_A_PERIOD = 12  # denser ones are averaged in blocks
_SIGNAL_TO_NOISE = 10.0 ** np.arange(-1, 11)[:, None]  # the ratios of variances that are tried
_WOBBLE_BAND = np.linspace(1.7, 3, 6)  # cycles a period
_WHITE, _REDDEST = 1.6, 2.0  # of the noise in that band over the noise at the highest frequencies
_FINEST = 1e-6  # of a signal's range: its least noise
_EXACT = 1e-3  # of that range: the least root sum of squares of its third differences
_LAG = 1 / 3  # periods; a second difference over this is about the filtered acceleration
_LONG_LAG = 1 / 2  # periods; one over this has less of the wobble in it
_USUAL_END = 0.5  # of the record's largest acceleration: the prior deviation of that at an end
_LEAST_BEND = 0.01  # of the samples' range; with less, a steady speed would be made to stop dead
_GLITCH_TO_NOISE, _GLITCH_ODDS = 400.0, 0.02  # of variances; and against there being none
_REACH_ODDS = 0.15  # of each; at even odds, the turn of a swing would pass for a rest
# Of the reaches that are tried, in periods. Each two neighbouring times make a hypothesis.
_DURATIONS = (3, 4, 5.5, 8)
_STOPS = (0.2, 0.3, 0.42, 0.6, 0.85, 1.2, 1.7, 2.4, 3.2)
_STARTS = (-0.15, 0.15, 0.45, 0.8, 1.25, 1.8)


class _Prior(NamedTuple):
    """Each covariance in its eigenvectors, or modes.

    A hypothesis is a covariance, a glitch and a ratio of signal to noise, whose variance is 1.
    """

    modes: Floats
    """[covariance and mode, sample]"""
    precisions: Floats
    """Of signal and noise together: [covariance, ratio, mode]."""
    steps: Floats
    """The shape of each glitch, of which the first is none: [sample, glitch]."""
    glitches: Floats
    """The same in the modes, times the precisions: [covariance, glitch and ratio, mode]."""
    glitch_variances: Floats
    """Of a glitch's size, given the samples: [covariance, glitch, ratio, 1]."""
    costs: Floats
    """What does not depend on the samples in twice the negative log likelihood; shaped alike."""
    glitch_bends: Floats
    """The acceleration at the end that a glitch would pass for; shaped alike."""
    to_bend: Floats
    """From the modes to the acceleration at the end: [covariance, ratio, mode]."""
    to_predicted: Floats
    """Covariances with the rows to come, and with those that fade: [row, covariance and mode]."""
    to_wobble: Floats
    """Filters whose squared outputs add up to the variance of white noise: [filter, sample]."""


def continued(values: Floats, period: float) -> tuple[Floats, int]:
    """Evenly spaced `values[row, column]` with predicted rows at both ends, and how many at each.

    `period` is that of the cut-off, in rows. A glitch at an end is taken out.
    """
    block = max(int(period / _SAMPLES_A_PERIOD), 1)
    count = min(len(values), max(round(FITTED * period) + 1, _LEAST_FITTED)) // block
    if count < _FEWEST_SAMPLES:
        return values, 0
    prior = _prior(count, block, round(period, 1))
    ends = np.stack([values[: count * block], values[: -count * block - 1 : -1]], axis=1)
    ends = ends.reshape(count, block, 2, -1).mean(axis=1)  # [sample, end, column]
    level = ends.mean(axis=0)
    to_components, from_components, largest = _principal_components(values, period)
    ends = ((ends - level) @ to_components).reshape(count, -1)
    ranges = np.ptp(ends, axis=0)
    largest = np.maximum(np.tile(largest, 2), _LEAST_BEND * ranges)

    unit = np.maximum(_wobble(prior, ends), _FINEST * ranges)
    if not len(moves := np.flatnonzero(unit > 0)):
        return values, 0
    found, unit = np.zeros((len(prior.to_predicted) + count, len(unit))), unit[moves]
    largest = (largest[moves] / unit).clip(_FINEST)
    found[:, moves] = unit * _posterior(prior, ends[:, moves] / unit, largest)

    found = found.reshape(len(found), 2, -1) @ from_components
    means, glitches = level + found[:-count], found[-count:].repeat(block, axis=0)
    faded = _faded_rows(count * block, round(period, 1))
    added = len(means) - faded
    extended = np.concatenate([means[:added, 0], values, means[:added, 1][::-1]])
    # Wobble that broke off at the end would be a step to the filter.
    fade = np.cos(np.pi / 2 * np.arange(1, faded + 1)[:, None] / (faded + 1)) ** 2
    for end, inward in enumerate([extended[added:], extended[::-1][added:]]):
        inward[: len(glitches)] -= glitches[:, end]
        inward[:faded] += fade * (means[added:, end] - inward[:faded])
    return extended, added


def _faded_rows(fitted: int, period: float) -> int:
    return min(round(_FADED * period), fitted // 2)


def _wobble(prior: _Prior, samples: Floats) -> Floats:
    """The deviation of the white noise that would disturb the filtered signal as much.

    Skin wobbles smoothly, and would pass for signal if the samples told their own noise. Where it
    is stronger above the cut-off than at the highest frequencies, it is stronger still below.
    """
    above = np.linalg.norm(prior.to_wobble @ samples, axis=0)
    highest = np.sqrt(np.mean(np.diff(samples, 4, axis=0) ** 2, axis=0) / comb(8, 4))
    return np.asarray(above * (above / (_WHITE * highest).clip(1e-300)).clip(1, _REDDEST))


def _principal_components(values: Floats, period: float) -> tuple[Floats, Floats, Floats]:
    """The maps from the columns to the components and back, and their largest accelerations."""
    lag = min(max(round(_LONG_LAG * period), 1), len(values) // 3)
    bends = values[2 * lag :] - 2 * values[lag:-lag] + values[: -2 * lag]
    jerks, products = np.diff(values, 3, axis=0), bends.T @ bends
    # In units of each column's noise. An exact ramp has none, and would swamp any that it joined.
    noise = np.hypot(np.sqrt(np.einsum("rc,rc->c", jerks, jerks)), _EXACT * np.ptp(values, axis=0))
    noise[noise == 0] = 1
    axes = np.linalg.eigh(products / np.outer(noise, noise))[1]
    to_components = axes / noise[:, None]
    largest = np.abs(to_components.T @ bends.T).max(axis=1) * (period / lag) ** 2
    return to_components, axes.T * noise, largest


def _posterior(prior: _Prior, samples: Floats, largest: Floats) -> Floats:
    """The means of the rows to come and of those that fade, and then of the glitch in each sample.

    The columns are in units of their least noise, and `largest` are their largest accelerations.
    """
    count, single = len(samples), np.float32  # once in the modes, single precision suffices
    amplitudes = (prior.modes @ samples).astype(single).reshape(-1, *samples.shape)
    evidence = (prior.glitches @ amplitudes).reshape(*prior.costs.shape[:3], -1)
    offsets = evidence * prior.glitch_variances
    misfits = (prior.precisions @ amplitudes**2)[:, None] - offsets * evidence
    noise = np.maximum(misfits / count, 1)
    bends = (prior.to_bend @ amplitudes)[:, None] - offsets * prior.glitch_bends
    bends /= (_USUAL_END * largest).astype(single)
    costs = prior.costs + misfits / noise + count * np.log(noise) + bends**2
    weights = np.exp(np.maximum(costs.min(axis=(0, 1, 2)) - costs, -60) / 2)
    weights /= weights.sum(axis=(0, 1, 2))

    offsets *= weights
    ratios = _SIGNAL_TO_NOISE.astype(single)
    signal = prior.precisions.mT @ (ratios * weights.sum(axis=1)) * amplitudes
    signal -= prior.glitches.mT @ (ratios * offsets).reshape(len(signal), -1, len(largest))
    predicted = prior.to_predicted @ signal.reshape(-1, len(largest))
    glitch = prior.steps @ offsets.sum(axis=(0, 2))
    return np.concatenate([predicted - glitch.mean(axis=0), glitch])


@lru_cache(maxsize=16)
def _prior(count: int, block: int, period: float) -> _Prior:
    known = (block * np.arange(count) + (block - 1) / 2) / period
    unknown = np.arange(-round(_PREDICTED * period), _faded_rows(count * block, period)) / period
    # The level is free under every hypothesis, so all is taken relative to the samples' mean.
    centring, covariances = np.eye(count) - 1 / count, _covariances(known, known)
    variances, modes = np.linalg.eigh(centring @ covariances @ centring)
    modes = centring @ modes
    ahead = _covariances(unknown, known) - covariances.mean(axis=1, keepdims=True)
    precisions = 1 / (1 + _SIGNAL_TO_NOISE * variances.clip(min=0)[:, None])

    lengths = np.arange(max(int(LONGEST_GLITCH * period / block), 1) + 1)
    steps = (np.arange(count)[:, None] < lengths).astype(float)
    shapes = (steps.T @ modes)[:, :, None]
    glitches = precisions[:, None] * shapes
    glitch_variances = 1 / (glitches @ shapes.mT + 1 / _GLITCH_TO_NOISE)
    costs = -np.log(precisions).sum(axis=2)[:, None, :, None] - np.log(glitch_variances)
    costs[:, 1:] -= 2 * np.log(_GLITCH_ODDS)
    costs[-len(_STARTS[1:] + _STOPS[1:]) :] -= 2 * np.log(_REACH_ODDS)

    bend = np.array([[1, -2, 1]]) @ _covariances(np.array([-_LAG, 0, _LAG]), known) / _LAG**2
    to_bend = _SIGNAL_TO_NOISE * precisions * (bend @ modes)
    band = _WOBBLE_BAND[0.5 * period / block > _WOBBLE_BAND]
    waves = np.exp(2j * np.pi * np.outer(band, known)) * np.hanning(count)
    waves = np.diff(np.pad(np.concatenate([waves.real, waves.imag]), ((0, 0), (1, 1))), 2)
    in_modes = {
        "precisions": precisions,
        "glitches": glitches.reshape(len(modes), -1, count),
        "glitch_variances": glitch_variances,
        "costs": costs,
        "glitch_bends": to_bend[:, None] @ shapes.mT,
        "to_bend": to_bend,
        "to_predicted": np.hstack(list(ahead @ modes)),
    }
    return _Prior(
        modes=np.concatenate(modes.mT),
        steps=steps,
        to_wobble=waves / np.linalg.norm(waves),
        **{name: each.astype(np.float32) for name, each in in_modes.items()},
    )


def _covariances(first: Floats, second: Floats) -> Floats:
    """[covariance, first, second]."""
    apart, within = np.abs(first[:, None] - second), first[:, None] + second
    swings = [np.exp(-0.5 * (apart / scale) ** 2) for scale in (0.7, 1, 1.4, 2, 2.8, 4)]
    rough = [matern(apart / scale) for scale in (1.5, 4, 12)]  # their jerk can jump
    onsets = [matern(apart / scale) * np.exp(-4 * within / scale) for scale in (2, 4)]
    tremor = np.cos(2 * np.pi * apart / ABOVE_TREMOR) * np.exp(-0.5 * (apart / 8) ** 2)
    tremors = [swings[-2] + share * tremor for share in (1e-3, 1)]
    jolt = (1 + 3 * apart) * np.exp(-3 * apart)  # as when cameras hand a marker over
    jolted = [swings[-2] + share * jolt for share in (1e-3, 0.1)]
    before_rest = [_minimum_jerk(-first, -second, -b, -a) for a, b in pairwise(_STOPS)]
    after_rest = [_minimum_jerk(first, second, a, b) for a, b in pairwise(_STARTS)]
    return np.array([*swings, *tremors, *jolted, *rough, *onsets, *before_rest, *after_rest])


def _minimum_jerk(first: Floats, second: Floats, earliest: float, latest: float) -> Floats:
    """Of reaches that leave a rest between two times."""
    onsets = np.linspace(earliest, latest, 9)[1::2]
    left, right = (
        ((times[:, None] - onsets)[..., None] / _DURATIONS).clip(min=0).reshape(len(times), -1)
        for times in (first, second)
    )
    left, right = (share**3 * (1 - 1.5 * share + 0.6 * share**2) for share in (left, right))
    return np.asarray(left @ right.T / len(onsets))
