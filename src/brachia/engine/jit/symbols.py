"""Calls a compiled function by its symbol, so that its callers need not compile it again."""

from typing import Any

from numba import types
from numba.core import cgutils
from numba.core.typing import templates
from numba.extending import lower_builtin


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
