"""Room for the anchors that a simulation's paths are interpolated between."""

import numpy as np

from brachia.engine.multibody.skeleton import Skeleton
from brachia.engine.packing.skeleton import new_kinematics
from brachia.engine.paths.forecast import ANCHORS, SLOPES, Forecast
from brachia.engine.paths.layout import Paths


def forecast_sizes(skeleton: Skeleton, paths: Paths) -> list[int]:
    """Of the parts of a forecast's memory: its pace, poses, values and defects."""
    rows = sum(SLOPES + len(each.sources) for each in paths.segments if not len(each.table))
    return [2, (len(skeleton.free) + 1) * ANCHORS, rows * ANCHORS, len(paths.segments)]


def new_forecast(skeleton: Skeleton, paths: Paths, accuracy: float) -> Forecast:
    """Call `forget_anchors` before its first use."""
    *cuts, size = np.cumsum(forecast_sizes(skeleton, paths))
    memory = np.zeros(size)
    pace, poses, values, defects = np.split(memory, cuts)
    return Forecast(
        accuracy=accuracy,
        kin=new_kinematics(skeleton),
        levers=np.zeros(len(skeleton.free) + 1),
        memory=memory,
        pace=pace,
        poses=poses.reshape(-1, ANCHORS),
        values=values.reshape(-1, ANCHORS),
        defects=defects,
    )
