"""A cost is the integral of a signal's square, or of the square of one of its time derivatives."""

from collections.abc import Sequence
from dataclasses import KW_ONLY, dataclass
from math import comb, isfinite
from typing import ClassVar, NamedTuple

import numpy as np

from brachia.analysis.optimal.plant import Iterate, Linearization, Plant
from brachia.arrays import Floats, Ints
from brachia.errors import InputError
from brachia.model import Model

_NUDGE = 1e-7
_MOST_NUDGED = 2**22  # numbers at a time


class Steps(NamedTuple):
    """What a signal is computed from. The rows are independent of each other, and of any number."""

    model: Model
    hand: str | None
    dt: float
    number: Ints  # [row]; of the step
    time: Floats  # [row]; at its end
    before: Floats  # [row, state]
    after: Floats  # [row, state]
    controls: Floats  # [row, control]

    def take(self, rows: Ints) -> "Steps":
        """Copies of these rows."""
        return Steps._make([*self[:3], *(each[rows] for each in self[3:])])


class Reads(NamedTuple):
    """The columns of `Steps` that a signal depends on. Those of `before` must be a point's."""

    before: Sequence[int] | Ints = ()
    after: Sequence[int] | Ints = ()
    controls: Sequence[int] | Ints = ()


class Local(NamedTuple):
    """An iterate, with its dynamics."""

    steps: Steps
    plant: Plant
    iterate: Iterate
    linear: Linearization
    arrival: int
    """The number of steps before the hold."""
    caution: float
    """How much of a cost's value its stand-in should charge for a wholly different movement."""


@dataclass(frozen=True, eq=False)
class Cost:
    """``weight · ∫ |dⁿ signal / dtⁿ|² dt``, where n is the `order`."""

    _: KW_ONLY
    weight: float = 1.0

    is_linear: ClassVar[bool] = False
    is_local: ClassVar[bool] = False
    """Whether it is no sum of squares itself."""
    needs_hold: ClassVar[bool] = False
    """Whether it is defined for a movement that stays at rest after it ends."""

    def __post_init__(self) -> None:
        if not (isfinite(self.weight) and self.weight > 0):
            raise InputError(f"a cost's weight must be finite and above 0, not {self.weight}")

    @property
    def name(self) -> str:
        return type(self).__name__

    @property
    def order(self) -> int:
        return 0

    def signal(self, steps: Steps) -> Floats:
        """[row, component]"""
        raise NotImplementedError

    def check(self, steps: Steps) -> None:
        """Refuse a signal that cannot be differentiated, given a whole movement."""

    def reads(self, plant: Plant) -> Reads:
        return Reads((), range(plant.model.layout.nx), range(len(plant.model.controlled)))

    @property
    def offset(self) -> float:
        """What is taken from the integral."""
        return 0.0

    def about(self, local: Local) -> "Cost":
        """A sum of squares that stands in for it near an iterate, if it `is_local`."""
        return self


class Term:
    """A cost on one plant. Its value is the sum of the squares of its residuals.

    A derivative is a backward difference, so the optimizer's state *remembers* earlier signals.
    Before the start they are those of an arm at rest. If it starts in motion they are unknown, and
    the first residuals are left out.
    """

    def __init__(self, cost: Cost, plant: Plant, hand: str | None, guess: Iterate) -> None:
        self.cost, self.plant, self.hand, self.order = cost, plant, hand, cost.order
        self.weight = cost.weight
        cost.check(self.steps(guess))
        self.stand_in(cost)
        self._stencil = [(-1) ** lag * comb(self.order, lag) for lag in range(self.order + 1)]
        start = guess.states[[0, 0]]
        held = guess.controls[:1].copy()
        held[0, plant.commanded] = start[0, plant.activations]
        self._at_rest = self._signal(self.steps(Iterate(start, held, held)))
        self._counted = np.ones((plant.steps, 1))
        self._counted[: self.order] = not start[0, plant.model.layout.v].any()
        self.width = self._at_rest.shape[1]

    def stand_in(self, cost: Cost) -> None:
        self.local, self._reads = cost, [np.array(e, np.int64) for e in cost.reads(self.plant)]
        self._slopes: list[Floats] = []
        self._latest: tuple[Iterate, Floats] | None = None

    def steps(self, iterate: Iterate) -> Steps:
        plant, number, states = self.plant, np.arange(len(iterate.controls)), iterate.states
        known = plant.knots[number + 1], states[:-1], states[1:], iterate.controls
        return Steps(plant.model, self.hand, plant.dt, number, *known)

    def signal(self, iterate: Iterate) -> Floats:
        if self._latest is None or self._latest[0] is not iterate:
            self._latest = iterate, self._signal(self.steps(iterate))
        return self._latest[1]

    @property
    def factors(self) -> Floats:
        """[step, 1]; from differences of the signal to residuals."""
        scale = np.sqrt(self.weight * self.plant.dt) / self.plant.dt**self.order
        return np.asarray(scale * self._counted)

    def residuals(self, iterate: Iterate) -> Floats:
        signal = self.signal(iterate)
        if self.order:
            signal = np.diff(signal, self.order, 0, self._at_rest.repeat(self.order, axis=0))
        return self.factors * signal

    def value(self, iterate: Iterate, steps: int | None = None) -> float:
        """Over all the steps, or the first so many."""
        return (
            float(np.square(self.residuals(iterate)[:steps]).sum())
            - self.weight * self.local.offset
        )

    def linearize(self, iterate: Iterate, linear: Linearization) -> tuple[Floats, Floats]:
        """The signal's slopes with each point, and its change as the defects close."""
        if not (self._slopes and self.local.is_linear):
            self._slopes = self._differences(self.steps(iterate), self.signal(iterate))
        (before, after, controls), (by_before, by_after, by_controls) = self._reads, self._slopes
        slopes = by_after @ linear.states[:, after]
        if len(controls):
            slopes += by_controls @ linear.controls[:, controls]
        slopes[..., self.plant.places[before]] += by_before
        return slopes, np.matvec(by_after, linear.defects[:, after])

    def memory_slopes(self) -> Floats:
        """Of a difference, with the remembered signals, of which the latest is first."""
        return np.kron(self._stencil[1:], np.eye(self.width))

    def _signal(self, steps: Steps) -> Floats:
        signal = self.local.signal(steps)
        if not np.isfinite(signal).all():
            time = steps.time[np.isfinite(signal).all(axis=1).argmin()]
            raise InputError(f"the cost {self.cost.name} is not finite at {time:g} s")
        return signal

    def _differences(self, steps: Steps, base: Floats) -> list[Floats]:
        """[step, component, column] for each part that is read. All steps are nudged at once."""
        count, found = len(steps.time), []
        at_once = max(_MOST_NUDGED // steps.after.size, 1)
        for part, columns in zip(Reads._fields, self._reads, strict=True):
            slopes = np.empty((len(columns), *base.shape))
            for first in range(0, len(columns), at_once):
                some = columns[first : first + at_once]
                rows = np.tile(np.arange(count), len(some))
                copies = steps.take(rows)
                getattr(copies, part)[np.arange(len(rows)), some.repeat(count)] += _NUDGE
                nudged = self._signal(copies).reshape(len(some), *base.shape)
                slopes[first : first + at_once] = (nudged - base) / _NUDGE
            found.append(np.ascontiguousarray(slopes.transpose(1, 2, 0)))
        return found
