"""Which frames a lasting jump in a marker's track shows to be wrong.

A marker that sticks or drifts leaves its path gradually, and jumps back onto it. One that leaps
away may creep back. Either way the jump is one edge of a fault whose other edge is not far off.
Any other jump is an offset that stays, and one of its sides is wrong as far as the next jump.
"""

from itertools import pairwise

import numpy as np

from brachia.analysis.markers.distances import CLEARLY_WORSE, ExpectedDistances
from brachia.analysis.markers.repair.shifts import is_undone
from brachia.arrays import Bools, Floats, Ints
from brachia.signals.tracks import RETURNED, lengths_of, offset_gains

_STEADIEST = 4  # markers, with the one itself; further distances tell more of the pose than of it
_STILL = 7.0  # times σ, which noise alone hardly ever puts between two frames
_SOON, _LONGEST = 0.04, 1.6  # s
_NEAREST, _SAMPLES = 4, 24  # frames that are judged on either side of a jump, and further ones
_CLEAR_GAIN, _SOME_GAIN = 25.0, 6.0  # of twice the log likelihood, over a lasting offset or another


def gradual_faults(
    time: Floats, positions: Floats, spread: Floats, marker: int, jumps: Floats, noise: float
) -> tuple[Bools, Bools]:
    """The frames in which the marker sticks, and those in which it drifts, beside its jumps.

    `jumps[frame, 3]` lead into each frame. The marker's distances from the others are expected to
    vary by `spread`. The `positions` may have gaps.
    """
    stuck, drifting = np.zeros((2, len(time)), bool)
    track, near = positions[:, marker], _steadiest(spread)
    seen = np.flatnonzero(~np.isnan(track[:, 0]))
    weights = spread[near[near != marker]].min(initial=np.inf) / spread[near]
    distances = weights * lengths_of(positions[:, near] - track[:, None])
    frames = np.flatnonzero(jumps.any(axis=1))
    undoes = np.pad(is_undone(jumps[frames]), 1)
    for index, (before, after) in enumerate(pairwise(np.split(seen, seen.searchsorted(frames)))):
        if undoes[index : index + 2].any() or not (len(before) and len(after)):
            continue
        has_left = lengths_of(track[before] - track[before[-1]]) > _STILL * noise
        still = before[np.flatnonzero(has_left).max(initial=-1) + 1 :]
        edges = distances[[still[0], still[-1], after[0]]]
        if _is_caught_up(edges, noise) or _sets_off(time, track, still, after, noise):
            stuck[still] = True
        else:
            fading, is_drift = _fading(time, track, before[::-1], after, noise)
            if not len(fading):
                fading = _stretched(distances, before[::-1], after, noise)
            is_stuck = still[-1] in fading and 2 * len(still) > len(fading)
            stuck[still] |= is_stuck
            drifting[fading] |= is_drift and not is_stuck
    return stuck, drifting & ~stuck


def displaced(
    expected: ExpectedDistances, positions: Floats, marker: int, jumps: Ints, wanted: slice
) -> Bools:
    """One side of each jump is wrong: the one that is less like the model, or else the one with
    fewer of the `wanted` frames."""
    wrong, shares = np.zeros(len(positions), bool), np.zeros(len(positions))
    moves = np.asarray((np.abs(np.diff(positions, axis=0)) > 0).any(axis=(1, 2)))
    if not len(jumps) or not (moves[1:] & moves[:-1]).any():  # a synthetic series of still poses
        return wrong
    intervals = [slice(*pair) for pair in pairwise([0, *jumps, len(positions)])]
    shares[wanted] = 1 / len(shares[wanted])
    near, kept = np.full_like(positions, np.nan), [marker, *_steadiest(expected.spread[marker])]
    near[:, kept] = positions[:, kept]
    expected = expected.at_size(expected.sizes_without_each(positions)[marker])
    scores = [
        expected.misfits(near[each])[marker] - CLEARLY_WORSE * shares[each].sum()
        for each in intervals
    ]
    for before in range(len(jumps)):
        if not wrong[intervals[before].start]:
            wrong[intervals[before + (scores[before + 1] > scores[before])]] = True
    return wrong


