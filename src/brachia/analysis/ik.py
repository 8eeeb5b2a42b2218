"""Inverse kinematics: the joint angles that bring a model's markers nearest to recorded ones."""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from brachia.analysis.markers.determinacy import Undetermined, described
from brachia.analysis.markers.fitting import fit_recording
from brachia.analysis.markers.placement import LARGEST_ERROR
from brachia.analysis.markers.placement_fit import Placement
from brachia.analysis.markers.preparation import Recording, Side, filled_between, prepare
from brachia.analysis.markers.repair.mislabelled import refuse_exchanged_labels
from brachia.analysis.markers.repair.refits import fit_repaired
from brachia.analysis.markers.repair.repairs import Repair, in_words
from brachia.analysis.markers.solver import Goals, Solver
from brachia.analysis.markers.tasks import Task, fitting_problem
from brachia.analysis.markers.trajectory import LEAP
from brachia.analysis.motions.motion import motion_table
from brachia.analysis.plotting import Plottable
from brachia.analysis.scaling.from_trial import factors_from_trial
from brachia.analysis.scaling.posture import skeleton_only
from brachia.analysis.verdict.checks import MARKER_LIMIT, marker_problems
from brachia.arguments import converts_arguments
from brachia.arrays import Floats
from brachia.engine.packing.solvers.ik import pack_rig
from brachia.errors import AnalysisError, BrachiaError, listed, warn
from brachia.model import Model
from brachia.model.changes.scaling import resized
from brachia.model.frames import Vec3
from brachia.signals.gaps import Gap, filled_frames
from brachia.signals.markers import Markers
from brachia.signals.table import Table

_GOOD_FIT = 0.003  # m RMS
_NOISE_FRAMES, _SLOWEST = 200, 0.04  # and s between them
_NOTICEABLE_TURN = np.radians(1.0)


@dataclass(frozen=True, eq=False)
class InverseKinematics(Plottable):
    motion: Table
    """Every coordinate, in radians and metres; NaN where a frame leaves it undetermined."""
    errors: Table
    """Each marker's distance from the model's, in metres; NaN in a gap."""
    rms_error: float
    max_error: float
    """Metres, unweighted, over every marker in every frame in which it is seen."""
    worst_marker: str
    """The one that has `max_error`."""
    placement: Placement | None
    markers: Markers
    """As they were fitted: under the model's names, and in its ground frame."""
    undetermined: tuple[Undetermined, ...]
    notes: tuple[str, ...]
    """What was placed, followed, filled, mirrored or left out, in words."""
    filled: tuple[Gap, ...] = ()
    repairs: tuple[Repair, ...] = ()
    """The faults that were found in the recording."""
    is_moved: bool = False
    is_turned: bool = False
    """Whether the model's ground differs from the laboratory's at all, and in its axes."""
    factors: Mapping[str, Vec3] = field(default_factory=dict)
    """By body, if the model was scaled from the trial. ``scale(model, factors=...)`` gives it."""
    problems: tuple[str, ...] = ()
    """Why the fit should not be trusted. Each is also raised as a `ResultWarning`."""
    doubts: tuple[str, ...] = ()
    """Those of the problems that are faults which could not be mended well enough."""


@converts_arguments
def inverse_kinematics(
    model: Model,
    markers: Markers,
    *,
    weights: Mapping[str, float] | None = None,
    tasks: Iterable[Task] = (),
    coordinates: Table | None = None,
    start: float | None = None,
    end: float | None = None,
    up: str | None = None,
    side: Side = "right",
    rename: Mapping[str, str] | None = None,
    place: bool = True,
    repair: bool = True,
    resize: bool = True,
    smooth_poles: bool = True,
    marker_limit: float | None = MARKER_LIMIT,
) -> InverseKinematics:
    """Fit `model` to each frame of `markers`, by weighted least squares.

    Each marker has a weight of 1 unless `weights` or `tasks` say otherwise. Coordinate tasks may
    take their values from the table `coordinates`. `up` is the recording's vertical axis,
    ``side="left"`` mirrors it, and `rename` maps its names to the model's.

    `repair` puts exchanged labels back, and takes spikes, held markers, codes for missing values
    and markers that stray from their bodies as gaps. `resize` scales the model from the trial, if
    that clearly improves the fit.
    `smooth_poles` keeps angles smooth near gimbal lock. Without `place` none of this is done, and
    the markers are fitted as OpenSim fits them: not placed, not followed, and with their gaps.

    A fit worse than `marker_limit` metres RMS, or twice that in any frame, is a problem. With
    `repair`, so is a gap that leaves the torques uncertain.
    """
    notes, mends = [*markers.notes], place and repair
    recording = prepare(model, markers, up, side, rename, notes, repair=mends, span=(start, end))
    if place:
        trial, filled = filled_between(recording.trial, start, end, notes, ends=repair)
    else:
        trial, filled = recording.trial.between(start, end), ()
    recording = replace(recording.with_trial(trial), filled=filled)
    solver, goals = fitting_problem(model, recording, [*tasks], weights or {}, coordinates, notes)

    def fitted(model: Model, solver: Solver) -> InverseKinematics:
        return solve(model, recording, solver, goals, place, notes, smooth_poles, mends)

    def remedy(error: float) -> dict[str, Vec3]:
        """Look for the cause of a poor fit in the labels, and then in the subject's size."""
        if not (place and goals.seen.any()):
            return {}
        counted = recording.select(model.marker_names[index] for index in solver.markers)
        if repair:
            refuse_exchanged_labels(model, counted)
        return factors_from_trial(model, counted, error, notes) if resize else {}

    def refitted(factors: dict[str, Vec3]) -> InverseKinematics:
        scaled = resized(skeleton_only(model), factors)
        return replace(fitted(scaled, solver.with_rig(pack_rig(scaled))), factors=factors)

    try:
        fit = fitted(model, solver)
    except BrachiaError as first_cause:
        if not (factors := remedy(0.0)):
            raise
        try:
            fit = refitted(factors)
        except BrachiaError:
            raise first_cause from None
    else:
        # On a fixed base, up to half of the error can be due to where the subject stands.
        share = 1.0 if solver.rig.root else 0.5
        if _is_poor(fit, goals) and (factors := remedy(share * fit.rms_error)):
            fit = refitted(factors)
    for problem in (problems := tuple(marker_problems(fit, marker_limit))):
        warn(problem)
    return replace(fit, problems=problems) if problems else fit


