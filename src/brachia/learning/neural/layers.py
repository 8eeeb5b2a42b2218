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


def new_dense(rng: np.random.Generator, inputs: int, outputs: int, gain: float = 1.0) -> Dense:
    """Weights of variance ``gain² / inputs``, which keep a signal's size, and no bias."""
    weight = rng.normal(0.0, gain / np.sqrt(inputs), (inputs, outputs))
    return Dense(jnp.asarray(np.float32(weight)), jnp.asarray(np.zeros(outputs, np.float32)))


def new_mlp(rng: np.random.Generator, sizes: Sequence[int], last_gain: float = 1.0) -> list[Dense]:
    """A multilayer perceptron. `sizes` are those of the input, each hidden layer and the output."""
    hidden = [new_dense(rng, *shape) for shape in pairwise(sizes[:-1])]
    return [*hidden, new_dense(rng, sizes[-2], sizes[-1], last_gain)]


def mlp(layers: Sequence[Dense], x: Array, activation: Activation = jax.nn.tanh) -> Array:
    """``[..., output]`` for ``x[..., input]``. The last layer is linear."""
    for layer in layers[:-1]:
        x = activation(layer(x))
    return layers[-1](x)
