"""The reaching environment's speed and robustness, and the cost of a Python controller.

Run ``python -m benchmarks.environment``. With ``--quick`` the soak is a hundredth as long.
The figure for all cores is by the wall clock, and the other speeds are by processor time.
"""

import sys
import time

import numpy as np
from support.data import DATA
from support.soak import soak

import brachia as br
from brachia.gym import ReachEnv, ReachVectorEnv

ARMS, SPEED_TARGET, SOAK_STEPS = 256, 30_000, 10_000_000


def steps_per_second(env, calls, clock=time.process_time):
    """With resets, under excitations drawn anew from 0 to 1 at every step."""
    actions = np.random.default_rng(0).random((calls, *env.action_space.shape), np.float32)
    env.reset(seed=0)
    start = clock()
    for action in actions:
        _, _, terminated, truncated, _ = env.step(action)
        if terminated is True or truncated is True:
            env.reset()
    return calls * getattr(env, "num_envs", 1) / (clock() - start)


def controller_speed(model, duration=10.0):
    def reflex(_, state):
        error = 1.2 - state[2] - 0.1 * state[3]
        return [-error] * 3 + [error] * 3

    br.simulate(model, reflex, end=0.1)
    start = time.process_time()
    br.simulate(model, reflex, end=duration)
    return duration / (time.process_time() - start)


def show(what, found, target="", met=True):
    print(f"| {what} | {found} | {target}{'' if met else ', missed'} |", flush=True)


def main():
    file = DATA / "arm26-tutorial" / "arm26.osim"
    model = br.load_model(file if file.exists() else "arm")
    print(f"| {model.name}, 10 ms steps | found | target |\n| --- | --- | --- |")
    envs = ReachVectorEnv(ARMS, model)
    speed = max(steps_per_second(envs, 300, time.perf_counter) for _ in range(3))
    show(
        f"{ARMS} environments, all cores",
        f"{speed:,.0f} steps/s",
        f"{SPEED_TARGET:,}",
        speed >= SPEED_TARGET,
    )
    speed = steps_per_second(ReachVectorEnv(ARMS, model, threads=1), 300)
    show(f"{ARMS} environments, one thread", f"{speed:,.0f} steps/s")
    show("one environment", f"{steps_per_second(ReachEnv(model), 5000):,.0f} steps/s")
    show("`simulate` with a Python controller", f"{controller_speed(model):,.0f}× real time")

    steps = SOAK_STEPS // (100 if "--quick" in sys.argv else 1)
    failed, not_finite, least = soak(model, steps, range_margin=np.inf, duration=2.0)
    show(f"failed simulations in {steps:,} steps", failed, "0", failed == 0)
    show("states that are not finite", not_finite, "0", not_finite == 0)
    show("least muscle force", f"{least:.3g} N", "at least 0", least >= 0)


if __name__ == "__main__":
    main()
