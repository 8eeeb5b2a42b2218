"""``brachia learn``."""

from collections.abc import Sequence
from dataclasses import dataclass
from math import degrees, radians
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal

from cyclopts import Group, Parameter, Token

import brachia as br
from brachia.cli import Outcome, options
from brachia.cli.options import ModelName, OutputFolder, chosen, settings_of
from brachia.cli.words import told
from brachia.errors import InputError

if TYPE_CHECKING:
    from brachia.learning.plans import Plan
    from brachia.workflow.settings import Settings

_Numbers = list[float] | None


def _numbers(name: str, form: str, help: str) -> Parameter:
    """Numbers with commas between them."""

    def convert(_: type, tokens: Sequence[Token]) -> list[float]:
        try:
            return [float(each) for each in tokens[-1].value.split(",")]
        except ValueError:
            raise ValueError(f"write it as {form}") from None

    return Parameter(name, metavar=form, converter=convert, allow_leading_hyphen=True, help=help)


@Parameter(name="*", group=Group("Movement (default: centre-out reaches)", sort_key=-3))
@dataclass
class Movement:
    motion: Annotated[Path | None, Parameter(metavar="FILE", help="A recording to learn.")] = None
    origin: Annotated[
        _Numbers, _numbers("--from", "X,Y", "The hand's start (m), maybe with Z.")
    ] = None
    goal: Annotated[_Numbers, _numbers("--to", "X,Y", "The goal of one repeated reach.")] = None
    joints: Annotated[
        bool, Parameter(help="--from and --to are poses: each coordinate, in degrees.")
    ] = False
    targets: Annotated[int | None, Parameter(help="Of centre-out reaches. Default: 8.")] = None
    radius: Annotated[float | None, Parameter(help="Their length (m). Default: 0.1.")] = None
    duration: Annotated[float | None, Parameter(help="Of a reach (s). Default: 0.6.")] = None
    hold: Annotated[float | None, Parameter(help="The rest after it (s). Default: 0.3.")] = None
    least: Annotated[
        Literal["jerk", "torque-change"] | None, Parameter(help="What a reach minimises.")
    ] = None


@Parameter(name="*", group=Group("Protocol", sort_key=-2))
@dataclass
class Protocol:
    trials: Annotated[int | None, Parameter(help="Default: 40 for each movement.")] = None
    curl: Annotated[
        float | None, Parameter(help="A field (N·s/m) that pushes to the left of the hand's path.")
    ] = None
    field: Annotated[
        _Numbers, _numbers("--field", "XX,XY,YX,YY", "Any field: force = matrix × velocity.")
    ] = None
    load: Annotated[float, Parameter(metavar="KG", help="A mass in the hand.")] = 0.0
    baseline: Annotated[int, Parameter(help="Trials before, without field or load.")] = 0
    washout: Annotated[int, Parameter(help="Trials after, without them.")] = 0
    catch: Annotated[int | None, Parameter(help="Take them away in one trial of this many.")] = None
    delay: Annotated[
        float | None, Parameter(help="Of the senses (s). Default: 0.025 with Hill muscles, else 0.")
    ] = None
    noise: Annotated[
        _Numbers, _numbers("--noise", "Q,V,A", "On sensed angles, speeds and accelerations (SI).")
    ] = None
    seed: Annotated[int, Parameter(help="For the hash, the order of trials and the noise.")] = 0


@Parameter(name="*", group=Group("Controller", sort_key=-1))
@dataclass
class Controller:
    controller: Annotated[
        Path | None, Parameter(metavar="FILE", help="A controller.npz to train further.")
    ] = None
    learner: Annotated[
        Literal["default", "paper"] | None, Parameter(help="paper is Shadmehr's CMAC of 1990.")
    ] = None
    scheme: Annotated[
        Literal["virtual", "torque"] | None, Parameter(help="What it learns. Default: virtual.")
    ] = None
    rate: Annotated[
        float | None, Parameter(help="The share of an error that is corrected. Default: 1.")
    ] = None
    cocontraction: Annotated[float | None, Parameter(help="Of Hill muscles. Default: 0.3.")] = None


