"""Where compiled kernels are kept between runs.

Numba's own cache misses an edit to a callee in another file, and trusts what it reads. Here an
entry is named after every source that its kernel can reach, and carries a checksum.
"""

import hashlib
import os
import pickle
import re
import sys
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from pathlib import Path
from secrets import token_hex
from typing import Any

import numba
from llvmlite.binding import parse_assembly
from numba.core import caching, compiler, serialize
from platformdirs import user_cache_path

from brachia.engine.jit.symbols import link, symbols_called_by

_PACKAGE = str(Path(__file__).parents[2]) + os.sep
_IMPORT = re.compile(rb"^(?:from ([\w.]+) )?import (\([^)]*\)|.*)", re.MULTILINE)
_CHECKSUM_SIZE = hashlib.sha256().digest_size


@cache
def _source(file: str) -> bytes:
    """As it was when it was imported."""
    return Path(file).read_bytes()


@cache
def _imported_files(file: str) -> list[str]:
    """Of Brachia's modules, and of those beside `file`."""
    names = []
    for package, imported in _IMPORT.findall(_source(file)):
        for name in re.findall(rb"[\w.]+", imported):
            names += [package, package + b"." + name] if package else [name]
    found = {getattr(sys.modules.get(name.decode()), "__file__", None) for name in set(names)}
    folder = file.rpartition(os.sep)[0]
    return [
        each
        for each in found
        if each and (each.startswith(_PACKAGE) or each.rpartition(os.sep)[0] == folder)
    ]


@cache
def reachable_sources(file: str) -> list[str]:
    """`file`, and all that it imports, however indirectly."""
    reached = [file]
    for each in reached:
        reached += [other for other in _imported_files(each) if other not in reached]
    return reached


class DiskCache(caching.NullCache):
    """For one kernel. With nowhere to write, the kernel is compiled in each process."""

    def __init__(self, function: Callable[..., Any]) -> None:
        self._name = f"{function.__module__}.{function.__name__}"
        self._sources = reachable_sources(function.__code__.co_filename)

    def _entry(self, codegen: Any) -> Path:
        settings = sys.version, numba.__version__, numba.config.BOUNDSCHECK, numba.config.OPT
        digest = hashlib.sha256(str((settings, codegen.magic_tuple())).encode())
        digest.update(b"".join(sorted(map(_source, self._sources))))
        root = os.environ.get("BRACHIA_CACHE") or user_cache_path("brachia")
        return Path(root, f"{self._name}-{digest.hexdigest()[:16]}.kernel")

    def load_overload(self, signature: Any, context: Any) -> Any:
        """Without first loading all that Numba can compile, which takes a quarter of a short run.

        Cached kernels need none of it, since they do not use Numba's memory runtime.
        """
        try:
            stored = self._entry(context.codegen()).read_bytes()
        except OSError:
            return None
        checksum, payload = stored[:_CHECKSUM_SIZE], stored[_CHECKSUM_SIZE:]
        if hashlib.sha256(payload).digest() != checksum:
            return None
        symbols, compiled = pickle.loads(payload)
        for symbol in symbols:
            link(symbol)
        return compiler.CompileResult._rebuild(context, *compiled)

    def save_overload(self, signature: Any, compiled: Any) -> None:
        # Numba stores the IR too, for callers to inline. No kernel does that, and reading it is a
        # tenth of a short run, so it gives way to stubs of the two functions that are looked up.
        names = compiled.fndesc.llvm_func_name, compiled.fndesc.llvm_cpython_wrapper_name
        stubs = "".join(f'define void @"{name}"() {{ ret void }}' for name in names)
        compiled.library._shared_module = parse_assembly(stubs)
        payload = serialize.dumps((symbols_called_by(compiled.library), compiled._reduce()))
        entry = self._entry(compiled.codegen)
        draft = entry.with_suffix(f".{token_hex(8)}")  # other processes may be writing it too
        with suppress(OSError):
            entry.parent.mkdir(parents=True, exist_ok=True)
            try:
                draft.write_bytes(hashlib.sha256(payload).digest() + payload)
                draft.replace(entry)
            finally:
                draft.unlink(missing_ok=True)
