"""Reads a tape backwards. An *adjoint* is the slope of one chosen number with a quantity."""

from brachia.engine.integrate.tableau import STAGES, Tableau
from brachia.engine.jit import Vector, kernel, shared_kernel
from brachia.engine.linalg.dense import add_scaled, copy, fill, inner
from brachia.engine.sensitivities.tape import (
    ACTIVATION_BY_EXCITATION,
    ACTIVATION_BY_START,
    FORCE_BY_ACTIVATION,
    FORCE_BY_FIBER,
    VELOCITY_BY_ACTIVATION,
    VELOCITY_BY_FIBER,
    VELOCITY_BY_LENGTH,
    Tape,
)
from brachia.engine.system import System, parts


@kernel
def _pull_back_stage(
    system: System, tape: Tape, record: int, step: float, controls: Vector
) -> None:
    """From the adjoint of a stage's rates to that of its explicit part, and of the controls.

    The stage has v = base.v + step · rates.v, and q = base.q + step · v. The adjoint of its
    activations, which comes in ``base.activation``, leaves as that of the step's first ones.
    """
    rates = parts(system, tape.rate_adjoints[record % STAGES])
    base, nv = parts(system, tape.base), system.nv
    slopes, gradients = tape.accelerations[record], tape.gradients[record]
    acts = tape.acting[record // STAGES]
    solved, explicit, force = tape.spare[0], tape.spare[1], tape.spare[2]

    fill(base.q, 0.0)
    for index, muscle in enumerate(tape.muscles[record]):
        add_scaled(base.q, rates.fiber[index] * muscle[VELOCITY_BY_LENGTH], gradients[index])
    for i in range(nv):
        solved[i] = rates.v[i] + step * (rates.q[i] + step * base.q[i])
    for i in range(nv):
        explicit[i] = inner(solved, tape.implicit[record, i])
    for i in range(nv):
        base.q[i] += inner(explicit, slopes[i])
        base.v[i] = rates.q[i] + step * base.q[i] + inner(explicit, slopes[nv + i])
        force[i] = inner(explicit, slopes[len(slopes) - nv + i])
    for index, control in enumerate(tape.differences.inputs):
        acting = inner(explicit, slopes[2 * nv + index])
        for which, lag in enumerate(system.forces.lags):
            if lag.control == control:  # it is the activation that acts
                driving = (rates.lagged[which] + step * acting) / (lag.time_constant + step)
                base.lagged[which], acting = acting - driving, driving
        controls[control] += acts[control] * acting

    for index, muscle in enumerate(tape.muscles[record]):
        tension, velocity = -inner(force, gradients[index]), rates.fiber[index]
        base.fiber[index] = tension * muscle[FORCE_BY_FIBER] + velocity * muscle[VELOCITY_BY_FIBER]
        activation = base.activation[index] + tension * muscle[FORCE_BY_ACTIVATION]
        activation += velocity * muscle[VELOCITY_BY_ACTIVATION]
        base.activation[index] = activation * muscle[ACTIVATION_BY_START]
        control = system.muscles[index].control
        controls[control] += acts[control] * activation * muscle[ACTIVATION_BY_EXCITATION]


@shared_kernel
def pull_back_step(
    system: System, tableau: Tableau, tape: Tape, index: int, controls: Vector
) -> None:
    """Carry the adjoints of the state and its rates from the step's end to its start.

    Those of the rates are the first row of `rate_adjoints`. Those of the `controls` are added to.
    """
    size, last, rates = tape.sizes[index], STAGES - 1, tape.rate_adjoints
    adjoint, base = tape.adjoint, tape.base
    if tape.jumps[index]:
        add_scaled(
            adjoint[: 2 * system.nv], inner(adjoint, tape.saltations[index]), tape.advances[index]
        )
    activations = parts(system, base).activation
    copy(parts(system, adjoint).activation, activations)
    fill(parts(system, adjoint).activation, 0.0)
    for i in range(len(adjoint)):
        carried = rates[0, i]
        for stage in range(STAGES):
            rates[stage, i] = size * tableau.weights[last, stage] * adjoint[i]
        rates[last, i] += carried

    for stage in range(last, -tape.restarts[index], -1):
        step = size * tableau.weights[stage, stage]
        _pull_back_stage(system, tape, STAGES * index + stage, step, controls)
        add_scaled(adjoint, 1.0, base)
        for earlier in range(stage):
            add_scaled(rates[earlier], size * tableau.weights[stage, earlier], base)
        fill(activations, 0.0)
    if tape.restarts[index]:
        fill(rates[0], 0.0)
