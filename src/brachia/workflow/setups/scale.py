"""The Scale tool: a generic model, its scaling, and the placing of its markers."""

from dataclasses import replace

import numpy as np

import brachia as br
from brachia.analysis.simulation.states import states_table
from brachia.errors import InputError, listed, unknown_name
from brachia.formats import osim
from brachia.formats.osim.elements import child, ensure, given, name_of
from brachia.formats.osim.setups.rules import check_settings
from brachia.formats.osim.setups.tools import marker_set_xml, scale_set_xml
from brachia.formats.osim.values import Flag, Number, Numbers, Words
from brachia.formats.xml import Element
from brachia.model.changes.scaling import UNSCALED
from brachia.model.frames import GROUND, Vec3
from brachia.workflow.setups.ik import fitting_options, marker_file
from brachia.workflow.setups.job import Job
from brachia.workflow.summary import Summary, findings

_METHODS = ("measurements", "manualScale")
_SIMM_FILES = ("output_joint_file", "output_muscle_file")


def run(job: Job) -> Summary:
    maker = ensure(job.tool, "GenericModelMaker")
    check_settings(maker)
    scaler, placer = (_applied(job, tag) for tag in ("ModelScaler", "MarkerPlacer"))
    model, found = br.load_model(job.file(maker, "model_file"), keep_inertias=True), Summary()
    if given(maker, "marker_set_file"):
        model = br.with_marker_set(model, job.file(maker, "marker_set_file"))
    model = replace(model, name=name_of(job.tool) or model.name)

    models: dict[str, br.Model] = {}  # by file; the placer's takes the place of the scaler's
    for part, step in ((scaler, _scaled), (placer, _placed)):
        if part is not None:
            model, own = step(job, part, model)
            found |= own
            if name := given(part, "output_model_file"):
                models[name] = model
    if not any(each is model for each in models.values()):
        name = given(ensure(job.tool, "MarkerPlacer"), "output_model_file")
        models[name or job.result("scaled.osim")] = model
    for name, model in models.items():
        job.add(name, model)
    return found


def _applied(job: Job, tag: str) -> Element | None:
    part = child(job.tool, tag)
    if part is None or not Flag("apply", True).get(part):
        return None
    check_settings(part)
    job.note(*(f"not written: {name}" for each in _SIMM_FILES if (name := given(part, each))))
    return part


def _scaled(job: Job, scaler: Element, model: br.Model) -> tuple[br.Model, Summary]:
    order, mass = Words("scaling_order").get(scaler), Number("mass", -1.0).get(job.tool)
    for method in set(order).difference(_METHODS):
        raise unknown_name("scaling_order", method, _METHODS)
    pairs = "measurements" in order and osim.read_measurements(
        job.held_set(scaler, "MeasurementSet")
    )
    static = marker_file(job, scaler) if pairs else None
    start, end = _span(scaler, static) if static else (None, None)
    factors = _manual_factors(job, scaler, model) if "manualScale" in order else {}
    scaling = br.scale(
        model,
        static,
        pairs=pairs or None,
        factors=factors or (None if pairs else {GROUND: UNSCALED}),
        factors_first=order[-1:] == ("measurements",),
        mass=mass if mass > 0 else None,
        preserve_mass_distribution=Flag("preserve_mass_distribution", False).get(scaler),
        start=start,
        end=end,
        repair=False,
        fit_pose=False,
        scale_constraints=False,
    )
    job.note(*scaling.notes)
    if name := given(scaler, "output_scale_file"):
        job.add(name, scale_set_xml({GROUND: UNSCALED} | scaling.factors))
    return scaling.model, {"scaling": findings.of_scaling(scaling)}


def _manual_factors(job: Job, scaler: Element, model: br.Model) -> dict[str, Vec3]:
    """One set often serves several models, so a body may be missing."""
    factors = osim.read_scale_factors(job.held_set(scaler, "ScaleSet"))
    bodies = {GROUND, *(body.name for body in model.bodies)}
    if strangers := [body for body in factors if body not in bodies]:
        job.note(f"<ScaleSet> names bodies that the model lacks: {listed(strangers)}")
    return {body: own for body, own in factors.items() if body in bodies}


def _placed(job: Job, placer: Element, model: br.Model) -> tuple[br.Model, Summary]:
    static = marker_file(job, placer)
    start, end = _span(placer, static)
    placed = br.place_markers(model, static, start=start, end=end, **fitting_options(job, placer))
    job.note(*placed.notes)
    if Number("max_marker_movement", -1.0).get(placer) >= 0:
        job.note("<max_marker_movement> only makes OpenSim warn, and was not checked")
    if name := given(placer, "output_motion_file"):
        pose = placed.fit.motion
        states = states_table(model, pose.time, br.initial_state(model, pose.values))
        job.add(name, replace(states, angles=frozenset()))
    if name := given(placer, "output_marker_file"):
        job.add(name, marker_set_xml(placed.model))
    return placed.model, {"marker_error": findings.marker_error(placed.fit)}


def _span(part: Element, static: br.Markers) -> tuple[float, float]:
    """As in OpenSim, a range that misses the trial takes its nearest frame."""
    span = Numbers("time_range", 2, (-1.0, -1.0)).get(part)
    if not span[0] <= span[1]:
        raise InputError(f"<{part.tag}/time_range> ends before it starts")
    start, end = np.clip(span, static.time[0], static.time[-1]).tolist()
    return start, end
