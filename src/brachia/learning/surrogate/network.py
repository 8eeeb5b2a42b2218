"""The networks that give what depends on an arm's pose. The batch is every array's last axis."""

from functools import reduce
from itertools import accumulate
from math import prod
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from brachia.arrays import Ints
from brachia.learning.nn.layers import Dense, mlp_of_columns, smooth_relu
from brachia.learning.surrogate.charts import charted, orientation_features
from brachia.learning.surrogate.columns import stored, times, total
from brachia.learning.surrogate.parts import Network

_SHARPNESS = 4.0  # of the gates


class Mechanics(NamedTuple):
    """Slopes, masses and forces are for the rates in the charts."""

    lengths: Array  # [muscle]
    slopes: Array  # [muscle, driving]; of the lengths
    mass_root: Array  # [driving, driving]; times its transpose, it is the mass matrix
    forces: Array  # [1 + actuator, driving]; at rest with limp muscles, and for each unit control
    values: Array  # [following]
    speeds: Array  # [following, driving]; for a unit of each angle's rate
    viscosity: Array  # [driving, driving]
    christoffel: Array  # [driving, pair of driving]; the symbols of Coriolis and centrifugal forces


def output_shapes(net: Network) -> Any:
    """Of each of the `Mechanics`."""
    n, muscles, following = (
        len(net.wiring.driving),
        len(net.wiring.fibers),
        len(net.wiring.following),
    )
    rows, loads = n if net.weights is None else 0, 1 + len(net.wiring.actuators)
    shapes = (muscles,), (muscles, n), (n, n), (loads, n), (following,), (following, n)
    return Mechanics._make([*shapes, (rows, n), (rows, n * (n + 1) // 2)])


def output_rows(net: Network) -> Any:
    """The slice that each of the `Mechanics` has among the outputs."""
    ends = list(accumulate(map(prod, output_shapes(net)), initial=0))
    return Mechanics._make(map(slice, ends, ends[1:]))


def pose_inputs(net: Network, q: Array, pose: Array | None = None) -> Array:
    """Three blocks of a row for each coordinate, then the rows of each chart, then the jumps."""
    c, pose = net.constants, charted(net.charts, q) if pose is None else pose
    x = (pose - c.pose_center[:, None]) / c.pose_spread[:, None]
    sides = stored(jnp.where(q[net.wiring.jumps] > c.jump_values[:, None], 0.5, -0.5))
    turns = (stored(row)[None] for chart in net.charts for row in orientation_features(chart, pose))
    return stored(jnp.concatenate([x, stored(jnp.sin(pose)), stored(jnp.cos(pose)), *turns, sides]))


def pose_features(net: Network, inputs: Array) -> Array:
    if net.weights is None:
        return stored(smooth_relu(mlp_of_columns(net.pose[:-1], inputs, smooth_relu)))
    sides = jax.lax.stop_gradient(inputs)[len(inputs) - len(net.wiring.jumps) :]
    return stored(jnp.concatenate([jnp.tanh(mlp_of_columns(net.pose[:-1], inputs)), sides]))


def pose_outputs(net: Network, features: Array, rows: slice) -> Array:
    """Those that never change cost nothing."""
    center, spread, last = net.constants.output_center, net.constants.output_spread, net.pose[-1]
    if not spread[rows].any():
        return jnp.broadcast_to(center[rows, None], (len(center[rows]), features.shape[-1]))
    first = len(center) - len(last.bias)
    own = slice(rows.start - first, rows.stop - first)
    scaled = last.weight[:, own] * spread[rows], last.bias[own] * spread[rows] + center[rows]
    return Dense(*scaled).of_columns(features)


def path_outputs(layers: list[Dense], inputs: Array, n: int) -> Array:
    """[muscle, length and then `n` slopes], unscaled: the branches, blended by their gates."""
    outputs = mlp_of_columns(layers, inputs, smooth_relu)
    branches = outputs.reshape(
        len(outputs), outputs.shape[1] // (2 + n), 2 + n, inputs.shape[-1]
    ).swapaxes(0, 1)
    gates = _SHARPNESS * branches[:, :, 0]
    gates = jnp.exp(gates - jax.lax.stop_gradient(reduce(jnp.maximum, jnp.unstack(gates))))
    return stored(total((gates / total(gates))[:, :, None] * branches[:, :, 1:]))


def path_columns(net: Network) -> Ints:
    """[muscle, length and then slopes]: their places among the outputs."""
    rows = output_rows(net)
    slopes = np.r_[rows.slopes].reshape(len(net.wiring.fibers), -1)
    return np.column_stack([np.r_[rows.lengths], slopes])


def mechanics(net: Network, q: Array) -> Mechanics:
    """Past the poses learned, all is as at their edge, but that the lengths run straight on."""
    c, pose, parts = net.constants, charted(net.charts, q), []
    inside = pose if c.pose_bounds is None else jnp.clip(pose, *c.pose_bounds[..., None])
    inputs = pose_inputs(net, q, inside)
    if net.paths or net.path_groups:
        columns = path_columns(net)[..., None]
        paths = c.output_center[columns] + c.output_spread[columns] * _paths(net, inputs)
        parts = [paths[:, 0] + times(paths[:, 1:], pose - inside), paths[:, 1:]]
    features = pose_features(net, inputs)
    parts += [pose_outputs(net, features, rows) for rows in output_rows(net)[len(parts) :]]
    shaped = zip(parts, output_shapes(net), strict=True)
    return Mechanics._make(stored(part.reshape(*shape, q.shape[-1])) for part, shape in shaped)


def _paths(net: Network, inputs: Array) -> Array:
    if net.paths:
        return mlp_of_columns(net.paths.layers, inputs)
    n, order = len(net.wiring.driving), np.concatenate([each.muscles for each in net.path_groups])
    outputs = jnp.concatenate([path_outputs(each.layers, inputs, n) for each in net.path_groups])
    return jnp.take(stored(outputs), np.argsort(order).astype(np.int32), 0, mode="clip")
