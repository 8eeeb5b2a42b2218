import numpy as np
import pytest
from support.compare import differences, physical
from support.data import tutorial

import brachia as br


def test_the_arm_is_arm26():
    arm, arm26 = br.load_model("arm"), br.load_model(tutorial("arm26.osim"))
    assert differences(physical(arm), physical(arm26)) == []
    assert "CC BY 3.0" in arm.credits


def test_the_planar_arm_obeys_the_textbook_equations(tmp_path):
    from support.oracle import opensim

    q, u, control = np.array([0.3, 1.1]), np.array([0.5, -0.7]), np.array([0.4, 0.9])
    coupling = 1.1 * 0.25 * 0.15
    shared = 0.1 + coupling * np.cos(q[1])
    mass = [[0.065 + 1.1 * 0.25**2 + 2 * shared - 0.1, shared], [shared, 0.1]]
    bias = coupling * np.sin(q[1]) * np.array([-u[1] * (2 * u[0] + u[1]), u[0] ** 2])
    torque = 40 * (control - q) - (2 + 0.08) * u

    br.load_model("planar").save(tmp_path / "planar.osim")
    model = opensim.Model(str(tmp_path / "planar.osim"))
    state = model.initSystem()
    state.setQ(opensim.Vector(q))
    state.setU(opensim.Vector(u))
    model.realizeVelocity(state)
    model.setControls(state, opensim.Vector(control))
    model.realizeAcceleration(state)
    assert state.getUDot().to_numpy() == pytest.approx(np.linalg.solve(mass, torque - bias))
