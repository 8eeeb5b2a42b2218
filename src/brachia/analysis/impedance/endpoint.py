"""The stiffness and damping of the arm, as felt at its hand."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from brachia.analysis.impedance.joints import (
    Poses,
    holding,
    poses_of,
    skeletal_impedance,
    steadying_reflex,
)
from brachia.analysis.impedance.reflexes import (
    COCONTRACTION,
    LEAST_EXCITATION,
    REFLEX_DELAY,
    LinearMuscles,
    Reflex,
    check_cocontraction,
    excitation,
    joint_matrix,
    linear_muscles,
)
from brachia.analysis.motions.motion import DEFAULT_LOWPASS
from brachia.analysis.motions.root import with_root_held, with_root_of
from brachia.analysis.muscle_states import muscle_loads
from brachia.analysis.plotting import Plottable
from brachia.analysis.simulation.history import known_history
from brachia.analysis.verdict.readiness import require_dynamics
from brachia.analysis.workspace.poses import whole_pose
from brachia.arguments import converts_arguments
from brachia.arrays import Floats, checked_array
from brachia.engine.packing.system import system_of
from brachia.engine.queries.hand import hand_jacobian, hand_position
from brachia.engine.queries.poses import assembled
from brachia.errors import InputError, warn
from brachia.formats.osim.loads import saved_loads_of, with_saved_loads
from brachia.model import Model
from brachia.signals.table import Table

FREQUENCY = 2.0  # Hz

_SLOWEST = 1e-4  # Hz, which stands for 0
_SATURATION_MARGIN = 1e-3
_UNHELD = 0.1  # N·m
_IMMOVABLE = 1e-3  # of the hand's greatest mobility


class Ellipses(NamedTuple):
    """The forces that answer a unit displacement, or speed, in every direction of a plane."""

    major: Floats  # [row]
    minor: Floats
    angle: Floats
    """Of the major axis, from the plane's first axis towards its second: from 0 to π."""


@dataclass(frozen=True, eq=False, repr=False)
class EndpointStiffness(Plottable):
    """A small displacement x of the hand is resisted by ``stiffness @ x + damping @ ẋ``, and by
    the arm's inertia. There is one row for a posture. A direction in which the hand cannot move
    at all has zeros."""

    times: Floats
    hand: Floats
    """[row, 3], in the ground."""
    stiffness: Floats
    """[row, 3, 3] in N/m, in the ground's axes."""
    damping: Floats
    """[row, 3, 3] in N·s/m."""
    plane: Floats
    """[2, 3]: the two ground axes along which the hand moves most freely; of an arm that is not
    confined, the horizontal ones."""
    problems: tuple[str, ...]
    """Why the result should not be trusted. Each is also raised as a `ResultWarning`."""
    notes: tuple[str, ...]

    def ellipses(self, of: str = "stiffness", plane: ArrayLike | None = None) -> Ellipses:
        """Of "stiffness" or "damping", in a `plane` of two unit vectors. An axis is negative where
        the arm gives way. The antisymmetric part, a curl, is left out."""
        if of not in ("stiffness", "damping"):
            raise InputError(f"the ellipses are of 'stiffness' or 'damping', not {of!r:.80}")
        axes = self.plane if plane is None else checked_array("plane", plane, (2, 3))
        matrices = axes @ getattr(self, of) @ axes.T
        sizes, directions = np.linalg.eigh((matrices + matrices.mT) / 2)
        angle = np.arctan2(directions[:, 1, 1], directions[:, 0, 1]) % np.pi
        return Ellipses(sizes[:, 1], sizes[:, 0], angle)

    def __repr__(self) -> str:
        major, minor, _ = (each.mean() for each in self.ellipses())
        return f"<EndpointStiffness at {len(self.times):,} poses: {major:.3g} by {minor:.3g} N/m>"


