"""The page of an optimal movement, and the figures that compare several."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np

from brachia.analysis.drawing.animation import animation
from brachia.analysis.optimal.movement import OptimalMovement
from brachia.arguments import converts_arguments
from brachia.errors import InputError, listed
from brachia.report.page import Check, Listing, Page, Section
from brachia.report.parts import figures
from brachia.report.parts.scene import moving_arm
from brachia.report.plots.figure import Figure, Panel, panels
from brachia.report.plots.marks import Line
from brachia.report.plots.series import hand_paths, time_series, widest_axes
from brachia.report.plots.style import TIME
from brachia.signals.table import Table


def movement_page(
    result: OptimalMovement, summary: Mapping[str, Any], geometry: Path | None = None
) -> Page:
    model, time = result.model, result.states.time
    try:
        hand = result.hand
    except InputError:  # a model with no part that is plainly its hand
        hand = None
    free = [model.coordinate_names[index] for index in model.layout.free]
    motions = {"Recorded": result.reference, "Optimal": result.motion}
    shown = {name: table.select(free) for name, table in motions.items() if table}
    muscles = figures.actuator_figures(model, result.excitations)
    if model.muscles:
        excitations = result.excitations.select(model.muscle_names)
        tables = {"Activation": result.activations, "Excitation": excitations}
        muscles = [*figures.muscle_figures(tables, "Activation (0–1)", "The bursts"), *muscles]
    rows = [
        (name, v, result.weights[name], v * result.weights[name])
        for name, v in result.costs.items()
    ]
    sections = [
        Section("Hand", [hand_figure({"": hand})] if hand else []),
        Section("Joints", [figures.angle_figure(shown, "The free coordinates.")]),
        Section("Muscles", muscles),
        Section("Costs", [Listing(("Cost", "Value", "Weight", "Product"), rows, "In SI units.")]),
    ]
    taken = sum(figure.size for figure in Page("", sections=sections).figures)
    arm = animation(model, result.states, geometry)
    scene = moving_arm(arm, result.activations, None, hand, time.mean(), taken)
    found = f"objective {result.objective:.4g} after {result.iterations} iterations"
    check = Check(
        "Convergence",
        result.converged,
        found,
        "the goal met within the ranges, at a local minimum",
        "Allow more time or more iterations, or leave some coordinates of the goal open.",
    )
    lead = f"{np.ptp(time):g} s on the model {model.name}, minimising {listed(result.costs)}."
    return Page(
        "Optimal movement", lead, [check], [Section("The movement", [scene]), *sections], summary
    )


def hand_figure(hands: Mapping[str, Table]) -> Figure:
    """Paths and speeds, from tables with the columns x, y, z and speed."""
    x, y = ("xyz"[axis] for axis in widest_axes(hand.values[:, :3] for hand in hands.values()))
    paths = [Line(hand[x], hand[y], name) for name, hand in hands.items()]
    speeds = [Line(hand.time, hand["speed"], name) for name, hand in hands.items()]
    grid = [
        hand_paths(paths, "Path", f"{x} (m)", f"{y} (m)"),
        Panel(speeds, TIME, "Speed (m/s)", "Speed"),
    ]
    return panels(grid, "The hand, in the plane of the two axes along which it moves most.")


@converts_arguments
def compare_movements(movements: Mapping[str, OptimalMovement]) -> Page:
    """A page that lays the hand paths, speeds and activations of named movements over each other.

    They are results of `optimize`, on models with the same muscles.
    """
    if not (movements and all(isinstance(each, OptimalMovement) for each in movements.values())):
        raise InputError("give one or more results of optimize, by their names")
    if len({each.model.muscle_names for each in movements.values()}) != 1:
        raise InputError("give one or more movements, of models with the same muscles")
    names = figures.largest(next(iter(movements.values())).activations, figures.MOST_MUSCLES).names
    bursts = {name: each.activations.select(names) for name, each in movements.items()}
    muscles = [panels(time_series(bursts, "Activation (0–1)"), "The bursts.")] if names else []
    sections = [
        Section("Hand", [hand_figure({name: each.hand for name, each in movements.items()})]),
        Section("Muscles", muscles),
    ]
    problems = [f"{name}: {text}" for name, each in movements.items() for text in each.problems]
    return Page("Optimal movements", sections=sections, summary={"problems": problems})
