"""From one format to another."""

from dataclasses import replace
from pathlib import Path

from brachia.errors import InputError
from brachia.signals.markers import Markers
from brachia.signals.names import match_names
from brachia.signals.table import Table
from brachia.workflow.inputs import check_width, open_markers, open_recording, open_table
from brachia.workflow.settings import Settings
from brachia.workflow.summary import Summary, check_files
from brachia.workflow.summary.findings import extent


def convert(source: Path, output: Path, settings: Settings, to_up: str | None = None) -> Summary:
    """A C3D or Nexus file gives its markers, or its channels if `output` can hold only a table."""
    check_files([output], [source])
    suffix = output.suffix.lower()
    recording: Markers | Table
    if suffix in (".mot", ".sto"):
        recording = open_table(source, settings)
    elif suffix in (".trc", ".c3d") and source.suffix.lower() == ".sto":
        recording = open_markers(source, settings)
    else:
        recording = open_recording(source, settings)
    recording = recording.between(settings.start, settings.end)
    if isinstance(recording, Markers):
        recording = _changed(recording, settings, to_up)
    elif to_up or settings.up or settings.units or settings.rename or settings.side == "left":
        raise InputError(f"{source} is a table, so it has no markers to turn, size or rename")
    recording.write(output)
    found = extent(recording.time) | {"notes": [*recording.notes], "files": [str(output)]}
    found["markers" if isinstance(recording, Markers) else "columns"] = recording.names
    return found


def _changed(markers: Markers, settings: Settings, to_up: str | None) -> Markers:
    if markers.units is None:
        raise InputError(f"{markers.label} states no unit of length; give --units mm, cm or m")
    if settings.units is None:
        check_width(markers)
    if settings.up and not to_up and settings.side == "right":
        raise InputError("--up says which axis is vertical now; to turn the axes, add --to-up")
    recorded = match_names(markers.names, list(settings.rename))
    markers = markers.renamed({recorded.get(old, old): new for old, new in settings.rename.items()})
    up = settings.up or markers.up
    markers = replace(markers, up=up).with_up(to_up or up)
    return markers.mirrored() if settings.side == "left" else markers