@converts_arguments
def endpoint_stiffness(
    model: Model,
    at: Table | ArrayLike,
    excitations: Table | None = None,
    *,
    cocontraction: ArrayLike = COCONTRACTION,
    reflexes: bool | Reflex = True,
    delay: float = REFLEX_DELAY,
    frequency: float = FREQUENCY,
    hand: str | None = None,
    saved_loads: bool = True,
) -> EndpointStiffness:
    """What a small vibration of the hand at `frequency` (Hz) would measure; 0 is a steady push.

    It is `at` a posture (rad), at several, or along a table of states, which may need its
    `excitations` as `muscle_states` does. A posture is held by muscles that start from an even
    `cocontraction`. The stretch `reflexes` are those of `learn`, and are `delay` seconds late.
    Their gain grows with the co-contraction, which along a movement may be [row, muscle].
    External loads that a run saved with the tables act too, unless `saved_loads` is false.
    """
    loads = saved_loads_of(excitations, at) if saved_loads else None
    model, loaded = with_saved_loads(model, loads)
    model.require("paths", "actuation")
    check_cocontraction(cocontraction)
    if not (0 <= frequency <= 100 and 0 <= delay <= 1):
        raise InputError("the frequency must lie from 0 to 100 Hz, and the delay from 0 to 1 s")
    usual = Reflex.usual(float(np.asarray(cocontraction).mean()))
    reflex, problems = reflexes if isinstance(reflexes, Reflex) else usual, list[str]()
    if isinstance(at, Table):
        poses, activations, speeds, notes = _along(model, at, excitations)
    elif np.ndim(cocontraction) or excitations is not None:
        raise InputError("a posture takes one co-contraction, and no excitations")
    else:
        poses, notes = _at_postures(model, at)
        held, speeds = holding(poses, usual), np.zeros_like(poses.lengths)
        activations, shortfall = excitation(held.drive), np.abs(held.shortfall).max()
        if model.muscles and shortfall > _UNHELD:
            problems = [f"The muscles cannot hold the posture: they lack {shortfall:.3g} N·m."]
    if model.muscles and reflexes and reflex is usual:
        reflex = steadying_reflex(poses.model, poses.times, poses.q, usual.cocontraction)
        if (factor := reflex.gain / usual.gain) > 1:
            notes += (f"To steady the arm, its reflexes have {factor:.3g} times the usual gain.",)
    muscles = linear_muscles(system_of(poses.model), activations, poses.lengths, speeds)
    levels = cocontraction if np.ndim(cocontraction) else np.full(len(model.muscles), cocontraction)
    levels = checked_array("co-contraction", levels, activations.shape)
    responds = (activations > LEAST_EXCITATION + _SATURATION_MARGIN) & (
        activations < 1 - _SATURATION_MARGIN
    )
    gains = reflex.gains(model, levels - reflex.cocontraction) * responds * bool(reflexes)

    s = 2j * np.pi * max(frequency, _SLOWEST)
    stiffness, damping = skeletal_impedance(poses, muscles, hand, not isinstance(at, Table))
    excitation_per_metre = gains * (1 + reflex.damping * s) * np.exp(-delay * s)
    joints = joint_matrix(poses.slopes, _muscle_impedance(muscles, excitation_per_metre, s))
    jacobian = hand_jacobian(poses.model, poses.q, poses.times, hand) @ poses.allowed
    found = _at_hand(poses.allowed @ (joints + stiffness + s * damping) @ poses.allowed, jacobian)
    for problem in problems:
        warn(problem)
    return EndpointStiffness(
        poses.times,
        hand_position(poses.model, poses.q, poses.times, hand),
        found.real,
        found.imag / s.imag,
        _plane(model, jacobian),
        tuple(problems),
        (*loaded, *notes),
    )


def _at_postures(model: Model, at: ArrayLike) -> tuple[Poses, tuple[str, ...]]:
    q = whole_pose(model, at).reshape(-1, len(model.coordinates))
    model, notes = with_root_held(model, q)
    require_dynamics(model, 0.0, 0.0)
    return poses_of(model, np.zeros(len(q)), assembled(model, q)), notes


def _along(
    model: Model, states: Table, excitations: Table | None
) -> tuple[Poses, Floats, Floats, tuple[str, ...]]:
    model, notes = with_root_of(model, states)
    if excitations is None and model.controlled and not model.muscles:
        raise InputError(f"{model.name!r} has no muscles, so give the controls with its states")
    known = known_history(model, states, excitations, DEFAULT_LOWPASS, (None, None))
    require_dynamics(model, known.times[0], known.times[-1])
    loads = muscle_loads(model, known)
    poses = poses_of(model, known.times, known.states[:, model.layout.q], known.controls)
    return poses, loads["activation"], loads["speed"], (*notes, *known.notes, *known.problems)


def _muscle_impedance(muscles: LinearMuscles, reflex: Floats, s: complex) -> Floats:
    """Tension over stretch: a fibre and its reflex, in series with the tendon."""
    fiber = muscles.stiffness + s * muscles.damping
    active = muscles.strength * reflex / (1 + s * muscles.lag)
    return np.asarray((fiber + active) / (1 + muscles.compliance * fiber))


def _at_hand(joints: Floats, jacobian: Floats) -> Floats:
    """(J·Z⁻¹·Jᵀ)⁻¹, over the directions in which the hand can move."""
    directions, sizes, _ = np.linalg.svd(jacobian, full_matrices=False)
    directions *= (sizes > _IMMOVABLE * sizes[:, :1])[:, None]
    along = directions.mT @ jacobian
    compliance = along @ np.linalg.pinv(joints, 1e-12) @ along.mT
    return np.asarray(directions @ np.linalg.pinv(compliance, 1e-12) @ directions.mT)


def _plane(model: Model, jacobian: Floats) -> Floats:
    sizes = np.linalg.svd(jacobian, compute_uv=False)
    is_confined = sizes.shape[1] < 3 or (sizes[:, 2] < _IMMOVABLE * sizes[:, 0]).all()
    least = np.square(jacobian).sum(axis=(0, 2)).argmin() if is_confined else "xyz".index(model.up)
    return np.delete(np.eye(3), least, axis=0)
