"""Takes the trunk's movement out of a recording, for a model whose base cannot follow it."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from brachia.analysis.markers.distances import markers_at_default
from brachia.analysis.markers.placement import is_gain
from brachia.analysis.markers.placement_fit import PlacementFit
from brachia.analysis.markers.solver import Goals, Solver
from brachia.analysis.markers.trajectory import Trajectory
from brachia.arrays import Floats, Ints
from brachia.errors import listed
from brachia.model import Model
from brachia.progress import report
from brachia.signals.markers import AXES

_LARGEST_SWAY = 0.02  # m that the base's markers may move before they are followed
_LEAST_SPREAD = 0.01  # m; markers nearer than this to a line give no rotation about it
_STEADY = 5  # frames in a median, so that noise or a stray reflection is not taken for sway
_BLOCK = 10_000  # frames
_FRAMES = 12  # by which two ways of following are compared
_AS_GOOD = 2e-4  # m RMS


@dataclass(frozen=True, eq=False)
class Trunk:
    """The markers on a model's base, in a recording in which they move."""

    columns: Ints
    shape: Floats
    """Where the model has them: in the ground, or if there is a pivot, relative to that."""
    pivot: Floats | None
    """Where the base is pinned to the ground, if it can turn by itself."""
    sway: float
    up: Floats
    turns: bool
    """Whether its rotation is taken out too."""

    def steadied(self, positions: Floats) -> Floats:
        """The recording as seen from the trunk. A frame that hides too much of that is all gap."""
        base, steady = positions[:, self.columns], np.empty(positions.shape)
        if self.turns and not shows_rotation(self.shape):
            base = _without_roll(base, self.shape, self.up)
        still = _fullest(base)
        for start in range(0, len(positions), _BLOCK):
            block = slice(start, start + _BLOCK)
            if self.pivot is None:
                turns, shifts = superpose(base[block], still, self.turns)
                steady[block] = positions[block] @ turns.mT + shifts[:, None]
            else:
                shifts = self.pivot - _origin(base[block], self.shape)
                steady[block] = positions[block] + shifts[:, None]
            report("Following the trunk", min(block.stop / len(positions), 1.0))
        return steady

    def seated(self, solver: Solver, goals: Goals, *, is_placed: bool) -> Goals | None:
        """A steadied recording with its trunk brought onto the model's, if that is a better fit.

        Markers in a line may show a lean or only be misplaced, so they must halve the error.
        """
        if self.pivot is not None or not goals.seen.any():
            return None
        base = _fullest(goals.markers[:, self.columns])
        shape, few = np.where(np.isnan(base), np.nan, self.shape), goals.sample(_FRAMES)

        def moved(goals: Goals, turns: bool) -> Goals:
            (turn,), (shift,) = superpose(base[None], shape, turns)
            return replace(goals, markers=goals.markers @ turn.T + shift)

        least, best = _error(solver, few), None
        for turns in [False] * (not is_placed) + [True] * self.turns:
            error = _error(solver, moved(few, turns))
            if is_gain(least, error) if turns and not shows_rotation(shape) else error < least:
                least, best = error, turns
        return None if best is None else moved(goals, best)

    def in_words(self, names: Sequence[str]) -> str:
        markers = listed(names[column] for column in self.columns)
        said = f"the trunk moved {1000 * self.sway:.0f} mm, so it was followed frame by frame, by "
        if self.pivot is not None or (self.turns and shows_rotation(self.shape)):
            return said + markers
        if self.turns:
            unseen = "that cannot show its rotation about the line through them, which takes three"
        elif len(_directions(self.shape)):
            unseen = "following its rotation too made the fit worse, so it was taken as upright"
        else:
            unseen = "that cannot show its rotation, so it was taken as upright"
        return f"{said}{markers}; {unseen}"


def followed_trunk(model: Model, solver: Solver, goals: Goals, notes: list[str]) -> Trunk | None:
    """As much of a moving trunk's motion as its markers determine without spoiling the fit."""
    if not (trunk := moving_trunk(model, solver, goals.markers)):
        return None
    many, at_default = goals.sample(_FRAMES**2), markers_at_default(model)[solver.markers]

    def error(way: Trunk | None) -> float:
        steady = replace(many, markers=way.steadied(many.markers)) if way else many
        if not steady.seen.any():
            return 0.0  # so that the caller names the hidden trunk
        return PlacementFit(solver, steady.sample(_FRAMES), model.up).best(at_default)[1]

    ways = [trunk, *[replace(trunk, turns=False)] * trunk.turns, None]
    errors = np.array([error(way) for way in ways])
    if way := ways[np.argmax(errors <= errors.min() + _AS_GOOD)]:
        notes.append(way.in_words([model.marker_names[marker] for marker in solver.markers]))
    else:
        notes.append(
            f"the trunk's markers moved {1000 * trunk.sway:.0f} mm, but following them made the "
            "fit worse, so the trunk was taken as still"
        )
    return way


