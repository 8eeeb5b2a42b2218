"""Gaps in marker recordings: short ones are filled, long ones are listed and left empty."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cache
from typing import NamedTuple

import numpy as np

from brachia.arrays import Bools, Floats, Ints, true_runs
from brachia.signals.markers import Markers
from brachia.signals.timeline import even_times, frames_between
from brachia.signals.tracks import lengths_of, noise_of, predicted

LONGEST_FILLED = 0.1
"""Seconds. The arm moves at a few hertz, so this much can be bridged to about a millimetre."""

_LARGEST_ERROR, _ERROR_TO_NOISE = 0.0025, 2.5  # m RMS that a prediction expects; and times σ
_MEASURED, _MEASURED_TO_NOISE = 0.001, 2.0  # m and times σ: the error of a good measurement
_LONGEST_EXTENDED = 0.03  # s
_FEWEST_KNOWN, _MOST_KNOWN = 2, 16  # frames in all, and on either side
_FURTHEST_KNOWN = 1.0  # s
_TICK = 1e-6  # s
_SHARED, _SAMPLED = 0.6, 1000  # of a marker's acceleration, the most that is its own; and frames


@dataclass(frozen=True)
class Gap:
    """A run of frames that lack a marker."""

    marker: str
    start: float
    """The time of its first frame."""
    end: float
    """The time of its last frame."""
    frames: int

    def __str__(self) -> str:
        return f"{self.marker} from {self.start:g} to {self.end:g} s"


@dataclass(frozen=True, eq=False)
class Filling:
    """A recording with its short gaps filled."""

    markers: Markers
    filled: tuple[Gap, ...]
    left: tuple[Gap, ...]
    """The gaps that are too long or too uneven to fill, or that reach an end of the recording."""


def fill_gaps(markers: Markers, longest: float = LONGEST_FILLED) -> Filling:
    """Fill each gap of up to `longest` seconds, if the frames around it predict it well.

    The prediction is that of a Gaussian process, which carries a tremor across too.
    """
    if not (missing := _missing(markers)).any():
        return Filling(markers, (), ())
    gaps = _, first, stop = _runs(missing)
    time = np.concatenate([[-np.inf], markers.time, [np.inf]])
    # From the last frame seen to the next, less the one interval that holds no gap.
    duration = (time[stop + 1] - time[first]) * (stop - first) / (stop - first + 1)
    return _filled(markers, gaps, duration <= longest * 1.01)  # time stamps are rounded


def fill_ends(markers: Markers) -> Filling:
    """Extrapolate each marker across a brief gap at an end of the recording."""
    if not np.isnan(markers.positions[[0, -1]]).any():
        return Filling(markers, (), ())
    gaps = _, first, stop = _runs(_missing(markers))
    is_brief = markers.time[stop - 1] - markers.time[first] < _LONGEST_EXTENDED
    return _filled(markers, gaps, is_brief & ((first == 0) | (stop == len(markers))))


def fill_errors(markers: Markers, filled: Bools) -> Floats:
    """The RMS error to expect of each position that is `filled[frame, marker]`, where that is
    more than a measurement's; and otherwise 0."""
    if not filled.any():
        return np.zeros(filled.shape)
    holed = replace(markers, positions=np.where(filled[..., None], np.nan, markers.positions))
    gaps, errors = _runs(_missing(holed)), np.zeros(filled.shape)
    for each in _predictions(holed, gaps, filled[gaps[1], gaps[0]]):
        is_worse = each.errors.max(axis=1) > _MEASURED + _MEASURED_TO_NOISE * each.noise
        errors[each.frames[is_worse], each.marker] = each.errors[is_worse]
    return errors * filled


class _Prediction(NamedTuple):
    """Of some gaps in one marker."""

    marker: int
    noise: float
    gaps: Ints
    frames: Ints  # [gap, frame]
    points: Floats  # [gap, frame, 3]
    errors: Floats  # [gap, frame]


def _filled(markers: Markers, gaps: Ints, is_tried: Bools) -> Filling:
    """Of those gaps that are tried and predicted well."""
    positions, is_filled = markers.positions.copy(), np.zeros(len(is_tried), bool)
    for each in _predictions(markers, gaps, is_tried):
        is_good = each.errors.max(axis=1) < _LARGEST_ERROR + _ERROR_TO_NOISE * each.noise
        is_filled[each.gaps] = is_good
        positions[each.frames[is_good], each.marker] = each.points[is_good]
    return Filling(
        replace(markers, positions=positions),
        *(_described(markers.time, markers.names, *gaps[:, at]) for at in (is_filled, ~is_filled)),
    )


