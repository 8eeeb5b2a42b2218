"""The steps of ``brachia run``, scripted in OpenSim: ``python -m benchmarks.opensim_job DIR``."""

import sys

from support import tools
from support.data import tutorial

if __name__ == "__main__":
    folder, model = sys.argv[1], tools.load(tutorial("arm26.osim"))
    motion = tools.inverse_kinematics(model, tutorial("arm26_elbow_flex.trc"), folder)
    tools.inverse_dynamics(model, motion, folder)
    tools.computed_muscle_control(tutorial("arm26_Setup_ComputedMuscleControl.xml"), motion, folder)
