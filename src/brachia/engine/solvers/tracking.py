"""Chooses controls, an interval at a time, that make a simulation follow a motion.

At each knot: find the load that the motion and the correction of its error will take at the
horizon; find the range of force that each muscle can reach by then; share the load within those
ranges; find the excitations that give those forces; and simulate one interval.
"""

from collections.abc import Sequence
from math import inf

from brachia.engine.integrate.states import reset_stepper
from brachia.engine.integrate.stepper import UNSHARED, Stepper
from brachia.engine.integrate.trajectory import Progress, Trajectory, progress_of, reach_next_row
from brachia.engine.jit import Matrix, Struct, Tensor, Vector, kernel
from brachia.engine.linalg.dense import add_scaled, copy
from brachia.engine.linalg.hermite import hermite
from brachia.engine.muscles import (
    Hill,
    speed_fraction,
    static_gains,
)
from brachia.engine.queries.motion import enter_frame, enter_off_poles
from brachia.engine.solvers.balanced_states import write_balanced_state
from brachia.engine.solvers.feedback import Feedback, compare, correct_aim
from brachia.engine.solvers.force_prediction import (
    LOOKAHEAD,
    ForceRange,
    Horizon,
    excitation_for,
    length_jump,
    past_jump,
    predict_force,
)
from brachia.engine.solvers.lags import bound_lags, lead_lags
from brachia.engine.solvers.qp import POLE_CLEARANCE, offer_path, solve_qp
from brachia.engine.solvers.servo import Servo, adjust_reserves, choose_steps
from brachia.engine.solvers.springs import leave_springs_stiff
from brachia.engine.solvers.static_optimization import Statics, balance_frame, pose_problem
from brachia.engine.system import System, Workspace, parts

_SMALLEST_JUMP = 5e-4  # m
_SETTLING_TIME = 0.06  # s
_GENTLE_RATE = 3.0  # of excitation, per second
_SLACK, _LEAST_GAIN = 1e-5, 1e-3  # maximum forces
_SPARE = 0.3  # of the strongest force
_STRENGTH_MEMORY = 0.045  # s
_TAKE_UP = 0.02  # of excitation


class ForceBounds(Struct):
    """What one muscle can do by the horizon. Its force is ``gain · effort + bias``."""

    horizon: Horizon = Horizon(*[0.0] * len(Horizon._fields))
    forces: ForceRange = ForceRange(0.0, 0.0, 0.0, 0.0)
    settled_time: float = -inf
    """When it will have got over the last jump in its path's length."""
    strength_time: float = -inf
    """When its strongest force was last predicted."""
    gain: float = 0.0
    bias: float = 0.0


class Tracker(Struct):
    stepper: Stepper
    preview: Workspace
    """Apart from the stepper's, so that the simulation is the very one that a replay gives."""
    statics: Statics
    bounds: Sequence[ForceBounds]
    feedback: Feedback
    servo: Servo
    aim: Matrix  # [order, coordinate]
    times: Vector  # [knot]; these three run on to the last knot's horizon
    motion: Tensor  # [knot, order, coordinate]
    controls: Matrix  # [knot, control]; as planned
    knot: int = 0
    """The last that was passed."""
    step: int = 0
    """How many of the servo's steps in its interval have been set."""


@kernel
def start_tracking(system: System, tracker: Tracker, trajectory: Trajectory) -> None:
    """Begin on the motion, with the muscles already bearing its load."""
    work, statics, row = tracker.preview, tracker.statics, trajectory.states[0]
    enter_off_poles(system, work, tracker.times[0], tracker.motion[0], POLE_CLEARANCE)
    if not balance_frame(system, work, statics):
        tracker.stepper.status, tracker.stepper.time = UNSHARED, tracker.times[0]
        return
    for controls in tracker.controls[:LOOKAHEAD]:
        copy(statics.qp.effort, controls)
    copy(statics.qp.effort, trajectory.controls[0])
    trajectory.times[0] = tracker.times[0]
    write_balanced_state(system, work, statics, row)
    reset_stepper(system, tracker.stepper, tracker.times[0], row)


