"""The built-in arm in MuJoCo: the same bodies, joints and paths, with its rigid-tendon muscles.

It wraps over cylinders and spheres, one between two points. So each ellipsoid becomes the sphere
inside it, and the long triceps loses the smaller of its two obstacles at the shoulder.
"""

import mujoco
import numpy as np
from mujoco import rollout
from scipy.spatial.transform import Rotation

import brachia as br
from brachia.model.paths import Cylinder

STEP = 0.002  # s

# The obstacle, if the muscle has it, between a point on one body and the next on another.
_OBSTACLES = {"r_humerus": ("TRIlonghh", "BIClonghh"), "r_ulna_radius_hand": ("TRI",)}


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

    for obstacle in arm.wrap_objects:
        shape, offset = obstacle.shape, obstacle.offset
        round_ = not isinstance(shape, Cylinder)
        bodies[obstacle.frame.body].add_geom(
            name=obstacle.name,
            type=mujoco.mjtGeom.mjGEOM_SPHERE if round_ else mujoco.mjtGeom.mjGEOM_CYLINDER,
            size=[min(shape.radii), 0, 0] if round_ else [shape.radius, shape.length / 2, 0],
            pos=offset.translation,
            quat=Rotation.from_euler("XYZ", offset.orientation).as_quat(scalar_first=True),
            density=0,
        )
    for muscle in arm.muscles:
        tendon, body = spec.add_tendon(name=muscle.name), muscle.path.points[0].frame.body
        wraps = {wrap.wrap_object for wrap in muscle.path.wraps}
        for point in muscle.path.points:
            if point.frame.body != body:
                body = point.frame.body
                for name in wraps.intersection(_OBSTACLES[body]):
                    tendon.wrap_geom(name, "")
            bodies[body].add_site(name=point.name, pos=point.location)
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
