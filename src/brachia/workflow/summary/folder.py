"""A folder of results, with the summary.json that vouches for them."""

import json
import shutil
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from itertools import chain, count
from pathlib import Path
from typing import TYPE_CHECKING, cast

from brachia.errors import AnalysisError, BrachiaError, InputError, listed
from brachia.formats.output import (
    DRAFTS,
    check_destination,
    saved_load_files,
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
    and not now, are removed. The summary's inputs, and a model of the user's, are never replaced.
    """
    folder, obsolete = Path(folder), list[Path]()
    vouching = _summaries(folder)
    inputs = [Path(each["path"]) for each in summary["inputs"].values() if "path" in each]
    with whole_folder(folder, inputs, obsolete) as draft:
        yield draft
        files = sorted(filter(Path.is_file, draft.iterdir()))
        summary["files"] = {file.name: file_hash(file) for file in files}
        (draft / SUMMARY).write_text(to_json(summary) + "\n")
        if MODEL in summary["files"]:
            check_destination(folder / MODEL, inputs)
            _check_model_is_ours(folder / MODEL)
        if EXCITATIONS in summary["files"]:
            obsolete += saved_load_files(folder / EXCITATIONS)
        for earlier in vouching:
            if earlier.get("command") == summary["command"]:
                obsolete += intact_files(folder, earlier)


def write_unfinished(folder: Source, summary: Summary, files: Files, error: Exception) -> None:
    """Write the `files` that a job had made when it failed, and raise its `error` with their names.

    They must not mix with the results of a finished run, so those move to a new folder in it.
    """
    folder, earlier = Path(folder), read_summary(folder)
    kept = intact_files(folder, earlier) if earlier and "failure" not in earlier else []
    names = chain(["previous"], (f"previous-{number}" for number in count(2)))
    previous = next(name for name in names if not (folder / name).exists())
    summary["failure"] = cause = str(error) or type(error).__name__
    summary["problems"] = [*summary.get("problems", ()), cause]
    try:
        with results_folder(folder, summary) as draft:
            write_files(files, draft)
            if kept:
                (draft / previous).mkdir()
                for file in (*kept, folder / SUMMARY):
                    shutil.copy2(file, draft / previous)
    except BrachiaError:
        return  # the job's own error matters more
    if isinstance(error, AnalysisError | InputError):
        where = f"The earlier stages' results ({listed(files)}) are in {folder}"
        moved = f", and those of the run before in {folder / previous}" if kept else ""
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


def read_summary(folder: Source) -> Summary:
    """The summary in `folder`. It is empty if there is none of ours."""
    try:
        summary = json.loads(Path(folder, SUMMARY).read_bytes())
    except (OSError, ValueError):
        return {}
    is_ours = isinstance(summary, dict) and summary.get("format_version") == FORMAT_VERSION
    return cast(Summary, summary) if is_ours else {}


def _summaries(folder: Path) -> list[Summary]:
    """The folder's own, and those in its drafts: a new one, and any that a kill left there."""
    drafts = [file.parent for file in folder.glob(f"{DRAFTS}/**/{SUMMARY}")]
    return [read_summary(each) for each in (folder, *drafts)]


def _check_model_is_ours(model: Path) -> None:
    if not model.is_file():
        return
    if not any(model in intact_files(model.parent, each) for each in _summaries(model.parent)):
        raise InputError(
            f"{model} was edited, or is not a result of the last run there, and will not be "
            "replaced; move it, or write somewhere else"
        )
