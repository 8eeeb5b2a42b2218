"""Breaks in one marker's track: spikes, which are over in a few frames, and lasting jumps.

Both are made of steps between frames that no smooth movement explains. A spike's steps lead back
to the track, and a jump is one step alone. A run of steps that leads away is a movement, too fast
for the frame rate. Where the track is rough frame after frame, and not for its spikes, that is a
burst of noise.
"""

from functools import cache
from typing import NamedTuple

import numpy as np

from brachia.arrays import Bools, Floats, Ints, true_runs
from brachia.signals.gaps import LONGEST_FILLED
from brachia.signals.timeline import even_times
from brachia.signals.tracks import (
    FOURTH_DIFFERENCE,
    RETURNED,
    lengths_of,
    noise_of,
    unexplained_steps,
)

_JUDGED, _AROUND = 14, 7  # steps that are judged together, and those to either side of them
_BESIDE = 4  # steps to either side of a suspect that are judged with it
_BATCH = 8  # of such windows, which bounds the memory
_ALIGNED, _BRIEFEST_MOVEMENT = 0.7, 0.055  # a cosine, and s
_LONGEST = 5  # frames, at rates so low that they last longer than a gap that is filled
_FEWEST = 10  # frames
_REACHES = (2, 4, 8)  # frames
_UNUSUAL = 3.1  # times the median, which white noise passes once in 20,000 frames
_MEDIAN_LENGTH = 1.5  # of white noise in space, in deviations
_LEFT = 5.0  # times σ: what a spike's steps may always add up to
_ALONE = 0.25  # of a jump: the most that the steps beside it add
_BRISK, _BRISK_AT_END = 0.3, 1.5  # of the track's largest third difference: the least break
_NOISE_PEAK = 12.0  # times σ: about what noise adds to that
_LEAST_JUMP = 7.0  # times σ
_SAMPLED = 1000  # frames
_BURST_FRAMES, _ROUGH_FRAMES = 11, 7  # of which so many are rough; a lone spike makes 5 so
_BURST_NOISE, _BURST_LEAST = 3.0, 0.75  # the σ of a burst: times the usual, and the least spike
_LARGEST_SNAP = 1e6  # m/s⁴, as in a reach of 0.3 m in 0.1 s


class Breaks(NamedTuple):
    spikes: Bools
    bursts: Bools
    """[frame]"""
    jumps: Floats
    """The lasting jump into each frame, [frame, 3]."""


def rough_markers(positions: Floats, least: Floats) -> Ints:
    """The markers that may have a break of more than their `least` size. This screen is quick."""
    jerks = np.diff(positions, 3, axis=0)
    squares = np.einsum("fmx,fmx->fm", jerks, jerks)
    return np.flatnonzero(~(squares <= least**2).all(axis=0) & (squares >= 0).any(axis=0))


