"""Movements for an arm to make: reaches of least jerk, and recorded motions."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from brachia.analysis.motion import DEFAULT_LOWPASS, constrained_motion, smooth_motion
from brachia.arrays import Floats
from brachia.engine.queries import assembled
from brachia.errors import InputError
from brachia.learning.hand import hand_pose, poses_along
from brachia.model import Model
from brachia.signals.table import Table

PERIOD = 0.0025  # s, between a plan's rows
HOLD = 0.3  # s, at rest after a reach
SHORTEST_REACH, LONGEST_PLAN = 0.05, 600.0  # s


@dataclass(frozen=True, eq=False, repr=False)
class Plan:
    """A desired movement, sampled every `PERIOD` from time zero."""

    motion: Floats
    """[time, order, coordinate]: each coordinate's value, rate and acceleration."""

    @property
    def times(self) -> Floats:
        return np.arange(len(self.motion)) * PERIOD

    @property
    def q(self) -> Floats:
        """[time, coordinate]"""
        return self.motion[:, 0]

    def __repr__(self) -> str:
        return f"<Plan: {self.q.shape[1]} coordinates for {self.times[-1]:g} s>"


def minimum_jerk(times: Floats, duration: float) -> Floats:
    """The share of a reach that is done at each time (Flash and Hogan 1985)."""
    s = np.clip(times / duration, 0.0, 1.0)
    return np.asarray(s * s * s * (10.0 + s * (6.0 * s - 15.0)))


def reach(
    model: Model, start: ArrayLike, goal: ArrayLike, duration: float, *, hold: float = HOLD
) -> Plan:
    """The hand goes straight from `start` to `goal` with least jerk, and rests for `hold` seconds.

    Both are (x, y, z) in metres, or (x, y) to leave z free.
    """
    start, goal = _ends(start, goal, "the start and the goal")
    share = _progress(duration, hold)
    moving = share[: np.searchsorted(share, 1.0) + 1, None]
    q = poses_along(model, start + moving * (goal - start), hand_pose(model, start))
    return plan_through(q[np.minimum(np.arange(len(share)), len(q) - 1)])


def joint_reach(
    model: Model, start: ArrayLike, goal: ArrayLike, duration: float, *, hold: float = HOLD
) -> Plan:
    """The joints go from pose `start` to pose `goal` (rad) together, each with least jerk."""
    start, goal = _ends(start, goal, "the two poses")
    for pose in assembled(model, [start, goal]):
        for coordinate, value in zip(model.coordinates, pose, strict=True):
            low, high = coordinate.range
            if not (coordinate.locked or low - 1e-6 <= value <= high + 1e-6):
                raise InputError(
                    f"{coordinate.name} reaches from {low:.3g} to {high:.3g}, not {value:.3g} "
                    f"({'radians' if coordinate.is_angle else 'metres'})"
                )
    return plan_through(
        assembled(model, start + _progress(duration, hold)[:, None] * (goal - start))
    )


def recorded_plan(
    model: Model,
    motion: Table,
    *,
    lowpass: float | None = DEFAULT_LOWPASS,
    start: float | None = None,
    end: float | None = None,
) -> Plan:
    """A table of joint angles, low-passed at `lowpass` Hz."""
    smoothed, _ = constrained_motion(model, smooth_motion(model, motion, lowpass, start, end))
    first, last = smoothed.times[[0, -1]]
    times = first + _times(last - first, 0.0)
    return Plan(smoothed.at(times[times <= last + 1e-9]))


def plan_through(q: Floats) -> Plan:
    """From poses [time, coordinate] that start and end at rest."""
    steps = np.diff(q, axis=0, prepend=q[:1], append=q[-1:]) / PERIOD
    return Plan(np.stack([q, (steps[1:] + steps[:-1]) / 2, (steps[1:] - steps[:-1]) / PERIOD], 1))


def _ends(start: ArrayLike, goal: ArrayLike, what: str) -> tuple[Floats, Floats]:
    start, goal = np.asarray(start, float), np.asarray(goal, float)
    if start.ndim != 1 or start.shape != goal.shape:
        raise InputError(f"{what} must be two lists of as many numbers")
    return start, goal


def _progress(duration: float, hold: float) -> Floats:
    return minimum_jerk(_times(duration, hold), duration)


def _times(duration: float, hold: float) -> Floats:
    if not (duration >= SHORTEST_REACH and hold >= 0 and duration + hold <= LONGEST_PLAN):
        raise InputError(
            f"a movement lasts from {SHORTEST_REACH:g} to {LONGEST_PLAN:g} s with its hold, "
            f"not {duration:g} s and {hold:g} s"
        )
    return np.arange(np.ceil((duration + hold) / PERIOD - 1e-6) + 1) * PERIOD
