"""Every analysis at and through gimbal lock."""

from dataclasses import replace

import numpy as np
import pytest
from scipy.spatial.transform import Rotation
from support.pendulums import (
    ARM,
    KINDS,
    energies,
    exact_swing,
    muscled,
    orientations,
    pendulum,
    pose,
    resisted,
)

import brachia as br
from brachia.analysis.motions.motion import motion_table
from brachia.analysis.motions.poles import pose_errors
from brachia.engine.packing.system import system_of

TIME = np.linspace(0, 0.6, 61)
THROUGH = 0.2 * np.cos(np.pi * TIME / 0.6)
LEAVING = 0.5 * np.clip(TIME / 0.3 - 1, 0, 1) ** 3


def swing(model, q, v, time=(0.0, 1.0)):
    still = br.Table(time, ("twist_reserve",), np.zeros((len(time), 1)))
    return br.simulate(model, still, initial=br.initial_state(model, q, v)).states


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize(("elevation", "speed"), [(0.8, 0), (0.8, 1e-6), (0.8, 0.01), (0, 3)])
def test_a_pendulum_swings_through_the_pole(kind, elevation, speed):
    model = pendulum(kind)
    q = pose(model, 0.3, elevation, 0.2)
    v = pose(model, speed, 0 if elevation else speed, speed / 2) - pose(model, 0, 0, 0)
    states = swing(model, q, v)
    found = orientations(model, states.values[:, model.layout.q])
    if kind == "ball":
        spin = Rotation.from_euler("z", np.pi / 2).apply(v)
    else:
        turn = orientations(model, q + 1e-6 * v) * orientations(model, q - 1e-6 * v).inv()
        spin = turn.as_rotvec() / 2e-6
    exact = exact_swing(model, found[0], spin, states.time)
    assert np.degrees((found * exact.inv()).magnitude().max()) < 0.02
    assert np.ptp(energies(model, states.values)) < 2e-4


def test_rows_inside_a_step_are_right_at_the_pole():
    model = muscled(pendulum("yxy"))
    start = br.initial_state(model, pose(model, 0, 0.02, 0), [0.5, -2, 0])

    def run(rows):
        time = np.linspace(0, 0.02, rows)
        drive = br.Table(time, model.control_names, np.tile(0.05 + time, (8, 1)).T)
        states = br.simulate(model, drive, initial=start).states
        return orientations(model, states.values[:, model.layout.q])

    turns = run(201)
    assert (turns[1:] * turns[:-1].inv()).magnitude().max() < 3e-4
    assert (turns[-1] * run(2)[-1].inv()).magnitude() < 1e-4


@pytest.mark.parametrize(
    "model", [resisted(pendulum("undone")), pendulum("yxy", (-0.08, 0.9968, 0))]
)
def test_a_singular_model_swings_through_in_its_plane(model):
    """The one has a force on its heading, and the other's axes never quite align."""
    assert [gimbal.charted for gimbal in system_of(model).gimbals] == [False]
    q = pose(model, 0, 0.8, 0)
    states = swing(model, q, 0 * q)
    assert states.values[:, 2].min() < -0.79
    assert np.ptp(energies(model, states.values)) < 2e-4


def test_a_ball_joints_moment_is_right_at_the_pole():
    model = replace(pendulum("ball"), gravity=(3.0, -9.0, 4.0))
    motion = motion_table(model, TIME, pose(model, 0.3, 0 * TIME, 0.2))
    moment = -np.cross(ARM.mass_center, ARM.mass * np.array(model.gravity))
    in_parent = Rotation.from_euler("z", -np.pi / 2).apply(moment)
    np.testing.assert_allclose(
        br.inverse_dynamics(model, motion).torques.values[5], in_parent, atol=1e-4
    )


@pytest.mark.parametrize("kind", KINDS)
def test_static_optimization_balances_every_moment_at_the_pole(kind):
    model = replace(muscled(pendulum(kind)), gravity=(1.0, -9.0, 1.5))
    at, beside = (
        br.static_optimization(model, motion_table(model, TIME, pose(model, 0.3, e + 0 * TIME, 0)))
        for e in (0.0, 0.01)
    )
    assert at.activations.values.max() > 0.02
    np.testing.assert_allclose(at.activations.values, beside.activations.values, atol=0.005)


