"""Keeps a taut segment to the sides that its ellipsoids ask for.

What holding it there adds to its length is taken as a function of the two path points around the
ellipsoid, and not of contacts with other obstacles. Those slide, so its slope would not be exact.
"""

from collections.abc import Sequence

from brachia.engine.jit import inline_kernel, kernel
from brachia.engine.linalg.spatial import force_at
from brachia.engine.linalg.vectors import Pose, apply, dot, to_inner, to_outer
from brachia.engine.multibody.kinematics import pose_of
from brachia.engine.multibody.skeleton import Kinematics
from brachia.engine.paths.layout import ELLIPSOID, NOWHERE, Node, Obstacle, Paths, Segment
from brachia.engine.paths.shapes.contact import BLOCKED, NO_CONTACT, Contact
from brachia.engine.paths.shapes.ellipsoid import wrap_ellipsoid
from brachia.engine.paths.shapes.ellipsoid_side import Ends, hold_to_side, may_stray, taut_hold
from brachia.engine.paths.wrapping import points_around


@kernel
def _hold(obstacle: Obstacle, pose: Pose, nodes: Sequence[Node], own: int, points: int) -> None:
    """Add to the lengths and pulls about the contact `own`. The first nodes are `points`."""
    node, (first, last) = nodes[own], points_around(nodes, points, own, own)
    before, after = nodes[first].exit, nodes[last].entry
    ends = Ends(to_inner(pose, before), to_inner(pose, after))
    if not may_stray(obstacle, ends):
        return
    way = Contact(BLOCKED, to_inner(pose, node.entry), to_inner(pose, node.exit), node.arc)
    if first != node.previous or last != node.next:
        way = wrap_ellipsoid(
            obstacle.radii, obstacle.inverse_radii, ends.start, ends.end, NO_CONTACT
        )
    shortest = taut_hold(way, ends)
    held = hold_to_side(obstacle, ends, shortest)
    if held.length == shortest.length:
        return
    extra = held.gradient - shortest.gradient
    pull = force_at(before, -apply(pose.rotation, extra.start))
    while first != last:
        if first == own:
            pull = force_at(after, apply(pose.rotation, extra.end))
        nodes[first].pull += pull
        first = nodes[first].next
    node.length += held.length - shortest.length
    node.entry, node.exit = to_outer(pose, held.way.entry), to_outer(pose, held.way.exit)
    node.arc = held.way.arc


@inline_kernel
def hold_to_sides(kin: Kinematics, paths: Paths, segment: Segment, nodes: Sequence[Node]) -> None:
    """Call it once the nodes have their lengths and pulls."""
    points = len(segment.points)
    for index, wrap in enumerate(segment.wraps):
        if nodes[points + index].previous != NOWHERE:
            obstacle = paths.obstacles[wrap.obstacle]
            if obstacle.shape == ELLIPSOID and dot(obstacle.side, obstacle.side) > 0.0:
                _hold(obstacle, pose_of(kin, obstacle.mount), nodes, points + index, points)
