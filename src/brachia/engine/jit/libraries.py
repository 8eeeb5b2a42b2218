"""Holds kernels' LLVM code, and optimises it once where Numba would do so three times.

Numba's earlier rounds serve to remove reference counts, of which kernels have none.
"""

from typing import Any

from llvmlite.binding import create_new_function_pass_manager
from numba.core import codegen


class KernelLibrary(codegen.JITCodeLibrary):
    """Of a kernel that Python calls, with a copy of each plain kernel that it calls."""

    def _optimize_functions(self, module: Any) -> None:
        """Only enough to shrink the code before it is copied."""
        module.data_layout = self._codegen._data_layout
        for function in module.functions:
            if not function.is_declaration:
                passes = create_new_function_pass_manager()
                passes.add_sroa_pass()
                passes.add_simplify_cfg_pass()
                passes.run(function, self._codegen._pass_builder())

    def _optimize_final_module(self) -> None:
        passes, builder = self._codegen._module_pass_manager()
        passes.run(self._final_module, builder)


class CalleeLibrary(KernelLibrary):
    """Of a kernel that others take a copy of. It stays IR, since nothing would run its own code."""

    def _optimize_final_module(self) -> None:
        pass

    def _finalize_final_module(self) -> None:
        self._finalized = True
