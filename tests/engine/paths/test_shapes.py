"""Each shape against geometry: known lengths, independent solutions, and its own slope."""

import numpy as np
import pytest
from scipy.integrate import solve_ivp
from scipy.optimize import minimize
from support.paths import Ruler, obstacle, string_over

from brachia.analysis.path_routes import path_lines, path_routes
from brachia.errors import InputError
from brachia.model.paths import Cylinder, Ellipsoid, Sphere, Torus

R = 0.02
ROUND = [Sphere(R), Cylinder(R, 1.0), Ellipsoid((R, R, R))]
SHAPES = [
    Sphere(R),
    Cylinder(R, 0.05),
    Ellipsoid((0.025, 0.02, 0.02)),
    Ellipsoid((0.013, 0.02, 0.05)),
    Torus(0.004, 0.025),
    Torus(0.008, 0.012),
]


def length(shape, start, end, quadrant="all"):
    return Ruler(string_over(obstacle(shape, quadrant))).lengths([*start, *end])[0, 0]


def scattered(count):
    return np.random.default_rng(0).normal(0, 0.035, (count, 6))


def at(degrees):
    """Two radii from the z axis, so that its tangents are √3 long and touch 60° further round."""
    return 2 * R * np.cos(np.radians(degrees)), 2 * R * np.sin(np.radians(degrees)), 0.0


def around(degrees):
    return R * (2 * np.sqrt(3) + np.radians(degrees - 120))


@pytest.mark.parametrize("shape", ROUND, ids=str)
@pytest.mark.parametrize(("quadrant", "sweep"), [("all", 160), ("+y", 160), ("-y", 200)])
def test_a_path_goes_the_short_way_unless_a_side_is_asked_for(shape, quadrant, sweep):
    assert length(shape, at(10), at(170), quadrant) == pytest.approx(around(sweep), abs=1e-8)


@pytest.mark.parametrize("shape", ROUND, ids=str)
def test_a_line_through_the_centre_wraps(shape):
    for degrees in range(0, 180, 7):
        assert length(shape, at(degrees), at(degrees + 180)) == pytest.approx(around(180), abs=1e-8)


@pytest.mark.parametrize("shape", ROUND, ids=str)
def test_a_point_inside_leaves_the_path_straight(shape):
    assert length(shape, (0.9 * R, 0, 0), (-2 * R, 0, 0)) == pytest.approx(2.9 * R)


def test_a_cylinder_holds_a_line_that_would_pass_on_the_wrong_side():
    assert length(Cylinder(R, 1.0), at(-50), at(230), "+y") == pytest.approx(around(280))


def test_a_helix_unrolls_to_a_straight_line():
    end = (*at(170)[:2], 0.03)
    assert length(Cylinder(R, 1.0), at(10), end) == pytest.approx(np.hypot(around(160), 0.03))


def test_a_path_passes_the_end_of_a_cylinder():
    assert length(Cylinder(R, 0.1), (2 * R, 0, 0.06), (-2 * R, 0, 0.06)) == pytest.approx(4 * R)


@pytest.mark.parametrize("quadrant", ["all", "+x"])
@pytest.mark.parametrize("shape", SHAPES, ids=str)
def test_slopes_are_those_of_the_length(shape, quadrant):
    ruler, q = Ruler(string_over(obstacle(shape, quadrant))), scattered(2000)
    wrapped = ruler.lengths(q)[:, 0] > np.linalg.norm(q[:, :3] - q[:, 3:], axis=1) + 1e-9
    # Along a direction of 2 cm, as for a radian at that lever.
    errors = ruler.slope_errors(q[wrapped], np.full(6, 0.02 / np.sqrt(6)), step=1e-5)
    assert wrapped.sum() > 100
    assert np.mean(errors < 1e-6) > 0.995


