"""The Computed Muscle Control tool, whose job `track` does."""

from collections.abc import Iterable
from dataclasses import replace

import numpy as np

import brachia as br
from brachia.analysis.verdict.readiness import generic_poses
from brachia.engine.packing.system import system_of
from brachia.engine.queries.poses import as_frames, gradients
from brachia.errors import InputError, listed
from brachia.formats.osim.elements import given, name_of
from brachia.formats.osim.setups.tools import read_control_bounds, read_tracked
from brachia.formats.osim.values import Flag
from brachia.model.validation import validate
from brachia.signals.timeline import columns_of
from brachia.workflow.setups import parts
from brachia.workflow.setups.job import Job
from brachia.workflow.setups.reporters import OF_SIMULATIONS
from brachia.workflow.summary import Summary, findings

_ALWAYS_REPORTED = ("Kinematics", "Actuation")


def run(job: Job) -> Summary:
    tool, wanted = job.tool, parts.analyses(job, OF_SIMULATIONS)
    if others := [name_of(each) or each.tag for each in parts.controllers(job)]:
        raise InputError(f"Brachia cannot track with {listed(others)} (in <ControllerSet>) at work")
    model, tracked = (
        job.loaded(_bounded(job, job.model())),
        read_tracked(job.file(tool, "task_set_file")),
    )
    _require_tracked(model, tracked.values())
    if not Flag("use_fast_optimization_target", True).get(tool):
        job.note("the motion was followed as by the fast target, with no trade of error for effort")
    motion, (start, end) = job.table(tool, "desired_kinematics_file"), job.span()
    lowpass = job.lowpass("lowpass_cutoff_frequency")
    result = br.track(model, motion, lowpass=lowpass, start=start, end=end, stable=False)

    controls = result.excitations.select(parts.needed_columns(job, result, result.excitations))
    errors = np.column_stack([-result.errors[coordinate] for coordinate in tracked.values()])
    job.add(job.result("controls.sto"), controls)
    job.add(job.result("controls.xml"), parts.controls_xml(model, controls))
    job.add(job.result("states.sto"), replace(result.states, angles=frozenset()))
    job.add(job.result("pErr.sto"), br.Table(controls.time, tuple(tracked), errors, False))
    asked = {each.tag for each in wanted}
    wanted += [tool.makeelement(tag) for tag in _ALWAYS_REPORTED if tag not in asked]
    movement = parts.Movement(model, result.states, controls, (start, end))
    for element in wanted:
        OF_SIMULATIONS[element.tag](parts.Analysis(job, element, movement))
    return findings.extent(controls.time) | findings.of_tracking(result)


def _bounded(job: Job, model: br.Model) -> br.Model:
    """With the bounds of the constraints file. One file often serves several models."""
    if not given(job.tool, "constraints_file"):
        return model
    bounds = read_control_bounds(job.file(job.tool, "constraints_file"))
    if strangers := [name for name in bounds if name not in model.control_names]:
        job.note(f"<constraints_file> names controls that the model lacks: {listed(strangers)}")
    changed = {}
    for force in model.controlled:
        low, high = bounds.get(force.name, (force.min_control, force.max_control))
        if force.name in model.muscle_names:  # a muscle cannot use excitations past its own range
            low, high = np.clip((low, high), force.min_control, force.max_control).tolist()
        changed[force.name] = replace(force, min_control=low, max_control=high)
    return validate(replace(model, forces=tuple(changed.get(f.name, f) for f in model.forces)))


def _require_tracked(model: br.Model, tracked: Iterable[str]) -> None:
    """The tasks, with the model's locks and constraints, must leave no motion free."""
    rows = columns_of("coordinate (in <task_set_file>)", tracked, model.coordinate_names)
    if not rows:
        raise InputError("<task_set_file> has no task that is on and active")
    system = system_of(model)
    found = gradients(system, *as_frames(model, generic_poses(model)[0], 0.0))
    held = np.vstack([found.speeds[0, rows], found.loops[0]])
    stiffness, motions = np.linalg.eigh(held.T @ held)
    loose = np.abs(motions[:, stiffness < 1e-12]).max(axis=1, initial=0.0) > 1e-6
    if names := [model.coordinate_names[i] for i in system.skeleton.free[loose] if i not in rows]:
        raise InputError(
            f"<task_set_file> leaves {listed(names)} untracked, and Brachia tracks every free "
            "coordinate; give them tasks, or lock them in the model"
        )
