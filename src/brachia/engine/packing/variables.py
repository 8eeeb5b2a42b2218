"""Expresses a model's coordinates, and functions of them, in the engine's variables."""

from collections.abc import Sequence

from brachia.engine.linalg.curves import Curve
from brachia.engine.multibody.skeleton import Derived, Scalar
from brachia.engine.packing.curves import curve_values, pack_curve
from brachia.errors import InputError, listed, unknown_name
from brachia.model import Model
from brachia.model.functions import (
    Constant,
    JointFunction,
    Linear,
    Multiplier,
    MultivariatePolynomial,
    Polynomial,
    Sine,
    TimeFunction,
)
from brachia.model.skeleton import CouplerConstraint


class Variables:
    """Collects the derived variables. What is constant or linear needs none."""

    def __init__(self, model: Model, *, constrained: bool) -> None:
        """Unless `constrained`, locked, prescribed and coupled coordinates are free too."""
        self._coordinates = {coordinate.name: coordinate for coordinate in model.coordinates}
        self._couplers = _couplers(model)
        self.free = model.layout.free if constrained else list(range(model.layout.nq))
        self.time = Scalar(len(self.free), 1.0, 0.0)
        self.derived: list[Derived] = []
        self._known: dict[str, Scalar | None] = {
            model.coordinate_names[index]: Scalar(variable, 1.0, 0.0)
            for variable, index in enumerate(self.free)
        }

    def __len__(self) -> int:
        return len(self.free) + 1 + len(self.derived)

    def constant(self, value: float) -> Scalar:
        return Scalar(self.time.variable, 0.0, value)

    def coordinate(self, name: str) -> Scalar:
        if name not in self._known:
            self._known[name] = None
            self._known[name] = self._eliminate(name)
        scalar = self._known[name]
        if scalar is None:
            raise InputError(f"coordinate {name!r} is coupled to itself")
        return scalar

    def apply(self, function: TimeFunction | JointFunction, arguments: Sequence[Scalar]) -> Scalar:
        match function:
            case Constant(value):
                return self.constant(value)
            case Multiplier(inner, scale):
                return scaled(self.apply(inner, arguments), scale)
            case Linear(slopes, intercept):
                terms = [scaled(*pair) for pair in zip(arguments, slopes, strict=False)]
                return self._sum([*terms, self.constant(intercept)])
            case Sine(amplitude, omega, phase, offset):
                wave = self.sine([scaled(arguments[0], omega), self.constant(phase)])
                return self._sum([scaled(wave, amplitude), self.constant(offset)])
            case MultivariatePolynomial():
                return self._polynomial(function.terms(), arguments)
        return self.apply_curve(pack_curve(function), arguments[0] if arguments else self._sum([]))

    def apply_curve(self, curve: Curve, argument: Scalar) -> Scalar:
        if not argument.ratio:
            return self.constant(float(curve_values(curve, argument.offset)))
        return self._derive([argument], curve)

    def sine(self, terms: Sequence[Scalar]) -> Scalar:
        """Of the sum of `terms`."""
        return self._derive(terms, _SAME, is_sine=True)

    def _polynomial(
        self, terms: dict[tuple[int, ...], float], arguments: Sequence[Scalar]
    ) -> Scalar:
        """By Horner's rule in the first argument. `terms` are coefficients, by their powers."""
        if not arguments:
            return self.constant(terms[()])
        total = self.constant(0.0)
        for power in range(max(powers[0] for powers in terms), -1, -1):
            inner = {powers[1:]: value for powers, value in terms.items() if powers[0] == power}
            raised = self._product(total, arguments[0])
            total = self._sum([raised, self._polynomial(inner, arguments[1:])])
        return total

    def _product(self, a: Scalar, b: Scalar) -> Scalar:
        """As ((a + b)² - (a - b)²) / 4."""
        if not a.ratio:
            return scaled(b, a.offset)
        plus, minus = (self._derive([a, scaled(b, sign)], _SQUARE) for sign in (1.0, -1.0))
        return self._sum([scaled(plus, 0.25), scaled(minus, -0.25)])

    def _sum(self, terms: Sequence[Scalar]) -> Scalar:
        moving = [term for term in terms if term.ratio]
        if len(moving) > 1:
            return self._derive(terms, _SAME)
        only = moving[0] if moving else self.constant(0.0)
        return only._replace(offset=sum(term.offset for term in terms))

    def _derive(self, terms: Sequence[Scalar], curve: Curve, *, is_sine: bool = False) -> Scalar:
        self.derived.append(Derived(terms=terms, is_sine=is_sine, curve=curve))
        return Scalar(len(self) - 1, 1.0, 0.0)

    def _eliminate(self, name: str) -> Scalar:
        if name not in self._coordinates:
            raise unknown_name("coordinate", name, self._coordinates)
        coordinate = self._coordinates[name]
        if coupler := self._couplers.get(name):
            leaders = list(map(self.coordinate, coupler.independent))
            if (coordinate.locked or coordinate.prescribed) and self._can_move(name):
                raise InputError(
                    f"coordinate {name!r} is coupled, so it cannot be locked or prescribed "
                    f"unless what it follows is too: {listed(coupler.independent)}"
                )
            return self.apply(coupler.function, leaders)
        if coordinate.prescribed and not coordinate.locked:
            return self.apply(coordinate.prescribed, [self.time])
        return self.constant(coordinate.default_value)

    def _can_move(self, name: str) -> bool:
        """Whether a coordinate is free, or follows one that is."""
        if coupler := self._couplers.get(name):
            return any(map(self._can_move, coupler.independent))
        return not (self._coordinates[name].locked or self._coordinates[name].prescribed)


def _couplers(model: Model) -> dict[str, CouplerConstraint]:
    """By the coordinate that each one drives."""
    couplers: dict[str, CouplerConstraint] = {}
    for each in model.constraints:
        if isinstance(each, CouplerConstraint):
            first = couplers.setdefault(each.dependent, each)
            if (first.independent, first.function) != (each.independent, each.function):
                raise InputError(
                    f"coordinate {each.dependent!r} is driven by two couplers, "
                    f"{first.name!r} and {each.name!r}"
                )
    return couplers


_SAME, _SQUARE = pack_curve(Linear()), pack_curve(Polynomial((1.0, 0.0, 0.0)))


def scaled(scalar: Scalar, factor: float) -> Scalar:
    return Scalar(scalar.variable, scalar.ratio * factor, scalar.offset * factor)