def _error(solver: Solver, goals: Goals) -> float:
    return float(np.sqrt(np.mean(Trajectory(solver, goals).error ** 2)))


def _without_roll(points: Floats, shape: Floats, up: Floats) -> Floats:
    """Markers in a line that is more level than upright, and a point level with their middle.

    The least turn that follows a sloping line would take part of a change of heading for a lean.
    """
    (direction,) = _directions(shape)
    if abs(direction @ up) > np.sqrt(0.5):
        return points
    first, last = (points[:, end(shape @ direction)] for end in (np.argmin, np.argmax))
    beside = (first + last) / 2 + np.cross(up, last - first)
    return np.concatenate([points, beside[:, None]], axis=1)


def moving_trunk(model: Model, solver: Solver, positions: Floats) -> Trunk | None:
    """The base's markers, if they move in a way that the model cannot."""
    rig, root = solver.rig, solver.rig.root
    pinned = root.link if root and solver.links.all() and not len(root.slides) else 0
    columns = np.flatnonzero(solver.links == pinned)
    base = positions[:, columns].reshape(len(positions), -1)
    if not (np.fmax.reduce(base) - np.fmin.reduce(base) > _LARGEST_SWAY / np.sqrt(3)).any():
        return None
    sways = np.array([_sway(positions[:, column]) for column in columns])
    if not (sways > _LARGEST_SWAY).any():
        return None
    columns, sway = columns[~np.isnan(sways)], float(np.nanmax(sways))
    shape = np.array([rig.stations.points[marker].location for marker in solver.markers[columns]])
    up = np.eye(3)[AXES.index(model.up)]
    if not pinned:
        return Trunk(columns, shape, None, sway, up, len(_directions(shape)) > 0)
    if not shows_rotation(shape):
        return None
    sway = _sway(_origin(positions[:: len(positions) // _BLOCK + 1, columns], shape))
    pivot = np.array(rig.skeleton.links[1].offset.origin)
    return Trunk(columns, shape, pivot, sway, up, False) if sway > _LARGEST_SWAY else None


def shows_rotation(shape: Floats) -> bool:
    """Whether markers at these places show every turn of their body."""
    return len(shape) > 2 and len(_directions(shape)) > 1


def _sway(track: Floats) -> float:
    """About the greatest distance between two positions of a point; NaN if it has none."""
    track = track[~np.isnan(track[:, 0])]
    if not len(track):
        return np.nan
    if len(track) > 10 * _STEADY:
        groups = track[: len(track) // _STEADY * _STEADY].reshape(-1, _STEADY, 3)
        track = np.concatenate([track[[0, -1]], np.median(groups, axis=1)])
    end = track[((track - track[0]) ** 2).sum(axis=1).argmax()]
    return float(np.sqrt(((track - end) ** 2).sum(axis=1).max()))


def _fullest(points: Floats) -> Floats:
    """The first frame of those with fewest gaps."""
    return np.asarray(points[np.isnan(points[..., 0]).sum(axis=1).argmin()])


def _directions(shape: Floats) -> Floats:
    """The principal directions in which points are spread, as rows."""
    _, spreads, directions = np.linalg.svd(shape - shape.mean(axis=0), full_matrices=False)
    return np.asarray(directions[spreads > _LEAST_SPREAD])


def _origin(points: Floats, shape: Floats) -> Floats:
    """Where the origin of `shape` is in each frame of `points`."""
    turns, shifts = superpose(points, shape)
    return np.asarray(-np.einsum("fi,fij->fj", shifts, turns))


def superpose(points: Floats, onto: Floats, turning: bool = True) -> tuple[Floats, Floats]:
    """The rotation and shift that best bring each frame of `points` onto a shape (Kabsch's method).

    It turns no more than the shape demands. The shift is NaN where gaps hide some of that turn.
    """
    seen, directions = ~np.isnan(points + onto), _directions(onto[~np.isnan(onto[:, 0])])
    directions = directions if turning else directions[:0]
    with np.errstate(invalid="ignore"):
        centre, target = (np.where(seen, x, 0).sum(1) / seen.sum(1) for x in (points, onto))
    ours = np.where(seen, points - centre[:, None], 0)
    theirs = np.where(seen, onto - target[:, None], 0) @ directions.T @ directions
    # The faint identity settles, as no turn at all, what one or two markers leave open.
    left, spreads, right = np.linalg.svd(theirs.mT @ ours + 1e-9 * np.eye(3))
    left[..., 2] *= np.linalg.det(left @ right)[:, None]
    turns = left @ right
    shifts = target - np.einsum("fij,fj->fi", turns, centre)
    hidden = spreads[:, : min(len(directions), 2)] < (_LEAST_SPREAD / 4) ** 2
    shifts[hidden.any(axis=1)] = np.nan
    return turns, shifts
