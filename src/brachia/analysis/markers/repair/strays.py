"""Markers that stray from their bodies, however smoothly, and however fast the limb moves.

No movement changes the distance between two markers on a body, or a marker's residual in the fit.
Both do vary, with noise, and as skin slides with the pose. So each is split into time scales, by
second differences of ever longer means. A departure counts where it is far more than the rest of
the recording shows of those two causes at that scale.
"""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from brachia.arrays import Bools, Floats, Ints, true_runs
from brachia.signals.tracks import lengths_of, noise_of

LEAST_STRAY = 0.0015
"""Metres. A smaller departure never counts."""

_LAG = 2  # means to either side, in a second difference
_SHORTEST, _LONGEST = 0.03, 1.0  # s of that lag
_FEWEST = 12  # means
_LEAST_ACCELERATION, _LEAST_SLOW = 0.3, 0.006  # a departure needs these m/s², or these m
_LEAST_IN_CLUSTER = 0.01  # m, on a body with four markers, which steady each other
_ABOVE_NOISE = 6.0  # standard deviations
_ABOVE_RANGE = 10.0  # times the range of a typical distance
_ABOVE_MISFIT, _ABOVE_MISFIT_OF_BODY = 5.0, 15.0  # times the usual residual
_ABOVE_USUAL = 4.0  # times a signal's upper quartile elsewhere, and the sliding that shows there
_MOST_SLIDING = 0.3  # of the movement
_COMPARABLE = 0.3  # of a movement: another must be this large to show how much the skin slides
_ALONE = 0.5  # of a departure: the least that a stray bends its track
_EDGE = 0.1  # of a stray's height


class Stray(NamedTuple):
    marker: int
    frames: slice
    by_distance: bool
    """Whether a distance shows it, and not a residual, which the model may have caused."""


class _Departure(NamedTuple):
    size: float
    width: int
    """Of the means that show it, in frames."""
    mean: int
    signal: Floats
    """The residual or distance that departs, [frame, component]."""

    @property
    def frame(self) -> int:
        return self.mean * self.width + self.width // 2


