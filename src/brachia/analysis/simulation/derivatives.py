"""Derivatives of simulations under held controls."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from itertools import pairwise
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from brachia.analysis.motions.root import root_columns, with_root_held
from brachia.analysis.simulation.pushes import pushable
from brachia.analysis.simulation.stepping import check_settings, failure
from brachia.analysis.simulation.threads import available_cores, run_on_threads
from brachia.analysis.verdict.readiness import require_dynamics
from brachia.arguments import converts_arguments, in_order
from brachia.arrays import Floats, Ints, checked_array
from brachia.engine.integrate.stepper import FIRST_STEP, OK
from brachia.engine.jit import load
from brachia.engine.packing.cache import borrowed, per_model
from brachia.engine.packing.solvers.tape import MOST_ROWS, new_single_stepper, new_tape
from brachia.engine.packing.system import DEFAULT_ACCURACY, step_budget, system_of
from brachia.engine.queries.poses import default_pose
from brachia.engine.sensitivities.rollouts import TAPE_FULL, Pullbacks, pull_back_rollouts
from brachia.engine.sensitivities.tape import AT_POLE, GRAZING, NO_TROUBLE
from brachia.engine.system import System
from brachia.errors import AnalysisError, InputError, warn
from brachia.model import Model

_SHORT_TAPE, _LONGEST_TAPE = 2**10, 2**16  # steps of the integrator
_TAPED_ACCURACY = 0.2  # of the simulation's; sensitivities magnify the errors of the state
_REFINEMENT = 0.01  # of the accuracy, for a rollout that grazes a jump
_FINEST_REFINED = 1e-9  # an accuracy at which that would take too long
_LEAST_WORK_FOR_THREAD = 0.03  # of `step_budget`, in held steps; starting one takes a fifth of it


class _Slopes(NamedTuple):
    """As in `Pullbacks`, but each has one row for an arm."""

    by_start: Floats
    by_controls: Floats
    troubles: Ints
    trouble_times: Floats


@dataclass(frozen=True)
class Rollouts:
    """A model's simulation as a function of arrays, and that function's transposed Jacobian.

    Arms start from ``x0[arm, state]`` at `time`, and hold each of ``u[arm, step, control]`` for
    `dt` seconds. The integrator first tries a step of `step_size`. Both are one number for all
    the arms, or one for each.
    """

    model: Model
    dt: float = 0.01
    accuracy: float = DEFAULT_ACCURACY
    threads: int | None = None
    hold_root: bool = True
    rough: bool = False
    """Whether to spare the derivatives' error control, the effects of jumps, and any warning."""
    is_checked: bool = False
    """Whether the caller has seen to `require_dynamics`."""

    def __post_init__(self) -> None:
        self.model.require("paths", "actuation")
        if not self.dt > 0 or (self.threads is not None and self.threads < 1):
            raise InputError("dt and the number of threads must be above 0")
        check_settings(self.dt, self.accuracy)

    def shapes(self, x0: tuple[int, ...], u: tuple[int, ...]) -> tuple[int, int, int]:
        """That of the states, for arrays of these shapes. One `x0` may serve all the arms."""
        controls, size = len(self.model.controlled), self.model.layout.nx
        if len(u) != 3 or u[2] != controls:
            raise InputError(f"the controls must have shape (batch, step, {controls}), not {u}")
        if x0 not in ((size,), (1, size), (u[0], size)):
            raise InputError(
                f"the initial states must have shape {(u[0], size)}, not {x0}; "
                "initial_state() makes them from poses"
            )
        return u[0], u[1] + 1, size

    def simulate(
        self, x0: ArrayLike, u: ArrayLike, time: ArrayLike, step_size: ArrayLike
    ) -> tuple[Floats, Floats]:
        """The states ``[arm, step + 1, state]``, and the step size to go on with."""
        job = self.run(x0, u, time, step_size, np.empty((0, 0, 0)), 0)
        return job.states, job.next_steps

    def pull_back(
        self,
        states: ArrayLike,
        u: ArrayLike,
        time: ArrayLike,
        step_size: ArrayLike,
        seeds: ArrayLike,
    ) -> tuple[Floats, Floats]:
        """A number's slopes with `x0` and `u`, from `seeds`: its slopes with the states.

        `states` are those of `simulate`, but with `x0` itself for their first row.
        """
        states, u, seeds = np.asarray(states), np.asarray(u), np.asarray(seeds)
        time, step_size = (np.full(len(u), each, float) for each in (time, step_size))

        def attempt(rollouts: Rollouts, arms: Ints | slice) -> _Slopes:
            rows, given = states[arms], (u[arms], time[arms], step_size[arms])
            if rollouts is not self and u.shape[1] > MOST_ROWS:  # later parts start from them
                rows[:, 1:] = rollouts.simulate(rows[:, 0], *given)[0][:, 1:]
            return rollouts._pull_back_in_parts(rows, *given, seeds[arms].astype(float))

        return _refined(self, attempt)

    def _pull_back_in_parts(
        self, states: Floats, u: Floats, time: Floats, step_size: Floats, seeds: Floats
    ) -> _Slopes:
        """From the end, so that the tape stays short. It overwrites `seeds`."""
        by_controls, steps = np.empty(u.shape), u.shape[1]
        troubles, times = np.full(len(u), NO_TROUBLE), np.zeros(len(u))
        for first, last in reversed([*pairwise([*range(0, max(steps, 1), MOST_ROWS), steps])]):
            start, part = time + first * self.dt, np.ascontiguousarray(seeds[:, first : last + 1])
            job = self.run(states[:, first], u[:, first:last], start, step_size, part, 1)
            seeds[:, first], by_controls[:, first:last] = job.by_start, job.by_controls
            is_new = (job.troubles != NO_TROUBLE) & (
                (troubles == NO_TROUBLE) | (troubles == GRAZING)
            )
            troubles[is_new], times[is_new] = job.troubles[is_new], job.trouble_times[is_new]
        return _Slopes(job.by_start, by_controls, troubles, times)

    def run(
        self,
        x0: ArrayLike,
        u: ArrayLike,
        time: ArrayLike,
        step_size: ArrayLike,
        seeds: Floats,
        count: int,
    ) -> Pullbacks:
        """Simulate, and pull `count` of the `seeds` back through each arm's simulation."""
        x0, u = np.array(x0, float, order="C"), np.array(u, float, order="C")
        for what, values in (("controls", u), ("initial states", x0)):
            if not np.isfinite(values).all():
                raise InputError(f"the {what} must be finite")
        (arms, steps, controls), size = u.shape, x0.shape[1]
        job = Pullbacks(
            dt=self.dt,
            rough=self.rough,
            start_times=np.full(arms, time, float),
            start_states=x0,
            first_steps=np.full(arms, step_size, float),
            controls=u,
            count=count,
            seeds=seeds,
            times=np.empty((arms, steps + 1)),
            states=np.empty((arms, steps + 1, size)),
            next_steps=np.empty(arms),
            by_start=np.empty((arms * count, size)),
            by_controls=np.empty((arms * count, steps, controls)),
            troubles=np.empty(arms, np.int64),
            trouble_times=np.empty(arms),
        )
        if arms:
            model = _held(self.model, x0) if self.hold_root else self.model
            check_settings(steps * self.dt, self.accuracy)
            if not self.is_checked:
                first, last = job.start_times.min(), job.start_times.max() + steps * self.dt
                require_dynamics(model, first, last)
            self._share_out(system_of(model), job)
        if not (np.isfinite(job.by_start).all() and np.isfinite(job.by_controls).all()):
            raise AnalysisError("the simulation's derivatives are not finite")
        return job

    def _share_out(self, system: System, job: Pullbacks) -> None:
        arms, steps = job.controls.shape[:2]
        work = max(steps, 1) * (4 if job.count else 1) / step_budget(system)  # of one arm
        threads = int(min(arms * work / _LEAST_WORK_FOR_THREAD, arms))
        threads = min(threads, self.threads or available_cores()) if threads > 1 else 1
        size = int(min(0.3 / work, arms / (4 * threads) if threads > 1 else arms)) + 1
        firsts = iter(range(0, arms, size))

        def take_shares() -> Iterator[None]:
            for first in firsts:
                self._run_share(system, job, np.arange(first, min(first + size, arms)))
                yield

        load(pull_back_rollouts)  # here, where compiling is reported and can be interrupted
        run_on_threads(take_shares, threads)

    def _run_share(self, system: System, job: Pullbacks, arms: Ints) -> None:
        is_long = job.count and job.controls.shape[1] > MOST_ROWS // 10
        status, room = TAPE_FULL, _SHORT_TAPE * (4 if is_long else 1)
        accuracy = self.accuracy * (_TAPED_ACCURACY if job.count and not self.rough else 1.0)
        with borrowed(new_single_stepper, system, accuracy, job.count > 0) as stepper:
            while status == TAPE_FULL and room <= _LONGEST_TAPE:
                with borrowed(new_tape, system, room) as tape:
                    done, status, time = pull_back_rollouts(system, stepper, tape, job, arms)
                arms, room = arms[done:], 4 * room
        if status == TAPE_FULL:
            raise AnalysisError(
                f"rollout {arms[0]} took too many steps to differentiate: {_LONGEST_TAPE:,} by "
                f"{time:g} s"
            )
        if status != OK:
            raise AnalysisError(f"rollout {arms[0]} {failure(status, time)}")


