"""Calibration: a subject's model from a static trial, some movements and a list of markers."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from math import hypot, inf
from os import PathLike
from typing import Any

import numpy as np

from brachia.analysis.calibration.adjustment import Adjustment, Estimate, Poses
from brachia.analysis.calibration.marker_set import lab_markers
from brachia.analysis.calibration.refusals import check_labels, check_static_fit, check_vertical
from brachia.analysis.markers.determinacy import never_determined
from brachia.analysis.markers.distances import markers_at_default, subject_size
from brachia.analysis.markers.placement import LARGEST_ERROR
from brachia.analysis.markers.preparation import Side, prepare
from brachia.analysis.markers.repair.repairs import without_codes
from brachia.analysis.markers.sample_fit import fit_sample
from brachia.analysis.markers.trunk import shows_rotation, superpose
from brachia.analysis.scaling.pairs import LANDMARK_ERROR, PLACEMENT_ERROR, sized_bodies
from brachia.analysis.scaling.posture import skeleton_only
from brachia.analysis.scaling.scale import Scaling, scale
from brachia.analysis.scaling.static_pose import averaged, moved_to
from brachia.arguments import converted, converts_arguments
from brachia.engine.packing.solvers.ik import pack_rig
from brachia.engine.queries.poses import poses_by_body
from brachia.errors import BrachiaError, InputError, listed
from brachia.model import Model
from brachia.model.changes.scaling import resized
from brachia.signals.markers import Markers
from brachia.signals.names import match_names
from brachia.signals.timeline import columns_of

_FEWEST_LANDMARKS = 3
_FRAMES = 16  # of each movement
_MOVEMENTS = 8.0
"""The weight of all the movements, where the static pose has 1. Their errors are those of the skin
and of the model's joints, which more frames do not average out."""
_ANYWHERE = 1.0  # m from its first place that a cluster's marker may end
_FAR = 0.05  # m by which a landmark may move without a note


@dataclass(frozen=True, kw_only=True)
class Calibration(Scaling):
    """A `Scaling` whose model also carries the subject's markers."""

    errors: tuple[tuple[str, float], ...]
    """Each recording that was used, the static trial first, with its marker error in metres RMS."""
    moved: dict[str, float]
    """How far each landmark ended from its place on the scaled model, in metres."""


