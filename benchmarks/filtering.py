"""What the default filter makes of fast movements, of a record's ends and of glitches.

python -m benchmarks.filtering fast|ends|cuts|glitches
"""

import argparse
import warnings
from collections import Counter
from collections.abc import Callable
from dataclasses import replace
from functools import partial

import numpy as np

import brachia as br
from benchmarks.faults import (
    ARM,
    DURATIONS,
    Trial,
    clean_trial,
    daily_tasks,
    reach,
    share,
    shoulder_trials,
    torques,
    true_torques,
)
from brachia.analysis.motions.motion import Lowpass, motion_table

ANGLE_NOISE = np.radians([0.08, 0.16])
GLITCHES = ("spike", "offset", "held", "scatter", "code")
GLITCH_SIZES = (0.01, 0.02, 0.05, 0.15, 0.5, 2)  # rad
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


def end_errors(trial: Trial, lowpass: Lowpass, cuts: int = 40) -> list[float]:
    """Of the end frames of cuts of 2 s, against the whole trial. NaN if a cut has a problem."""
    motion, errors = trial.fit.motion, []
    for first in np.random.default_rng(len(motion)).integers(20, len(motion) - 220, cuts):
        cut = replace(trial.fit, motion=motion.between(*motion.time[[first, first + 199]]))
        found, whole = torques(cut, trial.model, lowpass), trial.torques[first : first + 200]
        errors.append(np.nan if found is None else share((found - whole)[[0, -1]], trial.torques))
    return errors


def report_cuts() -> None:
    for name, trials in ("shoulder", shoulder_trials()), ("daily tasks", daily_tasks()):
        trials = [each for each in trials if each.torques is not None]
        for lowpass in "auto", 6:
            errors = np.concatenate([end_errors(each, lowpass) for each in trials])
            figures = ", ".join(f"{x:.0%}" for x in np.nanquantile(errors, [0.5, 0.9, 0.99]))
            print(
                f"{len(trials)} trials, {name}, at {lowpass}: {np.isnan(errors).mean():.1%} have "
                f"a problem; the median, 90th and 99th percentiles are {figures}"
            )


def with_glitch(random: np.random.Generator, motion: br.Table) -> tuple[br.Table, slice, str]:
    """And the glitch's rows, and itself in words. One in six is at an end."""
    time, q = motion.time, motion.values.copy()
    glitch, size = random.choice(GLITCHES), random.choice(GLITCH_SIZES)
    count = int(np.clip(random.choice(DURATIONS) / (time[1] - time[0]), 1, len(time) // 3))
    count = {"spike": random.integers(1, 5), "code": random.integers(1, 5)}.get(glitch, count)
    first = random.integers(1, len(time) - count)
    first = random.choice([0, len(time) - count]) if random.random() < 1 / 6 else first
    rows, moving = slice(first, first + count), np.flatnonzero(np.ptp(q, axis=0) > 0.3)
    column = random.choice(moving if len(moving) else q.shape[1])
    if glitch == "held":
        q[rows] = q[max(first - 1, 0)]
    elif glitch == "scatter":
        q[rows, column] += random.normal(0, size, count)
    else:
        q[rows, column] += 9999 if glitch == "code" else size
    words = f"{glitch} of {size:g} in {motion.names[column]}, {first} + {count} of {len(time)}"
    return replace(motion, values=q), rows, words


def report_glitches(count: int = 500) -> None:
    for kind in "arm", "shoulder", "adl":
        errors: list[float] = []
        for random in map(np.random.default_rng, range(count)):
            if (clean := clean_trial(random, kind)).torques is not None:
                faulty = replace(clean.fit, motion=with_glitch(random, clean.fit.motion)[0])
                try:
                    found = torques(faulty, clean.model)
                except br.InputError:
                    found = None
                errors += [np.nan if found is None else share(found - clean.torques, clean.torques)]
        classes = Counter(np.digitize(errors, [0.1, 0.3, np.inf]).tolist())
        print(
            f"{kind}: {classes[0]} within 10% of the clean trial, {classes[3]} with a problem, "
            f"{classes[1]} within 30%, {classes[2]} further off; the worst {np.nanmax(errors):.0%}"
        )


def main() -> None:
    parts = {
        "fast": report_fast_movements,
        "ends": report_ends,
        "cuts": report_cuts,
        "glitches": report_glitches,
    }
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("part", choices=parts)
    warnings.simplefilter("ignore", br.ResultWarning)
    parts[parser.parse_args().part]()


if __name__ == "__main__":
    main()