@converts_arguments
def linearize(
    model: Model,
    x: ArrayLike,
    u: ArrayLike,
    dt: float = 0.01,
    *,
    time: ArrayLike = 0.0,
    accuracy: float = DEFAULT_ACCURACY,
    threads: int | None = None,
    hold_root: bool = True,
) -> tuple[Floats, Floats]:
    """The Jacobians of one step of `dt` seconds, from ``x[..., state]`` under ``u[..., control]``.

    They are ``A[..., state, state]`` and ``B[..., state, control]``, such that small changes move
    the next state by ``A @ dx + B @ du``. The leading axes of `x`, `u` and `time` are broadcast.
    A step first moves its state onto the model's constraints, so the columns of locked and coupled
    coordinates are zero. So are those of controls outside their bounds.
    """
    rollouts, size = Rollouts(model, dt, accuracy, threads, hold_root), model.layout.nx
    x, u = in_order("state", x, model.state_names), in_order("control", u, model.control_names)
    try:
        shape = np.broadcast_shapes(np.shape(x)[:-1], np.shape(u)[:-1], np.shape(time))
    except ValueError:
        raise InputError("the states, controls and times must have the same leading axes") from None

    def rows(what: str, given: ArrayLike, width: int) -> Floats:
        values = checked_array(what, given, (*np.shape(given)[:-1], width))
        return np.broadcast_to(values, (*shape, width)).reshape(np.prod(shape, dtype=int), width)

    starts, controls = rows("states", x, size), rows("controls", u, len(model.controlled))
    times = rows("times", np.expand_dims(time, -1), 1)[:, 0]
    seeds = np.stack([np.zeros((size, size)), np.eye(size)], axis=1)

    def attempt(rollouts: Rollouts, arms: Ints | slice) -> _Slopes:
        job = rollouts.run(starts[arms], controls[arms, None], times[arms], FIRST_STEP, seeds, size)
        by_start = job.by_start.reshape(len(job.states), size, size)
        by_controls = job.by_controls.reshape(len(job.states), size, controls.shape[1])
        return _Slopes(by_start, by_controls, job.troubles, job.trouble_times)

    a, b = _refined(rollouts, attempt)
    return a.reshape(*shape, *a.shape[1:]), b.reshape(*shape, *b.shape[1:])


