"""The constraints of closed loops, and the KKT systems that enforce them."""

from brachia.engine.jit import Matrix, Struct, Vector, kernel, shared_kernel
from brachia.engine.linalg.dense import (
    add_scaled,
    add_square,
    copy,
    factor_ldl,
    fill,
    inner,
    solve_ldl,
)
from brachia.engine.linalg.spatial import Spatial, force_at, velocity_at
from brachia.engine.linalg.vectors import IDENTITY, ZERO, Vec3, cross, dot, norm, unit
from brachia.engine.multibody.kinematics import (
    apply_jacobian_transpose,
    differential_kinematics,
    forward_kinematics,
    pose_of,
    position_of,
)
from brachia.engine.multibody.skeleton import Kinematics, Loop, Mount, Skeleton, Station
from brachia.engine.multibody.variables import apply_chain_rule

CLOSED = 1e-10
"""A constraint residual, in metres or radians, that needs no closing."""

_MOST_ASSEMBLY_STEPS = 50
_LARGEST_ASSEMBLY_STEP = 0.3  # rad


class Constraints(Struct):
    """The KKT system H·x + Gᵀ·λ = f, G·x = target, where G is the constraint Jacobian.

    Each loop has three rows for its position, and a weld three more for its rotation. One that
    holds a distance has a single row, and one that slides has two.
    """

    residual: Vector  # [row]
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
def evaluate_constraints(skeleton: Skeleton, kin: Kinematics, constraints: Constraints) -> None:
    """The residuals and their Jacobian, for placed links."""
    row = 0
    for loop in skeleton.loops:
        first, second = pose_of(kin, loop.first), pose_of(kin, loop.second)
        gap = first.origin - second.origin
        if loop.distance:
            constraints.residual[row] = norm(gap) - loop.distance
            _fill_gradient(
                skeleton, kin, loop, force_at(second.origin, unit(gap)), constraints.jacobian[row]
            )
            row += 1
            continue
        if loop.slides:
            for axis in (first.rotation.x, first.rotation.y):
                constraints.residual[row], wrench = dot(axis, gap), force_at(second.origin, axis)
                _fill_gradient(skeleton, kin, loop, wrench, constraints.jacobian[row])
                row += 1
            continue
        _put(constraints.residual, row, gap)
        if loop.welded:
            a, b = first.rotation, second.rotation
            _put(
                constraints.residual,
                row + 3,
                (cross(b.x, a.x) + cross(b.y, a.y) + cross(b.z, a.z)) / 2,
            )
        for part in range(6 if loop.welded else 3):
            axis = (IDENTITY.x, IDENTITY.y, IDENTITY.z)[part % 3]
            wrench = force_at(second.origin, axis) if part < 3 else Spatial(axis, ZERO)
            _fill_gradient(skeleton, kin, loop, wrench, constraints.jacobian[row])
            row += 1


@kernel
def _fill_gradient(
    skeleton: Skeleton, kin: Kinematics, loop: Loop, wrench: Spatial, gradient: Vector
) -> None:
    fill(gradient, 0.0)
    apply_jacobian_transpose(skeleton, kin, wrench, loop.first.link, loop.second.link, gradient)
    apply_chain_rule(skeleton, kin, gradient)


@kernel
def _origin_motion(kin: Kinematics, mount: Mount) -> tuple[Vec3, Vec3, Vec3]:
    """Its position, velocity and acceleration."""
    link, point = kin.links[mount.link], position_of(kin, Station(mount.link, mount.pose.origin))
    velocity = velocity_at(link.twist, point)
    turning = cross(link.twist.angular, velocity)
    return point, velocity, velocity_at(link.acceleration, point) + turning


@kernel
def _distance_acceleration(kin: Kinematics, loop: Loop) -> float:
    first, second = _origin_motion(kin, loop.first), _origin_motion(kin, loop.second)
    gap, velocity, acceleration = first[0] - second[0], first[1] - second[1], first[2] - second[2]
    across = cross(unit(gap), velocity)
    return (dot(gap, acceleration) + dot(across, across)) / norm(gap)


