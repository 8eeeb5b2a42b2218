"""The commands that run one stage at a time."""

from pathlib import Path
from typing import Annotated, Any, Literal

from cyclopts import Parameter

from brachia.cli import Outcome
from brachia.cli.options import ModelName, Motion, OutputFile, OutputFolder, Trial, takes
from brachia.cli.words import outcome
from brachia.workflow.options import push
from brachia.workflow.settings import (
    Angles,
    Changes,
    Effort,
    Emg,
    Filter,
    Fit,
    Hand,
    Loads,
    Recording,
    Settings,
    Sizes,
    Socket,
    TimeRange,
)

States = Annotated[Path, Parameter(help="The states of run, track or simulate; or a motion.")]
Excitations = Annotated[Path | None, Parameter(help="Those that go with the states.")]
SavedLoads = Annotated[
    bool,
    Parameter(
        negative="--no-saved-loads",
        help="Apply the external loads that run or track saved beside the excitations.",
    ),
]


@takes(TimeRange, Recording, Sizes, Changes)
def scale(
    model: ModelName,
    static: Annotated[Path | None, Parameter(help="Markers of the subject, still.")] = None,
    /,
    *,
    output: OutputFile,
    movement: Annotated[
        list[Path] | None,
        Parameter(metavar="FILE", negative=(), help="A movement to calibrate on. May be repeated."),
    ] = None,
    **given: Any,
) -> Outcome:
    """Scale or calibrate a model, from a static trial or from factors given by hand."""
    from brachia.workflow.stages import run_scale

    times = {f"static_{name}": given.pop(name, None) for name in ("start", "end")}
    settings = Settings().updated(given | times | {"static": static})
    return outcome(run_scale(model, output, settings, movement or ()))


@takes(TimeRange, Angles, Recording, Fit, Changes)
def ik(model: ModelName, trial: Trial, /, *, output: OutputFile, **given: Any) -> Outcome:
    """Find the joint angles. The marker errors go beside them, in NAME_marker_errors.sto."""
    from brachia.workflow.stages import run_ik

    return outcome(run_ik(model, trial, output, Settings().updated(given)))


@takes(TimeRange, Filter, Angles, Loads, Changes)
def inverse_dynamics(
    model: ModelName, motion: Motion, /, *, output: OutputFile, **given: Any
) -> Outcome:
    """Find the joint torques that a motion takes."""
    from brachia.workflow.stages import run_id

    return outcome(run_id(model, motion, output, Settings().updated(given)))


@takes(TimeRange, Angles, Changes)
def geometry(
    model: ModelName,
    motion: Motion,
    /,
    *,
    output: OutputFolder,
    about: Annotated[
        list[str] | None,
        Parameter(metavar="COORDINATE", help="Only these moment arms. May be repeated."),
    ] = None,
    **given: Any,
) -> Outcome:
    """Write lengths.sto, and moment_arm_COORDINATE.sto for each coordinate."""
    from brachia.workflow.stages import run_geometry

    return outcome(run_geometry(model, motion, output, Settings().updated(given), about))


@takes(TimeRange, Filter, Angles, Effort, Loads, Changes, Socket, Emg)
def so(
    model: ModelName,
    motion: Motion,
    /,
    *,
    output: OutputFolder,
    passive: Annotated[bool, Parameter(help="Include the fibres' passive force.")] = False,
    elastic: Annotated[bool, Parameter(help="Let the tendons stretch.")] = False,
    physiological: Annotated[
        bool,
        Parameter(negative="--no-physiological", help="Let force depend on length and speed."),
    ] = True,
    **given: Any,
) -> Outcome:
    """Find the least activations for each frame. Writes activations.sto and forces.sto.

    As in OpenSim, the shoulder's socket is not heeded, unless --stable or a glenoid is given.
    """
    from brachia.workflow.stages import run_so

    settings = Settings().updated({"stable": any("glenoid" in name for name in given)} | given)
    how = {"passive": passive, "elastic": elastic, "physiological": physiological}
    return outcome(run_so(model, motion, output, settings, **how))


@takes(TimeRange, Filter, Angles, Effort, Loads, Changes, Socket, Emg)
def track(model: ModelName, motion: Motion, /, *, output: OutputFolder, **given: Any) -> Outcome:
    """Find the excitations that follow a motion. Writes excitations.sto and states.sto."""
    from brachia.workflow.stages import run_track

    settings = Settings().updated(given)
    return outcome(run_track(model, motion, output, settings))


@takes(TimeRange, Angles, Loads, Hand, Changes)
def simulate(
    model: ModelName,
    excitations: Annotated[Path, Parameter(help="A .sto or CSV table, or controls XML.")],
    /,
    *,
    output: OutputFile,
    initial: Annotated[
        Path | None,
        Parameter(metavar="FILE", help="States to start from. Default: the model's own."),
    ] = None,
    accuracy: Annotated[
        float | None, Parameter(help="The error allowed in each step, in radians.")
    ] = None,
    saved_loads: SavedLoads = True,
    hold_root: Annotated[
        bool,
        Parameter(negative="--no-hold-root", help="Hold a free trunk that has no mass still."),
    ] = True,
    pushes: Annotated[
        list[str] | None,
        Parameter(
            name="--push",
            metavar="START,END,X,Y,Z",
            help="Newtons on the hand, in the ground's axes. May be repeated.",
        ),
    ] = None,
    **given: Any,
) -> Outcome:
    """Find the states that excitations produce."""
    from brachia.workflow.stages import run_simulate

    settings = Settings().updated(given)
    asked = {
        "pushes": [*map(push, pushes)] if pushes else None,
        "hand": settings.hand,
        "accuracy": accuracy,
    }
    how = {name: value for name, value in asked.items() if value is not None}
    how |= {"saved_loads": saved_loads and not settings.external_loads, "hold_root": hold_root}
    return outcome(run_simulate(model, excitations, output, settings, initial, **how))


@takes(TimeRange, Filter, Angles, Changes)
def muscles(
    model: ModelName,
    states: States,
    excitations: Excitations = None,
    /,
    *,
    output: OutputFolder,
    **given: Any,
) -> Outcome:
    """Write each muscle's force, fibre length and velocity, power and work: muscle_NAME.sto."""
    from brachia.workflow.stages import run_muscles

    return outcome(run_muscles(model, states, excitations, output, Settings().updated(given)))


@takes(TimeRange, Filter, Angles, Loads, Changes)
def reactions(
    model: ModelName,
    states: States,
    excitations: Excitations = None,
    /,
    *,
    output: OutputFile,
    forces: Annotated[
        Path | None, Parameter(metavar="FILE", help="The forces of so, in place of excitations.")
    ] = None,
    joint: Annotated[
        list[str] | None, Parameter(metavar="NAME", help="Only this joint. May be repeated.")
    ] = None,
    frame: Annotated[
        str, Parameter(metavar="NAME", help="Whose axes: ground, child, parent, a body or a frame.")
    ] = "ground",
    on: Annotated[Literal["child", "parent"], Parameter(help="The body that is loaded.")] = "child",
    saved_loads: SavedLoads = True,
    **given: Any,
) -> Outcome:
    """Find the force and moment that pass through each joint."""
    from brachia.workflow.stages import run_reactions

    tables = {"states": states, "excitations": excitations, "forces": forces}
    how = {"joints": joint, "frame": frame, "on": on, "saved_loads": saved_loads}
    return outcome(run_reactions(model, tables, output, Settings().updated(given), **how))