def _refined(
    rollouts: Rollouts, attempt: Callable[[Rollouts, Ints | slice], _Slopes]
) -> tuple[Floats, Floats]:
    """Arms that graze a jump or kink are done again more accurately. Trouble that stays is told."""
    found = attempt(rollouts, slice(None))
    if (
        len(arms := np.flatnonzero(found.troubles == GRAZING))
        and rollouts.accuracy > _FINEST_REFINED
    ):
        finer = replace(rollouts, accuracy=rollouts.accuracy * _REFINEMENT)
        for whole, part in zip(found, attempt(finer, arms), strict=True):
            whole[arms] = part
    _report_trouble(rollouts.model, found)
    return found.by_start, found.by_controls


def _report_trouble(model: Model, found: _Slopes) -> None:
    if not len(arms := np.flatnonzero(found.troubles != NO_TROUBLE)):
        return
    trouble, time = found.troubles[arms[0]], found.trouble_times[arms[0]]
    if trouble == AT_POLE:
        cause = "is at gimbal lock, where its angles have no derivatives"
    elif trouble == GRAZING:
        cause = "only just crosses a jump or kink in a path, where derivatives grow without limit"
    else:
        name = (*model.muscles, *model.cords)[trouble].name
        cause = f"has a joint caught on a jump or kink in the path of {name}, where it chatters"
    warn(
        f"The derivatives of {len(arms)} of {len(found.troubles)} rollouts are not reliable: at "
        f"{time:.3g} s rollout {arms[0]} {cause}."
    )


@per_model
def with_push(model: Model, hand: str | None) -> Model:
    """`pushable`, but the same object each time, since models are packed by identity."""
    return pushable(model, hand)


def _held(model: Model, states: Floats) -> Model:
    if not (columns := root_columns(model)):
        return model
    places = np.unique(states[:, model.layout.q][:, columns], axis=0)
    return _held_at(model, tuple(map(tuple, places.tolist())))


@per_model
def _held_at(model: Model, places: tuple[tuple[float, ...], ...]) -> Model:
    q = np.tile(default_pose(model), (len(places), 1))
    q[:, root_columns(model)] = places
    return with_root_held(model, q)[0]
