"""A line whose shortest path would pass an ellipsoid on the wrong side.

Seen along the line, with the ellipsoid scaled to a unit ball, a path crosses the rim of a disc. It
may do so in the half that faces the side. As the line moves behind the centre, that sector narrows
to the mirror image of the nearest way out, much as in OpenSim. The path is the shortest in the
sector: a geodesic if one will stay there, and otherwise the plane section at an edge. So its length
jumps by no more than a section is longer than its geodesic, which is some micrometres.
"""

from math import sqrt
from typing import NamedTuple

from brachia.engine.jit import Linear, kernel
from brachia.engine.linalg.vectors import IDENTITY, ZERO, Vec3, cross, dot, norm, unit
from brachia.engine.paths.layout import Obstacle
from brachia.engine.paths.shapes.contact import Contact, length_over, pierces_ball, times
from brachia.engine.paths.shapes.ellipsoid import geodesic_towards, plane_section

_MIRRORED = 0.9  # radii; a lower way out is mirrored less, as holding a path adds to its slopes
# In radii, across and along the side. They round off the corners that the nearest point's height
# has on the axes.
_BLUR_X, _BLUR_Y = 1e-4, 0.03
_CLEARLY_RIGHT = 0.4  # radii towards the side
_END_ON = 0.5  # the sine of the angle to the side under which the sector opens up to the whole rim
_DIFFERENCE = 1e-7  # radii


class Ends(Linear):
    """A vector for each end of a line."""

    start: Vec3
    end: Vec3


_UNITS = IDENTITY.x, IDENTITY.y, IDENTITY.z
_AXES = (*(Ends(axis, ZERO) for axis in _UNITS), *(Ends(ZERO, axis) for axis in _UNITS))


class Hold(NamedTuple):
    """A path that keeps to the side, its length, and that length's gradient."""

    way: Contact
    length: float
    gradient: Ends


class _Sector(NamedTuple):
    along: Vec3
    middle: Vec3
    """Where the line crosses the disc."""
    side: Vec3
    """The unit vector in the disc that halves the sector."""
    cosine: float
    """Of the angle from there to either edge."""


@kernel
def _across(vector: Vec3, along: Vec3) -> Vec3:
    return vector - along * dot(vector, along)


@kernel
def _rim(middle: Vec3, outward: Vec3) -> Vec3:
    """Where the way from `middle` along the unit vector `outward` leaves the disc."""
    ahead = dot(middle, outward)
    return middle + outward * (sqrt(ahead * ahead + 1.0 - dot(middle, middle)) - ahead)


@kernel
def _smoothstep(x: float) -> float:
    x = min(max(x, 0.0), 1.0)
    return x * x * (3.0 - 2.0 * x)


@kernel
def _nearest_height(width: float, height: float, x: float, y: float) -> float:
    """The size of the scaled y of an ellipse's point that is nearest (x, y), which is scaled too.

    That point is (x / (1 - t / width²), y / (1 - t / height²)), and Newton's method finds t.
    """
    a, b = 1.0 / width**2, 1.0 / height**2
    xx, yy = x * x + _BLUR_X**2, y * y + _BLUR_Y**2
    t = min((1.0 - sqrt(xx)) / a, (1.0 - sqrt(yy)) / b)
    for _ in range(4):
        f, g = 1.0 / (1.0 - a * t), 1.0 / (1.0 - b * t)
        uu, vv = xx * f * f, yy * g * g
        t -= (uu + vv) * (sqrt(uu + vv) - 1.0) / (uu * a * f + vv * b * g)
    return sqrt(vv / (uu + vv))


@kernel
def _mirrored_height(obstacle: Obstacle, ends: Ends) -> float:
    """How far towards the side the line's nearest way out lies, or its mirror image, in radii.

    It is found in the principal plane that the line crosses most squarely, and for an oblique line
    in both. Each is symmetric about the side's boundary, so the height does not jump there.
    """
    side, chord, total = obstacle.side, ends.end - ends.start, 0.0
    axis, lateral = Vec3(side.y, side.z, side.x), Vec3(side.z, side.x, side.y)
    along, across = dot(chord, axis) ** 2, dot(chord, lateral) ** 2
    share = _smoothstep(2.0 * along / (along + across) - 0.5)
    for _ in range(2):
        if share > 0.0:
            crossing = ends.start - chord * (dot(ends.start, axis) / dot(chord, axis))
            width, height = abs(dot(obstacle.radii, lateral)), abs(dot(obstacle.radii, side))
            x, y = dot(crossing, lateral) / width, dot(crossing, side) / height
            total += share * _nearest_height(width, height, x, y)
        axis, lateral, share = lateral, axis, 1.0 - share
    return total


