"""Calls a compiled function by its symbol, so that its callers need not compile it again.

LLVM ends the process if it meets a symbol that has no address. So a symbol is linked whenever a
call to it is compiled, and whenever cached code that holds such a call is loaded.
"""

from collections.abc import Callable
from functools import cache
from typing import Any

from llvmlite.binding import add_symbol
from numba import types
from numba.core import cgutils
from numba.core.typing import templates
from numba.extending import lower_builtin

_address_finders: dict[str, Callable[[], int]] = {}


def declare(symbol: str, find_address: Callable[[], int]) -> None:
    _address_finders[symbol] = find_address


@cache
def link(symbol: str) -> None:
    add_symbol(symbol, _address_finders[symbol]())


def symbols_called_by(library: Any) -> list[str]:
    """Read from the compiled code, so that it does not matter how the source names its callees."""
    return [each.name for each in library._final_module.functions if each.name in _address_finders]


def function_type(symbol: str, signature: Any, *libraries: Any) -> Any:
    """The type of a function, with Numba's calling convention, that `symbol` names.

    Its callers take a copy of the `libraries`. If those do not define it, it must be linked.
    """

    @lower_builtin(symbol, *signature.args)
    def call(context: Any, builder: Any, _: Any, arguments: Any) -> Any:
        context.add_linking_libs(libraries)
        convention, types_ = context.call_conv, (signature.return_type, signature.args)
        kind = convention.get_function_type(*types_)
        function = cgutils.get_or_insert_function(builder.module, kind, symbol)
        status, result = convention.call_function(builder, function, *types_, arguments)
        if context.enable_boundscheck:  # kernels raise nothing else
            with cgutils.if_unlikely(builder, status.is_error):
                convention.return_status_propagate(builder, status)
        return result

    return types.Function(templates.make_concrete_template(symbol, symbol, [signature]))
