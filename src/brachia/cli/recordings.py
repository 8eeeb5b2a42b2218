"""Commands on files as such: ``convert`` and ``check``."""

from pathlib import Path
from typing import Annotated

from cyclopts import Parameter

from brachia.cli import Outcome, options
from brachia.cli.words import told, verdict_lines
from brachia.workflow import convert as conversion
from brachia.workflow.summary import plain


def convert(
    source: Annotated[Path, Parameter(help="Markers, or a table.")],
    output: Annotated[Path, Parameter(help="The file to write.")],
    /,
    *,
    to_up: Annotated[
        options.Axis | None, Parameter(help="Turn the axes so that this one is vertical.")
    ] = None,
    time: options.TimeRange | None = None,
    angles: options.Angles | None = None,
    recording: options.Recording | None = None,
    vertical: options.Vertical | None = None,
) -> Outcome:
    """Convert markers to .trc, .csv or .c3d, or a table to .mot, .sto or .csv.

    The axes stay as they are unless asked. A C3D file converted to .mot or .sto gives its analog
    channels.
    """
    settings = options.settings_of(time, angles, recording, vertical)
    return told(conversion.convert(source, output, settings, to_up))


def check(
    files: Annotated[list[str], Parameter(help="Models, recordings and tables.")],
    /,
    *,
    time: options.TimeRange | None = None,
    angles: options.Angles | None = None,
    recording: options.Recording | None = None,
    fit: options.Fit | None = None,
    changes: options.Changes | None = None,
) -> Outcome:
    """Show what each file holds and what is wrong with it; and whether models and trials fit.

    The exit status is 2 if a file cannot be read, and 1 if there is another problem.
    """
    from brachia.workflow.check import check_files

    verdicts = check_files(files, options.settings_of(time, angles, recording, fit, changes))
    statuses = (2 if each.kind == "unreadable" else int(bool(each.problems)) for each in verdicts)
    summary = {"checked": plain(verdicts)}
    lines = [line for verdict in summary["checked"] for line in verdict_lines(verdict)]
    return Outcome(summary, lines, max(statuses))
