"""A motor-learning experiment with the cerebellar controller, from its options to its files."""

from dataclasses import replace
from math import radians
from pathlib import Path
from typing import cast

import numpy as np

import brachia as br
from brachia.analysis.workspace.poses import pose_in_radians
from brachia.errors import InputError
from brachia.formats import numbers
from brachia.formats.labels import csv_header
from brachia.learning.cerebellum.protocol import USUAL_TRIALS
from brachia.learning.cerebellum.results import KEPT_EVERY, Learning, Trial
from brachia.learning.plans import Plan
from brachia.report import REPORT
from brachia.report.learning import learning_page
from brachia.workflow.inputs import input_files, open_table
from brachia.workflow.learners.settings import Controller, LearnSettings, Protocol, Reaches, Springs
from brachia.workflow.learners.stiffness import write_stiffness
from brachia.workflow.options import push
from brachia.workflow.subject import prepare_subject
from brachia.workflow.summary import Source, Summary, check_folder, new_summary, results_folder
from brachia.workflow.summary.spreadsheets import Row, write_csv


def run_learning(model: Source, output: Path, settings: LearnSettings) -> Summary:
    check_folder(output, "learn")
    arm = prepare_subject(model, settings).model
    if springs := settings.given(Springs):
        arm = br.with_springs(arm, **springs)
    if settings.noise and len(settings.noise) != len(br.Noise._fields):
        raise InputError("--noise takes three numbers: for angles, speeds and accelerations")
    result = br.learn(
        arm,
        _blocks(_plans(arm, settings), settings),
        controller=_controller(arm, settings),
        delay=settings.delay,
        noise=br.Noise(*settings.noise) if settings.noise else None,
        seed=settings.seed,
    )
    found = Summary(
        trials=len(result.trials),
        rmse={"first_trial": result.rmse[0], "last_trial": result.rmse[-1], **vars(result.scores)},
        notes=[*arm.notes, *result.notes],
        problems=[*result.problems],
    )
    summary = new_summary("learn", input_files(settings, model=model), settings.values, found)
    with results_folder(output, summary) as draft:
        write_csv(list(map(_row, result.trials)), draft / "trials.csv")
        _write_trajectories(result, draft / "trajectories.csv")
        cast(br.Cerebellum, result.controller).save(draft / "controller.npz")
        result.motion.write(draft / "motion.mot")
        result.virtual.write(draft / "virtual.mot")
        result.virtual_hand.write(draft / "virtual_hand.sto")
        write_stiffness(result.stiffness(), draft / "stiffness.csv")
        if result.model.muscles:
            result.controls.write(draft / "excitations.sto")
            result.states.write(draft / "states.sto")
        if settings.report:
            learning_page(result, summary).write(draft / REPORT)
    return summary


def _plans(model: br.Model, settings: LearnSettings) -> list[Plan]:
    given = settings.given(Reaches)
    start, goal, joints = settings.origin, settings.goal, settings.joints
    if file := settings.motion:
        if given or start or goal:
            raise InputError(
                "--motion takes the place of a reach, so give none of a reach's options"
            )
        motion, first, last = open_table(file, settings), settings.start, settings.end
        return [
            br.plans.recorded_plan(model, motion, lowpass=settings.lowpass, start=first, end=last)
        ]
    if settings.start is not None or settings.end is not None:
        raise InputError("--start and --end are times in a --motion; a reach has --from and --to")
    if not (goal or joints):
        return br.plans.center_out(model, start, **given)
    if not (start and goal) or given.keys() & {"targets", "radius"}:
        raise InputError("one reach takes --from and --to, and neither --targets nor --radius")
    if joints:
        poses = pose_in_radians(model, start), pose_in_radians(model, goal)
        return [br.plans.joint_reach(model, *poses, **given)]
    return [br.plans.reach(model, start, goal, **given)]


def _blocks(plans: list[Plan], protocol: Protocol) -> list[br.Block]:
    field = None if protocol.curl is None else br.curl_field(protocol.curl)
    if protocol.field and (field is not None or len(protocol.field) != 4):
        raise InputError("--field takes four numbers, and the place of --curl")
    if protocol.elastic and len(protocol.elastic) != 4:
        raise InputError("--elastic takes four numbers")
    field = np.reshape(protocol.field, (2, 2)) if protocol.field else field
    trials = USUAL_TRIALS * len(plans) if protocol.trials is None else protocol.trials
    main = br.Block(
        plans,
        trials,
        field=field,
        elastic=np.reshape(protocol.elastic, (2, 2)) if protocol.elastic else None,
        divergent=protocol.divergent,
        load=protocol.load,
        rotation=radians(protocol.rotation),
        cursor_gain=protocol.cursor_gain,
        pushes=list(map(push, protocol.push)),
        catch=protocol.catch,
        channel=protocol.channel,
        motor_noise=protocol.motor_noise,
        feedback=protocol.feedback,
    )
    if protocol.reversal and field is None:
        raise InputError("--reversal needs a --curl or a --field to reverse")
    calm = replace(main.undisturbed(), channel=None)
    stages = [
        ("baseline", protocol.baseline, calm),
        ("adaptation" if main.perturbations else "practice", trials, main),
        ("reversal", protocol.reversal, main if field is None else replace(main, field=-field)),
        ("clamp", protocol.clamp, replace(calm, channel=1)),
        ("washout", protocol.washout, calm),
    ]
    return [replace(block, name=name, trials=count) for name, count, block in stages if count]


def _controller(model: br.Model, settings: LearnSettings) -> br.Cerebellum:
    given = {name.removeprefix("learning_"): v for name, v in settings.given(Controller).items()}
    if "cocontraction" in given and not model.muscles:
        raise InputError(f"--cocontraction is for Hill muscles, and {model.name!r} has none")
    if (file := given.pop("controller", None)) is None:
        return br.Cerebellum(model, seed=settings.seed, **given)
    if given.keys() & {"learner", "scheme"}:
        raise InputError("a saved controller keeps its learner and scheme")
    controller = br.load_cerebellum(file)
    vars(controller).update(given)
    return controller


def _row(trial: Trial) -> Row:
    block, is_applied = trial.block, trial.is_perturbed
    return {
        "trial": trial.number,
        "block": block.name,
        "movement": trial.movement,
        "catch": int(trial.is_catch),
        "field": int(is_applied and block.field is not None),
        "load_kg": block.load * is_applied,
        "rmse_rad": trial.rmse,
        "hand_error_m": trial.hand_error,
        "lateral_error_m": trial.lateral_error,
        "channel": int(trial.is_channel),
        "adaptation": trial.adaptation if np.isfinite(trial.adaptation) else None,
    }


def _write_trajectories(result: Learning, path: Path) -> None:
    """A row every 10 ms of every trial, in radians, metres and newtons."""
    names = [*result.model.coordinate_names, "hand_x", "hand_y", "hand_z"]
    names += [f"planned_{name}" for name in names]
    names += [f"{vector}_{axis}" for vector in ("cursor", "force") for axis in "xyz"]
    with path.open("wb") as file:
        file.write(csv_header(["trial", "time", *names, *result.model.control_names]))
        for trial in result.trials:
            planned = trial.plan.q[::KEPT_EVERY]
            labels = np.full(len(planned), float(trial.number)), trial.times
            motion = trial.q, trial.hand, planned, trial.planned_hand
            columns = *labels, *motion, trial.cursor, trial.force, trial.excitations
            numbers.write_rows(file, [column.round(7) for column in columns], ",")
