"""The Inverse Kinematics tool."""

from math import inf
from typing import Any

import numpy as np

import brachia as br
from brachia.analysis.markers.slack import with_slack
from brachia.analysis.verdict.checks import MARKER_LIMIT, marker_problems
from brachia.engine.queries.poses import marker_positions
from brachia.formats.osim import read_ik_tasks
from brachia.formats.osim.elements import given
from brachia.formats.osim.values import Flag, Number, Numbers
from brachia.formats.xml import Element
from brachia.workflow.setups.job import Job
from brachia.workflow.summary import Summary, findings


def run(job: Job) -> Summary:
    tool, model = job.tool, job.model()
    options, coordinates = fitting_options(job, tool), model.coordinate_names
    if model.constraints and (weight := Number("constraint_weight", inf).get(tool)) < inf:
        model, slack = with_slack(model, weight)
        options["tasks"] = [*options["tasks"], *slack]
    start, end = Numbers("time_range", 2, (-inf, inf)).get(tool)
    markers = marker_file(job, tool)
    fit = br.inverse_kinematics(model, markers, start=start, end=end, marker_limit=None, **options)
    job.note(*fit.notes, *marker_problems(fit, MARKER_LIMIT))  # OpenSim's tool accepts any fit
    job.add(
        given(tool, "output_motion_file") or job.result("ik.mot"), fit.motion.select(coordinates)
    )
    if Flag("report_errors", True).get(tool):
        job.add(job.result("ik_marker_errors.sto"), _errors(fit.errors))
    if Flag("report_marker_locations", False).get(tool):
        locations = _locations(model, fit.motion).select(_axes_of(fit.errors.names))
        job.add(job.result("ik_model_marker_locations.sto"), locations)
    return findings.of_fit(fit)


def marker_file(job: Job, part: Element) -> br.Markers:
    return br.read_markers(job.file(part, "marker_file"), require_units=False)


def fitting_options(job: Job, part: Element) -> dict[str, Any]:
    """The recording is not placed: external loads and later steps are in its own frame."""
    coordinates = job.table(part, "coordinate_file") if given(part, "coordinate_file") else None
    tasks = read_ik_tasks(job.held_set(part, "IKTaskSet"))
    return {"tasks": tasks, "coordinates": coordinates, "place": False}


def _errors(distances: br.Table) -> br.Table:
    seen = np.isfinite(distances.values).sum(axis=1)
    total = np.where(seen, np.nansum(distances.values**2, axis=1), np.nan)
    columns = total, np.sqrt(total / seen.clip(1)), np.fmax.reduce(distances.values, axis=1)
    names = "total_squared_error", "marker_error_RMS", "marker_error_max"
    return br.Table(distances.time, names, np.column_stack(columns), in_degrees=False)


def _locations(model: br.Model, motion: br.Table) -> br.Table:
    known = np.isfinite(motion.values).all(axis=1)
    positions = np.full((len(motion), len(model.markers), 3), np.nan)
    positions[known] = marker_positions(model, motion.values[known], motion.time[known])
    values = positions.reshape(len(motion), -1)
    return br.Table(motion.time, _axes_of(model.marker_names), values, in_degrees=False)


def _axes_of(markers: tuple[str, ...]) -> tuple[str, ...]:
    return tuple(f"{marker}_t{axis}" for marker in markers for axis in "xyz")
