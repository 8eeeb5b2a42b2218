"""Local feedback about an optimal movement."""

from dataclasses import dataclass
from os import PathLike
from typing import Any

import numpy as np

from brachia.analysis.optimal.costs import Effort
from brachia.analysis.optimal.objective import Task
from brachia.analysis.optimal.plant import Iterate, Plant
from brachia.analysis.optimal.quadratic import new_riccati
from brachia.analysis.optimal.terms import Term
from brachia.arguments import converts_arguments
from brachia.arrays import Floats, checked_array
from brachia.engine.optimal.policy import bound_commands, find_commands, obey_commands
from brachia.engine.optimal.riccati import factor_stage
from brachia.errors import InputError
from brachia.formats.archives import read_archive, write_archive
from brachia.model import Model

_CONTENT, _VERSION = "regulator", 2
_MISS = 3e-4  # s of effort, for one tolerance of a goal
_STRAYING = 500.0  # effort, for a radian from the movement
_FALL_TIME = 0.25  # s; it makes changes of activation dear, since they can fall only slowly
_LEAST_RANGE = 1e-12
_SAME_TIME = 1e-9  # s


def regulator_of(plant: Plant, task: Task, iterate: Iterate) -> "Regulator":
    """The linear-quadratic regulator of effort, the goals and the path.

    Its gains take no account of the bounds, since a push can call on a muscle that is off.
    """
    linear, size = plant.linearize(iterate, True), len(plant.columns)
    weights = [1.0, *[_MISS / plant.dt] * len(task.goals), *[_MISS] * len(task.tracked)]
    rows = []
    for cost, weight in zip([Effort(), *task.goals, *task.tracked], weights, strict=True):
        slopes, _ = Term(cost, plant, task.hand, iterate).linearize(iterate, linear)
        rows.append(np.sqrt(weight * plant.dt) * slopes)
    rows.append(np.sqrt(_STRAYING * plant.dt) * linear.states[:, plant.poses])
    changes = linear.states[:, plant.activations]
    changes[:, np.arange(len(plant.activations)), plant.places[plant.activations]] -= 1.0
    rows.append(_FALL_TIME / np.sqrt(plant.dt) * changes)

    riccati = new_riccati(plant.steps, size, iterate.controls.shape[1])
    riccati.dynamics[:] = linear.states[:, plant.columns]
    for step, jacobian in reversed(list(enumerate(np.concatenate(rows, axis=1)))):
        np.matmul(jacobian.T, jacobian, out=riccati.hessian)
        factor_stage(riccati, step)
    gains = np.zeros((*riccati.gains.shape[:2], plant.model.layout.nx))
    gains[..., plant.columns] = riccati.gains
    assert iterate.rows is not None
    metrics = np.ascontiguousarray(np.linalg.inv(riccati.roots).mT, float)
    return Regulator(plant, iterate.rows, iterate.controls, gains, metrics)


@dataclass(frozen=True, eq=False, repr=False)
class Regulator:
    """A controller for `simulate`. After the movement's end it keeps to its last step."""

    plant: Plant
    rows: Floats
    controls: Floats
    gains: Floats
    metrics: Floats
    """``[step, control, control]``: commands that are off by e add |metric · e|² to the cost."""

    def __call__(self, time: float, state: Floats) -> Floats:
        """Where a muscle cannot do as the gains ask, the others make up for it at least cost."""
        from scipy.optimize import lsq_linear

        plant, times = self.plant, self.plant.times
        step = plant.knots[1:-1].searchsorted(time + _SAME_TIME)
        row = times[1:-1].searchsorted(time + _SAME_TIME)
        share = np.clip((time - times[row]) / (times[row + 1] - times[row]), 0.0, 1.0)
        planned = self.rows[row] + share * (self.rows[row + 1] - self.rows[row])
        state = np.array(checked_array("state", state, (1, len(planned)))[0])
        controls: Floats = self.controls[step].copy()
        commands = np.empty_like(controls)
        find_commands(plant.system, plant.actuation, planned, controls, commands)
        commands += self.gains[step] @ (state - planned)
        bounds, metric = np.zeros((1, 4, len(controls))), self.metrics[step]
        bound_commands(plant.system, plant.actuation, state[None], bounds)
        least, most = bounds[0, 0], np.maximum(bounds[0, 2], bounds[0, 0] + _LEAST_RANGE)
        commands = lsq_linear(metric, metric @ commands, (least, most), "bvls").x
        obey_commands(plant.system, plant.actuation, state, commands, controls)
        return controls

    @property
    def simulation(self) -> dict[str, Any]:
        """The keywords with which `simulate` runs it through the whole movement."""
        times = {"start": self.plant.knots[0], "end": self.plant.knots[-1]}
        return {"initial": self.rows[0], "control_interval": self.plant.dt, **times}

    def save(self, path: str | PathLike[str]) -> None:
        """As an ``.npz`` file, which `load_regulator` opens."""
        model = self.plant.model
        names = {"state_names": model.state_names, "control_names": model.control_names}
        arrays = {
            "states": self.rows,
            "controls": self.controls,
            "gains": self.gains,
            "metrics": self.metrics,
        }
        write_archive(path, _CONTENT, _VERSION, {"knots": self.plant.knots, **names, **arrays})


@converts_arguments
def load_regulator(path: str | PathLike[str], model: Model) -> Regulator:
    """The `controller` of an optimal movement, as its `save` wrote it, to run on `model`."""
    with read_archive(path, _CONTENT, _VERSION) as file:
        for kind in ("state_names", "control_names"):
            if tuple(file.array(kind, str, None)) != getattr(model, kind):
                raise InputError(f"it is for a model with other {kind.split('_')[0]}s")
        knots = file.array("knots", float, None)
        size, count = model.layout.nx, len(model.controlled)
        if not (len(knots) > 1 and 0.0 < np.diff(knots).min() <= np.diff(knots).max() <= 1.0):
            raise InputError("its knots are not the times of a movement")
        plant = Plant(model, knots)
        if file.value("version", int) > 1:
            metrics = file.array("metrics", float, plant.steps, count, count)
        else:  # with these, commands are only clamped
            metrics = np.tile(np.eye(count), (plant.steps, 1, 1))
        return Regulator(
            plant,
            file.array("states", float, len(plant.times), size),
            file.array("controls", float, plant.steps, count),
            file.array("gains", float, plant.steps, count, size),
            metrics,
        )
