"""The saltation at a jump or large kink in a path: the effect of crossing it earlier or later.

The rates of the state are a tangent of the exact motion, which they only shift in time. So what the
smooth linearization lacks to carry them over the step is the effect of an earlier crossing.

A joint that is caught on a jump or kink crosses it without end. Its tangent is then kept on the
surface, as in Filippov's sliding motion, though the chatter itself has no derivative.
"""

from math import ceil, cos, log2, pi, sin, sqrt, tan

from brachia.engine.integrate.stepper import Stepper, tableau_in_use
from brachia.engine.jit import Vector, kernel, shared_kernel
from brachia.engine.linalg.dense import add_scaled, copy, fill, inner
from brachia.engine.muscles import activation_rate
from brachia.engine.sensitivities.paths import (
    CAUGHT,
    JUMP,
    KINK,
    LARGE_KINK,
    LEAST_JUMP,
    is_fixed,
    measure_at,
)
from brachia.engine.sensitivities.probe import MEMORY
from brachia.engine.sensitivities.tangent import push_step
from brachia.engine.sensitivities.tape import Differences, StepEnd, Tape
from brachia.engine.system import System, parts

_RADIUS = 1e-4  # rad; of the circles on which the jump's surface is sought
_HALVINGS = 13
_SLOWEST = 1e-3  # rad/s; time alone can move a path over a jump
_LARGE_KINK = 3e-3  # m/rad; across a smaller one, a muscle's force is about linear
_CAUGHT = 3e-3  # s; a joint that comes back this soon may be caught
_DOUBT = 0.005  # of a gradient


@kernel
def _height(room: Differences, end: StepEnd, path: int, pose: Vector) -> float:
    """Of the measured length, above its tangent plane at `end`."""
    height = room.work.geometry.length[path] - end.lengths[path]
    for i, slope in enumerate(end.gradients[path]):
        height -= slope * (pose[i] - end.pose[i])
    return float(height)


@kernel
def _is_beyond(system: System, tape: Tape, path: int, share: float, i: int, aside: float) -> bool:
    """Past the jump, at a `share` of the step's move, and then `aside` in the pose's entry `i`."""
    room, pose = tape.differences, tape.crossings.point
    copy(room.start.pose, pose)
    add_scaled(pose, share, room.move)
    pose[i] += aside
    measure_at(system, room.work, pose)
    return abs(_height(room, room.end, path, pose)) < abs(_height(room, room.start, path, pose))


@kernel
def _find_normal(system: System, tape: Tape, path: int) -> bool:
    """By bisection, along the step and then round circles. Its product with the move is 1.

    False if the path is only steep, or if it jumps back so soon that the two saltations cancel.
    """
    room, normal = tape.differences, tape.crossings.normals[path]
    distance = sqrt(inner(room.move[: system.nv], room.move)) + _SLOWEST * room.move[system.nv]
    radius = _RADIUS / distance  # in steps
    share, width, before, after = 0.5, 0.5, room.start.lengths[path], room.end.lengths[path]
    for _ in range(_HALVINGS + ceil(-log2(radius))):
        width /= 2.0
        if _is_beyond(system, tape, path, share, 0, 0.0):
            share, after = share - width, room.work.geometry.length[path]
        else:
            share, before = share + width, room.work.geometry.length[path]
    if (
        abs(after - before) < LEAST_JUMP / 2.0
        or _is_beyond(system, tape, path, share - radius, 0, 0.0)
        or not _is_beyond(system, tape, path, share + radius, 0, 0.0)
    ):
        return False
    for i in range(len(normal)):
        angle, width = pi / 2.0, pi / 2.0
        for _ in range(_HALVINGS):
            along, aside, width = share + radius * cos(angle), _RADIUS * sin(angle), width / 2.0
            angle += width if _is_beyond(system, tape, path, along, i, aside) else -width
        normal[i] = -radius / (_RADIUS * tan(angle))
    return True


