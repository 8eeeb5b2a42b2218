"""Values that software writes in place of a marker that it has lost: a code, or the last one."""

import numpy as np

from brachia.analysis.markers.distances import MarkerLayout
from brachia.arrays import Bools, Floats, true_runs
from brachia.signals.tracks import lengths_of

_LEAST_CATCH_UP = 1e-3  # m
_FEWEST_REPEATS = 4  # that cannot be chance
_FEWEST_MOVES, _MANY_RUNS = 8, 3
_EVEN = 0.01  # of a speed, from one frame to the next
_MOSTLY = 0.8
_ROUND = 0.3  # the least spread of noise along any axis, over its largest
_ABOVE_ROUNDING, _CLEAR_OF_ROUNDING = 1.5, 5.0  # times a track's smallest change
_NEGLIGIBLE = 1e-6  # m
_LEAST_STRETCH, _SAMPLED = 0.005, 100  # m of a distance on a body, over so many frames
_STEADY = 0.1  # the most that a kept distance changes, of the marker's way and of a loss


def missing_value_codes(positions: Floats) -> Bools:
    """[frame, marker]. A code, such as 9999, is the same in x, y and z, and far from the subject.

    It holds in any unit of length.
    """
    x, y, z = positions.transpose(2, 0, 1)
    alike = np.asarray((np.abs(x) == np.abs(y)) & (np.abs(x) == np.abs(z)) & (x != 0))
    if alike.any() and len(others := positions[~alike & ~np.isnan(x)]):
        low, high = np.quantile(others, [0.01, 0.99], axis=0)
        points = positions[alike]
        outside = np.maximum(low - points, points - high).max(axis=1)
        alike[alike.copy()] = outside > (high - low).max() / 2
    return alike


def held_frames(positions: Floats, layout: MarkerLayout) -> Bools:
    """[frame, marker]: where a marker repeats a position in every digit, and is not at rest.

    A marker that does rest so still, in a synthetic or coarsely rounded recording, slows down
    before and gathers speed after. One that is held stops dead, or leaps to catch up.
    """
    changes = np.diff(positions, axis=0)
    steps = lengths_of(changes)
    held, repeats, moves = np.zeros(positions.shape[:2], bool), steps == 0, steps > 0
    if not repeats.any():
        return held
    stops = repeats.any(axis=0)
    is_still = stops & ~moves.any(axis=0)
    for marker in np.flatnonzero(is_still & ~layout.is_on_base).tolist():
        held[1:, marker] = _is_left_behind(positions, marker, layout.mates[marker])
    # Where two markers on a body never move, it was made the recording's frame of reference.
    is_pinned = (layout.mates & is_still).sum(axis=1) > 1
    for marker in np.flatnonzero(stops & ~is_still & ~is_pinned).tolist():
        moved = np.append(0, moves.any(axis=1).cumsum())
        own, track = changes[moves[:, marker], marker], positions[:, marker]
        if len(own) < _FEWEST_MOVES:  # one that freezes early is judged by another's noise
            own = changes[:, moves.all(axis=0).argmax()]
            if len(own) < _FEWEST_MOVES or not moves.all(axis=0).any():
                continue
        first, stop = true_runs(repeats[:, marker])
        # Rounding shows in each axis, unless the recording was turned afterwards.
        sizes = np.linalg.norm(own, axis=1) if len(first) > _MANY_RUNS else np.abs(own[own != 0])
        least = max(_CLEAR_OF_ROUNDING * sizes.min(), _NEGLIGIBLE)
        # The three steps outward from each end of each run, each [end, run].
        padded, outward = np.pad(steps[:, marker], 3, constant_values=np.nan), np.arange(3)
        sides = padded[np.array([first[:, None] + 2 - outward, stop[:, None] + 3 + outward])]
        nearest, second, third = sides.transpose(2, 0, 1)
        leaps = (nearest[1] > 1.5 * second[1] + _LEAST_CATCH_UP) & (second > 0).any(axis=0)
        leaps &= ~np.isclose(*nearest)  # as they are where a synthetic movement turns back
        slows = nearest < second / 2 + least / _CLEAR_OF_ROUNDING
        # A synthetic ramp stops dead too, but from an even speed, and with the whole body.
        is_ramp = (np.abs(third - second) < _EVEN * second) & (moved[stop] == moved[first])
        is_ramp &= _is_even(own)  # a reach has an even speed too, but only at its peak
        stops_dead = ((np.minimum(second, third) > least) & ~slows & ~is_ramp).any(axis=0)
        # A few frames of a fast movement are as rough as noise, but do not zigzag.
        is_long, is_noisy = stop - first >= _FEWEST_REPEATS, _is_noisy(own, least) and _zigzags(own)
        faulty = (leaps & (nearest[1] > least)) | (is_long & (stops_dead | is_noisy))
        # Noise that is no coarser than the rounding shows only in that the others do not repeat.
        for run in np.flatnonzero(~faulty & (stop - first >= _FEWEST_MOVES)):
            faulty[run] = _zigzags(own) and _any_jitters(changes[first[run] : stop[run]])
        if stop[-1] == len(steps) and is_long[-1]:
            faulty[-1] |= _ends_behind(positions[: first[-1] + 1], positions[-1], marker)
        resumes = leaps & (np.abs(third[1] - second[1]) < second[1] / 2)
        for start, end, is_sure in zip(first[faulty], stop[faulty], resumes[faulty], strict=True):
            # A marker that stops again at the very same place was at rest there.
            is_there = (track == track[start]).all(axis=1)
            if is_sure or (is_there[1:] & is_there[:-1]).sum() == end - start:
                held[start + (start > 0) : end + 1, marker] = True
    return held


