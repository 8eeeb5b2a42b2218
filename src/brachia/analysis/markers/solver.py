"""The best pose near a given one, and the search for the best of all."""

from dataclasses import dataclass, replace
from functools import partial
from math import pi, tau
from typing import Self

import numpy as np

from brachia.arrays import Bools, Floats, Ints
from brachia.engine.packing.cache import borrowed
from brachia.engine.packing.solvers.ik import Rig, new_fit
from brachia.engine.solvers.ik import AT_LIMIT, Fit, Frames, find_levers, fit_frames
from brachia.signals.tracks import noise_of

# What a pose must gain, in metres of RMS error for each radian, to be preferred when it is:
OUT_OF_RANGE = 2e-3
_AWAY_FROM_LAST_FRAME = 5e-4
_AWAY_FROM_GUESS = 1e-5

NO_GAIN = 1e-6
"""Metres of RMS error: two fits this close are the same fit."""

_NO_TASKS, _NO_WEIGHTS = np.zeros(0, np.int64), np.zeros(0)
_MOST_ROUNDS = 20
_MAY_LACK = 0.25  # of the markers that most frames see
_CLOSE = 1e-3  # m RMS
_SLIGHT = _AWAY_FROM_GUESS / OUT_OF_RANGE  # rad out of range; it costs less than any other pose
_FAR = 0.5  # rad from the last frame
_HOPELESS = 0.3  # m RMS; the model cannot reach the markers at all


