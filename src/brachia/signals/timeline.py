"""What tables and marker recordings have in common: rising times and distinct names."""

from collections import Counter
from collections.abc import Iterable, Sequence
from typing import NamedTuple

import numpy as np

from brachia.arrays import Floats, Ints, true_runs
from brachia.errors import InputError, listed, unknown_name
from brachia.signals.clocks import (
    clock_with_holes,
    is_far_smoother,
    is_smoother,
    last_digit,
    steady_clock,
)

STEP = 1e-9
"""Seconds between the two rows that stand for a jump in a signal."""

_ROUNDING = 0.05  # of the frame interval: 0.017 s still names the frame at 1/60 s
_COARSE = 0.1  # of the frame interval: a last digit worth more than this distorts the motion
_FEWEST_ODD_STEPS = 3  # one or two are more likely lost or duplicated frames than rounding
_MOSTLY = 0.6  # of the steps


class Event(NamedTuple):
    """A named time in a recording, such as the start of a reach."""

    time: float
    """Seconds."""
    name: str


def named_event(time: float, context: str, label: str) -> Event:
    """An event such as "Left Foot Strike". The context "General" says nothing, and is left out."""
    return Event(time, label if context.lower() == "general" else f"{context} {label}".strip())


def check_axes(time: Floats, names: Sequence[str]) -> None:
    """Refuse times that are missing or do not rise, and names that repeat."""
    if time.ndim != 1 or not len(time):
        raise InputError("the times must be a list of at least one number")
    rising = time[1:] > time[:-1]
    if np.count_nonzero(rising) < len(rising) or not (-np.inf < time[0] and time[-1] < np.inf):
        if not np.isfinite(time).all():
            raise InputError(f"frame {np.argmin(np.isfinite(time)) + 1} has no time")
        before, after = time[np.argmin(rising) :][:2]
        raise InputError(f"times must rise, but {after:g} s follows {before:g} s")
    if len(set(names)) < len(names):
        repeated = (name for name, count in Counter(names).items() if count > 1)
        raise InputError(f"names must differ, but these repeat: {listed(repeated)}")


def frames_between(time: Floats, start: float | None, end: float | None) -> slice:
    """The frames from `start` to `end`, with any that only rounding puts outside."""
    start = -np.inf if start is None else start
    end = np.inf if end is None else end
    first = int(time.searchsorted(start))
    stop = int(time.searchsorted(end, side="right"))
    if first > 0 and _rounds_to(time, first - 1, first, start):
        first -= 1
    if stop < len(time) and _rounds_to(time, stop, stop - 1, end):
        stop += 1
    if first >= stop or not start <= end:
        raise InputError(
            f"no frame lies between {start:g} and {end:g} s; "
            f"the data run from {time[0]:g} to {time[-1]:g} s"
        )
    return slice(first, stop)


def _rounds_to(time: Floats, frame: int, neighbour: int, moment: float) -> bool:
    if not 0 <= neighbour < len(time):
        neighbour = min(max(2 * frame - neighbour, 0), len(time) - 1)
    slack = _ROUNDING * abs(time[frame] - time[neighbour])
    return bool(abs(time[frame] - moment) <= slack + STEP / 2)


def unrounded(
    time: Floats, values: Floats, notes: list[str], frames: Floats | None, rate: float | None
) -> Floats:
    """A file's times, or the even ones that they stand for if they have too few digits.

    A duplicated row keeps the time of the row that it repeats.
    """
    even, originals = even_times(time, frames, rate, values), _originals(time, values)
    if len(duplicates := _lone_duplicates(originals, values)):  # or frames alike by chance
        sources = np.arange(len(time))
        rows, sources[duplicates] = np.delete(sources, duplicates), originals[duplicates]
        single, signal, skipped = time[rows], values[rows], rows - np.arange(len(rows))
        # The frame numbers may count the duplicates, or repeat with them.
        counts = [None] if frames is None else [frames[rows], frames[rows] - skipped]
        clocks = (even_times(single, each, rate, signal) for each in counts)
        found = min(clocks, key=lambda each: _misfit(each, single))
        if _misfit(found, single) <= _misfit(even, time):
            even = time if found is single else found[rows.searchsorted(sources)]
    if even is time:
        _refuse_shared_times(time, values)
    if even is time or last_digit(time) < _COARSE * np.ptp(even) / (len(time) - 1):
        return time
    rate = 1 / np.median(np.diff(np.unique(even)))
    notes.append(f"the times are rounded, so they are counted from the frames at {rate:.6g} Hz")
    return even


def _refuse_shared_times(time: Floats, values: Floats) -> None:
    """Only the first and last of the rows that share a time would be kept."""
    shared = np.count_nonzero(np.diff(time) == 0) - len(duplicated_rows(time, values))
    if shared > _MOSTLY * len(time) and np.isfinite(time).all() and last_digit(time) >= 0.01:
        raise InputError(
            "most rows share their time with the row before, and no steady rate rounds to those "
            "times; write them with more digits, or number the frames"
        )


