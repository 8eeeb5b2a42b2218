import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from support.ik import ARM, TIME, figure, gesture, hidden, recorded, with_coordinates

import brachia as br
from brachia.analysis.markers.solver import Solver

FIGURE = figure()
CLAMPED = with_coordinates(FIGURE, clamped=True)
arm_poses = st.tuples(
    st.floats(-1.5, 2.2), st.floats(0.2, 2.9), st.floats(-1.5, 1.5), st.floats(0.1, 2.4)
)


@given(st.sampled_from([FIGURE, CLAMPED]), arm_poses, arm_poses)
def test_a_trial_may_start_in_any_pose(model, first, last):
    q = gesture(first, last)
    assert br.inverse_kinematics(model, recorded(model, q)).motion.values == pytest.approx(
        q, abs=1e-3
    )


@given(st.sampled_from([FIGURE, CLAMPED]), arm_poses, arm_poses)
def test_the_arm_may_come_back_from_a_gap_in_any_pose(model, before, after):
    q = np.where(TIME[:, None] < 0.5, gesture(before, before), gesture(after, after))
    markers = hidden(recorded(model, q), ["lateral", "biceps", "wrist"], slice(40, 60))
    q[40:60, 6:] = np.nan
    fitted = br.inverse_kinematics(model, markers).motion.values
    assert fitted == pytest.approx(q, abs=1e-3, nan_ok=True)


@pytest.mark.parametrize("plane", [-1.4, 0.0, 1.0, 2.2])
@pytest.mark.parametrize("model", [FIGURE, CLAMPED])
def test_an_arm_that_starts_in_gimbal_lock_rises_within_its_ranges(model, plane):
    q = gesture((plane, 0, -plane / 2, 0.5), (plane, 2, -plane / 2, 0.5))
    fit = br.inverse_kinematics(model, recorded(model, q, noise=3e-4))
    assert fit.motion.values[20:] == pytest.approx(q[20:], abs=0.05)


def test_a_pass_through_gimbal_lock_does_not_flip():
    model = with_coordinates(FIGURE, ["elevation"], range=(-1.0, 3.1))
    q = gesture((0.5, 0.8, 0.2, 1), (0.5, -0.8, 0.2, 1))
    fitted = br.inverse_kinematics(model, recorded(model, q)).motion.values
    assert fitted == pytest.approx(q, abs=0.02)


def test_an_angle_that_follows_the_noise_is_not_searched_at_every_frame(monkeypatch):
    searches, search = [], Solver.search
    monkeypatch.setattr(Solver, "search", lambda *given: searches.append(1) or search(*given))
    hanging = recorded(FIGURE, gesture((0, 0, 0, 1), (0, 0, 0, 1)), noise=0.003)
    fit = br.inverse_kinematics(FIGURE, hanging, place=False)
    assert (np.abs(np.diff(fit.motion["plane"])) > 1).sum() > 15
    assert len(searches) < 10
    assert fit.rms_error < 0.004


def test_an_elbow_seen_only_by_the_wrist_does_not_stay_bent_backwards():
    q = np.column_stack([0.3 + 0 * TIME, 3 * np.abs(TIME - 0.4) - 0.1])
    markers = hidden(recorded(ARM, q, noise=2e-4), ["r_humerus_epicondyle"], slice(10, 90))
    assert br.inverse_kinematics(ARM, markers).motion.values[55:] == pytest.approx(q[55:], abs=0.02)


@pytest.mark.parametrize("limits", [{}, {"clamped": True, "range": (-np.pi, np.pi)}])
def test_angles_run_on_through_whole_turns(limits):
    model = with_coordinates(ARM, ["r_shoulder_elev"], **limits)
    q = np.column_stack([14 * TIME, 1 + 0 * TIME])
    assert br.inverse_kinematics(model, recorded(model, q)).motion.values == pytest.approx(
        q, abs=1e-5
    )


def test_an_arm_that_goes_round_past_one_limit_is_found_at_the_other():
    model = with_coordinates(ARM, ["r_shoulder_elev"], clamped=True, range=(-3.0, 3.0))
    q = np.column_stack([2 + 3 * TIME, 1 + 0 * TIME])
    fit = br.inverse_kinematics(model, recorded(ARM, q), place=False)
    assert fit.motion.values[44:] == pytest.approx(q[44:] - (2 * np.pi, 0), abs=1e-5)
    assert "leap between frames" in fit.notes[-1]
