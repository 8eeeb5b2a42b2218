"""Makes the room that derivatives are worked out in."""

from dataclasses import replace

import numpy as np

from brachia.arrays import Floats
from brachia.engine.integrate.stepper import Stepper
from brachia.engine.integrate.tableau import STAGES
from brachia.engine.packing.system import new_stepper, new_workspace
from brachia.engine.sensitivities.tape import (
    MUSCLE_SLOPES,
    Crossings,
    Differences,
    StepEnd,
    Tangent,
    Tape,
)
from brachia.engine.system import System

MOST_ROWS = 100
"""After the first, on one tape."""

_LIKENESS = 0.7


def new_single_stepper(system: System, accuracy: float, taped: bool) -> Stepper:
    """One that pauses after every step. For a tape it keeps to the model's own angles, and lets a
    joint that is caught on a jump chatter.
    """
    stepper = replace(new_stepper(system, accuracy), steps_between_pauses=1)
    return replace(stepper, charts=[], catches=stepper.catches[:0]) if taped else stepper


def _wandering_signs(width: int) -> Floats:
    """Each row but the last is like the one before.

    A control's first effect is in its own gradient alone, so it matters less than the errors that
    add up as effects are carried on. Independent rows would be nothing but first effects.
    """
    rows = np.random.default_rng(0).choice([-1.0, 1.0], (MOST_ROWS + 1, width))
    for row in range(1, MOST_ROWS):
        rows[row] = _LIKENESS * rows[row - 1] + np.sqrt(1.0 - _LIKENESS**2) * rows[row]
    return rows


def new_tape(system: System, steps: int) -> Tape:
    """With room for that many of the stepper's steps."""
    work, nv, muscles = new_workspace(system), system.nv, len(system.muscles)
    size, columns = len(system.error_weight), 2 * len(system.skeleton.coordinates)
    controls = range(len(system.min_control) - len(system.skeleton.coordinates))
    inputs = np.setdiff1d(controls, [muscle.control for muscle in system.muscles]).astype(np.int64)
    causes, loops, records = 2 * nv + len(inputs), len(work.constraints.residual), STAGES * steps

    paths, widest = len(work.loads), max(size + columns, len(controls))

    def new_end() -> StepEnd:
        return StepEnd(
            pose=np.zeros(nv + 1),
            lengths=np.zeros(paths),
            gradients=np.zeros((paths, nv + 1)),
            hessians=np.zeros((paths, nv, nv + 1)),
            slopes=np.zeros((causes, nv + loops)),
        )

    def new_tangent() -> Tangent:
        return Tangent(
            controls=np.zeros(len(controls)),
            start=np.zeros(size),
            rates=np.zeros((STAGES, size)),
            end=np.zeros(size),
        )

    return Tape(
        differences=Differences(
            work=work,
            inputs=inputs,
            state=np.zeros(size),
            move=np.zeros(nv + 1),
            residuals=np.zeros((paths, nv)),
            events=np.zeros(paths, np.int64),
            multipliers=np.zeros(loops),
            balance=np.zeros(nv + loops),
            gradients=np.zeros((paths, nv + 1)),
            lengths=np.zeros(paths),
            start=new_end(),
            end=new_end(),
        ),
        crossings=Crossings(
            times=np.zeros(paths),
            normals=np.zeros((paths, nv + 1)),
            point=np.zeros(nv + 1),
        ),
        newton=np.zeros((nv, nv)),
        sizes=np.zeros(steps),
        restarts=np.zeros(steps, np.int64),
        l_stable=np.zeros(steps, np.int64),
        acting=np.zeros((steps, len(controls))),
        accelerations=np.zeros((records, causes + nv, nv)),
        implicit=np.zeros((records, nv, nv)),
        gradients=np.zeros((records, muscles, nv)),
        muscles=np.zeros((records, muscles, MUSCLE_SLOPES)),
        jumps=np.zeros(steps, np.int64),
        saltations=np.zeros((steps, size)),
        advances=np.zeros((steps, 2 * nv)),
        steps_before=np.zeros(MOST_ROWS + 1, np.int64),
        coordinates=np.zeros((MOST_ROWS + 1, 2 * nv, columns)),
        fibers=np.zeros((MOST_ROWS + 1, muscles, 2)),
        start=np.zeros((columns, 2 * nv)),
        row=np.zeros(columns),
        probe=new_tangent(),
        probe_scales=np.zeros(len(controls)),
        random=_wandering_signs(widest),
        flow=new_tangent(),
        adjoint=np.zeros(size),
        rate_adjoints=np.zeros((STAGES, size)),
        base=np.zeros(size),
        spare=np.zeros((3, nv)),
    )
