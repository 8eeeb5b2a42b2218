"""Scales a model from a trial of movement, where there is no static trial."""

from dataclasses import replace

import numpy as np

from brachia.analysis.markers.distances import ExpectedDistances
from brachia.analysis.markers.preparation import Recording
from brachia.analysis.markers.sample_fit import fit_sample
from brachia.analysis.scaling.measurements import Measuring, measure
from brachia.analysis.scaling.posture import PosedMeasuring, measured_in_pose, skeleton_only
from brachia.arrays import Floats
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
_OTHER_SIZE = 0.03  # markers that are placed 5 to 10 mm off can feign less
_MOST_STANDARD_ERROR = 0.02  # of a size
_CONFIRMED, _NO_WORSE = 0.015, 1.1  # of a size, and of the error


def factors_from_trial(
    model: Model, recording: Recording, error: float, notes: list[str]
) -> dict[str, Vec3]:
    """Each body's scale factors, if they clearly improve the fit or the distances between markers
    clearly show another size. Otherwise there are none.

    `error` is that of the unscaled model, in metres RMS, or 0 if it could not be fitted.
    """
    trial, axes = recording.trial, recording.axes
    expected = ExpectedDistances.of(model, trial)
    size = _other_size(expected, trial.positions)
    is_explained = expected.size_error(trial.positions) >= _EXPLAINED * error
    if not ((size or is_explained) and _can_be_scaled(model)):
        return {}
    if not _LEAST_GAIN < (before := fit_sample(model, trial).error) < np.inf:
        return {}
    try:
        measuring = measure(model, recording, None, [], robust=True)
        best = measured_in_pose(model, trial, measuring)
    except InputError:  # no pair spans a body, or none is plausible
        return {}
    # Those distances were expected for any pose, so the pairs must confirm the size in the trial's.
    found = best.measuring.distances
    even = sum(each.subject for each in found) / sum(each.model for each in found)
    size = size if size and abs(size / even - 1) < _CONFIRMED else None
    if not (size or is_explained):
        return {}
    best = min(best, _evened(model, trial, best.measuring, size or even), key=_score)
    # Uneven factors could make up for a wrong vertical. With the right ones, it is found later.
    root = any(len(joint.coordinates) == 6 for joint in model.joints)
    if _score(best) > _LEAST_GAIN and not root:
        turned = (recording.with_axes(replace(axes, up=up)) for up in VERTICALS if up != axes.up)
        rival = min((measured_in_pose(model, each.trial, measuring) for each in turned), key=_score)
        best = rival if _score(rival) < _score(best) / 2 else best
    limit = _NO_WORSE * before if size else min(_CLEARLY_LESS * before, before - _LEAST_GAIN)
    if not best.error < limit or best.measuring.unevenness > _MOST_UNEVEN:
        return {}
    factors = best.measuring.applied_to({})
    sizes = np.array(list(factors.values()))
    extremes = " to ".join(dict.fromkeys(f"{each:.2f}" for each in (sizes.min(), sizes.max())))
    notes.append(
        f"the model was scaled from the trial itself, by {extremes}, which took the "
        f"marker error from {1000 * before:.1f} to {1000 * best.error:.1f} mm RMS"
    )
    return factors


def _other_size(expected: ExpectedDistances, positions: Floats) -> float | None:
    """The subject's over the model's, if enough steady distances agree that it is not 1.

    The fit cannot tell that: joints take up a few percent, and real markers misfit by more.
    """
    if np.linalg.norm(np.triu(expected.mean / expected.spread, 1)) < 1 / _MOST_STANDARD_ERROR:
        return None
    sizes = expected.sizes_without_each(positions)
    size = float(np.median(sizes))
    return size if abs(size - 1) > _OTHER_SIZE and not min(sizes) <= 1 <= max(sizes) else None


def _evened(model: Model, trial: Markers, measuring: Measuring, size: float) -> PosedMeasuring:
    """With one factor for all bodies, which the errors of short distances hardly touch."""
    found = measuring.distances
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
