"""Results appear whole or not at all, and never replace an input.

Everything is first written under a hidden name beside its destination, and then renamed.
"""

import os
import shutil
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from os import PathLike
from pathlib import Path
from stat import S_ISREG

from brachia.errors import AnalysisError, InputError

Inputs = Iterable[str | PathLike[str] | None]
"""Files that must not be replaced. None stands for an input that did not come from a file."""

_DRAFT = ".partial-"
DRAFTS = f"{_DRAFT}*"
"""The pattern of the hidden names, which a kill can leave behind."""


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
def whole_folder(
    folder: str | PathLike[str], inputs: Inputs = (), obsolete: Iterable[Path] = ()
) -> Iterator[Path]:
    """Give an empty folder, whose files move to `folder` if the block ends without an error.

    A new folder appears in one step. In an existing one, the files take the place of their
    namesakes and of the `obsolete` ones that are no inputs. Other files stay.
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
                _exchange(draft, folder, inputs, obsolete)
            else:
                draft.rename(folder)
        finally:
            shutil.rmtree(draft, ignore_errors=True)


def check_destination(path: Path, inputs: Inputs) -> None:
    """Refuse to write over a folder, a device or an input, by whatever name it is reached."""
    try:
        status = path.stat()
    except OSError:  # it is new, or else writing it will fail and say why
        return
    if not S_ISREG(status.st_mode):
        raise InputError(f"{path} is not a file; give the name of the file to write")
    if is_input(path, inputs):
        raise InputError(f"{path} is an input and will not be replaced; write somewhere else")


def check_suffix(path: Path, *suffixes: str) -> None:
    if path.suffix.lower() not in suffixes:
        raise InputError(f"cannot write {path}: the name must end in {' or '.join(suffixes)}")


def is_input(file: Path, inputs: Inputs) -> bool:
    for source in filter(None, inputs):
        with suppress(OSError):
            if file.samefile(source):
                return True
    return False


def _exchange(draft: Path, folder: Path, inputs: Inputs, obsolete: Iterable[Path]) -> None:
    """All the old files leave before a new one comes, so that not even a kill mixes the two.

    summary.json, which vouches for a whole set, leaves first and comes last.
    """
    names = [file.relative_to(draft) for file in draft.rglob("*") if file.is_file()]
    names.sort(key=lambda name: name == Path("summary.json"))
    for name in names:
        check_destination(folder / name, inputs)
    old = [folder / name for name in reversed(names) if (folder / name).exists()]
    old += {file for file in obsolete if file not in old and not is_input(file, inputs)}
    moves = [(file, draft / ".replaced" / file.relative_to(folder)) for file in old]
    moves += [(draft / name, folder / name) for name in names]
    try:
        for file, destination in moves:
            destination.parent.mkdir(parents=True, exist_ok=True)
            file.replace(destination)
    except BaseException:  # Ctrl-C, or a file that another program holds open
        for file, destination in reversed(moves):
            if not file.exists():
                destination.replace(file)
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
