"""The array types used throughout, runs of flags, and the check of an array that a user gives."""

import numpy as np
from numpy.typing import ArrayLike, NDArray

from brachia.errors import InputError

Floats = NDArray[np.float64]
Ints = NDArray[np.int64]
Bools = NDArray[np.bool_]


def true_runs(flags: Bools) -> tuple[Ints, Ints]:
    """The first index of each run of true values, and the index after its last."""
    edges = np.flatnonzero(np.diff(flags, prepend=False, append=False))
    return edges[::2], edges[1::2]


def checked_array(what: str, given: ArrayLike, shape: tuple[int | str, ...]) -> Floats:
    """Finite numbers of this `shape`, in which a name stands for any size.

    Its first axis may be missing or have one entry, and is then repeated.
    """
    try:
        is_plain = type(given) is np.ndarray  # spares each step of a simulator the masks' cost
        values: Floats = np.asarray(
            given if is_plain else np.ma.filled(np.ma.asarray(given, float), np.nan), float
        )
    except (TypeError, ValueError):
        raise InputError(f"the {what} must be an array of numbers, not {given!r:.80}") from None
    full = values[None] if values.ndim == len(shape) - 1 else values
    sizes = [got if isinstance(size, str) else size for size, got in zip(shape, full.shape)]  # noqa: B905
    if full.ndim != len(shape) or list(full.shape) not in (sizes, [1, *sizes[1:]]):
        wanted = ", ".join(map(str, shape))
        raise InputError(f"the {what} must have shape ({wanted}), not {values.shape}")
    if not np.isfinite(full).all():
        raise InputError(f"the {what} must be finite")
    return full if len(full) == sizes[0] else np.broadcast_to(full, sizes)
