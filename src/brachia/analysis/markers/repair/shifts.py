"""Small steps in a marker's track, as where cameras hand it over. They are taken out in place."""

import numpy as np

from brachia.arrays import Bools, Floats, Ints
from brachia.signals.tracks import lengths_of

_SPREAD = 1.5  # s
_RETURNED = 0.35  # of a step: the most that it and its undoing add up to
_RIGID = 0.05  # of a step: the most that the distances on its body change in a jolt


def is_jolt(track: Floats, mates: Floats, frames: Ints, sizes: Floats) -> Bools:
    """Whether the whole body made each step, as the two or more other markers on it show."""
    before, after = (lengths_of(mates[at] - track[at, None]) for at in (frames - 1, frames))
    changes = np.abs(after - before)
    is_rigid = ~(changes > _RIGID * sizes[:, None]).any(axis=1)
    return np.asarray(is_rigid & ((changes >= 0).sum(axis=1) > 1))


def is_undone(steps: Floats) -> Bools:
    """Whether the next step undoes each but the last."""
    return np.asarray(lengths_of(steps[:-1] + steps[1:]) < _RETURNED * lengths_of(steps[:-1]))


def take_out_steps(time: Floats, track: Floats, frames: Ints, steps: Floats) -> None:
    """A step that the next one undoes is an offset between the two, which is subtracted.

    Of any other it is unknown which side is right, so it is made too gradual to take any torque.
    """
    index = 0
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
            index += 1
