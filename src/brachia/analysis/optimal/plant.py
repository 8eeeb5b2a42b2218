"""The arm as the optimizer sees it: a chain of steps, each driven by commands.

A step's *point* is its first state, without the columns that follow from others, and then its
commands. `engine.optimal.policy` says what a command is.
"""

from copy import copy
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from brachia.analysis.simulation.derivatives import Rollouts
from brachia.analysis.simulation.schedule import row_times
from brachia.analysis.simulation.stepping import run_kernel
from brachia.arrays import Floats, Ints
from brachia.engine.integrate.states import reset_stepper
from brachia.engine.integrate.trajectory import Trajectory
from brachia.engine.optimal.policy import (
    Actuation,
    Policy,
    bound_commands,
    follow_policy,
    obey_all_commands,
)
from brachia.engine.packing.cache import borrowed, per_model
from brachia.engine.packing.system import DEFAULT_ACCURACY, new_stepper, system_of
from brachia.engine.system import NO_STATE
from brachia.model import Model

# A linearization's accuracy, and its first step in seconds.
_ROUGH, _FINE = (1e-3, 0.01), (1e-4, 0.002)


@dataclass(frozen=True)
class Iterate:
    """A candidate movement. Only a first guess has states that its controls do not produce."""

    states: Floats  # [step + 1, state]
    controls: Floats  # [step, control]
    commands: Floats  # [step, control]
    rows: Floats | None = None
    """All the states that `simulate` would write. A first guess has none."""

    def first(self, steps: int) -> "Iterate":
        """The start of one that has been simulated."""
        assert self.rows is not None
        rows = self.rows[: steps * (len(self.rows) - 1) // len(self.controls) + 1]
        return Iterate(self.states[: steps + 1], self.controls[:steps], self.commands[:steps], rows)


class Linearization(NamedTuple):
    states: Floats  # [step, state, point]; of the step's last state
    controls: Floats  # [step, control, point]
    defects: Floats  # [step, state]; where the step ends, less where the iterate has it
    bounds: Floats  # [step, 4, control]; as `bound_commands` gives them, less the commands


class Feedback(NamedTuple):
    """The fields of a `Policy` that have these names."""

    changes: Floats
    gains: Floats
    dynamics: Floats
    offsets: Floats


@per_model
def lagging_controls(model: Model) -> tuple[Ints, Ints]:
    """The controls whose commands are activations, and those activations' columns."""
    lagging = [each for each in system_of(model).muscles if each.activation_column != NO_STATE]
    controls = np.array([each.control for each in lagging], np.int64)
    return controls, np.array(model.layout.activations, np.int64)


class Plant:
    def __init__(self, model: Model, knots: Floats) -> None:
        self.model, self.system, self.knots = model, system_of(model), knots
        self.steps, self.dt = len(knots) - 1, float(knots[1] - knots[0])
        self.times = row_times(knots, [])
        layout, count = model.layout, len(model.controlled)
        triads = [i for i, each in enumerate(self.system.skeleton.coordinates) if each.triad >= 0]
        self.speeds = 2 * np.array(sorted({*layout.free, *triads}), np.int64) + 1
        self.poses = 2 * np.array(layout.free, np.int64)
        self.columns = np.concatenate(
            [self.poses, self.speeds, np.arange(2 * layout.nq, layout.nx)]
        )
        self.places = np.full(layout.nx, -1)
        """Where each of the state's columns is in a point."""
        self.places[self.columns] = np.arange(len(self.columns))

        least, most = self.system.min_control[:count].copy(), self.system.max_control[:count].copy()
        for muscle in self.system.muscles:  # beyond these, an excitation changes nothing
            least[muscle.control] = max(least[muscle.control], muscle.hill.min_activation)
            most[muscle.control] = min(most[muscle.control], muscle.hill.max_activation)
        self.commanded, self.activations = lagging_controls(model)
        self.direct = np.delete(np.arange(count), self.commanded)
        """The controls that are their own commands."""
        self.actuation = Actuation(dt=self.dt, least=least, most=most)

        # Each activation depends on its own past alone, so one seed serves for them all.
        self._others = np.delete(np.arange(layout.nx), self.activations)
        self._seeds = np.zeros((len(self._others) + 1, 2, layout.nx))
        self._seeds[np.arange(len(self._others)), 1, self._others] = 1.0
        self._seeds[-1, 1, self.activations] = 1.0

    def first(self, steps: int) -> "Plant":
        """Cut short after so many."""
        plant = copy(self)
        plant.steps, plant.knots = steps, self.knots[: steps + 1]
        plant.times = self.times[: steps * self.rows_per_step + 1]
        return plant

    def guessed(self, states: Floats, commands: Floats) -> Iterate:
        """With the controls that come nearest to `commands`."""
        commands, controls = commands.copy(), commands.copy()
        obey_all_commands(self.system, self.actuation, states, commands, controls)
        return Iterate(states, controls, commands)

    def linearize(self, iterate: Iterate, rough: bool) -> Linearization:
        accuracy, first_step = _ROUGH if rough else _FINE
        rollouts = Rollouts(
            self.model, self.dt, accuracy, hold_root=False, rough=rough, is_checked=True
        )
        starts, seeds, times = iterate.states[:-1], self._seeds, self.knots[:-1]
        job = rollouts.run(starts, iterate.controls[:, None], times, first_step, seeds, len(seeds))
        by_state = job.by_start.reshape(self.steps, len(seeds), -1)[..., self.columns]
        by_control = job.by_controls.reshape(self.steps, len(seeds), -1)

        # command = kept · activation + gained · excitation
        size, count, muscles = len(self.columns), by_control.shape[2], self.commanded
        places = self.places[self.activations]
        kept, gained = by_state[:, -1, places], np.maximum(by_control[:, -1, muscles], 1e-6)
        controls = np.zeros((self.steps, count, size + count))
        controls[:, :, size:] = np.eye(count)
        controls[:, muscles, size + muscles] = 1 / gained
        controls[:, muscles, places] = -kept / gained
        others = by_control[:, :-1] @ controls
        others[..., :size] += by_state[:, :-1]
        states = np.zeros((self.steps, self.model.layout.nx, size + count))
        states[:, self._others], states[:, self.activations, size + muscles] = others, 1.0

        bounds = np.zeros((self.steps, 4, count))
        bound_commands(self.system, self.actuation, starts, bounds)
        bounds[:, ::2] -= iterate.commands[:, None]
        defects = (job.states[:, 1] - iterate.states[1:]) * (iterate.rows is None)
        return Linearization(states, controls, defects, bounds)

    def roll_out(self, iterate: Iterate, feedback: Feedback) -> Iterate:
        """From the same first state, in the very steps that `simulate` takes."""
        rows, per_step = np.empty((len(self.times), self.model.layout.nx)), self.rows_per_step
        rows[0], count = iterate.states[0], iterate.controls.shape[1]
        policy = Policy(
            actuation=self.actuation,
            rows=per_step,
            columns=self.columns,
            states=iterate.states,
            controls=iterate.controls.copy(),
            commands=iterate.commands.copy(),
            point=np.zeros(feedback.dynamics.shape[2]),
            memory=np.zeros(feedback.dynamics.shape[1]),
            trajectory=Trajectory(self.times, np.zeros((len(rows), count)), False, rows),
            **feedback._asdict(),
        )
        with borrowed(new_stepper, self.system, DEFAULT_ACCURACY) as stepper:
            reset_stepper(self.system, stepper, self.times[0], rows[0])
            for _ in run_kernel("the movement", follow_policy, self.system, stepper, policy):
                pass
        return Iterate(rows[::per_step].copy(), policy.controls, policy.commands, rows)

    @property
    def rows_per_step(self) -> int:
        return (len(self.times) - 1) // self.steps
