from dataclasses import replace

import numpy as np
import pytest
from support.paths import limb, obstacle, string_over, with_paths

from brachia.analysis.path_jumps import path_jumps
from brachia.model.paths import Cylinder, Sphere


def jumps_of(wrap_object, pose, coordinate, span):
    """As one end of a string moves over `span`."""
    model = string_over(wrap_object)
    values = dict(zip(model.coordinate_names, pose, strict=True))

    def placed(joint):
        coordinates = [
            replace(c, default_value=values[c.name], locked=c.name != coordinate, range=span)
            for c in joint.coordinates
        ]
        return replace(joint, coordinates=tuple(coordinates))

    return path_jumps(replace(model, joints=tuple(map(placed, model.joints))))


def test_a_point_that_enters_an_obstacle():
    pose = (-0.05, 0.0, 0.0, 0.05, 0.012, 0.0)
    (jump,) = jumps_of(obstacle(Sphere(0.02)), pose, "end_x", (0.0, 0.05))
    assert (jump.path, jump.coordinate) == ("string", "end_x")
    assert jump.cause == "point end goes inside obstacle"
    assert jump.value == pytest.approx(0.016)
    arc = np.pi - np.arccos(0.4) - np.arccos(0.8)
    assert jump.size == pytest.approx(np.sqrt(0.0021) + 0.02 * arc - np.hypot(0.066, 0.012))


def test_a_path_that_slips_off_a_cylinder():
    pose = (-0.05, 0.005, 0.0, 0.05, 0.005, 0.0)
    (jump,) = jumps_of(obstacle(Cylinder(0.02, 0.02)), pose, "end_z", (0.0, 0.05))
    assert jump.cause == "it slips off obstacle"
    assert jump.size < 0


def test_a_kink_is_no_jump_but_a_forced_change_of_side_is():
    pose = (-0.05, 0.0, 0.0, 0.05, 0.0, 0.0)
    assert jumps_of(obstacle(Cylinder(0.02, 1.0)), pose, "end_y", (-0.03, 0.04)) == []
    pose = (-0.05, 0.005, 0.0, 0.05, 0.01, 0.01)
    (jump,) = jumps_of(obstacle(Sphere(0.02), "+y"), pose, "end_y", (-0.02, 0.01))
    assert jump.cause == "it changes sides on obstacle"


def test_a_conditional_point():
    model = with_paths(limb(np.random.default_rng(0), 1), lambda path: replace(path, wraps=()))
    (jump,) = path_jumps(model)
    assert (jump.coordinate, jump.cause) == ("wrist_0", "conditional point via switches on")
    assert jump.value == pytest.approx(0, abs=2e-5)
