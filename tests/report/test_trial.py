import json
from base64 import b64decode
from dataclasses import replace

import numpy as np
import pytest
from support.command import brachia

import brachia as br
from brachia.report import Section, scene

pytestmark = pytest.mark.filterwarnings("ignore::brachia.ResultWarning")
MEGABYTES_15 = 15_000_000


def failed(result):
    return [name for name, passed in result.summary["checks"].items() if not passed]


def scene_of(page):
    return page.sections[0].blocks[0]


def many_muscles(arm, copies):
    muscles = [
        replace(m, name=f"{m.name}{i}", max_isometric_force=m.max_isometric_force / copies)
        for m in arm.muscles
        for i in range(copies)
    ]
    return replace(arm, forces=tuple(muscles))


def test_a_good_trial_passes_every_check(trial):
    assert trial.summary["checks"] == dict.fromkeys(
        ["Marker fit", "Tracking", "Replay", "Reserves", "Saturated muscles"], True
    )
    assert "Every check passed" in trial.plot().html("shared.js")


def test_weak_muscles_fail_with_advice(arm, recording):
    result = br.run_trial(arm, recording.markers, strength=dict.fromkeys(arm.muscle_names, 0.1))
    assert failed(result) == ["Reserves", "Saturated muscles"]
    text = result.plot().html("shared.js")
    assert "Needs attention: Reserves; Saturated muscles" in text
    assert "(--strength)" in text


def test_a_misplaced_marker_fails_the_fit(recording):
    positions = recording.markers.positions.copy()
    positions[100:110, 0, 2] += 0.06
    result = br.run_trial("arm", replace(recording.markers, positions=positions), place=False)
    assert "Marker fit" in failed(result)
    assert "at r_acromion" in result.checks[0].found


def test_a_long_gap_is_never_called_a_pass(recording):
    positions = recording.markers.positions.copy()
    positions[120:170, 1:] = np.nan
    text = br.run_trial("arm", replace(recording.markers, positions=positions)).plot().html("a.js")
    assert "Needs attention" in text
    assert "do not determine the motion" in text


def test_the_figures_show_the_results_in_their_units(trial):
    angles, torques, excitations, *_ = (figure.spec["data"] for figure in trial.plot().figures)
    assert angles[2]["y"] == pytest.approx(
        np.degrees(trial.kinematics.motion.values[:, 1]), abs=0.01
    )
    assert torques[2]["y"] == pytest.approx(trial.torques.values[:, 1], abs=1e-3)
    assert excitations[7]["y"] == pytest.approx(trial.tracking.excitations["BIClong"], abs=1e-3)


def test_the_scene_holds_the_recorded_markers_beside_the_models(trial):
    spec = scene_of(trial.plot()).spec
    steps = np.frombuffer(b64decode(spec["positions"]), "<i2").reshape(-1, spec["points"], 3)
    fitted, recorded = (
        spec["metresPerStep"] * steps[:, slice(*spec[k])] for k in ("markers", "recorded")
    )
    assert np.ptp(recorded - trial.kinematics.markers.positions[::2], axis=(0, 1)).max() < 1e-4
    assert 1e-4 < np.abs(fitted - recorded).max() < 0.004


def test_a_scene_too_large_for_the_page_is_cut_and_says_so(trial, monkeypatch):
    monkeypatch.setattr(scene, "_MOST_BYTES", 4000)
    cut = scene_of(trial.plot())
    assert np.ptp(cut.spec["times"]) < 1
    assert np.diff(cut.spec["times"]).max() < 0.12
    assert "only" in cut.caption


def test_every_result_plots_with_valid_figures_and_labelled_axes(arm, trial, recording):
    motion = trial.kinematics.motion
    results = [
        trial,
        trial.kinematics,
        trial.tracking,
        trial.replay,
        trial.reach,
        br.scale(arm, recording.static),
        br.inverse_dynamics(arm, motion),
        br.muscle_geometry(arm, motion),
        br.static_optimization(arm, motion),
    ]
    for page in (result.plot() for result in results):
        assert page.figures
        for figure in page.figures:
            assert len(figure.to_plotly().data) == len(figure.spec["data"])
            axes = [axis for name, axis in figure.spec["layout"].items() if "axis" in name]
            labels = {axis["title"]["text"] for axis in axes} - {"Body", "Scale factor"}
            assert all(text.endswith(")") for text in labels)


def test_sections_can_be_added(trial):
    page = trial.plot().with_sections(Section("Learning", ["It learns."]))
    text = page.html("shared.js")
    assert text.index("Markers</h2>") < text.index("It learns.") < text.index("To repeat this")


def test_138_muscles_are_mapped_and_twelve_have_panels(arm, recording):
    page = br.run_trial(many_muscles(arm, 23), recording.markers).plot()
    heatmap, grid = page.figures[2:4]
    assert len(heatmap.spec["data"][0]["y"]) == 138
    assert len(grid.spec["layout"]["annotations"]) == 12
    assert len(page.html().encode()) < MEGABYTES_15


def test_ten_minutes_stay_small_and_get_a_close_up(recording):
    once = recording.markers.positions
    positions = np.concatenate([once, once[-2:0:-1]] * 150)
    markers = br.Markers(np.arange(len(positions)) / 100, recording.markers.names, positions)
    result = br.run_trial("arm", markers)
    page = result.plot()
    assert len(result.reach.movements) == 600
    assert np.ptp(scene_of(page).spec["times"]) > 599
    assert np.ptp(page.sections[3].blocks[1].spec["data"][0]["x"]) == pytest.approx(10, abs=0.02)
    assert len(page.html().encode()) < MEGABYTES_15


def test_a_model_without_muscles_or_a_hand_still_has_a_page(arm, recording):
    bare = replace(arm, forces=())
    assert br.run_trial(bare, recording.markers).plot().html("shared.js")
    upper = replace(arm, markers=arm.markers[:2])
    result = br.run_trial(upper, recording.markers.select(upper.marker_names))
    assert result.summary["measures"]["peak_speed"] is None
    assert "hand was not measured" in result.plot().html("shared.js")


def test_the_command_writes_the_report_with_emg_or_skips_it(recording, tmp_path):
    recording.markers.write(tmp_path / "reach.trc")
    time = np.arange(2000) / 1000
    noise = np.random.default_rng(0).normal(size=(2000, 2))
    br.Table(time, ["Biceps", "ch2"], noise).write(tmp_path / "emg.csv")
    run, report = ("run", "arm", tmp_path / "reach.trc", "-o", tmp_path), tmp_path / "report.html"

    assert brachia(*run, "--emg", tmp_path / "emg.csv", "--emg-channel", "BRA=ch2").status == 0
    text = report.read_text(encoding="utf-8")
    assert "Biceps: BIClong +1" in text
    assert "ch2: BRA" in text
    assert brachia(*run, "--emg", tmp_path / "emg.csv", "--emg-channel", "BRA=ch3").status == 2

    assert brachia(*run, "--no-report").status == 0
    assert not report.exists()
    measures = json.loads((tmp_path / "summary.json").read_text())["measures"]
    true_range = np.degrees(np.ptp(recording.motion["r_elbow_flex"]))
    assert measures["range_of_motion_deg"]["r_elbow_flex"] == pytest.approx(true_range, abs=0.5)
    assert len(measures["movements"]) == 2
