"""One fit of a recording: its trunk followed, placed, traced, bridged and smooth through poles."""

from dataclasses import dataclass, replace

import numpy as np

from brachia.analysis.markers.determinacy import undetermined_frames
from brachia.analysis.markers.placement import find_placement
from brachia.analysis.markers.placement_fit import Placement
from brachia.analysis.markers.poles import smooth_through_poles
from brachia.analysis.markers.preparation import Recording
from brachia.analysis.markers.repair.long_gaps import bridge_gaps, mark_weak
from brachia.analysis.markers.solver import Goals, Solver
from brachia.analysis.markers.trajectory import Trajectory
from brachia.analysis.markers.trunk import Trunk, followed_trunk
from brachia.errors import AnalysisError, InputError, listed
from brachia.model import Model
from brachia.signals.axes import Axes
from brachia.signals.markers import Markers


@dataclass(frozen=True, eq=False)
class Fitting:
    recording: Recording
    markers: Markers
    """Those of the solver, in the model's ground frame, with their gaps."""
    goals: Goals
    path: Trajectory
    placement: Placement | None
    trunk: Trunk | None
    notes: list[str]
    doubts: tuple[str, ...] = ()


def fit_recording(
    model: Model, recording: Recording, solver: Solver, goals: Goals, place: bool, smooth: bool
) -> Fitting:
    """Without `place`, the `goals` are only traced. `smooth` is for the poles."""
    label, notes = recording.trial.label, list[str]()
    names = tuple(model.marker_names[marker] for marker in solver.markers)
    if not goals.seen.any():
        raise InputError(f"{label} shows none of {listed(names)} in the frames asked for")
    # A free root seldom needs placing, so its fit is made first, and shows whether it does.
    path = _traced(model, solver, goals) if solver.floats else None
    placement, trunk = None, None
    if place:
        goals, placement, trunk = _placed(model, solver, goals, recording.axes, notes, path)
    if path is None or placement or trunk:
        path = _traced(model, solver, goals)
    if not goals.seen.any():
        raise InputError(f"{label} never shows enough of the trunk to follow it")
    if (failed := np.isinf(path.error)).any():
        raise AnalysisError(f"inverse kinematics did not converge at {goals.time[failed][0]:g} s")
    if place:
        mark_weak(solver, goals, path)
        bridged = bridge_gaps(model, solver, goals, path)
        notes += smooth_through_poles(model, solver, bridged, path) if smooth else []
    markers = replace(recording.trial, names=names, positions=goals.markers)
    return Fitting(recording, markers, goals, path, placement, trunk, notes)


def _traced(model: Model, solver: Solver, goals: Goals) -> Trajectory:
    undetermined = undetermined_frames(model, solver, goals.seen)
    return Trajectory(solver, goals, undetermined, "Inverse kinematics")


def _placed(
    model: Model,
    solver: Solver,
    goals: Goals,
    axes: Axes,
    notes: list[str],
    path: Trajectory | None,
) -> tuple[Goals, Placement | None, Trunk | None]:
    if trunk := followed_trunk(model, solver, goals, notes):
        goals = replace(goals, markers=trunk.steadied(goals.markers))
    placing: list[str] = []
    if placement := find_placement(model, solver, goals, axes, placing, path):
        goals = replace(goals, markers=placement.apply(goals.markers))
    if trunk and (seated := trunk.seated(solver, goals, is_placed=bool(placement))):
        goals, placing = seated, ["the recording was moved so that its trunk meets the model's"]
    notes += placing
    return goals, placement, trunk
