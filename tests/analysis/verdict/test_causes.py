from dataclasses import replace

import numpy as np
import pytest
from support.movements import flexion
from support.pendulums import muscled, pendulum, pose, resisted

import brachia as br
from brachia.analysis.motions.motion import motion_table
from brachia.model.forces import CoordinateActuator, CoordinateSpring

FLEXORS = ["BIClong", "BICshort", "BRA"]


def problems(model, motion, analysis=br.track):
    with pytest.warns(br.ResultWarning):
        return " ".join(analysis(model, motion, lowpass=6).problems)


@pytest.mark.parametrize("analysis", [br.track, br.static_optimization])
def test_weak_muscles(arm, analysis):
    said = problems(arm.with_strength(FLEXORS, 0.05), flexion(), analysis)
    assert "too weak at r_elbow_flex" in said
    assert "left arm" not in said


def test_a_costly_actuator_under_any_name_does_not_hide_weak_muscles(arm):
    helper = CoordinateActuator(name="elbow_actuator", coordinate="r_elbow_flex", optimal_force=1.0)
    helped = arm.with_forces([helper])
    assert "too weak at r_elbow_flex" in problems(helped.with_strength(FLEXORS, 0.03), flexion())
    assert not br.track(helped, flexion(shoulder=0)).problems


def test_a_tight_muscle(arm):
    said = problems(arm.with_tendon_length("TRIlong", change=-0.06), flexion())
    assert "Passive force overcomes the muscles at r_elbow_flex" in said
    assert "It comes from TRIlong (" in said
    assert "too weak" not in said


def test_a_stiff_spring(arm):
    spring = CoordinateSpring(name="brace", coordinate="r_elbow_flex", stiffness=100.0)
    assert "It comes from brace (" in problems(arm.with_forces([spring]), flexion())


def test_no_muscle_for_the_direction(arm):
    extensors = replace(arm, forces=tuple(m for m in arm.muscles if m.name not in FLEXORS))
    said = problems(extensors, flexion(shoulder=0), br.static_optimization)
    assert "No muscle acts in the direction needed at r_elbow_flex" in said


def test_a_pose_outside_the_range(arm):
    motion = flexion()
    behind = br.Table(motion.time, motion.names, motion.values - [2.2, 0])
    said = problems(arm.with_hand_mass(5), behind, br.static_optimization)
    assert "passes the range of r_shoulder_elev" in said
    assert "left arm" in said


@pytest.mark.parametrize("analysis", [br.track, br.static_optimization])
def test_a_stuck_marker(arm, analysis):
    motion = flexion()
    values = motion.values.copy()
    values[35:60] = values[35]
    said = problems(arm, br.Table(motion.time, motion.names, values), analysis)
    assert "implausible acceleration" in said
    assert "too weak" not in said


def test_gimbal_lock():
    model, time = muscled(resisted(pendulum("undone"))), np.linspace(0, 0.5, 51)
    motion = motion_table(model, time, pose(model, 15 * time, 0.05, 0.0))
    assert "Gimbal lock leaves the muscles no leverage" in problems(model, motion)


def test_a_jerk_of_one_joint_that_loads_another(arm):
    markers = br.synthetic_recording(seed=5).markers
    positions = markers.positions.copy()
    positions[41:70, 2] = positions[41, 2]
    run = br.run_trial(arm, replace(markers, positions=positions), repair=False, lowpass=6)
    assert "r_elbow_flex accelerates" in run.problems[0]


def test_noise_that_a_high_cutoff_lets_in(arm):
    run = br.run_trial(arm, br.synthetic_recording(seed=5).markers, lowpass=30)
    assert run.problems[0].startswith("Noise in the motion")
