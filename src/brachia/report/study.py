"""The page of a study: what failed, what stands out, and the mean movement with its spread."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from brachia.arrays import Floats
from brachia.report.figure import Panel, panels
from brachia.report.figures import MOST_COORDINATES, MOST_MUSCLES
from brachia.report.marks import Line
from brachia.report.page import REPORT, Block, Check, Link, Listing, Page, Section
from brachia.report.sections import MEASURES
from brachia.report.series import spread
from brachia.report.style import PALETTE

PERCENT = np.linspace(0, 100, 101)
OUTLYING = 3.5
"""Iglewicz and Hoaglin's limit on the distance from the median, in robust standard deviations."""

_FEWEST_TO_JUDGE = 5
_LEAST_SPREAD = 0.02  # of a quantity's size; where trials agree better, none is called an outlier
_JUDGED = ("movement_time", "peak_speed", "path_length", "straightness", "smoothness")
_KINDS = {
    "angles": ("Joint angles", MOST_COORDINATES),
    "torques": ("Net joint torques", MOST_COORDINATES),
    "excitations": ("Excitations", MOST_MUSCLES),
}

Curves = Mapping[tuple[str, str], Floats]
"""Values at each `PERCENT` of the movement, by name and axis label."""


@dataclass(frozen=True, eq=False)
class Entry:
    """One trial."""

    subject: str
    name: str
    status: str
    """ "done", "problems" or "failed"."""
    cause: str
    doubts: Sequence[str] = ()
    """The checks that it did not pass."""
    marker_rms_mm: float | None = None
    measures: Mapping[str, float | None] = field(default_factory=dict)
    curves: Mapping[str, Curves] = field(default_factory=dict)
    """For "angles", "torques" and "excitations"."""

    @property
    def link(self) -> Link | str:
        text = f"{self.subject}/{self.name}"
        return text if self.status == "failed" else Link(text, f"{text}/{REPORT}")


def study_page(title: str, entries: Sequence[Entry], summary: Mapping[str, Any]) -> Page:
    """Only trials that are "done" enter the means and the search for outliers."""
    groups = _conditions([entry for entry in entries if entry.status == "done"])
    outliers = [row for group in groups.values() for row in _outliers(group)]
    faults = [(entry.link, entry.status, entry.cause) for entry in entries if entry.cause]
    sections = [
        Section("Failed and doubtful trials", _listed(("Trial", "Status", "Cause"), faults)),
        Section("The mean movement", _mean_figures(groups)),
        Section("Measures", _measure_blocks(groups)),
        Section("Outliers", _outlier_blocks(outliers)),
        Section("Every trial", [_all_trials(entries)]),
    ]
    subjects = len({entry.subject for entry in entries})
    lead = f"{_counted(len(entries), 'trial')} of {_counted(subjects, 'subject')}."
    checks = _checks(entries, len({link for link, *_ in outliers}))
    return Page(title, lead, checks, sections, {**summary, "problems": ()})


def _checks(entries: Sequence[Entry], outliers: int) -> list[Check]:
    counts = Counter(entry.status for entry in entries)
    doubts = Counter(name for entry in entries for name in entry.doubts)
    return [
        Check(
            "Trials run",
            not counts["failed"],
            f"{len(entries) - counts['failed']} of {len(entries)} finished",
            "all finish",
            "Mend the causes listed below and run the study again: only those trials are redone.",
        ),
        Check(
            "Trials' own checks",
            not (doubts or counts["problems"]),
            "; ".join(f"{name}: failed in {_counted(n, 'trial')}" for name, n in doubts.items())
            or f"{_counted(counts['problems'], 'trial')} with problems",
            "none fails",
            "Each trial's page says what to try.",
        ),
        Check("Outliers", None, _counted(outliers, "trial"), f"{OUTLYING:g} robust deviations"),
    ]


def _conditions(entries: Sequence[Entry]) -> dict[str, list[Entry]]:
    """Trials named like reach1, reach2, lift1 and lift2 are two conditions. Others are one."""
    groups = defaultdict(list)
    for entry in entries:
        name = re.sub(rf"^{re.escape(entry.subject.casefold())}[\W_]+", "", entry.name.casefold())
        groups[re.sub(r"[\W_]*\d+$", "", name)].append(entry)
    if 1 < len(groups) <= len(PALETTE) and all(n and len(g) > 1 for n, g in groups.items()):
        return dict(groups)
    return {"all trials": list(entries)} if entries else {}


def _stacked(entries: Sequence[Entry], kind: str) -> dict[tuple[str, str], Floats]:
    """[trial, percent] for each curve that all the trials have."""
    every = [entry.curves[kind] for entry in entries]
    shared = (key for key in every[0] if all(key in curves for curves in every))
    return {key: np.array([curves[key] for curves in every], float) for key in shared}


