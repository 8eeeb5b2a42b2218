"""Fits poses to markers by Levenberg-Marquardt, within limits and with the loops closed.

A frame's cost is Σ wᵢ·|xᵢ(q) − xᵢ*|² / Σ wᵢ over the markers seen, plus Σ ωⱼ·(qⱼ − qⱼ*)² over the
coordinate tasks. The marker term's Gauss-Newton matrix JᵀWJ is the mass matrix of a skeleton that
has a point mass wᵢ at each marker, so the composite-rigid-body algorithm gives it directly.
"""

from math import inf, isnan, sqrt

from brachia.engine.jit import Indices, Matrix, Struct, Tensor, Vector, kernel, shared_kernel
from brachia.engine.linalg.dense import add_scaled, copy, fill, inner, solve_ldl
from brachia.engine.linalg.spatial import MASSLESS, NULL, Inertia, force_at
from brachia.engine.linalg.vectors import IDENTITY, Vec3, dot, outer
from brachia.engine.multibody.constraints import (
    Constraints,
    evaluate_constraints,
    factor_kkt,
    solve_kkt,
)
from brachia.engine.multibody.dynamics import Dynamics, composite_rigid_body
from brachia.engine.multibody.kinematics import (
    apply_jacobian_transpose,
    forward_kinematics,
    position_of,
)
from brachia.engine.multibody.skeleton import Kinematics, Skeleton
from brachia.engine.multibody.variables import apply_chain_rule, value_of
from brachia.engine.queries.stations import Stations, set_pose

AT_LIMIT = 1e-9
"""How near its limit, in radians or metres, a coordinate counts as on it."""

_MOST_STEPS = 1000
_LARGEST_TURN = 0.5  # rad in one step
_LEAST_DAMPING = 1e-9  # m²/rad²; keeps a coordinate still while no marker determines it
_CAUTION = 0.05  # per rad², of the cost that is still to be gained
_NEGLIGIBLE_COST = 1e-13  # m²
_NEGLIGIBLE_SHARE = 1e-8  # of the cost
_ABOVE_ROUNDING = 1e-11
_CLOSED = 1e-8  # m or rad
_RIGID = 1e30  # a stiffness that holds a variable where it is


class Fit(Struct):
    """What to fit, and the working values."""

    markers: Indices  # [marker]; which station each is
    marker_weights: Vector  # [marker]
    tasks: Indices  # [task]; which coordinate each is
    task_weights: Vector  # [task]
    lower: Vector  # [free]
    upper: Vector  # [free]
    is_angle: Indices  # [free]
    kin: Kinematics
    dyn: Dynamics
    constraints: Constraints
    pull: Vector  # [variable]; minus half the cost's gradient
    gradient: Vector  # [variable]; of one task's coordinate
    multipliers: Vector  # [loop row]
    stiffness: Vector  # [free]; added to the diagonal
    step: Vector  # [free]
    previous: Vector  # [free]


class Frames(Struct):
    """What each frame asks, and what its fit gives."""

    times: Vector  # [frame]
    observed: Tensor  # [frame, marker, 3]; NaN in a gap
    wanted: Matrix  # [frame, task]
    q: Matrix  # [frame, coordinate]
    misses: Tensor  # [frame, marker, 3]
    costs: Vector  # [frame]


@kernel
def _seen_weight(fit: Fit, observed: Matrix) -> float:
    total = 0.0
    for marker in range(len(observed)):
        if not isnan(observed[marker, 0]):
            total += fit.marker_weights[marker]
    return total


@shared_kernel
def measure_fit(
    skeleton: Skeleton, stations: Stations, fit: Fit, observed: Matrix, wanted: Vector, miss: Matrix
) -> float:
    """Place the links, and return the cost. `miss` leads from model to observed markers."""
    forward_kinematics(skeleton, fit.kin)
    evaluate_constraints(skeleton, fit.kin, fit.constraints)
    cost, total = 0.0, _seen_weight(fit, observed)
    for marker in range(len(observed)):
        position = position_of(fit.kin, stations.points[fit.markers[marker]])
        seen, row = observed[marker], miss[marker]
        row[0], row[1], row[2] = seen[0] - position.x, seen[1] - position.y, seen[2] - position.z
        if not isnan(seen[0]):
            cost += fit.marker_weights[marker] / total * inner(row, row)
    for task in range(len(wanted)):
        error = wanted[task] - value_of(fit.kin, skeleton.coordinates[fit.tasks[task]].value)
        cost += fit.task_weights[task] * error * error
    return cost


