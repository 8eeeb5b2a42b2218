"""Trains a controller by the gradient of its loss, back through the arm and through time."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from os import PathLike
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array
from numpy.typing import ArrayLike

from brachia.analysis.motions.root import with_root_held
from brachia.arguments import converts_arguments
from brachia.arrays import Floats
from brachia.errors import AnalysisError, InputError
from brachia.learning.nn.sessions import Session
from brachia.learning.nn.signature import signature_of
from brachia.learning.policy.arms import Observer
from brachia.learning.policy.controller import Controller, Reaches, score_controller
from brachia.learning.policy.files import check_senses
from brachia.learning.policy.losses import JointLimits, Loss, usual_loss
from brachia.learning.policy.networks import Gru, Network
from brachia.learning.policy.plants import DistalTeacher, Engine, deferred_interrupt
from brachia.learning.policy.policy import Policy, Scales, closed_loop
from brachia.learning.policy.senses import USUAL_DELAY, Joints, Sense, Vision
from brachia.learning.surrogate.surrogate import Surrogate
from brachia.learning.tasks.postures import resting_states
from brachia.learning.tasks.reaching import Reaching
from brachia.learning.tasks.trials import Task, Trials, draw_trials, in_field
from brachia.model import Model
from brachia.model.hand import hand as find_hand

_DT = 0.01  # s
_TRIALS, _STEPS, _RATE = 6000, 25, 4e-3
# The epochs, and the trials in a batch. A trial of many muscles takes the engine 30 times as long.
_USUAL_WORK, _LESS_WORK, _MANY_MUSCLES = (80, 32), (24, 16), 20
_SURROGATE_RATE = 1.5e-3  # at the usual rate, an arm can lose its balance overhead for good
_STRAYING_COST = 1.0  # m a radian; more than the hand can gain
_TYPICAL_SPEED = 3.0  # 1/s, times each coordinate's spread


@dataclass(frozen=True, eq=False)
class ControllerTraining:
    controller: Controller
    losses: Floats
    """[epoch]: the mean loss over its 25 steps."""
    test: Reaches
    """On the engine, in new trials of the task."""
    notes: tuple[str, ...]


@converts_arguments
def train_controller(
    model: Model,
    surrogate: Surrogate | None = None,
    *,
    task: Task | None = None,
    senses: Sequence[Sense] | None = None,
    network: Network | None = None,
    loss: Loss | Sequence[Loss] | None = None,
    optimizer: Any = None,
    start: Controller | None = None,
    field: ArrayLike | None = None,
    delay: float | None = None,
    hand: str | None = None,
    batch: int | None = None,
    budget: float = 1.0,
    seed: int = 0,
    checkpoint: str | PathLike[str] | None = None,
) -> ControllerTraining:
    """Learn a `task` through the engine's gradients, or a `surrogate`'s, and test on the engine.

    `br.tasks` and `br.policy` have the built-in tasks, senses, networks and terms of the `loss`.
    The `optimizer` is any of Optax's. The default senses are `delay` seconds late (0.05).
    Training goes on from the controller `start`, and with a force on the hand of `field` times its
    velocity. `hand` names a marker or body. A `budget` of 1 is 2,000 steps, or 600 on a model with
    20 muscles or more, each on a `batch` of trials. An interrupted training goes on from the folder
    `checkpoint`.
    """
    if start and any(each is not None for each in (senses, network, delay)):
        raise InputError("a controller that trains on keeps its senses, delay and network")
    if senses is not None and delay is not None:
        raise InputError("the delay is that of the default senses; give each of yours its own")
    if surrogate and field is not None:
        raise InputError("a surrogate does not know the field; train through the engine")
    if batch is not None and not (isinstance(batch, int) and 1 <= batch <= _TRIALS):
        raise InputError(f"a batch has from 1 to {_TRIALS:,} trials, not {batch}")
    if senses is None:
        senses = [kind(USUAL_DELAY if delay is None else delay) for kind in (Joints, Vision)]
    check_senses(senses)
    model, notes = with_root_held(model)
    dt = surrogate.dt if surrogate else start.dt if start else _DT
    if surrogate:
        surrogate.require(model)
    if start:
        start.origin.require_names(model)
        if start.dt != dt:
            raise InputError(f"the controller's step is {start.dt:g} s, the surrogate's {dt:g} s")
    if not model.controlled:
        raise InputError(f"{model.name!r} has no muscles or actuators to control")
    hand = find_hand(model, hand or (start.hand if start else None)).name
    engine, observe = Engine(in_field(model, field, hand), dt), Observer(model, hand, dt)
    session, task = Session(budget, seed, checkpoint), task or Reaching()
    trials = draw_trials(task, model, hand, dt, session.rng, session.scaled(_TRIALS, 200))
    policy = (
        start.policy if start else _new_policy(senses, network or Gru(), observe, trials, session)
    )
    low, high = np.float64(policy.scales.low), np.float64(policy.scales.high)
    probes = session.rng.uniform(low, high, (len(trials.starts), len(model.controlled)))
    origin = signature_of(model, trials.starts, probes)
    terms = usual_loss() if loss is None else [loss] if callable(loss) else list(loss)
    epochs, usual_batch = _USUAL_WORK if len(model.muscles) < _MANY_MUSCLES else _LESS_WORK
    batch = batch or usual_batch
    if surrogate:  # an arm past its ranges learns nothing more, so straying must never pay
        terms.append(JointLimits(_STRAYING_COST))
    advance = DistalTeacher(surrogate) if surrogate else engine
    if not surrogate:  # errors, and the compiler's progress, cannot pass through JAX
        engine.run(
            trials.starts[:1], probes[:1, None], task.duration - dt, dt, np.empty((0, 0, 0)), 0
        )

    def total(weights: Any, given: tuple[Trials, Array]) -> Any:
        learner, key = replace(policy, weights=weights), jax.random.key(given[1])
        rollout = closed_loop(learner, observe, advance, given[0], key)
        return sum(term(rollout) for term in terms)

    def batches(rng: np.random.Generator) -> Iterator[tuple[Trials, Any]]:
        engine.failures.clear()
        for rows in rng.integers(len(trials.starts), size=(_STEPS, batch)):
            stop_if_pressed()
            yield trials.take(rows), np.int32(rng.integers(2**31))
        if len(engine.failures) > _STEPS:
            raise AnalysisError(f"the simulation keeps failing in training: {engine.failures[0]}")

    parts = policy.senses, policy.network, terms, optimizer, batch, field
    teacher = surrogate.network if surrogate else ()
    session.identify(np.frombuffer(repr(parts).encode(), "u1"), origin.responses, teacher)
    session.identify(policy.weights, trials)
    weights = jax.tree.map(jnp.asarray, policy.weights)
    with deferred_interrupt() as stop_if_pressed:
        schedule = epochs, _SURROGATE_RATE if surrogate else _RATE, _STEPS
        trained = session.fit("Learning to reach", total, weights, batches, *schedule, optimizer)
    policy = replace(policy, weights=jax.tree.map(np.asarray, trained.params))
    controller = Controller(policy, origin, hand)
    test = score_controller(controller, model, task=task, field=field, seed=seed)
    session.finish()
    return ControllerTraining(controller, trained.losses, test, notes)


def _new_policy(
    senses: Sequence[Sense], network: Network, observe: Observer, trials: Trials, session: Session
) -> Policy:
    """Its inputs are standardized over the trials' starts, given speeds as in a reach.

    A task may have few starts, so poses from all over the workspace are among them.
    """
    model, rng = observe.model, session.rng
    layout, others = model.layout, resting_states(model)
    states = np.r_[trials.starts[:500], others[:500]]
    q = states[:, layout.q]
    states[:, layout.v] = _TYPICAL_SPEED * rng.permutation(q - q.mean(0))
    arms = observe.first(states)
    signals = [np.asarray(sense(arms)) for sense in senses]
    for sense, each in zip(senses, signals, strict=True):
        if each.shape[:-1] != (len(states), 1):
            raise InputError(f"{sense!r:.80} must return an array [arm, time, signal]")
    hands = np.asarray(arms.hand[:, 0])
    center = [*(each.mean((0, 1)) for each in signals), hands.mean(0), [0.5]]
    spread = [*(each.std((0, 1)) for each in signals), [hands.std(0).max()] * 3, [0.5]]
    limits = [(force.min_control, force.max_control) for force in model.controlled]
    scales: Any = np.hstack(center), np.hstack(spread) + 0.01, *np.clip(limits, -1.0, 1.0).T
    weights = network.weights(rng, len(scales[0]), len(limits))
    scales = Scales(*(each.astype(np.float32) for each in scales))
    return Policy(tuple(senses), network, scales, weights, observe.dt)
