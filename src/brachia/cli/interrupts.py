"""Makes Ctrl-C prompt, even inside a compiler, where Python cannot act on it."""

import os
import signal
import socket
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from threading import Event, Thread
from typing import Any

_GRACE = 0.6  # s for the main thread to stop by itself and tidy up


@contextmanager
def prompt_interrupt(last_words: Callable[[], int]) -> Iterator[None]:
    """End the process, with the status from `last_words`, if the block outlasts a Ctrl-C.

    Results stay whole, since they are only ever renamed into place.
    """
    receiver, sender = socket.socketpair()
    sender.setblocking(False)
    finished = Event()

    def watch() -> None:
        with receiver:
            while signals := receiver.recv(16):
                if signal.SIGINT in signals and not finished.wait(_GRACE):
                    os._exit(last_words())

    def complain(unraisable: Any) -> None:
        """Ctrl-C in one of the compiler's callbacks cannot be raised. The watcher acts on it."""
        if not isinstance(unraisable.exc_value, KeyboardInterrupt):
            usual_hook(unraisable)

    previous = signal.set_wakeup_fd(sender.fileno())
    usual_hook, sys.unraisablehook = sys.unraisablehook, complain
    Thread(target=watch, daemon=True).start()
    try:
        yield
    finally:
        finished.set()
        sys.unraisablehook = usual_hook
        signal.set_wakeup_fd(previous)
        sender.close()
