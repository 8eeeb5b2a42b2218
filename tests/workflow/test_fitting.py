from dataclasses import replace

import numpy as np
import pytest
from support.command import brachia
from support.data import data_file
from support.faults import REAL_MODEL
from support.movements import flexion

import brachia as br


@pytest.fixture(scope="module")
def trial():
    arm, motion = br.load_model("arm"), flexion()
    return br.Markers(motion.time, arm.marker_names, br.marker_positions(arm, motion.values))


@pytest.mark.parametrize("lowpass", ["auto", 6])
def test_a_range_gives_the_torques_of_the_whole_trial(trial, lowpass):
    whole = br.run_trial("arm", trial, lowpass=lowpass)
    part = br.run_trial("arm", trial, lowpass=lowpass, start=0.2, end=0.7)
    assert part.torques.values == pytest.approx(whole.torques.between(0.2, 0.7).values, abs=1e-3)
    assert part.tracking.states.time[[0, -1]] == pytest.approx([0.2, 0.7])
    assert part.summary["lowpass"] == 6


@pytest.mark.parametrize("fault", [np.nan, 0.05, 5.0])
def test_a_fault_outside_the_range_changes_nothing_in_it(trial, fault):
    positions = trial.positions.copy()
    positions[75:, 2] += fault
    clean, found = (
        br.run_trial("arm", each, start=0.2, end=0.7)
        for each in (trial, replace(trial, positions=positions))
    )
    assert not found.problems
    assert found.torques.values == pytest.approx(clean.torques.values, abs=0.2)


@pytest.mark.parametrize("fault", ["noise", "units", "moved", "sliding"])
def test_nor_does_one_that_misleads_the_repairs(fault):
    trial = br.synthetic_recording(seed=1, speed=0.7).markers
    positions, time = trial.positions.copy(), trial.time
    match fault:
        case "noise":
            positions[time > 2.001] += np.random.default_rng(0).normal(0, 0.01, (3, 3))
            positions[202::2] += 0.01
        case "units":
            positions[time < 0.999] *= 1000
        case "moved":
            positions[(time < 0.95) | (time > 2.05)] += [1, 0, 0.5]
        case "sliding":
            positions[:, 2, :2] += 0.2 * (time[:, None] - 2).clip(min=0)
    clean, found = (
        br.run_trial("arm", each, start=1, end=2)
        for each in (trial, replace(trial, positions=positions))
    )
    assert not found.problems
    peak = np.abs(clean.torques.values).max()
    assert found.torques.values == pytest.approx(clean.torques.values, abs=0.1 * peak)


def test_nor_does_an_artefact_in_the_emg(trial, tmp_path):
    time = np.arange(2001) / 1000
    raw = (
        np.random.default_rng(0).normal(0, 0.1, (len(time), 1))
        * np.where(time > 1.8, 1e5, 1)[:, None]
    )
    br.Table(time, ["BIClong"], raw).write(tmp_path / "emg.sto")
    assert not br.run_trial(
        "arm", trial, emg=tmp_path / "emg.sto", mvc=1, start=0.2, end=0.7
    ).problems


def test_a_marker_that_is_held_throughout_the_range_is_still_a_fault():
    trial = br.synthetic_recording(seed=1).markers
    trial.positions[40:, 2] = trial.positions[40, 2]
    with pytest.raises(br.AnalysisError, match="never shows the whole motion"):
        br.run_trial("arm", trial, start=0.6, end=0.9)


def test_a_failed_fit_is_not_blamed_on_the_muscles():
    trial = br.synthetic_recording(seed=1).markers
    trial.positions[:, 2] += [0.1, 0.15, 0]
    with pytest.warns(br.ResultWarning) as warned:
        problems = br.run_trial("arm", trial, strength={"*": 0.05}).problems
    assert [str(each.message) for each in warned] == list(problems)
    assert "The poor marker fit gives a motion" in problems[-1]
    assert "too weak" not in " ".join(problems)


def test_a_vertical_that_points_down_needs_no_equals_sign(trial, tmp_path):
    trial.with_up("-y").write(tmp_path / "down.trc")
    assert not brachia(
        "ik", "arm", tmp_path / "down.trc", "--up", "-y", "-o", tmp_path / "q.mot"
    ).status


def test_rate_serves_markers_with_no_clock_but_not_a_faster_emg(trial, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    header = ",".join(f"{name}_{axis}" for name in trial.names for axis in "xyz")
    np.savetxt("bare.csv", trial.positions.reshape(len(trial), -1), delimiter=",", header=header)
    np.savetxt("emg.csv", np.random.default_rng(0).normal(size=1001), header="Sensor1")
    run = "run", "arm", "bare.csv", "-o", "out", "--no-report", "--emg", "emg.csv", "--json"
    assert "--rate" in brachia(*run).err
    assert "--emg-rate" in brachia(*run, "--rate", 100).err
    summary = brachia(*run, "--rate", 100, "--emg-rate", 1000).json
    assert summary["end"] == 1
    assert any("channels of emg.csv: Sensor1" in note for note in summary["notes"])


@pytest.mark.parametrize(("trial", "start", "end"), [("21", 2.06, 2.58), ("02", 1.3, 2.1)])
def test_a_range_that_ends_near_gimbal_lock_has_the_torques_of_the_whole_trial(trial, start, end):
    model = br.load_model(data_file(REAL_MODEL))
    markers = br.read_markers(data_file(f"shoulder/ExperimentalData/Markers/SHRUG{trial}.trc"))
    whole = br.run_trial(model, markers).torques
    part = br.run_trial(model, markers, start=start, end=end).torques
    assert part.values == pytest.approx(whole.between(start, end).values, abs=0.1)
