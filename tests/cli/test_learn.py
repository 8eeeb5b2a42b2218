import csv

import numpy as np
import pytest
from support.command import brachia

import brachia as br


def test_a_force_field_study_writes_a_row_a_trial_and_can_be_continued(tmp_path):
    first, second = tmp_path / "first", tmp_path / "second"
    protocol = "--targets 4 --baseline 4 --trials 8 --washout 4 --catch 4 --curl 13 --delay 0.05"
    ran = brachia("learn", "planar", *protocol.split(), "--noise", "0,0,1", "-o", first, "--json")
    assert ran.status == 0
    assert "report.html" in ran.json["files"]
    with (first / "trials.csv").open(encoding="utf-8-sig") as file:
        rows = list(csv.DictReader(file))
    assert [row["block"] for row in rows] == ["baseline"] * 4 + ["adaptation"] * 8 + ["washout"] * 4
    assert [sum(int(row[key]) for row in rows) for key in ("catch", "field")] == [2, 6]

    table = np.genfromtxt(first / "trajectories.csv", delimiter=",", names=True)
    fifth = table[table["trial"] == 5]
    squares = sum((fifth[f"hand_{a}"] - fifth[f"planned_hand_{a}"]) ** 2 for a in "xyz")
    assert np.sqrt(squares.mean()) == pytest.approx(float(rows[4]["hand_error_m"]), rel=1e-3)

    more = "--controller", first / "controller.npz", "--trials", 3, "--no-report"
    assert brachia("learn", "planar", *more, "-o", second).status == 0
    assert br.load_cerebellum(second / "controller.npz").trials == 19
    assert "is an input" in brachia("learn", "planar", *more, "-o", first).err


@pytest.mark.parametrize(
    "movement",
    [
        "planar --from -0.3,0.2 --to 0.1,0.5 --duration 0.7 --least torque-change --load 1",
        "planar --from -0.3,0.2 --to 0.1,0.5 --learner paper --field -10,-11,-11,11",
        "arm --joints --from -20,100 --to 15,40 --duration 0.8 --cocontraction 0.2",
    ],
)
def test_a_repeated_reach_is_learned(tmp_path, movement):
    ran = brachia("learn", *movement.split(), "-o", tmp_path, "--no-report", "--json")
    assert ran.status == 0
    assert ran.json["rmse"]["practised"] < ran.json["rmse"]["untrained"] / 20


def test_the_learning_rate_is_not_taken_for_a_sampling_rate(tmp_path):
    (tmp_path / "bare.csv").write_text("r_shoulder_elev,r_elbow_flex\n" + "0,1\n" * 50)
    ran = brachia("learn", "arm", "--motion", "bare.csv", "--rate", 0.5, "-o", "out")
    assert ran.status == 2
    assert "no time column" in ran.err
    brachia("learn", "planar", "--rate", 0.5, "--trials", 1, "--no-report", "-o", "out")
    assert br.load_cerebellum("out/controller.npz").rate == 0.5


def test_a_recording_is_learned(tmp_path):
    arm = br.load_model("arm")
    plan = br.plans.joint_reach(arm, (0, 0.3), (-0.2, 1.5), 1.0)
    angles = frozenset(arm.coordinate_names)
    br.Table(plan.times, arm.coordinate_names, plan.q, False, angles).write(tmp_path / "in.mot")
    ran = brachia(
        "learn", "arm", "--motion", tmp_path / "in.mot", "--end", 1, "-o", tmp_path / "out"
    )
    assert ran.status == 0
    made = br.read_table(tmp_path / "out" / "motion.mot")
    assert made.values == pytest.approx(np.degrees(plan.q[:401]), abs=1)


def test_a_rebound_study_runs_with_the_human_learner(tmp_path):
    protocol = "--learner human --targets 1 --curl 13 --trials 30 --reversal 3 --clamp 6"
    assert brachia("learn", "horizontal", *protocol.split(), "-o", tmp_path).status == 0
    with (tmp_path / "trials.csv").open(encoding="utf-8-sig") as file:
        shares = [float(row["adaptation"]) for row in csv.DictReader(file) if row["channel"] == "1"]
    assert shares[-1] > shares[0] + 0.1
    table = np.genfromtxt(tmp_path / "trajectories.csv", delimiter=",", names=True)
    assert table["force_y"].max() > 3
    assert 0.01 <= table["biceps"].min() < table["biceps"].max() < 1


def test_stiffness_is_written_for_a_posture(tmp_path):
    ran = brachia("stiffness", "horizontal", "--pose", "45,90", "-o", tmp_path, "--json")
    wanted = br.endpoint_stiffness(br.load_model("horizontal"), np.radians([45, 90]))
    table = np.genfromtxt(tmp_path / "stiffness.csv", delimiter=",", names=True)
    assert table["stiffness_xy"] == pytest.approx(wanted.stiffness[0, 0, 1])
    assert ran.json["stiffness"]["stiffness_major"] == pytest.approx(wanted.ellipses().major[0])
    assert "either a --pose" in brachia("stiffness", "horizontal", "-o", tmp_path / "no").err


def test_too_weak_an_arm_exits_with_1(tmp_path):
    heavy = "--joints --from 0,90 --to 60,90 --load 2 --trials 2 --no-report"
    ran = brachia("learn", "arm", *heavy.split(), "-o", tmp_path)
    assert (ran.status, "lacks the strength" in ran.err) == (1, True)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("--from 0,0.3 --to 0,0.9", "from 0.10 to 0.60 m"),
        ("--to 0,0.4", "takes --from and --to"),
        ("--from 0;0.3", "X,Y"),
        ("--from 1,2,3,4", "two or three"),
        ("--joints --from 1 --to 2", "each of: shoulder, elbow"),
        ("--motion x.mot --targets 4", "takes the place of a reach"),
        ("--start 1", "times in a --motion"),
        ("--push 1,2", "START,END,X,Y,Z"),
        ("--push 5,6,1,0,0", "misses the movement"),
        ("--reversal 3", "needs a --curl"),
        ("--stiffness 0", "must be above 0"),
        ("--trials 0", "from 1 to"),
        ("--noise 1", "three numbers"),
        ("--curl 1 --field 1,2,3,4", "the place of --curl"),
        ("--cocontraction 0.5", "is for Hill muscles"),
        ("--controller none.npz", "none.npz: No such file"),
    ],
)
def test_bad_usage_is_one_line_and_writes_nothing(tmp_path, arguments, message):
    ran = brachia("learn", "planar", *arguments.split(), "-o", tmp_path / "out")
    assert (ran.status, ran.err.count("\n")) == (2, 1)
    assert message in ran.err
    assert not (tmp_path / "out").exists()
