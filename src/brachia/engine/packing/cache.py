"""Keeps what has been packed from a model for as long as the model lives."""

import weakref
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import lru_cache, wraps
from typing import Any, ParamSpec, TypeVar, cast

from brachia.model import Model

_P = ParamSpec("_P")
_Packed = TypeVar("_Packed")


@lru_cache(maxsize=4)
def _first_of_its_kind(model: Model) -> Model:
    """A recent model that is equal, as when a file is loaded again or a worker is sent a copy."""
    return model


def per_model(pack: Callable[_P, _Packed]) -> Callable[_P, _Packed]:
    """Cache ``pack(model, *settings)`` by the model's identity, since comparing models costs as
    much as a short analysis. The result must not refer to the model, or neither would be freed.
    """
    packed: dict[tuple[Any, ...], _Packed] = {}

    @wraps(pack)
    def cached(model: Model, *settings: object) -> _Packed:
        key = id(model), *settings
        if key not in packed:
            first = _first_of_its_kind(model)
            make: Callable[..., _Packed] = pack if first is model else cached
            packed.setdefault(key, make(first, *settings))
            weakref.finalize(model, packed.pop, key, None)
        return packed[key]

    return cast(Callable[_P, _Packed], cached)


_spares: weakref.WeakKeyDictionary[Any, dict[Any, list[Any]]] = weakref.WeakKeyDictionary()


@contextmanager
def borrowed(make: Callable[..., _Packed], owner: object, *settings: object) -> Iterator[_Packed]:
    """Lend ``make(owner, *settings)``, and keep it for the next caller while `owner` lives.

    For workspaces, which take longer to make than a short analysis takes to run. The borrower must
    not depend on what the last one left in it.
    """
    spares = _spares.setdefault(owner, {}).setdefault((make, settings), [])
    try:
        lent = spares.pop()
    except IndexError:
        lent = make(owner, *settings)
    yield lent
    spares.append(lent)
