"""Bridges a jump in a muscle's path, which is a fault of the model's geometry.

Left alone it stretches or slackens the tendon at once, and the jolt throws the joint off its
course. Bridged, the fibre takes it up and the tendon keeps its length.
"""

from brachia.engine.jit import Matrix, Vector, kernel
from brachia.engine.muscles import Hill
from brachia.engine.muscles.hill import fiber_span, spanning_length
from brachia.engine.system import System, Workspace

_SMALLEST_JUMP = 1e-4  # m
_LONGEST_STEP = 2e-4  # s; a jump that error control crosses in a longer one makes no jolt


@kernel
def bridged_length(hill: Hill, fiber_length: float, jump: float) -> float:
    return spanning_length(hill, fiber_span(hill, fiber_length) + jump)


@kernel
def bridge_jumps(
    system: System, work: Workspace, step: float, last: Matrix, fibers: Vector
) -> bool:
    """After a step, move the fibres whose paths jumped in it. Returns whether there were any.

    `last` is [muscle, (path length, path speed, fibre length)] before the step, and is updated.
    """
    bridged = False
    for index, before in enumerate(last):
        hill, load = system.muscles[index].hill, work.loads[index]
        jump = load.length - before[0] - step * (load.speed + before[1]) / 2.0
        if hill.elastic and abs(jump) > _SMALLEST_JUMP and step < _LONGEST_STEP:
            fibers[index], bridged = bridged_length(hill, before[2], jump), True
        before[0], before[1], before[2] = load.length, load.speed, fibers[index]
    return bridged
