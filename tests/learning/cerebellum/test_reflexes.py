from dataclasses import replace

import numpy as np
import pytest
from support.data import data_file, tutorial

import brachia as br
from brachia.engine.queries.poses import path_lengths
from brachia.learning.cerebellum.problems import instability
from brachia.model import (
    Body,
    Coordinate,
    Frame,
    GeometryPath,
    Joint,
    Linear,
    Marker,
    PathPoint,
    Thelen2003Muscle,
    TransformAxis,
)

ARM = br.load_model("arm")


def reach(start, goal, duration=0.7, model=ARM):
    return br.plans.joint_reach(model, *np.radians([start, goal]), duration)


@pytest.mark.parametrize(
    "ends", [((-20, 100), (15, 40), 0.8), ((15, 40), (-25, 100)), ((-30, 30), (10, 90))]
)
def test_reaches_are_learned_under_gravity(ends):
    errors = np.degrees(br.learn(ARM, reach(*ends), 201).rmse)
    assert errors[0] > 10
    assert errors[40:].max() < 1
    assert errors[200] < 0.5


def test_the_tutorial_recording_is_learned():
    model = br.load_model(tutorial("arm26.osim"))
    plan = br.plans.recorded_plan(model, br.read_table(tutorial("arm26_InverseKinematics.mot")))
    errors = np.degrees(br.learn(model, plan, 201).rmse)
    assert errors[40] < 0.5
    assert errors[200] < 0.1


def test_each_early_trial_is_better_than_the_last():
    recorded = br.plans.recorded_plan(ARM, br.synthetic_recording().motion)
    for plan in (recorded, reach((-20, 100), (15, 40), 0.8), reach((0, 20), (0, 100), 3)):
        errors = br.learn(ARM, plan, 6).rmse
        assert (errors[1:] < 0.95 * errors[:-1]).all()


def test_reaches_from_one_centre_do_not_undo_each_other():
    errors = br.learn(ARM, br.Block(br.plans.center_out(ARM), 320)).rmse
    assert np.degrees(errors[-8:]).max() < 0.5


def test_a_low_rate_holds_when_other_movements_are_rehearsed():
    block, slow = br.Block(br.plans.center_out(ARM), 16), br.Cerebellum(ARM, rate=0.01)
    scores = br.learn(ARM, block, controller=slow).scores
    assert 0.7 * scores.untrained < scores.practised < scores.untrained


def test_random_reaches_teach_new_ones():
    poses = np.random.default_rng(0).uniform((-30, 30), (15, 100), (100, 2, 2))
    plans = [reach(*ends, 0.85) for ends in poses]
    scores = br.learn(ARM, br.Block(plans, 100)).scores
    assert np.degrees(scores.unpractised) < 2.5 < 15 < np.degrees(scores.untrained)


@pytest.mark.parametrize("cocontraction", [0.1, 0.3])
def test_an_untrained_arm_is_driven_by_a_delayed_stretch_reflex(cocontraction):
    plan, lag = reach((0, 40), (-10, 60)), 10
    controller = br.Cerebellum(ARM, cocontraction=cocontraction)
    result = br.learn(ARM, br.Block(plan, 1, learning=False), controller=controller)
    stretch = path_lengths(ARM, result.motion.values) - path_lengths(ARM, plan.q)
    gain, damping = result.controller.gains
    stretch += damping * np.gradient(stretch, plan.times, axis=0)
    reflex = cocontraction + gain * stretch / [each.optimal_fiber_length for each in ARM.muscles]
    excitations = result.controls.values
    assert excitations[: lag + 1] == pytest.approx(cocontraction, abs=1e-4)
    assert excitations[lag + 1 :] == pytest.approx(reflex[1:-lag].clip(0.01, 1), abs=5e-4)


def test_the_learned_excitations_replay():
    result = br.learn(ARM, reach((0, 40), (-10, 60)), 5)
    replay = br.simulate(ARM, result.controls, initial=result.states).states
    # Not to every digit: a replay may take one step across several rows.
    assert replay.values[:, :4:2] == pytest.approx(result.motion.values, abs=1e-4)


def test_a_plan_beyond_the_muscles_is_reported_and_the_weights_stay_bounded():
    plan = reach((0, 90), (60, 90), 0.4)
    with pytest.warns(br.ResultWarning, match="lacks the strength.*r_shoulder_elev between"):
        result = br.learn(ARM, br.Block(plan, 300, load=1.0))
    offsets = result.controller.memory.predict(plan.motion.reshape(len(plan.q), -1))
    assert np.abs(offsets).max() < 20
    assert np.abs(result.controller.cmac.weights).max() < 100


def test_a_long_delay_is_allowed_for():
    result = br.learn(ARM, reach((-20, 100), (15, 40), 0.8), 60, delay=0.1)
    assert np.degrees(result.rmse[30:]).max() < 0.5


class Overcorrecting:
    def __init__(self):
        self.offsets = {}

    def command(self, movement):
        return br.Command(self.offsets.get(movement.plan, [0, 0]))

    def update(self, experience):
        self.offsets[experience.movement.plan] = experience.offsets + 4 * experience.correction


