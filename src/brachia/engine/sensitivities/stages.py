"""Linearizes the stages of the step just taken."""

from brachia.engine.integrate.equations import form_newton_matrix, realize_bodies
from brachia.engine.integrate.stepper import Stepper, tableau_in_use
from brachia.engine.integrate.tableau import STAGES
from brachia.engine.jit import kernel, shared_kernel
from brachia.engine.linalg.dense import add_scaled, copy, fill, inner
from brachia.engine.linalg.inverse import invert
from brachia.engine.multibody.constraints import factor_kkt, solve_kkt
from brachia.engine.multibody.dynamics import composite_rigid_body
from brachia.engine.multibody.forces import cord_tension, prescribed_control
from brachia.engine.muscles.hill import clamp
from brachia.engine.sensitivities.muscles import (
    Fiber,
    activation_slopes,
    linearize_elastic,
    linearize_rigid,
)
from brachia.engine.sensitivities.paths import (
    KINK,
    SLIGHT_KINK,
    add_kink,
    add_pull,
    interpolate_path,
)
from brachia.engine.sensitivities.skeleton import difference_skeleton
from brachia.engine.sensitivities.tape import (
    ACTIVATION_BY_EXCITATION,
    ACTIVATION_BY_START,
    ROUNDING,
    Tape,
)
from brachia.engine.system import System, parts

_MIDDLE = 2  # the stage nearest the middle of a step
_SPREAD = 0.3  # of a velocity's change over the step


