"""A lab's study: files, sides and conditions by pattern, calibration, and the tidy tables."""

import csv
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from support.clusters import left
from support.command import brachia
from support.data import data_file
from support.ik import ARM, TIME, recorded, with_more_markers

import brachia as br
from brachia.formats.recordings.people import read_people
from brachia.workflow.summary import read_summary

CONFIG = """
static = "*_still.trc"
ignore = ["*notes*"]
subject_table = "people.csv"
[markers]
RAC = "r_acromion"
REL = "r_humerus_epicondyle"
RWR = "r_radius_styloid"
"RUP?" = "r_humerus"
[trials]
"*L?" = { side = "left" }
"*lift*" = { condition = "=lift" }
"""
ALONE = "--no-report", "--jobs", "1", "-o", "one"
WORN = with_more_markers(ARM, "r_humerus", RUP1=(0.04, -0.1, 0), RUP2=(0.03, -0.2, 0.03))
NAMES = {"r_acromion": "RAC", "r_humerus_epicondyle": "REL", "r_radius_styloid": "RWR"}


def lift(height):
    s = np.clip((TIME - 0.1) / 0.8, 0, 1)
    rise = s**3 * (10 - 15 * s + 6 * s**2)
    return recorded(WORN, np.column_stack([0.2 * rise - 0.3, 0.5 + height * rise])).renamed(NAMES)


