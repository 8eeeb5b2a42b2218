"""What the default filter makes of fast movements and of a record's ends, on synthetic trials.

python -m benchmarks.filtering fast|ends
"""

import argparse
import warnings
from collections.abc import Callable
from functools import partial

import numpy as np

import brachia as br
from benchmarks.faults import ARM, reach, torques, true_torques
from brachia.analysis.motions.motion import motion_table

ANGLE_NOISE = np.radians([0.08, 0.16])
UNSEEN = 1.645  # standard deviations: what a test with 5% of false alarms finds half of the time


def peak_error(random: np.random.Generator, degrees: float) -> float:
    """Of one fast movement's peak torques; NaN if it is reported as a problem."""
    rate, duration, start = random.choice([30, 50, 60]), *random.uniform([0.1, 0.9], [0.3, 1])
    time = np.arange(2 * rate) / rate

    def angles(time: np.ndarray) -> np.ndarray:
        rise = np.outer(reach(time - start, duration), np.radians([degrees / 2, degrees]))
        return rise + np.array([0, 0.7])

    points = br.marker_positions(ARM, angles(time)) + random.normal(0, 5e-4, (len(time), 3, 3))
    if (
        found := torques(br.inverse_kinematics(ARM, br.Markers(time, ARM.marker_names, points)))
    ) is None:
        return np.nan
    ours, true = (np.abs(each).max(axis=0) for each in (found, true_torques(angles, time)))
    return np.abs(ours / true - 1).max()


def report_fast_movements() -> None:
    for degrees in 10, 25, 70:
        random = np.random.default_rng(degrees)
        errors = np.array([peak_error(random, degrees) for _ in range(200)])
        print(
            f"{degrees}°: {np.isnan(errors).mean():.0%} have a problem, "
            f"{(errors > 0.1).mean():.0%} are over 10% off without one, "
            f"and the worst is {np.nanmax(errors):.0%} off"
        )


def swinging(time: np.ndarray, phase: float, frequency: float) -> np.ndarray:
    return np.outer(np.sin(2 * np.pi * (frequency * time + phase)), [0.3, 0.5]) + np.array(
        [0.2, 1.0]
    )


def reaching(time: np.ndarray, phase: float, duration: float) -> np.ndarray:
    rise = reach(time + (1.2 * phase - 0.1) * duration, duration) - reach(time - 1.3, duration)
    return np.outer(rise, [0.7, 1.0]) + np.array([0, 0.5])


def first_frame_errors(movement: Callable[..., np.ndarray], seeds: int = 15) -> list[float]:
    """For each phase, the median over the seeds, as a share of the peak."""
    time, random, errors = np.arange(260) / 100, np.random.default_rng(0), []
    for phase in np.arange(24) / 24:
        q, true = movement(time, phase), true_torques(partial(movement, phase=phase), time)
        noisy = (q + ANGLE_NOISE * random.normal(size=q.shape) for _ in range(seeds))
        found = [br.inverse_dynamics(ARM, motion_table(ARM, time, x)).torques.values for x in noisy]
        medians = np.median(np.abs(np.array(found)[:, 0] - true[0]), axis=0)
        errors.append((medians / np.abs(true).max(axis=0)).max())
    return errors


def hidden_share(duration: float) -> float:
    """Of the peak torque: how far from rest the tail of a reach can be, and hide in the noise."""
    time, largest = np.arange(260) / 100, 0.0
    for phase in np.linspace(0.8, 1.1 / 1.2, 200):
        angles = partial(reaching, phase=phase, duration=duration)
        q, true = angles(time[:100]), true_torques(angles, time)
        if np.linalg.norm((q - q[-1]) / ANGLE_NOISE) < UNSEEN:
            largest = max(largest, (np.abs(true[0] - true[99]) / np.abs(true).max(axis=0)).max())
    return largest


def report_ends() -> None:
    for frequency in 0.5, 1, 2:
        errors = first_frame_errors(partial(swinging, frequency=frequency))
        print(f"a swing at {frequency} Hz: mean {np.mean(errors):.0%}, worst {max(errors):.0%}")
    for duration in 1.2, 0.8, 0.5:
        errors = first_frame_errors(partial(reaching, duration=duration))
        print(
            f"a reach in {duration} s: mean {np.mean(errors):.0%}, worst {max(errors):.0%}, "
            f"hidden by the noise {hidden_share(duration):.0%}"
        )


def main() -> None:
    parts = {"fast": report_fast_movements, "ends": report_ends}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("part", choices=parts)
    warnings.simplefilter("ignore", br.ResultWarning)
    parts[parser.parse_args().part]()


if __name__ == "__main__":
    main()
