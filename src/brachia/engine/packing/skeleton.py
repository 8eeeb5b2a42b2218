"""Builds the tree of links from a model's bodies and joints."""

from dataclasses import dataclass, field

import numpy as np

from brachia.arrays import Floats
from brachia.engine.linalg.vectors import Mat3, Pose, Vec3
from brachia.engine.multibody.constraints import Constraints
from brachia.engine.multibody.skeleton import (
    Coordinate,
    Kinematics,
    Link,
    LinkState,
    Loop,
    Mount,
    Skeleton,
    Station,
)
from brachia.engine.packing.joints import SPEEDS_ARE_ANGULAR_VELOCITY, Move, joint_moves, undone
from brachia.engine.packing.variables import Variables
from brachia.errors import InputError, listed, unknown_name
from brachia.model import Model
from brachia.model.frames import GROUND, ORIGIN, Frame, Offset
from brachia.model.skeleton import Body, Joint, LineConstraint, PointConstraint, WeldConstraint


@dataclass
class _Seat:
    """A link while it is being built."""

    parent: int
    offset: Floats
    move: Move
    riders: list[tuple[Body, Floats]] = field(default_factory=list)


class SkeletonBuilder:
    """Finds where a model's frames lie on the links. Call `finish` once all variables exist."""

    def __init__(self, model: Model, *, constrained: bool = True) -> None:
        model.require("kinematics")
        self.model, self._constrained = model, constrained
        self.variables = Variables(model, constrained=constrained)
        self._coordinates = self._pack_coordinates()
        self._seats = [_Seat(0, np.eye(4), Move(ORIGIN, self.variables.constant(0.0)))]
        self._places = {GROUND: (0, np.eye(4))}
        self._grow_tree()

    def mount(self, frame: Frame) -> Mount:
        link, transform = self._locate(frame)
        return Mount(link, _as_pose(transform))

    def station(self, frame: Frame, location: tuple[float, float, float]) -> Station:
        link, transform = self._locate(frame)
        return Station(link, Vec3(*(transform @ (*location, 1.0))[:3].tolist()))

    def finish(self) -> Skeleton:
        return Skeleton(
            gravity=Vec3(*self.model.gravity),
            coordinates=self._coordinates,
            free=np.array(self.variables.free, np.int64),
            derived=tuple(self.variables.derived),
            links=[_pack_link(seat) for seat in self._seats],
            loops=self._pack_loops() if self._constrained else [],
        )

    def _pack_coordinates(self) -> list[Coordinate]:
        packed: list[Coordinate] = []
        for joint in self.model.joints:
            first, spins = len(packed), joint.kind in SPEEDS_ARE_ANGULAR_VELOCITY
            for place, coordinate in enumerate(joint.coordinates):
                triad = first if spins and place < 3 else -1
                packed.append(Coordinate(self.variables.coordinate(coordinate.name), triad))
        return packed

    def _locate(self, frame: Frame) -> tuple[int, Floats]:
        if frame.body not in self._places:
            raise unknown_name("body", frame.body, self._places)
        link, transform = self._places[frame.body]
        return link, transform @ frame.transform() if frame.offsets else transform

    def _grow_tree(self) -> None:
        waiting = list(self.model.joints)
        while joint := next(filter(self._touches_tree, waiting), None):
            waiting.remove(joint)
            self._add_joint(joint)
        if loose := [body.name for body in self.model.bodies if body.name not in self._places]:
            raise InputError(f"no chain of joints leads from the ground to: {listed(loose)}")
        for body in self.model.bodies:
            link, transform = self._places[body.name]
            self._seats[link].riders.append((body, transform))

    def _touches_tree(self, joint: Joint) -> bool:
        return joint.parent.body in self._places or joint.child.body in self._places

    def _add_joint(self, joint: Joint) -> None:
        near, far, moves = joint.parent, joint.child, joint_moves(joint, self.variables)
        if far.body in self._places:
            near, far, moves = far, near, undone(moves)
        if far.body in self._places:
            raise InputError(
                f"joint {joint.name!r} closes a loop; close it with a point or weld constraint"
            )
        link, transform = self._locate(near)
        for move in moves:
            if move.amount.ratio:
                upright = _with_z_along(move.axis)
                self._seats.append(_Seat(link, transform @ upright, move))
                link, transform = len(self._seats) - 1, upright.T
            elif move.amount.offset:
                transform = transform @ _fixed(move)
        self._places[far.body] = link, transform @ np.linalg.inv(far.transform())

    def _pack_loops(self) -> list[Loop]:
        loops = []
        for constraint in self.model.constraints:
            if isinstance(constraint, PointConstraint):
                # OpenSim takes the points to be in the bodies' frames, whatever frames are named.
                points = zip(constraint.frames, constraint.locations, strict=True)
                frames = [Frame(f.body, (Offset(location),)) for f, location in points]
                if isinstance(constraint, LineConstraint):
                    along = Offset(constraint.locations[0], _turn_of_z(constraint.direction))
                    frames[0] = Frame(frames[0].body, (along,))
            elif isinstance(constraint, WeldConstraint):
                frames = list(constraint.frames)
            else:
                continue
            first, second = map(self.mount, frames)
            loops.append(
                Loop(
                    first=first,
                    second=second,
                    welded=isinstance(constraint, WeldConstraint),
                    slides=isinstance(constraint, LineConstraint),
                    distance=getattr(constraint, "distance", 0.0),
                )
            )
        return loops


