"""A batch of arms, advanced a step at a time."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from math import inf

import numpy as np
from numpy.typing import ArrayLike

from brachia import progress
from brachia.analysis.motions.root import root_columns, with_root_held
from brachia.analysis.simulation.pushes import pushable
from brachia.analysis.simulation.states import checked_states, initial_state
from brachia.analysis.simulation.stepping import check_settings, failure
from brachia.analysis.simulation.threads import available_cores, run_on_threads
from brachia.analysis.verdict.readiness import require_dynamics
from brachia.arguments import converts_arguments, in_order
from brachia.arrays import Floats, Ints, checked_array
from brachia.engine.integrate.rollouts import (
    STEP_CONTROL_SIZE,
    Batch,
    Rollouts,
    reset_arms,
    roll_out,
)
from brachia.engine.integrate.sliding import CATCH_SIZE
from brachia.engine.integrate.stepper import OK, PAUSED, Stepper
from brachia.engine.jit import load
from brachia.engine.packing.cache import borrowed
from brachia.engine.packing.paths.forecast import forecast_sizes
from brachia.engine.packing.system import DEFAULT_ACCURACY, new_stepper, system_of
from brachia.engine.queries.poses import default_pose
from brachia.engine.system import System
from brachia.errors import AnalysisError, InputError
from brachia.model import Model
from brachia.model.forces import ExternalLoad

_FEWEST_STEPS_FOR_THREAD = 32  # starting a thread takes as long as a few of them
_SHARES_PER_THREAD = 16  # enough for the threads to end together
_LEAST_STEPS_IN_SHARE, _MOST_ARMS_IN_SHARE = 16, 1000


class Simulator:
    """`batch` copies of a model, each with its own clock, stepped `dt` seconds at a time.

    Stepping gives exactly the states that `simulate_batch` gives for the same controls, whatever
    the number of `threads`, which is one a core by default. `accuracy` is the error allowed in
    each of the integrator's own steps, in radians. `hand` names the marker or body that forces
    act on. A free, massless root is held where the arms start, unless `hold_root` is false, and
    `notes` then says so.

    An arm whose simulation fails raises `AnalysisError`. With ``strict=False`` it keeps its last
    good state instead, and is listed in `failures` until it is reset.
    """

    @converts_arguments
    def __init__(
        self,
        model: Model,
        batch: int = 1,
        dt: float = 0.01,
        *,
        hand: str | None = None,
        accuracy: float = DEFAULT_ACCURACY,
        threads: int | None = None,
        strict: bool = True,
        hold_root: bool = True,
    ) -> None:
        model.require("paths", "actuation")
        if not (isinstance(batch, int | np.integer) and batch >= 0):
            raise InputError(f"the batch is a number of arms, not {batch!r:.80}")
        if not dt > 0 or (threads is not None and threads < 1):
            raise InputError("dt and the number of threads must be above 0")
        check_settings(dt, accuracy)
        self.model, self.batch, self.dt, self.strict = model, int(batch), float(dt), strict
        self._hand, self._accuracy, self._threads = hand, accuracy, threads or available_cores()
        self._held = root_columns(model) if hold_root else []
        self._simulated, self.notes = with_root_held(model) if self._held else (model, ())
        self._arms = _new_batch(self._simulated, self.batch, self.dt)
        self._is_reset = self._is_pushable = False
        self._has_loads = any(isinstance(force, ExternalLoad) for force in model.forces)
        self._rollouts: Rollouts | None = None  # kept from step to step, since packing is slow

    @property
    def state(self) -> Floats:
        """``[batch, state]``, in the order of ``model.state_names``."""
        return self._arms.states.copy()

    @property
    def time(self) -> Floats:
        """``[batch]``: each arm's clock, in seconds."""
        return self._arms.start + self._arms.steps * self.dt

    @property
    def muscle_forces(self) -> Floats:
        """``[batch, muscle]``: the tendon forces at the end of the last step, in newtons."""
        return self._arms.tensions.copy()

    @property
    def failures(self) -> dict[int, str]:
        """What became of each arm that has failed since its reset."""
        status, times = self._arms.status, self._arms.step_control[:, 0]
        failed = (status > PAUSED).nonzero()[0].tolist()
        return {arm: failure(status[arm], times[arm]) for arm in failed}

    def reset(
        self, x0: ArrayLike | None = None, *, time: float = 0.0, arms: ArrayLike | None = None
    ) -> Floats:
        """Start from states ``x0[arm, state]``, or from one for all, and return `state`.

        Without `x0` the arms start from the model's default pose. `arms` chooses some of them, by
        index or by mask, and the others go on as they were.
        """
        if not -inf < time < inf:
            raise InputError("the time must be finite")
        if arms is not None and not self._is_reset:
            raise InputError("reset all the arms before only some of them")
        require_dynamics(self._simulated, time, time)
        try:
            chosen = np.arange(self.batch)[slice(None) if arms is None else np.asarray(arms)]
        except IndexError as error:
            raise InputError(f"arms must be indices or a mask of the batch: {error}") from None
        chosen, batch = chosen.ravel(), self._arms
        x0 = initial_state(self.model, time=time) if x0 is None else x0
        starts = checked_states(self.model, x0, len(chosen))
        if self._held:
            self._place_root(np.concatenate([starts, np.delete(batch.states, chosen, axis=0)]))
        batch.states[chosen] = starts
        batch.start[chosen], batch.tensions[chosen] = time, 0.0

        def reset(system: System, stepper: Stepper, share: Ints) -> int:
            reset_arms(system, stepper, batch, share)
            return OK

        load(reset_arms)
        self._share_out(reset, chosen, 1)
        self._is_reset = True
        return self.state

    def step(self, u: ArrayLike, force: ArrayLike | None = None) -> Floats:
        """Hold the controls ``u[batch, control]`` for one step, and return the new `state`.

        ``force[batch, 3]`` acts on the hand during that step, in newtons along the ground's axes.
        One row of controls, or one force, serves the whole batch.
        """
        u = in_order("control", u, self.model.control_names)
        controls = checked_array("controls", u, (self.batch, len(self.model.controlled)))
        if force is not None:
            force = checked_array("force", force, (self.batch, 3))[:, None]
        self._roll_out(controls[:, None], force)
        return self.state

    def roll_out(self, u: ArrayLike, force: ArrayLike | None = None) -> Floats:
        """Take a `step` for each of ``u[batch, step, control]``, with ``force[batch, step, 3]``.

        It returns ``[batch, step + 1, state]``, which begins with the present state.
        """
        u = in_order("control", u, self.model.control_names)
        controls = checked_array("controls", u, (self.batch, "step", len(self.model.controlled)))
        if force is not None:
            force = checked_array("force", force, (*controls.shape[:2], 3))
        rollouts, self._rollouts = self._roll_out(controls, force, "Simulating"), None
        for arm in self.failures:
            rollouts.states[arm, rollouts.rows[arm] :] = self._arms.states[arm]
        progress.report("Simulating", 1.0)
        return rollouts.states

    def __repr__(self) -> str:
        return f"<Simulator of {self.batch} × {self.model.name!r}, in steps of {self.dt:g} s>"

    def _roll_out(self, controls: Floats, force: Floats | None, task: str = "") -> Rollouts:
        """Progress is reported under the name of `task`, if it has one."""
        if not self._is_reset:
            raise InputError("reset the simulator before its first step")
        steps = controls.shape[1]
        check_settings(steps * self.dt, self._accuracy)
        if self.batch and self._has_loads:
            require_dynamics(self._simulated, self.time.min(), self.time.max() + steps * self.dt)
        if force is not None and force.any():
            self._make_pushable()
            controls = np.concatenate([controls, force], axis=2)
        if self._rollouts is None or self._rollouts.controls.shape != controls.shape:
            self._rollouts = Rollouts(
                controls=np.empty(controls.shape),
                states=np.empty((self.batch, steps + 1, self.model.layout.nx)),
                rows=np.empty(self.batch, np.int64),
            )
        rollouts = self._rollouts
        rollouts.controls[:], rollouts.rows[:] = controls, 0
        rollouts.states[:, 0] = self._arms.states

        def advance(system: System, stepper: Stepper, share: Ints) -> int:
            if task:
                progress.report(task, share[0] / self.batch)
            times = np.empty(steps + 1)
            return roll_out(system, stepper, self._arms, rollouts, share, times).status

        load(roll_out)  # here, where compiling is reported and can be interrupted
        self._share_out(advance, np.arange(self.batch), steps)
        return rollouts

    def _place_root(self, states: Floats) -> None:
        q = states[:, self.model.layout.q]
        if (q != default_pose(self._simulated))[:, self._held].any():
            model, _ = with_root_held(self.model, q)
            self._simulated = pushable(model, self._hand) if self._is_pushable else model

    def _make_pushable(self) -> None:
        """The model gains three actuators at the first force."""
        if not self._is_pushable:
            self._simulated, self._is_pushable = pushable(self._simulated, self._hand), True
            place = [len(self.model.controlled)] * 3
            controls = np.insert(self._arms.controls, place, 0.0, axis=1)
            self._arms = replace(self._arms, controls=np.ascontiguousarray(controls))

    def _share_out(
        self, work: Callable[[System, Stepper, Ints], int], arms: Ints, steps: int
    ) -> None:
        """Give `arms` to `work` in shares, on as many threads as that many `steps` repay.

        It is called again with the same share for as long as it returns `PAUSED`.
        """
        system = system_of(self._simulated)
        threads = max(
            min(self._threads, len(arms), len(arms) * steps // _FEWEST_STEPS_FOR_THREAD), 1
        )
        size = len(arms) // (threads * _SHARES_PER_THREAD) if threads > 1 else len(arms)
        size = min(max(size, _LEAST_STEPS_IN_SHARE // max(steps, 1), 1), _MOST_ARMS_IN_SHARE)
        firsts = iter(range(0, len(arms), size))

        def take_shares() -> Iterator[None]:
            with borrowed(new_stepper, system, self._accuracy) as stepper:
                for first in firsts:
                    share = arms[first : first + size]
                    while work(system, stepper, share) == PAUSED:
                        yield
                    yield
                    if self.strict and (self._arms.status[share] > PAUSED).any():
                        arm, cause = min(self.failures.items())
                        raise AnalysisError(f"arm {arm} of the batch {cause}")

        run_on_threads(take_shares, threads)


def _new_batch(model: Model, count: int, dt: float) -> Batch:
    system = system_of(model)
    return Batch(
        dt=dt,
        start=np.zeros(count),
        steps=np.zeros(count, np.int64),
        status=np.zeros(count, np.int64),
        states=np.zeros((count, model.layout.nx)),
        tensions=np.zeros((count, len(model.muscles))),
        state=np.zeros((count, len(system.error_weight))),
        rates=np.zeros((count, len(system.error_weight))),
        jerk=np.zeros((count, system.nv)),
        catches=np.zeros((count, system.nv, CATCH_SIZE)),
        forecast=np.zeros((count, sum(forecast_sizes(system.skeleton, system.paths)))),
        controls=np.zeros((count, len(system.min_control))),
        step_control=np.zeros((count, STEP_CONTROL_SIZE)),
    )
