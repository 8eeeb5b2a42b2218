"""A trunk, a head and limbs, from a model's joints and masses, for bodies that have no mesh."""

import re
from collections import defaultdict
from collections.abc import Iterator, Mapping
from contextlib import suppress
from typing import NamedTuple

import numpy as np
from numpy.linalg import norm
from numpy.typing import ArrayLike

from brachia.arrays import Floats
from brachia.errors import InputError
from brachia.formats.meshes import Mesh, joined
from brachia.model import Model
from brachia.model.frames import GROUND, Marker
from brachia.model.hand import hand, is_left
from brachia.model.skeleton import Body, PointConstraint, ancestry, descent

_UPPER_ARM = re.compile(r"humer|upper_?arm", re.I)
_TRUNK = re.compile(r"thorax|torso|trunk|chest", re.I)

# An adult's proportions, in metres. They are scaled by the length of the upper arm.
_ARM_LENGTH, _SHOULDER_OFFSET = 0.29, 0.17
_TRUNK_HEIGHTS = (-0.5, -0.49, -0.44, -0.32, -0.15, -0.05, 0.01, 0.045, 0.07, 0.09, 0.18)
"""Above the shoulder joint, from the hips to the top of the neck."""
_TRUNK_HALF_WIDTHS = (0.0, 0.13, 0.15, 0.132, 0.148, 0.16, 0.152, 0.115, 0.062, 0.046, 0.044)
_TRUNK_DEPTH = 0.68  # of its width
_HEAD = (0.015, 0.225, 0.0), (0.092, 0.108, 0.074)  # centre and radii: forward, up and right
_NOSE = (0.1, 0.21, 0.0), (0.018, 0.024, 0.013)
_LONGEST_HAND = 0.22  # m; a last body that is longer holds the forearm too
_DENSITY, _BONE_RADIUS = 1000.0, 0.008  # kg/m³, m
_SIDES = 20


class Surface(NamedTuple):
    body: str
    mesh: Mesh
    """In the body's frame."""
    is_skin: bool
    """Whether what lies inside should show through it."""


class Trunk(NamedTuple):
    body: str
    axes: Floats
    """The columns are forward, up and right, in the body's frame."""
    centre: Floats
    """On the midline, at the height of the shoulder."""
    size: Floats
    """Along the axes, as a share of an adult's."""


def find_trunk(model: Model, poses: Mapping[str, Floats]) -> Trunk | None:
    """What the upper arm hangs from, in a model that has one. `poses` are of an upright subject."""
    sticks = _sticks(model)
    arms = [b.name for b in model.bodies if _UPPER_ARM.search(b.name) and sticks.get(b.name)]
    if not arms:
        return None
    arm = min(arms, key=is_left)
    chain = ancestry(model.joints, arm)[1:]
    body = next(filter(_TRUNK.search, chain), chain[-2] if chain[1:] else GROUND)

    root, tip = max(sticks[arm], key=lambda ends: norm(ends[1] - ends[0]))
    size, (turn, origin) = norm(tip - root) / _ARM_LENGTH, np.split(poses[body], [3], axis=1)
    shoulder = (poses[arm] @ (*root, 1.0) - origin[:, 0]) @ turn
    up = _nearest_axis(turn["xyz".index(model.up)])
    level = shoulder - (shoulder @ up) * up
    if norm(level) > _SHOULDER_OFFSET * size / 3:
        outward = _nearest_axis(level)
        offset = shoulder @ outward
    else:  # the model starts at its shoulder
        outward, offset = np.roll(up, 1), _SHOULDER_OFFSET * size
    right = -outward if is_left(arm) else outward
    axes = np.column_stack([np.cross(up, right), up, right])
    sizes = np.array([size, size, offset / _SHOULDER_OFFSET])
    return Trunk(body, axes, shoulder - offset * outward, sizes)


def stand_ins(model: Model, trunk: Trunk | None) -> Iterator[Surface]:
    """A limb is a rod inside a skin that would hold its mass of water."""
    if trunk:
        torso = _revolved(_TRUNK_HEIGHTS, _TRUNK_HALF_WIDTHS)
        parts = [torso.transformed(np.diag([_TRUNK_DEPTH, 1, 1, 1]))]
        parts += [_ellipsoid(np.diag(radii), centre) for centre, radii in (_HEAD, _NOSE)]
        placement = np.column_stack([trunk.axes * trunk.size, trunk.centre])
        yield Surface(trunk.body, joined(parts).transformed(placement), is_skin=True)
    sticks, palm = _sticks(model), _hand(model)
    for body in model.bodies:
        if sticks.get(body.name) and not (trunk and body.name == trunk.body):
            rods = [_limb(*ends, _BONE_RADIUS, _BONE_RADIUS) for ends in sticks[body.name]]
            root, tip = max(sticks[body.name], key=lambda ends: norm(ends[1] - ends[0]))
            skin = _skin(body, root, tip, is_last=bool(palm and palm.frame.body == body.name))
            yield Surface(body.name, joined(rods), is_skin=False)
            yield Surface(body.name, skin, is_skin=True)


