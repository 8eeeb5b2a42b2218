"""The default filter, judged by the torques of synthetic movements with noisy angles."""

from dataclasses import replace

import numpy as np
import pytest
from support.data import data_file, data_files, tutorial
from support.faults import REAL_MODEL
from support.noisy_angles import reach, recorded, swing
from support.trials import SHOULDER

import brachia as br
from brachia.analysis.motions.motion import motion_table, smooth_motion
from brachia.formats.osim import read_ik_tasks
from brachia.formats.osim.sources import read_object


@pytest.mark.parametrize("rate", [60, 100, 250, 1000])
@pytest.mark.parametrize("duration", [0.1, 0.15, 0.25])
def test_a_fast_movement_keeps_its_peak_torques(arm, rate, duration):
    motion, true = recorded(arm, lambda time: reach(time - 0.9, duration), rate)
    found = br.inverse_dynamics(arm, motion)
    assert np.abs(found.torques.values).max(axis=0) == pytest.approx(np.abs(true).max(0), rel=0.1)
    assert f"filtered at {found.lowpass:g} Hz" in found.notes[0]
    assert not found.problems


@pytest.mark.parametrize("rate", [30, 50, 60])
@pytest.mark.parametrize(("duration", "size"), [(0.15, 0.2), (0.2, 0.35), (0.3, 1)])
def test_so_does_a_small_one_at_a_low_rate(arm, rate, duration, size):
    def share(seed):
        motion, true = recorded(arm, lambda time: size * reach(time - 0.9, duration), rate, seed)
        return np.abs(br.inverse_dynamics(arm, motion).torques.values).max(0) / np.abs(true).max(0)

    assert np.median([share(seed) for seed in range(5)], axis=0) == pytest.approx(1, abs=0.1)


def test_so_does_one_of_a_few_degrees_in_a_quiet_record(arm):
    motion, true = recorded(arm, lambda time: reach(time - 0.9, 0.15) * [0, 0.1], rate=200)
    found = br.inverse_dynamics(arm, motion).torques.values
    assert np.abs(found).max(axis=0) == pytest.approx(np.abs(true).max(0), rel=0.12)


def test_the_slow_part_of_a_record_gets_none_of_the_noise_of_a_raised_cutoff(arm):
    time = np.arange(600) / 100
    q = reach(time - 4, 0.15) + np.random.default_rng(0).normal(0.4, 0.002, (len(time), 2))
    found, usual = (
        br.inverse_dynamics(arm, motion_table(arm, time, q), lowpass=each) for each in ("auto", 6)
    )
    assert found.lowpass > 12
    assert found.torques.values[100:300] == pytest.approx(usual.torques.values[100:300], abs=0.01)


def test_a_tremor_near_a_third_of_the_sampling_rate_is_no_glitch(arm):
    motion, true = recorded(arm, lambda time: swing(time, 9, (0, 0.06)), rate=30)
    found = br.inverse_dynamics(arm, motion)
    assert not found.problems
    assert found.torques.values[:, 1].std() == pytest.approx(true[:, 1].std(), rel=0.2)


def test_fast_movements_that_fill_the_record_are_not_taken_for_its_noise(arm):
    def angles(time):
        return reach(time % 0.5, 0.2) - reach(time % 0.5 - 0.25, 0.2)

    motion, true = recorded(arm, angles)
    found = br.inverse_dynamics(arm, motion)
    assert np.abs(found.torques.values).max(axis=0) == pytest.approx(np.abs(true).max(0), rel=0.1)
    assert not found.problems


@pytest.mark.parametrize("seed", range(4))
def test_a_tremor_as_small_as_the_noise_is_kept(arm, seed):
    def angles(time):
        return swing(time, 10, (0, 0.0028))  # the wrist shakes by 0.5 mm RMS

    motion, true = recorded(arm, angles)
    points = br.marker_positions(arm, angles(motion.time) + np.array([0.2, 0.7]))
    points += np.random.default_rng(seed).normal(0, 5e-4, points.shape)
    fit = br.inverse_kinematics(arm, br.Markers(motion.time, arm.marker_names, points))
    found = br.inverse_dynamics(arm, fit.motion).torques.values
    assert found[:, 1].std() == pytest.approx(true[:, 1].std(), rel=0.2)


@pytest.mark.parametrize("rate", [60, 200, 1000])
@pytest.mark.parametrize("frequency", [5, 8, 11])
def test_a_tremor_keeps_its_swing_of_torque(arm, rate, frequency):
    motion, true = recorded(arm, lambda time: swing(time, frequency, (0, 0.02)), rate)
    found = br.inverse_dynamics(arm, motion).torques.values
    assert np.ptp(found[:, 1]) == pytest.approx(np.ptp(true[:, 1]), rel=0.2)


