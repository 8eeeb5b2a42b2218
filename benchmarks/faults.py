"""What faults in the markers do to the torques, on synthetic trials of the built-in arm.

python -m benchmarks.faults [--first SEED] [--count N]
"""

import argparse
import warnings
from collections import Counter
from collections.abc import Callable
from dataclasses import replace

import numpy as np

import brachia as br
from brachia.analysis.id import joint_torques
from brachia.analysis.ik import InverseKinematics

ARM = br.load_model("arm")
FAULTS = ("spike", "scatter", "end", "held", "code", "exchange", "offset", "frozen")
Angles = Callable[[np.ndarray], np.ndarray]


def reach(time: np.ndarray, duration: float) -> np.ndarray:
    share = (time / duration).clip(0, 1)
    return share**3 * (10 - 15 * share + 6 * share**2)


def true_torques(angles: Angles, time: np.ndarray, step: float = 1e-4) -> np.ndarray:
    before, q, after = (angles(time + shift) for shift in (-step, 0, step))
    motion = np.stack([q, (after - before) / (2 * step), (after - 2 * q + before) / step**2], 1)
    return joint_torques(ARM, time, motion)


def clean_trial(random: np.random.Generator) -> tuple[br.Markers, np.ndarray]:
    """A reach and its return, and their true torques. Some tremble, and some start in motion."""
    rate = random.choice([30, 50, 60, 100, 120, 200, 250, 500])
    duration, pause = random.choice([0.15, 0.3, 0.5, 0.8, 1.2]), random.choice([0, 0.3])
    sizes = [random.choice([0, 0.9]), random.uniform(0.6, 1.3)]
    tremor = np.radians([0, random.uniform(1, 4)]) * (random.random() < 0.15)
    frequency = random.uniform(4, 10)

    def angles(time: np.ndarray) -> np.ndarray:
        rise = reach(time - 0.4, duration) - reach(time - 0.4 - duration - pause, duration)
        shake = np.outer(np.sin(2 * np.pi * frequency * time), tremor)
        return np.outer(rise, sizes) + shake + np.array([-0.2, 0.4])

    time = np.arange(int((2 * duration + 1.1) * rate)) / rate
    time = time[time >= random.uniform(0.4, 0.4 + duration) * (random.random() < 0.25)]
    points = br.marker_positions(ARM, angles(time))
    points += random.normal(0, random.choice([0, 1e-4, 5e-4, 1e-3]), points.shape)
    points = points.round(random.choice([4, 5, 6, 15, 15, 15]))
    return br.Markers(time, ARM.marker_names, points), true_torques(angles, time)


def with_fault(random: np.random.Generator, markers: br.Markers) -> br.Markers:
    points, fault, marker = markers.positions.copy(), random.choice(FAULTS), random.integers(3)
    size, count = random.choice([0.005, 0.01, 0.02, 0.05, 0.15, 1]), random.integers(1, 5)
    if fault in ("held", "code", "exchange", "offset"):
        frames = random.choice([0.02, 0.05, 0.1, 0.3, 0.6]) / np.diff(markers.time[:2])[0]
        count = int(np.clip(frames, 1, len(points) // 3))
    first = random.integers(1, len(points) - count)
    first = random.choice([0, len(points) - count]) if fault == "end" else first
    rows, direction = (
        slice(first, None if fault == "frozen" else first + count),
        random.normal(size=3),
    )
    if fault == "scatter":
        points[rows, marker] += random.normal(0, size, (count, 3))
    elif fault in ("held", "frozen"):
        points[rows, marker] = points[first - 1, marker]
    elif fault == "code":
        points[rows, marker] = random.choice([9.999, -9999, 999.999, -3.697e25])
    elif fault == "exchange":
        pair = [marker, (marker + random.integers(1, 3)) % 3]
        points[rows, pair] = points[rows, pair[::-1]]
    else:
        points[rows, marker] += size * direction / np.linalg.norm(direction)
    return replace(markers, positions=points)


def torques(fit: InverseKinematics) -> np.ndarray | None:
    """None where a command's status would not be 0."""
    if fit.undetermined or fit.problems:
        return None
    found = br.inverse_dynamics(ARM, fit.motion)
    return None if found.problems else found.torques.values


def outcome(seed: int) -> str:
    random = np.random.default_rng(seed)
    markers, true = clean_trial(random)
    fit = br.inverse_kinematics(ARM, markers)
    if fit.repairs or (clean := torques(fit)) is None:
        return "the clean trial is repaired" if fit.repairs else "the clean trial has a problem"
    try:
        found = torques(br.inverse_kinematics(ARM, with_fault(random, markers)))
    except br.BrachiaError:
        found = None
    if found is None:
        return "the status is not 0"
    peaks = np.abs(clean).max(axis=0)
    change, error, before = (
        (np.abs(each) / peaks.clip(peaks.max() / 2)).max()
        for each in (found - clean, found - true, clean - true)
    )
    if change < 0.1:
        return "within 10% of the clean trial"
    return (
        f"further off, and {'also' if error > before + 0.1 else 'not'} 10% further from the truth"
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--first", type=int, default=0, help="the first seed")
    parser.add_argument("--count", type=int, default=2000, help="of faults")
    options = parser.parse_args()
    warnings.simplefilter("ignore", br.ResultWarning)
    seeds = range(options.first, options.first + options.count)
    for name, count in Counter(map(outcome, seeds)).most_common():
        print(f"{count:6} {name}")


if __name__ == "__main__":
    main()
