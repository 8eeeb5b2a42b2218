"""Emits the loads and stores of annotated values, which lie in runs of words."""

from functools import cache
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils

from brachia.engine.jit.layout import members, word_codes
from brachia.engine.jit.numba_types import WORD, SpanType, StructType, numba_type


def _tag(builder: Any, access: Any, kind: str) -> Any:
    """Tell LLVM that floats, integers and span headers never overlap, so it can hoist loads."""
    describe = builder.module.add_metadata
    node = describe([kind, describe(["brachia"]), WORD(0)])
    access.set_metadata("tbaa", describe([node, node, WORD(0)]))
    return access


def word_at(builder: Any, words: Any, index: int, content: Any = WORD) -> Any:
    return builder.bitcast(builder.gep(words, [WORD(index)], True), content.as_pointer())


def load_value(context: Any, builder: Any, annotation: Any, words: Any) -> Any:
    kind = numba_type(annotation)
    if annotation is float:
        return _tag(builder, builder.load(word_at(builder, words, 0, ir.DoubleType())), "float")
    if annotation in (int, bool):
        value = _tag(builder, builder.load(words), "int")
        return context.cast(builder, value, types.int64, kind)
    if isinstance(kind, StructType):
        return words
    if isinstance(kind, SpanType):
        addresses = [word_at(builder, words, 0, words.type)]
        addresses += [word_at(builder, words, 1 + axis) for axis in range(kind.dimensions)]
        header = [_tag(builder, builder.load(address), "span") for address in addresses]
        return cgutils.make_anonymous_struct(builder, header)
    parts = [
        load_value(context, builder, member, word_at(builder, words, offset))
        for member, offset in member_offsets(annotation).values()
    ]
    return context.make_tuple(builder, kind, parts)


def store_value(context: Any, builder: Any, annotation: Any, words: Any, value: Any) -> None:
    if annotation is float:
        _tag(builder, builder.store(value, word_at(builder, words, 0, value.type)), "float")
    elif annotation in (int, bool):
        value = context.cast(builder, value, numba_type(annotation), types.int64)
        _tag(builder, builder.store(value, words), "int")
    elif isinstance(numba_type(annotation), types.BaseTuple):
        for index, (member, offset) in enumerate(member_offsets(annotation).values()):
            part = builder.extract_value(value, index)
            store_value(context, builder, member, word_at(builder, words, offset), part)
    else:
        raise TypeError(f"a kernel cannot assign a whole {numba_type(annotation)}")


@cache
def member_offsets(annotation: Any) -> dict[Any, tuple[Any, int]]:
    """Each member's annotation and first word."""
    offsets, offset = {}, 0
    for name, member in members(annotation).items():
        offsets[name] = member, offset
        offset += len(word_codes(member))
    return offsets
