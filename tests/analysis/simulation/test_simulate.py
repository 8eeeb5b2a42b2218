import gc
import sys
import tracemalloc
from dataclasses import replace

import numpy as np
import pytest
from support import generated
from support.data import data_file, tutorial
from support.dynamics import Twin
from support.movements import degrees_of, wandering
from support.tolerances import SIMULATION, WRAPPED_SIMULATION

import brachia as br
from brachia.engine.packing import system as packing
from brachia.engine.queries.poses import assembled_motion
from brachia.model.forces import Bushing, CoordinateSpring
from brachia.model.frames import Frame
from brachia.model.functions import PiecewiseLinear
from brachia.model.paths import ConditionalPathPoint
from brachia.model.skeleton import Body, Coordinate, DistanceConstraint, Joint


def departure(model, excitations, state=None):
    """The largest difference from OpenSim's joint angles, in degrees."""
    ours = br.simulate(model, excitations, initial=state).states
    times = np.linspace(0, excitations.time[-1], 6)
    rows = ours.time.searchsorted(times - 1e-9)
    theirs = Twin(model, controls=excitations).enter(ours.values[0]).simulate(ours.time[rows])
    return np.abs(degrees_of(model, ours.values[rows] - theirs)).max()


@pytest.mark.parametrize(("wraps", "limit"), [(False, SIMULATION), (True, WRAPPED_SIMULATION)])
def test_the_tutorial_s_controls_move_the_arm_as_in_opensim(wraps, limit):
    model = br.load_model(tutorial("arm26.osim"))
    controls = br.read_table(tutorial("arm26_Modified_controls.sto"))
    assert departure(model if wraps else model.without_wraps(), controls) < limit


@pytest.mark.parametrize("seed", range(2))
def test_random_excitations_move_the_arm_as_in_opensim(arm, seed):
    model = arm.without_wraps()
    assert departure(model, wandering(model, seed), br.initial_state(model, [0.2, 1])) < SIMULATION


def test_a_model_with_a_loop_and_actuators_moves_as_in_opensim():
    rng = np.random.default_rng(4)
    model = generated.chain(rng, ["Pin", "Ellipsoid", "Custom", "Gimbal"])
    kinds = ("muscle", "torque actuator", "limit", "bushing")
    model = model.with_forces(generated.force(rng, model, kind) for kind in kinds)
    model = generated.with_constraint(rng, model, "point")
    assert departure(model, wandering(model, 0, duration=0.3)) < SIMULATION


def test_the_shoulder_is_converged_at_the_default_accuracy():
    model = br.load_model(data_file("opensim-core/ID/ThoracoscapularShoulderModel.osim"))
    drive = wandering(model, 0, duration=0.2, most=0.2)
    default, tight = br.simulate(model, drive), br.simulate(model, drive, accuracy=1e-8)
    assert np.abs(degrees_of(model, default.states.values - tight.states.values)).max() < 0.01


def test_pauses_do_not_change_the_result(arm, monkeypatch):
    whole = br.simulate(arm, wandering(arm, 0)).states
    monkeypatch.setattr(packing, "step_budget", lambda system: 1)
    anew = replace(arm, name="paused")  # so that it gets a new stepper
    np.testing.assert_array_equal(br.simulate(anew, wandering(arm, 0)).states.values, whole.values)


def test_a_jump_in_a_path_s_length_is_crossed(arm):
    *others, bra = arm.muscles
    origin, insertion = bra.path.points
    detour = ConditionalPathPoint(
        "detour", origin.frame, (0.04, -0.25, 0), "r_elbow_flex", (0.8, 3)
    )
    bra = replace(bra, path=replace(bra.path, points=(origin, detour, insertion), wraps=()))
    model, drive = replace(arm, forces=(*others, bra)), br.Table([0, 0.4], ["BRA"], [[0.6]] * 2)
    start = br.initial_state(model, [0, 0.3])
    default, tight = (
        degrees_of(model, br.simulate(model, drive, initial=start, accuracy=accuracy).states)
        for accuracy in (1e-5, 1e-8)
    )
    assert default[:, 1].max() > 60
    np.testing.assert_allclose(default, tight, atol=0.05)


