"""``brachia run`` and ``brachia demo``."""

import hashlib
import json
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from support.command import brachia
from support.data import tutorial
from support.loads import write_loads

import brachia as br

RESULTS = {
    "isb_angles.mot",
    "motion.mot",
    "torques.sto",
    "excitations.sto",
    "states.sto",
    "reactions.sto",
    "summary.json",
}


def run(*arguments, model="arm", trial="trial.trc"):
    return brachia("run", model, trial, "-o", "out", "--json", *arguments)


def written(folder="out"):
    return {file.name for file in Path(folder).iterdir()} - {"report.html"}


def angle_error(recorded):
    """Degrees from the true motion. Half a millimetre of noise is worth up to half of one."""
    return np.abs(br.read_table("out/motion.mot").values - np.degrees(recorded.motion.values)).max()


def test_the_tutorial():
    ran = run(model=tutorial("arm26.osim"), trial=tutorial("arm26_elbow_flex.trc"))
    assert ran.status == 0
    assert ran.json["tracking_error"]["max_deg"] < 0.15
    assert ran.json["replay_error"]["max_deg"] < 0.001
    assert max(each["peak"] for each in ran.json["reserves"].values()) < 0.1
    ours, theirs = map(br.read_table, ("out/motion.mot", tutorial("arm26_InverseKinematics.mot")))
    assert np.abs(ours.values - theirs.select(ours.names).values).max() < 0.01


def test_the_summary_vouches_for_the_files(recorded):
    summary = run("--lowpass", "5").json
    assert summary == json.loads(Path("out/summary.json").read_text())
    assert written() == RESULTS
    assert angle_error(recorded) < 1
    hashes = {f"out/{name}": digest for name, digest in summary["files"].items()}
    for file, digest in (hashes | {"trial.trc": summary["inputs"]["trial"]["sha256"]}).items():
        assert hashlib.sha256(Path(file).read_bytes()).hexdigest() == digest
    assert summary["settings"]["lowpass"] == 5
    assert summary["versions"]["brachia"] == br.__version__
    assert summary["marker_error"]["rms_mm"] == pytest.approx(0.77, abs=0.1)  # 0.5 × √(7/3)


def test_the_demo_says_what_it_found():
    ran = brachia("demo", "-o", "shown")
    assert ran.status == 0
    for words in ("Marker error", "Tracking error", "Replay error", "Peak reserves", "synthetic"):
        assert words in ran.out
    assert written("shown") >= RESULTS | {"recording.trc"}
    learned = json.loads(Path("shown/summary.json").read_text())["learning"]
    assert learned["cerebellum_learned_deg"] < 0.5 < learned["cerebellum_untrained_deg"]
    assert learned["surrogate_deg"] < 1
    page = Path("shown/report.html").read_text("utf-8")
    assert "(CMAC) learns the movement" in page
    assert "A surrogate predicts it" in page


def test_a_scaled_and_changed_model_replays_exactly():
    tall = br.synthetic_recording(size=1.1)
    tall.markers.write("tall.c3d")
    tall.static.write("static.trc")
    changes = ["--strength", "BRA=1.2", "--tendon-change", "BRA=-0.002", "--hand-mass", "0.01"]
    ran = run("--static", "static.trc", "--up", "y", *changes, trial="tall.c3d")
    assert ran.json["scaling"]["factors"]["r_humerus"] == pytest.approx([1.1] * 3, abs=0.003)
    assert angle_error(tall) < 1
    files = ["out/model.osim", "out/excitations.sto", "--initial", "out/states.sto"]
    assert brachia("simulate", *files, "-o", "again.sto").status == 0
    again, tracked = br.read_table("again.sto"), br.read_table("out/states.sto")
    np.testing.assert_allclose(again.values[:, :4:2], tracked.values[:, :4:2], atol=1e-8)


def test_a_rerun_removes_our_stale_model_but_no_other():
    run("--mass", "3")
    Path("out/notes.txt").write_text("mine")
    assert run(model="out/model.osim").status == 0
    assert written() == RESULTS | {"model.osim", "notes.txt"}
    assert "is an input" in run("--mass", "3.1", model="out/model.osim").json["error"]
    run()
    assert "model.osim" in written()  # no longer a result of the run before
    Path("out/model.osim").unlink()
    run("--mass", "3")
    run()
    assert written() == RESULTS | {"notes.txt"}


def test_weak_muscles_are_written_and_exit_1():
    weakened = [f"--strength={name}=0.05" for name in ("BIClong", "BICshort", "BRA")]
    ran = brachia("run", "arm", "trial.trc", "-o", "out", *weakened)
    assert ran.status == 1
    assert "too weak at r_elbow_flex" in ran.err
    assert "Warning" not in ran.err
    assert written() == RESULTS | {"model.osim"}


