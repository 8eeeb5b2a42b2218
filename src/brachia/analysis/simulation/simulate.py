"""Forward dynamics: the motion that excitations, or a controller, produce."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace
from itertools import pairwise

import numpy as np
from numpy.typing import ArrayLike

from brachia.analysis.motions.root import root_columns, with_root_held, with_root_steadied
from brachia.analysis.plotting import Plottable
from brachia.analysis.simulation.controls import asked_controls, clamping_notes, control_values
from brachia.analysis.simulation.playback import Playback
from brachia.analysis.simulation.pushes import Push, push_forces, pushable
from brachia.analysis.simulation.schedule import (
    LONGEST_INTERVAL,
    Schedule,
    control_knots,
    row_times,
    scheduled,
    table_knots,
)
from brachia.analysis.simulation.states import checked_states, initial_state, state_at, states_table
from brachia.analysis.simulation.stepping import check_settings
from brachia.analysis.verdict.readiness import require_dynamics
from brachia.arguments import converts_arguments
from brachia.arrays import Floats
from brachia.engine.packing.cache import borrowed, per_model
from brachia.engine.packing.system import DEFAULT_ACCURACY, new_stepper, system_of
from brachia.errors import InputError
from brachia.formats.osim.loads import saved_loads_of, with_saved_loads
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


@converts_arguments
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
    saved_loads: bool = True,
    hold_root: bool = True,
) -> Simulation:
    """Drive the model with excitations that run straight from row to row, or with a controller.

    A controller is a function of the time and the state. It is asked every `control_interval`
    seconds until `end`, and its controls are held in between. `pushes` act on the hand, or on the
    marker or body that `hand` names.

    `initial` is a table of states, read at the start time, or one state. Without it the simulation
    starts from the model's default pose and activations, with fibres in equilibrium. `accuracy` is
    the error allowed in each step, in radians.

    A free, massless root is held where it starts, or steadied as in `track` if the excitations have
    reserves that move it. With `hold_root` false it is left as it is. With reserves, as in `track`,
    fibres also take up any jump in their paths' lengths.

    Excitations that were read from the file of a run with external loads bring those loads with
    them, unless `saved_loads` is false.
    """
    loads = saved_loads_of(excitations) if saved_loads else None
    model, on_loads = with_saved_loads(model, loads)
    model.require("paths", "actuation")
    if isinstance(excitations, Table):
        knots = table_knots(excitations, start, end)
        controls, notes = control_values(model, excitations)
        has_reserve = np.asarray(controls[:, len(model.controlled) :].any(axis=0))
    elif callable(excitations):
        knots = control_knots(start, end, control_interval)
        has_reserve = np.zeros(model.layout.nq, bool)
    else:
        raise InputError("the excitations must be a Table, or a function of the time and the state")
    check_settings(knots[-1] - knots[0], accuracy)
    pushes = list(pushes)
    times = row_times(knots, [time for push in pushes for time in (push.start, push.end)])
    states = np.empty((len(times), len(model.state_names)))
    states[0] = _first_state(model, initial, knots[0])
    held: tuple[str, ...] = ()
    if hold_root and has_reserve[root_columns(model)].any():
        model, held = with_root_steadied(model)
    elif hold_root:
        model, held = with_root_held(model, states[0, model.layout.q])
    require_dynamics(model, knots[0], knots[-1])
    system = system_of(pushable(model, hand) if pushes else model)
    with borrowed(new_stepper, system, accuracy, bool(has_reserve.any())) as stepper:
        run = Playback(
            system, stepper, times, states, push_forces(pushes, times) if pushes else None
        )
        if isinstance(excitations, Table):
            schedule = _follow(run, excitations.time, controls)
        else:
            schedule, notes = _obey(model, run, excitations, knots)
    notes = (*on_loads, *held, *notes)
    found, used = states_table(model, times, states), schedule.table(model)
    if loads:
        found, used = replace(found, saved_loads=loads), replace(used, saved_loads=loads)
    return Simulation(found, used, notes)


def _first_state(model: Model, initial: Table | ArrayLike | None, time: float) -> Floats:
    if isinstance(initial, Table):
        initial = state_at(model, initial, time)
    elif initial is None:
        return initial_state(model, time=time) if time else _default_state(model)
    return checked_states(model, initial, 1)


_default_state = per_model(initial_state)


def _follow(run: Playback, time: Floats, controls: Floats) -> Schedule:
    schedule = scheduled(time, controls, run.times)
    for row, stop in pairwise([0, *schedule.jumps(), len(schedule.first)]):
        run.advance(row, np.concatenate([schedule.first[row:stop], schedule.last[stop - 1 : stop]]))
    return schedule


def _obey(
    model: Model, run: Playback, controller: Controller, knots: Floats
) -> tuple[Schedule, tuple[str, ...]]:
    count = len(model.controlled)
    held = np.zeros((len(run.times), count + len(model.coordinates)))
    for row, stop in pairwise(run.times.searchsorted(knots).tolist()):
        time = float(run.times[row])
        answer = controller(time, run.states[row].copy())
        held[row : stop + 1, :count] = asked_controls(model, answer, time)
        run.advance(row, held[row : stop + 1])
    notes, system = clamping_notes(model, held), system_of(model)
    used = held[:-1].clip(system.min_control, system.max_control)
    added_to = [each.control for each in system.forces.prescribed]
    used[:, added_to] = held[:-1, added_to]  # only their sums are clamped
    return Schedule(run.times, used, used), notes
