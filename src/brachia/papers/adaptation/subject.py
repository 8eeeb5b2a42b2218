"""The one simulated person who takes part in every experiment of `reproduce adaptation`."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from brachia.learning.cerebellum.experiment import learn
from brachia.learning.cerebellum.learners.controller import Cerebellum
from brachia.learning.cerebellum.protocol import Block
from brachia.learning.cerebellum.results import Learning, Trial
from brachia.model.arms import horizontal
from brachia.report import Figure

ARM = horizontal()
MOTOR_NOISE = 0.03
DURATION = 0.5  # s, of a reach of 10 cm


@dataclass(frozen=True)
class Finding:
    """One experiment, beside what people do."""

    people: str
    """Their result, with its source."""
    mark: str
    """What counts as reproducing it."""
    reproduced: bool
    sentence: str
    """With a field for each of the `measures`."""
    measures: dict[str, float]
    figure: Figure


def take_part(blocks: Sequence[Block], seed: int, rate: float = 1.0) -> Learning:
    """A new subject, with motor noise in every block but a "measurement"."""
    noisy = [replace(b, motor_noise=MOTOR_NOISE * (b.name != "measurement")) for b in blocks]
    subject = Cerebellum(ARM, learner="human", rate=rate, seed=seed)
    return learn(ARM, noisy, controller=subject, seed=seed)


def named(result: Learning, block: str) -> list[Trial]:
    return [trial for trial in result.trials if trial.block.name == block]


def mean(trials: Sequence[Trial], measure: str) -> float:
    return float(np.mean([getattr(trial, measure) for trial in trials]))
