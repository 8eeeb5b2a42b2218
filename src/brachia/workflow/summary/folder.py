"""A folder of results, with the summary.json that vouches for them."""

import glob
import json
import shutil
from collections.abc import Collection, Iterable, Iterator, Mapping
from contextlib import contextmanager, suppress
from itertools import chain, count
from pathlib import Path
from typing import TYPE_CHECKING, cast

from brachia.errors import AnalysisError, BrachiaError, InputError, listed
from brachia.formats.output import (
    DRAFTS,
    Inputs,
    check_destination,
    is_input,
    whole_file,
    whole_folder,
)
from brachia.workflow.summary.record import SUMMARY, Source, file_hash, to_json
from brachia.workflow.summary.schema import FORMAT_VERSION, Summary

if TYPE_CHECKING:
    from brachia import Model, Table

Files = Mapping[str, "Table | Model | bytes"]
"""Results by the names of their files."""

MODEL, EXCITATIONS, ISB_ANGLES = "model.osim", "excitations.sto", "isb_angles.mot"
LOADS, RECORDING = "excitations_loads", "recording.trc"


def write_files(files: Files, folder: Path) -> None:
    for name, content in files.items():
        if isinstance(content, bytes):
            (folder / name).write_bytes(content)
        elif hasattr(content, "save"):
            content.save(folder / name)
        else:
            content.write(folder / name)


@contextmanager
def results_folder(folder: Source, summary: Summary) -> Iterator[Path]:
    """Give an empty folder, whose files move to `folder` with the summary, all or none.

    The summary gains the hashes of these "files". Those that the same command wrote there before,
    and not now, are removed. The summary's inputs, a user's model or loads, and another command's
    summary are never replaced. A namesake that no summary lists is set aside.
    """
    folder, obsolete, job = Path(folder), list[Path](), _job(summary["command"])
    check_folder(folder, job)
    vouching = [each for each in _summaries(folder) if _job(each.get("command")) == job]
    inputs = [Path(each["path"]) for each in summary["inputs"].values() if "path" in each]
    with whole_folder(folder, inputs, obsolete) as draft:
        yield draft
        names = summary["files"] = _hashes(filter(Path.is_file, sorted(draft.iterdir())))
        ours = [file for each in (*vouching, summary) for file in intact_files(folder, each)]
        unlisted = set(names).difference(*(each.get("files", ()) for each in vouching))
        others = [file for name in sorted(unlisted) if (file := folder / name).is_file()]
        if others := [file for file in others if file not in ours]:
            previous = _set_aside(others, folder, draft)
            replaced = listed(file.name for file in others)
            note = f"No summary listed the earlier {replaced}, now kept in {previous}."
            summary.setdefault("notes", []).append(note)
        (draft / SUMMARY).write_text(to_json(summary) + "\n")
        if MODEL in names:
            _check_is_ours(folder / MODEL, ours, inputs)
        if EXCITATIONS in names:
            obsolete += _superseded(folder, LOADS, names, inputs, ours)
        obsolete += (file for file in ours if file.name != RECORDING)


def write_stage(
    folder: Path, files: Files, inputs: Inputs, obsolete: Iterable[Path], companions: str | None
) -> None:
    """Write the results of a single stage, which has no summary.json, all or none.

    The files whose names start with `companions` are a model or loads, which a user may edit. So
    their hashes go in a hidden record.
    """
    inputs, obsolete = list(inputs), list(obsolete)
    check_files((folder / name for name in files), inputs)
    with whole_folder(folder, inputs, obsolete) as draft:
        write_files(files, draft)
        if companions:
            if hashes := _hashes(draft / name for name in files if name.startswith(companions)):
                record = Summary(format_version=FORMAT_VERSION, files=hashes)
                (draft / _record(companions)).write_text(to_json(record) + "\n")
            obsolete += _superseded(folder, companions, files, inputs)


def check_folder(folder: Source, command: str) -> None:
    """Refuse a folder that holds another command's results. A long job asks before it starts."""
    other = read_summary(folder).get("command", command)
    if _job(other) != _job(command):
        raise InputError(
            f"{folder} holds the results of brachia {other}, which must not mix with those of "
            f"{command}; write to another folder"
        )


def check_files(files: Iterable[Path], inputs: Inputs = ()) -> None:
    """Refuse to replace a part of the results that a summary.json vouches for."""
    for file in files:
        check_destination(file, inputs)
        summary = read_summary(file.parent) if file.is_file() else {}
        if file.name in summary.get("files", ()):
            raise InputError(
                f"{file} is a result of brachia {summary.get('command')}, and the others there "
                "would no longer match it; write somewhere else"
            )


