from dataclasses import fields, replace

import numpy as np
import pytest
from support.command import brachia

import brachia as br
from brachia import progress
from brachia.analysis.simulation.states import states_table
from brachia.analysis.workspace.poses import random_poses, within_ranges
from brachia.learning.surrogate.movements import simulated
from brachia.learning.surrogate.recordings import movement_of, split
from brachia.model.forces import (
    ActivationCoordinateActuator,
    CoordinateActuator,
    PrescribedController,
)
from brachia.model.functions import Linear
from brachia.model.muscles import DeGrooteFregly2016Muscle, Millard2012Muscle, Muscle


def recording(model, seconds=1.0, pose=(0.1, 1.2)):
    time = np.linspace(0, seconds, round(100 * seconds) + 1)
    waves = 0.08 + 0.04 * np.sin(np.outer(time, 3 + np.arange(len(model.control_names))))
    controls = br.Table(time, model.control_names, waves)
    return br.simulate(model, controls, initial=br.initial_state(model, pose)).states, controls


def mixed(arm):
    """Rigid tendons, instant activation and De Groote's state, a motor and a locked shoulder."""

    def recast(muscle, kind):
        return kind(**{each.name: getattr(muscle, each.name) for each in fields(Muscle)})

    long, lateral, medial, biceps, short, brachialis = arm.muscles
    forces = (
        replace(recast(long, Millard2012Muscle), rigid_tendon=True),
        replace(recast(lateral, Millard2012Muscle), rigid_tendon=True, instant_activation=True),
        recast(medial, Millard2012Muscle),
        recast(biceps, DeGrooteFregly2016Muscle),
        short,
        brachialis,
        CoordinateActuator(name="motor", coordinate="r_elbow_flex", optimal_force=5.0),
    )
    return replace(arm, forces=forces).with_locked("r_shoulder_elev")


@pytest.mark.filterwarnings("ignore::brachia.ResultWarning")
def test_a_brief_training_on_files_predicts_the_part_held_out(arm, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    model = mixed(arm)
    model.save("mixed.osim")
    states, controls = recording(model, 10.0)
    states.write("x.sto")
    controls.write("u.sto")
    files = "--states", "x.sto", "--controls", "u.sto", "--budget", 0.02, "--json"
    ran = brachia("surrogate", "train", "mixed.osim", "-o", "a.npz", *files)
    assert ran.status == 0, ran.err
    assert ran.json["training_seconds"] == pytest.approx(8)
    assert ran.json["angle_errors"]["recordings"]["median_deg"] < 1
    assert not (tmp_path / "a_unfinished").exists()
    assert "Your recordings" in (tmp_path / "a_report/report.html").read_text("utf-8")

    u, x = movement_of(model, (states.between(4, 5), controls), 0.01)
    predicted = br.load_surrogate("a.npz", model).predict([u], x[0])[0]
    assert np.degrees(np.ptp(x[:, 2])) > 10
    assert not predicted[:, :2].any()
    assert np.abs(predicted - x)[:, 4:].max() < 0.03


def test_a_recording_is_read_in_either_unit_and_split_without_overlap(arm):
    states, controls = recording(arm)
    scale = np.where(np.isin(states.names, list(states.angles)), 180 / np.pi, 1)
    degrees = replace(states, values=states.values * scale, in_degrees=True)
    movement = movement_of(arm, (degrees, controls), 0.01)
    assert np.allclose(movement.states, states.values)
    assert np.allclose(movement.controls, (controls.values[1:] + controls.values[:-1]) / 2)
    learned, held = split([movement], 0.01)
    assert np.array_equal(np.vstack([each.controls for each in learned + held]), movement.controls)
    assert len(held[0].controls) == 20


def test_recordings_that_cannot_be_learned_from_are_refused(arm):
    states, controls = recording(arm)
    names, pushed = (*controls.names, "r_elbow_flex_reserve"), np.c_[controls.values, states.time]
    for pair, cause in [
        ((states.select(states.names[:4]), controls), "lacks these states"),
        ((states_table(arm, states.time[::5], states.values[::5]), controls), "0.05 s apart"),
        ((states, br.Table(controls.time, names, pushed)), "reserve of 0.58"),
        ((states, replace(controls, time=controls.time + 5)), "share less than"),
        ((states, controls.select(controls.names[:5])), "differs in .*BRA/activation"),
        (recording(arm.with_hand_mass(1)), "is not what 'arm' does"),
    ]:
        with pytest.raises(br.InputError, match=cause):
            br.train_surrogate(arm, recordings=[pair])


def test_models_and_settings_that_cannot_be_learned_are_refused(arm):
    *others, elbow = arm.joints
    driven = replace(elbow, coordinates=(replace(elbow.coordinates[0], prescribed=Linear()),))
    lagging = ActivationCoordinateActuator(name="motor", coordinate="r_elbow_flex")
    ramp = PrescribedController(name="ramp", actuators=("BRA",), functions=(Linear(),))
    for model, settings, cause in [
        (arm.with_forces([lagging]), {}, "an actuator with an activation, .* has motor"),
        (replace(arm, controllers=(ramp,)), {}, "a controller or .* has ramp"),
        (br.load_model("planar"), {}, "needs muscles"),
        (replace(arm, joints=(*others, driven)), {}, "depend on it: r_elbow_flex"),
        (arm, {"dt": 0.5}, "dt must lie"),
        (arm, {"budget": 0}, "budget must lie"),
        (arm, {"seed": -1}, "seed"),
    ]:
        with pytest.raises(br.InputError, match=cause):
            br.train_surrogate(model, **settings)


def test_movements_cover_the_ranges_and_end_on_leaving_them(arm):
    poses = random_poses(arm, np.random.default_rng(0), 500)
    assert np.allclose(np.degrees([poses.min(0), poses.max(0)]), [[-90, 0], [180, 130]], atol=4)
    u, x0 = np.tile([1.0, 1, 1, 0, 0, 0], (1, 100, 1)), br.initial_state(arm, [[0.0, 1.0]])
    (movement,) = simulated(arm, u, x0, 0.01)
    inside = within_ranges(arm, br.simulate_batch(arm, u[:, :40], x0)[0, :, arm.layout.q])
    assert len(movement.states) == inside.argmin() == len(movement.controls) + 1


def test_a_training_goes_on_where_it_was_interrupted(arm, tmp_path):
    reached = []

    def interrupt(task, fraction):
        if task == "Learning the skeleton":
            reached.append(round(4 * fraction))
            if len(reached) > 1:
                raise KeyboardInterrupt

    for seed in (0, 0, 1):
        with progress.listening(interrupt), pytest.raises(KeyboardInterrupt):
            br.train_surrogate(arm, budget=0.02, seed=seed, checkpoint=tmp_path)
    assert reached == [0, 1, 1, 0]  # another seed starts afresh
