"""Fits one heading and translation to many frames, with the joint angles free in each.

The joint angles are eliminated by fitting them (variable projection), which leaves Gauss-Newton
four unknowns: the heading, and where the markers' centre goes. Those are a row of `guesses`.
"""

from dataclasses import dataclass, replace
from math import degrees, inf, remainder, tau

import numpy as np

from brachia.analysis.markers.solver import OUT_OF_RANGE, Goals, Solver
from brachia.analysis.markers.trajectory import Trajectory
from brachia.arrays import Floats
from brachia.model.frames import Vec3, vec3
from brachia.signals.markers import AXES

_HEADINGS = 6
_MOST_STEPS = 30
_LEAST_PROGRESS = 0.2  # of the way to the squared error to beat, that a step must promise
_NUDGES = 1e-3 * np.eye(5, 4, -1)  # m or rad: none, and then one in each unknown
_SMALLEST_STEP, _LARGEST_STEP = 1e-5, 0.5  # m or rad
_DAMPING = 1e-5 * np.eye(4)  # keeps still what the markers do not determine


@dataclass(frozen=True)
class Placement:
    """Turns a recording about the model's vertical axis, and then shifts it."""

    heading: float
    """Radians."""
    translation: Vec3
    vertical: str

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
            f"the recording was turned by {degrees(self.heading):z.1f}° and moved by ({shift}) mm"
        )


