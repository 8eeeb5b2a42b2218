"""Faults in a table of angles, such as other software leaves where the markers had one.

They are found in the tracks of the bodies, as a marker's are, and mended in the angles.
"""

from functools import cache
from typing import NamedTuple

import numpy as np

from brachia.analysis.markers.repair.shifts import take_out_steps
from brachia.analysis.markers.repair.smoothed_spikes import smoothed_spikes
from brachia.analysis.markers.repair.spikes import find_breaks
from brachia.analysis.motions.mass_points import mass_points
from brachia.arrays import Bools, Floats, Ints, true_runs
from brachia.errors import listed
from brachia.model import Model
from brachia.signals.end_gaps import fill_all
from brachia.signals.markers import Markers
from brachia.signals.timeline import frames_between
from brachia.signals.tracks import FINEST, lengths_of, noise_of

_LEAST, _LEAST_IF_ROUGH = 0.004, 0.014  # m; a loose fit of real markers steps by up to 12 mm
_USUAL, _ABOVE_USUAL = 0.9, 1.7  # a quantile of the fourth differences; and times that
_JOLT = 1.5  # times a marker's least smooth spike; here no other marker shows that it is a jolt
_LONGEST_AXIS = 1.8  # times the mean deviation; a joint's noise moves a point along one line
_STEP_IN_SNAP = 2.6  # a step shows threefold in a fourth difference, less what noise takes away
_LARGEST_STEP = 0.025  # m; on either side of a larger one, gravity's torques differ too much
_CATCH_UP = 1.5  # times the step after it
_SLOWING = 0.4  # times the step before it: the most that is the last step of a smooth stop
_BESIDE, _TRAVEL = 0.1, 0.01  # s beside a hold; and the metres that a limb at rest strays in them
_MAGNIFIED, _FEWEST_FOR_NOISE = 1.5, 20  # white noise grows by 1.87; and rows
_ROUNDING = 0.0015  # m: the most that rounded digits add to a fourth difference
_JUMP, _SUDDEN = 0.02, 3.0  # rad or m off the line through the rows beside it; and times the usual
_FLIP = 0.3  # rad; as from one set of Euler angles to the other
_LASTING = 8  # rows
_MENDED = "Glitches in the angles were taken out {}. --no-repair keeps them."
_UNMENDED = (
    "The angles leap or stand still {}, so the torques there are not known. Leave that out "
    "(--start, --end), mend the markers, or state a cut-off (--lowpass) to accept it smoothed."
)


class Glitches(NamedTuple):
    """By frame."""

    gaps: Bools
    """Spikes, bursts of noise, and rows that were held."""
    steps: Bools
    """Into each frame. They are small enough to take out."""
    leaps: Bools


class Mended(NamedTuple):
    q: Floats
    sound: slice
    """The rows of the span, and those around it up to any glitch that cannot be filled."""
    notes: list[str]
    problems: list[str]
    """Within the span."""


def find_glitches(time: Floats, q: Floats, points: Floats) -> Glitches | None:
    """`points[frame, point, 3]` are on the bodies, in the poses `q`."""
    if len(time) < 5 or not points.size:
        return None
    least, roughest, suspects = _suspect_points(points)
    spikes, sizes = np.zeros(len(time), bool), np.zeros(len(time))
    for point in suspects.tolist():
        track = points[:, point]
        breaks = find_breaks(time, track, least, _LONGEST_AXIS * noise_of(track))
        spikes |= breaks.spikes | breaks.bursts
        sizes = np.maximum(sizes, lengths_of(breaks.jumps))
    spikes |= smoothed_spikes(time, points[:, [roughest]], np.array([_JOLT * least]))[:, 0]
    gaps = spikes | _held(time, q, points, least)
    if not (gaps.any() or sizes.any()):
        return None
    for inward in gaps, gaps[::-1]:  # a few frames between a long gap and an end are its fringe
        if inward.any() and 4 * (first := int(inward.argmax())) <= np.argmin(inward[first:]):
            inward[:first] = True
    sizes[gaps | np.roll(gaps, 1)] = 0  # the steps into a gap and out of it
    return Glitches(gaps, (sizes > 0) & (sizes <= _LARGEST_STEP), sizes > _LARGEST_STEP)


