"""Episodes of a task, for reinforcement learning."""

import warnings
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property
from math import inf
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from brachia.analysis.motions.poles import gimbal_columns, pole_distances
from brachia.analysis.motions.root import with_root_held
from brachia.analysis.simulation.simulator import Simulator
from brachia.analysis.simulation.states import checked_states
from brachia.analysis.simulation.stepping import check_settings
from brachia.analysis.verdict.readiness import require_dynamics
from brachia.analysis.workspace.poses import coordinate_ranges
from brachia.arrays import Bools, Floats, Ints, checked_array
from brachia.engine.packing.system import DEFAULT_ACCURACY, system_of
from brachia.engine.queries.hand import hand_position, packed_hand
from brachia.engine.queries.poses import station_positions
from brachia.errors import InputError, ResultWarning, unknown_name
from brachia.learning.tasks.picture import Camera, Image
from brachia.learning.tasks.postures import resting_states
from brachia.learning.tasks.trials import Task, draw_trials, duration_of, in_field
from brachia.model import Model
from brachia.model.hand import hand as find_hand

MOST_ARMS = 100_000

_REWARD_DISTANCE = 0.1  # m; the reward for nearness is halved here
_NEAR_POLE = 0.2  # rad
_TRIALS = 2048  # drawn from a task, once


class Step(NamedTuple):
    """What a reward may depend on, after a step. Each array's first axis is the arm."""

    time: Floats
    state: Floats
    action: Floats
    forces: Floats
    """The muscles', in newtons."""
    hand: Floats
    target: Floats
    go: Floats
    distance: Floats
    """From the hand to where it should be: the task's path, or without a task the target."""


@dataclass(frozen=True, kw_only=True)
class Rules:
    task: Task | None = None
    reward: Callable[[Step], ArrayLike] | None = None
    field: ArrayLike | None = None
    dt: float = 0.01
    """Seconds for which each action is held."""
    duration: float | None = None
    """Of an episode, in seconds. By default it is the task's, or 1."""
    max_episode_steps: int | None = None
    effort_cost: float = 0.1
    range_margin: float = 0.2
    """How far (rad or m) a coordinate may leave its range before the episode ends."""
    hand: str | None = None
    """The marker or body that must reach the target."""
    accuracy: float = DEFAULT_ACCURACY
    threads: int | None = None

    @property
    def seconds(self) -> float:
        usual = 1.0 if self.task is None else duration_of(self.task)
        return usual if self.duration is None else self.duration

    def __post_init__(self) -> None:
        check_settings(self.seconds, self.accuracy)
        if not 1e-5 <= self.dt <= min(self.seconds, 1.0):
            raise InputError(f"dt must be 1e-05 to 1 s and within the duration, not {self.dt:g} s")
        if self.max_episode_steps is not None and self.max_episode_steps < 1:
            raise InputError("max_episode_steps must be at least 1")
        if not (self.reward is None or callable(self.reward)):
            raise InputError(f"the reward must be a function of a Step, not {self.reward!r:.80}")
        if not (0 <= self.effort_cost < inf and self.range_margin >= 0):
            raise InputError("effort_cost and range_margin must be at least 0")


class Outcome(NamedTuple):
    """Of one step, for each arm."""

    reward: Floats
    terminated: Bools
    truncated: Bools


