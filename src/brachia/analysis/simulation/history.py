"""A model's whole state at each row of a table that may hold only part of it."""

from typing import NamedTuple

import numpy as np

from brachia.analysis.motions.motion import Lowpass, coordinate_values, smooth_motion
from brachia.analysis.motions.smoothed import SmoothMotion
from brachia.analysis.motions.turns import unwrap
from brachia.analysis.simulation.controls import control_values
from brachia.analysis.simulation.states import initial_state, state_columns, state_units
from brachia.arrays import Floats
from brachia.engine.multibody.forces import prescribed_control
from brachia.engine.packing.system import system_of
from brachia.engine.queries.poses import assembled, gradients
from brachia.errors import InputError, listed, warn
from brachia.model import Model
from brachia.signals.table import Table

_TIME_MARGIN = 1e-6  # s


class History(NamedTuple):
    times: Floats
    states: Floats  # [row, state]
    controls: Floats  # [row, control and reserve], within bounds; a lagging one's activation
    notes: tuple[str, ...]
    problems: tuple[str, ...] = ()  # where the frames do not tell the speeds


def missing_muscle_states(model: Model, table: Table) -> tuple[list[str], list[str]]:
    """The muscles whose activations, and those whose fibres' states, the table lacks."""
    columns, layout = state_columns(model, table), model.layout
    activations, fibers = (
        [model.state_names[state].split("/")[-2] for state in states if columns[state] is None]
        for states in (layout.activations, layout.fibers)
    )
    return activations, fibers


def history(
    model: Model,
    table: Table,
    excitations: Table | None,
    *,
    lowpass: Lowpass = None,
    span: tuple[float | None, float | None] = (None, None),
    equilibrate: bool = False,
    steady: bool = True,
) -> History:
    """Speeds that the table lacks are the slopes of its coordinates, as are all if it is filtered.

    A missing activation is its excitation if `steady`, and otherwise the muscle's default. A fibre
    is put in equilibrium if it is missing, or with `equilibrate`.
    """
    layout, rows = model.layout, table.between(*span)
    columns = state_columns(model, table)
    given = np.array([column is not None for column in columns], bool)
    states, times = np.zeros((len(rows), layout.nx)), np.ascontiguousarray(rows.time)
    states[:, given] = rows.values[:, [column for column in columns if column is not None]]
    states *= state_units(model, table)
    if lost := list(np.compress(~np.isfinite(states).all(axis=0), model.state_names)):
        raise InputError(f"{table.label} has gaps in {listed(lost)}; choose a range without them")
    controls, notes = _controls(model, excitations, times)
    if table.repair and not given.all():  # whole states are a simulation's, which never wraps
        notes += unwrap(model, times, states[:, layout.q])
    for lag in system_of(model).forces.lags:
        if not given[lag.column]:
            states[:, lag.column], given[lag.column] = controls[:, lag.control], True
        controls[:, lag.control] = states[:, lag.column]
    given[layout.fibers] &= not equilibrate
    if given.all() and lowpass is None:
        return History(times, states, controls, notes)

    problems = tuple[str, ...]()
    if lowpass is None and given[layout.v][layout.free].all():
        q = np.where(given[layout.q], states[:, layout.q], coordinate_values(model, rows))
        v = states[:, layout.v]
    else:
        motion = smooth_motion(model, table, lowpass, *span)
        q, v = _poses_and_speeds(model, motion)
        notes, problems = tuple(dict.fromkeys(notes + motion.notes)), motion.problems
    activations = np.tile([each.default_activation for each in model.muscles], (len(times), 1))
    for index, muscle in enumerate(system_of(model).muscles):
        if not muscle.hill.instant and given[muscle.activation_column]:
            activations[:, index] = states[:, muscle.activation_column]
        elif steady or muscle.hill.instant:
            activations[:, index] = controls[:, muscle.control]
    given[layout.q] = given[layout.v] = False
    completed = initial_state(model, q, v, activations.clip(0, 1), time=times)
    return History(times, np.where(given, states, completed), controls, notes, problems)


def known_history(
    model: Model,
    table: Table,
    controls: Table | None,
    lowpass: Lowpass,
    span: tuple[float | None, float | None],
) -> History:
    """`history`, which refuses to guess an activation and notes what it assumed.

    Only a table without speeds is filtered.
    """
    inactive, fiberless = missing_muscle_states(model, table)
    prescribed = {name for each in model.controllers for name in each.actuators}
    unknown = inactive + [muscle.name for muscle in model.muscles if muscle.instant_activation]
    if controls is None and (unknown := [name for name in unknown if name not in prescribed]):
        raise InputError(
            f"{table.label} does not hold the activations of {listed(unknown)}; "
            "give the excitations too"
        )
    speeds = state_columns(model, table)[model.layout.v]
    if all(speeds[index] is not None for index in model.layout.free):
        lowpass = None
    known = history(model, table, controls, lowpass=lowpass, span=span)
    notes = list(known.notes)
    if inactive:
        notes += [f"The activations of {listed(inactive)} were taken to equal their excitations."]
    if fiberless:
        notes += [f"The fibres of {listed(fiberless)} were put in equilibrium."]
    for problem in known.problems:
        warn(problem)
    return known._replace(notes=tuple(notes))


def _poses_and_speeds(model: Model, motion: SmoothMotion) -> tuple[Floats, Floats]:
    times, frames = np.ascontiguousarray(motion.times), motion.at(motion.times)
    q = assembled(model, frames[:, 0], times)
    speed_per_rate = gradients(system_of(model), times, q).speeds
    return q, np.matvec(speed_per_rate, frames[:, 1, model.layout.free])


def _controls(
    model: Model, excitations: Table | None, times: Floats
) -> tuple[Floats, tuple[str, ...]]:
    system, notes = system_of(model), tuple[str, ...]()
    controls = np.zeros((len(times), len(system.min_control)))
    if excitations is not None:
        first, last = excitations.time[[0, -1]]
        if len(excitations) > 1 and max(first - times[0], times[-1] - last) > _TIME_MARGIN:
            raise InputError(
                f"{excitations.label} runs from {first:g} to {last:g} s, but the states from "
                f"{times[0]:g} to {times[-1]:g} s; choose a range within both (--start, --end)"
            )
        controls, notes = control_values(model, excitations.resample(times))
    for control in {each.control for each in system.forces.prescribed}:
        controls[:, control] += [prescribed_control(system.forces, control, t) for t in times]
    return controls.clip(system.min_control, system.max_control), notes
