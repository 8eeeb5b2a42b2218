from dataclasses import replace

import numpy as np
import pytest
from support import tools
from support.data import data_file, tutorial
from support.movements import flexion
from support.tolerances import FILTERED_TORQUE

import brachia as br


def test_the_tutorial_matches_opensim(tmp_path):
    path, motion = tutorial("arm26.osim"), tutorial("arm26_InverseKinematics.mot")
    ours = br.inverse_dynamics(br.load_model(path), br.read_table(motion)).torques.between(0.1, 0.9)
    theirs = tools.result(tools.inverse_dynamics(tools.load(path), motion, tmp_path), ours)
    assert theirs.names == ours.names
    np.testing.assert_allclose(ours.values, theirs.values, atol=FILTERED_TORQUE)


def test_a_held_mass_adds_its_weight_times_its_lever(arm):
    still = br.Table([0, 0.5, 1], arm.coordinate_names, [[0, np.pi / 2]] * 3)
    loaded = arm.with_hand_mass(2.0, at="r_radius_styloid")
    empty, full = (br.inverse_dynamics(m, still, lowpass=None).torques for m in (arm, loaded))
    assert (full.values - empty.values)[:, 1] == pytest.approx(2 * 9.81 * 0.24, rel=0.02)


def test_a_range_keeps_its_last_frame_and_the_whole_record_s_filtering(arm):
    whole = br.inverse_dynamics(arm, flexion()).torques
    part = br.inverse_dynamics(arm, flexion(), start=0.3, end=0.7).torques
    np.testing.assert_array_equal(part.values, whole.values[30:71])


def test_no_torque_is_invented_for_undetermined_frames(arm):
    motion = flexion()
    motion.values[40:60, 1] = np.nan
    with pytest.raises(br.InputError, match=r"r_elbow_flex undetermined between 0\.4 and 0\.59 s"):
        br.inverse_dynamics(arm, motion)
    assert np.isfinite(br.inverse_dynamics(arm, motion, end=0.39).torques.values).all()


def test_a_model_without_mass_names_its_bodies(arm):
    bodies = tuple(replace(body, mass=0.0, inertia=(0.0,) * 6) for body in arm.bodies)
    with pytest.raises(br.InputError, match=r"r_humerus, r_ulna_radius_hand$"):
        br.inverse_dynamics(replace(arm, bodies=bodies), flexion())


@pytest.mark.parametrize(
    "name", ["das4/das4_v4.osim", "opensim-core/Java/OpenSimJNI/Test/wrist.osim"]
)
def test_real_models_with_impossible_masses_keep_their_geometry(name):
    model = br.load_model(data_file(name))
    pose = [each.default_value for each in model.coordinates]
    still = br.Table([0, 1], model.coordinate_names, [pose] * 2)
    assert (br.muscle_geometry(model, still).lengths.values > 0).all()
    with pytest.raises(br.InputError, match="make dynamics impossible"):
        br.inverse_dynamics(model, still)
