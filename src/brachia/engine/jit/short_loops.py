"""Tells LLVM that kernels' loops are short.

They run over an arm's few coordinates and muscles. Choosing among vectorised and unrolled versions
of such a loop costs more than running it: a fifth of the time of a two-link arm.
"""

from typing import Any

from llvmlite import ir
from numba.core import analysis, compiler, compiler_machinery, lowering, typed_passes


class _Lower(lowering.Lower):
    def post_lower(self) -> None:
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
    _name = "short_loop_lowering"
    lowering_class = _Lower


class ShortLoopCompiler(compiler.Compiler):
    def define_pipelines(self) -> Any:
        (pipeline,) = super().define_pipelines()
        pipeline.passes = [
            (_Lowering if step is typed_passes.NativeLowering else step, description)
            for step, description in pipeline.passes
        ]
        pipeline.finalize()
        return [pipeline]
