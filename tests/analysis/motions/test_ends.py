"""The torques at the ends of a record."""

from dataclasses import replace

import numpy as np
import pytest
from support.noisy_angles import reach, recorded, swing

import brachia as br
from brachia.analysis.id import joint_torques
from brachia.analysis.motions.motion import smooth_motion


@pytest.mark.parametrize("rate", [30, 100, 250])
@pytest.mark.parametrize(
    "angles",
    [lambda t: swing(t, 1), lambda t: swing(t, 2), lambda t: reach(t, 1) - reach(t - 2, 1)],
)
def test_a_record_may_begin_and_end_in_any_phase_of_a_movement(arm, rate, angles):
    peak = np.abs(recorded(arm, angles)[1]).max(axis=0)
    for phase in np.arange(0, 1, 0.125):
        trials = (recorded(arm, lambda t, p=phase: angles(t + p), rate, seed) for seed in range(5))
        errors = [
            (br.inverse_dynamics(arm, m).torques.values - true)[[0, -1]] for m, true in trials
        ]
        assert (np.median(np.abs(errors), axis=0) < 0.2 * peak).all()


@pytest.mark.parametrize("frames", [1, 2, 3])
@pytest.mark.parametrize("size", [0.015, 0.05, -0.2])
def test_a_glitch_in_the_last_frames_is_not_taken_for_an_onset(arm, frames, size):
    motion, true = recorded(arm, lambda time: swing(time + 0.3, 0.5))
    motion.values[:frames] += size
    motion.values[-frames:] -= size
    smoothed = smooth_motion(arm, motion, "auto", None, None)
    found = joint_torques(arm, motion.time, smoothed.at(motion.time))
    assert found == pytest.approx(true, abs=0.15 * np.abs(true).max())


def test_jolts_that_cancel_between_two_joints_cancel_at_the_ends_too(arm):
    for seed in range(8):
        motion, _ = recorded(arm, lambda time: 0 * swing(time, 1), seed=seed)
        jolts = np.convolve(np.random.default_rng(seed).normal(size=209), np.hanning(9), "valid")
        motion = replace(motion, values=motion.values + np.outer(jolts, [0.01, -0.01]))
        ends = smooth_motion(arm, motion, "auto", None, None).at(motion.time[[0, -1]])[:, 2]
        assert np.abs(ends.sum(axis=1)).max() < 1.5  # rad/s² of the forearm


def test_a_record_at_rest_has_no_more_noise_at_its_ends_than_within(arm):
    trials = [recorded(arm, lambda time: swing(time, 0), seed=seed) for seed in range(40)]
    errors = [br.inverse_dynamics(arm, motion).torques.values - true for motion, true in trials]
    spread = np.std(errors, axis=0)[:, 1]
    assert spread[:20].max() < 1.4 * spread[50:150].mean()


@pytest.mark.parametrize("rate", [50, 120, 250])
def test_a_fast_movement_near_an_end_leaves_the_rest_there_alone(arm, rate):
    motion, true = recorded(
        arm, lambda time: reach(time - 0.4, 0.15) - reach(time - 1.45, 0.15), rate
    )
    found = br.inverse_dynamics(arm, motion)
    assert not found.problems
    errors = (found.torques.values - true)[[0, -1]]
    assert (np.abs(errors) < 0.1 * np.abs(true).max(axis=0)).all()


@pytest.mark.parametrize("rate", [30, 100, 250])
@pytest.mark.parametrize("size", [0.1, 0.5])
def test_a_smooth_glitch_that_an_end_cuts_off_is_never_silent(arm, rate, size):
    motion, true = recorded(arm, lambda time: swing(time, 0.5), rate)
    motion.values[:, 0] += size * np.exp(-(((motion.time - 0.04) / 0.025) ** 2))
    with pytest.warns(br.ResultWarning, match="not known|too abruptly"):
        br.inverse_dynamics(arm, motion)
    found = br.inverse_dynamics(arm, motion, start=0.5)
    assert found.torques.values == pytest.approx(true[rate // 2 :], abs=0.15 * np.abs(true).max())


def test_a_record_that_begins_in_its_only_very_fast_movement_has_a_problem(arm):
    motion, _ = recorded(arm, lambda time: reach(time + 0.09, 0.2))
    with pytest.warns(br.ResultWarning, match="end at 0 s lies in a glitch or a very fast"):
        br.inverse_dynamics(arm, motion)
    assert not br.inverse_dynamics(arm, motion, start=0.15).problems
    assert not br.inverse_dynamics(arm, motion, lowpass=6).problems
