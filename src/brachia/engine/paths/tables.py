"""A short cut for a segment that depends on one variable: its length as a quintic in each cell.

The cells span one turn, from -π to π. A row holds a quintic's coefficients, lowest power first, in
the fraction of its cell. Where that would be inexact, as at a kink, the row is NaN.
"""

from math import isnan, pi

from brachia.engine.jit import inline_kernel
from brachia.engine.multibody.skeleton import Kinematics
from brachia.engine.paths.layout import PathGeometry, Segment

CELLS = 256
CELL_WIDTH = 2 * pi / CELLS


@inline_kernel
def _place(value: float) -> float:
    return (value + pi) * (1 / CELL_WIDTH)


@inline_kernel
def is_tabulated(segment: Segment, start: float, end: float) -> bool:
    """Whether its table holds all values of its variable between these, so that it is smooth."""
    low, high = _place(min(start, end)), _place(max(start, end))
    if not (low >= 0.0 and high < CELLS):
        return False
    total = 0.0
    for cell in segment.table[int(low) : int(high) + 1]:
        total += cell[0]
    return not isnan(total)


@inline_kernel
def look_up(kin: Kinematics, segment: Segment, geometry: PathGeometry) -> bool:
    """Add the segment to its paths, if its table holds this pose."""
    variable = segment.sources[0]
    place = _place(kin.value[variable])
    if not 0.0 <= place < CELLS:
        return False
    c, t = segment.table[int(place)], place - int(place)
    if isnan(c[0]):
        return False
    square = t * t
    length = c[0] + t * c[1] + square * (c[2] + t * c[3] + square * (c[4] + t * c[5]))
    slope = c[1] + 2.0 * t * c[2] + square * (3.0 * c[3] + 4.0 * t * c[4] + 5.0 * square * c[5])
    slope *= 1 / CELL_WIDTH
    for path in segment.paths:
        geometry.length[path] += length
        geometry.gradient[path, variable] += slope
    return True
