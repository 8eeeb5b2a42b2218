"""A model's functions as piecewise polynomials."""

from math import factorial
from typing import Any

import numpy as np

from brachia.arrays import Floats
from brachia.engine.linalg.curves import Curve
from brachia.model.functions import (
    Constant,
    Function,
    GcvSpline,
    Linear,
    Multiplier,
    PiecewiseConstant,
    PiecewiseLinear,
    Polynomial,
    SimmSpline,
    Step,
)


def pack_curve(function: Function | PiecewiseConstant | Step) -> Curve:
    """Beyond their knots, splines continue as OpenSim's do."""
    match function:
        case Constant(value):
            return _polynomial([value])
        case Linear(slopes, intercept):
            return _polynomial([slopes[0], intercept])
        case Polynomial(coefficients):
            return _polynomial(list(coefficients))
        case Multiplier(inner, scale):
            curve = pack_curve(inner)
            return Curve(knots=curve.knots, pieces=curve.pieces * scale)
        case PiecewiseLinear(x, y) | SimmSpline(x, y) | GcvSpline(x, y) if len(x) == 1:
            return _polynomial([y[0]])
        case PiecewiseLinear(x, y):
            return _extended(np.array(x), np.column_stack([np.diff(y) / np.diff(x), y[:-1]]))
        case SimmSpline(x, y):
            return _extended(np.array(x), _simm_pieces(np.array(x), np.array(y)))
        case PiecewiseConstant(x, y):
            return Curve(
                knots=np.array(x, float), pieces=np.array([y[0], *y], float)[:, None].copy()
            )
        case Step(start, end, first, last):
            rise = (last - first) * np.array([6, -15, 10]) / (end - start) ** np.array([5, 4, 3])
            return _extended(np.array([start, end]), np.array([[*rise, 0, 0, first]]), terms=1)
        case GcvSpline():
            pieces = _natural_pieces(function)
            return _extended(np.array(function.x), pieces, terms=pieces.shape[1] // 2)


def curve_values(curve: Curve, x: Floats | float) -> Floats:
    """For use while packing, when no kernel need be loaded."""
    piece = np.searchsorted(curve.knots, x, side="right")
    distance, values = x - curve.knots[np.maximum(piece - 1, 0)], np.zeros_like(x, float)
    for coefficients in curve.pieces.T:
        values = values * distance + coefficients[piece]
    return values


def _polynomial(coefficients: list[float]) -> Curve:
    return Curve(knots=np.zeros(1), pieces=np.array([coefficients, coefficients], float))


def _extended(knots: Floats, pieces: Floats, terms: int = 2) -> Curve:
    """Beyond each end, by that many terms of its Taylor series: by default along its tangent."""
    width = knots[-1] - knots[-2]
    before, after = np.zeros((2, pieces.shape[1]))
    before[-terms:] = pieces[0, -terms:]
    for order in range(terms):
        after[-1 - order] = np.polyval(np.polyder(pieces[-1], order), width) / factorial(order)
    return Curve(knots=knots.astype(float), pieces=np.vstack([before, pieces, after]))


def _simm_pieces(x: Floats, y: Floats) -> Floats:
    """The cubic spline of Forsythe, Malcolm and Moler (1977).

    At each end, its third derivative is that of the cubic through the four nearest points.
    """
    width, count = np.diff(x), len(x)
    chord = np.diff(y) / width
    bend = np.zeros(count)  # second derivatives at the knots
    if count > 2:
        matrix = np.diag(width, -1) + np.diag(width, 1)
        matrix += np.diag(np.r_[-width[0], 2 * (width[:-1] + width[1:]), -width[-1]])
        ends = np.zeros(2)
        if count > 3:
            third = np.diff(np.diff(chord) / (x[2:] - x[:-2])) / (x[3:] - x[:-3])
            ends[:] = third[0] * width[0] ** 2, -third[-1] * width[-1] ** 2
        bend[:] = 6 * np.linalg.solve(matrix, np.r_[ends[0], np.diff(chord), ends[1]])
    slope = chord - width * (2 * bend[:-1] + bend[1:]) / 6
    return np.column_stack([np.diff(bend) / (6 * width), bend[:-1] / 2, slope, y[:-1]])


def _natural_pieces(spline: GcvSpline) -> Floats:
    from scipy.interpolate import make_interp_spline

    half_order = min((spline.degree + 1) // 2, len(spline.x) // 2)
    degree = 2 * half_order - 1
    free_end = [(order, 0.0) for order in range(half_order, degree)]
    ends: Any = (free_end, free_end) if free_end else None
    fitted = make_interp_spline(spline.x, spline.y, k=degree, bc_type=ends)
    orders = range(degree, -1, -1)
    return np.column_stack([fitted(spline.x[:-1], order) / factorial(order) for order in orders])
