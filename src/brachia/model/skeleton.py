"""Bodies, the joints between them, and the constraints that tie them further."""

from collections import defaultdict
from dataclasses import dataclass
from math import inf
from typing import Literal

from brachia.model.frames import GROUND, ORIGIN, Frame, Vec3
from brachia.model.functions import JointFunction, TimeFunction

WHOLE_TURN = 6.28
"""In radians, as model files round it. A range this wide is no real joint's."""


@dataclass(frozen=True)
class Body:
    name: str
    mass: float = 0.0
    mass_center: Vec3 = ORIGIN
    inertia: tuple[float, float, float, float, float, float] = (0.0, 0.0, 0.0, 0.0, 0.0, 0.0)
    """xx, yy, zz, xy, xz, yz about the mass centre, in the body's axes (kg·m²)."""
    mesh_scale: Vec3 = (1.0, 1.0, 1.0)
    """How much the body has been scaled since its file was read; its meshes follow on saving."""


@dataclass(frozen=True)
class Coordinate:
    name: str
    default_value: float = 0.0
    default_speed: float = 0.0
    range: tuple[float, float] = (-inf, inf)
    clamped: bool = False
    """The range bounds inverse kinematics. It never bounds a simulation."""
    locked: bool = False
    prescribed: TimeFunction | None = None
    """The coordinate's value as a function of time, if it is not free to move."""
    is_angle: bool = True
    always_radians: bool = False
    """An angle that turns its joint through a curve. OpenSim's files never give it in degrees."""

    @property
    def load_name(self) -> str:
        """The name of its column in the results of inverse dynamics, which is OpenSim's."""
        return f"{self.name}_{'moment' if self.is_angle and not self.always_radians else 'force'}"


@dataclass(frozen=True)
class TransformAxis:
    """A turn about, or a slide along, `axis` by ``function(*coordinates)``."""

    axis: Vec3
    function: JointFunction
    coordinates: tuple[str, ...] = ()


JointKind = Literal[
    "Custom",
    "Weld",
    "Pin",
    "Slider",
    "Universal",
    "Gimbal",
    "Ball",
    "Planar",
    "Free",
    "Ellipsoid",
    "Scapulothoracic",
]


@dataclass(frozen=True)
class Joint:
    """Moves `child` relative to `parent`, as OpenSim's joint of the same kind does.

    The child may be the side nearer the ground, which makes a reversed joint.
    """

    name: str
    kind: JointKind
    parent: Frame
    child: Frame
    coordinates: tuple[Coordinate, ...] = ()
    rotations: tuple[TransformAxis, ...] = ()
    """Custom: body-fixed turns, in order."""
    translations: tuple[TransformAxis, ...] = ()
    """Custom: slides along axes of the parent frame."""
    radii: Vec3 = ORIGIN
    """Ellipsoid and Scapulothoracic: the surface's radii."""
    winging_origin: tuple[float, float] = (0.0, 0.0)
    winging_direction: float = 0.0
    """Scapulothoracic: the winging axis, in the plane tangent to the thorax."""
    owner: str = "/jointset"
    """The path of the component that holds the joint, which starts its states' names."""


@dataclass(frozen=True)
class CouplerConstraint:
    """``dependent = function(*independent)``."""

    name: str
    dependent: str
    independent: tuple[str, ...]
    function: JointFunction


@dataclass(frozen=True)
class PointConstraint:
    """Holds two points together."""

    name: str
    frames: tuple[Frame, Frame]
    locations: tuple[Vec3, Vec3]


@dataclass(frozen=True)
class DistanceConstraint(PointConstraint):
    """Holds two points a fixed distance apart, as a rod with a ball joint at each end would."""

    distance: float


@dataclass(frozen=True)
class LineConstraint(PointConstraint):
    """Lets the second point slide along a line through the first, as on a rail."""

    direction: Vec3
    """Of the line, in the first body."""


@dataclass(frozen=True)
class WeldConstraint:
    """Holds two frames together."""

    name: str
    frames: tuple[Frame, Frame]


Constraint = CouplerConstraint | PointConstraint | WeldConstraint


def ancestry(joints: tuple[Joint, ...], body: str) -> list[str]:
    """The body, and each on the way from it to the ground, which comes last."""
    above, chain = descent(joints), [body]
    while chain[-1] in above:
        chain.append(above[chain[-1]])
    return chain


def descent(joints: tuple[Joint, ...]) -> dict[str, str]:
    """For each body joined to the ground, its neighbour on the way there. Nearest first."""
    neighbours = defaultdict(list)
    for joint in joints:
        neighbours[joint.parent.body].append(joint.child.body)
        neighbours[joint.child.body].append(joint.parent.body)
    above, reached = {}, [GROUND]
    for body in reached:
        for other in neighbours[body]:
            if other != GROUND and other not in above:
                above[other] = body
                reached.append(other)
    return above