def _predictions(markers: Markers, gaps: Ints, is_tried: Bools) -> Iterator[_Prediction]:
    time, positions = even_times(markers.time, values=markers.positions), markers.positions
    bends = np.diff(positions, 2, axis=0)[:: len(time) // _SAMPLED + 1]
    for marker in np.unique(gaps[0, is_tried]).tolist():
        tried = np.flatnonzero(is_tried & (gaps[0] == marker))
        if (other := _companion(bends, marker)) is not None:
            lost = np.append(0, np.isnan(positions[:, other, 0]).cumsum())
            is_seen = lost[gaps[1, tried]] == lost[gaps[2, tried]]
            yield from _of_track(time, positions, marker, other, gaps, tried[is_seen])
            tried = tried[~is_seen]
        yield from _of_track(time, positions, marker, None, gaps, tried)


def _companion(bends: Floats, marker: int) -> int | None:
    """A marker that makes most of this one's accelerations too, and so shows them in its gaps."""
    sizes = lengths_of(bends - bends[:, [marker]])
    sizes[:, marker] = lengths_of(bends[:, marker]) * _SHARED
    counts = (is_seen := sizes >= 0).sum(axis=0)
    means = np.where(2 * counts > counts[marker], sizes.sum(0, where=is_seen), np.inf)
    means /= counts.clip(1)
    return int(means.argmin()) if means.min() < means[marker] else None


def _of_track(
    time: Floats, positions: Floats, marker: int, other: int | None, gaps: Ints, tried: Ints
) -> Iterator[_Prediction]:
    """What is predicted is the marker's offset from the `other`, if there is one."""
    if not len(tried):
        return
    base = np.zeros((len(time), 3)) if other is None else positions[:, other]
    track = positions[:, marker] - base
    noise, seen = noise_of(track), np.flatnonzero(~np.isnan(track).any(axis=1))
    # Gaps whose frames lie alike are predicted together.
    alike: dict[tuple[bytes, int], list[tuple[int, Ints, Ints]]] = {}
    for gap, first, stop in zip(tried.tolist(), *gaps[1:, tried].tolist(), strict=True):
        if len(known := _support(time, seen, first, stop)) >= _FEWEST_KNOWN:
            wanted = np.arange(first, stop)
            ticks = np.rint((time[np.append(known, wanted)] - time[first]) / _TICK)
            alike.setdefault((ticks.tobytes(), len(known)), []).append((gap, known, wanted))
    for group in alike.values():
        which, known, wanted = map(np.array, zip(*group, strict=True))
        points, errors = predicted(time[known[0]], time[wanted[0]], track[known], noise)
        yield _Prediction(marker, noise, which, wanted, points + base[wanted], errors)


def _support(time: Floats, seen: Ints, first: int, stop: int) -> Ints:
    """The `seen` frames that predict a gap. They reach further, and lie wider, for a longer one."""
    place, length = int(seen.searchsorted(first)), stop - first
    outward = _outward(length if 0 < place < len(seen) else length + 3)  # an end has one side
    places = np.concatenate([place - outward[::-1], place - 1 + outward])
    known = seen[places[(places >= 0) & (places < len(seen))]]
    return np.compress(np.abs(time[known] - time[first]) < _FURTHEST_KNOWN, known)


@cache
def _outward(length: int) -> Ints:
    count = min(3 + 2 * length, _MOST_KNOWN)
    steps = np.arange(count)
    return np.asarray(1 + steps + steps**2 * max(4 * length - count, 0) // count**2)


def filled_frames(trial: Markers, filled: Iterable[Gap]) -> Bools:
    """[frame, marker]"""
    is_filled = np.zeros(trial.positions.shape[:2], bool)
    for gap in filled:
        if gap.marker in trial:
            frames = frames_between(trial.time, gap.start, gap.end)
            is_filled[frames, trial.names.index(gap.marker)] = True
    return is_filled


def gaps_of(time: Floats, names: Sequence[str], missing: Bools) -> tuple[Gap, ...]:
    """The runs of `missing[frame, marker]`."""
    return _described(time, names, *_runs(missing))


def _missing(markers: Markers) -> Bools:
    x, y, z = np.isnan(markers.positions).transpose(2, 0, 1)
    return np.asarray(x | y | z)  # many times faster than `any` over so short an axis


def _runs(missing: Bools) -> Ints:
    """A row each for the gaps' markers, their first frames, and the frames after their last."""
    tracks = np.vstack([missing, np.zeros(missing.shape[1], bool)]).T  # no run joins two of them
    (marker, _), (first, stop) = np.divmod(true_runs(tracks.ravel()), tracks.shape[1])
    return np.array([marker, first, stop])


def _described(
    time: Floats, names: Sequence[str], marker: Ints, first: Ints, stop: Ints
) -> tuple[Gap, ...]:
    starts, ends = time[first].tolist(), time[stop - 1].tolist()
    return tuple(
        map(Gap, (names[place] for place in marker), starts, ends, (stop - first).tolist())
    )
