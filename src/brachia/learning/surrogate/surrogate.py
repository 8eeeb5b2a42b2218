"""A trained forward model, as its users hold it."""

import warnings
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from functools import lru_cache
from os import PathLike
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array
from numpy.typing import ArrayLike

from brachia.analysis.simulation.threads import available_cores
from brachia.arguments import converts_arguments, in_order
from brachia.arrays import Bools, Floats
from brachia.errors import InputError, ResultWarning
from brachia.formats.output import Inputs
from brachia.learning.nn import archive
from brachia.learning.nn.signature import Signature
from brachia.learning.surrogate.envelope import Envelope
from brachia.learning.surrogate.mechanics import muscles_of
from brachia.learning.surrogate.muscles import CURVE_POINTS
from brachia.learning.surrogate.parts import Network
from brachia.learning.surrogate.rollouts import roll_out
from brachia.model import Model

_KIND, _VERSION = "surrogate", 3
# Rollouts run in blocks of one of these sizes, which fit a core's cache and spare compilations.
_SMALL_BLOCK, _BLOCK = 8, 128


class _Parts(NamedTuple):
    network: Network
    origin: Signature
    envelope: Envelope


class Surrogate:
    """Predicts what `simulate_batch` gives for one model, at one time step."""

    def __init__(self, network: Network, origin: Signature, envelope: Envelope) -> None:
        self.network: Network = jax.tree.map(np.asarray, network)
        self.origin, self.envelope = origin, envelope

    def __repr__(self) -> str:
        return f"<Surrogate of {self.origin.name!r}, in steps of {self.dt:g} s>"

    @property
    def dt(self) -> float:
        return float(str(self.network.constants.dt))  # the shortest decimal of the float32

    @property
    def state_names(self) -> tuple[str, ...]:
        return self.origin.state_names

    @property
    def control_names(self) -> tuple[str, ...]:
        return self.origin.control_names

    def predict(self, u: ArrayLike, x0: ArrayLike, *, threads: int | None = None) -> Floats:
        """States ``[batch, step + 1, state]`` under controls ``u[batch, step, control]``.

        Each control is held for `dt`. `x0` is ``[batch, state]``, or one state for all. Rollouts
        that leave the states seen in training raise a `ResultWarning`, and `unfamiliar` finds them.
        Inside `jax.grad` or `jax.jit` the result is JAX's, and there is no warning.
        """
        if any(isinstance(each, jax.core.Tracer) for each in (u, x0)):
            traced: Any = _states(self.network, *self._checked(jnp.asarray(u), jnp.asarray(x0)))
            return traced.transpose(2, 0, 1)  # type: ignore[no-any-return]
        u, x0 = in_order("control", u, self.control_names), in_order("state", x0, self.state_names)
        u, x0 = self._checked(u, x0)
        if not (np.isfinite(u).all() and np.isfinite(x0).all()):
            raise InputError("the controls and initial states must be finite")
        if threads is not None and threads < 1:
            raise InputError("the number of threads must be above 0")
        states, strays = self._in_blocks(u, x0, threads or available_cores())
        if strays.any():
            lost = np.count_nonzero(~np.isfinite(states[:, -1]).all(1))
            ending = f" and {lost} end in NaN" if lost else ""
            warnings.warn(
                f"{strays.sum()} of {len(u)} rollouts leave the states seen in training{ending}, "
                f"first rollout {strays.argmax()}; unfamiliar(states) finds them",
                ResultWarning,
                stacklevel=2,
            )
        return states

    def unfamiliar(self, states: ArrayLike) -> Bools:
        """[batch]: which rollouts ``[batch, step, state]`` leave the states seen in training."""
        states = np.asarray(states, np.float32)
        if states.ndim < 2 or states.shape[-1] != len(self.state_names):
            raise InputError(
                f"the states must have shape (batch, step, {len(self.state_names)}), "
                f"not {states.shape}"
            )
        return np.asarray(~(self.envelope.excess(states.mT) <= 1).all(-1))

    def require(self, model: Model) -> None:
        """Refuse any model but the one that it was trained on."""
        self.origin.require_names(model)
        if not np.allclose(
            muscles_of(model, self.dt)[:4], self.network.muscles[:4], rtol=1e-4, atol=1e-6
        ):
            raise self.origin.refusal(model)
        self.origin.require(model)

    def save(self, path: str | PathLike[str], inputs: Inputs = ()) -> None:
        """Write one .npz file, unless it would replace one of `inputs`."""
        archive.save(
            path, _KIND, _Parts(self.network, self.origin, self.envelope), inputs, _VERSION
        )

    def export(self, path: str | PathLike[str], inputs: Inputs = ()) -> float:
        """Write `predict` as ONNX. Gives onnxruntime's largest departure from it on a trial."""
        from brachia.learning.surrogate.export import export

        return export(self, path, inputs)

    def _checked(self, u: Any, x0: Any) -> tuple[Any, Any]:
        controls, size = len(self.control_names), len(self.state_names)
        if u.ndim != 3 or u.shape[2] != controls:
            raise InputError(
                f"the controls must have shape (batch, step, {controls}), not {u.shape}"
            )
        if x0.shape not in ((size,), (1, size), (len(u), size)):
            raise InputError(
                f"the initial states must have shape {(len(u), size)}, not {x0.shape}; "
                "initial_state() makes them from poses"
            )
        return u, x0 + np.zeros((len(u), 1), np.float32)

    def _in_blocks(self, u: Floats, x0: Floats, threads: int) -> tuple[Floats, Bools]:
        states, strays = np.empty((len(u), u.shape[1] + 1, x0.shape[1])), np.empty(len(u), bool)
        size, run = _BLOCK if len(u) > 4 * _SMALL_BLOCK else _SMALL_BLOCK, _compiled(self)
        if jax.default_backend() != "cpu":
            size *= 64

        def work(first: int) -> None:
            mine = slice(first, first + size)
            block = (_filled(each[mine], size) for each in (u, x0))
            for whole, part in zip((states, strays), run(*block), strict=True):
                whole[mine] = np.asarray(part)[: len(u) - first]

        firsts = range(0, len(u), size)
        for first in firsts[:1]:  # compiles, once
            work(first)
        with ThreadPoolExecutor(threads) as pool:
            list(pool.map(work, firsts[1:]))
        states[:, 0] = x0
        return states, strays


