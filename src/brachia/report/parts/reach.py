"""The sections on the hand's path, its measures and its repetitions."""

from collections.abc import Sequence
from math import degrees, isnan

import numpy as np

from brachia.analysis.measures.groups import PERCENT
from brachia.analysis.measures.reach import ONSET, Measures, Reach
from brachia.analysis.measures.repetitions import Repetition
from brachia.report.page import Block, Listing, Section
from brachia.report.parts.figures import in_degrees, largest
from brachia.report.plots.figure import Figure, Panel, panels
from brachia.report.plots.marks import Line
from brachia.report.plots.series import TIME, hand_paths
from brachia.report.plots.style import INK, PALETTE
from brachia.signals.markers import AXES
from brachia.signals.table import Table

MEASURES = {
    "movement_time": ("Movement time (s)", f"while the speed is over {ONSET:.0%} of its peak"),
    "peak_speed": ("Peak speed (m/s)", ""),
    "time_to_peak": ("Time to peak speed (s)", "from the onset"),
    "path_length": ("Path length (m)", "from onset to offset"),
    "straightness": ("Straightness", "distance over path length; 1 is a straight line"),
    "smoothness": ("Smoothness", "spectral arc length; −1.4 is one smooth reach, lower is rougher"),
    "speed_peaks": ("Speed peaks", "1 for one smooth reach"),
}
"""Each measure's label and meaning."""
_MOST_MOVEMENTS, _MOST_REPETITIONS, _MOST_ANGLES = 100, 12, 6


def hand_section(reach: Reach) -> Section:
    blocks: list[str | Block] = []
    if reach.hand:
        blocks.append(_hand_figure(reach.hand, reach.measures, reach.model.up))
    if not isnan(reach.measures.movement_time):
        rows = [(name, getattr(reach.measures, key), how) for key, (name, how) in MEASURES.items()]
        blocks.append(Listing(("Measure", "Whole trial", ""), rows))
        blocks += [_each_movement(reach.movements)] if len(reach.movements) > 1 else []
    elif reach.hand:
        blocks.append("The hand stayed still, so there is no movement to measure.")
    angles = {each.name for each in reach.model.coordinates if each.is_angle}
    free = {reach.model.coordinate_names[index] for index in reach.model.layout.free}
    ranges = [
        (name, round(degrees(span), 3), "°")
        if name in angles
        else (name, round(1e3 * span, 3), "mm")
        for name, span in reach.range_of_motion.items()
        if name in free
    ]
    return Section("The reach", [*blocks, Listing(("Coordinate", "Range of motion", ""), ranges)])


def repetition_section(repetitions: Sequence[Repetition], motion: Table) -> Section:
    """One repetition is the whole movement, and has no section."""
    if len(repetitions) < 2:
        return Section("", [])
    shown, some = largest(in_degrees(motion), _MOST_ANGLES), repetitions[:_MOST_REPETITIONS]
    curves = [shown.resample(np.interp(PERCENT, (0, 100), (r.start, r.end))) for r in some]

    def panel(name: str) -> Panel:
        lines = [Line(PERCENT, each[name], f"Repetition {n}") for n, each in enumerate(curves, 1)]
        y = "Angle (°)" if name in shown.angles else "Position (mm)"
        return Panel(lines, "Repetition (%)", y, name)

    header = ("", "From (s)", "To (s)", *(name for name, _ in MEASURES.values()))
    rows = [
        (n, f"{r.start:.2f}", f"{r.end:.2f}", *(getattr(r.measures, key) for key in MEASURES))
        for n, r in enumerate(repetitions[:_MOST_MOVEMENTS], 1)
    ]
    which = "Each repetition" if len(some) == len(repetitions) else f"Each of the first {len(some)}"
    figure = panels([panel(name) for name in shown.names], f"{which}, from its start to its end.")
    caption = f"The recording has {len(repetitions)} repetitions. summary.json has all."
    return Section("Repetitions", [figure, Listing(header, rows, caption)])


def _each_movement(movements: Sequence[Measures]) -> Listing:
    header = ("Onset (s)", *(name for name, _ in MEASURES.values()))
    rows = [
        (f"{each.onset:.2f}", *(getattr(each, key) for key in MEASURES))
        for each in movements[:_MOST_MOVEMENTS]
    ]
    caption = f"Between pauses, the hand makes {len(movements)} movements. summary.json has all."
    return Listing(header, rows, caption)


def _hand_figure(hand: Table, measures: Measures, up: str) -> Figure:
    level = [AXES[(AXES.index(up) + step) % 3] for step in (1, 2)]
    widest = max(level, key=lambda axis: hand[axis].max() - hand[axis].min())
    moments = [("Onset", measures.onset, INK), ("Offset", measures.offset, PALETTE[1])]
    columns = {"time": hand.time} | {name: hand[name] for name in hand.names}

    def marked(x: str, y: str) -> list[Line]:
        lines = [Line(columns[x], columns[y])]
        for name, time, colour in moments if not isnan(measures.onset) else ():
            across, along = (np.interp([time], hand.time, columns[axis]) for axis in (x, y))
            lines.append(Line(across, along, name, "points", colour))
        return lines

    def view(title: str, x: str, y: str) -> Panel:
        return hand_paths(marked(x, y), title, f"{x} (m)", f"{y} (m)")

    speed = Panel(marked("time", "speed"), TIME, "Speed (m/s)", "Speed")
    grid = [view("From the side", widest, up), view("From above", *level), speed]
    return panels(grid, "The hand's path and speed, from the filtered motion, in the model's axes.")
