"""Keeps what has been packed from a model for as long as the model lives."""

import weakref
from collections.abc import Callable
from functools import wraps
from typing import TypeVar

from brachia.model import Model

_Packed = TypeVar("_Packed")


def per_model(pack: Callable[[Model], _Packed]) -> Callable[[Model], _Packed]:
    """Cache by identity, since hashing a model costs as much as packing it.

    The result must not refer to the model, or neither would ever be freed.
    """
    packed: dict[int, _Packed] = {}

    @wraps(pack)
    def cached(model: Model) -> _Packed:
        key = id(model)
        if key not in packed:
            packed.setdefault(key, pack(model))
            weakref.finalize(model, packed.pop, key, None)
        return packed[key]

    return cached
