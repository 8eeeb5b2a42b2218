"""What faults in the markers do to the torques. The faults are synthetic; the trials may be real.

python -m benchmarks.faults [arm|shoulder|adl] [--first SEED] [--count N]
"""

import argparse
import tomllib
import warnings
from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cache, cached_property
from pathlib import Path

import numpy as np
from scipy.interpolate import CubicSpline
from support.data import DATA

import brachia as br
from brachia.analysis.id import joint_torques
from brachia.analysis.ik import InverseKinematics
from brachia.analysis.motions.motion import Lowpass
from brachia.signals.tracks import noise_of

ARM = br.load_model("arm")
FAULTS = ("spike", "bump", "scatter", "held", "code", "exchange", "offset", "frozen")
FAULTS += ("stuck", "drift", "gap")
SIZES = (0.005, 0.01, 0.02, 0.05, 0.15, 1)  # m
DURATIONS = (0, 0.02, 0.05, 0.1, 0.2, 0.3, 0.6, 1.5)  # s
Angles = Callable[[np.ndarray], np.ndarray]


@dataclass(frozen=True, eq=False)
class Trial:
    model: br.Model
    markers: br.Markers
    options: dict
    true: np.ndarray | None = None
    """The torques that a synthetic trial was made with."""

    @cached_property
    def fit(self) -> InverseKinematics:
        return br.inverse_kinematics(self.model, self.markers, **self.options)

    @cached_property
    def torques(self) -> np.ndarray | None:
        """None where a command's status would not be 0."""
        try:
            return torques(self.fit, self.model)
        except br.BrachiaError:
            return None


def torques(
    fit: InverseKinematics, model: br.Model = ARM, lowpass: Lowpass = "auto"
) -> np.ndarray | None:
    """Those of the joints, without a free root's. None if there is a problem."""
    if fit.undetermined or fit.problems:
        return None
    found = br.inverse_dynamics(model, fit.motion, lowpass=lowpass)
    joints = [each for each in model.joints if len(each.coordinates) < 6]
    names = [each.load_name for joint in joints for each in joint.coordinates]
    return None if found.problems else found.torques.select(names).values


def reach(time: np.ndarray, duration: float) -> np.ndarray:
    share = (time / duration).clip(0, 1)
    return share**3 * (10 - 15 * share + 6 * share**2)


def true_torques(angles: Angles, time: np.ndarray, step: float = 1e-4) -> np.ndarray:
    before, q, after = (angles(time + shift) for shift in (-step, 0, step))
    motion = np.stack([q, (after - before) / (2 * step), (after - 2 * q + before) / step**2], 1)
    return joint_torques(ARM, time, motion)


def synthetic_trial(random: np.random.Generator) -> Trial:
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
    return Trial(ARM, br.Markers(time, ARM.marker_names, points), {}, true_torques(angles, time))


@cache
def shoulder_trials() -> list[Trial]:
    model = br.load_model(DATA / "shoulder/Models/for_RMR_solver/TSM_subject_noWeight.osim")
    files = sorted(DATA.glob("shoulder/ExperimentalData/Markers/*.trc"))
    return [Trial(model, br.read_markers(file), {}) for file in files]


@cache
def daily_tasks() -> list[Trial]:
    """Of the right arms, each on a model calibrated to its subject."""
    config = tomllib.loads((Path(__file__).parents[1] / "examples/adl.toml").read_text("utf-8"))
    generic = br.load_model(DATA / "mobl-arms/MOBL_ARMS_41.osim").without(*config["leave_out"])
    weights, trials = {"weights": config["marker_weights"]}, []
    for home in sorted(DATA.glob("adl/ADL*")):
        own = [br.read_markers(file) for file in sorted(home.glob("??????[FADC]R?.csv"))]
        static = home / f"{home.name}_static.csv"
        model = br.calibrate(generic, static, own, markers=config["markers"], **weights).model
        trials += [Trial(model, each, weights | {"resize": False}) for each in own]
    return trials


@cache
def resampled(trial: Trial, rate: int) -> Trial:
    """With only the markers that the fit uses, under the model's names."""
    markers = trial.markers
    markers = markers.select(n for n in markers.names if n.split(":")[-1] in trial.fit.errors.names)
    time = np.arange(markers.time[0], markers.time[-1] + 1e-9, 1 / rate)
    points = CubicSpline(markers.time, markers.positions)(time)
    return replace(trial, markers=replace(markers, time=time, positions=points))


