"""Joint reactions: the force and moment that pass through a joint.

Each joint is cut, which gives it six more coordinates. Inverse dynamics of the cut model, moving as
the whole one does, gives the forces that hold those still. So every kind of force counts as it
does in a simulation.
"""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from typing import Literal, NamedTuple

import numpy as np

from brachia.analysis.motions.motion import DEFAULT_LOWPASS, Lowpass
from brachia.analysis.motions.root import root_columns, with_root_of, with_root_steadied
from brachia.analysis.plotting import Plottable
from brachia.analysis.simulation.history import History, known_history
from brachia.analysis.verdict.readiness import require_dynamics
from brachia.arguments import converts_arguments
from brachia.arrays import Floats
from brachia.engine.packing.cache import borrowed, per_model
from brachia.engine.packing.cuts import cut_system
from brachia.engine.packing.system import DEFAULT_ACCURACY, new_stepper, new_workspace, system_of
from brachia.engine.queries.motion import Rows
from brachia.engine.queries.poses import as_transforms, pack_corners
from brachia.engine.queries.reactions import CutForces, find_cut_forces
from brachia.engine.system import System
from brachia.errors import AnalysisError, InputError, listed, unknown_name
from brachia.formats.osim.files import named_frame
from brachia.formats.osim.loads import saved_loads_of, with_saved_loads
from brachia.model import Model
from brachia.model.forces import Actuator, CoordinateActuator, Force, PathActuator
from brachia.model.frames import GROUND, Frame
from brachia.model.muscles import Muscle
from brachia.progress import in_chunks
from brachia.signals.table import Table

Side = Literal["child", "parent"]
SIDES = ("child", "parent")
COMPONENTS = ("fx", "fy", "fz", "mx", "my", "mz")
_REDUNDANT = 1e-9


@dataclass(frozen=True)
class JointReactions(Plottable):
    loads: Table
    """``JOINT_fx``, ``_fy``, ``_fz`` (N) and ``_mx``, ``_my``, ``_mz`` (N·m) of each joint."""
    joints: tuple[str, ...]
    notes: tuple[str, ...] = ()
    problems: tuple[str, ...] = ()
    """Why the motion should not be trusted. Each is also raised as a `ResultWarning`."""

    def force(self, joint: str) -> Floats:
        """``[row, 3]``, in newtons."""
        return self._vectors(joint, COMPONENTS[:3])

    def moment(self, joint: str) -> Floats:
        """``[row, 3]``, in N·m, about the origin of the joint's frame on the loaded body."""
        return self._vectors(joint, COMPONENTS[3:])

    def _vectors(self, joint: str, components: Sequence[str]) -> Floats:
        if joint not in self.joints:
            raise unknown_name("joint", joint, self.joints)
        return self.loads.select([f"{joint}_{each}" for each in components]).values


@converts_arguments
def joint_reactions(
    model: Model,
    states: Table,
    excitations: Table | None = None,
    *,
    forces: Table | None = None,
    joints: str | Iterable[str] | None = None,
    frame: str = GROUND,
    on: Side = "child",
    lowpass: Lowpass = DEFAULT_LOWPASS,
    start: float | None = None,
    end: float | None = None,
    saved_loads: bool = True,
) -> JointReactions:
    """The load through each of `joints`, or through all, at the states of `track` or `simulate`.

    It acts `on` the joint's child or parent, and is given in the axes of `frame`: the ground, a
    body, an offset frame, or each joint's "child" or "parent" body. As in OpenSim, it includes what
    actuators and reserves supply at the joint's own coordinates, but not the muscles that cross it.

    In place of `excitations`, `forces` can give each muscle's and actuator's force, as
    `static_optimization` does. The `states` then need hold only the motion, which is filtered at
    `lowpass`. External loads that a run saved with the excitations or states act too, unless
    `saved_loads` is false.
    """
    loads = saved_loads_of(excitations, states) if saved_loads else None
    model, loaded = with_saved_loads(model, loads)
    model.require("paths", "actuation")
    if on not in SIDES:
        raise unknown_name("side", on, SIDES)
    if joints is None:
        joints = [joint.name for joint in model.joints]
    names = (joints,) if isinstance(joints, str) else tuple(dict.fromkeys(joints))
    model, held = with_root_of(model, states)
    if forces is not None:
        if excitations is not None:
            raise InputError("give either the excitations or the forces, and not both")
        model, excitations = with_force_controls(model), forces
    elif excitations is None and (free := _unprescribed_actuators(model)):
        raise InputError(f"the model has the actuators {listed(free)}; give the excitations too")
    known = known_history(model, states, excitations, lowpass, (start, end))
    if known.controls[:, len(model.controlled) :][:, root_columns(model)].any():
        model, held = with_root_steadied(model)
    found = reactions_along(model, known, [Wanted(name, on, frame) for name in names])
    labels = tuple(f"{name}_{each}" for name in names for each in COMPONENTS)
    notes = *loaded, *held, *known.notes
    values = found[..., :2, :].reshape(len(found), -1)
    return JointReactions(Table(known.times, labels, values, False), names, notes, known.problems)


