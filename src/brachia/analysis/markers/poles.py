"""Smooth angles at and near gimbal lock, the pole of a joint's Euler angles.

There one angle φ, such as the plane of elevation of a hanging arm, hardly moves the markers, and
its best fit follows their noise. Where its lever L is short, φ instead minimises

    Σ L²·(φ − φ*)² + L₀²·((τ·φ̇)² / 10 + (τ²·φ̈)²)

in which φ* is the best fit and L₀ the lever at the edge of that zone. The other coordinates are
then fitted with φ held. A frame whose fit would suffer is given more weight until it does not.
"""

from dataclasses import dataclass, replace
from math import pi, sin

import numpy as np

from brachia.analysis.markers.distances import sample_poses
from brachia.analysis.markers.solver import NO_GAIN, Fits, Goals, Solver
from brachia.analysis.markers.trajectory import Trajectory
from brachia.arrays import Bools, Floats, Ints, true_runs
from brachia.errors import listed
from brachia.model import Model

_ZONE = sin(np.radians(10))  # of an angle's usual lever
_TIME_CONSTANT = 0.08  # s
_ROUGH = 100.0  # rad/s²; an angle that never accelerates more is left alone
_TOLERANCE, _ABOVE_NOISE = 1e-3, 4.0  # m RMS that the markers may be moved, or times their noise
_STIFF = 1.0  # m²/rad²
_SCREENING_INTERVAL = 0.04  # s
_BRIEF = 0.3  # s at the pole; too short for an arm to turn to another plane
_MARGIN = 2  # frames outside the zone, which fix the angle and its rate
_ROUNDS, _MOST_REWEIGHTINGS = 3, 30


@dataclass(frozen=True, eq=False)
class _Poles:
    """The angles that come near gimbal lock."""

    angles: Ints
    edges: Floats
    """The lever of each at the edge of its zone."""
    solver: Solver
    """With a stiff task for each."""


def smooth_through_poles(model: Model, solver: Solver, goals: Goals, path: Trajectory) -> list[str]:
    """Change `path` near the poles, and return a note if there is any change."""
    known = np.asarray(~path.undetermined.any(axis=1))
    if known.sum() <= 2 * _MARGIN or not (poles := _find_poles(model, solver, goals, path, known)):
        return []
    levers = _levers(solver, goals, path.q)[:, poles.angles]
    near = np.convolve((levers < poles.edges).any(axis=1), np.ones(2 * _MARGIN + 1), "same") > 0
    firsts, stops = true_runs(near & known)
    smoothed = []
    for first, stop, following in zip(firsts, stops, [*firsts[1:], len(goals)], strict=False):
        frames = slice(first, stop)
        roughness = _roughness(goals.time[frames], path.q[frames, poles.angles])
        if roughness.max(initial=0) < _ROUGH:
            continue
        leaving = stop - _MARGIN
        if (levers[leaving] >= poles.edges).all():
            count = true_runs(known[leaving : following + _MARGIN])[1][0]
            entry = first if (levers[first] >= poles.edges).all() else None
            _choose_exit(solver, goals, path, entry, slice(leaving, leaving + count))
        if fits := _smoothest(poles, goals[frames], path.q[frames], levers[frames]):
            path.store(frames, fits)
            smoothed.append(f"{goals.time[first]:g} to {goals.time[stop - 1]:g} s")
    names = listed(model.coordinate_names[index] for index in poles.angles)
    return [f"near gimbal lock, {names} was kept smooth from {listed(smoothed)}"] * bool(smoothed)