def test_no_torque_is_invented_in_a_long_gap(recorded):
    positions = recorded.markers.positions.copy()
    positions[40:70, 2] = positions[75:90, 2] = np.nan
    replace(recorded.markers, positions=positions).write("gap.trc")
    ran = run(trial="gap.trc")
    assert ran.status == 1
    assert "0.4 to 0.69 s" in ran.json["problems"][0]
    unknown = np.isnan(br.read_table("out/torques.sto").values).all(axis=1)
    assert np.flatnonzero(unknown).tolist() == list(range(40, 90))
    assert br.read_table("out/excitations.sto").time[[0, -1]] == pytest.approx([0.9, 2])
    assert run("--start", "0.9", trial="gap.trc").status == 0


def test_a_left_arm_under_other_names(recorded):
    def as_recorded(markers):
        names = ("l_acromion", "ELB", "WRI")
        return replace(markers.mirrored().with_up("z"), names=names)

    as_recorded(recorded.markers).write("left.c3d")
    as_recorded(recorded.static).write("static.c3d")
    Path("names.txt").write_text("ELB = r_humerus_epicondyle\n")
    renames = ["--rename", "names.txt", "--rename", "WRI=r_radius_styloid"]
    assert run("--side", "left", "--static", "static.c3d", *renames, trial="left.c3d").status == 0
    assert angle_error(recorded) < 1


def test_external_loads():
    write_loads("r_ulna_radius_hand")
    free, loaded = run().json, run("--external-loads", "loads.xml").json
    extra = [each["peak_torques"]["r_elbow_flex_moment"] for each in (loaded, free)]
    assert extra[0] - extra[1] == pytest.approx(10 * 0.2, abs=0.1)
    assert loaded["replay_error"]["max_deg"] < 0.001
    ran = brachia("id", "arm", "motion.mot", "--external-loads", "loads.xml", "-o", "push.sto")
    assert "is an input" in ran.err


@pytest.mark.parametrize("command", ["run arm trial.trc", "track arm motion.mot"])
def test_a_replay_from_the_files_has_the_runs_loads(command):
    def replay_error(*options):
        files = ["out/excitations.sto", "--initial", "out/states.sto"]
        assert brachia("simulate", "arm", *files, "-o", "again.sto", *options).status == 0
        again, tracked = br.read_table("again.sto"), br.read_table("out/states.sto")
        return np.degrees(np.abs(again.values - tracked.values)[:, :4:2].max())

    write_loads("r_ulna_radius_hand")
    brachia(*command.split(), "--external-loads", "loads.xml", "-o", "out")
    assert replay_error("--external-loads", "loads.xml") < 1e-6
    loaded = br.with_external_loads(br.load_model("arm"), "loads.xml")
    Path("push.sto").unlink()
    assert replay_error() < 1e-6 < 5 < replay_error("--no-saved-loads")
    excitations, states = br.read_table("out/excitations.sto"), br.read_table("out/states.sto")
    for model in (loaded, br.load_model("arm")):
        again = br.simulate(model, excitations, initial=states).states
        np.testing.assert_allclose(again.values, states.values, atol=1e-8)
    brachia(*command.split(), "-o", "out")
    assert replay_error() < 1e-6


@pytest.mark.parametrize("command", ["run -o out", "ik -o out/motion.mot"])
def test_a_failed_marker_fit_is_written_and_exits_1(recorded, command):
    positions = recorded.markers.positions.copy()
    positions[:, 1] += np.linspace(0, 1, len(positions))[:, None] ** 2 * [0, 0, 0.1]
    replace(recorded.markers, positions=positions).write("slipping.trc")
    name, *output = command.split()
    ran = brachia(name, "arm", "slipping.trc", *output, "--no-place")
    assert (ran.status, "motion.mot" in written()) == (1, True)
    assert "does not fit the markers" in ran.err
    assert "r_humerus_epicondyle at 2 s" in ran.err
    for limit in ("off", "0.1"):
        lenient = ["--no-place", "--marker-limit", limit]
        assert brachia(name, "arm", "slipping.trc", *output, *lenient).status == 0


def test_loads_in_the_ground_do_not_follow_a_placed_recording(recorded):
    write_loads("ground")
    replace(recorded.markers, positions=recorded.markers.positions + 0.5).write("far.trc")
    ran = run("--external-loads", "loads.xml", trial="far.trc")
    assert ran.status == 1
    assert "were not moved" in ran.json["problems"][0]


@pytest.mark.parametrize("option", [("--up", "z"), ("--side", "left")])
def test_loads_in_the_ground_do_not_follow_a_turned_recording(recorded, option):
    write_loads("r_ulna_radius_hand")
    markers = recorded.markers
    (markers.with_up("z") if "--up" in option else markers.mirrored()).write("turned.trc")
    ran = run("--external-loads", "loads.xml", *option, trial="turned.trc")
    assert ran.status == 1
    assert "were not moved" in ran.json["problems"][0]


def test_an_arm_with_every_joint_locked_is_refused():
    ran = run("--lock", "r_shoulder", "--lock", "r_elbow")
    assert (ran.status, "no free coordinate" in ran.json["error"]) == (2, True)
