"""Finds the faults of a job's settings that show without a recording, before any work is done."""

from collections.abc import Iterable
from dataclasses import replace
from math import inf, isnan
from numbers import Real
from pathlib import Path

from brachia.analysis.calibration.marker_set import marker_at
from brachia.analysis.markers.preparation import on_right_side
from brachia.analysis.scaling.anthropometry import check_build
from brachia.analysis.sharing.criteria import control_weights
from brachia.errors import InputError, unknown_name
from brachia.formats.labels import metres_per
from brachia.formats.osim import read_ik_tasks, read_measurements
from brachia.model import Model
from brachia.model.hand import hand
from brachia.model.tasks import CoordinateTask, MarkerTask
from brachia.signals.names import match_names, matches
from brachia.workflow.inputs import open_set, open_table
from brachia.workflow.settings import Settings
from brachia.workflow.sharing import check_sharing
from brachia.workflow.subject import Subject, check_calibration, scale_subject


def check_study_settings(generic: Subject, settings: Settings) -> None:
    """Prepares the subject as far as can be done without a static trial."""
    for name, file in settings.files.items():
        if not file.is_file():
            raise InputError(f"{name} names {file}, which is not a file")
    unmeasured = replace(settings, static=None, pairs={}, measurements=None)
    if settings.calibrates:
        check_calibration(settings)
        unmeasured = replace(unmeasured, markers={}, calibrate=False)
    model = scale_subject(generic, unmeasured).changed(settings).loaded(settings)
    for place in settings.markers.values():
        marker_at(model, place)
    model = _with_lab_markers(model, settings)
    _check_markers(model, settings.rename.values())
    if settings.measurements:
        _check_measurements(model, settings.measurements)
    for body, pairs in settings.pairs.items():
        if body not in (bodies := [*(each.name for each in model.bodies), "ground"]):
            raise unknown_name("body", body, bodies)
        if any(len(pair) != 2 for pair in pairs):
            raise InputError(f"{body} needs pairs of marker names, not {pairs!r:.80}")
        for name in {name for pair in pairs for name in pair}.difference(model.marker_names):
            raise unknown_name("marker", name, model.marker_names)
    if settings.tasks:
        _check_tasks(model, settings.tasks, has_patterns=bool(settings.markers))
    if settings.coordinates:
        open_table(settings.coordinates, settings)
    if settings.follow_emg and not settings.emg:
        raise InputError("--follow-emg needs a recording of it (--emg)")
    check_build(settings.model_body_mass, settings.model_height)
    if settings.units:
        metres_per(settings.units)
    check_trial_settings(model, settings)


def check_trial_settings(model: Model, settings: Settings) -> None:
    """So that a mistyped option is never taken for the failure of a stage."""
    if all(each.locked or each.prescribed for each in model.coordinates):
        raise InputError(f"{model.name!r} has no free coordinate, so it cannot follow a recording")
    if settings.geometry and not settings.geometry.is_dir():
        raise InputError(f"--geometry names {settings.geometry}, which is not a folder")
    control_weights(model, settings.muscle_weights)
    check_sharing(model, settings)
    if settings.hand:
        hand(model, settings.hand)
    for name in set(settings.emg_channels).difference(model.muscle_names):
        raise unknown_name("muscle", name, model.muscle_names)
    _check_markers(model, settings.marker_weights)
    _check_numbers(settings)


def _with_lab_markers(model: Model, settings: Settings) -> Model:
    """With those of the markers in the settings that the calibration's patterns may add."""
    named = {*settings.marker_weights, *settings.rename.values(), settings.hand or ""} - {""}
    added = {}
    for pattern, place in settings.markers.items():
        own = pattern.rpartition(":")[2]
        for name in named.difference(match_names(model.marker_names, list(named))):
            if matches(name, own) or matches(name, on_right_side(own)):
                added[name.casefold()] = replace(marker_at(model, place), name=name)
    return model.with_markers([*model.markers, *added.values()]) if added else model


def _check_markers(model: Model, names: Iterable[str]) -> None:
    for name in names:
        if not match_names(model.marker_names, [name]):
            raise unknown_name("model marker", name, model.marker_names)


def _check_measurements(model: Model, file: Path) -> None:
    """One set often serves several models, so only one measurement has to suit this one."""
    bodies, markers = {"ground", *(body.name for body in model.bodies)}, set(model.marker_names)
    found = read_measurements(open_set(file, "MeasurementSet"))
    if found and not any(
        bodies.intersection(dict(each.bodies)) and all(map(markers.issuperset, each.pairs))
        for each in found
    ):
        raise InputError(
            f"{model.name!r} lacks the bodies or markers of each measurement in {file}"
        )


def _check_tasks(model: Model, file: Path, has_patterns: bool) -> None:
    """As in OpenSim, tasks may name markers that the model lacks, though not only those."""
    tasks = [task for task in read_ik_tasks(open_set(file, "IKTaskSet")) if task.weight]
    for task in tasks:
        if isinstance(task, CoordinateTask) and task.name not in model.coordinate_names:
            raise unknown_name("coordinate", task.name, model.coordinate_names)
    markers = [task.name for task in tasks if isinstance(task, MarkerTask)]
    if not (has_patterns or match_names(model.marker_names, markers)):
        _check_markers(model, markers)


def _check_numbers(settings: Settings) -> None:
    for name, weight in settings.marker_weights.items():
        if not 0 <= weight < inf:
            raise InputError(f"the weight of {name} cannot be {weight}")
    for name in "rate", "emg_rate", "max_joint_force", "mvc":
        if isinstance(value := getattr(settings, name), Real) and not float(value) > 0:
            raise InputError(f"--{name.replace('_', '-')} must be above 0, not {value}")
    for name in "start", "end", "static_start", "static_end", "emg_shift":
        if isnan(getattr(settings, name) or 0.0):
            raise InputError(f"--{name.replace('_', '-')} must be a number of seconds, not nan")
    spans = {
        "--": (settings.start, settings.end),
        "--static-": (settings.static_start, settings.static_end),
    }
    for flag, (start, end) in spans.items():
        if start is not None and end is not None and start > end:
            raise InputError(f"{flag}start ({start:g} s) is after {flag}end ({end:g} s)")
