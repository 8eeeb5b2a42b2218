from dataclasses import replace

import numpy as np
import pytest
from support.data import data_file, data_files
from support.faults import REAL_MODEL, torque_error
from support.ik import ARM, figure, gesture, hidden, out_and_back, recorded

import brachia as br
from brachia.analysis.markers.repair.repairs import Repair

SHOULDER, ELBOW, WRIST = ARM.marker_names
TRIAL = out_and_back()


def with_points(markers, name, frames, points):
    positions = markers.positions.copy()
    positions[frames, markers.names.index(name)] = points
    return replace(markers, positions=positions)


def exchanged(markers, first, second, frames):
    one, other = markers[first][frames], markers[second][frames]
    return with_points(with_points(markers, first, frames, other), second, frames, one)


def repairs_of(faulty, clean, model=ARM):
    """The repairs, once the torques are seen to be within 10% of the clean recording's peak."""
    fit = br.inverse_kinematics(model, faulty)
    found, wanted = (
        br.inverse_dynamics(model, each.motion, lowpass=6).torques.values
        for each in (fit, br.inverse_kinematics(model, clean))
    )
    assert np.abs(found - wanted).max() < 0.1 * np.abs(wanted).max()
    return fit.repairs


@pytest.mark.parametrize("rate", [30, 100, 500])
@pytest.mark.parametrize(("size", "count"), [(0.03, 1), (0.1, 3), (2.0, 2)])
def test_a_spike_is_bridged(rate, size, count):
    clean = out_and_back(rate)
    frames = np.arange(count) + round(0.7 * rate)
    faulty = with_points(clean, WRIST, frames, clean[WRIST][frames] + (0, 0, size))
    start, end = clean.time[frames[[0, -1]]]
    assert repairs_of(faulty, clean) == (Repair("spike", (WRIST,), start, end, count),)


@pytest.mark.parametrize("frames", [[0], [0, 1], [1], [3, 4], [-2], [-1]])
def test_so_is_one_at_an_end(frames):
    faulty = with_points(TRIAL, ELBOW, frames, TRIAL[ELBOW][frames] + (0.03, 0, 0))
    assert [(r.fault, r.frames) for r in repairs_of(faulty, TRIAL)] == [("spike", len(frames))]


@pytest.mark.parametrize("stand_in", [np.nan, 9.999, (0.1, 0.6, 0.3)])
@pytest.mark.parametrize("frames", [[0], [-2, -1]])
def test_frames_lost_at_an_end_that_is_in_motion_keep_their_torques(stand_in, frames):
    time = np.arange(230) / 100
    clean = recorded(ARM, np.outer(1 - np.cos(4.5 * time + 0.7), (0.2, 0.55)) - [0.3, -0.4], time)
    fit = br.inverse_kinematics(ARM, with_points(clean, WRIST, frames, stand_in))
    assert torque_error(ARM, fit, clean) < 0.05


@pytest.mark.parametrize(("rate", "count"), [(60, 5), (100, 7), (250, 21)])
@pytest.mark.parametrize("size", [0.012, 0.04])
def test_so_is_one_that_was_smoothed(rate, count, size):
    clean, frames = out_and_back(rate, noise=2e-4), np.arange(count) + round(0.7 * rate)
    bump = np.outer(np.hanning(count + 2)[1:-1], (0, size, 0))
    faulty = with_points(clean, WRIST, frames, clean[WRIST][frames] + bump)
    assert {(r.fault, *r.markers) for r in repairs_of(faulty, clean)} == {("spike", WRIST)}


def test_a_jolt_of_the_whole_arm_is_no_spike():
    positions = TRIAL.positions.copy()
    positions[70:79, 1:, 1] += 0.012 * np.hanning(11)[1:-1, None]
    assert not br.inverse_kinematics(ARM, replace(TRIAL, positions=positions)).repairs


@pytest.mark.parametrize("rate", [100, 250])
@pytest.mark.parametrize("size", [0.005, 0.015])
def test_a_burst_of_noise_is_a_gap(rate, size):
    clean, frames = out_and_back(rate, noise=3e-4), slice(round(0.6 * rate), round(0.85 * rate))
    points = np.random.default_rng(0).normal(clean[WRIST][frames], size)
    fit = br.inverse_kinematics(ARM, with_points(clean, WRIST, frames, points))
    assert "noisy" in {each.fault for each in fit.repairs}
    assert all(each.start > 0.55 and each.end < 0.9 for each in fit.repairs)
    assert np.isnan(fit.motion.values[frames, 1]).mean() > 0.8


