"""Where the subject stood: one translation and one heading that bring the recording to the model."""

from dataclasses import dataclass, replace
from math import degrees, pi, remainder, tau

import numpy as np

from brachia.analysis.markers.solver import Goals, Solver
from brachia.analysis.markers.trajectory import trace
from brachia.arrays import Floats
from brachia.signals.markers import AXES

LEAST_GAIN = 0.002
"""Metres of RMS error that a placement, or another vertical, must gain as well as halving it."""

_HEADINGS = 6
_FEW_FRAMES, _MANY_FRAMES = 8, 128
_MOST_STEPS = 30
_NUDGE = 1e-3  # m or rad, for finite differences
_LARGEST_STEP = 0.5  # m or rad
_DAMPING = 1e-5  # keeps still what the markers do not determine


@dataclass(frozen=True)
class Placement:
    """Turns the recording about the model's vertical axis, and then shifts it."""

    heading: float
    """Radians."""
    translation: tuple[float, float, float]
    vertical: str
    error_before: float
    error_after: float
    """The weighted RMS marker error (m), in a sample of the frames."""

    @property
    def rotation(self) -> Floats:
        return _about(self.vertical, np.array(self.heading))

    def apply(self, points: Floats) -> Floats:
        """From the laboratory, with its vertical along the model's, to the model's ground."""
        moved = points @ self.rotation.T
        moved += self.translation
        return moved

    def __str__(self) -> str:
        shift = ", ".join(f"{1000 * part:z.0f}" for part in self.translation)
        return (
            f"the recording was turned by {degrees(self.heading):z.1f}° and moved by ({shift}) mm to "
            f"meet the model, which cut the marker error from {1000 * self.error_before:.1f} to "
            f"{1000 * self.error_after:.1f} mm RMS"
        )


def is_gain(before: float, after: float) -> bool:
    return after <= before / 2 and before - after > LEAST_GAIN


