"""Wrapping over a cylinder about z. Unrolled, the path is a straight line."""

from math import atan2, copysign, sqrt, tau

from brachia.engine.jit import kernel
from brachia.engine.linalg.vectors import Vec3, cross, dot, unit
from brachia.engine.paths.shapes.contact import (
    BLOCKED,
    NO_CONTACT,
    OPTIONAL,
    Contact,
    pierces_ball,
    round_circle,
)


@kernel
def sense_of_wrap(radius: float, side: Vec3, start: Vec3, end: Vec3) -> float:
    """1 if the path goes anticlockwise about the axis, -1 if clockwise, and 0 if it is straight.

    With a side given, the path lands on that half of the cylinder or, where that does not decide
    it, leaves from that half.
    """
    p, q = Vec3(start.x, start.y, 0.0) / radius, Vec3(end.x, end.y, 0.0) / radius
    pp, qq = dot(p, p), dot(q, q)
    pierces = pierces_ball(p, q)
    short_way = 1.0 if p.x * q.y > p.y * q.x else -1.0
    if dot(side, side) == 0.0 or min(pp, qq) <= 1.0:
        return short_way if pierces else 0.0
    p_height, q_height = dot(start, side) / radius, dot(end, side) / radius
    if not pierces and max(p_height, q_height) >= 0.0:
        chord = end - start
        nearest = start - chord * (dot(p, q - p) / dot(q - p, q - p))
        if min(p_height, q_height) >= 0.0 or dot(nearest, side) >= 0.0:
            return 0.0
    # Each end has two tangent points, at heights in proportion to `height ± swing`.
    p_swing = (p.x * side.y - p.y * side.x) * sqrt(pp - 1.0)
    q_swing = (q.x * side.y - q.y * side.x) * sqrt(qq - 1.0)
    if abs(p_swing) > abs(p_height):
        return 1.0 if p_swing > 0.0 else -1.0
    if abs(q_swing) > abs(q_height):
        return -1.0 if q_swing > 0.0 else 1.0
    if (p_height < 0.0) == (q_height < 0.0):
        return short_way if p_height >= 0.0 else -short_way
    return 1.0 if p_height >= 0.0 else -1.0


@kernel
def helix(radius: float, sense: float, start: Vec3, end: Vec3) -> Contact:
    p, q = Vec3(start.x, start.y, 0.0) / radius, Vec3(end.x, end.y, 0.0) / radius
    way = round_circle(p, q, Vec3(0.0, 0.0, sense))
    before, after = sqrt(dot(p, p) - 1.0), sqrt(dot(q, q) - 1.0)
    pitch = (end.z - start.z) / (before + way.arc + after)
    return Contact(
        BLOCKED if pierces_ball(p, q) else OPTIONAL,
        Vec3(way.entry.x * radius, way.entry.y * radius, start.z + pitch * before),
        Vec3(way.exit.x * radius, way.exit.y * radius, end.z - pitch * after),
        way.arc * sqrt(radius * radius + pitch * pitch),
    )


@kernel
def turn_of(way: Contact, start: Vec3) -> float:
    """The angle of its arc about the axis, anticlockwise; or zero if it is clear."""
    a, b, sense = way.entry, way.exit, cross(start, way.entry).z
    angle = atan2(cross(a, b).z, a.x * b.x + a.y * b.y)
    return angle + copysign(tau, sense) if angle * sense < 0.0 else angle


@kernel
def _height(near: float, far: float, share: float) -> float:
    """`share` of the way from one end's height to the other's, unless that moves away from it."""
    return near + (far - near) * share if abs(1.0 - share) < 1.0 else near


@kernel
def _is_beyond(half_length: float, way: Contact, start: Vec3, end: Vec3) -> bool:
    """Whether a path would both land and leave beyond the cylinder's ends.

    So that it slips off where OpenSim's does, this is judged in the plane that holds the two
    points and crosses the axis at right angles, midway between their bearings.
    """
    across = unit(Vec3(start.x, start.y, 0.0)) - unit(Vec3(end.x, end.y, 0.0))
    width = dot(across, end - start)
    lands = _height(start.z, end.z, dot(across, way.entry - start) / width)
    leaves = _height(end.z, start.z, dot(across, end - way.exit) / width)
    return min(abs(lands), abs(leaves)) > half_length


@kernel
def wrap_cylinder(radius: float, half_length: float, side: Vec3, start: Vec3, end: Vec3) -> Contact:
    sense = sense_of_wrap(radius, side, start, end)
    if sense == 0.0:
        return NO_CONTACT
    way = helix(radius, sense, start, end)
    if _is_beyond(half_length, way, start, end):
        return NO_CONTACT
    if max(dot(start, side), dot(end, side)) < 0.0:
        return Contact(OPTIONAL, way.entry, way.exit, way.arc)
    return way
