"""One muscle of every kind, on a path whose length is the coordinate of a slider."""

from dataclasses import replace

from brachia.model.frames import ORIGIN, Frame
from brachia.model.functions import SimmSpline
from brachia.model.model import Model
from brachia.model.muscles import (
    ActiveForceLengthCurve,
    DeGrooteFregly2016Muscle,
    FiberForceLengthCurve,
    ForceVelocityCurve,
    Millard2012Muscle,
    Schutte1993Muscle,
    TendonForceLengthCurve,
    Thelen2003Muscle,
)
from brachia.model.paths import GeometryPath, PathPoint
from brachia.model.skeleton import Body, Coordinate, Joint

_PATH = GeometryPath((PathPoint("a", Frame(), ORIGIN), PathPoint("b", Frame("block"), ORIGIN)))
_PLAIN = {"name": "muscle", "path": _PATH}
_PENNATE = _PLAIN | {
    "max_isometric_force": 620.0,
    "optimal_fiber_length": 0.07,
    "tendon_slack_length": 0.15,
    "pennation_angle": 0.35,
    "max_contraction_velocity": 8.0,
}
# Synthetic, with the shapes of the usual curves.
_SPLINES = {
    "tendon_curve": SimmSpline(
        (-0.002, -0.001, 0, 0.004, 0.008, 0.012, 0.02, 0.04, 1),
        (0, 0, 0, 0.04, 0.11, 0.22, 0.51, 1.26, 37),
    ),
    "active_curve": SimmSpline(
        (0, 0.4, 0.401, 0.55, 0.75, 1, 1.25, 1.6, 1.601, 5), (0, 0, 0, 0.3, 0.85, 1, 0.7, 0, 0, 0)
    ),
}

ELASTIC = {
    "thelen": Thelen2003Muscle(**_PLAIN),
    "thelen pennate": Thelen2003Muscle(
        **_PENNATE,
        tendon_strain=0.033,
        passive_strain=0.7,
        active_shape=0.5,
        passive_shape=4.0,
        velocity_shape=0.3,
        max_lengthening_force=1.8,
        velocity_extrapolation_threshold=0.9,
        max_pennation_angle=1.2,
        activation_time_constant=0.01,
    ),
    "millard": Millard2012Muscle(**_PLAIN),
    "millard pennate": Millard2012Muscle(
        **_PENNATE,
        fiber_damping=0.01,
        active_curve=ActiveForceLengthCurve(min_length=0.25, max_length=1.9, shallow_slope=0.75),
        velocity_curve=ForceVelocityCurve(
            concentric_slope_at_vmax=0.1, isometric_slope=4.0, max_eccentric_force=1.6
        ),
        passive_curve=FiberForceLengthCurve(
            strain_at_zero_force=0.1,
            strain_at_one_norm_force=0.8,
            stiffness_at_low_force=0.1,
            stiffness_at_one_norm_force=3.5,
            curviness=0.6,
        ),
        tendon_curve=TendonForceLengthCurve(strain_at_one_norm_force=0.033),
    ),
    "millard undamped": Millard2012Muscle(
        **_PENNATE,
        fiber_damping=0.0,
        active_curve=ActiveForceLengthCurve(minimum_value=0.0),
    ),
    "de groote": DeGrooteFregly2016Muscle(**_PLAIN, ignore_passive_force=True),
    "de groote pennate": DeGrooteFregly2016Muscle(
        **_PENNATE,
        fiber_damping=0.05,
        active_width_scale=1.5,
        passive_strain=0.7,
        tendon_strain=0.04,
    ),
    "schutte": Schutte1993Muscle(**_PLAIN, **_SPLINES),
    "schutte pennate": Schutte1993Muscle(
        **_PENNATE,
        **_SPLINES,
        passive_curve=SimmSpline(
            (0, 0.997, 0.998, 0.999, 1, 1.2, 1.4, 1.6, 5), (0, 0, 0, 0, 0, 0.1, 0.5, 1.5, 30)
        ),
        damping=0.05,
        time_scale=0.15,
    ),
}
RIGID = {
    name: replace(muscle, rigid_tendon=True)
    for name, muscle in ELASTIC.items()
    if name.startswith(("millard", "de groote"))
}


def on_slider(muscle):
    slider = Joint(
        "slider", "Slider", Frame(), Frame("block"), (Coordinate("x", 0.3, is_angle=False),)
    )
    return Model("slider", (Body("block", 1.0),), (slider,), forces=(replace(muscle, path=_PATH),))
