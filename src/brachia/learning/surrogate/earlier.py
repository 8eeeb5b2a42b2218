"""Steps the forward models of versions 1 and 2, whose muscles are networks too.

A muscle's network gives its departure from a steady force, as coefficients of the things that
disturb it. A bilinear layer gives the forces that grow with speed. The batch is every array's last
axis.
"""

from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from brachia.learning.nn.layers import mlp_of_columns
from brachia.learning.surrogate.charts import charted, moved
from brachia.learning.surrogate.columns import gram, inverse, times, times_transposed
from brachia.learning.surrogate.muscles import (
    LONGEST_FIBER,
    MOST_STRETCH,
    UNIT_STRAIN,
    Muscles,
    bounded,
    fiber_of,
    read_curves,
    speed_share,
    strain_from_state,
    stretch_of,
)
from brachia.learning.surrogate.network import (
    mechanics,
    output_rows,
    pose_features,
    pose_inputs,
    pose_outputs,
)
from brachia.learning.surrogate.parts import MuscleWeights, Network, Paths, Weights
from brachia.learning.surrogate.states import State
from brachia.learning.surrogate.steps import applied_forces, joint_forces

_DISTURBANCES, _HALVINGS = 5, 14


def advance(net: Network, weights: Weights, state: State, controls: Array) -> State:
    """One step of ``M·Δv = dt·(force − resistance·Δv)``."""
    muscles, c, (q, rate, activation, strain, length) = net.muscles, net.constants, state
    middle = moved(net.charts, q, 0.5 * c.dt * rate)
    lengths, slopes, root, forces, *_ = mechanics(net, middle)
    speeds, excitation = times(slopes, rate), controls[net.wiring.excitations]
    strain += (lengths - length - 0.5 * c.dt * speeds) / muscles.slack_length
    before = jnp.maximum(jnp.where(muscles.instant, excitation, activation), 0.0)
    after = _activate(weights.muscles.activation, before, jnp.maximum(excitation, 0.0))
    pull, pull_slope, stretch, stretch_slope = _contract(
        muscles, weights.muscles, (before, after), strain, lengths, speeds
    )

    drag, strength = (
        _drag(net, weights, middle, rate, root),
        muscles.max_force * muscles.optimal_length,
    )
    push, yielding = joint_forces(net, middle, rate, np.inf)
    force = applied_forces(net, forces, controls) + push - times(drag, rate)
    force -= times_transposed(slopes, strength * pull)
    if net.paths:
        force -= _coriolis(net, middle, rate)
    resistance = drag + yielding + gram(slopes, strength * pull_slope)
    change = times(inverse(gram(root.swapaxes(0, 1)) + c.dt * resistance), c.dt * force)
    change = jnp.clip(rate + change, -c.speed_limit[:, None], c.speed_limit[:, None]) - rate

    quickening = times(slopes, change)
    return State(
        moved(net.charts, q, c.dt * (rate + 0.5 * change)),
        rate + change,
        after,
        bounded(muscles, _strain(stretch + stretch_slope * quickening)),
        lengths + 0.5 * c.dt * (speeds + quickening),
    )


def in_equilibrium(net: Network, paths: Paths, state: State, fibers: Array) -> State:
    """Each tendon pulls as its fibre does at rest, if its path's error allows that."""
    muscles, share = net.muscles, jnp.zeros_like(fibers)
    fiber = jnp.maximum(fibers / muscles.optimal_length, 1e-3)
    span = jnp.sqrt(jnp.maximum(fiber * fiber - muscles.height**2, 1e-12))
    force, _ = _steady_force(muscles, state.activation, span, fiber, share)
    for half in 0.5 ** np.arange(1, _HALVINGS):
        higher = share + float(half)
        share = jnp.where(read_curves(muscles.tendon_curve, higher)[0] < force, higher, share)
    error = span + _strain(MOST_STRETCH * share) * muscles.slack_length - state.length
    most = paths.tolerance * (net.wiring.activations >= 0)[:, None] * (muscles.tendon_exponent == 0)
    length = state.length + jax.lax.stop_gradient(jnp.clip(error, -most, most))
    return state._replace(strain=strain_from_state(muscles, fibers, length))


