import json
import re
from base64 import b64decode
from dataclasses import replace

import numpy as np
import pytest
from support.command import brachia
from support.meshes import TETRAHEDRON, write_arm_with_meshes

import brachia as br
from brachia.report import Section
from brachia.report.parts import scene
from brachia.workflow.synthetic import synthetic_curl

pytestmark = pytest.mark.filterwarnings("ignore::brachia.ResultWarning")
MEGABYTES_15 = 15_000_000


def failed(result):
    return [name for name, passed in result.summary["checks"].items() if not passed]


def scene_of(page):
    return page.sections[0].blocks[0]


def unpacked(packed):
    steps = np.frombuffer(b64decode(packed["steps"]), "<i2").reshape(-1, 3)
    return packed["middle"] + packed["step"] * steps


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
    angles, torques, _, excitations, *_ = (figure.spec["data"] for figure in trial.plot().figures)
    assert angles[2]["y"] == pytest.approx(
        np.degrees(trial.kinematics.motion.values[:, 1]), abs=0.01
    )
    assert torques[2]["y"] == pytest.approx(trial.torques.values[:, 1], abs=1e-3)
    assert excitations[7]["y"] == pytest.approx(trial.tracking.excitations["BIClong"], abs=1e-3)


def test_the_scene_holds_the_recorded_markers_beside_the_models(trial):
    spec = scene_of(trial.plot()).spec
    points = unpacked(spec["positions"]).reshape(len(spec["times"]), -1, 3)
    fitted, recorded = (points[:, slice(*spec[k])] for k in ("markers", "recorded"))
    assert np.abs(recorded - trial.kinematics.markers.positions[::2]).max() < 1e-4
    assert 1e-4 < np.abs(fitted - recorded).max() < 0.004


def test_a_scene_too_large_for_the_page_is_cut_and_says_so(trial, monkeypatch):
    monkeypatch.setattr(scene, "_BYTES", (4000, 4000))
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
        trial.tracking.muscles,
        br.joint_reactions(arm, trial.tracking.states, trial.tracking.excitations),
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


def test_the_page_names_the_changes_and_the_repairs(recording, trial):
    positions = recording.markers.positions.copy()
    positions[50, 2, 0] += 0.2
    changes = {"strength": {"BRA": 0.5}, "tendon_change": {"BIClong": -0.01}, "hand_mass": 0.2}
    markers = replace(recording.markers, positions=positions)
    page = br.run_trial("arm", markers, factors={"r_humerus": 1.01}, **changes).plot()
    model, sizes, repairs = page.sections[1].blocks
    assert "BRA strength × 0.5, BIClong tendon 10 mm shorter, the hand holds 0.2 kg" in page.lead
    assert [part for part, _ in model.rows] == ["BRA", "BIClong", "the hand", "Size"]
    assert sizes.rows == [("r_humerus", 1.01, 1.01, 1.01)]
    assert repairs.rows[0] == ("r_radius_styloid", "A spike was taken as a gap", "0.5", "0.5", 1)
    assert "used as it was given" in trial.plot().sections[1].blocks[0]


def test_meshes_come_from_the_geometry_option_and_a_bad_one_stops_nothing(recording, tmp_path):
    write_arm_with_meshes(tmp_path / "arm.osim", r_humerus="bone.obj", base="broken.stl")
    (tmp_path / "broken.stl").write_text("not a mesh")
    (tmp_path / "bones").mkdir()
    (tmp_path / "bones" / "bone.obj").write_text(TETRAHEDRON)
    recording.markers.write(tmp_path / "reach.trc")
    run = "run", tmp_path / "arm.osim", tmp_path / "reach.trc", "-o", tmp_path / "out"
    assert brachia(*run, "--geometry", tmp_path / "absent").status == 2
    assert brachia(*run, "--geometry", tmp_path / "bones").status == 0
    text = (tmp_path / "out" / "report.html").read_text("utf-8")
    assert "cannot read broken.stl" in text
    surfaces = json.loads(re.search(r'json">(.*?)</script>', text)[1])["surfaces"]
    (bone,) = (each for each in surfaces if each["name"] == "r_humerus")
    assert np.ptp(unpacked(bone["vertices"]), axis=0) == pytest.approx([0.1, 0.2, 0.3], abs=1e-4)


def test_repetitions_are_overlaid_in_the_anatomical_angles():
    once = synthetic_curl().markers
    markers = br.Markers(np.arange(602) / 100, once.names, np.tile(once.positions, (2, 1, 1)))
    (section,) = (
        s for s in br.run_trial("arm", markers).plot().sections if s.title == "Repetitions"
    )
    figure, table = section.blocks
    titles = [panel["title"] for panel in figure.spec["layout"]["meta"]["panels"]]
    first, second = figure.spec["data"][2 * titles.index("elbow_flexion") :][:2]
    assert first["y"] == pytest.approx(second["y"], abs=3)
    assert (np.ptp(first["y"]), len(table.rows)) == (pytest.approx(95, abs=3), 2)


def test_the_demos_movement_leaves_the_triceps_nearly_idle():
    peaks = br.run_trial("arm", synthetic_curl().markers).tracking.activations.values.max(axis=0)
    assert peaks[:3].max() < 0.08 < peaks[3:].min()


def test_sections_can_be_added(trial):
    page = trial.plot().with_sections(Section("Learning", ["It learns."]))
    text = page.html("shared.js")
    assert text.index("Markers</h2>") < text.index("It learns.") < text.index("To repeat this")


def test_138_muscles_are_mapped_and_twelve_have_panels(arm, recording):
    page = br.run_trial(many_muscles(arm, 23), recording.markers).plot()
    heatmap, grid = page.figures[3:5]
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
    (closer,) = (each for each in page.sections if each.title.startswith("A closer look"))
    assert np.ptp(closer.blocks[1].spec["data"][0]["x"]) == pytest.approx(10, abs=0.02)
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
    key = r"Biceps.*?color:(#\w+).{,60} BIClong.*?color:(#\w+).{,60} BICshort.*?ch2.*? BRA"
    assert len(set(re.search(key, text[text.index("EMG</h2>") :]).groups())) == 2
    assert brachia(*run, "--emg", tmp_path / "emg.csv", "--emg-channel", "BRA=ch3").status == 2

    assert brachia(*run, "--no-report").status == 0
    assert not report.exists()
    measures = json.loads((tmp_path / "summary.json").read_text())["measures"]
    true_range = np.degrees(np.ptp(recording.motion["r_elbow_flex"]))
    assert measures["range_of_motion_deg"]["r_elbow_flex"] == pytest.approx(true_range, abs=0.5)
    assert len(measures["movements"]) == 2