def find_strays(
    step: float, points: Floats, residuals: Floats, links: Ints, is_followed: Bools
) -> list[Stray]:
    """At most one at a time, since a marker that strays pulls the others' residuals with it.

    `points` and `residuals` are [frame, marker, 3], `step` seconds apart; `points` may have gaps.
    Markers on one of `links` keep their distances. One that `is_followed` moves all the others.
    """
    if len(points) < _FEWEST:
        return []
    is_mate = links[:, None] == links
    pairs, sharing = np.argwhere(np.triu(is_mate, 1)), is_mate.sum(axis=1)
    distances = lengths_of(points.take(pairs[:, 0], 1) - points.take(pairs[:, 1], 1))[..., None]
    points, distances = _unbroken(points), _unbroken(distances)
    # The misfit and the ranges are those of means, so that they leave out most of the noise.
    width = max(min(round(_LONGEST / 8 / step), len(points) // _FEWEST), 1)
    misfit = np.sqrt(_middle(np.square(_means(residuals, width)).sum(axis=(1, 2))) / len(links))
    spread = _middle(np.ptp(_means(distances, width), axis=0).ravel())
    # Three markers show their body's shape, so their residuals are mostly the model's doing.
    of_residuals = np.where(sharing > 2, _ABOVE_MISFIT_OF_BODY, _ABOVE_MISFIT) * misfit
    of_distances = np.maximum(_LEAST_IN_CLUSTER * (sharing[pairs[:, 0]] > 3), _ABOVE_RANGE * spread)
    departures = [
        *_departures(step, points, residuals, of_residuals),
        *_departures(step, points, distances, of_distances),
    ]
    strays, is_taken = [], np.zeros(len(points), bool)
    for departure in sorted(departures, key=lambda each: -each.size):
        if is_taken[departure.frame]:
            continue
        marker, is_alone = _culprit(departure, (points, residuals, distances), pairs, is_followed)
        # As a body turns, a stray shows now in one of the marker's distances and now in another.
        signals = np.hstack([departure.signal, distances[:, (pairs == marker).any(axis=1), 0]])
        if not is_taken[extent := _extent(departure, signals)].any() and is_alone:
            strays.append(Stray(marker, extent, by_distance=departure.signal.shape[1] == 1))
        is_taken[extent] = True
    return strays


def _departures(
    step: float, points: Floats, signals: Floats, least: Floats
) -> Iterator[_Departure]:
    """Of `signals[frame, signal, component]`, each by at least its `least`."""
    # No second difference is larger than the signal's range, which spares most recordings the rest.
    ranges = lengths_of(np.ptp(signals, axis=0))
    if not (is_wide := ranges > (least := least.clip(LEAST_STRAY))).any():
        return
    signals, least, noise = signals[:, is_wide], least[is_wide], noise_of(points)
    for width in (2**power for power in range(len(signals).bit_length())):
        if (
            not _SHORTEST < (lag := _LAG * width * step) < _LONGEST
            or len(signals) < _FEWEST * width
        ):
            continue
        sizes = lengths_of(_second_difference(_means(signals, width)))
        harmless = min(_LEAST_ACCELERATION * lag**2 / 2, _LEAST_SLOW)
        floors = least.clip(max(harmless, _ABOVE_NOISE * noise * np.sqrt(1.5 / width)))
        for signal in np.flatnonzero(sizes.max(axis=0) > floors):
            own = sizes[:, signal]
            allowed = _allowed(own, _movement(_means(points, width))).clip(floors[signal])
            for first, stop in zip(*true_runs(own > allowed), strict=True):
                peak = first + own[first:stop].argmax()
                yield _Departure(own[peak], width, peak, signals[:, signal])


def _allowed(sizes: Floats, moves: Floats) -> Floats:
    """What a signal's departures may be, judged by those that are far from its largest.

    The sliding is their regression on the movement. With no other movement to show it, it is the
    most that skin slides.
    """
    peak = sizes.argmax()
    is_far = np.abs(np.arange(len(sizes)) - peak) > 2 * _LAG
    far, moved, prior = sizes[is_far], moves[is_far], (_COMPARABLE * moves[peak]) ** 2
    sliding = (_ABOVE_USUAL * far @ moved + _MOST_SLIDING * prior) / (moved @ moved + prior + 1e-18)
    return np.asarray(_ABOVE_USUAL * np.quantile(far, 0.75) + min(sliding, _MOST_SLIDING) * moves)


def _movement(points: Floats) -> Floats:
    """The largest second difference of any marker, at each mean or beside it."""
    moves = np.pad(lengths_of(_second_difference(points)).max(axis=1), 1)
    return np.asarray(np.max([moves[:-2], moves[1:-1], moves[2:]], axis=0))


def _culprit(
    departure: _Departure, signals: tuple[Floats, Floats, Floats], pairs: Ints, is_followed: Bools
) -> tuple[int, bool]:
    """The marker whose residual and distances depart most, of those that move alone; and whether
    any does. None does in a jolt of the whole limb, which the model cannot follow.

    A marker moves alone if two of its distances change, or if its track bends as no other does.
    """
    tracks, *others = (_second_difference(_means(each, departure.width)) for each in signals)
    residuals, distances = (lengths_of(each[departure.mean]) / departure.size for each in others)
    # The fourth difference of a track holds little of a movement, and all of a stray.
    bends = _second_difference(tracks)[departure.mean] / departure.size
    apart = (lengths_of(bends[:, None] - bends) + np.diag(lengths_of(bends))).min(axis=1)
    is_in = (pairs[:, :, None] == np.arange(len(bends))).any(axis=1)  # [pair, marker]
    is_alone = (apart > _ALONE) | (is_in[distances > _ALONE / 2].sum(axis=0) > 1)
    evidence = residuals**2 + distances**2 @ is_in
    evidence[is_followed & (apart > 1)] += evidence.max()
    return int(np.argmax(evidence * is_alone)), bool(is_alone.any())


def _extent(departure: _Departure, signal: Floats) -> slice:
    """The frames in which the signal is off the median of those around, and a margin for tails."""
    width, centre, lag = departure.width, departure.frame, _LAG * departure.width
    first = max(centre - 6 * lag, 0)
    near, box = signal[first : centre + 6 * lag + 1], np.ones(width // 2 | 1)
    offsets = [np.convolve(each, box / len(box), "same") for each in (near - np.median(near, 0)).T]
    sizes = lengths_of(np.transpose(offsets))
    peak = np.argmax(sizes * (np.abs(first + np.arange(len(near)) - centre) <= lag))
    edge = np.clip(2 * _middle(sizes), _EDGE * sizes[peak], sizes[peak] / 2)
    starts, stops = true_runs(sizes >= edge)
    start, stop = (int(first + each[stops > peak][0]) for each in (starts, stops))
    margin = (stop - start) // 6
    return slice(max(start - margin, 0), stop + margin)


def _unbroken(signals: Floats) -> Floats:
    """With a straight line across each gap, which departs from nothing."""
    if not np.isnan(signals.sum()):
        return signals
    columns, frames = signals.reshape(len(signals), -1).T.copy(), np.arange(len(signals))
    for column in columns:
        seen = ~np.isnan(column)
        column[:] = np.interp(frames, frames[seen], column[seen]) if seen.any() else 0
    return columns.T.reshape(signals.shape)


def _means(signals: Floats, width: int) -> Floats:
    """Of each `width` frames. The last takes in any that are left over."""
    count = len(signals) // width
    means = signals[: count * width].reshape(count, width, *signals.shape[1:]).sum(axis=1) / width
    means[-1] = signals[(count - 1) * width :].mean(axis=0)
    return np.asarray(means)


def _second_difference(means: Floats) -> Floats:
    """How far each is from the middle of its neighbours. The ends are mirrors."""
    padded = np.concatenate([means[_LAG:0:-1], means, means[-2 : -2 - _LAG : -1]])
    return np.asarray(means - (padded[: -2 * _LAG] + padded[2 * _LAG :]) / 2)


def _middle(values: Floats) -> float:
    """The median, or the next above it, far quicker than NumPy's. It is 0 for no values."""
    return float(np.sort(values)[len(values) // 2]) if len(values) else 0.0