@kernel
def _measure_error(system: System, tracker: Tracker, share: float) -> None:
    """At a `share` of the way through the present interval."""
    knot, stepper, wanted = tracker.knot, tracker.stepper, tracker.feedback.wanted
    span, now, then = (
        tracker.times[1] - tracker.times[0],
        tracker.motion[knot],
        tracker.motion[knot + 1],
    )
    for variable, i in enumerate(system.skeleton.free):
        for order in range(2):
            slopes = span * now[order + 1, i], span * then[order + 1, i]
            wanted[order, variable] = hermite(now[order, i], then[order, i], slopes, share)
        wanted[2, variable] = now[2, i] + share * (then[2, i] - now[2, i])
    compare(tracker.feedback, parts(system, stepper.state), parts(system, stepper.rates[0]).v)


@kernel
def _enter_aim(system: System, tracker: Tracker, knot: int) -> None:
    """Put the preview at the pose, rates and accelerations to ask for at the horizon."""
    feedback, horizon, free = tracker.feedback, knot + LOOKAHEAD, system.skeleton.free
    for order in range(3):
        for variable, index in enumerate(free):
            feedback.aim[order, variable] = tracker.motion[horizon, order, index]
    correct_aim(feedback, tracker.times[horizon] - tracker.times[knot])
    for order in range(3):
        for variable, index in enumerate(free):
            tracker.aim[order, index] = feedback.aim[order, variable]
    enter_frame(system, tracker.preview, tracker.times[horizon], tracker.aim)


@kernel
def _bound_force(hill: Hill, bounds: ForceBounds, time: float, force: float) -> None:
    """Find the forces that the muscle can reach, and the excitations that reach them.

    A slack tendon, or a jump in the path's length, would take a spike of excitation to make up for
    by the horizon. The excitation may then change only slowly, and the other muscles help. While
    its last `force` is far below its strongest, that need not be found anew at every knot.
    """
    if abs(length_jump(bounds.horizon)) > _SMALLEST_JUMP:
        bounds.horizon, bounds.settled_time = past_jump(hill, bounds.horizon), time + _SETTLING_TIME
    horizon = bounds.horizon
    low, high, change = horizon.least, horizon.most, _GENTLE_RATE * horizon.interval
    gentlest, is_settling = min(horizon.excitation + change, high), time < bounds.settled_time
    if is_settling:
        low = max(horizon.excitation - change, low)
    weakest = predict_force(hill, horizon, low)
    if is_settling or weakest < _SLACK * hill.max_force:
        high = gentlest
    strongest = bounds.forces.strongest
    is_spare = max(force, weakest) < _SPARE * strongest and high == bounds.forces.high
    if not (is_spare and time < bounds.strength_time + _STRENGTH_MEMORY):
        strongest, bounds.strength_time = max(predict_force(hill, horizon, high), weakest), time
    bounds.forces = ForceRange(low, high, weakest, strongest)


@kernel
def _offer_muscles(system: System, tracker: Tracker, knot: int) -> None:
    """A muscle's effort is the steady activation that would hold its force."""
    stepper, qp = tracker.stepper, tracker.statics.qp
    state, rates = parts(system, stepper.state), parts(system, stepper.rates[0])
    follows_emg = len(tracker.statics.following.shares) > 0
    for index, muscle in enumerate(system.muscles):
        hill, control, bounds = muscle.hill, muscle.control, tracker.bounds[index]
        now, then = stepper.work.loads[index], tracker.preview.loads[index]
        bounds.horizon = Horizon(
            tracker.times[knot + 1] - tracker.times[knot],
            tracker.controls[knot, control],
            system.min_control[control],
            system.max_control[control],
            state.activation[index],
            state.fiber[index],
            rates.fiber[index],
            now.length,
            now.speed,
            then.length,
            then.speed,
        )
        # Beside muscles that are held to their EMG, any other may be asked for all it has.
        force = inf if follows_emg else tracker.statics.tension[index]
        _bound_force(hill, bounds, tracker.times[knot], force)
        speed = then.speed
        if follows_emg:  # a less active Thelen fibre is slower
            speed /= speed_fraction(hill, state.activation[index])
        gains = static_gains(hill, then.length, speed, tracker.statics.tension[index])
        bounds.gain = max(gains.active, _LEAST_GAIN * hill.max_force)
        bounds.bias = min(gains.passive, bounds.forces.weakest)
        qp.lower[control] = (bounds.forces.weakest - bounds.bias) / bounds.gain
        qp.upper[control] = (bounds.forces.strongest - bounds.bias) / bounds.gain
        offer_path(qp, control, index, bounds.gain, bounds.bias)