@converts_arguments
def calibrate(
    model: Model,
    static: Markers,
    trials: Iterable[Markers | str | PathLike[str]] = (),
    *,
    markers: Mapping[str, str] | None = None,
    weights: Mapping[str, float] | None = None,
    start: float | None = None,
    end: float | None = None,
    up: str | None = None,
    side: Side = "right",
    rename: Mapping[str, str] | None = None,
    repair: bool = True,
    **masses: Any,
) -> Calibration:
    """Fit segment sizes and marker places together, to a static trial and to movements.

    `markers` maps names or patterns to places: a body, for a cluster's marker; or, for a landmark,
    one of the model's markers or ``"BODY@X,Y,Z"``. Those of the model's own markers that were
    recorded are landmarks too. Landmarks are needed only in the static trial, and keep the angles
    anatomical. A free trunk whose markers cannot show its lean is locked upright.

    `start` and `end` are times of the static trial. `masses` are the keywords of `scale` for mass
    and strength, such as `body_mass` and `height`. The others are as for `inverse_kinematics`.
    """
    model.require("kinematics", "paths", "scaling")
    notes = [f"{static.label}: {note}" for note in static.notes]
    added = lab_markers(model, static, markers or {}, side, notes)
    names = {each.name for each in added}
    own = [each for each in model.markers if each.name not in names]
    clusters = {each.name for each in added if not each.fixed}
    bare = replace(skeleton_only(model), markers=(*(m.on_body() for m in own), *added))

    # The other repairs need the markers' places, and the average is robust without them.
    still = prepare(bare, static, up, side, rename, [], repair=False)
    pose = _static_pose(still.trial.between(start, end), repair, notes)
    bare = bare.with_markers(m for m in bare.markers if m.name in pose)
    if not _shows_lean(bare, pose):
        bare = _upright(bare)
    bodies = sized_bodies(model)
    first = _from_landmarks(bare, pose, clusters, bodies, notes)
    if repair:
        marked = [name for name in pose.names if name not in clusters]
        check_labels(bare, replace(still.select(marked), trial=pose.select(marked)))
    given = match_names(list(weights := weights or {}), bare.marker_names)
    if not all(0 <= weight < inf for weight in weights.values()):
        raise InputError(f"a marker's weight must be a number from 0 up, not {dict(weights)}")
    counts = {name: weights[given[name]] for name in given}
    adjustment = _adjustment(bare, bodies, clusters, counts)

    # With all its markers, so that `rename` may name any.
    rough, labels, movements = adjustment.model(first), [static.label], []
    whole = rough.with_markers([*rough.markers, *(m for m in own if m.name not in pose)])
    is_one = isinstance(trials, Markers | str) or not isinstance(trials, Iterable)
    for each in [trials] if is_one else trials:
        trial = converted("trials", each, {"Markers"})
        try:
            trial = prepare(whole, trial, up, side, rename, [], repair=repair).trial
            movements.append(_sampled(rough, trial.select(n for n in trial.names if n in pose)))
            labels.append(trial.label)
        except BrachiaError as error:
            notes.append(f"{trial.label} was left out of the calibration: {error}")
    is_guessed = up is None and static.up == "y"  # as a file that names no vertical is read
    if is_guessed and movements and _root_turns(model) and not any(m.tilts for m in movements):
        check_vertical(rough, movements)
    movements = [replace(each, weight=_MOVEMENTS / len(movements)) for each in movements]
    best = adjustment.solve(replace(first, recordings=[*first.recordings, *movements]))
    check_static_fit(pose, best.recordings[0], counts)

    scaling = scale(model, factors=adjustment.factors(best), **masses)
    placed = adjustment.model(best)
    # A landmark that is taken off after the static trial would only be a gap in every other.
    seen = np.any([each.goals.seen.any(axis=0) for each in movements or best.recordings], axis=0)
    seen |= np.isin(placed.marker_names, [*clusters])
    worn = {m.name: m for m, is_seen in zip(placed.markers, seen, strict=True) if is_seen}
    kept = {m.name: m for m in scaling.model.markers if m.name not in names} | worn
    subject = scaling.model.with_markers(kept.values())
    if _root_turns(model) and not _shows_lean(placed, pose.select(worn)):
        subject = _upright(subject)
        notes.append(
            "the trunk has too few markers to show its rotation, so it is taken as upright at the "
            "start of each trial, and keeps one heading throughout: "
            f"{listed(_root_turns(model))} are locked"
        )
    shifts = zip(placed.marker_names, best.shifts, strict=True)
    moved = {name: hypot(*shift) for name, shift in shifts if name not in clusters}
    errors = tuple(zip(labels, map(_rms_error, best.recordings), strict=True))
    notes += _findings(errors, moved)
    scaling = replace(scaling, model=subject, notes=(*notes, *scaling.notes))
    return Calibration(**vars(scaling), errors=errors, moved=moved)


def _root_turns(model: Model) -> list[str]:
    root = pack_rig(model).root
    return [model.coordinate_names[index] for index in root.turns] if root else []


def _upright(model: Model) -> Model:
    """The root may still slide. Were it to turn, a shoulder that reaches would turn the trunk."""
    for name in _root_turns(model):
        model = model.with_locked(name)
    return model


def _shows_lean(model: Model, trial: Markers) -> bool:
    """Whether the trial's markers on the trunk determine its rotation."""
    rig = pack_rig(model)
    links = dict(zip(model.marker_names, (each.link for each in rig.stations.points), strict=True))
    on_trunk = [links[name] == (rig.root.link if rig.root else 0) for name in trial.names]
    points = trial.positions[:, on_trunk]
    is_seen = np.isfinite(points[..., 0])
    frame = is_seen.sum(axis=1).argmax()
    return shows_rotation(points[frame, is_seen[frame]])


def _static_pose(trial: Markers, repair: bool, notes: list[str]) -> Markers:
    """One frame, of the markers that are seen."""
    pose = averaged(without_codes(trial)[0] if repair else trial, robust=repair)
    is_seen = np.isfinite(pose.positions[0, :, 0])
    if not is_seen.all():
        notes.append(f"{trial.label} never shows {listed(np.compress(~is_seen, pose.names))}")
    return pose.select(np.compress(is_seen, pose.names).tolist())


