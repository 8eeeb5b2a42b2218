"""Commands on files as such: ``convert`` and ``check``."""

from pathlib import Path
from typing import Annotated, Any

from cyclopts import Parameter

from brachia.cli import Outcome
from brachia.cli.options import takes
from brachia.cli.words import outcome, verdict_lines
from brachia.workflow import convert as conversion
from brachia.workflow.settings import Angles, Axis, Changes, Fit, Recording, Settings, TimeRange
from brachia.workflow.summary import Summary, plain


@takes(TimeRange, Angles, Recording)
def convert(
    source: Annotated[Path, Parameter(help="Markers, or a table.")],
    output: Annotated[Path, Parameter(help="The file to write.")],
    /,
    *,
    to_up: Annotated[
        Axis | None, Parameter(help="Turn the axes so that this one is vertical.")
    ] = None,
    **given: Any,
) -> Outcome:
    """Convert markers to .trc, .csv or .c3d, or a table to .mot, .sto or .csv.

    The axes stay as they are unless asked. A C3D file converted to .mot or .sto gives its analog
    channels.
    """
    settings = Settings().updated(given)
    return outcome(conversion.convert(source, output, settings, to_up))


@takes(TimeRange, Angles, Recording, Fit, Changes)
def check(
    files: Annotated[list[str], Parameter(help="Models, recordings and tables.")], /, **given: Any
) -> Outcome:
    """Show what each file holds and what is wrong with it; and whether models and trials fit.

    The exit status is 2 if a file cannot be read, and 1 if there is another problem.
    """
    from brachia.workflow.check import check_files

    verdicts = check_files(files, Settings().updated(given))
    statuses = (2 if each.kind == "unreadable" else int(bool(each.problems)) for each in verdicts)
    summary = Summary(checked=plain(verdicts))
    lines = [line for verdict in summary["checked"] for line in verdict_lines(verdict)]
    return Outcome(summary, lines, max(statuses))
