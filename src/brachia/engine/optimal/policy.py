"""Simulates under a linear feedback law that commands activations.

Activation rises faster than it falls, so the motion has a corner in each excitation. It has none in
the *command*: the activation that the excitation reaches by the end of its interval. For a control
that has no such activation, the command is the control itself.
"""

from math import inf

from brachia.engine.integrate.stepper import Stepper
from brachia.engine.integrate.trajectory import Progress, Trajectory, progress_of, reach_next_row
from brachia.engine.jit import Indices, Matrix, Struct, Tensor, Vector, kernel, shared_kernel
from brachia.engine.linalg.dense import copy, inner
from brachia.engine.muscles import Hill, Ramp, activation_after, activation_rate
from brachia.engine.muscles.hill import clamp
from brachia.engine.sensitivities.muscles import activation_slopes
from brachia.engine.system import NO_STATE, System

_ON_COMMAND = 1e-7
_AT_REST = 1e-6  # 1/s


class Actuation(Struct):
    dt: float
    least: Vector  # [control]
    most: Vector  # [control]


@kernel
def _held_activation(hill: Hill, activation: float, excitation: float, duration: float) -> float:
    """In steps that depend on the duration alone, so that it can be differenced."""
    return activation_after(hill, activation, Ramp(excitation, 0.0, -inf, inf), duration, inf)


@kernel
def _excitation_for(
    hill: Hill,
    activation: float,
    command: float,
    guess: float,
    dt: float,
    bounds: tuple[float, float],
) -> float:
    """By the secant method, on the side of the corner that the command lies on."""
    low, high = bounds
    corner = clamp(activation, low, high)
    low, high = (corner, high) if command > activation else (low, corner)
    last, last_miss = activation, activation - command
    excitation = clamp(guess if low <= guess <= high and guess != corner else command, low, high)
    for _ in range(10):
        miss = _held_activation(hill, activation, excitation, dt) - command
        if abs(miss) < _ON_COMMAND or miss == last_miss:
            break
        better = clamp(excitation - miss * (excitation - last) / (miss - last_miss), low, high)
        if better == excitation:
            break
        last, last_miss, excitation = excitation, miss, better
    return excitation


@shared_kernel
def find_commands(
    system: System, actuation: Actuation, state: Vector, controls: Vector, commands: Vector
) -> None:
    copy(controls, commands)
    for muscle in system.muscles:
        if muscle.activation_column != NO_STATE:
            i, activation = muscle.control, state[muscle.activation_column]
            commands[i] = _held_activation(muscle.hill, activation, controls[i], actuation.dt)


@shared_kernel
def obey_commands(
    system: System, actuation: Actuation, state: Vector, commands: Vector, controls: Vector
) -> None:
    """Come as near to `commands` as the bounds allow, and overwrite them with what is reached.

    `controls` hold a first guess.
    """
    for muscle in system.muscles:
        if muscle.activation_column != NO_STATE:
            i, activation = muscle.control, state[muscle.activation_column]
            bounds = actuation.least[i], actuation.most[i]
            commands[i] = _excitation_for(
                muscle.hill, activation, commands[i], controls[i], actuation.dt, bounds
            )
    for i, command in enumerate(commands):
        controls[i] = clamp(command, actuation.least[i], actuation.most[i])
    find_commands(system, actuation, state, controls, commands)


@kernel
def obey_all_commands(
    system: System, actuation: Actuation, states: Matrix, commands: Matrix, controls: Matrix
) -> None:
    for step, wanted in enumerate(commands):
        obey_commands(system, actuation, states[step], wanted, controls[step])


@kernel
def _kept(hill: Hill, ends: tuple[float, float], excitation: float, dt: float) -> float:
    """The last activation's slope with the first. A change of the first only shifts it in time."""
    rate = activation_rate(hill, excitation, ends[0])
    if abs(rate) > _AT_REST:
        return activation_rate(hill, excitation, ends[1]) / rate
    return activation_slopes(hill, ends[0], excitation, dt)[0]


@kernel
def bound_commands(system: System, actuation: Actuation, states: Matrix, found: Tensor) -> None:
    """[step, (least, its slope with the activation, most, its slope), control]"""
    for step, bounds in enumerate(found):
        for side, controls in enumerate((actuation.least, actuation.most)):
            find_commands(system, actuation, states[step], controls, bounds[2 * side])
            for muscle in system.muscles:
                if muscle.activation_column != NO_STATE:
                    i, before = muscle.control, states[step, muscle.activation_column]
                    ends = before, float(bounds[2 * side, i])
                    bounds[2 * side + 1, i] = _kept(muscle.hill, ends, controls[i], actuation.dt)


class Policy(Struct):
    """``commands + changes + gains · deviation``, held for `rows` of the trajectory at a time.

    The deviation is that of some `columns` of the state, followed by what the costs remember.
    """

    actuation: Actuation
    rows: int
    columns: Indices
    states: Matrix  # [step, state name]
    controls: Matrix  # [step, control]; a first guess, and then those that were used
    commands: Matrix  # [step, control]; the nominal ones, and then those that were used
    changes: Matrix  # [step, control]
    gains: Tensor  # [step, control, deviation]
    dynamics: Tensor  # [step, deviation, point]
    offsets: Matrix  # [step, deviation]; the dynamics' defects
    point: Vector  # the deviation, and then the change of command
    memory: Vector  # [deviation]
    trajectory: Trajectory


@kernel
def _choose(system: System, policy: Policy, step: int, state: Vector) -> None:
    point, size, known = policy.point, len(policy.memory), len(policy.columns)
    copy(policy.memory, point[:size])
    for i, column in enumerate(policy.columns):
        point[i] = state[column] - policy.states[step, column]
    commands, controls = point[size:], policy.controls[step]
    for i, gains in enumerate(policy.gains[step]):
        commands[i] = policy.commands[step, i] + policy.changes[step, i] + inner(gains, point)
    obey_commands(system, policy.actuation, state, commands, controls)
    for row in range(step * policy.rows, (step + 1) * policy.rows):
        copy(controls, policy.trajectory.controls[row])

    for i, command in enumerate(commands):
        commands[i], policy.commands[step, i] = command - policy.commands[step, i], command
    for i in range(known, size):
        policy.memory[i] = inner(policy.dynamics[step, i], point) + policy.offsets[step, i]


@kernel
def follow_policy(system: System, stepper: Stepper, policy: Policy) -> Progress:
    """After `reset_stepper`, fill in the trajectory."""
    trajectory = policy.trajectory
    while reach_next_row(system, stepper, trajectory):
        if stepper.row % policy.rows == 0 and stepper.row + 1 < len(trajectory.states):
            _choose(system, policy, stepper.row // policy.rows, trajectory.states[stepper.row])
    return progress_of(stepper)
