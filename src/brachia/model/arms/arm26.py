"""The default arm, which has the parameters of arm26."""

from functools import cache

from brachia.model.frames import ORIGIN, Frame, Marker, Offset, Vec3
from brachia.model.functions import Linear
from brachia.model.model import Model
from brachia.model.muscles import Thelen2003Muscle
from brachia.model.paths import Cylinder, Ellipsoid, GeometryPath, PathPoint, PathWrap, WrapObject
from brachia.model.skeleton import Body, Coordinate, Joint, TransformAxis

_ARM_CREDITS = (
    "Parameters of arm26, by the OpenSim Development Team (Reinbolt, Seth, Habib and Hamner), "
    "adapted from a model by Kate Holzbaur: Holzbaur, Murray and Delp (2005), Ann Biomed Eng "
    "33:829. Licence: CC BY 3.0, https://creativecommons.org/licenses/by/3.0/"
)

_BASE, _HUMERUS, _FOREARM = Frame("base"), Frame("r_humerus"), Frame("r_ulna_radius_hand")

_Point = tuple[Frame, Vec3]


def _shifted(frame: Frame, translation: Vec3 = ORIGIN, orientation: Vec3 = ORIGIN) -> Frame:
    return Frame(frame.body, (Offset(translation, orientation),))


def _hinge(name: str, parent: Frame, child: Frame, angle: Coordinate, axis: Vec3) -> Joint:
    turn = TransformAxis(axis, Linear(), (angle.name,))
    return Joint(name, "Custom", parent, child, (angle,), rotations=(turn,))


def _muscle(
    name: str,
    force: float,
    fiber: float,
    tendon: float,
    pennation: float,
    points: list[_Point],
    *wraps: PathWrap,
) -> Thelen2003Muscle:
    named = (PathPoint(f"{name}-P{number}", *point) for number, point in enumerate(points, 1))
    return Thelen2003Muscle(
        name=name,
        path=GeometryPath(tuple(named), wraps),
        max_isometric_force=force,
        optimal_fiber_length=fiber,
        tendon_slack_length=tendon,
        pennation_angle=pennation,
        tendon_strain=0.033,
        active_shape=0.5,
        passive_shape=4.0,
        velocity_shape=0.3,
        max_lengthening_force=1.8,
        activation_time_constant=0.01,
        deactivation_time_constant=0.04,
    )


def _arm_muscles() -> tuple[Thelen2003Muscle, ...]:
    triceps_tendon = [
        (_HUMERUS, (-0.03184, -0.22637, -0.01217)),
        (_HUMERUS, (-0.01743, -0.26757, -0.01208)),
        (_FOREARM, (-0.0219, 0.01046, -0.00078)),
    ]
    biceps_tendon = [
        (_HUMERUS, (0.0228, -0.1754, -0.0063)),
        (_FOREARM, (0.00751, -0.04839, 0.02179)),
    ]
    triceps_long = [
        (_BASE, (-0.05365, -0.01373, 0.14723)),
        (_HUMERUS, (-0.02714, -0.11441, -0.00664)),
    ]
    lateral = [(_HUMERUS, (-0.00599, -0.12646, 0.00428)), (_HUMERUS, (-0.02344, -0.14528, 0.00928))]
    medial = [(_HUMERUS, (-0.00838, -0.13695, -0.00906)), (_HUMERUS, (-0.02601, -0.15139, -0.0108))]
    biceps_long = [
        (_BASE, (-0.039235, 0.00347, 0.14795)),
        (_BASE, (-0.028945, 0.01391, 0.15639)),
        (_HUMERUS, (0.02131, 0.01793, 0.01028)),
        (_HUMERUS, (0.02378, -0.00511, 0.01201)),
        (_HUMERUS, (0.01345, -0.02827, 0.00136)),
        (_HUMERUS, (0.01068, -0.07736, -0.00165)),
        (_HUMERUS, (0.01703, -0.12125, 0.00024)),
    ]
    short = [
        (_BASE, (0.004675, -0.01231, 0.13475)),
        (_BASE, (-0.007075, -0.04004, 0.14507)),
        (_HUMERUS, (0.01117, -0.07576, -0.01101)),
        (_HUMERUS, (0.01703, -0.12125, -0.01079)),
    ]
    brachialis = [(_HUMERUS, (0.0068, -0.1739, -0.0036)), (_FOREARM, (-0.0032, -0.0239, 0.0009))]
    elbow, head = PathWrap("TRI"), PathWrap("BIClonghh", (2, 3))
    all_three = elbow, PathWrap("TRIlonghh"), PathWrap("TRIlongglen")
    return (
        _muscle(
            "TRIlong", 798.52, 0.134, 0.143, 0.20943951, triceps_long + triceps_tendon, *all_three
        ),
        _muscle("TRIlat", 624.3, 0.1138, 0.098, 0.15707963, lateral + triceps_tendon, elbow),
        _muscle("TRImed", 624.3, 0.1138, 0.0908, 0.15707963, medial + triceps_tendon, elbow),
        _muscle("BIClong", 624.3, 0.1157, 0.2723, 0.0, biceps_long + biceps_tendon, head),
        _muscle("BICshort", 435.56, 0.1321, 0.1923, 0.0, short + biceps_tendon),
        _muscle("BRA", 987.26, 0.0858, 0.0535, 0.0, brachialis, elbow),
    )


