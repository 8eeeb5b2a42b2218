"""How one person shares load among muscles, learned from a few movements with EMG.

Kernel ridge regression maps the muscles' mechanics to the square root of each channel's envelope.
The inputs are the least-effort activations, which carry the load, and the paths' lengths and
speeds, which unlike joint angles have no gimbal lock. `track` then follows the prediction, so the
excitations still give the movement.
"""

from collections.abc import Iterable
from dataclasses import dataclass
from os import PathLike

import numpy as np

from brachia.analysis.geometry import muscle_geometry
from brachia.analysis.motions.motion import DEFAULT_LOWPASS, Lowpass
from brachia.analysis.so import static_optimization
from brachia.arguments import converted, converts_arguments
from brachia.arrays import Bools, Floats
from brachia.errors import InputError, ignoring_problems, listed, warn
from brachia.formats.archives import read_archive, write_archive
from brachia.formats.output import Inputs
from brachia.model import Model
from brachia.progress import in_chunks
from brachia.signals.emg import Emg
from brachia.signals.table import Table

_CONTENT, _VERSION = "recruitment", 1
_PERIOD = 0.02  # s; of the inputs and the prediction
_BLUR = 0.08  # s; an envelope follows nothing faster
_SPEED_BLUR = 0.3  # s; speeds tell the phase of a movement, such as raising or lowering
_ELECTROMECHANICAL_DELAY = 0.1  # s; by which EMG comes before the force that it causes
_SAMPLE_PERIOD, _MOST_SAMPLES = 0.12, 3000  # s
_RIDGE, _LINEAR_SHARE = 0.5, 0.1
_LEAST_ACTIVATION = 0.01
_FAMILIAR = 1.25  # kernel widths from the nearest sample
_MOST_UNFAMILIAR = 0.15  # of a movement


@dataclass(frozen=True, eq=False, repr=False)
class Recruitment:
    """One subject's EMG as a function of the movement."""

    muscle_names: tuple[str, ...]
    """Those of the model that it was learned on."""
    channels: tuple[str, ...]
    _pairs: Bools  # [channel, muscle]
    _center: Floats  # [input]
    _scale: Floats  # [input]
    _samples: Floats  # [sample, input]
    _coefficients: Floats  # [sample, channel]
    _mean: Floats  # [channel]

    @converts_arguments
    def predict(
        self,
        model: Model,
        motion: Table,
        *,
        lowpass: Lowpass = DEFAULT_LOWPASS,
        start: float | None = None,
        end: float | None = None,
    ) -> Emg:
        """The EMG that this person would show, for `track` or `static_optimization` to follow.

        A movement unlike those that it learned from raises a `ResultWarning`, whose text is also
        the result's note.
        """
        self.require(model)
        times, inputs = _mechanics(model, motion, self.muscle_names, lowpass, start, end)
        points = (inputs - self._center) / self._scale
        roots, nearest = np.empty((len(times), len(self.channels))), np.empty(len(times))
        for rows in in_chunks("Predicting EMG", len(times)):
            roots[rows] = _kernel(points[rows], self._samples) @ self._coefficients + self._mean
            nearest[rows] = _distances(points[rows], self._samples).min(axis=1)
        notes: tuple[str, ...] = ()
        if (strange := nearest > _FAMILIAR).mean() > _MOST_UNFAMILIAR:
            notes = (
                f"{strange.mean():.0%} of the movement, most of all at "
                f"{times[nearest.argmax()]:.3g} s, is unlike those that the recruitment was "
                "learned from. Train it on such a movement and load too.",
            )
            warn(notes[0])
        envelopes = Table(times, self.channels, roots.clip(_LEAST_ACTIVATION**0.5, 1) ** 2, False)
        muscles = [np.compress(row, self.muscle_names).tolist() for row in self._pairs]
        return Emg(envelopes, dict(zip(self.channels, muscles, strict=True)), notes, True)

    def require(self, model: Model) -> None:
        """Refuse a model with other muscles."""
        if different := sorted(set(model.muscle_names) ^ set(self.muscle_names)):
            raise InputError(
                f"the recruitment was learned on other muscles than those of {model.name!r}; "
                f"only one of the two has {listed(different)}"
            )

    def save(self, path: str | PathLike[str], inputs: Inputs = ()) -> None:
        """Write one .npz file, unless it would replace one of `inputs`."""
        arrays = {name.lstrip("_"): value for name, value in vars(self).items()}
        write_archive(path, _CONTENT, _VERSION, arrays, inputs)

    def __repr__(self) -> str:
        return f"<Recruitment of {len(self.channels)} channels, from {len(self._samples)} samples>"


@converts_arguments
def load_recruitment(path: str | PathLike[str]) -> Recruitment:
    """What `Recruitment.save` or ``brachia recruitment train`` wrote."""
    with read_archive(path, _CONTENT, _VERSION) as archive:
        muscles = tuple(archive.array("muscle_names", str, None).tolist())
        channels = tuple(archive.array("channels", str, None).tolist())
        samples = archive.array("samples", float, None, 3 * len(muscles))
        scale = archive.array("scale", float, samples.shape[1])
        pairs = archive.array("pairs", bool, len(channels), len(muscles))
        if not (len(samples) and (scale > 0).all()):
            raise InputError("it has no samples, or a scale that is not above 0")
        if not (channels and len(set(channels)) == len(channels) and pairs.any(axis=1).all()):
            raise InputError("each of its channels must have a name and muscles of its own")
        return Recruitment(
            muscles,
            channels,
            pairs,
            archive.array("center", float, samples.shape[1]),
            scale,
            samples,
            archive.array("coefficients", float, len(samples), len(channels)),
            archive.array("mean", float, len(channels)),
        )