def write_unfinished(folder: Source, summary: Summary, files: Files, error: Exception) -> None:
    """Write the `files` that a job had made when it failed, and raise its `error` with their names.

    They must not mix with the results of a finished run, so those move to a new folder in it.
    """
    folder, earlier = Path(folder), read_summary(folder)
    kept = intact_files(folder, earlier) if earlier and "failure" not in earlier else []
    summary["failure"] = cause = str(error) or type(error).__name__
    summary["problems"] = [*summary.get("problems", ()), cause]
    try:
        with results_folder(folder, summary) as draft:
            write_files(files, draft)
            previous = _set_aside([*kept, folder / SUMMARY], folder, draft) if kept else None
    except BrachiaError:
        return  # the job's own error matters more
    if isinstance(error, AnalysisError | InputError):
        where = f"The earlier stages' results ({listed(files)}) are in {folder}"
        moved = f", and those of the run before in {previous}" if previous else ""
        raise type(error)(f"{cause.removesuffix('.')}. {where}{moved}") from error


def mark_stale(folder: Path, cause: str | None) -> None:
    """Say in its summary why a folder's results no longer match their inputs. None clears that."""
    summary = read_summary(folder)
    if summary.pop("stale", None) == cause:
        return
    if cause:
        summary["stale"] = cause
    with suppress(BrachiaError), whole_file(folder / SUMMARY) as draft:  # the disk may be full
        draft.write_text(to_json(summary) + "\n")


def intact_files(folder: Path, summary: Summary) -> list[Path]:
    """The summary's files that are still in `folder` as they were written."""
    hashes: dict[str, str] = summary.get("files", {})
    present = [file for file in folder.glob("*") if file.name in hashes and file.is_file()]
    return [file for file in present if file_hash(file) == hashes[file.name]]


def read_summary(folder: Source, name: str = SUMMARY) -> Summary:
    """The summary in `folder`. It is empty if there is none of ours."""
    try:
        summary = json.loads(Path(folder, name).read_bytes())
    except (OSError, ValueError):
        return {}
    is_ours = isinstance(summary, dict) and summary.get("format_version") == FORMAT_VERSION
    return cast(Summary, summary) if is_ours else {}


def _job(command: str | None) -> str:
    """The demo is a run, of a recording that stays for the next."""
    return "run" if command == "demo" else command or ""


def _set_aside(files: Iterable[Path], folder: Path, draft: Path) -> Path:
    """Copy them into the draft, and give the new folder in `folder` that they will be in."""
    names = chain(["previous"], (f"previous-{number}" for number in count(2)))
    name = next(n for n in names if not ((folder / n).exists() or (draft / n).exists()))
    (draft / name).mkdir()
    for file in files:
        shutil.copy2(file, draft / name)
    return folder / name


def _hashes(files: Iterable[Path]) -> dict[str, str]:
    return {file.name: file_hash(file) for file in files}


def _record(companions: str) -> str:
    return f".{companions}.json"


def _summaries(folder: Path, name: str = SUMMARY) -> list[Summary]:
    """The folder's own, and those in its drafts: a new one, and any that a kill left there."""
    pattern = f"{DRAFTS}/**/{glob.escape(name)}"  # Path.glob fails if another job's draft vanishes
    drafts = glob.glob(pattern, root_dir=folder, recursive=True, include_hidden=True)  # noqa: PTH207
    return [read_summary(folder, each) for each in (name, *drafts)]


def _superseded(
    folder: Path, companions: str, names: Iterable[str], inputs: Inputs, ours: Iterable[Path] = ()
) -> list[Path]:
    """The earlier `companions` that are as they were written, which make way for the new `names`.

    A user's are never replaced. Nor may a user's loads stay, to act with the new excitations.
    """
    record = folder / _record(companions)
    found = [
        file for each in _summaries(folder, record.name) for file in intact_files(folder, each)
    ]
    for name in (*names, *([f"{LOADS}.xml"] if companions == LOADS else [])):
        if name.startswith(companions):
            _check_is_ours(folder / name, [*found, *ours], inputs)
    is_needed = any(is_input(file, inputs) for file in found)
    return [*found, record] if record.is_file() and not is_needed else found


def _check_is_ours(file: Path, ours: Collection[Path], inputs: Inputs) -> None:
    check_destination(file, inputs)
    if file.is_file() and file not in ours:
        raise InputError(
            f"{file} was edited, or is not a result of the last run there, and will not be "
            "replaced; move it, or write somewhere else"
        )
