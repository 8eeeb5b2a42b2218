"""The built-in arm in MuJoCo: the same bodies, joints and paths, with its rigid-tendon muscles.

MuJoCo cannot wrap over an ellipsoid, so only the elbow's cylinder is kept, which spares it work.
"""

import mujoco
import numpy as np
from mujoco import rollout
from scipy.spatial.transform import Rotation

import brachia as br

STEP = 0.002  # s


def build(arm: br.Model) -> mujoco.MjModel:
    spec = mujoco.MjSpec()
    spec.option.timestep, spec.option.gravity = STEP, arm.gravity
    spec.option.disableflags |= mujoco.mjtDisableBit.mjDSBL_CONTACT
    bodies = {"ground": spec.worldbody}
    for joint, body in zip(arm.joints, arm.bodies, strict=True):
        made = bodies[joint.parent.body].add_body(pos=joint.parent.transform()[:3, 3])
        bodies[body.name] = made
        if joint.coordinates:
            made.add_joint(axis=joint.rotations[0].axis)
            made.mass, made.ipos, made.inertia = body.mass, body.mass_center, body.inertia[:3]
            made.explicitinertial = True

    elbow = next(each for each in arm.wrap_objects if each.name == "TRI")
    bodies[elbow.frame.body].add_geom(
        name="elbow",
        type=mujoco.mjtGeom.mjGEOM_CYLINDER,
        size=[elbow.shape.radius, elbow.shape.length / 2, 0],
        pos=elbow.offset.translation,
        quat=Rotation.from_euler("XYZ", elbow.offset.orientation).as_quat(scalar_first=True),
    )
    for muscle in arm.muscles:
        tendon = spec.add_tendon(name=muscle.name)
        wraps = any(wrap.wrap_object == elbow.name for wrap in muscle.path.wraps)
        for point in muscle.path.points:
            bodies[point.frame.body].add_site(name=point.name, pos=point.location)
            if wraps and point is muscle.path.points[-1]:
                tendon.wrap_geom("elbow", "")
            tendon.wrap_site(point.name)
        actuator = spec.add_actuator(target=muscle.name, trntype=mujoco.mjtTrn.mjTRN_TENDON)
        actuator.set_to_muscle(
            [0.01, 0.04], 0, [0.5, 1.5], muscle.max_isometric_force, 200, 0.5, 1.6, 10, 1.3, 1.4
        )
        fibers = np.array([0.5, 1.5]) * muscle.optimal_fiber_length
        actuator.lengthrange = muscle.tendon_slack_length + fibers
    return spec.compile()


def simulate_batch(model: mujoco.MjModel, controls: np.ndarray, q: np.ndarray) -> np.ndarray:
    """In MuJoCo's own compiled loop, on one thread. `controls` has a row for each of its steps."""
    starts = np.zeros((len(q), mujoco.mj_stateSize(model, mujoco.mjtState.mjSTATE_FULLPHYSICS)))
    starts[:, 1 : 1 + model.nq] = q
    return rollout.rollout(model, mujoco.MjData(model), starts, controls)[0]
