"""What fitting needs to know of a model: its markers, its limits and the shape of its tree."""

from dataclasses import dataclass
from math import inf, pi

import numpy as np

from brachia.arrays import Bools, Floats, Ints
from brachia.engine.multibody.dynamics import Dynamics, LinkLoad
from brachia.engine.multibody.gimbals import Gimbal
from brachia.engine.multibody.skeleton import Skeleton
from brachia.engine.packing.cache import per_model
from brachia.engine.packing.gimbals import find_gimbals
from brachia.engine.packing.skeleton import SkeletonBuilder, new_constraints, new_kinematics
from brachia.engine.queries.stations import Stations
from brachia.engine.solvers.ik import Fit
from brachia.model import Model
from brachia.model.skeleton import WHOLE_TURN


@dataclass(frozen=True, eq=False)
class Root:
    """A six-coordinate joint by which the whole model hangs from the ground."""

    body: str
    link: int
    turns: Ints
    slides: Ints
    """Those of its coordinates that are free."""
    pole: float
    """A value of the middle turn at which it is in gimbal lock."""


@dataclass(frozen=True, eq=False)
class Rig:
    """The arrays have an entry for each of the model's coordinates."""

    skeleton: Skeleton
    stations: Stations
    default: Floats
    is_angle: Bools
    is_periodic: Bools
    """Free, and a full turn of it leaves the pose as it was."""
    range: Floats  # [2, coordinate]
    limits: Floats  # [2, coordinate]; infinite unless clamped
    triads: Ints  # [triad, 3]; three free angles of one joint
    gimbals: list[Gimbal]
    root: Root | None


@per_model
def pack_rig(model: Model) -> Rig:
    builder = SkeletonBuilder(model)
    points = [builder.station(marker.frame, marker.location) for marker in model.markers]
    skeleton, coordinates = builder.finish(), model.coordinates
    is_periodic = np.zeros(len(coordinates), bool)
    is_periodic[skeleton.free] = _periodic_variables(skeleton)
    free = {model.coordinate_names[index]: index for index in skeleton.free}
    angles = (
        [free[each.name] for each in joint.coordinates if each.is_angle and each.name in free]
        for joint in model.joints
    )
    gimbals = find_gimbals(model, skeleton)
    poles = {skeleton.free[gimbal.middle]: gimbal.pole for gimbal in gimbals}
    return Rig(
        skeleton=skeleton,
        stations=Stations(points=points),
        default=np.array([each.default_value for each in coordinates], float),
        is_angle=np.array([each.is_angle for each in coordinates], bool),
        is_periodic=is_periodic,
        range=np.array([each.range for each in coordinates], float).reshape(-1, 2).T,
        limits=_limits(model, skeleton, is_periodic),
        triads=np.array([own[:3] for own in angles if len(own) >= 3], np.int64).reshape(-1, 3),
        gimbals=gimbals,
        root=_root(builder, free, poles),
    )


def new_fit(
    rig: Rig, markers: Ints, marker_weights: Floats, tasks: Ints, task_weights: Floats
) -> Fit:
    skeleton = rig.skeleton
    kin, constraints = new_kinematics(skeleton), new_constraints(skeleton)
    size = len(kin.value)
    lower, upper = rig.limits.take(skeleton.free, axis=1)
    stiffness, step, previous = np.zeros((3, len(skeleton.free)))
    return Fit(
        markers=markers,
        marker_weights=marker_weights,
        tasks=tasks,
        task_weights=task_weights,
        lower=lower,
        upper=upper,
        is_angle=rig.is_angle[skeleton.free].astype(np.int64),
        kin=kin,
        dyn=Dynamics(links=[LinkLoad()] * len(skeleton.links), mass=np.zeros((size, size))),
        constraints=constraints,
        pull=np.zeros(size),
        gradient=np.zeros(size),
        multipliers=np.zeros(len(constraints.residual)),
        stiffness=stiffness,
        step=step,
        previous=previous,
    )


def _periodic_variables(skeleton: Skeleton) -> Bools:
    uses = [(link.drive, not link.slides) for link in skeleton.links]
    uses += [(term, derived.is_sine) for derived in skeleton.derived for term in derived.terms]
    aperiodic = [use.variable for use, is_angle in uses if not is_angle or use.ratio % 1]
    followers = np.bincount([each.value.variable for each in skeleton.coordinates], minlength=1)
    aperiodic += np.flatnonzero(followers > 1).tolist()  # or a coupled coordinate would jump
    return ~np.isin(np.arange(len(skeleton.free)), aperiodic)


def _limits(model: Model, skeleton: Skeleton, is_periodic: Bools) -> Floats:
    """A coordinate that is coupled in proportion to a free one passes its limits on to it."""
    limits = np.tile([[-inf], [inf]], len(model.coordinates))
    for coordinate, packed in zip(model.coordinates, skeleton.coordinates, strict=True):
        variable, ratio, offset = packed.value
        if coordinate.clamped and variable < len(skeleton.free):
            low, high = sorted((end - offset) / ratio for end in coordinate.range)
            index = skeleton.free[variable]
            limits[:, index] = np.clip(limits[:, index], low, high)
    # A full turn excludes no pose, and its ends could only stop the angle or make it jump.
    limits[:, is_periodic & (limits[1] - limits[0] >= WHOLE_TURN)] = [[-inf], [inf]]
    return limits


def _root(builder: SkeletonBuilder, free: dict[str, int], poles: dict[int, float]) -> Root | None:
    model = builder.model
    ends = ((j, builder.mount(j.parent).link, builder.mount(j.child).link) for j in model.joints)
    roots = [(joint, max(links)) for joint, *links in ends if min(links) == 0 < max(links)]
    if len(roots) != 1 or len(roots[0][0].coordinates) != 6:
        return None
    joint, link = roots[0]
    own = np.array([free[each.name] for each in joint.coordinates if each.name in free], np.int64)
    turns = np.array([model.coordinates[index].is_angle for index in own], bool)
    body = joint.child.body if builder.mount(joint.child).link else joint.parent.body
    pole = next((poles[index] for index in own if index in poles), pi / 2)
    return Root(body, link, own[turns], own[~turns], pole)
