"""Small steps in a marker's track, as where cameras hand it over. They are taken out in place."""

import numpy as np

from brachia.arrays import Bools, Floats, Ints
from brachia.signals.tracks import RETURNED, lengths_of

_SPREAD = 1.5  # s
_RIGID = 0.05  # of a step: the most that the distances on its body change in a jolt
_AVERAGED = 4  # frames on either side of it


def is_jolt(track: Floats, mates: Floats, frames: Ints, sizes: Floats, noise: float) -> Bools:
    """Whether the whole body made each step, as the two or more other markers on it show."""
    near = (frames[:, None] + np.arange(-_AVERAGED, _AVERAGED)).clip(0, len(track) - 1)
    distances = lengths_of(mates[near] - track[near, None])
    changes = np.abs(distances[:, _AVERAGED:].mean(axis=1) - distances[:, :_AVERAGED].mean(axis=1))
    of_noise = 3 * 2 * noise / np.sqrt(_AVERAGED)  # three deviations of such a change
    is_rigid = ~(changes > _RIGID * sizes[:, None] + of_noise).any(axis=1)
    return np.asarray(is_rigid & ((changes >= 0).sum(axis=1) > 1))


def is_undone(steps: Floats) -> Bools:
    """Whether the next step undoes each but the last."""
    return np.asarray(lengths_of(steps[:-1] + steps[1:]) < RETURNED * lengths_of(steps[:-1]))


def take_out_steps(time: Floats, track: Floats, frames: Ints, steps: Floats) -> Bools:
    """A step that the next one undoes is an offset between the two, which is subtracted.

    Of any other it is unknown which side is right, so it is made too gradual to take any torque.
    Those are returned.
    """
    index, lasts = 0, np.zeros(len(frames), bool)
    while index < len(frames):
        first, step = frames[index], steps[index]
        pair = steps[index : index + 2]
        if is_undone(pair).any():
            stop = frames[index + 1]
            track[first:stop] -= np.linspace(step, -pair[1], stop - first)
            index += 2
        else:
            lags = time - time[first]
            near = slice(*lags.searchsorted([-_SPREAD / 2, _SPREAD / 2]))
            gradual = (1 + np.sin(np.pi * lags[near] / _SPREAD)) / 2
            track[near] += np.outer(gradual - (lags[near] >= 0), step)
            lasts[index], index = True, index + 1
    return lasts
