"""Finds the times at which a step must end, because a function of time changes abruptly there.

Error control sees a load, a prescribed control or a prescribed motion only at a step's stages. A
tap that fell between two of them would be lost.
"""

import numpy as np

from brachia.arrays import Floats
from brachia.engine.linalg.curves import Curve
from brachia.engine.multibody.forces import Forces
from brachia.engine.multibody.skeleton import Skeleton
from brachia.engine.packing.curves import curve_values
from brachia.signals.timeline import STEP

# A fourth difference that spans the widest gap between stages on either side. It is scaled to give
# a value's distance from the cubic through its neighbours.
_OFFSETS = 0.002 * np.arange(-2, 3)  # s
_WEIGHTS = np.array([1, -4, 6, -4, 1]) / 6
_ABRUPT = 1e-4  # of the function's range


def find_breakpoints(skeleton: Skeleton, forces: Forces) -> Floats:
    """In order, and ending with infinity."""
    found = [_abrupt_knots(each.curve, 1.0, 0.0) for each in forces.prescribed]
    for derived in skeleton.derived:
        variable, ratio, offset = derived.terms[0]
        if len(derived.terms) == 1 and variable == len(skeleton.free):
            found.append(_abrupt_knots(derived.curve, ratio, offset))
    return np.array(sorted({np.inf}.union(*found)))


def _abrupt_knots(curve: Curve, ratio: float, offset: float) -> Floats:
    """With their neighbours, as times, for a curve of ``ratio · time + offset``.

    A jump gets a brief step of its own.
    """
    values = curve_values(curve, curve.knots[:, None] + ratio * _OFFSETS)
    times = (curve.knots - offset) / ratio
    if curve.pieces.shape[1] == 1:
        jumps = times[np.diff(curve.pieces[:, 0]) != 0]
        return np.concatenate([jumps - STEP, jumps])
    scale = np.ptp(values) if len(times) > 1 else np.inf  # a single knot marks a polynomial
    is_abrupt = np.abs(values @ _WEIGHTS) > _ABRUPT * scale
    return np.asarray(times[np.convolve(is_abrupt, np.ones(3))[1:-1] > 0])
