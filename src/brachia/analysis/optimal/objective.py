"""The costs, with the goals and the joints' ranges as an augmented Lagrangian."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from brachia.analysis.optimal.costs import ActivationRate, Custom, Effort
from brachia.analysis.optimal.goals import Goal, in_words, tolerances
from brachia.analysis.optimal.plant import Iterate, Plant
from brachia.analysis.optimal.terms import Cost, Local, Term
from brachia.arrays import Floats

_PENALTY = 3e-3  # of the cost, for a miss of one tolerance
_TRACKING_PENALTY = 0.4  # the same, for all of a recorded motion
_TIE_BREAK = 0.01  # of the other costs
_SMOOTHING = 0.14  # s; the added effort also counts each activation's rate, times this
_SWAMPING = 3.0  # times the cost
_KEPT_CURVATURE = 0.003
_LEAST_COST = 1e-10


class Task(NamedTuple):
    goals: Sequence[Goal]
    tracked: Sequence[Goal]
    """Those that only have to be kept close to, such as a recorded motion."""
    ranges: Floats  # [(low, high), free]
    arrival: int
    """The number of steps before the hold."""
    hand: str | None


class Miss(NamedTuple):
    size: float
    """In tolerances."""
    words: str


class Measure(NamedTuple):
    cost: float
    misses: Floats
    """Of the goals and ranges. The sum of their squares is their penalty."""

    @property
    def total(self) -> float:
        return float(self.cost + self.misses @ self.misses)

    def merit(self, aim: "Measure") -> float:
        """The cost and the penalty, less most of the penalty's curvature about a step's `aim`.

        A good step still misses the goals a little, since the dynamics are curved. The next one
        mends that at little cost, so the full penalty would turn such steps down for nothing.
        """
        beside = self.misses - aim.misses
        return float(
            self.cost + self.misses @ self.misses - (1.0 - _KEPT_CURVATURE) * beside @ beside
        )


class Objective:
    def __init__(self, plant: Plant, task: Task, costs: Sequence[Cost], guess: Iterate) -> None:
        """Costs that leave muscles' shares open get a little effort, without chatter."""
        self.plant, self.task = plant, task
        self._given = len(costs)
        if not any(isinstance(cost, Effort) for cost in costs):
            may_chatter = any(cost.order or not isinstance(cost, Custom) for cost in costs)
            costs = [*costs, Effort()]
            if may_chatter and len(plant.activations):
                costs = [*costs, ActivationRate(weight=_SMOOTHING**2)]
        self.costs, self.goals, self.tracked = (
            [Term(cost, plant, task.hand, guess) for cost in some]
            for some in (costs, task.goals, task.tracked)
        )
        self.terms = [*self.costs, *self.tracked, *self.goals]
        self.local_costs = [term for term in self.costs if term.cost.is_local]
        self.scale = self.penalty = 0.0
        """The size of the cost, and what a miss of one tolerance adds to it."""
        self._unheld = sum(term.width for term in (*self.costs, *self.tracked))
        held = plant.steps * sum(goal.width for goal in self.goals)
        self._shifts = np.zeros(held + plant.steps * task.ranges.size)
        self._goal_shifts = self._shifts[:held].reshape(plant.steps, -1)
        self._range_shifts = self._shifts[held:].reshape(plant.steps, *task.ranges.shape)
        self.tolerances = tolerances(plant.model)

    def localize(self, iterate: Iterate, caution: float) -> None:
        """Give each cost that needs one a new stand-in, which has its value at this iterate."""
        for term in self.local_costs:
            linear = self.plant.linearize(iterate, iterate.rows is None)
            local = Local(
                term.steps(iterate), self.plant, iterate, linear, self.task.arrival, caution
            )
            term.stand_in(term.cost.about(local))

    def reweigh(self, iterate: Iterate) -> None:
        """The scale of the penalties follows the highest cost."""
        if self.scale:
            self.scale = max(self.scale, self.cost(iterate))
            return
        if added := self.costs[self._given :]:
            given = sum(term.value(iterate) for term in self.costs[: self._given])
            extra = sum(term.value(iterate) for term in added)
            factor = _TIE_BREAK * given / max(extra, _LEAST_COST) or 1.0
            for term in added:
                term.weight *= factor
        self.forget_multipliers(iterate)
        # With many coordinates, the feedback that a stiff penalty asks for saturates the muscles.
        tracking = _TRACKING_PENALTY * self.scale / max(self.plant.model.layout.nv, 2) ** 2
        for term in self.tracked:
            term.weight = tracking / (self.plant.steps * self.plant.dt)

    def cost(self, iterate: Iterate) -> float:
        return sum(term.value(iterate) for term in self.costs)

    def added_share(self, iterate: Iterate) -> float:
        """Of the cost, that is not from the costs that were given."""
        added = sum(term.value(iterate) for term in self.costs[self._given :])
        return added / max(self.cost(iterate), _LEAST_COST)

    def residuals(self, iterate: Iterate) -> Floats:
        """[step, component]: those of all the `terms`, side by side."""
        found = np.concatenate([term.residuals(iterate) for term in self.terms], axis=1)
        found[:, self._unheld :] += np.sqrt(self.penalty) * self._goal_shifts
        return found

    def excess(self, iterate: Iterate, shifted: bool = True) -> Floats:
        """[step, (low, high), free]: how many tolerances each step ends outside the ranges."""
        beyond = (iterate.states[1:, None, self.plant.poses] - self.task.ranges) * [[-1], [1]]
        return np.asarray(beyond / self.tolerances + shifted * self._range_shifts)

    def measure(self, iterate: Iterate) -> Measure:
        return self.measured(self.residuals(iterate), self.excess(iterate))

    def measured(self, residuals: Floats, excess: Floats) -> Measure:
        """From arrays such as `residuals` and `excess` give."""
        outside = np.sqrt(self.penalty) * excess.clip(0.0)
        misses = np.concatenate([residuals[:, self._unheld :].ravel(), outside.ravel()])
        return Measure(float(np.square(residuals[:, : self._unheld]).sum()), misses)

    def worst_miss(self, iterate: Iterate) -> Miss:
        model, times, excess = self.plant.model, self.plant.knots[1:], self.excess(iterate, False)
        step, _, free = np.unravel_index(excess.argmax(), excess.shape)
        name, size = model.coordinate_names[model.layout.free[free]], max(excess.max(), 0.0)
        amount = in_words(model, int(free), size * self.tolerances[free])
        words = f"{name} is outside its range by {amount}"
        for goal, term in zip(self.task.goals, self.goals, strict=True):
            if (misses := np.abs(term.signal(iterate))).max() > size:
                step, component = np.unravel_index(misses.argmax(), misses.shape)
                size = misses.max()
                words = goal.miss_in_words(term.steps(iterate), int(step), int(component))
        return Miss(float(size), f"at {times[step]:.3g} s {words}")

    def forget_multipliers(self, iterate: Iterate) -> None:
        """Return to the first penalty, for a cost the size of this iterate's."""
        self._shifts[:], self.scale = 0.0, max(self.cost(iterate), _LEAST_COST)
        self._set_penalty(_PENALTY * self.scale)

    def soften(self, iterate: Iterate) -> None:
        """Lower the penalty until it no longer swamps the cost of an iterate that misses by far."""
        measure = self.measure(iterate)
        if (penalty := measure.total - measure.cost) > _SWAMPING * measure.cost:
            self._shifts[:] = 0.0
            self._set_penalty(self.penalty * _SWAMPING * measure.cost / penalty)

    @property
    def is_soft(self) -> bool:
        return self.penalty < _PENALTY * self.scale

    def miss_of(self, measure: Measure) -> float:
        """The largest, in tolerances."""
        return float(np.abs(measure.misses / np.sqrt(self.penalty) - self._shifts).max())

    def update_multipliers(self, aim: Measure, stiffening: float) -> None:
        """Each multiplier is kept as the shift of its goal that would have the same effect."""
        self._shifts[:] = aim.misses / np.sqrt(self.penalty) / stiffening
        self._set_penalty(stiffening * self.penalty)

    def _set_penalty(self, penalty: float) -> None:
        self.penalty = penalty
        for term in self.goals:
            term.weight = penalty / self.plant.dt
