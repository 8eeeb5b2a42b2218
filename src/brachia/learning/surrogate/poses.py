"""Fits the networks to the engine's mechanics, pose by pose."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from brachia.arrays import Bools, Floats, Ints
from brachia.learning.nn.layers import Dense, mlp_of_columns, new_mlp, new_mlps, smooth_relu
from brachia.learning.nn.sessions import EPOCH, Session
from brachia.learning.nn.training import Trained
from brachia.learning.surrogate.charts import FEATURES
from brachia.learning.surrogate.examples import SCALE_SAMPLES, Examples
from brachia.learning.surrogate.network import output_rows, path_columns, path_outputs
from brachia.learning.surrogate.parts import Network, PathGroup

_POSES, _RATE = 512, 0.02
_SLIGHT, _POWER = 0.002, 0.4  # a miss counts as its square to this power, rounded off when slight
_MOST_WIDE, _COVERED, _SLIGHT_TORQUE = 18, 0.95, 0.02  # the last in N·m
_MANY_JOINTS, _LEAST_WIDTH, _SLIGHT_SLOPE = 6, 16, 1e-6


class _Size(NamedTuple):
    """Of a network, on an arm of many joints."""

    width: int
    branches: int
    epochs: float

    def of(self, net: Network) -> "_Size":
        share = min(len(net.wiring.driving) / _MANY_JOINTS, 1.0) ** 0.5
        return self._replace(
            width=max(8 * round(self.width * share / 8), _LEAST_WIDTH), epochs=self.epochs * share
        )


_NARROW, _WIDE, _SKELETON = _Size(16, 2, 60), _Size(48, 3, 400), _Size(72, 1, 500)


def fit_skeleton(net: Network, examples: Examples, session: Session) -> Trained[list[Dense]]:
    """The network of the pose. Outputs that never change are left out until the end."""
    first, shares = output_rows(net).mass_root.start, _skeleton_shares(net)
    columns, (width, _, epochs) = np.flatnonzero(shares.any(0)), _SKELETON.of(net)
    start = new_mlp(session.rng, [examples.inputs.shape[1], width, width, width, len(columns)], 0.1)

    def outputs(layers: list[Dense], inputs: Array) -> Array:
        return mlp_of_columns(layers, inputs, smooth_relu)

    own = examples._replace(outputs=examples.outputs[:, columns])
    trained = _fit(
        session, "Learning the skeleton", outputs, start, own, shares[:, columns], epochs
    )
    *hidden, last = trained.params
    spread_out = np.eye(shares.shape[1], dtype=np.float32)[columns, first:]
    return replace(trained, params=[*hidden, Dense(*(each @ spread_out for each in last))])


def _skeleton_shares(net: Network) -> Floats:
    """[kind, output]: how much each miss matters.

    A joint of a wide range moves fast, and a light one is easily pushed off its course.
    """
    c, rows = net.constants, output_rows(net)
    pace = np.asarray(c.pose_spread)
    root = c.output_center[rows.mass_root].reshape(len(pace), -1)
    lightness = 1.0 / np.linalg.norm(root, axis=1)
    factors = {
        "mass_root": np.add.outer(pace, pace),
        "forces": np.tile(lightness, 1 + len(net.wiring.actuators)),
        "christoffel": np.outer(lightness, np.outer(pace, pace)[np.triu_indices(len(pace))]),
    }
    shares = np.zeros((len(rows), len(c.output_spread)))
    for kind, name in list(enumerate(rows._fields))[2:]:
        sizes = (c.output_spread[rows[kind]] * np.ravel(factors.get(name, 1.0))) ** 2
        shares[kind, rows[kind]] = sizes + 0.05 * (sizes > 0) * sizes.sum() / max(len(sizes), 1)
    return shares[shares.any(1)]


def fit_paths(net: Network, examples: Examples, session: Session) -> Trained[list[PathGroup]]:
    """A narrow network for each path, and then wide ones for those whose torques are most off."""
    every, columns = np.arange(len(net.wiring.fibers)), path_columns(net)
    trained = _fit_group(net, examples, session, "Learning the paths", every, _NARROW.of(net))
    inputs, outputs = (each[:SCALE_SAMPLES].T for each in examples)
    found = jax.jit(path_outputs, static_argnums=2)(trained.params, inputs, len(net.wiring.driving))
    misses = (np.asarray(found) - outputs[columns]) * net.constants.output_spread[columns, None]
    strength = np.ravel(net.muscles.max_force * net.muscles.optimal_length)
    torques = strength * np.linalg.norm(misses[:, 1:], axis=1).mean(1)
    order = np.argsort(-torques)[:_MOST_WIDE]
    before = np.cumsum(torques[order]) - torques[order]
    worst = order[(before < _COVERED * torques.sum()) & (torques[order] > _SLIGHT_TORQUE)]

    rest: Any = np.delete(every, worst)
    groups = [PathGroup(rest, jax.tree.map(lambda each: each[rest], trained.params))]
    if len(worst):
        task = "Learning the hardest paths"
        trained = _fit_group(net, examples, session, task, worst, _WIDE.of(net))
        groups.append(PathGroup(worst, trained.params))
    return Trained([each for each in groups if len(each.muscles)], trained.losses, trained.scores)


def _fit_group(
    net: Network, examples: Examples, session: Session, task: str, muscles: Ints, size: _Size
) -> Trained[list[Dense]]:
    """Each network sees only the coordinates that its muscle crosses: its other weights are 0."""
    columns, n = path_columns(net)[muscles], len(net.wiring.driving)
    spreads, centers = net.constants.output_spread[columns], net.constants.output_center[columns]
    seen = _seen_inputs(net, np.add(spreads, np.abs(centers))[:, 1:] > _SLIGHT_SLOPE)
    gains = (seen / np.sqrt(seen.mean(1, keepdims=True) + 1e-9))[..., None].astype(np.float32)
    sizes = seen.shape[1], size.width, size.width, size.branches * (2 + n)

    def masked(layers: list[Dense]) -> list[Dense]:
        return [layers[0]._replace(weight=layers[0].weight * gains), *layers[1:]]

    def outputs(layers: list[Dense], inputs: Array) -> Array:
        return path_outputs(masked(layers), inputs, n)

    own = examples._replace(outputs=examples.outputs[:, columns])
    start, shares = new_mlps(session.rng, len(muscles), sizes), np.array(spreads[:, None] ** 2)
    trained = _fit(session, task, outputs, start, own, shares, size.epochs)
    return replace(trained, params=masked(trained.params))


def _seen_inputs(net: Network, crossed: Bools) -> Bools:
    """[muscle, input], for ``crossed[muscle, driving]``."""
    turns = (crossed[:, chart.picks.any(0)].any(1, keepdims=True) for chart in net.charts)
    features = (each.repeat(FEATURES, 1) for each in turns)
    return np.hstack([crossed, crossed, crossed, *features, crossed[:, net.wiring.jumps]])


def _fit(
    session: Session,
    task: str,
    outputs: Callable[[list[Dense], Array], Array],
    start: list[Dense],
    examples: Examples,
    shares: Floats,
    epochs: float,
) -> Trained[list[Dense]]:
    """Each row of `shares` weighs the squared misses of one kind of output, or of one muscle."""
    weights = jnp.asarray(shares / (shares.sum(-1, keepdims=True) + 1e-30), np.float32)

    def loss(layers: list[Dense], batch: tuple[Array, Array]) -> Array:
        misses = outputs(layers, batch[0].T) - jnp.moveaxis(batch[1], 0, -1)
        return jnp.mean((weights @ misses**2 + _SLIGHT**2) ** _POWER - _SLIGHT ** (2 * _POWER))

    def batches(rng: np.random.Generator) -> Iterator[Examples]:
        for rows in rng.integers(len(examples.inputs), size=(EPOCH, _POSES)):
            yield Examples(examples.inputs[rows], examples.outputs[rows])

    trained = session.fit(task, loss, start, batches, epochs, _RATE)
    return replace(trained, params=jax.tree.map(np.asarray, trained.params))
