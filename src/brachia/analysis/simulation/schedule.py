"""When a simulation stops to write a row, and what its controls are between the rows."""

from collections.abc import Sequence
from itertools import compress
from typing import NamedTuple

import numpy as np

from brachia.analysis.verdict.reserves import reserve_names
from brachia.arrays import Floats, Ints
from brachia.errors import InputError
from brachia.model import Model
from brachia.signals.table import Table
from brachia.signals.timeline import STEP

LONGEST_INTERVAL = 0.01  # s, between rows of states
SHORTEST_CONTROL_INTERVAL = 1e-5  # s
MOST_CONTROL_INTERVALS = 10_000_000

_SAME_TIME = 2 * STEP  # two rows this near stand for a jump, at the time of the second
_TIME_MARGIN = 1e-6  # s


class Schedule(NamedTuple):
    """Over each interval between `times`, the controls run straight from `first` to `last`."""

    times: Floats
    first: Floats  # [interval, control]; the reserves follow the model's controls
    last: Floats

    def jumps(self) -> Ints:
        """The rows at which a control jumps."""
        return 1 + np.flatnonzero((self.first[1:] != self.last[:-1]).any(axis=1))

    def table(self, model: Model) -> Table:
        """With the reserves that are used. `scheduled` turns it back into the same schedule."""
        times, values = self.times, np.concatenate([self.first, self.last[-1:]])
        if len(rows := self.jumps()):
            earlier = np.minimum(times[rows] - STEP, np.nextafter(times[rows], -np.inf))
            times = np.insert(times, rows, earlier)
            values = np.insert(values, rows, self.last[rows - 1], axis=0)
        kept = np.asarray(values.any(axis=0))
        kept[: len(model.controlled)] = True
        names = tuple(compress((*model.control_names, *reserve_names(model)), kept))
        return Table(times, names, values[:, kept], in_degrees=False)


def scheduled(time: Floats, controls: Floats, times: Floats) -> Schedule:
    """The controls [row, control] of a table with this `time`, over the intervals of `times`."""
    if np.array_equal(time, times):
        return Schedule(times, controls[:-1], controls[1:])

    rises = np.zeros_like(controls)
    rises[:-1] = controls[1:] - controls[:-1]

    def at(moments: Floats) -> Floats:
        share, row = np.modf(np.interp(moments, time, np.arange(len(time))))
        rows = row.astype(int)
        return np.asarray(controls[rows] + share[:, None] * rises[rows])

    # Where there is a jump, an interval starts from its second row and ends on its first.
    after = time.take(time.searchsorted(times[:-1] + _SAME_TIME) - 1, mode="clip")
    before = time.take(time.searchsorted(times[1:] - _SAME_TIME), mode="clip")
    return Schedule(times, at(np.maximum(after, times[:-1])), at(np.minimum(before, times[1:])))


def table_knots(table: Table, start: float | None, end: float | None) -> Floats:
    """The start, the end, and the table's times between them. A single row holds at all times."""
    time = table.time
    start, end = time[0] if start is None else start, time[-1] if end is None else end
    _check_order(start, end)
    if len(time) > 1 and (start < time[0] - _TIME_MARGIN or end > time[-1] + _TIME_MARGIN):
        raise InputError(
            f"{table.label} runs from {time[0]:g} to {time[-1]:g} s, "
            f"which does not cover {start:g} to {end:g} s"
        )
    inner = time[(time > start + _SAME_TIME) & (time < end)]
    return np.concatenate([[start], inner[np.diff(inner, append=end) > _SAME_TIME], [end]])


def control_knots(start: float | None, end: float | None, interval: float) -> Floats:
    """The times at which a controller is asked, and the end."""
    if end is None:
        raise InputError("a simulation with a controller needs its end time, such as end=1.0")
    start = start or 0.0
    _check_order(start, end)
    shortest = max(SHORTEST_CONTROL_INTERVAL, (end - start) / MOST_CONTROL_INTERVALS)
    if not shortest <= interval < np.inf:
        raise InputError(
            f"for {end - start:g} s the control interval must be finite and at least "
            f"{shortest:g} s, not {interval:g} s"
        )
    # Rounded, so that a controller that waits for 0.3 s is not asked at 0.29999999999999993.
    inner = np.round(start + interval * np.arange(1, (end - start) // interval + 1), 12)
    return np.concatenate([[start], inner[inner < end - _SAME_TIME], [end]])


def row_times(knots: Floats, events: Sequence[float]) -> Floats:
    """The knots, the `events` between them, and enough more for a row every 10 ms."""
    times = knots
    if events:
        extra = np.unique([event for event in events if knots[0] < event < knots[-1]])
        is_new = knots.searchsorted(extra - _SAME_TIME) == knots.searchsorted(extra + _SAME_TIME)
        times = np.union1d(knots, extra[is_new & (np.diff(extra, append=np.inf) > _SAME_TIME)])
    parts = np.ceil(np.diff(times) / (LONGEST_INTERVAL + _TIME_MARGIN)).astype(int)
    rows = np.concatenate([[0], parts.cumsum()])
    return np.asarray(np.interp(np.arange(rows[-1] + 1), rows, times))


def _check_order(start: float, end: float) -> None:
    if not start < end:
        raise InputError(f"the simulation must end after it starts, not run {start:g} to {end:g} s")
