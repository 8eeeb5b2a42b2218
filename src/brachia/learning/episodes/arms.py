"""Many simulations of one model, each with its own clock, advanced a step at a time."""

from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor, wait

import numpy as np

from brachia.analysis.batch import available_cores
from brachia.arrays import Floats, Ints
from brachia.engine.jit import Indices, Matrix, Struct, kernel
from brachia.engine.packing.system import new_stepper, system_of
from brachia.engine.states import begin, record
from brachia.engine.stepper import DONE, LOOP_OPEN, Stepper, advance
from brachia.engine.system import System
from brachia.model import Model

_FEWEST_FOR_THREAD = 16  # arms; waking a thread takes as long as a few of them
_NO_PAUSE = 2**62  # steps; a simulation that is stuck gives up by itself


class _Fleet(Struct):
    steppers: Sequence[Stepper]
    dt: float
    steps: Indices  # [arm]; since it was started
    status: Indices  # [arm]
    controls: Matrix  # [arm, control]
    states: Matrix  # [arm, state]
    tensions: Matrix  # [arm, muscle]


@kernel
def _start(system: System, fleet: _Fleet, arms: Indices) -> None:
    for arm in arms:
        stepper, state = fleet.steppers[arm], fleet.states[arm]
        fleet.status[arm] = DONE if begin(system, stepper, 0.0, state) else LOOP_OPEN
        fleet.steps[arm] = 0
        record(system, stepper, state)


@kernel
def _step(system: System, fleet: _Fleet, arms: Indices) -> None:
    for arm in arms:
        stepper, held, steps = fleet.steppers[arm], fleet.controls[arm], fleet.steps[arm]
        stepper.budget = _NO_PAUSE
        if fleet.status[arm] == DONE:
            start, end = steps * fleet.dt, (steps + 1) * fleet.dt
            fleet.status[arm] = advance(system, stepper, start, end, held, held)
        if fleet.status[arm] == DONE:
            fleet.steps[arm] += 1
            record(system, stepper, fleet.states[arm])
            for muscle in range(len(system.muscles)):
                fleet.tensions[arm, muscle] = stepper.work.loads[muscle].tension


class Arms:
    """The arrays are updated in place. An arm whose simulation fails keeps its last good state."""

    def __init__(
        self, model: Model, count: int, dt: float, accuracy: float, threads: int | None
    ) -> None:
        self._system = system_of(model)
        self.steps, self.status = np.zeros((2, count), np.int64)
        self.states = np.zeros((count, len(model.state_names)))
        self.tensions = np.zeros((count, len(model.muscles)))
        self._fleet = _Fleet(
            steppers=[new_stepper(self._system, accuracy) for _ in range(count)],
            dt=dt,
            steps=self.steps,
            status=self.status,
            controls=np.zeros((count, len(model.controlled))),
            states=self.states,
            tensions=self.tensions,
        )
        self._threads = max(min(threads or available_cores(), count // _FEWEST_FOR_THREAD), 1)
        self._pool = ThreadPoolExecutor(self._threads)
        # A first call compiles the kernel and lays out the fleet, which threads must not race to.
        _step(self._system, self._fleet, np.arange(0))

    @property
    def times(self) -> Floats:
        return np.asarray(self.steps * self._fleet.dt, float)

    def start(self, arms: Ints, states: Floats) -> None:
        self.states[arms] = states
        _start(self._system, self._fleet, arms)

    def step(self, arms: Ints, controls: Floats) -> None:
        """Advance these `arms` under their rows of ``controls[arm, control]``."""
        self._fleet.controls[:] = controls
        mine, *shares = np.array_split(arms, self._threads)
        others = [self._pool.submit(_step, self._system, self._fleet, share) for share in shares]
        try:
            _step(self._system, self._fleet, mine)
        finally:
            wait(others)
        for other in others:
            other.result()

    def close(self) -> None:
        self._pool.shutdown()
