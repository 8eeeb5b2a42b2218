"""The ``@kernel`` decorator and its two variants."""

import gc
from collections.abc import Callable
from functools import cached_property, update_wrapper
from typing import Any, TypeVar, cast, get_type_hints

import numba
from numba.core import event

from brachia import progress
from brachia.engine.jit import spans, structs  # noqa: F401  (they register with Numba)
from brachia.engine.jit.boxing import guarded_named_tuples
from brachia.engine.jit.cache import DiskCache
from brachia.engine.jit.callees import callee
from brachia.engine.jit.compiler import KernelCompiler
from brachia.engine.jit.layout import Struct, array_kind
from brachia.engine.jit.numba_types import numba_type
from brachia.engine.jit.symbols import declare, function_type, link

_Function = TypeVar("_Function", bound=Callable[..., Any])

COMPILING = "Compiling the engine (first use only)"

# Fused multiply-add is the only liberty taken with floating point; NaN keeps its meaning.
_OPTIONS = {
    "error_model": "numpy",
    "fastmath": {"contract"},
    "no_cfunc_wrapper": True,
    "no_rewrites": True,
    "_nrt": False,
}


class Kernel:
    """A function that is compiled on first use, by Python or by another kernel."""

    def __init__(self, function: Callable[..., Any], inline: bool = False) -> None:
        self.function, self.inline = function, inline
        self._disk_cache = DiskCache(function)
        update_wrapper(self, function)

    @cached_property
    def _annotations(self) -> list[Any]:
        """Of the arguments, and last of the result."""
        return list(get_type_hints(self.function, include_extras=True).values())

    @cached_property
    def _signature(self) -> Any:
        *arguments, result = map(numba_type, self._annotations)
        return result(*arguments)

    @cached_property
    def _numba_type_(self) -> Any:
        """What Numba looks up when another kernel calls this one."""
        return callee(self.function, self._signature, _OPTIONS | {"forceinline": self.inline})

    @cached_property
    def _entry_point(self) -> Any:
        self._dispatcher = numba.njit(
            self.function, nogil=True, pipeline_class=KernelCompiler, **_OPTIONS
        )
        self._dispatcher._cache = self._disk_cache
        with event.install_listener("numba:compile", _Announcer()), guarded_named_tuples():
            return self._dispatcher.compile(self._signature)

    @cached_property
    def _arrays(self) -> list[tuple[int, Any]]:
        kinds = enumerate(map(array_kind, self._annotations[:-1]))
        return [(position, kind) for position, kind in kinds if kind]

    def __call__(self, *arguments: Any) -> Any:
        for position, kind in self._arrays:
            kind.check(arguments[position])
        return self._entry_point(
            *[value.address if isinstance(value, Struct) else value for value in arguments]
        )


class SharedKernel(Kernel):
    """A kernel that is compiled once for all its callers, which reach it through its symbol."""

    def __init__(self, function: Callable[..., Any]) -> None:
        super().__init__(function)
        self._symbol = f"{function.__module__}.{function.__name__}"
        declare(self._symbol, self._address)

    def _address(self) -> int:
        load(self)
        (compiled,) = self._dispatcher.overloads.values()
        return int(compiled.library.get_pointer_to_function(compiled.fndesc.llvm_func_name))

    @cached_property
    def _numba_type_(self) -> Any:
        link(self._symbol)
        return function_type(self._symbol, self._signature)


class _Announcer(event.Listener):
    """Reports compilation as progress, when it is not spared by the cache.

    It also pauses the garbage collector, which would search the compiler's objects over and over.
    """

    depth, was_collecting = 0, False

    def on_start(self, _: Any) -> None:
        if self.depth == 0:
            progress.report(COMPILING, 0.0)
            self.was_collecting = gc.isenabled()
            gc.disable()
        self.depth += 1

    def on_end(self, _: Any) -> None:
        self.depth -= 1
        if self.depth == 0:
            if self.was_collecting:
                gc.enable()
            progress.report(COMPILING, 1.0)


def kernel(function: _Function) -> _Function:
    """Compile `function` for the types in its annotations. Call it with positional arguments."""
    return cast(_Function, Kernel(function))


def inline_kernel(function: _Function) -> _Function:
    """A `kernel` that is always inlined, for the body of a hot loop that LLVM finds too large."""
    return cast(_Function, Kernel(function, inline=True))


def shared_kernel(function: _Function) -> _Function:
    """A `kernel` that is never inlined. LLVM optimises a plain one again in every caller, so use
    this for large ones."""
    return cast(_Function, SharedKernel(function))


def load(function: Callable[..., Any]) -> None:
    """Compile a kernel, or fetch it from the cache, ahead of its first call."""
    _ = cast(Kernel, function)._entry_point
