"""Marker placement: moves a model's markers to where a static trial has them on the subject."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from math import dist

import numpy as np

from brachia.analysis.ik import InverseKinematics, solve
from brachia.analysis.markers.preparation import Side, prepare
from brachia.analysis.markers.tasks import Task, fitting_problem
from brachia.analysis.scaling.measurements import covering, is_stray
from brachia.arguments import converts_arguments
from brachia.arrays import Floats
from brachia.engine.queries.poses import poses_by_body
from brachia.errors import InputError, listed
from brachia.model import Model
from brachia.model.changes.edits import with_markers
from brachia.model.frames import Marker, vec3
from brachia.signals.markers import Markers
from brachia.signals.table import Table


@dataclass(frozen=True, eq=False)
class PlacedMarkers:
    model: Model
    fit: InverseKinematics
    """Of the averaged pose, with the markers where they were before."""
    moved: dict[str, float]
    """How far each marker was moved, in metres."""
    notes: tuple[str, ...]


@converts_arguments
def place_markers(
    model: Model,
    markers: Markers,
    *,
    weights: Mapping[str, float] | None = None,
    tasks: Iterable[Task] = (),
    coordinates: Table | None = None,
    start: float | None = None,
    end: float | None = None,
    up: str | None = None,
    side: Side = "right",
    rename: Mapping[str, str] | None = None,
    place: bool = True,
    repair: bool = True,
) -> PlacedMarkers:
    """Fit a scaled model to the mean pose of a static trial, and move its markers onto the trial's.

    Fixed markers stay. As in OpenSim, markers that the trial does not name are removed. The options
    are those of `inverse_kinematics`.
    """
    notes, repair = [*markers.notes], place and repair
    recording = prepare(
        model, covering(markers, start, end), up, side, rename, notes, repair=repair
    )
    # OpenSim fits the frames within the range, but moves the markers to the frames that cover it.
    within = recording.with_trial(recording.trial.between(start, end))
    still = replace(within, trial=averaged(within.trial, robust=repair))
    targets = averaged(recording.trial, robust=repair)
    solver, goals = fitting_problem(model, still, [*tasks], weights or {}, coordinates, notes)
    fit = solve(model, still, solver, goals, place, notes)
    if fit.undetermined:
        raise InputError(
            f"{markers.label} shows too few markers to determine "
            f"{listed(fit.undetermined[0].coordinates)} in the frames asked for"
        )
    points = fit.placement.apply(targets.positions[0]) if fit.placement else targets.positions[0]
    recorded = dict(zip(targets.names, points, strict=True))
    bodies = poses_by_body(model, fit.motion.values[0], fit.motion.time[0])
    old = [marker for marker in model.markers if marker.name in recorded]
    new = [moved_to(recorded[marker.name], marker, bodies) for marker in old]
    moved = {
        b.name: dist(a.location, b.location) for a, b in zip(old, new, strict=True) if a is not b
    }
    notes = [*fit.notes]
    if unseen := [name for name, point in recorded.items() if np.isnan(point).any()]:
        notes.append(f"these are never seen in the range, so they were not moved: {listed(unseen)}")
    if removed := [name for name in model.marker_names if name not in recorded]:
        notes.append(f"these were removed from the model: {listed(removed)}")
    return PlacedMarkers(with_markers(model, new), fit, moved, tuple(notes))


def averaged(trial: Markers, *, robust: bool) -> Markers:
    """One frame, with each marker's mean over the frames in which it is seen."""
    seen = ~np.isnan(trial.positions)
    for marker in np.flatnonzero(seen.any(axis=(0, 2)) & robust):
        frames = np.flatnonzero(seen[:, marker, 0])
        track = trial.positions[frames, marker]
        deviations = np.linalg.norm(track - np.median(track, axis=0), axis=1)
        seen[frames[is_stray(deviations)], marker] = False
    with np.errstate(invalid="ignore"):
        mean = trial.positions.sum(axis=0, where=seen) / seen.sum(axis=0)
    return replace(trial, time=trial.time[:1], positions=mean[None])


def moved_to(point: Floats, marker: Marker, bodies: Mapping[str, Floats]) -> Marker:
    if marker.fixed or np.isnan(point).any():
        return marker
    frame = bodies[marker.frame.body] @ marker.frame.transform()
    return replace(marker, location=vec3((point - frame[:, 3]) @ frame[:, :3]))
