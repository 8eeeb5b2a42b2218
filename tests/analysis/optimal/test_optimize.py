import re
from dataclasses import replace

import numpy as np
import pytest
from support.data import data_file
from support.movements import flexion

import brachia as br
from brachia.analysis.optimal import solver
from brachia.model import Body, Coordinate, CoordinateActuator, Frame, Joint, Marker, Model
from brachia.model.forces import ExternalLoad
from brachia.model.functions import Constant, PiecewiseLinear

START, GOAL = np.radians([-20, 100]), np.radians([15, 40])
LEFT, RIGHT = np.array([-0.2, 0.3]), np.array([0.2, 0.45])


@pytest.fixture(scope="module")
def horizontal():
    return br.load_model("horizontal")


@pytest.fixture(scope="module")
def reach(horizontal):
    return br.optimize(horizontal, LEFT, RIGHT, hold=0.1)


def block(high=10.0, most=np.inf):
    """1 kg on a level rail, with a motor of 1 N."""
    x = Coordinate("x", 0.0, is_angle=False, range=(-10.0, high))
    motor = CoordinateActuator(name="motor", coordinate="x", min_control=-most, max_control=most)
    rail = Joint("rail", "Slider", Frame(), Frame("block"), (x,))
    return Model("block", (Body("block", 1.0),), (rail,), forces=(motor,))


def departure(movement):
    """The hand's greatest distance from the straight line."""
    along = (RIGHT - LEFT) / np.linalg.norm(RIGHT - LEFT)
    return np.abs((movement.hand.values[:, :2] - LEFT) @ [-along[1], along[0]]).max()


def test_a_mass_moves_as_theory_says():
    """The least ∫F² over a distance d is 12·d²/T³, with a force that falls in a straight line."""
    found = br.optimize(block(), [0.0], [1.0], 1.0, joints=True)
    assert found.converged
    assert found.objective == pytest.approx(12.0, rel=0.005)
    np.testing.assert_allclose(found.controls[:, 0], 6 - 12 * np.arange(0.01, 1, 0.02), atol=0.05)


def test_bounds_and_ranges_hold():
    limited = br.optimize(block(most=4.5), [0.0], [1.0], 1.0, joints=True)
    assert limited.converged
    assert np.abs(limited.controls).max() == pytest.approx(4.5, abs=0.01)

    moving = {"goal": [0.0], "duration": 1.0, "initial": [0.0, 1.0], "joints": True}
    free, fenced = (br.optimize(block(high), **moving) for high in (10.0, 0.1))
    assert fenced.converged
    assert free.motion["x"].max() == pytest.approx(4 / 27, abs=0.002)
    assert fenced.motion["x"].max() == pytest.approx(0.1, abs=0.001)


def test_a_pose_is_reached_without_chatter_and_replays_from_files(arm, tmp_path):
    found = br.optimize(arm, START, GOAL, joints=True)
    assert found.converged
    np.testing.assert_allclose(found.motion.values[[0, -1]], [START, GOAL], atol=np.radians(0.1))
    assert np.abs(found.states.values[-1, arm.layout.v]).max() < np.radians(1.0)
    assert np.abs(np.diff(found.controls, axis=0)).sum() < 5.0
    for name in ("excitations", "states"):
        getattr(found, name).write(tmp_path / f"{name}.sto")
    again = br.simulate(arm, tmp_path / "excitations.sto", initial=tmp_path / "states.sto")
    np.testing.assert_allclose(again.states.values, found.states.values, atol=1e-8)


def test_waypoints_are_passed_on_time(horizontal):
    found = br.optimize(horizontal, LEFT, RIGHT, 0.8, via={0.35: [0.0, 0.55], 0.6: {"elbow": 1.2}})
    assert found.converged
    np.testing.assert_allclose(found.hand.resample(0.35).values[0, :2], [0.0, 0.55], atol=1e-3)
    assert found.motion.resample(0.6)["elbow"] == pytest.approx(1.2, abs=np.radians(0.1))


def test_least_jerk_is_straight_and_bell_shaped(horizontal, reach):
    found = br.optimize(horizontal, LEFT, RIGHT, cost="hand-jerk")
    assert found.converged
    assert departure(found) < 0.002 < 0.01 < departure(reach)
    peak = 1.875 * np.linalg.norm(RIGHT - LEFT) / 0.6
    assert found.hand["speed"].max() == pytest.approx(peak, rel=0.06)


@pytest.mark.parametrize("name", ["excitation-rate", "torque-change", "joint-load"])
def test_each_cost_falls_below_that_of_least_effort(arm, name):
    least, other = (
        br.optimize(arm, START, GOAL, joints=True, hold=0.1, cost=cost)
        for cost in (name, {"effort": 1.0, name: 1e-12})
    )
    assert least.converged
    assert least.costs[name] < 0.99 * other.costs[name]
    assert least.costs["effort"] > other.costs["effort"]


