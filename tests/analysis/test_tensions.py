from dataclasses import replace

import numpy as np
import pytest
from support import tolerances
from support.oracle import opensim

import brachia as br
from brachia.analysis.tensions import muscle_activations, muscle_forces
from brachia.model.muscles import DeGrooteFregly2016Muscle, Millard2012Muscle, Muscle


def recast(muscle, kind, **changes):
    shared = {name: getattr(muscle, name) for name in Muscle.__dataclass_fields__}
    return kind(**shared | changes)


def test_forces_and_activations_along_a_simulation_are_opensims(arm, tmp_path):
    first, second, third, fourth, *rest = arm.without_wraps().muscles
    muscles = (
        recast(first, Millard2012Muscle),
        recast(second, Millard2012Muscle, rigid_tendon=True),
        recast(third, Millard2012Muscle, rigid_tendon=True, instant_activation=True),
        recast(fourth, DeGrooteFregly2016Muscle),
        *rest,
    )
    model = replace(arm.without_wraps(), forces=muscles)
    levels = np.array([0.1, 0.2, 0.15, 0.4, 0.3, 0.5])
    excitations = br.Table([0.0, 0.2], model.control_names, [levels / 2, levels])
    states = br.simulate(model, excitations).states
    forces = muscle_forces(model, states, excitations).values[-1]
    activations = muscle_activations(model, states, excitations).values[-1]

    model.save(tmp_path / "model.osim")
    theirs = opensim.Model(str(tmp_path / "model.osim"))
    state = theirs.initSystem()
    for name, value in zip(states.names, states.values[-1], strict=True):
        theirs.setStateVariableValue(state, name, value)
    theirs.realizeVelocity(state)
    theirs.setControls(state, opensim.Vector(levels.tolist()))
    theirs.realizeDynamics(state)
    for muscle, force, activation in zip(theirs.getMuscles(), forces, activations, strict=True):
        margin = tolerances.MUSCLE * muscle.getMaxIsometricForce()
        assert force == pytest.approx(muscle.getTendonForce(state), abs=margin)
        assert activation == pytest.approx(muscle.getActivation(state))
    assert forces.min() > 1
