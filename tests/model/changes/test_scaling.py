"""Resizing a model's parts."""

from dataclasses import replace

import pytest

from brachia.model import Frame, LineConstraint
from brachia.model.changes.scaling import resized


def test_a_rail_is_stretched_with_its_body(arm):
    frames = Frame("r_humerus"), Frame("r_ulna_radius_hand")
    rail = LineConstraint("rail", frames, ((0.1, -0.2, 0.0), (0.0, -0.1, 0.0)), (1.0, 1.0, 0.0))
    (scaled,) = resized(replace(arm, constraints=(rail,)), {"r_humerus": (1, 2, 1)}).constraints
    assert scaled.locations[0] == pytest.approx((0.1, -0.4, 0.0))
    assert scaled.direction == pytest.approx((1.0, 2.0, 0.0))
