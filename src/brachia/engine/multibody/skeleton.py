"""The skeleton as the kernels see it, and its working values.

Every joint is a chain of *links*, each of which turns about or slides along its own z axis. Bodies
ride on links, so welded and massless bodies cost nothing.

Whatever moves is driven by a *variable*. The first variables are the free coordinates, the next is
time, and each of the rest is *derived*: a function of earlier ones. Coupled and prescribed
coordinates, spline joints and moving path points are all derived variables. Gradients and forces
are gathered over all variables, and then folded into the free ones by the chain rule.
"""

from collections.abc import Sequence
from typing import NamedTuple

from brachia.engine.jit import Indices, Struct, Vector
from brachia.engine.linalg.curves import Curve
from brachia.engine.linalg.spatial import NULL, Spatial
from brachia.engine.linalg.vectors import UNMOVED, Mat3, Pose, Vec3


class Scalar(NamedTuple):
    """``ratio · variable + offset``. A constant has a ratio of zero."""

    variable: int
    ratio: float
    offset: float


class Derived(Struct):
    """A variable that is `curve`, or else the sine, of the sum of `terms`."""

    terms: Sequence[Scalar]
    is_sine: bool
    curve: Curve


class Link(Struct):
    parent: int
    offset: Pose
    """In the parent's frame, before the link's own motion."""
    slides: bool
    drive: Scalar
    has_inertia: bool
    mass: float
    mass_center: Vec3
    inertia: Mat3
    """About the mass centre, in the link's axes."""


class Station(NamedTuple):
    """A point fixed to a link."""

    link: int
    location: Vec3


class Mount(NamedTuple):
    """A frame fixed to a link."""

    link: int
    pose: Pose


class Coordinate(NamedTuple):
    value: Scalar
    triad: int
    """For a joint whose speeds are an angular velocity, the first of its x-y-z angles; or -1."""


class Loop(Struct):
    """Two frames whose origins are held `distance` apart, and with `welded` their axes alike.

    If it `slides`, the second origin may lie anywhere on the first frame's z axis.
    """

    first: Mount
    second: Mount
    welded: bool
    slides: bool = False
    distance: float = 0.0


class Skeleton(Struct):
    gravity: Vec3
    coordinates: Sequence[Coordinate]
    """All of the model's, in its order."""
    free: Indices
    """Which coordinate each free variable is."""
    derived: Sequence[Derived]
    links: Sequence[Link]
    """The ground comes first, and each parent before its children."""
    loops: Sequence[Loop]


class LinkState(Struct):
    pose: Pose = UNMOVED
    screw: Spatial = NULL
    """Its twist relative to its parent, for a unit rate of the variable that drives it."""
    twist: Spatial = NULL
    acceleration: Spatial = NULL


class Kinematics(Struct):
    """Where a skeleton is and how it moves. The caller sets the free variables and time."""

    value: Vector  # [variable]
    rate: Vector  # [variable]
    acceleration: Vector  # [variable]
    slope: Vector  # [derived]
    curvature: Vector  # [derived]
    links: Sequence[LinkState]