def test_the_endpoints_variance_is_that_of_noisy_simulations():
    model = replace(block(), markers=(Marker("hand", Frame("block"), (0, 0, 0)),))
    found = br.optimize(model, [0.0], [1.0], 0.5, joints=True, cost="endpoint-variance")
    noise = np.random.default_rng(0).normal(0, 0.1 * np.sqrt(0.01 / found.dt), (2000, 60, 1))
    states = br.simulate_batch(model, found.controls * (1 + noise), [0.0, 0.0], found.dt)
    assert found.converged
    assert found.costs["endpoint-variance"] == pytest.approx(states[:, 50:, 0].var(0).mean(), 0.1)


def test_an_arm_co_contracts_and_so_varies_less_under_noise(arm):
    def variance(movement):
        noise = np.random.default_rng(0).normal(0, 0.07, (150, *movement.controls.shape))
        first, controls = movement.states.values[0], movement.controls * (1 + noise)
        states = br.simulate_batch(arm, controls, first, movement.dt)[:, -6:]
        return br.hand_position(arm, states[..., arm.layout.q]).var(axis=0).sum(axis=1).mean()

    steady, easy = (
        br.optimize(arm, START, GOAL, joints=True, hold=0.1, cost=cost)
        for cost in ("endpoint-variance", "effort")
    )
    assert steady.converged
    assert variance(steady) < 0.5 * variance(easy)
    assert steady.activations["TRIlat"][-20:].mean() > 1.5 * easy.activations["TRIlat"][-20:].mean()


def test_a_smooth_movement_is_not_called_done_early(arm, monkeypatch):
    def least_jerk():
        return br.optimize(arm, [0.9, 0.4], [-0.6, 1.5], 0.8, joints=True, cost="hand-jerk")

    found = least_jerk()
    monkeypatch.setattr(solver, "TOLERANCE", 1e-4)
    assert found.converged
    assert found.objective < 1.02 * least_jerk().objective


def test_a_minimum_that_touches_a_kink_is_found():
    """The moment arm of arm26's TRIlong changes sign at 114° of the shoulder."""
    model = br.load_model(data_file("arm26-tutorial/arm26.osim"))
    start, goal = np.radians([[117.1, 47.3], [122.7, 79.9]])
    found = br.optimize(model, start, goal, 1.16, joints=True)
    assert found.converged
    assert found.objective < 0.25
    assert np.degrees(found.motion.values[:, 0].min()) == pytest.approx(114.1, abs=0.2)


def test_added_effort_that_outweighs_the_given_cost_is_noted(horizontal, reach):
    found = br.optimize(horizontal, LEFT, RIGHT, cost=lambda t, x, u: 0.0 * t)
    assert "100% of the objective" in found.notes[0]
    assert not reach.notes


def test_a_users_cost_is_heeded(horizontal, reach):
    def high_hand(t, x, u):
        return np.maximum(br.hand_position(horizontal, x[:, horizontal.layout.q])[:, 1] - 0.45, 0)

    def triceps(t, x, u):
        return x[:, horizontal.state_names.index("/forceset/triceps_lateral/activation")]

    costs = ["effort", high_hand, br.costs.Custom(triceps, weight=100.0, name="spared")]
    found = br.optimize(horizontal, LEFT, RIGHT, hold=0.1, cost=costs)
    assert found.converged
    assert list(found.costs) == ["effort", "high_hand", "spared"]
    assert (
        found.activations["triceps_lateral"].max() < reach.activations["triceps_lateral"].max() / 2
    )


def test_a_motion_is_followed_with_about_trackings_effort(arm):
    found, tracked = br.optimize(arm, motion=flexion()), br.track(arm, flexion())
    assert found.converged
    assert np.degrees(np.abs(found.motion.values - found.reference.values)).max() < 0.1
    assert np.sqrt(np.mean((found.activations.values - tracked.activations.values) ** 2)) < 0.01


def test_a_motion_that_is_cut_short_ends_as_it_would_have_gone_on(arm):
    whole, part = (br.optimize(arm, motion=flexion(), span=(None, end)) for end in (None, 0.6))
    assert part.states.time[-1] == part.excitations.time[-1] == pytest.approx(0.6)
    assert part.gains.shape[0] == len(part.controls) == 30
    ends = (each.activations.resample([0.56, 0.58, 0.6]).values for each in (whole, part))
    np.testing.assert_allclose(*ends, atol=0.005)
    again = br.simulate(arm, part.excitations, initial=part.states)
    np.testing.assert_allclose(again.states.values, part.states.values, atol=1e-8)


def test_a_load_need_not_be_known_past_the_motions_end():
    zero, pull = Constant(0.0), PiecewiseLinear((0.0, 1.0), (0.0, -2.0))
    none = {"point": (zero,) * 3, "torque": (zero,) * 3, "point_frame": "block"}
    load = ExternalLoad(
        name="load", body="block", force=(pull, zero, zero), force_frame="ground", **none
    )
    model = block().with_forces([replace(load, time_range=(0.0, 1.0))])
    found = br.optimize(model, motion=br.Table(np.linspace(0, 1, 51), ["x"], np.zeros((51, 1))))
    assert found.converged
    np.testing.assert_allclose(found.controls[:, 0], np.arange(0.02, 2, 0.04), atol=0.15)


