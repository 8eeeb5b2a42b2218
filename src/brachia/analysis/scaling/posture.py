"""Measures a subject in the poses that a trial shows.

A pair of markers that spans a joint changes its length as the joint moves, so the model must be
measured in the subject's pose. That pose is fitted with the model scaled so far, a few times over.
"""

from dataclasses import dataclass, replace

import numpy as np

from brachia.analysis.markers.preparation import Recording
from brachia.analysis.markers.sample_fit import fit_sample
from brachia.analysis.scaling.measurements import DECISIVE, Distance, Measuring, is_stray
from brachia.engine.queries.poses import marker_positions
from brachia.model import Model
from brachia.model.changes.scaling import resized
from brachia.signals.markers import Markers

_MOST_ROUNDS = 4
_SETTLED = 0.003  # of a distance
_NO_FIT = 0.04  # m RMS, beyond which a pose means little
_CHANCE = 1e-3  # m RMS
_HANGING = 0.03  # of a distance, that a pose near the default changes
_USUAL_POSE, _USUAL_VERTICAL = 3.0, 1.0
"""The log of the odds for such a pose, and for the vertical that the recording implies."""
_ALIKE = 0.04  # of a distance, within which the vertical does not matter
_DERIVED_EFFECT, _CHOSEN_EFFECT = 0.01, 0.05
"""The share of a distance by which the pose must change it. Pairs that a user chose may be meant
to agree with OpenSim's, which are measured in the default pose."""


@dataclass(frozen=True)
class PosedMeasuring:
    measuring: Measuring
    error: float
    """Of the fit, in metres RMS."""


def measured_in_pose(model: Model, trial: Markers, measuring: Measuring) -> PosedMeasuring:
    """`measuring` taken again, in the poses that fit `trial`."""
    bare = skeleton_only(model)
    for _ in range(_MOST_ROUNDS):
        fit = fit_sample(resized(bare, measuring.applied_to({})), trial)
        if not np.isfinite(fit.error):
            break
        ours = Markers(fit.goals.time, model.marker_names, marker_positions(bare, fit.q))
        theirs = Markers(fit.goals.time, trial.names, fit.goals.markers)
        distances = tuple(_in_pose(each, ours, theirs) for each in measuring.distances)
        earlier, measuring = measuring, replace(measuring, distances=distances)
        if _change(earlier, measuring) < _SETTLED:
            break
    return PosedMeasuring(measuring, fit.error)


def in_static_pose(
    model: Model, recording: Recording, measuring: Measuring, *, is_derived: bool
) -> Measuring:
    """`measuring`, unless the subject stands so far from the default pose that it is wrong.

    One pose may not tell y from z as the vertical. Unless the user has named it, the likelier is
    taken, with a `doubt` if that is not clear and the factors depend on it.
    """
    recording = replace(recording, trial=_typical_frames(recording.trial))
    axes, least = recording.axes, _DERIVED_EFFECT if is_derived else _CHOSEN_EFFECT
    label, posed = recording.trial.label, _judged(model, recording.trial, measuring)
    notes, doubt = list(measuring.notes), ""
    if not axes.is_stated and (
        posed.error > _CHANCE or _change(measuring, posed.measuring) > least
    ):
        other = replace(axes, up="y" if axes.up == "z" else "z")
        turned = _judged(model, recording.with_axes(other).trial, measuring)
        gain = posed.measuring.surprise - turned.measuring.surprise - _USUAL_VERTICAL
        effect = _change(posed.measuring, turned.measuring)
        matters = effect > _ALIKE and min(posed.error, turned.error) < _NO_FIT
        if matters and abs(gain) < DECISIVE:
            doubt = (
                f"{label} fits the model about as well with {other.up} vertical as with {axes.up}, "
                f"but a factor differs by {effect:.0%}; give --up {axes.up} or --up {other.up}"
            )
        elif matters and gain > 0:
            notes.append(f"{label} was measured with {other.up} vertical, which is far likelier")
        posed = turned if gain >= DECISIVE else posed
    if (change := _change(measuring, posed.measuring)) >= least and posed.error < _NO_FIT:
        measuring = posed.measuring
        notes.append(
            f"{label} is not in the model's default pose, so the model was measured "
            f"in the subject's, which changes a distance by {change:.0%}"
        )
    return replace(measuring, notes=tuple(notes), misfit=posed.measuring.misfit, doubt=doubt)


def _judged(model: Model, trial: Markers, measuring: Measuring) -> PosedMeasuring:
    """With its `misfit`. How well markers are placed is unknown, so only ratios of errors count."""
    posed = measured_in_pose(model, trial, measuring)
    spare = 2 * max(len(trial.names) - 2, 1)  # about the count of numbers that the fit leaves over
    misfit = spare * float(np.log(np.hypot(np.fmin(posed.error, 1.0), _CHANCE)))
    misfit -= _USUAL_POSE * (_change(measuring, posed.measuring) < _HANGING)
    return replace(posed, measuring=replace(posed.measuring, misfit=misfit))


def _typical_frames(trial: Markers) -> Markers:
    """Those with no marker far from its median place, and of those the ones with fewest gaps."""
    points = trial.positions[:, ~np.isnan(trial.positions[..., 0]).all(axis=0)]
    deviations = np.linalg.norm(points - np.nanmedian(points, axis=0), axis=2)
    flaws = np.isnan(deviations).sum(axis=1) + 2 * is_stray(np.nan_to_num(deviations).max(axis=1))
    frames = flaws == flaws.min()
    return replace(trial, time=trial.time[frames], positions=trial.positions[frames])


def skeleton_only(model: Model) -> Model:
    """Without what no marker depends on, which is most of the work of resizing."""
    return replace(model, forces=(), disabled=(), wrap_objects=())


def _in_pose(distance: Distance, ours: Markers, theirs: Markers) -> Distance:
    first, second = distance.pair
    model, subject = (np.linalg.norm(each[first] - each[second], axis=1) for each in (ours, theirs))
    if np.isnan(subject).all():
        return distance
    return replace(distance, model=distance.subject / float(np.nanmedian(subject / model)))


def _change(before: Measuring, after: Measuring) -> float:
    pairs = zip(before.distances, after.distances, strict=True)
    return max(abs(new.ratio / old.ratio - 1) for old, new in pairs)
