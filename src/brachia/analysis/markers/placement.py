"""Decides whether a recording needs placing, and whether it is the right way up and round."""

from collections.abc import Callable
from dataclasses import replace
from math import copysign, pi

import numpy as np

from brachia.analysis.markers.distances import markers_at_default, subject_size
from brachia.analysis.markers.placement_fit import Placement, PlacementFit
from brachia.analysis.markers.solver import Goals, Solver
from brachia.analysis.markers.trajectory import Trajectory
from brachia.arrays import Bools, Floats
from brachia.engine.packing.solvers.ik import Root
from brachia.engine.queries.poses import marker_positions, poses_by_body
from brachia.engine.solvers.ik import AT_LIMIT
from brachia.errors import InputError
from brachia.model import Model
from brachia.signals.axes import Axes
from brachia.signals.markers import AXES, VERTICALS

LARGEST_ERROR = 0.1
"""Metres RMS. A worse fit is no fit."""

_LEAST_GAIN = 0.002  # m RMS that a placement or another vertical must gain, as well as halving
_LEAST_RARE_GAIN = 0.01  # m RMS; for the other side, or for a vertical that points down
_SAME_SIZE = 0.02
_STILL = 0.1  # m that no marker moves further than, in a static trial
_LYING = pi / 3  # the trunk's tilt from upright
_NEAR = 0.35  # rad, or m, from gimbal lock or a limit
_FEW_FRAMES, _MANY_FRAMES = 8, 128


def find_placement(
    model: Model,
    solver: Solver,
    goals: Goals,
    axes: Axes,
    notes: list[str],
    path: Trajectory | None,
) -> Placement | None:
    """The placement, if there is one worth using. A few frames show whether there may be.

    `path` is the fit with no placement, if that has been made.
    """
    few, root = goals.sample(_FEW_FRAMES), solver.rig.root
    # A fit that makes no search can only be worse, so a small error here settles it.
    if not root and solver.fit(few, solver.rig.default).rms_error <= _LEAST_GAIN:
        return None
    rough = PlacementFit(solver, few, axes.vertical)
    at_default = markers_at_default(model)[solver.markers]
    poses = path.q[goals.time.searchsorted(few.time)] if path else Trajectory(solver, few).q
    error, placement = rough.error(poses), None
    turns_freely, slides_freely = _freedom(solver, poses)
    # A root that only slides hides most of a wrong heading, so there a small gain counts.
    gains = _is_any_gain if root and slides_freely and not len(root.turns) else is_gain
    if gains(error, 0.0) and not (turns_freely and slides_freely):
        guess, after = rough.best(at_default, any_heading=turns_freely)
        if gains(error * 1.2, after):  # with room for what a few frames may miss
            placement, after = _confirmed(solver, goals.sample(_MANY_FRAMES), guess, gains, notes)
        error = min(error, after)
    _refuse_better_axes(solver, few, at_default, axes, error, turns_freely)
    if not root:
        _refuse_bent_back(solver, few, at_default, axes, placement)
    if root and not placement and _hinders_root(solver, poses, margin=_NEAR):
        clear = marker_positions(model, _clear_of_lock(solver.rig.default, root))[solver.markers]
        guess, _ = rough.best(clear, any_heading=True)
        placement = _freeing_root(solver, goals.sample(_MANY_FRAMES), guess, notes)
    if root and not axes.is_stated:
        poses = _poses(solver, few, placement) if placement else poses
        _refuse_lying(model, solver, poses, axes, placement)
    return placement


def _poses(solver: Solver, goals: Goals, placement: Placement) -> Floats:
    return Trajectory(solver, replace(goals, markers=placement.apply(goals.markers))).q


def is_gain(before: float, after: float, least: float = _LEAST_GAIN) -> bool:
    return after <= before / 2 and before - after > least


def _is_any_gain(before: float, after: float) -> bool:
    return before - after > _LEAST_GAIN / 20


def _freedom(solver: Solver, poses: Floats) -> tuple[bool, bool]:
    """Whether the model's root absorbs any rotation of the recording, and any translation."""
    root = solver.rig.root
    if root is None or not solver.links.all():
        return False, False
    free = ~(solver.at_limit(poses).any(axis=0) | solver.held)
    return bool(free[root.turns].sum() == 3), bool(free[root.slides].sum() == 3)


def _confirmed(
    solver: Solver,
    goals: Goals,
    guess: Placement,
    gains: Callable[[float, float], bool],
    notes: list[str],
) -> tuple[Placement | None, float]:
    fit = PlacementFit(solver, goals, guess.vertical)
    before, (placement, after) = fit.error(Trajectory(solver, goals).q), fit.refined(guess)
    if not gains(before, after):
        return None, after
    notes.append(
        f"{placement} to meet the model, which cut the marker error from {1000 * before:.1f} to "
        f"{1000 * after:.1f} mm RMS"
    )
    return placement, after


def _hinders_root(solver: Solver, poses: Floats, margin: float = 0.0) -> bool:
    """Whether a freely turning root comes near gimbal lock, or within `margin` of a limit."""
    rig, root = solver.rig, solver.rig.root
    if root is None or len(root.turns) < 3 or solver.held[root.turns].any():
        return False
    low, high = rig.limits
    stopped = ((poses <= low + margin + AT_LIMIT) | (poses >= high - margin - AT_LIMIT)).any(axis=0)
    return bool(stopped[[*root.turns, *root.slides]].any() or _is_near_lock(poses, root).any())


def _is_near_lock(poses: Floats, root: Root) -> Bools:
    return np.asarray(abs(np.sin(poses[..., root.turns[1]] - root.pole)) < _NEAR)


