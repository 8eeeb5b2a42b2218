"""Spikes that other software has smoothed, so that they have no steps to be known by.

No limb leaves a smooth path and is back on it within a tenth of a second. So a cubic is fitted to
the frames on either side of a suspect. A movement bends those frames too, and strays from the
cubic between them by only so many times its misfit there. A tremor repeats itself, a jolt shakes
other markers, and a knock is explained by a corner in the path.
"""

from functools import lru_cache

import numpy as np

from brachia.arrays import Bools, Floats, Ints, true_runs
from brachia.signals.gaps import LONGEST_FILLED

_BESIDE, _FEWEST_BESIDE = 0.08, 4  # s and frames, on either side
_ABOVE_MISFIT = 12.0  # along the spike
_ABOVE_LEAST = 2.0  # times the least sharp spike, since skin wobbles smoothly too
_ALONE = 0.4  # of a spike's height: the most that others stray meanwhile, or it does soon after
_SIDE_LOBE = 0.85  # the same, just beside it; a quick reach has two equal lobes
_UNEXPLAINED = 0.6  # the same: the least that a corner in the path leaves
_EDGE, _EDGE_TO_MISFIT = 0.05, 4.0  # the same, and times the misfit: where the spike ends


def smoothed_spikes(time: Floats, positions: Floats, least: Floats) -> Bools:
    """[frame, marker]. `least` is the smallest sharp spike that counts in each marker."""
    found, step = np.zeros(positions.shape[:2], bool), np.ptp(time) / (len(time) - 1)
    inner = int(LONGEST_FILLED / step / 2 - 0.49)  # frames to either side of the peak
    reach, least = inner + max(round(_BESIDE / step), _FEWEST_BESIDE), _ABOVE_LEAST * least
    if inner < 1 or len(time) <= 2 * reach:
        return found
    squares, lags = _squared_offsets(positions, inner + 1, reach), np.arange(-reach, reach + 1)
    is_suspect, is_inner = squares > least[:, None] ** 2, np.abs(lags) <= inner
    for marker in np.flatnonzero(is_suspect.any(axis=1)).tolist():
        peaks = reach + _lone_peaks(squares, marker, is_suspect[marker], inner, reach)
        frames = peaks[:, None] + lags
        frames = frames[np.ptp(time[frames], axis=1) < len(lags) * step]  # with no hole in time
        offsets = _off_path(inner, reach) @ positions[frames, marker]
        direction = offsets[0, :, reach, None]
        misses, cornered = np.vecdot(offsets, direction) / np.linalg.norm(direction, axis=2)
        heights, misfits = misses[:, reach], np.sqrt(np.mean(misses[:, ~is_inner] ** 2, axis=1))
        is_spike = heights > np.maximum(_ABOVE_MISFIT * misfits, least[marker])
        is_spike &= cornered[:, reach] > _UNEXPLAINED * heights
        is_off = is_inner & (
            misses > np.maximum(_EDGE * heights, _EDGE_TO_MISFIT * misfits)[:, None]
        )
        found[frames[is_off & is_spike[:, None]], marker] = True
    return found


def _squared_offsets(positions: Floats, near: int, far: int) -> Floats:
    """A quick screen: [marker, frame less `far`], from the cubic through four frames beside it."""
    far_before, before, middle, after, far_after = (
        positions[far + lag : len(positions) - far + lag] for lag in (-far, -near, 0, near, far)
    )
    share = 0.5 / (1 - (near / far) ** 2)
    offsets = middle - share * (before + after) - (0.5 - share) * (far_before + far_after)
    return np.asarray(np.einsum("fmx,fmx->mf", offsets, offsets))


def _lone_peaks(squares: Floats, marker: int, is_suspect: Bools, inner: int, reach: int) -> Ints:
    """The peaks of the marker's suspect runs with no like in other markers, or near in time."""
    own, runs = squares[marker], zip(*true_runs(is_suspect), strict=True)
    peaks = np.array([first + own[first:stop].argmax() for first, stop in runs])
    lags = np.outer([-1, 1], np.arange(inner + 1, 2 * reach)).reshape(-1, 1)
    limits = np.where(np.abs(lags) < reach, _SIDE_LOBE, _ALONE) ** 2 * own[peaks]
    repeats = (np.pad(own, 2 * reach)[2 * reach + peaks + lags] > limits).any(axis=0)
    is_shared = (squares[:, peaks] > _ALONE**2 * own[peaks]).sum(axis=0) > 1
    return np.compress(~repeats & ~is_shared, peaks)


@lru_cache(maxsize=8)
def _off_path(inner: int, reach: int) -> Floats:
    """From a window's frames to their offsets from the path that fits all but the inner ones.

    That is a cubic, and then a cubic with a corner in the middle: [path, 1, frame, frame].
    """
    lags = np.arange(-reach, reach + 1)[:, None]
    cubic, is_outer = (lags / reach) ** np.arange(4), np.abs(lags) > inner
    paths = cubic, np.hstack([cubic, np.abs(lags) / reach])
    return np.array([[np.eye(len(lags)) - x @ np.linalg.pinv(x * is_outer)] for x in paths])
