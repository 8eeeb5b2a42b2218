"""The shoulder's socket, and the path of the joint's force over it."""

from collections.abc import Sequence
from dataclasses import dataclass
from math import pi

import numpy as np

from brachia.analysis.reactions import Wanted, reactions_along
from brachia.analysis.simulation.history import History
from brachia.arguments import converts_arguments
from brachia.arrays import Floats, checked_array
from brachia.engine.packing.solvers.qp import Cone
from brachia.engine.queries.poses import assembled, default_pose, marker_positions, poses_by_body
from brachia.errors import InputError, unknown_name
from brachia.model import Model
from brachia.model.changes.cuts import paths_without_lines
from brachia.model.frames import Vec3, vec3
from brachia.model.skeleton import Joint, descent

MARKERS = ("HumHead_Center", "Glenoid_Center", "Glenoid_Edge")
"""The names that the RMR solver's models give them (Belli et al. 2023)."""

_EDGES = 16
# Tracking foresees the muscles' forces, which then differ a little. So it aims within the limits.
_ANGLE_MARGIN, _FORCE_MARGIN = 0.93, 0.985
_UNLOADED = 10.0  # N; a smaller force has no direction worth the name
_MOST_OUTSIDE = 0.05  # of the frames


@dataclass(frozen=True)
class Glenoid:
    """A cone about `axis`, which points from the humeral head into the socket.

    `angle` (rad) lies between the axis and the cone's side. The axis is given in `body`, by default
    the scapula. `joint` is by default the one that the humerus hangs from.
    """

    axis: Vec3
    angle: float
    body: str | None = None
    joint: str | None = None

    def __post_init__(self) -> None:
        axis = checked_array("glenoid's axis", self.axis, (1, 3))[0]
        if not (axis.any() and 0 < self.angle < pi / 2):
            raise InputError("a glenoid needs an axis, and an angle between 0° and 90°")
        object.__setattr__(self, "axis", vec3(axis / np.linalg.norm(axis)))

    @classmethod
    @converts_arguments
    def from_markers(
        cls, model: Model, markers: Sequence[str] = MARKERS, joint: str | None = None
    ) -> "Glenoid":
        """From three of the model's markers: the head's centre, and the socket's centre and rim."""
        if len(markers) != 3:
            raise InputError("a glenoid takes three markers: the head, its centre and its rim")
        if unknown := [name for name in markers if name not in model.marker_names]:
            raise unknown_name("marker", unknown[0], model.marker_names)
        chosen = [model.marker_names.index(name) for name in markers]
        q = assembled(model, default_pose(model))
        head, center, rim = marker_positions(model, q)[chosen]
        body = model.markers[chosen[1]].frame.body
        axis, side = center - head, rim - head
        angle = np.arctan2(np.linalg.norm(np.cross(axis, side)), axis @ side)
        return cls(vec3(axis @ poses_by_body(model, q)[body][:, :3]), float(angle), body, joint)


def marked_glenoid(model: Model) -> Glenoid | None:
    """That of a model which has the usual `MARKERS`, in any letter case."""
    names = {name.casefold(): name for name in model.marker_names}
    if all(each.casefold() in names for each in MARKERS) and has_shoulder_force(model):
        return Glenoid.from_markers(model, [names[each.casefold()] for each in MARKERS])
    return None


def has_shoulder_force(model: Model) -> bool:
    return len(_humeral_joints(model)) == 1 and not paths_without_lines(model)


def _humeral_joints(model: Model) -> list[Joint]:
    """Those whose child is a humerus, and not a massless link on the way to one."""
    humeri = {b.name for b in model.bodies if "humer" in b.name.casefold() and b.mass > 1e-3}
    return [j for j in model.joints if j.child.body in humeri and j.parent.body not in humeri]


