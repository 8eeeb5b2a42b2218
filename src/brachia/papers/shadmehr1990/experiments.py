"""Runs every experiment, and writes the page."""

from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from functools import partial

import numpy as np

from brachia import progress
from brachia.analysis.simulation.threads import available_cores
from brachia.learning.cerebellum.learners.controller import Cerebellum, Scheme
from brachia.learning.cerebellum.plants.plant import Attempt
from brachia.learning.cerebellum.plants.springs import SpringPlant
from brachia.learning.plans import Plan, reach
from brachia.model.arms import planar
from brachia.papers.shadmehr1990.page import reproduction_page
from brachia.papers.shadmehr1990.race import RACE_REACHES, race
from brachia.report import REPORT
from brachia.workflow.summary import Source, Summary, check_folder, new_summary, results_folder

PAPER = {
    "untrained": 0.1146,
    "exp1_trial1": 0.0810,
    "exp1_trial10": 0.073,
    "exp1_no_feedback": 0.013,
    "exp2_trial1": 0.0704,
    "exp2_trial10": 0.0086,
    "exp3_untrained": 0.1571,
    "exp3_trial1": 0.1481,
    "exp3_trial10": 0.0312,
    "exp3_trial40": 0.0089,
    "exp4_untrained": 0.1029,
    "exp4_trained": 0.0089,
}
"""RMS errors in radians."""

OUR_CHOICES = (
    "These choices are ours, not the paper's: a control period of 2.5 ms with the command held; a "
    "look-ahead that aims at the plan 50 ms on, with its correction clipped at 15 rad/s², without "
    "which learning stalls; a learning rate of 0.7; and the hash.",
    "The paper gives the arm's lengths, and cites Uno et al. (1989) for the rest. Our masses, "
    "inertias and viscosity have not been checked against that source.",
    "Experiment 3's movement is not given. Ours is the same reach in 0.42 s, chosen to match the "
    "untrained error, so that match is no evidence.",
    "Some of Experiment 4's targets are out of reach. We draw again those within 0.12 m of the "
    "shoulder.",
)

SCORED_TIME = 1.5  # s
SLOW, FAST = 0.7, 0.42  # s
PRACTICE, TESTS = 500, 10


@dataclass(frozen=True)
class Run:
    """The four experiments, with one hash."""

    rmse: dict[str, float]
    learning_off: dict[str, float]
    """After Experiments 2 to 4. The paper's scores are of trials that also learn."""
    movements: dict[str, Attempt]
    """Those of Experiments 1 to 3, under the keys of `rmse`."""


def paper_reach(duration: float) -> Plan:
    return reach(planar(), (-0.3, 0.2), (0.1, 0.5), duration, hold=SCORED_TIME - duration)


def random_reaches(count: int, seed: int = 0) -> list[Plan]:
    """Experiment 4's: 0.25 m in any direction, in 0.5 to 1 s."""
    random, start = np.random.default_rng(seed), np.array([0.0, 0.3])
    plans: list[Plan] = []
    while len(plans) < count:
        turn, duration = random.uniform((0.0, 0.5), (2 * np.pi, 1.0))
        goal = start + 0.25 * np.array([np.cos(turn), np.sin(turn)])
        if np.hypot(*goal) >= 0.12:
            plans.append(reach(planar(), start, goal, duration, hold=SCORED_TIME - duration))
    return plans


def experiment4(plans: Sequence[Plan], seed: int) -> tuple[float, float, float]:
    """On the last ten plans: untrained; after the others, with learning off; and with it on."""
    arm, cerebellum = SpringPlant(planar()), _untrained("virtual", seed)

    def score(learning: bool) -> float:
        return float(np.mean([arm.move(cerebellum, p, learning).rmse for p in plans[-TESTS:]]))

    untrained = score(learning=False)
    for plan in plans[:-TESTS]:
        arm.move(cerebellum, plan)
    return untrained, score(learning=False), score(learning=True)


