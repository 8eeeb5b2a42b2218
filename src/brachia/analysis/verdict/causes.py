"""Why muscles left a load to the reserves.

At a least-effort solution, the reserves point the way in which the muscles can do no more. So each
test weighs the loads on that direction, at the frames that hold most of the reserve.
"""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np

from brachia.analysis.id import joint_torques
from brachia.analysis.motions.poles import gimbal_columns, pole_distances
from brachia.analysis.muscle_states import muscle_loads
from brachia.analysis.simulation.history import History
from brachia.analysis.simulation.states import initial_state
from brachia.arrays import Floats, Ints
from brachia.engine.packing.cache import per_model
from brachia.engine.packing.system import system_of
from brachia.engine.queries.poses import Gradients, assembled, gradients, path_lengths
from brachia.errors import listed
from brachia.model import Model
from brachia.model.forces import ExternalLoad

_FRAMES = 9
_AT_LOCK, _BESIDE_LOCK = np.radians(5.0), np.radians(20.0)
_OUTSIDE, _AT_END = np.radians(5.0), np.radians(1.0)
_SWINGING = 12.0  # rad/s; a plane of elevation turns so fast only beside its pole
_ABRUPT = 30.0  # rad/s²
_REVERSAL = 0.1  # s; an arm does not speed up and slow down again so soon
_NOISY = 8  # reversals within 0.3 s, which is beyond any tremor
_NO_LEVERAGE = 0.002  # m
_JUMP = 0.003  # m


class Cause(NamedTuple):
    headline: str
    """It is followed by the coordinate's name."""
    detail: str = ""


@dataclass(frozen=True)
class _Evidence:
    """Loads are on the reserves' direction, in N·m, and averaged over the `rows`."""

    model: Model
    times: Floats
    motion: Floats  # [frame, order, coordinate]
    reserves: Floats  # [frame, coordinate]
    rows: Ints
    passive: bool

    @cached_property
    def q(self) -> Floats:
        return assembled(self.model, self.motion[self.rows, 0], self.times[self.rows])

    @cached_property
    def slopes(self) -> Gradients:
        return gradients(system_of(self.model), self.times[self.rows], self.q)

    @cached_property
    def direction(self) -> Floats:
        """[row, free], of unit length."""
        reserves = self.reserves[self.rows][:, self.model.layout.free]
        return np.asarray(reserves / np.linalg.norm(reserves, axis=1, keepdims=True))

    @cached_property
    def rates(self) -> Floats:
        """Of the free variables, for unit speeds in that direction."""
        per_speed = np.linalg.pinv(self.slopes.speeds[:, self.model.layout.free])
        return np.asarray(np.matvec(per_speed, self.direction))

    @cached_property
    def speeds(self) -> Floats:
        """[row, coordinate]"""
        return np.asarray(np.matvec(self.slopes.speeds, self.rates))

    @cached_property
    def arms(self) -> Floats:
        """[row, muscle]"""
        return -np.asarray(np.matvec(self.slopes.paths[:, : len(self.model.muscles)], self.rates))

    @cached_property
    def reserve(self) -> float:
        return float(np.linalg.norm(self.reserves[self.rows], axis=1).mean())

    def demand(self, model: Model) -> float:
        """What the motion takes of that model, or of one with fewer passive forces."""
        torques = joint_torques(model, self.times[self.rows], self.motion[self.rows])
        return float(np.vecdot(torques, self.speeds).mean())

    def tensions(self, activation: float) -> Floats:
        """[row, muscle], when they are held at these lengths."""
        times, model = self.times[self.rows], self.model
        states = initial_state(model, self.q, 0.0, activation, time=times)
        controls = np.full((len(times), len(system_of(model).min_control)), activation)
        return muscle_loads(model, History(times, states, controls, ()))["force"]

    @cached_property
    def limp(self) -> Floats:
        return self.tensions(0.0)

    @cached_property
    def active(self) -> Floats:
        return self.tensions(1.0) - self.limp

    @cached_property
    def capacity(self) -> float:
        return float(np.vecdot(self.active, self.arms.clip(min=0.0)).mean())

    @cached_property
    def resistance(self) -> Floats:
        """[muscle]: of its passive force, if the analysis counted that."""
        return np.asarray(-(self.limp * self.arms).mean(axis=0) * self.passive)


