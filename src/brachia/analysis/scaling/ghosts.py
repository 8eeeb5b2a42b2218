"""Ghosts in a static trial: the subject stands still, so a marker is where it is most often seen.

The repairs of a moving trial cannot assume that, and need more frames than a static one may have.
"""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from brachia.analysis.markers.distances import distances_between
from brachia.analysis.markers.preparation import Recording
from brachia.analysis.markers.repair.repairs import Repair, in_words
from brachia.analysis.scaling.measurements import Measuring, covering
from brachia.arrays import Bools, Floats
from brachia.errors import InputError, listed
from brachia.signals.gaps import true_runs
from brachia.signals.markers import Markers

Measured = tuple[Recording, Measuring]

_NEAR = 0.03  # of the markers' distance from their middle, since the unit may not be known yet
_SCATTER = 5.0  # times the lower quartile of a marker's distances from its place
_MOST_FRAMES = 200
_SAME = 0.005  # of a distance
_LESS_LIKELY, _ABSURD = 0.1, np.log(1.6)  # of the log of the largest factor over the smallest
_BRIEF = 5  # frames


def despite_ghosts(
    measure: Callable[[Markers], Measured], markers: Markers, start: float | None, end: float | None
) -> Measured:
    """What `measure` gives for the trial; or for it without its ghosts, if that differs.

    A ghost can outlast its marker, so the rest are kept if they are far more like the model.
    """
    still = covering(markers, start, end)
    if not (ghosts := find_ghosts(still.positions)).any():
        return measure(markers)
    cleared = replace(still, positions=np.where(ghosts[..., None], np.nan, still.positions))
    try:
        usual = measure(markers)
    except InputError:
        return _checked(_with_repairs(measure(cleared), still, ghosts))
    try:
        other = _with_repairs(measure(cleared), still, ghosts)
    except InputError:
        return _checked(usual)
    is_less_likely = other[1].unevenness > usual[1].unevenness + _LESS_LIKELY
    return _checked(usual if is_less_likely or _agree(usual[1], other[1]) else other)


def find_ghosts(positions: Floats) -> Bools:
    """[frame, marker]: where a marker has leapt from its place. Swaying is no leap."""
    ghosts = np.zeros(positions.shape[:2], bool)
    seen = np.isfinite(positions.sum(axis=2))
    if len(columns := np.flatnonzero(seen.sum(axis=0) >= 3)) < 2:
        return ghosts
    medians = np.nanmedian(positions[:, columns], axis=0)
    near = _NEAR * np.median(np.linalg.norm(medians - medians.mean(axis=0), axis=1))
    for marker in columns.tolist():
        frames = np.flatnonzero(seen[:, marker])
        track = positions[frames, marker]
        sample = track[:: len(track) // _MOST_FRAMES + 1]
        is_beside = distances_between(sample) <= near
        place = np.median(sample[is_beside[is_beside.sum(axis=1).argmax()]], axis=0)
        deviations = np.linalg.norm(track - place, axis=1)
        limit = max(near, _SCATTER * np.quantile(deviations, 0.25))
        leaps = np.pad(np.linalg.norm(np.diff(track, axis=0), axis=1) > limit, 1)
        for first, stop in zip(*true_runs(deviations > limit), strict=True):
            ghosts[frames[first:stop], marker] = leaps[first] or leaps[stop]
    ghosts[(ghosts | ~seen).all(axis=1)] = False  # the whole subject has moved
    return ghosts


def _agree(one: Measuring, other: Measuring) -> bool:
    first, second = one.applied_to({}), other.applied_to({})
    return first.keys() == second.keys() and all(
        np.allclose(first[body], second[body], rtol=_SAME) for body in first
    )


def _with_repairs(measured: Measured, still: Markers, ghosts: Bools) -> Measured:
    (recording, measuring), time = measured, still.time.tolist()
    found = [
        Repair(
            "spike" if b - a <= _BRIEF else "displaced", (name,), time[a], time[b - 1], int(b - a)
        )
        for name, recorded in zip(recording.trial.names, recording.recorded_names, strict=True)
        for a, b in zip(*true_runs(ghosts[:, still.names.index(recorded)]), strict=True)
    ]
    repairs = tuple(sorted([*found, *recording.repairs], key=lambda each: each.start))
    notes = (*in_words(found), *measuring.notes)
    return replace(recording, repairs=repairs), replace(measuring, notes=notes)


def _checked(measured: Measured) -> Measured:
    recording, measuring = measured
    if measuring.unevenness > _ABSURD and recording.repairs:
        names = listed(dict.fromkeys(name for each in recording.repairs for name in each.markers))
        raise InputError(
            f"{recording.trial.label} has ghosts of {names}, and what is left scales one body "
            f"{np.exp(measuring.unevenness):.1f} times as much as another; choose a range of time "
            "in which the markers are right"
        )
    return measured
