import signal
from dataclasses import dataclass, replace

import jax
import jax.numpy as jnp
import numpy as np
import optax
import pytest

import brachia as br
from brachia.learning.policy.arms import Observer
from brachia.learning.policy.plants import Engine, deferred_interrupt
from brachia.learning.policy.policy import closed_loop
from brachia.learning.tasks.trials import draw_trials, in_field


class Linear:
    def weights(self, rng, inputs, outputs):
        return {"gain": jnp.asarray(rng.normal(0, 0.1, (inputs, outputs)), "f4")}

    def start(self, weights, x):
        return x

    def step(self, weights, hidden, x):
        return x, x @ weights["gain"]


@dataclass(frozen=True)
class Elbow:
    delay: float = 0.02
    noise: float = 0.0

    def __call__(self, arms):
        return arms.q[..., 1:]


class Lift:
    duration = 0.2

    def __call__(self, model, hand, times, rng, count):
        q = rng.uniform([0.0, 1.0], [0.2, 1.3], (count, 2))
        return br.tasks.Trials(br.initial_state(model, q), br.hand_position(model, q + 0.1))


def final_error(rollout):
    return ((rollout.arms.hand - rollout.trials.path)[:, -1] ** 2).sum(-1).mean()


SENSES = Elbow(), br.policy.Vision(0.04), br.policy.Muscles(0.01)


@pytest.fixture(scope="module")
def trained(arm, net):
    """Each part is the user's own, and it learns through a surrogate."""
    parts = {"senses": SENSES, "network": Linear(), "optimizer": optax.adam(0.02), "task": Lift()}
    return br.train_controller(arm, net, loss=final_error, batch=8, budget=0.04, **parts)


def test_the_user_s_own_parts_learn(trained):
    assert trained.losses[-1] < 0.3 * trained.losses[0]
    assert np.median(trained.test.errors) < 0.02
    assert trained.test.hidden.shape == (200, 20, 1 + 3 + 12 + 4)


def test_each_sense_has_its_own_delay(arm, trained):
    """This network's activity is its inputs."""
    reaches, scales = trained.test, trained.controller.policy.scales
    inputs = reaches.hidden * scales.spread + scales.center
    assert inputs[:, 2:, 0] == pytest.approx(reaches.states[:, :-3, 2], abs=1e-5)
    assert inputs[:, 4:, 1:4] == pytest.approx(reaches.hand[:, :-5], abs=1e-5)
    assert inputs[:, :4, 1:4] == pytest.approx(reaches.hand[:, [0] * 4], abs=1e-5)
    assert inputs[:, 2:, 10:16] == pytest.approx(
        np.diff(inputs[:, 1:, 4:10], axis=1) / 0.01, abs=1e-3
    )


def test_a_file_takes_the_user_s_parts_again(arm, trained, tmp_path):
    trained.controller.save(file := tmp_path / "own.npz")
    with pytest.raises(br.InputError, match="your own Linear, so give load_controller its network"):
        br.load_controller(file)
    with pytest.raises(br.InputError, match="do not fit the network"):
        br.load_controller(file, senses=SENSES, network=br.policy.Gru())
    with pytest.raises(br.InputError, match="senses were in this order: Elbow, "):
        br.load_controller(file, senses=SENSES[::-1], network=Linear())
    noisy = br.load_controller(file, senses=[Elbow(noise=0.1), *SENSES[1:]], network=Linear())
    noise = (noisy.run(arm, Lift()).hidden - trained.test.hidden)[:, :2]
    assert noise[..., 0].std() == pytest.approx(0.1, rel=0.2)
    assert not noise[..., 1:].any()


def test_ctrl_c_within_a_call_from_jax_is_still_ctrl_c():
    def pressed(x):
        signal.raise_signal(signal.SIGINT)
        return x

    usual = signal.signal(signal.SIGINT, signal.default_int_handler)
    with pytest.raises(KeyboardInterrupt), deferred_interrupt():
        jax.pure_callback(pressed, jnp.ones(1), jnp.ones(1)).block_until_ready()
    assert signal.signal(signal.SIGINT, usual) is signal.default_int_handler


def test_the_closed_loop_s_gradient_is_that_of_the_engine_s_own_reaches(arm, trained):
    controller, field, rng = trained.controller, br.curl_field(13), np.random.default_rng(0)
    policy, hand, gain = controller.policy, controller.hand, controller.policy.weights["gain"]
    trials = draw_trials(Lift(), arm, hand, 0.01, rng, 1)
    parts = Observer(arm, hand, 0.01), Engine(in_field(arm, field, hand)), trials

    def loss(gain):
        learner = replace(policy, weights={"gain": gain})
        given = *parts[:2], jax.tree.map(jnp.asarray, trials), jax.random.key(0)
        return final_error(closed_loop(learner, *given))

    def on_engine(gain):
        changed = controller._replace(policy=replace(policy, weights={"gain": gain}))
        return changed._simulate(arm, trials, field, rng).errors[0] ** 2

    value, slope = jax.jit(jax.value_and_grad(loss))(gain + 0.1)
    nudge = 0.003 * slope / np.linalg.norm(slope)
    above, below = on_engine(gain + 0.1 + nudge), on_engine(gain + 0.1 - nudge)
    assert value == pytest.approx((above + below) / 2, rel=0.02)
    assert (slope * nudge).sum() == pytest.approx((above - below) / 2, rel=0.05)