@dataclass(frozen=True)
class Shoulder:
    """The limits on the glenohumeral force. Either may be absent."""

    joint: str
    body: str
    glenoid: Glenoid | None
    max_force: float

    def axes(self) -> Floats:
        """Rows: across the socket, up it (nearest the body's y), and into it."""
        inward = np.array(self.glenoid.axis if self.glenoid else (0.0, 0.0, 1.0))
        across = np.cross((0.0, 1.0, 0.0) if abs(inward[1]) < 0.9 else (1.0, 0.0, 0.0), inward)
        across /= np.linalg.norm(across)
        return np.array([across, np.cross(inward, across), inward])

    def cone(self) -> Cone:
        """Without a glenoid the edges point every way, and only the bound is left."""
        tilts = [_ANGLE_MARGIN * self.glenoid.angle] if self.glenoid else np.arange(1, 6) * pi / 6
        tilt, turn = np.meshgrid(tilts, np.arange(_EDGES) * 2 * pi / _EDGES)
        rings = [np.sin(tilt) * np.cos(turn), np.sin(tilt) * np.sin(turn), np.cos(tilt)]
        poles = [(0, 0, 1)] if self.glenoid else [(0, 0, 1), (0, 0, -1)]
        edges = np.vstack([np.reshape(rings, (3, -1)).T, poles])
        return Cone(self.joint, self.body, -edges @ self.axes(), _FORCE_MARGIN * self.max_force)


def shoulder_of(model: Model, glenoid: Glenoid | None, max_force: float) -> Shoulder:
    joints = {joint.name: joint for joint in model.joints}
    if glenoid and glenoid.joint:
        if glenoid.joint not in joints:
            raise unknown_name("joint", glenoid.joint, joints)
        joint = joints[glenoid.joint]
    elif len(found := _humeral_joints(model)) == 1:
        joint = found[0]
    else:
        raise InputError(f"{model.name!r} has no single humerus; name the joint (--glenoid-joint)")
    body, above = joint.parent.body, descent(model.joints)
    links = {each.name for each in model.bodies if "phant" in each.name.casefold()}
    while body in links:  # MoBL-ARMS hangs its humerus from the scapula by two phantom bodies
        body = above[body]
    return Shoulder(joint.name, (glenoid and glenoid.body) or body, glenoid, max_force)


@dataclass(frozen=True)
class ShoulderLoad:
    """The force of the humeral head on its socket."""

    limits: Shoulder
    time: Floats
    force: Floats
    """``[row]``, in newtons."""
    direction: Floats
    """``[row, 2]``: its angle from the socket's axis (rad), split into across and up."""

    @property
    def angle(self) -> Floats:
        """``[row]``: from the socket's axis (rad)."""
        return np.asarray(np.hypot(*self.direction.T))

    @property
    def outside(self) -> int:
        """How many rows point out of the socket."""
        widest = self.limits.glenoid.angle if self.limits.glenoid else pi
        return int(np.count_nonzero((self.angle > widest) & (self.force > _UNLOADED)))

    def findings(self) -> tuple[list[str], list[str]]:
        """Notes, and problems."""
        notes, limits = [], self.limits
        if self.force.max() > limits.max_force:
            notes.append(
                f"The movement itself takes up to {self.force.max():,.0f} N in {limits.joint}, "
                f"which is over the bound of {limits.max_force:,.0f} N."
            )
        if not self.outside:
            return notes, []
        outside = (
            f"The muscles cannot keep the force in {limits.joint} within the socket in "
            f"{self.outside} of {len(self.time)} rows; --no-stable does not ask them to."
        )
        is_problem = self.outside > _MOST_OUTSIDE * len(self.time)
        return (notes, [outside]) if is_problem else ([*notes, outside], [])


def shoulder_load(model: Model, limits: Shoulder, known: History) -> ShoulderLoad:
    wanted = Wanted(limits.joint, "parent", limits.body)
    force = reactions_along(model, known, [wanted])[:, 0, 0] @ limits.axes().T
    sideways = np.hypot(force[:, 0], force[:, 1])
    angle = np.arctan2(sideways, force[:, 2])
    direction = force[:, :2] * (angle / np.maximum(sideways, 1e-12))[:, None]
    return ShoulderLoad(limits, known.times, np.linalg.norm(force, axis=1), direction)
