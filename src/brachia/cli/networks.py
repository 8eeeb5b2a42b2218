"""``brachia surrogate`` and ``brachia controller``."""

from pathlib import Path
from typing import Annotated, Any

from cyclopts import App, Parameter

from brachia.cli import Outcome, options
from brachia.cli.options import ModelName, OutputFile, settings_of
from brachia.errors import InputError, listed

surrogate = App(name="surrogate", help="Train, test or export a learned forward model.")
controller = App(name="controller", help="Train or test a neural reaching controller.")

_Surrogate = Annotated[Path, Parameter(help="A surrogate's .npz file.")]
_Seed = Annotated[int, Parameter(help="The same seed gives the same result.")]
_Budget = Annotated[float, Parameter(help="How much work to do, against the usual.")]
_Count = Annotated[int, Parameter(help="How many movements to test on.")]
_Files = list[Path] | None
_States = Annotated[
    _Files, Parameter(metavar="FILE", consume_multiple=True, help="Your own tables of states.")
]
_Controls = Annotated[
    _Files, Parameter(metavar="FILE", consume_multiple=True, help="Their controls, in order.")
]


@surrogate.command(name="train", sort_key=0)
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
    angles: options.Angles | None = None,
    changes: options.Changes | None = None,
    report: options.Report | None = None,
) -> Outcome:
    """Learn a model's motion, and test on unseen movements.

    The report goes in the folder NAME_report. After Ctrl-C, the same command goes on.
    """
    from brachia.workflow.networks import run_surrogate_training

    settings, files = settings_of(angles, changes, report), _pairs(states, controls)
    how: Any = {"dt": dt, "budget": budget, "seed": seed}
    return _told(run_surrogate_training(model, output, files, settings, **how))


@surrogate.command(name="test", sort_key=1)
def score_surrogate(
    file: _Surrogate,
    model: ModelName,
    /,
    *,
    states: _States = None,
    controls: _Controls = None,
    count: _Count = 200,
    seed: _Seed = 0,
    angles: options.Angles | None = None,
    changes: options.Changes | None = None,
) -> Outcome:
    """Compare a surrogate with the engine, or with your own states."""
    from brachia.workflow.networks import run_surrogate_test

    settings, files = settings_of(angles, changes), _pairs(states, controls)
    return _told(run_surrogate_test(file, model, files, settings, count=count, seed=seed))


@surrogate.command(name="export", sort_key=2)
def export_surrogate(file: _Surrogate, /, *, output: OutputFile) -> Outcome:
    """Write a surrogate as ONNX, checked against onnxruntime."""
    from brachia.workflow.networks import run_export

    return _told(run_export(file, output))


@controller.command(name="train", sort_key=0)
def train_controller(
    model: ModelName,
    /,
    *,
    output: OutputFile,
    surrogate: Annotated[
        Path | None, Parameter(metavar="FILE", help="To learn through. Default: train one first.")
    ] = None,
    delay: Annotated[float, Parameter(help="How late the joints are felt, in seconds.")] = 0.05,
    budget: _Budget = 1.0,
    seed: _Seed = 0,
    changes: options.Changes | None = None,
    report: options.Measures | None = None,
) -> Outcome:
    """Learn to reach through a surrogate, and test on the engine.

    The report goes in the folder NAME_report. After Ctrl-C, the same command goes on.
    """
    from brachia.workflow.networks import run_controller_training

    how: Any = {"delay": delay, "budget": budget, "seed": seed}
    settings = settings_of(changes, report)
    return _told(run_controller_training(model, output, surrogate, settings, **how))


@controller.command(name="test", sort_key=1)
def score_controller(
    file: Annotated[Path, Parameter(help="A controller's .npz file.")],
    model: ModelName,
    /,
    *,
    output: Annotated[
        Path | None, Parameter(alias="-o", metavar="DIR", help="A folder for a report.")
    ] = None,
    count: _Count = 200,
    seed: _Seed = 0,
    changes: options.Changes | None = None,
) -> Outcome:
    """Reach for unseen targets on the engine."""
    from brachia.workflow.networks import run_controller_test

    settings = settings_of(changes)
    return _told(run_controller_test(file, model, output, settings, count=count, seed=seed))


def _pairs(states: _Files, controls: _Files) -> list[tuple[Path, Path]]:
    if len(states or ()) != len(controls or ()):
        raise InputError("give as many --controls files as --states files")
    return list(zip(states or (), controls or (), strict=True))


def _told(summary: dict[str, Any]) -> Outcome:
    angles = "{median_deg:.3f}° at the median, {p95_deg:.3f}° at the 95th percentile"
    angles += " ({movements} movements, {unfamiliar} unfamiliar)"
    rows = [
        (kind.capitalize(), angles.format_map(error))
        for kind, error in summary.get("angle_errors", {}).items()
    ]
    if error := summary.get("hand_error"):
        text = "{median_mm:.1f} mm at the median, {p95_mm:.1f} mm at the 95th percentile"
        rows.append(("Hand error", (text + " ({reaches} reaches)").format_map(error)))
    if "departure" in summary:
        rows.append(
            ("onnxruntime", f"agrees within {summary['departure']:.1e} of each state's range")
        )
    if written := summary.get("written"):
        rows.append(("Wrote", listed(written)))
    return Outcome(summary, [f"{label:<16}{text}" for label, text in rows])
