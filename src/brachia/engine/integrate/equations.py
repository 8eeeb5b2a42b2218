"""The equations of motion, a stage at a time."""

from brachia.engine.jit import Vector, inline_kernel, kernel, shared_kernel
from brachia.engine.linalg.dense import add_scaled, add_square, add_square_within, copy, fill, inner
from brachia.engine.multibody.bushings import add_bushing_forces, measure_bushings
from brachia.engine.multibody.constraints import evaluate_constraints
from brachia.engine.multibody.dynamics import (
    composite_rigid_body,
    recursive_newton_euler,
    update_inertias,
)
from brachia.engine.multibody.forces import add_forces, cord_tension, spring_slopes
from brachia.engine.multibody.gimbals import damper_engagement
from brachia.engine.multibody.kinematics import differential_kinematics, forward_kinematics
from brachia.engine.multibody.speeds import push_coordinate
from brachia.engine.multibody.variables import apply_chain_rule, value_of
from brachia.engine.muscles import rigid_force
from brachia.engine.muscles.contraction import balance_stage, guess_stage
from brachia.engine.paths import measure_paths
from brachia.engine.system import State, System, Workspace


@shared_kernel
def realize_position(system: System, work: Workspace) -> None:
    """All that depends on the pose and time alone: the bodies, the mass matrix and the paths."""
    realize_bodies(system, work)
    composite_rigid_body(system.skeleton, work.kin, work.dyn)
    measure_paths(system.skeleton, work.kin, system.paths, work.geometry)


@shared_kernel
def realize_bodies(system: System, work: Workspace) -> None:
    """The links' poses and inertias, the loops and the bushings."""
    skeleton, kin = system.skeleton, work.kin
    forward_kinematics(skeleton, kin)
    update_inertias(skeleton, kin, work.dyn)
    evaluate_constraints(skeleton, kin, work.constraints)
    if len(work.deflections.amount):
        measure_bushings(skeleton, kin, system.bushings, work.deflections)
    fill(work.drift, 0.0)


@inline_kernel
def move_paths(system: System, work: Workspace) -> None:
    """Each path's length, carried along its gradient from the realized pose, and its speed."""
    for index, load in enumerate(work.loads):
        gradient = work.geometry.gradient[index]
        length, speed = work.geometry.length[index], gradient[system.nv]  # the last is time's
        for i in range(load.first, load.stop):
            length += gradient[i] * work.drift[i]
            speed += gradient[i] * work.kin.rate[i]
        load.length, load.speed = length, speed


@inline_kernel
def follow_lags(system: System, work: Workspace, base: State, step: float, rates: State) -> None:
    """Solve for the lagging activations, and put them in place of their controls."""
    for index, lag in enumerate(system.forces.lags):
        rate = (work.controls[lag.control] - base.lagged[index]) / (lag.time_constant + step)
        rates.lagged[index], work.controls[lag.control] = rate, base.lagged[index] + step * rate


@kernel
def contract_muscles(
    system: System, work: Workspace, base: State, step: float, rates: State
) -> None:
    """The muscles' tensions, and the velocities of fibres of length ``base + step · velocity``.

    The fibre velocities in `rates` are the first guess, and are overwritten.
    """
    count = len(system.muscles)
    for index in range(count):
        muscle, load = system.muscles[index], work.loads[index]
        hill = muscle.hill
        activation = work.controls[muscle.control] if hill.instant else base.activation[index]
        if hill.elastic:
            length, velocity = base.fiber[index], rates.fiber[index]
            load.stage = guess_stage(hill, activation, load.length, length, step, velocity)
        else:
            load.tension, load.damping = rigid_force(hill, activation, load.length, load.speed)
    # In two loops, the processor overlaps the work on several muscles.
    for index in range(count):
        hill, load = system.muscles[index].hill, work.loads[index]
        if hill.elastic:
            result = balance_stage(hill, load.stage, work.force_tolerance)
            rates.fiber[index], load.tension = result.fiber_velocity, result.force
            load.stiffness, load.fiber_slope = result.stiffness, result.velocity_slope