@pytest.fixture
def lab(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    still = lift(0).between(end=0.05)
    both = np.concatenate([still.positions, left(still).positions], axis=1)
    for subject in "AB":
        static = replace(still, names=(*still.names, *left(still).names), positions=both)
        static.write(f"lab/{subject}/{subject}_still.trc")
    for name, markers in {
        "A/liftR1": lift(0.4),
        "A/liftL1": left(lift(0.4)),
        "B/liftR1": lift(1),
    }.items():
        markers.write(f"lab/{name}.trc")
    Path("lab/A/notes.csv").write_text("no recording")
    Path("lab/people.csv").write_text("Subject;Mass (kg);Height (cm)\nA;60,0;160\nB;NA;\n")
    Path("lab/study.toml").write_text(CONFIG)


def study():
    with ThreadPoolExecutor(1) as executor:
        return br.run_study("arm", "lab", "out", executor=executor, report=False)


def rows(table, **wanted):
    with Path("out", table).open(encoding="utf-8-sig") as file:
        return [row for row in csv.DictReader(file) if wanted.items() <= row.items()]


def test_each_subject_counts_once_and_each_side_is_calibrated_by_itself(lab):
    result = study()
    assert [row["status"] for row in result.rows] == ["done"] * 3
    assert any("gives no body mass for B," in n for n in result.summary["notes"])
    masses = [read_summary(f"out/{each}/liftR1")["scaling"]["mass"] for each in "AB"]
    assert masses[0] / masses[1] == pytest.approx(60 / 75, rel=1e-3)
    assert [row["side"] for row in rows("measures.csv", measure="start_s")] == [
        "left",
        "right",
        "right",
    ]
    end = {"name": "r_elbow_flex", "kind": "angles", "percent": "100"}
    assert [row["trials"] for row in rows("curves.csv", **end)] == ["2", "1"]
    (group,) = rows("group_curves.csv", **end)
    assert (group["condition"], group["subjects"], group["unit"]) == ("'=lift", "2", "deg")
    assert float(group["mean"]) == pytest.approx(np.degrees(0.5 + 0.7), abs=0.5)

    Path("lab/study.toml").write_text(CONFIG.replace("=lift", "up"))
    for _ in range(2):
        assert study().summary["counts"]["run"] == 0
        assert rows("group_curves.csv", **end) == [group | {"condition": "up"}]

    lift(0.5).write("lab/A/liftR2.trc")
    assert study().summary["counts"]["run"] == 2  # the two right-arm trials share a model

    first = 'RAC = "r_acromion"\n'
    Path("lab/study.toml").write_text(CONFIG.replace(first, "").replace("RWR =", f"{first}RWR ="))
    assert study().summary["counts"]["run"] == 4  # the order of the markers' patterns counts


def test_a_subject_without_the_static_trial_fails_alone(lab):
    Path("lab/B/B_still.trc").unlink()
    Path("lab/A/liftR2.trc").write_text("spoilt")
    with pytest.warns(br.ResultWarning):
        result = study()
    assert [row["status"] for row in result.rows] == ["done", "done", "failed", "failed"]
    assert "*_still.trc" in result.rows[-1]["cause"]


def test_a_subject_without_a_row_fails_alone_unless_it_has_its_own_mass(lab):
    Path("lab/people.csv").write_text("subject,mass\nA,60\nBB,70")
    with pytest.warns(br.ResultWarning, match="people.csv has no row for B"):
        assert [row["status"] for row in study().rows] == ["done", "done", "failed"]
    Path("lab/study.toml").write_text(CONFIG + "[subjects.B]\nbody_mass = 70")
    assert not study().problems


def test_one_subject_alone_has_the_table_of_the_folder_above(lab):
    study()
    assert brachia("study", "arm", "lab/A", "--config", "lab/study.toml", *ALONE).status == 0
    alone, together = (read_summary(f"{each}/A/liftR1")["scaling"] for each in ("one", "out"))
    assert alone["mass"] == together["mass"]


def test_options_may_name_the_markers_that_the_calibration_adds(lab):
    named = "--marker-weight", "rup1=2", "--hand", "RWR", "--rename", "RUP2=RUP2"
    assert (
        brachia("study", "arm", "lab/B", "--config", "lab/study.toml", *named, *ALONE).status == 0
    )


@pytest.mark.parametrize(
    ("mistake", "said"),
    [
        ("--marker RUP?=humerus", "r_humerus"),
        ("--marker-weight RUQ1=2", "RUQ1"),
        ("--hand RWS", "RWS"),
        ("--rename RAC=RAK", "RAK"),
        ("--calibration-trials lfit*", "lfit*"),
        ("--subject-table peple.csv", "Error: there is no table of subjects peple.csv"),
        ("--subject-table others.csv", "others.csv has no row for A"),
        ("--tasks tasks.xml", "no coordinate 'elbow'"),
    ],
)
def test_a_mistyped_name_stops_the_study_before_any_work(lab, mistake, said):
    Path("lab/others.csv").write_text("subject,mass\nC,60")
    Path("tasks.xml").write_text(
        '<IKTaskSet><objects><IKCoordinateTask name="elbow"><weight>1</weight></IKCoordinateTask>'
        "</objects></IKTaskSet>"
    )
    ran = brachia("study", "arm", "lab", "-o", "out", *mistake.split())
    assert (ran.status, Path("out").exists()) == (2, False)
    assert said in ran.err


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("id,age\nA,30", "mass_kg"),
        ("id,mass\nA,heavy", "no number"),
        ("id,mass\nA,60,5", "more cells"),
        ("id,mass\nA,60\nA,61", "two rows"),
        ("", "mass_kg"),
    ],
)
def test_a_bad_table_of_subjects_is_explained(tmp_path, text, cause):
    (tmp_path / "people.csv").write_text(text)
    with pytest.raises(br.InputError, match=cause):
        read_people(tmp_path / "people.csv")


def test_the_example_fits_a_real_reach_of_each_arm(tmp_path):
    with ThreadPoolExecutor(1) as executor:
        result = br.run_study(
            data_file("mobl-arms/MOBL_ARMS_41.osim"),
            data_file("adl/ADL002"),
            tmp_path,
            config=Path(__file__).parents[2] / "examples" / "adl.toml",
            ignore=["*angles.csv", "*[ACD]R1.csv", "*FR2.csv"],
            executor=executor,
            report=False,
        )
    assert [(row["status"], row["marker_rms_mm"] < 8) for row in result.rows] == [
        ("done", True)
    ] * 2
