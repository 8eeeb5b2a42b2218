"""Poses to learn from, the engine's mechanics there, and a forward model without networks."""

from typing import Any, NamedTuple

import jax
import numpy as np

from brachia.analysis.workspace.poses import nearest_poses, random_poses, within_ranges
from brachia.arrays import Floats, Ints
from brachia.engine.packing.system import system_of
from brachia.learning.surrogate.charts import charted
from brachia.learning.surrogate.mechanics import (
    actuators_of,
    charts_of,
    driving_of,
    jumps_along,
    mechanics_at,
    muscles_of,
    springs_of,
)
from brachia.learning.surrogate.network import Mechanics, pose_inputs
from brachia.learning.surrogate.parts import Constants, Network, Wiring
from brachia.model import Model
from brachia.progress import in_chunks

SCALE_SAMPLES = 4000  # poses, for the outputs' scales
_NEGLIGIBLE = 1e-6
_SCATTER, _LEAST_SPREAD = 0.6, 0.05  # standard deviations, at most; rad
_PAST_RANGE, _MOST_TURN = 0.2, 0.5  # rad; the second in a step


class Examples(NamedTuple):
    inputs: Floats  # [pose, input]
    outputs: Floats
    """[pose, output]: the engine's `Mechanics`, less their centres and over their spreads."""


def scattered(model: Model, given: Floats, rng: np.random.Generator, count: int) -> Floats:
    """Poses around those `given`. Movements are mere threads through a space of many joints."""
    q, spread = given[rng.integers(len(given), size=count)], given.std(0) + _LEAST_SPREAD
    others = q + rng.normal(size=q.shape) * spread * _SCATTER * rng.random((count, 1))
    is_near = within_ranges(model, others, _PAST_RANGE)
    return nearest_poses(model, np.where(is_near[:, None], others, q))


def workspace_poses(model: Model, rng: np.random.Generator, count: int) -> Floats:
    """Random poses, and those on the ways between them, where an arm spends more of its time."""
    ends = random_poses(model, rng, count)
    shares = rng.uniform(-0.25, 0.5, (count, 1)).clip(0.0)
    return np.asarray(ends + shares * (np.roll(ends, 1, axis=0) - ends))


def prepare(model: Model, q: Floats, resting: Floats, dt: float) -> tuple[Network, Examples]:
    """At the poses `q`. The state `resting` gives the states that never change."""
    driving = driving_of(model, q[:SCALE_SAMPLES])
    charts, poses = charts_of(model, driving, q), q[:, driving].astype(np.float32)
    chunks = in_chunks("Finding the mechanics", len(q), SCALE_SAMPLES)
    parts = zip(*(mechanics_at(model, q[rows], driving, charts) for rows in chunks), strict=True)
    found = Mechanics._make(map(np.concatenate, parts))
    del parts

    jumps, jump_values = jumps_along(model, driving, charts)
    wiring = _wiring(model, driving, jumps, found)
    speeds = found.speeds[:, wiring.following]
    couplings: Any = np.median(speeds[:SCALE_SAMPLES], 0)
    values = found.values[:, wiring.following] - poses @ couplings.T
    found = found._replace(values=values, speeds=speeds)
    places = np.asarray(jax.jit(charted)(charts, poses.T))
    constants = _constants(model, dt, resting, jump_values, places, found)
    muscles, springs = muscles_of(model, dt), springs_of(model, driving, q)
    net = Network(wiring, constants, muscles, [], None, charts, None, springs, couplings, [])

    outputs: Any = np.hstack([part.reshape(len(q), -1) for part in found])
    outputs -= constants.output_center
    outputs /= np.where(constants.output_spread, constants.output_spread, np.float32(np.inf))
    inputs = jax.jit(lambda q: pose_inputs(net, q).T)(poses.T)
    return net, Examples(np.asarray(inputs), outputs)


def _wiring(model: Model, driving: Ints, jumps: Ints, found: Mechanics) -> Wiring:
    muscles = system_of(model).muscles
    following = np.flatnonzero(np.abs(found.speeds).max((0, 2)) > _NEGLIGIBLE)
    if np.allclose(found.speeds, np.eye(len(model.coordinates))[:, driving]):
        following = following[:0]
    activations = [muscle.activation_column for muscle in muscles]
    fibers = [muscle.fiber_column for muscle in muscles]
    values = np.where(np.isin(following, driving), -1, 2 * following)
    lined_up = np.r_[2 * driving, 2 * driving + 1, activations, fibers, values, 2 * following + 1]
    sources = np.full(len(model.state_names), -1)
    for row in np.flatnonzero(lined_up >= 0):  # of two rows for one speed, the later holds
        sources[lined_up[row]] = row
    controls = [muscle.control for muscle in muscles], actuators_of(model)
    parts: Any = driving, following, activations, fibers, sources, *controls, jumps
    return Wiring._make(np.array(part, np.int32) for part in parts)


def _output_spreads(found: Mechanics) -> Floats:
    """Each output's own spread and a share of its kind's, unless it never changes."""
    spreads = []
    for part in found:
        rows = part.reshape(len(part), -1)
        low, high = np.quantile(rows[:SCALE_SAMPLES], [0.02, 0.98], axis=0)
        spread = (high - low) / 3
        shared = 0.05 * np.sqrt(np.sum(spread**2) / max(len(spread), 1))
        spreads.append(
            np.where(np.ptp(rows, axis=0) > _NEGLIGIBLE + 1e-4 * shared, spread + shared, 0.0)
        )
    return np.concatenate(spreads)


def _constants(
    model: Model, dt: float, resting: Floats, jump_values: Floats, poses: Floats, found: Mechanics
) -> Constants:
    system, controls = system_of(model), len(model.controlled)
    values = {
        "dt": dt,
        "resting": resting,
        "min_control": system.min_control[:controls].clip(-1e9),
        "max_control": system.max_control[:controls].clip(None, 1e9),
        "jump_values": jump_values,
        "pose_center": poses.mean(1),
        "pose_spread": poses.std(1) + 0.01,
        "pose_bounds": [poses.min(1), poses.max(1)],
        "speed_limit": np.full(len(poses), _MOST_TURN / dt),
        "output_center": np.hstack([np.median(part[:SCALE_SAMPLES], 0).ravel() for part in found]),
        "output_spread": _output_spreads(found),
    }
    arrays: Any = {name: np.asarray(value, np.float32) for name, value in values.items()}
    return Constants(**arrays, speed_spread=None)
