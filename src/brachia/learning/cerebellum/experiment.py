"""Runs a protocol, and scores what was learned."""

from collections.abc import Sequence
from copy import deepcopy
from dataclasses import replace
from functools import cache
from math import ceil, nan
from statistics import fmean

import numpy as np

from brachia import progress
from brachia.analysis.impedance.joints import POSES_FOR_GAINS, steadying_reflex
from brachia.analysis.impedance.reflexes import (
    COCONTRACTION,
    REFLEX_DELAY,
    Reflex,
    check_cocontraction,
)
from brachia.analysis.motions.motion import motion_table
from brachia.analysis.motions.root import with_root_held
from brachia.analysis.optimal.movement import OptimalMovement
from brachia.analysis.simulation.states import states_table
from brachia.arguments import converts_arguments
from brachia.arrays import Floats
from brachia.engine.queries.hand import hand_position
from brachia.errors import AnalysisError, InputError, warn
from brachia.formats.limits import check_limit
from brachia.learning.cerebellum.learners.cmac import check_seed
from brachia.learning.cerebellum.learners.controller import Cerebellum, Noise
from brachia.learning.cerebellum.learners.interface import Learner
from brachia.learning.cerebellum.learners.two_rates import HUMAN_REFLEX
from brachia.learning.cerebellum.plants.plant import Attempt, Plant
from brachia.learning.cerebellum.plants.reflexes import ReflexPlant
from brachia.learning.cerebellum.plants.springs import SpringPlant
from brachia.learning.cerebellum.plants.world import World
from brachia.learning.cerebellum.problems import MOST_TESTS, instability, lack_of_strength
from brachia.learning.cerebellum.protocol import USUAL_TRIALS, Block, TrialSpec
from brachia.learning.cerebellum.results import KEPT_EVERY, Learning, Scores, Trial
from brachia.learning.plans import PERIOD, Plan, reaches_among
from brachia.model import ExternalLoad, Model
from brachia.signals.table import Table

MOST_KEPT_VALUES = 200_000_000

_FIELD_DELAY = 0.1  # s; instant senses would undo a field's push before it could be seen


@converts_arguments
def learn(
    model: Model,
    protocol: Plan | OptimalMovement | Block | Sequence[Block],
    trials: int | None = None,
    *,
    controller: Cerebellum | Learner | None = None,
    delay: float | None = None,
    noise: Noise | None = None,
    seed: int = 0,
) -> Learning:
    """Train a controller on blocks of trials, or on one plan for `trials` (40).

    A `Cerebellum` is copied, and a new one is made if none is given. A `Learner` of your own is
    trained in place. `delay` (s) and `noise` are those of the senses, and by default those that the
    cerebellum was last trained with. A new one has no noise, and a delay of 25 ms with Hill
    muscles. With spring-like ones it has none, or 0.1 s if the default learner meets a field.

    A free, massless root is held where the first plan starts.
    """
    blocks = _blocks(model, protocol, trials)
    model, notes = with_root_held(model, blocks[0].movements[0].q[0])
    check_seed(seed)
    controller = Cerebellum(model, seed=seed) if controller is None else controller
    if not isinstance(controller, Learner):
        raise InputError("a controller is a Cerebellum, or has the methods command and update")
    learner = deepcopy(controller) if isinstance(controller, Cerebellum) else controller
    plant = _plant(model, learner, blocks, delay, noise, seed)

    @cache
    def world(block: Block, is_catch: bool, is_channel: bool) -> World:
        return World(model, block.undisturbed() if is_catch or is_channel else block, is_channel)

    done: list[Trial] = []
    plans = dict.fromkeys(plan for block in blocks for plan in block.movements)
    notes += tuple(dict.fromkeys(note for plan in plans for note in plan.notes))
    problems = list(dict.fromkeys(problem for plan in plans for problem in plan.problems))
    random, total = np.random.default_rng(seed), sum(each.trials for each in blocks)
    fields = (world(each, False, False).viscosity for each in blocks if each.field is not None)
    first_field = next(fields, np.zeros((3, 3)))
    for block in blocks:
        usual = world(block, False, False)
        for spec in block.schedule(random):
            number, plan = len(done) + 1, block.movements[spec.movement]
            met = world(block, spec.is_catch, spec.is_channel)
            attempt = _attempt(plant, learner, plan, met, block.learning, f"trial {number}")
            done.append(_trial(number, block, spec, met, attempt, first_field))
            progress.report("Learning", number / total)
        problems += lack_of_strength(usual.loaded, block)
        if block.learning and len(done) < total and block.channel != 1:
            practised = _score(plant, learner, block.movements, usual)
            problems += instability(done[-block.trials :], practised)

    scores = _scores(plant, learner, block, usual, seed)
    problems += instability(done[-block.trials :], scores.practised, scores.untrained)
    for problem in problems:
        warn(problem)
    last = _attempt(plant, learner, plan, world(block, False, block.channel == 1))
    tables, senses = _tables(plant, plan, last), (plant.reflex, plant.lag * PERIOD)
    return Learning(model, learner, tuple(done), scores, *tables, *senses, tuple(problems), notes)


