"""One simulation over a table of controls, with a row of states at each of its knots."""

from brachia.engine.dense import copy
from brachia.engine.drive import Drive
from brachia.engine.jit import Indices, Matrix, Vector, kernel
from brachia.engine.rollouts import Place
from brachia.engine.states import begin, record, write_state
from brachia.engine.stepper import DONE, LOOP_OPEN, PAUSED, Stepper, take_step
from brachia.engine.system import System


@kernel
def _interpolate(stepper: Stepper, step: float, s: float, state: Vector) -> None:
    """The cubic with the states and rates at both ends of the last step, at a fraction of it."""
    rise, leaving, arriving = s * s * (3.0 - 2.0 * s), s * (1.0 - s) ** 2, s * s * (s - 1.0)
    before = stepper.before
    for i in range(len(state)):
        bow = step * (leaving * before[1, i] + arriving * stepper.rates[0, i])
        state[i] = before[0, i] + rise * (stepper.state[i] - before[0, i]) + bow


@kernel
def play_table(
    system: System,
    stepper: Stepper,
    times: Vector,
    controls: Matrix,
    activations: Matrix,
    stops: Indices,
    states: Matrix,
    stop: int,
    budget: int,
) -> Place:
    """Fill in `states` from its first row, for about `budget` steps.

    Steps end at the knots in `stops`, and may pass the others. Start at stop 0, and after a pause
    go on from the row returned.
    """
    stepper.budget, free = budget, len(stepper.jerk)
    if stop == 0:
        if not begin(system, stepper, times[0], states[0]):
            return Place(LOOP_OPEN, 0, stop, times[0])
        record(system, stepper, states[0])
        stop = 1
    while stop < len(stops):
        first, last = stops[stop - 1], stops[stop]
        knots = slice(first, last + 1)
        drive = Drive(times[knots], controls[knots], activations[knots])
        while stepper.time < times[last]:
            if stepper.budget <= 0:
                return Place(PAUSED, 0, stop, stepper.time)
            start = stepper.time
            row = first + 1 + (stepper.knot if start > times[first] else 0)
            status = take_step(system, stepper, drive)
            if status != DONE:
                return Place(status, 0, stop, stepper.time)
            step, state = stepper.time - start, stepper.base
            while row < last and times[row] <= stepper.time:
                _interpolate(stepper, step, (times[row] - start) / step, state)
                copy(activations[row], state[2 * free : 2 * free + len(system.muscles)])
                write_state(system, stepper.work, times[row], state, states[row])
                row += 1
        record(system, stepper, states[last])
        stop += 1
    return Place(DONE, 0, stop, stepper.time)
