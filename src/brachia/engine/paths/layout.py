"""Paths as the kernels see them, and their working values.

Paths are cut into *segments* that can be solved apart. A segment that several paths share is
solved once, and one that cannot change is only a term in `Paths.fixed_length`. Within a segment,
*lines* join its points. Bit ``i`` of a set of lines is the one from point ``i`` to point ``i + 1``.
"""

from collections.abc import Sequence
from typing import NamedTuple

from brachia.engine.jit import Indices, Matrix, Struct, Vector
from brachia.engine.linalg.spatial import NULL, Spatial
from brachia.engine.linalg.vectors import ZERO, Vec3
from brachia.engine.multibody.skeleton import Mount, Scalar, Station

SPHERE, CYLINDER, ELLIPSOID, TORUS = range(4)

NOWHERE = -1
"""In place of a node's index."""


class Slide(NamedTuple):
    """A moving point's travel along one axis, which is given in its link's frame."""

    axis: Vec3
    amount: Scalar


class Point(NamedTuple):
    """It is part of the path while `gate` is between `low` and `high`."""

    station: Station
    slides: Sequence[Slide]
    gate: Scalar
    low: float
    high: float


class Obstacle(Struct):
    mount: Mount
    shape: int
    radii: Vec3
    """A cylinder's are its radius, twice, and half its length; a torus's are of tube and ring."""
    inverse_radii: Vec3
    """The factors that take it to a unit ball, or a cylinder to a unit disc."""
    size: float
    """The radius of a ball that holds it."""
    side: Vec3
    """The direction in which paths must pass it, or zero."""
    confines: bool
    """Whether it can hold a path whose straight line would miss it."""


class Wrap(NamedTuple):
    obstacle: int
    lines: int
    """Those that it may bend."""


class Segment(Struct):
    points: Sequence[Point]
    wraps: Sequence[Wrap]
    paths: Indices
    """Those that it is part of."""
    first_node: int
    """It has a node for each point, and then one for each wrap."""
    sources: Indices
    """The free variables, and perhaps time, that can change it."""
    source_bits: int
    """The same and time as a set, with bit ``i % 63`` for variable ``i``."""
    derived: Indices
    """The derived variables that can, the last first."""
    table: Matrix
    """Its length as a function of its one source, as `tables` lays it out; or no rows."""


class Term(NamedTuple):
    """`coefficient` times a monomial, which is that of the `parent` term times `factor`."""

    coefficient: float
    parent: int
    factor: Scalar


class Polynomial(Struct):
    """A path's length as a polynomial. The first term is the constant."""

    path: int
    terms: Sequence[Term]


class Paths(Struct):
    fixed_length: Vector  # [path]
    obstacles: Sequence[Obstacle]
    segments: Sequence[Segment]
    polynomials: Sequence[Polynomial]


class Neighbour(NamedTuple):
    """What a contact knows of its neighbour on one side, while the two converge."""

    node: int
    target: Vec3
    """The point that the contact was solved for."""
    seen: Vec3
    """Where the neighbour was at the time."""
    error: Vec3
    """`seen`, less the target before."""
    moved: float
    """From the target before to this one."""


NO_NEIGHBOUR = Neighbour(NOWHERE, ZERO, ZERO, ZERO, 0.0)


class Node(Struct):
    """Where a path meets a point or an obstacle, in the ground. Nodes form a linked list."""

    link: int = 0
    entry: Vec3 = ZERO
    exit: Vec3 = ZERO
    arc: float = 0.0
    """The length of path between `entry` and `exit`."""
    previous: int = NOWHERE
    next: int = NOWHERE
    lines: int = 0
    """Those of the segment that the way to the next node stands for."""
    length: float = 0.0
    """From `entry` to the next node."""
    pull: Spatial = NULL
    """The wrench that a unit tension passes from the next node to this one."""
    behind: Neighbour = NO_NEIGHBOUR
    ahead: Neighbour = NO_NEIGHBOUR
    pending: bool = False
    """Whether a line that its obstacle may bend has changed since it was last tried."""


class PathGeometry(Struct):
    length: Vector  # [path]
    gradient: Matrix  # [path, free variable or time]
    unfolded: Vector  # [variable]; the gradient of the segment at hand
    nodes: Sequence[Node]
    monomials: Vector  # [term]
    cofactors: Vector  # [term]
