"""Chooses controls, an interval at a time, that make a simulation follow a motion.

At each knot: find the load that the motion and the correction of its error will take at the
horizon; find the range of force that each muscle can reach by then; share the load within those
ranges; find the excitations that give those forces; and simulate one interval.
"""

from collections.abc import Sequence
from math import exp

from brachia.engine.dense import copy
from brachia.engine.foresight import LOOKAHEAD, Outlook, excitation_for, foresee_force
from brachia.engine.jit import Matrix, Struct, Tensor, Vector, kernel
from brachia.engine.muscles import fiber_length_under, state_from_fiber_length, static_gains
from brachia.engine.restoring import leave_springs_stiff
from brachia.engine.rollouts import Place
from brachia.engine.sharing import gather_demand, offer_path, share_load
from brachia.engine.states import begin, record, write_skeleton
from brachia.engine.statics import Statics, balance_frame
from brachia.engine.stepper import DONE, LOOP_OPEN, PAUSED, UNSHARED, Stepper, advance
from brachia.engine.surveys import enter_frame
from brachia.engine.system import NO_STATE, System, Workspace

_CORRECTION_RATE = 30.0  # 1/s; errors die away critically damped at this rate


class Reach(Struct):
    """What one muscle can do by the horizon. Its force is ``gain · effort + bias``."""

    outlook: Outlook = Outlook(*[0.0] * len(Outlook._fields))
    weakest: float = 0.0
    strongest: float = 0.0
    gain: float = 0.0
    bias: float = 0.0


class Tracker(Struct):
    stepper: Stepper
    preview: Workspace
    """Apart from the stepper's, so that the simulation is the very one that a replay gives."""
    statics: Statics
    reaches: Sequence[Reach]
    aim: Matrix  # [order, coordinate]
    times: Vector  # [knot]; these three run on to the last knot's horizon
    motion: Tensor  # [knot, order, coordinate]
    controls: Matrix  # [knot, control]
    states: Matrix  # [knot, state name]


@kernel
def _start(system: System, tracker: Tracker) -> bool:
    """Begin on the motion, with the muscles already bearing its load."""
    work, statics, row = tracker.preview, tracker.statics, tracker.states[0]
    enter_frame(system, work, tracker.times[0], tracker.motion[0])
    if not balance_frame(system, work, statics):
        return False
    for controls in tracker.controls[:LOOKAHEAD]:
        copy(statics.sharing.effort, controls)
    write_skeleton(system.skeleton, work.kin, row)
    for index, muscle in enumerate(system.muscles):
        length = work.loads[index].length
        if muscle.activation_column != NO_STATE:
            row[muscle.activation_column] = statics.sharing.effort[muscle.control]
        if muscle.fiber_column != NO_STATE:
            fiber = fiber_length_under(muscle.hill, length, statics.tension[index])
            row[muscle.fiber_column] = state_from_fiber_length(muscle.hill, fiber, length)
    return True


@kernel
def _take_aim(system: System, tracker: Tracker, knot: int) -> None:
    """The pose, rates and accelerations to ask for at the horizon.

    The rates are those that would close the error (Slotine and Li 1987), not those expected.
    Muscles that give the right force at these rates pull the arm towards them by their own damping.
    """
    state, aim, free = tracker.stepper.state, tracker.aim, len(system.skeleton.free)
    now, then = tracker.motion[knot], tracker.motion[knot + LOOKAHEAD]
    horizon, rate = tracker.times[knot + LOOKAHEAD] - tracker.times[knot], _CORRECTION_RATE
    decay = exp(-rate * horizon)
    for variable, index in enumerate(system.skeleton.free):
        error = state[variable] - now[0, index]
        slip = state[free + variable] - now[1, index] + rate * error
        error, slip = decay * (error + horizon * slip), decay * slip
        aim[0, index] = then[0, index] + error
        aim[1, index] = then[1, index] - rate * error
        aim[2, index] = then[2, index] - rate * (2.0 * slip - rate * error)


