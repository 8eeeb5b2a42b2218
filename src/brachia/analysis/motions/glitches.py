"""Faults in a table of angles, such as other software leaves where the markers had one.

They are found in the tracks of the bodies, as a marker's are, and mended in the angles.
"""

from dataclasses import replace
from functools import cache
from typing import NamedTuple

import numpy as np

from brachia.analysis.markers.repair.shifts import take_out_steps
from brachia.analysis.markers.repair.smoothed_spikes import smoothed_spikes
from brachia.analysis.markers.repair.spikes import find_breaks
from brachia.arrays import Bools, Floats, Ints
from brachia.errors import listed
from brachia.signals.gaps import extend_ends, fill_gaps, true_runs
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
    frames, moves = np.flatnonzero(glitches.steps & is_entered), np.diff(tracks, axis=0)
    beside = moves.take([frames - 2, frames], axis=0, mode="clip").mean(axis=0)
    take_out_steps(time, tracks, frames, moves[frames - 1] - beside)
    filled = _filled(time, tracks.reshape(len(time), -1, 3), glitches.gaps).reshape(len(time), -1)
    is_empty = np.asarray(np.isnan(filled).any(axis=1))
    tracks[~is_empty] = filled[~is_empty]

    is_mended = (glitches.gaps & is_inside & ~is_empty) | (glitches.steps & is_entered)
    is_left = (is_empty & is_inside) | (glitches.leaps & is_entered)
    notes, problems = (
        [sentence.format(_in_words(time, frames))] * bool(frames.any())
        for sentence, frames in [(_MENDED, is_mended), (_UNMENDED, is_left)]
    )
    breaks = np.flatnonzero(
        glitches.steps | glitches.leaps | is_empty | np.append(0, is_empty[:-1])
    )
    q = tracks[:, : len(levers)] / levers
    return Mended(q, _between(breaks, rows, len(time)), notes, problems)


def _between(breaks: Ints, rows: slice, count: int) -> slice:
    """The `rows`, and those around them that no break parts from them. One leads into its row."""
    first = breaks[breaks <= rows.start].max(initial=0)
    return slice(first, breaks[breaks >= rows.stop].min(initial=count))


def _filled(time: Floats, points: Floats, is_gap: Bools) -> Floats:
    """NaN where the frames around a gap do not predict it."""
    whole = Markers(time, tuple(map(str, range(points.shape[1]))), points)
    holed = replace(whole, positions=np.where(is_gap[:, None, None], np.nan, points))
    return fill_gaps(extend_ends(holed, whole)).markers.positions


def _in_words(time: Floats, frames: Bools) -> str:
    first, stop = true_runs(frames)
    return listed(
        f"from {start:g} to {end:g} s" if end > start else f"at {start:g} s"
        for start, end in zip(time[first], time[stop - 1], strict=True)
    )


def without_jumps(time: Floats, q: Floats, span: tuple[float, float]) -> slice:
    """The rows within `span`, and those around them up to any jump."""
    rows = frames_between(time, *span)
    first, last = rows.start, rows.stop - 1
    if last - first < 2 or (first, last) == (0, len(q) - 1):
        return slice(None)
    bends = np.abs(np.diff(q, 2, axis=0))  # about each row but the first and the last
    # A movement bends the rows more and more, and a jump at once.
    nearer = np.concatenate([bends[1 : first + 1], bends[first : last - 1], bends[last - 2 : -1]])
    usual = np.maximum(nearer, bends[first : last - 1].max(axis=0))
    jumps = np.flatnonzero((bends > _SUDDEN * usual + _JUMP).any(axis=1)) + 1
    return slice(jumps[jumps <= first].max(initial=0), jumps[jumps >= last].min(initial=len(q)) + 1)