@kernel
def _is_caught(system: System, stepper: Stepper, tape: Tape, path: int) -> bool:
    """Whether it has just come back over its last crossing, and both sides push it back there."""
    normal, crossed = tape.crossings.normals[path], tape.crossings.times[path]
    before = inner(parts(system, stepper.ends[1]).v, normal)
    after = inner(parts(system, stepper.ends[3]).v, normal)
    is_back = inner(normal, tape.differences.move) < 0.0
    return is_back and stepper.time - crossed < _CAUGHT and before < 0.0 < after


@shared_kernel
def find_saltation(system: System, stepper: Stepper, tape: Tape) -> int:
    """A path that met a large kink in the step, seems to have jumped, or is caught; or -1."""
    events, found = tape.differences.events, -1
    for path, event in enumerate(events):
        residual = tape.differences.residuals[path]
        is_large = inner(residual, residual) > _LARGE_KINK**2
        if is_large and event != JUMP and is_fixed(tape.differences, path):
            events[path] = LARGE_KINK  # at whatever angle it was crossed
        if events[path] >= KINK and _is_caught(system, stepper, tape, path):
            events[path] = CAUGHT
        if events[path] >= LARGE_KINK and (found < 0 or events[path] > events[found]):
            found = path
    return found


@shared_kernel
def note_crossings(stepper: Stepper, tape: Tape) -> None:
    """Once the step is accepted."""
    room, crossings = tape.differences, tape.crossings
    for path, event in enumerate(room.events):
        normal = crossings.normals[path]
        if event >= KINK:
            crossings.times[path] = stepper.time
        if KINK <= event < JUMP:
            copy(room.residuals[path], normal[: len(normal) - 1])
            normal[len(normal) - 1] = 0.0
        if event >= KINK and event != JUMP:
            across = inner(normal, room.move)
            for i in range(len(normal)):
                normal[i] /= across


@shared_kernel
def record_saltation(system: System, stepper: Stepper, tape: Tape, index: int, path: int) -> None:
    """For step number `index`, which restarts."""
    flow, nv, normal, size = tape.flow, system.nv, tape.crossings.normals[path], tape.sizes[index]
    event = tape.differences.events[path]
    if event == JUMP and not _find_normal(system, tape, path):
        return
    tape.jumps[index] = 1

    copy(stepper.ends[1], flow.start)
    before = parts(system, stepper.ends[0])
    for i, muscle in enumerate(system.muscles):
        rate = activation_rate(muscle.hill, stepper.controls[muscle.control], before.activation[i])
        parts(system, flow.start).activation[i] = 0.0 if muscle.hill.instant else rate
    push_step(system, tableau_in_use(stepper), tape, flow, index)
    saltation, advance = tape.saltations[index], tape.advances[index]
    copy(stepper.ends[3], saltation)
    add_scaled(saltation, -1.0, flow.end)
    fill(parts(system, saltation).activation, 0.0)

    if event == CAUGHT:  # the time spent on each side is what keeps the joint on the surface
        by_rate = -1.0 / inner(parts(system, saltation).v, normal)
        by_value = by_rate / _CAUGHT
    else:
        by_value, by_rate = size, -size * size / 2.0
    for i in range(nv):
        advance[i], advance[nv + i] = by_value * normal[i], by_rate * normal[i]


@kernel
def is_grazing(system: System, stepper: Stepper, tape: Tape, index: int, path: int) -> bool:
    """Whether the crossing is so slow that the simulation's own error changes its saltation.

    That goes as 1 / v, for the speed v across the surface. Under an acceleration a, an error e in
    the pose changes v by a · e / v. It grows from nothing at the start to about the tolerance.
    Here the unit of distance is the step's move, so v = 1 / size.
    """
    normal, size = tape.crossings.normals[path][: system.nv], tape.sizes[index]
    acceleration = inner(parts(system, stepper.ends[1]).v, normal)
    jump = inner(parts(system, tape.saltations[index]).v, normal)
    share = min(abs(jump) * size * MEMORY, 1.0)  # of the gradient that is this saltation's
    elapsed = 0.0
    for earlier in tape.sizes[:index]:
        elapsed += earlier
    error = stepper.tolerance * min(elapsed / MEMORY, 1.0) * sqrt(inner(normal, normal))
    return bool(share * abs(acceleration) * error * size * size > _DOUBT)
