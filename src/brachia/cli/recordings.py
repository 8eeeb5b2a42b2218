"""``brachia convert``."""

from pathlib import Path
from typing import Annotated

from cyclopts import Parameter

from brachia.cli import Outcome, options
from brachia.cli.words import told
from brachia.workflow import convert as conversion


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
