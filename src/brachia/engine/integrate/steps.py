"""One step of the integrator, with error control. Near a gimbal's pole it is taken in a chart."""

from math import inf, sqrt

from brachia.engine.integrate.bridging import bridge_jumps
from brachia.engine.integrate.controls import ControlKnots, activate_muscles, set_controls
from brachia.engine.integrate.equations import spring_resistance
from brachia.engine.integrate.sliding import catch_joint, longest_step, slide, withheld_acceleration
from brachia.engine.integrate.step_size import (
    CUT_SHORT,
    allowed_step,
    end_of_step,
    resize_step,
    suspect_event,
)
from brachia.engine.integrate.stepper import (
    DIVERGED,
    MOST_SHORT_STEPS,
    OK,
    SHORTEST_STEP,
    SPEED_ERROR_WEIGHT,
    STALLED,
    Stepper,
    solve_stage,
    tableau_in_use,
)
from brachia.engine.integrate.tableau import STAGES
from brachia.engine.jit import kernel, shared_kernel
from brachia.engine.linalg.dense import add_scaled, copy, inner, ldl_square
from brachia.engine.multibody.constraints import least_shift, project_rates
from brachia.engine.multibody.gimbals import (
    STATE_CLEARANCE,
    Motion,
    center_charts,
    change_to_charts,
    to_angles,
    to_charts,
)
from brachia.engine.paths.layout import NOWHERE
from brachia.engine.system import State, System, Workspace, parts

_EVENT_ERROR = 3.0  # tolerances; a step that fails by more may have met an event
_RINGING_PHASE = 0.5  # rad in a step
_LIGHT_DAMPING = 0.4  # of the critical


@kernel
def _refresh(system: System, stepper: Stepper, knots: ControlKnots) -> bool:
    """Bring the first row of rates up to date with the controls, which may have jumped."""
    controls, changed = stepper.work.controls, 0
    set_controls(system, knots, max(stepper.time, knots.times[0]), controls)
    for i in range(len(controls)):
        changed += controls[i] != stepper.controls[i]
    for muscle in system.muscles:  # activation lags, so such a jump changes no force at once
        if not muscle.hill.instant:
            changed -= controls[muscle.control] != stepper.controls[muscle.control]
    copy(controls, stepper.controls)
    if stepper.stale or changed or len(system.forces.lags):
        stepper.stale = False
        copy(stepper.state, stepper.base)
        return solve_stage(system, stepper, stepper.time, 0.0, stepper.rates[0])
    return True


@kernel
def _prepare_stage(system: System, stepper: Stepper, stage: int, step: float) -> None:
    """The stage's explicit part, and a guess at its rates."""
    tableau, rates = tableau_in_use(stepper), stepper.rates[stage]
    weights, guess = tableau.weights[stage], tableau.guess[stage]
    for i in range(len(rates)):
        change = rate = 0.0
        for earlier in range(STAGES - 1):  # a fixed count, which the compiler unrolls
            known = stepper.rates[earlier, i] if earlier < stage else 0.0
            change, rate = change + weights[earlier] * known, rate + guess[earlier] * known
        stepper.base[i], rates[i] = stepper.state[i] + step * change, rate
    copy(stepper.activations[stage], parts(system, stepper.base).activation)
    if stage == 1:
        add_scaled(parts(system, rates).v, step * tableau.nodes[1], stepper.jerk)


@kernel
def _step_error(system: System, stepper: Stepper, step: float) -> float:
    """As a fraction of the tolerance."""
    total, tableau = 0.0, tableau_in_use(stepper)
    for i in range(len(stepper.state)):
        error = roughness = 0.0
        for stage in range(STAGES):
            error += tableau.error[stage] * stepper.rates[stage, i]
            roughness += tableau.roughness[stage] * stepper.rates[stage, i]
        total += (error * error + roughness * roughness) * system.error_weight[i] ** 2
    state, rates = parts(system, stepper.state), parts(system, stepper.rates[STAGES - 1])
    withheld = withheld_acceleration(system, stepper.work, stepper.catches, state, rates)
    return step * (sqrt(total) + SPEED_ERROR_WEIGHT * withheld) / stepper.tolerance


@kernel
def _rings(system: System, work: Workspace, step: float, diagonal: float) -> bool:
    """Whether the last Newton correction was a spring's vibration, quick and lightly damped."""
    mode, implicit = work.force[: system.nv], diagonal * step
    stiffness, mass = spring_resistance(system, work, mode), 0.0
    if not stiffness > 0.0:
        return False
    for i in range(system.nv):
        mass += mode[i] * inner(mode, work.dyn.mass[i])
    damping = (ldl_square(work.constraints.matrix, mode) - mass) / implicit - implicit * stiffness
    is_quick = step * step * stiffness > _RINGING_PHASE**2 * mass
    return is_quick and damping < 2.0 * _LIGHT_DAMPING * sqrt(stiffness * mass)


