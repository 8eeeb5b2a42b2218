"""Between the engine's states and rows with the model's own state names."""

from math import nan, pi

from brachia.engine.integrate.equations import (
    contract_muscles,
    follow_lags,
    move_paths,
    realize_position,
)
from brachia.engine.integrate.stepper import FIRST_STEP, LOOP_OPEN, OK, SHORTEST_STEP, Stepper
from brachia.engine.jit import Matrix, Vector, kernel, shared_kernel
from brachia.engine.linalg.dense import copy, fill
from brachia.engine.linalg.vectors import Vec3
from brachia.engine.multibody.constraints import assemble
from brachia.engine.multibody.gimbals import STATE_CLEARANCE, off_pole
from brachia.engine.multibody.skeleton import Kinematics, Skeleton
from brachia.engine.multibody.speeds import angle_rates, speed_of
from brachia.engine.multibody.variables import derive_rates, derive_values, value_of
from brachia.engine.muscles import (
    equilibrium_length,
    fiber_length_from_state,
    state_from_fiber_length,
)
from brachia.engine.paths.forecast import forget_anchors
from brachia.engine.system import NO_STATE, State, System, Workspace, parts

BEFORE_FIRST_ROW = -1


@shared_kernel
def read_variables(system: System, work: Workspace, time: float, row: Vector) -> bool:
    """Take the free variables from a row. Returns whether the loops could be closed."""
    skeleton, kin = system.skeleton, work.kin
    kin.value[len(skeleton.free)] = time
    for variable, index in enumerate(skeleton.free):
        triad, value, rate = skeleton.coordinates[index].triad, row[2 * index], row[2 * index + 1]
        if triad >= 0:
            joint = row[2 * triad :]
            middle = off_pole(joint[2], pi / 2, STATE_CLEARANCE)
            rates = angle_rates(joint[0], middle, Vec3(joint[1], joint[3], joint[5]))
            value = middle if index == triad + 1 else value
            rate = (rates.x, rates.y, rates.z)[index - triad]
        kin.value[variable], kin.rate[variable] = value, rate
    return assemble(skeleton, kin, work.constraints)


@kernel
def read_skeleton(system: System, work: Workspace, time: float, row: Vector) -> bool:
    """`read_variables`, and then realize the position."""
    closed = read_variables(system, work, time, row)
    realize_position(system, work)
    move_paths(system, work)
    return closed


@shared_kernel
def write_skeleton(skeleton: Skeleton, kin: Kinematics, row: Vector) -> None:
    """Every coordinate's value and speed, from the free variables and time."""
    derive_values(skeleton, kin)
    derive_rates(skeleton, kin)
    for index in range(len(skeleton.coordinates)):
        row[2 * index] = value_of(kin, skeleton.coordinates[index].value)
        row[2 * index + 1] = speed_of(skeleton, kin, index)


@kernel
def read_force_states(system: System, stepper: Stepper, row: Vector) -> None:
    """Take the muscles' and actuators' states from a row, once the paths have been moved."""
    work, state = stepper.work, parts(system, stepper.state)
    for index, muscle in enumerate(system.muscles):
        if muscle.activation_column != NO_STATE:
            state.activation[index] = row[muscle.activation_column]
        if muscle.fiber_column != NO_STATE:
            state.fiber[index] = fiber_length_from_state(
                muscle.hill, row[muscle.fiber_column], work.loads[index].length
            )
    for index, lag in enumerate(system.forces.lags):
        state.lagged[index] = row[lag.column]


@shared_kernel
def reset_stepper(system: System, stepper: Stepper, time: float, row: Vector) -> bool:
    """Start a simulation, forgetting any before it. Returns whether the loops could be closed."""
    work, state = stepper.work, parts(system, stepper.state)
    closed = read_skeleton(system, work, time, row)
    fill(stepper.state, 0.0)
    copy(work.kin.value, state.q)
    copy(work.kin.rate, state.v)
    read_force_states(system, stepper, row)
    fill(work.controls, 0.0)
    fill(stepper.rates[0], 0.0)
    fill(stepper.jerk, 0.0)
    forget_anchors(stepper.forecast)
    for path in stepper.last_paths:
        fill(path, nan)
    for catch in stepper.catches:
        fill(catch, 0.0)
    stepper.time, stepper.step, stepper.contraction = time, FIRST_STEP, 1.0
    stepper.stale, stepper.short_steps, stepper.floor = True, 0.0, SHORTEST_STEP
    stepper.rings = False
    stepper.status, stepper.row = OK if closed else LOOP_OPEN, BEFORE_FIRST_ROW
    stepper.budget = stepper.steps_between_pauses
    return closed


@shared_kernel
def reset_with_tensions(
    system: System, stepper: Stepper, time: float, row: Vector, controls: Vector
) -> bool:
    """`reset_stepper`, and then find each muscle's tension under `controls`."""
    closed, work = reset_stepper(system, stepper, time, row), stepper.work
    copy(controls, work.controls[: len(controls)])
    state, rates = parts(system, stepper.state), parts(system, stepper.rates[0])
    follow_lags(system, work, state, 0.0, rates)
    contract_muscles(system, work, state, 0.0, rates)
    return closed


@kernel
def start_from(system: System, stepper: Stepper, time: float, row: Vector) -> None:
    """`reset_stepper`, and overwrite the row with the state as the constraints leave it."""
    if reset_stepper(system, stepper, time, row):
        record(system, stepper, row)


@kernel
def record(system: System, stepper: Stepper, row: Vector) -> None:
    """Write the simulation's present state as a row."""
    write_state(system, stepper.work, stepper.time, parts(system, stepper.state), row)


@shared_kernel
def write_state(system: System, work: Workspace, time: float, state: State, row: Vector) -> None:
    """De Groote's tendon forces are right only for a state at the realized pose."""
    kin = work.kin
    copy(state.q, kin.value[: system.nv])
    copy(state.v, kin.rate[: system.nv])
    kin.value[system.nv] = time
    write_skeleton(system.skeleton, kin, row)
    move_paths(system, work)
    for index, lag in enumerate(system.forces.lags):
        row[lag.column] = state.lagged[index]
    for index, muscle in enumerate(system.muscles):
        if muscle.activation_column != NO_STATE:
            row[muscle.activation_column] = state.activation[index]
        if muscle.fiber_column != NO_STATE:
            row[muscle.fiber_column] = state_from_fiber_length(
                muscle.hill, state.fiber[index], work.loads[index].length
            )


@kernel
def equilibrate(
    system: System, work: Workspace, times: Vector, activations: Matrix, rows: Matrix
) -> None:
    """Complete rows that hold the free coordinates: the others, and fibres in equilibrium.

    A row whose loops cannot be closed becomes NaN.
    """
    for sample, row in enumerate(rows):
        closed = read_skeleton(system, work, times[sample], row)
        write_skeleton(system.skeleton, work.kin, row)
        for index, muscle in enumerate(system.muscles):
            hill, load, activation = muscle.hill, work.loads[index], activations[sample, index]
            if muscle.activation_column != NO_STATE:
                row[muscle.activation_column] = activation
            if muscle.fiber_column != NO_STATE:
                length = equilibrium_length(hill, activation, load.length, load.speed)
                row[muscle.fiber_column] = state_from_fiber_length(hill, length, load.length)
        if not closed:
            fill(row, nan)