def _suspect_points(points: Floats) -> tuple[float, int, Ints]:
    """The least glitch that counts, the roughest point, and that of each suspect frame."""
    snaps = np.diff(points, 4, axis=0)
    squares = np.einsum("fpx,fpx->fp", snaps, snaps)
    sizes = np.sqrt(squares.max(axis=1))
    usual = np.partition(sizes, place := int(_USUAL * len(sizes)))[place]
    least = min(max(_ABOVE_USUAL * float(usual), _LEAST), _LEAST_IF_ROUGH)
    suspects = np.unique(squares[sizes > _STEP_IN_SNAP * least].argmax(axis=1))
    return least, int(squares.argmax() % points.shape[1]), suspects


def _held(time: Floats, q: Floats, points: Floats, least: float) -> Bools:
    """The rows that repeat the last in every digit, where that is no rest.

    After them the motion leaps to catch up. Or they break off a motion that is recorded, and so
    noisy; a ramp that someone has drawn may well stop dead.
    """
    held = np.append(False, (q[1:] == q[:-1]).all(axis=1))
    is_recorded = cache(lambda: _is_noisy(points[~held]))
    found = np.zeros_like(held)
    for first, stop in zip(*true_runs(held), strict=True):
        rows = np.clip([first - 2, first - 1, stop, stop + 1], 0, len(time) - 1)
        steps = lengths_of(points[rows] - points[(rows - 1).clip(0)]).max(axis=1)
        earlier, before, leap, following = steps * [1, 1, 1, stop + 1 < len(time)]
        stops, starts = before > _SLOWING * earlier + FINEST, leap > _SLOWING * following + FINEST
        if (stops or following > FINEST) and leap > max(_CATCH_UP * following, least):
            found[first:stop] = True
        elif (stops or starts) and time[stop - 1] - time[first - 1] > _BESIDE:
            beside = time.searchsorted([time[first - 1] - _BESIDE, time[stop - 1] + _BESIDE])
            travel = lengths_of(points[beside.clip(max=len(time) - 1)] - points[first]).max()
            found[first:stop] = travel > _TRAVEL and is_recorded()
    return found


def _is_noisy(points: Floats) -> bool:
    """Each difference magnifies noise, and hardly any motion that the rate can show."""
    if len(points) < _FEWEST_FOR_NOISE:
        return False
    third, fourth = (np.median(lengths_of(np.diff(points, n, axis=0)).max(axis=1)) for n in (3, 4))
    return bool(fourth > max(_MAGNIFIED * third, _ROUNDING))


def mended(
    time: Floats, q: Floats, levers: Floats, glitches: Glitches, span: tuple[float, float]
) -> Mended:
    rows, is_inside = frames_between(time, *span), np.zeros(len(time), bool)
    is_inside[rows] = True
    is_entered = is_inside & np.roll(is_inside, 1)  # from a frame that is inside too
    tracks = np.pad(q * levers, ((0, 0), (0, -len(levers) % 3)), "wrap")  # three make a point
    frames, moves = np.flatnonzero(glitches.steps), np.diff(tracks, axis=0)
    steps = moves[frames - 1] - moves.take([frames - 2, frames], axis=0, mode="clip").mean(axis=0)
    is_own = is_entered[frames]
    take_out_steps(time, tracks, frames[is_own], steps[is_own])
    for frame, step in zip(frames[~is_own], steps[~is_own], strict=True):  # the span stays as it is
        if frame <= rows.start:
            tracks[:frame] += step
        else:
            tracks[frame:] -= step
    filled = _filled(time, tracks.reshape(len(time), -1, 3), glitches.gaps).reshape(len(time), -1)
    is_empty = np.asarray(np.isnan(filled).any(axis=1))
    tracks[~is_empty] = filled[~is_empty]

    is_mended = (glitches.gaps & is_inside & ~is_empty) | (glitches.steps & is_entered)
    is_left = (is_empty & is_inside) | (glitches.leaps & is_entered)
    notes, problems = (
        [sentence.format(_in_words(time, frames))] * bool(frames.any())
        for sentence, frames in [(_MENDED, is_mended), (_UNMENDED, is_left)]
    )
    sound = _between(_breaks(glitches.leaps, is_empty), rows, len(time))
    return Mended(tracks[:, : len(levers)] / levers, sound, notes, problems)


