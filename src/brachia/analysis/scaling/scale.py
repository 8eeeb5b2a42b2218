"""Scaling a model to a subject, from a static trial or from factors given by hand."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from math import inf

import numpy as np

from brachia.analysis.markers.preparation import Side, prepare
from brachia.analysis.markers.repair.mislabelled import refuse_exchanged_labels
from brachia.analysis.markers.repair.repairs import Repair, in_words
from brachia.analysis.path_jumps import length_steps
from brachia.analysis.plotting import Plottable
from brachia.analysis.scaling.anthropometry import (
    MODEL_BODY_MASS,
    MODEL_HEIGHT,
    check_build,
    with_build,
)
from brachia.analysis.scaling.ghosts import Measured, despite_ghosts
from brachia.analysis.scaling.measurements import (
    Distance,
    Measuring,
    covering,
    measure,
)
from brachia.analysis.scaling.posture import in_static_pose
from brachia.analysis.scaling.reference import reference_pose
from brachia.arguments import converts_arguments
from brachia.engine.queries.poses import path_lengths
from brachia.errors import InputError, listed, unknown_name
from brachia.model import Model
from brachia.model.changes.edits import paths_only
from brachia.model.changes.scaling import UNSCALED, resized, with_path_ratios, with_total_mass
from brachia.model.forces import Cord
from brachia.model.frames import GROUND, Vec3, vec3
from brachia.model.muscles import Muscle
from brachia.model.paths import FunctionPath
from brachia.model.tasks import Measurement, Pair
from brachia.model.validation import validate
from brachia.signals.markers import Markers

_LIKE = 0.12  # of the log of the largest factor over the smallest
_REACH = 1.0  # rad from the default, where a range is a whole turn
_LEAST_JUMP = 0.002
"""Metres. Anything smaller may be a bend in a smooth length, between the poses of a sweep."""


@dataclass(frozen=True)
class Jump:
    """A step in a path's length, which the unscaled model does not have."""

    muscle: str
    coordinate: str
    at: float
    """The coordinate's value (rad or m), with all the others at their defaults."""
    size: float
    """Metres."""


@dataclass(frozen=True)
class Scaling(Plottable):
    model: Model
    factors: dict[str, Vec3]
    """Along each body's own axes."""
    measurements: tuple[Measurement, ...]
    """Those that were used: the pairs of markers, and the bodies that they scaled."""
    distances: tuple[Distance, ...]
    jumps: tuple[Jump, ...]
    notes: tuple[str, ...]
    """Each measurement that could not be used, and each jump, in words."""
    repairs: tuple[Repair, ...] = ()
    """The faults that were found in the static trial."""


@converts_arguments
def scale(
    model: Model,
    markers: Markers | None = None,
    *,
    pairs: Mapping[str, Sequence[Pair]] | Sequence[Measurement] | None = None,
    factors: Mapping[str, float | Sequence[float]] | None = None,
    mass: float | None = None,
    preserve_mass_distribution: bool = False,
    start: float | None = None,
    end: float | None = None,
    rename: Mapping[str, str] | None = None,
    factors_first: bool = False,
    up: str | None = None,
    side: Side = "right",
    repair: bool = True,
    fit_pose: bool = True,
    scale_constraints: bool = True,
    body_mass: float | None = None,
    height: float | None = None,
    model_body_mass: float = MODEL_BODY_MASS,
    model_height: float = MODEL_HEIGHT,
) -> Scaling:
    """Scale `model` to the subject of a static trial.

    `pairs` gives, for each body, the pairs of markers whose distances scale it. Without it they
    are derived from the model's markers. `factors` are given by hand, one or three to a body, and
    override the measured ones unless `factors_first`. Each body's mass follows its volume, unless
    the distribution is preserved; `mass` (kg) then sets the mass of the whole model.

    `body_mass` (kg) and `height` (m) are the whole person's. With them, masses and strength change
    in proportion to those of the person whom the model stands for.

    `repair` leaves ghosts and the trial's other faults out. `fit_pose` measures the model in the
    subject's pose, where that is far from the default. `scale_constraints` moves the points of
    constraints with their bodies. `up`, `side` and `rename` are as for `inverse_kinematics`.
    """
    model.require("kinematics", "paths", "scaling")
    if markers is None and (pairs or not (factors or mass or body_mass)):
        raise InputError("scaling needs a static trial, or factors or a mass given by hand")
    if mass is not None and not 0 < mass < inf:
        raise InputError(f"the model's mass must be a positive number of kg, not {mass}")
    check_build(body_mass, height)
    check_build(model_body_mass, model_height)
    manual = {body: _manual(model, body, given) for body, given in (factors or {}).items()}
    measuring, wanted = Measuring(), _as_measurements(model, pairs)
    repairs: tuple[Repair, ...] = ()

    def measured(static: Markers) -> Measured:
        read: list[str] = []
        recording = prepare(model, static, up, side, rename, read, repair=repair)
        read += in_words(recording.repairs)
        found = measure(model, recording, wanted, read, robust=repair)
        if fit_pose:
            found = in_static_pose(model, recording, found, is_derived=wanted is None)
        # Three markers that show the model's proportions can fit an unscaled one better exchanged.
        is_like = len(recording.trial.names) <= 3 and found.unevenness < _LIKE
        if repair and wanted is None and not is_like:
            refuse_exchanged_labels(model, recording)
        return recording, found

    if markers is not None:
        still = covering(markers, start, end)  # no repair may judge these frames by the others
        recording, measuring = despite_ghosts(measured, still) if repair else measured(still)
        if measuring.doubt:
            raise InputError(measuring.doubt)
        repairs = recording.repairs
    chosen = dict.fromkeys((body.name for body in model.bodies), UNSCALED)
    chosen = measuring.applied_to(chosen | manual) | ({} if factors_first else manual)

    scaled = resized(model, chosen, not preserve_mass_distribution, scale_constraints)
    jumps: tuple[Jump, ...] = ()
    before, after = _every_path(model), _every_path(scaled)
    if before.muscles and set(chosen.values()) != {UNSCALED}:
        scaled = with_path_ratios(scaled, _length_ratios(before, after))
        jumps = tuple(_new_jumps(before, after))
    if body_mass:
        taller = height and height / model_height
        scaled = with_build(model, scaled, body_mass / model_body_mass, taller)
    scaled = scaled if mass is None else with_total_mass(scaled, mass)
    notes = (*measuring.notes, *(_described(jump, model) for jump in jumps))
    used, distances = measuring.used, measuring.distances
    return Scaling(validate(scaled), chosen, used, distances, jumps, notes, repairs)


