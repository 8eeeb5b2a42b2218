"""Sweeps a model's wrapped paths for jumps, and asks OpenSim whether it jumps there too."""

from dataclasses import replace

import numpy as np

from brachia.analysis.path_jumps import path_jumps
from brachia.engine.queries.poses import assembled, default_pose
from support.paths import OpenSimRuler, random_poses


def sweep(model, starts):
    """The jumps along each free coordinate, from the default pose and then from random ones."""
    poses = random_poses(np.random.default_rng(0), model, starts)
    poses[0] = default_pose(model)
    return [jump for pose in poses for jump in path_jumps(model, pose=pose)]


def wrapped_muscles(model, names=None):
    """The model with only its muscles that have wraps, or those of them that are named."""
    muscles = [each for each in model.muscles if getattr(each.path, "wraps", ())]
    return replace(model, forces=tuple(m for m in muscles if names is None or m.name in names))


def ours_alone(model, file, jumps, degrees=3, by_route=False):
    """Those within so many `degrees` of which OpenSim makes no step of a third of their size.

    OpenSim's length can hide a jump in its own route. `by_route` counts those as shared too.
    """
    window = np.sort([*np.radians(np.linspace(-degrees, degrees, 4 * degrees)), -1e-5, 1e-5])
    theirs = OpenSimRuler(model, file)

    def is_shared(jump):
        q, path = np.tile(jump.pose, (len(window), 1)), model.muscle_names.index(jump.path)
        q[:, model.coordinate_names.index(jump.coordinate)] += window
        found = [
            (theirs.enter(pose, [path])[0], theirs.route(path)) for pose in assembled(model, q)
        ]
        lengths, routes = zip(*found, strict=True)
        touched, distances = zip(*routes, strict=True)
        steps = np.diff([lengths, distances][: 1 + by_route])
        largest = abs(steps - np.median(steps, axis=1, keepdims=True)).max()
        is_rerouted = by_route and any(each != touched[0] for each in touched)
        return is_rerouted or not largest < abs(jump.size) / 3

    return [jump for jump in jumps if not is_shared(jump)]