def _from_landmarks(
    model: Model, pose: Markers, clusters: set[str], bodies: Sequence[str], notes: list[str]
) -> Estimate:
    """A first estimate: the landmarks give the size and pose, and those place the clusters."""
    landmarks = model.with_markers(m for m in model.markers if m.name not in clusters)
    marked = pose.select(landmarks.marker_names)
    is_upright = not _shows_lean(landmarks, marked)
    turns = np.isin(model.coordinate_names, _root_turns(model) * is_upright)
    landmarks = _upright(landmarks) if is_upright else landmarks
    if len(marked.names) < _FEWEST_LANDMARKS:
        raise InputError(
            f"calibration needs at least {_FEWEST_LANDMARKS} landmarks in {pose.label}, and has "
            f"{listed(marked.names)}; name them with --marker RECORDED=MODEL_MARKER"
        )
    size = subject_size(markers_at_default(landmarks), marked.positions)
    start = _sampled(resized(landmarks, dict.fromkeys(bodies, (size, size, size))), marked)
    if start.held.any():
        held = listed(np.compress(start.held, model.coordinate_names))
        notes.append(f"no landmark shows {held}, so the static pose is taken as their default")
    adjustment = _adjustment(landmarks, bodies, set(), {})
    first = Estimate(np.full(len(bodies), size), np.zeros((len(marked.names), 3)), [start])
    (fitted,) = (best := adjustment.solve(first)).recordings

    turn, shift = superpose(marked.positions, fitted.goals.markers[0])
    points = pose.positions @ turn.mT + shift
    sized = resized(model, adjustment.factors(best))
    frames = poses_by_body(sized, fitted.q[0])
    placed = (
        moved_to(point, marker, frames) if marker.name in clusters else marker
        for marker, point in zip(sized.markers, points[0], strict=True)
    )
    shifts = np.array([m.location for m in placed]) - [m.location for m in sized.markers]
    shifts[[name not in clusters for name in pose.names]] = best.shifts
    poses = replace(fitted, goals=replace(fitted.goals, markers=points), held=fitted.held | turns)
    return Estimate(best.factors, shifts, [poses])


def _adjustment(
    model: Model, bodies: Sequence[str], clusters: set[str], weights: Mapping[str, float]
) -> Adjustment:
    spreads = [
        _ANYWHERE if m.name in clusters else LANDMARK_ERROR if m.fixed else PLACEMENT_ERROR
        for m in model.markers
    ]
    counts = [weights.get(name, 1.0) for name in model.marker_names]
    return Adjustment(model, bodies, np.array(spreads), np.array(counts, float))


def _sampled(model: Model, trial: Markers) -> Poses:
    """A few frames, placed and fitted, with a column for each of the model's markers."""
    is_seen = np.isfinite(trial.positions[..., 0]).any(axis=0)
    if not is_seen.any():
        raise InputError(f"{trial.label} shows none of {listed(trial.names)}")
    trial = trial.select(np.compress(is_seen, trial.names).tolist())
    fit = fit_sample(model, trial, _FRAMES)
    if not fit.error < LARGEST_ERROR:
        raise InputError(
            f"{trial.label} fits the model only to {1000 * fit.error:.0f} mm RMS; check its "
            "labels, its side and its vertical"
        )
    columns = np.array(columns_of("marker", trial.names, model.marker_names), np.int64)
    points = np.full((len(fit.q), len(model.markers), 3), np.nan)
    points[:, columns] = fit.goals.markers
    held = never_determined(model, columns, columns[:0])
    tilts = _shows_lean(model, trial)
    return Poses(replace(fit.goals, markers=points), fit.q, held, 1.0, tilts)


def _rms_error(poses: Poses) -> float:
    return float(np.sqrt(np.sum(poses.misses**2) / poses.goals.seen.sum()))


def _findings(errors: Sequence[tuple[str, float]], moved: Mapping[str, float]) -> Iterator[str]:
    fits = listed(f"{label} ({1000 * error:.1f} mm)" for label, error in errors)
    yield f"the model was calibrated on these, with these RMS marker errors: {fits}"
    if far := [f"{name} ({1000 * gap:.0f} mm)" for name, gap in moved.items() if gap > _FAR]:
        yield f"these are far from where the model has them; check their labels: {listed(far)}"
