"""Turns what was asked for into a plant, its goals, and a first guess."""

from collections.abc import Mapping
from math import ceil, inf
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from brachia.analysis.motions.motion import Lowpass, constrained_motion, motion_table, smooth_motion
from brachia.analysis.motions.root import with_root_of
from brachia.analysis.motions.tilts import for_simulation
from brachia.analysis.optimal.goals import Goal, HandGoal, joint_goal
from brachia.analysis.optimal.objective import Task
from brachia.analysis.optimal.places import Place, Target, as_target
from brachia.analysis.optimal.plant import Iterate, Plant
from brachia.analysis.optimal.signals import speeds_by_rates
from brachia.analysis.optimal.trunk import with_trunk_following, with_trunk_held
from brachia.analysis.simulation.states import checked_states
from brachia.analysis.verdict.readiness import require_dynamics
from brachia.arrays import Floats
from brachia.engine.integrate.trajectory import Trajectory
from brachia.engine.packing.cache import borrowed
from brachia.engine.packing.solvers.qp import new_statics
from brachia.engine.packing.solvers.tracker import extrapolated
from brachia.engine.packing.system import new_workspace
from brachia.engine.queries.poses import assembled, default_pose
from brachia.engine.solvers.balanced_states import balance_states
from brachia.errors import AnalysisError, InputError, listed
from brachia.model import Model
from brachia.signals.table import Table

LONGEST_STEP = 0.02  # s
SHORTEST_MOVEMENT = 0.05  # s
_RUN_OUT = 0.08  # s
"""A motion is followed this far past its end, or muscles would relax where it does not show."""

_TENDON_LAG = 0.04  # s
"""About how far the activation of a lightly loaded muscle runs ahead of its tendon's force."""

MOST_NUMBERS = 2e8
"""In the stages' Hessians, which take about a quarter of the memory."""

_FEWEST_REACHING, _FEWEST_FOLLOWING = 40, 20
"""Steps. With 30, holding each excitation already adds about 1% to a reach's effort."""

_ON_GRID = 1e-6  # of a step


class Problem(NamedTuple):
    plant: Plant
    task: Task
    guess: Iterate
    notes: tuple[str, ...]
    reference: Table | None = None
    run_out: int = 0
    """How many of the plant's last steps lie past the movement's end."""
    doubts: tuple[str, ...] = ()
    """Why the `reference` should not be trusted."""


class Reach(NamedTuple):
    """The arguments of `optimize` that have these names."""

    start: Place | None
    goal: Place
    duration: float
    hold: float
    via: Mapping[float, Place]
    joints: bool
    hand: str | None
    initial: ArrayLike | None
    dt: float | None


def reaching(model: Model, reach: Reach) -> Problem:
    times, notes = _event_times(reach), tuple[str, ...]()
    start = None if reach.initial is None else checked_states(model, reach.initial, 1)[0]
    if start is not None:
        pose = start[model.layout.q]
    elif reach.start is None:
        pose = assembled(model, default_pose(model))
    else:
        pose = as_target(model, reach.start, reach.joints, reach.hand, None).near
    model, held = with_trunk_held(model, pose)
    targets = [Target(pose, None, None)]
    for place in (*(reach.via[time] for time in sorted(reach.via)), reach.goal):
        targets.append(as_target(model, place, reach.joints, reach.hand, targets[-1].near))

    arrival = _count_steps(reach.duration, times, reach.dt, _FEWEST_REACHING)
    dt = reach.duration / arrival
    plant = _new_plant(model, 0.0, dt, arrival + ceil(reach.hold / dt - _ON_GRID))
    numbers = np.round(times / dt).astype(int)
    if len(set(numbers)) < len(numbers):
        raise InputError(f"waypoints must be at least one step of {dt:g} s apart and from the ends")
    if np.abs(numbers - times / dt).max() > _ON_GRID:
        notes = (f"The waypoints' times were rounded to whole steps of {dt:g} s.",)

    ranges = _ranges(model, pose)
    speeds = np.zeros_like(pose) if start is None else start[model.layout.v]
    poses = np.array([target.near for target in targets])
    frames = _least_jerk(plant, plant.knots[numbers], poses, speeds, ranges)
    guess = _first_guess(plant, frames, start)
    goals = _goals(plant, dict(zip(numbers[1:], targets[1:], strict=True)), frames[1:, 0])
    return Problem(plant, Task(goals, [], ranges, arrival, reach.hand), guess, (*held, *notes))


