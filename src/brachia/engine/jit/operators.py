"""Arithmetic on vectors inside kernels.

A `Linear` is a small immutable record of floats, or of other such records. In a kernel two of one
class can be added and subtracted, and one can be negated, or multiplied or divided by a number.
The instructions are emitted in place, which compiles much faster than a call.
"""

import operator
from collections import namedtuple
from typing import TYPE_CHECKING, Any, Self, dataclass_transform

from numba import types
from numba.core import cgutils
from numba.core.typing import templates
from numba.extending import lower_builtin

_classes: set[type] = set()


class _AsNamedTuple(type):
    """Numba already knows how to build and take apart a named tuple."""

    def __new__(cls, name: str, bases: tuple[type, ...], body: dict[str, Any]) -> Any:
        if not bases:
            return super().__new__(cls, name, bases, body)
        annotations = super().__new__(cls, name, (), body).__annotations__
        record: Any = namedtuple(name, annotations, module=body["__module__"])  # type: ignore[misc]
        record.__annotations__, record.__doc__ = annotations, body.get("__doc__")
        _classes.add(record)
        return record


@dataclass_transform(frozen_default=True)
class Linear(metaclass=_AsNamedTuple):
    """An element of a vector space. The operators work in kernels only."""

    if TYPE_CHECKING:

        def __add__(self, other: Self) -> Self: ...
        def __sub__(self, other: Self) -> Self: ...
        def __mul__(self, factor: float) -> Self: ...
        def __rmul__(self, factor: float) -> Self: ...
        def __truediv__(self, divisor: float) -> Self: ...
        def __neg__(self) -> Self: ...


def _is_linear(kind: Any) -> bool:
    return getattr(kind, "instance_class", None) in _classes and isinstance(kind, types.BaseTuple)


def _elementwise(context: Any, builder: Any, kind: Any, emit: Any, *values: Any) -> Any:
    if kind == types.float64:
        return emit(*values)
    parts = zip(kind, *(cgutils.unpack_tuple(builder, value) for value in values), strict=True)
    results = [_elementwise(context, builder, part, emit, *inner) for part, *inner in parts]
    return context.make_tuple(builder, kind, results)


def _define(operation: Any, instruction: str, *operands: bool) -> None:
    """`operands` says which are vectors. The others are numbers."""

    @templates.infer_global(operation)
    class Typing(templates.AbstractTemplate):
        def generic(self, arguments: Any, keywords: Any) -> Any:
            if tuple(map(_is_linear, arguments)) != operands:
                return None
            vector = arguments[operands.index(True)]
            return vector(*(vector if is_vector else types.float64 for is_vector in operands))

    @lower_builtin(operation, *(types.BaseNamedTuple if v else types.Float for v in operands))
    def lower(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        vectors = [value for value, is_vector in zip(values, operands, strict=True) if is_vector]
        numbers = [value for value, vector in zip(values, operands, strict=True) if not vector]
        if operation is operator.truediv:
            numbers = [builder.fdiv(numbers[0].type(1.0), numbers[0])]

        def emit(*elements: Any) -> Any:
            return getattr(builder, instruction)(*elements, *numbers)

        return _elementwise(context, builder, signature.return_type, emit, *vectors)


for _operation in (operator.add, operator.iadd):
    _define(_operation, "fadd", True, True)
for _operation in (operator.sub, operator.isub):
    _define(_operation, "fsub", True, True)
for _operation in (operator.mul, operator.imul, operator.truediv):
    _define(_operation, "fmul", True, False)
_define(operator.mul, "fmul", False, True)
_define(operator.neg, "fneg", True)
