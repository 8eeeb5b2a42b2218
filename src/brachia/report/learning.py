"""The page of a learning experiment: what it was, its curves and paths, and the last movement."""

from collections.abc import Iterator, Mapping, Sequence
from itertools import groupby, pairwise
from math import degrees
from typing import Any

import numpy as np

from brachia.arrays import Ints
from brachia.learning.cerebellum.learners.controller import Cerebellum
from brachia.learning.cerebellum.protocol import Block
from brachia.learning.cerebellum.results import Learning, Trial
from brachia.report.page import Check, Listing, Page, Section
from brachia.report.parts import figures
from brachia.report.plots.figure import Figure, Panel, panels
from brachia.report.plots.marks import Line
from brachia.report.plots.series import TIME, hand_paths, paths_line, widest_axes
from brachia.report.plots.style import INK, PALETTE
from brachia.report.stiffness import stiffness_figures
from brachia.signals.table import Table

_MOST_PATHS = 16

Blocks = Sequence[Sequence[Trial]]


def learning_page(result: Learning, summary: Mapping[str, Any]) -> Page:
    blocks = [list(trials) for _, trials in groupby(result.trials, lambda trial: trial.block)]
    caption = "One more attempt at the last trial's movement, with learning off."
    angles = _angles(result, "Made", result.motion, caption)
    sections = [
        Section("The experiment", [_block_table(blocks), *_after_effect_sentence(blocks)]),
        Section("Learning curves", [_curves(blocks)]),
        Section("Hand paths", [_paths(blocks)]),
        Section("The learned movement", [angles, *_excitations(result)]),
        Section("Its virtual trajectory", _virtual(result)),
        Section("Its stiffness", _stiffness(result)),
    ]
    return Page("Learning to move", _lead(result), _checks(result), sections, summary)


def path_panel(title: str, trials: Sequence[Trial], axes: Ints | None = None) -> Panel:
    """By default in the x-y plane."""
    shown = np.arange(2) if axes is None else axes

    def line(path: str, name: str, **looks: Any) -> Line:
        return paths_line([getattr(trial, path)[:, shown] for trial in trials], name, **looks)

    lines = [line("planned_hand", "Planned", style="reference")]
    lines.append(line("hand", "Hand", colour=PALETTE[0]))
    if not np.array_equal(trials[0].cursor, trials[0].hand):
        lines.append(line("cursor", "Cursor", colour=PALETTE[1]))
    return hand_paths(lines, title, *(f"{'xyz'[axis]} (m)" for axis in shown))


def virtual_panels(result: Learning) -> list[Panel]:
    """The path and the speed of the hand, and of its place on the virtual trajectory."""
    times, virtual = result.motion.time, result.virtual_hand.values
    made = result.hand.values
    axes, paths = widest_axes([made, virtual]), {"Hand": made, "Virtual": virtual}
    lines = [paths_line([path[:, axes]], name) for name, path in paths.items()]
    speeds = [
        Line(times, np.linalg.norm(np.gradient(path, times, axis=0), axis=1), name)
        for name, path in paths.items()
    ]
    labels = (f"{'xyz'[axis]} (m)" for axis in axes)
    return [hand_paths(lines, "", *labels), Panel(speeds, TIME, "Speed (m/s)")]


def _lead(result: Learning) -> str:
    learner, count = result.controller, len({trial.plan for trial in result.trials})
    who = type(learner).__name__
    if isinstance(learner, Cerebellum):
        who = f"the {learner.learner} learner at a rate of {learner.rate:g}"
    what = "one movement" if count == 1 else f"{count:,} movements"
    return (
        f"The model {result.model.name} practised {what} for {len(result.trials):,} trials, "
        f"under {who}, with senses that are {1000 * result.delay:g} ms late."
    )


def _conditions(block: Block) -> Iterator[str]:
    for matrix, kind, unit in (
        (block.field, "viscous", "N·s/m"),
        (block.elastic, "elastic", "N/m"),
    ):
        if matrix is not None:
            rows = np.asarray(matrix, float)
            if len(rows) == 2 and rows[1, 0] and not (rows + rows.T).any():
                side = "left" if rows[1, 0] > 0 else "right"
                yield f"a curl field of {abs(rows[1, 0]):g} {unit} to the {side}"
            else:
                yield f"the {kind} field {rows.tolist()} {unit}"
    phrases = {
        f"a divergent field of {block.divergent:g} N/m": block.divergent,
        f"a load of {block.load:g} kg": block.load,
        f"the cursor turned by {degrees(block.rotation):g}°": block.rotation,
        f"the cursor scaled by {block.cursor_gain:g}": block.cursor_gain != 1,
        "timed pushes": block.pushes,
        "a force function": block.force,
        f"motor noise of {100 * block.motor_noise:g}%": block.motor_noise,
        "no feedback": not block.feedback,
        "learning off": not block.learning,
    }
    yield from (phrase for phrase, applies in phrases.items() if applies)


def _block_table(blocks: Blocks) -> Listing:
    header = "Block", "Conditions", "Trials", "Catch", "Channel", "First (mm)", "Last (mm)"
    rows = []
    for trials in blocks:
        block, errors = trials[0].block, [1000 * t.hand_error for t in _usual(trials) or trials]
        counts = len(trials), sum(t.is_catch for t in trials), sum(t.is_channel for t in trials)
        conditions = ", ".join(_conditions(block)) or "undisturbed"
        rows.append((block.name, conditions, *counts, errors[0], errors[-1]))
    caption = (
        "Catch trials take the perturbation away, and channels hold the hand to its line. The last "
        "two columns are the hand's RMS distance from its plan, in the first and last other trial."
    )
    return Listing(header, rows, caption)