def test_a_joint_caught_on_a_jump_rests_there(arm):
    """The flexor is slack beyond 0.8 rad and taut before it, so it holds the forearm there."""
    bra = arm.muscles[-1]
    origin, insertion = bra.path.points
    detour = ConditionalPathPoint("far", origin.frame, (0.08, -0.2, 0), "r_elbow_flex", (-1, 0.8))
    path = replace(bra.path, points=(origin, detour, insertion), wraps=())
    bra = replace(bra, path=path, tendon_slack_length=0.145, rigid_tendon=True)
    model = replace(arm, forces=(bra,)).with_locked("r_shoulder")
    start = br.initial_state(model, [0, 0.8], activations=[1])
    states = br.simulate(model, br.Table([0, 10], ["BRA"], [[1]] * 2), initial=start).states
    np.testing.assert_allclose(states.values[:, 2], 0.8, atol=1e-3)


def test_a_runaway_is_an_error_with_its_time(arm):
    model = arm.with_forces([CoordinateSpring(name="s", coordinate="r_elbow_flex", viscosity=-1e3)])
    with pytest.raises(br.AnalysisError, match=r"(diverged|stalled) at 0\.0"):
        br.simulate(model, wandering(arm, 0))


def test_excitations_are_clamped_and_missing_ones_rest(arm):
    beyond = br.simulate(arm, br.Table([0, 0.2], ["bra", "TRIlat.excitation"], [[3, -1]] * 2))
    within = br.simulate(arm, br.Table([0, 0.2], arm.muscle_names, [[0.01] * 5 + [1]] * 2))
    np.testing.assert_array_equal(beyond.states.values, within.states.values)
    assert len(beyond.states) == 21
    assert "TRIlong, TRImed, BIClong, BICshort" in beyond.notes[0]
    assert "BRA were clamped" in beyond.notes[1]


def test_a_partial_initial_state_is_completed(arm):
    names = ("r_elbow_flex", "r_elbow_flex_u", "BRA.activation")
    initial = br.Table([0], names, [[45, 90, 0.3]], in_degrees=True)
    first = br.simulate(arm, wandering(arm, 0), initial=initial, end=0.1).states.values[0]
    expected = br.initial_state(arm, [0, np.pi / 4], [0, np.pi / 2], [0.05] * 5 + [0.3])
    np.testing.assert_allclose(first, expected)


@pytest.mark.parametrize(
    ("change", "options", "cause"),
    [
        ({"names": ["TRIlong", "TRIlat", "TRImed", "BIClong", "BICshort", "BRAC"]}, {}, "BRAC"),
        ({"values": np.full((11, 6), np.nan)}, {}, "no value for TRIlong at 0 s"),
        ({}, {"end": 2.0}, "does not cover 0 to 2 s"),
        ({}, {"start": 0.5, "end": 0.5}, "must end after it starts"),
        ({"time": np.arange(11) * 1e6}, {}, "may last 86400 s"),
        ({}, {"initial": [0, 0]}, "must have shape"),
        ({}, {"initial": br.Table([2, 3], ["r_elbow_flex"], [[0], [0]])}, "starts at 0 s"),
        ({}, {"initial": br.Table([0], ["knee"], [[0]])}, "holds no state"),
    ],
)
def test_bad_input_is_refused(arm, change, options, cause):
    with pytest.raises(br.InputError, match=cause):
        br.simulate(arm, replace(wandering(arm, 0), **change), **options)


def test_memory_does_not_grow_with_the_models_simulated(arm):
    straight = arm.without_wraps()

    def held_after(trials):
        for strength in np.random.default_rng(trials).uniform(0.5, 1, trials):
            br.simulate(straight.with_strength("BRA", strength), wandering(arm, 0, duration=0.1))
        gc.collect()
        # The interpreter keeps up to 4,096 attribute names that it was asked for.
        (getattr(sys, "_clear_internal_caches", None) or sys._clear_type_cache)()
        return tracemalloc.get_traced_memory()[0]

    held_after(1)
    tracemalloc.start()
    early, late = held_after(10), held_after(50)
    tracemalloc.stop()
    assert late - early < 50_000


