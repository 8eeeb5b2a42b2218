"""The figures of the glenohumeral force, and of the agreement with EMG."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from brachia.analysis.sharing.glenoid import ShoulderLoad
from brachia.report.page import Listing, Section
from brachia.report.plots.figure import Panel, panels
from brachia.report.plots.marks import Line
from brachia.report.plots.series import TIME


def socket_section(load: ShoulderLoad | None) -> Section:
    if load is None:
        return Section("", [])
    limits, ends = load.limits, load.time[[0, -1]]
    force = [Line(load.time, load.force, "Joint force")]
    if np.isfinite(limits.max_force):
        force.append(Line(ends, [limits.max_force] * 2, "Limit", "dashed"))
    top = 1.08 * max(np.max(line.y) for line in force)
    grid = [Panel(force, TIME, "Force (N)", limits.joint, y_range=(0.0, top))]
    caption = "The force of the humeral head on its socket."
    if limits.glenoid:
        turn = np.linspace(0, 2 * np.pi, 73)
        rim = np.degrees(limits.glenoid.angle) * np.array([np.cos(turn), np.sin(turn)])
        across, up = np.degrees(load.direction.T)
        path = [Line(across, up, "Joint force"), Line(rim[0], rim[1], "Limit", "dashed")]
        grid.append(Panel(path, "Across (°)", "Up (°)", "Its path over the socket", equal=True))
        caption += " Its direction is measured from the socket's axis, and the circle is the rim."
    return Section("The shoulder's socket", [panels(grid, caption, height=280)])


def emg_listing(channels: Mapping[str, Mapping[str, Any]]) -> Listing:
    """`channels` is the summary's "emg"."""
    columns = {"error": "Mean error", "correlation": "Correlation"}
    if any(found["left_out_error"] is not None for found in channels.values()):
        columns["left_out_error"] = "Mean error when left out"
    rows = [
        [name, ", ".join(found["muscles"]), *(found[key] for key in columns)]
        for name, found in channels.items()
    ]
    caption = "Each envelope against the mean activation of its muscles."
    if "left_out_error" in columns:
        caption += (
            " The muscles were made to follow these channels, so the test of the method is the "
            "last column, in which each is predicted while only the others are followed."
        )
    return Listing(["Channel", "Muscles", *columns.values()], rows, caption)