def test_feedback_meets_a_push(horizontal, reach, tmp_path):
    def miss(drive, pushes):
        how = {"initial": reach.states, "end": 0.7, "control_interval": reach.dt, "pushes": pushes}
        last = br.simulate(horizontal, drive, **how).states.values[-1, horizontal.layout.q]
        return np.linalg.norm(br.hand_position(horizontal, last) - reach.hand.values[-1, :3])

    reach.controller.save(tmp_path / "feedback.npz")
    saved, push = (
        br.load_regulator(tmp_path / "feedback.npz", horizontal),
        br.Push(0.2, 0.3, (0, -10, 0)),
    )
    assert miss(reach.controller, []) < 1e-5
    assert miss(saved, [push]) < 0.2 * miss(reach.excitations, [push])
    with pytest.raises(br.InputError, match="other states"):
        br.load_regulator(tmp_path / "feedback.npz", "arm")


def test_feedback_calls_on_other_muscles_when_one_is_off(arm, tmp_path):
    """A regulator of version 1 has no metrics, so it only clamps what its gains ask for."""
    found, file = br.optimize(arm, START, GOAL, joints=True, hold=0.1), tmp_path / "old.npz"
    found.controller.save(file)
    with np.load(file) as saved:
        arrays = {name: saved[name] for name in saved if name != "metrics"}
    np.savez(file, **arrays | {"version": 1})

    def miss(drive):
        how = found.controller.simulation | {"pushes": [br.Push(0.2, 0.3, (10, 0, 0))]}
        last = br.simulate(arm, drive, **how).states.values[-1, arm.layout.q]
        return np.linalg.norm(br.hand_position(arm, last) - found.hand.values[-1, :3])

    assert miss(found.controller) < 0.3 * miss(found.excitations)
    assert miss(found.controller) < 0.5 * miss(br.load_regulator(file, arm))


@pytest.mark.parametrize(
    ("model", "asked", "words"),
    [
        (block(most=3.0), {"goal": {"x": 1.0}, "duration": 1.0}, "goal was not met.*too weak"),
        ("arm", {"goal": GOAL, "joints": True, "max_iterations": 2}, "limit of 2 iterations"),
        (
            block(most=0.1),
            {"motion": br.Table([0, 0.3, 0.6, 1], ["x"], [[0], [1], [0], [1]]), "lowpass": None},
            "not followed",
        ),
    ],
)
def test_failure_is_not_called_done(model, asked, words):
    with pytest.warns(br.ResultWarning) as warned:
        found = br.optimize(model, **asked)
    assert not found.converged
    assert warned.pop().message.args[0] in found.problems
    assert any(re.search(words, each) for each in found.problems)


@pytest.mark.parametrize(
    ("asked", "words"),
    [
        ({"goal": [2.0, 0.0]}, "cannot reach"),
        ({"goal": {"elbow": 3.0}}, "elbow reaches from 0 to 155°"),
        ({"goal": {"elbo": 1.0}}, "no coordinate 'elbo'"),
        ({"goal": [0.1, np.nan], "joints": True}, "finite numbers"),
        ({"goal": RIGHT, "cost": "jerk"}, "no cost 'jerk'"),
        ({"goal": RIGHT, "cost": lambda t, x, u: 1.0}, "must return shape"),
        ({"goal": RIGHT, "cost": lambda t, x, u: x[:, 0] - x[0, 0]}, "that row .* alone"),
        ({"goal": RIGHT, "cost": lambda t, x, u: np.gradient(x[:, 1])}, "that row .* alone"),
        ({"goal": RIGHT, "via": {0.7: LEFT}}, "between 0 and 0.6"),
        ({"goal": RIGHT, "duration": 1e5}, "choose a shorter part"),
        ({}, "give a motion, or a goal"),
    ],
)
def test_bad_input_is_named(horizontal, asked, words):
    with pytest.raises(br.InputError, match=words):
        br.optimize(horizontal, **asked)


def test_a_movement_is_a_plan_to_learn(horizontal, reach):
    learned = br.learn(horizontal, reach, 5)
    np.testing.assert_allclose(learned.trials[0].plan.q[::4], reach.motion.values, atol=1e-6)
    assert learned.rmse[-1] < learned.rmse[0]


def test_a_real_shoulder_is_reached_with_its_trunk_held():
    model = br.load_model(data_file("shoulder/Models/for_CMC/TSM_subject_CMC_noWeight.osim"))
    found = br.optimize(model, goal={"shoulder_elv": 0.8}, duration=0.5)
    assert found.converged
    assert np.ptp(found.motion["ground_thorax_rot_x"]) == 0
    again = br.simulate(found.model, found.excitations, initial=found.states)
    assert (
        np.degrees(np.abs(again.states.values - found.states.values)[:, model.layout.q]).max()
        < 0.01
    )