@dataclass(frozen=True, eq=False)
class Goals:
    """What each frame asks of the model."""

    time: Floats  # [frame]
    markers: Floats  # [frame, marker, 3]; NaN in a gap
    tasks: Floats  # [frame, task]

    def __len__(self) -> int:
        return len(self.time)

    def __getitem__(self, frames: slice | Ints) -> Self:
        return type(self)(self.time[frames], self.markers[frames], self.tasks[frames])

    def sample(self, count: int) -> Self:
        """Frames spread over the trial, from those that see about as many markers as most do.

        A few lost markers of many must not change which part of the movement is sampled.
        """
        seen = self.seen.sum(axis=1)
        usual = np.sort(seen)[len(seen) // 2]
        frames = np.flatnonzero(seen >= max((1 - _MAY_LACK) * usual, 1))
        count = min(count, len(frames))
        return self[frames[np.arange(count) * (len(frames) - 1) // max(count - 1, 1)]]

    @property
    def seen(self) -> Bools:
        return ~np.isnan(self.markers[..., 0])

    @property
    def noise(self) -> float:
        """The σ of a marker's coordinate."""
        return noise_of(self.markers)


@dataclass(frozen=True, eq=False)
class Fits:
    q: Floats  # [frame, coordinate]
    misses: Floats  # [frame, marker, 3]; from the model's marker to the recorded one
    error: Floats  # [frame]; the root of the cost, and inf where the fit did not converge

    @property
    def rms_error(self) -> float:
        return float(np.sqrt(self.error @ self.error / len(self.error)))


class Solver:
    """Fits one model with one set of weights. `markers` and `tasks` index the model's own."""

    def __init__(
        self,
        rig: Rig,
        held: Bools,
        markers: Ints,
        weights: Floats,
        tasks: Ints = _NO_TASKS,
        task_weights: Floats = _NO_WEIGHTS,
    ) -> None:
        """The `held` coordinates stay at their defaults."""
        self.rig = _holding(rig, held)
        self.markers, self.weights, self.tasks, self.held = markers, weights, tasks, held
        self._task_weights = task_weights
        self.links = np.array([rig.stations.points[marker].link for marker in markers])
        """The link that each marker is on; 0 is the ground."""
        root = rig.root
        self.floats = bool(root and self.links.all() and len(root.turns) + len(root.slides) == 6)
        """Whether every marker hangs from a root that is free in all six coordinates."""
        problem = (tuple(each.tolist()) for each in (held, markers, weights, tasks, task_weights))
        self._workspace = partial(borrowed, _new_workspace, rig, *problem)
        self._moves = np.zeros(len(held), bool)
        self._moves[rig.skeleton.free] = ~held[rig.skeleton.free]
        self._turns = rig.is_angle & self._moves
        self._wraps = rig.is_periodic & self._moves
        self._wraps[tasks] = False
        self._found: dict[tuple[bytes, ...], Floats] = {}

    def fit(self, goals: Goals, starts: Floats) -> Fits:
        """Share the frames among the poses in `starts`. Within a run, each leads to the next."""
        starts = np.atleast_2d(starts)
        run = len(goals) // len(starts)
        frames = _frames(goals, starts.repeat(run, axis=0))
        with self._workspace() as fit:
            fit_frames(self.rig.skeleton, self.rig.stations, fit, frames, run)
        return Fits(frames.q, frames.misses, np.sqrt(frames.costs))

    def levers(self, goals: Goals, q: Floats) -> Floats:
        """[frame, coordinate]: by how many metres RMS a radian of each coordinate spoils the fit
        of these poses, once the others have made up for it. It is 1 for one that is not free."""
        levers, frames = np.ones(q.shape), _frames(goals, np.ascontiguousarray(q))
        with self._workspace() as fit:
            find_levers(self.rig.skeleton, self.rig.stations, fit, frames, levers)
        return levers

    def with_rig(self, rig: Rig) -> Self:
        """For the same model at another size."""
        return type(self)(
            rig, self.held, self.markers, self.weights, self.tasks, self._task_weights
        )

    def with_tasks(self, coordinates: Ints, weight: float) -> Self:
        """With tasks for these coordinates after its own."""
        tasks = np.append(self.tasks, coordinates)
        weights = np.append(self._task_weights, np.full(len(coordinates), weight))
        return type(self)(self.rig, self.held, self.markers, self.weights, tasks, weights)

    def search(self, goal: Goals, near: Floats, anchored: Bools, usual: float = 0.0) -> Floats:
        """The best pose for one frame. Of those that fit alike, it is the one most like `near`.

        The `anchored` coordinates had those values a frame ago, and it costs more to leave them.
        An error within the `usual` one, in metres RMS, is no sign of a wrong minimum.
        """
        # Placing a recording traces samples of it, which all start with the same search.
        key = tuple(part.tobytes() for part in (*vars(goal).values(), near, anchored))
        if key not in self._found:
            self._found[key] = self._search(goal, near, anchored, max(usual, _CLOSE))
        return self._found[key].copy()

    def _search(self, goal: Goals, near: Floats, anchored: Bools, close: float) -> Floats:
        """Each round knocks the best pose so far out of its minimum in every way, and refits."""
        costs = np.where(anchored, _AWAY_FROM_LAST_FRAME, _AWAY_FROM_GUESS) * self._turns
        low, high = self.rig.range
        ranged = ~anchored & (high - low < tau)  # such a range says which turn is meant
        centre = near.copy()
        centre[ranged] = (low[ranged] + high[ranged]) / 2
        first = self.fit(goal, near)
        best, error = first.q[0], first.error[0]
        for _ in range(_MOST_ROUNDS):
            # A close fit can be bettered only in its angles, so only the odd ones are turned.
            pose = self._unwound(best, centre)
            is_outside = np.maximum(low - pose, pose - high) > _SLIGHT
            is_odd = np.where(anchored, np.abs(pose - near) > _FAR, is_outside)
            if error <= close and not (self._turns & is_odd).any():
                return pose
            starts = self._restarts(best, near, self._turns & (is_odd | (error > close)))
            if error > close and (ranged & self._turns).any():  # the middle of the ranges
                starts = np.vstack([starts, np.where(self._turns, centre, best)])
            fits = self.fit(goal[np.zeros(len(starts), np.int64)], starts)
            q = self._unwound(fits.q, centre)
            scores = fits.error + np.linalg.norm((q - near) * costs, axis=1)
            scores += OUT_OF_RANGE * self.beyond_range(q, ~anchored | (np.abs(q - near) > pi / 2))
            if not scores.min() < scores[0] - NO_GAIN:
                return np.asarray(q[0])
            best, error = q[scores.argmin()], fits.error[scores.argmin()]
            if scores.min() > _HOPELESS:
                break
        return np.asarray(best)

    def beyond_range(self, q: Floats, among: Bools | bool = True) -> Floats:
        """How far, in all, angles lie outside their ranges.

        Clamped or not, ranges tell apart poses that fit alike, as of an elbow bent backwards.
        """
        low, high = self.rig.range
        beyond = np.maximum(np.maximum(low - q, q - high), 0.0)
        return np.asarray(np.vecdot(beyond, self._turns & among))

    def at_limit(self, q: Floats) -> Bools:
        low, high = self.rig.limits
        return np.asarray(((q <= low + AT_LIMIT) | (q >= high - AT_LIMIT)) & self._moves)

    def _restarts(self, q: Floats, near: Floats, among: Bools) -> Floats:
        """`q` itself first; then with one of these angles turned, or its joint's other angles."""
        turns = np.eye(len(q))[among] * tau / 3
        starts = [q, near, *(q + turns), *(q - turns)]
        for triad in self.rig.triads[among[self.rig.triads].any(axis=1)]:
            for middle in (0.0, pi):  # for sequences such as y-x-y, and such as x-y-z
                starts.append(q.copy())
                starts[-1][triad] = q[triad] * (1, -1, 1) + (pi, middle, pi)
        for gimbal in self.rig.gimbals:  # its three angles may belong to several joints
            first, tilt, last = self.rig.skeleton.free[[gimbal.first, gimbal.middle, gimbal.last]]
            for turn in (-pi, pi) if among[[first, tilt]].any() else ():
                starts.append(q.copy())
                starts[-1][last] -= gimbal.spin * turn
                starts[-1][[first, tilt]] = q[first] + turn, 2 * gimbal.pole - q[tilt]
        low, high = self.rig.limits
        poses = np.array(starts)
        # An angle that is well past one limit may lie, a turn away, inside the other.
        whole_turns = (poses < low - 1).astype(float) - (poses > high + 1)
        return np.asarray(poses + tau * whole_turns * self._wraps)

    def _unwound(self, q: Floats, centre: Floats) -> Floats:
        """With whole turns taken off each angle, where its limits allow."""
        low, high = self.rig.limits
        unwound = q - tau * np.round((q - centre) / tau)
        return np.where(self._wraps & (low <= unwound) & (unwound <= high), unwound, q)


def _holding(rig: Rig, held: Bools) -> Rig:
    return replace(rig, limits=np.where(held, rig.default, rig.limits)) if held.any() else rig


def _new_workspace(rig: Rig, held: tuple[bool, ...], *problem: tuple[float, ...]) -> Fit:
    markers, tasks = (np.array(each, np.int64) for each in problem[::2])
    weights, task_weights = (np.array(each, float) for each in problem[1::2])
    return new_fit(_holding(rig, np.array(held)), markers, weights, tasks, task_weights)


def _frames(goals: Goals, q: Floats) -> Frames:
    times, observed, wanted = map(np.ascontiguousarray, (goals.time, goals.markers, goals.tasks))
    misses, costs = np.empty(observed.shape), np.empty(len(times))
    return Frames(times=times, observed=observed, wanted=wanted, q=q, misses=misses, costs=costs)
