"""Runs every experiment, and writes the page."""

from collections.abc import Sequence
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np

from brachia import progress
from brachia.arrays import Floats
from brachia.errors import InputError
from brachia.papers.thomas2017.networks import (
    Fit,
    Split,
    informed_network,
    paper_network,
    tuned_network,
)
from brachia.papers.thomas2017.page import reproduction_page
from brachia.papers.thomas2017.samples import (
    OUTPUTS,
    Samples,
    biceps_heads,
    chosen_trials,
    gather_samples,
    record_subjects,
)
from brachia.report import REPORT
from brachia.workflow.inputs import input_files
from brachia.workflow.study.layout import default_config, find_participants
from brachia.workflow.subject import open_subject
from brachia.workflow.summary import Source, Summary, check_folder, new_summary, results_folder

PAPER = {"training_error": (2.804429, 1.468017, 2.475500), "validation_error": (0.0, 0.0, 0.0)}
"""Its Table 5."""

VALIDATION_SHARE, FOLDS = 0.05, 5

READINGS: dict[str, dict[str, Any]] = {
    "published": {},
    "equation_8": {"averaged": True},
    "centred_weights": {"least_weight": -1.0},
    "100_epochs": {"epochs": 100},
    "15_samples": {"count": 15},
}
"""The paper's training as we read it, and with one thing changed at a time."""

CHOICES = (
    (
        "It does not name its network's inputs and outputs.",
        "Table 3's columns in, and Table 4's out. It says that one of the three is time.",
    ),
    (
        "It calls that mapping forward dynamics.",
        "We keep the mapping. It runs from motion to excitation, which is the inverse problem.",
    ),
    (
        "It takes the excitations from forward dynamics, which needs them as its input.",
        "Tracking finds them, and forward dynamics then checks that they give the motion.",
    ),
    (
        "A “sample” may be a time step or a subject. There are 15 in one place and 13 in another.",
        "A sample is one time step. Table 5 also has a run on 15 of them.",
    ),
    ("It gives both 20 and 50 epochs, and both 3 and 12 inputs.", "20 epochs, and 3 inputs."),
    (
        "It gives no initial weights, but says that weights lie between 0 and 1.",
        "Uniform from 0 to 1. Table 5 also has a run from −1 to 1.",
    ),
    (
        "Equation 8 averages the gradient that is passed back, where the chain rule sums it.",
        "We use the chain rule. The average slows each earlier layer threefold; Table 5 has both.",
    ),
    (
        "It does not say which data set the normalisation, or how Table 5's errors are summed.",
        "The training data alone; and half the squared errors, summed over the samples.",
    ),
    (
        "Its scale factor is 1, though it describes scaling.",
        "Each subject who has a static trial is scaled from it. Muscle strength is not scaled.",
    ),
)
"""Where the paper is ambiguous or we depart from it, and what we do."""


def write_reproduction(
    output: Source,
    data: Path | None = None,
    model: Source = "arm",
    seed: int = 0,
    *,
    config: Path | None = None,
    pattern: str = "*",
) -> Summary:
    """The whole study, on the recordings in the study folder `data`, or else on synthetic ones.

    `config` has the folder's settings. The trials are those whose name or condition fits `pattern`.
    """
    if data and not data.is_dir():
        raise InputError(f"{data} is not a folder")
    if config and not data:
        raise InputError("--config has the settings of your recordings, so it needs --data")
    check_folder(output, "reproduce thomas2017")
    problems: list[str] = []
    notes = [] if data else ["the subjects are synthetic; the paper does not give its recordings"]
    notes.append("the excitations are estimated from the motion by tracking, and not measured")
    with TemporaryDirectory(prefix="brachia-") as synthetic:
        if data is None:
            record_subjects(Path(synthetic), seed)
        folder = Path(data or synthetic).resolve()
        config = config or default_config(folder, notes)
        participants = find_participants(folder, Path(output).resolve(), config, {}, notes)
        chosen = chosen_trials(participants, pattern)
        generic = open_subject(model, chosen[0].settings.keep_inertias)
        heads = [" and ".join(names) for names in biceps_heads(generic.model)]
        if heads != list(OUTPUTS[1:]):
            notes.append("the long head of biceps is {}, and the short head is {}".format(*heads))
        trials = gather_samples(generic, participants, chosen, problems)

    inputs, context, outputs = (
        np.vstack([getattr(t, part) for t in trials]) for part in ("inputs", "context", "outputs")
    )
    fits = {}
    for name, changes in READINGS.items():
        with progress.muted():
            fits[name] = as_published(inputs, outputs, seed, **changes)
        progress.report("Training as published", len(fits) / len(READINGS))
    unit, folds = _folds(trials, seed, notes)
    predictions = held_out(inputs, context, outputs, folds, seed) if unit else {}

    files: dict[str, Source] = {}
    for trial in chosen if data else ():
        own = input_files(trial.settings, trial=trial.file)
        files |= {f"{trial.subject}/{trial.name} {role}": file for role, file in own.items()}
    found = Summary(
        synthetic=data is None,
        subjects=len({trial.subject for trial in trials}),
        samples=len(inputs),
        outputs=OUTPUTS,
        paper=PAPER,
        readings={name: _errors(fit) for name, fit in fits.items()},
        held_out_unit=unit,
        held_out_rmse={name: _rms(values - outputs) for name, values in predictions.items()},
        choices=CHOICES,
        trials=[trial.row for trial in trials],
        notes=notes,
        problems=problems,
    )
    summary = new_summary(
        "reproduce thomas2017",
        {"model": model, "data": data, "config": config} | files,
        {"seed": seed, "trials": pattern},
        found,
    )
    with results_folder(output, summary) as draft:
        reproduction_page(summary, trials, fits, predictions).write(draft / REPORT)
    return summary


