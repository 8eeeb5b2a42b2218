"""The surrogate's figures, each against its target.

python -m benchmarks.neural [surrogate speed shoulder mobl] [--keep DIR]

It trains with the default settings, which takes about 2 minutes. The last two run only if named.
With --keep, what is trained stays in DIR, and later parts use what they find there.
"""

import argparse
import warnings
from collections.abc import Iterator
from functools import partial, reduce
from pathlib import Path
from tempfile import TemporaryDirectory

import jax
import numpy as np
from support.data import data_file
from support.dynamics import Twin

import brachia as br
from benchmarks.peers import ARM, SHOULDER, our_time
from benchmarks.timing import best_time, machine, on_cores, run_brachia
from brachia.analysis.motions.root import with_root_held
from brachia.jax import simulate_batch
from brachia.learning.surrogate.movements import random_movements, tracked_reaches

Figure = tuple[str, float, str, str]
"""Its name, value, unit, and target: "≤ N", "≥ N" or nothing."""

_OPENSIM_RUNS = 5
UNSEEN = 1  # a seed other than that of the training's own test


def _trained(folder: Path) -> Path:
    if not (folder / "arm26.npz").exists():
        run_brachia("surrogate", "train", data_file(ARM), "-o", folder / "arm26.npz")
    return folder / "arm26.npz"


def _errors(file: Path, model: br.Model, count: int, *targets: str) -> Iterator[Figure]:
    for kind, score in br.score_surrogate(
        br.load_surrogate(file), model, count=count, seed=UNSEEN
    ).items():
        name = f"{kind} ({len(score.errors)})"
        yield f"{name}, median", np.degrees(score.median), "°", targets[0]
        yield f"{name}, 95th percentile", np.degrees(score.p95), "°", targets[1]
        yield (
            f"{name}, median distance",
            1e3 * np.median(score.distances),
            "mm",
            targets[2] * (kind == "reaches"),
        )
        yield f"{name}, flagged", 100 * score.unfamiliar.mean(), "%", ""


def _gradients(file: Path, model: br.Model) -> Iterator[Figure]:
    """Of the elbow's last angle, with every excitation at every step."""
    net, rng = br.load_surrogate(file), np.random.default_rng(UNSEEN)
    for kind, make in {"random": random_movements, "reaches": tracked_reaches}.items():
        whole = [each for each in make(model, rng, 200, net.dt) if len(each.controls) == 100]
        u, x0 = np.array([u for u, _ in whole]), np.array([x[0] for _, x in whole])
        u = u.clip(0.012) + 0.002 * rng.random(u.shape)  # off the bounds, and activation's corner
        found, true = (
            jax.grad(lambda u, x0, run: run(u, x0)[:, -1, 2].sum())(u, x0, run)
            for run in (net.predict, partial(simulate_batch, model))
        )
        errors = np.linalg.norm(found - true, axis=(1, 2)) / np.linalg.norm(true, axis=(1, 2))
        yield f"{kind} ({len(u)}), gradient's median error", 100 * np.median(errors), "%", "≤ 5"
        yield f"{kind} ({len(u)}), its 90th percentile", 100 * np.quantile(errors, 0.9), "%", ""


def _race(
    file: Path, model: br.Model, count: int
) -> tuple[float, float, tuple[np.ndarray, np.ndarray]]:
    """Seconds on one core for a simulated second: the surrogate's and the engine's."""
    movements = random_movements(model, np.random.default_rng(UNSEEN), count, 0.01)
    u, x0 = zip(*((u, x[0]) for u, x in movements if len(u) == 100), strict=True)
    net, rows = br.load_surrogate(file), np.arange(2048) % len(u)
    many = np.array(u)[rows], np.array(x0)[rows]
    with on_cores(1):
        learned = our_time(lambda: net.predict(*many)) / len(rows)
        engine = our_time(lambda: br.simulate_batch(model, u, x0)) / len(u)
    return learned, engine, (many[0][:_OPENSIM_RUNS], many[1][:_OPENSIM_RUNS])


