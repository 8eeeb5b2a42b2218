from dataclasses import replace

import numpy as np
import pytest
from support.movements import flexion

import brachia as br
from brachia.analysis.motions.turns import unwrap

TIME = np.arange(50) / 100


def unwrapped(arm, shoulder, time=TIME):
    q = np.radians(np.column_stack([shoulder, np.full(len(time), 30.0)]))
    notes = unwrap(arm, time, q)
    return np.degrees(q[:, 0]), notes


@pytest.mark.parametrize("ends", [(-30, -10), (-20, 40), (40, -20), (170, 190), (-1e-3, 1e-3)])
@pytest.mark.parametrize("seam", [0, -180])
def test_an_angle_comes_back_whether_or_not_it_crosses_the_seam(arm, ends, seam):
    true = np.linspace(*ends, len(TIME))
    written = (true - seam) % 360 + seam
    found, notes = unwrapped(arm, written)
    assert found == pytest.approx(true)
    assert bool(notes) == (not np.allclose(written, true))


def test_each_side_of_a_hole_finds_its_own_turn(arm):
    true = np.where(TIME < 0.25, -20.0, 20.0)
    assert unwrapped(arm, true % 360, TIME + (true > 0))[0] == pytest.approx(true)


@pytest.mark.parametrize("ends", [(190, 215), (0, 700)])
def test_an_angle_that_is_merely_out_of_range_stays(arm, ends):
    assert unwrapped(arm, np.linspace(*ends, len(TIME)))[1] == ()


def test_geometry_and_a_first_pose_are_turned_back_too(arm):
    motion = flexion()
    motion = replace(motion, values=motion.values - [0.6, 0])
    wrapped = replace(motion, values=motion.values % (2 * np.pi))
    assert "r_shoulder_elev" in br.muscle_geometry(arm, wrapped).notes[0]
    assert br.muscle_geometry(arm, replace(wrapped, repair=False)).notes == ()
    idle = br.Table([0, 0.01], arm.muscle_names, np.zeros((2, 6)))
    assert br.simulate(arm, idle, initial=wrapped).states.values[0, 0] == pytest.approx(-0.6)


def test_a_recorded_plan_passes_on_what_the_filter_found(arm):
    motion = flexion()
    values = motion.values - [0.1, 0]
    values[50:, 1] += 0.4  # a glitch
    plan = br.plans.recorded_plan(arm, replace(motion, values=values % (2 * np.pi)))
    with pytest.warns(br.ResultWarning):
        learned = br.learn(arm, plan, 1)
    assert "unwrapped: r_shoulder_elev" in " ".join(learned.notes)
    assert "leap or stand still at 0.5 s" in learned.problems[0]
