"""A summary in a few lines."""

from collections.abc import Iterator
from pathlib import Path

from brachia.cli.outcome import Outcome
from brachia.errors import listed
from brachia.workflow.summary import SUMMARY, Summary

_MOST_PEAKS = 3


def told(summary: Summary, folder: Path | None = None) -> Outcome:
    """`folder` holds the files, if the summary has only their names."""
    rows = list(_rows(summary))
    files = listed([*summary["files"], SUMMARY] if folder else summary["files"])
    rows.append(("Wrote", f"{files} in {folder}" if folder else files))
    return Outcome(summary, [f"{label:<16}{text}" for label, text in rows])


def _rows(summary: Summary) -> Iterator[tuple[str, str]]:
    if scaling := summary.get("scaling"):
        yield from _scaling(scaling)
    if "frames" in summary:
        yield "Frames", "{frames}, from {start:g} to {end:g} s".format_map(summary)
    if error := summary.get("marker_error"):
        yield "Marker error", f"{_error(error, '.2f')} ({error['worst']})"
    if error := summary.get("tracking_error"):
        yield "Tracking error", _error(error, ".3f")
    if error := summary.get("replay_error"):
        yield "Replay error", _error(error, ".2g")
    if torques := summary.get("peak_torques"):
        yield "Peak torques", _largest(torques)
    for kind in ("reserves", "residuals"):
        if peaks := {name: each["peak"] for name, each in summary.get(kind, {}).items()}:
            yield f"Peak {kind}", _largest(peaks)


def _scaling(scaling: Summary) -> Iterator[tuple[str, str]]:
    pairs = {body: each["pairs"] for each in scaling["measurements"] for body in each["bodies"]}
    for body, factors in scaling["factors"].items():
        if body in pairs or set(factors) != {1}:
            sizes = ", ".join(
                f"{each:.4f}" for each in factors[: 3 if len(set(factors)) > 1 else 1]
            )
            source = f", from {listed(map(' to '.join, pairs[body]))}" if body in pairs else ""
            yield "Scaled", f"{body} by {sizes}{source}"
    yield "Mass", f"{scaling['mass']:.4g} kg"


def _error(error: Summary, form: str) -> str:
    return "; ".join(
        f"{error[f'rms_{unit}']:{form}}{sign} RMS, at most {error[f'max_{unit}']:{form}}{sign}"
        for unit, sign in (("deg", "°"), ("mm", " mm"))
        if f"rms_{unit}" in error
    )


def _largest(peaks: dict[str, float]) -> str:
    names = sorted(peaks, key=peaks.__getitem__, reverse=True)
    shown = ", ".join(f"{name} {peaks[name]:.3f}" for name in names[:_MOST_PEAKS])
    rest = len(names) - _MOST_PEAKS
    return f"{shown} (N·m or N)" + (f", and {rest} smaller" if rest > 0 else "")
