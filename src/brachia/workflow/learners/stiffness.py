"""The job of ``brachia stiffness``, from its options to its files."""

from pathlib import Path

import numpy as np

import brachia as br
from brachia.analysis.impedance.endpoint import EndpointStiffness
from brachia.analysis.workspace.poses import pose_in_radians
from brachia.errors import InputError
from brachia.report import REPORT
from brachia.report.stiffness import stiffness_page
from brachia.workflow.inputs import input_files, open_table
from brachia.workflow.learners.settings import Stiffness, StiffnessSettings
from brachia.workflow.subject import prepare_subject
from brachia.workflow.summary import Source, Summary, new_summary, results_folder
from brachia.workflow.summary.spreadsheets import write_csv


def run_stiffness(
    model: Source,
    states: Path | None,
    excitations: Path | None,
    output: Path,
    settings: StiffnessSettings,
) -> Summary:
    arm, how = prepare_subject(model, settings).model, settings.given(Stiffness)
    if (states is None) == ((pose := how.pop("pose", None)) is None):
        raise InputError("give either a --pose or a file of states")
    span = settings.start, settings.end
    at = open_table(states, settings).between(*span) if states else pose_in_radians(arm, pose)
    controls = br.read_table(excitations) if excitations else None
    result = br.endpoint_stiffness(arm, at, controls, hand=settings.hand, **how)
    columns = _ellipses(result)
    found = Summary(
        stiffness={name: column.mean() for name, column in columns.items() if "angle" not in name},
        notes=[*arm.notes, *result.notes],
        problems=[*result.problems],
    )
    files = input_files(settings, model=model, states=states, excitations=excitations)
    summary = new_summary("stiffness", files, settings.values, found)
    with results_folder(output, summary) as draft:
        write_stiffness(result, draft / "stiffness.csv")
        if settings.report:
            stiffness_page(result, summary).write(draft / REPORT)
    return summary


def write_stiffness(result: EndpointStiffness, path: Path) -> None:
    """A row for each pose: the hand, the ellipses and the matrices."""
    columns = {"time": result.times} | {
        f"hand_{a}": x for a, x in zip("xyz", result.hand.T, strict=True)
    }
    columns |= _ellipses(result)
    for of in ("stiffness", "damping"):
        for i, j in np.ndindex(3, 3):
            columns[f"{of}_{'xyz'[i]}{'xyz'[j]}"] = getattr(result, of)[:, i, j]
    rows = np.column_stack(list(columns.values())).tolist()
    write_csv([dict(zip(columns, row, strict=True)) for row in rows], path)


def _ellipses(result: EndpointStiffness) -> dict[str, np.ndarray]:
    return {
        f"{of}_{name}": column
        for of in ("stiffness", "damping")
        for name, column in result.ellipses(of)._asdict().items()
    }