def as_published(
    inputs: Floats, outputs: Floats, seed: int, count: int | None = None, **changes: Any
) -> Fit:
    """Train on 95% of the samples, or of `count` of them, drawn without regard to subject."""
    random = np.random.default_rng(seed)
    rows = np.sort(random.permutation(len(inputs))[:count])
    training = random.permutation(len(rows)) >= int(VALIDATION_SHARE * len(rows))
    return paper_network(Split(inputs[rows], outputs[rows], training), seed, **changes)


def held_out(
    inputs: Floats, context: Floats, outputs: Floats, folds: np.ndarray, seed: int
) -> dict[str, Floats]:
    """Each sample's outputs, as predicted by learners that saw nothing of its fold."""
    predictions = {name: np.empty_like(outputs) for name in ("mean", "paper", "tuned", "informed")}
    for fold in range(folds.max() + 1):
        unseen = folds == fold
        split = Split(inputs, outputs, ~unseen)
        predictions["mean"][unseen] = outputs[~unseen].mean(axis=0)
        with progress.muted():
            predictions["paper"][unseen] = paper_network(split, seed).predicted[unseen]
            predictions["tuned"][unseen] = tuned_network(split, seed).predicted[unseen]
            predictions["informed"][unseen] = informed_network(split, context, seed).predicted[
                unseen
            ]
        progress.report("Training for held-out subjects", (fold + 1) / (folds.max() + 1))
    return predictions


def _folds(trials: Sequence[Samples], seed: int, notes: list[str]) -> tuple[str | None, np.ndarray]:
    """What is held out whole, and each sample's fold."""
    unit: str | None = "subject"
    names, groups = np.unique([trial.subject for trial in trials], return_inverse=True)
    if len(names) == 1:
        unit, groups = "trial" if len(trials) > 1 else None, np.arange(len(trials))
        notes.append(
            f"there is one subject, so {'whole trials are' if unit else 'nothing is'} held out; "
            "give each subject a folder to test on unseen people"
        )
    folds = np.random.default_rng(seed).permutation(groups.max() + 1) % FOLDS
    return unit, np.repeat(folds[groups], [len(trial.inputs) for trial in trials])


def _errors(fit: Fit) -> dict[str, Any]:
    """In normalised units, for each output. An "error" is the paper's: half the summed squares."""
    found: dict[str, Any] = {}
    for index, part in enumerate(("training", "validation")):
        rmse = fit.rmse[:, index]
        found[f"{part}_samples"] = fit.split.counts[index]
        found[f"{part}_error"] = fit.squares[-1, index] / 2
        found[f"{part}_rmse"], found[f"{part}_rmse_by_epoch"] = rmse[-1], rmse
    return found | {"untrained_rmse": fit.rmse[0, 0], "mean_rmse": fit.split.deviations}


def _rms(errors: Floats) -> Floats:
    return np.asarray(np.sqrt((errors**2).mean(axis=0)))