@pytest.mark.parametrize("radii", [(0.018, 0.025, 0.035), (0.025, 0.013, 0.012)])
@pytest.mark.parametrize("offset", [0.0, 0.4, 0.7])
@pytest.mark.parametrize("slant", [0.0, 0.6, 1.0])
def test_a_line_that_crosses_to_an_ellipsoid_s_wrong_side_does_not_jump(radii, offset, slant):
    middle = np.linspace((0.6, 0, offset), (-0.6, 0, offset), 2001) * radii
    half = 0.06 * np.array([0.0, 1.0, slant])
    q = np.hstack([middle - half, middle + half])
    lengths, slopes = Ruler(string_over(obstacle(Ellipsoid(radii), "+x"))).measure(q, q[1] - q[0])
    assert np.diff(lengths[:, 0]) == pytest.approx((slopes[1:, 0] + slopes[:-1, 0]) / 2, abs=5e-5)
    assert lengths[-1, 0] > Ruler(string_over(obstacle(Ellipsoid(radii)))).lengths(q[-1]) + 1e-4


@pytest.mark.parametrize("radii", [(0.015, 0.015, 0.1), (0.013, 0.02, 0.05)])
@pytest.mark.parametrize("offset", [0.03, 0.13])
def test_a_line_that_crosses_an_ellipsoid_s_centre_pulls_no_harder_than_a_string(radii, offset):
    middle = np.linspace((0.3, 0, offset), (-0.3, 0, offset), 2001) * radii
    q = np.hstack([middle - [0.0, 0.06, 0.001], middle + np.array([0.0, 0.06, 0.001])])
    _, slopes = Ruler(string_over(obstacle(Ellipsoid(radii), "+x"))).measure(q, [1, 0, 0] * 2)
    assert slopes.max() < 0.0
    assert abs(np.diff(slopes, axis=0)).max() < 0.01


def test_a_held_path_has_its_exact_slope_beside_another_obstacle():
    held = obstacle(Ellipsoid((0.018, 0.025, 0.02)), "+x")
    model = string_over(held, obstacle(Sphere(0.012), at=(-0.009, 0.04, 0.0), name="ball"))
    rng = np.random.default_rng(0)
    q = rng.normal([-0.008, -0.06, 0.005, -0.008, 0.08, 0.005], 0.001, (100, 6))
    assert (path_routes(model, q)["string"].part[:, 3] == 1).all()
    assert Ruler(model).slope_errors(q, rng.normal(0, 0.02, 6), step=1e-5).max() < 1e-6


@pytest.mark.parametrize("radii", [(0.025, 0.02, 0.02), (0.013, 0.02, 0.05), (0.04, 0.03, 0.01)])
def test_the_arc_on_an_ellipsoid_is_a_geodesic(radii):
    route = path_routes(string_over(obstacle(Ellipsoid(radii))), scattered(150))["string"]
    a = 1 / np.square(radii)

    def geodesic(_, state):
        x, v = state[:3], state[3:]
        return [*v, *(-(a * v @ v) / (a * x @ (a * x)) * a * x)]

    wrapped = np.flatnonzero(route.part[:, 1] == 2)
    assert len(wrapped) > 8
    for pose in wrapped[:8]:
        (start, entry, end), leave = route.entry[pose], route.exit[pose, 1]
        state = [*entry, *(entry - start) / np.linalg.norm(entry - start)]
        span = 0, route.arc[pose, 1]
        final = solve_ivp(geodesic, span, state, "DOP853", rtol=1e-10, atol=1e-12).y[:, -1]
        assert final[:3] == pytest.approx(leave, abs=1e-6)
        assert final[3:] == pytest.approx((end - leave) / np.linalg.norm(end - leave), abs=1e-4)


