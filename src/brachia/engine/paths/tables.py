"""A short cut for a stretch that depends on one variable: its length as a cubic in each cell.

The cells span one turn, from -π to π. A row holds a cubic's coefficients, lowest power first, in
the fraction of its cell. Where the cubic would be inexact, as at a kink, the row is NaN.
"""

from math import isnan, pi

from brachia.engine.jit import kernel
from brachia.engine.paths.layout import PathGeometry, Stretch
from brachia.engine.skeleton import Kinematics

CELLS = 512
CELL_WIDTH = 2 * pi / CELLS


@kernel
def look_up(kin: Kinematics, stretch: Stretch, geometry: PathGeometry) -> bool:
    """Add the stretch to its paths, if its table holds this pose."""
    place = (kin.value[stretch.variable] + pi) * (1 / CELL_WIDTH)
    if not 0.0 <= place < CELLS:
        return False
    cubic, t = stretch.table[int(place)], place - int(place)
    if isnan(cubic[0]):
        return False
    length = cubic[0] + t * (cubic[1] + t * (cubic[2] + t * cubic[3]))
    slope = (cubic[1] + t * (2.0 * cubic[2] + t * 3.0 * cubic[3])) * (1 / CELL_WIDTH)
    for path in stretch.paths:
        geometry.length[path] += length
        geometry.gradient[path, stretch.variable] += slope
    return True
