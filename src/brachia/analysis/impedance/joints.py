"""An arm's resistance to small displacements of its joints, about given poses and excitations.

Matrices are [row, free, free], and leave out the arm's inertia.
"""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from brachia.analysis.impedance.reflexes import (
    LinearMuscles,
    Reflex,
    Thresholds,
    excitation,
    free_directions,
    joint_matrix,
    linear_muscles,
)
from brachia.arrays import Floats
from brachia.engine.packing.cache import per_model
from brachia.engine.packing.system import new_workspace, pack_system, system_of
from brachia.engine.queries.hand import hand_jacobian
from brachia.engine.queries.loads import find_net_forces
from brachia.engine.queries.poses import gradients
from brachia.engine.system import System
from brachia.model import Model

POSES_FOR_GAINS = 24

_NUDGE = 1e-4  # rad, m, or their rates
_CLEARANCE = 0.02  # rad from gimbal lock
_BALANCING_STEPS = 12
_GAIN_MARGIN, _MOST_GAIN = 2.2, 2.5  # over the arm's instability; and times the usual gain
_USUAL_SHARE = 0.95  # of the poses; the others may lie on a jump of a path


class Poses(NamedTuple):
    """With what the muscles' paths and the other forces are there, when the arm is still."""

    model: Model
    times: Floats
    q: Floats
    controls: Floats
    lengths: Floats  # [row, muscle]
    slopes: Floats  # [row, muscle, free]
    loops: Floats  # [row, constraint, free]
    allowed: Floats
    """Projects onto the motions that closed loops allow."""
    load: Floats
    """[row, free]: of gravity and every force but the muscles'."""

    @property
    def levers(self) -> Floats:
        return np.asarray(self.slopes @ self.allowed)


def poses_of(model: Model, times: Floats, q: Floats, controls: Floats | None = None) -> Poses:
    """Poses at gimbal lock are moved a little off it."""
    system, q = system_of(model), q.copy()
    for gimbal in system.gimbals:
        middle = q[:, model.layout.free[gimbal.middle]]
        radius = (middle - gimbal.pole + np.pi / 2) % np.pi - np.pi / 2
        middle += np.copysign(np.abs(radius).clip(_CLEARANCE), radius) - radius
    times, muscles = np.ascontiguousarray(times), slice(len(model.muscles))
    controls = np.zeros((len(q), 0)) if controls is None else np.ascontiguousarray(controls)
    lengths, slopes, _, loops = gradients(system, times, q)
    load, allowed = _load(model, times, q, controls), free_directions(loops)
    paths = lengths[:, muscles], slopes[:, muscles]
    return Poses(model, times, q, controls, *paths, loops, allowed, load)


class Balance(NamedTuple):
    shift: Floats  # [row, free]
    drive: Floats  # [row, muscle]
    shortfall: Floats
    """[row, free]: the torque that was left before the last step."""


class Paths(NamedTuple):
    """The muscles', at some poses."""

    lengths: Floats  # [row, muscle]
    speeds: Floats | float
    levers: Floats
    """[row, muscle, free]: the lengths' slopes, for the motions that closed loops allow."""


def balance(
    system: System,
    paths: Paths,
    load: Floats,
    drive: Floats,
    gains: Floats,
    steps: int = _BALANCING_STEPS,
) -> Balance:
    """Shift the thresholds from those of a `drive`, until the muscles cancel the `load`."""
    shift = np.zeros_like(load)
    for _ in range(steps):
        muscles = linear_muscles(system, excitation(drive), paths.lengths, paths.speeds)
        net = load - np.vecmat(muscles.force, paths.levers)
        thresholds = Thresholds(paths.levers, muscles.strength, gains)
        change = thresholds.shift_for(drive, -net)
        shift, drive = shift + change, thresholds.shifted(drive, change)
    return Balance(shift, drive, net)


def holding(poses: Poses, reflex: Reflex) -> Balance:
    """The `balance` that holds the arm still, from even co-contraction."""
    paths, load = Paths(poses.lengths, 0.0, poses.levers), np.matvec(poses.allowed, poses.load)
    drive = np.full_like(poses.lengths, reflex.cocontraction)
    return balance(system_of(poses.model), paths, load, drive, reflex.gains(poses.model))


