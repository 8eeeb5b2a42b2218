"""Between a model's states and the forward model's. The batch is every array's last axis."""

from typing import NamedTuple

import jax.numpy as jnp
from jax import Array

from brachia.learning.surrogate.charts import angle_rates, chart_rates
from brachia.learning.surrogate.columns import gram, inverse, stored, times, times_transposed
from brachia.learning.surrogate.muscles import state_from_strain, strain_from_state
from brachia.learning.surrogate.network import mechanics
from brachia.learning.surrogate.parts import Network


class State(NamedTuple):
    q: Array  # [driving]
    rate: Array  # [driving]; in the charts
    activation: Array  # [muscle]
    strain: Array  # [muscle]; of the tendon
    length: Array  # [muscle]


def encode(net: Network, states: Array) -> State:
    """From the model's own states, [state, batch]."""
    wiring = net.wiring
    q, rate = states[2 * wiring.driving], states[2 * wiring.driving + 1]
    found = mechanics(net, q)
    if len(wiring.following):
        speeds = times_transposed(found.speeds, states[2 * wiring.following + 1])
        rate = times(inverse(gram(found.speeds)), speeds)
    strain = strain_from_state(net.muscles, states[wiring.fibers], found.lengths)
    rate = chart_rates(net.charts, q, rate)
    return State(q, rate, states[wiring.activations], strain, found.lengths)


def decode(net: Network, state: State) -> Array:
    """To the model's own states, [state, batch]."""
    wiring, c, (q, rate, activation, strain, length) = net.wiring, net.constants, state
    rate = angle_rates(net.charts, q, rate)
    rows = [q, rate, activation, state_from_strain(net.muscles, strain, length)]
    if len(wiring.following):
        found = mechanics(net, q)
        linear = 0.0 if net.couplings is None else times(net.couplings[..., None], q)
        rows += [found.values + linear, times(found.speeds, rate)]
    moving = (wiring.sources >= 0)[:, None]
    return jnp.where(
        moving, stored(jnp.concatenate([*map(stored, rows)]))[wiring.sources], c.resting[:, None]
    )
