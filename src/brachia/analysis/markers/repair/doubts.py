"""Faults that were found, but not mended well enough to trust the torques.

In a long gap the other markers stand in for the lost one, and so their noise and misfit count for
more. A residual bootstrap shows how much more. Recordings like this one are made from its fitted
motion and its own residuals, and each is fitted with the gap and without it. In a gap that was
filled, the filling is moved by the error that it expects of itself. A marker that steps and stays
is wrong on one side of the step, and so is moved by that much.
"""

from collections.abc import Iterator
from dataclasses import dataclass, field, replace

import numpy as np

from brachia.analysis.markers.fitting import Fitting
from brachia.analysis.markers.poles import smooth_through_poles
from brachia.analysis.markers.repair.long_gaps import bridge_gaps
from brachia.analysis.markers.solver import Goals, Solver
from brachia.analysis.markers.trajectory import Trajectory
from brachia.analysis.motions.motion import motion_table, smooth_motion
from brachia.arrays import Bools, Floats, true_runs
from brachia.engine.packing.cache import per_model
from brachia.engine.queries.poses import marker_positions
from brachia.errors import BrachiaError, listed
from brachia.model import Model
from brachia.signals.gaps import gaps_of
from brachia.signals.markers import Markers
from brachia.signals.timeline import frames_between
from brachia.signals.tracks import FINEST, noise_of

_MOST_ERROR = 0.07  # of a torque's peak, in the median recording; some are half as bad again
_DRAWS = 5
_SLOW = 0.2  # s, over which the misfit is averaged to part it from the noise
_ALIKE = 1.75  # neighbouring markers err alike, so the fit takes up more than its share
_AROUND = 0.5  # s to either side of a gap, as far as the filter spreads its errors
_BESIDE_STEP, _MOST_STEPS = 5.0, 3  # s to either side that are tried; and of the largest
_REMEDY = "Choose a range without those times (--start, --end)."
_GAPS = (
    "These markers are missing or faulty, and what stands in for them may put the torques off by a "
    f"tenth of their peak or more: {{}}. {_REMEDY}"
)
_STEPS = (
    "These markers step aside and stay there, which may put the torques on one side of the step "
    "off by a tenth of their peak or more: {}. Choose a range on the side that is right (--start, "
    "--end)."
)


def unmended(trial: Markers, strays: Bools | None) -> list[str]:
    """A sentence on the `strays[frame, marker]` that the last fit still showed."""
    if strays is None:
        return []
    where = listed(map(str, gaps_of(trial.time, trial.names, strays)))
    return [f"Markers stray from their bodies, and could not be mended: {where}. {_REMEDY}"]


def doubts_on(model: Model, solver: Solver, fitting: Fitting, fills: Floats) -> list[str]:
    """A sentence each on the gaps and the steps that leave the torques uncertain.

    `fills[frame, marker]` are the errors to expect of the positions that were filled in.
    """
    goals, path, seen = fitting.goals, fitting.path, fitting.goals.seen
    names = [model.marker_names[each] for each in solver.markers]
    lost = (~seen & seen.any(axis=0)) | (fills > 0)
    steps = [each for each in fitting.recording.repairs if each.offset and each.markers[0] in names]
    # Frames with no pose stop the dynamics anyway, and tasks say what a gap should hold.
    if not (lost.any() or steps) or path.undetermined.any() or len(solver.tasks):
        return []
    try:
        peaks = np.abs(_torques(model, solver, goals.time, path.q)).max(axis=0)
    except BrachiaError:
        return []
    if not peaks.any():
        return []
    # A fast movement passes for noise in the markers, and the residuals lack what the fit took.
    noise = np.sqrt(min(goals.noise, 2 * noise_of(path.misses)) ** 2 - FINEST**2)
    bootstrap = _Bootstrap(model, solver, fitting, noise, peaks.clip(peaks.max() / 2))
    gaps = [
        gap
        for frames in _windows(goals.time, np.asarray(lost.any(axis=1)))
        if bootstrap.is_doubtful(frames, fills[frames])
        for gap in gaps_of(goals.time[frames], names, lost[frames])
    ]
    shifts = [
        step
        for step in sorted(steps, key=lambda each: -each.offset)[:_MOST_STEPS]
        if bootstrap.is_doubtful(
            frames_between(goals.time, step.start - _BESIDE_STEP, step.start + _BESIDE_STEP),
            step.offset * np.equal(names, step.markers[0]),
        )
    ]
    found = (_GAPS, gaps), (_STEPS, shifts)
    return [sentence.format(listed(map(str, each))) for sentence, each in found if each]