def learn(
    model: ModelName,
    /,
    *,
    output: OutputFolder,
    movement: Movement | None = None,
    protocol: Protocol | None = None,
    brain: Controller | None = None,
    time: options.TimeRange | None = None,
    lowpass: options.Filter | None = None,
    angles: options.Angles | None = None,
    changes: options.Changes | None = None,
    page: options.Report | None = None,
) -> Outcome:
    """Train a cerebellar controller on reaches or a recording, with loads and force fields.

    Writes trials.csv, trajectories.csv, controller.npz, motion.mot, summary.json and report.html,
    and with Hill muscles excitations.sto and states.sto.
    """
    from brachia.workflow.inputs import input_files
    from brachia.workflow.learning import write_learning
    from brachia.workflow.subject import prepare_subject

    movement, protocol, brain = (
        movement or Movement(),
        protocol or Protocol(),
        brain or Controller(),
    )
    groups = time, lowpass, angles, changes, page
    settings = settings_of(*groups)
    arm = prepare_subject(model, settings).model
    if protocol.noise and len(protocol.noise) != len(br.Noise._fields):
        raise InputError("--noise takes three numbers: for angles, speeds and accelerations")
    result = br.learn(
        arm,
        _blocks(_plans(arm, movement, settings), protocol),
        controller=_controller(arm, brain, protocol.seed),
        delay=protocol.delay,
        noise=br.Noise(*protocol.noise or ()),
        seed=protocol.seed,
    )
    inputs = input_files(settings, model=model, motion=movement.motion, controller=brain.controller)
    options_given = chosen(movement, protocol, brain, *groups)
    given = {name: value for name, value in options_given.items() if name not in inputs}
    summary = write_learning(result, output, inputs, given, settings.report)
    errors = (f"{name} {degrees(error):.3g}°" for name, error in vars(result.scores).items())
    lines = [f"{'Trials':<16}{len(result.trials)}", f"{'RMS errors':<16}{', '.join(errors)}"]
    return Outcome(summary, [*lines, *told(summary, output).lines])


def _plans(model: "br.Model", movement: Movement, settings: "Settings") -> "list[Plan]":
    from brachia.workflow.inputs import open_table

    given = chosen(movement)
    file, start, goal, joints = (
        given.pop(key, None) for key in ("motion", "origin", "goal", "joints")
    )
    if file:
        if given or start or goal:
            raise InputError(
                "--motion takes the place of a reach, so give none of a reach's options"
            )
        times = {"start": settings.start, "end": settings.end, "lowpass": settings.lowpass}
        return [br.plans.recorded_plan(model, open_table(file, settings), **times)]
    if settings.start is not None or settings.end is not None:
        raise InputError("--start and --end are times in a --motion; a reach has --from and --to")
    if not (goal or joints):
        return br.plans.center_out(model, start, **given)
    if not (start and goal) or given.keys() & {"targets", "radius"}:
        raise InputError("one reach takes --from and --to, and neither --targets nor --radius")
    if joints:
        return [br.plans.joint_reach(model, _pose(model, start), _pose(model, goal), **given)]
    return [br.plans.reach(model, start, goal, **given)]


def _pose(model: "br.Model", values: list[float]) -> list[float]:
    if len(values) != len(model.coordinates):
        raise InputError(f"a pose has a number for each of: {', '.join(model.coordinate_names)}")
    return [radians(x) if c.is_angle else x for x, c in zip(values, model.coordinates, strict=True)]


def _blocks(plans: "list[Plan]", protocol: Protocol) -> "list[br.Block]":
    from brachia.learning.cerebellum.protocol import USUAL_TRIALS

    field: Any = None if protocol.curl is None else br.curl_field(protocol.curl)
    if protocol.field:
        if field is not None or len(protocol.field) != 4:
            raise InputError("--field takes four numbers, and the place of --curl")
        field = [protocol.field[:2], protocol.field[2:]]
    trials = USUAL_TRIALS * len(plans) if protocol.trials is None else protocol.trials
    name = "practice" if field is None and not protocol.load else "adaptation"
    main = br.Block(plans, trials, name, field=field, load=protocol.load, catch=protocol.catch)
    before = [br.Block(plans, protocol.baseline, "baseline")] if protocol.baseline else []
    after = [br.Block(plans, protocol.washout, "washout")] if protocol.washout else []
    return [*before, main, *after]


def _controller(model: "br.Model", brain: Controller, seed: int) -> "br.Cerebellum":
    given = chosen(brain)
    if "cocontraction" in given and not model.muscles:
        raise InputError(f"--cocontraction is for Hill muscles, and {model.name!r} has none")
    if (file := given.pop("controller", None)) is None:
        return br.Cerebellum(model, seed=seed, **given)
    if given.keys() & {"learner", "scheme"}:
        raise InputError("a saved controller keeps its learner and scheme")
    controller = br.load_cerebellum(file)
    vars(controller).update(given)
    return controller
