"""Faults in a table of angles, judged by the torques of the same table without them."""

from dataclasses import replace

import numpy as np
import pytest
from support.data import data_file, data_files
from support.noisy_angles import reach, recorded
from support.trials import SHOULDER

import brachia as br
from brachia.analysis.motions.motion import motion_table


def slow(time):
    return reach(time - 0.3, 1.4)


def assert_mended(model, faulty, clean, when, columns=slice(None)):
    found, expected = (br.inverse_dynamics(model, each) for each in (faulty, clean))
    assert f"Glitches in the angles were taken out {when}" in " ".join(found.notes)
    assert not found.problems
    ours, theirs = (each.torques.values[:, columns] for each in (found, expected))
    assert ours == pytest.approx(theirs, abs=0.1 * np.abs(theirs).max())


@pytest.mark.parametrize("rate", [60, 100, 500])
@pytest.mark.parametrize("size", [0.05, -0.5, 2, 9999])
@pytest.mark.parametrize(("first", "when"), [(1, "from 1 to"), (0, "from 0 to")])
def test_a_spike_or_a_code_is_filled(arm, rate, size, first, when):
    clean, _ = recorded(arm, slow, rate)
    faulty = replace(clean, values=clean.values.copy())
    faulty.values[first * rate :][:2, 0] += size
    assert_mended(arm, faulty, clean, when)
    assert "unwrapped" not in " ".join(br.inverse_dynamics(arm, faulty).notes)


def test_rows_that_are_held_briefly_are_filled(arm):
    clean, _ = recorded(arm, slow)
    faulty = replace(clean, values=clean.values.copy())
    faulty.values[100:106] = faulty.values[99]
    assert_mended(arm, faulty, clean, "from 1 to 1.05 s")


def test_a_small_offset_is_taken_out(arm):
    clean, _ = recorded(arm, slow)
    faulty = replace(clean, values=clean.values.copy())
    faulty.values[80:110, 0] += 0.04
    assert_mended(arm, faulty, clean, "at 0.8 s, at 1.1 s")


def test_a_spike_in_a_real_shoulder_is_filled():
    model = br.load_model(data_file(SHOULDER))
    clean = br.read_table(data_file("shoulder/Results/IK_solutions/FLX02.mot"))
    faulty = replace(clean, values=clean.values.copy())
    faulty.values[300:303, clean.names.index("shoulder_elv")] *= 1.3
    assert_mended(model, faulty, clean, "from 3 to 3.02 s", slice(6, None))


@pytest.mark.parametrize("stop", [130, None])
@pytest.mark.parametrize("fault", ["held", "offset"])
def test_a_leap_or_a_long_hold_is_a_problem_only_within_the_range(arm, fault, stop):
    motion, true = recorded(arm, slow)
    motion.values[100:stop] = motion.values[99] if fault == "held" else motion.values[100:stop] + 1
    with pytest.warns(br.ResultWarning, match="leap or stand still (at|from) 1 "):
        br.inverse_dynamics(arm, motion)
    found = br.inverse_dynamics(arm, motion, end=0.99)
    assert found.torques.values == pytest.approx(true[:100], abs=0.1 * np.abs(true).max())
    assert not br.inverse_dynamics(arm, motion, lowpass=6).problems


def test_a_spike_beside_the_range_does_not_hide_the_frames_beyond_it(arm):
    clean, _ = recorded(arm, lambda time: reach(time - 0.9, 0.3))
    faulty = replace(clean, values=clean.values.copy())
    faulty.values[99] += 0.5
    found, expected = (br.inverse_dynamics(arm, each, start=1) for each in (faulty, clean))
    assert found.notes == expected.notes
    peak = np.abs(expected.torques.values).max()
    assert found.torques.values == pytest.approx(expected.torques.values, abs=0.05 * peak)


@pytest.mark.parametrize("rate", [30, 100, 250])
@pytest.mark.parametrize("digits", [4, 15])
def test_a_drawn_motion_may_rest_and_stop_dead(arm, rate, digits):
    time = np.arange(2 * rate) / rate
    ramp = np.outer((time - 0.3).clip(0, 1.3), [0.2, 0.4])
    for q in ramp, reach(time - 0.4, 0.3) - reach(time - 0.7, 0.3):
        found = br.inverse_dynamics(arm, motion_table(arm, time, q.round(digits)))
        assert "Glitches" not in " ".join(found.notes + found.problems)
        assert not found.problems


def test_a_table_that_is_not_to_be_repaired_keeps_its_glitches(arm):
    motion, true = recorded(arm, slow)
    motion.values[100, 0] += 0.07
    found = br.inverse_dynamics(arm, replace(motion, repair=False))
    assert np.abs(found.torques.values - true).max() > 0.2 * np.abs(true).max()


@pytest.mark.parametrize("name", data_files("shoulder/Results/IK_solutions/*2.mot"))
def test_real_trials_are_not_touched_and_a_range_gives_the_whole_trials_torques(name):
    model, motion = br.load_model(data_file(SHOULDER)), br.read_table(data_file(name))
    whole = br.inverse_dynamics(model, motion)
    assert "Glitches" not in " ".join(whole.notes)
    for start in 0.2, 1.3, 1.9:
        part = br.inverse_dynamics(model, motion, start=start, end=start + 2)
        expected = whole.torques.between(start, start + 2).values
        assert (part.lowpass, part.notes) == (6, ())
        assert part.torques.values == pytest.approx(expected, abs=0.01 * np.abs(expected).max())
