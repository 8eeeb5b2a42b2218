"""How long work reports its progress. The library is silent until someone listens."""

from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager
from contextvars import ContextVar

Listener = Callable[[str, float], None]
"""Called with the name of a task and the fraction of it that is done."""

_listener: ContextVar[Listener | None] = ContextVar("listener", default=None)


@contextmanager
def listening(listener: Listener) -> Iterator[None]:
    """Send the progress of everything run inside this block to `listener`."""
    token = _listener.set(listener)
    try:
        yield
    finally:
        _listener.reset(token)


def muted() -> AbstractContextManager[None]:
    """Keep quiet about the small jobs that make up a larger one."""
    return listening(lambda task, fraction: None)


def report(task: str, fraction: float) -> None:
    """Tell the listener, if there is one, how far `task` has come."""
    if listener := _listener.get():
        listener(task, fraction)


def in_chunks(task: str, count: int, size: int = 500) -> Iterator[slice]:
    """Slices of ``range(count)``, reporting each as done when the next is asked for."""
    for first in range(0, count, size):
        yield slice(first, first + size)
        report(task, min((first + size) / count, 1.0))
