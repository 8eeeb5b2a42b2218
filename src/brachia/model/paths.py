"""The lines that muscles and springs follow, and the obstacles they wrap over."""

from dataclasses import dataclass
from typing import Literal

from brachia.model.frames import Frame, Offset, Vec3
from brachia.model.functions import Function, MultivariatePolynomial


@dataclass(frozen=True)
class PathPoint:
    name: str
    frame: Frame
    location: Vec3


@dataclass(frozen=True)
class ConditionalPathPoint:
    """Part of the path only while `coordinate` is within `range`."""

    name: str
    frame: Frame
    location: Vec3
    coordinate: str
    range: tuple[float, float]


@dataclass(frozen=True)
class MovingPathPoint:
    """Its x, y and z in `frame` are each a function of one coordinate (None for a constant)."""

    name: str
    frame: Frame
    functions: tuple[Function, Function, Function]
    coordinates: tuple[str | None, str | None, str | None]


AnyPathPoint = PathPoint | ConditionalPathPoint | MovingPathPoint

Quadrant = Literal["all", "+x", "-x", "+y", "-y", "+z", "-z"]


@dataclass(frozen=True)
class Sphere:
    radius: float


@dataclass(frozen=True)
class Cylinder:
    """Its axis is z."""

    radius: float
    length: float


@dataclass(frozen=True)
class Ellipsoid:
    radii: Vec3


@dataclass(frozen=True)
class Torus:
    """A tube of `tube_radius` around a circle of `ring_radius` in the x-y plane."""

    tube_radius: float
    ring_radius: float


Shape = Sphere | Cylinder | Ellipsoid | Torus


@dataclass(frozen=True)
class WrapObject:
    name: str
    frame: Frame
    offset: Offset
    shape: Shape
    quadrant: Quadrant = "all"
    """The side that paths must pass on."""
    active: bool = True


@dataclass(frozen=True)
class PathWrap:
    """Lets one segment between the points in `range` wrap over an object of the model."""

    wrap_object: str
    range: tuple[int, int] = (-1, -1)
    """First and last point, counted from 1. Below 1 means the path's own end."""


@dataclass(frozen=True)
class GeometryPath:
    points: tuple[AnyPathPoint, ...]
    wraps: tuple[PathWrap, ...] = ()


@dataclass(frozen=True)
class FunctionPath:
    """A path known only by its length as a function of coordinates."""

    coordinates: tuple[str, ...]
    length: MultivariatePolynomial | Function


Path = GeometryPath | FunctionPath
