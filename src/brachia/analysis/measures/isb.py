"""The arm's angles as the International Society of Biomechanics defines them.

Wu et al. (2005), J Biomech 38:981. Each segment has Y towards the head, Z to the right and X
forwards in the anatomical position. Where the model has no markers on the epicondyles and styloids,
its joint centres and axes stand in for them. Its coordinates and its bodies' axes may be any.
"""

from collections.abc import Mapping
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from brachia.analysis.motions.motion import angles_in_radians
from brachia.arguments import converts_arguments
from brachia.arrays import Floats
from brachia.engine.packing.cache import per_model
from brachia.engine.queries.poses import default_pose, poses_by_body
from brachia.errors import InputError, listed
from brachia.model import Model
from brachia.model.frames import GROUND
from brachia.model.hand import hand, is_left, words_in
from brachia.model.skeleton import Joint, ancestry
from brachia.signals.markers import AXES
from brachia.signals.table import Table

SHOULDER = ("plane_of_elevation", "negative_elevation", "axial_rotation")
ELBOW = ("elbow_flexion", "carrying_angle", "pronation")

_TRUNKS = {"thorax", "torso", "trunk", "chest"}
_UPPER_ARMS = {"humerus", "upper", "upperarm"}
_FOREARMS = {"radius", "forearm"}
# The short names of the lateral and medial epicondyles and the radial and ulnar styloids, and the
# words of which a longer name has one from each set.
_LANDMARKS = (
    ({"el", "epl"}, {"lateral", "lat"}, {"elbow", "epicondyle"}),
    ({"em", "epm"}, {"medial", "med"}, {"elbow", "epicondyle"}),
    ({"rs"}, {"radius", "radial"}, {"styloid", "wrist", "r", "l"}),
    ({"us"}, {"ulna", "ulnar"}, {"styloid", "wrist", "r", "l"}),
)
_AT_JOINT = 0.08  # m; a landmark is no further from its joint's centre
_TURN = 0.01  # rad
_BESIDE_TRUNK, _OFF_AXIS = 0.05, 0.003  # m; any nearer gives no direction


class _Point(NamedTuple):
    body: str
    location: Floats  # homogeneous, in the body's frame


class _Segment(NamedTuple):
    """Y runs from bottom to top, and Z as nearly as it can from medial to lateral."""

    bottom: _Point
    top: _Point
    medial: _Point
    lateral: _Point

    def axes(self, poses: Mapping[str, Floats]) -> Floats:
        """X, Y and Z as columns. A left arm's X points backwards."""
        bottom, top, medial, lateral = (poses[body] @ location for body, location in self)
        x = _unit(np.cross(y := _unit(top - bottom), lateral - medial))
        return np.stack([x, y, np.cross(x, y)], axis=-1)


class _Arm(NamedTuple):
    trunk: _Segment | None
    humerus: _Segment
    forearm: _Segment
    pronates: bool
    handedness: int
    """-1 for a left arm, whose angles are those of its mirror image."""


@converts_arguments
def isb_angles(model: Model, motion: Table) -> Table:
    """The humerothoracic (Y-X-Y) and elbow (Z-X-Y) angles of a motion, in radians.

    The plane of elevation is 0 for abduction and 90° for forward flexion. Elevation is negative,
    internal rotation is positive, and pronation is 0 with the palm forwards. An angle that the
    model cannot show is left out: pronation if the forearm cannot turn, and the shoulder's if there
    is no upright trunk. A frame with an unknown coordinate is NaN.
    """
    trunk, humerus, forearm, pronates, handedness = _arm_of(model)
    given = angles_in_radians(model, motion)
    free = [model.coordinate_names[index] for index in model.layout.free]
    if not given.keys() & set(free):
        raise InputError(f"{motion.label} has none of the coordinates {listed(free)}")
    q = np.tile(default_pose(model), (len(motion), 1))
    for name, column in given.items():
        q[:, model.coordinate_names.index(name)] = column
    is_known = np.isfinite(q).all(axis=1)
    poses = poses_by_body(model, q[is_known], motion.time[is_known])

    def relative(proximal: _Segment, distal: _Segment) -> Floats:
        first, second = (each.axes(poses) * (handedness, 1, 1) for each in (proximal, distal))
        return np.moveaxis(first.mT @ second, 0, -1)

    angles = dict(zip(SHOULDER, _yxy(relative(trunk, humerus)), strict=True)) if trunk else {}
    angles |= dict(zip(ELBOW[: 2 + pronates], _zxy(relative(humerus, forearm)), strict=False))
    values = np.full((len(motion), len(angles)), np.nan)
    # Not unwrapped: a hanging arm's plane wanders, and would leave whole turns on all that follows.
    values[is_known] = np.transpose(list(angles.values()))
    return Table(motion.time, tuple(angles), values, False, frozenset(angles))


