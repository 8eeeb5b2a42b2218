"""The stages of the main job, in order."""

from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from brachia.analysis.ik import InverseKinematics
from brachia.analysis.measures.isb import isb_angles
from brachia.analysis.measures.reach import measure_reach
from brachia.analysis.measures.repetitions import find_repetitions
from brachia.analysis.motions.motion import SharedMotion
from brachia.analysis.reactions import joint_reactions
from brachia.analysis.simulation.simulate import Simulation, simulate
from brachia.analysis.track import Tracking, track
from brachia.analysis.verdict.checks import (
    blamed_on_fit,
    marker_check,
    marker_problems,
    replay_check,
    tracking_checks,
)
from brachia.arguments import converts_arguments
from brachia.errors import InputError, ignoring_problems, listed
from brachia.formats.recordings import read_table
from brachia.model import Model
from brachia.model.forces import ExternalLoad
from brachia.model.frames import GROUND
from brachia.signals.markers import Markers
from brachia.signals.table import Table
from brachia.workflow.fitting import fit_subject, with_surroundings
from brachia.workflow.inputs import input_files, open_markers
from brachia.workflow.preflight import check_trial_settings
from brachia.workflow.settings import Settings
from brachia.workflow.sharing import of_shoulder, sharing_of
from brachia.workflow.stages import tracking_files
from brachia.workflow.subject import Subject, prepare_subject
from brachia.workflow.summary import Source, Summary, check_folder, findings, new_summary
from brachia.workflow.summary.folder import ISB_ANGLES, MODEL, Files
from brachia.workflow.trial.draft import Draft
from brachia.workflow.trial.intervals import gap_problems, known_intervals, torques_within
from brachia.workflow.trial.result import TrialResult


@converts_arguments
def run_trial(
    model: Source | Model, trial: Source | Markers, output: Source | None = None, **settings: Any
) -> TrialResult:
    """Scale, fit the markers, find the torques, track the motion and replay the excitations.

    The `settings` are the options of ``brachia run``, such as ``static="static.c3d"`` or
    ``lowpass=4``. The results are written if there is an `output` folder. If a stage fails, those
    of the stages before it are written, and then its error is raised.
    """
    chosen = Settings().updated(settings)
    if output is not None:
        check_folder(output, "run")
    movements = []
    if chosen.calibrates:
        trial = open_markers(trial, chosen)
        movements.append(trial.between(chosen.start, chosen.end))
    result = analyse_trial(prepare_subject(model, chosen, movements), trial, chosen, output)
    if output is not None:
        with Draft(output, result.summary, dict(result.files)).saved_on_failure():
            result.write(output)
    return result


