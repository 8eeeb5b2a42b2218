"""How large a recording may be. Each limit is well above real use, and is listed in the docs."""

from pathlib import Path
from stat import S_ISREG

from brachia.errors import InputError

MOST_BYTES = 4_000_000_000
MOST_FRAMES = 20_000_000
MOST_MARKERS = 5_000
MOST_COLUMNS = 20_000
MOST_VALUES = 500_000_000
MOST_HEADER_LINES = 1_000
LONGEST_LINE = 1_000_000


def check_limit(count: float, limit: int, what: str) -> None:
    """Refuse a count of `what` that is past its limit."""
    if count > limit:
        raise InputError(f"{count:,.0f} {what} are more than the limit of {limit:,}")


def most_cells(size: int) -> int:
    """How many values a text file of `size` bytes may fill, with its short rows padded."""
    return min(MOST_VALUES, max(16 * size, 1_000_000))


def compare_count(claimed: float, held: int, what: str, notes: list[str]) -> None:
    """Note a header's wrong count, which is common, but refuse one that is far too large."""
    mismatch = f"the header gives {claimed:,.0f} {what}, but the file holds {held:,}"
    if not held or claimed > max(100 * held, 10_000):
        raise InputError(f"{mismatch}; it seems to be cut short")
    if claimed != held:
        notes.append(mismatch)


def checked_size(path: Path) -> int:
    """The size in bytes of a file that is fit to read: a pipe or device could block for ever."""
    status = path.stat()
    if not S_ISREG(status.st_mode):
        raise InputError("this is not a file")
    if not status.st_size:
        raise InputError("the file is empty")
    check_limit(status.st_size, MOST_BYTES, "bytes")
    return status.st_size
