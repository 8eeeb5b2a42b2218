"""``brachia optimize``, from its options to its files."""

from dataclasses import replace
from math import radians
from pathlib import Path
from typing import Any

import brachia as br
from brachia.analysis.motions.root import with_root_held
from brachia.analysis.optimal.costs import Effort, JointLoad, as_costs
from brachia.analysis.optimal.places import Place, pose_names
from brachia.analysis.optimal.terms import Cost
from brachia.analysis.simulation.states import state_at
from brachia.errors import InputError
from brachia.workflow.inputs import input_files, open_table
from brachia.workflow.optimal.settings import OptimizeSettings
from brachia.workflow.options import named, numbers
from brachia.workflow.stages import tracking_files
from brachia.workflow.subject import prepare_subject
from brachia.workflow.summary import (
    Source,
    Summary,
    check_folder,
    findings,
    new_summary,
    results_folder,
    write_files,
)
from brachia.workflow.summary.folder import MODEL


def run_optimize(model: Source, output: Path, settings: OptimizeSettings) -> Summary:
    check_folder(output, "optimize")
    arm = prepare_subject(model, settings).loaded(settings)
    asked = {name: getattr(settings, name) for name in ("hand", "dt", "max_iterations")}
    asked |= _task(arm, settings) | {"cost": _costs(settings)}
    given = {name: each for name, each in asked.items() if each is not None or name == "lowpass"}
    result = br.optimize(arm, **given)

    # `simulate` holds a massless root by itself, but any other trunk needs the model.
    rooted, _ = with_root_held(arm, result.motion.values[:1])
    holds_trunk = result.model.layout.free != rooted.layout.free
    costs = {name: {"value": v, "weight": result.weights[name]} for name, v in result.costs.items()}
    found = findings.extent(result.states.time) | Summary(
        converged=result.converged,
        iterations=result.iterations,
        objective=result.objective,
        costs=costs,
        dt=result.dt,
        holds_trunk=holds_trunk,
        notes=[*arm.notes, *result.notes],
        problems=[*result.problems],
    )
    summary = new_summary("optimize", input_files(settings, model=model), settings.values, found)
    files = tracking_files(result, settings)
    with results_folder(output, summary) as draft:
        write_files({**files, MODEL: result.model} if holds_trunk else files, draft)
        result.controller.save(draft / "feedback.npz")
        if settings.report:
            from brachia.report import REPORT
            from brachia.report.optimal import movement_page

            movement_page(result, summary, settings.geometry).write(draft / REPORT)
    return summary


def _task(model: br.Model, settings: OptimizeSettings) -> dict[str, Any]:
    reach = settings.origin, settings.goal, settings.duration, settings.hold, settings.initial
    if settings.motion:
        if settings.via or any(each is not None for each in reach):
            raise InputError("--motion takes the place of a reach, so give none of its options")
        motion, span = open_table(settings.motion, settings), (settings.start, settings.end)
        return {"motion": motion, "span": span, "lowpass": settings.lowpass}
    if settings.start is not None or settings.end is not None:
        raise InputError("--start and --end are times in a --motion; a reach has --from and --to")
    if not settings.goal or (settings.origin and settings.initial):
        raise InputError("give --motion, or --to with at most one of --from and --initial")
    states = open_table(settings.initial, settings) if settings.initial else None
    return {
        "start": settings.origin and _place(model, settings.origin, settings.joints),
        "goal": _place(model, settings.goal, settings.joints),
        "via": {float(t): _place(model, text, settings.joints) for t, text in settings.via.items()},
        "initial": states and state_at(model, states, states.time[0]),
        "duration": settings.duration,
        "hold": settings.hold,
    }


def _place(model: br.Model, text: str, joints: bool) -> Place:
    try:
        values = named(float)(text.split(",")) if "=" in text else numbers(text)
    except ValueError:
        raise InputError(f"write a place as X,Y,Z or NAME=VALUE,NAME=VALUE, not {text}") from None
    if isinstance(values, list):
        if not joints:
            return values
        values = dict(zip(pose_names(model, len(values)), values, strict=True))
    angles = {each.name for each in model.coordinates if each.is_angle}
    return {name: radians(value) if name in angles else value for name, value in values.items()}


def _costs(settings: OptimizeSettings) -> list[Cost]:
    costs = as_costs(settings.cost or "effort")
    details: tuple[tuple[str, type[Cost], dict[str, Any]], ...] = (
        ("--muscle-weight", Effort, {"weights": settings.muscle_weights}),
        ("--load-joint", JointLoad, {"joints": settings.load_joints}),
    )
    for flag, kind, detail in details:
        if any(detail.values()):
            if not any(isinstance(cost, kind) for cost in costs):
                raise InputError(f"{flag} needs --cost {kind().name}")
            costs = [replace(cost, **detail) if isinstance(cost, kind) else cost for cost in costs]
    return costs
