"""Gathers what a study compares from the files of its trials, one at a time."""

from collections.abc import Mapping, Sequence
from pathlib import Path

import numpy as np

from brachia.analysis.measures.groups import PERCENT, Curves, TrialMeasures
from brachia.errors import InputError
from brachia.formats.recordings import read_table
from brachia.model import Model
from brachia.report.parts.figures import load_label
from brachia.report.parts.reach import MEASURES
from brachia.workflow.study.layout import Trial
from brachia.workflow.summary import read_summary
from brachia.workflow.summary.folder import ISB_ANGLES
from brachia.workflow.summary.spreadsheets import Row

_ANGLE = "Angle (°)"


def trial_measures(model: Model, trial: Trial, folder: Path, row: Row) -> TrialMeasures:
    """Its curves and measures are the means over its repetitions."""
    head = row["subject"], row["trial"], row["status"], row["cause"]
    if row["status"] == "failed":
        return TrialMeasures(*head)
    if not (summary := read_summary(folder)):
        raise InputError(f"{folder} has no results; the workers must share this file system")
    repetitions = summary["repetitions"]
    spans = repetitions or [dict(summary["tracked"])]
    times = np.array([np.interp(PERCENT, (0, 100), (s["start"], s["end"])) for s in spans])
    radians = {c.name for c in model.coordinates if c.always_radians}  # even in motion.mot

    def curves(file: str, columns: Mapping[str, tuple[str, str]] | None = None) -> Curves:
        if file not in summary["files"]:
            return {}
        table = read_table(folder / file)
        columns = columns or {name: (name, _ANGLE) for name in table.names}
        found = {
            n: np.interp(times, table.time, table[n]).mean(axis=0, dtype="f4")
            for n in columns
            if n in table
        }
        to_convert = radians if file == "motion.mot" else ()
        return {columns[n]: np.degrees(v) if n in to_convert else v for n, v in found.items()}

    free = [c for c in model.coordinates if c.name in summary["reserves"] | summary["residuals"]]
    angles = {c.name: (c.name, _ANGLE if c.is_angle else "Position (m)") for c in free}
    torques = {c.load_name: (c.name, load_label(c.is_angle)) for c in free}
    muscles = {name: (name, "Excitation (0–1)") for name in model.muscle_names}
    return TrialMeasures(
        *head,
        doubts=[name for name, passed in summary["checks"].items() if not passed],
        marker_rms_mm=summary["marker_error"]["rms_mm"],
        measures={name: _mean([each[name] for each in repetitions]) for name in MEASURES},
        curves={
            "isb_angles": curves(ISB_ANGLES),
            "angles": curves("motion.mot", angles),
            "torques": curves("torques.sto", torques),
            "excitations": curves("excitations.sto", muscles),
        },
        condition=trial.settings.condition,
        side=trial.settings.side,
        repetitions=repetitions,
    )


def _mean(values: Sequence[float | None]) -> float | None:
    known = [value for value in values if value is not None]
    return sum(known) / len(known) if known else None
