"""How functions are kept in a model file."""

from typing import Any

from brachia.formats.osim.components.records import Converted, Held, OneOf, Record, number_fields
from brachia.formats.osim.document import Document
from brachia.formats.osim.elements import UnsupportedError, add, ensure, members, name_of, remove
from brachia.formats.osim.values import Integer, Number, Numbers
from brachia.formats.xml import Element
from brachia.model.functions import (
    Constant,
    GcvSpline,
    Linear,
    Multiplier,
    MultivariatePolynomial,
    PiecewiseConstant,
    PiecewiseLinear,
    Polynomial,
    SimmSpline,
    Sine,
    Step,
)

_LEAST_WIDTH = 1e-7


def _spread(x: tuple[float, ...]) -> tuple[float, ...]:
    """OpenSim gives the interval between two points with the same x a tiny width."""
    spread = list(x)
    for index in range(1, len(x)):
        if x[index] == x[index - 1]:
            spread[index] = spread[index - 1] + _LEAST_WIDTH
    return tuple(spread)


_X, _Y = Converted(Numbers("x", default=()), _spread, tuple), Numbers("y", default=())


class _LinearRecord(Record):
    """The slopes and then the intercept, in one list."""

    coefficients = Numbers("coefficients", default=(1.0, 0.0))

    def read(self, element: Element, document: Document) -> Linear:
        *slopes, intercept = self.coefficients.get(element) or (0.0,)
        return Linear(tuple(slopes), intercept)

    def write(self, element: Element, value: Linear, document: Document) -> None:
        self.coefficients.put(element, (*value.slopes, value.intercept))


class _GcvRecord(Record):
    """OpenSim fits the spline afresh, but needs a weight and a coefficient for each point."""

    def read(self, element: Element, document: Document) -> Any:
        if Number("error_variance", 0.0).get(element):
            raise UnsupportedError("smoothing GCVSpline")
        return super().read(element, document)

    def write(self, element: Element, value: GcvSpline, document: Document) -> None:
        super().write(element, value, document)
        Numbers("weights").put(element, [1.0] * len(value.x))
        Numbers("coefficients").put(element, [0.0] * len(value.x))


FUNCTIONS = OneOf(
    Record(Constant, "Constant", value=Number("value", 0.0)),
    _LinearRecord(Linear, "LinearFunction"),
    Record(Polynomial, "PolynomialFunction", coefficients=Numbers("coefficients", default=(1.0,))),
    Record(PiecewiseLinear, "PiecewiseLinearFunction", x=_X, y=_Y),
    Record(SimmSpline, "SimmSpline", x=_X, y=_Y),
    _GcvRecord(
        GcvSpline,
        "GCVSpline",
        degree=Converted(Integer("half_order"), lambda half: 2 * half - 1, lambda n: (n + 1) // 2),
        x=_X,
        y=_Y,
    ),
)
FUNCTIONS.records["MultiplierFunction"] = Record(
    Multiplier,
    "MultiplierFunction",
    function=Held("function", FUNCTIONS),
    scale=Number("scale", 1.0),
)

_SINE = Record(Sine, "Sine", **number_fields("amplitude", "omega", "phase", "offset"))
_MULTIVARIATE = Record(
    MultivariatePolynomial,
    "MultivariatePolynomialFunction",
    coefficients=Numbers("coefficients"),
    dimension=Integer("dimension"),
    order=Integer("order"),
)

LENGTH_FUNCTIONS = OneOf(*FUNCTIONS.records.values(), _MULTIVARIATE)
JOINT_FUNCTIONS = OneOf(*LENGTH_FUNCTIONS.records.values(), _SINE)

TIME_FUNCTIONS = OneOf(
    *FUNCTIONS.records.values(),
    Record(PiecewiseConstant, "PiecewiseConstantFunction", x=_X, y=_Y),
    _SINE,
    Record(
        Step,
        "StepFunction",
        **number_fields("start_value", "end_value"),
        start=Number("transition_start_time"),
        end=Number("transition_end_time"),
    ),
)

ZERO = Constant(0.0)


class TimeFunctionSet:
    """The functions in ``<FunctionSet name="...">``."""

    def __init__(self, name: str) -> None:
        self.name = name

    def read(self, element: Element, document: Document) -> tuple[Any, ...]:
        items = [item for held in self.sets(element) for item in members(held, "objects")]
        return tuple(TIME_FUNCTIONS.read(item, document) for item in items)

    def write(self, element: Element, value: tuple[Any, ...], document: Document) -> None:
        for held in self.sets(element):
            remove(held)
        holder = ensure(add(element, "FunctionSet", self.name), "objects")
        for index, function in enumerate(value):
            item = add(holder, TIME_FUNCTIONS.record(function).tag, f"function_{index}")
            TIME_FUNCTIONS.write(item, function, document)

    def sets(self, element: Element) -> list[Element]:
        return [held for held in element if self.name in (name_of(held), held.tag)]


def spline(*points: tuple[float, float]) -> SimmSpline:
    x, y = zip(*points, strict=True)
    return SimmSpline(x, y)
