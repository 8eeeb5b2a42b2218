"""Simulates a batch under held controls, and pulls seeds back through each simulation."""

from brachia.engine.integrate.states import record, reset_stepper
from brachia.engine.integrate.stepper import OK, PAUSED, Stepper
from brachia.engine.integrate.trajectory import Trajectory, reach_next_row
from brachia.engine.jit import Indices, Matrix, Struct, Tensor, Vector, kernel
from brachia.engine.linalg.dense import copy, fill
from brachia.engine.paths.layout import NOWHERE
from brachia.engine.sensitivities.adjoint import pull_back_step
from brachia.engine.sensitivities.rows import linearize_row, pull_back_reset, pull_back_row
from brachia.engine.sensitivities.steps import start_tape, tape_step, tape_step_roughly
from brachia.engine.sensitivities.tape import Tape
from brachia.engine.system import System

TAPE_FULL = -1


class Pullbacks(Struct):
    """A *seed* holds the slopes of one number with an arm's states. Each arm has `count`."""

    dt: float
    rough: bool
    """Whether to take the stepper's steps as they come, and leave out the effects of jumps."""
    start_times: Vector  # [arm]
    start_states: Matrix  # [arm, state name]
    first_steps: Vector  # [arm]; the size of step that the stepper tries first
    controls: Tensor  # [arm, step, control]
    count: int
    seeds: Tensor  # [arm and seed, step + 1, state name]; or one arm's, for all

    # The results.
    times: Matrix  # [arm, step + 1]
    states: Tensor  # [arm, step + 1, state name]
    next_steps: Vector  # [arm]
    by_start: Matrix  # [arm and seed, state name]
    by_controls: Tensor  # [arm and seed, step, control]
    troubles: Indices  # [arm]; as in `Tape`
    trouble_times: Vector  # [arm]


@kernel
def _record_simulation(
    system: System, stepper: Stepper, tape: Tape, job: Pullbacks, arm: int
) -> int:
    """The stepper must pause after every step. With no seeds, nothing goes on the tape."""
    trajectory = Trajectory(job.times[arm], job.controls[arm], False, job.states[arm])
    for row in range(len(trajectory.times)):
        trajectory.times[row] = job.start_times[arm] + row * job.dt
    if not reset_stepper(system, stepper, job.start_times[arm], job.start_states[arm]):
        return stepper.status
    record(system, stepper, trajectory.states[0])
    stepper.step, stepper.row, steps = job.first_steps[arm], 0, 0
    if job.count:
        start_tape(system, stepper, tape, job.start_states[arm])
    acts_at_once = len(tape.differences.inputs) > 0
    for muscle in system.muscles:
        acts_at_once |= muscle.hill.instant

    while stepper.status <= PAUSED and stepper.row + 1 < len(trajectory.times):
        time, row = stepper.time, stepper.row
        reach_next_row(system, stepper, trajectory)
        if not job.count or stepper.time == time:
            continue
        if steps == len(tape.sizes):
            return TAPE_FULL
        tape.sizes[steps], tape.l_stable[steps] = stepper.time - time, stepper.l_stable
        has_new_forces = acts_at_once and time == trajectory.times[row]
        tape.restarts[steps] = not steps or has_new_forces or tape.jumps[steps - 1] > 0
        if job.rough:
            tape_step_roughly(system, stepper, tape, steps)
        elif not tape_step(system, stepper, tape, steps, row):
            copy(stepper.ends[0], stepper.state)
            copy(stepper.ends[1], stepper.rates[0])
            stepper.time, stepper.row = time, row
            stepper.event.segment = NOWHERE  # or the way to it would overrule the shorter step
            continue
        steps += 1
        if stepper.row > row:
            tape.steps_before[stepper.row] = steps
            linearize_row(system, stepper, tape, stepper.row)
    job.next_steps[arm] = stepper.step
    job.troubles[arm], job.trouble_times[arm] = tape.trouble, tape.trouble_time
    return stepper.status


@kernel
def _pull_back(system: System, stepper: Stepper, tape: Tape, job: Pullbacks, index: int) -> None:
    seed, controls = job.seeds[index % len(job.seeds)], job.controls[index // job.count]
    fill(tape.adjoint, 0.0)
    fill(tape.rate_adjoints[0], 0.0)
    for row in range(len(controls), 0, -1):
        pull_back_row(system, tape, row, seed[row])
        gradient = job.by_controls[index, row - 1]
        fill(gradient, 0.0)
        for step in range(tape.steps_before[row] - 1, tape.steps_before[row - 1] - 1, -1):
            tableau = stepper.l_stable_tableau if tape.l_stable[step] else stepper.tableau
            pull_back_step(system, tableau, tape, step, gradient)
    pull_back_row(system, tape, 0, seed[0])
    pull_back_reset(system, tape, job.by_start[index])


@kernel
def pull_back_rollouts(
    system: System, stepper: Stepper, tape: Tape, job: Pullbacks, arms: Indices
) -> tuple[int, int, float]:
    """Returns how many of the `arms` were done, and the status and time of the one that was not."""
    for done, arm in enumerate(arms):
        status = _record_simulation(system, stepper, tape, job, arm)
        if status != OK:
            return done, status, stepper.time
        for index in range(arm * job.count, (arm + 1) * job.count):
            _pull_back(system, stepper, tape, job, index)
    return len(arms), OK, stepper.time