@kernel
def _try_step(system: System, stepper: Stepper, knots: ControlKnots, end: float) -> float:
    """Solve every stage. Returns the error, which is infinite if one did not converge."""
    stepper.l_stable = stepper.rings
    tableau, step = tableau_in_use(stepper), end - stepper.time
    time, knot, earlier = stepper.time, stepper.knot, parts(system, stepper.state).activation
    for stage in tableau.in_time_order[1:]:
        activations, until = stepper.activations[stage], end - step * (1.0 - tableau.nodes[stage])
        copy(earlier, activations)
        knot = activate_muscles(system, knots, knot, time, until, stepper.tolerance, activations)
        time, earlier = until, activations

    stepper.contraction = min(1.4 * max(stepper.contraction, 1e-4), 1.0)  # to be measured anew
    for stage in range(1, STAGES):
        time = end - step * (1.0 - tableau.nodes[stage])
        set_controls(system, knots, time, stepper.work.controls)
        _prepare_stage(system, stepper, stage, step)
        if not solve_stage(system, stepper, time, step * tableau.diagonal, stepper.rates[stage]):
            stepper.contraction = 1.0
            return inf
    stepper.rings = _rings(system, stepper.work, step, tableau.diagonal)
    return _step_error(system, stepper, step)


@kernel
def _accept(system: System, stepper: Stepper, step: float) -> None:
    """Move to the last stage."""
    state, ends = stepper.state, stepper.ends
    first, last = stepper.rates[0], stepper.rates[STAGES - 1]
    span = max(step, CUT_SHORT * stepper.step)  # a jump in force is no trend to extrapolate
    for i in range(system.nv):
        stepper.jerk[i] = (parts(system, last).v[i] - parts(system, first).v[i]) / span
    implicit = step * tableau_in_use(stepper).diagonal
    for i in range(len(state)):
        ends[0, i], ends[1, i] = state[i], first[i]
        state[i] = ends[2, i] = stepper.base[i] + implicit * last[i]
        first[i] = ends[3, i] = last[i]
    copy(stepper.work.controls, stepper.controls)


@kernel
def _bridge(system: System, stepper: Stepper, knots: ControlKnots, step: float) -> bool:
    """Bridge any jumps in the last step. Returns whether the rates could then be found."""
    fibers = parts(system, stepper.state).fiber
    stepper.stale = bridge_jumps(system, stepper.work, step, stepper.last_paths, fibers)
    return not stepper.stale or _refresh(system, stepper, knots)


@kernel
def _slide(system: System, stepper: Stepper, step: float) -> None:
    """Hold or let go of caught joints."""
    work, catches, event = stepper.work, stepper.catches, stepper.event
    state, rates = parts(system, stepper.state), parts(system, stepper.rates[0])
    stepper.stale = slide(system, work, catches, state, rates, step)
    if event.crossed != NOWHERE:
        stepper.stale |= catch_joint(system, work, catches, event, state, stepper.tolerance)
    stepper.step = min(stepper.step, longest_step(catches, stepper.tolerance))


@kernel
def _close_loops(work: Workspace, state: State) -> None:
    constraints = work.constraints
    for row, gradient in enumerate(constraints.jacobian):
        constraints.target[row] = -constraints.residual[row] - inner(work.drift, gradient)
    add_scaled(state.q, 1.0, least_shift(constraints))
    project_rates(constraints, state.v)


@shared_kernel
def take_step(system: System, stepper: Stepper, knots: ControlKnots) -> int:
    """Move on by one step towards the last knot, and return the status."""
    state, rates = parts(system, stepper.state), parts(system, stepper.rates[0])
    motion = Motion(state.q, state.v, rates.v)
    stepper.charted = center_charts(stepper.charts, state.q)
    if stepper.charted:
        to_charts(stepper.charts, motion)
        change_to_charts(stepper.charts, rates.q)
    start, status = stepper.time, _find_step(system, stepper, knots)
    if stepper.charted:
        stepper.charted = False
        to_angles(stepper.charts, motion, STATE_CLEARANCE)
        copy(state.v, rates.q)
    if status == OK:
        if len(stepper.work.constraints.residual):
            _close_loops(stepper.work, state)
        _slide(system, stepper, stepper.time - start)
    return status


@kernel
def _find_step(system: System, stepper: Stepper, knots: ControlKnots) -> int:
    """Try shorter steps until one will do, and take it."""
    end = knots.times[len(knots.times) - 1]
    is_first = stepper.time <= knots.times[0]
    if is_first:
        stepper.knot, stepper.event.segment = 0, NOWHERE
    if (is_first | stepper.stale) and not _refresh(system, stepper, knots):
        return DIVERGED
    while stepper.short_steps <= MOST_SHORT_STEPS:
        stepper.budget -= 1
        allowed, floor = allowed_step(system, stepper), stepper.floor
        time = end_of_step(system, stepper, allowed, end)
        step = time - stepper.time
        error = _try_step(system, stepper, knots, time)
        resize_step(stepper, step, error)
        if error <= 1.0 or (allowed <= floor and error < inf):
            _accept(system, stepper, step)
            stepper.time = time
            while time < end and knots.times[stepper.knot + 1] <= time:
                stepper.knot += 1
            return OK if _bridge(system, stepper, knots, step) else DIVERGED
        if allowed <= SHORTEST_STEP:
            return DIVERGED
        stepper.event.segment = NOWHERE
        if error > _EVENT_ERROR and allowed > floor:
            suspect_event(system, stepper, time, error)
    return STALLED
