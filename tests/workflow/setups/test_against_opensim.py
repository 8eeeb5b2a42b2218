"""The same set-up files, run by both programs."""

from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from lxml import etree
from support import tolerances
from support.data import data_file
from support.movements import wandering
from support.muscles import ELASTIC, RIGID
from support.oracle import opensim
from support.setups import both, element, gait_errors, writable_copy, write_xml

import brachia as br
from brachia.formats.osim import read_scale_factors
from brachia.formats.osim.setups.rules import MEMBERS, RULES

SHOULDER = "shoulder/Models/for_CMC/TSM_subject_CMC_2kgWeight.osim"


@pytest.mark.parametrize("tag", RULES | MEMBERS)
def test_every_setting_that_opensim_has_is_decided(tag):
    opensim.OpenSimObject.setSerializeAllDefaults(True)
    try:
        text = opensim.OpenSimObject.newInstanceOfType(tag).dump()
    finally:
        opensim.OpenSimObject.setSerializeAllDefaults(False)
    root = etree.fromstring(text, etree.XMLParser(remove_comments=True, recover=True))
    assert {each.tag for each in root} - {"components", "groups"} <= set(
        (RULES | MEMBERS)[tag].names
    )


def real(name, tmp_path):
    return writable_copy(data_file(name).parent, tmp_path / "theirs") / Path(name).name


def assert_near_in_peaks(pair, tolerance, axis=None):
    ours, theirs = pair
    peaks = np.abs(theirs).max(axis=axis)
    assert (np.abs(ours - theirs).max(axis=axis) <= tolerance * peaks + 1e-6).all()


def test_the_gait_pipeline(tmp_path):
    factors, angles, torques = gait_errors(tmp_path)
    assert factors < tolerances.SCALING
    assert angles < tolerances.IK_ANGLE
    assert torques < tolerances.SETUP_TORQUE
    assert opensim.Model(str(tmp_path / "subject01_simbody.osim")).getMarkerSet().getSize() > 30
    applied = (each / "subject01_scaleSet_applied.xml" for each in (tmp_path, tmp_path / "theirs"))
    ours, theirs = map(read_scale_factors, applied)
    assert ours.keys() == theirs.keys()


@pytest.mark.parametrize(
    ("name", "span"),
    [
        ("arm26-tutorial/arm26_Setup_InverseKinematics.xml", "0 1"),
        ("opensim-core/IK/setup_ik_abdbonepin.xml", "5 5.3"),
    ],
)
def test_inverse_kinematics(name, span, tmp_path):
    changes = {"accuracy": 1e-9, "time_range": span, "report_marker_locations": "true"}
    for file, pair in both(real(name, tmp_path), tmp_path, **changes).items():
        assert np.ptp(pair, axis=0).max() < (tolerances.IK_ANGLE if ".mot" in file else 1e-5)


@pytest.mark.parametrize(
    "name",
    [
        "arm26-tutorial/arm26_Setup_InverseDynamics.xml",
        "opensim-core/ID/subject01_Setup_InverseDynamics.xml",
        "opensim-core/ID/ThorascapularShoulderModel_ID_static.xml",
    ],
)
def test_inverse_dynamics(name, tmp_path):
    (pair,) = both(real(name, tmp_path), tmp_path).values()
    assert_near_in_peaks(pair, tolerances.SETUP_TORQUE, axis=0)


@pytest.mark.parametrize(
    "name",
    [
        "arm26-tutorial/arm26_Setup_StaticOptimization.xml",
        "opensim-core/Analyze/arm26_bounds_Setup_StaticOptimization.xml",
    ],
)
def test_static_optimization(name, tmp_path):
    activations, forces = both(real(name, tmp_path), tmp_path).values()
    assert np.ptp(activations, axis=0).max() < tolerances.SETUP_ACTIVATION
    assert_near_in_peaks(forces, tolerances.SETUP_ACTIVATION)


def test_cmc_writes_the_same_files(tmp_path):
    setup = real("arm26-tutorial/arm26_Setup_ComputedMuscleControl.xml", tmp_path)
    pairs = both(setup, tmp_path, initial_time=0.4, final_time=0.46)
    assert np.ptp(pairs["arm26_Kinematics_q.sto"], axis=0).max() < 0.3
    assert opensim.ControlSet(str(tmp_path / "arm26_controls.xml")).getSize() == 8


def test_the_shoulder_cmc_file_once_it_is_told_where_its_inputs_are(tmp_path):
    setup = data_file("shoulder/Results/CMC_analysis/CMC_setup_shrug21.xml")
    changes = {
        "model_file": data_file(SHOULDER),
        "desired_kinematics_file": data_file("shoulder/Results/IK_solutions/SHRUG21.mot"),
        "task_set_file": setup.with_name("CMC_Tracking_Tasks.xml"),
    }
    summary = br.run_setup(setup, tmp_path, changes)
    name = "ThoracoscapularShoulderCMC_controls.sto"
    ours, published = (br.read_table(x / name) for x in (tmp_path, setup.with_name("shrug21")))
    assert set(published.names) <= set(ours.names)
    assert summary["tracking_error"]["rms_deg"] < 1


def mixed_arm():
    """Without wraps, with each kind of muscle whose fibres OpenSim reports."""
    arm = br.load_model("arm").without_wraps()
    kinds = ELASTIC["thelen"], ELASTIC["millard"], RIGID["millard"]
    kept = ("name", "path", "optimal_fiber_length", "tendon_slack_length", "pennation_angle")
    muscles = (
        replace(kind, max_isometric_force=200.0, **{key: getattr(muscle, key) for key in kept})
        for muscle, kind in zip(arm.muscles, kinds * 2, strict=True)
    )
    return replace(arm, forces=tuple(muscles))


@pytest.mark.parametrize("equilibrium", ["true", "false"])
def test_forward_and_then_muscle_analysis_of_its_states(lab, tmp_path, equilibrium):
    mixed_arm().save(lab / "arm.osim")
    replace(wandering(mixed_arm(), 0, most=0.2), in_degrees=False).write(lab / "drive.sto")
    shared = {
        "model_file": "arm.osim",
        "final_time": 0.2,
        "solve_for_equilibrium_for_auxiliary_states": equilibrium,
    }
    forward = write_xml(
        lab / "forward.xml",
        "ForwardTool",
        ControllerSet=[element("ControlSetController", "drive", controls_file="drive.sto")],
        AnalysisSet=[element(tag, tag) for tag in ("Kinematics", "Actuation")],
        integrator_error_tolerance=1e-8,
        maximum_integrator_step_size=5e-4,
        **shared,
    )
    pairs = both(forward, tmp_path)
    assert np.ptp(pairs["job_Kinematics_q.sto"], axis=0).max() < tolerances.SETUP_SIMULATION
    for name in ("controls", "Actuation_force", "Kinematics_u"):
        assert_near_in_peaks(pairs[f"job_{name}.sto"], tolerances.MUSCLE_ANALYSIS)

    wanted = [element("MuscleAnalysis", "MuscleAnalysis", step_interval=10)]
    analyze = write_xml(
        lab / "a.xml", "AnalyzeTool", states_file="job_states.sto", AnalysisSet=wanted, **shared
    )
    pairs = both(analyze, tmp_path)
    assert len(pairs) == 22
    for pair in pairs.values():
        assert_near_in_peaks(pair, tolerances.MUSCLE_ANALYSIS)
