"""How annotated Python values lie in memory: as runs of 64-bit words."""

import struct
from collections.abc import Sequence
from ctypes import c_ssize_t
from dataclasses import dataclass, field
from functools import cache, cached_property
from typing import Annotated, Any, dataclass_transform, get_args, get_origin, get_type_hints

import numpy as np

from brachia.arrays import Floats, Ints

_SCALARS = (float, int, bool)
_FLOAT, _INT = np.dtype(np.float64), np.dtype(np.int64)


@dataclass(frozen=True)
class ArrayKind:
    element: type
    dimensions: int

    def check(self, array: Any) -> None:
        """Kernels trust their arrays, so anything else must stop here."""
        dtype = _FLOAT if self.element is float else _INT
        if not (
            isinstance(array, np.ndarray)
            and array.dtype == dtype
            and array.ndim == self.dimensions
            and array.flags.c_contiguous
        ):
            raise TypeError(f"expected a C-contiguous {self.dimensions}-D {dtype} array")


Vector = Annotated[Floats, ArrayKind(float, 1)]
Matrix = Annotated[Floats, ArrayKind(float, 2)]
Tensor = Annotated[Floats, ArrayKind(float, 3)]
Indices = Annotated[Ints, ArrayKind(int, 1)]


@dataclass_transform(kw_only_default=True, field_specifiers=(field,))
class Struct:
    """A dataclass that kernels see as a C struct.

    Its fields are copied to memory when a kernel first gets it, and what kernels assign stays
    there. Only its NumPy arrays are shared with Python.
    """

    def __init_subclass__(cls) -> None:
        dataclass(kw_only=True, eq=False, repr=False)(cls)

    @cached_property
    def address(self) -> int:
        # Two threads may get here at once. Both copies are kept, and they are equal.
        return _store(type(self), [self], vars(self).setdefault("_memory", []))

    def __getstate__(self) -> dict[str, Any]:
        """A copy must not point to the original's arrays."""
        return {k: v for k, v in vars(self).items() if k not in ("address", "_memory")}


def array_kind(annotation: Any) -> ArrayKind | None:
    return annotation.__metadata__[0] if get_origin(annotation) is Annotated else None


def sequence_item(annotation: Any) -> Any:
    return get_args(annotation)[0] if get_origin(annotation) is Sequence else None


@cache
def members(annotation: Any) -> dict[Any, Any]:
    """The annotations of a struct's or named tuple's fields by name, or a tuple's by position."""
    if get_origin(annotation) is tuple:
        return dict(enumerate(get_args(annotation)))
    return get_type_hints(annotation, include_extras=True)


@cache
def word_codes(annotation: Any) -> str:
    """One `struct` code for each word. A span is its address and then its shape."""
    if annotation in _SCALARS:
        return "d" if annotation is float else "q"
    if kind := array_kind(annotation):
        return "q" * (1 + kind.dimensions)
    if sequence_item(annotation):
        return "qq"
    return "".join(map(word_codes, members(annotation).values()))


@cache
def _flattener(annotation: Any) -> Any:
    """A function that appends a value's words to a list, and keeps alive what they point to."""
    if annotation in _SCALARS:
        return lambda value, words, memory: words.append(value)
    if item := sequence_item(annotation):
        return lambda value, words, memory: words.extend((_store(item, value, memory), len(value)))
    if kind := array_kind(annotation):

        def flatten_array(array: Any, words: list[Any], memory: list[Any]) -> None:
            kind.check(array)
            memory.append(array)
            words += _data_address(array), *array.shape

        return flatten_array

    fields = members(annotation)
    is_struct = isinstance(annotation, type) and issubclass(annotation, Struct)
    if not is_struct and all(member in _SCALARS for member in fields.values()):
        return lambda value, words, memory: words.extend(value)
    parts = [_flattener(member) for member in fields.values()]

    def flatten_members(value: Any, words: list[Any], memory: list[Any]) -> None:
        values = map(value.__getattribute__, fields) if is_struct else value
        for flatten, member in zip(parts, values, strict=True):
            flatten(member, words, memory)

    return flatten_members


def _store(annotation: Any, values: Sequence[Any], memory: list[Any]) -> int:
    """Copy `values` to a new block, which `memory` keeps alive, and return its address."""
    flatten, codes = _flattener(annotation), word_codes(annotation)
    block, last, packed = bytearray(), None, b""
    for value in values:
        if value is not last:  # a workspace repeats one blank struct for each link or muscle
            words: list[Any] = []
            flatten(value, words, memory)
            last, packed = value, struct.pack(codes, *words)
        block += packed
    memory.append(array := np.frombuffer(block, np.int64))
    return _data_address(array)


def _data_address(array: Any) -> int:
    """NumPy's ABI puts it first after the object's header. ``array.ctypes`` is ten times slower."""
    return c_ssize_t.from_address(id(array) + object.__basicsize__).value
