"""Static trials that are not as they should be, and trials with no static one."""

from dataclasses import replace

import numpy as np
import pytest
from support.data import data_file
from support.ik import ARM, REACH, moved, out_and_back, recorded

import brachia as br
from brachia.analysis.scaling.ghosts import find_ghosts
from brachia.model.changes.scaling import resized

HUMERUS, FOREARM = "r_humerus", "r_ulna_radius_hand"
FACTORS = {"base": (0.75,) * 3, HUMERUS: (0.75,) * 3, FOREARM: (0.8,) * 3}
CHILD = resized(ARM, FACTORS)


def standing(pose, model=CHILD):
    return moved(recorded(model, np.tile(pose, (101, 1)), noise=3e-4), (0, 2, 0), (1, 0.5, 2))


def sizes(factors):
    return factors[HUMERUS][0], factors[FOREARM][0]


@pytest.mark.parametrize("pose", [(0, 0), (1.57, 0), (0.8, 1.6), (2.4, 0.5)])
@pytest.mark.parametrize("up", ["y", "z"])
def test_the_static_pose_does_not_matter(pose, up):
    unstated = replace(standing(pose).with_up(up), up="y")
    assert sizes(br.scale(ARM, unstated).factors) == pytest.approx((0.75, 0.8), rel=0.015)


@pytest.mark.parametrize("marker", range(3))
@pytest.mark.parametrize("pose", [(1.57, 0), (1.57, 1.57), (2.4, 0.5)])
def test_nor_do_ghosts_in_a_raised_pose(pose, marker):
    static = standing(pose, ARM)
    static.positions[:30:2, marker] += np.random.default_rng(0).normal(0, 0.3, (15, 3))
    assert sizes(br.scale(ARM, static).factors) == pytest.approx((1, 1), rel=0.015)


def test_the_default_pose_can_be_asked_for():
    assert br.scale(ARM, standing((1.57, 0)), fit_pose=False).factors[HUMERUS][0] < 0.66


@pytest.mark.parametrize("frames", [[0], [50], range(30, 60), range(0, 101, 3)])
@pytest.mark.parametrize("distance", [0.05, 2.0])
def test_ghosts_change_neither_the_size_nor_the_markers(frames, distance):
    static = standing((0, 0), ARM)
    static.positions[frames, 2, 1] -= distance
    assert sizes(br.scale(ARM, static).factors) == pytest.approx((1, 1), rel=0.002)
    assert max(br.place_markers(ARM, static).moved.values()) < 3e-4
    assert br.scale(ARM, static, repair=False, fit_pose=False).factors[FOREARM][0] > 1.001


def test_a_subject_of_another_size_is_scaled_from_the_trial():
    trial = moved(recorded(CHILD, REACH, noise=5e-4), (0, 2, 0), (1, 0, 2))
    fit = br.inverse_kinematics(ARM, trial)
    assert sizes(fit.factors) == pytest.approx((0.75, 0.8), rel=0.01)
    assert fit.motion.values == pytest.approx(REACH, abs=0.03)
    assert br.inverse_kinematics(ARM, trial, resize=False).rms_error > 0.02


@pytest.mark.parametrize("size", [0.8, 0.9, 0.95, 1.3])
def test_so_is_one_whose_shoulder_stands_off_the_models_by_that_size(size):
    recording = br.synthetic_recording(size=size, seed=2)
    fit = br.inverse_kinematics(ARM, recording.markers)
    assert fit.motion.values == pytest.approx(recording.motion.values, abs=0.03)


@pytest.mark.parametrize("up", ["z", "x", "-y", "-z", "-x"])
def test_uneven_factors_do_not_make_up_for_a_wrong_vertical(up):
    q = np.linspace((0.2, 0.2), (0.2, 1.6), 101)
    trial = replace(moved(recorded(CHILD, q, noise=5e-4), (0, 1, 0)).with_up(up), up="y")
    with pytest.raises(br.InputError, match=f"give --up.{up}"):
        br.inverse_kinematics(ARM, trial)
    assert br.inverse_kinematics(ARM, trial, up=up).motion.values == pytest.approx(q, abs=0.04)


def test_a_run_uses_the_scaled_model_with_its_changes_made_after_scaling():
    trial = out_and_back().between(0.1, 0.7)
    trial = replace(trial, positions=0.8 * trial.positions)
    factors = dict.fromkeys(FACTORS, 0.8)
    found, wanted = (
        br.run_trial(ARM, trial, hand_mass=0.5, **o) for o in ({}, {"factors": factors})
    )
    assert found.torques.values == pytest.approx(wanted.torques.values, rel=0.02, abs=0.02)
    assert sizes(found.summary["scaling"]["factors"]) == pytest.approx((0.8, 0.8), rel=0.01)
    assert wanted.kinematics.factors == {}


def test_mobl_arms_is_scaled_and_fitted_as_published():
    model = br.load_model(data_file("mobl-arms/MOBL_ARMS_41.osim"))
    pose = [each.default_value for each in model.coordinates]
    pose[model.coordinate_names.index("shoulder_elv")] = 1.5
    static = recorded(model, np.tile(pose, (101, 1)), noise=3e-4)
    static = replace(static, positions=1.1 * static.positions)
    scaled = br.scale(model, static)
    np.testing.assert_allclose(list(scaled.factors.values()), 1.1, rtol=0.01)
    assert br.inverse_kinematics(scaled.model, static).rms_error < 0.001


