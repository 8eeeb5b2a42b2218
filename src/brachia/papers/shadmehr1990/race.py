"""The paper's claim that a CMAC learns faster than back-propagation, put to the test.

Both learn the same samples of Experiment 4's reaches, one sample at a time: the command that
acted, from the state and the acceleration that it caused.
"""

from collections.abc import Callable, Sequence
from time import process_time
from typing import Any, NamedTuple

import numpy as np

from brachia.arrays import Floats
from brachia.learning.cerebellum.learners.controller import Cerebellum
from brachia.learning.cerebellum.plants.springs import SpringPlant
from brachia.learning.plans import PERIOD, Plan
from brachia.model.arms import planar

GOAL = 0.25  # of the RMS command, for the RMS error on new reaches
HIDDEN, RATES = (32, 32), (0.001, 0.003, 0.01, 0.03)
CMAC_RATES = 0.02, 0.07, 0.2, 0.7
ORDERS = "as they happen", "shuffled"

RACE_REACHES, _PRACTICE = 160, 150  # the others are the tests


class Curve(NamedTuple):
    """After each reach's worth of samples."""

    samples: Floats
    seconds: Floats
    errors: Floats

    def to_goal(self) -> dict[str, float | None]:
        """When the error first reaches the `GOAL`, if it does; and the last error."""
        rows = np.flatnonzero(self.errors <= GOAL)
        samples, seconds = (float(each[rows[0]]) if len(rows) else None for each in self[:2])
        return {"samples": samples, "seconds": seconds, "last_error": float(self.errors[-1])}


class _Samples(NamedTuple):
    x: Floats  # [reach, step, input]
    y: Floats


def race(plans: Sequence[Plan]) -> dict[str, dict[str, Curve]]:
    """By the order of the samples, and then the learner. Each has its best rate."""
    x, y = _samples(plans)
    tests = _Samples(x[_PRACTICE:], y[_PRACTICE:])
    practice = _Samples(x[:_PRACTICE], y[:_PRACTICE])
    rows = np.random.default_rng(0).permutation(practice.x[..., 0].size)
    shuffled = _Samples(*(np.concatenate(each)[rows].reshape(each.shape) for each in practice))
    network = _Network(practice)
    learners: dict[str, tuple[Callable[..., Curve], Sequence[float]]] = {
        "CMAC": (_cmac_curve, CMAC_RATES),
        "back-propagation": (network.curve, RATES),
    }
    return {
        order: {
            name: min((curve(samples, tests, rate) for rate in rates), key=_slowness)
            for name, (curve, rates) in learners.items()
        }
        for order, samples in zip(ORDERS, (practice, shuffled), strict=True)
    }


def _slowness(curve: Curve) -> tuple[float, float]:
    return curve.to_goal()["samples"] or np.inf, curve.errors[-1]


def _samples(plans: Sequence[Plan]) -> _Samples:
    arm, cerebellum = SpringPlant(planar()), Cerebellum(planar(), learner="paper")
    attempts = [arm.move(cerebellum, plan) for plan in plans]
    q, v = (np.array([each.states[:, first::2] for each in attempts]) for first in (0, 1))
    x = np.dstack([q[:, 1:], v[:, 1:], np.diff(v, axis=1) / PERIOD])
    return _Samples(x, np.array([each.command.offsets for each in attempts]))


def _curve(
    update: Callable[[Floats, Floats], None],
    predict: Callable[[Floats], Any],
    samples: _Samples,
    tests: _Samples,
) -> Curve:
    x, y = (np.concatenate(each)[::10] for each in tests)
    seconds, errors = [], []
    for reach in zip(*samples, strict=True):
        start = process_time()
        update(*reach)
        seconds.append(process_time() - start)
        errors.append(np.linalg.norm(np.asarray(predict(x)) - y) / np.linalg.norm(y))
    counts = samples.x.shape[1] * np.arange(1.0, len(errors) + 1)
    each = float(np.median(seconds))  # the first would count compiling
    return Curve(counts, each * counts / counts[0], np.nan_to_num(errors, nan=np.inf))


def _cmac_curve(samples: _Samples, tests: _Samples, rate: float) -> Curve:
    cmac = Cerebellum(planar(), learner="paper").cmac
    return _curve(lambda x, y: cmac.update(x, y, rate), cmac.predict, samples, tests)


class _Network:
    """Layers of tanh on standardised inputs and outputs, compiled by JAX."""

    def __init__(self, samples: _Samples) -> None:
        import jax

        from brachia.learning.nn.layers import mlp

        x, y = np.concatenate(samples.x), np.concatenate(samples.y)
        mean, spread, size = x.mean(axis=0), x.std(axis=0), y.std()

        def predict(layers: Any, x: Any) -> Any:
            return size * mlp(layers, (x - mean) / spread)

        def descend(layers: Any, x: Any, y: Any, rate: float) -> Any:
            def step(layers: Any, sample: Any) -> tuple[Any, None]:
                def loss(layers: Any) -> Any:
                    return (((predict(layers, sample[0]) - sample[1]) / size) ** 2).sum() / 2

                return jax.tree.map(lambda w, g: w - rate * g, layers, jax.grad(loss)(layers)), None

            return jax.lax.scan(step, layers, (x, y))[0]

        self._predict, self._descend = jax.jit(predict), jax.jit(descend)
        self._sizes = x.shape[1], *HIDDEN, y.shape[1]

    def curve(self, samples: _Samples, tests: _Samples, rate: float) -> Curve:
        from brachia.learning.nn.layers import new_mlp

        layers = new_mlp(np.random.default_rng(0), self._sizes, last_gain=0.1)

        def update(x: Floats, y: Floats) -> None:
            layers[:] = self._descend(layers, x, y, rate)
            layers[0].bias.block_until_ready()

        return _curve(update, lambda x: self._predict(layers, x), samples, tests)
