"""Where a study's work is done: in processes on this machine, or on a Dask cluster."""

import os
import signal
import time
import warnings
from collections.abc import Callable, Iterator
from concurrent.futures import BrokenExecutor, Executor, Future, ThreadPoolExecutor
from contextlib import contextmanager, suppress
from importlib import import_module
from queue import SimpleQueue
from threading import Thread
from typing import Any

import brachia as br
from brachia.errors import InputError, ResultWarning

_ONE_THREAD = dict.fromkeys(("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS"), "1")
_CONNECTION_TIMEOUT = 10  # s


class Processes(Executor):
    """Each process has a pool of its own, so one that dies takes no other's work with it."""

    def __init__(self, count: int) -> None:
        self._threads, self._pools = ThreadPoolExecutor(count), [_new_pool() for _ in range(count)]
        self._idle: SimpleQueue[int] = SimpleQueue()
        self._is_open = True
        for slot in range(count):
            self._idle.put(slot)

    def submit(self, function: Callable[..., Any], /, *args: Any, **kwargs: Any) -> Future[Any]:
        return self._threads.submit(self._call, function, args, kwargs)

    def shutdown(self, wait: bool = True, *, cancel_futures: bool = False) -> None:
        self._is_open = not cancel_futures
        self._threads.shutdown(wait and not cancel_futures, cancel_futures=cancel_futures)
        for pool in self._pools:
            pool.shutdown(wait, kill_workers=cancel_futures)

    def _call(self, function: Callable[..., Any], args: Any, kwargs: Any) -> Any:
        """A call whose process dies gets one more try."""
        slot = self._idle.get()
        try:
            for _ in range(2):
                with suppress(BrokenExecutor):
                    return self._pools[slot].submit(function, *args, **kwargs).result()
                if self._is_open:
                    self._pools[slot] = _new_pool()
            raise ChildProcessError("its process died twice, perhaps for lack of memory")
        finally:
            self._idle.put(slot)


@contextmanager
def local_workers(jobs: int | None, trials: int) -> Iterator[Executor]:
    from loky import cpu_count

    with Processes(min(jobs or cpu_count(), trials)) as executor:
        try:
            # While the workers start: compile here, once and with a word, what they will all need.
            br.run_trial("arm", br.synthetic_recording().markers)
            yield executor
        except BaseException:
            executor.shutdown(cancel_futures=True)
            raise


@contextmanager
def dask_workers(address: str) -> Iterator[Executor]:
    try:
        from distributed import Client
    except ImportError:
        raise InputError("a scheduler needs Dask: pip install 'brachia[dask]'") from None
    try:
        client = Client(address, timeout=_CONNECTION_TIMEOUT, set_as_default=False)
    except (OSError, ValueError) as error:
        raise InputError(f"cannot reach a Dask scheduler at {address}: {error}") from None
    with client:
        yield client.get_executor(pure=False)


def _new_pool() -> Any:
    """Unlike multiprocessing, loky does not run the caller's script again in each process."""
    from loky import ProcessPoolExecutor

    pool = ProcessPoolExecutor(1, initializer=_begin, initargs=(os.getpid(),), env=_ONE_THREAD)
    pool.submit(int)  # starts the process
    return pool


def _begin(parent: int) -> None:
    def end_with_parent() -> None:
        while os.getppid() == parent or os.name == "nt":
            time.sleep(0.2)
        os._exit(1)

    signal.signal(signal.SIGINT, signal.SIG_IGN)
    warnings.simplefilter("ignore", ResultWarning)  # each is in its trial's summary
    Thread(target=end_with_parent, daemon=True).start()
    import_module("brachia.workflow.trial")
