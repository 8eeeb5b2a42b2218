"""What the tests of marker repairs share."""

import numpy as np

import brachia as br
from support.ik import ARM, out_and_back, recorded, with_more_markers

CLUSTERED = with_more_markers(
    ARM, "r_ulna_radius_hand", a=(0.03, -0.1, 0.05), b=(-0.03, -0.12, 0.05), c=(0, -0.18, 0.07)
)
REAL_MODEL = "shoulder/Models/for_RMR_solver/TSM_subject_noWeight.osim"


def torque_error(model, fit, clean):
    found, wanted = (
        br.inverse_dynamics(model, each.motion).torques.values
        for each in (fit, br.inverse_kinematics(model, clean))
    )
    return np.abs(found - wanted).max() / np.abs(wanted).max()


def faults(fit):
    return {(each.fault, *each.markers) for each in fit.repairs}


def clustered_reach(rate, duration=0.8):
    q = br.inverse_kinematics(ARM, plain := out_and_back(rate, duration, noise=0)).motion.values
    return recorded(CLUSTERED, q, plain.time, noise=2e-4)
