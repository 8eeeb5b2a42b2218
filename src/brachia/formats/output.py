"""Results appear whole or not at all, and never replace an input.

Everything is first written under a hidden name beside its destination, and then renamed.
"""

import os
import shutil
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from os import PathLike
from pathlib import Path

from brachia.errors import AnalysisError, InputError

Inputs = Iterable[str | PathLike[str] | None]
"""Files that must not be replaced. None stands for an input that did not come from a file."""

_DRAFT = ".partial-"


@contextmanager
def whole_file(path: str | PathLike[str], inputs: Inputs = ()) -> Iterator[Path]:
    """Give a path to write to, which becomes `path` if the block ends without an error."""
    path = Path(path)
    check_destination(path, inputs)
    with _writing(path):
        if not path.parent.is_dir():
            path.parent.mkdir(parents=True, exist_ok=True)
        draft = path.with_name(_draft_name() + path.suffix)
        try:
            yield draft
            draft.replace(path)
        except BaseException:
            with suppress(OSError):
                draft.unlink()
            raise


@contextmanager
def whole_folder(folder: str | PathLike[str], inputs: Inputs = ()) -> Iterator[Path]:
    """Give an empty folder, whose files move to `folder` if the block ends without an error.

    A new folder appears in one step. In an existing one, other files stay, and nothing is replaced
    until every file is written and checked. summary.json, which vouches for them, moves last.
    """
    folder, inputs = Path(folder), list(inputs)
    if folder.exists() and not folder.is_dir():
        raise InputError(f"{folder} is a file, and the results need a folder")
    with _writing(folder):
        draft = (folder if folder.exists() else folder.parent) / _draft_name()
        draft.mkdir(parents=True)
        try:
            yield draft
            if folder.exists():
                _move_files(draft, folder, inputs)
            else:
                draft.rename(folder)
        finally:
            shutil.rmtree(draft, ignore_errors=True)


def check_destination(path: Path, inputs: Inputs) -> None:
    """Refuse to write over a folder, a device or an input, by whatever name it is reached."""
    with _writing(path):
        if not path.exists():
            return
        if not path.is_file():
            raise InputError(f"{path} is not a file; give the name of the file to write")
        if any(source and Path(source).exists() and path.samefile(source) for source in inputs):
            raise InputError(f"{path} is an input and will not be replaced; write somewhere else")


def _move_files(draft: Path, folder: Path, inputs: Inputs) -> None:
    files = sorted(filter(Path.is_file, draft.rglob("*")), key=lambda f: f.name == "summary.json")
    moves = [(file, folder / file.relative_to(draft)) for file in files]
    for _, destination in moves:
        check_destination(destination, inputs)
        destination.parent.mkdir(parents=True, exist_ok=True)
    try:
        for file, destination in moves:
            file.replace(destination)
    except KeyboardInterrupt:  # stopping now would leave old and new results mixed
        _move_files(draft, folder, inputs)
        raise


def _draft_name() -> str:
    return _DRAFT + os.urandom(6).hex()


@contextmanager
def _writing(path: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        bad_path = PermissionError | NotADirectoryError | FileExistsError | FileNotFoundError
        kind = InputError if isinstance(error, bad_path) else AnalysisError
        is_draft = path.parent.name.startswith(_DRAFT)
        raise kind(
            f"cannot write {path.name if is_draft else path}: {error.strerror or error}"
        ) from error
