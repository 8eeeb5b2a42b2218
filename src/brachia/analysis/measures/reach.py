"""The hand's path and speed, and the measures that reaching studies report."""

from dataclasses import dataclass
from itertools import pairwise
from math import ceil, isnan, log2, nan

import numpy as np

from brachia.analysis.motions.motion import DEFAULT_LOWPASS, Lowpass, smooth_motion
from brachia.analysis.plotting import Plottable
from brachia.arguments import converts_arguments
from brachia.arrays import Floats
from brachia.engine.queries.hand import hand_position
from brachia.errors import InputError
from brachia.model import Model
from brachia.signals.table import Table

ONSET = 0.05
"""The share of its peak speed above which the hand is moving."""
_BURST = 0.2  # of the peak speed; a spell of motion that stays slower is noise or fidgeting
_PROMINENCE = 0.1  # of the peak speed; how far the speed must rise and fall to make a peak
_STILL = 0.01  # m; a hand that stays in a box this wide has made no movement
_INTERVAL = 0.005  # s
# Spectral arc length, with the defaults of Balasubramanian et al. 2015.
_PADDING, _HIGHEST_FREQUENCY, _LEAST_MAGNITUDE = 16, 10.0, 0.05


@dataclass(frozen=True)
class Measures:
    """In seconds and metres. They are NaN if the hand stayed still."""

    onset: float = nan
    offset: float = nan
    movement_time: float = nan
    peak_speed: float = nan
    time_to_peak: float = nan
    path_length: float = nan
    straightness: float = nan
    """The distance from onset to offset over the path's length: 1 for a straight line."""
    smoothness: float = nan
    """Spectral arc length: about -1.4 for one smooth reach, and lower for any other."""
    speed_peaks: float = nan


@dataclass(frozen=True, eq=False)
class Reach(Plottable):
    hand: Table | None
    """x, y and z in the model's ground (m), and speed (m/s). None if no hand could be told."""
    measures: Measures
    """From the first onset to the last offset."""
    movements: tuple[Measures, ...]
    """Of each part between pauses."""
    range_of_motion: dict[str, float]
    """Of each coordinate that is not locked, in radians or metres."""
    model: Model
    notes: tuple[str, ...]


@converts_arguments
def measure_reach(
    model: Model,
    motion: Table,
    *,
    hand: str | None = None,
    lowpass: Lowpass = DEFAULT_LOWPASS,
    start: float | None = None,
    end: float | None = None,
) -> Reach:
    """Measure the filtered motion, whole and between pauses. `hand` names a marker or body."""
    model.require("kinematics")
    smoothed = smooth_motion(model, motion, lowpass, start, end)
    first, last = smoothed.times[[0, -1]]
    if not first < last:
        raise InputError("measuring a movement needs at least two frames")
    time = np.linspace(first, last, max(round((last - first) / _INTERVAL), 2) + 1)
    q = smoothed.at(time)[:, 0] if smoothed.tilts else smoothed.curves(time)
    spans = zip(model.coordinates, np.ptp(q, axis=0).tolist(), strict=True)
    ranges = {coordinate.name: span for coordinate, span in spans if not coordinate.locked}
    try:
        path = hand_position(model, q, time, hand)
    except InputError as error:
        if hand is not None:
            raise
        return Reach(None, Measures(), (), ranges, model, (f"the hand was not measured: {error}",))
    speed = np.linalg.norm(np.gradient(path, time[1] - time[0], axis=0, edge_order=2), axis=1)
    table = Table(time, ("x", "y", "z", "speed"), np.column_stack([path, speed]), in_degrees=False)
    measures = measures_of(time, path, speed)
    is_cut = speed[[0, -1]].max() > _BURST * measures.peak_speed
    note = "the hand is moving at the first or last frame, so its movement is measured only in part"
    parts = (slice(first, last + 1) for first, last in pairwise(_pauses(speed)))
    each = [] if isnan(measures.onset) else [measures_of(time[p], path[p], speed[p]) for p in parts]
    movements = tuple(movement for movement in each if not isnan(movement.onset))
    return Reach(table, measures, movements, ranges, model, (note,) if is_cut else ())


def measures_of(time: Floats, path: Floats, speed: Floats) -> Measures:
    """Of a path [sample, 3] at evenly spaced times."""
    if np.ptp(path, axis=0).max() < _STILL:
        return Measures()
    share = speed / speed.max()
    first, last = np.flatnonzero(share >= _BURST)[[0, -1]]
    onset = _slowing(time[first::-1], share[first::-1])
    offset = _slowing(time[last:], share[last:])
    during = (time >= onset) & (time <= offset)
    ends = np.array([np.interp([onset, offset], time, axis) for axis in path.T]).T
    steps = np.diff(path[during], axis=0, prepend=ends[:1], append=ends[1:])
    length = float(np.linalg.norm(steps, axis=1).sum())
    return Measures(
        onset=onset,
        offset=offset,
        movement_time=offset - onset,
        peak_speed=float(speed.max()),
        time_to_peak=float(time[speed.argmax()]) - onset,
        path_length=length,
        straightness=float(np.linalg.norm(ends[1] - ends[0])) / length,
        smoothness=spectral_arc_length(speed[during], time[1] - time[0]),
        speed_peaks=_count_peaks(share[during]),
    )


def spectral_arc_length(speed: Floats, interval: float) -> float:
    """Minus the length of the speed's normalised spectrum, up to where it has died away."""
    size = _PADDING * 2 ** ceil(log2(len(speed)))
    spectrum = np.abs(np.fft.rfft(speed, size))
    spectrum = spectrum[np.fft.rfftfreq(size, interval) <= _HIGHEST_FREQUENCY] / spectrum[0]
    last = np.flatnonzero(spectrum >= _LEAST_MAGNITUDE)[-1]
    return -float(np.hypot(1 / max(last, 1), np.diff(spectrum[: last + 1])).sum())


def _pauses(speed: Floats) -> list[int]:
    """The first and last rows, and the slowest row of each stop between two bursts."""
    fast = np.flatnonzero(speed >= _BURST * speed.max())
    lulls = np.flatnonzero(np.diff(fast) > 1)
    slowest = (fast[i] + speed[fast[i] : fast[i + 1]].argmin() for i in lulls)
    return [0, *(int(row) for row in slowest if speed[row] < ONSET * speed.max()), len(speed) - 1]


def _slowing(time: Floats, share: Floats) -> float:
    """When the speed first falls to `ONSET`, or else the last of the times."""
    if not (slow := np.flatnonzero(share < ONSET)).size:
        return float(time[-1])
    pair = [slow[0], slow[0] - 1]
    return float(np.interp(ONSET, share[pair], time[pair]))


def _count_peaks(share: Floats) -> int:
    count, rising, extreme = 1, True, 0.0
    for value in share.tolist():
        extreme = max(extreme, value) if rising else min(extreme, value)
        if abs(value - extreme) > _PROMINENCE:
            rising, extreme = not rising, value
            count += rising
    return count
