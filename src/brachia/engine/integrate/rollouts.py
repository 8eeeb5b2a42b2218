"""A batch of simulations under held controls, which take turns on one stepper for each thread."""

from brachia.engine.integrate.states import start_from
from brachia.engine.integrate.stepper import OK, PAUSED, Stepper
from brachia.engine.integrate.trajectory import Progress, Trajectory, progress_of, reach_next_row
from brachia.engine.jit import Indices, Matrix, Struct, Tensor, Vector, kernel
from brachia.engine.linalg.dense import copy
from brachia.engine.system import System

STEP_CONTROL_SIZE = 7


class Batch(Struct):
    """All that each arm carries from one step to the next."""

    dt: float
    start: Vector  # [arm]; the time of its reset
    steps: Indices  # [arm]; since then
    status: Indices  # [arm]
    states: Matrix  # [arm, state name]; the last that was reached
    tensions: Matrix  # [arm, muscle]

    # The stepper's fields of the same names, which are the warm start.
    state: Matrix
    rates: Matrix
    jerk: Matrix
    forecast: Matrix
    catches: Tensor
    controls: Matrix
    step_control: Matrix
    """Its time, step, floor, contraction, short_steps, stale and rings."""


@kernel
def _save(stepper: Stepper, batch: Batch, arm: int) -> None:
    copy(stepper.state, batch.state[arm])
    copy(stepper.rates[0], batch.rates[arm])
    copy(stepper.jerk, batch.jerk[arm])
    copy(stepper.forecast.memory, batch.forecast[arm])
    copy(stepper.controls, batch.controls[arm])
    for i, catch in enumerate(stepper.catches):
        copy(catch, batch.catches[arm, i])
    kept, batch.status[arm] = batch.step_control[arm], stepper.status
    kept[0], kept[1], kept[2] = stepper.time, stepper.step, stepper.floor
    kept[3], kept[4], kept[5] = stepper.contraction, stepper.short_steps, stepper.stale
    kept[6] = stepper.rings


@kernel
def _restore(stepper: Stepper, batch: Batch, arm: int) -> None:
    copy(batch.state[arm], stepper.state)
    copy(batch.rates[arm], stepper.rates[0])
    copy(batch.jerk[arm], stepper.jerk)
    copy(batch.forecast[arm], stepper.forecast.memory)
    copy(batch.controls[arm], stepper.controls)
    for i, catch in enumerate(stepper.catches):
        copy(batch.catches[arm, i], catch)
    kept, stepper.status = batch.step_control[arm], batch.status[arm]
    stepper.time, stepper.step, stepper.floor = kept[0], kept[1], kept[2]
    stepper.contraction, stepper.short_steps, stepper.stale = kept[3], kept[4], kept[5] != 0.0
    stepper.rings = kept[6] != 0.0


@kernel
def reset_arms(system: System, stepper: Stepper, batch: Batch, arms: Indices) -> None:
    """Start each from its row of `states`, which is moved onto the model's constraints."""
    for arm in arms:
        start_from(system, stepper, batch.start[arm], batch.states[arm])
        batch.steps[arm] = 0
        _save(stepper, batch, arm)


class Rollouts(Struct):
    controls: Tensor  # [arm, step, control]
    states: Tensor  # [arm, step + 1, state name]
    rows: Indices  # [arm]; the last that was reached


@kernel
def roll_out(
    system: System, stepper: Stepper, batch: Batch, rollouts: Rollouts, arms: Indices, times: Vector
) -> Progress:
    """Fill in the states of these `arms`. A failure is left in the batch, and stops that arm alone.

    `times` is room for one arm's.
    """
    for arm in arms:
        first = rollouts.rows[arm]
        if first + 1 == len(times) or batch.status[arm] > PAUSED:
            continue
        for row in range(first, len(times)):
            times[row] = batch.start[arm] + (batch.steps[arm] + row - first) * batch.dt
        _restore(stepper, batch, arm)
        stepper.row = first
        trajectory = Trajectory(times, rollouts.controls[arm], False, rollouts.states[arm])
        while reach_next_row(system, stepper, trajectory):
            for muscle in range(len(system.muscles)):
                batch.tensions[arm, muscle] = stepper.work.loads[muscle].tension
        _save(stepper, batch, arm)
        copy(trajectory.states[stepper.row], batch.states[arm])
        batch.steps[arm] += stepper.row - first
        rollouts.rows[arm] = stepper.row
        if stepper.status == PAUSED:
            return progress_of(stepper)
    return Progress(OK, stepper.time)