def _usual(trials: Sequence[Trial]) -> list[Trial]:
    return [trial for trial in trials if not (trial.is_catch or trial.is_channel)]


def _after_effects(blocks: Blocks) -> list[Trial]:
    """Each movement's first attempt after a perturbation has ended."""
    return [
        trial
        for before, block in pairwise(blocks)
        if before[0].block.perturbations and not block[0].block.perturbations
        for trial in _last_of_each(_usual(block)[::-1])
    ]


def _after_effect_sentence(blocks: Blocks) -> list[str]:
    def aside(trials: Sequence[Trial]) -> str:
        mean = 1000 * np.mean([trial.lateral_error for trial in trials])
        return f"{abs(mean):.1f} mm to the {'left' if mean > 0 else 'right'}"

    pushed = next((_usual(b) for b in blocks if any(t.is_perturbed for t in b)), [])
    catches = [trial for block in blocks for trial in block if trial.is_catch]
    stages = {
        "when first perturbed": _last_of_each(pushed[::-1]),
        "at the end of that block": _last_of_each(pushed),
        "in the last catch trials": _last_of_each(catches),
        "as the after-effect": _after_effects(blocks),
    }
    found = [f"{aside(trials)} {when}" for when, trials in stages.items() if trials]
    return [f"At peak speed the hand is, on average, {'; '.join(found)}."] if found else []


def _checks(result: Learning) -> list[Check]:
    untrained, practised, new = (f"{degrees(e):.3g}° RMS" for e in vars(result.scores).values())
    return [
        Check(
            "Practised movements, learning off",
            not result.problems,
            practised,
            f"steady, and within the arm's strength; untrained, it is {untrained}",
            "Try slower or smaller movements, a lighter load or field, or a shorter delay.",
        ),
        Check("Unpractised reaches, learning off", None, new),
    ]


def _curves(blocks: Blocks) -> Figure:
    trials = [trial for block in blocks for trial in block]
    marked = {
        ("Catch trials", INK): [trial for trial in trials if trial.is_catch],
        ("After-effect", PALETTE[3]): _after_effects(blocks),
    }

    def line(trials: Sequence[Trial], measure: str, factor: float, name: str, **looks: Any) -> Line:
        values = [factor * getattr(trial, measure) for trial in trials]
        return Line([trial.number for trial in trials], values, name, **looks)

    def lines(measure: str, factor: float) -> list[Line]:
        usual = [
            line(own, measure, factor, own[0].block.name) for own in map(_usual, blocks) if own
        ]
        return usual + [
            line(own, measure, factor, name, style="points", colour=colour)
            for (name, colour), own in marked.items()
            if own
        ]

    grid = [
        Panel(lines("rmse", degrees(1)), "Trial", "Joint error (° RMS)", log_y=True),
        Panel(lines("lateral_error", 1000), "Trial", "Lateral error (mm)"),
    ]
    if probes := [trial for trial in trials if np.isfinite(trial.adaptation)]:
        curve = line(probes, "adaptation", 1, "Channels", style="points", colour=PALETTE[4])
        grid.append(Panel([curve], "Trial", "Share of the field compensated"))
    caption = "The lateral error is how far the hand is to the left of its plan at peak speed."
    return panels(grid, caption, height=240)


def _paths(blocks: Blocks) -> Figure:
    axes, after = (
        widest_axes([t.hand for block in blocks for t in block]),
        set(_after_effects(blocks)),
    )
    grid = []
    for block in blocks[-4:]:
        usual, catches = _usual(block), [trial for trial in block if trial.is_catch]
        first = "after-effect" if usual and usual[0] in after else "first"
        for title, trials in ((first, usual[::-1]), ("last", usual), ("catch trials", catches)):
            if shown := _last_of_each(trials)[-_MOST_PATHS:]:
                grid.append(path_panel(f"{block[0].block.name}: {title}", shown, axes))
    grid = grid or [path_panel("channels", blocks[-1][-_MOST_PATHS:], axes)]
    return panels(grid, "Each movement's first and last attempt in a block.")


def _last_of_each(trials: Sequence[Trial]) -> list[Trial]:
    return list({trial.movement: trial for trial in trials}.values())


def _angles(result: Learning, name: str, motion: Table, caption: str) -> Figure:
    """Of the free coordinates."""
    free = [result.model.coordinate_names[index] for index in result.model.layout.free]
    return figures.angle_figure({"Planned": result.plan.select(free), name: motion}, caption)


def _excitations(result: Learning) -> list[Figure]:
    excitations = {"": result.controls.select(result.model.muscle_names)}
    return figures.muscle_figures(excitations, "Excitation (0–1)", "What the reflexes sent")


def _virtual(result: Learning) -> list[Figure]:
    caption = "The pose at which each moment's command would leave the muscles at rest."
    joints = _angles(result, "Virtual", result.virtual, caption)
    return [joints, panels(virtual_panels(result), "The hand at those poses.")]


def _stiffness(result: Learning) -> list[Figure]:
    if not result.model.muscles:
        return stiffness_figures({"": result.stiffness()})
    return stiffness_figures(
        {"With reflexes": result.stiffness(), "Without": result.stiffness(False)}
    )