def _is_poor(fit: InverseKinematics, goals: Goals) -> bool:
    """Whether the error is more than noise, which only frames close in time can show."""
    if fit.rms_error <= _GOOD_FIT:
        return False
    start = goals[:_NOISE_FRAMES]
    return bool(np.ptp(start.time) > _SLOWEST * len(start) or fit.rms_error > 1.5 * start.noise)


def solve(
    model: Model,
    recording: Recording,
    solver: Solver,
    goals: Goals,
    place: bool,
    notes: list[str],
    smooth_poles: bool = False,
    repair: bool = False,
) -> InverseKinematics:
    """With `repair`, the fit is made again without the markers that it shows to stray."""
    if repair:
        fitting = fit_repaired(model, recording, solver, goals, smooth_poles)
    else:
        fitting = fit_recording(model, recording, solver, goals, place, smooth_poles)
    recording, trial, path = fitting.recording, fitting.markers, fitting.path
    placement, trunk, axes = fitting.placement, fitting.trunk, recording.axes
    notes = [*in_words(recording.repairs), *notes, *fitting.notes]
    is_turned = (
        axes.mirrored
        or axes.up != axes.vertical
        or bool(placement and abs(placement.heading) > _NOTICEABLE_TURN)
        or bool(trunk and trunk.turns)
    )
    errors = _errors(trial, np.where(fitting.goals.seen, path.distances, np.nan), recording.filled)
    unknown = path.undetermined
    path.q[unknown] = np.nan
    motion, runs = motion_table(model, trial.time, path.q), described(model, trial.time, unknown)
    if runs:
        notes.append(f"too few markers were seen to determine {listed(map(str, runs))}")
    return InverseKinematics(
        motion=motion,
        **_error_fields(errors, trial.label),
        placement=placement,
        markers=trial,
        undetermined=runs,
        notes=(*notes, *_remarks(solver, motion)),
        filled=recording.filled,
        repairs=recording.repairs,
        doubts=fitting.doubts,
        is_moved=bool(is_turned or placement or trunk),
        is_turned=is_turned,
    )


def along(fit: InverseKinematics, wide: InverseKinematics) -> InverseKinematics:
    """`fit`, with the path that a `wide` fit of the same recording takes through its frames."""
    span = fit.motion.time[[0, -1]]
    errors = wide.errors.between(*span)
    return replace(
        fit,
        motion=wide.motion.between(*span),
        markers=wide.markers.between(*span),
        placement=wide.placement,
        notes=wide.notes if wide.is_moved else fit.notes,
        **_error_fields(errors, fit.markers.label),
    )


def _error_fields(errors: Table, label: str) -> dict[str, Any]:
    largest = np.fmax.reduce(errors.values, initial=0)
    return {
        "errors": errors,
        "rms_error": _rms_error(errors, label),
        "max_error": float(largest.max()),
        "worst_marker": errors.names[largest.argmax()],
    }


def _errors(trial: Markers, distances: Floats, filled: Iterable[Gap]) -> Table:
    """A filled position guides the fit, but is no measurement to judge it by."""
    measured = np.where(filled_frames(trial, filled), np.nan, distances)
    kept = distances if np.isnan(measured).all() else measured
    return Table(trial.time, trial.names, kept, in_degrees=False)


def _rms_error(errors: Table, label: str) -> float:
    squares = errors.values**2
    seen = ~np.isnan(squares)
    sums, counts = squares.sum(axis=0, where=seen), seen.sum(axis=0)
    rms = float(np.sqrt(sums.sum() / counts.sum()))
    if rms > LARGEST_ERROR:
        each = np.sqrt(sums / counts.clip(1))
        worst = (f"{errors.names[i]} ({1000 * each[i]:.0f} mm)" for i in np.argsort(-each)[:3])
        raise AnalysisError(
            f"{label} fits the model only to {1000 * rms:.0f} mm RMS; the worst markers are "
            f"{listed(worst)}. Check their labels, and that the model is scaled to the subject"
        )
    return rms


def _remarks(solver: Solver, motion: Table) -> Iterator[str]:
    """On angles that are right as a fit, but may not be what the user expects."""
    names, q = motion.names, motion.values
    counts = solver.at_limit(q).sum(axis=0)
    if counts.any():
        limited = (f"{names[i]} ({counts[i]} frames)" for i in np.flatnonzero(counts))
        yield f"these were stopped by their limits: {listed(limited)}"
    leaps = np.abs(q[1:] - q[:-1]) > LEAP
    if leaps.any():
        firsts = motion.time[1:][leaps.argmax(axis=0)]
        leaping = (f"{names[i]} at {firsts[i]:g} s" for i in np.flatnonzero(leaps.any(axis=0)))
        yield f"these leap between frames, as at gimbal lock or a swap of labels: {listed(leaping)}"
