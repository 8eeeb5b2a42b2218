from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from support.data import data_file
from support.ik import ARM, REACH, figure, gesture, moved, recorded, with_coordinates

import brachia as br

TRIAL = recorded(ARM, REACH)
WAVE = gesture((0.2, 0.6, -0.5, 0.4), (1.2, 1.5, 0.5, 1.8))
FIGURES = {
    "free": figure(),
    "clamped": with_coordinates(figure(), clamped=True),
    "pinned": with_coordinates(figure(), ["tx", "ty", "tz"], locked=True),
    "fixed": with_coordinates(figure(), figure().coordinate_names[:6], locked=True),
}
headings, shifts = st.floats(-3.14, 3.14), st.tuples(*[st.floats(-3, 3)] * 3)


@given(headings, shifts)
def test_a_subject_may_stand_anywhere_and_face_any_way(heading, shift):
    markers = moved(TRIAL, (0, heading, 0), np.add(shift, (0, 4, 0)))
    fit = br.inverse_kinematics(ARM, markers)
    assert fit.motion.values == pytest.approx(REACH, abs=1e-4)
    assert fit.placement.heading == pytest.approx(-heading, abs=1e-4)
    assert fit.placement.apply(markers.positions) == pytest.approx(TRIAL.positions, abs=1e-5)
    assert "the recording was turned by" in fit.notes[0]


@pytest.mark.parametrize("heading", [1.0, 2.2, np.pi, -2.0])
@pytest.mark.parametrize("kind", FIGURES)
def test_no_kind_of_root_flips_or_sticks_when_the_subject_turns(kind, heading):
    markers = moved(recorded(figure(), WAVE), (0, heading, 0), (1, 1.4, -2))
    fit = br.inverse_kinematics(FIGURES[kind], markers)
    assert fit.motion.values[:, 6:] == pytest.approx(WAVE[:, 6:], abs=1e-3)
    assert fit.motion.values[:, :2] == pytest.approx(0, abs=1e-3)
    assert (fit.placement is None) == (kind == "free" or (kind, heading) == ("clamped", 1.0))


@pytest.mark.parametrize(
    ("shift", "noise", "is_placed"), [(0.0018, 0, False), (0.016, 0, True), (0.005, 0.0025, False)]
)
def test_a_placement_must_halve_the_error_and_gain_two_millimetres(shift, noise, is_placed):
    markers = moved(recorded(ARM, REACH, noise=noise), shift=(0, 0, shift))
    assert (br.inverse_kinematics(ARM, markers).placement is not None) == is_placed


@pytest.mark.parametrize("default", [0.0, -np.pi / 2], ids=["usual", "at the pole by default"])
def test_a_free_root_is_turned_away_from_gimbal_lock(default):
    root, *others = figure().joints
    tilt, roll, yaw = root.rotations
    first, second, third, *slides = root.coordinates
    root = replace(root, rotations=(tilt, yaw, roll), coordinates=(first, third, second, *slides))
    model = with_coordinates(
        replace(figure(), joints=(root, *others)), ["yaw"], default_value=default
    )
    fit = br.inverse_kinematics(model, moved(recorded(model, WAVE, noise=3e-4), (0, np.pi / 2, 0)))
    assert fit.motion.values == pytest.approx(WAVE, abs=0.05)
    assert "out of gimbal lock" in fit.notes[0]
    assert br.inverse_kinematics(model, recorded(model, WAVE, noise=3e-4)).placement is None


def test_a_free_root_is_taken_off_its_limit_however_little_that_gains():
    markers = moved(recorded(figure(), WAVE, noise=0.002), (0, 1.6, 0))
    fit = br.inverse_kinematics(FIGURES["clamped"], markers)
    assert fit.placement.heading == pytest.approx(-1.6, abs=0.02)
    assert [note for note in fit.notes if "off its limits" not in note] == []


def test_a_heading_that_nothing_determines_is_left_alone():
    planar = br.load_model("planar")
    fit = br.inverse_kinematics(planar, moved(recorded(planar, REACH), shift=(1, 2, 3)))
    assert fit.motion.values == pytest.approx(REACH, abs=1e-3)


def test_with_placing_off_a_distant_recording_is_an_error():
    with pytest.raises(br.AnalysisError, match="worst markers"):
        br.inverse_kinematics(ARM, moved(TRIAL, shift=(0, -0.8, 0)), place=False)


