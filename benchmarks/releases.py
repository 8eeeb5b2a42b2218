"""Today's engine against an earlier commit's, on the arms that OpenSim cannot finish.

python -m benchmarks.releases [COMMIT]

Both run this file's `work` on the same files, each in its own process on one core.
"""

import io
import json
import os
import subprocess
import sys
import tarfile
import time
import warnings
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

import brachia as br

ROOT = Path(__file__).parents[1]
SEEDS = range(5)
JOBS = {
    "mobl": "track five random reaches of MoBL-ARMS 4.1",
    "das3": "simulate DAS3 for 1 s under random excitations, five times",
}


def write_inputs(folder: Path) -> None:
    """MoBL-ARMS has its trunk locked, its ligaments out and small placeholder inertias."""
    from support.data import data_file
    from support.movements import random_reach, wandering

    mobl = br.load_model(data_file("mobl-arms/MOBL_ARMS_41.osim")).with_locked("groundthorax")
    mobl = mobl.without(*(ligament.name for ligament in mobl.cords))
    das3 = br.load_model(data_file("das3/das3.osim"))
    for name, model, draw in ("mobl", mobl, random_reach), ("das3", das3, wandering):
        model.save(folder / f"{name}.osim")
        for seed in SEEDS:
            draw(model, seed).write(folder / f"{name}{seed}.sto")


def work(folder: Path, name: str) -> tuple[float, float]:
    """The time taken, and the median of the runs' largest errors in degrees."""
    model = br.load_model(folder / f"{name}.osim")
    inputs = [br.read_table(folder / f"{name}{seed}.sto") for seed in SEEDS]
    job = br.track if name == "mobl" else br.simulate
    seconds = np.inf
    for _ in range(3 if name == "mobl" else 2):  # the first compiles and packs
        start = time.process_time()
        results = [job(model, each) for each in inputs]
        seconds = min(seconds, time.process_time() - start)
    if name == "mobl":
        errors = [each.errors.values for each in results]
    else:
        converged = [np.load(folder / f"converged{seed}.npy") for seed in SEEDS]
        errors = [angles(model, a) - b for a, b in zip(results, converged, strict=True)]
    return seconds, float(np.degrees(np.median([np.abs(each).max() for each in errors])))


def angles(model: br.Model, simulation) -> np.ndarray:
    return simulation.states.values[:, : 2 * len(model.coordinates) : 2]


def race(commit: str, folder: Path) -> None:
    from benchmarks.timing import figure, on_cores

    archive = subprocess.run(["git", "archive", commit, "src"], cwd=ROOT, capture_output=True)
    archive.check_returncode()
    with tarfile.open(fileobj=io.BytesIO(archive.stdout)) as files:
        files.extractall(folder, filter="data")
    write_inputs(folder)
    das3 = br.load_model(folder / "das3.osim")
    for seed in SEEDS:
        tight = br.simulate(das3, br.read_table(folder / f"das3{seed}.sto"), accuracy=1e-7)
        np.save(folder / f"converged{seed}.npy", angles(das3, tight))

    print(f"| work | now (s) | at {commit} (s) | ratio | error now (°) | error then (°) |")
    print("| --- " * 6 + "|")
    for name, title in JOBS.items():
        found = []
        for source in ROOT / "src", folder / "src":
            command = [sys.executable, "-P", __file__, "--work", folder, name]
            with on_cores(1):
                output = subprocess.check_output(command, env=os.environ | {"PYTHONPATH": source})
            found.append(json.loads(output))
        (now, error_now), (then, error_then) = found
        cells = map(figure, (now, then, then / now, error_now, error_then))
        print(f"| {' | '.join([title, *cells])} |", flush=True)


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    if sys.argv[1:2] == ["--work"]:
        print(json.dumps(work(Path(sys.argv[2]), sys.argv[3])))
    else:
        with TemporaryDirectory() as scratch:
            race(sys.argv[1] if sys.argv[1:] else "811949b", Path(scratch))