def test_many_spikes_among_gaps_are_all_found():
    frames = np.arange(12, 260, 13)
    points = TRIAL[WRIST][frames] + np.random.default_rng(0).uniform(0.02, 0.2, (len(frames), 3))
    faulty = hidden(with_points(TRIAL, WRIST, frames, points), [WRIST], frames[::3] + 2)
    assert [each.start for each in repairs_of(faulty, TRIAL)] == TRIAL.time[frames].tolist()


@pytest.mark.parametrize("noise", [0, 5e-4])
def test_a_held_marker_is_a_gap(noise):
    clean = out_and_back(noise=noise)
    brief = with_points(clean, WRIST, slice(70, 78), clean[WRIST][69])
    assert repairs_of(brief, clean) == (Repair("held", (WRIST,), 0.7, 0.77, 8),)
    fit = br.inverse_kinematics(ARM, with_points(clean, WRIST, slice(70, None), clean[WRIST][69]))
    assert [(each.start, each.end) for each in fit.undetermined] == [(0.7, clean.time[-1])]


@pytest.mark.parametrize("code", [9999, -99999.0, 9.999, -3.697314e28])
def test_a_code_for_a_missing_value_is_a_gap_in_any_unit(code):
    faulty = with_points(TRIAL, WRIST, slice(70, 75), code)
    assert repairs_of(faulty, TRIAL) == (Repair("code", (WRIST,), 0.7, 0.74, 5),)
    mostly = with_points(TRIAL, WRIST, slice(50, None), code)
    fit = br.inverse_kinematics(ARM, replace(mostly, positions=1000 * mostly.positions, units=None))
    assert fit.undetermined[0].start == 0.5


@pytest.mark.parametrize(("rate", "size"), [(50, 0.01), (100, 0.02), (250, 0.006)])
@pytest.mark.parametrize("end", [1.0, 9.0])
def test_a_small_step_is_made_gradual(rate, size, end):
    clean = out_and_back(rate)
    frames = (clean.time >= 0.6) & (clean.time < end)
    faulty = with_points(clean, WRIST, frames, clean[WRIST][frames] + (0, size, 0))
    found = [(each.fault, each.start) for each in repairs_of(faulty, clean)]
    assert found == [("shifted", 0.6), ("shifted", 1.0)][: 1 + (end == 1.0)]


def test_a_gap_in_which_noise_would_shake_an_angle_is_undetermined():
    fits = (
        br.inverse_kinematics(ARM, hidden(out_and_back(noise=noise), [ELBOW], slice(10, 50)))
        for noise in (1e-4, 1.5e-3)
    )
    assert [bool(fit.undetermined) for fit in fits] == [False, True]


def test_a_marker_that_is_displaced_for_long_drops_out():
    faulty = with_points(TRIAL, ELBOW, slice(60, 120), TRIAL[ELBOW][60:120] + 0.03)
    assert repairs_of(faulty, TRIAL) == (Repair("displaced", (ELBOW,), 0.6, 1.19, 60),)


@pytest.mark.parametrize("frames", [slice(70, 71), slice(60, 110), slice(0, 200), slice(50, 270)])
@pytest.mark.parametrize("pair", [(ELBOW, WRIST), (SHOULDER, ELBOW)])
def test_exchanged_labels_are_put_back(pair, frames):
    fit = br.inverse_kinematics(ARM, exchanged(TRIAL, *pair, frames))
    assert np.array_equal(fit.markers.positions, TRIAL.positions)
    start, end = TRIAL.time[frames][[0, -1]]
    assert fit.repairs == (Repair("exchanged", pair, start, end, frames.stop - frames.start),)
    assert f"put back: {pair[0]} and {pair[1]}" in fit.notes[0]


