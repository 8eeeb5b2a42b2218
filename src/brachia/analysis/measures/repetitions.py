"""Splits a recording into its repetitions, by events or by the hand's speed."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from math import inf

import numpy as np

from brachia.analysis.measures.reach import Measures, Reach, measures_of
from brachia.errors import InputError, listed
from brachia.signals.names import matches
from brachia.signals.table import Table
from brachia.signals.timeline import Event

_HOME = 0.25  # of a repetition's greatest distance from where the recording began
_SMALL = 0.05  # m
_FEWEST_SAMPLES = 3


@dataclass(frozen=True)
class Repetition:
    start: float
    end: float
    """Its events, or else the hand's onset and offset, in seconds."""
    measures: Measures


def find_repetitions(
    reach: Reach, by: str = "speed", events: Sequence[Event] = ()
) -> tuple[Repetition, ...]:
    """The repetitions within the result of `measure_reach`.

    By ``"speed"``, one lasts until the hand stops near where the recording began. By
    ``"movements"`` it lasts until any stop, and ``"off"`` keeps the recording whole. Otherwise `by`
    names `events`, such as ``Markers.events``: with ``"GO,STOP"`` one runs from each GO to the next
    STOP, and with ``"GO"`` to the next GO or the recording's end.
    """
    if not isinstance(reach, Reach):
        raise InputError(
            f"reach must be the result of measure_reach, not this {type(reach).__name__}"
        )
    if (hand := reach.hand) is None:
        return ()
    if by == "speed":
        spans = list(_excursions(hand, reach.movements))
    elif by in ("movements", "off"):
        parts = reach.movements if by == "movements" else [reach.measures][: len(reach.movements)]
        return tuple(Repetition(each.onset, each.offset, each) for each in parts)
    else:
        spans = _between_events(events, by, *hand.time[[0, -1]])
    return tuple(Repetition(start, end, _measured(hand, start, end)) for start, end in spans)


def _excursions(hand: Table, movements: Sequence[Measures]) -> Iterator[tuple[float, float]]:
    """A stop near home is on the way, as at a cup, if the next is clearly nearer still.

    A small movement at home, such as settling the hand, belongs to no repetition.
    """
    path = hand.values[:, :3]
    distance = np.linalg.norm(path - path[0], axis=1)
    small = min(_SMALL, _HOME * distance.max())
    stops = np.interp([each.offset for each in movements], hand.time, distance).tolist()
    start, farthest = None, 0.0
    for each, stop, following in zip(movements, stops, [*stops[1:], inf], strict=False):
        rows = (hand.time >= each.onset) & (hand.time <= each.offset)
        if start is None:
            if np.linalg.norm(path[rows] - path[rows.argmax()], axis=1).max(initial=0) <= small:
                continue
            start, farthest = each.onset, 0.0
        farthest = distance[rows].max(initial=farthest)
        is_home = stop <= max(small, _HOME * farthest) and following > stop - small
        if is_home or each is movements[-1]:
            yield start, each.offset
            start = None


def _between_events(
    events: Sequence[Event], names: str, first: float, last: float
) -> list[tuple[float, float]]:
    """Those that lie whole between the `first` and `last` times."""
    begin, _, finish = names.partition(",")
    starts = _times(events, begin)
    ends = _times(events, finish) if finish else [*starts, last]
    spans = (
        (start, next((end for end in ends if start < end <= following), inf))
        for start, following in zip(starts, [*starts[1:], inf], strict=True)
    )
    if not (whole := [(start, end) for start, end in spans if first <= start and end <= last]):
        raise InputError(
            f"the events {names} mark no whole repetition from {first:g} to {last:g} s"
        )
    return whole


def _times(events: Iterable[Event], name: str) -> list[float]:
    if not (times := sorted({each.time for each in events if matches(each.name, name)})):
        raise InputError(
            f"repetitions are found by speed, movements or the names of events, and the recording "
            f"has no event {name!r}; it has: {listed(dict.fromkeys(e.name for e in events))}"
        )
    return times


def _measured(hand: Table, start: float, end: float) -> Measures:
    """With a sample more at each end, so that an onset or offset there is found again."""
    first, last = hand.time.searchsorted([start, end])
    rows = slice(max(first - 1, 0), last + 1)
    if len(time := hand.time[rows]) < _FEWEST_SAMPLES:
        return Measures()
    return measures_of(time, hand.values[rows, :3], hand["speed"][rows])
