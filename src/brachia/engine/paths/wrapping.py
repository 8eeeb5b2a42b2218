"""Lays a segment of path over its obstacles.

Each obstacle in turn wraps one straight line of the path as it then stands, until none moves.
"""

from collections.abc import Sequence
from math import inf, isnan, nan, pi

from brachia.engine.jit import inline_kernel, kernel
from brachia.engine.linalg.vectors import ZERO, Pose, Vec3, dot, norm, to_inner, to_outer
from brachia.engine.multibody.kinematics import pose_of
from brachia.engine.multibody.skeleton import Kinematics
from brachia.engine.paths.layout import (
    CYLINDER,
    ELLIPSOID,
    NO_NEIGHBOUR,
    NOWHERE,
    SPHERE,
    Neighbour,
    Node,
    Obstacle,
    Paths,
    Segment,
)
from brachia.engine.paths.shapes.contact import (
    BLOCKED,
    CLEAR,
    NO_CONTACT,
    THREADED,
    Contact,
    length_over,
    pierces_ball,
    times,
)
from brachia.engine.paths.shapes.cylinder import turn_of, wrap_cylinder
from brachia.engine.paths.shapes.ellipsoid import wrap_ellipsoid
from brachia.engine.paths.shapes.sphere import wrap_sphere
from brachia.engine.paths.shapes.torus import wrap_torus

# How far a neighbour may be from where a contact took it to be: the sum in squares of these.
_SETTLED_ANGLE, _SETTLED_DISTANCE = 3e-6, 2e-8  # radians, metres
_NUDGE = 0.1  # of an obstacle's radius; after a smaller move, its contact is a good first guess
_MODERATE_TURN = 2.1  # radians about a cylinder

# Obstacles can take turns for ever, so after some sweeps each can only let go. Those that confine
# paths yield first, and the later before the earlier.
_OPEN_SWEEPS, _TURN = 4, 2
_PATIENCE = 40  # two that are still unsettled overlap and pinch the path, so the later one lets go
_MAX_SWEEPS = 50


@kernel
def _touch_cylinder(obstacle: Obstacle, start: Vec3, end: Vec3) -> Contact:
    return wrap_cylinder(obstacle.radii.x, obstacle.radii.z, obstacle.side, start, end)


@inline_kernel
def _touch(obstacle: Obstacle, start: Vec3, end: Vec3, hint: Contact) -> Contact:
    inverse_radii, radii, side = obstacle.inverse_radii, obstacle.radii, obstacle.side
    if not (
        obstacle.confines or pierces_ball(times(start, inverse_radii), times(end, inverse_radii))
    ):
        return NO_CONTACT
    if obstacle.shape == CYLINDER:
        return _touch_cylinder(obstacle, start, end)
    if obstacle.shape == ELLIPSOID:
        return wrap_ellipsoid(radii, inverse_radii, start, end, hint)
    if obstacle.shape == SPHERE:
        return wrap_sphere(radii.x, side, start, end)
    return wrap_torus(radii.x, radii.y, start, end)


@kernel
def _detour_via(point: Vec3, start: Vec3, end: Vec3) -> float:
    return norm(point - start) + norm(end - point) - norm(end - start)


@inline_kernel
def _lines_near(centre: Vec3, radius: float, lines: int, nodes: Sequence[Node], head: int) -> int:
    """Those of `lines` that could have the least detour through a ball."""
    near, least = 0, inf
    for is_known in (False, True):
        node = nodes[head]
        while node.next != NOWHERE:
            if not node.lines & ~lines:
                detour = _detour_via(centre, node.exit, nodes[node.next].entry)
                least = min(least, detour)
                if is_known and detour < least + 2.0 * radius:
                    near |= node.lines
            node = nodes[node.next]
    return near


@kernel
def points_around(nodes: Sequence[Node], points: int, first: int, last: int) -> tuple[int, int]:
    """The nearest path points, at or beyond these two nodes. The first nodes are `points`."""
    while first >= points:
        first = nodes[first].previous
    while last >= points:
        last = nodes[last].next
    return first, last


@inline_kernel
def _choose_line(
    obstacle: Obstacle, pose: Pose, segment: Segment, nodes: Sequence[Node], head: int, slot: int
) -> tuple[int, Contact]:
    """The node after which the obstacle wraps, and how. Its own, `slot`, is not in the list."""
    own, points = nodes[slot], len(segment.points)
    lines = segment.wraps[slot - points].lines
    chosen, best, least = NOWHERE, NO_CONTACT, inf
    if obstacle.confines and lines & (lines - 1):
        lines = _lines_near(pose.origin, obstacle.size, lines, nodes, head)
    following = head
    while nodes[following].next != NOWHERE:
        index, node = following, nodes[following]
        following = node.next
        if node.lines & ~lines:
            continue
        start, end, hint = node.exit, nodes[following].entry, NO_CONTACT
        if index == own.behind.node:
            start, end = own.behind.target, own.ahead.target
            smallest = min(obstacle.radii.x, obstacle.radii.y, obstacle.radii.z)
            if own.behind.moved + own.ahead.moved < _NUDGE * smallest:
                hint = Contact(BLOCKED, to_inner(pose, own.entry), ZERO, own.arc)
        start, end = to_inner(pose, start), to_inner(pose, end)
        contact = _touch(obstacle, start, end, hint)
        is_new = index != own.behind.node and max(index, following) >= points
        if is_new and obstacle.shape == CYLINDER and abs(turn_of(contact, start)) > pi:
            # A loop would drag the contact beside it along, and so keep itself up. It is allowed
            # only if the path would go a moderate way round, in that sense, without it.
            before, after = points_around(nodes, points, index, following)
            p, q = to_inner(pose, nodes[before].exit), to_inner(pose, nodes[after].entry)
            alone = turn_of(_touch_cylinder(obstacle, p, q), p)
            if not (abs(alone) < _MODERATE_TURN and alone * turn_of(contact, start) > 0.0):
                continue
        if contact.kind == BLOCKED:
            return index, contact
        if contact.kind == THREADED:
            return NOWHERE, contact
        if contact.kind != CLEAR:
            detour = length_over(contact, start, end) - norm(end - start)
            if detour < least or chosen == NOWHERE:
                chosen, best, least = index, contact, inf if isnan(detour) else detour
    return chosen, best


