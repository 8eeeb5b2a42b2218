import jax
import numpy as np
import pytest
from scipy.spatial.transform import Rotation
from support.upper_limb import upper_limb

import brachia as br
from brachia.analysis.workspace.poses import random_poses
from brachia.engine.packing.system import new_workspace, system_of
from brachia.engine.queries.mechanics import find_mass_and_forces
from brachia.learning.checks import prediction_checks
from brachia.learning.nn.sessions import Session
from brachia.learning.nn.training import Trained
from brachia.learning.surrogate import steps
from brachia.learning.surrogate.charts import (
    Chart,
    angle_rates,
    chart_rates,
    charted,
    moved,
    orientation_features,
)
from brachia.learning.surrogate.columns import inverse
from brachia.learning.surrogate.fitting import fit_surrogate
from brachia.learning.surrogate.mechanics import charts_of, mechanics_at
from brachia.learning.surrogate.movements import simulated
from brachia.learning.surrogate.muscles import strain_from_state
from brachia.learning.surrogate.scoring import Score
from brachia.learning.surrogate.states import State
from brachia.learning.tasks.trials import in_field


@pytest.fixture(scope="module")
def limb():
    model = upper_limb()
    q, driving = random_poses(model, np.random.default_rng(0), 50), np.array(model.layout.free)
    return model, q, driving, charts_of(model, driving, q)


@pytest.fixture(scope="module")
def untrained(limb):
    """With all its networks as they start, and a movement."""
    model, session = limb[0], Session(0.001, 0, None)
    session.fit = lambda _task, _loss, start, *_: Trained(start, np.ones(1), np.ones(1))
    u = np.random.default_rng(0).uniform(0.02, 0.2, (1, 3, len(model.controlled))).repeat(10, 1)
    movements = simulated(model, u, br.initial_state(model, {"elevation": 0.6})[None], 0.01)
    return fit_surrogate(model, movements, 0.01, session, everywhere=False)[0], movements[0]


@pytest.mark.parametrize("offset", [0.0, 0.085])
def test_a_step_in_a_chart_is_straight_even_past_the_pole(offset):
    rng, charts = np.random.default_rng(0), [Chart(np.eye(3), 0.1, offset, 1.0, 0.0, 1.0)]
    q, change = rng.uniform(-0.3, 0.4, (3, 400)), rng.normal(0.0, 0.02, (3, 400))

    @jax.jit
    def steps(q, change):
        after, rates = moved(charts, q, change), angle_rates(charts, q, change)
        slopes = jax.jvp(lambda q: charted(charts, q), [q], [rates])[1]
        wanted = charted(charts, q) + change
        return after, charted(charts, after), wanted, slopes, chart_rates(charts, q, rates)

    after, found, wanted, *rates = map(np.asarray, steps(q, change))
    possible, clear = np.hypot(*wanted[:2]) > offset + 1e-3, np.abs(q[1] - 0.1) > 0.01
    assert ((q[1] - 0.1) * (after[1] - 0.1) < 0).any()
    assert np.allclose(found[:, possible], wanted[:, possible], atol=1e-5)
    assert np.allclose(np.array(rates)[..., clear], change[:, clear], atol=1e-5)


def test_a_chart_s_features_hold_the_body_s_rotation_matrix():
    chart, q = Chart(np.eye(3), 0.0, 0.0, 1.0, 0.0, 1.0), np.array([[0.7], [1.1], [-0.4]])
    found = jax.jit(lambda q: orientation_features(chart, charted([chart], q))[3:])(q)
    assert np.allclose(
        np.reshape(found, (3, 3)).T, Rotation.from_euler("ZYZ", q[:, 0]).as_matrix(), atol=1e-5
    )