def _clear_of_lock(default: Floats, root: Root) -> Floats:
    """The default pose, turned by a right angle if it locks the root, as MoBL-ARMS's does."""
    pose = default.copy()
    if _is_near_lock(pose, root):
        pose[root.turns[1]] -= copysign(pi / 2, pose[root.turns[1]])
    return pose


def _freeing_root(
    solver: Solver, goals: Goals, guess: Placement, notes: list[str]
) -> Placement | None:
    """A placement that gains little, but keeps a root from sticking or flipping."""
    if not _hinders_root(solver, Trajectory(solver, goals).q):
        return None
    placement, _ = PlacementFit(solver, goals, guess.vertical).refined(guess)
    if _hinders_root(solver, _poses(solver, goals, placement)):
        return None
    notes.append(f"{placement} to keep the model's root off its limits and out of gimbal lock")
    return placement


def _refuse_better_axes(
    solver: Solver, few: Goals, at_default: Floats, axes: Axes, error: float, turns_freely: bool
) -> None:
    """Stop if another vertical, or the other side, halves the `error` of the best placement.

    Three markers in one pose can do that by chance, so in a static trial the user's word stands.
    """
    is_still, rivals = not (np.abs(few.markers - few.markers[0]) > _STILL).any(), []
    if error > _LEAST_GAIN and not turns_freely and not (is_still and axes.is_stated):
        rivals += [replace(axes, up=up) for up in VERTICALS if up != axes.up]
    if error > _LEAST_RARE_GAIN and not (is_still and len(at_default) <= 3):
        rivals.append(replace(axes, mirrored=not axes.mirrored))
    # A subject of another size fits badly any way up, so each way may also take the model's size.
    size = subject_size(at_default, few.markers) if rivals else 1.0
    resizings = [1 / size] if abs(size - 1) > _SAME_SIZE else []

    def misfit(rival: Axes, factor: float) -> float:
        turned = replace(few, markers=factor * few.markers @ axes.matrix @ rival.matrix.T)
        fit = PlacementFit(solver, turned, axes.vertical)
        return fit.best(at_default, any_heading=turns_freely, to_beat=error)[1]

    error = min([error, *(misfit(axes, factor) for factor in resizings)])
    better: dict[float, Axes] = {}
    for rival in rivals:
        is_rare = rival.up == axes.up or rival.up.startswith("-")
        if error > (least := _LEAST_RARE_GAIN if is_rare else _LEAST_GAIN):
            after = min(misfit(rival, factor) for factor in (1.0, *resizings))
            better |= {after: rival} if is_gain(error, after, least) else {}
    if better:
        rival = better[min(better)]
        side = "left" if rival.mirrored else "right"
        cause = f"as a {side} arm; give --side {side}"
        if rival.up != axes.up:
            cause = f"with {rival.up} vertical in place of {axes.up}; give {_up_option(rival.up)}"
            if is_still:
                cause += f", or confirm {_up_option(axes.up)}"
        raise InputError(
            f"the recording fits the model to {1000 * error:.1f} mm RMS, but to "
            f"{1000 * min(better):.1f} mm {cause}"
        )


def _refuse_bent_back(
    solver: Solver, few: Goals, at_default: Floats, axes: Axes, placement: Placement | None
) -> None:
    """An arm that moves in a plane fits the other side's model well, with its joints reversed."""
    placed = replace(few, markers=placement.apply(few.markers)) if placement else few
    fit = Trajectory(solver, placed)
    if (beyond := solver.beyond_range(fit.q).max()) < _NEAR:
        return
    rival = replace(axes, mirrored=not axes.mirrored)
    mirrored = replace(few, markers=few.markers @ axes.matrix @ rival.matrix.T)
    guess, error = PlacementFit(solver, mirrored, axes.vertical).best(at_default)
    fits_as_well = error < min(1.2 * np.sqrt(np.mean(fit.error**2)) + _LEAST_GAIN, LARGEST_ERROR)
    if fits_as_well and solver.beyond_range(_poses(solver, mirrored, guess)).max() < beyond / 2:
        side = "left" if rival.mirrored else "right"
        raise InputError(
            f"the recording bends the model's joints {np.degrees(beyond):.0f}° beyond their "
            f"ranges, but fits as well and within them as a {side} arm; give --side {side}"
        )


def _refuse_lying(
    model: Model, solver: Solver, poses: Floats, axes: Axes, placement: Placement | None
) -> None:
    """A free root fits any vertical equally well, but with the wrong one gravity is wrong."""
    root, default = solver.rig.root, solver.rig.default
    if root is None or (np.abs(poses - default)[:, root.turns].sum(axis=1) < _LYING).any():
        return
    vertical = AXES.index(axes.vertical)
    frames = poses_by_body(model, np.vstack([default, poses]))[root.body][..., :3]
    spines = frames[1:] @ frames[0, vertical]
    if (spines[:, vertical] < np.cos(_LYING)).all():
        turned = placement.rotation @ axes.matrix if placement else axes.matrix
        recorded = spines.mean(axis=0) @ turned
        along = np.append(recorded, -recorded)
        likely = f" ({_up_option(VERTICALS[along.argmax()])} stands it up)"
        likely = likely if along.max() > 0.7 else ""
        raise InputError(
            f"with {axes.up} vertical, the recording has {root.body} lying down throughout; "
            f"name the vertical{likely}, or confirm it with {_up_option(axes.up)}"
        )


def _up_option(up: str) -> str:
    return f"--up={up}" if up.startswith("-") else f"--up {up}"
