from types import SimpleNamespace

import jax
import jax.numpy as jnp
import numpy as np

import brachia as br


def test_only_the_start_of_a_fall_teaches():
    """Two hands should stay at the origin. One falls and swings back, and one only sags."""
    heights = -jnp.array([[0, 0.05, 0.2, 0.6, 0.05], [0, 0.05, 0.08, 0.09, 0.05]])
    trials = SimpleNamespace(path=np.zeros((2, 5, 3)))

    def loss(heights, joints=2):
        hand = heights[..., None] * np.array([0, 1, 0])
        arms = SimpleNamespace(hand=hand, q=np.zeros((2, 5, joints)))
        return 8 * br.policy.HandError(still=1)(SimpleNamespace(arms=arms, trials=trials))

    value, slopes = jax.value_and_grad(loss)(heights)
    assert np.isclose(value, -heights.sum() - 8 * 0.002, atol=1e-3)
    assert np.allclose(-slopes, [[0, 1, 3, 0, 0], [0, 1, 1, 1, 1]], atol=0.01)
    assert np.allclose(-jax.grad(loss)(heights, 7), [[0, 1, 1, 1, 1]] * 2, atol=0.01)
