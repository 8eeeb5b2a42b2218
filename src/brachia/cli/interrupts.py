"""Makes Ctrl-C prompt, even inside a compiler, where Python cannot act on it."""

import os
import signal
import socket
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from threading import Event, Thread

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

    previous = signal.set_wakeup_fd(sender.fileno())
    Thread(target=watch, daemon=True).start()
    try:
        yield
    finally:
        finished.set()
        signal.set_wakeup_fd(previous)
        sender.close()