@pytest.mark.parametrize(
    ("frames", "ghosts"),
    [
        (3, {1: ([2], 0.5), 2: ([0], 30.0)}),
        (10, {1: (range(4), 30.0), 2: ([6], 2.0)}),
        (50, {0: (range(13, 25), 0.03)}),
        (50, {1: (range(20, 32), 2.0), 2: (range(12), 30.0)}),
    ],
)
@pytest.mark.parametrize("direction", [(0.6, 0.8, 0), (-0.6, 0, 0.8), (0, -1, 0)])
def test_ghosts_of_several_markers_in_a_short_trial(frames, ghosts, direction):
    static = standing((0, 0)).between(end=(frames - 1) / 100)
    for marker, (rows, distance) in ghosts.items():
        static.positions[rows, marker] += distance * np.array(direction)
    scaling = br.scale(ARM, static)
    assert sizes(scaling.factors) == pytest.approx((0.75, 0.8), rel=0.01)
    assert scaling.notes


def test_a_subject_who_sways_has_no_ghosts():
    static = standing((0, 0))
    static.positions[:] += 0.03 * np.sin(5 * static.time)[:, None, None] ** 3
    assert not find_ghosts(static.positions).any()


def test_labels_are_not_doubted_with_the_arm_overhead():
    assert sizes(br.scale(ARM, standing((2.97, 0.8))).factors) == pytest.approx(
        (0.75, 0.8), rel=0.02
    )


def misplaced(pose, seed):
    """The model's own size, with each marker stuck on 10 mm (SD) off."""
    static = standing(pose, ARM).between(end=0.1)
    static.positions[:] += np.random.default_rng(seed).normal(0, 0.01, (3, 3))
    return static


@pytest.mark.parametrize("up", ["y", "z"])
def test_misplaced_markers_do_not_turn_a_hanging_arm_into_a_raised_one(up):
    refusals = []
    for seed in range(20):
        static = replace(misplaced((0, 0.15), seed).with_up(up), up="y")
        wanted = sizes(br.scale(ARM, static, up=up).factors)
        try:
            assert sizes(br.scale(ARM, static).factors) == pytest.approx(wanted, rel=0.01)
        except br.InputError as error:
            refusals.append(str(error))
    assert len(refusals) <= {"y": 3, "z": 6}[up]
    assert all("give --up y or --up z" in each for each in refusals)


def test_a_pose_that_fits_either_vertical_needs_it_named():
    static = moved(recorded(ARM, np.tile((1.57, 0.1), (101, 1))), (0, 2.16, 0))
    with pytest.raises(br.InputError, match=r"about as well with z .* give --up y or --up z"):
        br.scale(ARM, static)
    assert sizes(br.scale(ARM, static, up="y").factors) == pytest.approx((1, 1), rel=0.01)
    # A moving trial has the same vertical, and its fit would refuse a wrong one.
    run = br.run_trial(ARM, recorded(ARM, REACH), static=static)
    assert sizes(run.summary["scaling"]["factors"]) == pytest.approx((1, 1), rel=0.01)


@pytest.mark.parametrize("marker", range(3))
@pytest.mark.parametrize("frames", [slice(20, 80), slice(15, 85)])
@pytest.mark.parametrize("distance", [0.15, 1.5])
def test_the_model_tells_a_ghost_that_outlasts_its_marker(marker, frames, distance):
    static = standing((0.3, 1.5))
    static.positions[frames, marker] += distance * np.array([0.6, -0.48, 0.64])
    scaling = br.scale(ARM, static)
    assert sizes(scaling.factors) == pytest.approx((0.75, 0.8), rel=0.01)
    assert [(each.start, each.end) for each in scaling.repairs] == [
        tuple(static.time[frames][[0, -1]])
    ]


def test_two_places_that_suit_the_model_alike_are_named():
    static = standing((0, 0), ARM)
    forearm = static.positions[:, 2] - static.positions[:, 1]
    static.positions[:, 2] += np.where(static.time < 0.595, 0.04, -0.04)[:, None] * forearm
    with pytest.raises(br.InputError, match=r"styloid .* 0 to 0.59 s, .* from 0.6 to 1 s"):
        br.scale(ARM, static)
    assert sizes(br.scale(ARM, static, start=0.6).factors) == pytest.approx((1, 0.96), rel=0.01)


@pytest.mark.parametrize("name", ["ABD02", "SHRUG22"])
@pytest.mark.parametrize("size", [0.95, 1.0, 1.05])
def test_a_real_shoulder_a_few_percent_off_is_told_by_its_distances(name, size):
    model = br.load_model(data_file("shoulder/Models/for_RMR_solver/TSM_subject_noWeight.osim"))
    trial = br.read_markers(data_file(f"shoulder/ExperimentalData/Markers/{name}.trc"))
    fit = br.inverse_kinematics(model, replace(trial, positions=size * trial.positions))
    assert bool(fit.factors) == (size != 1)
    np.testing.assert_allclose(list(fit.factors.values()), size, rtol=0.01)
