"""Clocks, and the machine they run on."""

import os
import platform
import subprocess
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from importlib.metadata import version
from math import nan
from pathlib import Path


def best_time(
    work: Callable, prepare: Callable = tuple, least_runs: int = 1, least_total: float = 1.0
) -> float:
    """The shortest wall time of ``work(*prepare())``, in seconds. Preparing is not timed.

    Short work is repeated until it has taken `least_total` seconds.
    """
    times: list[float] = []
    while len(times) < least_runs or sum(times) < least_total:
        arguments = prepare()
        start = time.perf_counter()
        work(*arguments)
        times.append(time.perf_counter() - start)
    return min(times)


@contextmanager
def on_cores(count: int) -> Iterator[None]:
    """Keep this process and its children to so many cores, where the system allows it."""
    if not hasattr(os, "sched_setaffinity"):
        yield
        return
    cores = os.sched_getaffinity(0)
    os.sched_setaffinity(0, sorted(cores)[:count])
    try:
        yield
    finally:
        os.sched_setaffinity(0, cores)


# A child's peak memory starts from its parent's, so a small process stands between.
_WATCHER = """
import resource, subprocess, sys, time
start = time.perf_counter()
status = subprocess.call(sys.argv[1:], stdout=subprocess.DEVNULL)
print(status, time.perf_counter() - start, resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)
"""


def run_python(*arguments: object, **environment: str) -> tuple[float, float]:
    """The wall time (s) and peak memory (MB) of a whole Python process; NaN if its job failed."""
    command = [sys.executable, "-c", _WATCHER, sys.executable, *map(str, arguments)]
    environment = {**os.environ, "PYTHONDONTWRITEBYTECODE": "", **environment}  # as when installed
    done = subprocess.run(command, capture_output=True, text=True, env=environment)
    status, seconds, peak = done.stdout.split()
    if status not in ("0", "1") or "Traceback" in done.stderr:
        raise RuntimeError(done.stderr)
    if "Error: " in done.stderr:
        return nan, nan
    return float(seconds), int(peak) / (2**20 if sys.platform == "darwin" else 2**10)


def run_brachia(*arguments: object, **environment: str) -> tuple[float, float]:
    return run_python("-m", "brachia", *arguments, **environment)


def machine() -> str:
    processor = platform.processor()
    if (info := Path("/proc/cpuinfo")).exists():
        names = [line for line in info.read_text().splitlines() if line.startswith("model name")]
        processor = names[0].partition(": ")[2] if names else processor
    packages = ", ".join(f"{name} {version(name)}" for name in ("numba", "opensim", "mujoco"))
    return f"{processor}, {os.cpu_count()} cores, Python {platform.python_version()}, {packages}"


def duration(seconds: float) -> str:
    return f"{seconds:.3g} s" if seconds >= 1 else f"{seconds * 1e3:.3g} ms"


def figure(value: float) -> str:
    """To three significant digits, with no exponent."""
    return f"{float(f'{value:.3g}'):,g}"
