"""OpenSim's tools, run from a loaded model and an input file to result files in a folder."""

from contextlib import chdir
from math import inf
from pathlib import Path

import brachia as br
from support.oracle import opensim


def load(path):
    model = opensim.Model(str(path))
    model.initSystem()
    return model


def inverse_kinematics(model, trial, folder, accuracy=1e-5, tasks=None):
    tool, output = opensim.InverseKinematicsTool(), Path(folder, "opensim_motion.mot")
    tool.setModel(model)
    if tasks is not None:
        tool.set_IKTaskSet(tasks)
    tool.setMarkerDataFileName(str(trial))
    tool.set_accuracy(accuracy)
    tool.setEndTime(inf)
    tool.setResultsDir(str(folder))
    tool.setOutputMotionFileName(str(output))
    tool.run()
    return output


def inverse_dynamics(model, motion, folder):
    tool, excluded = opensim.InverseDynamicsTool(), opensim.ArrayStr()
    excluded.append("Muscles")
    tool.setModel(model)
    tool.setExcludedForces(excluded)
    tool.setCoordinatesFileName(str(motion))
    tool.setLowpassCutoffFrequency(6.0)
    tool.setResultsDir(str(folder))
    tool.setOutputGenForceFileName("opensim_torques.sto")
    tool.run()
    return Path(folder, "opensim_torques.sto")


def static_optimization(model, motion, folder, start, end, convergence=1e-4):
    """The model keeps the analysis, so use it only once."""
    analysis, tool = opensim.StaticOptimization(), opensim.AnalyzeTool()
    analysis.setConvergenceCriterion(convergence)
    analysis.setMaxIterations(100 if convergence >= 1e-4 else 2000)
    model.addAnalysis(analysis)
    tool.setName("opensim")
    tool.setModel(model)
    tool.setCoordinatesFileName(str(motion))
    tool.setLowpassCutoffFrequency(6.0)
    tool.setInitialTime(start)
    tool.setFinalTime(end)
    tool.setResultsDir(str(folder))
    tool.loadStatesFromFile(model.initSystem())
    tool.run()
    return Path(folder, "opensim_StaticOptimization_activation.sto")


def computed_muscle_control(setup, motion, folder):
    with chdir(Path(setup).parent):
        tool = opensim.CMCTool(str(setup))
        tool.setDesiredKinematicsFileName(str(motion))
        tool.setResultsDir(str(folder))
        assert tool.run()
    return Path(folder, f"{tool.getName()}_states.sto")


def forward(model, controls, folder, start, end, accuracy=1e-5):
    """From the default state, with fibres in equilibrium. The model keeps the controller."""
    controller = opensim.PrescribedController()
    controller.set_controls_file(str(controls))
    controller.set_interpolation_method(1)
    model.addController(controller)
    state = model.initSystem()
    state.setTime(start)
    model.equilibrateMuscles(state)
    manager = opensim.Manager(model)
    manager.setIntegratorAccuracy(accuracy)
    manager.initialize(state)
    manager.integrate(end)
    opensim.STOFileAdapter.write(manager.getStatesTable(), str(Path(folder, "opensim_states.sto")))
    return Path(folder, "opensim_states.sto")


def result(path, like):
    """A tool's result, with the columns of the table `like` that it has, at that table's times."""
    table = br.read_table(path)
    return table.select(name for name in like.names if name in table).resample(like.time)
