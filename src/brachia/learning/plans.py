"""Movements for an arm to make: reaches of least jerk or torque change, and recorded motions."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from math import ceil
from typing import Literal, get_args

import numpy as np
from numpy.typing import ArrayLike

from brachia.analysis.motions.motion import (
    DEFAULT_LOWPASS,
    Lowpass,
    constrained_motion,
    smooth_motion,
)
from brachia.analysis.motions.root import with_root_of
from brachia.analysis.motions.tilts import for_simulation
from brachia.analysis.optimal.movement import OptimalMovement
from brachia.analysis.workspace.hand import (
    checked_positions,
    hand_pose,
    poses_along,
    position_axes,
    ready_pose,
    workspace_normal,
)
from brachia.analysis.workspace.poses import whole_pose
from brachia.arguments import converts_arguments
from brachia.arrays import Floats
from brachia.engine.queries.hand import hand_position
from brachia.engine.queries.poses import assembled
from brachia.errors import InputError, unknown_name
from brachia.learning.torque_change import least_torque_change, resting_motion
from brachia.model import Model
from brachia.signals.table import Table

PERIOD = 0.0025  # s, between a plan's rows
DURATION, HOLD = 0.6, 0.3  # s; of a usual reach, and of the rest after it
SHORTEST_REACH, LONGEST_PLAN = 0.05, 600.0  # s
MOST_TARGETS = 1000

_PLANE_PLANS, _PLANE_STRIDE = 64, 8  # how many plans, and which of their rows, give their plane
_TIE_BREAK = 0.01

Cost = Literal["jerk", "torque-change"]


@dataclass(frozen=True, eq=False, repr=False)
class Plan:
    """A desired movement, sampled every `PERIOD`."""

    motion: Floats
    """[time, order, coordinate]: each coordinate's value, rate and acceleration."""
    start: float = 0.0
    """The time of the first row, on the clock of the model's loads and prescribed motions."""
    notes: tuple[str, ...] = ()
    problems: tuple[str, ...] = ()
    """What was done to a recorded motion, and why it should not be trusted."""

    def __post_init__(self) -> None:
        object.__setattr__(self, "motion", np.ascontiguousarray(self.motion, float))
        if self.motion.ndim != 3 or self.motion.shape[1] != 3 or not np.isfinite(self.motion).all():
            raise InputError("a plan's motion must be finite, with shape (time, 3, coordinate)")
        _check_length(self.duration)

    @property
    def duration(self) -> float:
        """With its hold, in seconds."""
        return (len(self.motion) - 1) * PERIOD

    @property
    def times(self) -> Floats:
        return self.start + _clock(len(self.motion))

    @property
    def q(self) -> Floats:
        """[time, coordinate]"""
        return self.motion[:, 0]

    def __repr__(self) -> str:
        return f"<Plan: {self.q.shape[1]} coordinates for {self.duration:g} s>"


def minimum_jerk(times: Floats, duration: float) -> Floats:
    """The share of a reach that is done at each time (Flash and Hogan 1985)."""
    s = np.clip(times / duration, 0.0, 1.0)
    return np.asarray(s * s * s * (10.0 + s * (6.0 * s - 15.0)))


@converts_arguments
def reach(
    model: Model,
    start: ArrayLike,
    goal: ArrayLike,
    duration: float = DURATION,
    *,
    hold: float = HOLD,
    least: Cost = "jerk",
) -> Plan:
    """The hand goes from `start` to `goal`, and rests there for `hold` seconds.

    Both are (x, y, z) in metres, or (x, y) to leave z free. With the `least` "jerk" its path is
    straight. With the least "torque-change" it is gently curved.
    """
    start, goal = _ends(start, goal, "the start and the goal")
    path = start + _shares(duration, hold) * (goal - start)
    return _planned(
        model, poses_along(model, path, hand_pose(model, start)), duration + hold, least
    )


@converts_arguments
def joint_reach(
    model: Model,
    start: ArrayLike,
    goal: ArrayLike,
    duration: float = DURATION,
    *,
    hold: float = HOLD,
    least: Cost = "jerk",
) -> Plan:
    """As `reach`, from pose `start` to pose `goal` (rad). Here the jerk is that of the joints.

    A pose has a number for each coordinate, or only for each free one, without a massless root's.
    """
    start, goal = _ends(whole_pose(model, start), whole_pose(model, goal), "the two poses")
    q = assembled(model, start + _shares(duration, hold) * (goal - start))
    _check_ranges(model, q[[0, -1]], "this reach")
    return _planned(model, q, duration + hold, least)


@converts_arguments
def center_out(
    model: Model,
    center: ArrayLike | None = None,
    radius: float = 0.1,
    targets: int = 8,
    duration: float = DURATION,
    *,
    hold: float = HOLD,
    least: Cost = "jerk",
) -> list[Plan]:
    """Reaches from `center` to targets on a circle in the x-y plane, counter-clockwise from +x.

    An arm that moves in another of the ground's planes has its circle there. The centre is by
    default where the hand is in the model's default pose, with the elbow bent.
    """
    if not (1 <= targets <= MOST_TARGETS and radius > 0):
        raise InputError(f"give from 1 to {MOST_TARGETS:,} targets, and a radius above 0")
    axes, turns = position_axes(model, 2), np.arange(targets) * 2 * np.pi / targets
    start = hand_position(model, ready_pose(model))[axes] if center is None else center
    start = checked_positions(start)
    steps = radius * np.column_stack([np.cos(turns), np.sin(turns)]) @ np.eye(3)[axes]
    steps = steps[:, position_axes(model, len(start))]
    return [reach(model, start, start + step, duration, hold=hold, least=least) for step in steps]


