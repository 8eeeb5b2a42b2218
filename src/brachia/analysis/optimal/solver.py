"""Gauss-Newton iterations, each of which ends with a simulation under feedback.

So every iterate after the guess is a movement that the model really makes.
"""

from contextlib import suppress
from math import inf, log
from typing import Literal, NamedTuple

from brachia import progress
from brachia.analysis.optimal.fences import fenced_ranges
from brachia.analysis.optimal.objective import Measure, Miss, Objective
from brachia.analysis.optimal.plant import Iterate
from brachia.analysis.optimal.quadratic import QuadraticModel, Step
from brachia.errors import AnalysisError

TOLERANCE = 1e-3
"""The share of the cost that a lightly damped step may still promise to save."""

KINK_TOLERANCE = 0.02
"""The same where a kink in a muscle's path lets no step be taken."""

_FIRST_DAMPINGS = 1.0, 30.0, 1000.0
_LEAST_DAMPING, _LIGHT_DAMPING, _STALLED_DAMPING = 0.03, 10.0, 300.0
_SHARES = 1.0, 0.5, 0.2  # of a step
_ROUGHLY, _NEARLY = 0.1, 0.02  # promises at which soft and stiff penalties are updated
_STIFFENING, _MOST_STIFFENINGS = 5.0, 3
_LEAP_DAMPINGS = 1.0, 0.3, 3.0, 0.1, 10.0
_WORST_LEAP = 30.0  # times the cost
_FIRST_CAUTION, _MORE_CAUTION = 0.5, 3.0  # as in `Local`; the second is a factor

Ending = Literal["minimum", "goal", "stall", "iterations"]
"""A local minimum; a goal that comes no nearer; no step that helps; or too many iterations."""


class Solution(NamedTuple):
    iterate: Iterate
    iterations: int
    ending: Ending
    miss: Miss
    promise: float
    """The share of the cost that a lightly damped step would promise to save."""