def _check_body(model: Model, name: str) -> str:
    names = [*(body.name for body in model.bodies), GROUND]
    if name not in names:
        raise unknown_name("body", name, names)
    return name


def _manual(model: Model, body: str, given: float | Sequence[float]) -> Vec3:
    _check_body(model, body)
    factors = np.atleast_1d(np.asarray(given, dtype=float))
    if factors.shape not in ((1,), (3,)) or not (np.isfinite(factors) & (factors > 0)).all():
        raise InputError(f"{body} needs one or three positive scale factors, not {given}")
    return vec3(np.broadcast_to(factors, 3))


def _as_measurements(
    model: Model, pairs: Mapping[str, Sequence[Pair]] | Sequence[Measurement] | None
) -> Sequence[Measurement] | None:
    if not isinstance(pairs, Mapping):
        if pairs is None or (
            isinstance(pairs, Sequence) and all(isinstance(each, Measurement) for each in pairs)
        ):
            return pairs
        raise InputError(f"pairs must be a dict by body, not this {type(pairs).__name__}")
    for body, own in pairs.items():
        for pair in own:
            if isinstance(pair, str) or len(pair) != 2:
                raise InputError(f"{body} needs a list of pairs of marker names, not {own!r}")
            for name in set(pair).difference(model.marker_names):
                raise unknown_name("marker", name, model.marker_names)
    return [
        Measurement(body, tuple(own), ((_check_body(model, body), "xyz"),))
        for body, own in pairs.items()
    ]


def _every_path(model: Model) -> Model:
    """With a muscle for each, since those of disabled forces are scaled too."""
    disabled = (each for each in model.disabled if isinstance(each, Muscle | Cord))
    return validate(paths_only(replace(model, forces=(*model.forces, *disabled))))


def _length_ratios(before: Model, after: Model) -> dict[str, float]:
    """By how much each path's length changes, at the default pose."""
    if fitted := [each.name for each in before.muscles if isinstance(each.path, FunctionPath)]:
        raise InputError(
            f"the lengths of {listed(fitted)} are functions fitted to the unscaled model; "
            "scale the model that they were fitted to, and fit them again"
        )
    old, new = (path_lengths(each, reference_pose(each)) for each in (before, after))
    ratios = np.divide(new, old, out=np.ones_like(old), where=old > 0)
    return dict(zip(before.muscle_names, ratios.tolist(), strict=True))


def _new_jumps(before: Model, after: Model) -> Iterable[Jump]:
    """For each path, the largest step that scaling makes, as one coordinate at a time is swept."""
    steps = sorted(length_steps(after, _LEAST_JUMP, reach=_REACH), key=lambda each: each.size)
    swept = {each.coordinate for each in steps}
    earlier = length_steps(before, _LEAST_JUMP / 10, indices=swept, reach=_REACH)
    largest = {}
    for path, index, size, below, above, _ in steps:
        own = (each.size for each in earlier if (each.path, each.coordinate) == (path, index))
        if size > 2 * max(own, default=0.0) + _LEAST_JUMP:
            at = float(below[index] + above[index]) / 2
            largest[path] = Jump(path, after.coordinate_names[index], at, float(size))
    return largest.values()


def _described(jump: Jump, model: Model) -> str:
    is_angle = model.coordinates[model.coordinate_names.index(jump.coordinate)].is_angle
    at = f"{np.degrees(jump.at):.0f}°" if is_angle else f"{jump.at:.3g}"
    return (
        f"scaling makes the length of {jump.muscle} jump by {1000 * jump.size:.0f} mm "
        f"near {jump.coordinate} = {at}"
    )