def _find_poles(
    model: Model, solver: Solver, goals: Goals, path: Trajectory, known: Bools
) -> _Poles | None:
    """Angles that make up for each other all lose their levers. Holding the one that loses most
    gives the others theirs back."""
    free = solver.rig.skeleton.free
    turns = np.array([i for i in free if solver.rig.is_angle[i] and not solver.held[i]], np.int64)
    if len(turns) < 3 or _roughness(goals.time, path.q[:, turns]).max() < _ROUGH:
        return None
    step = max(1, int(_SCREENING_INTERVAL * len(goals) / np.ptp(goals.time)))
    frames, samples = np.flatnonzero(known)[::step], sample_poses(model)
    asked = goals[np.append(frames[:1].repeat(len(samples)), frames)]
    poses = np.vstack([samples, path.q[frames]])
    levers = _levers(solver, asked, poses)
    edges = _ZONE * np.sort(levers[: len(samples)], axis=0)[3 * len(samples) // 4]
    angles, stiff = turns[:0], solver
    while (shares := (levers[len(samples) :] / edges)[:, turns].min(axis=0)).min() < 1:
        angles = np.append(angles, turns[shares.argmin()])
        stiff = solver.with_tasks(angles, _STIFF)
        levers = _levers(stiff, _asking(asked, poses[:, angles]), poses)
    return _Poles(angles, edges[angles], stiff) if len(angles) else None


def _levers(solver: Solver, goals: Goals, q: Floats) -> Floats:
    """With every marker seen, so that they depend on the pose alone."""
    return solver.levers(replace(goals, markers=np.zeros(goals.markers.shape)), q)


def _asking(goals: Goals, angles: Floats) -> Goals:
    return replace(goals, tasks=np.hstack([goals.tasks, angles]))


def _choose_exit(
    solver: Solver, goals: Goals, path: Trajectory, entry: int | None, onward: slice
) -> None:
    """Noise at the pole can turn the angles to their other set, or by whole turns. Leave it with
    those nearest to the `entry` frame's, or after a long stay, with those within their ranges."""
    near = solver.rig.default if entry is None else path.q[entry]
    leaving = goals[onward.start : onward.start + 1]
    if np.abs(path.q[onward.start] - near)[solver.rig.is_angle].max() > pi / 2:
        is_brief = entry is not None and leaving.time[0] - goals.time[entry] < _BRIEF
        fits = solver.fit(goals[onward], solver.search(leaving, near, np.full(len(near), is_brief)))
        if (fits.error < path.error[onward] + NO_GAIN).all():
            path.store(onward, fits)


def _smoothest(poles: _Poles, goals: Goals, q: Floats, levers: Floats) -> Fits | None:
    """Of the fits from two first guesses, if either is smoother than `q` and fits about as well.

    A straight line ignores the turns that noise has wound into `q`. `q` itself keeps true ones.
    """
    best, outside = q[:, poles.angles], levers >= poles.edges
    line = np.column_stack(
        [
            np.interp(goals.time, goals.time[kept], own[kept])
            for own, lever, out in zip(best.T, levers.T, outside.T, strict=True)
            for kept in [out if out.any() else lever == lever.max()]
        ]
    )
    costs = poles.solver.fit(_asking(goals, best), q).error ** 2
    # An angle takes only a share of the markers' noise.
    tolerance = max(_TOLERANCE, _ABOVE_NOISE * goals.noise / len(poles.solver.markers) ** 0.5)
    winner, least = None, np.sum(_roughness(goals.time, best) ** 2)
    for guess in (line, best):
        fits = _descend(poles, goals, q, guess, levers, tolerance)
        roughness = np.sum(_roughness(goals.time, fits.q[:, poles.angles]) ** 2)
        if roughness < least and (fits.error**2 < costs + (1.5 * tolerance) ** 2).all():
            winner, least = fits, roughness
    return winner


def _descend(
    poles: _Poles, goals: Goals, q: Floats, angles: Floats, levers: Floats, tolerance: float
) -> Fits:
    """Gauss-Newton on the whole interval."""
    backward = levers[-1].min() > levers[0].min()  # start where the pose is surest
    order = slice(None, None, -1 if backward else 1)
    low, high = poles.solver.rig.limits[:, poles.angles]
    poses = poles.solver.fit(_asking(goals, angles)[order], q[order][0]).q[order]
    for _ in range(_ROUNDS):
        pull = _STIFF * (poses[:, poles.angles] - angles)  # of the markers, against the task
        wanted = angles + np.clip(pull / levers**2, -1.0, 1.0)
        columns = zip(wanted.T, (levers / poles.edges).T, tolerance / poles.edges, strict=True)
        angles = np.column_stack([_smoothed(goals.time, *each) for each in columns]).clip(low, high)
        fits = poles.solver.fit(_asking(goals, angles), poses)
        poses = fits.q
    return fits


def _smoothed(time: Floats, wanted: Floats, levers: Floats, tolerance: float) -> Floats:
    """Whittaker's smoother. `levers` and `tolerance` are in units of the lever at the edge."""
    from scipy.linalg import solveh_banded

    count, frames = len(time), _TIME_CONSTANT / np.median(np.diff(time))
    penalty = np.zeros((3, count))  # the lower bands
    for stencil in (np.array([-1, 1]) * frames / 10**0.5, np.array([1, -2, 1]) * frames**2):
        rows = np.ones(count + 1 - len(stencil))
        for band in range(len(stencil)):
            products = stencil[band:] * stencil[: len(stencil) - band]
            penalty[band, : count - band] += np.convolve(rows, products)
    # The weights grow without bound towards the edge, so that the angle meets its best fit there.
    weights = (levers / np.maximum(1 - levers**2, 1e-3 / frames**2)) ** 2
    for _ in range(_MOST_REWEIGHTINGS):
        bands = np.vstack([penalty[0] + weights, penalty[1:]])
        angle = solveh_banded(bands, weights * wanted, lower=True)
        if not (spoilt := levers * np.abs(angle - wanted) > tolerance).any():
            break
        weights[spoilt] *= 2
    return np.asarray(angle)


def _roughness(time: Floats, angles: Floats) -> Floats:
    """The size of their accelerations."""
    steps = np.diff(time)[:, None]
    return np.asarray(np.abs(np.diff(np.diff(angles, axis=0) / steps, axis=0)) / steps[1:])
