"""The slopes of the net force with the paths' pulls held, by differences of the equations."""

from brachia.engine.integrate.equations import realize_bodies, sum_forces
from brachia.engine.jit import Matrix, Vector, kernel, shared_kernel
from brachia.engine.linalg.dense import add_scaled, copy
from brachia.engine.multibody.constraints import oppose_constraint_accelerations, solve_kkt
from brachia.engine.sensitivities.tape import NUDGE, Differences
from brachia.engine.system import System


@kernel
def _find_balance(system: System, room: Differences, balance: Vector) -> None:
    work, nv = room.work, system.nv
    copy(sum_forces(system, work), balance[:nv])
    if len(room.multipliers):
        oppose_constraint_accelerations(system.skeleton, work.kin, work.constraints)
        copy(work.constraints.target, balance[nv:])
        for row, multiplier in enumerate(room.multipliers):
            add_scaled(balance[:nv], multiplier, work.constraints.jacobian[row])


@kernel
def _difference(system: System, room: Differences, slope: Vector) -> None:
    _find_balance(system, room, slope)
    for i in range(len(slope)):
        slope[i] = (slope[i] - room.balance[i]) / NUDGE


@shared_kernel
def difference_skeleton(system: System, room: Differences, slopes: Matrix) -> None:
    """Fill in a `StepEnd`'s `slopes` at the realized stage, whose KKT system is factored."""
    work, kin, nv = room.work, room.work.kin, system.nv
    if len(room.multipliers):
        force = sum_forces(system, work)
        oppose_constraint_accelerations(system.skeleton, kin, work.constraints)
        solve_kkt(work.constraints, force)
        copy(work.constraints.target, room.multipliers)
    _find_balance(system, room, room.balance)
    for index, control in enumerate(room.inputs):
        kept = work.controls[control]
        work.controls[control] += NUDGE
        _difference(system, room, slopes[2 * nv + index])
        work.controls[control] = kept
    for i in range(nv):
        kept = kin.rate[i]
        kin.rate[i] += NUDGE
        _difference(system, room, slopes[nv + i])
        kin.rate[i] = kept
    for i in range(nv):
        kept = kin.value[i]
        kin.value[i] += NUDGE
        realize_bodies(system, work)
        _difference(system, room, slopes[i])
        kin.value[i] = kept
