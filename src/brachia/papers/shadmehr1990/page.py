"""The counterparts of the figures of Shadmehr (1990)."""

from collections.abc import Mapping
from math import inf
from typing import Any

from brachia.learning.cerebellum.plants.plant import Attempt
from brachia.learning.plans import Plan
from brachia.model.arms import DAMPING, STIFFNESS
from brachia.papers.shadmehr1990.race import GOAL, HIDDEN, ORDERS, Curve
from brachia.report import Claim, Line, Listing, Page, Panel, Section, panels
from brachia.report.plots.series import TIME

_JOINTS = ("Shoulder", "Elbow")
_ROWS = {
    "untrained": "Before learning",
    "exp1_trial1": "Experiment 1, trial 1",
    "exp1_trial10": "Experiment 1, trial 10",
    "exp1_no_feedback": "Experiment 1, feedback removed",
    "exp2_trial1": "Experiment 2, trial 1",
    "exp2_trial10": "Experiment 2, trial 10",
    "exp3_untrained": "Experiment 3, before learning",
    "exp3_trial1": "Experiment 3, trial 1",
    "exp3_trial10": "Experiment 3, trial 10",
    "exp3_trial40": "Experiment 3, trial 40",
    "exp4_untrained": "Experiment 4, before learning",
    "exp4_trained": "Experiment 4, after 500 reaches",
}
_GAINS = {
    "Learned torque does better without the muscles' feedback": (
        "exp1_no_feedback",
        "exp1_trial10",
    ),
    "A virtual trajectory does better than learned torque": ("exp2_trial10", "exp1_trial10"),
    "A fast reach is learned": ("exp3_trial40", "exp3_untrained"),
    "Learning carries over to new reaches": ("exp4_trained", "exp4_untrained"),
}
_ERRORS = {
    "Experiment 1's errors": ("untrained", "exp1_trial1", "exp1_trial10", "exp1_no_feedback"),
    "Experiment 2's errors": ("exp2_trial1", "exp2_trial10"),
    "Experiment 4's error before learning": ("exp4_untrained",),
    "Experiment 4's error after learning": ("exp4_trained",),
}
_CLEAR_GAIN, _CLOSE = 3, 0.25


def reproduction_page(
    summary: Mapping[str, Any],
    made: Mapping[str, Attempt],
    slow: Plan,
    fast: Plan,
    curves: Mapping[str, Mapping[str, Curve]],
) -> Page:
    def angles(plan: Plan, *keys: str) -> list[Panel]:
        return [_angles(plan, made[key], _ROWS[key]) for key in keys]

    figure2 = panels(
        angles(slow, "untrained", "exp1_trial10"),
        "As the paper's Figure 2. Learned torque ends the overshoot, but the arm still lags.",
    )
    figure4 = panels(
        [_torques(slow, made[key], _ROWS[key]) for key in ("untrained", "exp1_trial10")],
        "As the paper's Figure 4. Who supplies the shoulder's torque.",
    )
    figure5 = panels(
        [_virtual(slow, made["exp2_trial10"], joint) for joint in range(len(_JOINTS))],
        "As the paper's Figure 5. The virtual trajectory leads the plan, and then brakes.",
    )
    figure6 = panels(
        angles(fast, "exp3_untrained", "exp3_trial1", "exp3_trial10", "exp3_trial40"),
        "As the paper's Figure 6. A fast reach.",
    )
    sections = [
        Section("Errors", [_errors(summary)]),
        Section("Experiment 1: learning torque", [figure2, figure4]),
        Section("Experiments 2 and 3: learning a virtual trajectory", [figure5, figure6]),
        _race(summary["backpropagation"], curves),
    ]
    lead = (
        "A CMAC learns to move a two-joint arm with spring-like muscles. We take a gain as "
        f"reproduced if it is at least {_CLEAR_GAIN}-fold, and an error if ours is within "
        f"{_CLOSE:.0%} of it or our hash seeds span it. The figures show the first hash seed."
    )
    return Page("Shadmehr (1990)", lead, (), sections, summary, _claims(summary))


