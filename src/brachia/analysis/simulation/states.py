"""States to start a simulation from, and tables of states."""

import numpy as np
from numpy.typing import ArrayLike

from brachia.analysis.motions.motion import find_column, radians_per_unit
from brachia.analysis.motions.turns import unwrap
from brachia.arguments import converts_arguments, in_order
from brachia.arrays import Floats
from brachia.engine.integrate.states import equilibrate
from brachia.engine.packing.cache import borrowed
from brachia.engine.packing.system import new_workspace, system_of
from brachia.engine.queries.poses import as_frames, default_pose
from brachia.errors import AnalysisError, InputError, listed
from brachia.model import ActivationCoordinateActuator, Model
from brachia.progress import in_chunks
from brachia.signals.table import Table

_TIME_MARGIN = 1e-6  # s


@converts_arguments
def initial_state(
    model: Model,
    q: ArrayLike | None = None,
    speeds: ArrayLike | None = None,
    activations: ArrayLike | None = None,
    *,
    time: ArrayLike = 0.0,
) -> Floats:
    """States ``[..., state]`` for poses ``q[..., coordinate]``, with fibres in equilibrium.

    A dict, Series or DataFrame is read by its labels. What is not given takes the model's default.
    The poses and speeds are moved to the nearest that the model's constraints allow.
    """
    model.require("kinematics", "paths", "actuation")
    rest, names = default_pose(model), model.coordinate_names
    q = rest if q is None else in_order("coordinate", q, names, rest)
    times, poses = as_frames(model, q, time)

    def spread(what: str, given: ArrayLike | None, kind: str, default: dict[str, float]) -> Floats:
        shape, usual = (*q.shape[:-1], len(default)), list(default.values())
        values = usual if given is None else in_order(kind, given, list(default), usual)
        try:
            values = np.broadcast_to(values, shape)
        except ValueError:
            raise InputError(
                f"the {what} must have shape {shape}, not {np.shape(values)}"
            ) from None
        if not np.isfinite(values).all():
            raise InputError(f"the {what} must be finite")
        return np.array(values, order="C").reshape(len(poses), len(default))

    rows, layout = np.zeros((len(poses), model.layout.nx)), model.layout
    rows[:, layout.q] = poses
    still = {each.name: each.default_speed for each in model.coordinates}
    rows[:, layout.v] = spread("speeds", speeds, "coordinate", still)
    idle = {each.name: each.default_activation for each in model.muscles}
    rows[:, layout.motors] = [
        f.default_activation for f in model.forces if isinstance(f, ActivationCoordinateActuator)
    ]
    active = spread("activations", activations, "muscle", idle)
    if ((active < 0) | (active > 1)).any():
        raise InputError("the activations must lie between 0 and 1")
    system = system_of(model)
    with borrowed(new_workspace, system) as work:
        for chunk in in_chunks("Initial states", len(rows)):
            equilibrate(system, work, times[chunk], active[chunk], rows[chunk])
    if np.isnan(rows).any():
        raise AnalysisError(f"{model.name!r} cannot be assembled at that pose")
    return rows.reshape(*q.shape[:-1], rows.shape[1])


def state_at(model: Model, table: Table, time: float) -> Floats:
    """The table's state at `time`, or its only row. What it lacks is as `initial_state` has it."""
    first, last = table.time[[0, -1]]
    if len(table) > 1 and not first - _TIME_MARGIN <= time <= last + _TIME_MARGIN:
        raise InputError(
            f"{table.label} holds states from {first:g} to {last:g} s, "
            f"but the simulation starts at {time:g} s"
        )
    columns = state_columns(model, table)
    if all(column is None for column in columns):
        raise InputError(
            f"{table.label} holds no state of {model.name!r}; it has: {listed(table.names)}"
        )
    row, given = table.resample(time).values[0], np.array([c is not None for c in columns])
    state = np.zeros(len(columns))
    state[given] = row[[column for column in columns if column is not None]]
    state *= state_units(model, table)
    if not np.isfinite(state).all():
        lost = listed(np.compress(~np.isfinite(state), model.state_names))
        raise InputError(f"{table.label} has no value at {time:g} s for {lost}")
    if given.all():
        return state

    q, v = model.layout.q, model.layout.v
    pose = np.where(given[q], state[q], default_pose(model))
    if table.repair:
        unwrap(model, np.zeros(1), pose[None])
        state[q] = pose
    speeds = np.where(given[v], state[v], [c.default_speed for c in model.coordinates])
    known = dict(zip(np.compress(given, model.state_names), state[given], strict=True))
    activations = [
        known.get(f"{m.owner}/{m.name}/activation", m.default_activation) for m in model.muscles
    ]
    settled = initial_state(model, pose, speeds, np.clip(activations, 0, 1), time=time)
    return np.where(given, state, settled)


def states_table(model: Model, times: Floats, states: Floats) -> Table:
    owners = list(
        zip(model.state_names, (c for c in model.coordinates for _ in "qv"), strict=False)
    )
    angles = frozenset(name for name, owner in owners if owner.is_angle)
    kept = frozenset(name for name, owner in owners if owner.always_radians)
    return Table(times, model.state_names, states, False, angles, always_radians=kept)


def state_columns(model: Model, table: Table) -> list[int | None]:
    """The table's column for each of the model's states, if it has one."""
    if table.names == model.state_names:
        return list(range(len(table.names)))
    return [find_column(table, *name.split("/")[-2:]) for name in model.state_names]


def state_units(model: Model, table: Table) -> Floats:
    """What to multiply each state in the table by, for radians and SI units."""
    units, layout = np.ones(len(model.state_names)), model.layout
    units[layout.q] = units[layout.v] = radians_per_unit(model, table)
    return units


def checked_states(model: Model, states: ArrayLike, count: int) -> Floats:
    """[count, state], from that many states or from one for all."""
    states, size = in_order("state", states, model.state_names), len(model.state_names)
    if states.shape not in ((size,), (1, size), (count, size)):
        raise InputError(
            f"the initial states must have shape {(count, size)}, not {states.shape}; "
            "initial_state() makes them from poses"
        )
    if not np.isfinite(states).all():
        raise InputError("the initial states must be finite")
    return np.broadcast_to(states, (count, size))
