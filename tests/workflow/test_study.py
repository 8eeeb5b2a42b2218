"""Studies of synthetic subjects, on threads, on processes and on a Dask cluster."""

import csv
import errno
import os
import signal
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest
from support.command import brachia, start_brachia

import brachia as br
from brachia import progress
from brachia.workflow.study.fingerprints import fingerprint
from brachia.workflow.study.workers import Processes
from brachia.workflow.summary import read_summary

pytestmark = pytest.mark.filterwarnings("ignore::brachia.ResultWarning")
needs_signals = pytest.mark.skipif(not hasattr(signal, "SIGKILL"), reason="needs POSIX signals")


@pytest.fixture(autouse=True)
def lab(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    add_trials("A", 0.95, 2)
    add_trials("B", 1.0, 2)
    br.synthetic_recording(size=0.95).static.write("lab/A/STATIC_01.trc")


def add_trials(subject, size, count):
    for seed in range(count):
        br.synthetic_recording(size=size, seed=seed).markers.write(f"lab/{subject}/t{seed}.trc")


def study(output="out", report=False, **settings):
    with ThreadPoolExecutor(1) as executor:
        return br.run_study("arm", "lab", output, executor=executor, report=report, **settings)


def statuses(result):
    return {f"{row['subject']}/{row['trial']}": row["status"] for row in result.rows}


def tables(folder):
    files = (file for kind in ("sto", "mot", "osim") for file in Path(folder).rglob(f"*.{kind}"))
    return {file.relative_to(folder): file.read_bytes() for file in files}


def test_the_command_runs_each_trial_as_run_does_and_lists_the_bad():
    Path("lab/B/=1+1;=2.trc").write_text("not a recording")
    Path("lab/B/._t0.trc").write_text("a Mac's leavings")
    ran = brachia("study", "arm", "lab", "-o", "out", "--jobs", "2")
    assert ran.status == 1
    assert "5: 4 done, 0 with problems, 1 failed" in ran.out
    assert "Problem: B/=1+1;=2: " in ran.err
    br.run_trial("arm", "lab/A/t1.trc", "alone", static="lab/A/STATIC_01.trc")
    assert tables("out/A/t1") == tables("alone")
    with Path("out/summary.csv").open(encoding="utf-8-sig") as file:
        rows = list(csv.DictReader(file))
    assert [row["trial"] for row in rows] == ["t0", "t1", "'=1+1;'=2", "t0", "t1"]
    assert float(rows[0]["marker_rms_mm"]) < 1


def test_only_what_changed_is_redone():
    def redone(**settings):
        return study(**settings).summary["counts"]["run"]

    first = study()
    assert redone() == 0
    assert study().rows == first.rows
    os.utime("lab/A/t0.trc")
    assert redone() == 0
    br.synthetic_recording(seed=9).markers.write("lab/B/t0.trc")
    assert redone() == 1
    Path("out/B/t1/torques.sto").write_text("damaged")
    assert redone() == 1
    Path("lab/A/STATIC_01.trc").unlink()
    assert redone() == 2
    assert redone(resize=False) == 4
    assert not Path("out/A/t0/model.osim").exists()


def test_a_trial_that_now_fails_keeps_its_results_marked_as_stale():
    study()
    before, static = tables("out"), Path("lab/A/STATIC_01.trc")
    good = static.read_bytes()
    static.write_text("spoilt")
    result = study()
    assert list(statuses(result).values()) == ["failed", "failed", "done", "done"]
    assert "STATIC_01.trc" in result.problems[0]
    assert "STATIC_01.trc" in read_summary("out/A/t0")["stale"]
    assert "stale" in result.rows[0]["notes"]
    assert tables("out") == before
    static.write_bytes(good)
    assert study().summary["counts"]["run"] == 0
    assert "stale" not in read_summary("out/A/t0")


@pytest.mark.parametrize(
    "mistake",
    [
        {"strength": {"BRAA": 0.5}},
        {"muscle_weights": {"BRAA": 2}},
        {"marker_weights": {"elbow": 2}},
        {"factors": {"humerus": 1.1}},
        {"pairs": {"r_humerus": [["r_acromion", "elbow"]]}},
        {"hand": "paw"},
        {"mass": -1},
        {"units": "furlong"},
        {"lowpass": -6},
        {"tasks": "absent.xml"},
        {"start": 2, "end": 1},
        {"static_start": 2, "static_end": 1},
        {"end": float("nan")},
        {"marker_weights": {"r_acromion": -1}},
        {"pairs": {"r_humerus": [["r_acromion"]]}},
        {"rate": 0},
        {"max_joint_force": -5},
        {"follow_emg": True, "mvc": 1},
        {"model_height": 0},
        {"subject_table": "peple.csv"},
        {"static": "statc*"},
        {"rename": {"r_acromion": "r_acromiom"}},
        {"glenoid_joint": "shoulder", "glenoid_axis": [0, 0, -1], "glenoid_angle": 30},
    ],
    ids=lambda mistake: next(iter(mistake)),
)
def test_a_mistyped_option_stops_the_study_before_any_work(mistake):
    with pytest.raises(br.InputError):
        study(**mistake)
    assert not Path("out").exists()


def test_a_full_disk_costs_no_results(monkeypatch):
    def full(*_, **__):
        raise OSError(errno.ENOSPC, "No space left on device")

    study()
    before = tables("out")
    monkeypatch.setattr(Path, "replace", full)
    with pytest.raises(br.AnalysisError, match="No space"):
        study(lowpass=5)
    assert tables("out") == before


def test_a_trial_that_fits_badly_is_listed():
    assert set(statuses(study(marker_limit=1e-4)).values()) == {"problems"}


def test_the_fingerprint_is_the_same_in_every_process():
    program = (
        "from brachia.workflow.study.fingerprints import fingerprint;"
        "print(fingerprint({'a': [frozenset('abcdefgh'), 5], 'b': b'c'}))"
    )
    environment = os.environ | {"PYTHONPATH": os.pathsep.join(sys.path), "PYTHONHASHSEED": "1"}
    other = subprocess.check_output([sys.executable, "-c", program], env=environment, text=True)
    assert other.strip() == fingerprint({"b": b"c", "a": [frozenset("hgfedcba"), 5.0]})


def test_a_static_trial_in_memory_counts_among_the_inputs():
    for size in (1.0, 1.01):
        static = br.synthetic_recording(size=size).static
        assert study(static=static).summary["counts"]["run"] == 4


def test_settings_for_all_for_a_subject_and_for_a_trial():
    Path("lab/study.toml").write_text(
        "lowpass = 5\nend = 1.9\nmarker_weights = {r_acromion = 2}\n"
        "[subjects.A]\nmass = 3.0\nmarker_weights = {r_radius_styloid = 3}\n"
        '[subjects.A.trials.t1]\nhand_mass = 0.1\nlowpass = "off"\n'
    )
    assert Path(study(end=1.5).summary["inputs"]["config"]["path"]).name == "study.toml"
    first, second, other = (read_summary(f"out/{name}") for name in ("A/t0", "A/t1", "B/t0"))
    assert (first["settings"]["lowpass"], second["settings"]["lowpass"]) == (5, None)
    assert first["settings"]["marker_weights"] == {"r_acromion": 2, "r_radius_styloid": 3}
    assert (other["end"], other["scaling"]) == (1.5, None)
    assert sum(b.mass for b in br.load_model("out/A/t1/model.osim").bodies) == pytest.approx(3.1)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("mass = ", "not TOML"),
        ("format_version = 2", "format_version 1"),
        ("weight = 70", "no setting 'weight'"),
        ("subjects = 3", "a table of its own"),
        ("[subjects.C]", "no subject 'C'"),
        ("[subjects.A.trials.t7]", "no trial 't7'"),
        ("[subjects.A.trials.t0]\nmass = 3", "for a subject"),
    ],
)
def test_a_faulty_settings_file_stops_the_study(text, cause):
    Path("lab/study.toml").write_text(text)
    with pytest.raises(br.InputError, match=rf"study\.toml: .*{cause}"):
        study()
    assert not Path("out").exists()