def test_the_mechanics_have_no_gimbal_lock_and_leave_out_the_limits(limb):
    model, _, driving, (chart,) = limb
    assert np.allclose([chart.pole, chart.offset, chart.spin], 0, atol=1e-4)
    poses = [{"elevation": 0.01, "deviation": 0.95}, {"elevation": 0.1, "deviation": 0.95}]
    q = np.array([br.initial_state(model, pose)[model.layout.q] for pose in poses])
    found = mechanics_at(model, q, driving, [chart])
    assert np.allclose(*np.diagonal(found.mass_root, axis1=1, axis2=2), rtol=0.2)
    assert np.abs(found.forces[:, 0, -1]).max() < 1  # the limit pushes with over 5 N·m
    assert np.abs(found.viscosity).max() < 1e-6


def test_the_forces_that_grow_with_speed_are_the_engine_s():
    model = in_field(br.load_model("horizontal"), [[1.0, 3.0], [-2.0, 0.5]], None)
    q, v, system = np.array([[0.4, 1.1]]), np.array([2.0, -3.0]), system_of(model)
    masses, forces = np.empty((1, 2, 2)), np.empty((1, 2, 2))
    find_mass_and_forces(system, new_workspace(system), q, np.array([0 * v, v]), masses, forces)
    found = mechanics_at(model, q, np.arange(2), [])
    pairs = np.array([v[0] ** 2, 2 * v[0] * v[1], v[1] ** 2])
    assert np.allclose(found.mass_root @ found.mass_root, masses, atol=1e-6)
    assert np.allclose(
        found.viscosity @ v + found.christoffel @ pairs, -np.diff(forces, axis=1)[0], atol=1e-4
    )


def test_a_singular_matrix_gives_no_nan():
    assert np.isfinite(jax.jit(inverse)(np.float32(1 - np.eye(7))[..., None] * 1e4)).all()


def test_with_the_engine_s_mechanics_the_steps_follow_the_engine(limb, untrained, monkeypatch):
    model, (surrogate, (u, x)) = limb[0], untrained
    net, driving, q = (
        surrogate.network,
        surrogate.network.wiring.driving,
        x[:, model.layout.q].copy(),
    )

    def exact(angles):
        pose = q[:1].copy()
        pose[:, driving] = angles.T
        found = mechanics_at(model, pose, driving, net.charts)
        return found._make(np.moveaxis(each, 0, -1) for each in found)

    @jax.jit
    def step(state, controls, found):
        monkeypatch.setattr(steps, "mechanics", lambda *_: found)
        return steps.advance(net, state, controls)

    start, midway = (
        np.float32(x[0, :, None]),
        jax.jit(lambda s: moved(net.charts, s.q, 0.005 * s.rate)),
    )
    angles, lengths = start[2 * driving], exact(start[2 * driving]).lengths
    strain = jax.jit(lambda: strain_from_state(net.muscles, start[net.wiring.fibers], lengths))()
    state = State(angles, 0 * angles, start[net.wiring.activations], strain, lengths)
    for row, controls in enumerate(np.float32(u), 1):
        state = step(state, controls[:, None], exact(np.asarray(midway(state))))
        q[row, driving] = np.ravel(state.q)
    found, true = br.hand_position(model, [q, x[:, model.layout.q]])
    assert np.ptp(true, axis=0).max() > 0.05
    assert np.abs(found - true).max() < 0.002
    assert np.allclose(state.activation[:, 0], x[-1, net.wiring.activations], atol=5e-4)


def test_it_is_judged_by_the_distances_on_reaches(untrained):
    def passed(kind, distance):
        score = Score([], [], np.ones(3), np.zeros(3, bool), np.array([0.0, distance, 0.1]))
        return prediction_checks(untrained[0], {kind: score})[0].passed

    found = passed("reaches", 0.004), passed("reaches", 0.006), passed("random", 0.006)
    assert found == (True, False, None)


def test_every_part_is_saved_and_exported(limb, untrained, tmp_path):
    pytest.importorskip("onnxruntime")
    untrained[0].save(tmp_path / "a.npz")
    loaded = br.load_surrogate(tmp_path / "a.npz", limb[0])
    assert jax.tree.all(jax.tree.map(np.array_equal, loaded.network, untrained[0].network))
    assert loaded.export(tmp_path / "a.onnx") < 1e-3
