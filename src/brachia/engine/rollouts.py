"""Many simulations under held controls."""

from typing import NamedTuple

from brachia.engine.jit import Tensor, Vector, kernel
from brachia.engine.states import begin, record
from brachia.engine.stepper import DONE, LOOP_OPEN, PAUSED, Stepper, advance
from brachia.engine.system import System


class Place(NamedTuple):
    """How far a batch has come: the rows before `row` of rollout `sample` are written."""

    status: int
    sample: int
    row: int
    time: float


@kernel
def roll_out(
    system: System,
    stepper: Stepper,
    times: Vector,
    controls: Tensor,
    states: Tensor,
    sample: int,
    row: int,
    budget: int,
) -> Place:
    """Fill in each rollout's states[sample, row] from its first, for about `budget` steps.

    Each row of controls is held until the next time. Start at row 0, and after a pause go on from
    the place returned.
    """
    stepper.budget = budget
    while sample < len(states):
        if row == 0:
            if not begin(system, stepper, times[0], states[sample, 0]):
                return Place(LOOP_OPEN, sample, row, times[0])
            record(system, stepper, states[sample, 0])
            row = 1
        while row < len(times):
            held, status = controls[sample, row - 1], PAUSED
            if stepper.budget > 0:
                status = advance(system, stepper, times[row - 1], times[row], held, held)
            if status != DONE:
                return Place(status, sample, row, stepper.time)
            record(system, stepper, states[sample, row])
            row += 1
        sample, row = sample + 1, 0
    return Place(DONE, sample, row, stepper.time)
