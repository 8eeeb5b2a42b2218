"""The mass matrix and the forces at given poses, and the curves of springs and muscles."""

from brachia.engine.integrate.equations import move_paths, realize_position, sum_forces
from brachia.engine.jit import Matrix, Tensor, Vector, kernel
from brachia.engine.linalg.dense import copy
from brachia.engine.multibody.forces import spring_engagement
from brachia.engine.muscles import Ramp, activation_after
from brachia.engine.muscles.lookup import look_up
from brachia.engine.queries.stations import set_pose
from brachia.engine.system import System, Workspace


@kernel
def find_mass_and_forces(
    system: System, work: Workspace, q: Matrix, cases: Matrix, masses: Tensor, forces: Tensor
) -> None:
    """The mass matrix at each pose, and the forces with limp muscles in each of the `cases`.

    A case is the free variables' rates, and then the controls.
    """
    free = system.nv
    for row in range(len(q)):
        set_pose(system.skeleton, work.kin, 0.0, q[row])
        realize_position(system, work)
        for i in range(free):
            for j in range(i + 1):
                masses[row, i, j] = masses[row, j, i] = work.dyn.mass[i, j]
        for index, case in enumerate(cases):
            copy(case[:free], work.kin.rate[:free])
            copy(case[free:], work.controls[: len(case) - free])
            move_paths(system, work)
            copy(sum_forces(system, work), forces[row, index])


@kernel
def sample_activations(system: System, starts: Matrix, interval: float, found: Tensor) -> None:
    """[muscle, start, time]: after each interval, from each (activation, held excitation)."""
    for index, muscle in enumerate(system.muscles):
        for start, course in enumerate(found[index]):
            activation, held = starts[start, 0], Ramp(starts[start, 1], 0.0, 0.0, 1.0)
            for time in range(len(course)):
                activation = activation_after(muscle.hill, activation, held, interval, 1e-6)
                course[time] = activation


@kernel
def sample_springs(system: System, values: Matrix, curves: Tensor) -> None:
    """Add to [2, coordinate, point] the springs' force and viscosity, at each of the `values`."""
    for spring in system.forces.springs:
        for point, value in enumerate(values[spring.coordinate]):
            share = spring_engagement(spring, value)
            curves[0, spring.coordinate, point] += share * spring.stiffness * (spring.rest - value)
            curves[1, spring.coordinate, point] += share * spring.damping


@kernel
def sample_force_velocity(system: System, speeds: Vector, curves: Matrix) -> None:
    """[muscle, point], at `speeds` that are shares of the greatest."""
    for index, muscle in enumerate(system.muscles):
        for point, speed in enumerate(speeds):
            curves[index, point] = look_up(muscle.hill.force_velocity, speed).value


@kernel
def sample_muscle_curves(system: System, lengths: Vector, strains: Vector, curves: Tensor) -> None:
    """[3, muscle, point]: the active and passive force-length curves, and the tendon's."""
    for index in range(len(system.muscles)):
        hill = system.muscles[index].hill
        for point in range(len(lengths)):
            curves[0, index, point] = look_up(hill.force_length, lengths[point]).value
            curves[1, index, point] = look_up(hill.passive_force_length, lengths[point]).value
            curves[2, index, point] = max(
                look_up(hill.tendon_force_strain, strains[point]).value, 0.0
            )
