"""Terms of a loss. Each is a function of a `Rollout`, and weighs against metres of hand error."""

from collections.abc import Callable
from dataclasses import dataclass

import jax
import jax.numpy as jnp
from jax import Array

from brachia.analysis.workspace.poses import coordinate_ranges
from brachia.learning.policy.policy import Rollout

Loss = Callable[[Rollout], Array]

_NEAR = 0.002  # m; an error is rounded off below this
_FALL = 0.1  # m
_FEW_JOINTS = 3


@dataclass(frozen=True)
class HandError:
    """The hand's distance from the task's path, with a weight for while that is still."""

    moving: float = 1.0
    still: float = 2.0

    def __call__(self, rollout: Rollout) -> Array:
        path = rollout.trials.path
        distance = jnp.sqrt(((rollout.arms.hand - path)[:, 1:] ** 2).sum(-1) + _NEAR**2) - _NEAR
        is_moving = jnp.diff(path, axis=1).any(-1)
        return (
            jnp.where(is_moving, self.moving, self.still) * _up_to_fall(rollout, distance)
        ).mean()


@dataclass(frozen=True)
class Acceleration:
    """The square of the hand's acceleration (m/s²), beyond that of the task's path."""

    weight: float = 3e-4

    def __call__(self, rollout: Rollout) -> Array:
        extra = jnp.diff(rollout.arms.hand - rollout.trials.path, 2, axis=1) / rollout.dt**2
        return self.weight * _up_to_fall(rollout, (extra**2).sum(-1)).mean()


@dataclass(frozen=True)
class Effort:
    """The controls' mean square."""

    weight: float = 0.02

    def __call__(self, rollout: Rollout) -> Array:
        return self.weight * (rollout.controls**2).mean()


@dataclass(frozen=True)
class Roughness:
    """The mean square of the controls' change in a step."""

    weight: float = 0.3

    def __call__(self, rollout: Rollout) -> Array:
        return self.weight * (jnp.diff(rollout.controls, axis=1) ** 2).mean()


@dataclass(frozen=True)
class JointLimits:
    """How far the free coordinates are outside their ranges (rad or m)."""

    weight: float = 0.1

    def __call__(self, rollout: Rollout) -> Array:
        low, high = coordinate_ranges(rollout.model)[:, rollout.model.layout.free]
        q = rollout.arms.q
        outside = jnp.maximum(low - q, q - high).clip(0.0).sum(-1)
        return self.weight * _up_to_fall(rollout, outside).mean()


@dataclass(frozen=True)
class HiddenActivity:
    """The hidden units' mean square."""

    weight: float = 0.01

    def __call__(self, rollout: Rollout) -> Array:
        return self.weight * (rollout.hidden**2).mean()


def usual_loss() -> list[Loss]:
    """The terms that `br.train_controller` adds up by default."""
    return [HandError(), Acceleration(), Effort(), Roughness(), JointLimits()]


def _up_to_fall(rollout: Rollout, costs: Array) -> Array:
    """The same ``costs[arm, time]``, but those after a fall have the gradient of its first moment.

    An arm has fallen once its hand is `_FALL` farther from the path than if it had stayed still.
    Only the start of a fall tells how to prevent it: after that, muscles may pull the other way.
    An arm of many joints strays that far all through its early training, so it is spared the rule.
    """
    if rollout.arms.q.shape[-1] > _FEW_JOINTS:
        return costs
    hand, path = rollout.arms.hand, rollout.trials.path
    moved, stayed = (jnp.linalg.norm(each - path, axis=-1) for each in (hand, hand[:, :1]))
    has_fallen = jnp.cumsum((moved > stayed + _FALL)[:, -costs.shape[1] :], axis=1) > 0
    first = jnp.take_along_axis(costs, has_fallen.argmax(1, keepdims=True), axis=1)
    return jnp.where(has_fallen, first + jax.lax.stop_gradient(costs - first), costs)
