"""Error control for sensitivities, which can change fast while the state does not.

A random change of the start and the controls, the *probe*, is carried along the simulation. Its
error, as a share of its size, is about that of a gradient.
"""

from math import sqrt

from brachia.engine.integrate.stepper import Stepper, tableau_in_use
from brachia.engine.integrate.tableau import STAGES
from brachia.engine.jit import Vector, kernel, shared_kernel
from brachia.engine.linalg.dense import add_scaled, copy, fill, inner
from brachia.engine.sensitivities.paths import BEND
from brachia.engine.sensitivities.tangent import push_step
from brachia.engine.sensitivities.tape import VELOCITY_BY_FIBER, Tape
from brachia.engine.system import System, parts

_START = 0.01  # rad; the controls change by 1, which soon moves an arm as far
_ACCELERATION = 100.0  # rad/s²; about what a muscle gives
MEMORY = 0.1  # s; about how long muscles let a disturbance last

# Factors on the kinds of error, found by comparing gradients with converged ones. Roughness shows
# a slope that jumps within a step, as a fibre's does where it stops or turns round.
_ROUGHNESS, _FIBER, _SKELETON, _BEND = 3.0, 1.5, 0.03, 3.0


@shared_kernel
def start_probe(system: System, tape: Tape, is_settled: bool) -> None:
    """A simulation that goes on from another `is_settled`: its tendons are not changed at once."""
    probe, random, nv = tape.probe.start, tape.random[len(tape.random) - 1], system.nv
    for i, weight in enumerate(system.error_weight):
        probe[i] = 0.0 if i < 2 * nv else _START * random[i] / (weight if weight else 1.0)
    for column, slope in enumerate(tape.start):  # which keeps to the constraints
        is_speed = column % 2
        if is_speed or not is_settled:
            size = _START / system.error_weight[nv * is_speed]
            add_scaled(probe[: 2 * nv], size * random[len(probe) + column], slope)
    if is_settled:
        fill(parts(system, probe).fiber, 0.0)
    tape.probe_size = 0.0


@kernel
def _scale_controls(system: System, tape: Tape) -> None:
    """From the first record. A strong actuator would swamp the rest of the probe."""
    fill(tape.probe_scales, 1.0)
    for index, control in enumerate(tape.differences.inputs):
        slope = tape.accelerations[0, 2 * system.nv + index]
        tape.probe_scales[control] = _ACCELERATION / max(sqrt(inner(slope, slope)), _ACCELERATION)


@kernel
def _find_interpolation_error(system: System, tape: Tape, force: Vector) -> None:
    """In the probe's force, from knowing some slopes only at the ends of the step."""
    room, probe, nv = tape.differences, tape.probe.end, system.nv
    for j in range(nv):
        total = 0.0
        for i in range(2 * nv):
            total += (room.end.slopes[i, j] - room.start.slopes[i, j]) * probe[i]
        force[j] = _SKELETON * total
    for path, residual in enumerate(room.residuals):
        if room.events[path] == BEND:
            sizes = inner(residual, residual) * inner(room.move[:nv], room.move)
            share = inner(residual, probe) / sqrt(sizes + 1e-30)
            add_scaled(force, _BEND * room.work.loads[path].tension * share, residual)


@kernel
def _find_rate_errors(system: System, stepper: Stepper, tape: Tape, index: int) -> None:
    """In ``tape.base``. Those that the next step would damp do not count (Shampine's filter)."""
    tableau, nv, last = tableau_in_use(stepper), system.nv, STAGES * (index + 1) - 1
    for i in range(len(tape.base)):
        smooth = rough = 0.0
        for stage in range(STAGES):
            smooth += tableau.error[stage] * tape.probe.rates[stage, i]
            rough += tableau.roughness[stage] * tape.probe.rates[stage, i]
        tape.base[i] = abs(smooth) + _ROUGHNESS * abs(rough)
    error, slopes = parts(system, tape.base), tape.accelerations[last]
    force, explicit = tape.spare[0], tape.spare[1]
    _find_interpolation_error(system, tape, force)
    copy(error.v, explicit)
    fill(error.v, 0.0)
    for i in range(nv):
        add_scaled(explicit, force[i], slopes[len(slopes) - nv + i])
    for i in range(nv):
        add_scaled(error.v, explicit[i], tape.implicit[last, i])

    step = tape.sizes[index] * tableau.diagonal
    for i, muscle in enumerate(tape.muscles[last]):
        error.fiber[i] *= _FIBER * (1.0 + step * muscle[VELOCITY_BY_FIBER])


@shared_kernel
def probe_error(system: System, stepper: Stepper, tape: Tape, index: int, row: int) -> float:
    """Carry the probe over step number `index`, which follows `row`. Returns its relative error."""
    probe, size = tape.probe, tape.sizes[index]
    if not index:
        _scale_controls(system, tape)
    for i, acts in enumerate(tape.acting[index]):
        probe.controls[i] = acts * tape.probe_scales[i] * tape.random[row, i]
    push_step(system, tableau_in_use(stepper), tape, probe, index)
    _find_rate_errors(system, stepper, tape, index)
    errors = squares = 0.0
    for i, weight in enumerate(system.error_weight):
        errors += (weight * tape.base[i]) ** 2
        squares += (weight * probe.end[i]) ** 2 if i < 2 * system.nv else 0.0
    tape.probe_size = max(sqrt(squares), tape.probe_size / (1.0 + size / MEMORY))
    return float(size * sqrt(errors) / (tape.probe_size + 1e-30))


@kernel
def advance_probe(tape: Tape, index: int) -> None:
    """Once step number `index` is accepted."""
    probe = tape.probe
    copy(probe.end, probe.start)
    copy(probe.rates[STAGES - 1], probe.rates[0])
    if tape.jumps[index]:
        add_scaled(probe.start, inner(tape.advances[index], probe.end), tape.saltations[index])
