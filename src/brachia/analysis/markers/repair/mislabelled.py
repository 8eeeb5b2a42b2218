"""Two labels that are exchanged throughout a recording. Nothing in it shows the right ones, so
they are named, and the user decides."""

from functools import partial

import numpy as np

from brachia.analysis.markers.distances import ExpectedDistances
from brachia.analysis.markers.preparation import Recording
from brachia.analysis.markers.sample_fit import error_if_exchanged
from brachia.errors import InputError
from brachia.model import Model

_LIKELY = 0.25  # of two markers' misfit in their distances
_MOST_TRIED = 3
_FAR_BETTER = (0.6, 0.004)  # a share of the error, and a gain in m RMS
_NEAR, _BETTER = 0.12, (0.9, 0.001)  # m; the exchange of two styloids, say, costs little


def refuse_exchanged_labels(model: Model, recording: Recording, all_near: bool = False) -> None:
    """The distances between the markers suggest which, and a fit confirms it.

    With `all_near`, any two markers that lie near each other are tried, whatever their distances.
    """
    trial = recording.trial
    expected = ExpectedDistances.of(model, trial)
    gains, is_near = np.triu(expected.exchange_gains(trial.positions), 1), expected.mean < _NEAR
    is_likely = gains > np.where(is_near, 0, _LIKELY)
    pairs = np.argwhere(is_likely)[np.argsort(-gains[is_likely])[:_MOST_TRIED]]
    if all_near:
        pairs = np.concatenate([pairs, np.argwhere(np.triu(is_near, 1))])
    if not len(pairs):
        return
    error = partial(error_if_exchanged, model, trial)
    before, (after, pair) = error([]), min((error(pair), pair) for pair in pairs.tolist())
    share, gain = _BETTER if is_near[*pair] else _FAR_BETTER
    if after < min(share * before, before - gain):
        first, second = (trial.names[index] for index in pair)
        one, other = (recording.recorded_names[index] for index in pair)
        raise InputError(
            f"{trial.label} fits the model to {1000 * before:.1f} mm RMS, but to {1000 * after:.1f}"
            f" mm with {one} and {other} exchanged; give --rename {one}={second},{other}={first}, "
            "or keep the labels with --no-repair"
        )
