"""Few steps are spent on a path's jump, on a joint that is caught there, or on a stiff spring."""

from dataclasses import replace

import numpy as np
import pytest

import brachia as br
from brachia.engine.integrate.controls import ControlKnots
from brachia.engine.integrate.playback import play_table
from brachia.engine.integrate.states import start_from
from brachia.engine.integrate.stepper import OK, PAUSED
from brachia.engine.packing.system import new_stepper, system_of
from brachia.model import ConditionalPathPoint, CoordinateSpring

JUMP = 0.8  # rad


def counted(model, start, times, excitations, accuracy=1e-5, holds=True):
    """The states at `times`, and how many steps it took."""
    system = system_of(model)
    stepper = replace(new_stepper(system, accuracy), steps_between_pauses=1)
    stepper = stepper if holds else replace(stepper, catches=stepper.catches[:0])
    controls = np.zeros((len(times), len(system.min_control)))
    controls[:, : len(model.muscles)] = excitations
    table = ControlKnots(times, controls, np.zeros((len(times), len(model.muscles))))
    states, stops, steps = np.tile(start, (len(times), 1)), np.arange(len(times)), 1
    start_from(system, stepper, times[0], states[0])
    while (status := play_table(system, stepper, table, stops, states).status) == PAUSED:
        steps += 1
    assert status == OK
    return states, steps


@pytest.fixture
def snagged(arm):
    """A free arm whose one flexor is 7 mm longer below `JUMP`, where it takes a detour."""
    bra = arm.muscles[-1]
    origin, insertion = bra.path.points
    detour = ConditionalPathPoint("far", origin.frame, (0.03, -0.25, 0), "r_elbow_flex", (-1, JUMP))
    path = replace(bra.path, points=(origin, detour, insertion), wraps=())
    damper = CoordinateSpring(name="damper", coordinate="r_elbow_flex", viscosity=1.0)
    return replace(arm, forces=(replace(bra, path=path), damper))


def test_a_jump_is_crossed_in_a_few_steps(snagged):
    times, start = np.linspace(0, 0.1, 11), br.initial_state(snagged, [0, 0.7], [0, 9], [0.1])
    states, steps = counted(snagged, start, times, 0.1)
    exact, _ = counted(snagged, start, times, 0.1, accuracy=1e-10)
    assert states[-1, 2] > JUMP + 0.05
    assert np.abs(states - exact)[:, snagged.layout.q].max() < 3e-5
    assert steps < 45


def test_a_caught_joint_slides_as_it_bounces_and_is_let_go(snagged):
    times, start = np.linspace(0, 0.6, 61), br.initial_state(snagged, [0.3, JUMP], None, [0.09])
    states, steps = counted(snagged, start, times, 0.09)
    tight, _ = counted(snagged, start, times, 0.09, accuracy=1e-7)
    bouncing, bouncing_steps = counted(snagged, start, times, 0.09, accuracy=1e-6, holds=False)
    assert np.abs(states[20:38, 3]).max() < 1e-6 < 0.03 < JUMP - states[-1, 2]
    assert np.abs(tight - bouncing)[:, snagged.layout.q].max() < 2e-4
    assert np.abs(tight - bouncing)[:, snagged.layout.fibers].max() < 5e-5
    # The moment of release is sensitive. Bouncing at the default accuracy is as far off.
    assert np.abs(states - tight)[:, snagged.layout.q].max() < 1.5e-3
    assert steps < 400 < bouncing_steps / 100


def test_a_caught_joint_goes_the_same_way_step_by_step(snagged):
    start, u = br.initial_state(snagged, [0.3, JUMP], activations=[0.09]), np.full((2, 35, 1), 0.09)
    simulator = br.Simulator(snagged, batch=2)
    simulator.reset(start)
    stepped = np.stack([simulator.step(each) for each in u.swapaxes(0, 1)], axis=1)
    assert abs(stepped[0, -1, 3]) < 1e-6
    np.testing.assert_array_equal(stepped, br.simulate_batch(snagged, u, start)[:, 1:])


@pytest.mark.parametrize("duration", [1e-4, 2e-3])
def test_a_tap_knocks_a_caught_joint_free(snagged, duration):
    start = br.initial_state(snagged, [0.3, JUMP], None, [0.09])
    times, tap = [0, 0.3 + duration], br.Push(0.3, 0.3 + duration, (0, 0.1 / duration, 0))
    states = br.simulate(
        snagged, br.Table(times, ["BRA"], [[0.09]] * 2), initial=start, pushes=[tap]
    ).states.values
    # The same tap, at a tight accuracy, on a joint that is too fresh on the jump to be held.
    again = br.simulate(
        snagged,
        br.Table([0.3, times[1]], ["BRA"], [[0.09]] * 2),
        initial=states[-2],
        pushes=[tap],
        accuracy=1e-8,
    ).states.values
    assert abs(states[-2, 3]) < 1e-6 < 0.2 < states[-1, 3]
    assert states[-1, 3] == pytest.approx(again[-1, 3], rel=0.05)


def test_a_jump_is_crossed_on_a_clock_too_coarse_for_its_shortest_step(snagged):
    times, start = np.arange(13) / 128, br.initial_state(snagged, [0, 0.7], [0, 9], [0.1])
    early, _ = counted(snagged, start, times, 0.1, accuracy=1e-7)
    late, _ = counted(snagged, start, times + 2**31, 0.1, accuracy=1e-7)
    assert np.abs(late - early)[:, snagged.layout.q].max() < 3e-5


def test_an_undamped_stiff_spring_is_stepped_over(arm):
    spring = CoordinateSpring(name="s", coordinate="r_elbow_flex", stiffness=1e6)
    pendulum = replace(arm, forces=(spring,))
    times = np.linspace(0, 3, 301)
    states, steps = counted(pendulum, br.initial_state(pendulum, [0.5, 0]), times, 0.0)
    assert np.abs(states[:, 2]).max() < 1e-5 < 0.9 < np.ptp(states[:, 0])
    assert steps < 450
