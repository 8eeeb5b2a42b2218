"""Which markers and coordinates a fit follows, and how closely."""

from collections.abc import Iterable, Mapping, Sequence
from math import inf

import numpy as np

from brachia.analysis.motion import angles_in_radians
from brachia.arrays import Floats
from brachia.errors import InputError, listed, unknown_name
from brachia.model import Model
from brachia.model.tasks import CoordinateTask, MarkerTask
from brachia.signals.names import match_names
from brachia.signals.table import Table
from brachia.signals.timeline import columns_of, frames_between

Task = MarkerTask | CoordinateTask


def marker_weights(
    model: Model, tasks: Iterable[Task], weights: Mapping[str, float], notes: list[str]
) -> dict[str, float]:
    """The model's markers that count. As in OpenSim, any marker task leaves out those with none."""
    if not model.markers:
        raise InputError(f"model {model.name!r} has no markers to fit")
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


def coordinate_tasks(model: Model, tasks: Iterable[Task]) -> list[CoordinateTask]:
    """Those that can change the answer: they have a weight, and their coordinate can move."""
    own = [t for t in tasks if isinstance(t, CoordinateTask) and _counts(t.name, t.weight)]
    places = columns_of("coordinate", [task.name for task in own], model.coordinate_names)
    coordinates = (model.coordinates[place] for place in places)
    return [t for t, c in zip(own, coordinates, strict=True) if not (c.locked or c.prescribed)]


def task_values(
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
            f"{table.label} runs from {table.time[0]:g} to {table.time[-1]:g} s, but the markers from "
            f"{time[0]:g} to {time[-1]:g} s; choose a range within both (--start, --end)"
        )
    return np.interp(time, table.time, found[name])


def _counts(name: str, weight: float) -> bool:
    if not 0 <= weight < inf:
        raise InputError(f"the weight of {name} cannot be {weight}")
    return weight > 0
