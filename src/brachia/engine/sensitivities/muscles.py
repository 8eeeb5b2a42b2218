"""The slopes of a muscle's force, fibre velocity and activation.

Thelen's force-velocity curve has a corner at rest. A step's few stages would place the jump in its
slope badly in time, so a fibre that is within a stage of rest takes the secant over that range.
"""

from math import copysign
from typing import NamedTuple

from brachia.engine.jit import Vector, inline_kernel, kernel
from brachia.engine.linalg.dense import fill
from brachia.engine.muscles import Hill, activation_rate, rigid_force, speed_fraction
from brachia.engine.muscles.hill import SCHUTTE, THELEN, clamp, force_balance
from brachia.engine.sensitivities.tape import (
    ACTIVATION_BY_START,
    FORCE_BY_ACTIVATION,
    FORCE_BY_FIBER,
    ROUNDING,
    VELOCITY_BY_ACTIVATION,
    VELOCITY_BY_FIBER,
    VELOCITY_BY_LENGTH,
)
from brachia.engine.system import PathLoad

_NUDGE = 1e-8  # of an activation, or of an optimal length
_AT_REST = 1e-6  # of the greatest speed


class Fiber(NamedTuple):
    """At a stage, where its length is its explicit part plus `step` times its velocity."""

    activation: float
    length: float
    velocity: float
    step: float
    spread: float
    """How far the velocity, or if rigid the path's speed, strays in this part of the step."""


@kernel
def _makes_force(hill: Hill, activation: float) -> bool:
    """Whether a change of activation counts. At a bound, a change towards the inside does."""
    return hill.min_activation - ROUNDING <= activation <= hill.max_activation + ROUNDING


@inline_kernel
def linearize_rigid(hill: Hill, fiber: Fiber, load: PathLoad, slopes: Vector) -> None:
    """Fill in `slopes` and the load's tension, stiffness and damping."""
    activation, spread = fiber.activation, max(fiber.spread, _AT_REST * hill.max_speed)
    fill(slopes[:ACTIVATION_BY_START], 0.0)
    load.tension, load.damping = rigid_force(hill, activation, load.length, load.speed)
    if hill.model == THELEN and abs(load.speed) < spread:
        faster, _ = rigid_force(hill, activation, load.length, load.speed + spread)
        slower, _ = rigid_force(hill, activation, load.length, load.speed - spread)
        load.damping = (faster - slower) / (2.0 * spread)
    stretch = _NUDGE * hill.optimal_length
    stretched, _ = rigid_force(hill, activation, load.length + stretch, load.speed)
    buckles = (stretched > 0.0) != (load.tension > 0.0)  # where the force jumps
    load.stiffness = 0.0 if buckles else (stretched - load.tension) / stretch
    if _makes_force(hill, activation):
        change = copysign(_NUDGE, 0.5 - activation)
        changed, _ = rigid_force(hill, activation + change, load.length, load.speed)
        slopes[FORCE_BY_ACTIVATION] = (changed - load.tension) / change


@inline_kernel
def linearize_elastic(hill: Hill, fiber: Fiber, load: PathLoad, slopes: Vector) -> None:
    """As `linearize_rigid`, by the implicit function theorem on the balance of forces."""
    activation, length, velocity, step, spread = fiber
    length = max(length, hill.min_fiber_length)
    level = clamp(activation, max(hill.min_activation, _NUDGE), hill.max_activation)
    fraction = speed_fraction(hill, level)
    per_speed = 1.0 / (hill.max_speed * fraction)
    norm_velocity = velocity * per_speed
    at = force_balance(hill, level, load.length, length, norm_velocity)
    drive_by_velocity, spread = at.drive_by_velocity, max(spread * per_speed, _AT_REST)
    if hill.model == THELEN and abs(norm_velocity) < spread:
        faster = force_balance(hill, level, load.length, length, norm_velocity + spread)
        slower = force_balance(hill, level, load.length, length, norm_velocity - spread)
        drive_by_velocity = (faster.drive - slower.drive) / (2.0 * spread)
    loaded = 0.0 if hill.model == SCHUTTE and at.load < 0.0 else 1.0

    if (
        length <= hill.min_fiber_length + 1e-6 * hill.optimal_length
        and at.drive >= loaded * at.load
    ):
        by_length, by_fiber, by_activation = 0.0, -1.0 / step if step > 0.0 else 0.0, 0.0
    else:
        excess_by_fiber = at.drive_by_length - loaded * at.load_by_length
        give = 1.0 / (drive_by_velocity * per_speed + step * excess_by_fiber)
        active = (at.drive - hill.damping * norm_velocity) / level
        quickening = (1.0 - hill.resting_speed_fraction) * hill.max_speed * per_speed
        by_length, by_fiber = give * loaded * at.stiffness * at.secant, -give * excess_by_fiber
        by_activation = give * (at.drive_by_velocity * norm_velocity * quickening - active)
        by_activation *= _makes_force(hill, activation)
    slopes[VELOCITY_BY_LENGTH], slopes[VELOCITY_BY_FIBER] = by_length, by_fiber
    slopes[VELOCITY_BY_ACTIVATION] = by_activation

    load.tension = hill.max_force * max(at.tension, 0.0)
    stiffness = hill.max_force * at.stiffness * (at.tension > 0.0)
    relief = stiffness * at.secant  # the fall of the force as the fibre lengthens
    load.stiffness, load.damping = stiffness - relief * step * by_length, 0.0
    slopes[FORCE_BY_FIBER] = -relief * (1.0 + step * by_fiber)
    slopes[FORCE_BY_ACTIVATION] = -relief * step * by_activation


@inline_kernel
def activation_slopes(
    hill: Hill, activation: float, excitation: float, duration: float
) -> tuple[float, float]:
    """Of the activation after `duration`, with the one before and with the excitation.

    The law is linearized at the mean `activation`. Most laws have a corner where that equals the
    excitation. Each is nudged towards the other, which stays on one side of it. On the corner
    itself the slopes are the means of both sides'.
    """
    ahead = copysign(_NUDGE, excitation - activation)
    lower = upper = activation_rate(hill, excitation, activation)
    per_span = duration / ahead
    if abs(excitation - activation) <= _NUDGE:
        lower = activation_rate(hill, excitation, activation - ahead)
        upper = activation_rate(hill, excitation + ahead, activation)
        per_span /= 2.0
    decay = (activation_rate(hill, excitation, activation + ahead) - lower) * per_span
    gain = (upper - activation_rate(hill, excitation - ahead, activation)) * per_span
    mean = 1.0 / (1.0 + decay * (decay / 12.0 - 0.5))  # of exp(decay · s) over [0, 1], after Padé
    return 1.0 + decay * mean, gain * mean
