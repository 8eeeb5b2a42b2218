"""A trunk that is free, but that no muscle or actuator moves, would topple whatever the arm did."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from brachia.analysis.motions.root import with_root_held
from brachia.analysis.motions.smoothed import SmoothMotion
from brachia.analysis.verdict.reserves import crossed_coordinates
from brachia.arrays import Floats
from brachia.errors import listed
from brachia.model import Model
from brachia.model.forces import Actuator, CoordinateActuator
from brachia.model.frames import GROUND
from brachia.model.functions import GcvSpline
from brachia.model.skeleton import Coordinate

_STILL = 1e-9  # rad or m
_SPLINE_INTERVAL = 0.01  # s


def with_trunk_held(model: Model, q: Floats) -> tuple[Model, tuple[str, ...]]:
    """With its root and such a trunk locked where the pose `q` has them; and notes that say so."""
    model, root = with_root_held(model, q)
    model, trunk = _changed(model, "held still", lambda each, i: _locked(each, q[i]))
    return model, (*root, *trunk)


def with_trunk_following(model: Model, motion: SmoothMotion) -> tuple[Model, tuple[str, ...]]:
    """With such a trunk made to move as the `motion` has it; and a note that says so."""
    first, last = motion.times[[0, -1]]
    times = np.linspace(first, last, int((last - first) / _SPLINE_INTERVAL) + 6)

    def following(coordinate: Coordinate, index: int) -> Coordinate:
        values = motion.at(times)[:, 0, index]
        if np.ptp(values) < _STILL:
            return _locked(coordinate, values[0])
        return replace(
            coordinate, prescribed=GcvSpline(tuple(times.tolist()), tuple(values.tolist()))
        )

    return _changed(model, "made to follow the motion", following)


def _locked(coordinate: Coordinate, value: float) -> Coordinate:
    return replace(coordinate, locked=True, default_value=float(value))


def _changed(
    model: Model, how: str, change: Callable[[Coordinate, int], Coordinate]
) -> tuple[Model, tuple[str, ...]]:
    if not (names := _undriven(model)):
        return model, ()
    index = model.coordinate_names.index
    joints = tuple(
        replace(
            joint,
            coordinates=tuple(
                change(each, index(each.name)) if each.name in names else each
                for each in joint.coordinates
            ),
        )
        for joint in model.joints
    )
    note = f"Nothing drives the trunk, so {listed(names)} were {how}, in the result's own model."
    return replace(model, joints=joints), (note,)


def _undriven(model: Model) -> list[str]:
    """The free coordinates of each joint on the ground that carries the arm and has no drive."""
    motors = [each for each in model.controlled if isinstance(each, Actuator)]
    if not all(isinstance(each, CoordinateActuator) for each in motors):
        return []
    driven = {getattr(each, "coordinate", "") for each in motors}
    driven |= set(np.compress(crossed_coordinates(model), model.coordinate_names))
    free = {model.coordinate_names[index] for index in model.layout.free}
    own = [
        [each.name for each in joint.coordinates if each.name in free]
        for joint in model.joints
        if GROUND in (joint.parent.body, joint.child.body)
    ]
    return [name for names in own if driven.isdisjoint(names) for name in names]
