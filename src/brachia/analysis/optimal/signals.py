"""The mechanical quantities that costs are made of."""

from collections.abc import Iterable
from dataclasses import replace

import numpy as np

from brachia.analysis.optimal.plant import lagging_controls
from brachia.analysis.optimal.terms import Steps
from brachia.analysis.reactions import Wanted, reactions_along
from brachia.analysis.simulation.history import History
from brachia.arrays import Floats, Ints
from brachia.engine.packing.cache import borrowed, per_model
from brachia.engine.packing.system import new_workspace, pack_system, system_of
from brachia.engine.queries.hand import hand_position
from brachia.engine.queries.loads import find_net_forces
from brachia.engine.queries.poses import gradients
from brachia.engine.system import System
from brachia.errors import unknown_name
from brachia.model import Model
from brachia.model.frames import GROUND

ACTIVATION_LAG = 0.015  # s
_NUDGE = 1e-7  # rad or m


def commands_of(steps: Steps) -> Floats:
    """[row, control]: the activation that each step reaches, or else the control itself."""
    return drives_of(steps._replace(before=steps.after))


def drives_of(steps: Steps) -> Floats:
    """[row, control]: a + 0.015 s · da/dt for each activation a, or else the control itself."""
    drives, (controls, columns) = steps.controls.copy(), lagging_controls(steps.model)
    before, after = steps.before[:, columns], steps.after[:, columns]
    drives[:, controls] = (before + after) / 2 + (after - before) * (ACTIVATION_LAG / steps.dt)
    return drives


def hand_slopes(steps: Steps, columns: Ints) -> Floats:
    """[row, 3, column]: of the hand's position, with these columns of the state."""
    nudges = np.zeros((len(columns) + 1, 1, steps.after.shape[1]))
    nudges[np.arange(len(columns)), 0, columns] = _NUDGE
    q = (steps.after + nudges)[..., steps.model.layout.q]
    positions = hand_position(steps.model, q, steps.time, steps.hand)
    return np.asarray(np.moveaxis(positions[:-1] - positions[-1], 0, -1) / _NUDGE)


def speeds_by_rates(model: Model, times: Floats, q: Floats) -> Floats:
    """[row, coordinate, free]: the speeds that a unit rate of each free coordinate gives."""
    return gradients(_passive_system(model), times, np.ascontiguousarray(q)).speeds


def step_torques(steps: Steps) -> Floats:
    """[row, free]: inverse dynamics at the middle of each step, less what loops can carry."""
    model, layout, system = steps.model, steps.model.layout, _passive_system(steps.model)
    ends = np.zeros((2, len(steps.time), 2, layout.nq))
    for end, states, lead in zip(ends, (steps.before, steps.after), (steps.dt, 0.0), strict=True):
        end[:, 0], end[:, 1] = states[:, layout.q], states[:, layout.v]
        if any(each.triad >= 0 for each in system.skeleton.coordinates):
            speeds = speeds_by_rates(model, steps.time - lead, end[:, 0])[:, layout.free]
            end[:, 1, layout.free] = np.linalg.solve(speeds, end[:, 1, layout.free, None])[..., 0]
    motion = np.concatenate([ends.mean(axis=0), (ends[1] - ends[0])[:, 1:] / steps.dt], axis=1)

    times, net = steps.time - steps.dt / 2, np.empty((len(motion), system.nv))
    with borrowed(new_workspace, system) as work:
        loops = np.empty((len(motion), len(work.constraints.residual), system.nv))
        find_net_forces(system, work, times, motion, np.empty((len(motion), 0)), net, loops)
    if loops.size:
        net -= np.vecmat(np.vecmat(net, np.linalg.pinv(loops, rtol=1e-6)), loops)
    return -net


def joint_forces(steps: Steps, joints: str | Iterable[str] | None) -> Floats:
    """[row, joint and axis]: the reaction forces at the end of each step."""
    model, known = steps.model, [joint.name for joint in steps.model.joints]
    if joints is None:
        free = {model.coordinates[index] for index in model.layout.free}
        joints = [joint.name for joint in model.joints if free.intersection(joint.coordinates)]
    names = [joints] if isinstance(joints, str) else list(joints)
    for name in set(names).difference(known):
        raise unknown_name("joint", name, known)
    controls = np.pad(steps.controls, ((0, 0), (0, model.layout.nq)))
    for lag in system_of(model).forces.lags:
        controls[:, lag.control] = steps.after[:, lag.column]
    history = History(steps.time, np.ascontiguousarray(steps.after), controls, ())
    found = reactions_along(model, history, [Wanted(name, "child", GROUND) for name in names])
    return found[:, :, 0].reshape(len(found), -1)


@per_model
def _passive_system(model: Model) -> System:
    passive = tuple(force for force in model.forces if force.name not in model.control_names)
    return pack_system(replace(model, forces=passive))
