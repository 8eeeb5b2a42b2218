"""Takes the trunk's movement out of a recording, for a model whose base cannot follow it."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from brachia.analysis.markers.solver import Solver
from brachia.arrays import Floats, Ints
from brachia.errors import listed
from brachia.progress import report

_LARGEST_SWAY = 0.02  # m that the base's markers may move before they are followed
_LEAST_SPREAD = 0.01  # m; markers nearer than this to a line give no rotation about it
_STEADY = 5  # frames in a median, so that noise or a stray reflection is not taken for sway
_BLOCK = 10_000  # frames


@dataclass(frozen=True, eq=False)
class Trunk:
    """The markers on a model's base, in a recording in which they move."""

    columns: Ints
    shape: Floats
    """Where the model has them: in the ground, or if there is a pivot, relative to that."""
    pivot: Floats | None
    """Where the base is pinned to the ground, if it can turn by itself."""
    sway: float

    @property
    def turns(self) -> bool:
        """Whether its rotation is taken out too."""
        return self.pivot is None and len(_directions(self.shape)) > 0

    def steadied(self, positions: Floats) -> Floats:
        """The recording as seen from the trunk. A frame that hides too much of that is all gap."""
        base, steady = positions[:, self.columns], np.empty(positions.shape)
        still = _fullest(base)
        for start in range(0, len(positions), _BLOCK):
            block = slice(start, start + _BLOCK)
            if self.pivot is None:
                turns, shifts = _superpose(base[block], still)
                steady[block] = positions[block] @ turns.mT + shifts[:, None]
            else:
                shifts = self.pivot - _origin(base[block], self.shape)
                steady[block] = positions[block] + shifts[:, None]
            report("Following the trunk", min(block.stop / len(positions), 1.0))
        return steady

    def seated(self, positions: Floats, *, is_placed: bool) -> Floats:
        """A steadied recording with its trunk, which may be leaning, brought onto the model's.

        One marker shows no lean, so there a placement by all the markers is the better fit.
        """
        if self.pivot is not None or (is_placed and not len(_directions(self.shape))):
            return positions
        base = _fullest(positions[:, self.columns])
        (turn,), (shift,) = _superpose(base[None], np.where(np.isnan(base), np.nan, self.shape))
        return np.asarray(positions @ turn.T + shift)

    def in_words(self, names: Sequence[str]) -> str:
        unseen = ["its rotation", "its rotation about the line through them"]
        return (
            f"the trunk moved {1000 * self.sway:.0f} mm, so it was followed frame by frame, by "
            + listed(names[column] for column in self.columns)
            + "".join(
                f"; that cannot show {part}, which takes three markers"
                for part in unseen[len(_directions(self.shape)) :][:1]
            )
        )


def moving_trunk(solver: Solver, positions: Floats) -> Trunk | None:
    """The base's markers, if they move in a way that the model cannot."""
    rig, root = solver.rig, solver.rig.root
    pinned = root.link if root and solver.links.all() and not len(root.slides) else 0
    columns = np.flatnonzero(solver.links == pinned)
    sways = np.array([_sway(positions[:, column]) for column in columns])
    if not (sways > _LARGEST_SWAY).any():
        return None
    columns, sway = columns[~np.isnan(sways)], float(np.nanmax(sways))
    shape = np.array([rig.stations.points[marker].location for marker in solver.markers[columns]])
    if not pinned:
        return Trunk(columns, shape, None, sway)
    if len(_directions(shape)) < 2:
        return None
    sway = _sway(_origin(positions[:: len(positions) // _BLOCK + 1, columns], shape))
    pivot = np.array(rig.skeleton.links[1].offset.origin)
    return Trunk(columns, shape, pivot, sway) if sway > _LARGEST_SWAY else None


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
    turns, shifts = _superpose(points, shape)
    return np.asarray(-np.einsum("fi,fij->fj", shifts, turns))


def _superpose(points: Floats, onto: Floats) -> tuple[Floats, Floats]:
    """The rotation and shift that best bring each frame of `points` onto a shape (Kabsch's method).

    It turns no more than the shape demands. The shift is NaN where gaps hide some of that turn.
    """
    seen, directions = ~np.isnan(points + onto), _directions(onto[~np.isnan(onto[:, 0])])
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