def _arm_wrap_objects() -> tuple[WrapObject, ...]:
    glenoid = Offset((-0.043905, -0.0039, 0.1478), (1.37532, -0.294612, 2.43596))
    head_behind = Offset((-0.0078, -0.0041, -0.0014), (3.00162, -0.853466, 2.57419))
    head_above = Offset((0.0033, 0.0073, 0.0003), (-2.00434, -1.00164, 0.975465))
    trochlea = Offset((0.0028, -0.2919, -0.0069), (-0.14015, -0.00628319, 0.154985))
    return (
        WrapObject("TRIlongglen", _BASE, glenoid, Cylinder(0.003, 0.03), "+x"),
        WrapObject("TRIlonghh", _HUMERUS, head_behind, Ellipsoid((0.035, 0.02, 0.02)), "+z"),
        WrapObject("BIClonghh", _HUMERUS, head_above, Ellipsoid((0.025, 0.02, 0.02)), "-y"),
        WrapObject("TRI", _HUMERUS, trochlea, Cylinder(0.016, 0.05)),
    )


@cache
def arm() -> Model:
    """A right arm that flexes at the shoulder and elbow, with six Hill muscles: arm26."""
    shoulder = _hinge(
        "r_shoulder",
        _shifted(_BASE, (-0.017545, -0.007, 0.17)),
        _shifted(_HUMERUS),
        Coordinate("r_shoulder_elev", range=(-1.57079633, 3.14159265)),
        (-0.05889802, 0.0023, 0.99826136),
    )
    elbow = _hinge(
        "r_elbow",
        _shifted(_HUMERUS, (0.0061, -0.2904, -0.0123)),
        _shifted(_FOREARM),
        Coordinate("r_elbow_flex", range=(0.0, 2.26892803)),
        (0.04940001, 0.03660001, 0.99810825),
    )
    stand = Joint("offset", "Weld", _shifted(Frame(), (0.0, 0.8, 0.0)), _shifted(_BASE))
    return Model(
        name="arm",
        bodies=(
            Body(_BASE.body),
            Body(
                _HUMERUS.body, 1.864572, (0, -0.180496, 0), (0.01481, 0.004551, 0.013193, 0, 0, 0)
            ),
            Body(
                _FOREARM.body, 1.534315, (0, -0.181479, 0), (0.019281, 0.001571, 0.020062, 0, 0, 0)
            ),
        ),
        joints=(stand, shoulder, elbow),
        gravity=(0.0, -9.8066, 0.0),
        forces=_arm_muscles(),
        wrap_objects=_arm_wrap_objects(),
        markers=(
            Marker("r_acromion", _BASE, (-0.01256, 0.04, 0.17)),
            Marker("r_humerus_epicondyle", _HUMERUS, (0.005, -0.2904, 0.03)),
            Marker("r_radius_styloid", _FOREARM, (-0.0011, -0.23559, 0.0943)),
        ),
        credits=_ARM_CREDITS,
    )
