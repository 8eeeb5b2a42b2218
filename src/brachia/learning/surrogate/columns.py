"""Small vectors and matrices, one for each arm. The batch is every array's last axis."""

from functools import reduce

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

_HUGE = 1e12


def stored(x: Array) -> Array:
    """`x` itself, computed once. XLA repeats cheap work inside every loop that reads its result.

    It does not repeat a division, and it ignores `jax.lax.optimization_barrier` on a processor.
    """
    return x / (1.0 + 0.0 * jax.lax.stop_gradient(x))


@jax.custom_jvp
def total(terms: Array) -> Array:
    """The sum over the first axis. XLA's own is several times slower on a processor."""
    return reduce(jnp.add, jnp.unstack(terms))


total.defjvps(lambda changes, *_: changes.sum(0))


def times(matrix: Array, vector: Array) -> Array:
    return times_transposed(matrix.swapaxes(0, 1), vector)


def times_transposed(matrix: Array, vector: Array) -> Array:
    return total(matrix * stored(vector)[:, None])


def gram(rows: Array, weights: Array | None = None) -> Array:
    """``rowsᵀ·diag(weights)·rows``."""
    weighted = rows if weights is None else rows * stored(weights)[:, None]
    return total(weighted[:, :, None] * rows[:, None])


@jax.custom_jvp
def inverse(matrix: Array) -> Array:
    """Gauss-Jordan elimination, without pivots: the matrices here are nearly positive definite."""
    table = matrix = stored(matrix)
    for i in range(len(matrix)):
        is_pivot = (np.arange(len(matrix)) == i)[:, None]
        scale = 1.0 / jnp.maximum(table[i, i], 1e-6 * jnp.abs(matrix[i, i]) + 1e-9)
        row = jnp.where(is_pivot, 1.0, table[i]) * scale
        others = jnp.where(is_pivot, 0.0, table) - table[:, i : i + 1] * row
        table = jnp.where(is_pivot[..., None], row, others)
        table = stored(jnp.clip(table, -_HUGE, _HUGE))  # several tiny pivots would overflow
    return table


@inverse.defjvp
def _inverse_change(matrices: tuple[Array], changes: tuple[Array]) -> tuple[Array, Array]:
    result = inverse(matrices[0])
    right = (changes[0][:, :, None] * result).sum(1)
    return result, -(result[:, :, None] * right).sum(1)
