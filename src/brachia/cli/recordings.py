"""``brachia convert``."""

from pathlib import Path

import brachia as br
from brachia.cli import Outcome
from brachia.cli.options import End, Start


def convert(source: Path, output: Path, /, *, start: Start = None, end: End = None) -> Outcome:
    """Convert markers to .trc, .csv or .c3d."""
    markers = br.read_markers(source).between(start, end)
    markers.write(output)
    return Outcome({"frames": len(markers), "notes": markers.notes}, [f"Wrote {output}"])