class PlacementFit:
    """Errors are weighted RMS distances, in metres."""

    def __init__(self, solver: Solver, goals: Goals, vertical: str) -> None:
        self._solver, self._goals, self._vertical = solver, goals, vertical
        weights = goals.seen * solver.weights
        self._shares = weights[..., None] / weights.sum()
        self._centre = (self._shares * np.nan_to_num(goals.markers)).sum(axis=(0, 1))

    def error(self, starts: Floats) -> float:
        """With no placement, and the frames fitted from `starts`."""
        return float(np.linalg.norm(self._residuals(self._solver.fit(self._goals, starts).misses)))

    def best(
        self, at_default: Floats, *, any_heading: bool = False, to_beat: float = inf
    ) -> tuple[Placement, float]:
        """A rough fit, given where the model's markers are in its default pose.

        It starts from several headings, since an arm's mirror image can fit nearly as well, unless
        `any_heading` is known to serve. One that is not nearing the error `to_beat` is given up.
        """
        guesses = self._guesses(at_default, 1 if any_heading else _HEADINGS)
        frames = np.tile(np.arange(len(self._goals)), len(guesses))
        asked = replace(self._goals[frames], markers=np.concatenate(self._moved(guesses)))
        poses = self._solver.fit(asked, np.tile(self._solver.rig.default, (len(guesses), 1))).q
        poses = poses.reshape(len(guesses), len(self._goals), -1)
        errors = self._descend(guesses, poses, 1e-2, to_beat)
        # A subject who differs from the model may fit best turned round, with the elbow bent back.
        scores = (
            errors + (errors + OUT_OF_RANGE) * self._solver.beyond_range(poses).mean(axis=1) * 2
        )
        first = np.argmax(scores <= scores.min() * 1.02 + 1e-4)
        return self._placement(guesses[first]), float(errors[first])

    def refined(self, placement: Placement) -> tuple[Placement, float]:
        """A close fit, with searches for the joint angles."""
        placed = replace(self._goals, markers=placement.apply(self._goals.markers))
        guess = np.append(placement.heading, placement.apply(self._centre))
        (error,) = self._descend(guess[None], Trajectory(self._solver, placed).q[None], 1e-6)
        return self._placement(guess), float(error)

    def _placement(self, guess: Floats) -> Placement:
        translation = guess[1:] - _about(self._vertical, guess[0]) @ self._centre
        return Placement(remainder(guess[0], tau), vec3(translation), self._vertical)

    def _guesses(self, at_default: Floats, count: int) -> Floats:
        """In order of preference, where several fit alike. The trunk's markers count for most."""
        root = self._solver.rig.root
        on_trunk = self._solver.links <= (root.link if root else 0)
        shares = self._shares * np.where(on_trunk, 1.0, 1e-4)[:, None]
        shares /= shares.sum()
        recorded = np.nan_to_num(self._goals.markers - self._centre)
        ours, theirs = ((shares * points).sum(axis=(0, 1)) for points in (at_default, recorded))
        moments = np.einsum("fmi,mj->ij", shares * (recorded - theirs), at_default - ours)
        a, b = _level_axes(self._vertical)
        facing = np.arctan2(moments[a, b] - moments[b, a], moments[a, a] + moments[b, b])
        headings = facing + np.arange(count) * tau / count
        if not root:  # a first joint that is vertical fits any heading, and then none is wanted
            headings = np.append(0.0, headings)
        return np.column_stack([headings, ours - _about(self._vertical, headings) @ theirs])

    def _descend(
        self, guesses: Floats, poses: Floats, tolerance: float, to_beat: float = inf
    ) -> Floats:
        """Improve `guesses` and their `poses` in place, and return their errors.

        Each stops when a step promises less than `tolerance` of its squared error. A step that
        makes things worse is halved.
        """
        costs, steps = np.full(len(guesses), np.inf), np.zeros(guesses.shape)
        active = np.arange(len(guesses))
        for _ in range(_MOST_STEPS):
            residuals, slopes, fitted = self._linearised((guesses + steps)[active], poses[active])
            cost = (residuals**2).sum(axis=1)
            better = cost < costs[active]
            kept = active[better]
            guesses[kept] += steps[kept]
            costs[kept], poses[kept] = cost[better], fitted[better]
            gradient = slopes @ residuals[..., None]
            step = -np.linalg.solve(slopes @ slopes.mT + _DAMPING, gradient)[..., 0]
            least = np.maximum(tolerance * cost, _LEAST_PROGRESS * (cost - to_beat**2))
            promising = ~better | (-(step * gradient[..., 0]).sum(axis=1) > least)
            step /= np.maximum(1.0, np.abs(step).max(axis=1, keepdims=True) / _LARGEST_STEP)
            steps[active] = np.where(better[:, None], step, steps[active] / 2)
            active = active[promising & (np.abs(steps[active]).max(axis=1) > _SMALLEST_STEP)]
            if not len(active):
                break
        return np.asarray(np.sqrt(costs))

    def _linearised(self, guesses: Floats, poses: Floats) -> tuple[Floats, Floats, Floats]:
        """For each guess: the residuals, their slopes [unknown, residual], and the fitted poses."""
        # Each frame is fitted for the guess itself, and from there for each nudge in turn.
        markers = self._moved(guesses[:, None] + _NUDGES).swapaxes(1, 2)
        frames = np.tile(np.arange(len(self._goals)).repeat(len(_NUDGES)), len(guesses))
        asked = replace(self._goals[frames], markers=markers.reshape(-1, *markers.shape[-2:]))
        fits = self._solver.fit(asked, np.concatenate(poses))
        residuals = self._residuals(fits.misses.reshape(markers.shape).swapaxes(1, 2))
        slopes = (residuals[:, 1:] - residuals[:, :1]) / _NUDGES.max()
        return residuals[:, 0], slopes, fits.q[:: len(_NUDGES)].reshape(poses.shape)

    def _moved(self, guesses: Floats) -> Floats:
        """The markers under each guess: [..., frame, marker, 3]."""
        turns = _about(self._vertical, guesses[..., 0]).mT[..., None, :, :]
        centred: Floats = self._goals.markers - self._centre
        return centred @ turns + guesses[..., None, None, 1:]

    def _residuals(self, misses: Floats) -> Floats:
        """[..., frame, marker, 3] as a vector whose length is the error."""
        weighted: Floats = np.where(self._shares > 0, misses, 0.0) * np.sqrt(self._shares)
        return weighted.reshape(*misses.shape[:-3], -1)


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
