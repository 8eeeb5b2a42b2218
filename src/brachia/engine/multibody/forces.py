"""Springs, ideal actuators and external loads."""

from collections.abc import Sequence
from math import sin

from brachia.engine.jit import Struct, Vector, kernel, shared_kernel
from brachia.engine.linalg.curves import Curve, evaluate_curve
from brachia.engine.linalg.spatial import Spatial, force_at, velocity_at
from brachia.engine.linalg.vectors import ZERO, Mat3, Vec3, apply, to_outer
from brachia.engine.multibody.kinematics import apply_jacobian_transpose, pose_of, position_of
from brachia.engine.multibody.skeleton import Kinematics, Mount, Scalar, Skeleton, Station
from brachia.engine.multibody.speeds import push_coordinate, speed_of
from brachia.engine.multibody.variables import value_of

NO_CONTROL = -1

Triple = tuple[Scalar, Scalar, Scalar]


class Motor(Struct):
    """A control times `gain`, on one coordinate."""

    coordinate: int
    control: int
    gain: float


class Lag(Struct):
    """An actuator whose activation follows its control: ``rate = (control − activation) / τ``."""

    control: int
    time_constant: float
    column: int
    """In a row of the model's states."""


class Prescribed(Struct):
    """Adds ``curve(t) + amplitude · sin(omega · t + phase)`` to a control."""

    control: int
    curve: Curve
    amplitude: float = 0.0
    omega: float = 0.0
    phase: float = 0.0


class Spring(Struct):
    """A spring and damper on one coordinate.

    It fades in as the coordinate goes from `rest` to ``rest + fade``. With no fade it always acts.
    """

    coordinate: int
    rest: float
    stiffness: float
    damping: float
    fade: float = 0.0


class Load(Struct):
    """A force at a point, and a torque, on one link against another."""

    onto: int
    against: int = 0
    axes: Mount
    force: Triple
    torque: Triple
    point_frame: Mount
    point: Triple
    control: int = NO_CONTROL
    """The control that multiplies both."""


class Field(Struct):
    """A force on a point that is a linear function of its velocity."""

    station: Station
    viscosity: Mat3


class Cord(Struct):
    """An ideal actuator along a path, or a spring that is slack below its resting length."""

    force_stretch: Curve
    control: int = NO_CONTROL
    gain: float = 0.0
    resting_length: float = 0.0
    dissipation: float = 0.0


class Forces(Struct):
    motors: Sequence[Motor]
    springs: Sequence[Spring]
    loads: Sequence[Load]
    fields: Sequence[Field]
    lags: Sequence[Lag]
    prescribed: Sequence[Prescribed]


@kernel
def prescribed_control(forces: Forces, control: int, time: float) -> float:
    """What the model's own controllers add to a control."""
    total = 0.0
    for each in forces.prescribed:
        if each.control == control:
            total += evaluate_curve(each.curve, time).value
            total += each.amplitude * sin(each.omega * time + each.phase)
    return total


@kernel
def spring_engagement(spring: Spring, value: float) -> float:
    """From 0 to 1, by a step with two continuous derivatives."""
    if spring.fade == 0.0:
        return 1.0
    x = min(max((value - spring.rest) / spring.fade, 0.0), 1.0)
    return x * x * x * (10.0 + x * (6.0 * x - 15.0))


@kernel
def spring_slopes(spring: Spring, value: float) -> tuple[float, float]:
    """Its stiffness, with what its fading in adds, and its damping."""
    share = spring_engagement(spring, value)
    x = (value - spring.rest) / spring.fade if 0.0 < share < 1.0 else 0.0
    return spring.stiffness * (share + 30.0 * x * (x * (1.0 - x)) ** 2), spring.damping * share


@kernel
def cord_tension(
    cord: Cord, controls: Vector, length: float, speed: float
) -> tuple[float, float, float]:
    """The tension, and its slopes with length and speed."""
    if cord.control != NO_CONTROL:
        return cord.gain * controls[cord.control], 0.0, 0.0
    stretch = length - cord.resting_length
    if stretch <= 0.0:
        return 0.0, 0.0, 0.0
    elastic, factor = evaluate_curve(cord.force_stretch, stretch), 1.0 + cord.dissipation * speed
    return elastic.value * factor, elastic.slope * factor, elastic.value * cord.dissipation


@shared_kernel
def add_forces(
    skeleton: Skeleton, kin: Kinematics, forces: Forces, controls: Vector, force: Vector
) -> None:
    """Add everything in `forces` to the `force` on each variable, for moving links."""
    for motor in forces.motors:
        push_coordinate(
            skeleton, kin, motor.coordinate, motor.gain * controls[motor.control], force
        )
    for spring in forces.springs:
        value = value_of(kin, skeleton.coordinates[spring.coordinate].value)
        speed = speed_of(skeleton, kin, spring.coordinate)
        amount = spring.stiffness * (spring.rest - value) - spring.damping * speed
        amount *= spring_engagement(spring, value)
        push_coordinate(skeleton, kin, spring.coordinate, amount, force)
    for load in forces.loads:
        wrench = load_wrench(kin, load)
        if load.control != NO_CONTROL:
            wrench *= controls[load.control]
        apply_jacobian_transpose(skeleton, kin, wrench, load.onto, load.against, force)
    for field in forces.fields:
        link, point = field.station.link, position_of(kin, field.station)
        push = apply(field.viscosity, velocity_at(kin.links[link].twist, point))
        apply_jacobian_transpose(skeleton, kin, force_at(point, push), link, 0, force)


@kernel
def _vector_of(kin: Kinematics, triple: Triple) -> Vec3:
    return Vec3(value_of(kin, triple[0]), value_of(kin, triple[1]), value_of(kin, triple[2]))


@kernel
def load_wrench(kin: Kinematics, load: Load) -> Spatial:
    axes = pose_of(kin, load.axes).rotation
    point = to_outer(pose_of(kin, load.point_frame), _vector_of(kin, load.point))
    torque = Spatial(apply(axes, _vector_of(kin, load.torque)), ZERO)
    return force_at(point, apply(axes, _vector_of(kin, load.force))) + torque
