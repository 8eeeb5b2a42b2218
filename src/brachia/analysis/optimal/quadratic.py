"""The Gauss-Newton model of an objective about an iterate, and its minimum within the bounds.

Here a point has the costs' memories between its state and its commands. A last stage, whose
commands do nothing, carries the limits on the final state.
"""

from typing import NamedTuple

import numpy as np

from brachia.analysis.optimal.objective import Measure, Objective
from brachia.analysis.optimal.plant import Feedback, Iterate, Linearization
from brachia.arrays import Floats, Ints
from brachia.engine.optimal.interior_point import StagewiseProgram, improve
from brachia.engine.optimal.riccati import Riccati

_MOST_ITERATIONS = 40
_SLOWNESS = 0.25  # s; a command's rate times this is damped as its level is
_FEASIBLE = 0.01  # of the first iterate's infeasibility


class Step(NamedTuple):
    feedback: Feedback
    aim: Measure
    """What the model predicts."""
    gap: float
    """The most by which the model's true minimum is lower."""


class QuadraticModel:
    def __init__(self, objective: Objective) -> None:
        self.objective, plant = objective, objective.plant
        self._known, count = len(plant.columns), len(plant.model.controlled)
        self._size = self._known + sum(term.order * term.width for term in objective.terms)
        self._unremembered = np.r_[: self._known, self._size : self._size + count]
        rows = sum(term.width for term in objective.terms)
        self._jacobian = np.zeros((plant.steps, rows, self._size + count))

        # The limits: lower and upper ones on the commands, and then on the poses.
        nv, actuation = len(plant.poses), plant.actuation
        commands, poses = self._size + np.arange(count), np.arange(nv)
        activations = commands.copy()
        activations[plant.commanded] = plant.places[plant.activations]
        self._finite = np.isfinite(np.r_[actuation.least, actuation.most, *objective.task.ranges])
        entries, others = (np.r_[each, each, poses, poses] for each in (commands, activations))
        signs = np.repeat([-1.0, 1.0, -1.0, 1.0], [count, count, nv, nv])
        limits = (each[self._finite] for each in (entries, others, signs))
        self.qp, self._is_warm = new_program(plant.steps + 1, self._size, count, *limits), False

        # Under a cost of smoothness, the undamped feedback is so sharp that it saturates and rings.
        damped, rates = np.eye(self._size + count), np.zeros((0, self._size + count))
        if any(term.order and not term.cost.is_linear for term in objective.costs):
            rates = (damped[commands] - damped[activations]) * (_SLOWNESS / plant.dt)
        self._metric = np.diag(damped[np.r_[poses, commands]].sum(axis=0)) + rates.T @ rates

    def linearize(self, iterate: Iterate, linear: Linearization) -> None:
        plant, riccati, point = self.objective.plant, self.qp.riccati, self._unremembered
        dynamics, defects = riccati.dynamics[:-1], riccati.defects[:-1]
        dynamics[:, : self._known, point] = linear.states[:, plant.columns]
        defects[:, : self._known] = linear.defects[:, plant.columns]
        self._signals = [term.linearize(iterate, linear) for term in self.objective.terms]
        first = self._known
        for term, (slopes, shift) in zip(self.objective.terms, self._signals, strict=True):
            if term.order:
                latest, last = first + term.width, first + term.order * term.width
                dynamics[:, first:latest, point], defects[:, first:latest] = slopes, shift
                dynamics[:, latest:last, first : last - term.width] = np.eye(last - latest)
                first = last
        self._iterate, self._bounds = iterate, linear.bounds
        self.weigh()

    def weigh(self) -> None:
        """Take up the objective's present weights and multipliers."""
        objective, qp, row, first = self.objective, self.qp, 0, self._known
        self._residuals = objective.residuals(self._iterate)
        for term, (slopes, shift) in zip(objective.terms, self._signals, strict=True):
            rows, factors = slice(row, row + term.width), term.factors
            last = first + term.order * term.width
            self._jacobian[:, rows, : self._known] = factors[..., None] * slopes[..., : self._known]
            self._jacobian[:, rows, self._size :] = factors[..., None] * slopes[..., self._known :]
            if term.order:
                self._jacobian[:, rows, first:last] = factors[..., None] * term.memory_slopes()
            self._residuals[:, rows] += factors * shift
            row, first = rows.stop, last
        np.matmul(self._jacobian.mT, self._jacobian, out=qp.hessians[:-1])
        qp.gradients[:-1] = np.vecmat(self._residuals, self._jacobian)
        qp.hessians[-1], self._damping = 0.0, 0.0

        least, least_slope, most, most_slope = self._bounds.swapaxes(0, 1)
        commands = 2 * least.shape[1]
        bounds, slopes = np.ones((2, len(qp.bounds), len(self._finite))) * [[[1.0]], [[0.0]]]
        bounds[:-1, :commands] = np.concatenate([-least, most], axis=1)
        slopes[:-1, :commands] = np.concatenate([least_slope, -most_slope], axis=1)
        self._excess = objective.excess(self._iterate)
        bounds[1:, commands:] = -(self._excess * objective.tolerances).reshape(len(least), -1)
        softness = np.r_[
            np.zeros(commands), np.tile(objective.tolerances**2 / objective.penalty, 2)
        ]
        qp.bounds[:], qp.slopes[:] = bounds[:, self._finite], slopes[:, self._finite]
        qp.softness[:] = softness[self._finite]

    def minimize(self, damping: float, gap: float) -> Step:
        """To within `gap`. A change of 1 in a pose or command throughout costs `damping`."""
        qp, objective, nv = self.qp, self.objective, len(self.objective.plant.poses)
        qp.hessians[:] += (damping - self._damping) / len(qp.hessians) * self._metric
        self._damping = damping

        # The program is half the merit. It starts from the last multipliers, but well inside.
        # With none to go on it starts further inside, or its first steps would be very short.
        center = (gap if self._is_warm else objective.scale) / max(qp.bounds.size, 1)
        self._is_warm = True
        qp.points[:] = 0.0
        qp.slacks[:] = np.maximum(qp.bounds + qp.softness * qp.multipliers, 1e-4)
        qp.slacks[:] = np.maximum(qp.slacks, np.minimum(center / qp.multipliers, 1e-2))
        np.maximum(qp.multipliers, center / qp.slacks, out=qp.multipliers)
        infeasible = 1.0
        for _ in range(_MOST_ITERATIONS):
            share, left = improve(qp, gap / 8)
            infeasible *= 1.0 - share
            if infeasible < _FEASIBLE and left < gap / 2:
                break

        points, gains = qp.points[:-1], qp.riccati.gains[:-1]
        changes = points[:, self._size :] - np.matvec(gains, points[:, : self._size])
        residuals = self._residuals + np.matvec(self._jacobian, points)
        excess = self._excess + qp.points[1:, None, :nv] * [[-1], [1]] / objective.tolerances
        feedback = Feedback(changes, gains, qp.riccati.dynamics, qp.riccati.defects)
        return Step(feedback, objective.measured(residuals, excess), 2 * left)


