"""The distances between markers, which tell a subject's size and labels without any fit."""

from dataclasses import dataclass, replace
from typing import NamedTuple, Self

import numpy as np

from brachia.arrays import Bools, Floats
from brachia.engine.packing.cache import per_model
from brachia.engine.packing.solvers.ik import pack_rig
from brachia.engine.queries.poses import default_pose, marker_positions
from brachia.model import Model
from brachia.model.frames import Frame
from brachia.signals.markers import Markers
from brachia.signals.timeline import columns_of
from brachia.signals.tracks import lengths_of

CLEARLY_WORSE = 2.0
"""A difference of misfits."""

_SIZING_FRAMES = 5
_LEAST_SIZING_DISTANCE = 0.01  # m
_POSES, _TURN, _SLIDE = 24, 1.5, 0.02  # rad and m each way from the default
_PLACEMENT_ERROR = 0.01  # m
_FRAMES = 9
_SIZE_ERROR = 0.1  # of a size that all distances give, since the pose changes most of them


class MarkerLayout(NamedTuple):
    """Which of a trial's markers belong together."""

    mates: Bools
    """[marker, marker]: whether the two are others on the same body."""
    is_on_base: Bools
    """Whether the marker is on the ground, or on a body that is joined to it."""

    @classmethod
    def of(cls, model: Model, names: tuple[str, ...]) -> "MarkerLayout":
        if (layout := (known := _layouts(model)).get(names)) is None:
            on = {marker.name: marker.frame.body for marker in model.markers}
            bodies = np.array([on[name] for name in names], object)
            limbs = {j.child.body for j in model.joints if j.parent.body != Frame().body}
            mates = (bodies[:, None] == bodies) & ~np.eye(len(names), dtype=bool)
            layout = known[names] = cls(mates, np.array([body not in limbs for body in bodies]))
        return layout


@per_model
def _layouts(_: Model) -> dict[tuple[str, ...], MarkerLayout]:
    return {}


@dataclass(frozen=True, eq=False)
class ExpectedDistances:
    """How far apart the model has each two markers of a trial as it moves: [marker, marker]."""

    size: float
    """The subject's over the model's."""
    mean: Floats
    spread: Floats
    """The standard deviation, with that of placing the markers."""

    @classmethod
    def of(cls, model: Model, trial: Markers) -> Self:
        """For a subject of the trial's size."""
        columns = columns_of("marker", trial.names, model.marker_names)
        size = subject_size(markers_at_default(model)[columns], trial.positions)
        size = size if size > 0 else 1.0
        mean, spread = size * _sampled_distances(model).take(columns, 1).take(columns, 2)
        return cls(size, mean, np.hypot(spread, _PLACEMENT_ERROR))

    def sizes_without_each(self, positions: Floats) -> Floats:
        """[marker]: the size that the others' distances give, each counting by how steady it is."""
        shares = _usual(positions) / self.mean.clip(_PLACEMENT_ERROR) - 1
        weights = np.where(np.isnan(shares), 0.0, np.triu(self.mean / self.spread, 1) ** 2)
        sums, totals = (
            pairs.sum() - pairs.sum(axis=0) - pairs.sum(axis=1)
            for pairs in (np.nan_to_num(weights * shares), weights)
        )
        return np.asarray(self.size * (1 + sums / (totals + _SIZE_ERROR**-2)))

    def at_size(self, size: float) -> Self:
        return replace(self, size=size, mean=self.mean * size / self.size)

    def size_error(self, positions: Floats) -> float:
        """About the RMS marker error that the subject's size causes on the unscaled model.

        It is the share by which the steadiest distances differ, times the markers' RMS radius.
        """
        usual = _usual(positions)
        shares = usual * self.size / self.mean.clip(_PLACEMENT_ERROR) - 1
        weights = np.where(np.isnan(shares), 0.0, (self.mean / self.spread) ** 4)
        radius = np.sqrt(np.mean(self.mean**2) / 2) / self.size
        return float(radius * np.sqrt(np.nansum(weights * shares**2) / max(weights.sum(), 1e-9)))

    def misfits(self, positions: Floats) -> Floats:
        """How unlike the model's each marker's distances are in these frames; 0 is alike."""
        return np.asarray(_surprise(_usual(positions) - self.mean, self.spread).sum(axis=1))

    def exchange_gains(self, positions: Floats) -> Floats:
        """The share of two markers' misfit that goes if they exchange labels: [marker, marker]."""
        usual, others = _usual(positions), 1 - np.eye(len(self.mean))
        # [recorded marker, the label that it is given, third marker]
        costs = _surprise(usual[:, None] - self.mean, self.spread)
        own = np.einsum("iik->ik", costs)
        before, after = own @ others, (costs * others * others[:, None]).sum(axis=2)
        return np.asarray(1 - (after + after.T + 1) / (before + before.T + 1))


@per_model
def markers_at_default(model: Model) -> Floats:
    return marker_positions(model, default_pose(model))


@per_model
def sample_poses(model: Model) -> Floats:
    """Poses spread evenly over the coordinates' ranges, near the default. Loops are left open."""
    rig = pack_rig(model)
    reach = np.where(rig.is_angle, _TURN, _SLIDE)
    low, high = np.clip([rig.default - reach, rig.default + reach], *rig.range)
    # A Kronecker sequence, which spares the import of NumPy's random numbers.
    shares = np.outer(np.arange(1, _POSES + 1), np.cbrt(np.arange(len(low)) + 2.3)) % 1
    return np.asarray(low + shares * (high - low))


@per_model
def _sampled_distances(model: Model) -> Floats:
    """Their means and standard deviations over the sample poses: [2, marker, marker]."""
    distances = distances_between(marker_positions(model, sample_poses(model)))
    return np.array([distances.mean(axis=0), distances.std(axis=0)])


def distances_between(points: Floats) -> Floats:
    """[..., marker, 3] to [..., marker, marker]."""
    return lengths_of(points[..., :, None, :] - points[..., None, :, :])


def subject_size(on_model: Floats, positions: Floats) -> float:
    """The median ratio of the distances between markers, in a few frames. NaN if there are none."""
    frames = _fullest(positions, _SIZING_FRAMES)
    distances = distances_between(np.concatenate([[on_model], frames]))
    apart = distances[0] > _LEAST_SIZING_DISTANCE
    ratios = distances[1:, apart] / distances[0, apart]
    ratios = np.sort(ratios[~np.isnan(ratios)])
    return float(ratios[len(ratios) // 2]) if len(ratios) else np.nan


def _fullest(positions: Floats, most: int) -> Floats:
    """Frames spread over those with the fewest gaps."""
    if not np.isnan(positions.sum()):
        return positions[:: len(positions) // most + 1]
    missing = np.isnan(positions[..., 0]).sum(axis=1)
    fullest = np.flatnonzero(missing == missing.min())
    return positions[fullest[:: len(fullest) // most + 1]]


def _usual(positions: Floats) -> Floats:
    """The median distances."""
    distances = np.sort(distances_between(_fullest(positions, _FRAMES)), axis=0)
    return np.asarray(distances[len(distances) // 2])


def _surprise(error: Floats, spread: Floats) -> Floats:
    """Minus the log-likelihood under a Cauchy distribution, and 0 for what was not seen."""
    return np.asarray(np.nan_to_num(np.log1p((error / spread) ** 2)))