@pytest.mark.filterwarnings("ignore::brachia.ResultWarning")
def test_ghosts_of_many_markers_seldom_exchange_labels_and_never_silently():
    pose, spoiled = (0.2, 0.6, -0.5, 0.4), []
    clean = recorded(figure(), gesture(pose, pose), noise=3e-4)
    for random in map(np.random.default_rng, range(6)):
        is_ghost = random.random((*clean.positions.shape[:2], 1)) < 0.06
        positions = np.where(is_ghost, random.normal(clean.positions, 0.3), clean.positions)
        fit = br.inverse_kinematics(figure(), replace(clean, positions=positions))
        if (np.abs(fit.markers.positions - clean.positions) > 0.01).any():
            spoiled.append(fit.problems)
    assert len(spoiled) <= 1
    assert all(spoiled)


def test_labels_that_change_hands_in_a_long_gap_are_put_back():
    clean = recorded(figure(), gesture((0.2, 0.6, -0.5, 0.4), (1.2, 1.5, 0.5, 1.8)), noise=3e-4)
    clean = hidden(clean, ["biceps", "wrist"], slice(30, 70))
    fit = br.inverse_kinematics(figure(), exchanged(clean, "biceps", "wrist", slice(70, None)))
    assert np.array_equal(fit.markers.positions, clean.positions, equal_nan=True)


def test_an_unusual_pose_after_a_long_gap_is_no_exchange():
    for before, after in np.random.default_rng(0).uniform(0.2, [2.2, 2.9, 1.5, 2.4], (25, 2, 4)):
        q = np.vstack([gesture(before, before)[:50], gesture(after, after)[50:]])
        clean = hidden(recorded(figure(), q), ["lateral", "biceps", "wrist"], slice(40, 60))
        fit = br.inverse_kinematics(figure(), clean)
        assert (fit.repairs, fit.max_error < 1e-4) == ((), True)


def test_a_marker_that_freezes_at_its_peak_speed_is_held_but_not_one_after_a_ramp():
    time = np.arange(60) / 50
    ramp = np.clip((time - 0.2) / 0.5, 0, 1)
    even, smooth = (
        recorded(ARM, np.column_stack([0 * time, 0.4 + rise]), time)
        for rise in (ramp, np.sin(np.pi * ramp / 2) ** 2)
    )
    frozen = with_points(smooth, WRIST, slice(25, None), smooth[WRIST][24])
    assert br.inverse_kinematics(ARM, even).repairs == ()
    assert [each.fault for each in br.inverse_kinematics(ARM, frozen).repairs] == ["held"]


def test_a_marker_that_freezes_in_its_first_frames_is_held():
    fit = br.inverse_kinematics(ARM, with_points(TRIAL, WRIST, slice(3, None), TRIAL[WRIST][2]))
    assert [(each.fault, each.start) for each in fit.repairs] == [("held", 0.03)]


def test_labels_that_are_exchanged_throughout_are_named_with_a_remedy_that_works():
    faulty = exchanged(TRIAL, ELBOW, WRIST, slice(None))
    with pytest.raises(br.InputError, match=f"give --rename {ELBOW}={WRIST},{WRIST}={ELBOW}"):
        br.inverse_kinematics(ARM, faulty)
    fit = br.inverse_kinematics(ARM, faulty, rename={ELBOW: WRIST, WRIST: ELBOW})
    assert fit.rms_error < 0.001


@pytest.mark.parametrize("rate", [30, 60, 100, 500])
@pytest.mark.parametrize("duration", [0.15, 0.3, 1.2])
@pytest.mark.parametrize(("noise", "digits"), [(0, 15), (0, 4), (1e-4, 3), (1e-3, 15)])
def test_clean_movements_and_rests_are_left_alone(rate, duration, noise, digits):
    clean = out_and_back(rate, duration, noise)
    fit = br.inverse_kinematics(ARM, replace(clean, positions=clean.positions.round(digits)))
    assert (fit.repairs, fit.factors) == ((), {})


@pytest.mark.parametrize("rate", [30, 50, 60])
def test_a_recording_that_starts_in_a_fast_movement_is_left_alone(rate):
    clean = out_and_back(rate, 0.15, 1e-4)
    for start in np.arange(0.4, 0.56, 1 / rate):
        assert br.inverse_kinematics(ARM, clean.between(start)).repairs == ()


@pytest.mark.parametrize("rate", [30, 60, 200])
def test_a_knock_is_left_alone(rate):
    time = np.arange(2 * rate) / rate
    elbow = 1 - 1.5 * np.tanh((1.007 - time).clip(min=0) / 0.4) * 0.4
    knocked = recorded(ARM, np.column_stack([0 * time, elbow]), time, 1e-4)
    assert br.inverse_kinematics(ARM, knocked).repairs == ()


