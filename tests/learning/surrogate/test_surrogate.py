import pickle
from dataclasses import replace

import jax
import numpy as np
import pytest

import brachia as br


def test_a_version_1_file_predicts_the_engine(arm, net, gentle):
    predicted, true = net.predict(*gentle), br.simulate_batch(arm, *gentle, dt=net.dt)
    assert (net.dt, net.state_names) == (0.01, arm.state_names)
    assert predicted.shape == true.shape
    assert np.array_equal(predicted[:, 0], gentle[1])
    errors = np.abs(predicted - true)
    assert np.degrees(errors[..., 0:4:2]).max() < 0.3
    assert errors[..., 4::2].max() < 0.002  # activations
    assert errors[..., 5::2].max() < 0.001  # fibres, m


def test_blocks_and_threads_do_not_change_the_result(net, gentle):
    u, x0 = gentle
    many = net.predict(np.tile(u, (4, 1, 1))[:29], np.tile(x0, (4, 1))[:29], threads=2)
    assert np.array_equal(many[24:], net.predict(u[:5], x0[:5], threads=1))
    assert net.predict(u[:0], x0[0]).shape == (0, 31, 16)


def test_the_gradient_is_the_engines(arm, net, gentle):
    u, x0 = gentle[0][:1], gentle[1][0]
    slopes = jax.jit(jax.grad(lambda u: net.predict(u, x0)[0, -1, 2]))(u).sum((0, 1))
    nudges = 1e-3 * np.eye(6)[:, None]
    up, down = (br.simulate_batch(arm, u + s * nudges, x0)[:, -1, 2] for s in (1, -1))
    assert np.allclose(slopes, (up - down) / 2e-3, rtol=0.1)


def test_rollouts_that_leave_the_known_states_are_flagged(net, gentle):
    u, x0 = gentle[0].copy(), gentle[1].copy()
    u[3] = [1, 1, 1, 0, 0, 0]  # the elbow goes past straight
    x0[6, 0] = 4.0
    with pytest.warns(br.ResultWarning, match=r"2 of 8 rollouts.*rollout 3"):
        states = net.predict(u, x0)
    assert np.flatnonzero(net.unfamiliar(states)).tolist() == [3, 6]


def test_it_refuses_a_model_that_moves_otherwise(arm, net, stored):
    net.require(replace(arm, name="renamed", markers=()))
    for other in (
        arm.with_strength("BRA", 0.98),
        arm.with_hand_mass(0.01),
        arm.with_tendon_length("BIClong", change=0.002),
    ):
        with pytest.raises(br.InputError, match=r"another model.*masses, joints or forces"):
            net.require(other)
    with pytest.raises(br.InputError, match="other states or controls"):
        br.load_surrogate(stored / "surrogate-1.npz", br.load_model("planar"))


def test_bad_arguments_are_named(net, gentle):
    u, x0 = gentle
    for arguments, cause in [
        ((u[0], x0), "controls must have shape"),
        ((u, x0[:, :4]), "initial states must have shape"),
        ((u * np.nan, x0), "finite"),
    ]:
        with pytest.raises(br.InputError, match=cause):
            net.predict(*arguments)


def test_saving_keeps_every_array(net, stored, tmp_path):
    pickle.loads(pickle.dumps(net)).save(tmp_path / "copy.npz")
    with np.load(tmp_path / "copy.npz") as new, np.load(stored / "surrogate-1.npz") as old:
        assert set(new) == set(old)
        assert all(np.array_equal(new[name], old[name]) for name in old if name != "version")


@pytest.mark.parametrize(
    ("name", "value", "cause"),
    [
        ("version", 4, "newer version"),
        ("format", "brachia controller", "holds a controller"),
        ("surrogate.network.pose.0.bias", np.array([print], object), "damaged"),
        ("surrogate.network.pose.0.bias", np.zeros(3), "damaged"),
        ("surrogate.network.constants.dt", np.nan, "finite"),
        ("surrogate.network.wiring.driving", np.array([0, 9]), "does not have"),
        ("surrogate.envelope.axes", None, "damaged"),
    ],
)
def test_a_damaged_file_is_refused(stored, tmp_path, name, value, cause):
    with np.load(stored / "surrogate-1.npz") as saved:
        arrays = {**saved, name: value}
    np.savez(tmp_path / "bad.npz", **{key: a for key, a in arrays.items() if a is not None})
    with pytest.raises(br.InputError, match=cause):
        br.load_surrogate(tmp_path / "bad.npz")


def test_a_file_that_is_cut_short_or_missing_is_refused(stored, tmp_path):
    (tmp_path / "cut.npz").write_bytes((stored / "surrogate-1.npz").read_bytes()[:5000])
    for name, cause in [("cut.npz", "cut short"), ("none.npz", "cannot read")]:
        with pytest.raises(br.InputError, match=cause):
            br.load_surrogate(tmp_path / name)


def test_onnxruntime_gives_the_same_at_another_size(net, gentle, tmp_path):
    runtime = pytest.importorskip("onnxruntime")
    assert net.export(tmp_path / "arm.onnx") < 1e-3
    u, x0 = gentle[0], gentle[1].copy()
    x0[2, 0] = 4.0
    feed = {"u": np.float32(u), "x0": np.float32(x0)}
    states, excess = runtime.InferenceSession(tmp_path / "arm.onnx").run(None, feed)
    assert np.flatnonzero(excess > 1).tolist() == [2]
    assert np.allclose(states[excess <= 1], net.predict(*gentle)[excess <= 1], atol=1e-3)


@pytest.mark.parametrize(
    ("mark", "offset"),
    [(b"PK\1\2", 6), (b"PK\1\2", 8), (b"PK\1\2", 10), (b"'shape': (48, 48)", 16)],
    ids=["zip version", "zip flags", "compression", "array header"],
)
def test_a_file_with_one_wrong_byte_is_refused(stored, tmp_path, mark, offset):
    content = bytearray((stored / "surrogate-1.npz").read_bytes())
    content[content.index(mark) + offset] = 99
    (tmp_path / "bad.npz").write_bytes(content)
    with pytest.raises(br.InputError, match="damaged"):
        br.load_surrogate(tmp_path / "bad.npz")


def test_a_version_2_file_predicts_the_engine(stored):
    model = br.load_model("horizontal")
    u = np.random.default_rng(0).uniform(0.02, 0.12, (8, 3, 6)).repeat(10, 1)
    x0 = br.initial_state(model, [0.8, 1.5])
    predicted = br.load_surrogate(stored / "surrogate-2.npz", model).predict(u, x0)
    errors = (predicted - br.simulate_batch(model, u, x0))[..., model.layout.q]
    assert np.degrees(np.abs(errors)).max() < 0.5
