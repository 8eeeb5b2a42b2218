"""A training in stages, each of which can be resumed."""

import hashlib
from collections.abc import Callable, Iterable
from contextlib import suppress
from os import PathLike
from pathlib import Path
from typing import Any

import jax
import numpy as np
from jax import Array

from brachia.errors import InputError
from brachia.learning.nn.soap import soap
from brachia.learning.nn.training import Checkpoint, Params, Trained, train

EPOCH = 100  # steps
LEAST_BUDGET, MOST_BUDGET = 0.001, 100.0
MOST_TESTS = 100_000
_TRAINING_STREAM, _TEST_STREAM = range(2)


class Session:
    """`budget` scales every amount of work. The stages keep their states in `folder`."""

    def __init__(self, budget: float, seed: int, folder: str | PathLike[str] | None) -> None:
        if not LEAST_BUDGET <= budget <= MOST_BUDGET:
            raise InputError(f"the budget must lie between {LEAST_BUDGET:g} and {MOST_BUDGET:g}")
        self.budget, self.seed, self.folder = budget, seed, folder
        self.rng = _generator(seed, _TRAINING_STREAM)
        self._identity = hashlib.sha256(f"{budget} {seed}".encode())
        self._files: list[Path] = []

    def scaled(self, count: float, least: int = 1) -> int:
        return max(round(self.budget * count), least)

    def identify(self, *trees: Any) -> None:
        """Name the arrays that the result depends on. States saved for others are not taken up."""
        for leaf in jax.tree.leaves(trees):
            self._identity.update(np.ascontiguousarray(leaf).data)

    def fit(
        self,
        task: str,
        loss: Callable[[Params, Any], Array],
        params: Params,
        batches: Callable[[np.random.Generator], Iterable[Any]],
        epochs: float,
        rate: float = 0.01,
        steps: int = EPOCH,
        optimizer: Any = None,
    ) -> Trained[Params]:
        """One stage, in which `batches` gives so many `steps` an epoch. SOAP is the default."""
        checkpoint, epochs = None, self.scaled(epochs)
        if self.folder is not None:
            self._files.append(Path(self.folder, task.lower().replace(" ", "-") + ".npz"))
            checkpoint = Checkpoint(self._files[-1], self._identity.hexdigest())
        settings: Any = {
            "epochs": epochs,
            "seed": self.seed,
            "checkpoint": checkpoint,
            "task": task,
        }
        return train(loss, params, optimizer or soap(rate, epochs * steps), batches, **settings)

    def finish(self) -> None:
        for file in self._files:
            with suppress(OSError):
                file.unlink()
                file.parent.rmdir()


def generator_of_tests(seed: int, count: int) -> np.random.Generator:
    """Random numbers for `count` tests. No training has them, whatever its seed."""
    if not 1 <= count <= MOST_TESTS:
        raise InputError(f"the count must lie between 1 and {MOST_TESTS:,}, not {count}")
    return _generator(seed, _TEST_STREAM)


def _generator(seed: int, stream: int) -> np.random.Generator:
    if seed < 0:
        raise InputError(f"the seed must be 0 or more, not {seed}")
    return np.random.default_rng([seed, stream])
