"""Fits frame after frame, and looks for a better pose wherever the fit may have gone astray."""

from math import tau

import numpy as np

from brachia.analysis.markers.solver import NO_GAIN, OUT_OF_RANGE, Fits, Goals, Solver
from brachia.arrays import Bools, Floats, Ints
from brachia.progress import report
from brachia.signals.tracks import lengths_of

LEAP = 1.0
"""Radians in one frame. No limb turns so fast, though Euler angles near gimbal lock do."""

_BLOCK = 512  # frames between returns to Python
_SHORT_BLOCK = 4
_STRIDE = 8
_SPARSE = 0.25  # s between frames, in which an angle may well leap
_MOST_LEAPS, _RECENT = 3, 2.0  # of one angle, and in so many seconds
_SAME_POSE = 0.01  # rad
_STRAYED = 0.25  # rad out of range
# An error that has grown by both of these suggests a wrong minimum.
_WORSE_FACTOR, _WORSE_MARGIN = 1.5, 0.002


class Trajectory:
    """The pose of every frame. It stops short after a frame that does not converge."""

    def __init__(
        self,
        solver: Solver,
        goals: Goals,
        undetermined: Bools | None = None,
        task: str = "",
        *,
        continuous: bool = True,
        near: Floats | None = None,
    ) -> None:
        """`undetermined` [frame, coordinate] marks what cannot guide the next frame. Progress is
        reported under the name of `task`, if it has one. Unless the angles are to be `continuous`,
        only a poor fit is searched. With a pose to start `near` for each frame, none is."""
        self._solver, self._goals, self._is_continuous = solver, goals, continuous
        self.q = np.zeros((len(goals), len(solver.rig.default)))
        self.misses = np.zeros(goals.markers.shape)
        """[frame, marker, 3]; from the model's marker to the recorded one, and NaN in a gap."""
        self.distances = np.zeros(goals.markers.shape[:2])
        """Their lengths."""
        self.error = np.zeros(len(goals))
        """The root of each frame's cost; inf where it did not converge."""
        self.undetermined = np.zeros(self.q.shape, bool) if undetermined is None else undetermined
        if near is None:
            self._trace(task)
        else:
            self.store(slice(None), solver.fit(goals, near))

    def _trace(self, task: str) -> None:
        count, first, pose, size = len(self._goals), 0, self._search(0), _BLOCK
        while first < count:
            block = slice(first, min(first + size, count))
            self.store(block, self._solver.fit(self._goals[block], pose))
            size = min(2 * size, _BLOCK)
            if correction := self._first_correction(block):
                (first, pose), size = correction, _SHORT_BLOCK  # another may soon follow
                self._retrace(first, pose)
            elif np.isinf(self.error[block]).any():
                break
            elif first == 0 and (correction := self._better_start(block.stop)):
                first, pose = correction
            else:  # blocks overlap, so that each frame is compared with the one before
                first, pose = block.stop - (block.stop < count), self.q[block.stop - 1]
            if task:
                report(task, first / count)

    def store(self, frames: slice | Ints, fits: Fits, count: int | None = None) -> None:
        """Take the first `count` of `fits` for these frames."""
        misses = fits.misses[:count]
        self.q[frames], self.error[frames] = fits.q[:count], fits.error[:count]
        self.misses[frames], self.distances[frames] = misses, lengths_of(misses)

    def _search(self, frame: int, usual: float = 0.0) -> Floats:
        """The best pose, guided by the last value that each coordinate is known to have had."""
        near, anchored = self._solver.rig.default, np.zeros(self.q.shape[1], bool)
        if frame:
            known = ~self.undetermined[max(frame - 8 * _BLOCK, 0) : frame][::-1]
            latest = self.q[frame - 1 - known.argmax(axis=0), np.arange(len(near))]
            near, anchored = np.where(known.any(axis=0), latest, near), known[0]
        return self._solver.search(self._goals[frame : frame + 1], near, anchored, usual)

    def _first_correction(self, block: slice) -> tuple[int, Floats] | None:
        """The first frame of a block, after its very first, for which a search finds another pose.

        A search is made where the error leaps, or has crept above the last that was searched; where
        an angle leaps; and where a coordinate is determined again after a gap.
        """
        q, error, unknown = self.q[block], self.error[block], self.undetermined[block]
        leaps = self._leaps(block) & ~unknown[1:]
        suspect = np.flatnonzero((leaps | (unknown[:-1] & ~unknown[1:])).any(axis=1))
        row, searched = 0, error[0]
        while np.isfinite(error[0]):
            usual = np.minimum(error[row:-1], searched) * _WORSE_FACTOR + _WORSE_MARGIN
            rows = [
                *np.flatnonzero(error[row + 1 :] > usual)[:1] + row,
                *suspect[suspect >= row][:1],
            ]
            if not rows:
                break
            row, limit = 1 + int(min(rows)), usual[min(rows) - row]
            pose = self._search(block.start + row, limit)
            if np.isinf(error[row]) or (np.abs(pose - q[row]) > _SAME_POSE)[~unknown[row]].any():
                return block.start + row, pose
            # One wild frame must not blunt the test for all that follow.
            searched = np.clip(error[row], searched, searched * _WORSE_FACTOR + _WORSE_MARGIN)
        return None

    def _leaps(self, block: slice) -> Bools:
        """[frame, coordinate], from the block's second frame: the leaps that are worth a search.

        An angle that keeps leaping is following the markers' noise, which no search can mend.
        """
        time = self._goals.time[: block.stop]
        first = time.searchsorted(time[block.start] - _RECENT)
        time, q = time[first:], self.q[first : block.stop]
        leaps = np.abs(q[1:] - q[:-1]) > LEAP
        if self._solver.rig.root and leaps.any():
            leaps[np.diff(time) > _SPARSE] = False
            counts = np.cumulative_sum(leaps, axis=0, include_initial=True)
            recent: Ints = counts[1:] - counts[time[1:].searchsorted(time[1:] - _RECENT)]
            leaps &= self._is_continuous & (recent <= _MOST_LEAPS)
        return np.asarray(leaps[block.start - first :])

    def _better_start(self, count: int) -> tuple[int, Floats] | None:
        """A first frame near gimbal lock cannot show which set of Euler angles stays in range.

        If these frames stray, refit them backwards from a search at the furthest.
        """
        solver, known = self._solver, np.asarray(~self.undetermined[:count].any(axis=0))
        if root := solver.rig.root:  # no set keeps a body that turns right round in range
            known[root.turns] &= np.ptp(self.q[:count, root.turns], axis=0) < tau
        beyond = solver.beyond_range(self.q[:count], known)
        frame = int(beyond.argmax())
        if frame == 0 or beyond[frame] < _STRAYED:
            return None
        back = slice(frame, None, -1)
        pose = solver.search(
            self._goals[frame : frame + 1], solver.rig.default, np.zeros_like(known)
        )
        fits = solver.fit(self._goals[back], pose)
        as_good = (fits.error < self.error[back] + NO_GAIN).all()
        if not as_good or solver.beyond_range(fits.q, known).sum() > beyond[back].sum() / 2:
            return None
        self.store(back, fits)
        return frame, pose

    def _retrace(self, frame: int, pose: Floats) -> None:
        """Carry a correction back through the frames that it fits better. Through those that it
        fits as well, carry it to where the old and new paths are nearest, or to the start if that
        brings it no further from the default pose."""
        solver, back = self._solver, np.arange(frame - 1, max(frame - 1 - 2 * _BLOCK, -1), -1)
        back = back[: _leading((self.undetermined[back] == self.undetermined[frame]).all(axis=1))]
        if not len(back):
            return
        for size in _SHORT_BLOCK, 8 * _SHORT_BLOCK, len(back):
            frames = back[:size]
            fits = solver.fit(self._goals[frames], pose)
            gain = self.error[frames] - fits.error
            gain += OUT_OF_RANGE * (
                solver.beyond_range(self.q[frames]) - solver.beyond_range(fits.q)
            )
            count = _leading(gain > -NO_GAIN)
            has_met = np.abs(fits.q[-1] - self.q[frames[-1]]).max() < _SAME_POSE
            if count < size or has_met:
                back = frames
                break
        old, new = np.linalg.norm([self.q[back[-1]], fits.q[-1]] - solver.rig.default, axis=1)
        if 0 < count < frame or (count and new > old + _SAME_POSE):
            better = np.flatnonzero(gain[:count] > NO_GAIN).max(initial=-1) + 1
            apart = np.linalg.norm(fits.q - self.q[back], axis=1)[better : count + 1]
            count = better + int(apart.argmin()) if len(apart) else count
        self.store(back[:count], fits, count)


def sample_path(solver: Solver, goals: Goals, count: int) -> Fits:
    """The fits of ``goals.sample(count)``.

    A body on a free root can turn right round between them. Following it through the frames in
    between is then far quicker than searching for it.
    """
    stride = _STRIDE if solver.rig.root else 1
    dense = goals.sample((count - 1) * stride + 1)
    few = goals.sample(count)
    path = Trajectory(solver, dense, continuous=False)
    return solver.fit(few, path.q[dense.time.searchsorted(few.time)])


def _leading(flags: Bools) -> int:
    """How many are true before the first that is not."""
    return int(np.append(flags, False).argmin())