def _blocks(
    model: Model, protocol: Plan | OptimalMovement | Block | Sequence[Block], trials: int | None
) -> list[Block]:
    if isinstance(protocol, Plan | OptimalMovement):
        protocol, trials = Block(protocol, USUAL_TRIALS if trials is None else trials), None
    blocks = list(protocol) if isinstance(protocol, Sequence) else [protocol]
    if trials is not None or not (blocks and all(isinstance(each, Block) for each in blocks)):
        raise InputError("give one plan and its trials, or blocks such as Block(plans, trials)")
    count = len(model.coordinates)
    for other in {plan.q.shape[1] for each in blocks for plan in each.movements} - {count}:
        raise InputError(f"a plan has {other} coordinates, but {model.name!r} has {count}")
    rows = sum(each.trials * max(len(plan.q) for plan in each.movements) for each in blocks)
    values = rows / KEPT_EVERY * (count + len(model.controlled) + 10)
    check_limit(values, MOST_KEPT_VALUES, "numbers in the trials' trajectories")
    return blocks


def _plant(
    model: Model,
    learner: Learner,
    blocks: Sequence[Block],
    delay: float | None,
    noise: Noise | None,
    seed: int,
) -> Plant:
    """The arm with its senses and reflexes, which a cerebellum then keeps."""
    kept = learner if isinstance(learner, Cerebellum) else Cerebellum(model)
    kept.check(model)
    check_cocontraction(level := getattr(learner, "cocontraction", COCONTRACTION))
    is_new = kept is learner and kept.learner == "default" and not kept.trials
    is_late = is_new and any(block.field is not None for block in blocks)
    usual_delay = REFLEX_DELAY if model.muscles else _FIELD_DELAY * is_late
    kept.delay = next(each for each in (delay, kept.delay, usual_delay) if each is not None)
    kept.noise = noise or kept.noise
    if not model.muscles:
        return SpringPlant(model, kept.delay, kept.noise, seed)
    model.require("paths", "actuation")
    least = HUMAN_REFLEX if kept.learner == "human" else 1.0
    kept.gains = kept.gains or steadying_reflex(model, *_some_poses(blocks), level, least)[1:]
    return ReflexPlant(model, kept.delay, kept.noise, seed, Reflex(level, *kept.gains))


def _some_poses(blocks: Sequence[Block]) -> tuple[Floats, Floats]:
    """Times and poses, spread over all the plans."""
    plans = list(dict.fromkeys(plan for block in blocks for plan in block.movements))
    plans = plans[:: ceil(len(plans) / POSES_FOR_GAINS)]
    return np.hstack([p.times for p in plans]), np.vstack([p.q for p in plans])


