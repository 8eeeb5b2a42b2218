"""Synthetic movements of the built-in arm, as noisy angles with their true torques."""

import numpy as np

from brachia.analysis.id import joint_torques
from brachia.analysis.motions.motion import motion_table

NOISE = np.radians([0.06, 0.1])  # what 0.3 mm on the markers gives the shoulder and the elbow


def reach(time, duration):
    share = (time / duration).clip(0, 1)
    return np.outer(share**3 * (10 - 15 * share + 6 * share**2), [0.7, 1.2])


def swing(time, frequency, size=(0.3, 0.5)):
    return np.outer(np.sin(2 * np.pi * frequency * time), size)


def recorded(arm, angles, rate=100, seed=0):
    """Two noisy seconds of `angles(time)`, and their true torques."""
    time, step = np.arange(2 * rate + 1) / rate, 1e-4
    before, q, after = (angles(time + shift) + np.array([0.2, 0.7]) for shift in (-step, 0, step))
    exact = np.stack([q, (after - before) / (2 * step), (after - 2 * q + before) / step**2], axis=1)
    noisy = q + NOISE * np.random.default_rng(seed).normal(size=q.shape)
    return motion_table(arm, time, noisy), joint_torques(arm, time, exact)
