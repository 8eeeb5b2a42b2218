"""What tables and marker recordings have in common: rising times and distinct names."""

from collections import Counter
from collections.abc import Iterable, Sequence
from typing import NamedTuple

import numpy as np

from brachia.arrays import Floats, Ints
from brachia.errors import InputError, listed, unknown_name

STEP = 1e-9
"""Seconds between the two rows that stand for a jump in a signal."""

_DIGITS = np.array([1, 0.1, 0.01, 1e-3, 1e-4])  # s
_ROUNDING = 0.05  # of the frame interval: 0.017 s still names the frame at 1/60 s
_COARSE = 0.1  # of the frame interval: a last digit worth more than this distorts the motion
_FEWEST_ODD_STEPS = 3  # one or two are more likely lost or duplicated frames than rounding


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
    time: Floats, notes: list[str], frames: Floats | None = None, rate: float | None = None
) -> Floats:
    """A file's times, or the even ones that they stand for if they have too few digits."""
    even = even_times(time, frames, rate)
    if even is time or _last_digit(time) < _COARSE * np.ptp(even) / (len(time) - 1):
        return time
    rate = 1 / np.median(np.diff(even))
    notes.append(f"the times are rounded, so they are counted from the frames at {rate:.6g} Hz")
    return even


def even_times(time: Floats, frames: Floats | None = None, rate: float | None = None) -> Floats:
    """The times of a steady clock that round to these, or `time` itself if there is none.

    `frames` numbers the rows, and `rate` is the one that the file states.
    """
    if len(time) < 3 or not (digit := _last_digit(time)):
        return time
    if ((np.diff(time) > 0) & (np.diff(time) < 2 * STEP)).any():  # a jump, as in held controls
        return time
    if frames is None or not frames[-1] > frames[0]:
        frames = np.arange(len(time), dtype=float)
    frames = frames - frames[0]
    steps = np.rint(np.diff(time) / digit)[np.diff(frames) == 1]
    if rate and time[0] == time[-1]:
        return np.asarray(time[0] + frames / rate)
    if not len(steps) or not np.isfinite(frames).all() or (digit > 0.01 and not rate):
        return time
    if np.count_nonzero(steps != np.sort(steps)[len(steps) // 2]) < _FEWEST_ODD_STEPS:
        return time
    centred = frames - frames.mean()
    fitted = (centred @ centred) / (centred @ (time - time[0]))
    for candidate, slack in (rate, 1.001), (np.rint(fitted), 1.001), (fitted, 1.1):
        if candidate and candidate > 0:
            offsets = time - frames / candidate
            if np.ptp(offsets) <= slack * digit:
                keeps_start = np.abs(offsets - time[0]).max() <= slack * digit / 2
                start = time[0] if keeps_start else (offsets.max() + offsets.min()) / 2
                return np.asarray(start + frames / candidate)
    return time


def _last_digit(time: Floats) -> float:
    """What the last decimal place of the times is worth, or 0 if it is under 0.1 ms."""
    counts = time / _DIGITS[:, None]
    return float(_DIGITS[np.abs(counts - np.rint(counts)).max(axis=1) < 1e-6].max(initial=0.0))


def duplicated_rows(time: Floats, values: Floats) -> Ints:
    """The rows that repeat the row before them, time and all."""
    if not len(rows := np.flatnonzero(time[1:] == time[:-1]) + 1):
        return rows
    same = np.nan_to_num(values[rows]) == np.nan_to_num(values[rows - 1])
    return np.compress(same.all(axis=tuple(range(1, values.ndim))), rows)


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