@kernel
def _sector(obstacle: Obstacle, ends: Ends) -> _Sector:
    inverse = obstacle.inverse_radii
    along = unit(times(ends.end - ends.start, inverse))
    middle, side = _across(times(ends.start, inverse), along), _across(obstacle.side, along)
    sine = max(norm(side), 1e-300)
    height = _mirrored_height(obstacle, ends)
    cosine = height * _smoothstep(height / _MIRRORED)
    cosine *= _smoothstep(1.0 - dot(middle, obstacle.side) / _CLEARLY_RIGHT)
    cosine -= 2.0 * _smoothstep(1.0 - sine / _END_ON)  # near 1, the edge moves as its root
    return _Sector(along, middle, side / sine, cosine)


@kernel
def _outward(obstacle: Obstacle, sector: _Sector, ends: Ends, way: Contact) -> Vec3:
    """The unit vector in the disc along which a path leaves its line."""
    bend = unit(way.entry - ends.start) - unit(ends.end - way.exit)
    return unit(_across(times(bend, obstacle.inverse_radii), sector.along))


@kernel
def _is_within(sector: _Sector, outward: Vec3) -> bool:
    return not dot(_rim(sector.middle, outward), sector.side) < sector.cosine


@kernel
def _at_edge(obstacle: Obstacle, ends: Ends, sense: float) -> Hold:
    """The section at the edge that is anticlockwise from the side, or with -1 clockwise."""
    sector, radii = _sector(obstacle, ends), obstacle.radii
    sine = sense * sqrt(max(1.0 - sector.cosine**2, 0.0))
    rim = sector.side * sector.cosine + cross(sector.along, sector.side) * sine
    p, q = times(ends.start, obstacle.inverse_radii), times(ends.end, obstacle.inverse_radii)
    way = plane_section(radii, p, q, rim - sector.middle)
    way = Contact(way.kind, times(radii, way.entry), times(radii, way.exit), way.arc)
    return Hold(way, length_over(way, ends.start, ends.end), Ends(ZERO, ZERO))


@kernel
def taut_hold(way: Contact, ends: Ends) -> Hold:
    gradient = Ends(unit(ends.start - way.entry), unit(ends.end - way.exit))
    return Hold(way, length_over(way, ends.start, ends.end), gradient)


@kernel
def may_stray(obstacle: Obstacle, ends: Ends) -> bool:
    """Whether the line runs through the ellipsoid, and not clearly on the right side."""
    p, q = times(ends.start, obstacle.inverse_radii), times(ends.end, obstacle.inverse_radii)
    middle = _across(p, unit(q - p))
    return pierces_ball(p, q) and dot(middle, obstacle.side) < _CLEARLY_RIGHT


@kernel
def hold_to_side(obstacle: Obstacle, ends: Ends, shortest: Hold) -> Hold:
    """The shortest path in the sector, given the `shortest` of all."""
    sector = _sector(obstacle, ends)
    outward = _outward(obstacle, sector, ends, shortest.way)
    if _is_within(sector, outward):
        return shortest
    edge, other, sense = _at_edge(obstacle, ends, 1.0), _at_edge(obstacle, ends, -1.0), 1.0
    if other.length < edge.length:
        edge, sense = other, -1.0
    mirrored = outward + sector.side * (2.0 * max(-dot(outward, sector.side), 0.0))
    way = geodesic_towards(obstacle.radii, obstacle.inverse_radii, ends.start, ends.end, mirrored)
    geodesic = taut_hold(way, ends)
    if geodesic.length < edge.length and _is_within(sector, _outward(obstacle, sector, ends, way)):
        return geodesic
    # A section's length is not stationary. These differences are good to about 1e-7.
    gradient, step = Ends(ZERO, ZERO), _DIFFERENCE * obstacle.radii.x
    for axis in _AXES:
        gradient += axis * (_at_edge(obstacle, ends + axis * step, sense).length - edge.length)
    return Hold(edge.way, edge.length, gradient / step)
