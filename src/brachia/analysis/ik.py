"""Inverse kinematics: the joint angles that bring a model's markers nearest to recorded ones."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from typing import Literal

import numpy as np

from brachia.analysis.markers.determinacy import (
    Undetermined,
    described,
    never_determined,
    undetermined_frames,
)
from brachia.analysis.markers.placement import LEAST_GAIN, Placement, Placer, is_gain
from brachia.analysis.markers.preparation import (
    filled_between,
    in_metres,
    markers_at_default,
    other_sides,
    vertical_of,
)
from brachia.analysis.markers.solver import Goals, Solver
from brachia.analysis.markers.tasks import Task, coordinate_tasks, marker_weights, task_values
from brachia.analysis.markers.trajectory import Trajectory, trace
from brachia.analysis.markers.trunk import Trunk, moving_trunk
from brachia.analysis.motion import motion_table
from brachia.arrays import Bools, Floats, Ints
from brachia.engine.packing.fitting import pack_rig
from brachia.errors import AnalysisError, InputError, listed, unknown_name
from brachia.model import Model
from brachia.signals.gaps import Gap
from brachia.signals.markers import AXES, Markers
from brachia.signals.names import match_markers, no_match
from brachia.signals.table import Table
from brachia.signals.timeline import columns_of

LARGEST_ERROR = 0.1
"""Metres RMS. A worse fit is no fit."""


@dataclass(frozen=True, eq=False)
class InverseKinematics:
    motion: Table
    """Every coordinate, in radians and metres; NaN where a frame leaves it undetermined."""
    errors: Table
    """Each marker's distance from the model's, in metres; NaN in a gap."""
    rms_error: float
    max_error: float
    """Metres, unweighted, over every marker in every frame in which it is seen."""
    worst_marker: str
    """The one that has `max_error`."""
    placement: Placement | None
    markers: Markers
    """As they were fitted: under the model's names, and in its ground frame."""
    filled: tuple[Gap, ...]
    undetermined: tuple[Undetermined, ...]
    notes: tuple[str, ...]
    """What was placed, followed, filled, mirrored or left out, in words."""


def inverse_kinematics(
    model: Model,
    markers: Markers,
    *,
    weights: Mapping[str, float] | None = None,
    tasks: Iterable[Task] = (),
    coordinates: Table | None = None,
    start: float | None = None,
    end: float | None = None,
    up: str | None = None,
    side: Literal["right", "left"] = "right",
    rename: Mapping[str, str] | None = None,
    place: bool = True,
) -> InverseKinematics:
    """Fit `model` to each frame of `markers`, by weighted least squares.

    Each marker has a weight of 1 unless `weights` or `tasks` say otherwise. Coordinate tasks may
    take their values from the table `coordinates`. `up` is the recording's vertical axis,
    ``side="left"`` mirrors it, and `rename` maps its names to the model's. Without `place` the
    markers are fitted as OpenSim fits them: not placed, not followed, and with their gaps.
    """
    notes, tasks = [*markers.notes], tuple(tasks)
    weighted = marker_weights(model, tasks, weights or {}, notes)
    trial, unmatched = _matched(model, markers, weighted, side, rename or {}, notes)
    columns = np.array(columns_of("marker", trial.names, model.marker_names), np.int64)
    trial = in_metres(trial, markers_at_default(model)[columns], notes)
    trial, filled = (
        filled_between(trial, start, end, notes) if place else (trial.between(start, end), ())
    )
    if np.isnan(trial.positions[..., 0]).all():
        raise InputError(
            f"{trial.label} shows none of {listed(trial.names)} in the frames asked for"
        )
    trial, up = _upright(trial, up, vertical_of(model), side, notes)

    pulls = coordinate_tasks(model, tasks)
    if coordinates is not None and not any(task.value == "file" for task in pulls):
        notes.append(f"no task takes its values from {coordinates.label}, so it was not used")
    pulled = np.array(
        columns_of("coordinate", [t.name for t in pulls], model.coordinate_names), np.int64
    )
    held = never_determined(model, columns, pulled)
    if held.any():
        _account_for_held(model, markers, held, weighted, columns, pulled, unmatched, notes)
    solver = Solver(
        pack_rig(model),
        columns,
        np.array([weighted[name] for name in trial.names], float),
        pulled,
        np.array([task.weight for task in pulls], float),
        held,
    )
    goals = Goals(trial.time, trial.positions, task_values(model, pulls, coordinates, trial.time))
    placement = None
    if place:
        goals, placement = _placed(model, solver, goals, trial, up, side, notes)
        trial = replace(trial, positions=goals.markers)

    unknown = undetermined_frames(model, columns, pulled, held, goals.seen)
    path = trace(solver, goals, unknown, "Inverse kinematics")
    rms, worst, worst_marker = _judged(path, trial)
    path.q[unknown] = np.nan
    if runs := described(model, trial.time, unknown) if unknown.any() else ():
        notes.append(
            f"too few markers were seen to determine {'; '.join(map(str, runs[:5]))}"
            + (f", and in {len(runs) - 5} more runs of frames" if len(runs) > 5 else "")
        )
    counts = solver.at_limit(path.q).sum(axis=0)
    if limited := [f"{n} ({c})" for n, c in zip(model.coordinate_names, counts, strict=True) if c]:
        notes.append(f"these were stopped by their limits, in this many frames: {listed(limited)}")
    return InverseKinematics(
        motion=motion_table(model, trial.time, path.q),
        errors=Table(trial.time, trial.names, path.distances, in_degrees=False),
        rms_error=rms,
        max_error=worst,
        worst_marker=worst_marker,
        placement=placement,
        markers=trial,
        filled=filled,
        undetermined=runs,
        notes=tuple(notes),
    )


