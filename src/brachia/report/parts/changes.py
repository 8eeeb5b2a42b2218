"""What a run changed in the model that it was given, and repaired in the recording."""

from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

from brachia.analysis.calibration.calibrate import Calibration
from brachia.analysis.ik import InverseKinematics
from brachia.analysis.markers.repair.repairs import IN_WORDS
from brachia.analysis.scaling.scale import Scaling
from brachia.model import Model
from brachia.report.page import Block, Listing, Section
from brachia.report.plots.figure import Figure, Panel, panels
from brachia.report.plots.marks import Bars

_MOST_REPAIRS = 100
_FILES = {"marker_set": "Markers", "force_set": "Forces", "external_loads": "External loads"}


def changes_section(
    model: Model, scaled: Scaling | None, fit: InverseKinematics, summary: Mapping[str, Any]
) -> Section:
    blocks: list[str | Block] = []
    if changes := [*what_ifs(summary), *_preparations(model, summary)]:
        blocks.append(Listing(("In the model", "Change"), changes))
    else:
        blocks.append("The model was used as it was given.")
    scaling = summary.get("scaling") or {}
    factors = scaling.get("factors", {})
    if rows := [(body, *own) for body, own in factors.items() if set(own) != {1}]:
        blocks.append(Listing(("Scaled body", "Factor along x", "Along y", "Along z"), rows))
    blocks += calibration_figures(scaled)
    repairs = [*map(_repair, summary.get("repairs", ()))]
    repairs += [(g.marker, "A gap was filled", g.start, g.end, g.frames) for g in fit.filled]
    repairs.sort(key=lambda row: row[2])
    repairs += [_repair(each, " (static trial)") for each in scaling.get("repairs", ())]
    blocks.append(_repair_listing(repairs) if repairs else "No repair was made to the recording.")
    return Section("Changes and repairs", blocks)


def calibration_figures(scaling: Scaling | None) -> list[Figure]:
    if not isinstance(scaling, Calibration):
        return []
    names, errors = zip(*scaling.errors, strict=True)
    fits = Bars(
        [f"{n}. {Path(name).stem}" for n, name in enumerate(names, 1)],
        [1000 * each for each in errors],
    )
    moves = Bars([*scaling.moved], [1000 * each for each in scaling.moved.values()])
    grid = [
        Panel([fits], "Recording", "Marker error (mm RMS)", "The fit"),
        Panel([moves], "Landmark", "Distance (mm)", "From the model's own places"),
    ]
    caption = "The calibration of sizes and marker places. The first recording is the static one."
    return [panels(grid, caption, height=230)]


def what_ifs(summary: Mapping[str, Any]) -> Iterator[tuple[str, str]]:
    """The changes that the user asked for: each part, and what was done to it."""
    settings = summary["settings"]
    for muscle, factor in settings["strength"].items():
        yield muscle, f"strength × {factor:g}"
    for muscle, change in settings["tendon_change"].items():
        yield muscle, f"tendon {1000 * abs(change):g} mm {'shorter' if change < 0 else 'longer'}"
    for option, done in (("unlock", "unlocked"), ("lock", "locked"), ("leave_out", "left out")):
        yield from ((name, done) for name in settings[option])
    if settings["hand_mass"] is not None:
        yield "the hand", f"holds {settings['hand_mass']:g} kg"


def _preparations(model: Model, summary: Mapping[str, Any]) -> Iterator[tuple[str, str]]:
    for role, what in _FILES.items():
        if source := summary["inputs"].get(role):
            yield what, f"added from {Path(source.get('path') or source['name']).name}"
    if scaling := summary.get("scaling"):
        yield "Size", f"scaled to the subject; its bodies now weigh {scaling['mass']:.3g} kg"
    if mass := summary["settings"]["body_mass"]:
        yield "Masses and strength", f"follow those of a subject of {mass:g} kg"
    yield from (("Its file", note) for note in model.notes)


def _repair(repair: Mapping[str, Any], where: str = "") -> tuple[Any, ...]:
    markers, what = ", ".join(repair["markers"]) + where, IN_WORDS[repair["fault"]].capitalize()
    return markers, what, repair["start"], repair["end"], repair["frames"]


def _repair_listing(repairs: Sequence[tuple[Any, ...]]) -> Listing:
    rows = [(*head, f"{start:g}", f"{end:g}", n) for *head, start, end, n in repairs]
    caption = f"The first {_MOST_REPAIRS} of {len(rows):,}." if rows[_MOST_REPAIRS:] else ""
    header = ("In the recording", "Repair", "From (s)", "To (s)", "Frames")
    return Listing(header, rows[:_MOST_REPAIRS], caption)