@kernel
def _offer_muscles(system: System, tracker: Tracker, knot: int) -> None:
    """A muscle's effort is the steady activation that would hold its force."""
    stepper, sharing, count = tracker.stepper, tracker.statics.sharing, len(system.muscles)
    first = len(stepper.state) - 2 * count
    for index, muscle in enumerate(system.muscles):
        hill, control, reach = muscle.hill, muscle.control, tracker.reaches[index]
        now, then = stepper.work.loads[index], tracker.preview.loads[index]
        outlook = reach.outlook = Outlook(
            tracker.times[knot + 1] - tracker.times[knot],
            tracker.controls[knot, control],
            system.min_control[control],
            system.max_control[control],
            stepper.state[first + index],
            stepper.state[first + count + index],
            stepper.rates[0, first + count + index],
            now.length,
            now.speed,
            then.length,
            then.speed,
        )
        reach.weakest = foresee_force(hill, outlook, outlook.least)
        reach.strongest = max(foresee_force(hill, outlook, outlook.most), reach.weakest)
        gains = static_gains(hill, then.length, then.speed, tracker.statics.tension[index])
        reach.gain, reach.bias = max(gains.active, 1e-3 * hill.max_force), gains.passive
        sharing.lower[control] = (reach.weakest - reach.bias) / reach.gain
        sharing.upper[control] = (reach.strongest - reach.bias) / reach.gain
        gradient = tracker.preview.geometry.gradient[index]
        offer_path(sharing, control, gradient, reach.gain, reach.bias)


@kernel
def _choose_controls(system: System, tracker: Tracker, knot: int) -> bool:
    """Muscles' controls are set at the next knot, and those that act at once at the horizon."""
    sharing = tracker.statics.sharing
    _take_aim(system, tracker, knot)
    enter_frame(system, tracker.preview, tracker.times[knot + LOOKAHEAD], tracker.aim)
    gather_demand(system, tracker.preview, sharing)
    wanted = tracker.motion[knot + LOOKAHEAD, 0]
    leave_springs_stiff(system, tracker.preview, wanted, sharing.demand)
    _offer_muscles(system, tracker, knot)
    if not share_load(tracker.preview.closure, sharing):
        return False
    copy(sharing.effort, tracker.controls[knot + LOOKAHEAD])
    if knot == 0:
        for i in range(len(sharing.effort)):
            tracker.controls[1, i] += (sharing.effort[i] - tracker.controls[0, i]) / LOOKAHEAD
    for index, muscle in enumerate(system.muscles):
        reach = tracker.reaches[index]
        force = reach.gain * sharing.effort[muscle.control] + reach.bias
        tracker.statics.tension[index] = force
        tracker.controls[knot + 1, muscle.control] = excitation_for(
            muscle.hill, reach.outlook, force, reach.weakest, reach.strongest
        )
    return True


@kernel
def track_motion(system: System, tracker: Tracker, row: int, budget: int) -> Place:
    """Fill in the controls and states, for about `budget` steps.

    Start at row 0, and after a pause go on from the row returned.
    """
    stepper, times, controls = tracker.stepper, tracker.times, tracker.controls
    stepper.budget = budget
    if row == 0:
        if not _start(system, tracker):
            return Place(UNSHARED, 0, row, times[0])
        if not begin(system, stepper, times[0], tracker.states[0]):
            return Place(LOOP_OPEN, 0, row, times[0])
        row = 1
    while row < len(tracker.states):
        if stepper.budget <= 0:
            return Place(PAUSED, 0, row, stepper.time)
        if stepper.time <= times[row - 1] and not _choose_controls(system, tracker, row - 1):
            return Place(UNSHARED, 0, row, stepper.time)
        status = advance(
            system, stepper, times[row - 1], times[row], controls[row - 1], controls[row]
        )
        if status != DONE:
            return Place(status, 0, row, stepper.time)
        record(system, stepper, tracker.states[row])
        row += 1
    return Place(DONE, 0, row, stepper.time)
