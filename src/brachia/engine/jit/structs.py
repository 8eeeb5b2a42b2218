"""What a kernel can do with a struct: receive it, and read and assign its fields."""

from typing import Any

from numba.core import imputils
from numba.core.typing import templates
from numba.extending import NativeValue, unbox

from brachia.engine.jit.layout import members
from brachia.engine.jit.memory import load_value, member_offsets, store_value, word_at
from brachia.engine.jit.numba_types import WORD, StructType, numba_type


@templates.infer_getattr
class _StructFields(templates.AttributeTemplate):
    key = StructType

    def generic_resolve(self, struct: StructType, name: str) -> Any:
        fields = members(struct.cls)
        return numba_type(fields[name]) if name in fields else None


@imputils.lower_getattr_generic(StructType)
def _get_field(context: Any, builder: Any, struct: StructType, words: Any, name: str) -> Any:
    member, offset = member_offsets(struct.cls)[name]
    return load_value(context, builder, member, word_at(builder, words, offset))


@imputils.lower_setattr_generic(StructType)
def _set_field(context: Any, builder: Any, signature: Any, arguments: Any, name: str) -> None:
    member, offset = member_offsets(signature.args[0].cls)[name]
    store_value(context, builder, member, word_at(builder, arguments[0], offset), arguments[1])


@unbox(StructType)
def _unbox_struct(struct: StructType, instance: Any, unboxer: Any) -> Any:
    """`Kernel` passes the address."""
    address = unboxer.pyapi.long_as_longlong(instance)
    return NativeValue(unboxer.builder.inttoptr(address, WORD.as_pointer()))