def find_cause(
    model: Model, times: Floats, motion: Floats, reserves: Floats, column: int, *, passive: bool
) -> Cause:
    """Of ``reserves[frame, column]``. `passive` is whether the muscles' passive force counted."""
    energy = np.cumsum(reserves[:, column] ** 2 * np.gradient(times) if len(times) > 1 else [1.0])
    rows = energy.searchsorted(energy[-1] * (np.arange(_FRAMES) + 0.5) / _FRAMES)
    evidence = _Evidence(model, times, motion, reserves, rows, passive)
    tests = _gimbal_lock, _abrupt_motion, _outside_range, _path_jump, _passive_force, _no_muscle
    cause = next((found for test in tests if (found := test(evidence))), None) or _weak(evidence)
    return cause._replace(detail=f"{cause.detail} {_pinned_hint(evidence)}".strip())


def _gimbal_lock(evidence: _Evidence) -> Cause | None:
    model = evidence.model
    for gimbal in system_of(model).gimbals:
        distance = np.median(pole_distances(model, gimbal, evidence.q))
        is_locked = distance < _AT_LOCK
        heading_rate = evidence.motion[:, 1, model.layout.free[gimbal.first]]
        is_recent = np.abs(evidence.times - np.median(evidence.times[evidence.rows])) < _REVERSAL
        is_blamed = np.abs(evidence.direction[:, gimbal.first]).mean() > 0.5
        is_swung = np.abs(heading_rate[is_recent]).max(initial=0.0) > _SWINGING
        is_swung &= distance < _BESIDE_LOCK
        if (is_swung or (is_locked and is_blamed)) and not gimbal.charted:
            first, middle, _ = (model.coordinate_names[i] for i in gimbal_columns(model, gimbal))
            return Cause(
                "Gimbal lock leaves the muscles no leverage",
                f"There {middle} is at its pole, so {first} hardly moves the limb, but the model "
                "still resists it. It should be steady and well within its range.",
            )
    return None