def _lone_duplicates(originals: Ints, values: Floats) -> Ints:
    """Rows that repeat the last one or few. Not those of a signal that is at rest."""
    is_copy = originals != np.arange(len(originals))
    first, stop = true_runs(is_copy)
    is_lone = originals[stop - 1] == first - 1
    for row in originals[first], stop:  # the signal must change on the way in and on the way out
        steps = values[row.clip(max=len(values) - 1)] - values[row - 1]
        is_lone &= np.nan_to_num(steps).any(axis=1) | (row == 0) | (row == len(values))
    return np.compress(np.repeat(is_lone, stop - first), np.flatnonzero(is_copy))


def _misfit(clock: Floats, time: Floats) -> tuple[int, float]:
    """The clock's count of odd steps, and then how far the stated times scatter about it."""
    steps = np.diff(clock)
    is_odd = ~np.isclose(steps, np.median(steps), rtol=1e-3, atol=0)
    return int(is_odd.sum()), round(float(np.ptp(clock - time)), 6)


def even_times(
    time: Floats,
    frames: Floats | None = None,
    rate: float | None = None,
    values: Floats | None = None,
) -> Floats:
    """The times of a steady clock that round to these, or `time` itself if there is none.

    `frames` numbers the rows, and `rate` is the one that the file states. The `values` in the rows
    tell a slower clock from frames that are lost at regular intervals.
    """
    if len(time) < 3 or not np.isfinite(time).all() or not (digit := last_digit(time)):
        return time
    if ((np.diff(time) > 0) & (np.diff(time) < 2 * STEP)).any():  # a jump, as in held controls
        return time
    if frames is None or not frames[-1] > frames[0]:
        frames = np.arange(len(time), dtype=float)
    if rate and time[0] == time[-1]:
        return np.asarray(time[0] + (frames - frames[0]) / rate)
    steps = np.rint(np.diff(time) / digit)[np.diff(frames) == 1]
    if not len(steps) or not np.isfinite(frames).all():
        return time
    # Tables written by hand have such times too, but repeat each at most once, for a step.
    if digit > 0.01 and not rate and np.mean(steps == 0) < _MOSTLY:
        return time
    if np.count_nonzero(steps != np.sort(steps)[len(steps) // 2]) < _FEWEST_ODD_STEPS:
        return time
    exact = np.rint(time / digit) * digit
    exact = np.where(np.abs(exact - time) < digit / 100, exact, time)  # undoes single precision
    even = steady_clock(exact, digit, frames, rate)
    if even is None:
        even = clock_with_holes(exact, digit, rate, values)
    elif values is not None and not steps.all():  # a lost frame can hide among shared times
        other = clock_with_holes(exact, digit, rate, values)
        even = other if other is not None and is_far_smoother(values, other, even) else even
    if even is None or np.ptp(even - exact) < digit / 100:
        return time
    return time if values is not None and is_smoother(values, time, even) else even


def duplicated_rows(time: Floats, values: Floats) -> Ints:
    """The rows that repeat an earlier row, time and all."""
    return np.flatnonzero(_originals(time, values) != np.arange(len(time)))


def _originals(time: Floats, values: Floats) -> Ints:
    """For each row, the first that has the same time and values."""
    rows = np.arange(len(time))
    if (time[1:] > time[:-1]).all():
        return rows
    values = np.nan_to_num(values.reshape(len(time), -1), posinf=0, neginf=0)
    order = np.lexsort((sums := values.sum(axis=1), time))
    alike = np.flatnonzero((np.diff(time[order]) == 0) & (np.diff(sums[order]) == 0)) + 1
    rows[alike[(values[order[alike]] == values[order[alike - 1]]).all(axis=1)]] = 0
    return np.asarray(order[np.maximum.accumulate(rows)][order.argsort()])


def without_repeats(time: Floats, values: Floats) -> tuple[Floats, Floats]:
    """Of the rows that share a time keep the first, and the last too where the signal jumps.

    The first keeps the time and the last follows it by `STEP`, so that interpolation gives a step.
    """
    if not len(time):
        return time, values
    distinct = time[1:] != time[:-1]
    first, last = (
        np.flatnonzero(np.append(True, distinct)),
        np.flatnonzero(np.append(distinct, True)),
    )
    jumps = last[(np.nan_to_num(values[first]) != np.nan_to_num(values[last])).any(axis=1)]
    time = time.copy()
    following = np.append(time, np.inf)[jumps + 1]
    time[jumps] += np.minimum(STEP, (following - time[jumps]) / 2)
    kept = np.union1d(first, jumps)
    return time[kept], values[kept]


def columns_of(kind: str, wanted: Iterable[str], names: Sequence[str]) -> list[int]:
    """Where each wanted name stands among `names`."""
    places = {name: place for place, name in enumerate(names)}
    try:
        return [places[name] for name in wanted]
    except KeyError as error:
        raise unknown_name(kind, error.args[0], names) from None
