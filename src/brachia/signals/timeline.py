"""What tables and marker recordings have in common: rising times and distinct names."""

from collections import Counter
from collections.abc import Iterable, Sequence

import numpy as np

from brachia.arrays import Floats
from brachia.errors import InputError, listed, unknown_name

STEP = 1e-9
"""Seconds between the two rows that stand for a jump in a signal."""

_ROUNDING = 0.05  # of the frame interval: 0.017 s still names the frame at 1/60 s


def check_axes(time: Floats, names: Sequence[str]) -> None:
    """Refuse times that are missing or do not rise, and names that repeat."""
    if time.ndim != 1 or not len(time):
        raise InputError("the times must be a list of at least one number")
    if not np.isfinite(time).all():
        raise InputError(f"frame {np.argmin(np.isfinite(time)) + 1} has no time")
    rising = time[1:] > time[:-1]
    if not rising.all():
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
