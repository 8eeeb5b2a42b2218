"""Numba's types for the structs and spans of `layout`.

Numba's own arrays take seven words to pass and wrap negative indices on every access, and its
records cannot hold tuples or arrays of a size unknown when compiling. These types are bare
pointers, so that calls are cheap and one compilation serves every model.
"""

from functools import cache
from typing import Any

from llvmlite import ir
from numba import types
from numba.extending import models, register_model

from brachia.engine.jit.layout import Struct, array_kind, members, sequence_item

WORD = ir.IntType(64)
_SCALARS = {float: types.float64, int: types.int64, bool: types.boolean, type(None): types.none}


class StructType(types.Type):
    def __init__(self, cls: type) -> None:
        self.cls = cls
        super().__init__(cls.__name__)

    @property
    def key(self) -> Any:
        return self.cls


class SpanType(types.IterableType):
    def __init__(self, element: Any, dimensions: int) -> None:
        self.element, self.dimensions = element, dimensions
        super().__init__(f"Span{dimensions}[{numba_type(element)}]")

    @property
    def item(self) -> Any:
        inner = self.dimensions - 1
        return SpanType(self.element, inner) if inner else numba_type(self.element)

    @property
    def iterator_type(self) -> Any:
        return SpanIteratorType(self)


class SpanIteratorType(types.SimpleIteratorType):
    def __init__(self, span: SpanType) -> None:
        self.span = span
        super().__init__(f"iter({span})", span.item)


@cache
def numba_type(annotation: Any) -> Any:
    if annotation in _SCALARS:
        return _SCALARS[annotation]
    if kind := array_kind(annotation):
        return SpanType(kind.element, kind.dimensions)
    if item := sequence_item(annotation):
        return SpanType(item, 1)
    if _is_struct(annotation):
        return StructType(annotation)
    parts = [numba_type(member) for member in members(annotation).values()]
    return types.BaseTuple.from_types(parts, annotation if isinstance(annotation, type) else None)


def _is_struct(annotation: Any) -> bool:
    return isinstance(annotation, type) and issubclass(annotation, Struct)


@register_model(StructType)
class _StructModel(models.PrimitiveModel):
    def __init__(self, manager: Any, struct: StructType) -> None:
        super().__init__(manager, struct, WORD.as_pointer())


@register_model(SpanType)
class _SpanModel(models.StructModel):
    def __init__(self, manager: Any, span: SpanType) -> None:
        shape = [(f"size{axis}", types.int64) for axis in range(span.dimensions)]
        super().__init__(manager, span, [("data", types.CPointer(types.int64)), *shape])


@register_model(SpanIteratorType)
class _SpanIteratorModel(models.StructModel):
    def __init__(self, manager: Any, iterator: SpanIteratorType) -> None:
        fields = [("span", iterator.span), ("index", types.EphemeralPointer(types.int64))]
        super().__init__(manager, iterator, fields)
