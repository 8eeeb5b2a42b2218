"""The parts that networks are made of. Parameters are named tuples of float32 arrays."""

from collections.abc import Callable, Sequence
from itertools import pairwise
from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

Activation = Callable[[Array], Array]


class Dense(NamedTuple):
    weight: Array  # [input, output]
    bias: Array  # [output]

    def __call__(self, x: Array) -> Array:
        # A GPU would otherwise round the factors to ten bits.
        return jnp.matmul(x, self.weight, precision="highest") + self.bias

    def of_columns(self, x: Array) -> Array:
        """For ``x[..., input, batch]``, which suits a CPU's vector units when the inputs are few.

        Leading axes of the weights are so many separate layers.
        """
        return jnp.matmul(self.weight.mT, x, precision="highest") + self.bias[..., None]


def new_dense(rng: np.random.Generator, inputs: int, outputs: int, gain: float = 1.0) -> Dense:
    """Weights of variance ``gain² / inputs``, which keep a signal's size, and no bias."""
    weight = rng.normal(0.0, gain / np.sqrt(inputs), (inputs, outputs))
    return Dense(jnp.asarray(np.float32(weight)), jnp.asarray(np.zeros(outputs, np.float32)))


def new_mlp(rng: np.random.Generator, sizes: Sequence[int], last_gain: float = 1.0) -> list[Dense]:
    """A multilayer perceptron. `sizes` are those of the input, each hidden layer and the output."""
    hidden = [new_dense(rng, *shape) for shape in pairwise(sizes[:-1])]
    return [*hidden, new_dense(rng, sizes[-2], sizes[-1], last_gain)]


def new_mlps(rng: np.random.Generator, count: int, sizes: Sequence[int]) -> list[Dense]:
    """So many perceptrons with small outputs, stacked along a first axis."""
    each = [new_mlp(rng, sizes, 0.1) for _ in range(count)]
    return list(jax.tree.map(lambda *leaves: np.stack(leaves), *each))


def mlp(layers: Sequence[Dense], x: Array, activation: Activation = jax.nn.tanh) -> Array:
    """``[..., output]`` for ``x[..., input]``. The last layer is linear."""
    for layer in layers[:-1]:
        x = activation(layer(x))
    return layers[-1](x)


def mlp_of_columns(layers: Sequence[Dense], x: Array, activation: Activation = jnp.tanh) -> Array:
    """``[..., output, batch]`` for ``x[..., input, batch]``. The last layer is linear."""
    for layer in layers[:-1]:
        x = activation(layer.of_columns(x))
    return layers[-1].of_columns(x)


def smooth_relu(x: Array) -> Array:
    """Zero, then a parabola, then a straight line. It is cheaper than any exponential."""
    bend = jnp.clip(0.5 * (x + 1.0), 0.0, 1.5)
    return bend * (x + 1.0 - bend)


class Gru(NamedTuple):
    """A gated recurrent unit (Cho et al. 2014). Each layer feeds both gates and the candidate."""

    inputs: Dense
    recurrent: Dense

    def of_columns(self, hidden: Array, x: Array) -> Array:
        """The next ``hidden[unit, batch]``, after ``x[input, batch]``."""
        new = jnp.split(self.inputs.of_columns(x), 3)
        old = jnp.split(self.recurrent.of_columns(hidden), 3)
        reset, update = jax.nn.sigmoid(new[0] + old[0]), jax.nn.sigmoid(new[1] + old[1] - 1.0)
        return hidden + update * (jnp.tanh(new[2] + reset * old[2]) - hidden)


def new_gru(rng: np.random.Generator, inputs: int, units: int) -> Gru:
    return Gru(new_dense(rng, inputs, 3 * units), new_dense(rng, units, 3 * units))
