"""The result of `optimize`."""

from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np

from brachia.analysis.motions.motion import motion_table
from brachia.analysis.muscle_states import MuscleStates, muscle_states
from brachia.analysis.plotting import Plottable
from brachia.arrays import Floats
from brachia.engine.queries.hand import hand_position
from brachia.model import Model
from brachia.signals.table import Table

if TYPE_CHECKING:  # learners and pages know this class, and need not load the optimizer
    from brachia.analysis.optimal.feedback import Regulator
    from brachia.analysis.optimal.plant import Iterate
    from brachia.analysis.optimal.tasks import Problem


@dataclass(frozen=True, kw_only=True, eq=False, repr=False)
class OptimalMovement(Plottable):
    """What `optimize` found. Trust it only if it has `converged`."""

    model: Model
    """The one to simulate it on: the model given, with any trunk that nothing drives held."""
    excitations: Table
    """Each is held for `dt`. From the first row of `states`, `simulate` gives exactly the rest."""
    states: Table
    dt: float
    """In seconds."""
    costs: dict[str, float]
    """Each cost's value, without its weight."""
    weights: dict[str, float]
    iterations: int
    problems: tuple[str, ...]
    """Why it has not converged. Each is also raised as a `ResultWarning`."""
    notes: tuple[str, ...]
    reference: Table | None
    """The filtered motion that was to be followed, if there was one."""
    _problem: "Problem"
    _iterate: "Iterate"

    @property
    def converged(self) -> bool:
        """Whether it meets its goals and ranges, and no nearby movement costs noticeably less."""
        return not self.problems

    @property
    def objective(self) -> float:
        """The sum of the costs, each times its weight."""
        return sum(self.weights[name] * value for name, value in self.costs.items())

    @property
    def controls(self) -> Floats:
        """``[step, control]``: the excitations as an array, as `simulate_batch` takes them."""
        return self._iterate.controls

    @cached_property
    def motion(self) -> Table:
        """The joint angles."""
        return motion_table(
            self.model, self.states.time, self.states.values[:, self.model.layout.q]
        )

    @cached_property
    def muscles(self) -> MuscleStates:
        """Forces, fibre lengths, power and work, at the times of `states`."""
        return muscle_states(self.model, self.states, self.excitations)

    @property
    def activations(self) -> Table:
        """Each muscle's activation."""
        return self.muscles.activation

    @cached_property
    def hand(self) -> Table:
        """The hand's position x, y and z (m), and its speed (m/s)."""
        time, name = self.states.time, self._problem.task.hand
        positions = hand_position(self.model, self.motion.values, time, name)
        speeds = np.linalg.norm(np.gradient(positions, time, axis=0, edge_order=2), axis=1)
        return Table(time, ("x", "y", "z", "speed"), np.column_stack([positions, speeds]), False)

    @property
    def gains(self) -> Floats:
        """``[step, control, state]``: the local feedback gains.

        For a deviation from `states`, they give the change in the activation to reach by the end
        of the step. For a control with no activation, they give the change in the control.
        """
        return self.controller.gains

    @cached_property
    def controller(self) -> "Regulator":
        """The excitations with that feedback, for `simulate` with ``control_interval=dt``."""
        from brachia.analysis.optimal.feedback import regulator_of

        return regulator_of(self._problem.plant, self._problem.task, self._iterate)

    def __repr__(self) -> str:
        state = "converged" if self.converged else "not converged"
        return (
            f"<OptimalMovement of {self.model.name!r}: objective {self.objective:.4g}, "
            f"{state} after {self.iterations} iterations>"
        )