def _steadiest(spread: Floats) -> Ints:
    return spread.argsort()[:_STEADIEST]


def _is_caught_up(distances: Floats, noise: float) -> bool:
    """Whether the jump restores the distances that changed while the marker stood still.

    They are those of the first still frame, of the last, and of the next: [3, marker].
    """
    first, *later = distances[:, ~np.isnan(distances).any(axis=0)]
    changed, left = lengths_of(np.array(later) - first)
    return bool(left + _STILL * noise < RETURNED * changed)


def _stretched(distances: Floats, before: Ints, after: Ints, noise: float) -> Ints:
    """The frames on one side of a jump, if further out the distances are again as on the other.

    That shows a drift as slow as a movement. All frames lead away from the jump.
    """
    for side, other in (before, after), (after, before):
        changes = lengths_of(np.nan_to_num(distances[side] - distances[other[0]]))
        is_back = changes + _STILL * noise < RETURNED * changes[0]
        count = int(is_back.argmax())
        whole = int(count / (1 - RETURNED))  # with the part in which the change is less
        if count and len(side) > whole + _NEAREST and is_back[whole : 2 * whole].all():
            return side[: whole + 1]
    return before[:0]


def _sets_off(time: Floats, track: Floats, still: Ints, after: Ints, noise: float) -> bool:
    """Whether the marker comes out of its jump at a speed that would have covered it meanwhile."""
    soon = after[: min(len(still), 2 + np.count_nonzero(time[after] < time[after[0]] + _SOON))]
    jump, way = lengths_of(track[[still[-1], soon[-1]]] - track[after[0]])
    is_brisk = (way - 2 * _STILL * noise) * len(still) > jump * (len(soon) - 1) / 2
    return bool(len(still) > 2 and is_brisk)


def _fading(
    time: Floats, track: Floats, before: Ints, after: Ints, noise: float
) -> tuple[Ints, bool]:
    """The frames over which the offset at a jump fades, and whether it does so from the jump on.
    There are none if it lasts. All frames lead away from the jump.

    Ever longer fades challenge the likeliest so far, each in a window that suits its length.
    """
    lags = time - (time[before[0]] + time[after[0]]) / 2
    lasts = [lags[side[np.abs(lags[side]) < _LONGEST][2:]] for side in (before, after)]
    length, shape, tried, count = np.inf, 0, 0, 2 * _NEAREST
    while tried < max(map(len, lasts)):
        frames = np.concatenate([_sampled(side, 3 * count // 2) for side in (before, after)])
        lengths = np.concatenate([each[tried : count : count // _SAMPLES + 1] for each in lasts])
        held = _offsets(lags[frames], np.array([length]))[shape]
        shapes = np.vstack([held, *_offsets(lags[frames], lengths)])
        gain, *gains = offset_gains(time[frames], track[frames], shapes, noise)
        if max(gains) > gain + (_CLEAR_GAIN if np.isinf(length) else _SOME_GAIN):
            shape, best = divmod(int(np.argmax(gains)), len(lengths))
            length = lengths[best]
        tried, count = count, 2 * count
    side = before if length < 0 else after
    return side[np.isfinite(length) & (np.abs(lags[side]) <= abs(length))], shape < 2


def _offsets(lags: Floats, lengths: Floats) -> Floats:
    """[shape, length, lag]: offsets that are whole at lag 0, and have gone at each signed length.

    A marker is left behind at an even speed, by a movement that starts, or by one that ends.
    """
    rest = (1 - lags / lengths[:, None]).clip(0) * (lags * lengths[:, None] > 0)
    return np.array([rest, rest**3, 1 - (1 - rest) ** 3])


def _sampled(frames: Ints, count: int) -> Ints:
    return np.append(frames[:_NEAREST], frames[_NEAREST : count : count // _SAMPLES + 1])