def _attempt(
    plant: Plant,
    learner: Learner,
    plan: Plan,
    world: World,
    learning: bool = False,
    when: str = "a test with learning off",
) -> Attempt:
    try:
        return plant.move(learner, plan, learning, world)
    except (AnalysisError, InputError) as error:
        raise type(error)(f"in {when}, {error}") from None


def _trial(
    number: int, block: Block, spec: TrialSpec, world: World, attempt: Attempt, field: Floats
) -> Trial:
    plan, kept = block.movements[spec.movement], slice(None, None, KEPT_EVERY)
    q, force, times = attempt.q[kept].copy(), attempt.force[kept].copy(), plan.times[kept]
    hand, planned = hand_position(world.arm, np.stack([q, plan.q[kept]]), times)
    cursor, steps = world.cursor(plan, hand), np.gradient(planned, axis=0) @ world.plane.T
    fastest = np.hypot(*steps.T).argmax()
    (dx, dy), errors = steps[fastest], cursor - planned
    left = np.array([-dy, dx]) @ world.plane / (np.hypot(dx, dy) or 1.0)
    adaptation = nan
    if spec.is_channel:
        expected = np.gradient(hand, times, axis=0) @ field.T @ left
        adaptation = (force @ left) @ expected / (expected @ expected or nan)
    return Trial(
        number,
        block,
        *spec,
        rmse=attempt.rmse,
        hand_error=float(np.sqrt((errors**2).sum(axis=1).mean())),
        lateral_error=float(errors[fastest] @ left),
        adaptation=float(adaptation),
        lateral=errors @ left,
        q=q,
        hand=hand,
        cursor=cursor,
        planned_hand=planned,
        force=force,
        excitations=attempt.controls[kept, : len(world.arm.controlled)].copy(),
    )


def _score(plant: Plant, learner: Learner, plans: Sequence[Plan], world: World) -> float:
    return fmean(_attempt(plant, learner, plan, world).rmse for plan in plans[:MOST_TESTS])


def _scores(plant: Plant, learner: Learner, block: Block, world: World, seed: int) -> Scores:
    """New reaches are spared what is tied to the old: pushes, a divergent field, and a timed load
    that ends before they do."""
    model, plans = plant.model, block.movements
    is_human = isinstance(learner, Cerebellum) and learner.learner == "human"
    is_human |= world.has_cursor and not model.muscles
    novice = Cerebellum(model, learner="human" if is_human else "default")
    scores = _score(plant, novice, plans, world), _score(plant, learner, plans, world)
    new = reaches_among(model, plans, MOST_TESTS, seed)
    end = max(plan.times[-1] for plan in new)
    lasting = [f for f in model.forces if not isinstance(f, ExternalLoad) or f.time_range[1] >= end]
    if len(lasting) < len(model.forces):
        plant = plant.with_model(replace(model, forces=tuple(lasting)))
    spared = replace(block, pushes=(), divergent=0.0, catch=None)
    try:
        return Scores(*scores, _score(plant, learner, new, World(plant.model, spared)))
    except (ValueError, LookupError):  # a user's learner may know only the plans that it practised
        if isinstance(learner, Cerebellum):
            raise
        return Scores(*scores, nan)


def _tables(
    plant: Plant, plan: Plan, attempt: Attempt
) -> tuple[Table, Table, Table, Table, Table, Table, Table, Table]:
    model, times, virtual = plant.model, plan.times, plant.virtual_trajectory(plan, attempt)
    levels = np.add(plant.reflex.cocontraction, attempt.command.cocontraction)
    levels = np.broadcast_to(levels, (len(times), len(model.muscles))).clip(0, 1)
    return (
        motion_table(model, times, plan.q),
        motion_table(model, times, attempt.q),
        states_table(model, times, attempt.states),
        Table(times, model.control_names, attempt.controls[:, : len(model.controlled)], False),
        Table(times, ("x", "y", "z"), hand_position(model, attempt.q, times), False),
        motion_table(model, times, virtual),
        Table(times, ("x", "y", "z"), hand_position(model, virtual, times), False),
        Table(times, model.muscle_names, levels, False),
    )