def analyse_trial(
    subject: Subject, trial: Source | Markers, settings: Settings, fallback: Source | None = None
) -> TrialResult:
    """If a stage fails, the results of those before it are written to the folder `fallback`."""
    model, markers = subject.loaded(settings), open_markers(trial, settings)
    check_trial_settings(model, settings)
    inputs = input_files(settings, model=subject.source, trial=markers.source)
    scaling = findings.of_scaling(subject.scaling) if subject.scaling else None
    found = Summary(scaling=scaling, notes=subject.notes, problems=[])
    done = Draft(fallback, new_summary("run", inputs, settings.values, found))
    # Loads that were put on the model in Python are in no file, and a replay needs them.
    has_loads = any(isinstance(force, ExternalLoad) for force in subject.model.forces)
    if subject.is_changed or (has_loads and subject.source is None):
        done.files[MODEL] = subject.model

    # An InputError here is a fault of the recording or of an option, which leaves nothing.
    with done.saved_on_failure(unless=InputError):
        subject, fit = fit_subject(subject, markers, settings)
        if fit.factors and subject.scaling:
            model, scaling = subject.loaded(settings), findings.of_scaling(subject.scaling)
            done.add(Summary(scaling=scaling), {MODEL: subject.model}, subject.scaling.notes)
        fit, surrounded = with_surroundings(model, markers, fit, settings)
        done.add(findings.of_fit(fit), {"motion.mot": fit.motion}, fit.notes)
        done.doubt(
            *marker_problems(fit, settings.marker_limit, model), *_misplaced_loads(model, fit)
        )
        intervals = known_intervals(fit)
        longest = max(intervals, key=len)
        done.doubt(*gap_problems(fit, longest))
        motion = SharedMotion(**vars(surrounded))
        lowpass, (start, end) = settings.lowpass, longest.time[[0, -1]]
        reach = measure_reach(
            model, motion, hand=settings.hand, lowpass=lowpass, start=start, end=end
        )
        repetitions = find_repetitions(reach, settings.repetitions, markers.events)
        done.add(findings.of_reach(reach, repetitions), notes=reach.notes)
        sharing = sharing_of(model, motion, (start, end), settings)
        done.add(Summary(problems=list(sharing.problems)), sharing.files, sharing.notes)

    with done.saved_on_failure():
        torques = torques_within(model, motion, intervals, lowpass)
        torques = torques.between(*fit.motion.time[[0, -1]])
        done.add(Summary(peak_torques=findings.peaks(torques)), {"torques.sto": torques})
        how = {"lowpass": lowpass, "start": start, "end": end, **sharing.keywords}
        tracking = _tracked(model, motion, fit, settings.marker_limit, how)
        found = findings.of_tracking(tracking) | of_shoulder(tracking.shoulder)
        found["tracked"] = findings.extent(tracking.states.time)
        done.add(found, tracking_files(tracking, settings), tracking.notes)
        done.add(Summary(), *_reactions(tracking))
        done.add(sharing.findings(tracking, motion))
        replay = _replayed(model.without(*(each.name for each in model.controllers)), tracking)

    drift = (replay.states.values - tracking.states.values)[:, model.layout.q]
    replay_error = findings.of_errors(model, replace(tracking.errors, values=drift))
    if not (replayed := replay_check(replay_error)).passed:
        done.doubt(f"The replay differs: it is only {replayed.found}.")
    checks = marker_check(fit, settings.marker_limit), *tracking_checks(tracking), replayed
    passed = {check.name: check.passed for check in checks if check.passed is not None}
    done.add(Summary(replay_error=replay_error, checks=passed), notes=replay.notes)
    with suppress(InputError):  # the model is not named as an arm
        done.files[ISB_ANGLES] = isb_angles(model, fit.motion)
    stages = fit, torques, tracking, replay, reach, repetitions, sharing.emg
    return TrialResult(model, subject, markers, *stages, checks, done.summary, done.files)


def _tracked(
    model: Model, motion: Table, fit: InverseKinematics, limit: float | None, how: dict[str, Any]
) -> Tracking:
    if limit is None or marker_check(fit, limit).passed:
        return track(model, motion, **how)
    with ignoring_problems():
        tracking = track(model, motion, **how)
    return replace(tracking, problems=blamed_on_fit(tracking, fit, limit))


def _reactions(tracking: Tracking) -> tuple[Files, tuple[str, ...]]:
    """The file, or else the reason that there is none."""
    try:
        found = joint_reactions(tracking.model, tracking.states, tracking.excitations)
    except InputError as reason:
        return {}, (f"There is no reactions.sto: {reason}.",)
    return {"reactions.sto": found.loads}, ()


def _replayed(model: Model, tracking: Tracking) -> Simulation:
    with TemporaryDirectory(prefix="brachia-") as folder:
        tracking.excitations.write(Path(folder, "excitations.sto"))
        tracking.states.between(end=tracking.states.time[0]).write(Path(folder, "states.sto"))
        excitations, states = (
            read_table(Path(folder, f"{n}.sto")) for n in ("excitations", "states")
        )
    return simulate(model, excitations, initial=states)


def _misplaced_loads(model: Model, fit: InverseKinematics) -> list[str]:
    """Loads given in the ground do not move with the recording, and may be meant either way."""
    names = [
        load.name
        for load in model.forces
        if isinstance(load, ExternalLoad)
        and (
            (fit.is_moved and load.point_frame == GROUND)
            or (fit.is_turned and load.force_frame == GROUND)
        )
    ]
    problem = (
        f"The recording was moved or turned to meet the model, but the loads {listed(names)} are "
        "given in the ground and were not moved. Give them in a body's frame; or, if they are in "
        "the model's ground, give motion.mot and the loads to `brachia track`."
    )
    return [problem] if names else []
