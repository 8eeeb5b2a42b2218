"""Repairs a recording, and records what was wrong and when."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from itertools import pairwise
from typing import Literal

import numpy as np

from brachia.analysis.markers.distances import ExpectedDistances, MarkerLayout
from brachia.analysis.markers.repair.jumps import displaced, gradual_faults
from brachia.analysis.markers.repair.labels import true_labels
from brachia.analysis.markers.repair.shifts import is_jolt, take_out_steps
from brachia.analysis.markers.repair.smoothed_spikes import smoothed_spikes
from brachia.analysis.markers.repair.spikes import find_breaks, rough_markers, usual_jolt
from brachia.analysis.markers.repair.stand_ins import held_frames, missing_value_codes
from brachia.arrays import Bools, Floats, Ints, true_runs
from brachia.errors import listed
from brachia.model import Model
from brachia.signals.end_gaps import fill_all
from brachia.signals.gaps import Gap
from brachia.signals.markers import Markers
from brachia.signals.tracks import lengths_of, noise_of

Fault = Literal[
    "code",
    "held",
    "spike",
    "noisy",
    "shifted",
    "stuck",
    "drifted",
    "displaced",
    "strayed",
    "exchanged",
]

IN_WORDS: dict[Fault, str] = {
    "code": "a code for a missing value was taken as a gap",
    "held": "a marker that repeats its last value was taken as a gap",
    "spike": "a spike was taken as a gap",
    "noisy": "a burst of noise was taken as a gap",
    "shifted": "a small step in a marker's track was taken out",
    "stuck": "a marker that sticks and then catches up was taken as a gap",
    "drifted": "a marker that drifts one way and jumps the other was taken as a gap",
    "displaced": "a marker that leaps away and stays there was taken as a gap",
    "strayed": "a marker that strays from its body was taken as a gap",
    "exchanged": "exchanged labels were put back",
}
_LEAST_SPIKE, _LEAST_IN_CLUSTER = 0.003, 0.016  # m; a cluster's other markers hold its body steady
_CLUSTER = 4  # markers on a body, which is one more than it needs
_LARGEST_SHIFT = 0.025  # m
_BREAKS: tuple[Fault, ...] = ("noisy", "stuck", "drifted", "spike", "displaced")


@dataclass(frozen=True)
class Repair:
    """A fault in a run of frames. Labels are put back, shifts taken out, and the rest made gaps."""

    fault: Fault
    markers: tuple[str, ...]
    start: float
    """The time of its first frame."""
    end: float
    """The time of its last frame."""
    frames: int
    offset: float = 0.0
    """The metres of a step that nothing undoes, by which one of its sides is wrong."""

    def __str__(self) -> str:
        when = f"from {self.start:g} to {self.end:g}" if self.frames > 1 else f"at {self.start:g}"
        return f"{' and '.join(self.markers)} {when} s"


def without_codes(trial: Markers) -> tuple[Markers, list[Repair]]:
    """The one repair that needs no unit of length, and that telling the unit needs."""
    return _as_gaps(trial, missing_value_codes(trial.positions), "code")


def repaired(model: Model, trial: Markers, wanted: slice) -> tuple[Markers, list[Repair]]:
    """`trial` holds markers of the model, in metres and in its axes.

    Where it is unclear which side of a leap is wrong, the side with the `wanted` frames is kept.
    """
    if len(trial) < 3:
        return trial, []
    recorded, layout = trial, MarkerLayout.of(model, trial.names)
    trial, repairs = _as_gaps(trial, held_frames(trial.positions, layout), "held")
    least = _least_spikes(layout, trial)
    rough = rough_markers(trial.positions, least)
    if len(rough) and (columns := true_labels(model, recorded)) is not None:
        positions = np.take_along_axis(recorded.positions, columns[..., None], axis=1)
        trial = replace(trial, positions=positions)
        trial, repairs = _as_gaps(trial, held_frames(positions, layout), "held")
        repairs += _exchanges(trial, columns)
    smoothed = smoothed_spikes(trial.time, trial.positions, least)
    if len(rough) or smoothed.any():
        trial, breaks = _without_breaks(model, trial, rough, least, smoothed, wanted)
        repairs += breaks
    return trial, repairs


def _without_breaks(
    model: Model, trial: Markers, rough: Ints, least: Floats, smoothed: Bools, wanted: slice
) -> tuple[Markers, list[Repair]]:
    found = {fault: np.zeros(smoothed.shape, bool) for fault in _BREAKS}
    time, positions, noise = trial.time, trial.positions.copy(), noise_of(trial.positions)
    jumps, repairs = np.zeros_like(positions), list[Repair]()
    for marker in rough.tolist():
        breaks = find_breaks(time, positions[:, marker], least[marker], noise)
        found["spike"][:, marker], found["noisy"][:, marker], jumps[:, marker] = breaks
    sound = np.where((found["spike"] | found["noisy"])[..., None], np.nan, positions)
    mates = MarkerLayout.of(model, trial.names).mates
    for marker in np.flatnonzero(jumps.any(axis=(0, 2))).tolist():
        track, own = trial.positions[:, marker], jumps[:, marker]
        sizes, expected = lengths_of(own), ExpectedDistances.of(model, trial)
        steps = np.flatnonzero((sizes > 0) & (sizes <= _LARGEST_SHIFT))
        others = trial.positions[:, mates[marker]]
        own[steps[is_jolt(track, others, steps, sizes[steps], noise)]] = 0
        stuck, drifted = gradual_faults(
            time, sound, expected.spread[marker], marker, own, max(noise, noise_of(track))
        )
        found["stuck"][:, marker], found["drifted"][:, marker] = stuck, drifted
        frames, is_gone = np.flatnonzero(own.any(axis=1)), stuck | drifted
        frames = frames[~is_gone[frames] & ~is_gone[frames - 1]]
        is_leap = sizes[frames] > _LARGEST_SHIFT
        leaps, steps = frames[is_leap], frames[~is_leap]
        found["displaced"][:, marker] = displaced(expected, trial.positions, marker, leaps, wanted)
        lasts = take_out_steps(time, positions[:, marker], steps, own[steps])
        repairs += (
            replace(_repair(trial, "shifted", [marker], step, step + 1), offset=float(offset))
            for step, offset in zip(steps.tolist(), sizes[steps] * lasts, strict=True)
        )
    found["spike"] |= smoothed
    trial = replace(trial, positions=positions)
    for fault, faulty in found.items():
        trial, gaps = _as_gaps(trial, faulty & ~np.isnan(trial.positions[..., 0]), fault)
        repairs += gaps
    return trial, repairs


def without_strays(trial: Markers, strays: Bools) -> tuple[Markers, list[Repair], tuple[Gap, ...]]:
    """With a gap for each of `strays[frame, marker]`; and those gaps that could be filled."""
    holed, repairs = _as_gaps(trial, strays, "strayed")
    filling = fill_all(holed)
    return filling.markers, repairs, filling.filled


def in_words(repairs: Iterable[Repair]) -> list[str]:
    """A note for each kind of fault."""
    kinds: dict[Fault, list[str]] = {}
    for repair in repairs:
        kinds.setdefault(repair.fault, []).append(str(repair))
    return [f"{IN_WORDS[fault]}: {listed(where)}" for fault, where in kinds.items()]


def _least_spikes(layout: MarkerLayout, trial: Markers) -> Floats:
    """The smallest spike that counts in each marker. Markers that share a body steady each other,
    so there it must stand out from the jolts of the whole recording."""
    sharing = 1 + layout.mates.sum(axis=1)
    least = np.where(sharing < _CLUSTER, _LEAST_SPIKE, _LEAST_IN_CLUSTER)
    if (is_few := (sharing > 1) & (sharing < _CLUSTER)).any():
        least[is_few] = np.clip(3 * usual_jolt(trial.positions), _LEAST_SPIKE, _LEAST_IN_CLUSTER)
    return least


def _runs_of(trial: Markers, faulty: Bools, fault: Fault) -> list[Repair]:
    return [
        _repair(trial, fault, [marker], first, stop)
        for marker in np.flatnonzero(faulty.any(axis=0)).tolist()
        for first, stop in zip(*true_runs(faulty[:, marker]), strict=True)
    ]


def _as_gaps(trial: Markers, faulty: Bools, fault: Fault) -> tuple[Markers, list[Repair]]:
    if repairs := _runs_of(trial, faulty, fault):
        trial = replace(trial, positions=np.where(faulty[..., None], np.nan, trial.positions))
    return trial, repairs


def _repair(trial: Markers, fault: Fault, markers: Iterable[int], first: int, stop: int) -> Repair:
    start, end = trial.time[[first, stop - 1]].tolist()
    return Repair(fault, tuple(trial.names[i] for i in markers), start, end, int(stop - first))


def _exchanges(trial: Markers, columns: Ints) -> Iterator[Repair]:
    changes = np.flatnonzero((columns[1:] != columns[:-1]).any(axis=1)) + 1
    for first, stop in pairwise([0, *changes, len(trial)]):
        if len(wrong := np.flatnonzero(columns[first] != np.arange(columns.shape[1]))):
            yield _repair(trial, "exchanged", wrong, first, stop)
