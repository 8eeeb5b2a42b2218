"""A path, a DataFrame or a result where a model, table or array is wanted."""

import inspect
import warnings

import numpy as np
import pytest

import brachia as br
from brachia.arguments import _kinds

pandas = pytest.importorskip("pandas")
ARM, RECORDED = br.load_model("arm"), br.synthetic_recording()


def lengths(model, motion):
    return br.muscle_geometry(model, motion=motion).lengths.values


def test_files_and_data_frames_give_what_their_objects_do(tmp_path):
    ARM.save(tmp_path / "arm.osim")
    RECORDED.motion.write(tmp_path / "motion.mot")
    frame, wanted = RECORDED.motion.to_pandas(), lengths(ARM, RECORDED.motion)
    for model, motion in [
        (tmp_path / "arm.osim", str(tmp_path / "motion.mot")),
        ("arm", frame),
        (ARM, frame.reset_index().iloc[:, ::-1]),
    ]:
        np.testing.assert_allclose(lengths(model, motion), wanted)


@pytest.mark.parametrize(
    ("call", "cause"),
    [
        (lambda: lengths(ARM, RECORDED), "motion must be a Table .* it has .motion"),
        (lambda: lengths(br.scale(ARM, mass=3), RECORDED.motion), "Scaling; it has .model"),
        (lambda: lengths(RECORDED.motion, ARM), "model must be a Model"),
        (lambda: lengths(ARM, RECORDED.markers), "not this Markers"),
        (lambda: lengths(ARM, RECORDED.motion.values), "not this ndarray"),
        (lambda: lengths(ARM, pandas.DataFrame({"r_elbow_flex": [0, 1]})), "named time"),
        (lambda: lengths(ARM, pandas.DataFrame({"time": [0], "a": ["b"]})), "only numbers"),
        (lambda: lengths(ARM, "absent.mot"), "absent.mot"),
        (lambda: br.simulate(ARM, lambda *_: [0] * 6, end=1, initial=RECORDED), "initial must"),
        (lambda: br.run_trial(ARM, RECORDED), "it has .markers, .static"),
        (lambda: br.read_table(RECORDED.motion), "path must be a file's name"),
        (lambda: br.marker_positions(ARM, {"r_elbow_flex": 1}), "no value for .* r_shoulder_elev"),
        (lambda: br.marker_positions(ARM, {"elbow": 1}), "no coordinate 'elbow'"),
        (lambda: br.marker_positions(ARM, RECORDED), "array of numbers"),
        (lambda: br.initial_state(ARM, br.inverse_kinematics(ARM, RECORDED.markers)), "array of"),
        (lambda: br.find_repetitions(RECORDED.motion), "the result of measure_reach"),
        (lambda: br.compare_movements(RECORDED.motion), "movements must be a dict"),
        (lambda: br.compare_movements({"a": RECORDED.motion}), "results of optimize"),
        (lambda: br.track(ARM, RECORDED.motion, weights="weights.csv"), "weights must be a dict"),
        (lambda: br.with_force_set(ARM, RECORDED.motion.to_pandas()), "a file's name"),
        (lambda: br.run_setup(ARM), "a file's name"),
        (lambda: br.plans.reach(ARM, RECORDED.motion, "goal"), "lists of numbers"),
        (lambda: br.scale(ARM, RECORDED.static, pairs="pairs.xml"), "pairs must be a dict"),
    ],
)
def test_anything_else_is_refused_in_words(call, cause):
    with pytest.raises(br.InputError, match=cause):
        call()


def test_poses_are_read_by_their_labels():
    frame = RECORDED.motion.to_pandas().iloc[:3, ::-1]
    wanted = br.marker_positions(ARM, RECORDED.motion.values[:3])
    np.testing.assert_array_equal(br.marker_positions(ARM, frame), wanted)
    np.testing.assert_array_equal(br.marker_positions(ARM, frame.iloc[2]), wanted[2])


