"""What a kernel can do with a span: receive, measure, index, slice and iterate over it."""

import operator
from typing import Any

from numba import types
from numba.core import cgutils, imputils
from numba.core.typing import templates
from numba.extending import NativeValue, lower_builtin, unbox

from brachia.engine.jit.layout import word_codes
from brachia.engine.jit.memory import load_value, store_value
from brachia.engine.jit.numba_types import WORD, SpanIteratorType, SpanType, numba_type


@unbox(SpanType)
def _unbox_span(span: SpanType, instance: Any, unboxer: Any) -> Any:
    """`Kernel` has checked the array."""
    builder, kind = unboxer.builder, types.Array(numba_type(span.element), span.dimensions, "C")
    native = unboxer.unbox(kind, instance)
    array = unboxer.context.make_array(kind)(unboxer.context, builder, native.value)
    data = builder.bitcast(array.data, WORD.as_pointer())
    header = [data, *cgutils.unpack_tuple(builder, array.shape)]
    return NativeValue(cgutils.make_anonymous_struct(builder, header), is_error=native.is_error)


def _step_into(builder: Any, span: SpanType, header: list[Any], index: Any) -> list[Any]:
    """The header of what lies at `index` along the first axis."""
    data, _, *inner = header
    for size in [*inner, WORD(len(word_codes(span.element)))]:
        index = builder.mul(index, size, flags=["nsw"])
    return [builder.gep(data, [index], True), *inner]


def _locate(context: Any, builder: Any, signature: Any, arguments: Any) -> list[Any]:
    span, index = signature.args[:2]
    header = cgutils.unpack_tuple(builder, arguments[0], 1 + span.dimensions)
    single = index == types.int64
    for position in [arguments[1]] if single else cgutils.unpack_tuple(builder, arguments[1]):
        if context.enable_boundscheck:
            cgutils.do_boundscheck(context, builder, position, header[1])
        header = _step_into(builder, span, header, position)
    return list(header)


def _content(context: Any, builder: Any, span: SpanType, header: list[Any]) -> Any:
    if len(header) > 1:
        return cgutils.make_anonymous_struct(builder, header)
    return load_value(context, builder, span.element, header[0])


def _indexed(span: Any, index: Any) -> tuple[Any, Any] | None:
    """The type that `index` is cast to, and the type of ``span[index]``."""
    if not isinstance(span, SpanType):
        return None
    if isinstance(index, types.SliceType):
        return types.slice2_type, span
    if isinstance(index, types.Integer):
        return types.int64, span.item
    if isinstance(index, types.BaseTuple) and len(index) <= span.dimensions:
        for _ in index:
            span = span.item
        return types.UniTuple(types.int64, len(index)), span
    return None


@templates.infer_global(operator.getitem)
class _GetItem(templates.AbstractTemplate):
    def generic(self, arguments: Any, keywords: Any) -> Any:
        found = _indexed(*arguments)
        return found and found[1](arguments[0], found[0])


@templates.infer_global(operator.setitem)
class _SetItem(templates.AbstractTemplate):
    def generic(self, arguments: Any, keywords: Any) -> Any:
        found = _indexed(*arguments[:2])
        return found and types.none(arguments[0], *found)


@templates.infer_global(len)
class _Length(templates.AbstractTemplate):
    def generic(self, arguments: Any, keywords: Any) -> Any:
        return types.int64(*arguments) if isinstance(arguments[0], SpanType) else None


@lower_builtin(len, SpanType)
def _length(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    return builder.extract_value(arguments[0], 1)


@lower_builtin(operator.getitem, SpanType, types.Integer)
@lower_builtin(operator.getitem, SpanType, types.UniTuple)
def _get_item(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    header = _locate(context, builder, signature, arguments)
    return _content(context, builder, signature.args[0], header)


@lower_builtin(operator.setitem, SpanType, types.Integer, types.Any)
@lower_builtin(operator.setitem, SpanType, types.UniTuple, types.Any)
def _set_item(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
    (words,) = _locate(context, builder, signature, arguments)
    store_value(context, builder, signature.args[0].element, words, arguments[2])


@lower_builtin(operator.getitem, SpanType, types.SliceType)
def _get_slice(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    span = signature.args[0]
    header = cgutils.unpack_tuple(builder, arguments[0], 1 + span.dimensions)
    start, stop = cgutils.unpack_tuple(builder, arguments[1], 2)
    stop = builder.select(builder.icmp_signed("<", stop, header[1]), stop, header[1])
    data, *inner = _step_into(builder, span, header, start)
    return cgutils.make_anonymous_struct(builder, [data, builder.sub(stop, start), *inner])


@lower_builtin("getiter", SpanType)
def _iterate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    index = cgutils.alloca_once_value(builder, WORD(0))
    return cgutils.make_anonymous_struct(builder, [arguments[0], index])


@lower_builtin("iternext", SpanIteratorType)
@imputils.iternext_impl(imputils.RefType.UNTRACKED)
def _next(context: Any, builder: Any, signature: Any, arguments: Any, result: Any) -> None:
    span = signature.args[0].span
    value, counter = cgutils.unpack_tuple(builder, arguments[0], 2)
    header, index = cgutils.unpack_tuple(builder, value, 1 + span.dimensions), builder.load(counter)
    more = builder.icmp_signed("<", index, header[1])
    result.set_valid(more)
    with builder.if_then(more):
        result.yield_(_content(context, builder, span, _step_into(builder, span, header, index)))
        builder.store(cgutils.increment_index(builder, index), counter)