def relaxed(line, clearance, count=30):
    """The length of a polyline pulled taut from `line`. Its chords cut corners a little."""
    along = np.r_[0, np.linalg.norm(np.diff(line, axis=0), axis=1).cumsum()]
    places = np.linspace(0, along[-1], count)
    points = np.column_stack([np.interp(places, along, axis) for axis in line.T]) / R

    def chords(inner):
        return np.diff(np.vstack([points[0], inner.reshape(-1, 3), points[-1]]), axis=0)

    found = minimize(
        lambda inner: (np.sum(chords(inner) ** 2), -2 * np.diff(chords(inner), axis=0).ravel()),
        points[1:-1].ravel(),
        jac=True,
        method="SLSQP",
        constraints={"type": "ineq", "fun": lambda inner: clearance(R * inner.reshape(-1, 3)) / R},
        options={"ftol": 1e-10, "maxiter": 300},
    )
    return R * np.linalg.norm(chords(found.x), axis=1).sum()


@pytest.mark.parametrize(
    ("pose", "shortfall"),
    [
        ((0.035, 0.0, 0.02, 0.03, 0.0, -0.03), 0.0),  # in one plane with the axis
        ((0.03, -0.015, 0.02, 0.025, 0.02, -0.025), 3e-4),
        ((0.04, 0.0, 0.004, 0.0, 0.035, -0.02), 1e-3),  # a straight cylinder fits a spiral least
        ((0.029, 0.0, 0.001, 0.0, 0.035, -0.02), 0.0),  # close beside the tube, so a geodesic
    ],
)
def test_a_path_through_a_torus_is_as_short_as_a_taut_string(pose, shortfall):
    tube, ring = 0.008, 0.02
    model = string_over(obstacle(Torus(tube, ring)))
    line = path_lines(model, [pose], arc_vertices=30)["string"][0]
    assert np.hypot(*line[np.argmin(abs(line[:, 2])), :2]) < ring
    taut = relaxed(line, lambda x: np.hypot(np.hypot(*x.T[:2]) - ring, x[:, 2]) - tube)
    assert taut - shortfall <= Ruler(model).lengths(pose)[0, 0] < taut + 1e-4


@pytest.mark.parametrize(("tube", "ring"), [(0.008, 0.02), (0.008, 0.012)])
def test_lines_that_end_beside_a_torus_s_tube_find_a_path(tube, ring):
    rng, q = np.random.default_rng(0), scattered(3000)
    angle, distance = rng.uniform(-np.pi, np.pi, len(q)), tube * rng.uniform(1, 2, len(q))
    q[:, 0], q[:, 1], q[:, 2] = ring - distance * np.cos(angle), 0, distance * np.sin(angle)
    lengths = Ruler(string_over(obstacle(Torus(tube, ring)))).lengths(q)[:, 0]
    assert (lengths >= np.linalg.norm(q[:, :3] - q[:, 3:], axis=1) - 1e-12).all()


def test_a_line_through_the_hole_stays_straight():
    assert length(Torus(0.004, 0.025), (0.01, 0, 0.03), (0.01, 0, -0.03)) == pytest.approx(0.06)


@pytest.mark.parametrize("order", [1, -1])
def test_close_obstacles_settle_on_the_taut_string(order):
    centres = np.array([[-0.016, 0.0, 0.0], [0.016, 0.003, 0.004]])
    spheres = [obstacle(Sphere(R), at=tuple(c), name=f"s{i}") for i, c in enumerate(centres)]
    model, pose = string_over(*spheres[::order]), np.array([-0.06, 0.01, 0, 0.06, 0.012, 0.01])
    assert set(path_routes(model, [pose])["string"].part[0]) == {0, 1, 2, 3}
    line = path_lines(model, [pose])["string"][0]
    taut = relaxed(line, lambda x: np.linalg.norm(x[:, None] - centres, axis=2).ravel() - R)
    assert Ruler(model).lengths(pose)[0, 0] == pytest.approx(taut, abs=5e-5)
    assert Ruler(model).slope_errors(pose, [0, 0, 0.05, 0, 0.05, 0]) < 1e-6


@pytest.mark.parametrize("shape", [Sphere(0.0), Ellipsoid((R, -R, R)), Torus(R, R)], ids=str)
def test_an_impossible_shape_is_refused_by_name(shape):
    with pytest.raises(InputError, match="'obstacle' cannot exist"):
        length(shape, at(0), at(90))