def run_experiments(plans: Sequence[Plan], seed: int) -> Run:
    arm, slow, fast = SpringPlant(planar()), paper_reach(SLOW), paper_reach(FAST)
    first, second, third = (
        _untrained("torque", seed),
        _untrained("virtual", seed),
        _untrained("virtual", seed),
    )
    made = {"untrained": arm.move(first, slow, learning=False)}

    def practise(name: str, cerebellum: Cerebellum, plan: Plan, trials: int) -> None:
        for trial in range(1, trials + 1):
            made[f"{name}_trial{trial}"] = arm.move(cerebellum, plan)

    practise("exp1", first, slow, 10)
    made["exp1_no_feedback"] = SpringPlant(planar(0.0, 0.0)).move(first, slow, learning=False)
    practise("exp2", second, slow, 10)
    made["exp3_untrained"] = arm.move(third, fast, learning=False)
    practise("exp3", third, fast, 40)
    untrained, unaided, trained = experiment4(plans, seed)

    kept = {key: made[key] for key in PAPER if key in made}
    rmse = {key: movement.rmse for key, movement in kept.items()}
    learning_off = {
        "exp2_trial10": arm.move(second, slow, learning=False).rmse,
        "exp3_trial40": arm.move(third, fast, learning=False).rmse,
        "exp4_trained": unaided,
    }
    return Run(rmse | {"exp4_untrained": untrained, "exp4_trained": trained}, learning_off, kept)


def reproduce(seeds: int) -> list[Run]:
    """One run for each hash seed, on all cores. Every run has the same random reaches."""
    plans, runs = random_reaches(PRACTICE + TESTS), []
    # The kernels are compiled here, where that is reported and can be interrupted.
    SpringPlant(planar()).move(_untrained("virtual", 0), plans[0])
    with ThreadPoolExecutor(available_cores()) as pool:
        for run in pool.map(partial(run_experiments, plans), range(seeds)):
            runs.append(run)
            progress.report("Hash seeds", len(runs) / seeds)
    return runs


def write_reproduction(folder: Source, seeds: int) -> Summary:
    check_folder(folder, "reproduce shadmehr1990")
    runs = reproduce(seeds)
    errors = {key: [run.rmse[key] for run in runs] for key in PAPER}
    rmse = {key: np.median(values) for key, values in errors.items()}
    unaided = {k: np.median([run.learning_off[k] for run in runs]) for k in runs[0].learning_off}
    curves = race(random_reaches(RACE_REACHES))
    found = Summary(
        backpropagation={
            order: {name: curve.to_goal() for name, curve in own.items()}
            for order, own in curves.items()
        },
        rmse=rmse,
        rmse_range={key: (min(values), max(values)) for key, values in errors.items()},
        rmse_learning_off=unaided,
        paper=PAPER,
        notes=[*OUR_CHOICES, *_differences(rmse, unaided)],
    )
    summary = new_summary("reproduce shadmehr1990", {}, {"seeds": seeds}, found)
    with results_folder(folder, summary) as draft:
        plans = paper_reach(SLOW), paper_reach(FAST)
        reproduction_page(summary, runs[0].movements, *plans, curves).write(draft / REPORT)
    return summary


def _untrained(scheme: Scheme, seed: int) -> Cerebellum:
    return Cerebellum(planar(), learner="paper", scheme=scheme, seed=seed)


def _differences(rmse: dict[str, np.float64], unaided: dict[str, np.float64]) -> list[str]:
    def beside(key: str) -> str:
        return f"{rmse[key]:.4f} rad against the paper's {PAPER[key]:.4f}"

    return [
        f"Experiment 4's untrained error does not reproduce: {beside('exp4_untrained')}.",
        f"Nor does the error after Experiment 2, which is lower here: {beside('exp2_trial10')}; "
        f"or after Experiment 4: {beside('exp4_trained')}.",
        "Learning during a trial acts as extra feedback. With it switched off, those two errors "
        f"are {unaided['exp2_trial10']:.4f} and {unaided['exp4_trained']:.4f} rad.",
    ]
