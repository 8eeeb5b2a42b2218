"""Shares a load among muscles, actuators and reserves with the least effort.

The problem is to minimise ½ Σ x² / ease, with each x within bounds, such that Σ x · column meets
the demand, less whatever the closed loops can carry. Its dual has one unknown, a *price*, for each
free variable: x is ``ease · (column · price)``, clipped. Newton's method on the prices, started
from the last frame's, mostly ends in one step.
"""

from brachia.engine.dense import add_scaled, add_square, copy, fill, inner
from brachia.engine.equations import sum_forces
from brachia.engine.forces import NO_CONTROL, load_wrench
from brachia.engine.jit import Matrix, Struct, Vector, kernel, shared_kernel
from brachia.engine.kinematics import transmit
from brachia.engine.loops import Closure, factor_closure, solve_closure
from brachia.engine.speeds import push_coordinate
from brachia.engine.system import System, Workspace
from brachia.engine.variables import fold

_MOST_STEPS = 200
_MOST_LINE_STEPS = 60


class Sharing(Struct):
    ease: Vector  # [control]; zero for one that is not to be used
    lower: Vector  # [control]
    upper: Vector  # [control]
    columns: Matrix  # [control, variable]; the force on each variable for a unit of effort
    demand: Vector  # [free]
    effort: Vector  # [control]; the solution
    price: Vector  # [free]
    direction: Vector  # [free]
    wish: Vector  # [control]; the effort before clipping
    trend: Vector  # [control]; how that changes along the direction


@shared_kernel
def gather_demand(system: System, work: Workspace, sharing: Sharing) -> None:
    """What the entered frame takes with no control or muscle, and every column but a muscle's."""
    skeleton, kin, columns = system.skeleton, work.kin, sharing.columns
    fill(work.controls, 0.0)
    for load in work.loads:
        load.tension = 0.0
    fill(sharing.demand, 0.0)
    add_scaled(sharing.demand, -1.0, sum_forces(system, work))

    for column in columns:
        fill(column, 0.0)
    for index, column in enumerate(columns[len(columns) - len(skeleton.coordinates) :]):
        push_coordinate(skeleton, kin, index, 1.0, column)
    for motor in system.forces.motors:
        push_coordinate(skeleton, kin, motor.coordinate, motor.gain, columns[motor.control])
    for applied in system.forces.loads:
        if applied.control != NO_CONTROL:
            wrench, column = load_wrench(kin, applied), columns[applied.control]
            transmit(skeleton, kin, wrench, applied.onto, applied.against, column)
    for column in columns:
        fold(skeleton, kin, column)
    for index, cord in enumerate(system.cords):
        if cord.control != NO_CONTROL:
            gradient = work.geometry.gradient[len(system.muscles) + index]
            add_scaled(columns[cord.control], -cord.gain, gradient)


@kernel
def offer_path(sharing: Sharing, control: int, gradient: Vector, gain: float, bias: float) -> None:
    """Let a control pull along a path with ``gain · effort + bias``."""
    for i in range(len(sharing.demand)):
        sharing.columns[control, i] = -gain * gradient[i]
        sharing.demand[i] += bias * gradient[i]


@shared_kernel
def share_load(closure: Closure, sharing: Sharing) -> bool:
    """Returns whether a solution was found. `closure` must hold the loops' Jacobian."""
    for step in range(_MOST_STEPS):
        _linearise(closure, sharing)
        if not factor_closure(closure):
            return False
        solve_closure(closure, sharing.direction)
        settled = _take_efforts(sharing)
        # The first step also brings the prices to agree with loops that have moved.
        whole = settled or (step == 0 and len(closure.gap) > 0)
        add_scaled(sharing.price, 1.0 if whole else _best_length(sharing), sharing.direction)
        if settled:
            return True
    return False


@kernel
def _linearise(closure: Closure, sharing: Sharing) -> None:
    """Newton's system at these prices: the demand left unmet, and how the unclipped can meet it."""
    copy(sharing.demand, sharing.direction)
    for row in closure.matrix:
        fill(row, 0.0)
    for j, column in enumerate(sharing.columns):
        sharing.wish[j] = sharing.ease[j] * inner(sharing.price, column)
        effort = _clipped(sharing, j, sharing.wish[j])
        add_scaled(sharing.direction, -effort, column)
        if effort == sharing.wish[j]:
            add_square(closure.matrix, sharing.ease[j], column)
    for index, gradient in enumerate(closure.jacobian):
        closure.target[index] = -inner(sharing.price, gradient)


@kernel
def _take_efforts(sharing: Sharing) -> bool:
    """Those after a whole step. Returns whether it kept the same ones clipped, and so was exact."""
    settled = True
    for j, column in enumerate(sharing.columns):
        sharing.trend[j] = sharing.ease[j] * inner(sharing.direction, column)
        before, after = sharing.wish[j], sharing.wish[j] + sharing.trend[j]
        sharing.effort[j] = _clipped(sharing, j, after)
        held = _clipped(sharing, j, before)
        assumed = after if held == before else held
        settled &= abs(sharing.effort[j] - assumed) < 1e-9
    return settled


@kernel
def _clipped(sharing: Sharing, j: int, effort: float) -> float:
    return float(min(max(effort, sharing.lower[j]), sharing.upper[j]))


@kernel
def _best_length(sharing: Sharing) -> float:
    """Where the dual stops rising along the direction. Its slope falls in straight pieces."""
    length, low, high = 1.0, 0.0, 1e300
    for _ in range(_MOST_LINE_STEPS):
        slope, bend = inner(sharing.direction, sharing.demand), 0.0
        for j in range(len(sharing.ease)):
            if sharing.ease[j]:
                wish = sharing.wish[j] + length * sharing.trend[j]
                effort, reach = _clipped(sharing, j, wish), sharing.trend[j] / sharing.ease[j]
                slope -= effort * reach
                bend += sharing.trend[j] * reach if effort == wish else 0.0
        change = slope / bend
        if not abs(change) > 1e-9 * length:
            break
        low, high = (length, high) if slope > 0.0 else (low, length)
        length = length + change if low < length + change < high else 0.5 * (low + high)
    return length