def following(
    model: Model,
    motion: Table,
    lowpass: Lowpass,
    span: tuple[float | None, float | None],
    dt: float | None,
    hand: str | None,
) -> Problem:
    model, held = with_root_of(model, motion)
    smoothed = smooth_motion(model, motion, lowpass, *span)
    first, last = smoothed.times[[0, -1]].tolist()
    _check_duration(last - first)
    smoothed, notes = constrained_motion(model, for_simulation(smoothed))
    steps = _count_steps(last - first, np.zeros(1), dt, _FEWEST_FOLLOWING)
    model, followed = with_trunk_following(model, smoothed)
    dt = (last - first) / steps
    run_out = round(_RUN_OUT / dt)
    plant = _new_plant(model, first, dt, steps, run_out)
    rows = steps * plant.rows_per_step + 1
    frames = smoothed.at(plant.times[:rows])
    reference = motion_table(model, plant.times[:rows], frames[:, 0])
    beyond = extrapolated(frames[-1], plant.knots[steps + 1 :] - last)
    frames = np.concatenate([frames[:: plant.rows_per_step], beyond])
    guess = _first_guess(plant, frames, None, round(_TENDON_LAG / dt))
    q, rates, _ = frames[1:].swapaxes(0, 1)
    speeds = np.matvec(speeds_by_rates(model, plant.knots[1:], q), rates[:, model.layout.free])
    goal = joint_goal(plant, q, speeds, q, 0)
    task = Task([], [goal], np.full((2, model.layout.nv), [[-inf], [inf]]), steps, hand)
    notes = *motion.notes, *held, *notes, *followed
    return Problem(plant, task, guess, notes, reference, run_out, smoothed.problems)


def _check_duration(duration: float) -> None:
    if not SHORTEST_MOVEMENT <= duration < inf:
        raise InputError(f"a movement lasts at least {SHORTEST_MOVEMENT:g} s, not {duration:g} s")


def _event_times(reach: Reach) -> Floats:
    """Of the start, the waypoints and the arrival."""
    _check_duration(reach.duration)
    if not 0.0 <= reach.hold < inf:
        raise InputError(f"the hold must be 0 s or more, not {reach.hold:g} s")
    if not all(0.0 < time < reach.duration for time in reach.via):
        raise InputError(f"a waypoint's time must lie between 0 and {reach.duration:g} s")
    return np.array([0.0, *sorted(reach.via), reach.duration])


def _count_steps(duration: float, events: Floats, dt: float | None, by_default: int) -> int:
    """The fewest that are short enough, or up to twice as many if the events then fall on them.

    With no `dt`, there are at least `by_default`.
    """
    if dt is None:
        fits = (each for each in (LONGEST_STEP, 0.01) if duration / each + _ON_GRID >= by_default)
        dt = next(fits, duration / by_default)
    if not 1e-3 <= dt <= (longest := min(0.1, duration / 4)):
        raise InputError(f"dt must lie between 0.001 and {longest:g} s, not {dt:g} s")
    fewest = ceil(duration / dt - _ON_GRID)
    for count in range(fewest, fewest + min(fewest, 1000) + 1):
        places = events * count / duration
        if np.abs(places - places.round()).max() < _ON_GRID:
            return count
    return fewest


