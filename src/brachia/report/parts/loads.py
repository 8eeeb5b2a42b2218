"""The figures of joint reactions, and of what the muscles' fibres do."""

from collections.abc import Sequence

import numpy as np

from brachia.analysis.muscle_states import MuscleStates
from brachia.report.page import Listing
from brachia.report.parts.figures import MOST_MUSCLES, signal_figure
from brachia.report.plots.figure import Figure, Panel, panels
from brachia.report.plots.marks import Line
from brachia.report.plots.series import TIME
from brachia.report.plots.style import INK
from brachia.signals.table import Table

_KINDS = {"f": ("force", "Force (N)"), "m": ("moment", "Moment (N·m)")}


def reaction_figure(loads: Table, kind: str = "f", how: str = "") -> Figure:
    """The forces, or with `kind` "m" the moments, in a table of `joint_reactions`."""
    (word, y), joints = _KINDS[kind], [name.removesuffix("_fx") for name in loads.names[::6]]
    vectors = {j: loads.select([f"{j}_{kind}{axis}" for axis in "xyz"]).values for j in joints}
    sizes = {joint: np.linalg.norm(vector, axis=1) for joint, vector in vectors.items()}
    shown = sorted(joints, key=lambda joint: -sizes[joint].max())[:MOST_MUSCLES]

    def panel(joint: str) -> Panel:
        parts = zip(vectors[joint].T, "xyz", strict=True)
        lines = [Line(loads.time, part, axis, "thin") for part, axis in parts]
        return Panel([*lines, Line(loads.time, sizes[joint], "Size", colour=INK)], TIME, y, joint)

    caption = f"The {word} that passes through each joint{how}."
    if len(joints) > len(shown):
        caption += f" These are the {len(shown)} largest of {len(joints)}."
    return panels([panel(joint) for joint in joints if joint in shown], caption)


def fiber_figures(states: MuscleStates) -> Sequence[Figure]:
    if not states.power.names:
        return []
    power = "The power that each muscle gives the skeleton. It is negative while the muscle brakes."
    return [
        signal_figure(states.fiber_length, "Length (mm)", "The lengths of the fibres.", 1000),
        signal_figure(states.power, "Power (W)", power),
    ]


def muscle_listing(states: MuscleStates) -> Listing:
    columns = {
        "Peak activation": states.activation.values.max(axis=0),
        "Peak force (N)": states.force.values.max(axis=0),
        "Peak passive force (N)": states.passive_force.values.max(axis=0),
        "Shortest fibre (mm)": 1000 * states.fiber_length.values.min(axis=0),
        "Longest fibre (mm)": 1000 * states.fiber_length.values.max(axis=0),
        "Net work (J)": states.work.values[-1],
    }
    rows = zip(states.force.names, *np.round([*columns.values()], 6).tolist(), strict=True)
    return Listing(("Muscle", *columns), list(rows))
