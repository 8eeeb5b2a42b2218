"""Where compiled kernels are kept between runs.

Numba's own cache misses an edit to a callee in another file. Here the folder is named after the
sources of all kernels, so stale code is never found.
"""

import hashlib
import os
import sys
from collections.abc import Callable
from functools import cache
from pathlib import Path
from typing import Any, ClassVar

import numba
from numba.core import caching
from platformdirs import user_cache_path

_ENGINE = Path(__file__).parents[1]


@cache
def _digest(folder: Path) -> str:
    """Of the kernels that one in `folder` can call: the engine's, and those beside it."""
    sources = [path for path in _ENGINE.rglob("*.py") if path.parent.name != "packing"]
    if not folder.is_relative_to(_ENGINE):
        sources += folder.glob("*.py")
    digest = hashlib.sha256(f"{sys.version} {numba.__version__}".encode())
    digest.update(f"{numba.config.BOUNDSCHECK} {numba.config.OPT}".encode())
    for path in sorted(sources):
        digest.update(path.read_bytes())
    return digest.hexdigest()[:16]


class _Locator(caching.UserWideCacheLocator):
    def get_cache_path(self) -> str:
        root = os.environ.get("BRACHIA_CACHE") or user_cache_path("brachia")
        return str(Path(root, self.get_source_stamp()))

    def get_source_stamp(self) -> str:
        return _digest(Path(self._py_file).parent)


class _Results(caching.CompileResultCacheImpl):
    _locator_classes: ClassVar = [_Locator]


class _Cache(caching.FunctionCache):
    _impl_class = _Results

    def load_overload(self, signature: Any, context: Any) -> Any:
        """Without first loading all that Numba can compile, which takes a quarter of a short run.

        Cached kernels need none of it, since they do not use Numba's memory runtime.
        """
        with self._guard_against_spurious_io_errors():
            return self._load_overload(signature, context)


def disk_cache(function: Callable[..., Any]) -> Any:
    """A cache for one kernel. With nowhere to write, the kernel is compiled in each process."""
    if _Locator.from_function(function, function.__code__.co_filename) is None:
        return caching.NullCache()
    return _Cache(function)