@pytest.mark.parametrize("side", ["right", "left"])
@pytest.mark.parametrize(("true", "assumed"), [("z", "y"), ("x", "y"), ("y", "z")])
def test_a_wrong_vertical_is_named(true, assumed, side):
    markers = moved(TRIAL.mirrored() if side == "left" else TRIAL, (0, 0.7, 0), (1, 0, 1))
    markers = replace(markers.with_up(true), up=assumed)
    with pytest.raises(br.InputError, match=f"give --up {true}"):
        br.inverse_kinematics(ARM, markers, side=side)
    fit = br.inverse_kinematics(ARM, markers, up=true, side=side)
    assert fit.motion.values == pytest.approx(REACH, abs=1e-4)


def test_a_stated_vertical_stands_in_a_static_trial():
    still = recorded(ARM, np.tile((0.0, 0.2), (101, 1)))
    offsets = np.random.default_rng(2).normal(0, 0.005, (3, 3))
    markers = replace(still, positions=still.positions * 0.92 + offsets + 1)
    assert br.inverse_kinematics(ARM, markers).rms_error < 0.03
    lying = replace(moved(still, (0, 0.7, 0)).with_up("z"), up="y")
    with pytest.raises(br.InputError, match="or confirm --up y"):
        br.inverse_kinematics(ARM, lying)
    assert br.inverse_kinematics(ARM, lying, up="y").markers.up == "y"


def test_a_real_subject_is_not_turned_round_to_bend_the_elbow_backwards():
    markers = br.read_markers(data_file("btkdata/C3DSamples/others/shd01.c3d"))
    rename = dict(zip(("RSHO", "RELB", "RWRA"), ARM.marker_names, strict=True))
    assert br.inverse_kinematics(ARM, markers, rename=rename).motion["r_elbow_flex"].min() > -0.2


def test_a_wrong_side_is_named():
    with pytest.raises(br.InputError, match="give --side left"):
        br.inverse_kinematics(ARM, TRIAL.mirrored())
    with pytest.raises(br.InputError, match="give --side right"):
        br.inverse_kinematics(ARM, TRIAL, side="left")


def test_a_free_root_does_not_hide_a_wrong_vertical():
    markers = replace(recorded(figure(), WAVE).with_up("z"), up="y")
    with pytest.raises(br.InputError, match=r"trunk lying down.*--up z stands it up"):
        br.inverse_kinematics(figure(), markers)
    assert br.inverse_kinematics(figure(), markers, up="y").max_error < 1e-4


@pytest.mark.parametrize("noise", [0, 0.002])
@pytest.mark.parametrize("size", [1, 1.03])
def test_a_left_elbow_is_not_taken_for_a_right_one_that_bends_backwards(noise, size):
    curl = recorded(ARM, np.linspace((0, 0.1), (0, 1.6), 101), noise=noise)
    curl = replace(curl, positions=curl.positions * size)
    with pytest.raises(br.InputError, match="give --side left"):
        br.inverse_kinematics(ARM, curl.mirrored())
    with pytest.raises(br.InputError, match="give --side right"):
        br.inverse_kinematics(ARM, curl, side="left")


def test_a_joint_may_leave_its_range_where_the_other_side_is_no_better():
    overstretched = np.linspace((0, -0.5), (0, 1.6), 101)
    fit = br.inverse_kinematics(ARM, moved(recorded(ARM, overstretched), (0, 2, 0), (1, 0, 0)))
    assert fit.motion.values == pytest.approx(overstretched, abs=1e-4)


@pytest.mark.parametrize("size", [0.88, 0.94, 1.1])
@pytest.mark.parametrize("heading", np.arange(8) * np.pi / 4)
def test_a_subject_of_another_size_does_not_hide_a_wrong_vertical(size, heading):
    curl = np.linspace((0, 0.1), (0, 1.6), 101)
    markers = moved(recorded(ARM, curl, noise=0.001), (0, heading, 0), (1, 0, 2))
    markers = replace(markers, positions=markers.positions * size)
    assert br.inverse_kinematics(ARM, markers).motion.values == pytest.approx(curl, abs=0.35)
    with pytest.raises(br.InputError, match="give --up z"):
        br.inverse_kinematics(ARM, replace(markers.with_up("z"), up="y"))


def test_a_left_arm_is_named_though_a_resized_model_fits_it_upside_down():
    with pytest.raises(br.InputError, match="give --side left"):
        br.inverse_kinematics(ARM, br.synthetic_recording(seed=5).markers.mirrored())
