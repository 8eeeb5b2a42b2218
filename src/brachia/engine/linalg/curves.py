"""Functions of one variable, as piecewise polynomials."""

from typing import NamedTuple

from brachia.engine.jit import Matrix, Struct, Vector, kernel


class Curve(Struct):
    """Piece ``i`` ends at ``knots[i]``, and the last piece has no end.

    Each piece is a polynomial, highest power first, in the distance from the knot before it. The
    first piece measures from the first knot.
    """

    knots: Vector
    pieces: Matrix


class Jet(NamedTuple):
    """A function's value and first two derivatives."""

    value: float
    slope: float
    curvature: float


@kernel
def first_after(knots: Vector, x: float) -> int:
    """The index of the first of these increasing values that is over `x`."""
    low, high = 0, len(knots)
    while low < high:
        middle = (low + high) >> 1
        if x < knots[middle]:
            high = middle
        else:
            low = middle + 1
    return low


@kernel
def evaluate_curve(curve: Curve, x: float) -> Jet:
    piece = first_after(curve.knots, x)
    distance = x - curve.knots[max(piece - 1, 0)]
    value = slope = curvature = 0.0
    for coefficient in curve.pieces[piece]:
        curvature = curvature * distance + 2.0 * slope
        slope = slope * distance + value
        value = value * distance + coefficient
    return Jet(value, slope, curvature)