class Episodes:
    """Episodes of `count` arms, side by side."""

    def __init__(self, model: Model, count: int, rules: Rules) -> None:
        if not model.muscles:
            raise InputError(f"{model.name!r} has no muscles to reach with")
        if not 1 <= count <= MOST_ARMS:
            raise InputError(f"there can be 1 to {MOST_ARMS:,} environments, not {count}")
        model.require("paths", "actuation")
        require_dynamics(model, 0.0, rules.seconds)
        model, self.notes = with_root_held(model)
        self.model, self.rules = model, rules
        self._trials, self._hand = None, packed_hand(model, rules.hand)
        self._bounds = coordinate_ranges(model) + np.array([[-1], [1]]) * rules.range_margin
        if rules.task is None:
            self._starts = resting_states(model)
            self._goals = hand_position(model, self._starts[:, model.layout.q], hand=rules.hand)
        else:
            hand, rng = find_hand(model, rules.hand).name, np.random.default_rng(0)
            self._trials = draw_trials(rules.task, model, hand, rules.dt, rng, _TRIALS)
            self._starts, self._goals = self._trials.starts, self._trials.targets[:, 0]
        self._end = min(rules.seconds, (rules.max_episode_steps or inf) * rules.dt)
        how: Any = {"accuracy": rules.accuracy, "threads": rules.threads, "strict": False}
        self.arms = Simulator(in_field(model, rules.field, rules.hand), count, rules.dt, **how)
        self.arms.reset(self._starts[0])
        self.hands, self.targets = np.zeros((2, count, 3))
        self.distances, self.failed = np.zeros(count), np.zeros(count, bool)
        self._go, self._rows = np.ones(count), np.zeros(count, int)
        self._controls = np.zeros((count, len(model.controlled)))
        # A muscle's action may be 0, though the engine keeps its excitation at its minimum.
        lows = [min(force.min_control, 0.0) for force in model.controlled]
        self.low, self.high = np.clip([lows, [f.max_control for f in model.controlled]], -1, 1)

    def observations(self) -> NDArray[np.float32]:
        """[arm, :]: the model's state, the hand and the target in the ground, and a task's cue."""
        cue = [self._go[:, None]] if self._trials else []
        parts = self.arms.state, self.hands, self.targets, *cue
        return np.concatenate(parts, axis=1, dtype=np.float32)

    def start(
        self, arms: Ints, generators: Sequence[np.random.Generator], options: dict[str, Any]
    ) -> None:
        """Begin new episodes, at random but for the "state" and "target" among the `options`.

        There is one of the `generators` for all the arms, or one for each.
        """
        if unknown := options.keys() - {"state", "target"}:
            raise unknown_name("option", unknown.pop(), ("state", "target"))
        if self._trials and options:
            raise InputError("the task chooses each state and target, so reset cannot")
        if len(generators) == 1:
            starts, goals = generators[0].integers(len(self._starts), size=(2, len(arms)))
        else:
            draws = [generators[arm].integers(len(self._starts), size=2) for arm in arms]
            starts, goals = np.transpose(draws)
        states, targets = self._starts[starts], self._goals[goals]
        if "state" in options:
            states = checked_states(self.model, options["state"], self.arms.batch)[arms]
        if "target" in options:
            targets = checked_array("target", options["target"], (self.arms.batch, 3))[arms]
        self.targets[arms], self._rows[arms], self._controls[arms] = targets, starts, 0.0
        self._locate_hands(self.arms.reset(states, arms=arms)[:, self.model.layout.q])

    def picture(self, arm: int) -> Image:
        q = self.arms.state[arm, self.model.layout.q]
        return self._camera.draw(q, self._controls[arm], self.targets[arm], self._go[arm] > 0.5)

    def step(self, arms: Ints, actions: ArrayLike, shape: tuple[int, ...]) -> Outcome:
        """Advance these `arms`, and restart the others. The `actions` must have this `shape`."""
        controls = _checked("action", actions, shape).reshape(-1, len(self.low))
        self._controls = controls.clip(self.low, self.high)
        if len(arms) < self.arms.batch:  # no clock may pass the end, where a load may be unknown
            self.arms.reset(self._starts[0], arms=np.delete(np.arange(self.arms.batch), arms))
        q = self.arms.step(self._controls)[:, self.model.layout.q]
        self._locate_hands(q)
        reward, is_over = self._rewards(), self.arms.time >= self._end - 1e-9 * self.rules.dt
        self.failed = np.zeros(self.arms.batch, bool)
        for arm, cause in self.arms.failures.items():
            if arm in arms:
                self.failed[arm], reward[arm] = True, 0.0
                warnings.warn(f"an episode was ended: it {cause}", ResultWarning, stacklevel=3)
        return Outcome(reward, self._strayed(q) | self.failed, is_over)

    @cached_property
    def _camera(self) -> Camera:
        poses = resting_states(self.model)[:, self.model.layout.q]
        return Camera(self.model, self.rules.hand, poses)

    def _rewards(self) -> Floats:
        if self.rules.reward is None:
            effort = np.vecdot(self._controls, self._controls) / len(self.low)
            nearness = 1 / (1 + self.distances / _REWARD_DISTANCE)
            return np.asarray(nearness / (1 + self.rules.effort_cost * effort))
        arms, shown = self.arms, (self.hands, self.targets, self._go, self.distances)
        parts = arms.time, arms.state, self._controls, arms.muscle_forces, *shown
        rewards = self.rules.reward(Step(*map(np.copy, parts)))
        return _checked("reward", rewards, (arms.batch,)).copy()

    def _strayed(self, q: Floats) -> Bools:
        """A gimbal's outer angles count to within whole turns, and near its pole not at all."""
        model, q = self.model, q.copy()
        for gimbal in system_of(model).gimbals:
            outer = gimbal_columns(model, gimbal)[::2]
            middle = np.clip(coordinate_ranges(model)[:, outer], -1e3, 1e3).mean(axis=0)
            q[:, outer] -= 2 * np.pi * np.round((q[:, outer] - middle) / (2 * np.pi))
            near = pole_distances(model, gimbal, q) < _NEAR_POLE
            q[:, outer] = np.where(near[:, None], middle, q[:, outer])
        return np.asarray(((q < self._bounds[0]) | (q > self._bounds[1])).any(axis=1))

    def _locate_hands(self, q: Floats) -> None:
        times, wanted = self.arms.time, self.targets
        self.hands = station_positions(*self._hand, times, q.copy())[:, 0]
        if self._trials:
            last = self._trials.go.shape[1] - 1
            now = self._rows, (times / self.rules.dt).round().astype(int).clip(0, last)
            self.targets, self._go, wanted = (each[now] for each in self._trials[1:])
        misses = wanted - self.hands
        self.distances = np.sqrt(np.vecdot(misses, misses))


def _checked(what: str, given: ArrayLike, shape: tuple[int, ...]) -> Floats:
    values = np.asarray(given, float)
    if values.shape != shape:
        raise InputError(f"the {what} must have shape {shape}, not {values.shape}")
    if not np.isfinite(values).all():
        raise InputError(f"the {what} must be finite")
    return values
