"""Wrapping over an ellipsoid, along a geodesic that is found by shooting.

Positions are divided by the radii, which makes the surface the unit sphere, while lengths stay
true. With A = diag(1 / radii²), a geodesic y(s) keeps Joachimsthal's J = (y·Ay) |y'|² and obeys

    y'' = -J Ay / (y·Ay)².

Its neighbours spread from it as the Jacobi field j'' = -K j, where the Gaussian curvature is
K = det A / (y·Ay)². That gives Newton's method its derivative.
"""

from math import atan2, inf, nan, sqrt
from typing import NamedTuple

from brachia.engine.jit import Linear, kernel
from brachia.engine.paths.contact import BLOCKED, Contact, normal_to, round_circle, times
from brachia.engine.vectors import ZERO, Vec3, cross, dot, norm, unit

_STEP = 0.45  # radians of the fastest oscillation in the geodesic equation
_TOLERANCE = 1.5e-3  # radians; the last correction leaves its square in slopes, its cube in length
_MAX_TURN = 0.4  # radians in one correction
_MAX_SHOTS = 60
_NEAR_CENTRE = 0.35  # of the radius; a line this deep may be shorter round the other side


class _Ray(Linear):
    """A point of the geodesic with its Jacobi field, or a derivative of them along it."""

    point: Vec3
    spread: float


class _Guess(NamedTuple):
    entry: Vec3
    arc: float


@kernel
def _bend(a: Vec3, stiffness: _Ray, ray: _Ray) -> _Ray:
    weight = dot(times(ray.point, ray.point), a)
    pull = _Ray(times(stiffness.point, ray.point), stiffness.spread * ray.spread)
    return pull * (-1.0 / (weight * weight))


@kernel
def _follow(a: Vec3, invariant: float, y: _Ray, v: _Ray, arc: float) -> tuple[_Ray, _Ray]:
    """Albrecht's sixth-order Runge-Kutta-Nyström method. Only the last step depends on `arc`."""
    stiffness = _Ray(a * invariant, a.x * a.y * a.z)
    stride = _STEP / sqrt(invariant * max(a.x, a.y, a.z))
    while arc > 0.0:
        h = min(arc, stride * dot(times(y.point, y.point), a))
        hh = h * h
        k1 = _bend(a, stiffness, y)
        k2 = _bend(a, stiffness, y + v * (h / 4) + k1 * (hh * (1 / 32)))
        k3 = _bend(a, stiffness, y + v * (h / 2) - k1 * (hh * (1 / 24)) + k2 * (hh * (1 / 6)))
        k4 = _bend(a, stiffness, y + v * (h * 0.75) + (k1 * 1.5 + k2 * 2.0 + k3) * (hh / 16))
        k5 = _bend(a, stiffness, y + v * h + (k2 * 3.0 - k3 * 0.5 + k4) * (hh * (1 / 7)))
        y += v * h + (k1 * 7.0 + k2 * 24.0 + k3 * 6.0 + k4 * 8.0) * (hh * (1 / 90))
        v += ((k1 + k5) * 7.0 + (k2 + k4) * 32.0 + k3 * 12.0) * (h * (1 / 90))
        arc -= h
    return y, v


@kernel
def _section(radii: Vec3, p: Vec3, q: Vec3, towards: Vec3) -> _Guess:
    """The way round the plane section that leaves the line from `p` to `q` `towards` one side."""
    axis = normal_to(p - q, towards)
    centre = axis * dot(p, axis)
    size = sqrt(1.0 - dot(centre, centre))
    way = round_circle((p - centre) / size, (q - centre) / size, axis)
    middle = cross(axis, way.entry + way.exit) if way.arc < 1.0 else way.exit - way.entry
    stretched = times(radii, middle)
    arc = way.arc * size * sqrt(dot(stretched, stretched) / dot(middle, middle))
    return _Guess(centre + way.entry * size, arc)


