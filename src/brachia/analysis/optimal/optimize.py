"""Optimal control: the excitations that meet a goal at the least cost."""

from collections.abc import Mapping

import numpy as np
from numpy.typing import ArrayLike

from brachia.analysis.motions.motion import DEFAULT_LOWPASS, Lowpass
from brachia.analysis.motions.poles import pose_errors
from brachia.analysis.optimal.costs import Costs, as_costs
from brachia.analysis.optimal.goals import in_words
from brachia.analysis.optimal.movement import OptimalMovement
from brachia.analysis.optimal.objective import Objective
from brachia.analysis.optimal.places import Place
from brachia.analysis.optimal.solver import Solution, Solver
from brachia.analysis.optimal.tasks import Problem, Reach, following, reaching
from brachia.analysis.simulation.schedule import Schedule
from brachia.analysis.simulation.states import states_table
from brachia.arguments import converts_arguments
from brachia.errors import InputError, warn
from brachia.model import Model
from brachia.signals.table import Table

DURATION, HOLD = 0.6, 0.1  # s
MOST_ITERATIONS = 150
_NOTED_SHARE = 0.2
_LOST = 10.0  # tolerances, RMS; a motion that is missed by more was not followed


@converts_arguments
def optimize(
    model: Model,
    start: Place | None = None,
    goal: Place | None = None,
    duration: float = DURATION,
    *,
    joints: bool = False,
    via: Mapping[float, Place] | None = None,
    hold: float | None = None,
    initial: ArrayLike | None = None,
    motion: Table | None = None,
    span: tuple[float | None, float | None] = (None, None),
    lowpass: Lowpass = DEFAULT_LOWPASS,
    cost: Costs = "effort",
    hand: str | None = None,
    dt: float | None = None,
    max_iterations: int = MOST_ITERATIONS,
) -> OptimalMovement:
    """The excitations that take the arm from `start` to rest at `goal`, or along a `motion`.

    A place is the hand's position in metres, or with `joints` a pose in radians. A dict of
    coordinates is always a pose, and leaves the others to the optimizer, or in `start` at their
    defaults. The arm starts at rest, held with the least effort, or else in the state `initial`.
    It passes each place of `via` at its time, arrives after `duration`, and stays for `hold`
    seconds. That is by default 0.1 s for costs of smoothness and variance, and otherwise none.

    A `motion` is a table of joint angles. It is low-passed at `lowpass`, and followed over `span`.

    `cost` is a name, such as "effort" or "hand-jerk", a dict of names and weights, one of
    `brachia.costs`, a function for `brachia.costs.Custom`, or a list of those. Excitations are
    held for steps of at most `dt` seconds: by default 0.02 s, or less for a short movement.
    """
    model.require("paths", "actuation")
    if not (costs := as_costs(cost)) or not max_iterations >= 1:
        raise InputError("there must be a cost, and at least one iteration")
    if motion is not None:
        if any(each is not None for each in (start, goal, via, hold, initial)):
            raise InputError("give either a motion, or a start and a goal, and not both")
        problem = following(model, motion, lowpass, span, dt, hand)
    elif goal is None or (start is not None and initial is not None):
        raise InputError(
            "give a motion, or a goal with at most one of a start and an initial state"
        )
    else:
        hold = HOLD * any(each.needs_hold for each in costs) if hold is None else hold
        reach = Reach(start, goal, duration, hold, via or {}, joints, hand, initial, dt)
        problem = reaching(model, reach)

    objective = Objective(problem.plant, problem.task, costs, problem.guess)
    movement = _movement(problem, objective, Solver(objective, problem.guess).solve(max_iterations))
    for each in movement.problems:
        warn(each)
    return movement


def _movement(problem: Problem, objective: Objective, solution: Solution) -> OptimalMovement:
    plant, iterate, model = problem.plant, solution.iterate, problem.plant.model
    steps = plant.steps - problem.run_out
    values = [term.value(iterate, steps) for term in objective.costs]
    notes = problem.notes
    if (share := objective.added_share(iterate)) > _NOTED_SHARE:
        notes += (
            f"The effort that was added to settle the muscles' shares is {share:.0%} of the "
            "objective, so it has shaped the movement. To choose its weight, give it as a cost.",
        )
    if problem.run_out:
        plant, iterate = plant.first(steps), iterate.first(steps)
        problem, solution = problem._replace(plant=plant), solution._replace(iterate=iterate)
    assert iterate.rows is not None
    held = np.pad(
        iterate.controls.repeat(plant.rows_per_step, axis=0), ((0, 0), (0, model.layout.nq))
    )
    names = [term.cost.name for term in objective.costs]
    names = [
        f"{name} {names[:i].count(name) + 1}" if name in names[:i] else name
        for i, name in enumerate(names)
    ]
    weights = {name: float(term.weight) for name, term in zip(names, objective.costs, strict=True)}
    return OptimalMovement(
        model=model,
        excitations=Schedule(plant.times, held, held).table(model),
        states=states_table(model, plant.times, iterate.rows),
        dt=plant.dt,
        costs={name: value / weights[name] for name, value in zip(names, values, strict=True)},
        weights=weights,
        iterations=solution.iterations,
        problems=(*problem.doubts, *_problems(objective, solution, problem.reference)),
        notes=notes,
        reference=problem.reference,
        _problem=problem,
        _iterate=iterate,
    )


def _problems(objective: Objective, solution: Solution, reference: Table | None) -> list[str]:
    model, problems = objective.plant.model, []
    if solution.miss.size > 1.0:
        problems.append(
            f"The goal was not met: {solution.miss.words}."
            + " The muscles may be too weak, or the time too short." * (solution.ending == "goal")
        )
    if reference is not None and solution.iterate.rows is not None:
        q = solution.iterate.rows[:, model.layout.q]
        errors = pose_errors(model, reference.time, q, reference.values)[:, model.layout.free]
        errors = np.sqrt(np.mean(errors**2, axis=0))
        for free in np.flatnonzero(errors > _LOST * objective.tolerances):
            error = in_words(model, int(free), errors[free])
            problems.append(
                f"The motion was not followed: {model.coordinate_names[model.layout.free[free]]} "
                f"is off by {error} RMS. The muscles may be too weak for it."
            )
    promise = f"a further step promises to save {solution.promise:.1%} of the cost"
    if solution.ending == "iterations":
        problems.append(
            f"The optimizer stopped at its limit of {solution.iterations} iterations: {promise}."
        )
    elif solution.ending == "stall":
        problems.append(
            f"The optimizer stalled: {promise}, but none does. A kink or jump in a muscle's path "
            "can cause this; `brachia check` lists the jumps."
        )
    return problems
