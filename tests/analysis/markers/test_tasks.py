import numpy as np
import pytest
from support.ik import ARM, REACH, TIME, recorded

import brachia as br
from brachia.model.tasks import CoordinateTask, MarkerTask

TRIAL = recorded(ARM, REACH, noise=0.001)
FROM_FILE = [CoordinateTask("r_elbow_flex", 1e3, "file")]


def fitted(**options):
    return br.inverse_kinematics(ARM, TRIAL, **options)


def test_a_heavier_marker_is_fitted_more_closely():
    heavy = fitted(weights={"R_radius_styloid": 100}).errors["r_radius_styloid"]
    assert (heavy <= fitted().errors["r_radius_styloid"]).all()


def test_only_the_proportions_of_marker_weights_matter():
    tasks = [CoordinateTask("r_elbow_flex", 0.01, "default")]
    scaled = fitted(tasks=tasks, weights=dict.fromkeys(ARM.marker_names, 50)).motion.values
    assert scaled == pytest.approx(fitted(tasks=tasks).motion.values, abs=1e-6)


def test_marker_tasks_leave_out_the_markers_that_have_none():
    fit = fitted(tasks=[MarkerTask(name, 1) for name in (*ARM.marker_names[1:], "toe")])
    assert fit.errors.names == ARM.marker_names[1:]
    assert fit.notes == ("the model has no marker for these tasks: toe",)


def test_a_task_takes_its_values_from_a_table_in_degrees():
    table = br.Table([0, 1], ["r_elbow_flex"], [[20], [100]], in_degrees=True)
    fit = fitted(tasks=FROM_FILE, coordinates=table, place=False)
    assert np.degrees(fit.motion["r_elbow_flex"]) == pytest.approx(20 + 80 * TIME, abs=0.01)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"weights": {"toe": 1}}, "no model marker 'toe'"),
        ({"weights": {"r_acromion": -1}}, "weight of r_acromion cannot be -1"),
        ({"weights": {"r_acromion": np.nan}}, "cannot be nan"),
        ({"weights": dict.fromkeys(ARM.marker_names, 0)}, "none of the model's markers has a"),
        ({"tasks": [CoordinateTask("knee", 1, 0)]}, "no coordinate 'knee'"),
        ({"tasks": FROM_FILE}, "give --coordinates"),
        ({"tasks": FROM_FILE, "coordinates": br.Table([0], ["knee"], [[0]])}, "no column for"),
        (
            {"tasks": FROM_FILE, "coordinates": br.Table([0, 0.5], ["r_elbow_flex"], [[0], [1]])},
            "choose a range within both",
        ),
    ],
)
def test_unusable_weights_and_tasks_are_refused(options, message):
    with pytest.raises(br.InputError, match=message):
        fitted(**options)