def test_an_initial_state_is_made_by_labels():
    wanted = br.initial_state(ARM, [0.1, 1.0], [0.0, 2.0], [0.05] * 5 + [0.5])
    pose = pandas.Series({"r_elbow_flex": 1.0, "r_shoulder_elev": 0.1})
    activations = pandas.Series([0.5] + [0.05] * 5, ARM.muscle_names[::-1])
    found = br.initial_state(ARM, pose, {"r_elbow_flex": 2.0}, activations)
    np.testing.assert_array_equal(found, wanted)
    np.testing.assert_array_equal(br.initial_state(ARM, pandas.Series([0.1, 1.0]))[:3], [0.1, 0, 1])
    backwards = pandas.Series(wanted, ARM.state_names)[::-1]
    np.testing.assert_array_equal(br.Simulator(ARM).reset(backwards)[0], wanted)


def test_so_are_states_controls_and_weights():
    x, u = br.initial_state(ARM, [0.1, 1.0]), np.linspace(0.1, 0.6, 6)
    state, controls = pandas.Series(x, ARM.state_names), pandas.Series(u, ARM.muscle_names)
    found, wanted = br.linearize(ARM, state[::-1], controls[::-1]), br.linearize(ARM, x, u)
    np.testing.assert_array_equal(found[0], wanted[0])
    steps = pandas.DataFrame([controls[::-1]] * 3)
    np.testing.assert_array_equal(
        br.simulate_batch(ARM, steps, x), br.simulate_batch(ARM, [[u] * 3], x)
    )
    poses = [pandas.Series({"r_elbow_flex": e, "r_shoulder_elev": 0.1}) for e in (0.5, 1.0)]
    assert br.plans.joint_reach(ARM, *poses).q[-1] == pytest.approx([0.1, 1.0])
    assert br.scale(ARM, factors=pandas.Series({"r_humerus": 1.1})).factors["r_humerus"][0] == 1.1


def test_a_table_keeps_a_mask_and_a_data_frames_labels():
    masked = np.ma.masked_equal([[1, 2], [9999, 4]], 9999)
    np.testing.assert_array_equal(br.Table([0, 1], "ab", masked)["a"], [1, np.nan])
    frames = [np.ma.masked_equal([[1, 2, value]], 9999) for value in (3, 9999)]
    assert np.isnan(br.Markers([0, 1], ["a"], frames).positions[1]).all()
    frame = pandas.DataFrame({"b": [2, 4], "a": [1, 3]})
    np.testing.assert_array_equal(br.Table([0, 1], "ab", frame)["a"], [1, 3])


def test_a_warning_points_at_the_callers_line():
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        br.run_trial("arm", RECORDED.markers, marker_limit=1e-5)
    assert [each.filename for each in caught] == [__file__]


def test_every_public_function_of_a_model_or_table_converts_its_arguments():
    def takes_one(function):
        parameters = inspect.signature(function).parameters.values()
        return any(_kinds(each.annotation) & {"Model", "Table", "Markers"} for each in parameters)

    public = (getattr(br, name) for name in br.__all__)
    functions = [each for each in public if inspect.isfunction(each) and takes_one(each)]
    assert len(functions) > 25
    assert [each.__name__ for each in functions if not hasattr(each, "__wrapped__")] == []


def test_each_pose_in_a_list_is_read_by_its_own_labels():
    pose = pandas.Series({"r_elbow_flex": 1.0, "r_shoulder_elev": 0.2})
    poses, wanted = [pose, pose[::-1], dict(pose), [0.2, 1.0]], [[0.2, 1.0]] * 4
    for function in (br.initial_state, br.marker_positions, br.hand_position, br.mass_matrix):
        np.testing.assert_array_equal(function(ARM, poses), function(ARM, wanted))
    np.testing.assert_array_equal(br.initial_state(ARM, [poses]), br.initial_state(ARM, [wanted]))
    with pytest.raises(br.InputError, match="same shape"):
        br.initial_state(ARM, [pose, [1.0]])


def test_a_list_of_names_stands_for_each():
    locked = ARM.with_locked(["r_shoulder", "r_elbow_flex"])
    assert [each.locked for each in locked.coordinates] == [True, True]
    assert not any(c.locked for c in locked.with_unlocked(ARM.coordinate_names).coordinates)
    assert ARM.without(["BRA", "TRIlat"]).muscle_names == ARM.without("BRA", "TRIlat").muscle_names
    assert "BRA" not in ARM.without(["BRA"]).muscle_names
    for edit in (ARM.with_locked, ARM.with_unlocked, ARM.without):
        with pytest.raises(br.InputError, match="a name or a list of names"):
            edit([1])