@pytest.mark.parametrize("rate", [30, 100, 1000])
@pytest.mark.parametrize("frames", [0, 1, 3, 10_000])
@pytest.mark.parametrize("size", [0.03, 0.3])
def test_noise_a_spike_and_a_step_are_no_real_content(arm, rate, frames, size):
    motion, _ = recorded(arm, lambda time: reach(time - 0.5, 1), rate)
    motion.values[rate : rate + frames] += size
    assert smooth_motion(arm, motion, "auto", None, None).lowpass == 6


@pytest.mark.parametrize("frequency", [1, 1.5, 2])
@pytest.mark.parametrize("phase", [0, 0.1, 0.25])
def test_nor_is_a_wide_swing(arm, frequency, phase):
    motion, _ = recorded(arm, lambda time: swing(time + phase / frequency, frequency, (0.3, 0.6)))
    assert br.inverse_dynamics(arm, motion).lowpass == 6


def test_a_long_noisy_record_finds_no_tremor_by_chance(arm):
    time = np.arange(60_000) / 100
    q = swing(time, 0.5) + np.random.default_rng(0).normal(0, 0.003, (len(time), 2))
    assert smooth_motion(arm, motion_table(arm, time, q), "auto", None, None).lowpass == 6


def test_angles_that_swing_while_the_arm_is_still_are_no_real_content():
    model, time = br.load_model(data_file("mobl-arms/MOBL_ARMS_41.osim")), np.arange(201) / 100
    q = np.tile([each.default_value for each in model.coordinates], (len(time), 1))
    plane, elevation = map(model.coordinate_names.index, ("elv_angle", "shoulder_elv"))
    q[:, [plane, model.coordinate_names.index("shoulder1_r2")]] += swing(time, 8, [0.02, -0.02])
    for angle, cutoff in (0, 6), (1, 10.5):
        q[:, elevation] = angle
        assert (
            smooth_motion(model, motion_table(model, time, q), "auto", None, None).lowpass == cutoff
        )


@pytest.mark.parametrize("name", data_files("shoulder/Results/IK_solutions/*1.mot"))
def test_real_slow_trials_are_filtered_as_usual(name):
    model, motion = br.load_model(data_file(SHOULDER)), br.read_table(data_file(name))
    smoothed = smooth_motion(model, motion, "auto", None, None)
    assert (smoothed.lowpass, smoothed.problems) == (6, ())


def test_the_ringing_of_skin_in_a_real_trial_is_no_tremor():
    model = br.load_model(data_file("shoulder/Models/for_CMC/TSM_subject_CMC_2kgWeight.osim"))
    setup = read_object(data_file("shoulder/ExperimentalData/IK_setup_files/IKSetup_2019.xml"))
    markers = data_file("shoulder/ExperimentalData/Markers/FLX21.trc")
    fit = br.inverse_kinematics(model, markers, tasks=read_ik_tasks(setup.find("IKTaskSet")))
    assert br.inverse_dynamics(model, fit.motion).lowpass == 6


def test_a_clear_tremor_is_kept_though_it_is_brief(arm):
    time = np.arange(2000) / 100
    q = swing(time, 8, (0, 0.02)) * np.exp(-((time[:, None] - 5) ** 2))
    q += np.random.default_rng(0).normal(0.5, 0.001, q.shape)
    assert smooth_motion(arm, motion_table(arm, time, q), "auto", None, None).lowpass == 10.5


def test_the_tutorial_gives_opensims_filter_its_torques():
    model = br.load_model(tutorial("arm26.osim"))
    motion = br.read_table(tutorial("arm26_InverseKinematics.mot"))
    stated = br.inverse_dynamics(model, motion, lowpass=6).torques.values
    assert br.inverse_dynamics(model, motion).torques.values == pytest.approx(stated, abs=1e-4)


@pytest.mark.parametrize(("rate", "duration", "size"), [(30, 0.1, 0.3), (60, 0.06, 1)])
def test_a_movement_too_fast_for_its_sampling_rate_is_a_problem(arm, rate, duration, size):
    motion, _ = recorded(arm, lambda time: size * reach(time - 0.9, duration), rate)
    for analysis in br.inverse_dynamics, br.static_optimization, br.track:
        with pytest.warns(br.ResultWarning):
            assert "too abruptly near 0.9" in analysis(arm, motion, start=0.8, end=1.1).problems[0]
    assert not br.inverse_dynamics(arm, motion, start=1.3).problems
    assert not br.inverse_dynamics(arm, motion, lowpass=6).problems


def test_a_range_sees_the_frames_around_it_but_not_their_faults(arm):
    motion, true = recorded(arm, lambda time: swing(time, 1) + reach(time - 1.7, 0.1))
    motion.values[:58] += 1
    found = br.inverse_dynamics(arm, motion, start=0.6, end=1.2)
    assert found.lowpass == 6
    assert found.torques.values == pytest.approx(true[60:121], abs=0.1 * np.abs(true[60:121]).max())