def _filled(rows: Floats, size: int) -> np.ndarray:
    block = np.empty((size, *rows.shape[1:]), np.float32)
    block[: len(rows)], block[len(rows) :] = rows, rows[-1]
    return block


def _states(network: Network, u: Array, x0: Array) -> Array:
    """[step + 1, state, batch]"""
    start = x0.T.astype(np.float32)
    after = roll_out(network, u.transpose(1, 2, 0).astype(np.float32), start)
    return jnp.concatenate([start[None], after])


@lru_cache(maxsize=8)
def _compiled(surrogate: Surrogate) -> Callable[..., tuple[Array, Array]]:
    def run(u: Array, x0: Array) -> tuple[Array, Array]:
        states = _states(surrogate.network, u, x0)
        familiar = jax.lax.map(lambda x: surrogate.envelope.excess(x) <= 1, states).all(0)
        return states.transpose(2, 0, 1), ~familiar

    return jax.jit(run)


@converts_arguments
def load_surrogate(path: str | PathLike[str], model: Model | None = None) -> Surrogate:
    """Open a surrogate's file. If a `model` is given, it must be the one that it was trained on."""
    with archive.opened(path, _KIND, _Parts, _VERSION) as parts:
        surrogate = Surrogate(*parts)
        _check(surrogate)
    if model is not None:
        surrogate.require(model)
    return surrogate


def _check(surrogate: Surrogate) -> None:
    """That the parts fit together. JAX would take an index that is out of range without a word."""
    net = surrogate.network
    wiring, muscles, springs = net.wiring, net.muscles, net.springs
    states, controls = len(surrogate.state_names), len(surrogate.control_names)
    rows = 2 * (len(wiring.driving) + len(wiring.fibers) + len(wiring.following))
    archive.check_indices(np.r_[wiring.driving, wiring.following], states // 2)
    archive.check_indices(np.r_[wiring.activations, wiring.fibers], states, -1)
    archive.check_indices(wiring.sources, rows, -1)
    archive.check_indices(np.r_[wiring.excitations, wiring.actuators], controls)
    archive.check_indices(wiring.jumps, len(wiring.driving))
    grouped = sorted(muscle for group in net.path_groups for muscle in group.muscles)
    if grouped != list(range(len(wiring.fibers) * (net.weights is None))):
        raise ValueError("its paths do not fit its muscles")
    if not (net.weights or (muscles.activation and muscles.force_velocity)):
        raise ValueError("its muscles lack their laws")
    surrogate.origin.check()
    curves = [muscles.active_curve, muscles.passive_curve, muscles.tendon_curve]
    curves += muscles.force_velocity[-2:] if muscles.force_velocity else ()
    if springs and any(c.shape != (len(wiring.driving), CURVE_POINTS) for c in springs[2:]):
        raise ValueError("its springs' curves have the wrong shape")
    if any(curve.shape != (len(wiring.fibers), CURVE_POINTS) for curve in curves):
        raise ValueError("its muscles' curves have the wrong shape")
    if not surrogate.dt > 0:
        raise ValueError("its time step is not above zero")
    jax.eval_shape(_compiled(surrogate), np.zeros((3, 1, controls)), np.zeros((3, states)))
