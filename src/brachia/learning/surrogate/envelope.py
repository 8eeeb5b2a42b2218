"""The states that a surrogate has seen."""

from typing import Any, NamedTuple

import numpy as np

from brachia.arrays import Floats
from brachia.model import Model

# How far past the states seen a rollout may go, as shares of their range.
_MARGIN, _BLEND_MARGIN = 0.002, 0.1


class Envelope(NamedTuple):
    """Bounds on each state, and on each of the states' principal components."""

    axes: Floats  # [bound, state]
    center: Floats  # [bound]
    radius: Floats  # [bound]

    def excess(self, states: Any) -> Any:
        """[..., batch] for ``states[..., state, batch]``: at most 1 inside, and NaN for NaN."""
        return (abs(self.axes @ states - self.center[:, None]) / self.radius[:, None]).max(-2)


def envelope_of(model: Model, q: Floats) -> Envelope:
    """Of these poses."""
    size, spread = q.shape[1], q.std(0) + 1e-3
    axes = (
        np.vstack([np.eye(size), np.linalg.eigh(np.atleast_2d(np.cov((q / spread).T)))[1].T])
        / spread
    )
    low, high = np.transpose([(along.min(), along.max()) for along in axes @ q.T])
    radius = (0.5 + np.repeat([_MARGIN, _BLEND_MARGIN], size)) * (high - low)
    parts = (
        axes @ np.eye(model.layout.nx)[model.layout.q],
        (low + high) / 2,
        radius + np.repeat([0.002, 0.1], size),
    )
    return Envelope(*(each.astype(np.float32) for each in parts))
