"""Faults that only the rigid bodies show, and those that cannot be mended. All are synthetic."""

from dataclasses import replace

import numpy as np
import pytest
from support.data import data_file
from support.faults import CLUSTERED, REAL_MODEL, clustered_reach, faults, torque_error
from support.ik import ARM, hidden, out_and_back, recorded

import brachia as br

SHOULDER, ELBOW, WRIST = ARM.marker_names


def with_bump(markers, name, start, duration, offset):
    positions, share = markers.positions.copy(), ((markers.time - start) / duration).clip(0, 1)
    positions[:, markers.names.index(name)] += np.outer(np.sin(np.pi * share) ** 2, offset)
    return replace(markers, positions=positions)


def frozen(markers, name, frame):
    positions, marker = markers.positions.copy(), markers.names.index(name)
    positions[frame:, marker] = positions[frame, marker]
    return replace(markers, positions=positions)


@pytest.mark.parametrize("rate", [30, 100, 250])
@pytest.mark.parametrize(("start", "duration"), [(0.0, 0.2), (0.5, 0.2), (0.6, 0.6), (1.4, 0.3)])
@pytest.mark.parametrize("name", ["a", WRIST])
def test_a_smooth_bump_in_a_cluster_is_mended(rate, start, duration, name):
    clean = clustered_reach(rate)
    fit = br.inverse_kinematics(CLUSTERED, with_bump(clean, name, start, duration, (0.03, 0.03, 0)))
    assert (faults(fit), fit.problems) == ({("strayed", name)}, ())
    assert torque_error(CLUSTERED, fit, clean) < 0.05


def test_so_is_one_within_a_fast_movement():
    clean = clustered_reach(120, duration=0.2)
    fit = br.inverse_kinematics(CLUSTERED, with_bump(clean, "b", 0.43, 0.15, (0.03, 0.03, 0)))
    assert faults(fit) == {("strayed", "b")}
    assert torque_error(CLUSTERED, fit, clean) < 0.05


@pytest.mark.parametrize("start", [0.1, 0.65, 1.25, 1.8])
def test_a_smooth_spike_of_three_frames_at_30_hz_is_mended(start):
    clean = out_and_back(30, noise=2e-4)
    faulty = with_bump(clean, WRIST, round(30 * start) / 30, 4 / 30, (0.02, 0.03, 0.02))
    fit = br.inverse_kinematics(ARM, faulty)
    assert torque_error(ARM, fit, clean) < 0.1


def test_a_long_bump_in_the_only_marker_of_a_body_leaves_its_angle_undetermined():
    faulty = with_bump(out_and_back(), WRIST, 0.6, 0.3, (0.01, 0.01, 0.01))
    (run,) = br.inverse_kinematics(ARM, faulty).undetermined
    assert (run.start, run.end) == pytest.approx((0.6, 0.9), abs=0.05)
    assert not br.inverse_kinematics(ARM, faulty, repair=False).undetermined


def test_a_bump_in_a_trunk_that_is_followed_is_not_blamed_on_the_arm():
    faulty = with_bump(out_and_back(), SHOULDER, 0.6, 0.2, (0.03, 0.03, 0.02))
    assert faults(br.inverse_kinematics(ARM, faulty)) == {("strayed", SHOULDER)}


@pytest.mark.parametrize("noise", [0, 3e-4])
@pytest.mark.parametrize("duration", [0.2, 0.8])
def test_skin_that_slides_with_the_pose_is_no_fault(noise, duration):
    time = np.arange(600) / 100
    rise = np.sin(np.pi * ((time - 2) / (2 * duration)).clip(0, 1)) ** 4
    clean = recorded(ARM, np.outer(rise, (0.9, 1.1)) + np.array([-0.2, 0.4]), time, noise)
    positions = clean.positions.copy()
    positions[:, 1] += np.outer(rise, (0.01, 0.015, 0.01))
    assert br.inverse_kinematics(ARM, replace(clean, positions=positions)).repairs == ()


def test_a_gap_that_leaves_the_torques_uncertain_is_a_problem():
    """With the elbow nearly straight, the wrist alone hardly tells the two angles apart."""
    time = np.arange(300) / 100
    q = np.column_stack([0.05 * np.sin(2 * time), 0 * time + 0.45])
    quiet, noisy = (recorded(ARM, q, time, noise) for noise in (1e-5, 5e-4))
    assert not br.inverse_kinematics(ARM, hidden(quiet, [ELBOW], slice(20, 280))).problems
    holed = hidden(noisy, [ELBOW], slice(20, 280))
    with pytest.warns(br.ResultWarning, match=f"{ELBOW} from 0.2 to 2.79 s"):
        fit = br.inverse_kinematics(ARM, holed)
    assert len(fit.problems) == 1
    assert torque_error(ARM, fit, noisy) > 0.1
    assert not br.inverse_kinematics(ARM, holed, repair=False).problems


@pytest.mark.parametrize("frame", [0, 130])
def test_a_marker_that_freezes_at_rest_is_known_by_the_noise_of_the_others(frame):
    time = np.arange(300) / 100
    elbow = 0.4 + np.sin(np.pi * (time - 1.5).clip(0, 1)) ** 2
    clean = recorded(ARM, np.column_stack([0 * time, elbow]), time, 1e-4)
    faulty = frozen(replace(clean, positions=clean.positions.round(4)), WRIST, frame)
    assert faults(br.inverse_kinematics(ARM, faulty)) == {("held", WRIST)}


def test_one_that_freezes_at_rest_without_noise_is_known_by_the_distance_that_it_loses():
    fit = br.inverse_kinematics(ARM, frozen(out_and_back(60, 0.3, noise=0), WRIST, 50))
    assert faults(fit) == {("held", WRIST)}
    assert fit.undetermined


def test_an_offset_that_ends_is_subtracted():
    clean = out_and_back(noise=1e-4)
    positions = clean.positions.copy()
    positions[60:200, 2, 1] += 0.02
    fit = br.inverse_kinematics(ARM, replace(clean, positions=positions))
    assert np.abs(fit.markers.positions - clean.positions).max() < 0.001


@pytest.mark.parametrize("name", ["aa", "ai"])
def test_a_bump_in_a_real_scapula_is_mended(name):
    model = br.load_model(data_file(REAL_MODEL))
    clean = br.read_markers(data_file("shoulder/ExperimentalData/Markers/FLX01.trc"))
    fit = br.inverse_kinematics(model, with_bump(clean, name, 2, 0.3, (0.02, 0.02, 0.02)))
    assert (faults(fit), fit.problems) == ({("strayed", name)}, ())
    assert torque_error(model, fit, clean) < 0.01


def test_a_spike_in_a_thorax_that_never_moves_does_not_make_the_rest_of_its_track_held():
    model = br.load_model(data_file(REAL_MODEL))
    clean = br.read_markers(data_file("shoulder/ExperimentalData/Markers/SHRUG01.trc"))
    positions = clean.positions.copy()
    positions[-1, clean.names.index("centijc7")] += 0.03
    fit = br.inverse_kinematics(model, replace(clean, positions=positions))
    assert [(each.fault, each.frames) for each in fit.repairs] == [("spike", 1)]
