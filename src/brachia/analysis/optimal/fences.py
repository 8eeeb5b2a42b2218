"""A jump or kink in a path can be a wall that the best movement only touches.

No derivative sees it coming, so the search stalls against it. As a limit on a joint's range, it is
a constraint like any other.
"""

import numpy as np

from brachia.analysis.optimal.goals import tolerances
from brachia.analysis.optimal.plant import Iterate, Plant
from brachia.arrays import Floats
from brachia.engine.queries.poses import gradients

_SEARCHED = np.arange(-3.0, 5.0, 0.1)  # tolerances beyond a coordinate's furthest value
_CLEARANCE = 1.5  # tolerances; a range may be passed by one
_JUMP, _KINK = 1e-4, 3e-3  # m and m/rad


def fenced_ranges(plant: Plant, iterate: Iterate, ranges: Floats) -> Floats:
    """`ranges`, ended short of each jump or kink at which a coordinate of the iterate turns."""
    assert iterate.rows is not None
    layout, ranges = plant.model.layout, ranges.copy()
    q = iterate.rows[:, layout.q]
    for free, (column, unit) in enumerate(zip(layout.free, tolerances(plant.model), strict=True)):
        for side, outwards in enumerate((-unit, unit)):
            row = np.argmax(outwards * q[:, column])
            if row in (0, len(q) - 1) or np.isinf(ranges[side, free]):
                continue
            poses = np.tile(q[row], (len(_SEARCHED), 1))
            poses[:, column] += outwards * _SEARCHED
            found = gradients(plant.system, np.full(len(poses), plant.times[row]), poses)
            jumps = np.abs(np.diff(found.lengths, axis=0)).max(axis=1, initial=0.0)
            kinks = np.abs(np.diff(found.paths, axis=0)).max(axis=(1, 2), initial=0.0)
            if len(walls := np.flatnonzero((jumps > _JUMP) | (kinks > _KINK))):
                fence = poses[walls[0], column] - outwards * _CLEARANCE
                ranges[side, free] = np.clip(fence, *ranges[:, free])
    return ranges
