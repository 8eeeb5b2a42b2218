"""Keeps the fit from stepping where a marker drops out of it, and where it comes back.

No model fits exactly, so each marker pulls the pose a little its own way. In a long gap, that pull
is kept: the marker is put where the others imply, plus the offset that it had from there at the
gap's edges.
"""

from dataclasses import replace

import numpy as np

from brachia.analysis.markers.solver import Goals, Solver
from brachia.analysis.markers.trajectory import Trajectory
from brachia.arrays import Floats, true_runs
from brachia.engine.queries.poses import body_poses, marker_positions
from brachia.model import Model

_WEAK = 0.6  # of the lever that all the markers give
_LARGEST_DOUBT = 0.2  # rad
_LARGEST_SHAKING = 3.0  # rad/s² RMS, whose peaks take over a tenth of the torque that holds a limb
_FILTERED_NOISE = 2050.0  # m/s² that the usual filter leaves of 1 m of noise, over √(time step)


def bridge_gaps(model: Model, solver: Solver, goals: Goals, path: Trajectory) -> Goals:
    """Refit `path` in the gaps that leave its pose determined, and return the goals so filled."""
    missing = ~goals.seen
    if not missing.any() or len(solver.tasks):  # tasks say what a gap should hold
        return goals
    known = ~path.undetermined.any(axis=1)
    filled = replace(goals, markers=goals.markers.copy())
    for marker in np.flatnonzero(missing.any(axis=0)).tolist():
        has_it = np.append(known & ~missing[:, marker], False)  # the last is for both ends
        for first, stop in zip(*true_runs(missing[:, marker] & known), strict=True):
            if edges := [frame for frame in (first - 1, stop) if has_it[frame]]:
                frames = np.append(edges, np.arange(first, stop))
                filled.markers[first:stop, marker] = _implied(
                    model, solver, goals[frames], path.q[frames], marker
                )
    changed = np.flatnonzero((filled.seen & missing).any(axis=1))
    if len(changed):
        fits = solver.fit(filled[changed], path.q[changed])
        path.store(changed, fits)
    return filled


def mark_weak(solver: Solver, goals: Goals, path: Trajectory) -> None:
    """Add to `path.undetermined` what the markers that remain in a gap determine too weakly.

    An angle that has lost most of its lever is turned by the fit's error and shaken by noise.
    """
    missing, undetermined = ~goals.seen, path.undetermined
    if not missing.any() or len(solver.tasks):
        return
    absent = np.asarray(missing.all(axis=0))
    frames = np.flatnonzero(missing[:, ~absent].any(axis=1) & ~undetermined.any(axis=1))
    asked, q = goals[frames], path.q[frames]
    levers = solver.levers(asked, q)
    everything = np.where(absent[:, None], asked.markers, 0.0)
    usual = solver.levers(replace(asked, markers=everything), q)
    shaking = _FILTERED_NOISE * goals.noise * np.sqrt(np.ptp(goals.time) / len(goals.time))
    least = max(np.median(path.error) / _LARGEST_DOUBT, shaking / _LARGEST_SHAKING)
    undetermined[frames] = levers < np.minimum(_WEAK * usual, least)


def _implied(model: Model, solver: Solver, goals: Goals, q: Floats, marker: int) -> Floats:
    """The marker's positions in a gap. `goals` and `q` hold the gap's edges, and then the gap."""
    count, index = int(goals.seen[:, marker].sum()), solver.markers[marker]
    without = goals.markers[:count].copy()
    without[:, marker] = np.nan
    q[:count] = solver.fit(replace(goals[:count], markers=without), q[:count]).q
    points = marker_positions(model, q, goals.time)[:, index]
    turns = np.broadcast_to(np.eye(3), (len(q), 3, 3))
    for place, body in enumerate(model.bodies):
        if body.name == model.markers[index].frame.body:
            turns = body_poses(model, q, goals.time)[:, place, :, :3]
    edges = np.einsum("fi,fij->jf", (goals.markers[:, marker] - points)[:count], turns[:count])
    offsets = [np.interp(goals.time, goals.time[:count], part) for part in edges]
    return np.asarray(points + np.einsum("fij,jf->fi", turns, offsets))[count:]
