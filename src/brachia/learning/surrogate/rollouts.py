"""Steps of a forward model, of whichever version. The batch is every array's last axis."""

from functools import partial
from typing import Any

import jax
import jax.numpy as jnp
from jax import Array

from brachia.learning.surrogate import earlier, steps
from brachia.learning.surrogate.parts import Network
from brachia.learning.surrogate.states import State, decode, encode


def start(net: Network, states: Array) -> State:
    state = encode(net, states)
    if net.paths:
        return earlier.in_equilibrium(net, net.paths, state, states[net.wiring.fibers])
    return state


def step(net: Network, state: State, controls: Array) -> tuple[State, Array]:
    """The next state, and the same as the model's own."""
    low, high = net.constants.min_control[:, None], net.constants.max_control[:, None]
    controls = jnp.clip(controls, low, high)
    if net.weights:
        state = earlier.advance(net, net.weights, state, controls)
    else:
        state = steps.advance(net, state, controls)
    return state, decode(net, state)


def roll_out(net: Network, controls: Array, states: Array) -> Array:
    """The states [step, state, batch] after each of the controls [step, control, batch]."""
    # For a gradient, taking each step again is much quicker than keeping all that it computes.
    again: Any = jax.checkpoint(partial(step, net), prevent_cse=False)
    rows: Array = jax.lax.scan(again, start(net, states), controls)[1]
    return rows
