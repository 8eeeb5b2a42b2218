"""The report of ``brachia reproduce thomas2017``."""

from collections.abc import Mapping, Sequence

import numpy as np

from brachia.arrays import Floats
from brachia.papers.thomas2017.claims import claims
from brachia.papers.thomas2017.networks import Fit
from brachia.papers.thomas2017.samples import Samples
from brachia.report import GREY, PALETTE, Bars, Line, Listing, Page, Panel, Section, panels
from brachia.report.page import Block
from brachia.report.plots.marks import Style
from brachia.report.plots.series import TIME
from brachia.workflow.summary import Summary
from brachia.workflow.summary.spreadsheets import Row

READINGS = {
    "published": "As published",
    "equation_8": "Equation 8's gradient",
    "centred_weights": "Weights from −1 to 1",
    "100_epochs": "100 epochs",
    "15_samples": "15 samples in all",
}
LEARNERS = {
    "mean": "Predicting the mean",
    "paper": "The paper's network",
    "tuned": "Tuned network",
    "informed": "With more inputs",
}

_OUTPUTS = "Time", "Biceps long head", "Biceps short head"
_EXCITATION = "Excitation (0–1)"
_UNITS = TIME, _EXCITATION, _EXCITATION
_COLOURS = {"mean": GREY, "paper": PALETTE[1], "tuned": PALETTE[0], "informed": PALETTE[2]}
_TABLE_ROWS, _MOST_CURVES = 7, 60


def reproduction_page(
    summary: Summary,
    trials: Sequence[Samples],
    fits: Mapping[str, Fit],
    predictions: Mapping[str, Floats],
) -> Page:
    kind = "synthetic " if summary["synthetic"] else ""
    lead = (
        "“Neuromuscular control with forward dynamic approximation in human arm” (Biomed Pharmacol "
        f"J), repeated with {summary['samples']:,} samples from {summary['subjects']} "
        f"{kind}subject{'s' * (summary['subjects'] > 1)}."
    )
    choices = Listing(("The paper", "What we do"), summary["choices"])
    sections = [
        _samples_section(summary, trials),
        _published_section(summary, trials, fits),
        _held_out_section(summary, trials, predictions) if predictions else Section("", []),
        Section("Where the paper is ambiguous, and where we depart", [choices]),
        Section("Every trial", [_trial_listing(summary["trials"])]),
    ]
    return Page("Thomas et al. (2017)", lead, (), sections, summary, claims(summary))