def clean_trial(random: np.random.Generator, kind: str) -> Trial:
    if kind == "arm":
        return synthetic_trial(random)
    trials = shoulder_trials() if kind == "shoulder" else daily_tasks()
    return resampled(trials[random.integers(len(trials))], random.choice([30, 60, 100, 100, 250]))


def with_fault(random: np.random.Generator, trial: Trial) -> tuple[Trial, str]:
    """And the fault in words. One in six is at an end, and one in six has two markers."""
    time, points = trial.markers.time, trial.markers.positions.copy()
    fault, size = random.choice(FAULTS), random.choice(SIZES)
    count = int(np.clip(random.choice(DURATIONS) / (time[1] - time[0]), 1, len(time) // 3))
    count = random.integers(1, 5) if fault == "spike" else count
    first = random.integers(1, len(time) - count)
    first = random.choice([0, len(time) - count]) if random.random() < 1 / 6 else first
    rows = slice(first, None if fault == "frozen" else first + count)
    pair = random.choice(points.shape[1], 2, replace=False)
    markers = pair[: 1 + (fault == "exchange" or random.random() < 1 / 6)]
    for marker, other in zip(markers, pair[::-1], strict=False):
        direction = random.normal(size=3)
        offset = size * direction / np.linalg.norm(direction)
        if fault == "scatter":
            points[rows, marker] += random.normal(0, size, (count, 3))
        elif fault == "bump":
            points[rows, marker] += np.outer(np.hanning(count + 2)[1:-1], offset)
        elif fault in ("held", "frozen"):
            points[rows, marker] = points[max(first - 1, 0), marker]
        elif fault == "stuck":  # as a reflection that takes the marker's label, with its own noise
            noise = noise_of(points[:, marker])
            points[rows, marker] = random.normal(
                points[max(first - 1, 0), marker], noise, (count, 3)
            )
        elif fault == "drift":  # and then snaps back
            points[rows, marker] += np.outer(np.arange(1, count + 1) / count, offset)
        elif fault == "gap":
            points[rows, marker] = np.nan
        elif fault == "code":
            points[rows, marker] = random.choice([9.999, -9999, 999.999, -3.697e25])
        elif fault == "exchange":
            points[rows, marker] = trial.markers.positions[rows, other]
        else:
            points[rows, marker] += offset
    words = f"{fault} of {size:g} m in markers {markers}, frames {first} + {count} of {len(time)}"
    return replace(trial, markers=replace(trial.markers, positions=points)), words


def share(errors: np.ndarray, clean: np.ndarray) -> float:
    """Of each torque's peak, or of half the largest if that is more."""
    peaks = np.abs(clean).max(axis=0)
    return (np.abs(errors) / peaks.clip(peaks.max() / 2)).max()


def outcome(clean: Trial, faulty: Trial) -> str:
    if clean.fit.repairs or clean.torques is None:
        return f"the clean trial {'is repaired' if clean.fit.repairs else 'has a problem'}"
    if faulty.torques is None:
        return "the status is not 0"
    if share(faulty.torques - clean.torques, clean.torques) < 0.1:
        return "within 10% of the clean trial"
    if clean.true is not None:
        before, after = (share(x.torques - clean.true, clean.torques) for x in (clean, faulty))
        if after < before + 0.1:
            return "further off, but not 10% further from the truth"
    return "further off, with status 0"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("trials", choices=["arm", "shoulder", "adl"], nargs="?", default="arm")
    parser.add_argument("--first", type=int, default=0, help="the first seed")
    parser.add_argument("--count", type=int, default=2000, help="of faults")
    options = parser.parse_args()
    warnings.simplefilter("ignore", br.ResultWarning)
    counts: Counter[str] = Counter()
    for random in map(np.random.default_rng, range(options.first, options.first + options.count)):
        clean = clean_trial(random, options.trials)
        counts[outcome(clean, with_fault(random, clean)[0])] += 1
    for name, count in counts.most_common():
        print(f"{count:6} {name}")


if __name__ == "__main__":
    main()
