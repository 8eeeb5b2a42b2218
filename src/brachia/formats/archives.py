"""Files of what was learned: named arrays in a versioned ``.npz``, which holds no code."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from os import PathLike
from pathlib import Path
from typing import Any
from zipfile import BadZipFile, ZipFile
from zlib import error as damaged_stream

import numpy as np
from numpy.typing import NDArray

from brachia.errors import InputError
from brachia.formats.limits import MOST_BYTES, check_limit, checked_size
from brachia.formats.output import whole_file


class Archive:
    """The arrays of a file, each checked as it is taken."""

    def __init__(self, arrays: Mapping[str, NDArray[Any]]) -> None:
        self._arrays = arrays

    def array(self, name: str, kind: type, *shape: int | None) -> NDArray[Any]:
        """Of `kind` float, int, bool or str. None in `shape` stands for any size."""
        if name not in self._arrays:
            raise InputError(f"it has no {name!r}")
        array = np.asarray(self._arrays[name])
        fits = array.ndim == len(shape) and all(
            size in (None, found) for size, found in zip(shape, array.shape, strict=True)
        )
        if not fits or array.dtype.kind != np.dtype(kind).kind:
            raise InputError(f"its {name!r} has the wrong shape or type")
        if kind is float and not np.isfinite(array).all():
            raise InputError(f"its {name!r} is not finite")
        return array.astype(kind, order="C")

    def value(self, name: str, kind: type) -> Any:
        return self.array(name, kind).item()


def write_archive(
    path: str | PathLike[str], content: str, version: int, arrays: Mapping[str, Any]
) -> None:
    with whole_file(path) as draft, draft.open("wb") as file:
        np.savez_compressed(file, content=content, version=version, **arrays)


@contextmanager
def read_archive(path: str | PathLike[str], content: str, version: int) -> Iterator[Archive]:
    """Open a file that holds `content`. Any `InputError` in the block is laid to the file."""
    try:
        checked_size(Path(path))
        with ZipFile(path) as zipped:
            check_limit(sum(each.file_size for each in zipped.infolist()), MOST_BYTES, "bytes")
        with np.load(path, allow_pickle=False) as arrays:
            archive = Archive(arrays)
            if (found := archive.value("content", str)) != content:
                raise InputError(f"it holds a {found[:40]}")
            if archive.value("version", int) > version:
                raise InputError("it was written by a newer version of Brachia")
            yield archive
    except InputError as error:
        raise InputError(f"cannot load a {content} from {path}: {error}") from None
    except OSError as error:
        raise InputError(f"cannot read {path}: {error.strerror or error}") from None
    except (BadZipFile, damaged_stream, ValueError, EOFError, MemoryError):
        raise InputError(f"{path} is damaged, or is not a saved {content}") from None
