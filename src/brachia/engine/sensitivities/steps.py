"""Puts each of the stepper's steps on the tape, or has it taken again in shorter ones."""

from math import inf, sqrt

from brachia.engine.integrate.stepper import FIRST_STEP, Stepper
from brachia.engine.jit import Vector, kernel, shared_kernel
from brachia.engine.linalg.dense import fill
from brachia.engine.multibody.gimbals import pole_distance
from brachia.engine.sensitivities.crossings import (
    find_saltation,
    is_grazing,
    note_crossings,
    record_saltation,
)
from brachia.engine.sensitivities.paths import (
    CAUGHT,
    LEAST_KINK,
    Precision,
    copy_paths,
    difference_paths,
    end_becomes_start,
    follow_step,
)
from brachia.engine.sensitivities.probe import advance_probe, probe_error, start_probe
from brachia.engine.sensitivities.rows import linearize_reset, linearize_row
from brachia.engine.sensitivities.stages import linearize_step
from brachia.engine.sensitivities.tape import AT_POLE, GRAZING, NO_TROUBLE, ROUNDING, Tape
from brachia.engine.system import System

# These hold at the stepper's usual tolerance, and grow with the root of it.
_USUAL_TOLERANCE = 2e-6
_PROBE_TOLERANCE = 1e-4
_FINE_STEP = 6e-5  # s; a step this short is not taken again
_PRESCRIBED_STEP = 1e-3  # s
_REACH, _MISFIT = 0.005, 6e-4  # as in `Precision`

_JUMP_SHARE = 0.3  # of the finest step, in which a jump must be crossed
_ROUGH_REACH, _ROUGH_SHARPNESS = 0.02, 2.0  # as in `Precision`
_RETAKEN = 3.0  # tolerances; a step with less error only shortens the next
_NEAR_POLE = 0.01  # rad


@shared_kernel
def start_tape(system: System, stepper: Stepper, tape: Tape, row: Vector) -> None:
    """For a stepper that has just been reset to `row`, and given its first step size."""
    room = tape.differences
    copy_paths(stepper.work, room.start)
    difference_paths(system, room, room.start)
    linearize_reset(system, stepper, tape, row)
    linearize_row(system, stepper, tape, 0)
    start_probe(system, tape, abs(stepper.step / FIRST_STEP - 1.0) > ROUNDING)
    fill(tape.crossings.times, -inf)
    tape.trouble = NO_TROUBLE


@kernel
def _note_trouble(system: System, stepper: Stepper, tape: Tape, index: int, path: int) -> None:
    trouble = NO_TROUBLE
    if path >= 0 and tape.differences.events[path] == CAUGHT:
        trouble = path
    elif tape.jumps[index] and is_grazing(system, stepper, tape, index, path):
        trouble = GRAZING
    for gimbal in system.gimbals:
        if gimbal.charted and abs(pole_distance(gimbal, stepper.state)) < _NEAR_POLE:
            trouble = AT_POLE
    if trouble != NO_TROUBLE and tape.trouble in (NO_TROUBLE, GRAZING):
        tape.trouble, tape.trouble_time = trouble, stepper.time


@shared_kernel
def tape_step(system: System, stepper: Stepper, tape: Tape, index: int, row: int) -> bool:
    """Record the step just taken, which follows `row`, and limit the next.

    Returns False if it must be taken again.
    """
    room, size = tape.differences, tape.sizes[index]
    scale = sqrt(stepper.tolerance / _USUAL_TOLERANCE)
    finest = _FINE_STEP * scale
    copy_paths(stepper.work, room.end)
    follow_step(system, room, Precision(_REACH * scale, _MISFIT * scale, 0.0, stepper.tolerance))
    path, tape.jumps[index] = find_saltation(system, stepper, tape), 0
    if path >= 0 and size > _JUMP_SHARE * finest:
        stepper.step = size / 3.0
        return False
    tape.restarts[index] |= path >= 0
    linearize_step(system, stepper, tape, index)

    error = probe_error(system, stepper, tape, index, row) / (_PROBE_TOLERANCE * scale)
    longest = max(size * max((error + 1e-30) ** (-1 / 3), 0.3), finest / 2.0)
    if len(system.forces.prescribed):  # the probe cannot see an excitation pass its activation
        longest = min(longest, _PRESCRIBED_STEP * scale)
    stepper.step = min(stepper.step, longest)
    if error > _RETAKEN and size > finest:
        return False
    note_crossings(stepper, tape)
    if path >= 0:
        record_saltation(system, stepper, tape, index, path)
    _note_trouble(system, stepper, tape, index, path)
    advance_probe(tape, index)
    end_becomes_start(room)
    return True


@shared_kernel
def tape_step_roughly(system: System, stepper: Stepper, tape: Tape, index: int) -> None:
    """With no error control, and no regard to jumps."""
    room, tape.jumps[index] = tape.differences, 0
    copy_paths(stepper.work, room.end)
    noise = LEAST_KINK + stepper.tolerance
    follow_step(system, room, Precision(_ROUGH_REACH, inf, _ROUGH_SHARPNESS, noise))
    linearize_step(system, stepper, tape, index)
    end_becomes_start(room)