def test_dense_excitations_are_followed_between_the_steps_too(arm):
    time = np.linspace(0, 0.5, 1001)
    values = np.random.default_rng(0).uniform(0, 0.3, (len(time), 6))
    values[300, 5] = 1.0
    noisy, start = br.Table(time, arm.control_names, values), br.initial_state(arm, [0.2, 1])
    default, tight = (
        br.simulate(arm, noisy, initial=start, accuracy=a).states for a in (1e-5, 1e-9)
    )
    np.testing.assert_array_equal(default.time, time)
    assert np.abs(degrees_of(arm, default.values - tight.values)).max() < 0.01
    np.testing.assert_allclose(default.values[:, 4:], tight.values[:, 4:], atol=2e-4)


def test_the_errors_of_very_many_corners_do_not_add_up(arm):
    time = np.linspace(0, 0.2, 10_001)
    on = np.random.default_rng(0).random((len(time), 6)) < 0.3
    switching = br.Table(time, arm.control_names, on)
    default, tight = (br.simulate(arm, switching, accuracy=a).states for a in (1e-5, 1e-8))
    np.testing.assert_allclose(default.values[:, 4::2], tight.values[:, 4::2], atol=2e-4)


def test_a_stiff_bushing_holds_a_light_body():
    coordinates = tuple(Coordinate(f"q{i}", is_angle=i < 3) for i in range(6))
    joint = Joint("float", "Free", Frame(), Frame("bead"), coordinates)
    bushing = Bushing(
        name="bushing",
        frames=(joint.parent, joint.child),
        rotational_stiffness=(1e3,) * 3,
        translational_stiffness=(1e6,) * 3,
        rotational_damping=(10.0,) * 3,
        translational_damping=(1e3,) * 3,
    )
    bead = Body("bead", 0.01, (0.02, 0.0, 0.0), (1e-6, 1e-6, 1e-6, 0.0, 0.0, 0.0))
    model = br.Model("bead", (bead,), (joint,), forces=(bushing,))
    rest = br.simulate(model, lambda *_: [], end=1.0).states.values[-1, ::2]
    weight = bead.mass * model.gravity[1]
    np.testing.assert_allclose(rest, [0, 0, 0.02 * weight / 1e3, 0, weight / 1e6, 0], atol=1e-12)


def test_short_steps_at_many_jumps_are_no_stall(arm):
    bra = arm.muscles[-1]
    origin, insertion = bra.path.points
    detour = ConditionalPathPoint("far", origin.frame, (0.04, -0.25, 0), "r_elbow_flex", (0.8, 3))
    bra = replace(bra, path=replace(bra.path, points=(origin, detour, insertion), wraps=()))
    shoulder, elbow = arm.joints[-2:]
    zigzag = PiecewiseLinear(tuple(np.arange(30_001) / 50), (0.7, 0.9) * 15_000 + (0.7,))
    swing = replace(elbow.coordinates[0], prescribed=zigzag)
    joints = (*arm.joints[:-1], replace(elbow, coordinates=(swing,)))
    model = replace(arm, joints=joints, forces=(bra,)).with_locked(shoulder.name)
    steady = br.Table([0], ["BRA"], [[0.3]])
    early, late = (br.simulate(model, steady, end=end).states.values[-1] for end in (2, 600))
    np.testing.assert_allclose(late[-2:], early[-2:], atol=1e-4)


def test_the_delft_forearm_slides_along_its_supinator_s_jump():
    model = br.load_model(data_file("das3/das3.osim"))
    middle = [np.mean(each.range) for each in model.coordinates]
    drive, start = wandering(model, 0, duration=2, most=0.1), br.initial_state(model, middle)
    rotation = degrees_of(model, br.simulate(model, drive, initial=start).states)[:, -1]
    assert np.ptp(rotation[-30:]) < 2


def test_a_replay_repeats_even_the_first_row_of_a_closed_loop(arm):
    frames = Frame(), Frame("r_ulna_radius_hand")
    rod = DistanceConstraint("rod", frames, ((0.5, 0.6, 0.2), (0.0, -0.2, 0.0)), 0.35)
    tied = replace(arm, constraints=(rod,))
    time = np.linspace(0, 0.2, 21)
    poses = assembled_motion(tied, np.add([0.2, 0.8], np.outer(time, [0.5, -0.5])), time)
    drive = br.track(tied, br.Table(time, tied.coordinate_names, poses))
    replayed = br.simulate(tied, drive.excitations, initial=drive.states)
    np.testing.assert_array_equal(replayed.states.values, drive.states.values)