def _new_plant(model: Model, start: float, dt: float, steps: int, run_out: int = 0) -> Plant:
    layout = model.layout
    most = int(MOST_NUMBERS / (layout.nx + len(model.controlled)) ** 2)
    if steps > most:
        raise InputError(
            f"{model.name!r} can be optimized over {most:,} steps, which is {most * dt:.4g} s, "
            f"not {steps * dt:g} s; choose a shorter part or a longer dt"
        )
    if not (layout.nv and model.controlled):
        raise InputError(f"{model.name!r} needs a free coordinate, and a muscle or actuator")
    if names := [each.name for each in model.controllers]:
        raise InputError(
            f"the controllers of {model.name!r} would add to the controls that are sought; leave "
            f"them out (--leave-out, or model.without): {listed(names)}"
        )
    require_dynamics(model, start, start + steps * dt)
    return Plant(model, np.round(start + dt * np.arange(steps + run_out + 1.0), 12))


def _ranges(model: Model, pose: Floats) -> Floats:
    """Widened to take in the `pose`, since a model's own default may lie outside them."""
    low, high = np.transpose([each.range for each in model.coordinates])
    return np.array([np.minimum(low, pose), np.maximum(high, pose)])[:, model.layout.free]


def _least_jerk(
    plant: Plant, times: Floats, poses: Floats, speeds: Floats, ranges: Floats
) -> Floats:
    """[knot, order, coordinate]: from these `speeds` to rest, through `poses` at `times`."""
    from scipy.interpolate import make_interp_spline

    ends: Any = [(1, speeds), (2, 0 * speeds)], [(1, 0 * speeds), (2, 0 * speeds)]
    q = make_interp_spline(times, poses, 5, bc_type=ends)(plant.knots.clip(max=times[-1]))
    free = plant.model.layout.free
    q[:, free] = q[:, free].clip(*ranges)
    q, interval = assembled(plant.model, q, plant.knots), plant.dt
    frames = np.zeros((len(q), 3, q.shape[1]))
    frames[:, 0], frames[1:-1, 1] = q, (q[2:] - q[:-2]) / (2 * interval)
    frames[0, 1] = speeds
    frames[1:-1, 2] = np.diff(q, 2, axis=0) / interval**2
    return frames


def _first_guess(plant: Plant, frames: Floats, start: Floats | None, lead: int = 0) -> Iterate:
    """By static optimization of ``frames[knot, order, coordinate]``, leaving out its reserves.

    Muscles on elastic tendons start with the activations that they have `lead` steps later.
    """
    model, system, count = plant.model, plant.system, len(plant.model.controlled)
    controls, states = np.empty((len(frames), count)), np.empty((len(frames), model.layout.nx))
    statics = new_statics(model, system, np.ones(count))
    rows = Trajectory(plant.knots, controls, False, states)
    with borrowed(new_workspace, system) as work:
        done = balance_states(system, work, statics, np.ascontiguousarray(frames), rows)
    if done < len(frames):
        raise AnalysisError(
            f"the first guess's load could not be shared at {plant.knots[done]:g} s"
        )
    states[0] = states[0] if start is None else start
    lagging = (each for each in plant.system.muscles if not each.hill.instant)
    elastic = [each.activation_column for each in lagging if each.hill.elastic]
    states[:lead, elastic] = states[lead, elastic]
    commands = (controls[:-1] + controls[1:]) / 2
    commands[:, plant.commanded] = states[1:, plant.activations]
    return plant.guessed(states, commands)


def _goals(plant: Plant, targets: dict[int, Target], near: Floats) -> list[Goal]:
    """`targets` are by the number of steps before them. The last is held, at rest, to the end."""
    q, speeds = np.full((2, *near.shape), np.nan)
    positions, arrival = np.full((plant.steps, 3), np.nan), max(targets)
    for number, target in targets.items():
        steps = slice(number - 1, None if number == arrival else number)
        if target.pose is not None:
            q[steps] = target.pose
        if target.position is not None:
            positions[steps] = target.position
    speeds[[arrival - 1, -1]] = 0.0
    hands = [] if np.isnan(positions).all() else [HandGoal(positions)]
    return [joint_goal(plant, q, speeds, near, arrival), *hands]
