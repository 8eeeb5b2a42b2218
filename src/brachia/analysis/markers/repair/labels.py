"""Labels that are exchanged for a while.

Following the markers from frame to frame shows where labels change hands. The distances between
the markers show on which side of that they are right, and with a fit of the model they settle
what happens in a long gap.
"""

from dataclasses import replace
from itertools import pairwise

import numpy as np

from brachia.analysis.markers.distances import CLEARLY_WORSE, ExpectedDistances, distances_between
from brachia.analysis.markers.sample_fit import error_if_exchanged
from brachia.arrays import Floats, Ints
from brachia.model import Model
from brachia.signals.gaps import LONGEST_FILLED
from brachia.signals.markers import Markers

_LEAST_LEAP = 0.015  # m
_NEARER = 3.0  # times nearer to another marker's path than to its own
_EASED = 0.7
_CLEAR_GAIN, _CLEAR_LOSS = 0.25, 1.0  # of the misfit
_BETTER_FIT, _LEAST_GAIN = 0.8, 0.002  # of the fit's error, and m RMS
_ANY_BETTER, _MOST_FITTED = 0.97, 3  # of the fit's error; and labellings
_MOST_COMPARED = 32  # intervals


def true_labels(model: Model, trial: Markers) -> Ints | None:
    """The column that holds each marker in each frame, or None if each keeps to its own."""
    time, positions = trial.time, trial.positions
    own = np.arange(positions.shape[1])
    columns, followed = np.tile(own, (len(time), 1)), positions.copy()
    seen = ~np.isnan(positions[..., 0])
    memory = max(2, round(LONGEST_FILLED * len(time) / np.ptp(time)) + 2)
    changes = [
        frame
        for frame in _leaps(positions).tolist()
        if _follow(followed[max(frame - memory, 0) :], columns[frame:], min(frame, memory))
    ]
    if changes:
        expected = ExpectedDistances.of(model, trial)
        order = _right_order(model, replace(trial, positions=followed), columns, changes, expected)
        columns, followed = columns[:, order], followed[:, order]
        _undo_worse(positions, followed, columns, [0, *changes, len(time)], expected)
    returns = np.flatnonzero((seen[1:] & ~seen[:-1]).any(axis=1)) + 1
    hidden = [
        int(f) for f in returns if (seen[f] & ~seen[max(f - memory, 0) : f].any(axis=0)).any()
    ]
    if hidden:
        edges = sorted({0, *changes, *hidden, len(time)})
        _settle(model, replace(trial, positions=followed), columns, edges)
    return columns if (columns != own).any() else None


def _leaps(positions: Floats) -> Ints:
    """The frames in which two markers each leap, vanish or appear."""
    steps = np.diff(positions, axis=0)
    bends = np.diff(steps, axis=0, prepend=0.0)
    missing = np.isnan(positions[..., 0])
    leaps = np.einsum("fmx,fmx->fm", bends, bends) > _LEAST_LEAP**2
    appears = missing[:-1] & ~missing[1:]
    changed = leaps | (missing[:-1] != missing[1:])
    return np.flatnonzero(appears.any(axis=1) | (leaps.any(axis=1) & (changed.sum(axis=1) > 1))) + 1


def _follow(positions: Floats, columns: Ints, frame: int) -> bool:
    """From `frame` on, give each marker that has leapt onto another's path that one's label."""
    markers = np.arange(positions.shape[1])
    last = frame - 1 - np.isnan(positions[frame - 1 :: -1, :, 0]).argmin(axis=0)
    velocity = np.nan_to_num(positions[last, markers] - positions[(last - 1).clip(0), markers])
    predicted = positions[last, markers] + (frame - last)[:, None] * velocity
    before = distances_between(predicted - velocity)

    def strain(pair: Ints, order: Ints) -> float:
        """How much these two markers' distances change. A fast movement leaves them alone."""
        return float(np.nansum(np.abs(distances_between(positions[frame, order]) - before)[pair]))

    for count in range(len(markers)):
        misses = np.linalg.norm(positions[frame, :, None] - predicted, axis=2)
        own = misses.diagonal()
        is_astray = ~(own < _LEAST_LEAP)  # or missing
        takes = (own[:, None] > np.maximum(_NEARER * misses, _LEAST_LEAP)) & is_astray
        for pair in np.argwhere(takes)[misses[takes].argsort()]:
            order = markers.copy()
            order[pair] = pair[::-1]
            if strain(pair, order) < _EASED * strain(pair, markers):
                break
        else:
            return count > 0
        positions[frame:, pair] = positions[frame:, pair[::-1]]
        columns[:, pair] = columns[:, pair[::-1]]
    return True


def _right_order(
    model: Model, followed: Markers, columns: Ints, changes: list[int], expected: ExpectedDistances
) -> Ints:
    """The order of the followed markers that restores the labels of the best-labelled interval.

    That is the commonest labelling, unless the model prefers another. Two markers across a joint
    are equally far from all else, so there only a fit can.
    """
    starts = [0, *changes]
    labellings, which = np.unique(columns[starts], axis=0, return_inverse=True)
    shares = np.bincount(which.ravel(), np.diff(starts, append=len(columns))) / len(columns)
    orders, sample = labellings.argsort(axis=1), followed.positions[:: len(followed) // 100 + 1]
    misfits = np.array([expected.misfits(sample[:, order]).sum() for order in orders])
    ranks = (scores := misfits - shares).argsort()[:_MOST_FITTED]
    if len(rivals := orders[ranks[scores[ranks] < scores.min() + CLEARLY_WORSE]]) == 1:
        return np.asarray(rivals[0])
    relabelled = (replace(followed, positions=followed.positions[:, order]) for order in rivals)
    errors = np.array([error_if_exchanged(model, each, []) for each in relabelled])
    errors[0] *= _ANY_BETTER
    return np.asarray(rivals[errors.argmin()])


def _undo_worse(
    recorded: Floats, followed: Floats, columns: Ints, edges: list[int], expected: ExpectedDistances
) -> None:
    """Following goes astray among ghosts. Where that spoils the distances, undo it."""
    own = np.arange(columns.shape[1])
    changed = [each for each in _longest_first(edges) if (columns[each.start] != own).any()]
    for interval in changed[:_MOST_COMPARED]:
        before, after = (expected.misfits(each[interval]).sum() for each in (recorded, followed))
        if after > before + CLEARLY_WORSE:
            columns[interval], followed[interval] = own, recorded[interval]


def _settle(model: Model, followed: Markers, columns: Ints, edges: list[int]) -> None:
    """Between `edges`, exchange two labels that are clearly wrong there, and right elsewhere.

    An unusual pose has unusual distances too, so a fit must confirm it.
    """
    expected = ExpectedDistances.of(model, followed)
    longest = _longest_first(edges)[:_MOST_COMPARED]
    gains = np.array([expected.exchange_gains(followed.positions[each]) for each in longest])
    gains *= (gains < -_CLEAR_LOSS).any(axis=0)
    for interval, gain in zip(longest, gains, strict=True):
        if gain.max() > _CLEAR_GAIN:
            pair = [*divmod(int(gain.argmax()), len(gain))]
            part = replace(
                followed, time=followed.time[interval], positions=followed.positions[interval]
            )
            before, after = (error_if_exchanged(model, part, each) for each in ([], pair))
            if after < min(_BETTER_FIT * before, before - _LEAST_GAIN):
                columns[interval, pair] = columns[interval, pair[::-1]]


def _longest_first(edges: list[int]) -> list[slice]:
    return sorted((slice(*pair) for pair in pairwise(edges)), key=lambda s: s.start - s.stop)
