"""Takes the trunk's movement out of a recording, for a model whose base cannot follow it."""

from dataclasses import dataclass

import numpy as np

from brachia.arrays import Bools, Floats, Ints
from brachia.engine.packing.fitting import Rig
from brachia.progress import report

LARGEST_SWAY = 0.02
"""Metres that the base's markers may move before they are followed."""

_LEAST_SPREAD = 0.01  # m: markers nearer than this to a line give no rotation about it
_BLOCK = 20_000  # frames


@dataclass(frozen=True, eq=False)
class Trunk:
    """The markers on a model's base, in a recording in which they move."""

    columns: Ints
    shape: Floats
    """Where the model has them: in the ground, or if there is a pivot, relative to it."""
    pivot: Floats | None
    """Where the base is pinned to the ground, if it can turn by itself."""
    sway: float

    @property
    def turns_seen(self) -> int:
        """How many of the three rotations the markers determine."""
        return (0, 2, 3, 3)[len(_directions(self.shape))]

    def steadied(self, positions: Floats) -> Floats:
        """The recording as seen from the trunk, which stays where it first is seen whole.

        A frame in which too little of the trunk is seen becomes a gap in every marker.
        """
        base = positions[:, self.columns]
        first = base[np.isfinite(base[..., 0]).sum(axis=1).argmax()]
        steady = np.empty(positions.shape)
        for start in range(0, len(positions), _BLOCK):
            report("Following the trunk", start / len(positions))
            block = slice(start, start + _BLOCK)
            if self.pivot is None:
                turns, shifts = _superpose(base[block], first)
                steady[block] = positions[block] @ turns.mT + shifts[:, None]
            else:
                steady[block] = (
                    positions[block] + (self.pivot - _origin(base[block], self.shape))[:, None]
                )
        report("Following the trunk", 1.0)
        return steady

    def seated(self, positions: Floats) -> Floats:
        """A steadied and placed recording, with its trunk brought onto the model's."""
        if self.pivot is not None:
            return positions
        base = positions[:, self.columns]
        fullest = np.isfinite(base[..., 0]).sum(axis=1).argmax()
        (turn,), (shift,) = _superpose(base[fullest][None], self.shape + 0 * base[fullest])
        return np.asarray(positions @ turn.T + shift)


def moving_trunk(rig: Rig, markers: Ints, positions: Floats) -> Trunk | None:
    """The base's markers, if they move further than the model can follow."""
    stations = [rig.stations.points[each] for each in markers]
    links = np.array([station.link for station in stations])
    pinned = rig.root.link if links.all() and rig.root and not len(rig.root.slides) else 0
    columns = np.flatnonzero(links == pinned)
    sways = np.array([_sway(positions[:, column]) for column in columns])
    if not (sways > LARGEST_SWAY).any():
        return None
    columns, sway = columns[~np.isnan(sways)], float(np.nanmax(sways))
    shape = np.array([stations[column].location for column in columns])
    if not pinned:
        return Trunk(columns, shape, None, sway)
    if len(_directions(shape)) < 2:
        return None
    sway = _sway(_origin(positions[:: len(positions) // _BLOCK + 1, columns], shape))
    pivot = np.array(rig.skeleton.links[1].offset.origin)
    return Trunk(columns, shape, pivot, sway) if sway > LARGEST_SWAY else None


def _sway(track: Floats) -> float:
    """About the greatest distance between two positions of a point; NaN if it has none."""
    track = track[~np.isnan(track[:, 0])]
    if not len(track):
        return np.nan
    end = track[((track - track[0]) ** 2).sum(axis=1).argmax()]
    return float(np.sqrt(((track - end) ** 2).sum(axis=1).max()))


def _directions(shape: Floats) -> Floats:
    """The principal directions in which points are spread, as rows."""
    _, spreads, directions = np.linalg.svd(shape - shape.mean(axis=0), full_matrices=False)
    return np.asarray(directions[spreads > _LEAST_SPREAD])


def _origin(points: Floats, shape: Floats) -> Floats:
    """Where the origin of `shape` is in each frame of `points`."""
    turns, shifts = _superpose(points, shape)
    return np.asarray(-np.einsum("fi,fij->fj", shifts, turns))


def _superpose(points: Floats, onto: Floats) -> tuple[Floats, Floats]:
    """The rotation and shift that best bring each frame of `points` onto a shape (Kabsch 1976).

    It turns no more than the shape demands. The shift is NaN where a frame's gaps hide some of that.
    """
    seen: Bools = ~np.isnan(points + onto)
    directions = _directions(onto[~np.isnan(onto[:, 0])])
    with np.errstate(invalid="ignore"):
        centre, target = (np.where(seen, x, 0).sum(1) / seen.sum(1) for x in (points, onto))
    ours = np.where(seen, points - centre[:, None], 0)
    theirs = np.where(seen, onto - target[:, None], 0) @ directions.T @ directions
    left, spreads, right = np.linalg.svd(theirs.mT @ ours + 1e-9 * np.eye(3))
    left[..., 2] *= np.linalg.det(left @ right)[:, None]
    turns = left @ right
    shifts = target - np.einsum("fij,fj->fi", turns, centre)
    shifts[(spreads[:, : min(len(directions), 2)] < (_LEAST_SPREAD / 2) ** 2).any(axis=1)] = np.nan
    return turns, shifts
