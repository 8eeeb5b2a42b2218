"""One stage at a time: ``scale``, ``ik``, ``id``, ``geometry``, ``so``, ``track``, ``simulate``."""

from pathlib import Path
from typing import Annotated

from cyclopts import Parameter

from brachia.cli import Outcome, options
from brachia.cli.options import ModelName, Motion, OutputFile, OutputFolder, Trial, settings_of
from brachia.cli.words import told


def scale(
    model: ModelName,
    static: Annotated[Path | None, Parameter(help="Markers of the subject, still.")] = None,
    /,
    *,
    output: OutputFile,
    start: options.Start = None,
    end: options.End = None,
    recording: options.Recording | None = None,
    sizes: options.Sizes | None = None,
    changes: options.Changes | None = None,
) -> Outcome:
    """Scale a model to a subject, from a static trial or from factors given by hand."""
    from brachia.workflow.stages import run_scale

    settings = settings_of(options.Static(static, start, end), recording, sizes, changes)
    return told(run_scale(model, output, settings))


def ik(
    model: ModelName,
    trial: Trial,
    /,
    *,
    output: OutputFile,
    time: options.TimeRange | None = None,
    angles: options.Angles | None = None,
    recording: options.Recording | None = None,
    fit: options.Fit | None = None,
    changes: options.Changes | None = None,
) -> Outcome:
    """Find the joint angles. The marker errors go beside them, in NAME_marker_errors.sto."""
    from brachia.workflow.stages import run_ik

    return told(run_ik(model, trial, output, settings_of(time, angles, recording, fit, changes)))


def inverse_dynamics(
    model: ModelName,
    motion: Motion,
    /,
    *,
    output: OutputFile,
    time: options.TimeRange | None = None,
    lowpass: options.Filter | None = None,
    angles: options.Angles | None = None,
    loads: options.Loads | None = None,
    changes: options.Changes | None = None,
) -> Outcome:
    """Find the joint torques that a motion takes."""
    from brachia.workflow.stages import run_id

    return told(run_id(model, motion, output, settings_of(time, lowpass, angles, loads, changes)))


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
    time: options.TimeRange | None = None,
    angles: options.Angles | None = None,
    changes: options.Changes | None = None,
) -> Outcome:
    """Write lengths.sto, and moment_arm_COORDINATE.sto for each coordinate."""
    from brachia.workflow.stages import run_geometry

    return told(run_geometry(model, motion, output, settings_of(time, angles, changes), about))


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
    time: options.TimeRange | None = None,
    lowpass: options.Filter | None = None,
    angles: options.Angles | None = None,
    effort: options.Effort | None = None,
    loads: options.Loads | None = None,
    changes: options.Changes | None = None,
) -> Outcome:
    """Find the least activations for each frame. Writes activations.sto and forces.sto."""
    from brachia.workflow.stages import run_so

    settings = settings_of(time, lowpass, angles, effort, loads, changes)
    how = {"passive": passive, "elastic": elastic, "physiological": physiological}
    return told(run_so(model, motion, output, settings, **how))


def track(
    model: ModelName,
    motion: Motion,
    /,
    *,
    output: OutputFolder,
    time: options.TimeRange | None = None,
    lowpass: options.Filter | None = None,
    angles: options.Angles | None = None,
    effort: options.Effort | None = None,
    loads: options.Loads | None = None,
    changes: options.Changes | None = None,
) -> Outcome:
    """Find the excitations that follow a motion. Writes excitations.sto and states.sto."""
    from brachia.workflow.stages import run_track

    settings = settings_of(time, lowpass, angles, effort, loads, changes)
    return told(run_track(model, motion, output, settings))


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
    time: options.TimeRange | None = None,
    angles: options.Angles | None = None,
    loads: options.Loads | None = None,
    pushes: options.Pushes | None = None,
    changes: options.Changes | None = None,
) -> Outcome:
    """Find the states that excitations produce."""
    from brachia.workflow.stages import run_simulate

    settings = settings_of(time, angles, loads, changes)
    how = options.chosen(pushes) | ({} if accuracy is None else {"accuracy": accuracy})
    return told(run_simulate(model, excitations, output, settings, initial, **how))
