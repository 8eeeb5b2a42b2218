"""Fits scale factors and marker places to many poses at once, as a bundle adjustment does.

The cost is the sum over recordings of weight × (the mean over frames of the markers' squared
misses), plus Gaussian priors on each marker's shift and on the difference between the factors of
neighbouring bodies. Each frame's joint angles are eliminated by fitting them (variable projection).
That leaves Gauss-Newton one factor for each body, one shift for each marker, and a turn and shift
for each recording.
"""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from brachia.analysis.markers.solver import Goals, Solver
from brachia.arrays import Bools, Floats
from brachia.engine.packing.solvers.ik import pack_rig
from brachia.engine.queries.poses import assembled, marker_positions
from brachia.errors import AnalysisError
from brachia.model import Model
from brachia.model.changes.scaling import resized
from brachia.model.frames import Vec3, vec3
from brachia.model.skeleton import descent
from brachia.signals.markers import AXES

_MISS = 0.005  # m; the usual distance between a skin marker and a rigid body's
_UNEVENNESS = 0.04  # the usual difference between two neighbours' factors
_OUTLYING = 3.0  # times the median error, at which a frame counts half
_MOST_STEPS, _LEAST_GAIN = 30, 2e-3
_NUDGE = 1e-5
_DAMPING = 1e-8  # m² a unit²; keeps still what no marker determines


@dataclass(frozen=True, eq=False)
class Poses:
    """Frames of one recording, in the model's ground, and the joint angles that fit them."""

    goals: Goals
    q: Floats  # [frame, coordinate]
    held: Bools
    """The coordinates that keep their defaults."""
    weight: float
    tilts: bool
    """Whether the trunk may lean. If not, the recording turns only about the vertical."""
    misses: Floats = field(default_factory=lambda: np.zeros(0))  # [frame, marker, 3]


@dataclass(frozen=True, eq=False)
class Estimate:
    factors: Floats  # [body]
    shifts: Floats  # [marker, 3]; metres, in its body's frame, from where scaling puts it
    recordings: Sequence[Poses]


