"""Whole paths, with every kind of point and several wraps each."""

from dataclasses import replace

import numpy as np
import pytest
from support.paths import Ruler, limb, random_poses, with_paths

import brachia as br
from brachia.analysis.path_routes import path_routes
from brachia.errors import InputError
from brachia.model.functions import MultivariatePolynomial, Polynomial
from brachia.model.paths import ConditionalPathPoint, FunctionPath, GeometryPath, PathWrap


@pytest.fixture
def rng():
    return np.random.default_rng(0)


def test_slopes_are_those_of_the_lengths(rng):
    model = limb(rng)
    ruler, q = Ruler(model), random_poses(rng, model, 200)
    assert set(np.unique(path_routes(model, q)["path_0"].part)) >= set(range(10))
    for direction in np.eye(5):
        assert ruler.slope_errors(q, direction).max() < 1e-6


def test_lengths_depend_on_the_pose_alone(rng):
    model = limb(rng)
    ruler, q = Ruler(model), random_poses(rng, model, 200)
    assert np.array_equal(ruler.lengths(q), ruler.lengths(q[::-1])[::-1])


def test_cutting_paths_into_segments_changes_nothing(rng):
    for model in limb(rng), br.load_model("arm"):
        q = random_poses(rng, model, 200)
        assert Ruler(model).lengths(q) == pytest.approx(Ruler(model, whole=True).lengths(q))


def test_the_triceps_share_their_segment_over_the_elbow():
    segments = Ruler(br.load_model("arm")).paths.segments
    assert max(len(segment.paths) for segment in segments) == 3


def test_tables_match_the_exact_paths_at_kinks_and_beyond_a_turn(rng):
    model = br.load_model("arm")
    exact, tabulated = Ruler(model), Ruler(model, tabulated=True)
    assert all(np.isfinite(each.table).mean() > 0.9 for each in tabulated.paths.segments)
    q = rng.uniform(-3.5, 3.5, (20_000, 2))
    for direction in np.eye(2):
        lengths, slopes = np.subtract(exact.measure(q, direction), tabulated.measure(q, direction))
        assert abs(lengths).max() < 2e-9
        assert abs(slopes).max() < 1e-6


def test_tables_of_paths_without_wraps_are_all_but_exact(rng):
    model, q = br.load_model("arm").without_wraps(), rng.uniform(-1.5, 2.5, (5_000, 2))
    exact, tabulated = (Ruler(model, tabulated=flag).measure(q, (1, 1)) for flag in (False, True))
    assert abs(np.subtract(exact, tabulated)).max() < 1e-10


def test_an_inactive_wrap_object_is_ignored(rng):
    model = limb(rng)
    idle = tuple(replace(each, active=False) for each in model.wrap_objects)
    bare, q = with_paths(model, lambda path: replace(path, wraps=())), random_poses(rng, model, 20)
    assert Ruler(replace(model, wrap_objects=idle)).lengths(q) == pytest.approx(
        Ruler(bare).lengths(q)
    )


def test_an_unknown_wrap_object_is_named(rng):
    with pytest.raises(InputError, match="nowhere"):
        Ruler(with_paths(limb(rng), lambda path: replace(path, wraps=(PathWrap("nowhere"),))))


@pytest.mark.parametrize(
    ("path", "formula"),
    [
        (FunctionPath(("elbow_0",), Polynomial((0.1, 0.0, 0.3))), lambda x, y: 0.1 * x**2 + 0.3),
        (
            FunctionPath(("elbow_0", "wrist_0"), MultivariatePolynomial((1, 2, 3, 4, 5, 6), 2, 2)),
            lambda x, y: 1 + 2 * y + 3 * y**2 + 4 * x + 5 * x * y + 6 * x**2,
        ),
    ],
)
def test_a_function_path_follows_its_formula(rng, path, formula):
    model = with_paths(limb(rng, 1), lambda _: path)
    ruler, q = Ruler(model), random_poses(rng, model, 10)
    assert ruler.lengths(q)[:, 0] == pytest.approx(formula(q[:, 2], q[:, 3]))
    assert ruler.slope_errors(q, rng.normal(size=5)).max() < 1e-7


def test_a_pose_that_is_not_finite_gives_no_length(rng):
    assert np.isnan(Ruler(limb(rng)).lengths([[np.nan] * 5, [np.inf] * 5])).all()


def test_a_conditional_point_s_range_can_be_open_below(arm):
    bra = arm.muscles[-1]
    origin, insertion = bra.path.points

    def lengths(low):
        via = ConditionalPathPoint("via", origin.frame, (0.04, -0.2, 0), "r_elbow_flex", (low, 0.8))
        path = GeometryPath((origin, via, insertion))
        return Ruler(replace(arm, forces=(replace(bra, path=path),))).lengths([[0, 0.5], [0, 1]])

    np.testing.assert_allclose(lengths(-np.inf), lengths(-9.0))


def test_a_line_that_turns_end_on_to_a_side_makes_no_spike_of_moment_arm(arm):
    shoulder = np.radians(np.arange(-90, -80, 0.05))
    poses = np.column_stack([shoulder, 0 * shoulder])
    motion = br.Table(np.arange(len(poses)), arm.coordinate_names, poses)
    biceps = br.muscle_geometry(arm, motion).moment_arms["r_shoulder_elev"]["BIClong"]
    assert biceps == pytest.approx(0.017, abs=0.003)
