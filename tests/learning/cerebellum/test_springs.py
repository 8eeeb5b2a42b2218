import numpy as np
import pytest
from scipy.integrate import solve_ivp

import brachia as br
from brachia.engine.packing import system as packing
from brachia.learning.cerebellum.plants.springs import SpringPlant
from brachia.learning.cerebellum.plants.world import World
from brachia.learning.plans import PERIOD
from brachia.papers.shadmehr1990.experiments import SLOW, paper_reach, random_reaches

PLANAR, REACH = br.load_model("planar"), paper_reach(SLOW)


def two_links(_, state, equilibrium, field, load):
    """The closed-form equations, with a field and a mass at the hand."""
    q, v = state[:2], state[2:]
    mass, moment, inertia = 1.1 + load, 1.1 * 0.15 + load * 0.35, 0.1 + load * 0.35**2
    c, s = 0.25 * moment * np.cos(q[1]), 0.25 * moment * np.sin(q[1])
    inertias = [[0.065 + inertia + mass * 0.25**2 + 2 * c, inertia + c], [inertia + c, inertia]]
    upper, fore = (
        length * np.array([-np.sin(a), np.cos(a)]) for length, a in ((0.25, q[0]), (0.35, q.sum()))
    )
    jacobian = np.column_stack([upper + fore, fore])
    torque = 40 * (equilibrium - q) - (2 + 0.08) * v + jacobian.T @ field @ jacobian @ v
    torque += s * np.array([(2 * v[0] + v[1]) * v[1], -(v[0] ** 2)])
    return np.r_[v, np.linalg.solve(inertias, torque)]


@pytest.mark.parametrize(
    ("field", "load"), [(np.zeros((2, 2)), 0), (np.array([[-10.1, -11.2], [4, 3]]), 0.5)]
)
def test_a_trial_follows_the_closed_form_equations(field, load):
    world = World(PLANAR, br.Block(REACH, 1, field=field, load=load))
    movement = SpringPlant(PLANAR).move(br.Cerebellum(PLANAR, learner="paper"), REACH, world=world)
    state = np.r_[REACH.q[0], 0, 0]
    for row, equilibrium in enumerate(movement.controls[:300, :2], 1):
        arguments = equilibrium, field, load
        state = solve_ivp(two_links, (0, PERIOD), state, args=arguments, rtol=1e-9).y[:, -1]
        assert movement.q[row] == pytest.approx(state[:2], abs=1e-5)


def test_the_default_learner_masters_a_reach_and_stays_there():
    errors = br.learn(PLANAR, REACH, 500).rmse
    assert errors[0] == pytest.approx(0.108, abs=0.002)
    assert errors[10:].max() < 0.5e-3


@pytest.mark.parametrize(("noise", "most"), [(0, 0.8e-3), (1, 8e-3)])
def test_the_default_learner_generalises(noise, most):
    plans = random_reaches(520)
    blocks = [br.Block(plans[:500], 500), br.Block(plans[500:], 20, learning=False)]
    result = br.learn(PLANAR, blocks, noise=br.Noise(acceleration=noise))
    assert result.rmse[500:].mean() < most
    assert result.controller.trials == 500


@pytest.mark.parametrize(("learner", "most"), [("default", 1e-3), ("paper", 0.015)])
def test_late_senses_are_tolerated(learner, most):
    controller = br.Cerebellum(PLANAR, learner=learner)
    assert br.learn(PLANAR, REACH, controller=controller, delay=0.05).scores.practised < most


@pytest.mark.parametrize("name", ["planar", "arm"])
def test_pauses_do_not_change_a_trial(monkeypatch, name):
    model = br.load_model(name)
    plan = br.plans.joint_reach(model, (0, 1), (-0.3, 1.4), 0.3)
    controller = br.Cerebellum(model, learner="paper" if name == "planar" else "default")
    whole = br.learn(model, plan, 2, controller=controller)
    monkeypatch.setattr(packing, "step_budget", lambda _: 1)
    paused = br.learn(model, plan, 2, controller=controller)
    assert np.array_equal(paused.states.values, whole.states.values)