def _yxy(r: Floats) -> tuple[Floats, Floats, Floats]:
    """Where the arm hangs straight down, the plane is 0 and the rotation has the whole turn."""
    sine = np.hypot(r[0, 1], r[2, 1])
    plane = np.where(sine > 1e-9, np.arctan2(-r[0, 1], -r[2, 1]), 0.0)
    x = np.cos(plane) * r[0] - np.sin(plane) * r[2]  # the axis of elevation, in the humerus
    return plane, -np.arctan2(sine, r[1, 1]), np.arctan2(x[2], x[0])


def _zxy(r: Floats) -> tuple[Floats, Floats, Floats]:
    """Flexion and pronation lie between -90° and 270°."""
    flexion, pronation = (
        np.arctan2(-cosine, sine) + np.pi / 2
        for sine, cosine in ((-r[0, 1], r[1, 1]), (-r[2, 0], r[2, 2]))
    )
    return flexion, np.arcsin(r[2, 1].clip(-1, 1)), pronation


@per_model
def _arm_of(model: Model) -> _Arm:
    tip = hand(model)
    chain = ancestry(model.joints, tip.frame.body)[::-1]
    humerus = _last(chain[:-1], _UPPER_ARMS)
    if humerus is None or humerus == GROUND:
        raise InputError(f"ISB angles need a body named as the humerus, among {listed(chain)}")
    upper, lower = chain[: chain.index(humerus)], chain[chain.index(humerus) + 1 :]
    trunk, forearm = _last(upper, _TRUNKS) or upper[:2][-1], _last(lower, _FOREARMS) or lower[0]
    joints = {body: _between(model, above, body) for above, body in pairwise(chain)}
    hinges = [
        model.coordinate_names.index(each.name)
        for body in lower[: lower.index(forearm) + 1]
        for each in joints[body].coordinates
        if each.is_angle
    ]
    if not hinges:
        raise InputError(f"ISB angles need an elbow that turns, between {humerus} and {forearm}")

    # The default pose, one with the elbow half bent, and a small turn of each hinge from that.
    elbow = model.coordinates[hinges[0]]
    low, high = np.clip(elbow.range, -np.pi, np.pi)
    q = np.tile(default_pose(model), (2 + len(hinges), 1))
    q[1:, hinges[0]] = (low + high) / 2 if high - low < 1.5 * np.pi else np.pi / 2
    q[range(2, len(q)), hinges] += _TURN
    unlocked = model
    for index in (index for index in hinges if model.coordinates[index].locked):
        unlocked = unlocked.with_unlocked(model.coordinate_names[index])
    poses = poses_by_body(unlocked, q, np.zeros(len(q)))
    bent = {body: each[1] for body, each in poses.items()}

    def centre(body: str, pose: int = 1) -> Floats:
        frame = next(f for f in (joints[body].child, joints[body].parent) if f.body == body)
        return np.asarray(poses[body][pose] @ frame.transform()[:, 3])

    def hinge(index: int) -> Floats:
        turn = poses[forearm][2 + index, :, :3] @ bent[forearm][:, :3].T
        return _unit((turn - turn.T)[[2, 0, 1], [1, 2, 0]])

    handedness = -1 if is_left(humerus) else 1

    def point(body: str, at: Floats, pose: int = 1) -> _Point:
        frame = poses[body][pose]
        return _Point(body, np.append((at - frame[:, 3]) @ frame[:, :3], 1.0))

    def segment(body: str, y: Floats, lateral: Floats, pose: int = 1) -> _Segment:
        return _Segment(*(point(body, at, pose) for at in (0 * y, y, 0 * y, lateral)))

    middle, beyond = centre(lower[0]), lower[lower.index(forearm) + 1 :]
    # With no wrist, the mass centre lies nearer the forearm's axis than a marker on its skin.
    (own,) = (body.mass_center for body in model.bodies if body.name == forearm)
    ends = (bent[forearm] @ (*at, 1.0) for at in (own, tip.location))
    wrist = centre(beyond[0]) if beyond else next(ends)
    if np.linalg.norm(wrist - middle) < _AT_JOINT:
        wrist = next(ends)
    long_axis = centre(humerus) - middle
    across = hinge(0) * np.sign(hinge(0) @ np.cross(long_axis, middle - wrist)) * handedness
    thumb = None
    if len(hinges) > 1:
        # The forearm turns about the head of the ulna, and the wrist lies on the thumb's side.
        spin = hinge(len(hinges) - 1)
        ulna = centre(forearm) + spin * (spin @ (wrist - centre(forearm)))
        if np.linalg.norm(wrist - ulna) > _OFF_AXIS:
            thumb, wrist = _nearest_axis(bent[forearm], wrist - ulna), ulna

    upright, thorax = poses[trunk][0], None
    if any(model.gravity):
        up = _nearest_axis(upright, np.eye(3)[AXES.index(model.up)])
        side = centre(humerus, 0) - upright[:, 3]
        side -= up * (up @ side)
        if np.linalg.norm(side) > _BESIDE_TRUNK:
            thorax = segment(trunk, up, _nearest_axis(upright, side), 0)
        elif model.up == "y":  # OpenSim's convention
            thorax = segment(trunk, up, handedness * upright[:, 2], 0)
    if marked := _landmarks(model, {body: bent[body] for body in (humerus, *lower)}, middle, wrist):
        el, em, rs, us = marked
        between = point(humerus, (bent[el.body] @ el.location + bent[em.body] @ em.location) / 2)
        upper_arm = _Segment(between, point(humerus, centre(humerus)), em, el)
        return _Arm(thorax, upper_arm, _Segment(us, between, us, rs), True, handedness)
    lateral = across if thumb is None else thumb
    arm = segment(humerus, long_axis, across), segment(forearm, middle - wrist, lateral)
    return _Arm(thorax, *arm, thumb is not None, handedness)


