"""The analyses that report on a motion: Kinematics, Actuation, MuscleAnalysis, JointReaction."""

from dataclasses import replace

import numpy as np

import brachia as br
from brachia.analysis.geometry import lengths_and_moment_arms
from brachia.analysis.motions.motion import motion_table
from brachia.analysis.muscle_states import muscle_loads
from brachia.analysis.reactions import (
    COMPONENTS,
    SIDES,
    Wanted,
    reactions_along,
    with_force_controls,
)
from brachia.arrays import Floats
from brachia.errors import InputError, listed
from brachia.formats.osim.elements import given
from brachia.formats.osim.values import Flag, Words
from brachia.model.forces import Actuator
from brachia.model.frames import GROUND
from brachia.workflow.setups.parts import Analysis, Runner


def kinematics(analysis: Analysis) -> None:
    """Of a simulation's states."""
    model, states = analysis.movement.model, analysis.movement.states.between(*analysis.span)
    names = analysis.chosen("coordinates", "coordinate", model.coordinate_names)
    for ending, columns in (("q", model.layout.q), ("u", model.layout.v)):
        values = states.values[:, columns]
        table = motion_table(model, states.time, values).select(names)
        in_degrees = Flag("in_degrees", True).get(analysis.element)
        analysis.add(ending, table if in_degrees else replace(table, angles=frozenset()))
    analysis.job.note("not written: the accelerations of Kinematics")


def actuation(analysis: Analysis) -> None:
    """Of a simulation's states and controls."""
    model, states = analysis.movement.model, analysis.movement.states.between(*analysis.span)
    assert analysis.movement.controls is not None
    controls = analysis.movement.controls.resample(states.time)
    tensions = muscle_loads(model, analysis.movement.history(analysis.span))["force"]
    forces = controls.values.copy()
    for column, force in zip(forces.T, model.controlled, strict=False):
        if isinstance(force, Actuator):
            column *= force.optimal_force
        else:
            column[:] = tensions[:, model.muscle_names.index(force.name)]
    analysis.add("force", replace(controls, values=forces))
    analysis.job.note("not written: the speeds and powers of Actuation")


def muscle_analysis(analysis: Analysis) -> None:
    movement, model = analysis.movement, analysis.movement.model
    model.require("kinematics", "paths")
    names = analysis.chosen("muscle_list", "muscle", model.muscle_names)
    about = analysis.chosen("moment_arm_coordinate_list", "coordinate", model.coordinate_names)
    if not names:
        raise InputError(f"model {model.name!r} has no muscles to analyse")
    known = movement.history(analysis.span)
    times, count = known.times, len(model.muscles)
    lengths, arms = lengths_and_moment_arms(model, times, known.states[:, model.layout.q].copy())
    found = {"Length": lengths[:, :count]}
    if unknown := movement.unknown_fibers():
        analysis.job.note(f"not written: fibres and forces, since {unknown}")
    else:
        found |= _named_as_in_opensim(model, muscle_loads(model, known))
    for coordinate in about if Flag("compute_moments", True).get(analysis.element) else ():
        own = arms[:, :count, model.coordinate_names.index(coordinate)]
        found[f"MomentArm_{coordinate}"] = own
        if "TendonForce" in found:
            found[f"Moment_{coordinate}"] = own * found["TendonForce"]
    for ending, values in found.items():
        table = br.Table(times, model.muscle_names, values, in_degrees=False)
        analysis.add(ending, table.select(names))


def _named_as_in_opensim(model: br.Model, loads: dict[str, Floats]) -> dict[str, Floats]:
    optimal = np.array([muscle.optimal_fiber_length for muscle in model.muscles])
    fastest = optimal * [muscle.max_contraction_velocity for muscle in model.muscles]
    length, velocity, cosine = loads["fiber_length"], loads["fiber_velocity"], loads["cosine"]
    tension, angle = loads["force"], np.arccos(cosine.clip(0, 1))
    passive = loads["elastic_force"] + loads["damping_force"]
    active = tension / cosine - passive
    return {
        "FiberLength": length,
        "NormalizedFiberLength": length / optimal,
        "TendonLength": loads["length"] - length * cosine,
        "PennationAngle": angle,
        "FiberVelocity": velocity,
        "NormFiberVelocity": velocity / fastest,
        "PennationAngularVelocity": -velocity / length * np.tan(angle),
        "TendonForce": tension,
        "FiberForce": active + passive,
        "ActiveFiberForce": active,
        "PassiveFiberForce": passive,
        "ActiveFiberForceAlongTendon": active * cosine,
        "PassiveFiberForceAlongTendon": passive * cosine,
        "FiberActivePower": -(active + loads["damping_force"]) * velocity,
        "FiberPassivePower": -loads["elastic_force"] * velocity,
        "TendonPower": -tension * (loads["speed"] - velocity / cosine),
        "MuscleActuatorPower": -tension * loads["speed"],
    }


def joint_reaction(analysis: Analysis) -> None:
    movement, element = analysis.movement, analysis.element
    movement.model.require("paths", "actuation")
    if given(element, "forces_file"):
        forces = analysis.job.table(element, "forces_file")
        movement = replace(movement, model=with_force_controls(movement.model), controls=forces)
    elif unknown := movement.unknown_fibers():
        analysis.job.note(
            f"not written: joint reactions, since there is no <forces_file> and {unknown}"
        )
        return
    model, known = movement.model, movement.history(analysis.span)
    analysis.job.note(*known.notes)
    whole = {joint.name: joint for joint in model.joints}
    joints = analysis.chosen("joint_names", "joint", list(whole))
    sides = _for_each(analysis, joints, "apply_on_bodies", "child")
    frames = _for_each(analysis, joints, "express_in_frame", GROUND)
    wanted, labels = [], []
    for joint, side, path in zip(joints, sides, frames, strict=True):
        if side.lower() not in SIDES:
            raise InputError(f"<apply_on_bodies> takes child or parent, not {side!r}")
        frame = path.lower() if path.lower() in SIDES else path
        wanted.append(Wanted(joint, "child" if side.lower() == "child" else "parent", frame))
        loaded = getattr(whole[joint], wanted[-1].on)
        axes = getattr(whole[joint], frame).body if frame in SIDES else frame.rpartition("/")[2]
        components = (*COMPONENTS, "px", "py", "pz")
        labels += [f"{joint}_on_{loaded.body}_in_{axes}_{each}" for each in components]
    values = reactions_along(model, known, wanted).reshape(len(known.times), -1)
    analysis.add("ReactionLoads", br.Table(known.times, tuple(labels), values, in_degrees=False))


def _for_each(analysis: Analysis, joints: list[str], tag: str, default: str) -> list[str]:
    words = list(Words(tag, (default,)).get(analysis.element)) or [default]
    if len(words) not in (1, len(joints)):
        raise InputError(f"<{tag}> must have one entry, or one for each of {listed(joints)}")
    return words * (len(joints) // len(words))


OF_SIMULATIONS: dict[str, Runner] = {
    "Kinematics": kinematics,
    "Actuation": actuation,
    "MuscleAnalysis": muscle_analysis,
    "JointReaction": joint_reaction,
}
