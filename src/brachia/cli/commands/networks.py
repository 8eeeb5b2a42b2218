"""``brachia surrogate`` and ``brachia controller``."""

from pathlib import Path
from typing import Annotated, Any

from cyclopts import App, Parameter

from brachia.cli import Outcome
from brachia.cli.options import ModelName, OutputFile, takes
from brachia.cli.words import outcome
from brachia.errors import InputError
from brachia.workflow.settings import Angles, Changes, Hand, Report, Settings

surrogate = App(name="surrogate", help="Train, test or export a learned forward model.")
controller = App(name="controller", help="Train or test a neural reaching controller.")

_Surrogate = Annotated[Path, Parameter(help="A surrogate's .npz file.")]
_Seed = Annotated[int, Parameter(help="The same seed gives the same result.")]
_Budget = Annotated[float, Parameter(help="How much work to do, against the usual.")]
_Count = Annotated[int, Parameter(help="How many movements to test on.")]
_Wait = Annotated[float, Parameter(help="The go cue comes at random, up to so many seconds in.")]
_Catch = Annotated[float, Parameter(help="The share of trials that have no go cue.")]
_Curl = Annotated[float, Parameter(help="A curl field on the hand, in N·s/m.")]
_Files = list[Path] | None
_States = Annotated[
    _Files, Parameter(metavar="FILE", consume_multiple=True, help="Your own tables of states.")
]
_Controls = Annotated[
    _Files, Parameter(metavar="FILE", consume_multiple=True, help="Their controls, in order.")
]


@surrogate.command(name="train", sort_key=0)
@takes(Angles, Changes, Report)
def train_surrogate(
    model: ModelName,
    /,
    *,
    output: OutputFile,
    states: _States = None,
    controls: _Controls = None,
    dt: Annotated[float, Parameter(help="The time step, in seconds.")] = 0.01,
    budget: _Budget = 1.0,
    seed: _Seed = 0,
    **given: Any,
) -> Outcome:
    """Learn a model's motion, and test on unseen movements.

    The report goes in the folder NAME_report. After Ctrl-C, the same command goes on.
    """
    from brachia.workflow.learners.networks import run_surrogate_training

    settings, files = Settings().updated(given), _pairs(states, controls)
    how: Any = {"dt": dt, "budget": budget, "seed": seed}
    return outcome(run_surrogate_training(model, output, files, settings, **how))


@surrogate.command(name="test", sort_key=1)
@takes(Angles, Changes)
def score_surrogate(
    file: _Surrogate,
    model: ModelName,
    /,
    *,
    states: _States = None,
    controls: _Controls = None,
    count: _Count = 200,
    seed: _Seed = 0,
    **given: Any,
) -> Outcome:
    """Compare a surrogate with the engine, or with your own states."""
    from brachia.workflow.learners.networks import run_surrogate_test

    settings, files = Settings().updated(given), _pairs(states, controls)
    return outcome(run_surrogate_test(file, model, files, settings, count=count, seed=seed))


@surrogate.command(name="export", sort_key=2)
def export_surrogate(file: _Surrogate, /, *, output: OutputFile) -> Outcome:
    """Write a surrogate as ONNX, checked against onnxruntime."""
    from brachia.workflow.learners.networks import run_export

    return outcome(run_export(file, output))


@controller.command(name="train", sort_key=0)
@takes(Changes, Hand, Report)
def train_controller(
    model: ModelName,
    /,
    *,
    output: OutputFile,
    surrogate: Annotated[
        Path | None, Parameter(metavar="FILE", help="To learn through. Default: the engine.")
    ] = None,
    start: Annotated[
        Path | None, Parameter(metavar="FILE", help="A controller to train further.")
    ] = None,
    delay: Annotated[
        float | None, Parameter(help="How late the senses are, in seconds. Default: 0.05.")
    ] = None,
    wait: _Wait = 0.0,
    catch: _Catch = 0.0,
    curl: _Curl = 0.0,
    budget: _Budget = 1.0,
    seed: _Seed = 0,
    **given: Any,
) -> Outcome:
    """Learn to reach, and test on unseen targets.

    The report goes in the folder NAME_report. After Ctrl-C, the same command goes on.
    """
    from brachia.workflow.learners.networks import run_controller_training

    how: Any = {"delay": delay, "wait": wait, "catch": catch, "curl": curl}
    how |= {"budget": budget, "seed": seed}
    settings, files = Settings().updated(given), {"surrogate": surrogate, "start": start}
    return outcome(run_controller_training(model, output, files, settings, **how))


@controller.command(name="test", sort_key=1)
@takes(Changes)
def score_controller(
    file: Annotated[Path, Parameter(help="A controller's .npz file.")],
    model: ModelName,
    /,
    *,
    output: Annotated[
        Path | None, Parameter(alias="-o", metavar="DIR", help="A folder for a report.")
    ] = None,
    wait: _Wait = 0.0,
    catch: _Catch = 0.0,
    curl: _Curl = 0.0,
    count: _Count = 200,
    seed: _Seed = 0,
    **given: Any,
) -> Outcome:
    """Reach for unseen targets on the engine."""
    from brachia.workflow.learners.networks import run_controller_test

    how: Any = {"wait": wait, "catch": catch, "curl": curl, "count": count, "seed": seed}
    return outcome(run_controller_test(file, model, output, Settings().updated(given), **how))


def _pairs(states: _Files, controls: _Files) -> list[tuple[Path, Path]]:
    if len(states or ()) != len(controls or ()):
        raise InputError("give as many --controls files as --states files")
    return list(zip(states or (), controls or (), strict=True))
