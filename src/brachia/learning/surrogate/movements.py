"""Movements to learn from and to test on: simulated at random, or read from a user's files."""

import warnings
from contextlib import suppress
from typing import NamedTuple

import numpy as np

from brachia import progress
from brachia.analysis.motions.motion import motion_table
from brachia.analysis.simulation.simulator import Simulator
from brachia.analysis.simulation.states import initial_state
from brachia.analysis.track import Tracking, track
from brachia.analysis.workspace.poses import random_poses, within_ranges
from brachia.arrays import Floats
from brachia.engine.queries.poses import default_pose
from brachia.errors import BrachiaError
from brachia.learning.plans import minimum_jerk
from brachia.model import Model

DURATION = 1.0  # s
KNOT_INTERVAL = 0.1  # s

_MOST_TRIES = 5
_INTERVAL = 20  # steps, after which movements that have left their ranges are dropped


class Movement(NamedTuple):
    controls: Floats
    """[step, control], each held for a step."""
    states: Floats
    """[step + 1, state]"""


def smooth_noise(rng: np.random.Generator, shape: tuple[int, int, int], interval: float) -> Floats:
    """[movement, step, channel] between 0 and 1, straight between knots `interval` steps apart."""
    count, steps, channels = shape
    knots = rng.random((count, int(steps / interval) + 2, channels))
    share, before = np.modf((np.arange(steps) + 0.5) / interval)
    first, second = knots[:, before.astype(int)], knots[:, before.astype(int) + 1]
    return np.asarray(first + share[:, None] * (second - first))


def as_controls(model: Model, shares: Floats) -> Floats:
    """Muscles take shares from 0 to 1 as they are. A two-way actuator's are centred on zero."""
    two_way = np.array([force.min_control < 0 for force in model.controlled])
    return np.where(two_way, shares - shares.mean((-2, -1), keepdims=True), shares)


def random_movements(
    model: Model, rng: np.random.Generator, count: int, dt: float
) -> list[Movement]:
    """From rest, under excitations up to 0.5 that run straight between knots every 0.1 s."""
    shape = count, round(DURATION / dt), len(model.controlled)
    controls = as_controls(model, 0.5 * smooth_noise(rng, shape, KNOT_INTERVAL / dt))
    return simulated(model, controls, initial_state(model, random_poses(model, rng, count)), dt)


def tracked_reaches(
    model: Model, rng: np.random.Generator, count: int, dt: float
) -> list[Movement]:
    """Under the excitations that `track` finds for reaches of least jerk between random poses."""
    controls, starts = [], []
    for index, ends in enumerate(random_poses(model, rng, 2 * count).reshape(count, 2, -1)):
        progress.report("Tracking reaches", index / count)
        with progress.muted(), warnings.catch_warnings(action="ignore"):
            drive = _possible_reach(model, ends, rng.uniform(0.5, 0.9))
        if drive:
            middles = (np.arange(round(DURATION / dt)) + 0.5) * dt
            controls.append(drive.excitations.select(model.control_names).resample(middles).values)
            starts.append(drive.states.values[0])
    progress.report("Tracking reaches", 1.0)
    return simulated(model, np.array(controls), np.array(starts), dt) if starts else []


def _possible_reach(model: Model, ends: Floats, duration: float) -> Tracking | None:
    """Joints whose muscles are too weak for the reach make it nearer to the default pose."""
    times, default = np.linspace(0.0, DURATION, 101), default_pose(model)
    for _ in range(_MOST_TRIES):
        q = ends[0] + minimum_jerk(times, duration)[:, None] * (ends[1] - ends[0])
        weak = []
        with suppress(BrachiaError):
            drive = track(model, motion_table(model, times, q), lowpass=None, stable=False)
            if not drive.problems:
                return drive
            weak = [name for name, reserve in drive.reserves.items() if reserve.rms > reserve.limit]
        lessened = np.isin(model.coordinate_names, weak or model.coordinate_names)
        ends = np.where(lessened, default + 0.6 * (ends - default), ends)
    return None


def simulated(model: Model, controls: Floats, starts: Floats, dt: float) -> list[Movement]:
    """Each movement for as long as it stays within the ranges and the engine can follow it."""
    count, steps = controls.shape[:2]
    states = np.full((count, steps + 1, starts.shape[1]), np.nan)
    states[:, 0] = starts
    inside = np.ones(count, bool)
    for first in range(0, steps, _INTERVAL):
        alive, rows = np.flatnonzero(inside), slice(first, first + _INTERVAL + 1)
        simulator = Simulator(model, len(alive), dt, strict=False)
        with progress.muted():
            simulator.reset(states[alive, first])
            found = simulator.roll_out(controls[alive, first : first + _INTERVAL])
        found[list(simulator.failures), 1:] = np.nan
        states[alive, rows] = found
        inside[alive] = within_ranges(model, found[..., model.layout.q]).all(1)
        progress.report("Simulating", min((first + _INTERVAL) / steps, 1.0))
    sizes = np.cumprod(within_ranges(model, states[..., model.layout.q]), 1).sum(1)
    return [
        Movement(u[: size - 1].copy(), x[:size].copy())
        for u, x, size in zip(controls, states, sizes, strict=True)
        if size > 1
    ]