@pytest.mark.parametrize("model", [*map(pendulum, KINDS), resisted(pendulum("undone"))])
@pytest.mark.parametrize("elevation", [THROUGH, LEAVING])
def test_tracking_holds_and_passes_the_pole(model, elevation):
    model = muscled(model)
    q = pose(model, 0.3, elevation, -0.3 * (model.name != "undone"))
    drive = br.track(model, motion_table(model, TIME, q), lowpass=None)
    found = orientations(
        model, drive.states.values[np.isin(drive.states.time, TIME), model.layout.q]
    )
    assert np.degrees((found * orientations(model, q).inv()).magnitude().max()) < 0.5
    assert np.degrees(np.abs(drive.errors.values).max()) < 0.5
    replay = br.simulate(model, drive.excitations, initial=drive.states).states
    np.testing.assert_array_equal(replay.values[1:], drive.states.values[1:])


def test_errors_near_the_pole_are_those_of_the_orientation():
    model = pendulum("yxy")
    wanted = pose(model, 0.0, np.array([0.0, 0.01, 1.0, 1.0]), 0.0)
    found = np.array([[1, 0, -1], [np.pi / 2, 0.01, -np.pi / 2], [np.pi, -1, -np.pi], [0.1, 1, 0]])
    errors = pose_errors(model, np.zeros(4), found, wanted)
    np.testing.assert_allclose(np.linalg.norm(errors, axis=1), [0, 0.01414, 0, 0.1], atol=1e-5)


@pytest.mark.parametrize("kind", KINDS)
def test_angles_that_swing_round_the_pole_are_filtered_as_a_tilt(kind):
    """The pendulum misses the pole by half a degree or so, and it takes no torque."""
    model = pendulum(kind)
    q, v = pose(model, 0.3, 0.5, 0.2), pose(model, 0.3, 0, 0) - pose(model, 0, 0, 0)
    states = swing(model, q, v, (0, 1.2))
    assert np.abs(np.diff(states.values[:, 0])).max() > 0.3
    torques = br.inverse_dynamics(model, states, start=0.2, end=1.0).torques
    assert np.abs(torques.values).max() < 0.03
    drive = br.track(model, states, start=0.2, end=1.0)
    assert np.degrees(np.abs(drive.errors.values).max()) < 0.5


def swing_past(miss):
    """A singular model, and a motion in which its tilt passes the pole by `miss`."""
    model = resisted(pendulum("undone"))
    model = replace(model, forces=(replace(model.forces[0], viscosity=0.0),))
    time = np.arange(120) / 100
    tilt = 0.5 * np.cos(np.pi * time + 0.01) + 1j * miss
    return model, motion_table(model, time, pose(model, np.angle(tilt), np.abs(tilt), 0.0))


def test_a_singular_model_is_filtered_as_a_tilt():
    model, motion = swing_past(0.05)
    found, exact = (
        br.inverse_dynamics(each, motion, start=0.2, end=1.0).torques
        for each in (model, pendulum("undone"))
    )
    np.testing.assert_allclose(found.values, exact.values, atol=1e-6)


@pytest.mark.parametrize("miss", [0.0, 0.002])
def test_a_swing_right_through_a_singular_pole_takes_a_planar_pendulums_torque(miss):
    model, motion = swing_past(miss)
    torques = br.inverse_dynamics(model, motion, start=0.2, end=1.0).torques
    angle = 0.5 * np.abs(np.cos(np.pi * torques.time + 0.01))
    inertia, weight = ARM.inertia[0] + ARM.mass * 0.25**2, ARM.mass * 0.25 * -model.gravity[1]
    planar = weight * np.sin(angle) - inertia * np.pi**2 * angle
    np.testing.assert_allclose(torques["elevation_moment"], planar, atol=0.02)
    np.testing.assert_allclose(torques["twist_moment"], 0.0, atol=0.01)


def test_tracking_says_that_it_cannot_follow_such_a_swing():
    model, motion = swing_past(0.002)
    assert "not reliable" in " ".join(br.track(model, motion, start=0.4, end=0.6).notes)


def test_turning_the_plane_of_a_hanging_arm_is_no_lack_of_muscle():
    model = muscled(resisted(pendulum("undone")))
    motion = motion_table(model, TIME, pose(model, 3 * TIME, 0.0, 0.0))
    assert br.track(model, motion).problems == ()