def _skin(body: Body, root: Floats, tip: Floats, is_last: bool) -> Mesh:
    length = float(norm(tip - root))
    radius = np.clip(np.sqrt(body.mass / (_DENSITY * np.pi * length)), 0.012, 0.3 * length)
    if not is_last:
        return _limb(root, tip, 1.1 * radius, 0.85 * radius)
    if length < _LONGEST_HAND:
        return _palm(root, tip)
    wrist = root + 0.7 * (tip - root)
    forearm = _limb(root, wrist, 1.1 * radius, 0.6 * radius)
    return joined([forearm, _palm(wrist, root + 1.1 * (tip - root))])


def _palm(wrist: Floats, tip: Floats) -> Mesh:
    radii = _axes_along(tip - wrist) * norm(tip - wrist) * (0.13, 0.55, 0.24)
    return _ellipsoid(radii, (wrist + tip) / 2)


def _sticks(model: Model) -> dict[str, list[tuple[Floats, Floats]]]:
    """Pairs of ends: in each body with mass, from the joint that carries it to the others.

    Where no joint lies beyond the mass centre, a stick runs twice as far as that.
    """
    above, roots, tips = descent(model.joints), {}, defaultdict(list)
    for joint in model.joints:
        for own, other in ((joint.child, joint.parent), (joint.parent, joint.child)):
            origin = own.transform()[:3, 3]
            if above.get(own.body) == other.body:
                roots[own.body] = origin
            elif joint.kind not in ("Ellipsoid", "Scapulothoracic"):  # whose origin is no joint
                tips[own.body].append(origin)
    for loop in (each for each in model.constraints if isinstance(each, PointConstraint)):
        for frame, location in zip(loop.frames, loop.locations, strict=True):
            tips[frame.body].append((frame.transform() @ (*location, 1.0))[:3])
    sticks, palm = {}, _hand(model)
    for body in (each for each in model.bodies if each.mass > 0 and each.name in roots):
        root, ends = roots[body.name], tips[body.name]
        reach = norm(body.mass_center - root)
        if max((norm(tip - root) for tip in ends), default=0.0) < reach:
            aim = palm.location if palm and palm.frame.body == body.name else body.mass_center
            ends.append(root + (aim - root) * 2 * reach / (norm(aim - root) or 1.0))
        sticks[body.name] = [(root, tip) for tip in ends if norm(tip - root) > _BONE_RADIUS]
    return sticks


def _hand(model: Model) -> Marker | None:
    with suppress(InputError):
        return hand(model)
    return None


def _limb(root: Floats, tip: Floats, first: float, last: float) -> Mesh:
    """A cone with round ends, of radius `first` at its root and `last` at its tip."""
    arc = np.linspace(0, np.pi / 2, 5)
    heights = [*(-first * np.cos(arc)), *(norm(tip - root) + last * np.sin(arc))]
    cone = _revolved(heights, [*(first * np.sin(arc)), *(last * np.cos(arc))])
    return cone.transformed(np.column_stack([_axes_along(tip - root), root]))


def _ellipsoid(radii: Floats, centre: ArrayLike) -> Mesh:
    arc = np.linspace(0, np.pi, 13)
    return _revolved(-np.cos(arc), np.sin(arc)).transformed(np.column_stack([radii, centre]))


def _revolved(heights: ArrayLike, radii: ArrayLike) -> Mesh:
    """A profile turned about the y axis."""
    turn = np.linspace(0, 2 * np.pi, _SIDES, endpoint=False)
    x, z = (np.outer(np.asarray(radii), each(turn)) for each in (np.cos, np.sin))
    vertices = np.column_stack([x.ravel(), np.repeat(heights, _SIDES), z.ravel()])
    own = np.arange(len(vertices) - _SIDES).reshape(-1, _SIDES)
    next_ = np.roll(own, 1, axis=1)
    corners = [own, next_, own + _SIDES, next_, next_ + _SIDES, own + _SIDES]
    return Mesh(vertices, np.stack(corners, axis=-1).reshape(-1, 3))


def _axes_along(direction: Floats) -> Floats:
    """Perpendicular unit columns, of which the second points along `direction`."""
    y = direction / norm(direction)
    z = np.cross(np.eye(3)[np.abs(y).argmin()], y)
    return np.column_stack([np.cross(y, z) / norm(z), y, z / norm(z)])


def _nearest_axis(direction: Floats) -> Floats:
    index = np.abs(direction).argmax()
    return np.asarray(np.eye(3)[index] * np.sign(direction[index]))
