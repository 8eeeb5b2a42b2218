"""The figures of a movement, which a trial's page and each result's `plot` share."""

from collections.abc import Collection, Mapping
from dataclasses import replace

import numpy as np

from brachia.analysis.verdict.reserves import reserve_names
from brachia.model import Model
from brachia.report.plots.figure import Figure, Panel, panels
from brachia.report.plots.marks import Heatmap, Line, Style
from brachia.report.plots.series import TIME, time_series
from brachia.report.plots.style import PALETTE
from brachia.signals.emg import Emg
from brachia.signals.table import Table

MOST_MUSCLES = 12
MOST_COORDINATES = 36
"""That get a panel each."""
_LEAST_SPAN = 0.5  # degrees or mm; a joint that moves less is drawn as still, not magnified
_LEAST_LEVEL = 0.2  # of excitation; likewise, an idle muscle is drawn as idle


def in_degrees(motion: Table) -> Table:
    """With its angles in degrees, and its other columns in millimetres."""
    factors = [180 / np.pi if name in motion.angles else 1000.0 for name in motion.names]
    return replace(motion, values=motion.values * factors, in_degrees=True)


def largest(table: Table, count: int) -> Table:
    """The `count` columns that vary most, in their own order."""
    spans = np.nan_to_num(np.fmax.reduce(table.values) - np.fmin.reduce(table.values))
    return table.select(table.names[i] for i in np.sort(np.argsort(-spans, kind="stable")[:count]))


def angle_figure(
    motions: Mapping[str, Table], caption: str, words: tuple[str, str] = ("Angle", "Position")
) -> Figure:
    """Of two motions, the first is drawn as the reference for the second."""
    shown = {name: in_degrees(motion) for name, motion in motions.items()}
    lead, first = next(iter(shown.items()))
    shown[lead] = largest(first, MOST_COORDINATES)
    y = {n: f"{words[0]} (°)" if n in first.angles else f"{words[1]} (mm)" for n in first.names}
    styles: dict[str, Style] = {lead: "reference"} if len(shown) > 1 else {}
    grid = time_series(shown, y, styles)
    for index, column in enumerate(shown[lead].values.T):
        low, high = np.fmin.reduce(column), np.fmax.reduce(column)
        if high - low < _LEAST_SPAN:
            middle = (low + high) / 2
            span = middle - _LEAST_SPAN, middle + _LEAST_SPAN
            grid[index] = replace(grid[index], y_range=span)
    return panels(grid, caption + left_out(shown[lead], first))


def torque_figure(torques: Table, angles: Collection[str], reserves: Table | None = None) -> Figure:
    """`torques` are named as inverse dynamics names them, and `reserves` by their coordinates."""
    names = tuple(name.rsplit("_", 1)[0] for name in torques.names)
    y = {name: load_label(name in angles) for name in names}
    shown = largest(replace(torques, names=names), MOST_COORDINATES)
    caption = "Net joint torques, from inverse dynamics"
    if reserves is None:
        return panels(time_series({"": shown}, y), f"{caption}.{left_out(shown, torques)}")
    added = "Reserve or residual"
    grid = time_series({"Net": shown, added: reserves}, y, {added: "dotted"})
    caption += ", and what tracking had to add to the muscles' torques."
    return panels(grid, caption + left_out(shown, torques))


def load_label(is_angle: bool) -> str:
    return "Torque (N·m)" if is_angle else "Force (N)"


def muscle_figures(tables: Mapping[str, Table], y: str, subject: str) -> list[Figure]:
    """A panel for each muscle. Of many: a map of them all, and panels for those that vary most.

    The values must not be negative. The first table is mapped, and the others lie under it.
    """
    lead, first = next(iter(tables.items()))
    if not first.names:
        return []
    shown = largest(first, MOST_MUSCLES)
    top = 1.05 * float(np.nanmax(shown.values, initial=0.0)) or 1.0
    styles: dict[str, Style] = {name: "reference" for name in tables if name != lead}
    grid = time_series({**tables, lead: shown}, y, styles, (0.0, top))
    if len(first.names) <= MOST_MUSCLES:
        return [panels(grid, f"{subject}.")]
    return [
        heatmap(first, y, f"{subject}, for all {len(first.names)} muscles."),
        panels(grid, f"{subject}, for the {MOST_MUSCLES} muscles in which they vary most."),
    ]


def reserves_in(model: Model, controls: Table) -> Table:
    """The reserve torques among the controls, under the names of their coordinates."""
    pairs = zip(reserve_names(model), model.coordinate_names, strict=True)
    names = {column: coordinate for column, coordinate in pairs if column in controls}
    return replace(controls.select(names), names=tuple(names.values()))


