"""The Forward Dynamics tool."""

from dataclasses import replace

import numpy as np

import brachia as br
from brachia.analysis.motions.motion import find_column
from brachia.analysis.simulation.controls import control_values
from brachia.analysis.simulation.states import state_at
from brachia.analysis.verdict.reserves import controls_table
from brachia.arrays import Floats
from brachia.engine.packing.system import DEFAULT_ACCURACY, system_of
from brachia.errors import InputError, listed
from brachia.formats.osim.elements import given
from brachia.formats.osim.setups.tools import default_fiber_states
from brachia.formats.osim.values import Flag, Number
from brachia.model.muscles import Schutte1993Muscle
from brachia.workflow.setups import parts
from brachia.workflow.setups.job import Job
from brachia.workflow.setups.reporters import OF_SIMULATIONS
from brachia.workflow.summary import Summary, findings

_EQUILIBRIUM = Flag("solve_for_equilibrium_for_auxiliary_states", False)
_FINEST_ACCURACY = 1e-12
_TIME_MARGIN = 1e-6  # s


def run(job: Job) -> Summary:
    wanted, controls = parts.analyses(job, OF_SIMULATIONS), parts.given_controls(job)
    model, (start, end) = job.loaded(job.model()), job.span()
    states = job.table(job.tool, "states_file") if given(job.tool, "states_file") else None
    start = _start_time(job, states, start)
    controls = _resting(model, start) if controls is None else _covering(controls, start, end)
    tolerance = Number("integrator_error_tolerance", DEFAULT_ACCURACY).get(job.tool)
    result = br.simulate(
        model,
        controls,
        initial=_initial_state(job, model, states, start),
        start=start,
        end=end,
        hold_root=False,
        accuracy=max(min(tolerance, DEFAULT_ACCURACY), _FINEST_ACCURACY),
        saved_loads=False,
    )
    job.note(*result.notes)
    applied = _applied(model, controls.resample(result.states.time))
    job.add(job.result("states.sto"), replace(result.states, angles=frozenset()))
    job.add(job.result("states_degrees.mot"), result.states)
    job.add(job.result("controls.sto"), applied)
    movement = parts.Movement(model, result.states, applied, (start, end))
    for element in wanted:
        OF_SIMULATIONS[element.tag](parts.Analysis(job, element, movement))
    return findings.extent(result.states.time)


def _start_time(job: Job, states: br.Table | None, asked: float) -> float:
    """As in OpenSim, that of the last row of states at or before the time asked, or the first."""
    if states is None:
        return asked
    start = float(states.time[max(int(states.time.searchsorted(asked + _TIME_MARGIN)) - 1, 0)])
    if abs(start - asked) > _TIME_MARGIN:
        job.note(f"the simulation starts at {start:g} s, where {states.label} has a row")
    return start


def _resting(model: br.Model, start: float) -> br.Table:
    return controls_table(
        model, np.array([start]), np.zeros((1, len(system_of(model).min_control)))
    )


def _covering(controls: br.Table, start: float, end: float) -> br.Table:
    """Tools stop up to a frame short of the times asked, so the end rows hold that long."""
    time, frame = controls.time, np.diff(controls.time).max(initial=0.0)
    if start < time[0] - frame or end > time[-1] + frame:
        return controls
    return controls.resample(np.union1d(time, [start, end]))


def _initial_state(job: Job, model: br.Model, states: br.Table | None, start: float) -> Floats:
    defaults = default_fiber_states(model)
    columns = {n: states and find_column(states, *n.split("/")[-2:]) for n in defaults}
    if _EQUILIBRIUM.get(job.tool):
        defaults = {}
        if states is not None:
            fibers = set(columns.values())
            states = states.select(n for i, n in enumerate(states.names) if i not in fibers)
    state = (
        br.initial_state(model, time=start) if states is None else state_at(model, states, start)
    )
    if lacking := {name: value for name, value in defaults.items() if columns[name] is None}:
        _warn_of_default_fibers(job, model, [name.split("/")[-2] for name in lacking])
        state[[model.state_names.index(name) for name in lacking]] = list(lacking.values())
    return state


def _warn_of_default_fibers(job: Job, model: br.Model, names: list[str]) -> None:
    advice = f"give --set {_EQUILIBRIUM.tag}=true"
    if any(isinstance(each, Schutte1993Muscle) and each.name in names for each in model.muscles):
        raise InputError(f"nothing gives the first fibre lengths of {listed(names)}; {advice}")
    job.note(
        f"as in OpenSim, the fibres of {listed(names)} start at their default lengths and may "
        f"jerk the model; to start in equilibrium, {advice}"
    )


def _applied(model: br.Model, controls: br.Table) -> br.Table:
    """The model's controls within their bounds, and any reserves that were given."""
    system = system_of(model)
    values = control_values(model, controls)[0].clip(system.min_control, system.max_control)
    table = controls_table(model, controls.time, values)
    return table.select(n for n in table.names if n in model.control_names or table[n].any())