def test_instability_is_reported_in_any_block():
    plan = reach((0, 20), (0, 25))
    blocks = [br.Block(plan, 12, "first"), br.Block(plan, 1, "test", learning=False)]
    with pytest.warns(br.ResultWarning) as caught:
        br.learn(ARM, blocks, controller=Overcorrecting())
    assert "unstable in the first block" in str(caught[0].message)


def hanging_limb():
    """A rod on a y-x-y shoulder with eight slanting muscles, on a free trunk without mass."""
    trunk, rod, names = Frame("trunk"), Frame("rod"), ("plane", "elevation", "twist")
    axes = (0.0, 1.0, 0.0), (1.0, 0.0, 0.0), (0.0, 1.0, 0.0)
    turns = tuple(TransformAxis(a, Linear(), (n,)) for a, n in zip(axes, names, strict=True))
    angles = tuple(Coordinate(name, range=(-3.0, 3.0)) for name in names)
    root = tuple(Coordinate(f"root_{i}", is_angle=i < 3) for i in range(6))

    def muscle(index):
        around = index // 2 * np.pi / 2
        slant = around + (-1) ** index
        origin = PathPoint("a", trunk, (0.06 * np.cos(around), 0.0, 0.06 * np.sin(around)))
        insertion = PathPoint("b", rod, (0.03 * np.cos(slant), -0.15, 0.03 * np.sin(slant)))
        path = GeometryPath((origin, insertion))
        return Thelen2003Muscle(
            name=f"m{index}", path=path, max_isometric_force=400, tendon_slack_length=0.06
        )

    return br.Model(
        "limb",
        (Body("trunk"), Body("rod", 2.0, (0.0, -0.15, 0.0), (0.02, 0.005, 0.02, 0, 0, 0))),
        (
            Joint("root", "Free", Frame(), trunk, root),
            Joint("shoulder", "Custom", trunk, rod, angles, turns),
        ),
        forces=tuple(map(muscle, range(8))),
        markers=(Marker("hand", rod, (0.0, -0.3, 0.0)),),
    )


@pytest.mark.parametrize("start", [0, -25], ids=["from", "through"])
def test_a_movement_is_learned_at_the_pole_with_the_root_held(start):
    model = hanging_limb()
    plan = reach((30, start, -30), (30, 30, -20), model=model)
    field = 5 * np.cross(np.eye(3), (0, 1, 0))  # across the heading, where no angle leads
    result = br.learn(model, br.Block(plan, 25, field=field))
    assert "were held still" in result.notes[0]
    assert not result.motion.values[:, :6].any()
    assert np.degrees(result.scores.practised) < 0.3 < 3 < np.degrees(result.scores.untrained)


def test_mobl_arms_learns_as_published():
    model = br.load_model(data_file("mobl-arms/MOBL_ARMS_41.osim"))
    result = br.learn(model, br.plans.center_out(model, targets=1)[0], 10)
    assert np.degrees(result.scores.practised) < 1
    assert (result.problems, len(result.notes)) == ((), 1)


def test_a_shoulder_that_lifts_a_weight_gets_stronger_reflexes():
    model = br.load_model(data_file("shoulder/Models/for_CMC/TSM_subject_CMC_2kgWeight.osim"))
    model, motion = model.with_locked("ground_thorax"), "shoulder/Results/IK_solutions/FLX21.mot"
    lift = br.plans.recorded_plan(model, br.read_table(data_file(motion)), start=1.5, end=3.5)
    result = br.learn(model, lift, 12)
    assert result.trials[-1].hand_error < 0.01
    assert result.controller.gains[0] > 1.5


def test_gains_come_from_the_first_training_and_are_saved(tmp_path):
    raised, low = reach((-30, 30), (10, 90)), reach((-20, 20), (-20, 30))
    gains = [br.learn(ARM, plan, 1).controller.gains for plan in (raised, low)]
    assert gains[0][0] > gains[1][0] == 1
    br.learn(ARM, raised, 1).controller.save(tmp_path / "c.npz")
    assert (
        br.learn(ARM, low, 1, controller=br.load_cerebellum(tmp_path / "c.npz")).reflex[1:]
        == gains[0]
    )


def test_a_locked_joint_is_left_alone():
    model = ARM.with_locked("r_shoulder_elev")
    result = br.learn(model, reach((0, 20), (0, 100), model=model))
    assert result.controller.coordinates == ("r_elbow_flex",)
    assert np.degrees(result.scores.practised) < 0.2


def test_a_joint_without_muscles_is_refused():
    model = replace(ARM, forces=ARM.forces[1:3] + ARM.forces[5:])
    with pytest.raises(br.InputError, match="no muscle can move r_shoulder_elev"):
        br.learn(model, reach((0, 20), (0, 100)))


def test_a_late_trial_that_goes_well_does_not_hide_an_instability():
    trial = br.learn(ARM, reach((0, 20), (0, 25)), trials=1).trials[0]
    errors = [1.2, 1.1, 2.8, 4.7, 1.0, 4.3, 0.9, 6.1, 3.2, 2.6, 2.0, 0.8]
    (problem,) = instability([replace(trial, rmse=each) for each in errors], practised=0.8)
    assert "rises to 1.8 rad, though it has been 0.8" in problem
