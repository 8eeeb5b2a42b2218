"""A quick fit of a few frames, wherever the subject stands, by which to compare alternatives."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from brachia.analysis.markers.determinacy import never_determined
from brachia.analysis.markers.distances import ExpectedDistances, markers_at_default
from brachia.analysis.markers.placement_fit import PlacementFit
from brachia.analysis.markers.solver import Goals, Solver
from brachia.analysis.markers.trajectory import sample_path
from brachia.analysis.markers.trunk import moving_trunk
from brachia.arrays import Floats
from brachia.engine.packing.solvers.ik import pack_rig
from brachia.model import Model
from brachia.signals.markers import Markers
from brachia.signals.timeline import columns_of


@dataclass(frozen=True, eq=False)
class SampleFit:
    goals: Goals
    """The frames that were fitted, placed."""
    q: Floats  # [frame, coordinate]
    error: float
    """Metres RMS."""


def fit_sample(model: Model, trial: Markers, count: int = 8) -> SampleFit:
    """`trial` holds markers of the model, in metres and with the model's vertical."""
    markers = np.array(columns_of("marker", trial.names, model.marker_names), np.int64)
    held = never_determined(model, markers, markers[:0])
    solver = Solver(pack_rig(model), held, markers, np.ones(len(markers)))
    goals = Goals(trial.time, trial.positions, np.zeros((len(trial), 0)))
    if not solver.floats:
        goals = goals.sample(count)
        if trunk := moving_trunk(model, solver, goals.markers):
            goals = replace(goals, markers=trunk.steadied(goals.markers))
        fit = PlacementFit(solver, goals, model.up)
        placement, _ = fit.refined(fit.best(markers_at_default(model)[markers])[0])
        goals = replace(goals, markers=placement.apply(goals.markers))
    fits = sample_path(solver, goals, count)
    return SampleFit(goals.sample(count), fits.q, fits.rms_error)


def error_if_exchanged(model: Model, trial: Markers, pair: Sequence[int]) -> float:
    """The sample's error with the labels of these two markers, or of none, exchanged.

    It is fitted at the model's size, since the subject's would hide the difference.
    """
    positions = trial.positions.copy()
    positions[:, pair] = positions[:, pair[::-1]]
    size = ExpectedDistances.of(model, replace(trial, positions=positions)).size
    return size * fit_sample(model, replace(trial, positions=positions / size)).error
