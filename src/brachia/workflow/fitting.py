"""Inverse kinematics as a job's settings ask for it."""

from contextlib import suppress
from dataclasses import replace

import numpy as np

from brachia.analysis.ik import InverseKinematics, along, inverse_kinematics
from brachia.analysis.verdict.checks import marker_check
from brachia.arrays import Floats
from brachia.errors import BrachiaError, InputError, ignoring_problems
from brachia.formats.osim import read_ik_tasks
from brachia.model import Model
from brachia.signals.markers import Markers
from brachia.signals.table import Table
from brachia.workflow.inputs import open_set, open_table
from brachia.workflow.settings import Preparation, Settings
from brachia.workflow.subject import Subject

_AROUND = 3.0  # s; enough for the filter to tell the noise from the motion
_WORSE = 0.005  # m by which a frame outside the range may fit worse than 1.5 times the worst in it
_SAME_POSE, _SAME_PATH = 0.2, 0.02  # rad or m
_ALIKE = 0.00025  # m RMS between two fits of the same frames
_AS_WELL, _SAMPLE = 0.001, 30  # m RMS, and frames


def fit_subject(
    subject: Subject, markers: Markers, settings: Settings
) -> tuple[Subject, InverseKinematics]:
    """The fit, and the subject: scaled from this trial, if nothing else has given its size."""
    fit = fit_markers(subject.model, markers, settings, settings.resize and not subject.is_sized)
    return subject.scaled(fit.factors, settings) if fit.factors else subject, fit


def fit_markers(
    model: Model, markers: Markers, settings: Settings, resize: bool = False
) -> InverseKinematics:
    """A fault outside the range of time must not spoil the frames in it. If it may have, they are
    fitted alone."""
    inside = markers.between(settings.start, settings.end)
    if len(inside) == len(markers):
        return _fit(model, markers, settings, resize)
    try:
        fit = _fit(model, markers, settings, resize)
    except InputError:
        return _fit(model, inside, settings, resize)
    if marker_check(fit, settings.marker_limit).passed and not fit.undetermined:
        return fit
    first, last = inside.time[[0, -1]]
    if not (repairs := [each for each in fit.repairs if each.start < first or each.end > last]):
        return fit
    # A repair has judged these frames by others. Those may be the faulty ones, unless they fit the
    # model clearly better.
    spans = [(first, last), *((each.start, each.end) for each in repairs)]
    with suppress(BrachiaError):
        alone = _fit(model, inside, settings, resize)
        others = _error_outside(model, markers, spans, settings, resize)
        if not alone.undetermined and alone.rms_error < 1.5 * others + _AS_WELL:
            return alone
    return fit


def _error_outside(
    model: Model,
    markers: Markers,
    spans: list[tuple[float, float]],
    settings: Settings,
    resize: bool,
) -> float:
    """The RMS error in a few of the frames outside the `spans`, as they were recorded."""
    time = markers.time
    rows = np.flatnonzero(np.all([(time < start) | (time > end) for start, end in spans], axis=0))
    if not len(rows := rows[:: len(rows) // _SAMPLE + 1]):
        return np.inf
    sample = replace(markers, time=time[rows], positions=markers.positions[rows])
    try:
        whole = replace(settings, start=None, end=None, repair=False)
        return _fit(model, sample, whole, resize).rms_error
    except BrachiaError:
        return np.inf


def _fit(model: Model, markers: Markers, settings: Settings, resize: bool) -> InverseKinematics:
    coordinates = open_table(settings.coordinates, settings) if settings.coordinates else None
    with ignoring_problems():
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


def with_surroundings(
    model: Model, markers: Markers, fit: InverseKinematics, settings: Settings
) -> tuple[InverseKinematics, Table]:
    """The fit, and its motion with frames from before and after its range for the filter to see.

    Those frames are fitted apart, so that no fault in them touches `fit`. But near gimbal lock,
    where many paths fit alike, only the wider fit knows which of them leads on to those frames.
    """
    start, end = fit.motion.time[[0, -1]]
    if start <= markers.time[0] and end >= markers.time[-1]:
        return fit, fit.motion
    try:
        around = replace(settings, start=start - _AROUND, end=end + _AROUND)
        wide = _fit(model, markers, around, resize=False)
    except BrachiaError:
        return fit, fit.motion
    with suppress(BrachiaError):
        parting = np.ptp(wide.motion.between(start, end).values - fit.motion.values, axis=0).max()
        if parting > _SAME_PATH and (other := along(fit, wide)).rms_error < fit.rms_error + _ALIKE:
            fit = other
    return fit, _joined(fit, wide)


def _joined(fit: InverseKinematics, wide: InverseKinematics) -> Table:
    """The wide fit's frames stop at the first that fits the markers worse than those of `fit`."""
    motion = fit.motion
    time, q = wide.motion.time, wide.motion.values
    first, last = time.searchsorted(motion.time[[0, -1]])
    limit = 1.5 * fit.max_error + _WORSE
    errors = np.where(np.isnan(q).any(axis=1), np.inf, np.fmax.reduce(wide.errors.values, axis=1))
    sides = []
    for own, rows in (0, np.arange(first, -1, -1)), (-1, np.arange(last, len(time))):
        # The two fits place the recording a little differently, which must not leave a step.
        offset = motion.values[own] - q[rows[0]]
        count = _sound_frames(errors[rows], limit) if np.abs(offset).max() < _SAME_POSE else 0
        kept = np.sort(rows[1:count])
        sides.append((time[kept], q[kept] + offset))
    times, values = zip(sides[0], (motion.time, motion.values), sides[1], strict=True)
    return replace(motion, time=np.concatenate(times), values=np.concatenate(values))


def _sound_frames(errors: Floats, limit: float) -> int:
    """How many come before a fault. One that grows, as a marker slides, began with its rise."""
    if not (errors > limit).any():
        return len(errors)
    count = int((errors > limit).argmax())
    if np.isinf(errors[count]):
        return count
    while count > 1 and errors[count - 1] > errors[max(count - 3, 0) : count - 1].mean():
        count -= 1
    return count