def _opensim_time(model: br.Model, u: np.ndarray, x0: np.ndarray) -> float:
    twin = Twin(model, data_file(ARM), br.Table(np.linspace(0, 1, len(u)), model.control_names, u))
    return best_time(lambda: twin.simulate([1.0], accuracy=1e-5), lambda: twin.enter(x0) and ())


def surrogate(folder: Path) -> Iterator[Figure]:
    with on_cores(2):
        seconds, peak = run_brachia(
            "surrogate", "train", data_file(ARM), "-o", folder / "arm26.npz"
        )
    yield "training on two cores, with its test and report", seconds, "s", "≤ 180"
    yield "peak memory", peak, "MB", "≤ 2000"
    yield from _errors(_trained(folder), br.load_model(data_file(ARM)), 1000, "≤ 0.25", "≤ 1", "")
    yield from _gradients(_trained(folder), br.load_model(data_file(ARM)))


def speed(folder: Path) -> Iterator[Figure]:
    model = br.load_model(data_file(ARM))
    learned, engine, (u, x0) = _race(_trained(folder), model, 600)
    theirs = np.mean([_opensim_time(model, *each) for each in zip(u, x0, strict=True)])
    yield "a simulated second, in a batch on one core", 1e6 * learned, "µs", ""
    yield f"against OpenSim at 1e-5 ({1e3 * theirs:.0f} ms)", theirs / learned, "×", "≥ 2000"
    yield f"against the engine ({1e3 * engine:.2f} ms)", engine / learned, "×", "≥ 5"


def shoulder(folder: Path) -> Iterator[Figure]:
    trunk = [f"ground_thorax_rot_{axis}" for axis in "xyz"]  # nothing holds it up
    return _real_arm(data_file(SHOULDER), folder / "shoulder.npz", trunk)


def mobl(folder: Path) -> Iterator[Figure]:
    return _real_arm(data_file("mobl-arms/MOBL_ARMS_41.osim"), folder / "mobl.npz", [])


def _real_arm(source: Path, file: Path, locked: list[str]) -> Iterator[Figure]:
    model = with_root_held(reduce(br.Model.with_locked, locked, br.load_model(source)))[0]
    if not file.exists():
        locks = [f"--lock={name}" for name in locked]
        with on_cores(2):
            seconds, peak = run_brachia("surrogate", "train", source, "-o", file, *locks)
        yield "training on two cores, with its test and report", seconds, "s", "≤ 600"
        yield "peak memory", peak, "MB", ""
    yield from _errors(file, model, 200, "", "", "≤ 5")
    learned, engine, _ = _race(file, model, 30)
    yield f"against the engine ({1e3 * engine:.0f} ms)", engine / learned, "×", "≥ 30"


def verdict(value: float, target: str) -> str:
    if not target:
        return ""
    met = value <= float(target[2:]) if target[0] == "≤" else value >= float(target[2:])
    return f"{target}: {'met' if met else 'MISSED'}"


def main() -> None:
    parts = {each.__name__: each for each in (surrogate, speed, shoulder, mobl)}
    parser = argparse.ArgumentParser(prog="python -m benchmarks.neural", description=__doc__)
    parser.add_argument("parts", nargs="*", default=["surrogate", "speed"])
    parser.add_argument("--keep", type=Path)
    arguments = parser.parse_args()
    warnings.simplefilter("ignore", br.ResultWarning)
    print(machine())
    with TemporaryDirectory() as scratch:
        for name in arguments.parts:
            print(f"\n{name}")
            for figure, value, unit, target in parts[name](arguments.keep or Path(scratch)):
                print(f"  {figure:<50}{value:>9.4g} {unit:<3} {verdict(value, target)}", flush=True)


if __name__ == "__main__":
    main()
