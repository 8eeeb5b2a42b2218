"""Closed loops, and the linear systems that have them as constraints."""

from brachia.engine.dense import add_scaled, add_square, copy, factor_ldl, fill, inner, solve_ldl
from brachia.engine.jit import Matrix, Struct, Vector, kernel, shared_kernel
from brachia.engine.kinematics import move_links, place_links, pose_of, position_of, transmit
from brachia.engine.skeleton import Kinematics, Skeleton, Station
from brachia.engine.spatial import Spatial, force_at, velocity_at
from brachia.engine.variables import fold
from brachia.engine.vectors import IDENTITY, ZERO, Vec3, cross

CLOSED = 1e-10
"""A loop's gap, in metres or radians, that needs no closing."""

_MOST_ASSEMBLY_STEPS = 50
_LARGEST_ASSEMBLY_STEP = 0.3  # rad


class Closure(Struct):
    """Solves H·x + Gᵀ·λ = f with G·x = target, where G is the Jacobian of the loops' gaps.

    Each loop has three rows for its position, and a weld three more for its rotation.
    """

    gap: Vector  # [row]
    jacobian: Matrix  # [row, variable]
    target: Vector  # [row]; overwritten by a solution
    matrix: Matrix  # [free, free]; the lower triangle of H, then its factors
    response: Matrix  # [row, free]; H⁻¹·Gᵀ
    compliance: Matrix  # [row, row]; the factors of G·H⁻¹·Gᵀ
    shift: Vector  # [free]


@kernel
def _put(vector: Vector, row: int, value: Vec3) -> None:
    vector[row], vector[row + 1], vector[row + 2] = value.x, value.y, value.z


@kernel
def measure_loops(skeleton: Skeleton, kin: Kinematics, closure: Closure) -> None:
    """The gaps and their Jacobian, for placed links."""
    row = 0
    for loop in skeleton.loops:
        first, second = pose_of(kin, loop.first), pose_of(kin, loop.second)
        _put(closure.gap, row, first.origin - second.origin)
        if loop.welded:
            a, b = first.rotation, second.rotation
            _put(closure.gap, row + 3, (cross(b.x, a.x) + cross(b.y, a.y) + cross(b.z, a.z)) / 2)
        for part in range(6 if loop.welded else 3):
            axis = (IDENTITY.x, IDENTITY.y, IDENTITY.z)[part % 3]
            wrench = force_at(second.origin, axis) if part < 3 else Spatial(axis, ZERO)
            gradient = closure.jacobian[row]
            fill(gradient, 0.0)
            transmit(skeleton, kin, wrench, loop.first.link, loop.second.link, gradient)
            fold(skeleton, kin, gradient)
            row += 1


@kernel
def oppose_loop_accelerations(skeleton: Skeleton, kin: Kinematics, closure: Closure) -> None:
    """Make the target the change that stops the gaps accelerating, for moving links."""
    row = 0
    for loop in skeleton.loops:
        first, second = kin.links[loop.first.link], kin.links[loop.second.link]
        point = position_of(kin, Station(loop.second.link, loop.second.pose.origin))
        acceleration, twist = second.acceleration - first.acceleration, second.twist - first.twist
        turning = cross(twist.angular, velocity_at(second.twist, point))
        _put(closure.target, row, velocity_at(acceleration, point) + turning)
        if loop.welded:
            _put(closure.target, row + 3, acceleration.angular)
        row += 6 if loop.welded else 3


@kernel
def factor_closure(closure: Closure) -> bool:
    """Whether H is positive definite over the motions that the loops allow."""
    matrix = closure.matrix
    # Adding a multiple of GᵀG changes only λ, and lets a loop hold up a massless body.
    for gradient in closure.jacobian:
        add_square(matrix, 1.0, gradient)
    if factor_ldl(matrix):
        return False
    for row in range(len(closure.gap)):
        response = closure.response[row]
        copy(closure.jacobian[row], response)
        solve_ldl(matrix, response)
        for other in range(row + 1):
            closure.compliance[row, other] = inner(response, closure.jacobian[other])
    factor_ldl(closure.compliance)  # which drops redundant rows, such as a planar loop's third
    return True


@kernel
def solve_closure(closure: Closure, x: Vector) -> None:
    """Overwrite the force `x`, which has one entry for each free variable, with the solution."""
    solve_ldl(closure.matrix, x)
    if len(closure.gap):
        for row in range(len(closure.gap)):
            closure.target[row] -= inner(x, closure.jacobian[row])
        solve_ldl(closure.compliance, closure.target)
        for row in range(len(closure.gap)):
            add_scaled(x, closure.target[row], closure.response[row])


@kernel
def least_shift(closure: Closure) -> Vector:
    """The least change, as H measures it, that moves the gaps by the target."""
    fill(closure.shift, 0.0)
    solve_closure(closure, closure.shift)
    return closure.shift


@kernel
def project_rates(closure: Closure, rates: Vector) -> None:
    """Stop the gaps from opening. `rates` are those of the free variables."""
    for row in range(len(closure.gap)):
        gradient = closure.jacobian[row]
        closure.target[row] = -inner(rates, gradient) - gradient[len(rates)]  # the last is time's
    add_scaled(rates, 1.0, least_shift(closure))


@shared_kernel
def assemble(skeleton: Skeleton, kin: Kinematics, closure: Closure) -> bool:
    """Close the loops by the least change of values and rates, and place and move the links.

    Returns whether they could be closed.
    """
    size, closed = len(skeleton.free), False
    for _ in range(_MOST_ASSEMBLY_STEPS):
        place_links(skeleton, kin)
        if not len(closure.gap):
            closed = True
            break
        measure_loops(skeleton, kin, closure)
        for i in range(size):
            fill(closure.matrix[i], 0.0)
            closure.matrix[i, i] = 1.0
        factor_closure(closure)
        if inner(closure.gap, closure.gap) < CLOSED**2:
            project_rates(closure, kin.rate[:size])
            closed = True
            break
        copy(closure.gap, closure.target)
        shift = least_shift(closure)
        damping = min(1.0, _LARGEST_ASSEMBLY_STEP / inner(shift, shift) ** 0.5)
        add_scaled(kin.value[:size], -damping, shift)
    move_links(skeleton, kin)
    return closed
