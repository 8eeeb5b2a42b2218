"""Lengths and gradients of all paths.

A taut path's length is stationary in where it touches obstacles. So its gradient is the effect of a
unit tension in each straight line, as if the contacts were fixed to their links.
"""

from collections.abc import Sequence

from brachia.engine.jit import Vector, inline_kernel, kernel, shared_kernel
from brachia.engine.linalg.dense import fill
from brachia.engine.linalg.spatial import force_at
from brachia.engine.linalg.vectors import Vec3, apply, dot, norm, to_outer
from brachia.engine.multibody.kinematics import apply_jacobian_transpose
from brachia.engine.multibody.skeleton import Kinematics, Skeleton
from brachia.engine.multibody.variables import fold_variable, value_of
from brachia.engine.paths.layout import NOWHERE, Node, PathGeometry, Paths, Point, Segment
from brachia.engine.paths.polynomials import measure_polynomial
from brachia.engine.paths.sides import hold_to_sides
from brachia.engine.paths.tables import look_up
from brachia.engine.paths.wrapping import wrap_segment


@kernel
def is_present(kin: Kinematics, point: Point) -> bool:
    gate = value_of(kin, point.gate)
    return not (gate < point.low or gate > point.high)


@kernel
def _place_points(kin: Kinematics, segment: Segment, nodes: Sequence[Node]) -> int:
    """Link up the points that are part of the path at this pose, and return the first."""
    head = NOWHERE
    for index in range(len(segment.points) - 1, -1, -1):
        point, node = segment.points[index], nodes[index]
        if not is_present(kin, point):
            continue
        link, location = point.station.link, point.station.location
        for slide in point.slides:
            location += slide.axis * value_of(kin, slide.amount)
        node.entry = node.exit = to_outer(kin.links[link].pose, location)
        node.link, node.arc, node.next = link, 0.0, head
        if head != NOWHERE:
            node.lines = (1 << head) - (1 << index)
        head = index
    return head


@kernel
def _pull_slides(kin: Kinematics, point: Point, force: Vec3, gradient: Vector) -> None:
    for slide in point.slides:
        axis = apply(kin.links[point.station.link].pose.rotation, slide.axis)
        gradient[slide.amount.variable] += dot(axis, force) * slide.amount.ratio


@inline_kernel
def _measure_lines(nodes: Sequence[Node], index: int) -> None:
    node = nodes[index]
    while node.next != NOWHERE:
        following = nodes[node.next]
        line = following.entry - node.exit
        length = norm(line)
        node.length = node.arc + length
        node.pull = force_at(node.exit, line * (1.0 / max(length, 1e-300)))
        node = following


@inline_kernel
def _pull_lines(
    skeleton: Skeleton, kin: Kinematics, segment: Segment, geometry: PathGeometry, index: int
) -> float:
    """The length from the node at `index` on. Its gradient is added to `geometry.unfolded`."""
    nodes, gradient, length = geometry.nodes[segment.first_node :], geometry.unfolded, 0.0
    while nodes[index].next != NOWHERE:
        node = nodes[index]
        length += node.length
        apply_jacobian_transpose(
            skeleton, kin, node.pull, nodes[node.next].link, node.link, gradient
        )
        if index < len(segment.points):
            _pull_slides(kin, segment.points[index], -node.pull.linear, gradient)
        if node.next < len(segment.points):
            _pull_slides(kin, segment.points[node.next], node.pull.linear, gradient)
        index = node.next
    for variable in segment.derived:
        fold_variable(skeleton, kin, gradient, variable)
    return length


@shared_kernel
def solve_segment(
    skeleton: Skeleton, kin: Kinematics, paths: Paths, segment: Segment, geometry: PathGeometry
) -> float:
    """Its length, or NaN if it cannot be solved. Its gradient is left in `geometry.unfolded`."""
    for variable in segment.sources:
        geometry.unfolded[variable] = 0.0
    for variable in segment.derived:
        geometry.unfolded[variable] = 0.0
    nodes = geometry.nodes[segment.first_node :]
    head = _place_points(kin, segment, nodes)
    if head == NOWHERE:
        return 0.0
    if len(segment.wraps) > 0:
        wrap_segment(kin, paths, segment, nodes, head)
    _measure_lines(nodes, head)
    hold_to_sides(kin, paths, segment, nodes)
    return _pull_lines(skeleton, kin, segment, geometry, head)


@inline_kernel
def add_segment(segment: Segment, length: float, geometry: PathGeometry) -> None:
    """To the paths that it is part of, with the gradient that is in `geometry.unfolded`."""
    for path in segment.paths:
        geometry.length[path] += length
        for variable in segment.sources:
            geometry.gradient[path, variable] += geometry.unfolded[variable]


@shared_kernel
def start_paths(skeleton: Skeleton, kin: Kinematics, paths: Paths, geometry: PathGeometry) -> None:
    """Measure all but the segments, which are then to be added."""
    for path in range(len(geometry.length)):
        geometry.length[path] = paths.fixed_length[path]
        fill(geometry.gradient[path], 0.0)
    for polynomial in paths.polynomials:
        measure_polynomial(skeleton, kin, polynomial, geometry)


@shared_kernel
def measure_paths(
    skeleton: Skeleton, kin: Kinematics, paths: Paths, geometry: PathGeometry
) -> None:
    """Call it after `forward_kinematics`. A path that cannot be solved gets a length of NaN."""
    start_paths(skeleton, kin, paths, geometry)
    for segment in paths.segments:
        if not (len(segment.table) and look_up(kin, segment, geometry)):
            add_segment(segment, solve_segment(skeleton, kin, paths, segment, geometry), geometry)