def _is_left_behind(positions: Floats, marker: int, mates: Bools) -> bool:
    """Whether a marker that never moves should: its body does, or the others have noise.

    One at the origin may be what the recording is measured from.
    """
    if not np.nansum(np.abs(positions[0, marker])):
        return False
    sample = positions[:: len(positions) // _SAMPLED + 1]
    distances = lengths_of(sample[:, mates] - sample[:, marker, None])
    if (np.fmax.reduce(distances) - np.fmin.reduce(distances) > _LEAST_STRETCH).any():
        return True
    return _any_jitters(np.diff(positions, axis=0))


def _ends_behind(before: Floats, last: Floats, marker: int) -> bool:
    """Whether a marker that stood still after the frames `before` has, by the `last`, lost a
    distance that it kept all through its movement."""
    frames = np.concatenate([before[:: len(before) // _SAMPLED + 1], [last]])
    distances = lengths_of(frames - frames[:, marker, None])
    kept, way = np.ptp(distances[:-1], axis=0), lengths_of(np.ptp(frames[:, marker], axis=0))
    lost = np.abs(distances[-1] - distances[-2]) > _LEAST_STRETCH + kept / _STEADY
    return bool((lost & (kept < _STEADY * way)).any())


def _any_jitters(changes: Floats) -> bool:
    """Whether some marker shows noise in `changes[frame, marker, 3]`.

    A tremor at a low rate is as rough as noise, but does not go in every direction.
    """
    if len(changes) < _FEWEST_MOVES:
        return False
    for each in changes[:, (lengths_of(changes) > 0).mean(axis=0) > _MOSTLY].swapaxes(0, 1):
        each = each[~np.isnan(each[:, 0])]
        # Rounding makes any moving marker jitter, by up to its smallest change.
        if _is_noisy(each, max(_ABOVE_ROUNDING * np.abs(each[each != 0]).min(), _NEGLIGIBLE)):
            largest, _, least = np.linalg.svd(np.diff(each, 2, axis=0), compute_uv=False)
            if least > _ROUND * largest:
                return True
    return False


def _zigzags(changes: Floats) -> bool:
    """Whether a track has turned back twice in a row several times, as noise makes it."""
    turns_back = np.vecdot(changes[1:], changes[:-1]) < 0
    return bool((turns_back[1:] & turns_back[:-1]).sum() > _MANY_RUNS)


def _is_even(changes: Floats) -> bool:
    speeds = np.linalg.norm(changes, axis=1)
    return bool(np.mean(np.abs(np.diff(speeds)) < 2 * _EVEN * speeds[1:]) > _MOSTLY)


def _is_noisy(changes: Floats, least: float) -> bool:
    """Differencing magnifies noise, and shrinks a smooth motion."""
    second, third = (np.median(np.abs(np.diff(changes, n, axis=0)).max(axis=1)) for n in (1, 2))
    return bool(second > least and third > 1.5 * second)