def _unprescribed_actuators(model: Model) -> list[str]:
    prescribed = {name for each in model.controllers for name in each.actuators}
    return [f.name for f in model.forces if isinstance(f, Actuator) and f.name not in prescribed]


@per_model
def with_force_controls(model: Model) -> Model:
    """With every control standing for its muscle's or actuator's force, without bounds or lag."""

    def ideal(force: Force) -> Force:
        if isinstance(force, Muscle):
            return PathActuator(name=force.name, path=force.path)
        if isinstance(force, CoordinateActuator):
            return CoordinateActuator(name=force.name, coordinate=force.coordinate)
        if isinstance(force, Actuator):
            return replace(force, optimal_force=1.0, min_control=-np.inf, max_control=np.inf)
        return force

    return replace(model, forces=tuple(map(ideal, model.forces)), controllers=())


class Wanted(NamedTuple):
    joint: str
    on: Side
    frame: str

    def frames(self, model: Model) -> tuple[Frame, Frame, Frame]:
        """The joint's child frame, the frame that the moment is about, and that of the axes.

        A scapulothoracic joint's parent frame is the thorax's centre, far from the load. So, as in
        OpenSim, the moment on either side is about the child frame.
        """
        joint = next(each for each in model.joints if each.name == self.joint)
        sides = {"child": joint.child, "parent": joint.parent}
        about = joint.child if joint.kind == "Scapulothoracic" else sides[self.on]
        if self.frame in sides:
            return joint.child, about, Frame(sides[self.frame].body)
        return joint.child, about, named_frame(model, self.frame)


def reactions_along(model: Model, known: History, wanted: Sequence[Wanted]) -> Floats:
    """[row, wanted, (force, moment, point), 3]. The point is the one that the moment is about."""
    joints = tuple(dict.fromkeys(each.joint for each in wanted))
    cut = cut_system(model, joints, True)
    frames = [frame for each in wanted for frame in each.frames(model)]
    names = [*(body.name for body in model.bodies), GROUND]
    bodies, offsets = [names.index(f.body) for f in frames], [f.transform() for f in frames]
    cuts = [joints.index(each.joint) for each in wanted]
    signs = np.array([[[-1.0 if each.on == "parent" else 1.0]] for each in wanted])
    require_dynamics(model, known.times[0], known.times[-1])
    found = np.empty((len(known.times), len(wanted), 3, 3))
    for rows in in_chunks("Joint reactions", len(found)):
        given = Rows(known.times[rows], known.states[rows], known.controls[rows])
        wrenches, poses = _cut_wrenches(model, cut, given)
        placed = poses[bodies].reshape(len(frames), -1, 4) @ offsets
        child, about, axes = placed.reshape(len(wanted), 3, -1, 3, 4).transpose(1, 2, 0, 3, 4)
        vectors = found[rows]
        vectors[..., :2, :] = signs * wrenches[:, cuts] @ child[..., :3].mT
        vectors[..., 1, :] += np.cross(child[..., 3] - about[..., 3], vectors[..., 0, :])
        vectors[..., 2, :] = about[..., 3] - axes[..., 3]
        vectors[:] = vectors @ axes[..., :3]
    return found


def _cut_wrenches(model: Model, cut: System, rows: Rows) -> tuple[Floats, Floats]:
    """[row, cut, (force, moment), 3] on each child in its joint frame's axes.

    Also the poses [body, row, 3, 4], of which the last is the ground's.
    """
    system, (_, corners), count = system_of(model), pack_corners(model), len(rows.times)
    with (
        borrowed(new_stepper, system, DEFAULT_ACCURACY) as stepper,
        borrowed(new_workspace, cut) as work,
    ):
        found = CutForces(
            np.empty((count, cut.nv)),
            np.empty((count, system.nv)),
            np.empty((count, len(work.constraints.residual), cut.nv)),
            np.empty((count, len(corners.points), 3)),
        )
        find_cut_forces(system, stepper, cut, work, corners, rows, found)
    if (failed := ~np.isfinite(found.net).all(axis=1)).any():
        raise AnalysisError(f"the accelerations cannot be found at {rows.times[failed][0]:g} s")
    net = found.net[:, system.nv :]
    if found.jacobians.size:
        whole, cuts = np.split(found.jacobians, [system.nv], axis=2)
        net -= np.vecmat(_least_multipliers(whole, found.loops), cuts)
    ground = np.broadcast_to(np.eye(3, 4), (1, count, 3, 4))
    poses = np.concatenate([as_transforms(found.positions).swapaxes(0, 1), ground])
    return -net.reshape(count, -1, 2, 3), poses


def _least_multipliers(jacobians: Floats, forces: Floats) -> Floats:
    """Those that give the `forces`. Only redundant constraints need the slow pseudoinverse."""
    gram = jacobians @ jacobians.mT
    sizes = np.trace(gram, axis1=1, axis2=2)[:, None, None]
    if (np.linalg.det(gram / sizes.clip(_REDUNDANT)) > _REDUNDANT).all():
        return np.asarray(np.linalg.solve(gram, jacobians @ forces[..., None])[..., 0], float)
    return np.asarray(np.vecmat(forces, np.linalg.pinv(jacobians, rtol=_REDUNDANT)))