def skeletal_impedance(
    poses: Poses, muscles: LinearMuscles, hand: str | None = None, is_held: bool = True
) -> tuple[Floats, Floats]:
    """The stiffness and damping that the arm would have if its muscles' forces were constant.

    They come from gravity, springs, and the change of moment arms and closed loops with the pose.
    Unless the arm `is_held` by its own forces, their sum is met by a steady force on the hand.
    """
    model, times, system = poses.model, poses.times, system_of(poses.model)

    def torques_and_reactions(q: Floats) -> tuple[Floats, Floats]:
        found = gradients(system, times, q)
        pulls = np.vecmat(muscles.force, found.paths[:, : len(model.muscles)])
        supports = [found.loops] + ([] if is_held else [hand_jacobian(model, q, times, hand)])
        return _load(model, times, q, poses.controls) - pulls, np.concatenate(supports, axis=1)

    net, supports = torques_and_reactions(poses.q)
    reactions = -np.vecmat(net, np.linalg.pinv(supports, 1e-4))

    def torques(q: Floats) -> Floats:
        net, supports = torques_and_reactions(q)
        return np.asarray(net + np.vecmat(reactions, supports))

    def resisted(v: Floats) -> Floats:
        return _load(model, times, poses.q, poses.controls, v)

    nudges = _NUDGE * np.eye(poses.q.shape[1])[model.layout.free]
    stiffness = np.stack([torques(poses.q - d) - torques(poses.q + d) for d in nudges], axis=2)
    damping = np.stack([resisted(-d) - resisted(d) for d in nudges], axis=2)
    return stiffness / (2 * _NUDGE), damping / (2 * _NUDGE)


def steadying_reflex(
    model: Model, times: Floats, q: Floats, cocontraction: float, least: float = 1.0
) -> Reflex:
    """`least` times the usual reflex, or more where that would not hold the arm at these poses.

    Gravity and fibres that weaken as they lengthen give an arm a negative stiffness, which no
    learned command can make up for. A stronger reflex has less damping, since its speed term would
    otherwise make light joints oscillate.
    """
    count = min(len(q), POSES_FOR_GAINS)
    places = np.random.default_rng(0).random(count) + np.arange(count)
    rows = (places * len(q) / count).astype(int)
    poses, usual = poses_of(model, times[rows], q[rows]), Reflex.usual(cocontraction)
    activations = excitation(holding(poses, usual).drive)
    muscles = linear_muscles(system_of(model), activations, poses.lengths)
    own = poses.allowed @ skeletal_impedance(poses, muscles)[0] @ poses.allowed
    own += joint_matrix(poses.levers, muscles.stiffness)
    reflexes = joint_matrix(poses.levers, muscles.strength * usual.gains(model))
    relative = np.linalg.pinv(reflexes, 1e-6) @ (own + own.mT) / 2
    ratios = -np.linalg.eigvals(relative).real.min(axis=1)
    factor = float(np.clip(_GAIN_MARGIN * np.quantile(ratios, _USUAL_SHARE), least, _MOST_GAIN))
    return Reflex(cocontraction, factor * usual.gain, usual.damping / factor**0.5)


def _load(
    model: Model, times: Floats, q: Floats, controls: Floats, rates: Floats | float = 0.0
) -> Floats:
    system, motion = _without_muscles(model), np.zeros((len(q), 3, q.shape[1]))
    motion[:, 0], motion[:, 1] = q, rates
    if controls.size:
        controls = np.delete(controls, [each.control for each in system_of(model).muscles], axis=1)
    forces, no_loops = np.empty((len(q), system.nv)), np.empty((len(q), 0, system.nv))
    controls, work = np.ascontiguousarray(controls), new_workspace(system)
    find_net_forces(system, work, times, motion, controls, forces, no_loops)
    return forces


@per_model
def _without_muscles(model: Model) -> System:
    """Their paths would be most of the work of finding the other forces."""
    others = tuple(force for force in model.forces if force.name not in model.muscle_names)
    return pack_system(replace(model, forces=others, controllers=()))
