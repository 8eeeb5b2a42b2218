"""Scales a model from a trial of movement, where there is no static trial."""

from dataclasses import replace

import numpy as np

from brachia.analysis.markers.distances import ExpectedDistances
from brachia.analysis.markers.preparation import Recording
from brachia.analysis.markers.sample_fit import fit_sample
from brachia.analysis.scaling.measurements import Measuring, measure
from brachia.analysis.scaling.posture import PosedMeasuring, measured_in_pose, skeleton_only
from brachia.errors import InputError
from brachia.model import Model
from brachia.model.changes.scaling import resized
from brachia.model.frames import Vec3
from brachia.model.paths import FunctionPath
from brachia.signals.markers import VERTICALS, Markers

_CLEARLY_LESS, _LEAST_GAIN = 2 / 3, 0.003  # of the error, and m RMS
_EXPLAINED = 0.7  # of the error, which a wrong size must be able to cause
_UNEVENNESS = 0.03  # m of error that is as unlikely as one factor being e times another
_MOST_UNEVEN = np.log(1.6)


def factors_from_trial(
    model: Model, recording: Recording, error: float, notes: list[str]
) -> dict[str, Vec3]:
    """Each body's scale factors, if they clearly improve the fit. Otherwise there are none.

    `error` is that of the unscaled model, in metres RMS, or 0 if it could not be fitted.
    """
    trial, axes = recording.trial, recording.axes
    size_error = ExpectedDistances.of(model, trial).size_error(trial.positions)
    if size_error < _EXPLAINED * error or not _can_be_scaled(model):
        return {}
    if not _LEAST_GAIN < (before := fit_sample(model, trial).error) < np.inf:
        return {}
    try:
        measuring = measure(model, recording, None, [], robust=True)
        best = measured_in_pose(model, trial, measuring)
        best = min(best, _evened(model, trial, best.measuring), key=_score)
    except InputError:  # no pair spans a body, or none is plausible
        return {}
    # Uneven factors could make up for a wrong vertical. With the right ones, it is found later.
    root = any(len(joint.coordinates) == 6 for joint in model.joints)
    if _score(best) > _LEAST_GAIN and not root:
        turned = (recording.with_axes(replace(axes, up=up)) for up in VERTICALS if up != axes.up)
        rival = min((measured_in_pose(model, each.trial, measuring) for each in turned), key=_score)
        best = rival if _score(rival) < _score(best) / 2 else best
    is_better = best.error < min(_CLEARLY_LESS * before, before - _LEAST_GAIN)
    if not is_better or best.measuring.unevenness > _MOST_UNEVEN:
        return {}
    factors = best.measuring.applied_to({})
    sizes = np.array(list(factors.values()))
    extremes = " to ".join(dict.fromkeys(f"{each:.2f}" for each in (sizes.min(), sizes.max())))
    notes.append(
        f"the model was scaled from the trial itself, by {extremes}, which cut the "
        f"marker error from {1000 * before:.1f} to {1000 * best.error:.1f} mm RMS"
    )
    return factors


def _evened(model: Model, trial: Markers, measuring: Measuring) -> PosedMeasuring:
    """With one factor for all bodies, which the errors of short distances hardly touch."""
    found = measuring.distances
    size = sum(each.subject for each in found) / sum(each.model for each in found)
    even = replace(measuring, distances=tuple(replace(d, model=d.subject / size) for d in found))
    scaled = resized(skeleton_only(model), even.applied_to({}))
    return PosedMeasuring(even, fit_sample(scaled, trial).error)


def _can_be_scaled(model: Model) -> bool:
    try:
        model.require("scaling")
    except InputError:
        return False
    return not any(isinstance(getattr(each, "path", None), FunctionPath) for each in model.forces)


def _score(posed: PosedMeasuring) -> float:
    return posed.error + _UNEVENNESS * posed.measuring.unevenness
