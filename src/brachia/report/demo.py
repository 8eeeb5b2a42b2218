"""The demo's page: a trial's, and then what a cerebellum and a surrogate make of its movement."""

from dataclasses import replace
from typing import TYPE_CHECKING

import numpy as np

from brachia.learning.cerebellum.results import Learning
from brachia.report.networks import predictions
from brachia.report.page import Page, Section
from brachia.report.parts import figures
from brachia.report.plots.figure import Panel, panels
from brachia.report.plots.marks import Line

if TYPE_CHECKING:
    from brachia.learning.surrogate.scoring import Score


def demo_page(trial: Page, learning: Learning, score: "Score", dt: float) -> Page:
    story = trial.with_sections(_cerebellum(learning), _surrogate(learning, score, dt))
    return replace(story, title="The built-in arm raises and lowers its forearm")


def _cerebellum(learning: Learning) -> Section:
    count, scores = len(learning.trials), learning.scores
    prose = (
        "Tracking solves the arm's equations. This controller instead shifts the thresholds of "
        f"delayed stretch reflexes, and learns from its errors. In {count} trials its error falls "
        f"from {np.degrees(scores.untrained):.1f}° to {np.degrees(scores.practised):.2f}° RMS."
    )
    curve = Line(np.arange(1, count + 1), np.degrees(learning.rmse), "")
    errors = Panel([curve], "Trial", "Joint error (° RMS)", log_y=True)
    attempt = {"Recorded": learning.plan, "Learned": learning.motion}
    return Section(
        "A cerebellum (CMAC) learns the movement",
        [
            prose,
            panels([errors], "The error of each trial.", height=200),
            figures.angle_figure(attempt, "One more attempt, with learning off."),
        ],
    )


def _surrogate(learning: Learning, score: "Score", dt: float) -> Section:
    prose = (
        "A small network learned the arm's mechanics around the poses of this movement. Given "
        "only the first state and the tracked excitations, it predicts the joint angles within "
        f"{np.degrees(score.median):.2f}° RMS."
    )
    return Section("A surrogate predicts it", [prose, predictions(learning.model, score, dt)])
