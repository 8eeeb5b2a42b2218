"""The torque that muscles could not supply, and whether it is too much."""

import warnings
from dataclasses import dataclass

import numpy as np

from brachia.analysis.geometry import lengths_and_moment_arms
from brachia.analysis.id import joint_torques
from brachia.analysis.motions.poles import pole_distances
from brachia.analysis.plotting import Plottable
from brachia.analysis.verdict.checks import SATURATED, SATURATED_SHARE
from brachia.analysis.verdict.readiness import generic_poses
from brachia.arrays import Bools, Floats
from brachia.engine.multibody.gimbals import DAMPED_RADIUS
from brachia.engine.packing.cache import per_model
from brachia.engine.packing.system import system_of
from brachia.errors import ResultWarning
from brachia.model import Model
from brachia.model.forces import CoordinateActuator
from brachia.signals.table import Table

# A reserve is a problem where its RMS passes both of these.
RESERVE_LIMIT = 0.1  # N·m
RESERVE_LIMIT_SHARE = 0.05  # of the joint's peak torque
_COSTLY = 1.0  # N·m or N of optimal force


@dataclass(frozen=True)
class Reserve:
    """The ideal torque (N·m), or force (N), added at one coordinate."""

    peak: float
    peak_time: float
    rms: float
    limit: float
    """The RMS above which it is a problem, if muscles cross the coordinate."""


@dataclass(frozen=True, kw_only=True)
class Shortfall(Plottable):
    """What an analysis says about the load that muscles did not carry."""

    model: Model
    reserves: dict[str, Reserve]
    """At the free coordinates that muscles cross."""
    residuals: dict[str, Reserve]
    """At the other free coordinates, where no muscle could have helped."""
    problems: tuple[str, ...]
    """Why the result should not be trusted. Each is also raised as a `ResultWarning`."""
    notes: tuple[str, ...]
    lowpass: float | None = None
    """The cut-off at which the motion was filtered, in Hz."""

    def __post_init__(self) -> None:
        for problem in self.problems:
            warnings.warn(problem, ResultWarning, stacklevel=4)


def reserve_names(model: Model) -> tuple[str, ...]:
    """One for each coordinate. An actuator of the model's own keeps its name."""
    names = [f"{name}_reserve" for name in model.coordinate_names]
    return tuple(f"{name}_extra" if name in model.control_names else name for name in names)


def controls_table(model: Model, times: Floats, controls: Floats) -> Table:
    """The model's controls, and the reserves of its free coordinates."""
    count, names = len(model.controlled), (*model.control_names, *reserve_names(model))
    columns = [*range(count), *(count + system_of(model).skeleton.free)]
    return Table(times, tuple(names[i] for i in columns), controls[:, columns], in_degrees=False)


def rms_over_time(times: Floats, values: Floats) -> Floats:
    """Of each column, for rows that may be unevenly spaced."""
    spans = np.gradient(times) if len(times) > 1 else None
    return np.asarray(np.sqrt(np.average(values**2, axis=0, weights=spans)))


def weigh_reserves(
    model: Model, times: Floats, motion: Floats, controls: Floats, *, passive: bool = True
) -> tuple[dict[str, Reserve], dict[str, Reserve], list[str]]:
    """The reserves, the residuals, and a sentence for each reserve that passes its limit.

    `passive` is whether the muscles' passive force was counted.
    """
    torques = controls[:, len(model.controlled) :].copy()
    is_spent = _has_spent_muscle(model, controls)
    for control, force in enumerate(model.controlled):
        if isinstance(force, CoordinateActuator) and _is_reserve(force, is_spent):
            column = model.coordinate_names.index(force.coordinate)
            torques[:, column] += force.optimal_force * controls[:, control]
    torques[_idle_at_poles(model, motion[:, 0])] = 0.0
    size, rms = np.abs(torques), rms_over_time(times, torques)
    needed = np.abs(joint_torques(model, times, motion)).max(axis=0)
    limits = np.maximum(RESERVE_LIMIT, RESERVE_LIMIT_SHARE * needed)

    reserves, residuals, problems = {}, {}, []
    for i in system_of(model).skeleton.free:
        coordinate, worst = model.coordinates[i], size[:, i].argmax()
        reserve = Reserve(*map(float, (size[worst, i], times[worst], rms[i], limits[i])))
        if not crossed_coordinates(model)[i]:
            residuals[coordinate.name] = reserve
            continue
        reserves[coordinate.name] = reserve
        if reserve.rms > reserve.limit:
            from brachia.analysis.verdict.causes import find_cause  # it needs this module's names

            crossed = torques * crossed_coordinates(model)
            cause = find_cause(model, times, motion, crossed, i, passive=passive)
            over, unit = times[size[:, i] > reserve.limit], "N·m" if coordinate.is_angle else "N"
            problems.append(
                f"{cause.headline} at {coordinate.name} between {over[0]:.3g} and "
                f"{over[-1]:.3g} s: the reserve is {reserve.rms:.2f} {unit} RMS (limit "
                f"{reserve.limit:.2f}), with a peak of {reserve.peak:.2f} at "
                f"{reserve.peak_time:.3g} s. {cause.detail}".strip()
            )
    return reserves, residuals, problems


def _has_spent_muscle(model: Model, controls: Floats) -> bool:
    columns = [model.control_names.index(name) for name in model.muscle_names]
    ceilings = SATURATED * np.array([muscle.max_control for muscle in model.muscles])
    return bool(((controls[:, columns] >= ceilings).mean(axis=0) > SATURATED_SHARE).any())


def _is_reserve(force: CoordinateActuator, muscles_are_spent: bool) -> bool:
    """By its name, or as a costly one with no bounds that spent muscles fall back on."""
    is_costly = force.optimal_force <= _COSTLY and force.max_control == np.inf
    return force.name == f"{force.coordinate}_reserve" or (is_costly and muscles_are_spent)


def _idle_at_poles(model: Model, q: Floats) -> Bools:
    """[frame, coordinate]: where a damped gimbal's first angle is at its pole.

    It then hardly moves the limb, so the torque that turns it shows no lack of muscle.
    """
    idle = np.zeros(q.shape, bool)
    for gimbal in system_of(model).gimbals:
        if not gimbal.charted:
            is_at_pole = pole_distances(model, gimbal, q) < DAMPED_RADIUS
            idle[:, model.layout.free[gimbal.first]] = is_at_pole
    return idle


@per_model
def crossed_coordinates(model: Model) -> Bools:
    poses = generic_poses(model)
    _, arms = lengths_and_moment_arms(model, np.zeros(len(poses)), poses)
    return np.asarray((np.abs(arms[:, : len(model.muscles)]) > 1e-9).any(axis=(0, 1)))
