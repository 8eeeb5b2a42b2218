"""The forward model's equations of motion. The batch is every array's last axis."""

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from brachia.learning.surrogate.charts import angle_slopes, moved, pole_damping
from brachia.learning.surrogate.columns import gram, inverse, stored, times, times_transposed, total
from brachia.learning.surrogate.muscles import activate, bounded, contract, read_curves
from brachia.learning.surrogate.network import mechanics
from brachia.learning.surrogate.parts import Network
from brachia.learning.surrogate.states import State

_GAMMA = 1.0 - 0.5**0.5  # makes the two stages second-order and L-stable
LEAST_JUMP = 1e-4  # m; less is an error of the networks


def advance(net: Network, state: State, controls: Array) -> State:
    """One step of ``M·Δv = dt·(force − resistance·(mean v − v))``, with the mechanics midway.

    It is a Rosenbrock step of two stages, which stays stable however stiff the muscles are.
    """
    muscles, dt, (q, rate, activation, strain, length) = net.muscles, net.constants.dt, state
    assert muscles.activation is not None
    middle = moved(net.charts, q, 0.5 * dt * rate)
    found = mechanics(net, middle)

    speeds = times(found.slopes, rate)
    # Where a path slips round an obstacle its length jumps, which its speed does not tell.
    jump = jax.lax.stop_gradient(found.lengths - length - 0.5 * dt * speeds)
    jump = jnp.where(jnp.abs(jump) * muscles.optimal_length > LEAST_JUMP, jump, 0.0)
    strain = stored(bounded(muscles, strain + jump / muscles.slack_length))
    mean, activation = activate(muscles.activation, activation, controls[net.wiring.excitations])
    pull = contract(muscles, dt, mean, strain, found.lengths, speeds)

    mass, strength = gram(found.mass_root), muscles.max_force * muscles.optimal_length
    coriolis = total(_unpacked(found.christoffel) * rate[:, None, None])
    inertia = jnp.stack([mass[i, i] for i in range(len(q))])
    push, yielding = joint_forces(net, middle, rate, inertia)
    force = applied_forces(net, found.forces, controls) + push
    force -= times(coriolis + found.viscosity, rate)
    force -= times_transposed(found.slopes, strength * pull.force)
    resistance = yielding + 2.0 * coriolis + found.viscosity
    resistance += gram(found.slopes, strength * pull.force_slope)

    mobility = inverse(mass + _GAMMA * dt * resistance)
    first = times(mobility, dt * force)
    second = times(mobility, times(mass, first))
    limit = net.constants.speed_limit[:, None]
    last_rate, mean_rate = (
        jnp.clip(rate + _GAMMA * first + share * (1.0 - _GAMMA) * second, -limit, limit)
        for share in (1.0, _GAMMA)
    )
    quickening = times(found.slopes, mean_rate - rate)
    return State(
        moved(net.charts, q, dt * mean_rate),
        last_rate,
        activation,
        bounded(muscles, pull.strain + pull.strain_slope * quickening),
        found.lengths + dt * (0.5 * speeds + quickening),
    )


def applied_forces(net: Network, forces: Array, controls: Array) -> Array:
    """Gravity and all others that depend on the pose alone, and the actuators'."""
    if not len(net.wiring.actuators):
        return forces[0]
    return forces[0] + times_transposed(forces[1:], controls[net.wiring.actuators])


def joint_forces(
    net: Network, middle: Array, rate: Array, inertia: Array | float
) -> tuple[Array, Array]:
    """Those of the springs and dampers on the angles, and how they fall with the mean rates.

    A limit that is too stiff for the step would throw its joint back harder than it came. So the
    stiffer it is against the joint's `inertia`, the nearer to the step's end it is read.
    """
    dt, force = net.constants.dt, jnp.zeros_like(middle)
    stiffness = viscosity = force
    if springs := net.springs:

        def read(curves: Array, q: Array) -> Array:
            return read_curves(curves, (q - springs.low) / springs.span)[0]

        ahead = moved(net.charts, middle, 0.5 * dt * rate) - middle
        stiffest = jnp.maximum(*(read(springs.stiffness, middle + way * ahead) for way in (-1, 1)))
        ratio = (dt * dt * stiffest / (inertia + 1e-9)) ** 2
        late = jax.lax.stop_gradient(ratio / (1.0 + ratio))
        force, stiffness, viscosity = (read(each, middle + late * ahead) for each in springs[2:])
        stiffness *= 0.5 + 0.5 * late
    viscosity += sum(pole_damping(chart, middle) for chart in net.charts)
    slopes = angle_slopes(net.charts, middle)
    force = times_transposed(slopes, force - viscosity * times(slopes, rate))
    return force, gram(slopes, viscosity + dt * stiffness)


def _unpacked(symbols: Array) -> Array:
    """[k, i, j] from [i, j ≤ k]."""
    n, count, batch = symbols.shape
    pairs = np.zeros((n, n), np.int32)
    pairs[np.triu_indices(n)] = np.arange(count)
    index = np.maximum(pairs, pairs.T)[:, None] + count * np.arange(n, dtype=np.int32)[:, None]
    return jnp.take(symbols.reshape(n * count, batch), index, 0, mode="clip")
