from dataclasses import replace

import numpy as np
import pytest
from support import generated
from support.data import data_file
from support.dynamics import relative_error
from support.muscles import ELASTIC, RIGID, on_slider
from support.upper_limb import upper_limb

import brachia as br
from brachia.analysis.simulation import derivatives
from brachia.analysis.simulation.derivatives import Rollouts
from brachia.engine.integrate.stepper import FIRST_STEP
from brachia.model import (
    ActivationCoordinateActuator,
    Body,
    ConditionalPathPoint,
    CoordinateActuator,
    CoordinateSpring,
    Linear,
    MovingPathPoint,
    PathSpring,
    PrescribedController,
)
from brachia.model.functions import Constant, PiecewiseLinear
from brachia.model.muscles import Millard2012Muscle

CONVERGED = 1e-10
MUSCLES = {
    **ELASTIC,
    **{f"rigid {name}": muscle for name, muscle in RIGID.items()},
    "instant": replace(ELASTIC["millard pennate"], instant_activation=True),
}


def differenced(model, x0, u, dt=0.01, accuracy=CONVERGED):
    """The last state's Jacobians with the first state, and with all the controls."""
    point = np.r_[x0, u.ravel()]
    nudges = 1e-5 * np.eye(len(point))
    nudges[model.layout.fibers] /= 10
    starts, controls = np.split(np.r_[point + nudges, point - nudges], [len(x0)], axis=1)
    controls = controls.reshape(len(starts), *u.shape)
    last = br.simulate_batch(model, controls, starts, dt, accuracy=accuracy)[:, -1]
    slopes = np.subtract(*np.split(last, 2)).T / (2 * nudges.diagonal())
    return np.split(slopes, [len(x0)], axis=1)


def pulled_back(model, x0, u, seed):
    """The gradients of ``seed @ last state``."""
    rollouts, seeds = Rollouts(model), np.zeros((1, len(u) + 1, len(x0)))
    states, _ = rollouts.simulate(x0[None], u[None], 0.0, FIRST_STEP)
    states[0, 0], seeds[0, -1] = x0, seed
    by_start, by_controls = rollouts.pull_back(states, u[None], 0.0, FIRST_STEP, seeds)
    return by_start[0], by_controls.ravel()


def with_rigid_tendons(model):
    kept = "name", "path", "max_isometric_force", "optimal_fiber_length", "tendon_slack_length"
    muscles = (
        Millard2012Muscle(**{name: getattr(each, name) for name in kept}, rigid_tendon=True)
        for each in model.muscles
    )
    return replace(model, forces=tuple(muscles))


def assert_gradients_are_right(model, x0, u, accuracy=CONVERGED):
    """The effect of a start that has died away is held to the size that it began with."""
    seed = np.zeros(len(x0))
    seed[model.layout.q], seed[model.layout.v] = 1.0, 0.1
    by_start, by_controls = (seed @ each for each in differenced(model, x0, u, accuracy=accuracy))
    ours = pulled_back(model, x0, u, seed)
    assert np.linalg.norm(ours[0] - by_start) < 0.01 * max(np.linalg.norm(by_start), 1)
    assert relative_error(ours[1], by_controls) < 0.01


@pytest.mark.parametrize("name", MUSCLES)
def test_every_muscle_model(name):
    muscle, block = MUSCLES[name], Body("block", 10.0)
    model = replace(on_slider(muscle), gravity=(20.0, 0.0, 0.0), bodies=(block,))
    x0 = br.initial_state(model, [muscle.tendon_slack_length + 0.09], [0.05], [0.2])
    x0 = br.simulate_batch(model, [[0.3]], x0)[0, -1]  # off the corner of force and velocity
    u = np.random.default_rng(0).uniform(0.1, 0.4, (8, 1))
    assert_gradients_are_right(model, x0, u)


@pytest.mark.parametrize("name", ["thelen pennate", "millard pennate"])
def test_a_fibre_that_reaches_its_least_length_and_lets_its_tendon_go(name):
    muscle, block = MUSCLES[name], Body("block", 10.0)
    model = replace(on_slider(muscle), gravity=(2.0, 0.0, 0.0), bodies=(block,))
    x0 = br.initial_state(model, [0.195], [-0.2], [0.4])
    u = np.random.default_rng(0).uniform(0.3, 0.7, (20, 1))
    fibers = br.simulate_batch(model, u, x0)[0, :, -1]
    assert fibers[-1] == pytest.approx(fibers[-2], abs=1e-9)
    assert_gradients_are_right(model, x0, u)


def test_single_precision_keeps_a_control_and_its_activation_on_their_bound(arm):
    x, u = br.initial_state(arm, [0.2, 1.0], activations=np.full(6, 0.01)), np.full(6, 0.01)
    exact, rounded = br.linearize(arm, x, u)[1], br.linearize(arm, np.float32(x), np.float32(u))[1]
    assert relative_error(rounded, exact) < 0.05  # the fibres are on a corner too


