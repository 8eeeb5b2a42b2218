"""A network's tree of named tuples, as the named arrays of an archive."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from itertools import count, takewhile
from os import PathLike
from typing import Any, TypeVar, get_args, get_origin, get_type_hints

import numpy as np

from brachia.formats.archives import read_archive, write_archive
from brachia.formats.output import Inputs

MOST_BYTES = 200_000_000

_Tree = TypeVar("_Tree")


def save(path: str | PathLike[str], kind: str, tree: Any, inputs: Inputs, version: int) -> None:
    """`tree` is made of named tuples, lists, arrays and text. Each array is named by its place."""
    write_archive(path, kind, version, dict(_flattened(tree, kind)), inputs)


@contextmanager
def opened(
    path: str | PathLike[str], kind: str, form: type[_Tree], version: int
) -> Iterator[_Tree]:
    """The saved tree. Errors of shape or index in the block count as damage to the file."""
    with read_archive(path, kind, version, MOST_BYTES) as archive:
        yield _rebuilt(archive.arrays, kind, form)


def check_indices(indices: Any, size: int, least: int = 0) -> None:
    if indices.dtype.kind != "i" or ((indices < least) | (indices >= size)).any():
        raise IndexError("it refers to a state or control that it does not have")


def _flattened(tree: Any, name: str) -> Iterator[tuple[str, np.ndarray]]:
    if isinstance(tree, list) or hasattr(tree, "_fields"):
        for key, branch in zip(getattr(tree, "_fields", count()), tree, strict=False):
            yield from _flattened(branch, f"{name}.{key}")
    elif tree is not None:
        yield name, np.asarray(tree)


def _rebuilt(arrays: Mapping[str, np.ndarray], name: str, form: Any) -> Any:
    if get_origin(form) is list:
        places = (f"{name}.{index}" for index in count())
        present = takewhile(lambda place: any(key.startswith(place) for key in arrays), places)
        return [_rebuilt(arrays, place, get_args(form)[0]) for place in present]
    if hasattr(form, "_fields"):
        parts = get_type_hints(form).items()
        return form(*(_rebuilt(arrays, f"{name}.{key}", part) for key, part in parts))
    if type(None) in get_args(form):
        is_saved = any(key == name or key.startswith(f"{name}.") for key in arrays)
        return _rebuilt(arrays, name, get_args(form)[0]) if is_saved else None
    array = np.asarray(arrays[name])
    if form is str:
        return str(array)
    if form is float:
        return float(array)
    if get_origin(form) is tuple:
        return tuple(map(str, array))
    if array.dtype.kind not in "if" or not np.isfinite(array).all():
        raise ValueError(f"{name} must hold finite numbers")
    return array
