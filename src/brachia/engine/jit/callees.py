"""Compiles a kernel that other kernels call only as far as LLVM's IR.

Numba would optimise each one and make machine code of it, which nothing runs: every caller takes a
copy of the IR. So that is done once, in the kernel that Python calls.
"""

from collections.abc import Callable, Mapping
from typing import Any

from numba.core import compiler
from numba.core.compiler_lock import global_compiler_lock
from numba.core.registry import cpu_target

from brachia.engine.jit.compiler import KernelCompiler
from brachia.engine.jit.libraries import CalleeLibrary
from brachia.engine.jit.symbols import function_type


@global_compiler_lock
def callee(function: Callable[..., Any], signature: Any, options: Mapping[str, Any]) -> Any:
    """The type by which a kernel calls `function`, with these options of ``numba.njit``."""
    flags, context = compiler.Flags(), cpu_target.target_context
    cpu_target.options.parse_as_flags(flags, {**options, "no_cpython_wrapper": True})
    flags.no_compile = True
    library = CalleeLibrary(context.codegen(), function.__qualname__)
    compiled = compiler.compile_extra(
        cpu_target.typing_context,
        context,
        function,
        signature.args,
        signature.return_type,
        flags,
        locals={},
        library=library,
        pipeline_class=KernelCompiler,
    )
    return function_type(compiled.fndesc.llvm_func_name, signature, library)
