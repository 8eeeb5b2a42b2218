"""Lets Ctrl-C interrupt a kernel that returns a named tuple.

Numba runs Python code to find the tuple's class. That is where a signal that came during the
kernel raises its exception, and Numba would go on to call the missing class and crash.
"""

from typing import Any

from numba import types
from numba.core import boxing, cgutils, pythonapi


def guard_named_tuples() -> None:
    for kind in (types.NamedTuple, types.NamedUniTuple):
        pythonapi._boxers.functions[kind] = _box_named_tuple


def _box_named_tuple(kind: Any, value: Any, context: Any) -> Any:
    python, builder = context.pyapi, context.builder
    result = cgutils.alloca_once_value(builder, python.get_null_object())
    maker = python.unserialize(python.serialize_object(kind.instance_class))
    with builder.if_then(cgutils.is_not_null(builder, maker), likely=True):
        members = boxing.box_tuple(kind, value, context)
        with builder.if_then(cgutils.is_null(builder, python.err_occurred()), likely=True):
            builder.store(python.call(maker, members), result)
        python.decref(members)
        python.decref(maker)
    return builder.load(result)
