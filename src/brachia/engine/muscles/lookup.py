"""Muscle curves as tables, which are read without a search, a branch or an exponential."""

from typing import NamedTuple

from brachia.engine.jit import Matrix, Struct, kernel


class Lookup(Struct):
    """A quintic on each cell of a grid, which is even on either side of `origin`.

    A curve may have corners at the origin and at the grid's two ends.
    """

    origin: float
    density_below: float
    """Cells per unit of the argument."""
    density_above: float
    cells_below: float
    last_cell: float
    cells: Matrix
    """Coefficients, lowest power first, in the fraction of the cell. The first and last cells are
    straight lines without end."""


class Tangent(NamedTuple):
    value: float
    slope: float


@kernel
def look_up(curve: Lookup, x: float) -> Tangent:
    below, above = curve.density_below, curve.density_above
    density = below if x < curve.origin else above
    position = (x - curve.origin) * density + curve.cells_below
    inside = position if position > 0.0 else 0.0  # so that NaN, too, reads a cell that exists
    index = int(inside if inside < curve.last_cell else curve.last_cell)
    t = position - index
    c = curve.cells[index]
    # Estrin's scheme, for its short chain of dependent operations.
    square = t * t
    middle, top = c[2] + c[3] * t, c[4] + c[5] * t
    upper = middle + square * top
    value = c[0] + c[1] * t + square * upper
    slope = c[1] + square * (c[3] + square * c[5]) + 2.0 * t * (upper + square * top)
    return Tangent(value, slope * density)