class Adjustment:
    """For a model whose markers are those of the goals, each given in its body's own frame."""

    def __init__(
        self, model: Model, bodies: Sequence[str], spreads: Floats, weights: Floats
    ) -> None:
        """`spreads` are how far, in metres, each marker may well be from where `model` has it."""
        self._model, self._bodies, self._weights = model, bodies, weights
        self._vertical = AXES.index(model.up)
        unit = dict(zip(bodies, np.eye(len(bodies)), strict=True))
        pairs = [unit[a] - unit[b] for a, b in descent(model.joints).items() if b in unit]
        steps = np.reshape(pairs, (-1, len(bodies))) / _UNEVENNESS
        self._prior = np.diag(np.append(np.zeros(len(bodies)), spreads.repeat(3) ** -2.0))
        self._prior[: len(bodies), : len(bodies)] = steps.T @ steps
        self._has_loops = bool(len(pack_rig(model).skeleton.loops))
        self._nudged: list[Model] = []

    def factors(self, estimate: Estimate) -> dict[str, Vec3]:
        sizes = zip(self._bodies, estimate.factors, strict=True)
        return {body: vec3([factor] * 3) for body, factor in sizes}

    def model(self, estimate: Estimate) -> Model:
        return _shifted(resized(self._model, self.factors(estimate)), estimate.shifts)

    def solve(self, start: Estimate) -> Estimate:
        model, best = self._fitted(start)
        for _ in range(_MOST_STEPS):
            shares = [self._shares(each) for each in best.recordings]
            cost, step = self._cost(best, shares), self._step(model, best, shares)
            for length in (1.0, 0.3, 0.1):
                tried = self._fitted(self._advanced(best, length * step))
                if (gain := 1 - self._cost(tried[1], shares) / max(cost, 1e-9)) > 0:
                    model, best = tried
                    break
            if not gain > _LEAST_GAIN:
                break
        return best

    def _fitted(self, estimate: Estimate) -> tuple[Model, Estimate]:
        model = self.model(estimate)
        rig, markers, recordings = pack_rig(model), np.arange(len(self._weights)), []
        for each in estimate.recordings:
            fits = Solver(rig, each.held, markers, self._weights).fit(each.goals, each.q)
            recordings.append(replace(each, q=fits.q, misses=np.nan_to_num(fits.misses)))
        return model, replace(estimate, recordings=recordings)

    def _shares(self, poses: Poses) -> Floats:
        """The weight of each squared miss, [frame, marker]. A wild frame counts for little."""
        weights = poses.goals.seen * self._weights
        squares = (weights * (poses.misses**2).sum(axis=2)).sum(axis=1) / weights.sum(axis=1)
        trust = 1 / (1 + squares / (_OUTLYING**2 * max(np.median(squares), _MISS**2)))
        return np.asarray(weights * (poses.weight * trust / len(trust) / _MISS**2)[:, None])

    def _cost(self, estimate: Estimate, shares: Sequence[Floats]) -> float:
        x = np.append(estimate.factors, estimate.shifts)
        parts = zip(shares, estimate.recordings, strict=True)
        misses = sum(np.einsum("fm,fmx->", share, each.misses**2) for share, each in parts)
        return float(misses + x @ self._prior @ x)

    def _step(self, model: Model, estimate: Estimate, shares: Sequence[Floats]) -> Floats:
        """In the factors, the shifts, and then six unknowns for each recording."""
        count, rig = len(self._prior), pack_rig(model)
        size = count + 6 * len(shares)
        matrix, pull = np.eye(size) * _DAMPING / _MISS**2, np.zeros(size)
        matrix[:count, :count] += self._prior
        pull[:count] = -self._prior @ np.append(estimate.factors, estimate.shifts)
        q = np.concatenate([each.q for each in estimate.recordings])
        time = np.concatenate([each.goals.time for each in estimate.recordings])
        by_angle, by_size = self._angle_slopes(model, q, time), self._size_slopes(estimate, q, time)
        is_moving = ((q > rig.limits[0] + _NUDGE) & (q < rig.limits[1] - _NUDGE))[:, None, None]
        first = 0
        for index, (poses, share) in enumerate(zip(estimate.recordings, shares, strict=True)):
            frames = slice(first, first := first + len(poses.q))
            moves = (is_moving[frames] & ~poses.held)[..., rig.skeleton.free]
            slopes = np.concatenate([by_size[frames], -self._placing_slopes(poses)], axis=-1)
            angles, slopes, misses = (
                (np.sqrt(share)[..., None, None] * each).reshape(len(share), 3 * share.shape[1], -1)
                for each in (by_angle[frames] * moves, slopes, np.expand_dims(poses.misses, -1))
            )
            slopes -= angles @ (np.linalg.pinv(angles, 1e-4) @ slopes)
            slopes = slopes.reshape(-1, count + 6)
            own = np.append(np.arange(count), count + 6 * index + np.arange(6))
            matrix[np.ix_(own, own)] += slopes.T @ slopes
            pull[own] += slopes.T @ misses.ravel()
        if not np.isfinite(step := np.linalg.solve(matrix, pull)).all():
            raise AnalysisError("the calibration did not converge")
        return np.asarray(step)

    def _angle_slopes(self, model: Model, q: Floats, time: Floats) -> Floats:
        """[frame, marker, 3, free coordinate]."""
        free = pack_rig(model).skeleton.free
        nudges = np.vstack([np.zeros(q.shape[1]), _NUDGE * np.eye(q.shape[1])[free]])
        positions = self._positions(model, q + nudges[:, None], time)
        return _slopes(positions)

    def _size_slopes(self, estimate: Estimate, q: Floats, time: Floats) -> Floats:
        """[frame, marker, 3, factor or shift]. Without loops they are the same at any size."""
        if self._has_loops or not self._nudged:
            grown = estimate.factors + _NUDGE * np.eye(len(self._bodies))
            models = [self.model(replace(estimate, factors=f)) for f in (estimate.factors, *grown)]
            nudges = (np.broadcast_to(row, estimate.shifts.shape) for row in _NUDGE * np.eye(3))
            self._nudged = [*models, *(_shifted(models[0], nudge) for nudge in nudges)]
        positions = np.array([self._positions(each, q, time) for each in self._nudged])
        slopes = _slopes(positions)
        own = np.einsum("fmij,mn->fminj", slopes[..., -3:], np.eye(len(self._weights)))
        return np.concatenate([slopes[..., :-3], own.reshape(*own.shape[:3], -1)], axis=-1)

    def _positions(self, model: Model, q: Floats, time: Floats) -> Floats:
        return marker_positions(model, assembled(model, q, time) if self._has_loops else q, time)

    def _placing_slopes(self, poses: Poses) -> Floats:
        """Of the recorded points, with a turn about each axis and a shift along each."""
        points = np.nan_to_num(poses.goals.markers)
        axes = np.eye(3) * (poses.tilts | (np.arange(3) == self._vertical))
        turns = np.cross(axes, points[..., None, :]).mT
        return np.concatenate([turns, np.broadcast_to(np.eye(3), turns.shape)], axis=-1)

    def _advanced(self, estimate: Estimate, step: Floats) -> Estimate:
        growth, shifts, moves = np.split(step, [len(self._bodies), len(self._prior)])
        recordings = []
        for poses, (turn, shift) in zip(estimate.recordings, moves.reshape(-1, 2, 3), strict=True):
            half = np.cross(np.eye(3), turn / 2)  # Cayley's rotation: exact, and near enough
            rotation = np.linalg.solve(np.eye(3) - half, np.eye(3) + half)
            goals = replace(poses.goals, markers=poses.goals.markers @ rotation.T + shift)
            recordings.append(replace(poses, goals=goals))
        factors = np.maximum(estimate.factors + growth, estimate.factors / 2)
        return Estimate(factors, estimate.shifts + shifts.reshape(-1, 3), recordings)


def _slopes(positions: Floats) -> Floats:
    """From the markers' positions before any nudge, and then after each."""
    return np.asarray(np.moveaxis(positions[1:] - positions[0], 0, -1) / _NUDGE)


def _shifted(model: Model, shifts: Floats) -> Model:
    moved = zip(model.markers, shifts, strict=True)
    return replace(
        model, markers=tuple(replace(m, location=vec3(m.location + s)) for m, s in moved)
    )
