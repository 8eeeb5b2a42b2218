"""The built-in costs, and how the argument `cost` is read."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, replace
from numbers import Real

import numpy as np
from numpy.typing import ArrayLike

from brachia.analysis.optimal.plant import Plant
from brachia.analysis.optimal.signals import drives_of, joint_forces, step_torques
from brachia.analysis.optimal.terms import Cost, Reads, Steps
from brachia.analysis.optimal.variance import EndpointVariance
from brachia.analysis.sharing.criteria import control_weights
from brachia.arrays import Floats
from brachia.engine.queries.hand import hand_position
from brachia.errors import InputError, unknown_name

_ROUNDING = 1e-6


@dataclass(frozen=True, eq=False)
class Effort(Cost):
    """The integral of (a + 0.015 s · da/dt)² over the muscles' activations a, in seconds.

    That is the squared excitation of a muscle that lags by 15 ms. Squared excitation itself
    would reward chatter, since activation rises faster than it falls. A control with no activation
    counts by its own square. `weights` multiply those of the muscles and actuators that they name.
    """

    weights: Mapping[str, float] | None = None
    name, is_linear = "effort", True

    def signal(self, steps: Steps) -> Floats:
        return np.asarray(np.sqrt(control_weights(steps.model, self.weights)) * drives_of(steps))

    def reads(self, plant: Plant) -> Reads:
        return Reads(plant.activations, plant.activations, plant.direct)


class ExcitationRate(Cost):
    """The integral of the excitations' squared rates of change, in 1/s.

    For the same reason as in `Effort`, a muscle's excitation is taken to be a + 0.015 s · da/dt.
    """

    name, order, is_linear = "excitation-rate", 1, True

    def signal(self, steps: Steps) -> Floats:
        return drives_of(steps)

    def reads(self, plant: Plant) -> Reads:
        return Effort().reads(plant)


class ActivationRate(Cost):
    """The integral of the activations' squared rates of change, in 1/s."""

    name, is_linear = "activation-rate", True

    def signal(self, steps: Steps) -> Floats:
        return (steps.after - steps.before)[:, steps.model.layout.activations] / steps.dt

    def reads(self, plant: Plant) -> Reads:
        return Reads(plant.activations, plant.activations)


class HandJerk(Cost):
    """The integral of the hand's squared jerk (Flash and Hogan 1985), in m²/s⁵."""

    name, order, needs_hold = "hand-jerk", 3, True

    def signal(self, steps: Steps) -> Floats:
        q = steps.after[:, steps.model.layout.q]
        return hand_position(steps.model, q, steps.time, steps.hand)

    def reads(self, plant: Plant) -> Reads:
        return Reads(after=plant.poses)


class TorqueChange(Cost):
    """The integral of the squared rates of the joint torques (Uno et al. 1989), in (N·m)²/s."""

    name, order, needs_hold = "torque-change", 1, True

    def signal(self, steps: Steps) -> Floats:
        return step_torques(steps)

    def reads(self, plant: Plant) -> Reads:
        skeleton = np.concatenate([plant.poses, plant.speeds])
        return Reads(skeleton, skeleton)


@dataclass(frozen=True, eq=False)
class JointLoad(Cost):
    """The integral of the squared reaction force in `joints`, or in all that move, in N²·s."""

    joints: str | Iterable[str] | None = None
    name = "joint-load"

    def signal(self, steps: Steps) -> Floats:
        return joint_forces(steps, self.joints)

    def reads(self, plant: Plant) -> Reads:
        return Reads((), plant.columns, plant.direct)


class Custom(Cost):
    """The integral of the squares of ``function(t, x, u)``, or of its `order`-th time derivative.

    `function` gets arrays of times ``t[row]``, states ``x[row, state]`` and controls
    ``u[row, control]``, and returns ``[row]`` or ``[row, component]``. It is differentiated by
    calling it on many nudged rows at once, so each row's result must depend on that row alone.
    """

    def __init__(
        self,
        function: Callable[[Floats, Floats, Floats], ArrayLike],
        *,
        weight: float = 1.0,
        order: int = 0,
        name: str | None = None,
    ) -> None:
        super().__init__(weight=weight)
        if order not in range(4):
            raise InputError(f"a cost's order is 0, 1, 2 or 3, not {order!r}")
        self._function, self._order = function, order
        self._name = name or getattr(function, "__name__", "custom").strip("<>")

    @property
    def name(self) -> str:
        return self._name

    @property
    def order(self) -> int:
        return self._order

    def signal(self, steps: Steps) -> Floats:
        given = (each.copy() for each in (steps.time, steps.after, steps.controls))
        signal, rows = np.asarray(self._function(*given), float), len(steps.time)
        if signal.ndim not in (1, 2) or len(signal) != rows:
            raise InputError(
                f"for {rows} rows the cost {self.name} must return shape ({rows},) or "
                f"({rows}, components), not {signal.shape}"
            )
        return signal.reshape(rows, -1)

    def check(self, steps: Steps) -> None:
        rows = np.arange(len(steps.time) - 1, 0, -1).repeat(2)
        whole, others = self.signal(steps), self.signal(steps.take(rows))
        room = _ROUNDING * np.abs(np.nan_to_num(whole)).max(initial=0.0)
        if not np.allclose(whole[rows], others, 0.0, room, equal_nan=True):
            raise InputError(
                f"each row of the cost {self.name} must depend on that row of t, x and u alone; "
                "for a rate of change, give Custom an order"
            )


NAMED = {
    each().name: each
    for each in (Effort, ExcitationRate, HandJerk, TorqueChange, JointLoad, EndpointVariance)
}

Costs = str | Cost | Callable[..., ArrayLike] | Mapping[str, float] | Iterable["Costs"]


def as_costs(given: Costs) -> list[Cost]:
    """From names, names with weights, costs, functions for `Custom`, or a list of those."""
    if isinstance(given, Cost):
        return [given]
    if isinstance(given, str):
        if (name := given.lower().replace("_", "-").replace(" ", "-")) not in NAMED:
            raise unknown_name("cost", given, NAMED)
        return [NAMED[name]()]
    if isinstance(given, Mapping):
        if not all(isinstance(weight, Real) for weight in given.values()):
            raise InputError(f"the costs' weights must be numbers, not {given!r:.80}")
        return [
            replace(as_costs(name)[0], weight=weight) for name, weight in given.items() if weight
        ]
    if isinstance(given, type):
        raise InputError(f"give a cost and not its class, as in {given.__name__}()")
    if callable(given):
        return [Custom(given)]
    if not isinstance(given, Iterable):
        raise InputError(f"a cost is a name, a function or one of brachia.costs, not {given!r:.80}")
    return [cost for each in given for cost in as_costs(each)]
