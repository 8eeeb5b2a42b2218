"""Which pairs of a model's markers measure which of its bodies.

A good pair is long, owes nearly all of its length to one body, and keeps that length as the joints
move. Its markers need not be on that body: a marker on the acromion marks the top of the humerus.
"""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from brachia.arrays import Bools, Floats
from brachia.engine.queries.poses import marker_positions
from brachia.model import Model
from brachia.model.changes.scaling import resized
from brachia.model.frames import GROUND
from brachia.model.paths import GeometryPath
from brachia.model.skeleton import descent
from brachia.model.tasks import Measurement, Pair
from brachia.progress import report

_SHORTEST = 0.03
LANDMARK_ERROR, PLACEMENT_ERROR = 0.01, 0.03
"""Metres from where the model has it: for a marker that the model calls fixed, and for another."""
_LEAST_SHARE = 0.7
_MOST_DRIFT = 0.15
"""The part by which a pair's length may change as any one coordinate moves by its step below."""
_TURN, _SLIDE = 0.75, 0.02
_GROWTH = 0.01
_NEARLY_AS_GOOD, _MOST_PAIRS = 1.1, 3


def derived_measurements(
    model: Model, pose: Floats, names: Sequence[str], together: Bools
) -> list[Measurement]:
    """One for each body that a pair of `names` spans. The other bodies share their neighbour's.

    `together` says which of the markers are ever seen at the same time: [name, name].
    """
    by_name = dict(zip(model.marker_names, model.markers, strict=True))
    markers = tuple(by_name[name] for name in names)
    bare = replace(model, forces=(), disabled=(), wrap_objects=(), markers=markers)
    first, second = np.nonzero(np.triu(together, 1))

    def spans(variant: Model, q: Floats) -> Floats:
        positions = marker_positions(variant, q)
        lengths: Floats = np.linalg.norm(
            positions[..., first, :] - positions[..., second, :], axis=-1
        )
        return lengths

    is_long = spans(bare, pose) >= _SHORTEST
    first, second = first[is_long], second[is_long]
    lengths = spans(bare, pose)
    placing = np.array([LANDMARK_ERROR if each.fixed else PLACEMENT_ERROR for each in bare.markers])
    drift = np.abs(spans(bare, _nearby_poses(model, pose)) / lengths - 1).max(axis=0, initial=0.0)
    found: dict[str, tuple[Pair, ...]] = {}
    for index, body in enumerate(model.bodies):
        report("Choosing pairs of markers", index / len(model.bodies))
        grown = resized(bare, {body.name: (1 + _GROWTH,) * 3})
        foreign = np.abs((spans(grown, pose) / lengths - 1) / _GROWTH - 1)
        # The relative error to expect. A pose is off by a fifth of a step, and bodies differ in
        # their factors by about a tenth.
        error = np.hypot(placing[first], placing[second]) / lengths + drift / 5 + foreign / 10
        if best := _best(error, (foreign <= 1 - _LEAST_SHARE) & (drift <= _MOST_DRIFT)):
            found[body.name] = tuple((names[first[pair]], names[second[pair]]) for pair in best)
    report("Choosing pairs of markers", 1.0)
    sources = _sources(model, list(found))
    return [
        Measurement(body, pairs, tuple((each, "xyz") for each in sources if sources[each] == body))
        for body, pairs in found.items()
    ]


def _nearby_poses(model: Model, pose: Floats) -> Floats:
    steps = np.diag([_TURN if each.is_angle else _SLIDE for each in model.coordinates])
    poses: Floats = pose + np.concatenate([steps, -steps])
    return poses


def _best(error: Floats, usable: Bools) -> list[int]:
    ranked = sorted(np.flatnonzero(usable).tolist(), key=lambda pair: error[pair])[:_MOST_PAIRS]
    return [pair for pair in ranked if error[pair] <= _NEARLY_AS_GOOD * error[ranked[0]]]


def _sources(model: Model, measured: list[str]) -> dict[str, str]:
    """For each body, the measured one nearest above it or, failing that, nearest below it."""
    sources, above = {body: body for body in measured}, descent(model.joints)

    def hand_down() -> None:
        for body, parent in above.items():
            if parent in sources:
                sources.setdefault(body, sources[parent])

    hand_down()
    for body in [each for each in above if each in measured]:
        while body in above and above[body] not in sources:
            sources[above[body]], body = sources[body], above[body]
    hand_down()
    if not _is_ground_a_trunk(model):
        sources.pop(GROUND, None)
    return sources


def sized_bodies(model: Model) -> list[str]:
    """Those that have a size to scale."""
    return [*(body.name for body in model.bodies), *[GROUND] * _is_ground_a_trunk(model)]


def _is_ground_a_trunk(model: Model) -> bool:
    """Older arm models fix their markers and muscles to the ground itself."""
    paths = [muscle.path for muscle in model.muscles if isinstance(muscle.path, GeometryPath)]
    fixed = (*model.markers, *(point for path in paths for point in path.points))
    return any(each.frame.body == GROUND for each in fixed)