@kernel
def oppose_constraint_accelerations(
    skeleton: Skeleton, kin: Kinematics, constraints: Constraints
) -> None:
    """Make the target the change that stops the residuals accelerating, for moving links."""
    row = 0
    for loop in skeleton.loops:
        if loop.distance:
            constraints.target[row] = -_distance_acceleration(kin, loop)
            row += 1
            continue
        first, second = kin.links[loop.first.link], kin.links[loop.second.link]
        point = position_of(kin, Station(loop.second.link, loop.second.pose.origin))
        acceleration, twist = second.acceleration - first.acceleration, second.twist - first.twist
        turning = cross(twist.angular, velocity_at(second.twist, point))
        relative = velocity_at(acceleration, point) + turning
        if loop.slides:
            relative -= cross(first.twist.angular, velocity_at(twist, point))  # Coriolis's share
            axes = pose_of(kin, loop.first).rotation
            constraints.target[row] = dot(axes.x, relative)
            constraints.target[row + 1] = dot(axes.y, relative)
            row += 2
            continue
        _put(constraints.target, row, relative)
        if loop.welded:
            _put(constraints.target, row + 3, acceleration.angular)
        row += 6 if loop.welded else 3


@kernel
def factor_kkt(constraints: Constraints) -> bool:
    """Whether H is positive definite over the motions that the loops allow."""
    matrix = constraints.matrix
    # Adding a multiple of GᵀG changes only λ, and lets a loop hold up a massless body.
    for gradient in constraints.jacobian:
        add_square(matrix, 1.0, gradient)
    if factor_ldl(matrix):
        return False
    for row in range(len(constraints.residual)):
        response = constraints.response[row]
        copy(constraints.jacobian[row], response)
        solve_ldl(matrix, response)
        for other in range(row + 1):
            constraints.compliance[row, other] = inner(response, constraints.jacobian[other])
    factor_ldl(constraints.compliance)  # which drops redundant rows, such as a planar loop's third
    return True


@kernel
def solve_kkt(constraints: Constraints, x: Vector) -> None:
    """Overwrite the force `x`, which has one entry for each free variable, with the solution."""
    solve_ldl(constraints.matrix, x)
    if len(constraints.residual):
        for row in range(len(constraints.residual)):
            constraints.target[row] -= inner(x, constraints.jacobian[row])
        solve_ldl(constraints.compliance, constraints.target)
        for row in range(len(constraints.residual)):
            add_scaled(x, constraints.target[row], constraints.response[row])


@kernel
def least_shift(constraints: Constraints) -> Vector:
    """The least change, as H measures it, that moves the residuals by the target."""
    fill(constraints.shift, 0.0)
    solve_kkt(constraints, constraints.shift)
    return constraints.shift


@kernel
def project_rates(constraints: Constraints, rates: Vector) -> None:
    """Stop the residuals from opening. `rates` are those of the free variables."""
    for row in range(len(constraints.residual)):
        gradient = constraints.jacobian[row]
        constraints.target[row] = (
            -inner(rates, gradient) - gradient[len(rates)]
        )  # the last is time's
    add_scaled(rates, 1.0, least_shift(constraints))


@shared_kernel
def assemble(skeleton: Skeleton, kin: Kinematics, constraints: Constraints) -> bool:
    """Close the loops by the least change of values and rates, and place and move the links.

    Returns whether they could be closed.
    """
    size, closed = len(skeleton.free), False
    for _ in range(_MOST_ASSEMBLY_STEPS):
        forward_kinematics(skeleton, kin)
        if not len(constraints.residual):
            closed = True
            break
        evaluate_constraints(skeleton, kin, constraints)
        for i in range(size):
            fill(constraints.matrix[i], 0.0)
            constraints.matrix[i, i] = 1.0
        factor_kkt(constraints)
        if inner(constraints.residual, constraints.residual) < CLOSED**2:
            project_rates(constraints, kin.rate[:size])
            closed = True
            break
        copy(constraints.residual, constraints.target)
        shift = least_shift(constraints)
        damping = min(1.0, _LARGEST_ASSEMBLY_STEP / inner(shift, shift) ** 0.5)
        add_scaled(kin.value[:size], -damping, shift)
    differential_kinematics(skeleton, kin)
    return closed
