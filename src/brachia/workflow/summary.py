"""summary.json: what a job found, and all that is needed to repeat it."""

import hashlib
import json
import math
import sys
from collections.abc import Collection, Iterable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import fields, is_dataclass
from os import PathLike, fspath
from pathlib import Path
from typing import Any

import brachia
from brachia.formats.output import whole_folder

FORMAT_VERSION = 1
SUMMARY = "summary.json"

Summary = dict[str, Any]
Source = str | PathLike[str]


def new_summary(
    command: str, inputs: Mapping[str, Source | None], settings: Any, **results: Any
) -> Summary:
    """The results of `command` as plain data, with its settings, its versions and input hashes.

    `inputs` gives each file by its role, such as "model"; a built-in model by its name; or None.
    `settings` is a mapping or a dataclass. Results named "notes" and "problems" are sentences.
    """
    sources = {role: _described(source) for role, source in inputs.items() if source is not None}
    head = {"format_version": FORMAT_VERSION, "command": command}
    tail = {"inputs": sources, "settings": settings, "versions": _versions()}
    return dict(plain(head | results | tail))


@contextmanager
def results_folder(folder: Source, summary: Summary) -> Iterator[Path]:
    """Give an empty folder, whose files move to `folder` with the summary, all or none.

    The summary gains the hashes of these "files". Those that the same command wrote there before,
    and not now, are removed. The summary's inputs are never replaced or removed.
    """
    folder, earlier = Path(folder), read_summary(folder)
    inputs = [Path(each["path"]) for each in summary["inputs"].values() if "path" in each]
    with whole_folder(folder, inputs) as draft:
        yield draft
        files = sorted(filter(Path.is_file, draft.iterdir()))
        summary["files"] = {file.name: file_hash(file) for file in files}
        (draft / SUMMARY).write_text(to_json(summary) + "\n")
    if earlier.get("command") == summary["command"]:
        stale = intact_files(folder, earlier)
        remove_files([file for file in stale if file.name not in summary["files"]], inputs)


def intact_files(folder: Path, summary: Summary) -> list[Path]:
    """The summary's files that are still in `folder` as they were written."""
    hashes = summary.get("files", {})
    present = [file for file in folder.glob("*") if file.name in hashes and file.is_file()]
    return [file for file in present if file_hash(file) == hashes[file.name]]


def remove_files(files: Iterable[Path], inputs: Collection[Source]) -> None:
    """Remove stale results, unless they are inputs now."""
    for file in files:
        if not any(Path(source).exists() and file.samefile(source) for source in inputs):
            file.unlink()


def read_summary(folder: Source) -> Summary:
    """The summary in `folder`. It is empty if there is none of ours."""
    try:
        summary = json.loads(Path(folder, SUMMARY).read_bytes())
    except (OSError, ValueError):
        return {}
    is_ours = isinstance(summary, dict) and summary.get("format_version") == FORMAT_VERSION
    return summary if is_ours else {}


def to_json(value: Any) -> str:
    return json.dumps(plain(value), indent=2, allow_nan=False)


def plain(value: Any) -> Any:
    """As dicts, lists, strings and numbers, with None for a number that is not finite."""
    if hasattr(value, "tolist"):
        value = value.tolist()
    if is_dataclass(value):
        return {field.name: plain(getattr(value, field.name)) for field in fields(value)}
    if isinstance(value, Mapping):
        return {str(key): plain(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [plain(item) for item in value]
    if isinstance(value, float) and not math.isfinite(value):
        return None
    return fspath(value) if isinstance(value, PathLike) else value


def file_hash(path: Source) -> str:
    with Path(path).open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def _described(source: Source) -> dict[str, str]:
    if not Path(source).is_file():
        return {"name": fspath(source)}
    return {"path": str(Path(source).absolute()), "sha256": file_hash(source)}


def _versions() -> dict[str, str]:
    """Of the numerical libraries, only those that the job loaded."""
    used = [name for name in ("numpy", "scipy", "numba", "jax", "optax") if name in sys.modules]
    versions = {"brachia": brachia.__version__, "python": sys.version.split()[0]}
    return versions | {name: sys.modules[name].__version__ for name in used}
