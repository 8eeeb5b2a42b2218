"""Paths that are interpolated along a motion, against those solved at each of its poses."""

import numpy as np
import pytest
from support.paths import limb

from brachia.engine.multibody.kinematics import forward_kinematics
from brachia.engine.packing.paths import new_path_geometry, new_sampler, pack_paths
from brachia.engine.packing.paths.forecast import new_forecast
from brachia.engine.packing.skeleton import SkeletonBuilder
from brachia.engine.paths.forecast import follow_paths, forget_anchors
from brachia.engine.paths.lengths import measure_paths

STEP = 5e-4


@pytest.fixture(scope="module")
def follow():
    """Gives lengths beside gradients, [interpolated or solved, time, path, :], for a swing."""
    model = limb(np.random.default_rng(0))
    builder = SkeletonBuilder(model)
    paths = pack_paths(builder, [force.path for force in model.forces])
    skeleton = builder.finish()
    sampler, forecast = new_sampler(skeleton, paths), new_forecast(skeleton, paths, 1e-5)
    kin, solved, followed = sampler.kin, sampler.geometry, new_path_geometry(skeleton, paths)

    def follow(times, jolts=0.0):
        forget_anchors(forecast)
        rows, frequency = [], np.array([5.0, 7.0, 6.0, 9.0, 4.0])
        for time, jolt in np.broadcast(times, jolts):
            phase = frequency * time - 0.5
            kin.value[:6] = *(0.9 * np.sin(phase) + jolt), time
            kin.rate[:5] = 0.9 * frequency * np.cos(phase)
            kin.acceleration[:5] = -0.9 * frequency**2 * np.sin(phase)
            forward_kinematics(skeleton, kin)
            measure_paths(skeleton, kin, paths, solved)
            follow_paths(skeleton, kin, paths, followed, forecast, STEP)
            rows.append([np.c_[each.length, each.gradient] for each in (followed, solved)])
        return np.swapaxes(rows, 0, 1)

    return follow


def test_most_poses_are_interpolated_and_jumps_stay_sharp(follow):
    ours, exact = follow(np.arange(0, 1, STEP))
    assert abs(np.diff(exact[..., 0], 2, axis=0)).max() > 1e-3
    assert np.mean(ours[..., 0] != exact[..., 0]) > 0.75
    assert abs(ours - exact)[..., 0].max() < 1e-6
    assert abs(ours - exact).max() < 2e-5
    assert abs(ours - exact).max(axis=2).mean() < 5e-7


def test_a_pose_off_the_forecast_is_solved(follow):
    times = np.arange(0, 0.05, STEP)
    ours, exact = follow(times, 0.01 * (times == times[-1]))
    assert np.array_equal(ours[-1], exact[-1])
    assert not np.array_equal(ours[-2], exact[-2])


def test_the_past_can_be_forgotten(follow):
    times = np.arange(0, 0.05, STEP)
    first = follow(times)
    follow(times + 0.01)
    assert np.array_equal(follow(times), first)