@converts_arguments
def train_recruitment(trials: Iterable[tuple[Model, Table, Emg]]) -> Recruitment:
    """Learn from one person's trials: each a model with its load, a motion, and `normalized_emg`.

    Only the channels that every trial has are learned.
    """
    if not isinstance(trials, Iterable):
        raise InputError(f"trials must be a list, not this {type(trials).__name__}")
    if not (trials := list(map(_checked_trial, trials))):
        raise InputError("a recruitment needs at least one trial")
    names, pairs = trials[0][0].muscle_names, trials[0][2].muscles
    for model, _, emg in trials:
        if different := sorted(set(model.muscle_names) ^ set(names)):
            raise InputError(f"not all of the trials' models have the muscles {listed(different)}")
        pairs = {channel: own for channel, own in pairs.items() if emg.muscles.get(channel) == own}
    if not pairs:
        raise InputError("the trials have no EMG channel in common")
    samples = [
        _samples(model, motion, emg.envelopes.select(pairs), names) for model, motion, emg in trials
    ]
    inputs, roots = (np.vstack(part) for part in zip(*samples, strict=True))
    if len(inputs) < 5:
        raise InputError("the trials' EMG and motions overlap by less than a second")
    stride = -(-len(inputs) // _MOST_SAMPLES)
    inputs, roots = inputs[::stride], roots[::stride]

    # Each of the three kinds of input spreads over one kernel width in all.
    spreads = np.sqrt(inputs.var(axis=0).reshape(3, -1).sum(axis=1)).clip(1e-3)
    center, scale, mean = inputs.mean(axis=0), spreads.repeat(len(names)), roots.mean(axis=0)
    points = (inputs - center) / scale
    gram = _kernel(points, points) + _RIDGE * np.eye(len(points))
    paired = np.array([np.isin(names, own) for own in pairs.values()])
    coefficients = np.linalg.solve(gram, roots - mean)
    return Recruitment(names, tuple(pairs), paired, center, scale, points, coefficients, mean)


def _checked_trial(trial: tuple[Model, Table, Emg]) -> tuple[Model, Table, Emg]:
    match trial:
        case (model, motion, Emg(is_normalized=True) as emg):
            return converted("model", model, {"Model"}), converted("motion", motion, {"Table"}), emg
    raise InputError("each trial must be a model, a motion and the result of normalized_emg")


def _samples(
    model: Model, motion: Table, envelopes: Table, names: tuple[str, ...]
) -> tuple[Floats, Floats]:
    start, end = max(motion.time[0], envelopes.time[0]), min(motion.time[-1], envelopes.time[-1])
    if not start < end:
        raise InputError(f"{envelopes.label} and {motion.label} must share a clock")
    times, inputs = _mechanics(model, motion, names, DEFAULT_LOWPASS, start, end)
    levels = _blurred(envelopes.resample(times).values.clip(0, 1))
    rows = np.flatnonzero(np.isfinite(levels).all(axis=1))[:: round(_SAMPLE_PERIOD / _PERIOD)]
    return inputs[rows], np.sqrt(levels[rows])


def _mechanics(
    model: Model,
    motion: Table,
    names: tuple[str, ...],
    lowpass: Lowpass,
    start: float | None,
    end: float | None,
) -> tuple[Floats, Floats]:
    """Times, and [time, input]: activations, and lengths and speeds in optimal fibre lengths."""
    with ignoring_problems():
        solved = static_optimization(
            model, motion, lowpass=lowpass, start=start, end=end, passive=True
        )
    model, least = solved.model, solved.activations  # its root may be held
    first, last = least.time[[0, -1]]
    times = np.linspace(first, last, max(round((last - first) / _PERIOD), 1) + 1)
    optimal = {muscle.name: muscle.optimal_fiber_length for muscle in model.muscles}
    paths = muscle_geometry(model, motion, coordinates=(), start=start, end=end).lengths
    later = np.minimum(times + _ELECTROMECHANICAL_DELAY, last)
    activations, lengths = (each.select(names).resample(times).values for each in (least, paths))
    lengths = lengths / [optimal[name] for name in names]
    speeds = np.gradient(lengths, times, axis=0)
    inputs = np.hstack([_blurred(activations), lengths, _blurred(speeds, _SPEED_BLUR)])
    return times, inputs[times.searchsorted(later - _PERIOD / 2)]


def _blurred(values: Floats, seconds: float = _BLUR) -> Floats:
    from scipy.ndimage import gaussian_filter1d

    return np.asarray(gaussian_filter1d(values, seconds / _PERIOD, axis=0))


def _kernel(a: Floats, b: Floats) -> Floats:
    """Matérn's of order 3/2, and a linear term that carries trends on past the samples."""
    scaled = 3**0.5 * _distances(a, b)
    return np.asarray((1 + scaled) * np.exp(-scaled) + _LINEAR_SHARE * (a @ b.T))


def _distances(a: Floats, b: Floats) -> Floats:
    squared = (a * a).sum(axis=1)[:, None] + (b * b).sum(axis=1) - 2 * a @ b.T
    return np.asarray(np.sqrt(squared.clip(0)))