@shared_kernel
def sum_forces(system: System, work: Workspace) -> Vector:
    """The net force on each free variable, less what the present accelerations take.

    The pose must have been realized, the paths moved, and the muscles' tensions set.
    """
    skeleton, kin, force, free = system.skeleton, work.kin, work.force, system.nv
    differential_kinematics(skeleton, kin)
    fill(force, 0.0)
    recursive_newton_euler(skeleton, kin, work.dyn, force)
    add_forces(skeleton, kin, system.forces, work.controls, force)
    reserves = work.controls[len(work.controls) - len(skeleton.coordinates) :]
    for index in range(len(reserves)):
        if reserves[index]:
            push_coordinate(skeleton, kin, index, reserves[index], force)
    apply_chain_rule(skeleton, kin, force)
    for gimbal in system.gimbals:
        inertia = damper_engagement(gimbal, kin.value) * work.dyn.mass[gimbal.middle, gimbal.middle]
        force[gimbal.first] -= inertia * gimbal.damping * kin.rate[gimbal.first]
        force[gimbal.first] -= inertia * gimbal.armature * kin.acceleration[gimbal.first]

    for index in range(len(system.cords)):
        load = work.loads[len(system.muscles) + index]
        load.tension, load.stiffness, load.damping = cord_tension(
            system.cords[index], work.controls, load.length, load.speed
        )
    for index, load in enumerate(work.loads):
        gradient = work.geometry.gradient[index][load.first :]
        add_scaled(force[load.first : load.stop], -load.tension, gradient)
    if len(work.deflections.amount):
        rates = kin.rate[: free + 1]
        add_bushing_forces(system.bushings, work.deflections, work.drift, rates, force[:free])
    return force[:free]


@kernel
def form_newton_matrix(system: System, work: Workspace, step: float) -> None:
    """M + step · damping + step² · stiffness: how the net force falls with acceleration."""
    matrix, free = work.constraints.matrix, system.nv
    for i in range(free):
        copy(work.dyn.mass[i], matrix[i][: i + 1])
    for index in range(len(work.loads)):
        load, gradient = work.loads[index], work.geometry.gradient[index]
        resistance = step * (load.damping + step * load.stiffness)
        add_square_within(matrix, resistance, gradient, load.first, load.stop)
    for index, gradient in enumerate(work.deflections.gradient):
        damping, stiffness = work.deflections.damping[index], work.deflections.stiffness[index]
        add_square(matrix, step * (damping + step * stiffness), gradient)
    for gimbal in system.gimbals:
        inertia = work.dyn.mass[gimbal.middle, gimbal.middle]
        share = damper_engagement(gimbal, work.kin.value) * (
            gimbal.armature + step * gimbal.damping
        )
        matrix[gimbal.first, gimbal.first] += share * inertia
    for spring in system.forces.springs:
        scalar = system.skeleton.coordinates[spring.coordinate].value
        if scalar.variable < free:
            stiffness, damping = spring_slopes(spring, value_of(work.kin, scalar))
            resistance = max(step * (damping + step * stiffness), 0.0)
            matrix[scalar.variable, scalar.variable] += resistance * scalar.ratio**2


@kernel
def spring_resistance(system: System, work: Workspace, change: Vector) -> float:
    """changeᵀ · stiffness · change, without the muscles, which bring their own damping."""
    total = 0.0
    for index in range(len(system.muscles), len(work.loads)):
        total += work.loads[index].stiffness * inner(change, work.geometry.gradient[index]) ** 2
    for index, gradient in enumerate(work.deflections.gradient):
        total += work.deflections.stiffness[index] * inner(change, gradient) ** 2
    for spring in system.forces.springs:
        scalar = system.skeleton.coordinates[spring.coordinate].value
        if scalar.variable < system.nv:
            stiffness, _ = spring_slopes(spring, value_of(work.kin, scalar))
            total += stiffness * (scalar.ratio * change[scalar.variable]) ** 2
    return total
