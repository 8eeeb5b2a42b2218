"""Faults in a subject's recordings that a calibration would hide, by fitting them well."""

from collections.abc import Mapping, Sequence

import numpy as np

from brachia.analysis.calibration.adjustment import Poses
from brachia.analysis.markers.preparation import Recording
from brachia.analysis.markers.repair.mislabelled import refuse_exchanged_labels
from brachia.analysis.measures.isb import isb_angles
from brachia.errors import InputError, listed
from brachia.model import Model
from brachia.signals.markers import Markers
from brachia.signals.table import Table

_WORST_STATIC_MISS = 0.05  # m
_RAISED = 50.0  # degrees of elevation; a resting arm has under 40


def check_labels(model: Model, landmarks: Recording) -> None:
    """Two epicondyles or styloids are equally far from all else, so only a fit tells them apart."""
    refuse_exchanged_labels(model, landmarks, all_near=True)


def check_static_fit(pose: Markers, fitted: Poses, weights: Mapping[str, float]) -> None:
    """The movements may fit well all the same, but nothing would tie them to the landmarks."""
    misses = zip(pose.names, np.linalg.norm(fitted.misses[0], axis=1), strict=True)
    far = [
        f"{n} ({1000 * d:.0f} mm)"
        for n, d in misses
        if d > _WORST_STATIC_MISS and weights.get(n, 1)
    ]
    if far:
        raise InputError(
            f"in {pose.label} these markers are far from where the calibration puts them: "
            f"{listed(far)}. Check their labels and their bodies, and that no cluster has slipped"
        )


def check_vertical(model: Model, movements: Sequence[Poses]) -> None:
    """A trunk that is taken as upright fits a wrong vertical too, since the shoulder turns instead.

    All that shows is that the upper arm does not hang when the movements start.
    """
    starts = np.array([each.q[0] for each in movements])
    motion = Table(np.arange(len(starts), dtype=float), model.coordinate_names, starts, False)
    try:
        elevation = -np.degrees(np.median(isb_angles(model, motion)["negative_elevation"]))
    except InputError:  # the model is not named as an arm
        return
    if elevation > _RAISED:
        other = "y" if model.up == "z" else "z"
        raise InputError(
            f"with {model.up} vertical, the movements start with the arm raised by "
            f"{elevation:.0f}°, and the trunk has too few markers to show which way is up; name "
            f"the vertical, as in --up {other}, or confirm it with --up {model.up}"
        )
