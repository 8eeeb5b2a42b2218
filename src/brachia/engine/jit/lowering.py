"""Teaches Numba the structs and spans of `layout`.

Numba's own arrays take seven words to pass and wrap negative indices on every access, and its
records cannot hold tuples or arrays of a size unknown when compiling. These types are bare
pointers, so that calls are cheap and one compilation serves every model.
"""

import operator
from functools import cache
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils, imputils
from numba.core.typing import templates
from numba.extending import NativeValue, lower_builtin, models, register_model, unbox

from brachia.engine.jit.layout import Struct, array_kind, members, sequence_item, word_codes

_WORD = ir.IntType(64)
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
        super().__init__(manager, struct, _WORD.as_pointer())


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


# Loading and storing.


def _tag(builder: Any, access: Any, kind: str) -> Any:
    """Tell LLVM that floats, integers and span headers never overlap, so it can hoist loads."""
    describe = builder.module.add_metadata
    node = describe([kind, describe(["brachia"]), _WORD(0)])
    access.set_metadata("tbaa", describe([node, node, _WORD(0)]))
    return access


def _word(builder: Any, words: Any, index: int, content: Any = _WORD) -> Any:
    return builder.bitcast(builder.gep(words, [_WORD(index)], True), content.as_pointer())


def _load(context: Any, builder: Any, annotation: Any, words: Any) -> Any:
    kind = numba_type(annotation)
    if annotation is float:
        return _tag(builder, builder.load(_word(builder, words, 0, ir.DoubleType())), "float")
    if annotation in (int, bool):
        value = _tag(builder, builder.load(words), "int")
        return context.cast(builder, value, types.int64, kind)
    if isinstance(kind, StructType):
        return words
    if isinstance(kind, SpanType):
        addresses = [_word(builder, words, 0, words.type)]
        addresses += [_word(builder, words, 1 + axis) for axis in range(kind.dimensions)]
        header = [_tag(builder, builder.load(address), "span") for address in addresses]
        return cgutils.make_anonymous_struct(builder, header)
    parts = [
        _load(context, builder, member, _word(builder, words, offset))
        for member, offset in _offsets(annotation).values()
    ]
    return context.make_tuple(builder, kind, parts)


def _store(context: Any, builder: Any, annotation: Any, words: Any, value: Any) -> None:
    if annotation is float:
        _tag(builder, builder.store(value, _word(builder, words, 0, value.type)), "float")
    elif annotation in (int, bool):
        value = context.cast(builder, value, numba_type(annotation), types.int64)
        _tag(builder, builder.store(value, words), "int")
    elif isinstance(numba_type(annotation), types.BaseTuple):
        for index, (member, offset) in enumerate(_offsets(annotation).values()):
            part = builder.extract_value(value, index)
            _store(context, builder, member, _word(builder, words, offset), part)
    else:
        raise TypeError(f"a kernel cannot assign a whole {numba_type(annotation)}")


@cache
def _offsets(annotation: Any) -> dict[Any, tuple[Any, int]]:
    """Each member's annotation and first word."""
    offsets, offset = {}, 0
    for name, member in members(annotation).items():
        offsets[name] = member, offset
        offset += len(word_codes(member))
    return offsets


# Structs.


@templates.infer_getattr
class _StructFields(templates.AttributeTemplate):
    key = StructType

    def generic_resolve(self, struct: StructType, name: str) -> Any:
        fields = members(struct.cls)
        return numba_type(fields[name]) if name in fields else None


@imputils.lower_getattr_generic(StructType)
def _get_field(context: Any, builder: Any, struct: StructType, words: Any, name: str) -> Any:
    member, offset = _offsets(struct.cls)[name]
    return _load(context, builder, member, _word(builder, words, offset))


@imputils.lower_setattr_generic(StructType)
def _set_field(context: Any, builder: Any, signature: Any, arguments: Any, name: str) -> None:
    member, offset = _offsets(signature.args[0].cls)[name]
    _store(context, builder, member, _word(builder, arguments[0], offset), arguments[1])


@unbox(StructType)
def _unbox_struct(struct: StructType, instance: Any, unboxer: Any) -> Any:
    """`Kernel` passes the address."""
    address = unboxer.pyapi.long_as_longlong(instance)
    return NativeValue(unboxer.builder.inttoptr(address, _WORD.as_pointer()))


# Spans.


@unbox(SpanType)
def _unbox_span(span: SpanType, instance: Any, unboxer: Any) -> Any:
    """`Kernel` has checked the array."""
    builder, kind = unboxer.builder, types.Array(numba_type(span.element), span.dimensions, "C")
    native = unboxer.unbox(kind, instance)
    array = unboxer.context.make_array(kind)(unboxer.context, builder, native.value)
    data = builder.bitcast(array.data, _WORD.as_pointer())
    header = [data, *cgutils.unpack_tuple(builder, array.shape)]
    return NativeValue(cgutils.make_anonymous_struct(builder, header), is_error=native.is_error)


def _step_into(builder: Any, span: SpanType, header: list[Any], index: Any) -> list[Any]:
    """The header of what lies at `index` along the first axis."""
    data, _, *inner = header
    for size in [*inner, _WORD(len(word_codes(span.element)))]:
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
    return _load(context, builder, span.element, header[0])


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
    _store(context, builder, signature.args[0].element, words, arguments[2])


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
    index = cgutils.alloca_once_value(builder, _WORD(0))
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


# Calls by symbol.


def external_function(symbol: str, signature: Any) -> Any:
    """The type of a compiled function, with Numba's calling convention, that `symbol` names."""

    @lower_builtin(symbol, *signature.args)
    def call(context: Any, builder: Any, _: Any, arguments: Any) -> Any:
        convention, types_ = context.call_conv, (signature.return_type, signature.args)
        kind = convention.get_function_type(*types_)
        function = cgutils.get_or_insert_function(builder.module, kind, symbol)
        status, result = convention.call_function(builder, function, *types_, arguments)
        if context.enable_boundscheck:  # kernels raise nothing else
            with cgutils.if_unlikely(builder, status.is_error):
                convention.return_status_propagate(builder, status)
        return result

    return types.Function(templates.make_concrete_template(symbol, symbol, [signature]))