def sample(goals: Goals, count: int) -> Goals:
    """Frames spread over the trial, from the half in which most markers are seen."""
    seen = goals.seen.sum(axis=1)
    frames = np.flatnonzero(seen >= max(np.sort(seen)[len(seen) // 2], 1))
    count = min(count, len(frames))
    return goals[frames[np.arange(count) * (len(frames) - 1) // max(count - 1, 1)]]


class Placer:
    """Fits placements, each with the joint angles that suit it best.

    A placement is handled as four numbers: the heading, and where the markers' centre goes.
    """

    def __init__(self, solver: Solver, goals: Goals, vertical: str, at_default: Floats) -> None:
        """`at_default` is where the model's markers are in its default pose."""
        self._solver, self._goals, self._vertical = solver, goals, vertical
        self._at_default = at_default
        self.few = sample(goals, _FEW_FRAMES)
        self.turns_freely = False
        """Whether the model's root is known to absorb any rotation of the recording."""

    def find(self) -> tuple[Placement | None, float]:
        """The placement, if there is one worth using, and the least error that any gives."""
        solver, few, root = self._solver, self.few, self._solver.rig.root
        # A fit that makes no search can only be worse, so a small error here settles it.
        before = self._error(few, solver.fit(few, solver.rig.default).misses)
        if before <= LEAST_GAIN:
            return None, before
        poses = self._poses(few)
        before = self._error(few, solver.fit(few, poses).misses)
        if root and all(solver.rig.stations.points[each].link for each in solver.markers):
            unlimited = ~solver.at_limit(poses).any(axis=0)
            self.turns_freely = unlimited[root.turns].sum() == 3
            if self.turns_freely and unlimited[root.slides].sum() == 3:
                return None, before
        numbers, after = self.best(few)
        if not is_gain(before * 1.2, after):  # leaving room for what a few frames may miss
            return None, min(before, after)
        return self._confirmed(numbers), after

    def best(self, goals: Goals) -> tuple[Floats, float]:
        """From several headings, since an arm's mirror image can fit nearly as well."""
        starts = self._starts(goals)
        default = np.tile(self._solver.rig.default, (len(starts), 1))
        poses = self._solver.fit(goals.repeated(self._moved(goals, starts)), default).q
        numbers, errors = self._refine(
            goals, starts, poses.reshape(len(starts), len(goals), -1), 1e-2
        )
        first = np.argmax(errors <= errors.min() * 1.02 + 1e-4)
        return numbers[first], float(errors[first])

    def _confirmed(self, numbers: Floats) -> Placement | None:
        """Refined and judged on many frames, with searches for the joint angles."""
        many = sample(self._goals, _MANY_FRAMES)
        centre = np.nanmean(many.markers, axis=(0, 1))
        shift = _about(self._vertical, numbers[0]) @ (centre - np.nanmean(self.few.markers, (0, 1)))
        start = (numbers + np.append(0.0, shift))[None]
        poses = self._poses(replace(many, markers=self._moved(many, start)[0]))
        (numbers,), (after,) = self._refine(many, start, poses[None], 1e-6)
        before = self._error(many, self._solver.fit(many, self._recorded_poses(many)).misses)
        if not is_gain(before, after):
            return None
        x, y, z = (numbers[1:] - _about(self._vertical, numbers[0]) @ centre).tolist()
        return Placement(
            remainder(numbers[0], tau), (x, y, z), self._vertical, before, float(after)
        )

    def _recorded_poses(self, goals: Goals) -> Floats:
        return self._poses(goals)

    def _poses(self, goals: Goals) -> Floats:
        nothing = np.zeros((len(goals), len(self._solver.rig.default)), bool)
        return trace(self._solver, goals, nothing).q

    def _starts(self, goals: Goals) -> Floats:
        """In order of preference, where several fit alike. The trunk's markers count for most."""
        rig = self._solver.rig
        links = np.array([rig.stations.points[each].link for each in self._solver.markers])
        weights = goals.seen * np.where(links <= (rig.root.link if rig.root else 0), 1.0, 0.01)
        weights = weights[..., None] / weights.sum()
        recorded = np.nan_to_num(goals.markers - np.nanmean(goals.markers, axis=(0, 1)))
        ours, theirs = ((weights * points).sum((0, 1)) for points in (self._at_default, recorded))
        moments = np.einsum("fmi,mj->ij", weights * (recorded - theirs), self._at_default - ours)
        a, b = _level_axes(self._vertical)
        facing = np.arctan2(moments[a, b] - moments[b, a], moments[a, a] + moments[b, b])
        headings = facing + np.arange(1 if self.turns_freely else _HEADINGS) * 2 * pi / _HEADINGS
        if not rig.root:
            headings = np.append(0.0, headings)
        return np.column_stack([headings, ours - _about(self._vertical, headings) @ theirs])

    def _refine(
        self, goals: Goals, numbers: Floats, poses: Floats, tolerance: float
    ) -> tuple[Floats, Floats]:
        """Gauss-Newton on each row of `numbers`, until a step promises less than `tolerance` of the
        squared error. A step that makes things worse is halved."""
        numbers, poses, steps = numbers.copy(), poses.copy(), np.zeros(numbers.shape)
        costs, active = np.full(len(numbers), np.inf), np.arange(len(numbers))
        for _ in range(_MOST_STEPS):
            residuals, slopes, fitted = self._linearised(
                goals, numbers[active] + steps[active], poses[active]
            )
            cost = (residuals**2).sum(axis=1)
            better = cost < costs[active]
            kept = active[better]
            numbers[kept] += steps[kept]
            costs[kept], poses[kept] = cost[better], fitted[better]
            gradient = slopes @ residuals[..., None]
            step = -np.linalg.solve(slopes @ slopes.mT + _DAMPING * np.eye(4), gradient)[..., 0]
            promising = -(step * gradient[..., 0]).sum(axis=1) > tolerance * cost + 1e-14
            step /= np.maximum(1.0, np.abs(step).max(axis=1, keepdims=True) / _LARGEST_STEP)
            steps[active] = np.where(better[:, None], step, steps[active] / 2)
            active = active[promising & (np.abs(steps[active]).max(axis=1) > 1e-5)]
            if not len(active):
                break
        return numbers, np.sqrt(costs)

    def _linearised(
        self, goals: Goals, numbers: Floats, poses: Floats
    ) -> tuple[Floats, Floats, Floats]:
        """For each placement: the residuals, their slopes [4, residual], and the fitted poses."""
        nudged = numbers[:, None] + _NUDGE * np.eye(5, 4, -1)
        # Each frame is fitted for the placement itself, and from there for each nudge in turn.
        markers = self._moved(goals, nudged).swapaxes(1, 2)
        frames = np.tile(np.arange(len(goals)).repeat(5), len(numbers))
        asked = replace(goals[frames], markers=markers.reshape(-1, *markers.shape[-2:]))
        fits = self._solver.fit(asked, poses.reshape(-1, poses.shape[-1]))
        residuals = self._weighted(goals, fits.misses.reshape(markers.shape).swapaxes(1, 2))
        slopes = (residuals[:, 1:] - residuals[:, :1]) / _NUDGE
        return residuals[:, 0], slopes, fits.q[::5].reshape(poses.shape)

    def _moved(self, goals: Goals, numbers: Floats) -> Floats:
        """The markers under each placement: [..., frame, marker, 3]."""
        centred = goals.markers - np.nanmean(goals.markers, axis=(0, 1))
        turns = _about(self._vertical, numbers[..., 0]).mT[..., None, :, :]
        return np.asarray(centred @ turns + numbers[..., None, None, 1:])

    def _weighted(self, goals: Goals, misses: Floats) -> Floats:
        """[..., frame, marker, 3] as a vector whose length is the weighted RMS error."""
        weights = goals.seen * self._solver.weights
        scaled = (
            np.where(goals.seen[..., None], misses, 0) * np.sqrt(weights / weights.sum())[..., None]
        )
        return scaled.reshape(*misses.shape[:-3], -1)

    def _error(self, goals: Goals, misses: Floats) -> float:
        return float(np.linalg.norm(self._weighted(goals, misses)))


def _level_axes(vertical: str) -> tuple[int, int]:
    axis = AXES.index(vertical)
    return (axis + 1) % 3, (axis + 2) % 3


def _about(vertical: str, angles: Floats) -> Floats:
    """Rotation matrices, [..., 3, 3]."""
    a, b = _level_axes(vertical)
    matrices = np.tile(np.eye(3), (*angles.shape, 1, 1))
    matrices[..., a, a] = matrices[..., b, b] = np.cos(angles)
    matrices[..., a, b], matrices[..., b, a] = -np.sin(angles), np.sin(angles)
    return matrices
