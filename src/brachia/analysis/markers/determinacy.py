"""Which coordinates a set of markers leaves undetermined.

This is judged at one pose that is in no way special, so a joint that merely passes through gimbal
lock, or an arm that straightens, does not count.
"""

from dataclasses import dataclass

import numpy as np

from brachia.analysis.markers.solver import Solver
from brachia.arrays import Bools, Floats, Ints
from brachia.engine.packing.cache import per_model
from brachia.engine.packing.solvers.ik import Rig, new_fit, pack_rig
from brachia.engine.solvers.ik import linearise_fit, measure_fit
from brachia.errors import listed
from brachia.model import Model
from brachia.model.skeleton import CouplerConstraint

_LEAST_LEVER = 3e-5  # m/rad: a marker this near an axis is on it
_LEAST_SHARE = 1e-6  # of an unseen motion's squared length
_MOST_REMEMBERED = 256


@dataclass(frozen=True)
class Undetermined:
    """A run of frames in which too few markers were seen to fix some coordinates."""

    coordinates: tuple[str, ...]
    start: float
    end: float
    frames: int

    def __str__(self) -> str:
        return f"{listed(self.coordinates)} from {self.start:g} to {self.end:g} s"


def never_determined(model: Model, markers: Ints, tasks: Ints) -> Bools:
    """The fewest coordinates to hold so that these markers and tasks determine the others."""
    rig = pack_rig(model)
    held = np.zeros(len(rig.default), bool)
    while (shares := _unseen_shares(model, markers, tasks, held)).any():
        held[shares.argmax()] = True
    return held


def undetermined_frames(model: Model, solver: Solver, seen: Bools) -> Bools:
    """[frame, coordinate], given which of the solver's markers each frame has `seen`."""
    if seen.all():  # the solver holds what these markers never determine
        return np.zeros((len(seen), len(solver.held)), bool)
    starts = _run_starts(seen)
    shares = (
        _unseen_shares(model, solver.markers[row], solver.tasks, solver.held)
        for row in seen[starts]
    )
    runs = np.array(list(shares)) > 0
    place = {name: index for index, name in enumerate(model.coordinate_names)}
    couplers = [each for each in model.constraints if isinstance(each, CouplerConstraint)]
    for coupler in couplers * 2 if runs.any() else ():  # twice, for couplers of couplers
        sources = [place[name] for name in coupler.independent]
        runs[:, place[coupler.dependent]] = runs[:, sources].any(axis=1)
    return runs.repeat(np.diff(starts, append=len(seen)), axis=0)


def described(model: Model, time: Floats, undetermined: Bools) -> tuple[Undetermined, ...]:
    if not undetermined.any():
        return ()
    starts = _run_starts(undetermined).tolist()
    return tuple(
        Undetermined(names, float(time[first]), float(time[stop - 1]), stop - first)
        for first, stop in zip(starts, [*starts[1:], len(time)], strict=True)
        if (names := tuple(model.coordinate_names[i] for i in np.flatnonzero(undetermined[first])))
    )


def _run_starts(rows: Bools) -> Ints:
    return np.flatnonzero(np.append(True, (rows[1:] != rows[:-1]).any(axis=1)))


@per_model
def _remembered(_: Model) -> dict[tuple[bytes, ...], Floats]:
    return {}


def _unseen_shares(model: Model, markers: Ints, tasks: Ints, held: Bools) -> Floats:
    """How much of each coordinate lies in the motions that move no marker and open no loop."""
    known, key = _remembered(model), (markers.tobytes(), tasks.tobytes(), held.tobytes())
    if (shares := known.get(key)) is None:
        rig = pack_rig(model)
        free = rig.skeleton.free
        levers, motions = np.linalg.eigh(_stiffness(rig, markers, tasks) + np.diag(held[free]))
        shares = np.zeros(len(held))
        shares[free] = (motions[:, levers < _LEAST_LEVER**2] ** 2).sum(axis=1)
        shares[shares < _LEAST_SHARE] = 0.0
        if len(known) < _MOST_REMEMBERED:
            known[key] = shares
    return shares


def _stiffness(rig: Rig, markers: Ints, tasks: Ints) -> Floats:
    """JᵀJ of the markers, tasks and loops together."""
    skeleton, size = rig.skeleton, len(rig.skeleton.free)
    fit = new_fit(rig, markers, np.ones(len(markers)), tasks, np.ones(len(tasks)))
    low, high = np.clip(rig.default + np.array([[-1.0], [1.0]]), *rig.range)
    irregular = 0.55 + 0.35 * (np.arange(1, len(low) + 1) * np.sqrt(2) % 1)
    fit.kin.value[:size] = (low + irregular * (high - low))[skeleton.free]
    observed, miss = np.zeros((2, len(markers), 3))
    wanted = np.zeros(len(tasks))
    measure_fit(skeleton, rig.stations, fit, observed, wanted, miss)
    linearise_fit(skeleton, rig.stations, fit, wanted, miss)
    loops = fit.constraints.jacobian[:, :size]
    return np.asarray(fit.dyn.mass[:size, :size] * max(len(markers), 1) + loops.T @ loops)
