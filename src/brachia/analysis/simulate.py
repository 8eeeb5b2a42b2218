"""Forward dynamics: the motion that excitations produce."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from brachia import progress
from brachia.analysis.controls import control_values
from brachia.analysis.plotting import Plottable
from brachia.analysis.readiness import require_dynamics
from brachia.analysis.states import checked_states, initial_state, state_at, states_table
from brachia.analysis.stepping import check_settings, is_finished, step_budget
from brachia.arrays import Floats
from brachia.engine.packing.system import DEFAULT_ACCURACY, new_stepper, system_of
from brachia.engine.rollouts import roll_out
from brachia.errors import InputError
from brachia.model import Model
from brachia.signals.table import Table

LONGEST_INTERVAL = 0.01  # s, between rows of states
_TIME_MARGIN = 1e-6  # s


@dataclass(frozen=True)
class Simulation(Plottable):
    states: Table
    """A row at each of the excitations' times, and at least every 10 ms."""
    notes: tuple[str, ...] = ()


def simulate(
    model: Model,
    excitations: Table,
    *,
    initial: Table | ArrayLike | None = None,
    start: float | None = None,
    end: float | None = None,
    accuracy: float = DEFAULT_ACCURACY,
) -> Simulation:
    """Drive the model with excitations that run straight from row to row.

    `initial` is a table of states, read at the start time, or one state. Without it the simulation
    starts from the model's default pose and activations, with fibres in equilibrium. `accuracy` is
    the error allowed in each step, in radians.
    """
    model.require("paths", "actuation")
    times = _knots(excitations, start, end)
    check_settings(times[-1] - times[0], accuracy)
    require_dynamics(model, times[0], times[-1])
    controls, notes = control_values(model, excitations)
    times = _subdivided(times)
    if not np.array_equal(times, excitations.time):
        controls = np.column_stack([np.interp(times, excitations.time, c) for c in controls.T])

    states = np.empty((len(times), len(model.state_names)))
    if isinstance(initial, Table):
        initial = state_at(model, initial, times[0])
    elif initial is None:
        initial = initial_state(model, time=times[0])
    states[0] = checked_states(model, initial, 1)

    system = system_of(model)
    stepper, budget, row = new_stepper(system, accuracy), step_budget(system), 0
    while True:
        place = roll_out(system, stepper, times, controls[None], states[None], 0, row, budget)
        if is_finished(place, "the simulation"):
            progress.report("Simulating", 1.0)
            return Simulation(states_table(model, times, states), notes)
        progress.report("Simulating", (place.time - times[0]) / (times[-1] - times[0]))
        row = place.row


def _knots(excitations: Table, start: float | None, end: float | None) -> Floats:
    """The start, the end, and the table's times between them. A single row holds at all times."""
    time = excitations.time
    start, end = time[0] if start is None else start, time[-1] if end is None else end
    if not start < end:
        raise InputError(f"the simulation must end after it starts, not run {start:g} to {end:g} s")
    if len(time) > 1 and (start < time[0] - _TIME_MARGIN or end > time[-1] + _TIME_MARGIN):
        raise InputError(
            f"{excitations.label} runs from {time[0]:g} to {time[-1]:g} s, "
            f"which does not cover {start:g} to {end:g} s"
        )
    return np.concatenate([[start], time[(time > start) & (time < end)], [end]])


def _subdivided(times: Floats) -> Floats:
    parts = np.ceil(np.diff(times) / (LONGEST_INTERVAL + _TIME_MARGIN)).astype(int)
    rows = np.concatenate([[0], parts.cumsum()])
    return times if rows[-1] == len(parts) else np.interp(np.arange(rows[-1] + 1), rows, times)
