import itertools
from dataclasses import replace

import numpy as np
import pytest
from support.recordings import swinging_markers

from brachia import InputError, Markers


def unit_points(up):
    return Markers([0], "abc", np.eye(3)[None], up=up)


def test_select_rename_and_between():
    markers = swinging_markers()
    part = markers.select(["m2", "m0"]).renamed({"m2": "wrist"}).between(0.1, 0.2)
    assert part.names == ("wrist", "m0")
    assert np.array_equal(part["wrist"], markers["m2"][10:21])


def test_a_rename_must_name_a_marker_and_make_no_duplicate():
    with pytest.raises(InputError, match="no marker 'm9'"):
        swinging_markers().renamed({"m9": "wrist"})
    with pytest.raises(InputError, match="repeat: m1"):
        swinging_markers().renamed({"m0": "m1"})


def test_z_up_becomes_y_up_as_in_opensim():
    markers = Markers([0], ["a"], [[[1, 2, 3]]], up="z").with_up("y")
    assert markers.up == "y"
    assert markers["a"].tolist() == [[1, 3, -2]]


@pytest.mark.parametrize(("old", "new"), list(itertools.product("xyz", repeat=2)))
def test_a_change_of_vertical_is_a_rotation_that_can_be_undone(old, new):
    turned = unit_points(old).with_up(new)
    assert np.linalg.det(turned.positions[0]) == 1
    assert turned.positions[0, "xyz".index(old), "xyz".index(new)] == 1
    assert np.array_equal(turned.with_up(old).positions[0], np.eye(3))


@pytest.mark.parametrize("up", "xyz")
def test_mirroring_changes_hands_and_keeps_heights(up):
    mirrored = unit_points(up).mirrored().positions[0]
    assert np.linalg.det(mirrored) == -1
    assert mirrored["xyz".index(up), "xyz".index(up)] == 1


def test_an_unknown_vertical_is_refused():
    with pytest.raises(InputError, match="vertical axis 'w'"):
        replace(unit_points("y"), up="w")
