"""Inverse kinematics as a job's settings ask for it."""

from dataclasses import replace

import numpy as np

from brachia.analysis.ik import InverseKinematics, inverse_kinematics
from brachia.errors import BrachiaError
from brachia.formats.osim import read_ik_tasks
from brachia.model import Model
from brachia.signals.markers import Markers
from brachia.signals.table import Table
from brachia.workflow.inputs import open_set, open_table
from brachia.workflow.settings import Preparation, Settings
from brachia.workflow.subject import Subject

_AROUND = 1.0  # s; as far as the filter, or the choice of its cut-off, looks
_WORSE = 0.005  # m by which a frame outside the range may fit worse than 1.5 times the worst in it
_SAME_POSE = 0.2  # rad or m


def fit_subject(
    subject: Subject, markers: Markers, settings: Settings
) -> tuple[Subject, InverseKinematics]:
    """The fit, and the subject: scaled from this trial, if nothing else has given its size."""
    fit = fit_markers(subject.model, markers, settings, settings.resize and not subject.is_sized)
    return subject.scaled(fit.factors, settings) if fit.factors else subject, fit


def fit_markers(
    model: Model, markers: Markers, settings: Settings, resize: bool = False
) -> InverseKinematics:
    coordinates = open_table(settings.coordinates, settings) if settings.coordinates else None
    fit = inverse_kinematics(
        model,
        markers,
        weights=settings.marker_weights,
        tasks=read_ik_tasks(open_set(settings.tasks, "IKTaskSet")) if settings.tasks else (),
        coordinates=coordinates,
        start=settings.start,
        end=settings.end,
        place=settings.place,
        resize=resize,
        smooth_poles=settings.smooth_poles,
        marker_limit=None,  # the job reports that, once
        **settings.given(Preparation),
    )
    return replace(fit, notes=(*fit.notes, *coordinates.notes)) if coordinates else fit


def motion_around(
    model: Model, markers: Markers, fit: InverseKinematics, settings: Settings
) -> Table:
    """The fitted motion, with frames from before and after its range for the filter to see.

    Those frames are fitted apart, so that no fault in them touches `fit`. They stop at the first
    that fits the markers worse than those in the range.
    """
    motion = fit.motion
    start, end = motion.time[[0, -1]]
    if start <= markers.time[0] and end >= markers.time[-1]:
        return motion
    try:
        wide = fit_markers(
            model, markers, replace(settings, start=start - _AROUND, end=end + _AROUND)
        )
    except BrachiaError:
        return motion
    time, q = wide.motion.time, wide.motion.values
    first, last = time.searchsorted([start, end])
    limit = 1.5 * fit.max_error + _WORSE
    is_sound = ~np.column_stack([np.isnan(q), wide.errors.values > limit]).any(axis=1)
    sides = []
    for own, rows in (0, np.arange(first, -1, -1)), (-1, np.arange(last, len(time))):
        # The two fits place the recording a little differently, which must not leave a step.
        offset = motion.values[own] - q[rows[0]]
        is_kept = np.logical_and.accumulate(is_sound.take(rows)) & (
            np.abs(offset).max() < _SAME_POSE
        )
        kept = np.sort(rows[is_kept][1:])
        sides.append((time[kept], q[kept] + offset))
    times, values = zip(sides[0], (motion.time, motion.values), sides[1], strict=True)
    return replace(motion, time=np.concatenate(times), values=np.concatenate(values))
