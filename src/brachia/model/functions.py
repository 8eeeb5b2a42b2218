"""Functions that shape joints, couplers, moving points, loads and muscle curves."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import combinations, pairwise
from math import comb
from typing import overload

MOST_POLYNOMIAL_POWERS = 100


@dataclass(frozen=True)
class Constant:
    value: float


@dataclass(frozen=True)
class Linear:
    """``intercept + Σ slopes[i] · x[i]``: a function of any number of arguments."""

    slopes: tuple[float, ...] = (1.0,)
    intercept: float = 0.0


@dataclass(frozen=True)
class Polynomial:
    """Coefficients run from the highest power down."""

    coefficients: tuple[float, ...]


@dataclass(frozen=True)
class PiecewiseLinear:
    x: tuple[float, ...]
    y: tuple[float, ...]


@dataclass(frozen=True)
class SimmSpline:
    """SIMM's cubic spline, which older files call ``NaturalCubicSpline``."""

    x: tuple[float, ...]
    y: tuple[float, ...]


@dataclass(frozen=True)
class GcvSpline:
    """Woltring's natural spline, of odd degree, through the points."""

    x: tuple[float, ...]
    y: tuple[float, ...]
    degree: int = 5


@dataclass(frozen=True)
class Multiplier:
    function: "Function"
    scale: float


Function = Constant | Linear | Polynomial | PiecewiseLinear | SimmSpline | GcvSpline | Multiplier


@dataclass(frozen=True)
class PiecewiseConstant:
    """Each value holds from its own x to the next."""

    x: tuple[float, ...]
    y: tuple[float, ...]


@dataclass(frozen=True)
class Step:
    """From one value to another between two times, with two continuous derivatives."""

    start: float = 0.99
    end: float = 1.01
    start_value: float = 0.0
    end_value: float = 1.0


@dataclass(frozen=True)
class Sine:
    """``amplitude · sin(omega · t + phase) + offset``."""

    amplitude: float = 1.0
    omega: float = 1.0
    phase: float = 0.0
    offset: float = 0.0


TimeFunction = Function | PiecewiseConstant | Step | Sine


@dataclass(frozen=True)
class MultivariatePolynomial:
    """All terms up to total degree `order`, the last argument's power changing fastest."""

    coefficients: tuple[float, ...]
    dimension: int
    order: int

    def terms(self) -> dict[tuple[int, ...], float]:
        """Each coefficient, by the powers of the arguments that it multiplies."""
        # Stars and bars: the powers are the gaps between `dimension` bars.
        bars = combinations(range(self.dimension + self.order), self.dimension)
        powers = (tuple(b - a - 1 for a, b in pairwise((-1, *each))) for each in bars)
        return dict(zip(powers, self.coefficients, strict=False))


JointFunction = Function | Sine | MultivariatePolynomial
"""Of the coordinates, in a joint's axis or a coupler."""


@overload
def multiplied(function: Function, factor: float) -> Function: ...
@overload
def multiplied(function: JointFunction, factor: float) -> JointFunction: ...
def multiplied(function: JointFunction, factor: float) -> JointFunction:
    """`function` times `factor`, with no more nesting than it needs."""
    match function:
        case _ if factor == 1:
            return function
        case Linear(slopes, intercept) if len(slopes) > 1:
            return Linear(tuple(slope * factor for slope in slopes), intercept * factor)
        case Multiplier(inner, scale):
            return Multiplier(inner, scale * factor)
        case Sine(amplitude, omega, phase, offset):
            return Sine(amplitude * factor, omega, phase, offset * factor)
        case MultivariatePolynomial(coefficients):
            return replace(function, coefficients=tuple(each * factor for each in coefficients))
    return Multiplier(function, factor)


def argument_faults(function: JointFunction, arguments: tuple[str, ...]) -> Iterator[str]:
    while isinstance(function, Multiplier):
        function = function.function
    if isinstance(function, Constant):
        return
    needed = len(function.slopes) if isinstance(function, Linear) else 1
    needed = function.dimension if isinstance(function, MultivariatePolynomial) else needed
    if len(arguments) != needed:
        yield f"a function of {needed} coordinates is given {len(arguments)}"


def function_faults(function: object) -> Iterator[str]:
    match function:
        case GcvSpline() if function.degree not in (1, 3, 5, 7):
            yield f"a GCV spline's degree is 1, 3, 5 or 7, not {function.degree}"
        case PiecewiseConstant(x, y) | PiecewiseLinear(x, y) | SimmSpline(x, y) | GcvSpline(x, y):
            fewest = function.degree + 1 if isinstance(function, GcvSpline) else 1
            if len(x) != len(y) or len(x) < fewest:
                yield f"a curve needs {fewest} or more points, but has {len(x)} x and {len(y)} y"
            if any(before >= after for before, after in pairwise(x)):
                yield "a curve's x values must increase"
        case Step() if function.start >= function.end:
            yield "a step must end after it starts"
        case Polynomial(()):
            yield "a polynomial has no coefficients"
        case MultivariatePolynomial(coefficients, dimension, order):
            if not (0 < dimension <= MOST_POLYNOMIAL_POWERS >= order >= 0):
                yield f"a polynomial cannot have dimension {dimension} and order {order}"
            elif len(coefficients) != (needed := comb(dimension + order, order)):
                yield f"a polynomial needs {needed} coefficients, but has {len(coefficients)}"
