"""Room for the anchors that a simulation's paths are interpolated between."""

import numpy as np

from brachia.engine.multibody.skeleton import Skeleton
from brachia.engine.packing.skeleton import new_kinematics
from brachia.engine.paths.forecast import ANCHORS, SLOPES, Forecast
from brachia.engine.paths.layout import Paths


def new_forecast(skeleton: Skeleton, paths: Paths, accuracy: float) -> Forecast:
    """Call `forget_anchors` before its first use."""
    variables = len(skeleton.free) + 1
    rows = sum(SLOPES + len(each.sources) for each in paths.segments if not len(each.table))
    *cuts, size = np.cumsum([2, variables * ANCHORS, rows * ANCHORS, len(paths.segments)])
    memory = np.zeros(size)
    pace, poses, values, defects = np.split(memory, cuts)
    return Forecast(
        accuracy=accuracy,
        kin=new_kinematics(skeleton),
        levers=np.zeros(variables),
        memory=memory,
        pace=pace,
        poses=poses.reshape(variables, ANCHORS),
        values=values.reshape(rows, ANCHORS),
        defects=defects,
    )
