"""``brachia convert`` and ``brachia check``."""

from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from support.command import brachia

import brachia as br


@pytest.mark.parametrize("suffix", [".trc", ".csv", ".c3d"])
def test_convert_keeps_the_axes(recorded, suffix):
    assert brachia("convert", "trial.trc", f"new{suffix}").status == 0
    assert brachia("convert", f"new{suffix}", "back.trc", "--end", "1").status == 0
    expected = recorded.markers.between(end=1).positions
    np.testing.assert_allclose(br.read_markers("back.trc").positions, expected, atol=1e-6)


def test_convert_turns_and_renames_when_asked(recorded):
    brachia("convert", "trial.trc", "new.trc", "--to-up", "z", "--rename", "R_Acromion=SHO")
    x, y, z = recorded.markers["r_acromion"].T
    np.testing.assert_allclose(br.read_markers("new.trc")["SHO"].T, [x, -z, y], atol=1e-6)


def test_convert_catches_millimetres_labelled_as_metres(recorded):
    replace(recorded.markers, positions=1000 * recorded.markers.positions).write("mm.trc")
    assert "--units" in brachia("convert", "mm.trc", "new.c3d").err
    assert brachia("convert", "mm.trc", "new.c3d", "--units", "mm").status == 0
    found = br.read_markers("new.c3d").positions
    np.testing.assert_allclose(found, recorded.markers.positions, atol=1e-6)


def test_convert_a_table():
    brachia("convert", "motion.mot", "motion.csv")
    brachia("convert", "motion.csv", "back.sto", "--angles", "degrees")
    back = br.read_table("back.sto")
    assert back.in_degrees
    np.testing.assert_array_equal(back.values, br.read_table("motion.mot").values)


def checked(*files):
    ran = brachia("check", *files, "--json")
    assert brachia("check", *files).status == ran.status
    return ran.status, ran.json["checked"]


def test_check_names_frames_that_were_lost(recorded):
    whole, kept = recorded.markers, np.r_[:80, 120:200]
    replace(whole, time=whole.time[kept], positions=whole.positions[kept]).write("lost.trc")
    assert checked("lost.trc")[1][0]["notes"] == ["frames are missing between 0.79 and 1.2 s"]


def test_check_files_that_fit():
    status, (model, trial, motion, *fits) = checked("arm", "trial.trc", "motion.mot")
    assert status == 0
    assert len(model["facts"]["muscles"]) == 6
    assert trial["facts"]["rate"] == pytest.approx(100)
    assert motion["facts"]["angles"] == "degrees"
    assert [fit["facts"]["fits"] for fit in fits] == [True, True]


def test_check_files_that_do_not_fit():
    status, (*_, markers, motion) = checked("planar", "trial.trc", "motion.mot")
    assert status == 1
    assert "--rename" in markers["problems"][0]
    assert not motion["facts"]["fits"]


def test_check_goes_on_after_an_unreadable_file():
    Path("junk.c3d").write_bytes(b"junk" * 500)
    status, verdicts = checked("junk.c3d", "absent.osim", "trial.trc")
    assert status == 2
    assert [each["kind"] for each in verdicts] == ["unreadable", "unreadable", "markers"]


def test_check_finds_gaps_and_wrong_units(recorded):
    positions = 1000 * recorded.markers.positions
    positions[5:7, 0] = positions[50:100, 2] = np.nan
    replace(recorded.markers, positions=positions).write("huge.trc")
    status, (trial,) = checked("huge.trc")
    assert status == 1
    assert "--units" in trial["problems"][0]
    assert trial["facts"]["short_gaps"] == 1
    assert trial["facts"]["long_gaps"] == ["r_radius_styloid from 0.5 to 0.99 s"]


def test_check_names_massless_bodies_and_unsupported_components():
    arm = br.load_model("arm")
    forearm = replace(arm.bodies[2], mass=0.0, inertia=(0.0,) * 6)
    replace(arm, bodies=(*arm.bodies[:2], forearm)).save("odd.osim")
    text = Path("odd.osim").read_text()
    Path("odd.osim").write_text(
        text.replace("<Thelen2003Muscle", '<Magic name="m"/><Thelen2003Muscle', 1)
    )
    status, (model,) = checked("odd.osim")
    assert status == 1
    assert "m (Magic)" in model["problems"][0]
    assert forearm.name in model["problems"][1]
