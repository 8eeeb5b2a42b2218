"""Forward dynamics: the motion that excitations, or a controller, produce."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from itertools import pairwise

import numpy as np
from numpy.typing import ArrayLike

from brachia import progress
from brachia.analysis.controls import asked_controls, clamping_notes, control_values
from brachia.analysis.plotting import Plottable
from brachia.analysis.pushes import Push, push_forces, pushable
from brachia.analysis.readiness import require_dynamics
from brachia.analysis.schedule import (
    LONGEST_INTERVAL,
    Schedule,
    control_knots,
    row_times,
    scheduled,
    table_knots,
)
from brachia.analysis.states import checked_states, initial_state, state_at, states_table
from brachia.analysis.stepping import check_settings, is_finished, step_budget
from brachia.arrays import Floats
from brachia.engine.packing.system import DEFAULT_ACCURACY, new_stepper, system_of
from brachia.engine.rollouts import roll_out
from brachia.errors import InputError
from brachia.model import Model
from brachia.signals.table import Table

Controller = Callable[[float, Floats], ArrayLike]
"""From the time and the state, as in ``model.state_names``, to a value for each control."""


@dataclass(frozen=True)
class Simulation(Plottable):
    states: Table
    """A row at each of the excitations' times and each push's ends, and at least every 10 ms."""
    excitations: Table
    """Those that were used. With the same start and pushes, they give the same states again."""
    notes: tuple[str, ...] = ()


def simulate(
    model: Model,
    excitations: Table | Controller,
    *,
    initial: Table | ArrayLike | None = None,
    start: float | None = None,
    end: float | None = None,
    control_interval: float = LONGEST_INTERVAL,
    pushes: Iterable[Push] = (),
    hand: str | None = None,
    accuracy: float = DEFAULT_ACCURACY,
) -> Simulation:
    """Drive the model with excitations that run straight from row to row, or with a controller.

    A controller is a function of the time and the state. It is asked every `control_interval`
    seconds until `end`, and its controls are held in between. `pushes` act on the hand, or on the
    marker or body that `hand` names.

    `initial` is a table of states, read at the start time, or one state. Without it the simulation
    starts from the model's default pose and activations, with fibres in equilibrium. `accuracy` is
    the error allowed in each step, in radians.
    """
    model.require("paths", "actuation")
    if isinstance(excitations, Table):
        knots = table_knots(excitations, start, end)
    elif callable(excitations):
        knots = control_knots(start, end, control_interval)
    else:
        raise InputError("the excitations must be a Table, or a function of the time and the state")
    check_settings(knots[-1] - knots[0], accuracy)
    require_dynamics(model, knots[0], knots[-1])
    run = _Run(model, knots, _first_state(model, initial, knots[0]), list(pushes), hand, accuracy)
    if isinstance(excitations, Table):
        schedule, notes = _follow(run, excitations)
    else:
        schedule, notes = _obey(run, excitations, knots)
    return Simulation(states_table(model, run.times, run.states), schedule.table(model), notes)


def _first_state(model: Model, initial: Table | ArrayLike | None, time: float) -> Floats:
    if isinstance(initial, Table):
        initial = state_at(model, initial, time)
    elif initial is None:
        initial = initial_state(model, time=time)
    return checked_states(model, initial, 1)


class _Run:
    """A simulation under way. It fills in `states`, a stretch of rows at a time."""

    def __init__(
        self,
        model: Model,
        knots: Floats,
        state: Floats,
        pushes: Sequence[Push],
        hand: str | None,
        accuracy: float,
    ) -> None:
        self.model = model
        self.times = row_times(knots, [time for push in pushes for time in (push.start, push.end)])
        self.states = np.empty((len(self.times), len(model.state_names)))
        self.states[0] = state
        self._forces = push_forces(pushes, self.times) if pushes else None
        self._system = system_of(pushable(model, hand) if pushes else model)
        self._stepper, self._budget = new_stepper(self._system, accuracy), step_budget(self._system)
        self._roll(slice(1), np.empty((0, 0)), row=0)

    def advance(self, row: int, controls: Floats) -> None:
        """Go on from `row`, with controls that run straight through these rows of them."""
        if self._forces is None:
            return self._roll(slice(row, row + len(controls)), controls)
        forces, count = self._forces[row : row + len(controls) - 1], len(self.model.controlled)
        changes = 1 + np.flatnonzero(np.diff(forces, axis=0).any(axis=1))
        for first, last in pairwise([0, *changes, len(forces)]):
            pushed = np.insert(controls[first : last + 1], [count] * 3, forces[first], axis=1)
            self._roll(slice(row + first, row + last + 1), pushed)
        return None

    def _roll(self, rows: slice, controls: Floats, row: int = 1) -> None:
        """Row 0 starts the simulation, and any other takes it up where it stands."""
        stretch = self.times[rows], np.ascontiguousarray(controls)[None], self.states[None, rows]
        while True:
            place = roll_out(self._system, self._stepper, *stretch, 0, row, self._budget)
            finished, row = is_finished(place, "the simulation"), place.row
            done = (place.time - self.times[0]) / (self.times[-1] - self.times[0])
            progress.report("Simulating", done)
            if finished:
                return


def _follow(run: _Run, excitations: Table) -> tuple[Schedule, tuple[str, ...]]:
    controls, notes = control_values(run.model, excitations)
    schedule = scheduled(excitations.time, controls, run.times)
    for row, stop in pairwise([0, *schedule.jumps(), len(schedule.first)]):
        run.advance(row, np.concatenate([schedule.first[row:stop], schedule.last[stop - 1 : stop]]))
    return schedule, notes


def _obey(run: _Run, controller: Controller, knots: Floats) -> tuple[Schedule, tuple[str, ...]]:
    model, count = run.model, len(run.model.controlled)
    held = np.zeros((len(run.times), count + len(model.coordinates)))
    for row, stop in pairwise(run.times.searchsorted(knots).tolist()):
        time = float(run.times[row])
        answer = controller(time, run.states[row].copy())
        held[row : stop + 1, :count] = asked_controls(model, answer, time)
        run.advance(row, held[row : stop + 1])
    notes, system = clamping_notes(model, held), system_of(model)
    used = held[:-1].clip(system.min_control, system.max_control)
    return Schedule(run.times, used, used), notes
