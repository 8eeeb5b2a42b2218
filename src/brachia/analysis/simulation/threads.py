"""Runs kernels, which release the GIL, on several cores."""

import os
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from threading import Event


def available_cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def run_on_threads(work: Callable[[], Iterator[object]], threads: int) -> None:
    """Exhaust ``work()`` on this thread and on ``threads - 1`` others.

    An error or Ctrl-C in one stops the others where they next yield.
    """
    if threads == 1:
        for _ in work():
            pass
        return
    stop = Event()

    def exhaust() -> None:
        try:
            for _ in work():
                if stop.is_set():
                    return
        except BaseException:
            stop.set()
            raise

    with ThreadPoolExecutor(threads - 1) as pool:
        others = [pool.submit(exhaust) for _ in range(threads - 1)]
        try:
            exhaust()
            for other in others:
                other.result()
        finally:
            stop.set()
