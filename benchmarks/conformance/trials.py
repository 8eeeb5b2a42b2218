"""The real recordings: inverse kinematics against OpenSim's, and tracking of the shoulder."""

import warnings
from dataclasses import replace

import numpy as np
from support.data import DATA
from support.dynamics import Twin
from support.ik import opensim_motion
from support.trials import weighted_error

import brachia as br
from brachia.formats.osim import read_ik_tasks
from brachia.formats.osim.sources import read_object


def fit(model_name, trial, setup, folder):
    """At their worst: the excess of weighted error, the loops' gap (m), and a step (°)."""
    model, markers = br.load_model(DATA / model_name), br.read_markers(DATA / trial)
    tasks = read_ik_tasks(read_object(DATA / setup).find("IKTaskSet"))
    theirs, markers = opensim_motion(DATA / model_name, markers, tasks, folder)
    as_opensim = {"smooth_poles": False, "repair": False}
    ours = br.inverse_kinematics(model, markers, tasks=tasks, **as_opensim).motion.values
    our_error, their_error = (weighted_error(model, q, markers, tasks) for q in (ours, theirs))
    angles = ours[:, [each.is_angle for each in model.coordinates]]
    return {
        "excess": (our_error / their_error - 1).max(),
        "gap": _widest_gap(replace(model, forces=()), DATA / model_name, ours),
        "step": np.degrees(np.abs(np.diff(angles, axis=0)).max()),
    }


def _widest_gap(skeleton, file, poses):
    """As OpenSim measures it."""
    twin, widest = Twin(skeleton, file), 0.0
    for q in poses if skeleton.constraints else ():
        twin.enter(np.column_stack([q, np.zeros_like(q)]).ravel())
        widest = max(widest, np.linalg.norm(twin.state.getQErr().to_numpy()))
    return widest


def track(trial, setup, folder):
    """From a shoulder trial's markers to files of excitations, and their replay."""
    load = "2kgWeight" if trial[-6] == "2" else "noWeight"
    model = br.load_model(DATA / f"shoulder/Models/for_CMC/TSM_subject_CMC_{load}.osim")
    tasks = read_ik_tasks(read_object(DATA / setup).find("IKTaskSet"))
    motion = br.inverse_kinematics(model, br.read_markers(DATA / trial), tasks=tasks).motion
    with warnings.catch_warnings(action="ignore", category=br.ResultWarning):
        drive = br.track(model, motion)
    drive.excitations.write(folder / "excitations.sto")
    drive.states.write(folder / "states.sto")
    excitations, states = (br.read_table(folder / f"{n}.sto") for n in ("excitations", "states"))
    replay = br.simulate(model, excitations, initial=states).states
    return {
        "error": np.degrees(np.sqrt(np.mean(drive.errors.values**2, axis=0)).max()),
        "replay": np.abs(replay.values - states.values).max(),
        "reserve": max(each.rms / each.limit for each in drive.reserves.values()),
    }