@pytest.mark.parametrize("lowpass", ["auto", 6, None])
def test_angles_that_wrap_are_unwrapped(arm, lowpass):
    motion, _ = recorded(arm, lambda time: swing(time, 1) + np.array([2.9, 0]))
    wrapped = replace(motion, values=(motion.values + np.pi) % (2 * np.pi) - np.pi)
    found, expected = (br.inverse_dynamics(arm, m, lowpass=lowpass) for m in (wrapped, motion))
    assert found.torques.values == pytest.approx(expected.torques.values, abs=1e-6)
    assert "unwrapped: r_shoulder_elev." in found.notes[0]


def test_rounded_times_add_no_noise_and_a_low_rate_needs_no_filter(arm):
    motion, _ = recorded(arm, lambda time: swing(time, 1), rate=96)
    rounded = smooth_motion(arm, replace(motion, time=motion.time.round(2)), "auto", None, None)
    exact = smooth_motion(arm, motion, "auto", None, None)
    assert rounded.at(motion.time) == pytest.approx(exact.at(motion.time))
    assert br.inverse_dynamics(arm, motion.resample(np.arange(20) / 10)).lowpass is None
    with pytest.raises(br.InputError, match='"auto" or None'):
        br.inverse_dynamics(arm, motion, lowpass="high")


def test_unwrapping_and_the_recounting_of_times_can_be_switched_off(arm, tmp_path):
    motion, _ = recorded(arm, lambda time: swing(time, 1) + np.array([2.9, 0]), rate=96)
    wrapped = (motion.values + np.pi) % (2 * np.pi) - np.pi
    replace(motion, time=motion.time.round(2), values=wrapped).write(tmp_path / "motion.mot")
    for repair in True, False:
        table = br.read_table(tmp_path / "motion.mot", repair=repair)
        found = br.inverse_dynamics(arm, table, lowpass=6)
        assert (np.ptp(np.diff(table.time)) < 1e-9) == repair
        assert (np.abs(found.torques.values).max() < 50) == repair


@pytest.mark.parametrize("lowpass", ["auto", 6])
@pytest.mark.parametrize("fault", ["held", "noise"])
def test_held_rows_or_lasting_noise_beside_a_range_stay_out_of_it(arm, lowpass, fault):
    clean, _ = recorded(arm, lambda time: reach(time - 0.5, 1.0))
    values, outside = clean.values.copy(), clean.time > 1.045
    noise = np.random.default_rng(0).normal(0, 0.05, values[outside].shape)
    values[outside] = values[~outside][-1] if fault == "held" else values[outside] + noise
    found, wanted = (
        br.inverse_dynamics(arm, each, start=0.3, end=1.0, lowpass=lowpass).torques.values
        for each in (replace(clean, values=values), clean)
    )
    assert np.abs(found - wanted).max() < 0.2 * np.abs(wanted).max()


def test_a_flick_out_and_back_on_a_real_shoulder_keeps_its_peak_torque():
    model = br.load_model(data_file(REAL_MODEL))
    markers = br.read_markers(data_file("shoulder/ExperimentalData/Markers/ABD02.trc"))
    motion = br.inverse_kinematics(model, markers).motion
    values, time = motion.values.copy(), motion.time
    flick = 0.2 * (reach(time - 2, 0.08) - reach(time - 2.08, 0.08))[:, 0]  # 8°
    values[:, motion.names.index("shoulder_elv")] += flick
    found, wanted = (
        br.inverse_dynamics(model, replace(motion, values=values), lowpass=each, start=1.6, end=2.5)
        for each in ("auto", 24)
    )
    peaks = [np.abs(each.torques["shoulder_elv_moment"]).max() for each in (found, wanted)]
    assert peaks[0] == pytest.approx(peaks[1], rel=0.1)


@pytest.mark.parametrize("rate", [30, 100, 1000])
@pytest.mark.parametrize(("sway", "noise"), [(0, 0), (0.5, 0), (0.5, 1e-7), (0, 1e-4)])
def test_a_joint_at_a_steady_speed_keeps_it_to_the_ends(arm, rate, sway, noise):
    time = np.arange(rate + 1) / rate
    q = np.column_stack([sway * np.sin(3 * time), 0.3 + 1.5 * time])
    motion = motion_table(arm, time, np.random.default_rng(0).normal(q, noise))
    found = smooth_motion(arm, motion, "auto", None, None).at(time)
    assert found[:, 1, 1] == pytest.approx(1.5, abs=0.02)
    assert found[:, 2, 1] == pytest.approx(0, abs=0.4)
    assert found[:, 2, 0] == pytest.approx(-9 * q[:, 0], abs=0.4)
