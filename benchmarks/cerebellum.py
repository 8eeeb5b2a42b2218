"""The cerebellar learner's accuracy and speed, each against its target.

python -m benchmarks.cerebellum [--tutorial FOLDER] [paper adaptation speed default muscles]

FOLDER holds arm26.osim and arm26_InverseKinematics.mot, from OpenSim's tutorial. Without it, the
built-in arm stands in for arm26, and the recording is left out.
"""

import argparse
import subprocess
import sys
import tempfile
import time
import warnings
from math import inf
from pathlib import Path

import numpy as np

import brachia as br
from brachia.learning.cerebellum.plants.springs import SpringPlant
from brachia.learning.plans import PERIOD
from brachia.papers.shadmehr1990 import experiments as paper
from brachia.workflow.summary import read_summary

REQUIRED = {
    "untrained": (0.106, 0.110),
    "exp1_trial1": (0.07, 0.09),
    "exp1_trial10": (0.055, 0.08),
    "exp1_no_feedback": (-inf, 0.02),
    "exp2_trial1": (-inf, 0.0704),
    "exp2_trial10": (-inf, 0.003),
    "exp3_untrained": (0.15, 0.17),
    "exp3_trial1": (-inf, 0.16),
    "exp3_trial10": (-inf, 0.0312),
    "exp3_trial40": (-inf, 0.0089),
    "exp4_untrained": (-inf, inf),
    "exp4_trained": (-inf, 0.003),
}
REACHES = [((-20, 100), (15, 40), 0.8), ((15, 40), (-25, 100), 0.7), ((-30, 30), (10, 90), 0.7)]
PLANAR = br.load_model("planar")


def show(name: str, value: float, most: float = inf, least: float = -inf) -> None:
    bounds = [f"{sign} {x:g}" for sign, x in ((">=", least), ("<=", most)) if abs(x) < inf]
    verdict = ("met" if least <= value <= most else "MISSED") if bounds else ""
    print(f"{name:<66}{value:10.3g}  {', '.join(bounds):<20}{verdict}", flush=True)


def reproduction() -> None:
    with tempfile.TemporaryDirectory() as folder:
        command = [sys.executable, "-m", "brachia", "reproduce", "shadmehr1990", "-o", folder]
        subprocess.run([*command, "--seeds", "1"], check=True, capture_output=True)  # to compile
        start = time.perf_counter()
        subprocess.run(command, check=True, capture_output=True)
        show("brachia reproduce shadmehr1990, by the clock (s)", time.perf_counter() - start, 20)
        rmse = read_summary(folder)["rmse"]
    for key, (least, most) in REQUIRED.items():
        show(f"{key} (rad)", rmse[key], most, least)


def adaptation() -> None:
    with tempfile.TemporaryDirectory() as folder:
        command = [sys.executable, "-m", "brachia", "reproduce", "adaptation", "-o", folder]
        start = time.perf_counter()
        subprocess.run(command, check=True, capture_output=True)
        show("brachia reproduce adaptation, by the clock (s)", time.perf_counter() - start, 60)
        rows = read_summary(folder)["experiments"]
    show("experiments reproduced", sum(row["reproduced"] for row in rows.values()), least=8)
    for name, row in rows.items():
        print(f"  {name}: {row['finding']}")


def two_links(q, v, torque):
    """The planar arm's accelerations, in closed form."""
    coupling = 1.1 * 0.25 * 0.15
    c, s = coupling * np.cos(q[1]), coupling * np.sin(q[1])
    a, b, d = 0.165 + 1.1 * 0.25**2 + 2 * c, 0.1 + c, 0.1
    net = torque - 0.08 * v + s * np.array([(2 * v[0] + v[1]) * v[1], -(v[0] ** 2)])
    return np.array([d * net[0] - b * net[1], a * net[1] - b * net[0]]) / (a * d - b * b)


def rough_step(q, v, command):
    """One evaluation, with the torque and acceleration held. The least that will do."""
    a = two_links(q, v, 40 * command - 2 * v)
    return q + PERIOD * (v + PERIOD / 2 * a), v + PERIOD * a


def runge_kutta_step(q, v, command):
    """Four evaluations, with the springs acting throughout the step, as in the engine."""
    dq = dv = v1 = a1 = 0.0
    for node, weight in ((0, 1 / 6), (0.5, 1 / 3), (0.5, 1 / 3), (1, 1 / 6)):
        moved, v1 = node * PERIOD * v1, v + node * PERIOD * a1
        a1 = two_links(q + moved, v1, 40 * (command - moved) - 2 * v1)
        dq, dv = dq + weight * v1, dv + weight * a1
    return q + PERIOD * dq, v + PERIOD * dv


