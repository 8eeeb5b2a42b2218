"""Time and memory of reading a marker file, against OpenSim's two TRC readers.

python -m benchmarks.recordings trial.trc ...
python -m benchmarks.recordings --minutes 60    # synthetic: 60 markers at 200 Hz
"""

import argparse
import tempfile
import time
import timeit
import tracemalloc
from pathlib import Path

import numpy as np
import opensim

import brachia as br

RATE, MARKERS = 200, 60


def seconds(read, path: Path) -> float:
    """Processor time: the best of several runs, or of one for a large file."""
    repeats = 20 if path.stat().st_size < 2e6 else 1
    return min(
        timeit.repeat(lambda: read(str(path)), timer=time.process_time, number=1, repeat=repeats)
    )


def memory_ratio(path: Path) -> float:
    """The most memory held while reading, as a multiple of the positions' own."""
    tracemalloc.start()
    size = br.read_markers(path).positions.nbytes
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return peak / size


def report(path: Path) -> None:
    ours = seconds(br.read_markers, path)
    print(
        f"{path.name}: {ours * 1e3:,.2f} ms, {memory_ratio(path):.1f} times its array", flush=True
    )
    for reader in (opensim.MarkerData, opensim.TimeSeriesTableVec3):
        theirs = seconds(reader, path)
        print(f"  {reader.__name__}: {theirs * 1e3:,.2f} ms, {theirs / ours:.1f}×", flush=True)


def write_synthetic(path: Path, minutes: float) -> None:
    """Random positions with eight digits, as capture software exports them."""
    frames = round(minutes * 60 * RATE)
    positions = np.random.default_rng(0).uniform(-2, 2, (frames, MARKERS, 3)).round(7)
    names = tuple(f"marker{place}" for place in range(MARKERS))
    br.Markers(np.arange(frames) / RATE, names, positions).write(path)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("files", nargs="*", type=Path)
    parser.add_argument("--minutes", type=float, help="length of a synthetic recording")
    arguments = parser.parse_args()
    opensim.Logger.removeFileSink()
    opensim.Logger.setLevelString("Off")
    for path in arguments.files:
        report(path)
    if arguments.minutes:
        with tempfile.TemporaryDirectory() as folder:
            path = Path(folder) / "synthetic.trc"
            write_synthetic(path, arguments.minutes)
            report(path)


if __name__ == "__main__":
    main()
