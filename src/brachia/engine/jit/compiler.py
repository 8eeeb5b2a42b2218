"""Numba's compiler, without the work that kernels do not need."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import (
    analysis,
    compiler,
    compiler_machinery,
    lowering,
    typed_passes,
    untyped_passes,
)
from numba.core.ir import Del

from brachia.engine.jit.libraries import KernelLibrary

# Kernels have no closures or `with`, and LLVM does the inlining.
_NEEDLESS = (
    untyped_passes.InlineClosureLikes,
    untyped_passes.WithLifting,
    untyped_passes.InlineInlinables,
)


class _Lower(lowering.Lower):
    def lower_block(self, block: Any) -> None:
        """Kernels count no references, so deleting a variable takes no code."""
        block.body = [each for each in block.body if not isinstance(each, Del)]
        super().lower_block(block)

    def post_lower(self) -> None:
        """Tell LLVM that loops are short.

        They run over an arm's few coordinates and muscles. Choosing among vectorised and unrolled
        versions of one costs more than running it: a fifth of the time of a two-link arm.
        """
        describe, one = self.module.add_metadata, ir.IntType(32)(1)
        hints = (
            describe(["llvm.loop.unroll.runtime.disable"]),
            describe(["llvm.loop.vectorize.width", one]),
            describe(["llvm.loop.interleave.count", one]),
        )
        for label in analysis.compute_cfg_from_blocks(self.blocks).loops():
            header = self.blkmap[label]
            loop = describe([header.name])
            loop.operands = (loop, *hints)  # LLVM knows a loop's node by its naming itself
            for block in self.function.blocks:
                if block.terminator and header in block.terminator.operands:
                    block.terminator.set_metadata("llvm.loop", loop)
        super().post_lower()


@compiler_machinery.register_pass(mutates_CFG=True, analysis_only=False)
class _Lowering(typed_passes.NativeLowering):
    _name = "kernel_lowering"
    lowering_class = _Lower


_resolve_call = types.BaseFunction.get_call_type
_signatures: dict[tuple[Any, ...], Any] = {}


def _recall_call(function: Any, context: Any, arguments: Any, keywords: Any) -> Any:
    if keywords:
        return _resolve_call(function, context, arguments, keywords)
    if (key := (function, *arguments)) not in _signatures:
        _signatures[key] = _resolve_call(function, context, arguments, keywords)
    return _signatures[key]


@contextmanager
def _remembered_calls() -> Iterator[None]:
    """Numba tries every overload of an operator at each use, and again in each of its passes."""
    before, types.BaseFunction.get_call_type = types.BaseFunction.get_call_type, _recall_call
    try:
        yield
    finally:
        types.BaseFunction.get_call_type = before


class KernelCompiler(compiler.Compiler):
    def compile_extra(self, function: Any) -> Any:
        with _remembered_calls():
            return super().compile_extra(function)

    def define_pipelines(self) -> Any:
        state = self.state
        if state.library is None:
            state.library = KernelLibrary(state.targetctx.codegen(), state.func_id.func_qualname)
            state.library.enable_object_caching()
        (pipeline,) = super().define_pipelines()
        pipeline.passes = [
            (_Lowering if step is typed_passes.NativeLowering else step, description)
            for step, description in pipeline.passes
            if step not in _NEEDLESS
        ]
        pipeline.finalize()
        return [pipeline]