def new_riccati(stages: int, size: int, count: int) -> Riccati:
    """For `size` states and `count` controls."""
    return Riccati(
        dynamics=np.zeros((stages, size, size + count)),
        defects=np.zeros((stages, size)),
        gains=np.zeros((stages, count, size)),
        roots=np.zeros((stages, count, count)),
        drifts=np.zeros((stages, size)),
        hessian=np.zeros((size + count, size + count)),
        to_go=np.zeros((size, size)),
        product=np.zeros((size, size + count)),
        coupling=np.zeros((count, size)),
        scaled=np.zeros((count, size)),
        factors=np.zeros((count, count)),
        state=np.zeros((1, size)),
        controls=np.zeros((2, count)),
    )


def new_program(
    stages: int, size: int, count: int, entries: Ints, others: Ints, signs: Floats
) -> StagewiseProgram:
    shape = stages, len(signs)
    by_limit = "slopes", "bounds", "slacks", "next_slacks", "next_multipliers", "targets"
    by_point = "gradients", "points", "next_points"
    return StagewiseProgram(
        riccati=new_riccati(stages, size, count),
        hessians=np.zeros((stages, size + count, size + count)),
        softness=np.zeros(shape[1]),
        multipliers=np.full(shape, 1e-30),
        entries=entries,
        others=others,
        signs=signs,
        **{name: np.zeros(shape) for name in by_limit},
        **{name: np.zeros((stages, size + count)) for name in by_point},
    )
