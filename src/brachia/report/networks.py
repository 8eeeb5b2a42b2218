"""The pages of a trained surrogate and of a neural controller."""

from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

import numpy as np

from brachia.arrays import Floats
from brachia.learning.checks import TEST_TITLES, prediction_checks, reach_checks
from brachia.model import Model
from brachia.report.page import Page, Section
from brachia.report.plots.figure import Figure, Panel, panels
from brachia.report.plots.marks import Heatmap, Line
from brachia.report.plots.series import TIME, hand_paths, paths_line, widest_axes
from brachia.report.plots.style import GREY, PALETTE

if TYPE_CHECKING:
    from brachia.learning.policy.controller import Reaches
    from brachia.learning.surrogate.fitting import SurrogateTraining
    from brachia.learning.surrogate.scoring import Score

_MOST_ANGLES, _MOST_MUSCLE_LINES, _SHOWN_REACHES, _REACHES_IN_DETAIL = 3, 8, 16, 3


def surrogate_page(model: Model, trained: "SurrogateTraining", summary: Mapping[str, Any]) -> Page:
    scores, dt = trained.scores, trained.surrogate.dt
    errors = {TEST_TITLES[kind]: np.degrees(score.errors) for kind, score in scores.items()}
    curves = [_learning(losses, f"The {part}") for part, losses in trained.losses.items()]
    spread = _shares(errors, "Joint-angle RMS error (°)", "Movements within it (%)")
    return Page(
        f"A surrogate of {model.name}",
        lead=f"It takes steps of {1e3 * dt:g} ms. "
        "Each test is an open-loop prediction of up to a second that it had not seen.",
        checks=prediction_checks(trained.surrogate, scores),
        sections=[
            Section(
                "Errors and training",
                [
                    panels([spread], "The test.", height=200),
                    panels(curves, "The two stages of training.", height=200),
                ],
            ),
            *(
                Section(TEST_TITLES[k], [predictions(model, score, dt)])
                for k, score in scores.items()
            ),
        ],
        summary=summary,
    )


def predictions(model: Model, score: "Score", dt: float) -> Figure:
    """True and predicted joint angles, of the movements at the median and the 95th percentile."""
    order, grid = np.argsort(score.errors), []
    titles = {order[int(0.95 * len(order))]: "95th percentile", order[len(order) // 2]: "Median"}
    sizes = sum(np.ptp(each[:, model.layout.q], axis=0) for each in score.true)
    sizes = sizes * np.array([each.is_angle for each in model.coordinates])
    shown = sorted(np.argsort(-sizes)[: min(_MOST_ANGLES, max(np.count_nonzero(sizes), 1))])
    for index, title in reversed(titles.items()):
        true, predicted = (
            np.degrees(each[index][:, model.layout.q]) for each in (score.true, score.predicted)
        )
        time = dt * np.arange(len(true))
        for i in shown:
            lines = [Line(time, true[:, i], "True", "reference")]
            lines.append(Line(time, predicted[:, i], "Predicted"))
            name = model.coordinate_names[i]
            grid.append(
                Panel(lines, TIME, "Angle (°)", f"{title}: {name}" if len(order) > 1 else name)
            )
    caption = "The joints that move most, with the surrogate's prediction."
    if len(model.coordinates) >= 3:
        caption += " Past gimbal lock, very different angles can give the same orientation."
    return panels(grid, caption, len(shown))


def controller_page(
    model: Model, reaches: "Reaches", summary: Mapping[str, Any], losses: Floats | None = None
) -> Page:
    errors = 1e3 * reaches.errors
    overall = [_shares({"": errors}, "Final hand error (mm)", "Reaches within it (%)")]
    overall += [] if losses is None else [_learning(losses, "Training")]
    paths = panels(
        [_paths(reaches), _speeds(reaches)],
        f"The first {len(errors[:_SHOWN_REACHES])} reaches.",
        height=380,
    )
    return Page(
        f"A reaching controller for {model.name}",
        lead=f"{len(errors)} reaches to targets that it had not seen, simulated on the engine.",
        checks=reach_checks(reaches),
        sections=[
            Section("Hand paths and speeds", [paths]),
            Section("Excitations", [_excitations(model, reaches)]),
            Section(
                "Errors" if losses is None else "Errors and training",
                [panels(overall, f"Each lasts {reaches.time[-1]:g} s.", height=240)],
            ),
        ],
        summary=summary,
    )


def _paths(reaches: "Reaches") -> Panel:
    """In the plane of the two axes along which the hand moves most."""
    axes = widest_axes(reaches.hand)
    hand, targets = reaches.hand[:_SHOWN_REACHES][..., axes], reaches.targets[:_SHOWN_REACHES, axes]
    lines = [
        paths_line(hand, "Hand", colour=PALETTE[0]),
        Line(hand[:, 0, 0], hand[:, 0, 1], "Start", "points", GREY),
        Line(targets[:, 0], targets[:, 1], "Target", "points", PALETTE[1]),
    ]
    return hand_paths(lines, "", *(f"{'xyz'[axis]} (m)" for axis in axes))


def _speeds(reaches: "Reaches") -> Panel:
    curves = np.stack(np.broadcast_arrays(reaches.time, reaches.speeds[:_SHOWN_REACHES]), -1)
    return Panel([paths_line(curves, "Hand", colour=PALETTE[0])], TIME, "Hand speed (m/s)")


def _excitations(model: Model, reaches: "Reaches") -> Figure:
    time, names, grid = reaches.time[:-1], model.control_names, []
    for number, controls in enumerate(reaches.controls[:_REACHES_IN_DETAIL], 1):
        if len(names) > _MOST_MUSCLE_LINES:
            grid.append(
                Panel(
                    [Heatmap(time, names, controls, "Excitation", 1.0)],
                    TIME,
                    "",
                    f"Reach {number}",
                )
            )
        else:
            lines = [Line(time, each, name) for name, each in zip(names, controls.T, strict=True)]
            grid.append(Panel(lines, TIME, "Excitation", f"Reach {number}", y_range=(0, 1)))
    return panels(grid, "The first reaches.", 1 if len(names) > _MOST_MUSCLE_LINES else None)


def _shares(errors: Mapping[str, Floats], x: str, y: str) -> Panel:
    lines = [
        Line(
            np.sort(each),
            np.linspace(0, 100, len(each) + 1)[1:],
            name,
            "solid" if len(each) > 9 else "joined",
        )
        for name, each in errors.items()
    ]
    return Panel(lines, x, y, "Test errors", log_x=True, y_range=(0, 102))


def _learning(losses: Floats, title: str) -> Panel:
    line = Line(
        np.arange(len(losses)) + 1,
        losses,
        style="solid" if len(losses) > 9 else "joined",
        colour=PALETTE[0],
    )
    return Panel([line], "Epoch", "Loss", title, log_y=True)
