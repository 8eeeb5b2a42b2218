"""Generated and real paths, live against OpenSim."""

from dataclasses import replace

import numpy as np
import pytest
from support.data import data_file, tutorial
from support.jumps import ours_alone, sweep, wrapped_muscles
from support.paths import OpenSimRuler, Ruler, limb, obstacle, random_poses, string_over, with_paths
from support.tolerances import EXACT, WRAPPED_LENGTH, WRAPPED_MOMENT_ARM, WRAPPED_OUTLIER

import brachia as br
from brachia.engine.queries.poses import assembled, default_pose
from brachia.model.functions import MultivariatePolynomial
from brachia.model.paths import Cylinder, Ellipsoid, FunctionPath, Sphere

MOBL = "mobl-arms/MOBL_ARMS_41.osim"
WRAPPED_MODELS = [
    "arm26-tutorial/arm26.osim",
    "shoulder/Models/for_CMC/TSM_subject_CMC_noWeight.osim",
    MOBL,
    "das3/das3.osim",
    "das4/das4_v4.osim",
    "opencap/LaiUhlrich2022.osim",
    "opensim-core/Tests/Wrapping/testGeometryPathWrapping_ShoulderWrappingWithPathSprings.osim",
]


@pytest.fixture
def rng():
    return np.random.default_rng(0)


@pytest.fixture
def theirs(tmp_path):
    def lengths(model, q):
        model.save(tmp_path / "model.osim")
        return OpenSimRuler(model, tmp_path / "model.osim").lengths(q)

    return lengths


def assert_mostly_near(errors):
    assert np.median(np.nan_to_num(errors, nan=np.inf)) < WRAPPED_LENGTH
    assert np.mean(errors < WRAPPED_OUTLIER) > 0.9


def test_moving_and_conditional_points_in_and_out_of_range(rng, theirs):
    model = with_paths(limb(rng), lambda path: replace(path, wraps=()))
    q = random_poses(rng, model, 40, share=1.5)
    q[:4, 3] = -2e-5, -0.5e-5, 1 + 0.5e-5, 1 + 2e-5  # about the ends of the conditional range
    assert Ruler(model).lengths(q) == pytest.approx(theirs(model, q), rel=EXACT)


def test_a_polynomial_path(rng, theirs):
    length = MultivariatePolynomial((1.0, *rng.uniform(-0.02, 0.02, 19).tolist()), 3, 3)
    model = with_paths(
        limb(rng, 1), lambda _: FunctionPath(("wrist_1", "elbow_0", "wrist_0"), length)
    )
    q = random_poses(rng, model, 10)
    assert Ruler(model).lengths(q) == pytest.approx(theirs(model, q), rel=EXACT)


@pytest.mark.parametrize(
    ("shape", "quadrant"),
    [
        (Sphere(0.02), "all"),
        (Sphere(0.02), "-y"),
        (Cylinder(0.02, 0.03), "all"),
        (Cylinder(0.02, 0.03), "-y"),
        (Cylinder(0.02, 0.03), "+x"),
        (Ellipsoid((0.025, 0.02, 0.03)), "all"),
    ],
    ids=str,
)
def test_one_obstacle_from_all_directions(rng, theirs, shape, quadrant):
    model = string_over(obstacle(shape, quadrant))
    q = rng.normal(0, 1, (1500, 6)) * np.tile([0.04, 0.04, 0.015], 2)
    if quadrant != "all":
        # With both ends on the wrong side the path makes a loop, on which OpenSim's helix fails.
        column = "xyz".index(quadrant[1])
        q[:, column] = np.copysign(q[:, column], float(f"{quadrant[0]}1"))
    ours, reference = Ruler(model).lengths(q)[:, 0], theirs(model, q)[:, 0]
    wrapped = np.fmax(ours, reference) > np.linalg.norm(q[:, :3] - q[:, 3:], axis=1) + 1e-9
    assert wrapped.sum() > 100
    assert_mostly_near(abs(ours - reference)[wrapped])


@pytest.mark.parametrize("kept", [(0,), (1,), (2,), (3,), (0, 2, 3)])
def test_wraps_along_a_limb(rng, theirs, kept):
    model = with_paths(limb(rng), lambda p: replace(p, wraps=tuple(p.wraps[i] for i in kept)))
    q = random_poses(rng, model, 30, share=0.5)
    assert_mostly_near(abs(Ruler(model).lengths(q) - theirs(model, q)))


