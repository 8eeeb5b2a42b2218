"""Why an experiment's result should not be trusted."""

from collections.abc import Iterator, Sequence
from statistics import fmean

import numpy as np

from brachia import progress
from brachia.analysis.motions.motion import motion_table
from brachia.analysis.so import static_optimization
from brachia.errors import ignoring_problems
from brachia.learning.cerebellum.protocol import Block
from brachia.learning.cerebellum.results import KEPT_EVERY, Trial
from brachia.learning.plans import Plan
from brachia.model import Model

MOST_TESTS = 10

_NOTICEABLE = 0.02  # rad


def lack_of_strength(model: Model, block: Block) -> Iterator[str]:
    plans = block.movements if model.muscles else []
    if found := [each for plan in plans if (each := _strength_problems(model, plan))]:
        subject = f"{len(found)} of the {len(plans)} plans" if len(plans) > 1 else "the plan"
        yield f"In the {block.name} block, the arm lacks the strength for {subject}. {found[0]}"


def instability(trials: Sequence[Trial], practised: float, untrained: float = 0.0) -> Iterator[str]:
    """Whether a block ends clearly worse than at its best trials, or than with no learning.

    Unstable errors swing, so the trials since the best count as well as the `practised` score.
    No learning is the worse of the `untrained` score and the block's first trials. Where the world
    itself makes errors swing, the later trials are only compared with the first ones.
    """
    block, curves = trials[0].block, dict[int, list[float]]()
    for trial in trials:
        if trial.movement < MOST_TESTS and not (trial.is_catch or trial.is_channel):
            curves.setdefault(trial.movement, []).append(trial.rmse)
    if not (curves and block.learning):
        return
    untrained = max(untrained, *(curve[0] for curve in curves.values()))
    since_best = [curve[np.argmin(curve) :] for curve in curves.values()]
    best = fmean(curve[0] for curve in since_best)
    lately = fmean(fmean(curve[-len(curve) // 4 :]) for curve in curves.values())
    # A late trial that happens to go well must not hide the swings before it.
    worst = max(practised, fmean(map(fmean, since_best)), lately * (lately > untrained))
    if block.motor_noise or block.divergent or block.force:
        halves = [np.array_split(curve, 2) for curve in curves.values() if len(curve) > 1]
        best, worst = np.mean([list(map(fmean, each)) for each in halves] or [[0, 0]], axis=0)
        untrained = np.inf
    if practised > untrained + _NOTICEABLE or worst > 2 * best + _NOTICEABLE:
        yield (
            f"Learning is unstable in the {block.name} block: the RMS error rises to "
            f"{worst:.3g} rad, though it has been {min(untrained, best):.3g}. "
            "A shorter delay or a lower rate may steady it."
        )


def _strength_problems(model: Model, plan: Plan) -> str:
    motion = motion_table(model, plan.times[::KEPT_EVERY], plan.q[::KEPT_EVERY])
    with ignoring_problems(), progress.muted():
        found = static_optimization(model, motion, lowpass=None, passive=True, elastic=True)
    return " ".join(found.problems)