def numpy_experiment4(plans, move) -> float:
    """The baseline: the paper's learner, vectorised over its tilings, in a Python loop over time.

    Returns the mean RMS error of the last ten reaches.
    """
    low, span = np.repeat([[-1, -20, -100], [4, 40, 200]], 2, axis=1)
    keys, tilings = np.random.default_rng(0).integers(2**40, size=7), np.arange(80)
    weights, errors, h = np.zeros((31_250, 2)), [], 0.05

    def cells(q, v, a):
        levels = ((np.concatenate([q, v, a]) - low) * (400 / span)).clip(0, 399).astype(int)
        return ((levels + tilings[:, None]) // 80 @ keys[:6] + tilings * keys[6]) % 31_250

    for plan in plans:
        phi, made = plan.q, plan.q.copy()
        q, v = phi[0], np.zeros(2)
        for step, planned in enumerate(plan.motion[:-1, 2]):
            ahead = 2 * (phi[min(step + 20, len(phi) - 1)] - q - h * v) / h**2
            desired = planned + (ahead - planned).clip(-15, 15)
            command = weights[cells(q, v, desired)].sum(axis=0) + phi[step] - q
            before, (q, v) = v, move(q, v, command)
            active = cells(q, v, (v - before) / PERIOD)
            weights[active] += 0.7 / 80 * (command - weights[active].sum(axis=0))
            made[step + 1] = q
        errors.append(np.sqrt(((made - phi) ** 2).sum(axis=1).mean()))
    return float(np.mean(errors[-paper.TESTS :]))


def compiled_experiment4(plans) -> float:
    arm, cerebellum = SpringPlant(PLANAR), br.Cerebellum(PLANAR, learner="paper")
    return float(np.mean([arm.move(cerebellum, plan).rmse for plan in plans][-paper.TESTS :]))


def timed(work, *arguments, repeats=1):
    """The least processor time, and the result."""
    times = []
    for _ in range(repeats):
        start = time.process_time()
        result = work(*arguments)
        times.append(time.process_time() - start)
    return min(times), result


def speed() -> None:
    planning, plans = timed(paper.random_reaches, paper.PRACTICE + paper.TESTS, repeats=3)
    whole, _ = timed(paper.experiment4, plans, 0, repeats=3)
    show("Experiment 4 for one seed, with its plans and tests (s)", planning + whole, 1)
    ours, error = timed(compiled_experiment4, plans, repeats=3)
    show("its 510 trials (s)", ours)
    show("  last errors (mrad)", 1000 * error)
    for name, move in (("Runge-Kutta", runge_kutta_step), ("one evaluation", rough_step)):
        theirs, error = timed(numpy_experiment4, plans, move)
        show(f"in a NumPy loop, {name} for each step (s)", theirs)
        show("  last errors (mrad)", 1000 * error)
        show("  times as long", theirs / ours, least=30)


def on_new_reaches(model, practice, tests, **senses) -> float:
    """The mean RMS error on `tests` with learning off, after one trial of each of `practice`."""
    blocks = [br.Block(practice, len(practice)), br.Block(tests, len(tests), learning=False)]
    return br.learn(model, blocks, **senses).rmse[len(practice) :].mean()


def default_learner() -> None:
    repeated = 1000 * br.learn(PLANAR, paper.paper_reach(paper.SLOW), 5000).rmse
    show("the paper's reach after 10 trials (mrad)", repeated[10], 0.5)
    show("  worst from there to trial 5,000", repeated[10:].max(), 0.5)
    plans = paper.random_reaches(5050)
    practice, tests = plans[:5000], plans[5000:]
    for count in (500, 5000):
        for noise, most in ((0, 0.8), (1, 8)):
            error = on_new_reaches(PLANAR, practice[:count], tests, noise=br.Noise(0, 0, noise))
            show(f"new reaches after {count:,}, noise {noise} rad/s² (mrad)", 1000 * error, most)


def muscles(tutorial: Path | None) -> None:
    model = br.load_model(tutorial / "arm26.osim" if tutorial else "arm")
    cases = [
        (f"{a} to {b}", br.plans.joint_reach(model, *np.radians([a, b]), duration), 1, 0.5)
        for a, b, duration in REACHES
    ]
    if tutorial:
        motion = br.read_table(tutorial / "arm26_InverseKinematics.mot")
        cases.insert(0, ("the recording", br.plans.recorded_plan(model, motion), 0.5, 0.1))
    for name, plan, after_40, after_200 in cases:
        errors = np.degrees(br.learn(model, plan, 1001).rmse)
        show(f"{name}: untrained (°)", errors[0])
        show("  after 40 trials", errors[40], after_40)
        show("  after 200", errors[200], after_200)
        show("  worst from 40 to 1,000", errors[40:].max(), 1)
    random = np.random.default_rng(0)
    poses = np.radians(random.uniform((-30, 30), (15, 100), (550, 2, 2)))
    plans = [br.plans.joint_reach(model, *ends, random.uniform(0.7, 1)) for ends in poses]
    for count in (50, 500):
        error = np.degrees(on_new_reaches(model, plans[:count], plans[500:]))
        show(f"50 unpractised reaches after {count} random ones (°)", error, 4)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*")
    parser.add_argument("--tutorial", type=Path)
    arguments = parser.parse_args()
    parts = {
        "paper": reproduction,
        "adaptation": adaptation,
        "speed": speed,
        "default": default_learner,
        "muscles": lambda: muscles(arguments.tutorial),
    }
    warnings.simplefilter("once", br.ResultWarning)
    for name in arguments.parts or parts:
        parts[name]()


if __name__ == "__main__":
    main()