def _contract(
    muscles: Muscles,
    weights: MuscleWeights,
    activations: tuple[Array, Array],
    strain: Array,
    length: Array,
    speed: Array,
) -> tuple[Array, Array, Array, Array]:
    """The mean force and the last stretch, each followed by its slope with a change of speed."""
    (before, after), strain = activations, bounded(muscles, jnp.maximum(strain, _strain(-np.inf)))
    mean, stretch = 0.5 * (before + after), stretch_of(strain)
    span, fiber = fiber_of(muscles, length, strain)
    steady, viscosity = _steady_force(muscles, mean, span, fiber, speed)
    pull = read_curves(muscles.tendon_curve, stretch / MOST_STRETCH)[0]
    pull = jnp.where(muscles.elastic, pull, steady)

    size = 0.5 * (pull + steady) + 0.01
    imbalance, rise = (pull - steady) / size, (after - before) / (mean + 0.01)
    pace = speed * jax.lax.rsqrt(jnp.sqrt(0.25 + speed * speed))
    inputs = 4.0 * jnp.sqrt(mean + 1e-3) - 2.0, 4.0 * (fiber - 1.0), stretch - 1.0
    outputs = mlp_of_columns(weights.layers, jnp.stack([*inputs, imbalance, rise, pace], 1))
    # Force has a corner where a fibre turns from shortening to lengthening, hence the magnitudes.
    disturbances = imbalance, jnp.abs(imbalance), rise, pace, jnp.abs(pace)
    by_force, by_stretch = (
        sum(0.2 * outputs[:, first + i] * each for i, each in enumerate(disturbances))
        for first in (0, _DISTURBANCES)
    )
    if muscles.force_velocity:  # then a rigid tendon leaves nothing to learn
        return (
            steady + muscles.elastic * size * (0.3 * imbalance + by_force),
            viscosity * (0.72 + 0.25 * outputs[:, -2]) ** 2,
            stretch - 0.5 * imbalance + by_stretch,
            viscosity / size * (0.3 + 0.25 * outputs[:, -1]),
        )
    return (
        steady + size * (0.5 * imbalance + 0.1 * pace + by_force),
        size * (0.4 + 0.25 * outputs[:, -2]) ** 2,
        stretch + 0.1 * pace - 0.3 * imbalance + by_stretch,
        0.1 * outputs[:, -1],
    )


def _steady_force(
    muscles: Muscles, activation: Array, span: Array, fiber: Array, speed: Array
) -> tuple[Array, Array]:
    """While the tendon keeps its length, and its slope with speed. Without curves, that at rest."""
    active = read_curves(muscles.active_curve, fiber / LONGEST_FIBER)[0]
    passive = read_curves(muscles.passive_curve, fiber / LONGEST_FIBER)[0]
    active, cosine, law = activation * active, span / fiber, muscles.force_velocity
    if law is None:
        return (active + passive) * cosine, jnp.zeros_like(span)
    resting = law.resting_speed_fraction
    per_speed = cosine / (law.max_speed * (resting + (1.0 - resting) * activation))
    velocity = speed * per_speed
    share = speed_share(velocity)
    force = active * read_curves(law.curve, share)[0] + passive + law.damping * velocity
    slope = jnp.maximum(active * read_curves(law.slope, share)[0], 0.0) + law.damping
    return jnp.maximum(force, 0.0) * cosine, slope * per_speed * cosine


def _activate(weights: Array, activation: Array, excitation: Array) -> Array:
    """Activation covers a learned share of its way to the excitation."""
    terms: Any = 1.0, activation, excitation, activation * activation, activation * excitation
    rising, falling = (
        sum(weights[:, way, i, None] * term for i, term in enumerate(terms)) for way in range(2)
    )
    share = 0.5 + 0.5 * jnp.tanh(jnp.where(excitation > activation, rising, falling))
    return activation + share * (excitation - activation)


def _strain(stretch: Any) -> Array:
    growth = jnp.exp(jnp.clip(stretch, -6.0, MOST_STRETCH))
    return 0.5 * UNIT_STRAIN * (growth - 1.0 / growth)


def _drag(net: Network, weights: Weights, q: Array, rate: Array, root: Array) -> Array:
    """The matrix that, times the rates, gives the remaining forces that grow with speed."""
    n, spread = len(rate), net.constants.speed_spread
    assert spread is not None
    gates = weights.gates.of_columns(pose_features(net, pose_inputs(net, q)))
    drag = weights.drag.of_columns(gates * weights.mixing.of_columns(rate / spread[:, None]))
    size = jnp.stack([root[i, i] for i in range(n)])
    return drag.reshape(n, n, rate.shape[-1]) * size[:, None] * size[None]


def _coriolis(net: Network, q: Array, rate: Array) -> Array:
    """``dM/dt·v − ∂(½·vᵀ·M·v)/∂q``, from the slopes of the learned mass matrix ``M = L·Lᵀ``."""

    def root_at(pose: Array) -> Array:
        features = pose_features(net, pose_inputs(net, q, pose))
        return pose_outputs(net, features, output_rows(net).mass_root).reshape(len(q), *q.shape)

    root, change_of = jax.linearize(root_at, charted(net.charts, q))
    change, scaled = change_of(rate), times_transposed(root, rate)
    energy_slopes: Array = jax.linear_transpose(change_of, rate)(rate[:, None] * scaled)[0]
    return times(change, scaled) + times(root, times_transposed(change, rate)) - energy_slopes