def test_namesakes_and_rival_static_trials():
    br.read_markers("lab/B/t0.trc").with_up("z").write("lab/B/T0.c3d")
    br.synthetic_recording().static.write("lab/A/static2.trc")
    result = study("lab/results")
    assert "several static trials" in result.problems[0]
    assert [name for name, status in statuses(result).items() if status == "done"] == (
        ["B/T0.c3d", "B/t0.trc", "B/t1"]
    )
    Path("lab/A/STATIC_01.trc").rename("lab/A/still.trc")
    Path("lab/study.toml").write_text('[subjects.A]\nstatic = "A/still.trc"')
    result = study("lab/results")
    assert not result.problems
    assert "A/still" not in statuses(result)


def test_a_process_that_dies_takes_only_its_own_work():
    with Processes(1) as executor:
        doomed, next_in_line = executor.submit(os._exit, 1), executor.submit(abs, -1)
        assert isinstance(doomed.exception(), ChildProcessError)
        assert next_in_line.result() == 1


@needs_signals
@pytest.mark.parametrize("stop", ["SIGKILL", "SIGINT"])
def test_a_stopped_study_resumes(stop):
    add_trials("B", 1.0, 24)
    process = start_brachia("study", "arm", "lab", "-o", "out", "--jobs", "1", "--no-report")
    while not list(Path("out").glob("*/t*/summary.json")) and process.poll() is None:
        time.sleep(0.005)
    process.send_signal(getattr(signal, stop))
    _, err = process.communicate(timeout=30)  # the pipes close only when the workers are gone too
    assert "Traceback" not in err
    finished = len(list(Path("out").glob("*/t*/summary.json")))
    assert 0 < finished < 26
    counts = study().summary["counts"]
    assert (counts["run"], counts["done"]) == (26 - finished, 26)
    assert not list(Path("out").rglob(".partial*"))


