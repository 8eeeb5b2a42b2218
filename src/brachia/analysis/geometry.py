"""Muscle lengths and moment arms along a motion."""

from collections.abc import Iterable
from dataclasses import dataclass, replace

import numpy as np

from brachia.analysis.motions.motion import coordinate_values
from brachia.analysis.motions.turns import unwrap
from brachia.analysis.plotting import Plottable
from brachia.arguments import converts_arguments
from brachia.arrays import Bools, Floats
from brachia.engine.packing.cache import per_model
from brachia.engine.packing.system import pack_system
from brachia.engine.queries.poses import Gradients, assembled, gradients
from brachia.engine.system import System
from brachia.errors import AnalysisError, InputError, unknown_name
from brachia.model import Model
from brachia.model.changes.edits import paths_only
from brachia.progress import in_chunks
from brachia.signals.table import Table


@dataclass(frozen=True)
class MuscleGeometry(Plottable):
    lengths: Table
    """From origin to insertion (m): a column for each muscle, then each other force on a path."""
    moment_arms: dict[str, Table]
    """For each coordinate: how fast each path shortens, for a unit of its speed."""
    notes: tuple[str, ...] = ()


@converts_arguments
def muscle_geometry(
    model: Model,
    motion: Table,
    *,
    coordinates: Iterable[str] | None = None,
    start: float | None = None,
    end: float | None = None,
) -> MuscleGeometry:
    """The motion is not filtered. A frame with an undetermined coordinate gives NaN."""
    model.require("kinematics", "paths")
    if not (names := (*model.muscle_names, *(cord.name for cord in model.cords))):
        raise InputError(f"model {model.name!r} has no muscles or other paths")
    wanted = list(model.coordinate_names if coordinates is None else coordinates)
    if unknown := [name for name in wanted if name not in model.coordinate_names]:
        raise unknown_name("coordinate", unknown[0], model.coordinate_names)
    columns = [model.coordinate_names.index(name) for name in wanted]

    motion = motion.between(start, end)
    q, times = coordinate_values(model, motion), motion.time
    notes = unwrap(model, times, q) if motion.repair else ()
    known = np.flatnonzero(np.isfinite(q).all(axis=1))
    lengths = np.full((len(q), len(names)), np.nan)
    arms = np.full((len(wanted), *lengths.shape), np.nan)
    for chunk in in_chunks("Muscle geometry", len(known)):
        rows = known[chunk]
        lengths[rows], about_each = lengths_and_moment_arms(model, times[rows], q[rows])
        arms[:, rows] = np.moveaxis(about_each[..., columns], -1, 0)
    if len(unsolved := np.argwhere(np.isnan(lengths[known]))):
        frame, path = unsolved[0]
        raise AnalysisError(f"no path was found for {names[path]} at {times[known[frame]]:g} s")

    def table(values: Floats) -> Table:
        return Table(times, names, values, in_degrees=False)

    return MuscleGeometry(table(lengths), dict(zip(wanted, map(table, arms), strict=True)), notes)


def lengths_and_moment_arms(model: Model, times: Floats, q: Floats) -> tuple[Floats, Floats]:
    """[frame, path] and [frame, path, coordinate], at the nearest poses the model allows.

    As in OpenSim, a coordinate takes those tied to it along, by the least speeds that will do, and
    a locked coordinate has the moment arms it would have if it alone were unlocked.
    """
    system = _unlocked(model)
    found = gradients(system, times, assembled(model, q, times))
    held = np.array([bool(each.locked or each.prescribed) for each in model.coordinates], bool)
    free = system.skeleton.free
    arms = _moment_arms(found, ~held[free])
    for index in free[held[free]]:
        arms[..., index] = _moment_arms(found, ~held[free] | (free == index))[..., index]
    return found.lengths, arms


def _moment_arms(found: Gradients, moving: Bools) -> Floats:
    """With only some of the free variables `moving`."""
    paths, speeds, loops = (part[..., moving] for part in found[1:])
    # The rates that come nearest to a unit speed of each coordinate and none of the others.
    mobility = np.linalg.inv(speeds.mT @ speeds)
    if loops.size:
        response = mobility @ loops.mT
        mobility -= (
            response @ np.linalg.pinv(loops @ response, hermitian=True, rtol=1e-10) @ response.mT
        )
    rates = mobility @ speeds.mT
    reached = np.einsum("fcv,fvc->fc", speeds, rates)[:, None]
    return np.asarray(-(paths @ rates) / np.where(reached > 1e-12, reached, np.inf))


@per_model
def _unlocked(model: Model) -> System:
    joints = [
        replace(
            joint,
            coordinates=tuple(replace(c, locked=False, prescribed=None) for c in joint.coordinates),
        )
        for joint in model.joints
    ]
    return pack_system(replace(paths_only(model), joints=tuple(joints)))