@pytest.mark.parametrize("kind", generated.CONSTRAINT_KINDS)
def test_every_constraint_and_force(kind):
    rng = np.random.default_rng(1)
    model = generated.chain(rng, ["Ball", "Free", "Universal"])
    model = generated.with_constraint(rng, model, kind)
    model = model.with_forces(generated.force(rng, model, each) for each in generated.FORCE_KINDS)
    u = rng.uniform(0.1, 0.6, (2, len(model.controlled)))
    assert_gradients_are_right(model, generated.random_state(rng, model, reach=0.05), u)


def test_an_actuator_that_lags(arm):
    motor = ActivationCoordinateActuator(name="motor", coordinate="r_elbow_flex", optimal_force=20)
    model = arm.with_forces([motor])
    x0 = br.initial_state(model, [0.2, 1.0], [0.5, -0.5])
    assert_gradients_are_right(model, x0, np.random.default_rng(0).uniform(0.1, 0.3, (5, 7)), 1e-9)


def test_wraps_couplers_and_limits():
    model, rng = upper_limb(), np.random.default_rng(0)
    u = rng.uniform(0.05, 0.3, (3, len(model.controlled)))
    assert_gradients_are_right(model, generated.random_state(rng, model), u, 1e-9)


def test_excitations_that_cross_thelens_activations(arm):
    u = np.random.default_rng(0).uniform(0.02, 0.3, (15, 6))
    x0 = br.initial_state(arm, [0.2, 1.0], [0.5, -0.5])
    assert_gradients_are_right(arm, x0, u, 1e-9)


def test_a_path_that_changes_sides():
    """The brachialis's moment arm jumps at about -1.5° of the elbow."""
    model = br.load_model(data_file("arm26-tutorial/arm26.osim"))
    x0 = br.initial_state(model, [0.3, 0.05], [0.0, -3.0], np.full(6, 0.3))
    assert_gradients_are_right(model, x0, np.full((6, 6), 0.2), 1e-9)


def test_a_slight_kink_under_rigid_tendons():
    """A path of arm26 has one at about 31° of the shoulder."""
    model = with_rigid_tendons(br.load_model(data_file("arm26-tutorial/arm26.osim")))
    x0 = br.initial_state(model, [0.85, 0.2], [-1.5, 0.5])
    assert_gradients_are_right(model, x0, np.random.default_rng(0).uniform(0.1, 0.3, (20, 6)), 1e-9)


@pytest.mark.parametrize("rigid", [False, True])
def test_a_jump_in_a_paths_length(rigid):
    """Two paths of arm26 jump by 2 mm, at 42° and 31° of the shoulder."""
    model = br.load_model(data_file("arm26-tutorial/arm26.osim"))
    model = with_rigid_tendons(model) if rigid else model
    x0 = br.initial_state(model, [0.8, 0.5], [-3.0, 0.5], np.full(6, 0.2))
    assert_gradients_are_right(model, x0, np.full((9, 6), 0.1), 1e-9)


def on_a_step():
    """A motor pulls 1 kg against a spring, whose path grows by 4 mm as x passes 0.29 m."""
    model = on_slider(ELASTIC["thelen"])
    first, last = model.muscles[0].path.points
    detour = ConditionalPathPoint("detour", first.frame, (0.1, 0.023, 0.0), "x", (0.29, 1.0))
    path = replace(model.muscles[0].path, points=(first, detour, last))
    spring = PathSpring(name="band", path=path, resting_length=0.288, stiffness=1e4)
    motor = CoordinateActuator(name="motor", coordinate="x", optimal_force=1e4)
    return replace(model, forces=(spring, motor))


def test_a_jump_that_is_crossed_and_crossed_back():
    assert_gradients_are_right(on_a_step(), np.array([0.287, 0.5]), np.full((4, 1), 0.003))


def test_a_jump_that_is_grazed_is_done_more_accurately_or_reported(monkeypatch):
    """At 0.199 m/s the block just reaches it."""

    def slopes(**how):
        return br.linearize(on_a_step(), [0.288, 0.1992], [0.0], dt=0.025, **how)[0]

    assert relative_error(slopes(), slopes(accuracy=1e-9)) < 0.01
    monkeypatch.setattr(derivatives, "_REFINEMENT", 1.0)
    with pytest.warns(br.ResultWarning, match="only just crosses"):
        slopes()


def test_a_kink_of_a_few_micrometres_in_a_taut_path():
    model, zero = on_a_step(), Constant(0.0)
    band, motor = model.forces
    first, _, last = band.path.points
    bend = PiecewiseLinear((0.0, 0.29, 1.0), (0.0, 0.0, 2e-5))
    moving = MovingPathPoint("end", last.frame, (bend, zero, zero), ("x", "x", "x"))
    path = replace(band.path, points=(first, moving))
    band = replace(band, path=path, resting_length=0.089, stiffness=5e4)
    model = replace(model, forces=(band, motor), bodies=(Body("block", 100.0),))
    x0, u = np.array([0.2899, 0.005]), np.full((4, 1), 1.0045)
    assert_gradients_are_right(model, x0, u)