def _matched(
    model: Model,
    markers: Markers,
    weighted: Mapping[str, float],
    side: str,
    rename: Mapping[str, str],
    notes: list[str],
) -> tuple[Markers, int]:
    """The markers that count, under the model's names; and how many the model does not know."""
    if side not in ("right", "left"):
        raise unknown_name("side", side, ("right", "left"))
    swaps = other_sides(markers.names, model.marker_names, rename) if side == "left" else {}
    if swaps:
        pairs = (f"{source} for {name}" for source, name in swaps.items())
        notes.append(f"markers of the other side were used: {listed(pairs)}")
    known = match_markers(markers, model.marker_names, {**swaps, **rename})
    used = [name for name in known.names if name in weighted]
    if not used:
        raise no_match(markers, list(weighted))
    if missing := [name for name in weighted if name not in used]:
        notes.append(f"{markers.label} lacks the model's markers {listed(missing)}")
    trial = known if len(used) == len(known.names) else known.select(used)
    return trial, len(markers.names) - len(known.names)


def _upright(
    trial: Markers, up: str | None, vertical: str, side: str, notes: list[str]
) -> tuple[Markers, str]:
    """With its vertical along the model's, and which of its own axes that was.

    A recording that does not claim another vertical than y is taken to share the model's.
    """
    up = up or (vertical if trial.up == "y" else trial.up)
    if up != vertical:
        notes.append(f"the recording's {up} axis was taken as vertical")
    trial = replace(trial, up=up).with_up(vertical)
    if side == "left":
        notes.append("the recording was mirrored, to fit a left arm to a right arm's model")
    return (trial.mirrored() if side == "left" else trial), up


def _account_for_held(
    model: Model,
    markers: Markers,
    held: Bools,
    weighted: Mapping[str, float],
    columns: Ints,
    pulled: Ints,
    unmatched: int,
    notes: list[str],
) -> None:
    """Coordinates that no marker determines get a note, unless a misnamed marker may be the cause."""
    wanted = np.array(columns_of("marker", weighted, model.marker_names), np.int64)
    lacking = [model.marker_names[index] for index in wanted if index not in columns]
    hopeless = held.sum() == len(pack_rig(model).skeleton.free)
    if (unmatched or hopeless) and never_determined(model, wanted, pulled).sum() < held.sum():
        raise no_match(markers, lacking)
    names = listed(np.compress(held, model.coordinate_names).tolist())
    if hopeless:
        raise InputError(f"the markers that count determine none of {names}")
    notes.append(f"no marker determines these, so they hold their defaults: {names}")


def _placed(
    model: Model, solver: Solver, goals: Goals, trial: Markers, up: str, side: str, notes: list[str]
) -> tuple[Goals, Placement | None]:
    if trunk := moving_trunk(solver.rig, solver.markers, goals.markers):
        goals = replace(goals, markers=trunk.steadied(goals.markers))
        notes.append(_followed(trunk, trial))
    placer = Placer(solver, goals, trial.up, markers_at_default(model)[solver.markers])
    placement, error = placer.find()
    if error > LEAST_GAIN and not placer.turns_freely:
        _check_vertical(placer, error, trial, up, side)
    if placement:
        goals = replace(goals, markers=placement.apply(goals.markers))
        notes.append(str(placement))
    return (replace(goals, markers=trunk.seated(goals.markers)) if trunk else goals), placement


def _followed(trunk: Trunk, trial: Markers) -> str:
    names = listed(trial.names[column] for column in trunk.columns)
    unseen = {0: "its rotation", 2: "its rotation about the line through them"}.get(
        trunk.turns_seen
    )
    return (
        f"the trunk moved {1000 * trunk.sway:.0f} mm, so it was followed frame by frame, by {names}"
        + (f"; that does not show {unseen}, which needs three markers" if unseen else "")
    )


def _check_vertical(placer: Placer, error: float, trial: Markers, up: str, side: str) -> None:
    few = placer.few
    fitted = replace(trial, time=few.time, positions=few.markers)
    recorded = (fitted.mirrored() if side == "left" else fitted).with_up(up)
    errors = {}
    for axis in AXES:
        if axis != up:
            turned, _ = _upright(recorded, axis, trial.up, side, [])
            errors[axis] = placer.best(replace(few, markers=turned.positions))[1]
    axis = min(errors, key=errors.__getitem__)
    if is_gain(error, errors[axis]):
        raise InputError(
            f"{trial.label} fits the model to {1000 * error:.1f} mm RMS with {up} vertical, but to "
            f"{1000 * errors[axis]:.1f} mm with {axis}; give --up {axis}"
        )


def _judged(path: Trajectory, trial: Markers) -> tuple[float, float, str]:
    """The RMS error, the largest, and the marker that has it; or the reason the fit is no good."""
    if (failed := np.isinf(path.error)).any():
        raise AnalysisError(f"inverse kinematics did not converge at {trial.time[failed][0]:g} s")
    seen = ~np.isnan(path.distances)
    distances: Floats = np.where(seen, path.distances, 0.0)
    squares, counts = np.einsum("fm,fm->m", distances, distances), seen.sum(axis=0)
    rms = float(np.sqrt(squares.sum() / counts.sum()))
    if rms > LARGEST_ERROR:
        each = np.sqrt(squares / counts.clip(1))
        worst = (f"{trial.names[i]} ({1000 * each[i]:.0f} mm)" for i in np.argsort(-each)[:3])
        raise AnalysisError(
            f"{trial.label} fits the model only to {1000 * rms:.0f} mm RMS; the worst markers are "
            f"{listed(worst)}. Check their labels, and that the model is scaled to the subject"
        )
    largest = distances.max(axis=0)
    return rms, float(largest.max()), trial.names[largest.argmax()]