def actuator_figures(model: Model, controls: Table) -> list[Figure]:
    """For the actuators that are not muscles, if there are any."""
    if not (names := [name for name in model.control_names if name not in model.muscle_names]):
        return []
    shown = largest(controls.select(names), MOST_COORDINATES)
    grid = time_series({"": shown}, "Control (no unit)")
    return [panels(grid, "The controls of the model's other actuators.")]


def excitation_figures(model: Model, excitations: Table, activations: Table) -> list[Figure]:
    tables = {"Excitation": excitations.select(model.muscle_names), "Activation": activations}
    subject = "The excitations that reproduce the movement"
    figures = muscle_figures(tables, "Excitation (0–1)", subject)
    return figures + actuator_figures(model, excitations)


def force_figures(forces: Table) -> list[Figure]:
    return muscle_figures({"": forces}, "Force (N)", "The forces in the tendons")


def signal_figure(table: Table, y: str, caption: str, factor: float = 1.0) -> Figure:
    """A panel, with its own scale, for each of the columns that vary most, times `factor`."""
    shown = largest(table, MOST_MUSCLES)
    grid = time_series({"": replace(shown, values=factor * shown.values)}, y)
    return panels(grid, caption + left_out(shown, table))


def heatmap(table: Table, scale: str, caption: str) -> Figure:
    panel = Panel([Heatmap(table.time, table.names, table.values, scale)], TIME, "")
    return panels([panel], caption)


def marker_figures(errors: Table) -> list[Figure]:
    """`errors` are in metres."""
    errors, y = replace(errors, values=1000 * errors.values), "Marker error (mm)"
    caption = "The distance from each recorded marker to the model's, after inverse kinematics."
    if len(errors.names) < len(PALETTE):
        lines = [Line(errors.time, errors[name], name) for name in errors.names]
        return [panels([Panel(lines, TIME, y)], caption, height=180)]
    seen = np.isfinite(errors.values).sum(axis=1)
    rms = np.sqrt(np.nansum(errors.values**2, axis=1) / np.where(seen, seen, np.nan))
    worst = np.fmax.reduce(errors.values, axis=1)
    lines = [Line(errors.time, rms, "RMS"), Line(errors.time, worst, "Worst marker")]
    return [
        panels([Panel(lines, TIME, y)], "The fit of each frame.", height=180),
        heatmap(errors, y, caption),
    ]


def emg_figure(emg: Emg, estimates: Table, y: str = "Excitation (0–1)") -> Figure:
    """A panel for each channel, over the `estimates` of the muscles that it stands for."""
    channels = sorted(emg.muscles, key=lambda name: not emg.muscles[name])[:MOST_COORDINATES]
    time = emg.envelopes.time
    during = (time >= estimates.time[0]) & (time <= estimates.time[-1])

    def panel(channel: str) -> Panel:
        muscles = emg.muscles[channel]
        area = Line(time[during], emg.envelopes[channel][during], "EMG envelope", "area")
        scale = "EMG / maximum" if emg.is_normalized else "EMG / peak"
        recorded = Panel([area], TIME, scale, channel, y_range=(0.0, 1.05))
        if not muscles:
            return recorded
        lines = [Line(estimates.time, estimates[name], name) for name in muscles]
        top = max(estimates.select(muscles).values.max(), _LEAST_LEVEL)
        if emg.is_normalized:
            top = np.nanmax(area.y, initial=top)
            return Panel([area, *lines], TIME, y, channel, y_range=(0.0, 1.05 * top), own_key=True)
        paired = Panel(lines, TIME, y, channel, y_range=(0.0, 1.05 * top), own_key=True)
        return replace(paired, right=recorded)

    by_peak = "peak in this trial. Compare the timing, not the height."
    caption = (
        "Each channel's muscles, over the envelope of its EMG divided by its "
        f"{'maximum contraction.' if emg.is_normalized else by_peak}"
    )
    if not all(emg.muscles.values()):
        caption += " To pair a channel that stands alone, give --emg-channel MUSCLE=CHANNEL."
    columns = min(len(channels), 3 if emg.is_normalized else 2)
    return panels([panel(channel) for channel in channels], caption, columns, height=130)


def left_out(shown: Table, whole: Table) -> str:
    if len(shown.names) == len(whole.names):
        return ""
    return f" These are the {len(shown.names)} of {len(whole.names)} that vary most."
