"""The page of a study: what failed, what stands out, and the mean movement with its spread."""

from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from textwrap import shorten
from typing import Any

import numpy as np

from brachia.analysis.measures.groups import (
    OUTLYING,
    PERCENT,
    Outlier,
    TrialMeasures,
    conditions,
    measure_values,
    outliers,
    stacked_curves,
    subject_curves,
    subject_means,
)
from brachia.report.page import REPORT, Block, Check, Link, Listing, Page, Section
from brachia.report.parts.figures import MOST_COORDINATES, MOST_MUSCLES
from brachia.report.parts.reach import MEASURES
from brachia.report.plots.figure import Panel, panels
from brachia.report.plots.marks import Line
from brachia.report.plots.series import spread

_LONGEST_CAUSE = 320  # letters
_KINDS = {
    "isb_angles": ("Angles by the ISB's conventions", MOST_COORDINATES),
    "angles": ("Joint angles", MOST_COORDINATES),
    "torques": ("Net joint torques", MOST_COORDINATES),
    "excitations": ("Excitations", MOST_MUSCLES),
}


def study_page(title: str, entries: Sequence[TrialMeasures], summary: Mapping[str, Any]) -> Page:
    """Only trials that are "done" enter the means and the search for outliers."""
    groups = {
        name: done
        for name, group in conditions([e for e in entries if e.status != "failed"]).items()
        if (done := [entry for entry in group if entry.status == "done"])
    }
    odd = [each for group in groups.values() for each in outliers(group)]
    faults = [(_link(e), e.status, _cause(e)) for e in entries if e.cause or e.doubts]
    sections = [
        Section("Failed and doubtful trials", _listed(("Trial", "Status", "Cause"), faults)),
        Section("The mean movement", _mean_figures(groups)),
        Section("Measures", _measure_blocks(groups)),
        Section("Outliers", _outlier_blocks(odd)),
        Section("Every trial", [_all_trials(entries)]),
    ]
    subjects = len({entry.subject for entry in entries})
    lead = f"{_counted(len(entries), 'trial')} of {_counted(subjects, 'subject')}."
    checks = _checks(entries, len({each.trial for each in odd}))
    return Page(title, lead, checks, sections, {**summary, "problems": ()})


def _cause(entry: TrialMeasures) -> str:
    """A trial that finished has a page of its own, which gives every problem in full."""
    if entry.status == "failed":
        return entry.cause
    failed = f"Failed checks: {', '.join(entry.doubts)}. " if entry.doubts else ""
    return shorten(failed + entry.cause, _LONGEST_CAUSE, placeholder=" …")


def _checks(entries: Sequence[TrialMeasures], outliers: int) -> list[Check]:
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


def _mean_figures(groups: Mapping[str, Sequence[TrialMeasures]]) -> list[str | Block]:
    if not groups:
        return []
    is_alone = _is_one_subject(groups)
    curves_of = stacked_curves if is_alone else subject_curves
    over = "subject's trials" if is_alone else "subjects, each of whom counts once"
    blocks: list[str | Block] = [
        "Time runs from the start of each repetition to its end. Lines are means, and bands are "
        f"one standard deviation either side, over the {over}. Trials that failed or have "
        "problems are left out."
    ]
    for kind, (subject, most) in _KINDS.items():
        lines, sizes = defaultdict(list), defaultdict[tuple[str, str], float](float)
        for name, group in groups.items():
            for key, samples in curves_of(group, kind).items():
                lines[key].append(spread(PERCENT, samples, f"{name} (n = {len(samples)})"))
                sizes[key] += float(np.ptp(samples.mean(axis=0)))
        shown = sorted(sizes, key=sizes.__getitem__, reverse=True)[:most]
        top = max(
            (np.max(line.band[1]) for key in shown for line in lines[key] if line.band), default=0
        )
        span = (0.0, min(1.05 * top, 1.0) or 1.0) if kind == "excitations" else None
        grid = [
            Panel(curves, "Movement (%)", y, name, y_range=span)
            for (name, y), curves in lines.items()
            if (name, y) in shown
        ]
        rest = f", for the {most} of {len(lines)} that vary most" if len(lines) > most else ""
        blocks += [panels(grid, f"{subject}{rest}.")] if grid else []
    return blocks


def _measure_blocks(groups: Mapping[str, Sequence[TrialMeasures]]) -> list[str | Block]:
    moved = {
        name: kept
        for name, group in groups.items()
        if (kept := [entry for entry in group if entry.measures["movement_time"] is not None])
    }
    if not moved:
        return []
    subjects = list(dict.fromkeys(entry.subject for group in moved.values() for entry in group))
    shifts = dict(zip(moved, np.linspace(-0.35, 0.35, len(moved) + 2)[1:-1], strict=True))

    def panel(measure: str) -> Panel:
        points = [
            Line(
                [subjects.index(e.subject) + shifts[name] for e in group],
                measure_values(group, measure),
                name,
                "points",
                labels=[f"{e.subject}/{e.name}" for e in group],
            )
            for name, group in moved.items()
        ]
        return Panel(points, "Subject", MEASURES[measure][0], x_names=subjects)

    is_alone = _is_one_subject(groups)

    def statistics(group: Sequence[TrialMeasures], measure: str) -> tuple[int, float, float | None]:
        values = measure_values(group, measure)
        values = values if is_alone else subject_means(group, values)
        return len(values), values.mean(), values.std(ddof=1) if len(values) > 1 else None

    rows = [
        (label, name, *statistics(group, measure))
        for measure, (label, _) in MEASURES.items()
        for name, group in moved.items()
    ]
    grid = [panel(key) for key in ("movement_time", "peak_speed", "straightness", "smoothness")]
    return [
        panels(grid, "Point at a trial for its name. Smoothness is spectral arc length."),
        Listing(("Measure", "Condition", "Trials" if is_alone else "Subjects", "Mean", "SD"), rows),
    ]


def _is_one_subject(groups: Mapping[str, Sequence[TrialMeasures]]) -> bool:
    return len({entry.subject for group in groups.values() for entry in group}) == 1


def _outlier_blocks(found: Sequence[Outlier]) -> list[str | Block]:
    if not found:
        return []
    labels = {name: label for name, (label, _) in MEASURES.items()}
    labels["angles"] = "Joint angles, from the median movement (° RMS)"
    rows = [(_link(trial), labels[quantity], *figures) for trial, quantity, *figures in found]
    rule = (
        f"These lie more than {OUTLYING:g} robust standard deviations from the median of their "
        "condition. They are pointed out, and stay in the means."
    )
    return [rule, Listing(("Trial", "Quantity", "Value", "Median", "Deviations"), rows)]


def _all_trials(entries: Sequence[TrialMeasures]) -> Listing:
    shown = ("movement_time", "peak_speed", "straightness", "smoothness")
    header = ("Trial", "Status", "Failed checks", "Marker RMS (mm)")
    rows = [
        (
            _link(e),
            e.status,
            ", ".join(e.doubts) or None,
            e.marker_rms_mm,
            *map(e.measures.get, shown),
        )
        for e in entries
    ]
    return Listing((*header, *(MEASURES[key][0] for key in shown)), rows, "summary.csv has more.")


def _link(entry: TrialMeasures) -> Link | str:
    text = f"{entry.subject}/{entry.name}"
    return text if entry.status == "failed" else Link(text, f"{text}/{REPORT}")


def _listed(header: Sequence[str], rows: Sequence[Sequence[Any]]) -> list[str | Block]:
    return [Listing(header, rows)] if rows else []


def _counted(count: int, thing: str) -> str:
    return f"{count:,} {thing}{'' if count == 1 else 's'}"