@needs_signals
def test_a_dask_cluster_that_loses_a_worker_gives_the_local_results():
    distributed = pytest.importorskip("distributed")
    add_trials("B", 1.0, 12)
    local, killed = study("local"), []
    loopback = {"host": "127.0.0.1", "dashboard_address": None, "silence_logs": 50}
    with (
        distributed.LocalCluster(n_workers=2, threads_per_worker=1, **loopback) as cluster,
        distributed.Client(cluster) as client,
    ):
        workers = list(client.run(os.getpid).values())

        def kill_one(task, _):
            if task == "Running trials" and not killed:
                killed.append(workers[0])
                os.kill(workers[0], signal.SIGKILL)

        with progress.listening(kill_one):
            remote = br.run_study(
                "arm", "lab", "remote", scheduler=cluster.scheduler_address, report=False
            )
        arm = br.load_model("arm")
        u, x0 = np.random.default_rng(0).random((500, 50, 6)), br.initial_state(arm)
        batch = br.simulate_batch(arm, u, x0, 0.001, executor=client.get_executor(pure=False))
    assert killed
    assert remote.rows == local.rows
    assert tables("remote") == tables("local")
    np.testing.assert_array_equal(batch, br.simulate_batch(arm, u, x0, 0.001))


@pytest.mark.parametrize(
    ("body", "marker", "status"),
    [("r_humerus", "r_humerus_epicondyle", 0), ("r_humerus", "elbow", 2), ("arm", "r_acromion", 2)],
)
def test_a_set_of_measurements_must_suit_the_model(body, marker, status):
    Path("set.xml").write_text(
        '<MeasurementSet><objects><Measurement name="m"><MarkerPairSet><objects><MarkerPair>'
        f"<markers>r_acromion {marker}</markers></MarkerPair></objects></MarkerPairSet>"
        f'<BodyScaleSet><objects><BodyScale name="{body}"><axes>X Y Z</axes></BodyScale>'
        "</objects></BodyScaleSet></Measurement></objects></MeasurementSet>"
    )
    line = "study arm lab/A -o out --jobs 1 --no-report --measurements set.xml"
    assert (brachia(*line.split()).status, Path("out").exists()) == (status, not status)