class Solver:
    """Levenberg and Marquardt's method, inside a method of multipliers."""

    def __init__(self, objective: Objective, guess: Iterate) -> None:
        self.objective, self.model, self.iterate = objective, QuadraticModel(objective), guess
        self.damping, self.promise, self.rough = _FIRST_DAMPINGS[0], 1.0, True
        self._is_linearized, self._aimed_penalty = False, 0.0
        self._last_miss, self._stiffenings = inf, 0

    def solve(self, most_iterations: int) -> Solution:
        self.objective.localize(self.iterate, _FIRST_CAUTION)
        self._leave_guess()
        found = self._minimize(1, most_iterations)
        if self.objective.local_costs:
            found = self._relocalize(found, most_iterations)
        progress.report("Optimizing", 1.0)
        return found

    def _relocalize(self, best: Solution, most_iterations: int) -> Solution:
        """Minimize one stand-in after another, as in a trust-region method."""
        objective, caution = self.objective, _FIRST_CAUTION
        objective.localize(best.iterate, caution)
        least = objective.cost(best.iterate)
        while best.ending == "minimum":
            self._start_from(best.iterate)
            found = self._minimize(best.iterations, most_iterations)
            best = best._replace(iterations=found.iterations)
            promised = least - objective.cost(found.iterate)
            if found.ending == "iterations":
                objective.localize(best.iterate, caution)
                return best._replace(ending="iterations", promise=promised / least)
            objective.localize(found.iterate, caution)
            saved = least - objective.cost(found.iterate) if found.ending == "minimum" else 0.0
            if saved > 0.0:
                best, least = found, least - saved
            if not 0.5 * promised <= saved < 0.75 * promised:
                caution *= _MORE_CAUTION if saved < 0.5 * promised else 1 / _MORE_CAUTION
                objective.localize(best.iterate, caution)
            if found.ending == "minimum" and promised < TOLERANCE * least:
                break
        return best

    def _minimize(self, iterations: int, most_iterations: int) -> Solution:
        """After a stall that no fence mends, it leaps by a whole step that may do harm."""

        def badness(each: Solution) -> tuple[float, float]:
            leeway = 1.0 - KINK_TOLERANCE * (each.ending == "minimum")
            return max(each.miss.size, 1.0), leeway * self.objective.measure(each.iterate).cost

        best = self._descend(iterations, most_iterations)
        if self.objective.tracked:  # a motion has one way
            return best
        best = self._fence(best, most_iterations)
        for damping in _LEAP_DAMPINGS:
            if best.ending != "stall" or best.iterations + 1 >= most_iterations:
                break
            if self._leap(best.iterate, damping):
                found = self._descend(best.iterations + 1, most_iterations)
                found = self._fence(found, most_iterations)
                best = min(found, best, key=badness)._replace(iterations=found.iterations)
        return best

    def _fence(self, best: Solution, most_iterations: int) -> Solution:
        """After a stall, the minimum on this side of the jumps and kinks that it touches."""
        objective, ranges = self.objective, self.objective.task.ranges
        if best.ending != "stall" or best.miss.size > 1.0:
            return best
        fenced, given = fenced_ranges(objective.plant, best.iterate, ranges), ranges.copy()
        if (fenced == given).all():
            return best
        ranges[:] = fenced
        objective.forget_multipliers(best.iterate)
        self._start_from(best.iterate)
        self._last_miss, self._stiffenings = inf, 0
        found = self._descend(best.iterations, most_iterations)
        ranges[:] = given
        most = (1.0 + KINK_TOLERANCE) * objective.cost(best.iterate)
        is_better = found.ending == "minimum" and objective.cost(found.iterate) < most
        return found if is_better else best._replace(iterations=found.iterations)

    def _descend(self, iterations: int, most_iterations: int) -> Solution:
        ending: Ending | None = None
        while ending is None and iterations < most_iterations:
            iterations, (now, step) = iterations + 1, self._plan_step()
            promise, was_rough = self.promise * max(self.damping / _LIGHT_DAMPING, 1.0), self.rough
            shares = _SHARES if promise >= TOLERANCE else () if self.objective.tracked else (1.0,)
            has_moved = self._take(now, step, shares)  # only goals still gain from a last step
            is_met = self.objective.worst_miss(self.iterate).size <= 1.0
            is_stalled = self.damping > _STALLED_DAMPING and not was_rough
            is_stalled &= not has_moved or self.promise < 3 * TOLERANCE
            if is_stalled and is_met:
                promise = self._light_promise()
            if is_met and promise < (KINK_TOLERANCE if is_stalled else TOLERANCE):
                ending = "minimum"
            elif not self._update_multipliers(step):
                ending = "stall" if is_met else "goal"
            elif is_stalled and (is_met or self.damping > 100 * _STALLED_DAMPING):
                ending = "stall"
            progress.report("Optimizing", min(max(log(promise, TOLERANCE), 0.0), 0.99))
        miss = self.objective.worst_miss(self.iterate)
        promise = promise if ending else self.promise
        return Solution(self.iterate, iterations, ending or "iterations", miss, promise)

    def _light_promise(self) -> float:
        kept, self.damping = (self.damping, self.promise), _LIGHT_DAMPING
        self._plan_step()
        promise, (self.damping, self.promise) = self.promise, kept
        return promise

    def _leave_guess(self) -> None:
        """With more damping if need be, which keeps the feedback tight about the guess."""
        least, best = inf, None
        for self.damping in _FIRST_DAMPINGS:
            _, step = self._plan_step()
            found, measure = self._try(step, 1.0)
            if found and measure and measure.total < least:
                least, best = measure.total, found
            if least < 3.0 * step.aim.total:
                break
        if best is None:
            raise AnalysisError("no simulation near the first guess could be completed")
        self._start_from(best)

    def _leap(self, iterate: Iterate, damping: float) -> bool:
        """By rough derivatives, which are blind to the jump that may have stopped the descent."""
        self._start_from(iterate)
        self.damping = damping
        now, step = self._plan_step()
        for share in _SHARES:
            found, measure = self._try(step, share)
            if found and measure and measure.cost < _WORST_LEAP * now.cost:
                self._start_from(found)
                return True
        return False

    def _start_from(self, iterate: Iterate) -> None:
        self.iterate, self._is_linearized, self.rough = iterate, False, True
        self.damping, self.promise = _FIRST_DAMPINGS[0], 1.0
        self.objective.soften(iterate)

    def _plan_step(self) -> tuple[Measure, Step]:
        """The present iterate's measure, and the next step, whose `promise` is kept."""
        objective, iterate = self.objective, self.iterate
        if not self._is_linearized:
            linear = objective.plant.linearize(iterate, self.rough)
            objective.reweigh(iterate)
            self.model.linearize(iterate, linear)
            self._is_linearized = True
        now = objective.measure(iterate)
        size = max(now.cost + self._aimed_penalty, 1e-3 * objective.scale)
        gap = size * min(max(0.1 * self.promise, TOLERANCE / 4), 0.03)
        if objective.tracked:  # the guess is near the minimum, so the first steps can be the last
            gap = size * TOLERANCE / 4
        step = self.model.minimize(self.damping * size, gap)
        if iterate.rows is not None:
            self._aimed_penalty = step.aim.total - step.aim.cost
            saving = now.merit(step.aim) - step.aim.total + step.gap
            self.promise = max(saving / max(step.aim.total, size), 1e-9)
        return now, step

    def _take(self, now: Measure, step: Step, shares: tuple[float, ...]) -> bool:
        """The first of the `shares` of the step that lowers the merit, if any does."""
        merit = now.merit(step.aim)
        for share in shares:
            found, measure = self._try(step, share)
            if found and measure and (saved := merit - measure.merit(step.aim)) > 0.0:
                kept = saved / max(merit - step.aim.total, saved)  # of the promise
                change = 0.3 if kept > 0.7 else 0.6 if kept > 0.35 else 1.5
                self.damping = max(
                    self.damping * (change if share == 1 else 1.5 / share), _LEAST_DAMPING
                )
                self.iterate, self._is_linearized = found, False
                return True
        self.damping *= 10.0
        if self.rough:  # the derivatives may be at fault
            self._is_linearized = self.rough = False
        return False

    def _try(self, step: Step, share: float) -> tuple[Iterate, Measure] | tuple[None, None]:
        feedback = step.feedback._replace(changes=share * step.feedback.changes)
        with suppress(AnalysisError):
            found = self.objective.plant.roll_out(self.iterate, feedback)
            return found, self.objective.measure(found)
        return None, None

    def _update_multipliers(self, step: Step) -> bool:
        """Returns False once stiffer penalties no longer bring the arm nearer to its goal."""
        miss, is_soft = self.objective.miss_of(step.aim), self.objective.is_soft
        if self.promise > (_ROUGHLY if is_soft else _NEARLY) or (miss < 0.5 and not is_soft):
            return True
        is_slow, self._last_miss = miss > 0.5 * self._last_miss, miss
        self._stiffenings = self._stiffenings + 1 if is_slow and not is_soft else 0
        if self._stiffenings > _MOST_STIFFENINGS and miss > 1.0:
            return False
        self.objective.update_multipliers(step.aim, _STIFFENING if is_slow or is_soft else 1.0)
        if self._is_linearized:
            self.model.weigh()
        return True