@pytest.mark.parametrize("rate", [30, 60, 200])
def test_tremor_is_left_alone(rate):
    time = np.arange(2 * rate) / rate
    q = np.column_stack([0 * time, 1 + 0.06 * np.sin(2 * np.pi * (4 + 1.5 * time) * time)])
    assert br.inverse_kinematics(ARM, recorded(ARM, q, time)).repairs == ()


@pytest.mark.parametrize("trial", data_files("shoulder/ExperimentalData/Markers/*.trc"))
def test_real_trials_are_left_alone(trial):
    fit = br.inverse_kinematics(br.load_model(data_file(REAL_MODEL)), data_file(trial))
    assert (fit.repairs, fit.factors) == ((), {})


@pytest.mark.parametrize("name", ["FLX01", "ABD21"])
def test_near_labels_that_turn_a_real_arm_round_are_named(name):
    trial = br.read_markers(data_file(f"shoulder/ExperimentalData/Markers/{name}.trc"))
    faulty = exchanged(trial, "EpL", "centelbow", slice(None))
    with pytest.raises(br.InputError, match="with EpL and centelbow exchanged"):
        br.inverse_kinematics(br.load_model(data_file(REAL_MODEL)), faulty)


def test_a_smaller_subject_is_scaled_on_a_shoulder_whose_girdle_is_a_closed_loop():
    model = br.load_model(data_file("shoulder/Models/for_CMC/TSM_subject_CMC_noWeight.osim"))
    trial = br.read_markers(data_file("shoulder/ExperimentalData/Markers/FLX01.trc")).between(1, 3)
    fit = br.inverse_kinematics(model, replace(trial, positions=0.9 * trial.positions))
    assert np.array(list(fit.factors.values())) == pytest.approx(0.9, abs=0.025)
    assert fit.rms_error < br.inverse_kinematics(model, trial).rms_error


def test_a_real_shoulder_does_not_step_where_a_marker_drops_out():
    model = br.load_model(data_file(REAL_MODEL))
    clean = br.read_markers(data_file("shoulder/ExperimentalData/Markers/FLX01.trc")).between(1, 3)
    faulty = with_points(clean, "aa", slice(80, 130), clean["aa"][79])
    assert [each.fault for each in repairs_of(faulty, clean, model)] == ["held"]
    # Two markers on the thorax leave its turn to the errors of the others.
    assert br.inverse_kinematics(model, hidden(clean, ["centpxt8"], slice(80, 130))).undetermined


def test_repairs_can_be_switched_off_and_count_only_within_the_range():
    faulty = with_points(TRIAL, WRIST, 70, TRIAL[WRIST][70] + 0.05)
    for options in ({"repair": False}, {"place": False}):
        with pytest.warns(br.ResultWarning, match="does not fit the markers"):
            fit = br.inverse_kinematics(ARM, faulty, marker_limit=0.01, **options)
        assert (fit.repairs, len(fit.problems)) == ((), 1)
    assert br.inverse_kinematics(ARM, faulty, start=1.0).repairs == ()


@pytest.mark.parametrize("seed", range(4))
def test_faults_that_outlast_the_range_do_not_spoil_it(seed):
    clean = recorded(figure(), gesture((0.2, 0.6, -0.5, 0.4), (1.2, 1.5, 0.5, 1.8)), noise=3e-4)
    wild, shifted = clean.positions.copy(), clean.positions.copy()
    wild[30:] += np.random.default_rng(seed).normal(0, 0.1, wild[30:].shape)
    shifted[30:, seed + 2, 2] += 0.03
    for positions in wild, shifted:
        fit = br.inverse_kinematics(figure(), replace(clean, positions=positions), end=0.25)
        assert (fit.repairs, fit.max_error < 0.002) == ((), True)


def test_a_run_reports_its_repairs():
    faulty = with_points(TRIAL, WRIST, 70, TRIAL[WRIST][70] + 0.05).between(0.2, 0.8)
    summary = br.run_trial("arm", faulty).summary
    spike = {"fault": "spike", "markers": [WRIST], "start": 0.7, "end": 0.7, "frames": 1}
    assert summary["repairs"] == [spike | {"offset": 0}]