@shared_kernel
def realize_stage(system: System, stepper: Stepper, tape: Tape, record: int) -> None:
    """Realize the stage's state, linearize its muscles, and factor its mass matrix."""
    room, tableau = tape.differences, tableau_in_use(stepper)
    ends, stage = stepper.ends, record % STAGES
    work, state, size = room.work, parts(system, room.state), tape.sizes[record // STAGES]
    share, step = tableau.nodes[stage], size * tableau.weights[stage, stage]
    copy(ends[0], room.state)
    for earlier in range(stage + 1):
        rates = stepper.rates[earlier] if earlier else ends[1]
        add_scaled(room.state, size * tableau.weights[stage, earlier], rates)
    if stage:
        copy(stepper.activations[stage], state.activation)
    rate, first, last = parts(system, rates), parts(system, ends[1]), parts(system, ends[3])
    for i in range(system.nv):
        work.kin.value[i], work.kin.rate[i] = state.q[i], state.v[i]
        work.kin.acceleration[i] = rate.v[i]
    work.kin.value[system.nv] = stepper.time - size * (1.0 - share)
    for index, lag in enumerate(system.forces.lags):
        work.controls[lag.control] = state.lagged[index]
    realize_bodies(system, work)
    composite_rigid_body(system.skeleton, work.kin, work.dyn)

    for index, muscle in enumerate(system.muscles):
        interpolate_path(room, index, share)
        hill, load, slopes = muscle.hill, work.loads[index], tape.muscles[record, index]
        activation = work.controls[muscle.control] if hill.instant else state.activation[index]
        gradient = work.geometry.gradient[index]
        if hill.elastic:
            spread = abs(last.fiber[index] - first.fiber[index]) * _SPREAD
            fiber = Fiber(activation, state.fiber[index], rate.fiber[index], step, spread)
            linearize_elastic(hill, fiber, load, slopes)
        else:
            spread = abs(inner(last.q, gradient) - inner(first.q, gradient)) * _SPREAD
            linearize_rigid(hill, Fiber(activation, 0.0, 0.0, step, spread), load, slopes)
        copy(gradient, tape.gradients[record, index])
    for index, cord in enumerate(system.cords):
        interpolate_path(room, len(system.muscles) + index, share)
        load = work.loads[len(system.muscles) + index]
        load.tension, load.stiffness, load.damping = cord_tension(
            cord, work.controls, load.length, load.speed
        )
    form_newton_matrix(system, work, 0.0)
    factor_kkt(work.constraints)


@shared_kernel
def solve_slopes(system: System, stepper: Stepper, tape: Tape, record: int) -> None:
    """The accelerations' slopes at the realized stage."""
    room, nv, slopes = tape.differences, system.nv, tape.accelerations[record]
    constraints, causes, stage = room.work.constraints, len(slopes) - nv, record % STAGES
    share, weights = tableau_in_use(stepper).nodes[stage], tableau_in_use(stepper).weights
    step = tape.sizes[record // STAGES] * weights[stage, stage]
    for cause in range(causes):
        first, last = room.start.slopes[cause], room.end.slopes[cause]
        for i in range(nv):
            slopes[cause, i] = first[i] + share * (last[i] - first[i])
    for path, event in enumerate(room.events):
        add_pull(room, path, share, slopes)
        if SLIGHT_KINK <= event <= KINK and stage == _MIDDLE:
            add_kink(room, path, 1.0 / weights[STAGES - 1, stage], slopes)

    for cause, slope in enumerate(slopes):
        if cause < causes:
            first, last = room.start.slopes[cause][nv:], room.end.slopes[cause][nv:]
            for row in range(len(first)):
                constraints.target[row] = first[row] + share * (last[row] - first[row])
        else:
            fill(slope, 0.0)
            fill(constraints.target, 0.0)
            slope[cause - causes] = 1.0
        solve_kkt(constraints, slope)
    for j in range(nv):
        for i in range(nv):
            tape.newton[j, i] = (i == j) - step * (slopes[nv + j, i] + step * slopes[j, i])
    invert(tape.newton, tape.implicit[record])


@kernel
def _control_at(system: System, stepper: Stepper, control: int, time: float) -> float:
    """With what the model's own controllers add, and before it is clamped."""
    given = stepper.interval.controls[0, control]
    return float(given + prescribed_control(system.forces, control, time))


@kernel
def _linearize_activations(system: System, stepper: Stepper, tape: Tape, index: int) -> None:
    """Each stage's activations, with those at the step's start and with the excitations."""
    tableau, size = tableau_in_use(stepper), tape.sizes[index]
    for i, muscle in enumerate(system.muscles):
        hill, control = muscle.hill, muscle.control
        before, passed = parts(system, stepper.ends[0]).activation[i], 0.0
        by_start, by_excitation = (0.0, 1.0) if hill.instant else (1.0, 0.0)
        for stage in tableau.in_time_order:
            if stage and not hill.instant:
                after, share = stepper.activations[stage, i], tableau.nodes[stage]
                time = stepper.time - size * (1.0 - (passed + share) / 2.0)
                given = _control_at(system, stepper, control, time)
                excitation = clamp(given, system.min_control[control], system.max_control[control])
                kept, gained = activation_slopes(
                    hill, (before + after) / 2.0, excitation, size * (share - passed)
                )
                by_start, by_excitation = kept * by_start, kept * by_excitation + gained
                before, passed = after, share
            slopes = tape.muscles[STAGES * index + stage, i]
            slopes[ACTIVATION_BY_START], slopes[ACTIVATION_BY_EXCITATION] = by_start, by_excitation


@shared_kernel
def linearize_step(system: System, stepper: Stepper, tape: Tape, index: int) -> None:
    """Record the step that has just been taken as number `index`, once its paths are followed."""
    room, first = tape.differences, STAGES * index
    copy(stepper.controls, room.work.controls)
    for i in range(len(tape.acting[index])):
        control = _control_at(system, stepper, i, stepper.time - tape.sizes[index] / 2.0)
        least, most = system.min_control[i] - ROUNDING, system.max_control[i] + ROUNDING
        tape.acting[index, i] = least <= control <= most
    _linearize_activations(system, stepper, tape, index)
    if tape.restarts[index]:
        realize_stage(system, stepper, tape, first)
        difference_skeleton(system, room, room.start.slopes)
        solve_slopes(system, stepper, tape, first)
    for stage in range(STAGES - 1, 0, -1):
        realize_stage(system, stepper, tape, first + stage)
        if stage == STAGES - 1:
            difference_skeleton(system, room, room.end.slopes)
        solve_slopes(system, stepper, tape, first + stage)