def _claims(summary: Mapping[str, Any]) -> list[Claim]:
    paper, rmse, ranges = summary["paper"], summary["rmse"], summary["rmse_range"]

    def gain(statement: str, better: str, worse: str) -> Claim:
        finding = f"The error is {rmse[better]:.4f} rad, against {rmse[worse]:.4f}."
        return Claim(statement, bool(rmse[better] * _CLEAR_GAIN < rmse[worse]), finding)

    def matches(key: str) -> bool:
        least, greatest = ranges[key]
        return bool(abs(rmse[key] / paper[key] - 1) <= _CLOSE or least <= paper[key] <= greatest)

    def beside(*keys: str) -> str:
        ours, its = (", ".join(f"{errors[key]:.4f}" for key in keys) for errors in (rmse, paper))
        return f"We find {ours} rad where the paper has {its}."

    fast = beside("exp3_trial1", "exp3_trial10", "exp3_trial40")
    return [
        *(gain(statement, *keys) for statement, keys in _GAINS.items()),
        *(Claim(what, all(map(matches, keys)), beside(*keys)) for what, keys in _ERRORS.items()),
        Claim("Experiment 3's errors", None, f"Its movement is not given, so we chose one. {fast}"),
        _race_claim(summary["backpropagation"]),
    ]


def _race_claim(found: Mapping[str, Any]) -> Claim:
    """It is judged on the samples as they happen, which is how the paper's CMAC learns."""

    def cost(run: Mapping[str, Any]) -> str:
        if run["samples"] is None:
            return f"never gets there, and ends at {run['last_error']:.0%}"
        return f"takes {run['samples']:,.0f} samples and {1000 * run['seconds']:.2g} ms"

    sentences = [
        f"With the samples {order}, the CMAC {cost(runs['CMAC'])}, and back-propagation "
        f"{cost(runs['back-propagation'])}."
        for order, runs in found.items()
    ]
    cmac, network = (run["samples"] or inf for run in found[ORDERS[0]].values())
    finding = " ".join([f"The goal is an error of {GOAL:.0%} on new reaches.", *sentences])
    return Claim("A CMAC learns faster than back-propagation", cmac < network, finding)


def _race(found: Mapping[str, Any], curves: Mapping[str, Mapping[str, Curve]]) -> Section:
    rows = [
        (order, name, run["samples"], run["seconds"], run["last_error"])
        for order, runs in found.items()
        for name, run in runs.items()
    ]
    header = "Order", "Learner", "Samples to the goal", "Seconds to the goal", "Last error"
    grid = [
        Panel(
            [Line(curve.samples, curve.errors, name) for name, curve in own.items()],
            "Samples",
            "Error, as a share of the command",
            f"Samples {order}",
            log_x=True,
            log_y=True,
        )
        for order, own in curves.items()
    ]
    method = (
        "Both learn the same samples of Experiment 4, one at a time, and are tested on ten other "
        f"reaches. The network has tanh layers of {' and '.join(map(str, HIDDEN))} units "
        "and standardised inputs. Each learner has the best of four rates."
    )
    return Section("A CMAC against back-propagation", [method, Listing(header, rows), panels(grid)])


def _errors(summary: Mapping[str, Any]) -> Listing:
    paper, rmse, ranges = summary["paper"], summary["rmse"], summary["rmse_range"]
    rows = [
        (label, paper[key], rmse[key], *ranges[key], summary["rmse_learning_off"].get(key))
        for key, label in _ROWS.items()
    ]
    header = ("", "Paper", "Our median", "Least", "Greatest", "Then, with learning off")
    return Listing(
        header, rows, "RMS errors in radians over 1.5 s, and their range over hash seeds."
    )


def _angles(plan: Plan, movement: Attempt, title: str) -> Panel:
    planned = [Line(plan.times, angle, "Planned", "reference") for angle in plan.q.T]
    made = [Line(plan.times, q, joint) for joint, q in zip(_JOINTS, movement.q.T, strict=True)]
    return Panel([*planned, *made], TIME, "Angle (rad)", f"{title}: {movement.rmse:.4f} rad")


def _torques(plan: Plan, movement: Attempt, title: str) -> Panel:
    (angle, speed), (equilibrium, _, learned, _) = movement.states.T[:2], movement.controls.T
    muscles = STIFFNESS * (equilibrium - angle) - DAMPING * speed
    lines = [Line(plan.times, muscles, "Muscles"), Line(plan.times, learned, "CMAC", "thin")]
    return Panel(lines, TIME, "Torque (N·m)", title)


def _virtual(plan: Plan, movement: Attempt, joint: int) -> Panel:
    lines = [
        Line(plan.times, plan.q[:, joint], "Planned", "reference"),
        Line(plan.times, movement.controls[:, joint], "Virtual"),
    ]
    return Panel(lines, TIME, "Angle (rad)", _JOINTS[joint])
