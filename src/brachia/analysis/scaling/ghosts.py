"""Ghosts in a static trial: the subject stands still, so a marker is where it is most often seen.

The repairs of a moving trial cannot assume that, and need more frames than a static one may have.
"""

from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import replace

import numpy as np

from brachia.analysis.markers.distances import distances_between
from brachia.analysis.markers.preparation import Recording
from brachia.analysis.markers.repair.repairs import Repair, in_words
from brachia.analysis.scaling.measurements import DECISIVE, Measuring
from brachia.arrays import Bools, Floats, true_runs
from brachia.errors import InputError, listed
from brachia.signals.markers import Markers

Measured = tuple[Recording, Measuring]

_NEAR = 0.03  # of the markers' distance from their middle, since the unit may not be known yet
_SCATTER = 5.0  # times the lower quartile of a marker's distances from its place
_MOST_FRAMES = 200
_SAME, _ALIKE = 0.005, 0.03  # of a factor
_ABSURD = np.log(1.6)  # of the log of the largest factor over the smallest
_BRIEF = 5  # frames
_LEAST_RIVAL = 0.1  # of the frames in which a marker is at its usual place
_LEANING = 1.0  # of the log of the odds


def despite_ghosts(measure: Callable[[Markers], Measured], still: Markers) -> Measured:
    """What `measure` gives for the trial; or for it without its ghosts, if that differs.

    A ghost can outlast its marker, so the model has a say in which of two places is the ghost.
    """
    if not (found := find_ghosts(still.positions)).any():
        return measure(still)

    def without(ghosts: Bools) -> Measured | None:
        positions = np.where(ghosts[..., None], np.nan, still.positions)
        with suppress(InputError):
            return _with_repairs(measure(replace(still, positions=positions)), still, ghosts)
        return None

    best, ghosts, doubts = without(found), found, []
    for marker, usual, rare in _second_places(still.positions, found):
        flipped = ghosts.copy()
        flipped[:, marker] = (usual | ghosts[:, marker]) & ~rare
        if not (rival := without(flipped)) or rival[1].unevenness > _ABSURD:
            continue
        if best and (len(rival[1].used) < len(best[1].used) or _agree(best[1], rival[1], _ALIKE)):
            continue
        gain = best[1].surprise - rival[1].surprise if best else np.inf
        odds = gain + np.log(rare.sum() / usual.sum())
        if odds > DECISIVE:
            best, ghosts = rival, flipped
        elif odds > -_LEANING:
            doubts.append(_two_places(still, marker, usual, rare))
    if doubts:
        raise InputError(doubts[0])
    if not best:
        return _checked(measure(still))
    with suppress(InputError):
        if ghosts is found and _agree((whole := measure(still))[1], best[1], _SAME):
            best = whole[0], replace(whole[1], doubt=best[1].doubt)
    return _checked(best)


def _second_places(positions: Floats, ghosts: Bools) -> Iterator[tuple[int, Bools, Bools]]:
    """Each marker whose ghost stays put: the frames at its usual place, and those at the other."""
    near = _nearness(positions)
    for marker in np.flatnonzero(ghosts.any(axis=0)).tolist():
        track, rare = positions[:, marker], ghosts[:, marker].copy()
        usual = np.isfinite(track.sum(axis=1)) & ~rare
        rare[ghosts[:, marker]] = _from_place(track[rare], near)[0] <= near
        if rare.sum() >= _LEAST_RIVAL * usual.sum() > 0:
            yield marker, usual, rare


def _two_places(still: Markers, marker: int, usual: Bools, rare: Bools) -> str:
    time = still.time
    first, second = (
        listed(f"{time[a]:g} to {time[b - 1]:g} s" for a, b in zip(*true_runs(each), strict=True))
        for each in (usual, rare)
    )
    return (
        f"{still.names[marker]} is in one place in {still.label} from {first}, and in another from "
        f"{second}. The model does not tell which is a ghost; choose a range of time in which the "
        "marker is right (--static-start and --static-end, or --start and --end of scale)"
    )


def find_ghosts(positions: Floats) -> Bools:
    """[frame, marker]: where a marker has leapt from its place. Swaying is no leap."""
    ghosts = np.zeros(positions.shape[:2], bool)
    seen = np.isfinite(positions.sum(axis=2))
    if len(columns := np.flatnonzero(seen.sum(axis=0) >= 3)) < 2:
        return ghosts
    near = _nearness(positions)
    for marker in columns.tolist():
        frames = np.flatnonzero(seen[:, marker])
        track = positions[frames, marker]
        deviations, limit = _from_place(track, near)
        leaps = np.pad(np.linalg.norm(np.diff(track, axis=0), axis=1) > limit, 1)
        for first, stop in zip(*true_runs(deviations > limit), strict=True):
            ghosts[frames[first:stop], marker] = leaps[first] or leaps[stop]
    ghosts[(ghosts | ~seen).all(axis=1)] = False  # the whole subject has moved
    return ghosts


def _nearness(positions: Floats) -> float:
    medians = np.nanmedian(positions[:, np.isfinite(positions.sum(axis=2)).any(axis=0)], axis=0)
    return _NEAR * float(np.median(np.linalg.norm(medians - medians.mean(axis=0), axis=1)))


def _from_place(track: Floats, near: float) -> tuple[Floats, float]:
    """How far each point is from where most of them are, and how far it may be by chance."""
    sample = track[:: len(track) // _MOST_FRAMES + 1]
    is_beside = distances_between(sample) <= near
    place = np.median(sample[is_beside[is_beside.sum(axis=1).argmax()]], axis=0)
    deviations = np.linalg.norm(track - place, axis=1)
    return deviations, max(near, _SCATTER * float(np.quantile(deviations, 0.25)))


def _agree(one: Measuring, other: Measuring, share: float) -> bool:
    first, second = one.applied_to({}), other.applied_to({})
    return first.keys() == second.keys() and all(
        np.allclose(first[body], second[body], rtol=share) for body in first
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