def test_arm26_along_the_tutorial():
    model = br.load_model(file := tutorial("arm26.osim"))
    ours, theirs = Ruler(model), OpenSimRuler(model, file)
    for pose in np.radians([[0.0, elbow] for elbow in range(0, 91, 5)]):
        assert ours.lengths(pose)[0] == pytest.approx(theirs.enter(pose), abs=WRAPPED_LENGTH)
        for column, direction in enumerate(np.eye(2)):
            arms = [theirs.moment_arm(path, column) for path in range(6)]
            assert -ours.measure(pose, direction)[1][0] == pytest.approx(
                arms, abs=WRAPPED_MOMENT_ARM
            )


def test_arm26_triceps_meets_its_short_cylinder_at_the_same_angle():
    model = br.load_model(file := tutorial("arm26.osim"))
    q = np.radians([[shoulder, 10.0] for shoulder in range(35, 55)])
    reference = OpenSimRuler(model, file).lengths(q)[:, 0]
    assert Ruler(model).lengths(q)[:, 0] == pytest.approx(reference, abs=WRAPPED_LENGTH)


@pytest.mark.parametrize("name", WRAPPED_MODELS)
def test_real_models(rng, name):
    model = br.load_model(file := data_file(name))
    ours, q = Ruler(model), random_poses(rng, model, 30, share=0.5)
    q = assembled(model, q) if name == MOBL else q  # its shoulder girdle follows the arm
    wrapped = [bool(force.path.wraps) for force in ours.forces]
    assert_mostly_near(abs(ours.lengths(q) - OpenSimRuler(model, file).lengths(q))[:, wrapped])
    assert np.isfinite(ours.lengths(random_poses(rng, model, 2000))).all()


def test_a_line_behind_a_cylinder_is_caught_where_opensim_catches_it(rng, theirs):
    model = string_over(obstacle(Cylinder(0.008, 0.04), "+x"))
    start = rng.normal(0, 0.04, (600, 3))
    q = np.hstack([start, start + rng.normal(0, 0.015, start.shape)])
    chords = np.linalg.norm(q[:, :3] - q[:, 3:], axis=1)
    ours, reference = (
        abs(x[:, 0] - chords) > 1e-9 for x in (Ruler(model).lengths(q), theirs(model, q))
    )
    assert reference.sum() > 100
    assert np.array_equal(ours, reference)


def test_a_wrist_extensor_keeps_to_its_side_of_the_elbow():
    model = wrapped_muscles(br.load_model(file := data_file(MOBL)), ["ECRL"])
    q = np.tile(default_pose(model), (19, 1))
    q[:, model.coordinate_names.index("pro_sup")] = np.radians(np.arange(-90, 1, 5))
    elbow = np.eye(q.shape[1])[model.coordinate_names.index("elbow_flexion")]
    lengths, slopes = Ruler(model).measure(q, elbow)
    assert lengths == pytest.approx(OpenSimRuler(model, file).lengths(q), abs=WRAPPED_OUTLIER)
    assert (slopes < 0).all()  # it flexes the elbow


@pytest.mark.parametrize(
    ("name", "muscles"),
    [
        ("arm26-tutorial/arm26.osim", None),
        (MOBL, ["ECRL", "BIClong", "TMIN", "FCU", "FDSL", "PL", "EIP"]),
        ("das4/das4_v4.osim", ["FCU", "FDSL", "FDPI", "PL"]),
    ],
)
def test_opensim_jumps_wherever_these_muscles_do(name, muscles):
    model = wrapped_muscles(br.load_model(file := data_file(name)), muscles)
    assert ours_alone(model, file, sweep(model, 3)) == []


def test_the_latissimus_stays_on_its_second_cylinder_past_half_a_turn():
    model = wrapped_muscles(br.load_model(file := data_file(MOBL)), ["LAT2", "LAT3"])
    jumps = [each for each in sweep(model, 4) if each.cause == "it slips off LAT_TMAJhh"]
    assert ours_alone(model, file, jumps) == []
