import numpy as np
import pytest
from support.paths import Ruler, limb, obstacle, random_poses, string_over

from brachia.analysis.path_routes import path_lines
from brachia.model.paths import Ellipsoid


def test_lines_are_as_long_as_their_paths():
    rng = np.random.default_rng(0)
    model = limb(rng)
    q = random_poses(rng, model, 30)
    lines = np.array(list(path_lines(model, q, arc_vertices=40).values()))
    drawn = np.linalg.norm(np.diff(lines, axis=2), axis=3).sum(axis=2)
    assert pytest.approx(Ruler(model).lengths(q), abs=5e-5) == drawn.T


def test_an_arc_lies_on_its_ellipsoid_and_a_straight_path_repeats_its_end():
    radii = 0.03, 0.02, 0.04
    wrapped, straight = (-0.06, 0.005, 0.0, 0.06, 0.01, 0.01), (-0.06, 0.1, 0.0, 0.06, 0.1, 0.0)
    lines = path_lines(string_over(obstacle(Ellipsoid(radii))), [wrapped, straight])["string"]
    assert np.linalg.norm(lines[0, 1:-1] / radii, axis=1) == pytest.approx(1)
    assert lines[1] == pytest.approx(np.array([straight[:3], *[straight[3:]] * 9]))
