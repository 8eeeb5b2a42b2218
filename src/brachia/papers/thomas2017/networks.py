"""The second half of Thomas et al. (2017): their network, and what it is compared with."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
import optax
from jax import Array

from brachia.arrays import Bools, Floats
from brachia.learning.nn.layers import Dense, mlp, new_mlp
from brachia.learning.nn.training import shuffled, train

WIDTH, HIDDEN_LAYERS, STEP, EPOCHS = 3, 3, 0.5, 20

# Chosen on other synthetic subjects than those of the default seed.
TUNED_WIDTHS, TUNED_STEPS = (16, 16), 1000
_TUNED_BATCH, _TUNED_RATE, _TUNED_DECAY, _TUNED_EPOCHS = 64, 0.01, 0.3, 10

Network = list[Dense]
Batch = tuple[np.ndarray, ...]


class Range(NamedTuple):
    """Min-max normalisation, the paper's equation 4."""

    low: Floats
    span: Floats

    @classmethod
    def of(cls, values: Floats) -> "Range":
        span = np.ptp(values, axis=0)
        return cls(values.min(axis=0), np.where(span > 0, span, 1.0))

    def normalised(self, values: Floats) -> Floats:
        return (values - self.low) / self.span

    def restored(self, values: Floats) -> Floats:
        return self.low + self.span * values


@dataclass(frozen=True, eq=False)
class Split:
    """All samples, and which to train on. Only those decide the normalisation."""

    inputs: Floats
    outputs: Floats
    training: Bools

    @property
    def output_range(self) -> Range:
        return Range.of(self.outputs[self.training])

    @property
    def counts(self) -> tuple[int, int]:
        """Of the samples for training, and of the others."""
        return int(self.training.sum()), int((~self.training).sum())

    @property
    def deviations(self) -> Floats:
        """[output]: the normalised RMS error, in training, of always predicting the mean."""
        return np.asarray(self.outputs[self.training].std(axis=0) / self.output_range.span)

    def normalised(self) -> tuple[Floats, Floats]:
        inputs = Range.of(self.inputs[self.training]).normalised(self.inputs)
        return inputs, self.output_range.normalised(self.outputs)


@dataclass(frozen=True, eq=False)
class Fit:
    split: Split
    untrained: Floats
    """[sample, output], in the outputs' own units, as `predicted` is."""
    predicted: Floats
    squares: Floats
    """[epoch + 1, training or validation, output]: the summed squares of the normalised errors."""

    @property
    def rmse(self) -> Floats:
        """Laid out as `squares`. It is NaN where there are no samples."""
        return np.sqrt(self.squares / [[count or np.nan] for count in self.split.counts])


def paper_network(
    split: Split,
    seed: int,
    *,
    averaged: bool = False,
    least_weight: float = 0.0,
    epochs: int = EPOCHS,
) -> Fit:
    """Sigmoid neurons throughout, trained a sample at a time from weights of at most 1.

    If `averaged`, the gradient is passed back as the paper's equation 8 has it.
    """
    shape = HIDDEN_LAYERS + 1, WIDTH + 1, WIDTH
    drawn = np.random.default_rng(seed).uniform(least_weight, 1.0, shape).astype(np.float32)
    layers = [Dense(jnp.asarray(each[:-1]), jnp.asarray(each[-1])) for each in drawn]
    optimizer = (
        optax.chain(optax.stateless(_averaged), optax.sgd(STEP)) if averaged else optax.sgd(STEP)
    )
    return _fit(split, _sigmoids, layers, optimizer, partial(shuffled, 1), epochs, seed)


def tuned_network(split: Split, seed: int) -> Fit:
    """The same mapping as it would be learned today: wider, linear at its end, and with AdamW."""
    sizes = split.inputs.shape[1], *TUNED_WIDTHS, split.outputs.shape[1]
    layers = new_mlp(np.random.default_rng(seed), sizes, last_gain=0.1)
    rate = optax.cosine_decay_schedule(_TUNED_RATE, TUNED_STEPS)
    optimizer = optax.adamw(rate, weight_decay=_TUNED_DECAY)
    return _fit(split, _gelus, layers, optimizer, _drawn_batches, _TUNED_EPOCHS, seed)


def informed_network(split: Split, context: Floats, seed: int) -> Fit:
    """The tuned network, with more inputs. Rare peaks are cut, or they would set the scale."""
    cut = context.clip(*np.quantile(context[split.training], [0.01, 0.99], axis=0))
    return tuned_network(replace(split, inputs=np.hstack([split.inputs, cut])), seed)


@jax.jit
def _sigmoids(layers: Network, x: Array) -> Array:
    return jax.nn.sigmoid(mlp(layers, x, jax.nn.sigmoid))


@jax.jit
def _gelus(layers: Network, x: Array) -> Array:
    """The inputs are centred, at about unit variance."""
    return mlp(layers, 4 * x - 2, jax.nn.gelu)


def _averaged(gradient: Network, _: Any) -> Network:
    """A mean over each layer's neurons, where the chain rule has a sum, divides by their number."""
    shares = float(WIDTH) ** -np.arange(len(gradient))[::-1]
    return [Dense(w * share, b * share) for (w, b), share in zip(gradient, shares, strict=True)]


def _drawn_batches(x: Floats, y: Floats) -> Callable[[np.random.Generator], Iterator[Batch]]:
    """As many steps however many samples there are."""
    shape = TUNED_STEPS // _TUNED_EPOCHS, _TUNED_BATCH
    return lambda random: ((x[rows], y[rows]) for rows in random.integers(len(x), size=shape))


def _fit(
    split: Split,
    network: Callable[[Network, Any], Array],
    layers: Network,
    optimizer: optax.GradientTransformation,
    batches: Callable[[Floats, Floats], Callable[[np.random.Generator], Iterator[Batch]]],
    epochs: int,
    seed: int,
) -> Fit:
    (x, y), training = split.normalised(), split.training

    def loss(layers: Network, batch: Batch) -> Array:
        return 0.5 * ((network(layers, batch[0]) - batch[1]) ** 2).sum(axis=1).mean()

    def predicted(layers: Network) -> Floats:
        return np.asarray(network(layers, x), float)

    def score(layers: Network) -> list[Floats]:
        squares = (predicted(layers) - y) ** 2
        return [squares[training].sum(axis=0), squares[~training].sum(axis=0)]

    examples = batches(x[training], y[training])
    trained = train(loss, layers, optimizer, examples, epochs=epochs, seed=seed, score=score)
    before, after = (split.output_range.restored(predicted(n)) for n in (layers, trained.params))
    return Fit(split, before, after, trained.scores)
