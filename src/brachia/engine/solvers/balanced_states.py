"""States on a motion, whose muscles bear its load as static optimization shares it."""

from brachia.engine.integrate.states import write_skeleton
from brachia.engine.integrate.trajectory import Trajectory
from brachia.engine.jit import Tensor, Vector, kernel
from brachia.engine.linalg.dense import copy
from brachia.engine.muscles import fiber_length_under, state_from_fiber_length
from brachia.engine.queries.motion import enter_off_poles
from brachia.engine.solvers.qp import POLE_CLEARANCE
from brachia.engine.solvers.static_optimization import Statics, balance_frame
from brachia.engine.system import NO_STATE, System, Workspace


@kernel
def write_balanced_state(system: System, work: Workspace, statics: Statics, row: Vector) -> None:
    """Call it after `balance_frame`."""
    write_skeleton(system.skeleton, work.kin, row)
    for index, muscle in enumerate(system.muscles):
        length = work.loads[index].length
        if muscle.activation_column != NO_STATE:
            row[muscle.activation_column] = statics.qp.effort[muscle.control]
        if muscle.fiber_column != NO_STATE:
            fiber = fiber_length_under(muscle.hill, length, statics.tension[index])
            row[muscle.fiber_column] = state_from_fiber_length(muscle.hill, fiber, length)
    for lag in system.forces.lags:
        row[lag.column] = statics.qp.effort[lag.control]


@kernel
def balance_states(
    system: System, work: Workspace, statics: Statics, motion: Tensor, rows: Trajectory
) -> int:
    """Fill in the controls and states. Returns how many rows were solved before one failed."""
    for row, frame in enumerate(motion):
        enter_off_poles(system, work, rows.times[row], frame, POLE_CLEARANCE)
        if not balance_frame(system, work, statics):
            return row
        copy(statics.qp.effort, rows.controls[row])
        write_balanced_state(system, work, statics, rows.states[row])
    return len(motion)
