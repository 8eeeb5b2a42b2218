"""Where compiled kernels are kept between runs.

Numba's own cache misses an edit to a callee in another file. Here the folder is named after the
sources of all kernels, so stale code is never found.
"""

import hashlib
import os
import sys
from collections.abc import Callable, Iterable
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any, ClassVar

import numba
from numba.core import caching
from platformdirs import user_cache_path

_ENGINE = Path(__file__).parents[1]


def _digest(sources: Iterable[Path], seed: str) -> str:
    digest = hashlib.sha256(seed.encode())
    for path in sorted(sources):
        digest.update(path.read_bytes())
    return digest.hexdigest()[:16]


def _engine_digest() -> str:
    sources = (path for path in _ENGINE.rglob("*.py") if path.parent.name != "packing")
    settings = sys.version, numba.__version__, numba.config.BOUNDSCHECK, numba.config.OPT
    return _digest(sources, str(settings))


_AT_IMPORT = _engine_digest()


def _stamp(folder: Path, engine: str) -> str:
    """Of the kernels that one in `folder` can call: the engine's, and those beside it."""
    return engine if folder.is_relative_to(_ENGINE) else _digest(folder.glob("*.py"), engine)


@cache
def stamp_at_import(folder: Path) -> str:
    return _stamp(folder, _AT_IMPORT)


class _Locator(caching.UserWideCacheLocator):
    @classmethod
    def from_function(cls, function: Callable[..., Any], file: str) -> Any:
        """Even if the folder cannot be written: it may have been filled beforehand."""
        return cls(function, file)

    def get_cache_path(self) -> str:
        root = os.environ.get("BRACHIA_CACHE") or user_cache_path("brachia")
        return str(Path(root, self.get_source_stamp()))

    def get_source_stamp(self) -> str:
        return stamp_at_import(Path(self._py_file).parent)


class _Results(caching.CompileResultCacheImpl):
    _locator_classes: ClassVar = [_Locator]


class DiskCache(caching.FunctionCache):
    """For one kernel. With nowhere to write, the kernel is compiled in each process."""

    _impl_class = _Results

    def load_overload(self, signature: Any, context: Any) -> Any:
        """Without first loading all that Numba can compile, which takes a quarter of a short run.

        Cached kernels need none of it, since they do not use Numba's memory runtime.
        """
        with suppress(OSError):
            return self._load_overload(signature, context)
        return None

    def save_overload(self, signature: Any, compiled: Any) -> None:
        """Not if the sources were edited or upgraded while this process ran on the old ones."""
        folder = Path(self._py_func.__code__.co_filename).parent
        if _stamp(folder, _engine_digest()) == stamp_at_import(folder):
            with suppress(OSError):
                super().save_overload(signature, compiled)
