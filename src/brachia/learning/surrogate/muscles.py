"""The forward model's muscles, over one step. The batch is every array's last axis.

They are Hill muscles with the model's own curves. A muscle's *length* is that of its path, less the
tendon's slack length. Lengths are in optimal fibre lengths, and forces in maximum forces.
"""

from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from brachia.engine.muscles.states import TENDON_SCALE
from brachia.learning.surrogate.columns import stored

UNIT_STRAIN = 0.01
CURVE_POINTS, LONGEST_FIBER, MOST_STRETCH = 512, 2.2, 4.0
FIBER_SPEEDS = np.arange(CURVE_POINTS) / (CURVE_POINTS // 2) - 1.0  # shares of the greatest
_SPEED_RANGE = float(np.ptp(FIBER_SPEEDS))
_LEAST_STRAIN, _MOST_STRAIN = -50.0, float(UNIT_STRAIN * np.sinh(MOST_STRETCH))
_DEGREE = 3  # of the polynomials of activation
_LEAST_VISCOSITY = 1e-7
_CHORDS = 4, 64  # cells of the force-velocity curve from rest, through which its hyperbolas pass


class ForceVelocity(NamedTuple):
    """The first three are [muscle, 1], and are as in `Hill`."""

    max_speed: Array
    """In optimal fibre lengths a second."""
    resting_speed_fraction: Array
    damping: Array
    curve: Array
    """[muscle, point], at `FIBER_SPEEDS`, as is its slope."""
    slope: Array


class Activation(NamedTuple):
    """Activation covers a share of its way to the excitation, which is a polynomial of the two."""

    least: Array  # [muscle, 1]
    rising: Array
    """[on average over a step or at its end, monomial, muscle, 1], as is the next."""
    falling: Array


class Muscles(NamedTuple):
    """What is read from the model. Each field is [muscle, 1], but for the curves."""

    max_force: Array
    optimal_length: Array
    slack_length: Array
    """In optimal fibre lengths, as is the next."""
    height: Array
    """Of a pennate fibre."""
    elastic: Array
    instant: Array
    """Whether activation equals excitation."""
    tendon_exponent: Array
    """Above zero where the state is De Groote's tendon force, and not the fibre's length."""
    active_curve: Array
    """[muscle, point], from no length to `LONGEST_FIBER`, as is the next."""
    passive_curve: Array
    tendon_curve: Array
    """Of the `stretch_of` the strain, from none to `MOST_STRETCH`."""
    force_velocity: ForceVelocity | None
    activation: Activation | None
    """Files before version 3 lack this, and may lack the one before."""


class Contraction(NamedTuple):
    """If the paths keep their speeds, and the slopes with a change of those speeds."""

    force: Array
    """On average over the step."""
    force_slope: Array
    strain: Array
    """The tendon's, at the step's end."""
    strain_slope: Array


def monomials(x: Any, y: Any) -> list[Any]:
    return [x**i * y**j for i in range(_DEGREE + 1) for j in range(_DEGREE + 1 - i)]


def activate(law: Activation, activation: Array, excitation: Array) -> tuple[Array, Array]:
    """The activation on average over the step, and at its end."""
    start, goal = (jnp.where(x < law.least, law.least, x) for x in (activation, excitation))
    terms = monomials(jnp.minimum(start, 1.0), jnp.minimum(goal, 1.0))

    def reached(when: int) -> Array:
        up, down = (
            sum(c * term for c, term in zip(way[when], terms, strict=True)) for way in law[1:]
        )
        return stored(start + jnp.where(goal > start, up, down) * (goal - start))

    return reached(0), reached(1)


class _Fiber(NamedTuple):
    """Its force along the tendon is ``active·gain(per_speed·w) + viscosity·w + rest``.

    The velocity w is that of its span along the tendon, and the gain is the force-velocity curve.
    """

    active: Array
    per_speed: Array
    viscosity: Array
    rest: Array


def contract(
    muscles: Muscles, dt: Array, activation: Array, strain: Array, length: Array, speed: Array
) -> Contraction:
    """Find the fibre's mean velocity, at which its force is the tendon's mean force.

    A first guess takes the tendon as linear, and one step of Newton's method does the rest.
    """
    law = muscles.force_velocity
    assert law is not None
    fiber = _fiber(muscles, law, dt, activation, strain, length, speed)
    per_travel = dt / muscles.slack_length  # the strain that a unit of speed adds in a step
    start, stiffness = tendon_force(muscles, strain)
    # The tendon relaxes exponentially: the stiffer it is, the nearer its mean force is to its last.
    resting_slope = _hyperbolas(law)[0][1]
    z = stiffness * per_travel / (fiber.active * fiber.per_speed * resting_slope + fiber.viscosity)
    late = 0.5 + 0.5 * z * (z + 2.0) / (z * z + 4.0 * z + 12.0)

    tautness = late * stiffness * per_travel
    guess = _velocity_under(law, fiber, start + tautness * speed, tautness)
    velocity = stored(jnp.where(muscles.elastic, guess, speed))
    gain, slope = read_curves(law.curve, speed_share(velocity * fiber.per_speed))
    force = fiber.active * gain + fiber.viscosity * velocity + fiber.rest
    viscosity = (
        fiber.active * fiber.per_speed * jnp.maximum(slope, 0.0) / _SPEED_RANGE + fiber.viscosity
    )
    end, stiffness = tendon_force(muscles, strain + per_travel * (speed - velocity))
    give = muscles.elastic / (viscosity + late * stiffness * per_travel)
    change = stored(give * (start + late * (end - start) - force))
    force += viscosity * change
    return Contraction(
        jnp.maximum(force, 0.0),
        jnp.where(force > 0.0, viscosity * (1.0 - viscosity * give), 0.0),
        strain + per_travel * (speed - velocity - change),
        per_travel * viscosity * give,
    )


def _fiber(
    muscles: Muscles,
    law: ForceVelocity,
    dt: Array,
    activation: Array,
    strain: Array,
    length: Array,
    speed: Array,
) -> _Fiber:
    """Its `length` is the one at the step's middle if it moves at the path's `speed`."""
    span, fiber = fiber_of(muscles, length, strain)
    cosine, resting = span / fiber, law.resting_speed_fraction
    per_speed = cosine / (law.max_speed * (resting + (1.0 - resting) * activation))
    active, active_slope = read_curves(muscles.active_curve, fiber / LONGEST_FIBER)
    passive, passive_slope = read_curves(muscles.passive_curve, fiber / LONGEST_FIBER)
    stiffness = jnp.maximum(activation * active_slope + passive_slope, 0.0) / LONGEST_FIBER
    return _Fiber(
        activation * active * cosine,
        per_speed,
        law.damping * per_speed * cosine + 0.5 * dt * stiffness + _LEAST_VISCOSITY,
        passive * cosine - 0.5 * dt * stiffness * speed,
    )


def _velocity_under(law: ForceVelocity, fiber: _Fiber, load: Array, relief: Array) -> Array:
    """The velocity w under ``load − relief·w``, if the gain is a hyperbola: a quadratic's root."""
    excess, linear = load - fiber.active - fiber.rest, relief + fiber.viscosity
    slope, bend = (
        fiber.per_speed * jnp.where(excess > 0.0, lengthening, shortening)
        for shortening, lengthening in _hyperbolas(law)
    )
    b = linear + fiber.active * slope - jnp.abs(excess) * bend
    product = 4.0 * linear * bend * jnp.abs(excess)
    large = jnp.abs(b) + jnp.sqrt(b * b + product)
    return 2.0 * excess / jnp.where(b > 0.0, large, product / large)


def _hyperbolas(law: ForceVelocity) -> tuple[Any, Any]:
    """The slope and the bend of ``1 + slope·v / (1 + bend·|v|)``, [shortening or lengthening]."""
    rest, ways = CURVE_POINTS // 2, np.array([-1, 1])
    near, far = (
        cells / rest / np.abs(law.curve[:, rest + ways * cells].T - law.curve[:, rest]).clip(1e-5)
        for cells in _CHORDS
    )
    rise = ((far - near) * rest / (_CHORDS[1] - _CHORDS[0])).clip(1e-3)
    slope = 1.0 / (near - rise * _CHORDS[0] / rest).clip(1e-2)
    return slope[..., None], (rise * slope)[..., None]


def speed_share(velocity: Array) -> Array:
    """Where the force-velocity curve has a `velocity`, as a share of the greatest."""
    return (jnp.minimum(velocity, 1.0) + 1.0) / _SPEED_RANGE


def tendon_force(muscles: Muscles, strain: Array) -> tuple[Array, Array]:
    """With its slope."""
    taut = jnp.maximum(strain, 0.0)
    force, slope = read_curves(muscles.tendon_curve, stretch_of(taut) / MOST_STRETCH)
    slope *= jax.lax.rsqrt(taut * taut + UNIT_STRAIN**2) / MOST_STRETCH
    return force, jnp.where(strain > 0.0, slope, 0.0)


def stretch_of(strain: Array) -> Array:
    """``asinh(strain / UNIT_STRAIN)``, which opens up the toe region. JAX's own is slower."""
    x = strain / UNIT_STRAIN
    return jnp.log(x + jnp.sqrt(x * x + 1.0))


def strain_from_state(muscles: Muscles, state: Array, length: Array) -> Array:
    """From the fibre's length in metres, or from De Groote's tendon force."""
    fiber, exponent = state / muscles.optimal_length, muscles.tendon_exponent
    span = jnp.sqrt(jnp.maximum(fiber * fiber - muscles.height**2, 1e-12))
    strain = (length - span) / muscles.slack_length
    if exponent.any():
        logarithm = jnp.log(jnp.maximum(1.0 + state / TENDON_SCALE, 1e-6))
        strain = jnp.where(exponent > 0, logarithm / jnp.maximum(exponent, 1e-3), strain)
    return bounded(muscles, strain)


def state_from_strain(muscles: Muscles, strain: Array, length: Array) -> Array:
    fiber, exponent = fiber_of(muscles, length, strain)[1], muscles.tendon_exponent
    if not exponent.any():
        return fiber * muscles.optimal_length
    force = TENDON_SCALE * (jnp.exp(jnp.minimum(exponent * strain, 10.0)) - 1.0)
    return jnp.where(exponent > 0, force, fiber * muscles.optimal_length)


def bounded(muscles: Muscles, strain: Array) -> Array:
    return jnp.where(muscles.elastic, jnp.clip(strain, _LEAST_STRAIN, _MOST_STRAIN), 0.0)


def fiber_of(muscles: Muscles, length: Array, strain: Array) -> tuple[Array, Array]:
    """Its span along the tendon, and its length."""
    span = jnp.maximum(length - strain * muscles.slack_length, 1e-3)
    return span, jnp.sqrt(span * span + muscles.height**2)


def read_curves(curves: Array, share: Array) -> tuple[Array, Array]:
    """Each curve and its slope, at a `share` of its range. Past the end it runs straight on."""
    place = stored(jnp.maximum(share, 0.0) * (CURVE_POINTS - 1))
    cell = jnp.clip(place.astype(np.int32), 0, CURVE_POINTS - 2)
    index = cell + CURVE_POINTS * np.arange(len(curves), dtype=np.int32)[:, None]
    below, above = (stored(jnp.take(curves.ravel(), index + i, mode="clip")) for i in range(2))
    return below + (place - cell) * (above - below), (above - below) * (CURVE_POINTS - 1)