@kernel
def _update_target(last: Neighbour, node: int, seen: Vec3, leads: bool) -> Neighbour:
    """Close neighbours settle slowly, so the one that `leads` extrapolates by the secant rule."""
    error, target = seen - last.target, seen
    change = error - last.error
    if node != last.node:
        return Neighbour(node, seen, seen, ZERO, norm(error))
    if leads and dot(last.error, last.error) > 0.0 and dot(change, change) > 0.0:
        weight = max(-30.0, min(0.5, dot(error, change) / dot(change, change)))
        target -= (seen - last.seen) * weight
    return Neighbour(node, target, seen, error, norm(target - last.target))


@kernel
def _is_settled(last: Neighbour, node: int, seen: Vec3, viewpoint: Vec3) -> bool:
    error, line = seen - last.target, seen - viewpoint
    allowed = _SETTLED_ANGLE**2 * dot(line, line) + _SETTLED_DISTANCE**2
    return node == last.node and not dot(error, error) > allowed


@inline_kernel
def _lift_if_unsettled(nodes: Sequence[Node], index: int) -> bool:
    """Take a contact out of the list if its neighbours have moved, and aim it at them afresh."""
    node = nodes[index]
    before, after = nodes[node.previous], nodes[node.next]
    if _is_settled(node.behind, node.previous, before.exit, node.entry) and _is_settled(
        node.ahead, node.next, after.entry, node.exit
    ):
        return False
    node.behind = _update_target(node.behind, node.previous, before.exit, node.previous > index)
    node.ahead = _update_target(node.ahead, node.next, after.entry, node.next > index)
    before.next, after.previous, node.previous = node.next, node.previous, NOWHERE
    return True


@inline_kernel
def _insert(nodes: Sequence[Node], index: int, previous: int) -> None:
    node, before = nodes[index], nodes[previous]
    after = nodes[before.next]
    if previous != node.behind.node:
        node.behind = Neighbour(previous, before.exit, before.exit, ZERO, 0.0)
        node.ahead = Neighbour(before.next, after.entry, after.entry, ZERO, 0.0)
    node.previous, node.next, node.lines = previous, before.next, before.lines
    before.next = after.previous = index


@inline_kernel
def _announce_change(segment: Segment, nodes: Sequence[Node], index: int) -> None:
    """The contact at `index` has come, gone or moved, so the other obstacles must look again."""
    for other, wrap in enumerate(segment.wraps):
        if wrap.lines & nodes[index].lines:
            nodes[len(segment.points) + other].pending = True
    nodes[index].pending = False


@kernel
def wrap_segment(
    kin: Kinematics, paths: Paths, segment: Segment, nodes: Sequence[Node], head: int
) -> None:
    """Add contacts to the list of `nodes` that starts at `head`."""
    first, count = len(segment.points), len(segment.wraps)
    for node in nodes[first : first + count]:
        node.previous, node.pending = NOWHERE, True
    for sweep in range(_MAX_SWEEPS):
        converged = True
        for index in range(first, first + count):
            wrap, node = segment.wraps[index - first], nodes[index]
            if not node.pending:
                continue
            node.pending = converged = False
            obstacle = paths.obstacles[wrap.obstacle]
            rank = first + count - 1 - index if obstacle.confines else count
            is_open = sweep < _OPEN_SWEEPS + _TURN * rank
            if node.previous == NOWHERE and is_open:
                node.behind = NO_NEIGHBOUR
            elif node.previous != NOWHERE and _lift_if_unsettled(nodes, index):
                _announce_change(segment, nodes, index)
                is_later = first <= node.behind.node < index or first <= node.ahead.node < index
                if sweep >= _PATIENCE and is_later:
                    continue
            else:
                continue
            pose = pose_of(kin, obstacle.mount)
            line, contact = _choose_line(obstacle, pose, segment, nodes, head, index)
            if line != NOWHERE and (is_open or line == node.behind.node):
                node.entry, node.exit = to_outer(pose, contact.entry), to_outer(pose, contact.exit)
                node.link, node.arc = obstacle.mount.link, contact.arc
                _insert(nodes, index, line)
                _announce_change(segment, nodes, index)
        if converged:
            return
    nodes[head].arc = nan
