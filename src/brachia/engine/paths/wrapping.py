"""Lays a stretch of path over its obstacles.

Each obstacle in turn wraps one straight line of the path as it then stands, until none moves.
"""

from collections.abc import Sequence
from math import inf, nan

from brachia.engine.jit import kernel
from brachia.engine.kinematics import pose_of
from brachia.engine.paths.contact import (
    BLOCKED,
    CLEAR,
    NO_CONTACT,
    THREADED,
    Contact,
    pierces_ball,
    times,
)
from brachia.engine.paths.cylinder import wrap_cylinder
from brachia.engine.paths.ellipsoid import wrap_ellipsoid
from brachia.engine.paths.layout import (
    CYLINDER,
    ELLIPSOID,
    NOWHERE,
    SPHERE,
    UNAIMED,
    Aim,
    Knot,
    Obstacle,
    Paths,
    Stretch,
)
from brachia.engine.paths.sphere import wrap_sphere
from brachia.engine.paths.torus import wrap_torus
from brachia.engine.skeleton import Kinematics
from brachia.engine.vectors import ZERO, Pose, Vec3, dot, norm, to_inner, to_outer

_SETTLED = 5e-8  # metres that a neighbour may be from where a contact took it to be
_OPEN_SWEEPS = 8  # after these an obstacle can only let go, so that two cannot take turns for ever
_PATIENCE = 40  # two that are still unsettled overlap and pinch the path, so the later one lets go
_MAX_SWEEPS = 50


@kernel
def _choose_line(
    obstacle: Obstacle, pose: Pose, segments: int, knots: Sequence[Knot], head: int, own: Knot
) -> tuple[int, Contact]:
    """The knot after which the obstacle wraps, and how."""
    chosen, best, least = NOWHERE, NO_CONTACT, inf
    following = head
    while knots[following].next != NOWHERE:
        index, knot = following, knots[following]
        following = knot.next
        if knot.segments & ~segments:
            continue
        start, end = knot.exit, knots[following].entry
        if index == own.behind.knot:
            start, end = own.behind.target, own.ahead.target
        start, end = to_inner(pose, start), to_inner(pose, end)
        shrink, radii, side = obstacle.shrink, obstacle.radii, obstacle.side
        if not (obstacle.tethers or pierces_ball(times(start, shrink), times(end, shrink))):
            continue
        if obstacle.shape == CYLINDER:
            contact = wrap_cylinder(radii.x, radii.z, side, start, end)
        elif obstacle.shape == ELLIPSOID:
            contact = wrap_ellipsoid(radii, shrink, side, start, end)
        elif obstacle.shape == SPHERE:
            contact = wrap_sphere(radii.x, side, start, end)
        else:
            contact = wrap_torus(radii.x, radii.y, start, end)
        if contact.kind == BLOCKED:
            return index, contact
        if contact.kind == THREADED:
            return NOWHERE, contact
        if contact.kind != CLEAR:
            length = norm(contact.entry - start) + contact.arc + norm(end - contact.exit)
            detour = length - norm(end - start)
            if detour < least:
                chosen, best, least = index, contact, detour
    return chosen, best


@kernel
def _take_aim(aim: Aim, knot: int, seen: Vec3, leads: bool) -> Aim:
    """Close neighbours settle slowly, so the one that `leads` extrapolates by the secant rule."""
    if knot != aim.knot:
        return Aim(knot, seen, seen, ZERO)
    error = seen - aim.target
    change = error - aim.error
    if not leads or dot(aim.error, aim.error) == 0.0 or dot(change, change) == 0.0:
        return Aim(knot, seen, seen, error)
    weight = max(-30.0, min(0.5, dot(error, change) / dot(change, change)))
    return Aim(knot, seen - (seen - aim.seen) * weight, seen, error)


@kernel
def _is_settled(aim: Aim, knot: int, seen: Vec3) -> bool:
    error = seen - aim.target
    return knot == aim.knot and dot(error, error) < _SETTLED * _SETTLED


@kernel
def wrap_stretch(
    kin: Kinematics, paths: Paths, stretch: Stretch, knots: Sequence[Knot], head: int
) -> None:
    """Add contacts to the list of `knots` that starts at `head`."""
    first, count = len(stretch.points), len(stretch.wraps)
    for knot in knots[first : first + count]:
        knot.previous = NOWHERE
    quiet = 0  # obstacles in a row that have nothing to change
    for sweep in range(_MAX_SWEEPS):
        for index in range(first, first + count):
            if quiet == count:
                return
            quiet += 1
            wrap, knot = stretch.wraps[index - first], knots[index]
            if knot.previous != NOWHERE:
                before, after = knots[knot.previous], knots[knot.next]
                if _is_settled(knot.behind, knot.previous, before.exit) and _is_settled(
                    knot.ahead, knot.next, after.entry
                ):
                    continue
                knot.behind = _take_aim(
                    knot.behind, knot.previous, before.exit, knot.previous > index
                )
                knot.ahead = _take_aim(knot.ahead, knot.next, after.entry, knot.next > index)
                before.next, after.previous, knot.previous = knot.next, knot.previous, NOWHERE
                quiet = 1
                if sweep >= _PATIENCE and (
                    first <= knot.behind.knot < index or first <= knot.next < index
                ):
                    continue
            elif sweep < _OPEN_SWEEPS:
                knot.behind = UNAIMED
            else:
                continue
            obstacle = paths.obstacles[wrap.obstacle]
            pose = pose_of(kin, obstacle.mount)
            line, contact = _choose_line(obstacle, pose, wrap.segments, knots, head, knot)
            if line == NOWHERE or (sweep >= _OPEN_SWEEPS and line != knot.behind.knot):
                continue
            before, after = knots[line], knots[knots[line].next]
            if line != knot.behind.knot:
                knot.behind = Aim(line, before.exit, before.exit, ZERO)
                knot.ahead = Aim(before.next, after.entry, after.entry, ZERO)
            knot.link, knot.segments, knot.arc = obstacle.mount.link, before.segments, contact.arc
            knot.entry, knot.exit = to_outer(pose, contact.entry), to_outer(pose, contact.exit)
            knot.previous, knot.next = line, before.next
            before.next = after.previous = index
            quiet = 1
    knots[head].arc = nan