def usual_jolt(positions: Floats) -> float:
    """By how much a typical marker's largest third differences exceed those of white noise, as
    they do when soft tissue shakes or cameras hand a marker over."""
    jerks = lengths_of(np.diff(positions, 3, axis=0))
    jerks = np.sort(jerks[:: len(jerks) // _SAMPLED + 1], axis=0)  # with NaN last
    counts = (~np.isnan(jerks)).sum(axis=0)
    if not len(seen := np.flatnonzero(counts)):
        return 0.0
    median, high = (jerks[(counts[seen] * share).astype(int), seen] for share in (0.5, 0.98))
    return float(np.sort(high - 2 * median)[len(seen) // 2])


def find_breaks(time: Floats, track: Floats, least: float, noise: float) -> Breaks:
    """Nothing under `least` metres counts. The track is at least as noisy as the recording."""
    noise = max(noise, noise_of(track))
    spikes, bursts = np.zeros((2, len(time)), bool)
    jumps = np.zeros_like(track)
    seen = np.flatnonzero(~np.isnan(track[:, 0]))
    longest_step = LONGEST_FILLED + 2 * (time[-1] - time[0]) / len(time)
    for frames in np.split(seen, np.flatnonzero(np.diff(time[seen]) > longest_step) + 1):
        if len(frames) >= _FEWEST and len(suspects := _suspects(track[frames], least, noise)):
            part = even_times(time, values=track)[frames], track[frames]
            steps = _steps(*part, suspects, noise)
            spikes[frames], jumps[frames] = _classified(*part, steps.copy(), noise, least)
            bursts[frames] = _bursts(*part, steps, spikes[frames], noise, least)
    jumps[bursts] = 0
    return Breaks(spikes & ~bursts, bursts, jumps)


def _bursts(
    time: Floats, track: Floats, steps: Floats, spikes: Bools, noise: float, least: float
) -> Bools:
    """The frames that are far noisier than the usual, once the `spikes` have lost their `steps`."""
    moves = np.diff(track, axis=0) - steps * (spikes[1:] | spikes[:-1])[:, None]
    interval = np.median(intervals := np.diff(time))
    snaps = interval * lengths_of(np.diff(moves / intervals[:, None], 3, axis=0))
    of_noise = FOURTH_DIFFERENCE * max(_BURST_NOISE * noise, _BURST_LEAST * least)
    is_rough = np.pad(snaps > max(of_noise, _LARGEST_SNAP * interval**4), 2)
    counts = np.convolve(np.pad(is_rough, _BURST_FRAMES // 2), np.ones(_BURST_FRAMES), "valid")
    bursts = counts >= _ROUGH_FRAMES
    for first, stop in zip(*true_runs(bursts | is_rough | spikes), strict=True):
        bursts[first:stop] = bursts[first:stop].any()
    return bursts


def _steps(time: Floats, track: Floats, suspects: Ints, noise: float) -> Floats:
    """The unexplained part of each step, for a track with no long gap."""
    steps, count = np.zeros((len(time) - 1, 3)), min(_JUDGED + 2 * _AROUND + 1, len(time))
    firsts = [int(suspects[0])]
    for suspect in suspects.tolist():
        if suspect >= firsts[-1] + _JUDGED - 2 * _BESIDE:
            firsts.append(suspect)
    for at in range(0, len(firsts), _BATCH):
        batch = (np.array(firsts[at : at + _BATCH]) - _BESIDE).clip(min=0)
        starts = (batch - _AROUND).clip(0, len(time) - count)
        frames = starts[:, None] + np.arange(count)
        found = unexplained_steps(time[frames], track[frames], noise)
        for first, start, each in zip(batch.tolist(), starts.tolist(), found, strict=True):
            _drop_movements(time[start:], each)
            steps[first : first + _JUDGED] = each[first - start :][:_JUDGED]
    return steps


def _drop_movements(time: Floats, steps: Floats) -> None:
    """Steps that go on in one direction are a movement that is too fast for the frame rate."""
    sizes = lengths_of(steps)
    is_aligned = np.vecdot(steps[1:], steps[:-1]) > _ALIGNED * sizes[1:] * sizes[:-1]
    for first, last in zip(*true_runs(is_aligned), strict=True):
        if time[last + 1] - time[first] > _BRIEFEST_MOVEMENT:
            steps[first : last + 1] = 0


def _suspects(track: Floats, least: float, noise: float) -> Ints:
    """The steps at which a polynomial with a jump in it finds that jump unusually large."""
    suspects, axes = np.zeros(len(track) - 1, bool), track.T.copy()
    for reach in (each for each in _REACHES if 2 * each <= len(track)):
        x, y, z = (np.correlate(axis, _jump_filter(reach)) for axis in axes)
        sizes = np.sqrt(x * x + y * y + z * z)
        usual = np.partition(sizes, len(sizes) // 2)[len(sizes) // 2]
        of_noise = _MEDIAN_LENGTH * noise * float(np.linalg.norm(_jump_filter(reach)))
        found = np.flatnonzero(sizes > max(least / 2, _UNUSUAL * max(usual, of_noise)))
        # A large break shows in every window that holds it, and the shortest places it best.
        for first in [at for at in found if not suspects[at : at + 2 * reach - 1].any()]:
            width = reach if first in (0, len(sizes) - 1) else 1  # at an end, it may lie anywhere
            suspects[first + reach - width : first + reach + width - 1] = True
    return np.flatnonzero(suspects)


@cache
def _jump_filter(reach: int) -> Floats:
    """The least-squares jump between this many frames on either side."""
    lags = np.arange(-reach, reach) + 0.5
    terms = np.column_stack([lags > 0, np.vander(lags, min(reach + 1, 4))])
    return np.asarray(np.linalg.pinv(terms)[0])


def _classified(
    time: Floats, track: Floats, steps: Floats, noise: float, least: float
) -> tuple[Bools, Floats]:
    """The spikes and the jumps. Step `i` leads from frame `i` to the next."""
    spikes, jumps, moves = np.zeros(len(time), bool), np.zeros_like(track), np.diff(track, axis=0)
    longest = max(round(LONGEST_FILLED / np.median(np.diff(time))), _LONGEST)
    # The first or last step of the track's briskest movement must not pass for a break.
    brisk = lengths_of(np.diff(moves - steps, 2, axis=0)).max()
    for first in np.flatnonzero(steps.any(axis=1)).tolist():
        ahead = steps[first : first + longest + 1]
        offsets = lengths_of(ahead.cumsum(axis=0))
        heights = np.maximum.accumulate(offsets)
        is_back = ahead.any(axis=1) & (offsets < np.maximum(RETURNED * heights, _LEFT * noise))
        if offsets[0] and is_back[1:].any():
            count = 1 + int(np.where(is_back, offsets, np.inf)[1:].argmin())
            spikes[first + 1 :][:count] = heights[count] > least
            ahead[: count + 1] = 0
    for inward in slice(None), slice(None, None, -1):  # at an end, a spike has only one edge
        outer = steps[inward][: min(longest, len(time) - _FEWEST // 2)]
        if len(places := np.flatnonzero(outer.any(axis=1))):
            offsets = lengths_of(outer[places[-1] :: -1].cumsum(axis=0))
            # A movement leaves the track gradually and goes on, and a spike leaves it at once.
            is_ramp = offsets[-1] > max(_ALIGNED * lengths_of(outer).sum(), offsets[0] / RETURNED)
            if is_ramp or offsets[0] < _BRISK_AT_END * (brisk - _NOISE_PEAK * noise):
                outer[:] = 0
            elif offsets.max() > least * np.sqrt(places[-1] + 1):
                spikes[inward][: places[-1] + 1], outer[:] = True, 0
        # Frames that a longer spike cuts off from the rest may be its tail.
        first, stop = (each[:1].sum() for each in true_runs(spikes[inward]))
        spikes[inward][:first] = first < min(stop - first, _FEWEST // 2)
    sizes = lengths_of(steps)
    is_alone = np.convolve(sizes, [1, 1, 0, 1, 1], "same") < _ALONE * sizes
    is_alone[1:-1] &= sizes[1:-1] > lengths_of(moves[2:] - moves[:-2])  # a knock changes the speed
    smallest = max(least, _BRISK * brisk, _LEAST_JUMP * noise)
    jumps[1:] = steps * (is_alone & (sizes > smallest))[:, None]
    return spikes, jumps