def _mean_figures(groups: Mapping[str, Sequence[Entry]]) -> list[str | Block]:
    if not groups:
        return []
    blocks: list[str | Block] = [
        "Time runs from the onset of each trial's movement to its offset. Lines are means over "
        "the trials of all subjects, and bands are one standard deviation either side. Trials "
        "that failed or have problems are left out."
    ]
    for kind, (subject, most) in _KINDS.items():
        lines, sizes = defaultdict(list), defaultdict[tuple[str, str], float](float)
        for name, group in groups.items():
            for key, samples in _stacked(group, kind).items():
                lines[key].append(spread(PERCENT, samples, f"{name} (n = {len(group)})"))
                sizes[key] += float(np.ptp(samples.mean(axis=0)))
        shown = sorted(sizes, key=sizes.__getitem__, reverse=True)[:most]
        span = (0.0, 1.0) if kind == "excitations" else None
        grid = [
            Panel(curves, "Movement (%)", y, name, y_range=span)
            for (name, y), curves in lines.items()
            if (name, y) in shown
        ]
        rest = f", for the {most} of {len(lines)} that vary most" if len(lines) > most else ""
        blocks += [panels(grid, f"{subject}{rest}.")] if grid else []
    return blocks


def _values(entries: Sequence[Entry], measure: str) -> Floats:
    return np.array([entry.measures[measure] for entry in entries], float)


def _measure_blocks(groups: Mapping[str, Sequence[Entry]]) -> list[str | Block]:
    moved = {
        name: kept
        for name, group in groups.items()
        if (kept := [entry for entry in group if entry.measures["movement_time"] is not None])
    }
    if not moved:
        return []
    subjects = list(dict.fromkeys(entry.subject for group in moved.values() for entry in group))

    def panel(measure: str) -> Panel:
        points = [
            Line(
                [subjects.index(e.subject) for e in group], _values(group, measure), name, "points"
            )
            for name, group in moved.items()
        ]
        return Panel(points, "Subject", MEASURES[measure][0], x_names=subjects)

    def statistics(values: Floats) -> tuple[float, float | None]:
        return values.mean(), values.std(ddof=1) if len(values) > 1 else None

    rows = [
        (label, name, len(group), *statistics(_values(group, measure)))
        for measure, (label, _) in MEASURES.items()
        for name, group in moved.items()
    ]
    grid = [panel(key) for key in ("movement_time", "peak_speed", "straightness", "smoothness")]
    return [
        panels(grid, "A point for each trial. Smoothness is spectral arc length."),
        Listing(("Measure", "Condition", "Trials", "Mean", "SD"), rows),
    ]


def _outliers(entries: Sequence[Entry]) -> Iterator[tuple[Link | str, str, float, float, float]]:
    """The trial, the quantity, its value, the median, and the deviations between them."""
    if len(entries) < _FEWEST_TO_JUDGE:
        return
    for label, values, size, is_distance in _quantities(entries):
        if np.isfinite(values).sum() >= _FEWEST_TO_JUDGE and size:
            median = float(np.nanmedian(values))
            deviation = 1.4826 * np.nanmedian(np.abs(values - median))  # of a normal distribution
            scores = (values - median) / max(deviation, _LEAST_SPREAD * size)
            for i in np.flatnonzero(
                (scores if is_distance else np.abs(scores)) > OUTLYING
            ).tolist():
                yield entries[i].link, label, values[i], median, scores[i]


def _quantities(entries: Sequence[Entry]) -> Iterator[tuple[str, Floats, float, bool]]:
    """Each with its typical size, and whether it is a distance, which cannot be too small."""
    for measure in _JUDGED:
        values = _values(entries, measure)
        size = 1.0 if measure == "straightness" else np.median(np.abs(np.nan_to_num(values)))
        yield MEASURES[measure][0], values, float(size), False
    angles = [each for (_, y), each in _stacked(entries, "angles").items() if "°" in y]
    if angles:
        typical = np.median(angles, axis=1, keepdims=True)
        distances = np.sqrt(np.mean((angles - typical) ** 2, axis=(0, 2)))
        label = "Joint angles, from the median movement (° RMS)"
        yield label, distances, float(np.ptp(typical, axis=2).max()), True


def _outlier_blocks(rows: Sequence[Sequence[Any]]) -> list[str | Block]:
    if not rows:
        return []
    rule = (
        f"These lie more than {OUTLYING:g} robust standard deviations from the median of their "
        "condition. They are pointed out, and stay in the means."
    )
    return [rule, Listing(("Trial", "Quantity", "Value", "Median", "Deviations"), rows)]


def _all_trials(entries: Sequence[Entry]) -> Listing:
    shown = ("movement_time", "peak_speed", "straightness", "smoothness")
    header = ("Trial", "Status", "Failed checks", "Marker RMS (mm)")
    rows = [
        (
            e.link,
            e.status,
            ", ".join(e.doubts) or None,
            e.marker_rms_mm,
            *map(e.measures.get, shown),
        )
        for e in entries
    ]
    return Listing((*header, *(MEASURES[key][0] for key in shown)), rows, "summary.csv has more.")


def _listed(header: Sequence[str], rows: Sequence[Sequence[Any]]) -> list[str | Block]:
    return [Listing(header, rows)] if rows else []


def _counted(count: int, thing: str) -> str:
    return f"{count:,} {thing}{'' if count == 1 else 's'}"
