"""Trains, tests and exports networks, from files to files. Each job gives its summary."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np

import brachia as br
from brachia.analysis.verdict.checks import Check
from brachia.formats.output import check_destination, check_suffix
from brachia.learning.checks import prediction_checks, reach_checks
from brachia.learning.policy.controller import Reaches
from brachia.learning.surrogate.recordings import Recording
from brachia.learning.surrogate.scoring import Score
from brachia.learning.surrogate.surrogate import Surrogate
from brachia.report import REPORT, Page
from brachia.report.networks import controller_page, surrogate_page
from brachia.workflow.inputs import input_files, open_table
from brachia.workflow.settings import Changes, Settings
from brachia.workflow.subject import prepare_subject
from brachia.workflow.summary import Source, Summary, check_folder, new_summary, results_folder

Files = Sequence[tuple[Path, Path]]
"""Each a table of states, and one of the controls that produced them."""


def run_surrogate_training(
    model: Source, output: Path, files: Files, settings: Settings, **how: Any
) -> Summary:
    inputs = input_files(settings, model=model, **_roles(files))
    _check_output(output, ".npz", inputs.values())
    check_folder(_beside(output), "surrogate train")
    opened, recordings = prepare_subject(model, settings).model, _recordings(files, settings)
    trained = br.train_surrogate(opened, recordings=recordings, checkpoint=_resume(output), **how)
    trained.surrogate.save(output, inputs.values())
    found = _of_scores(trained.surrogate, trained.scores, how["budget"]) | {
        "training_seconds": trained.seconds
    }
    found["notes"] += trained.notes
    summary = _summary(
        "surrogate train", opened, inputs, settings, how, found, output, _beside(output)
    )
    _report(_beside(output), summary, settings, lambda: surrogate_page(opened, trained, summary))
    return summary


def run_surrogate_test(
    file: Path, model: Source, files: Files, settings: Settings, **how: int
) -> Summary:
    inputs = input_files(settings, surrogate=file, model=model, **_roles(files))
    surrogate, opened = br.load_surrogate(file), prepare_subject(model, settings).model
    scores = br.score_surrogate(surrogate, opened, recordings=_recordings(files, settings), **how)
    return _summary("surrogate test", opened, inputs, settings, how, _of_scores(surrogate, scores))


def run_export(file: Path, output: Path) -> Summary:
    _check_output(output, ".onnx", [file])
    departure = br.load_surrogate(file).export(output, [file])
    found = Summary(departure=departure, written=[str(output)])
    return new_summary("surrogate export", {"surrogate": file}, {}, found)


def run_controller_training(
    model: Source, output: Path, files: Mapping[str, Path | None], settings: Settings, **how: Any
) -> Summary:
    """`files` has the "surrogate" to learn through and the controller to "start" from."""
    inputs = input_files(settings, model=model, **files)
    _check_output(output, ".npz", inputs.values())
    check_folder(_beside(output), "controller train")
    opened = prepare_subject(model, settings).model
    given: Any = {**files, **_experiment(how), "hand": settings.hand}
    trained = br.train_controller(opened, checkpoint=_resume(output), **given)
    how["delay"] = trained.controller.delay
    trained.controller.save(output, inputs.values())
    found = _of_reaches(trained.test, how["budget"])
    found["notes"] += trained.notes
    summary = _summary(
        "controller train", opened, inputs, settings, how, found, output, _beside(output)
    )
    _report(
        _beside(output),
        summary,
        settings,
        lambda: controller_page(opened, trained.test, summary, trained.losses),
    )
    return summary


def run_controller_test(
    file: Path, model: Source, output: Path | None, settings: Settings, **how: Any
) -> Summary:
    inputs = input_files(settings, controller=file, model=model)
    controller, opened = br.load_controller(file), prepare_subject(model, settings).model
    reaches = br.score_controller(controller, opened, **_experiment(how))
    summary = _summary(
        "controller test", opened, inputs, settings, how, _of_reaches(reaches), output
    )
    if output:
        _report(output, summary, settings, lambda: controller_page(opened, reaches, summary))
    return summary


def _experiment(how: Mapping[str, Any]) -> dict[str, Any]:
    """The commands' options, with `wait`, `catch` and `curl` as a task and a field."""
    rest = dict(how)
    task = br.tasks.Reaching(wait=(0.0, rest.pop("wait")), catch=rest.pop("catch"))
    curl = rest.pop("curl")
    return rest | {"task": task, "field": br.curl_field(curl) if curl else None}


def _check_output(output: Path, suffix: str, inputs: Iterable[Source]) -> None:
    """Before the training, rather than minutes later."""
    check_suffix(output, suffix)
    check_destination(output, inputs)


def _beside(output: Path) -> Path:
    return output.with_name(f"{output.stem}_report")


def _resume(output: Path) -> Path:
    return output.with_name(f"{output.stem}_unfinished")


def _roles(files: Files) -> dict[str, Path]:
    return {
        f"{role}_{number}": file
        for number, pair in enumerate(files, 1)
        for role, file in zip(("states", "controls"), pair, strict=True)
    }


def _recordings(files: Files, settings: Settings) -> list[Recording]:
    return [(open_table(states, settings), br.read_table(controls)) for states, controls in files]


def _of_scores(surrogate: Surrogate, scores: Mapping[str, Score], budget: float = 1.0) -> Summary:
    errors = {
        kind: {
            "median_deg": np.degrees(score.median),
            "p95_deg": np.degrees(score.p95),
            "median_mm": 1e3 * np.median(score.distances),
            "movements": len(score.errors),
            "unfamiliar": score.unfamiliar.sum(),
        }
        for kind, score in scores.items()
    }
    remarks = _remarks(prediction_checks(surrogate, scores), budget)
    if lost := sum(score.lost for score in scores.values()):
        remarks["problems"].append(f"{lost} of the test's predictions ended in NaN.")
    return remarks | Summary(angle_errors=errors)


def _of_reaches(reaches: Reaches, budget: float = 1.0) -> Summary:
    median, p95 = 1e3 * np.percentile(reaches.errors, [50, 95])
    error = {"median_mm": median, "p95_mm": p95, "reaches": len(reaches.errors)}
    return _remarks(reach_checks(reaches), budget) | Summary(hand_error=error)


def _remarks(checks: Iterable[Check], budget: float) -> Summary:
    """A check that fails is a problem, unless the user asked for a brief training."""
    failed = [f"{c.name}: not within the limit, {c.limit}." for c in checks if c.passed is False]
    return {"notes": failed, "problems": []} if budget < 1 else {"notes": [], "problems": failed}


def _summary(
    command: str,
    model: br.Model,
    inputs: Mapping[str, Source],
    settings: Settings,
    how: Mapping[str, Any],
    found: Summary,
    *written: Path | None,
) -> Summary:
    changes = (name for name in (*Changes.declared(), "angles", "hand") if name not in inputs)
    used = {name: value for name in changes if (value := getattr(settings, name))} | dict(how)
    found["notes"][:0] = model.notes
    found["written"] = [str(each) for each in written if each]
    return new_summary(command, inputs, used, found)


def _report(folder: Path, summary: Summary, settings: Settings, page: Callable[[], Page]) -> None:
    with results_folder(folder, summary) as draft:
        if settings.report:
            page().write(draft / REPORT)
