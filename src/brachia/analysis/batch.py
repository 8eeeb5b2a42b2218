"""Many simulations at once, on all cores."""

import os
from concurrent.futures import Executor, ThreadPoolExecutor
from itertools import count
from threading import Event

import numpy as np
from numpy.typing import ArrayLike

from brachia import progress
from brachia.analysis.readiness import require_dynamics
from brachia.analysis.states import checked_states
from brachia.analysis.stepping import check_settings, is_finished, step_budget
from brachia.arrays import Floats
from brachia.engine.jit import load
from brachia.engine.packing.system import DEFAULT_ACCURACY, new_stepper, system_of
from brachia.engine.rollouts import roll_out
from brachia.errors import InputError
from brachia.model import Model

_SHARES_PER_THREAD = 16  # enough for the threads to end together
_MOST_PARTS, _FEWEST_STEPS_IN_PART = 256, 20_000  # so that a part is worth sending


def available_cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def simulate_batch(
    model: Model,
    u: ArrayLike,
    x0: ArrayLike,
    dt: float = 0.01,
    *,
    accuracy: float = DEFAULT_ACCURACY,
    threads: int | None = None,
    executor: Executor | None = None,
) -> Floats:
    """States ``[batch, step + 1, state]`` under controls ``u[batch, step, control]``.

    Each control is held for `dt` seconds, from time zero. `x0` is ``[batch, state]``, or one state
    for all. The result does not depend on the number of `threads`, which is one a core by default,
    nor on an `executor`, which gets the batch in parts, each for one thread by default.
    """
    model.require("paths", "actuation")
    controls = _checked_controls(model, u)
    batch, steps = controls.shape[:2]
    if not dt > 0 or (threads is not None and threads < 1):
        raise InputError("dt and the number of threads must be above 0")
    check_settings(steps * dt, accuracy)
    require_dynamics(model, 0.0, steps * dt)
    times, starts = np.arange(steps + 1.0) * dt, checked_states(model, x0, batch)
    if executor is None:
        return _simulate(model, times, controls, starts, accuracy, threads or available_cores())

    size = max(batch // _MOST_PARTS, _FEWEST_STEPS_IN_PART // max(steps, 1)) + 1
    futures = {}
    for first in range(0, batch, size):
        part = controls[first : first + size], starts[first : first + size]
        futures[first] = executor.submit(
            _simulate, model, times, *part, accuracy, threads or 1, first
        )
    states = np.empty((batch, steps + 1, starts.shape[1]))
    try:
        for first in list(futures):
            states[first : first + size] = futures.pop(first).result()
            progress.report("Simulating", min((first + size) / batch, 1.0))
    finally:
        for future in futures.values():
            future.cancel()
    return states


def _simulate(
    model: Model,
    times: Floats,
    controls: Floats,
    starts: Floats,
    accuracy: float,
    threads: int,
    offset: int = 0,
) -> Floats:
    """`offset` is the number of the first rollout in the whole batch."""
    batch, controls = len(controls), np.require(controls, requirements=["C", "W"])
    states = np.empty((batch, len(times), starts.shape[1]))
    states[:, 0] = starts
    system, threads = system_of(model), max(min(threads, batch), 1)
    budget, share = step_budget(system), batch // (threads * _SHARES_PER_THREAD) + 1
    firsts, stop = count(0, share), Event()

    def work() -> None:
        stepper = new_stepper(system, accuracy)
        try:
            while (first := next(firsts)) < batch:
                mine, sample, row = slice(first, first + share), 0, 0
                while not stop.is_set():
                    place = roll_out(
                        system, stepper, times, controls[mine], states[mine], sample, row, budget
                    )
                    if is_finished(place, f"rollout {offset + first + place.sample}"):
                        break
                    sample, row = place.sample, place.row
                    progress.report("Simulating", (first + sample) / batch)
        except BaseException:
            stop.set()
            raise

    load(roll_out)  # here, where compiling is reported and can be interrupted
    with ThreadPoolExecutor(threads) as pool:
        others = [pool.submit(work) for _ in range(threads - 1)]
        try:
            work()
            for other in others:
                other.result()
        finally:
            stop.set()
    progress.report("Simulating", 1.0)
    return states


def _checked_controls(model: Model, u: ArrayLike) -> Floats:
    controls = np.ascontiguousarray(u, float)
    if controls.ndim != 3 or controls.shape[2] != len(model.controlled):
        raise InputError(
            f"the controls must have shape (batch, step, {len(model.controlled)}), "
            f"not {controls.shape}"
        )
    if not np.isfinite(controls).all():
        raise InputError("the controls must be finite")
    return controls