def _abrupt_motion(evidence: _Evidence) -> Cause | None:
    model, time = evidence.model, evidence.times[evidence.rows[_FRAMES // 2]]
    near = np.abs(evidence.times - time) <= 1.5 * _REVERSAL
    times, motion, speeds = (
        evidence.times[near],
        evidence.motion[near],
        evidence.speeds[_FRAMES // 2],
    )
    still = motion * [[1.0], [0.0], [0.0]]
    inertial = (joint_torques(model, times, motion) - joint_torques(model, times, still)) @ speeds
    peak = np.abs(inertial).argmax()
    swings = np.sign(inertial[np.abs(inertial) > abs(inertial[peak]) / 5])
    if abs(inertial[peak]) > evidence.reserve and np.count_nonzero(np.diff(swings)) >= _NOISY:
        return Cause(
            "Noise in the motion takes too much torque",
            "The torque turns about more often than a limb can. Filter at a lower cut-off.",
        )
    reverses = (inertial / inertial[peak] < -0.4) & (np.abs(times - times[peak]) <= _REVERSAL)
    if abs(inertial[peak]) < evidence.reserve / 2 or not reverses.any():
        return None
    angles = [each.is_angle for each in model.coordinates]
    # Any joint's acceleration can load the reserve's, so each is tried alone.
    alone, when = still[[peak] * (len(angles) + 1)], times[[peak] * (len(angles) + 1)]
    alone[1:, 2] = np.diag(motion[peak, 2])
    loads = joint_torques(model, when, alone) @ speeds
    is_blamed = (loads[1:] - loads[0]) / inertial[peak] > 0.25
    sizes = np.abs(motion[peak, 2]) * is_blamed * angles
    if sizes.max() < _ABRUPT:
        return None
    return Cause(
        "An implausible acceleration takes too much torque",
        f"At {times[peak]:.3g} s {model.coordinate_names[sizes.argmax()]} accelerates at "
        f"{np.degrees(sizes.max()):,.0f}°/s², and within {_REVERSAL:g} s the other way. Unless the "
        "movement was that abrupt, look there for a stuck, swapped or ghost marker.",
    )


def _overshoots(model: Model, q: Floats) -> Floats:
    """[coordinate]: how far each free angle is outside its range, in a third of the poses."""
    low, high = np.transpose([each.range for each in model.coordinates]).clip(-1e9, 1e9)
    angles = [i for i in model.layout.free if model.coordinates[i].is_angle]
    overshoots = np.full(len(low), -np.inf)
    overshoots[angles] = np.quantile(np.maximum(low - q, q - high), 2 / 3, axis=0)[angles]
    return overshoots


def _outside_range(evidence: _Evidence) -> Cause | None:
    model, overshoots = evidence.model, _overshoots(evidence.model, evidence.q)
    outside = [
        f"{model.coordinate_names[i]} by {np.degrees(overshoots[i]):.0f}°"
        for i in np.flatnonzero(overshoots > _OUTSIDE)
    ]
    if not outside:
        return None
    return Cause(
        "A pose outside the model's range defeats the muscles",
        f"It passes the range of {listed(outside)}. A left arm on a model of the right, a wrong "
        "axis or a bad marker fit can cause this.",
    )


def _pinned_hint(evidence: _Evidence) -> str:
    """An angle at its default or at a pole may well lie at the end of its range."""
    model, overshoots = evidence.model, _overshoots(evidence.model, evidence.q)
    defaults = [each.default_value for each in model.coordinates]
    pinned = np.abs(overshoots) < _AT_END
    pinned &= np.abs(np.median(evidence.q, axis=0) - defaults) > 2 * _AT_END
    pinned[[gimbal_columns(model, each)[1] for each in system_of(model).gimbals]] = False
    if not pinned.any():
        return ""
    names = listed(np.compress(pinned, model.coordinate_names))
    return (
        f"The motion rests on the end of the range of {names}, as it does where a person moves "
        "further than the model can, for a left arm on a model of the right, or after a bad fit."
    )


def _path_jump(evidence: _Evidence) -> Cause | None:
    model, (first, last) = evidence.model, evidence.times[evidence.rows[[1, -2]]]
    if not evidence.passive or last - first > 2 * _REVERSAL:
        return None
    times = np.arange(max(first - _REVERSAL, evidence.times[0]), last + 0.03, 0.002)
    times = times[times <= evidence.times[-1]]
    q = np.column_stack([np.interp(times, evidence.times, c) for c in evidence.motion[:, 0].T])
    changes = np.diff(path_lengths(model, q, times)[:, : len(model.muscles)], axis=0)
    jumps = np.abs(changes[1:-1] - (changes[:-2] + changes[2:]) / 2)
    if not jumps.max(initial=0.0) > _JUMP:
        return None
    row, muscle = np.unravel_index(jumps.argmax(), jumps.shape)
    return Cause(
        "A jump in a muscle's path upsets the balance",
        f"The length of {model.muscle_names[muscle]} jumps by {1000 * jumps.max():.0f} mm at "
        f"{times[row + 1]:.3g} s. That is a fault of the model; `brachia check` lists its jumps.",
    )


@per_model
def _without_each(model: Model) -> dict[str, Model]:
    """For each spring, limit or ligament, the model's passive forces but that one."""
    passive = [force for force in model.forces if force.name not in model.control_names]
    return {
        force.name: replace(model, forces=tuple(each for each in passive if each is not force))
        for force in passive
        if not isinstance(force, ExternalLoad)
    }


def _passive_force(evidence: _Evidence) -> Cause | None:
    model, demand = evidence.model, evidence.demand(evidence.model)
    shares = dict(zip(model.muscle_names, evidence.resistance.tolist(), strict=True))
    shares |= {name: demand - evidence.demand(rest) for name, rest in _without_each(model).items()}
    total = sum(shares.values())
    if total < max(0.8 * evidence.reserve, (demand + evidence.resistance.sum()) / 2):
        return None
    largest = sorted(shares, key=shares.__getitem__, reverse=True)[:3]
    names = listed(f"{n} ({shares[n]:.2f} N·m)" for n in largest if shares[n] > total / 10)
    return Cause(
        "Passive force overcomes the muscles",
        f"It comes from {names}. Check the lengths and limits that the model gives them.",
    )


def _no_muscle(evidence: _Evidence) -> Cause | None:
    strengths = [muscle.max_isometric_force for muscle in evidence.model.muscles]
    if np.median(evidence.arms.max(axis=1)) < _NO_LEVERAGE:
        return Cause(
            "No muscle acts in the direction needed",
            "In this pose the model has none with the leverage, however strong.",
        )
    possible = (evidence.arms.clip(min=0.0) * strengths).mean(axis=0)
    if evidence.capacity < possible.sum() / 10:
        return Cause(
            "The muscles are too short or too long to pull",
            f"In this pose {evidence.model.muscle_names[possible.argmax()]} and the others that "
            "could help have under a tenth of their strength. Check their lengths.",
        )
    return None


def _weak(evidence: _Evidence) -> Cause:
    if any(name.endswith("_reserve") for name in evidence.model.control_names):
        return Cause("The muscles are too weak, or the model's own reserves too cheap,")
    if evidence.capacity > 2 * (evidence.demand(evidence.model) + evidence.resistance.sum()):
        return Cause(
            "The muscles cannot keep up",
            "They are strong enough for the pose, but the load changes faster than they can.",
        )
    return Cause("The muscles are too weak")