def _breaks(jumps: Bools, gaps: Bools) -> Ints:
    """The rows that do not follow on from the last."""
    return np.flatnonzero(jumps | gaps | np.append(0, gaps[:-1]))


def _between(breaks: Ints, rows: slice, count: int) -> slice:
    """The `rows`, and those around them that no break parts from them. One leads into its row."""
    first = breaks[breaks <= rows.start].max(initial=0)
    return slice(first, breaks[breaks >= rows.stop].min(initial=count))


def _filled(time: Floats, points: Floats, is_gap: Bools) -> Floats:
    """NaN where the frames around a gap do not predict it."""
    holed = np.where(is_gap[:, None, None], np.nan, points)
    return fill_all(Markers(time, tuple(map(str, range(points.shape[1]))), holed)).markers.positions


def _in_words(time: Floats, frames: Bools) -> str:
    first, stop = true_runs(frames)
    return listed(
        f"from {start:g} to {end:g} s" if end > start else f"at {start:g} s"
        for start, end in zip(time[first], time[stop - 1], strict=True)
    )


def without_jumps(time: Floats, q: Floats, points: Floats, span: tuple[float, float]) -> slice:
    """The rows within `span`, and those around them up to any jump or lasting noise.

    At a pole the angles bend sharply while the bodies do not, and that is no jump.
    """
    rows = frames_between(time, *span)
    first, last = rows.start, rows.stop - 1
    if last - first < 2 or (first, last) == (0, len(q) - 1):
        return slice(None)
    is_jump = (angles := _sudden_bends(q, first, last)) > _JUMP
    if is_jump.any():
        bodies = _sudden_bends(points.reshape(len(q), -1), first, last)
        is_jump &= (angles > _FLIP) | (bodies > _LEAST)
    jumps = np.append(np.flatnonzero(is_jump) + 1, _scattered(points, first, last))
    return slice(jumps[jumps <= first].max(initial=0), jumps[jumps >= last].min(initial=len(q)) + 1)


def _sudden_bends(values: Floats, first: int, last: int) -> Floats:
    """About each row but the ends: how far it bends beyond what the rows nearer the range allow.

    A movement bends the rows more and more, and a jump at once.
    """
    bends = np.abs(np.diff(values, 2, axis=0))
    nearer = np.concatenate([bends[1 : first + 1], bends[first : last - 1], bends[last - 2 : -1]])
    usual = np.maximum(nearer, bends[first : last - 1].max(axis=0))
    return np.asarray((bends - _SUDDEN * usual).max(axis=1, initial=0))


def _scattered(points: Floats, first: int, last: int) -> Ints:
    """The rows that border on lasting noise, far beyond any from row `first` to `last`."""
    if last - first < _LASTING or len(points) < 2 * _LASTING:
        return np.zeros(0, int)
    bends = np.diff(points, 2, axis=0)
    fourth = lengths_of(np.diff(bends, 2, axis=0)).max(axis=1)  # of each row and the next four
    second = lengths_of(bends).max(axis=1)[1:-1]
    is_rough = fourth > np.maximum(_SUDDEN * fourth[first : last - 3].max() + _LEAST, second)
    starts, stops = true_runs(np.convolve(is_rough, np.ones(3), "same") > 0)
    is_lasting = stops - starts > 2 * _LASTING
    before, after = stops[is_lasting & (starts < first)], starts[is_lasting & (stops > last)]
    return np.append(before.clip(max=first), (after + 3).clip(last))


def without_faults(model: Model, time: Floats, q: Floats, span: tuple[float, float]) -> slice:
    """The rows within `span`, as they are, and those around them up to any glitch or jump."""
    rows = frames_between(time, *span)
    if len(time[rows]) == len(time):
        return rows
    points = mass_points(model, time, q)
    first, stop, _ = without_jumps(time, q, points, span).indices(len(time))
    breaks = np.array([first, stop])
    if glitches := find_glitches(time, q, points):
        breaks = np.append(breaks, _breaks(glitches.steps | glitches.leaps, glitches.gaps))
    return _between(breaks, rows, len(time))