@shared_kernel
def linearise_fit(
    skeleton: Skeleton, stations: Stations, fit: Fit, wanted: Vector, miss: Matrix
) -> None:
    """After `measure_fit`: the pull on each variable, and the Gauss-Newton matrix in `dyn.mass`."""
    for load in fit.dyn.links:
        load.carried, load.wrench = MASSLESS, NULL
    total = _seen_weight(fit, miss)
    for marker in range(len(miss)):
        station, row = stations.points[fit.markers[marker]], miss[marker]
        if not isnan(row[0]):
            weight, position = fit.marker_weights[marker] / total, position_of(fit.kin, station)
            moment, load = position * weight, fit.dyn.links[station.link]
            spread = IDENTITY * dot(moment, position) - outer(moment, position)
            load.carried += Inertia(weight, moment, spread)
            load.wrench += force_at(position, Vec3(row[0], row[1], row[2]) * weight)
    fill(fit.pull, 0.0)
    for link in range(1, len(skeleton.links)):
        if fit.dyn.links[link].carried.mass:
            apply_jacobian_transpose(
                skeleton, fit.kin, fit.dyn.links[link].wrench, link, 0, fit.pull
            )
    apply_chain_rule(skeleton, fit.kin, fit.pull)
    composite_rigid_body(skeleton, fit.kin, fit.dyn)
    _add_tasks(skeleton, fit, wanted)


@kernel
def _add_tasks(skeleton: Skeleton, fit: Fit, wanted: Vector) -> None:
    for task in range(len(wanted)):
        value, weight = skeleton.coordinates[fit.tasks[task]].value, fit.task_weights[task]
        fill(fit.gradient, 0.0)
        fit.gradient[value.variable] = value.ratio
        apply_chain_rule(skeleton, fit.kin, fit.gradient)
        add_scaled(fit.pull, weight * (wanted[task] - value_of(fit.kin, value)), fit.gradient)
        for i in range(len(fit.step)):
            if fit.gradient[i]:
                add_scaled(fit.dyn.mass[i], weight * fit.gradient[i], fit.gradient)


@kernel
def _is_blocked(fit: Fit, variable: int, direction: float) -> bool:
    value = fit.kin.value[variable]
    room = fit.upper[variable] - value if direction > 0.0 else value - fit.lower[variable]
    return bool(room <= AT_LIMIT)


@kernel
def _factor(fit: Fit) -> None:
    matrix = fit.constraints.matrix
    for i in range(len(fit.step)):
        copy(fit.dyn.mass[i], matrix[i][: i + 1])
        matrix[i, i] += fit.stiffness[i] + _ABOVE_ROUNDING * matrix[i, i]
    factor_kkt(fit.constraints)


@kernel
def _solve_step(fit: Fit) -> None:
    """The Gauss-Newton step that closes the loops, and their multipliers."""
    constraints = fit.constraints
    _factor(fit)
    for row in range(len(constraints.residual)):
        constraints.target[row] = -constraints.residual[row]
    copy(fit.pull, fit.step)
    solve_kkt(constraints, fit.step)
    for row in range(len(constraints.residual)):
        fit.multipliers[row] = constraints.target[row] + constraints.residual[row]


@shared_kernel
def _choose_step(fit: Fit, damping: float) -> None:
    """Hold each variable that is pulled, or would be carried, through the limit that it is on."""
    for i in range(len(fit.step)):
        pull = fit.pull[i]
        for row in range(len(fit.multipliers)):
            pull += fit.multipliers[row] * fit.constraints.jacobian[row, i]
        fit.stiffness[i] = _RIGID if _is_blocked(fit, i, pull) else damping
    feasible = False
    while not feasible:
        _solve_step(fit)
        feasible = True
        for i in range(len(fit.step)):
            if fit.stiffness[i] == _RIGID:
                fit.step[i] = 0.0
            elif _is_blocked(fit, i, fit.step[i]):
                fit.stiffness[i], feasible = _RIGID, False


@kernel
def _take_step(fit: Fit, largest_share: float) -> float:
    """Go as far along the step as the limits allow, and return what share of it that is."""
    share, value = largest_share, fit.kin.value
    for i in range(len(fit.step)):
        room = fit.upper[i] - value[i] if fit.step[i] > 0.0 else value[i] - fit.lower[i]
        if fit.is_angle[i] and room > _LARGEST_TURN:
            room = _LARGEST_TURN
        if fit.step[i] and share * abs(fit.step[i]) > room:
            share = room / abs(fit.step[i])
    copy(value, fit.previous)
    add_scaled(value[: len(fit.step)], share, fit.step)
    return share


@kernel
def _loop_cost(fit: Fit) -> float:
    """With the cost this makes an augmented Lagrangian, down which every step leads."""
    residual = fit.constraints.residual
    return inner(residual, residual) - 2 * inner(residual, fit.multipliers)


