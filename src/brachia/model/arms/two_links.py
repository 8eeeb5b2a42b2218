"""The two-joint arms of motor-control studies. docs/building-models.md builds the first."""

from functools import cache
from math import pi, radians

from brachia.model import (
    Body,
    Coordinate,
    CoordinateActuator,
    CoordinateSpring,
    Frame,
    FunctionPath,
    Joint,
    Marker,
    Model,
    MultivariatePolynomial,
    Offset,
    Thelen2003Muscle,
    validate,
)
from brachia.model.forces import Force
from brachia.model.frames import ORIGIN

STIFFNESS, DAMPING = 40.0, 2.0  # N·m/rad and N·m·s/rad, of the planar arm's muscles


def _link(name: str, mass: float, center: float, inertia: float) -> Body:
    """A rod along x, with its `inertia` (kg·m²) about the mass centre."""
    return Body(name, mass, (center, 0.0, 0.0), (0.0, inertia, inertia, 0.0, 0.0, 0.0))


def _muscle(
    name: str, force: float, fiber: float, tendon: float, a0: float, s: float, e1: float, e2: float
) -> Thelen2003Muscle:
    """Its path's length is a0 + s·(shoulder − π/2) + e1·elbow + e2·elbow²."""
    length = MultivariatePolynomial((a0 - s * pi / 2, e1, e2, s, 0.0, 0.0), dimension=2, order=2)
    return Thelen2003Muscle(
        name=name,
        path=FunctionPath(("shoulder", "elbow"), length),
        max_isometric_force=force,
        optimal_fiber_length=fiber,
        tendon_slack_length=tendon,
    )


@cache
def horizontal() -> Model:
    """Two links in the x-y plane, with z up, and six Hill muscles."""
    ground, upper_arm, forearm = Frame(), Frame("upper_arm"), Frame("forearm")
    at_elbow = Frame("upper_arm", (Offset((0.309, 0.0, 0.0)),))
    shoulder = Coordinate("shoulder", radians(45), range=(0.0, radians(135)))
    elbow = Coordinate("elbow", radians(90), range=(0.0, radians(155)))
    model = Model(
        name="horizontal",
        bodies=(_link("upper_arm", 1.82, 0.135, 0.051), _link("forearm", 1.43, 0.165, 0.057)),
        joints=(
            Joint("shoulder_joint", "Pin", ground, upper_arm, (shoulder,)),
            Joint("elbow_joint", "Pin", at_elbow, forearm, (elbow,)),
        ),
        gravity=(0.0, 0.0, -9.80665),
        forces=(
            _muscle("pectoralis", 838.0, 0.134, 0.039, 0.151, -0.03, 0.0, 0.0),
            _muscle("deltoid", 1207.0, 0.140, 0.066, 0.2322, 0.03, 0.0, 0.0),
            _muscle("brachioradialis", 1422.0, 0.092, 0.172, 0.2859, 0.0, -0.014, -0.004),
            _muscle("triceps_lateral", 1549.0, 0.093, 0.187, 0.2355, 0.0, 0.025, -0.0022),
            _muscle("biceps", 414.0, 0.137, 0.204, 0.3329, -0.03, -0.016, -0.0057),
            _muscle("triceps_long", 603.0, 0.127, 0.217, 0.2989, 0.03, 0.03, -0.0032),
        ),
        markers=(
            Marker("shoulder", ground, (0.0, 0.0, 0.0)),
            Marker("elbow", upper_arm, (0.309, 0.0, 0.0)),
            Marker("hand", forearm, (0.333, 0.0, 0.0)),
        ),
        credits="The arm of Nijhof and Kouwenhoven (2000), with the muscles of Thelen (2003).",
    )
    return validate(model)


def _spring_muscles(joint: str, stiffness: float, damping: float) -> tuple[Force, ...]:
    """A pair that gives ``stiffness · (control − angle) − damping · speed``."""
    return (
        CoordinateActuator(name=f"{joint}_equilibrium", coordinate=joint, optimal_force=stiffness),
        CoordinateSpring(
            name=f"{joint}_muscles", coordinate=joint, stiffness=stiffness, viscosity=damping
        ),
    )


@cache
def planar(stiffness: float = STIFFNESS, damping: float = DAMPING) -> Model:
    """Two links in the x-y plane, with z up. Each control is a joint's equilibrium angle (rad).

    `stiffness` (N·m/rad) and `damping` (N·m·s/rad) are those of each joint's muscles.
    """
    upper_arm, forearm, elbow = Frame("upper_arm"), Frame("forearm"), (0.25, 0.0, 0.0)
    joints = ("shoulder", "elbow")
    return Model(
        name="planar",
        bodies=(  # the paper's inertias are about the joints
            _link(upper_arm.body, 0.9, 0.11, 0.065 - 0.9 * 0.11**2),
            _link(forearm.body, 1.1, 0.15, 0.1 - 1.1 * 0.15**2),
        ),
        joints=(
            Joint(
                "shoulder_joint",
                "Pin",
                Frame(),
                upper_arm,
                (Coordinate("shoulder", range=(-pi, pi)),),
            ),
            Joint(
                "elbow_joint",
                "Pin",
                Frame(upper_arm.body, (Offset(elbow),)),
                forearm,
                (Coordinate("elbow", range=(0.0, pi)),),
            ),
        ),
        gravity=(0.0, 0.0, -9.80665),
        forces=(
            *(force for joint in joints for force in _spring_muscles(joint, stiffness, damping)),
            *(
                CoordinateSpring(name=f"{q}_viscosity", coordinate=q, viscosity=0.08)
                for q in joints
            ),
        ),
        markers=(
            Marker("shoulder", Frame(), ORIGIN),
            Marker("elbow", upper_arm, elbow),
            Marker("hand", forearm, (0.35, 0.0, 0.0)),
        ),
        credits="The two-joint arm of Shadmehr (1990).",
    )
