"""Fits frame after frame, and looks for a better pose wherever the fit may have gone astray."""

from dataclasses import dataclass

import numpy as np

from brachia.analysis.markers.solver import NO_GAIN, Fits, Goals, Solver
from brachia.arrays import Bools, Floats
from brachia.progress import report

_BLOCK = 512  # frames between returns to Python


@dataclass(frozen=True, eq=False)
class Trajectory:
    q: Floats  # [frame, coordinate]
    distances: Floats  # [frame, marker]; NaN in a gap
    error: Floats  # [frame]; as in `Fits`

    def store(self, frames: slice, fits: Fits) -> None:
        """As many of `fits` as there are `frames`."""
        count = len(self.q[frames])
        misses = fits.misses[:count]
        self.q[frames], self.error[frames] = fits.q[:count], fits.error[:count]
        self.distances[frames] = np.sqrt(np.einsum("fmx,fmx->fm", misses, misses))


def trace(solver: Solver, goals: Goals, undetermined: Bools, task: str = "") -> Trajectory:
    """Fit every frame, up to the end of the block in which one does not converge.

    `undetermined` [frame, coordinate] marks what cannot guide the next frame. Progress is reported
    under the name of `task`, if it has one.
    """
    count, default = len(goals), solver.rig.default
    path = Trajectory(
        np.zeros(undetermined.shape), np.zeros(goals.markers.shape[:2]), np.zeros(count)
    )
    regained = np.append(False, (undetermined[:-1] & ~undetermined[1:]).any(axis=1))
    pose = solver.search(goals[:1], default, np.zeros(len(default), bool))
    first = 0
    while first < count:
        block = slice(first, min(first + _BLOCK, count))
        path.store(block, solver.fit(goals[block], pose))
        if correction := _first_correction(solver, goals, path, block, regained, undetermined):
            first, pose = correction
            _retrace(solver, goals, path, first, pose, undetermined)
        elif np.isinf(path.error[block]).any():
            break
        else:
            first, pose = block.stop - (block.stop < count), path.q[block.stop - 1].copy()
        if task:
            report(task, first / count)
    return path


def _alarm(error: Floats | float) -> Floats | float:
    """An error this far above an earlier one suggests a wrong minimum."""
    return 1.5 * error + 0.002


def _first_correction(
    solver: Solver,
    goals: Goals,
    path: Trajectory,
    block: slice,
    regained: Bools,
    undetermined: Bools,
) -> tuple[int, Floats] | None:
    """The first frame after the block's own first for which a search finds another pose."""
    error, frame = path.error, block.start
    cleared = float(error[frame])
    while np.isfinite(error[frame]):
        rest = slice(frame + 1, block.stop)
        highest = _alarm(np.minimum(error[frame : block.stop - 1], cleared))
        suspects = np.flatnonzero((error[rest] > highest) | regained[rest])
        if not len(suspects):
            break
        frame += 1 + int(suspects[0])
        goal = goals[frame : frame + 1]
        pose = solver.search(goal, path.q[frame - 1], ~undetermined[frame - 1])
        if np.abs(pose - path.q[frame]).max(initial=0) > 0.01:
            return frame, pose
        cleared = max(cleared, min(error[frame], _alarm(cleared)))
    return None


def _retrace(
    solver: Solver, goals: Goals, path: Trajectory, frame: int, pose: Floats, undetermined: Bools
) -> None:
    """Go back from a corrected frame for as long as its pose leads to better fits."""
    everywhere = np.ones(len(pose), bool)
    while frame > 0:
        back = slice(frame - 1, frame - 1 - _BLOCK // 8 if frame > _BLOCK // 8 else None, -1)
        fits = solver.fit(goals[back], pose)
        gain = path.error[back] + solver.range_penalty(path.q[back], everywhere)
        gain -= fits.error + solver.range_penalty(fits.q, everywhere)
        better = (gain > NO_GAIN) & (undetermined[back] == undetermined[frame]).all(axis=1)
        count = int(np.append(better, False).argmin())
        path.store(slice(frame - 1, frame - 1 - count if count < frame else None, -1), fits)
        if count < len(better):
            break
        frame, pose = frame - count, fits.q[-1]