def reaches_among(model: Model, plans: Sequence[Plan], count: int, seed: int = 0) -> list[Plan]:
    """New reaches of the joints, of 0.7 to 1 s, between random poses that `plans` pass through."""
    random = np.random.default_rng(seed)

    def new_reach() -> Plan:
        start, goal = (_pose_on(plans[i], random.random()) for i in random.choice(len(plans), 2))
        duration = random.uniform(0.7, 1.0)
        q = assembled(model, start + _shares(duration, HOLD) * (goal - start))
        return replace(_planned(model, q, duration + HOLD, "jerk"), start=plans[0].start)

    return [new_reach() for _ in range(count)]


def movement_plane(model: Model, plans: Sequence[Plan]) -> Floats:
    """The plane that best holds the planned hand velocities, as two unit vectors [2, 3].

    Where they leave a choice, as one straight reach does, it is the plane that the arm is confined
    to, or else the most nearly horizontal. The first vector is the nearest to x, or to y in a plane
    that faces x. The second lies to its left, seen from the positive end of the axis that the plane
    faces.
    """
    paths = (
        hand_position(model, plan.q[::_PLANE_STRIDE], plan.times[::_PLANE_STRIDE])
        for plan in plans[:: ceil(len(plans) / _PLANE_PLANS) or 1]
    )
    steps = np.vstack([np.zeros(3), *(np.diff(path, axis=0) for path in paths)])
    usual = workspace_normal(model)
    usual = np.eye(3)["xyz".index(model.up)] if usual is None else usual
    spread = steps.T @ steps / max((steps**2).sum(), 1e-18)
    normal = np.linalg.eigh(spread - _TIE_BREAK * np.outer(usual, usual))[1][:, 0]
    facing = np.abs(normal).argmax()
    normal *= np.sign(normal[facing])
    left = np.cross(normal, np.eye(3)[int(facing == 0)])
    left /= np.linalg.norm(left)
    return np.array([np.cross(left, normal), left])


@converts_arguments
def recorded_plan(
    model: Model,
    motion: Table,
    *,
    lowpass: Lowpass = DEFAULT_LOWPASS,
    start: float | None = None,
    end: float | None = None,
) -> Plan:
    """A table of joint angles, low-passed at `lowpass` Hz. The plan keeps the table's clock."""
    model, _ = with_root_of(model, motion)
    smoothed = for_simulation(smooth_motion(model, motion, lowpass, start, end))
    smoothed, notes = constrained_motion(model, smoothed)
    first, last = smoothed.times[[0, -1]]
    _check_length(last - first)
    times = first + _clock(_rows(last - first))
    frames = smoothed.at(times[times <= last + 1e-9])
    return Plan(frames, float(first), motion.notes + notes, smoothed.problems)


def as_plan(movement: Plan | OptimalMovement) -> Plan:
    """A result of `optimize` stands for its motion."""
    if isinstance(movement, OptimalMovement):
        return recorded_plan(movement.model, movement.motion, lowpass=None)
    return movement


def _planned(model: Model, q: Floats, length: float, least: Cost) -> Plan:
    """From the poses of a reach of least jerk, to a plan `length` seconds long."""
    if least not in get_args(Cost):
        raise unknown_name("cost", least, get_args(Cost))
    if least == "torque-change":
        q = least_torque_change(model, _clock(len(q)), q)
        _check_ranges(model, q, "the reach of least torque change")
    return Plan(resting_motion(q.take(np.arange(_rows(length)), axis=0, mode="clip"), PERIOD))


def _check_ranges(model: Model, q: Floats, subject: str) -> None:
    for coordinate, values in zip(model.coordinates, q.T, strict=True):
        low, high = coordinate.range
        outside = values[(values < low - 1e-6) | (values > high + 1e-6)]
        if len(outside) and not coordinate.locked:
            unit, factor = ("°", 180 / np.pi) if coordinate.is_angle else (" m", 1.0)
            raise InputError(
                f"{coordinate.name} reaches from {low * factor:.4g} to {high * factor:.4g}{unit}, "
                f"but {subject} takes it to {outside[0] * factor:.4g}{unit}"
            )


def _pose_on(plan: Plan, share: float) -> Floats:
    """The pose at that share of the distance that the plan covers."""
    covered = np.linalg.norm(plan.motion[:, 1], axis=1).cumsum()
    return np.asarray(plan.q[covered.searchsorted(share * covered[-1])])


def _ends(start: ArrayLike, goal: ArrayLike, what: str) -> tuple[Floats, Floats]:
    try:
        start, goal = np.asarray(start, float), np.asarray(goal, float)
    except (TypeError, ValueError):
        raise InputError(f"{what} must be two lists of numbers") from None
    if start.ndim != 1 or start.shape != goal.shape:
        raise InputError(f"{what} must be two lists of as many numbers")
    return start, goal


def _shares(duration: float, hold: float) -> Floats:
    """[time, 1], up to the end of the movement."""
    _check_length(duration, hold)
    return minimum_jerk(_clock(_rows(duration)), duration)[:, None]


def _clock(rows: int) -> Floats:
    return np.arange(rows, dtype=np.float64) * PERIOD


def _rows(length: float) -> int:
    return ceil(length / PERIOD - 1e-6) + 1


def _check_length(duration: float, hold: float = 0.0) -> None:
    if not (duration >= SHORTEST_REACH and hold >= 0 and duration + hold <= LONGEST_PLAN):
        raise InputError(
            f"a movement lasts from {SHORTEST_REACH:g} to {LONGEST_PLAN:g} s with its hold, "
            f"not {duration:g} s and {hold:g} s"
        )