@kernel
def _shoot(radii: Vec3, a: Vec3, p: Vec3, q: Vec3, guess: _Guess) -> Contact:
    """Slide the entry along the horizon of `p`, and change the arc, until the path meets `q`.

    The result's `arc` is the whole length, and its points are on the unit sphere.
    """
    volume = radii.x * radii.y * radii.z
    distance = norm(p)
    up, dip = p / distance, 1.0 / distance
    horizon, q_reach = sqrt(1.0 - dip * dip), sqrt(dot(q, q) - 1.0)
    bearing = unit(guess.entry - up * dot(guess.entry, up))
    travel = norm(times(radii, guess.entry - p)) + guess.arc
    limit, last_turn = _MAX_TURN, 0.0
    for _ in range(_MAX_SHOTS):
        entry, heading = up * dip + bearing * horizon, bearing * dip - up * horizon
        pace = norm(times(radii, heading))  # true length for a unit of scaled length
        lead = distance * horizon * pace
        invariant = dot(times(entry, entry), a) / (pace * pace)
        travel = max(travel, lead)
        y, v = _follow(a, invariant, _Ray(entry, lead), _Ray(heading / pace, 1.0), travel - lead)

        # How far `q` is ahead of the geodesic's end, above it and to its left.
        speed, gap = norm(v.point), times(radii, q - y.point)
        tangent, normal = times(radii, v.point), times(times(radii, a), y.point)
        slant = 1.0 / norm(normal)
        ahead, above = dot(gap, tangent), dot(gap, normal) * slant
        left = dot(gap, cross(normal, tangent)) * slant
        along, out = dot(q, v.point) / speed, dot(q, y.point)
        shortfall = _angle(along - q_reach * out, out + q_reach * along)
        slide = shortfall / speed

        focus = y.spread + ahead * v.spread
        width = volume * sqrt(invariant)  # true width for a unit of scaled width
        gearing = distance * pace / width  # turn of the bearing for a unit turn of the heading
        turn = left / abs(focus) * gearing
        if abs(shortfall) > _MAX_TURN:
            travel += 0.7 * slide
            continue
        if turn * last_turn < 0.0:
            limit = min(limit, 0.7 * abs(last_turn) + _TOLERANCE)
        turn = last_turn = max(-limit, min(limit, turn))
        bearing = unit(bearing + cross(up, bearing) * turn)
        shift = cross(y.point, v.point) * (y.spread * turn / (gearing * width * speed))
        if max(abs(turn), abs(shortfall)) < _TOLERANCE and focus > 0.0:
            second_order = left * left * v.spread / focus - speed * speed * slant * above * slide
            return Contact(
                BLOCKED,
                up * dip + bearing * horizon,
                unit(y.point + v.point * slide + shift),
                travel + ahead + 0.5 * second_order,
            )
        travel += slide + dot(times(radii, shift), tangent)
    return Contact(BLOCKED, ZERO, ZERO, nan)


@kernel
def _angle(sine: float, cosine: float) -> float:
    """``atan2``, which is slow, only where the angle is not small."""
    return sine / cosine if abs(sine) < 0.02 * cosine else atan2(sine, cosine)


@kernel
def wrap_ellipsoid(radii: Vec3, shrink: Vec3, side: Vec3, start: Vec3, end: Vec3) -> Contact:
    """For a line that pierces it. The path is laid on one side and then pulled taut."""
    p, q, a = times(start, shrink), times(end, shrink), times(shrink, shrink)
    chord = q - p
    deepest = p - chord * (dot(p, chord) / dot(chord, chord))
    depth = norm(deepest)
    outward = cross(chord, normal_to(chord, -deepest))
    outward = unit(outward)
    # A geodesic bends along the surface's normal, so the best plane holds the normal at the apex.
    towards = times(a, outward)
    towards = times(a, deepest + towards * ((1.0 - depth) * 0.5 / dot(towards, outward)))
    wrong_side = dot(towards, side) < 0.0
    if wrong_side:
        towards -= side * (2.0 * dot(towards, side))
    best = Contact(BLOCKED, ZERO, ZERO, inf)
    for _ in range(2 if depth < _NEAR_CENTRE and dot(side, side) == 0.0 else 1):
        way = _shoot(radii, a, p, q, _section(radii, p, q, towards))
        if way.arc < best.arc:
            best = way
        towards = -towards
    entry, leave = times(radii, best.entry), times(radii, best.exit)
    arc = best.arc - norm(entry - start) - norm(end - leave)
    return Contact(BLOCKED, entry, leave, arc if arc < inf else nan)
