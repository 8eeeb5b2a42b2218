"""Scale factors from the distances between a subject's markers."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np

from brachia.analysis.markers.preparation import Recording
from brachia.analysis.scaling.pairs import derived_measurements
from brachia.analysis.scaling.reference import reference_pose
from brachia.arrays import Bools, Floats
from brachia.engine.queries.poses import marker_positions
from brachia.errors import InputError, listed
from brachia.model import Model
from brachia.model.changes.scaling import UNSCALED
from brachia.model.frames import GROUND, Vec3, vec3
from brachia.model.tasks import Measurement, Pair
from brachia.signals.markers import Markers
from brachia.signals.names import no_match

LARGEST_FACTOR = 4.0
"""A measured factor beyond this, or its inverse, is a wrong unit or a mislabelled marker."""

DECISIVE = 2.0
"""The difference in `Measuring.surprise` that settles a choice: odds of 7 to 1."""

_LEAST_STRAY, _STRAY_FACTOR = 0.015, 6.0  # m, and times the median deviation
_TIME_SLACK = 1e-9
_USUAL_UNEVENNESS = 0.1


@dataclass(frozen=True)
class Distance:
    """Between two markers, in metres: on the unscaled model, and on average on the subject."""

    pair: Pair
    model: float
    subject: float
    strays: int = 0
    """The frames that were left out of that average, as far from the rest."""

    @property
    def ratio(self) -> float:
        return self.subject / self.model


@dataclass(frozen=True)
class Measuring:
    used: tuple[Measurement, ...] = ()
    distances: tuple[Distance, ...] = ()
    notes: tuple[str, ...] = ()
    misfit: float = 0.0
    """Minus the log-likelihood of the subject's pose and of its fit, if that has been fitted."""
    doubt: str = ""
    """Why the factors must not be used, though they may be compared with others."""

    @property
    def surprise(self) -> float:
        """The same with the subject's proportions, by which to compare readings of one trial."""
        return self.misfit + 2 * float(np.log1p((self.unevenness / _USUAL_UNEVENNESS) ** 2))

    @property
    def unevenness(self) -> float:
        """The log of the largest factor over the smallest."""
        return float(np.ptp(np.log(list(self.applied_to({}).values()))))

    def applied_to(self, factors: Mapping[str, Vec3]) -> dict[str, Vec3]:
        """`factors`, with each measurement in turn put on the axes that it names."""
        factors, ratios = dict(factors), {each.pair: each.ratio for each in self.distances}
        for measurement in self.used:
            factor = float(np.mean([ratios[pair] for pair in measurement.pairs]))
            for body, axes in measurement.bodies:
                own = zip("xyz", factors.get(body, UNSCALED), strict=True)
                factors[body] = vec3(factor if axis in axes else old for axis, old in own)
        return factors


def measure(
    model: Model,
    recording: Recording,
    measurements: Sequence[Measurement] | None,
    notes: list[str],
    *,
    robust: bool,
) -> Measuring:
    """Take the measurements that the trial allows, in the model's default pose, and say which it
    does not. `robust` leaves stray frames out of each mean."""
    trial = recording.trial
    pose = reference_pose(model)
    on_model = dict(zip(model.marker_names, marker_positions(model, pose), strict=True))
    if measurements is None:
        seen = np.isfinite(trial.positions.sum(axis=2))
        measurements = derived_measurements(model, pose, trial.names, seen.T @ seen)
    distances: dict[Pair, Distance] = {}
    used: list[Measurement] = []
    omissions: list[str] = []
    for measurement in measurements:
        try:
            found = {pair: _distance(pair, on_model, trial, robust) for pair in measurement.pairs}
            used.append(_on_known_bodies(measurement, model, notes))
            distances |= found
        except InputError as error:
            omissions.append(f"measurement {measurement.name} was left out: {error}")
    if not used:
        raise _nothing_measured(model, recording.original, trial, omissions)
    for each in distances.values():
        _check_plausible(each, trial)
    if strays := [" and ".join(each.pair) for each in distances.values() if each.strays]:
        notes.append(f"stray frames were left out of the distances between {listed(strays)}")
    return Measuring(tuple(used), tuple(distances.values()), (*omissions, *notes))


def covering(markers: Markers, start: float | None, end: float | None) -> Markers:
    """As in OpenSim, an end of the range that falls between two frames takes the outer one."""
    time = markers.time
    if start is not None and time[0] < start <= time[-1]:
        start = time[np.searchsorted(time, start + _TIME_SLACK) - 1]
    if end is not None and time[0] <= end < time[-1]:
        end = time[np.searchsorted(time, end - _TIME_SLACK)]
    return markers.between(start, end)


def is_stray(deviations: Floats) -> Bools:
    """Which frames lie far from the median, given how far each does, in metres."""
    return np.asarray(deviations > max(_LEAST_STRAY, _STRAY_FACTOR * np.median(deviations)))


def _distance(pair: Pair, on_model: Mapping[str, Floats], trial: Markers, robust: bool) -> Distance:
    for name in pair:
        if name not in trial:
            raise InputError(f"{trial.label if name in on_model else 'the model'} has no {name}")
    first, second = pair
    lengths = np.linalg.norm(trial[first] - trial[second], axis=1)
    lengths = lengths[np.isfinite(lengths)]
    if not lengths.size:
        raise InputError(f"{first} and {second} are never seen together")
    if not (expected := float(np.linalg.norm(on_model[first] - on_model[second]))):
        raise InputError(f"{first} and {second} are at the same place on the model")
    strays = is_stray(np.abs(lengths - np.median(lengths))) & robust
    return Distance(pair, expected, float(lengths[~strays].mean()), int(strays.sum()))


def _on_known_bodies(measurement: Measurement, model: Model, notes: list[str]) -> Measurement:
    """One set of measurements often serves several models, so a body may be missing."""
    if not measurement.pairs:
        raise InputError("it has no pairs of markers")
    names = {GROUND, *(body.name for body in model.bodies)}
    known = tuple(each for each in measurement.bodies if each[0] in names)
    missing = listed(body for body, _ in measurement.bodies if body not in names)
    if not known:
        raise InputError(f"the model has none of its bodies ({missing})")
    if len(known) < len(measurement.bodies):
        notes.append(f"measurement {measurement.name} names bodies that the model lacks: {missing}")
    return replace(measurement, bodies=known)


def _nothing_measured(
    model: Model, markers: Markers, trial: Markers, notes: list[str]
) -> InputError:
    if notes:
        return InputError(f"nothing could be measured; {notes[0]}")
    if missing := [name for name in model.marker_names if name not in trial]:
        return no_match(markers, missing)
    return InputError(
        f"no two markers of model {model.name!r} that {trial.label} shows together span one "
        "body; give the pairs to measure"
    )


def _check_plausible(each: Distance, trial: Markers) -> None:
    if not 1 / LARGEST_FACTOR <= each.ratio <= LARGEST_FACTOR:
        raise InputError(
            f"{' and '.join(each.pair)} are {each.subject:.3g} m apart in {trial.label} but "
            f"{each.model:.3g} m on the model; check their labels, and --units"
        )
