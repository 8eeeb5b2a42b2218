"""A controller's file. It names its senses and network, and holds no code."""

import json
from collections.abc import Sequence
from dataclasses import asdict
from os import PathLike
from typing import Any, NamedTuple

import jax
import numpy as np
from jax import Array

from brachia.errors import InputError
from brachia.formats.archives import read_archive
from brachia.formats.output import Inputs
from brachia.learning.nn import archive
from brachia.learning.nn.signature import Signature
from brachia.learning.policy.networks import Gru, GruWeights, Network
from brachia.learning.policy.policy import Policy, Scales
from brachia.learning.policy.senses import LONGEST_DELAY, Joints, Muscles, Sense, States, Vision

_KIND, _VERSION = "controller", 3
_BUILT_IN = {each.__name__: each for each in (Gru, Joints, Muscles, States, Vision)}


class _Saved(NamedTuple):
    senses: tuple[str, ...]
    """Each is JSON, as is the network: a class's name, and a built-in one's fields."""
    network: str
    scales: Scales
    weights: list[Array]
    origin: Signature
    hand: str
    dt: float


class _EarlyPolicy(NamedTuple):
    sensed: Array
    lags: Array
    center: Array
    spread: Array
    low: Array
    high: Array
    weights: GruWeights


class _Early(NamedTuple):
    """Versions 1 and 2, which sense some states and have no go cue."""

    policy: _EarlyPolicy
    origin: Signature
    hand: str
    dt: float


def save_policy(
    path: str | PathLike[str], policy: Policy, origin: Signature, hand: str, inputs: Inputs
) -> None:
    parts = tuple(map(_described, policy.senses)), _described(policy.network)
    saved = _Saved(*parts, policy.scales, jax.tree.leaves(policy.weights), origin, hand, policy.dt)
    archive.save(path, _KIND, saved, inputs, _VERSION)


def load_policy(
    path: str | PathLike[str], senses: Sequence[Sense] | None, network: Network | None
) -> tuple[Policy, Signature, str]:
    with read_archive(path, _KIND, _VERSION, archive.MOST_BYTES) as file:
        form = _Saved if file.value("version", int) == _VERSION else _Early
    with archive.opened(path, _KIND, form, _VERSION) as found:
        saved: Any = _migrated(found) if isinstance(found, _Early) else found
        saved.origin.check()
        center, spread, low, high = saved.scales
        controls = len(saved.origin.control_names)
        fits = center.shape == spread.shape and low.shape == high.shape == (controls,)
        if not (fits and (spread > 0).all() and 1e-4 <= saved.dt <= 1):
            raise ValueError("its controls or its time step do not fit its model")
        network = network or _rebuilt(saved.network, "network")
        senses = [_rebuilt(each, "senses") for each in saved.senses] if senses is None else senses
        check_senses(senses)
        _check_order(senses, saved.senses)
        like = jax.eval_shape(
            lambda: network.weights(np.random.default_rng(0), len(center), controls)
        )
        leaves, tree = jax.tree.flatten(like)
        if [each.shape for each in leaves] != [each.shape for each in saved.weights]:
            raise InputError(f"its weights do not fit the network {network!r:.80}")
        weights = jax.tree.unflatten(tree, saved.weights)
    return Policy(tuple(senses), network, saved.scales, weights, saved.dt), saved.origin, saved.hand


def check_senses(senses: Sequence[Sense]) -> None:
    for sense in senses if isinstance(senses, Sequence) else [None]:
        is_sense = callable(sense) and hasattr(sense, "delay") and hasattr(sense, "noise")
        if sense is None or isinstance(sense, type) or not is_sense:
            raise InputError(
                f"give a list of senses, like [br.policy.Vision()], not {senses!r:.80}"
            )
        if not 0 <= sense.delay <= LONGEST_DELAY:
            raise InputError(
                f"the delay must lie between 0 and {LONGEST_DELAY:g} s, not {sense.delay:g} s"
            )
        if not 0 <= sense.noise < np.inf:
            raise InputError(f"a sense's noise must be 0 or more, not {sense.noise:g}")


def _check_order(senses: Sequence[Sense], descriptions: Sequence[str]) -> None:
    """In another order their signals would still fit, but reach the wrong inputs."""
    given = [type(sense).__name__ for sense in senses]
    trained = [json.loads(each)[0] for each in descriptions]
    if given != trained and sorted(given) == sorted(trained):
        raise InputError(f"its senses were in this order: {', '.join(trained)}")


def _described(part: Any) -> str:
    fields = asdict(part) if type(part) in _BUILT_IN.values() else None
    return json.dumps([type(part).__name__, fields], default=lambda array: array.tolist())


def _rebuilt(description: str, keyword: str) -> Any:
    name, fields = json.loads(description)
    if fields is None:
        raise InputError(f"it has your own {name:.40}, so give load_controller its {keyword}=")
    return _BUILT_IN[name](**fields)


def _migrated(early: _Early) -> _Saved:
    """The go cue becomes an input of no weight."""
    sensed, lags, center, spread, low, high, weights = early.policy
    archive.check_indices(sensed, len(early.origin.state_names))
    padded: Any = np.pad(weights.senses.weight, ((0, 1), (0, 0)))
    first = weights.senses._replace(weight=padded)
    scales: Any = np.pad(center, (0, 1)), np.pad(spread, (0, 1), constant_values=1), low, high
    return _Saved(
        (_described(States(tuple(sensed.tolist()), round(len(lags) * early.dt, 9))),),
        _described(Gru(len(weights.first_memory.bias), len(first.bias))),
        Scales(*scales),
        jax.tree.leaves(weights._replace(senses=first)),
        *early[1:],
    )