@kernel
def _descend(
    skeleton: Skeleton, stations: Stations, fit: Fit, observed: Matrix, wanted: Vector, miss: Matrix
) -> float:
    """From the present pose to the nearest minimum. Returns its cost, or inf if none is reached.

    An angle that hardly moves the markers would swing far, and cut short the others' steps. So each
    step is also damped by the cost that is still to be gained, which vanishes at the minimum.
    """
    cost = measure_fit(skeleton, stations, fit, observed, wanted, miss)
    damping, largest_share, residual = _LEAST_DAMPING, 1.0, fit.constraints.residual
    caution = _CAUTION * cost
    for _ in range(_MOST_STEPS):
        linearise_fit(skeleton, stations, fit, wanted, miss)
        _choose_step(fit, damping + caution)
        slope = inner(fit.step, fit.pull) + _loop_cost(fit) + inner(residual, fit.multipliers)
        merit, length = cost + _loop_cost(fit), inner(fit.step, fit.step)
        share = _take_step(fit, largest_share)
        cost = measure_fit(skeleton, stations, fit, observed, wanted, miss)
        gain, negligible = (
            merit - cost - _loop_cost(fit),
            _NEGLIGIBLE_COST + _NEGLIGIBLE_SHARE * cost,
        )
        if slope < negligible and gain > -negligible and inner(residual, residual) < _CLOSED**2:
            return cost
        expected = share * (2 - share) * slope + share * share * (damping + caution) * length
        if gain < expected / 4 - negligible / 100:
            damping = 2 * damping + slope / length / 2  # comparable to the curvature along the step
        elif gain > expected * 3 / 4:
            damping = _LEAST_DAMPING + damping / 3
        caution, largest_share = _CAUTION * abs(slope), 1.0
        if not gain > -negligible:
            copy(fit.previous, fit.kin.value[: len(fit.step)])
            cost = measure_fit(skeleton, stations, fit, observed, wanted, miss)
            largest_share = share / 2  # damping does not shorten the part that closes the loops
    return inf


@kernel
def fit_frames(skeleton: Skeleton, stations: Stations, fit: Fit, frames: Frames, run: int) -> None:
    """Fit each row of `q`. The first of every `run` frames starts from its own row, and the others
    from the frame before."""
    q = frames.q
    for frame in range(len(q)):
        set_pose(skeleton, fit.kin, frames.times[frame], q[frame - 1 if frame % run else frame])
        for i in range(len(fit.step)):
            fit.kin.value[i] = min(max(fit.kin.value[i], fit.lower[i]), fit.upper[i])
        if frame % run == 0:
            fill(fit.multipliers, 0.0)
        observed, wanted = frames.observed[frame], frames.wanted[frame]
        frames.costs[frame] = _descend(
            skeleton, stations, fit, observed, wanted, frames.misses[frame]
        )
        for index in range(len(skeleton.coordinates)):
            q[frame, index] = value_of(fit.kin, skeleton.coordinates[index].value)


@kernel
def _compliance(fit: Fit, i: int) -> float:
    """Entry (i, i) of the inverse of the factored system: that of H⁻¹, less the loops' share."""
    constraints, size = fit.constraints, len(fit.step)
    factors, column = constraints.matrix, fit.step  # of L⁻¹, which is 0 above its diagonal
    column[i], total = 1.0, factors[i, i]
    for k in range(i + 1, size):
        column[k] = -inner(column[i:k], factors[k][i:])
        total += column[k] * column[k] * factors[k, k]
    for row in range(len(constraints.target)):
        constraints.target[row] = constraints.response[row, i]
    solve_ldl(constraints.compliance, constraints.target)
    for row in range(len(constraints.target)):
        total -= constraints.target[row] * constraints.response[row, i]
    return float(total)


@kernel
def find_levers(
    skeleton: Skeleton, stations: Stations, fit: Fit, frames: Frames, levers: Matrix
) -> None:
    """At each row of `q`, how far a unit of each free coordinate moves the markers, in metres RMS,
    when all the others move to make up for it: 1 / √(JᵀWJ)⁻¹ᵢᵢ. It is 0 in gimbal lock."""
    for frame in range(len(levers)):
        wanted, miss = frames.wanted[frame], frames.misses[frame]
        set_pose(skeleton, fit.kin, frames.times[frame], frames.q[frame])
        measure_fit(skeleton, stations, fit, frames.observed[frame], wanted, miss)
        linearise_fit(skeleton, stations, fit, wanted, miss)
        for i in range(len(fit.step)):
            fit.stiffness[i] = _RIGID if fit.lower[i] == fit.upper[i] else _LEAST_DAMPING
        _factor(fit)
        for i in range(len(fit.step)):
            levers[frame, skeleton.free[i]] = 1 / sqrt(max(_compliance(fit, i), 1.0))
