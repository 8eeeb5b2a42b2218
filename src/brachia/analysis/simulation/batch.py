"""Many simulations at once, on all cores."""

from concurrent.futures import Executor

import numpy as np
from numpy.typing import ArrayLike

from brachia import progress
from brachia.analysis.motions.root import with_root_held
from brachia.analysis.simulation.simulator import Simulator
from brachia.analysis.simulation.states import checked_states
from brachia.arguments import converts_arguments, in_order
from brachia.arrays import Floats, checked_array
from brachia.engine.packing.system import DEFAULT_ACCURACY
from brachia.errors import AnalysisError
from brachia.model import Model

_MOST_PARTS, _FEWEST_STEPS_IN_PART = 256, 20_000  # so that a part is worth sending


@converts_arguments
def simulate_batch(
    model: Model,
    u: ArrayLike,
    x0: ArrayLike,
    dt: float = 0.01,
    *,
    accuracy: float = DEFAULT_ACCURACY,
    threads: int | None = None,
    executor: Executor | None = None,
    hold_root: bool = True,
) -> Floats:
    """States ``[batch, step + 1, state]`` under controls ``u[batch, step, control]``.

    Each control is held for `dt` seconds, from time zero. `x0` is ``[batch, state]``, or one state
    for all. The result does not depend on the number of `threads`, which is one a core by default,
    nor on an `executor`, which gets the batch in parts, each for one thread by default. A free,
    massless root is held where it starts, unless `hold_root` is false.
    """
    model.require("paths", "actuation")
    u = in_order("control", u, model.control_names)
    controls = checked_array("controls", u, ("batch", "step", len(model.controlled)))
    batch, steps = controls.shape[:2]
    starts = checked_states(model, x0, batch)
    if hold_root:
        model, _ = with_root_held(model, starts[:, model.layout.q])
    if executor is None:
        return _simulate(model, controls, starts, dt, accuracy, threads)

    size = max(batch // _MOST_PARTS, _FEWEST_STEPS_IN_PART // max(steps, 1)) + 1
    futures = {}
    for first in range(0, batch, size):
        part = controls[first : first + size], starts[first : first + size]
        futures[first] = executor.submit(
            _simulate, model, *part, dt, accuracy, 1 if threads is None else threads, first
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
    controls: Floats,
    starts: Floats,
    dt: float,
    accuracy: float,
    threads: int | None,
    offset: int = 0,
) -> Floats:
    """`offset` is the number of the first rollout in the whole batch."""
    simulator = Simulator(
        model, len(controls), dt, accuracy=accuracy, threads=threads, hold_root=False
    )
    try:
        simulator.reset(starts)
        return simulator.roll_out(controls)
    except AnalysisError:
        arm, cause = min(simulator.failures.items())
        raise AnalysisError(f"rollout {offset + arm} {cause}") from None
