"""Random excitations by the million, to see whether anything breaks."""

import numpy as np

from brachia.gym import ReachVectorEnv


def soak(model, steps, arms=256, seed=0, **rules):
    """The failed simulations, the states that are not finite, and the least muscle force (N).

    Each arm has its own kind of excitation: uniform or all-or-nothing, held for 1 to 50 steps.
    """
    env, random = ReachVectorEnv(arms, model, **rules), np.random.default_rng(seed)
    env.reset(seed=seed)
    holds, is_extreme = np.resize([1, 1, 3, 10, 50], arms), np.arange(arms)[:, None] % 2 == 1
    actions, failed, not_finite, least = np.zeros(env.action_space.shape), 0, 0, np.inf
    call = 0
    while steps > 0:
        drawn = random.random(actions.shape)
        actions[call % holds == 0] = np.where(is_extreme, drawn.round(), drawn)[call % holds == 0]
        observations, _, _, _, info = env.step(actions)
        failed += info["failed"].sum()
        not_finite += (~np.isfinite(observations).all(axis=1)).sum()
        least = np.min(info["forces"][info["_forces"]], initial=least)
        steps, call = steps - info["_forces"].sum(), call + 1
    return failed, not_finite, least