def _samples_section(summary: Summary, trials: Sequence[Samples]) -> Section:
    first, some = trials[0], trials[:: -(-len(trials) // _MOST_CURVES)]
    name = f"{first.subject}/{first.trial}"

    def panel(part: str, column: int, y: str, title: str) -> Panel:
        own, *others = (getattr(trial, part) for trial in some)
        lines = [Line(each[:, 0], each[:, column], "Other trials", "thin", GREY) for each in others]
        return Panel([*lines, Line(own[:, 0], own[:, column], name, "joined")], TIME, y, title)

    grid = [
        panel("inputs", 1, "Angle (°)", "Shoulder elevation"),
        panel("inputs", 2, "Angle (°)", "Elbow flexion"),
        panel("outputs", 1, _EXCITATION, _OUTPUTS[1]),
        panel("outputs", 2, _EXCITATION, _OUTPUTS[2]),
    ]
    origin = (
        "Each synthetic subject, of its own size and speed, flexes the elbow once. The three "
        "markers are saved as C3D and converted to TRC. "
    )
    drift = max(row["replay_max_deg"] for row in summary["trials"])
    tracking = max(row["tracking_rms_deg"] for row in summary["trials"])
    steps = (
        "The model is scaled, and inverse kinematics gives the joint angles. Tracking estimates "
        "the excitations, and forward dynamics replays them. There is a sample every 30 ms. "
        f"Tracking errs by {tracking:.2f}° RMS at most, and the replay by {drift:.2g}°."
    )
    blocks: list[str | Block] = [
        origin * summary["synthetic"] + steps,
        panels(grid, "The network's inputs (above) and outputs (below). Time is one of each too."),
        Listing(
            (TIME, "Shoulder elevation (°)", "Elbow flexion (°)"),
            _excerpt(first.inputs),
            f"Table 3. Some of the samples of the joint angles in {name}. The paper's own "
            "table matches the inverse kinematics of OpenSim's arm26 tutorial.",
        ),
        Listing(
            (TIME, *_OUTPUTS[1:]),
            _excerpt(first.outputs),
            "Table 4. The excitations at those times. The first and last rows of the paper's own "
            "table match the long and lateral triceps in that tutorial's controls.",
        ),
    ]
    return Section("From recordings to samples", blocks)


def _excerpt(samples: Floats) -> list[list[float]]:
    rows = np.unique(np.linspace(0, len(samples) - 1, _TABLE_ROWS).round().astype(int))
    return list(samples[rows].tolist())


def _published_section(
    summary: Summary, trials: Sequence[Samples], fits: Mapping[str, Fit]
) -> Section:
    fit, first = fits["published"], trials[0]
    training, validation = fit.split.counts
    mine = slice(len(first.inputs))
    baseline = {"Untrained": fit.untrained[mine], "After 20 epochs": fit.predicted[mine]}

    def by_epoch(column: int) -> Panel:
        epochs, level = np.arange(len(fit.rmse)), fit.split.deviations[column]
        lines = [
            Line(epochs[[0, -1]], [level, level], LEARNERS["mean"], "reference"),
            Line(epochs, fit.rmse[:, 0, column], "Training"),
            Line(epochs, fit.rmse[:, 1, column], "Validation", "dashed"),
        ]
        top = 1.05 * np.nanmax(fit.rmse)
        return Panel(lines, "Epoch", "Normalised RMS error", _OUTPUTS[column], y_range=(0, top))

    def overall(name: str, style: Style) -> Line:
        errors = np.sqrt((fits[name].rmse[:, 0] ** 2).mean(axis=1))
        return Line(np.arange(len(errors)), errors, READINGS[name], style)

    level = np.sqrt((fit.split.deviations**2).mean())
    curves = [
        Line([0, len(fits["100_epochs"].rmse) - 1], [level] * 2, LEARNERS["mean"], "reference"),
        overall("100_epochs", "solid"),
        overall("equation_8", "dashed"),
        overall("centred_weights", "solid"),
    ]
    blocks: list[str | Block] = [
        "Three hidden layers of three sigmoid neurons, trained a sample at a time with a step of "
        f"0.5 for 20 epochs, on {training:,} samples. The other {validation:,} validate it. They "
        "come from the same movements, so they say little about other people.",
        panels(
            [_traces(first, baseline, column, _OUTPUTS[column]) for column in range(3)],
            "The untrained baseline (the paper's Figure 7) and the trained network, on trial 1.",
            height=170,
        ),
        panels(
            [by_epoch(column) for column in range(3)],
            "Training and validation error by epoch (the paper's Figures 8 and 9).",
            height=170,
        ),
        _table5(summary),
        panels(
            [
                Panel(
                    curves,
                    "Epoch",
                    "Normalised RMS error",
                    y_range=(0, 1.05 * fit.rmse[0, 0].max()),
                )
            ],
            "Training error over all three outputs, with one thing changed at a time. The "
            "published run is the first 20 of the 100 epochs.",
        ),
    ]
    return Section("As published", blocks)


def _traces(trial: Samples, predicted: Mapping[str, Floats], column: int, title: str) -> Panel:
    time, colours = trial.outputs[:, 0], {LEARNERS[key]: c for key, c in _COLOURS.items()}
    lines = [
        Line(time, y[:, column], name, colour=colours.get(name)) for name, y in predicted.items()
    ]
    truth = Line(time, trial.outputs[:, column], "Target", "reference")
    return Panel([truth, *lines], TIME, _UNITS[column], title)


def _table5(summary: Summary) -> Listing:
    rows = [
        [name, part, errors.get(f"{part}_samples"), *errors[f"{part}_error"]]
        for name, errors in [
            ("The paper's own", summary["paper"]),
            *((READINGS[key], errors) for key, errors in summary["readings"].items()),
        ]
        for part in ("training", "validation")
    ]
    for row in rows[1::2]:
        row[0] = ""
    return Listing(
        ("Run", "Error", "Samples", *_OUTPUTS),
        rows,
        "Table 5. Half the summed squares of the normalised errors, after training. Sums grow "
        "with the number of samples, and the paper's columns are headed only 1, 2 and 3, so ours "
        "cannot be matched with them. Of 15 samples, 5% rounds down to none, which would explain "
        "its validation error of exactly zero.",
    )


def _held_out_section(
    summary: Summary, trials: Sequence[Samples], predictions: Mapping[str, Floats]
) -> Section:
    unit, rmse = summary["held_out_unit"], summary["held_out_rmse"]
    edges = np.cumsum([len(trial.outputs) for trial in trials])[:-1]
    by_trial = {name: np.split(values, edges) for name, values in predictions.items()}
    errors = {
        name: np.array(
            [np.sqrt(((p - t.outputs) ** 2).mean(0)) for p, t in zip(parts, trials, strict=True)]
        )
        for name, parts in by_trial.items()
    }
    ranked = errors["tuned"][:, 1:].sum(axis=1).argsort()
    picks = {"Best": ranked[0], "Median": ranked[len(ranked) // 2], "Worst": ranked[-1]}
    examples = [
        _traces(
            trials[index],
            {LEARNERS[name]: by_trial[name][index] for name in ("paper", "tuned", "informed")},
            column,
            f"{_OUTPUTS[column].removeprefix('Biceps ').capitalize()}: {rank.lower()} trial",
        )
        for column in (1, 2)
        for rank, index in picks.items()
    ]
    numbers = [str(number) for number in range(1, len(trials) + 1)]
    bars = [
        Panel(
            [
                Bars(numbers, e[:, column], LEARNERS[name], _COLOURS[name])
                for name, e in errors.items()
            ],
            "Trial",
            "RMS error in excitation",
            _OUTPUTS[column],
        )
        for column in (1, 2)
    ]
    blocks: list[str | Block] = [
        f"The {unit}s are dealt into at most five folds. Each fold is predicted by learners that "
        "were trained, and normalised, on the others. The tuned network has the same inputs and "
        "outputs, two hidden layers of 16 GELU units and a linear end, and is trained with AdamW. "
        "Neither network is told the subject's size or the arm's speed, on which excitation "
        "also depends. The last learner is the tuned network with more inputs: all of the "
        "shoulder's and elbow's angles, their speeds and accelerations, and the model's mass.",
        Listing(
            ("Learner", TIME, *(f"{name} (excitation)" for name in _OUTPUTS[1:])),
            [[LEARNERS[name], *values] for name, values in rmse.items()],
            f"RMS error on held-out {unit}s.",
        ),
        panels(bars, "The same error for each trial, numbered as in the last table."),
        panels(examples, "Held-out trials, ranked by the tuned network's error.", height=160),
    ]
    return Section(f"On whole held-out {unit}s", blocks)


def _trial_listing(rows: Sequence[Row]) -> Listing:
    columns = {
        "movement_time_s": "Movement time (s)",
        "mass_kg": "Model's mass (kg)",
        "marker_rms_mm": "Marker error (mm)",
        "tracking_rms_deg": "Tracking error (°)",
        "peak_reserve": "Peak reserve (N·m)",
    }
    cells = [
        [number, f"{row['subject']}/{row['trial']}", *(row[key] for key in columns)]
        for number, row in enumerate(rows, 1)
    ]
    return Listing(("", "Trial", *columns.values()), cells, "Errors are RMS.")