@dataclass(frozen=True, eq=False)
class _Bootstrap:
    model: Model
    solver: Solver
    fitting: Fitting
    noise: float
    peaks: Floats
    random: "np.random.Generator" = field(default_factory=lambda: np.random.default_rng(0))

    def is_doubtful(self, frames: slice, offsets: Floats) -> bool:
        """With the gaps in these frames, and markers that are off by `offsets[..., marker]`."""
        return bool(np.median([*self._errors(frames, offsets)]) > _MOST_ERROR)

    def _errors(self, frames: slice, offsets: Floats) -> Iterator[float]:
        """Of each recording's torques, as a share of the peaks."""
        goals, q = self.fitting.goals[frames], self.fitting.path.q[frames]
        is_worn = np.asarray(self.fitting.goals.seen.any(axis=0))
        for points in self._recordings(goals, q, self.fitting.path.misses[frames]):
            directions = self.random.normal(size=points.shape[1:])
            filled = points + offsets[..., None] * directions / np.sqrt(3)
            try:
                whole, holed = (
                    self._refitted(replace(goals, markers=np.where(seen[..., None], x, np.nan)), q)
                    for seen, x in ((is_worn, points), (goals.seen, filled))
                )
                yield (np.abs(holed - whole) / self.peaks).max()
            except BrachiaError:
                yield np.inf

    def _recordings(self, goals: Goals, q: Floats, residuals: Floats) -> Iterator[Floats]:
        """The model's markers, each with fresh noise and another's misfit, turned at random.

        A lost marker gets the worst misfit, since nothing shows its own.
        """
        time, is_lost = goals.time, ~goals.seen.all(axis=0)
        solver, random = self.solver, self.random
        points = marker_positions(self.model, q, time)[:, solver.markers]
        residuals = residuals[:, ~np.isnan(residuals).any(axis=(0, 2))]
        # The fit has taken up one of the errors' components for each of its degrees of freedom.
        count, fitted = residuals[0].size, (~solver.held[solver.rig.skeleton.free]).sum()
        scale = _ALIKE * np.sqrt(count / max(count - fitted, 1))
        slow = _moving_mean(time, residuals)
        errors = scale * (slow - slow.mean(axis=0))
        worst = np.square(errors).sum(axis=(0, 2)).argmax()
        for _ in range(_DRAWS):
            donors = random.integers(errors.shape[1], size=len(solver.markers))
            drawn = errors[:, np.where(is_lost, worst, donors)]
            turns = np.linalg.qr(random.normal(size=(len(solver.markers), 3, 3))).Q
            yield random.normal(points, self.noise) + np.einsum("mij,fmj->fmi", turns, drawn)

    def _refitted(self, goals: Goals, near: Floats) -> Floats:
        model, solver = self.model, self.solver
        path = Trajectory(solver, goals, near=near)
        smooth_through_poles(model, solver, bridge_gaps(model, solver, goals, path), path)
        return _torques(model, solver, goals.time, path.q)


def _windows(time: Floats, is_lost: Bools) -> list[slice]:
    is_near = np.zeros(len(time), bool)
    for first, stop in zip(*true_runs(is_lost), strict=True):
        is_near[slice(*time.searchsorted([time[first] - _AROUND, time[stop - 1] + _AROUND]))] = True
    return [slice(*each) for each in zip(*true_runs(is_near), strict=True)]


def _moving_mean(time: Floats, values: Floats) -> Floats:
    first, stop = time.searchsorted([time - _SLOW / 2, time + _SLOW / 2], side="right")
    sums = np.cumulative_sum(values, axis=0, include_initial=True)
    return np.asarray((sums[stop] - sums[first]) / (stop - first)[:, None, None])


def _torques(model: Model, solver: Solver, time: Floats, q: Floats) -> Floats:
    """Those of the joints, without a free root's."""
    from brachia.analysis.id import joint_torques  # a fit with no long gap needs no dynamics

    motion = smooth_motion(model, motion_table(model, time, q), "auto", None, None)
    torques = joint_torques(_without_forces(model), time, motion.at(time))
    if (root := solver.rig.root) and len(root.slides):
        torques = np.delete(torques, [*root.turns, *root.slides], axis=1)
    return torques


@per_model
def _without_forces(model: Model) -> Model:
    """A fit does not need them to be valid, or known at its times."""
    return replace(model, forces=())