def new_kinematics(skeleton: Skeleton) -> Kinematics:
    free, derived = len(skeleton.free), len(skeleton.derived)
    value, rate, acceleration = np.zeros((3, free + 1 + derived))
    rate[free] = 1.0  # of time
    return Kinematics(
        value=value,
        rate=rate,
        acceleration=acceleration,
        slope=np.zeros(derived),
        curvature=np.zeros(derived),
        links=[LinkState()] * len(skeleton.links),
    )


def new_constraints(skeleton: Skeleton) -> Constraints:
    rows = sum(
        6 if loop.welded else 1 if loop.distance else 3 - loop.slides for loop in skeleton.loops
    )
    free = len(skeleton.free)
    return Constraints(
        residual=np.zeros(rows),
        jacobian=np.zeros((rows, free + 1 + len(skeleton.derived))),
        target=np.zeros(rows),
        matrix=np.zeros((free, free)),
        response=np.zeros((rows, free)),
        compliance=np.zeros((rows, rows)),
        shift=np.zeros(free),
    )


def as_matrix(matrix: Floats) -> Mat3:
    return Mat3(*(Vec3(*column) for column in matrix.T.tolist()))


def _as_pose(transform: Floats) -> Pose:
    return Pose(as_matrix(transform[:3, :3]), Vec3(*transform[:3, 3].tolist()))


def _turn_of_z(axis: tuple[float, float, float]) -> tuple[float, float, float]:
    """The orientation of a frame whose z lies along `axis`."""
    x, y, z = axis
    return np.arctan2(-y, z), np.arctan2(x, np.hypot(y, z)), 0.0


def _with_z_along(axis: tuple[float, float, float]) -> Floats:
    return Offset(orientation=_turn_of_z(axis)).transform()


def _fixed(move: Move) -> Floats:
    along_z = (0.0, 0.0, move.amount.offset)
    local = Offset(translation=along_z) if move.slides else Offset(orientation=along_z)
    upright = _with_z_along(move.axis)
    return upright @ local.transform() @ upright.T


def _pack_link(seat: _Seat) -> Link:
    """The bodies that ride on a link weigh as one, by the parallel-axis theorem."""
    mass, moment, inertia = 0.0, np.zeros(3), np.zeros((3, 3))
    for body, transform in seat.riders:
        xx, yy, zz, xy, xz, yz = body.inertia
        axes, center = transform[:3, :3], (transform @ (*body.mass_center, 1.0))[:3]
        inertia += axes @ [[xx, xy, xz], [xy, yy, yz], [xz, yz, zz]] @ axes.T
        inertia += _point_inertia(body.mass, center)
        mass, moment = mass + body.mass, moment + body.mass * center
    center = moment / mass if mass else moment
    return Link(
        parent=seat.parent,
        offset=_as_pose(seat.offset),
        slides=seat.move.slides,
        drive=seat.move.amount,
        has_inertia=bool(mass or inertia.any()),
        mass=mass,
        mass_center=Vec3(*center.tolist()),
        inertia=as_matrix(inertia - _point_inertia(mass, center)),
    )


def _point_inertia(mass: float, position: Floats) -> Floats:
    return np.asarray(mass * (position @ position * np.eye(3) - np.outer(position, position)))
