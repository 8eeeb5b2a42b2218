"""Coordinates without gimbal lock, for the forward model. The batch is every array's last axis.

A gimbal's middle angle, less that of its pole, is a radius r, and its first angle is a heading φ.
Its chart has the tilt ``x + iy = e^(iφ)·(r + i·offset)`` in their places, and ``ψ + spin·φ`` in the
place of the last angle ψ. These follow the body's orientation smoothly, where the angles do not.
"""

from collections.abc import Sequence
from typing import NamedTuple

import jax.numpy as jnp
from jax import Array

from brachia.engine.multibody.gimbals import DAMPED_RADIUS
from brachia.learning.surrogate.columns import stored

FEATURES = 12  # of an orientation
_CLEARANCE = 0.003  # rad from the pole; keeps the angles' rates within single precision
_ROUNDING = 0.05  # rad; of the tip of the cone that is the tilt's size


class Chart(NamedTuple):
    picks: Array
    """[first, middle or last angle, driving]: 1 at that angle's place."""
    pole: Array
    offset: Array
    """How near the last axis can come to the first. Zero if the axes are square."""
    spin: Array
    viscosity: Array
    """Of the engine's damper on the heading, at the pole."""
    sense: Array | None
    """1 if the spin turns the way that the heading does, or else -1. None before version 3."""

    def read(self, values: Array) -> tuple[Array, ...]:
        """Its three rows of ``values[..., driving, batch]``."""
        return tuple((self.picks[i][:, None] * values).sum(-2) for i in range(3))

    def written(self, values: Array, *rows: Array) -> Array:
        for i, row in enumerate(rows):
            values = jnp.where(self.picks[i][:, None] > 0, jnp.expand_dims(row, -2), values)
        return values

    def polar(self, q: Array) -> tuple[Array, Array, Array]:
        """The radius, and the heading's cosine and sine."""
        heading, middle, _ = self.read(q)
        return middle - self.pole, stored(jnp.cos(heading)), stored(jnp.sin(heading))


def charted(charts: Sequence[Chart], q: Array) -> Array:
    """A pose, with y, x and the spin in the places of each gimbal's angles."""
    for chart in charts:
        (heading, _, last), (radius, cos, sin) = chart.read(q), chart.polar(q)
        x, y = radius * cos - chart.offset * sin, radius * sin + chart.offset * cos
        q = chart.written(q, y, x, last + chart.spin * heading)
    return stored(q)


def orientation_features(chart: Chart, pose: Array) -> list[Array]:
    """The direction and size of a `charted` pose's tilt, and then the body's rotation matrix.

    A shoulder's rhythm follows the size. The points on the body are linear in the matrix.
    """
    y, x, spin = chart.read(pose)
    size = jnp.sqrt(x * x + y * y + _ROUNDING**2)
    rows = [y / size, x / size, size - 1.0]
    if chart.sense is None:
        return rows
    tilt = jnp.sqrt(x * x + y * y + 1e-8)
    level, lean = stored(jnp.cos(tilt)), stored(jnp.sin(tilt) / tilt)
    cos, sin, fold = (
        stored(jnp.cos(spin)),
        chart.sense * stored(jnp.sin(spin)),
        (1.0 - level) / tilt**2,
    )
    for along, across in ((cos, sin), (-sin, cos)):
        inward = x * along + y * across
        rows += [along - fold * x * inward, across - fold * y * inward, -lean * inward]
    return [*rows, lean * x, lean * y, level]


def chart_rates(charts: Sequence[Chart], q: Array, rates: Array) -> Array:
    """From the angles' ``rates[..., driving, batch]``."""
    for chart in charts:
        (turning, radial, last), (radius, cos, sin) = chart.read(rates), chart.polar(q)
        along, across = radial - chart.offset * turning, radius * turning
        x, y = along * cos - across * sin, along * sin + across * cos
        rates = chart.written(rates, y, x, last + chart.spin * turning)
    return rates


def angle_rates(charts: Sequence[Chart], q: Array, rates: Array) -> Array:
    """The inverse of `chart_rates`."""
    for chart in charts:
        (y, x, spin), (radius, cos, sin) = chart.read(rates), chart.polar(q)
        turning = (y * cos - x * sin) / _signed(jnp.maximum(jnp.abs(radius), _CLEARANCE), radius)
        radial = x * cos + y * sin + chart.offset * turning
        rates = chart.written(rates, turning, radial, spin - chart.spin * turning)
    return rates


def angle_slopes(charts: Sequence[Chart], q: Array) -> Array:
    """[angle, rate in the charts, batch]: the matrix of `angle_rates`."""
    units = jnp.eye(len(q), dtype=q.dtype)[..., None] + jnp.zeros_like(q)
    return stored(angle_rates(charts, q, units).swapaxes(0, 1))


def moved(charts: Sequence[Chart], q: Array, change: Array) -> Array:
    """The angles after a small `change` in the charts. Through a pole the radius changes sign."""
    after = q + change
    for chart in charts:
        (heading, _, last), (y, x, spin) = chart.read(q), chart.read(change)
        radius, cos, sin = chart.polar(q)
        along, across = radius + x * cos + y * sin, chart.offset + y * cos - x * sin
        square = along * along + across * across - chart.offset**2
        radius = _signed(jnp.sqrt(jnp.maximum(square, 1e-8)), along)
        ahead = jnp.maximum(along * radius + across * chart.offset, 1e-9)
        turn = stored(jnp.arctan((across * radius - along * chart.offset) / ahead))
        angles = heading + turn, chart.pole + radius, last + spin - chart.spin * turn
        after = chart.written(after, *angles)
    return stored(after)


def pole_damping(chart: Chart, q: Array) -> Array:
    """[driving]: the viscosity on each angle."""
    nearness = jnp.maximum(1.0 - (chart.polar(q)[0] / DAMPED_RADIUS) ** 2, 0.0)
    return chart.picks[0][:, None] * chart.viscosity * nearness**2


def _signed(size: Array, like: Array) -> Array:
    return jnp.where(like < 0, -size, size)