@kernel
def _choose_controls(system: System, tracker: Tracker, knot: int) -> bool:
    """Muscles' controls are set at the next knot, and those that act at once at the horizon."""
    qp = tracker.statics.qp
    _enter_aim(system, tracker, knot)
    pose_problem(system, tracker.preview, tracker.statics, knot + LOOKAHEAD)
    wanted = tracker.motion[knot + LOOKAHEAD, 0]
    leave_springs_stiff(system, tracker.preview, wanted, qp.demand[: system.nv])
    _offer_muscles(system, tracker, knot)
    lagged = parts(system, tracker.stepper.state).lagged
    interval = tracker.times[knot + 1] - tracker.times[knot]
    bound_lags(system, qp, interval, tracker.controls[knot], lagged)
    if not solve_qp(qp):
        return False
    copy(qp.effort, tracker.controls[knot + LOOKAHEAD])
    if knot == 0:
        for i in range(len(system.min_control)):
            tracker.controls[1, i] += (qp.effort[i] - tracker.controls[0, i]) / LOOKAHEAD
    lead_lags(system, qp.effort, interval, tracker.controls[knot:], lagged)
    for index, muscle in enumerate(system.muscles):
        bounds = tracker.bounds[index]
        force = bounds.gain * qp.effort[muscle.control] + bounds.bias
        tracker.statics.tension[index] = force
        excitation = excitation_for(muscle.hill, bounds.horizon, force, bounds.forces)
        if _is_slack(muscle.hill, bounds):
            wanted = qp.unclipped[muscle.control] + qp.unclipped_slope[muscle.control]
            excitation = min(max(wanted, _TAKE_UP, bounds.forces.low), bounds.forces.high)
        tracker.controls[knot + 1, muscle.control] = excitation
    return True


@kernel
def _is_slack(hill: Hill, bounds: ForceBounds) -> bool:
    """Whether a muscle could pull at this length, once its fibre had taken up its slack tendon.

    An idle Schutte fibre never shortens, so without excitation it would be lost for good.
    """
    could_pull = bounds.gain > _LEAST_GAIN * hill.max_force
    return hill.elastic and could_pull and bounds.forces.strongest < _SLACK * hill.max_force


@kernel
def _set_next_row(system: System, tracker: Tracker, trajectory: Trajectory) -> None:
    """Its time and controls: the next knot's, or a servo step on the way there."""
    stepper, servo, knot = tracker.stepper, tracker.servo, tracker.knot
    start, end = tracker.times[knot], tracker.times[knot + 1]
    _measure_error(system, tracker, tracker.step / servo.steps)
    if tracker.step == 0:
        if not _choose_controls(system, tracker, knot):
            stepper.status = UNSHARED
        choose_steps(servo, system, stepper, tracker.feedback, end - start)
    if servo.steps > 1:
        adjust_reserves(servo, system, stepper, tracker.feedback, (end - start) / servo.steps)

    tracker.step += 1
    rest, controls = 1.0 - tracker.step / servo.steps, trajectory.controls[stepper.row + 1]
    trajectory.times[stepper.row + 1] = end - rest * (end - start)
    for i in range(len(controls)):
        planned = tracker.controls[knot + 1, i]
        controls[i] = planned - rest * (planned - tracker.controls[knot, i])
    add_scaled(controls[len(controls) - len(servo.reserves) :], 1.0, servo.reserves)
    if tracker.step == servo.steps:
        tracker.knot, tracker.step = knot + 1, 0


@kernel
def track_motion(system: System, tracker: Tracker, trajectory: Trajectory) -> Progress:
    """After `start_tracking`, fill in the rows, until the last knot or until they run out.

    Given a longer copy of the trajectory, it goes on.
    """
    stepper = tracker.stepper
    while reach_next_row(system, stepper, trajectory):
        if tracker.knot + LOOKAHEAD == len(tracker.times):
            break
        _set_next_row(system, tracker, trajectory)
        if stepper.row + 2 == len(trajectory.times):
            break
    return progress_of(stepper)