def _landmarks(
    model: Model, poses: Mapping[str, Floats], elbow: Floats, wrist: Floats
) -> list[_Point]:
    """All four of `_LANDMARKS` on the bodies in `poses`, or none."""
    points = {
        marker.name: _Point(marker.frame.body, np.append(marker.on_body().location, 1.0))
        for marker in model.markers
        if marker.frame.body in poses
    }
    found = []
    for (short, *words), joint in zip(_LANDMARKS, (elbow, elbow, wrist, wrist), strict=True):
        found += [
            point
            for name, point in points.items()
            if (name.lower() in short or all(words_in(name) & each for each in words))
            and np.linalg.norm(poses[point.body] @ point.location - joint) < _AT_JOINT
        ][:1]
    return found if len(found) == len(_LANDMARKS) else []


def _last(bodies: list[str], words: set[str]) -> str | None:
    return next((body for body in reversed(bodies) if words_in(body) & words), None)


def _between(model: Model, *bodies: str) -> Joint:
    return next(j for j in model.joints if {j.parent.body, j.child.body} == {*bodies})


def _nearest_axis(pose: Floats, direction: Floats) -> Floats:
    """That one of a body's own axes, either way along it, which is nearest a direction."""
    axes = np.vstack([pose[:, :3].T, -pose[:, :3].T])
    return np.asarray(axes[(axes @ direction).argmax()])


def _unit(vector: Floats) -> Floats:
    return np.asarray(vector / np.linalg.norm(vector, axis=-1, keepdims=True))