def test_a_joint_that_is_caught_on_a_jump_is_reported_and_stays_there():
    with pytest.warns(br.ResultWarning, match="not reliable.*caught.*band"):
        a, _ = br.linearize(on_a_step(), [0.28999, 0.0], [0.004], dt=0.05)
    assert np.abs(a[0]).max() < 0.05


def test_gimbal_lock_is_reported():
    model = generated.chain(np.random.default_rng(0), ["Ball"])
    x = br.initial_state(model, [0.0, np.pi / 2 - 0.001, 0.0])
    with pytest.warns(br.ResultWarning, match="gimbal lock"):
        br.linearize(model, x, np.zeros(len(model.controlled)), dt=0.001)


def test_a_spring_that_rings(arm):
    spring = CoordinateSpring(name="spring", coordinate="r_elbow_flex", stiffness=3e3, rest=1.0)
    model = arm.with_forces([spring])
    assert_gradients_are_right(
        model, br.initial_state(model, [0.2, 1.001]), np.full((5, 6), 0.1), 1e-9
    )


def test_a_controller_adds_to_the_controls(arm):
    ramps = (Linear((8.0,), 0.0), Linear((-3.0,), 0.0))
    ramp = PrescribedController(name="ramp", actuators=("BRA", "TRIlat"), functions=ramps)
    model, u = replace(arm, controllers=(ramp,)), np.full((4, 6), 0.15)
    assert_gradients_are_right(model, br.initial_state(model, [0.2, 1.0], [0.5, -0.5]), u, 1e-9)


def test_linearize_gives_each_steps_jacobians(arm):
    x = br.initial_state(arm, [[0.2, 1.0], [0.5, 0.4]], [0.5, -0.5])
    u = np.linspace(0.02, 0.4, 6)
    a, b = br.linearize(arm, x, u, dt=0.02)
    assert (a.shape, b.shape) == ((2, 16, 16), (2, 16, 6))
    by_state, by_control = differenced(arm, x[1], u[None], 0.02)
    assert relative_error(a[1], by_state) < 0.01
    assert relative_error(b[1], by_control) < 0.01
    np.testing.assert_array_equal(br.linearize(arm, x[1], u, dt=0.02)[0], a[1])


def test_on_the_corner_of_activation_the_slope_is_the_mean_of_both_sides():
    model = on_slider(ELASTIC["thelen"])
    x, u, row = (
        br.initial_state(model, activations=[0.3]),
        np.array([0.3]),
        model.layout.activations,
    )
    _, by_control = differenced(model, x, u[None])
    assert br.linearize(model, x, u)[1][row] == pytest.approx(by_control[row], rel=0.1)


def test_a_control_counts_on_its_bound_but_not_beyond(arm):
    _, b = br.linearize(arm, br.initial_state(arm, [0.2, 1.0]), [1.0, 1.5, 0.01, -1.0, 0.5, 0.5])
    assert b.any(axis=0).tolist() == [True, False, True, False, True, True]


def test_long_rollouts_go_in_parts_and_outgrow_their_tape(arm, monkeypatch):
    x0, u = br.initial_state(arm, [0.2, 1.0]), np.random.default_rng(0).uniform(0.02, 0.2, (30, 6))
    whole = pulled_back(arm, x0, u, np.eye(16)[2])
    monkeypatch.setattr(derivatives, "_SHORT_TAPE", 4)
    np.testing.assert_array_equal(pulled_back(arm, x0, u, np.eye(16)[2])[1], whole[1])
    monkeypatch.setattr(derivatives, "MOST_ROWS", 7)
    for ours, theirs in zip(pulled_back(arm, x0, u, np.eye(16)[2]), whole, strict=True):
        assert relative_error(ours, theirs) < 0.01


def test_threads_change_nothing(arm):
    x = br.initial_state(arm, np.random.default_rng(0).uniform(0.1, 1.5, (400, 2)))
    one, two = (br.linearize(arm, x, np.full(6, 0.1), threads=count)[0] for count in (1, 2))
    np.testing.assert_array_equal(one, two)


@pytest.mark.parametrize(
    ("x", "u", "words"),
    [
        (np.zeros(3), np.zeros(6), "states must have shape"),
        (np.zeros((2, 16)), np.zeros((3, 6)), "same leading axes"),
        (np.zeros(16), np.full(6, np.nan), "controls must be finite"),
    ],
)
def test_bad_input_is_named(arm, x, u, words):
    with pytest.raises(br.InputError, match=words):
        br.linearize(arm, x, u)
