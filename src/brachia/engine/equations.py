"""The equations of motion, a stage at a time."""

from brachia.engine.bushings import measure_bushings
from brachia.engine.dense import add_scaled, add_square, copy, fill, inner
from brachia.engine.dynamics import add_inertial_forces, compose_mass_matrix, weigh_links
from brachia.engine.forces import add_forces, cord_tension, spring_engagement
from brachia.engine.jit import Vector, inline_kernel, kernel, shared_kernel
from brachia.engine.kinematics import move_links, place_links
from brachia.engine.loops import measure_loops
from brachia.engine.muscles import rigid_force
from brachia.engine.muscles.contraction import balance_stage, guess_stage
from brachia.engine.paths import measure_paths
from brachia.engine.speeds import push_coordinate
from brachia.engine.system import System, Workspace
from brachia.engine.variables import fold, value_of


@shared_kernel
def survey_pose(system: System, work: Workspace) -> None:
    """All that depends on the pose and time alone: links, inertia, loops, paths and bushings."""
    skeleton, kin = system.skeleton, work.kin
    place_links(skeleton, kin)
    weigh_links(skeleton, kin, work.dyn)
    compose_mass_matrix(skeleton, kin, work.dyn)
    measure_loops(skeleton, kin, work.closure)
    measure_paths(skeleton, kin, system.paths, work.geometry)
    if len(skeleton.derived):
        for gradient in work.geometry.gradient:
            fold(skeleton, kin, gradient)
    if len(system.bushings.frames):
        measure_bushings(skeleton, kin, system.bushings, work.deflections)
    fill(work.drift, 0.0)


@inline_kernel
def move_paths(system: System, work: Workspace) -> None:
    """Each path's length, carried along its gradient from the surveyed pose, and its speed."""
    free = len(work.drift)
    for index in range(len(work.loads)):
        load, gradient = work.loads[index], work.geometry.gradient[index]
        load.length = work.geometry.length[index] + inner(work.drift, gradient)
        load.speed = inner(gradient[: free + 1], work.kin.rate)


@kernel
def contract_muscles(
    system: System, work: Workspace, base: Vector, step: float, rates: Vector
) -> None:
    """The muscles' tensions, and the velocities of fibres of length ``base + step · velocity``.

    `base` holds the activations and then the fibres' lengths. `rates` is laid out alike, and its
    velocities are overwritten.
    """
    count = len(system.muscles)
    for index in range(count):
        muscle, load, fiber = system.muscles[index], work.loads[index], count + index
        hill = muscle.hill
        activation = work.controls[muscle.control] if hill.instant else base[index]
        if hill.elastic:
            load.stage = guess_stage(hill, activation, load.length, base[fiber], step, rates[fiber])
        else:
            load.tension, load.damping = rigid_force(hill, activation, load.length, load.speed)
    # In two loops, the processor overlaps the work on several muscles.
    for index in range(count):
        hill, load = system.muscles[index].hill, work.loads[index]
        if hill.elastic:
            result = balance_stage(hill, load.stage, work.force_tolerance)
            rates[count + index], load.tension = result.fiber_velocity, result.force
            load.stiffness, load.fiber_slope = result.stiffness, result.velocity_slope


@shared_kernel
def sum_forces(system: System, work: Workspace) -> Vector:
    """The net force on each free variable, less what the present accelerations take.

    The pose must have been surveyed, the paths moved, and the muscles' tensions set.
    """
    skeleton, kin, force, free = system.skeleton, work.kin, work.force, len(work.drift)
    move_links(skeleton, kin)
    fill(force, 0.0)
    add_inertial_forces(skeleton, kin, work.dyn, force)
    add_forces(skeleton, kin, system.forces, work.controls, force)
    reserves = work.controls[len(work.controls) - len(skeleton.coordinates) :]
    for index in range(len(reserves)):
        if reserves[index]:
            push_coordinate(skeleton, kin, index, reserves[index], force)
    fold(skeleton, kin, force)

    for index in range(len(system.cords)):
        load = work.loads[len(system.muscles) + index]
        load.tension, load.stiffness, load.damping = cord_tension(
            system.cords[index], work.controls, load.length, load.speed
        )
    for i in range(free):
        pull = 0.0
        for index, load in enumerate(work.loads):
            pull += load.tension * work.geometry.gradient[index, i]
        force[i] -= pull
    for index, gradient in enumerate(work.deflections.gradient):
        deflection = work.deflections.amount[index] + inner(work.drift, gradient)
        tension = system.bushings.stiffness[index] * deflection
        tension += system.bushings.damping[index] * inner(gradient[: free + 1], kin.rate)
        add_scaled(force[:free], -tension, gradient)
    return force[:free]


@kernel
def form_newton_matrix(system: System, work: Workspace, step: float) -> None:
    """M + step · damping + step² · stiffness: how the net force falls with acceleration."""
    matrix, free = work.closure.matrix, len(work.drift)
    for i in range(free):
        copy(work.dyn.mass[i], matrix[i][: i + 1])
    for index in range(len(work.loads)):
        load, gradient = work.loads[index], work.geometry.gradient[index]
        add_square(matrix, step * (load.damping + step * load.stiffness), gradient)
    for index, gradient in enumerate(work.deflections.gradient):
        damping, stiffness = system.bushings.damping[index], system.bushings.stiffness[index]
        add_square(matrix, step * (damping + step * stiffness), gradient)
    for spring in system.forces.springs:
        scalar = system.skeleton.coordinates[spring.coordinate].value
        if scalar.variable < free:
            resistance = max(step * (spring.damping + step * spring.stiffness), 0.0)
            resistance *= spring_engagement(spring, value_of(work.kin, scalar))
            matrix[scalar.variable, scalar.variable] += resistance * scalar.ratio**2
