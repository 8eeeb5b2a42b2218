"""Which markers and coordinates a fit follows, and how closely."""

from collections.abc import Iterable, Mapping, Sequence
from math import inf

import numpy as np

from brachia.analysis.markers.determinacy import never_determined
from brachia.analysis.markers.preparation import Recording
from brachia.analysis.markers.solver import Goals, Solver
from brachia.analysis.motions.motion import angles_in_radians
from brachia.arrays import Bools, Floats, Ints
from brachia.engine.packing.solvers.ik import pack_rig
from brachia.errors import InputError, listed, unknown_name
from brachia.model import Model
from brachia.model.tasks import CoordinateTask, MarkerTask
from brachia.signals.names import match_names, no_match
from brachia.signals.table import Table
from brachia.signals.timeline import columns_of, frames_between

Task = MarkerTask | CoordinateTask


def fitting_problem(
    model: Model,
    recording: Recording,
    tasks: Sequence[Task],
    weights: Mapping[str, float],
    coordinates: Table | None,
    notes: list[str],
) -> tuple[Solver, Goals]:
    """The solver for those of the recording's markers that count, and what each frame asks."""
    trial, weighted = recording.trial, _marker_weights(model, tasks, weights, notes)
    names = [name for name in trial.names if name in weighted]
    lacking = [name for name in weighted if name not in names]
    if not names:
        raise no_match(recording.original, lacking)
    if lacking:
        notes.append(f"{trial.label} lacks the model's markers {listed(lacking)}")
    pulls = _coordinate_tasks(model, tasks)
    if coordinates is not None and not any(task.value == "file" for task in pulls):
        notes.append(f"no task takes its values from {coordinates.label}, so it was not used")
    markers = _places("marker", names, model.marker_names)
    pulled = _places("coordinate", (task.name for task in pulls), model.coordinate_names)
    held = never_determined(model, markers, pulled)
    if held.any():
        least = never_determined(model, _places("marker", weighted, model.marker_names), pulled)
        if least.sum() < held.sum():
            left = listed(np.compress(held & ~least, model.coordinate_names))
            raise InputError(f"{no_match(recording.original, lacking)}, or lock {left}")
        notes.append(_held_in_words(model, held))
    solver = Solver(
        pack_rig(model),
        held,
        markers,
        np.array([weighted[name] for name in names], float),
        pulled,
        np.array([task.weight for task in pulls], float),
    )
    positions = (trial if len(names) == len(trial.names) else trial.select(names)).positions
    return solver, Goals(trial.time, positions, _task_values(model, pulls, coordinates, trial.time))


def _places(kind: str, wanted: Iterable[str], names: Sequence[str]) -> Ints:
    return np.array(columns_of(kind, wanted, names), np.int64)


def _held_in_words(model: Model, held: Bools) -> str:
    names = listed(model.coordinate_names[index] for index in np.flatnonzero(held))
    if held.sum() == len(pack_rig(model).skeleton.free):
        raise InputError(f"the markers that count determine none of {names}")
    return f"no marker determines these, so they hold their defaults: {names}"


def _marker_weights(
    model: Model, tasks: Iterable[Task], weights: Mapping[str, float], notes: list[str]
) -> dict[str, float]:
    """The model's markers that count. As in OpenSim, any marker task leaves out those with none."""
    chosen = dict.fromkeys(model.marker_names, 1.0)
    if asked := {task.name: task.weight for task in tasks if isinstance(task, MarkerTask)}:
        ours = match_names(model.marker_names, list(asked))
        chosen = dict.fromkeys(chosen, 0.0) | {ours[name]: asked[name] for name in ours}
        if strangers := [name for name in asked if name not in ours]:
            notes.append(f"the model has no marker for these tasks: {listed(strangers)}")
    ours = match_names(model.marker_names, list(weights))
    for name, weight in weights.items():
        if name not in ours:
            raise unknown_name("model marker", name, model.marker_names)
        chosen[ours[name]] = weight
    counted = {name: weight for name, weight in chosen.items() if _counts(name, weight)}
    if not counted:
        raise InputError(f"none of the model's markers has a weight: {listed(chosen)}")
    return counted


def _coordinate_tasks(model: Model, tasks: Iterable[Task]) -> list[CoordinateTask]:
    """Those that can change the answer: they have a weight, and their coordinate can move."""
    own = [t for t in tasks if isinstance(t, CoordinateTask) and _counts(t.name, t.weight)]
    places = columns_of("coordinate", [task.name for task in own], model.coordinate_names)
    coordinates = (model.coordinates[place] for place in places)
    return [t for t, c in zip(own, coordinates, strict=True) if not (c.locked or c.prescribed)]


def _task_values(
    model: Model, tasks: Sequence[CoordinateTask], table: Table | None, time: Floats
) -> Floats:
    """What each task asks for, [frame, task], in radians and metres."""
    values = np.empty((len(time), len(tasks)))
    for column, task in zip(values.T, tasks, strict=True):
        if task.value == "file":
            column[:] = _from_table(model, task.name, table, time)
        elif task.value == "default":
            column[:] = model.coordinates[model.coordinate_names.index(task.name)].default_value
        else:
            column[:] = task.value
        if not np.isfinite(column).all():
            raise InputError(
                f"the task for {task.name} has no value at {time[~np.isfinite(column)][0]:g} s"
            )
    return values


def _from_table(model: Model, name: str, table: Table | None, time: Floats) -> Floats:
    if table is None:
        raise InputError(f"the task for {name} takes its values from a file; give --coordinates")
    found = angles_in_radians(model, table)
    if name not in found:
        raise InputError(f"{table.label} has no column for {name}; it has: {listed(table.names)}")
    if len(table) > 1 and len(time[frames_between(time, table.time[0], table.time[-1])]) < len(
        time
    ):
        raise InputError(
            f"{table.label} runs from {table.time[0]:g} to {table.time[-1]:g} s, but the markers "
            f"from {time[0]:g} to {time[-1]:g} s; choose a range within both (--start, --end)"
        )
    return np.interp(time, table.time, found[name])


def _counts(name: str, weight: float) -> bool:
    if not 0 <= weight < inf:
        raise InputError(f"the weight of {name} cannot be {weight}")
    return weight > 0
