import shutil
from dataclasses import replace

import numpy as np
import pytest
from support.data import data_file
from support.ik import ARM, REACH, TIME, hidden, opensim_motion, recorded, with_coordinates
from support.oracle import opensim
from support.tolerances import IK_ANGLE, IK_COST, PLACED_MARKER
from support.trials import CORE, TRIALS, weighted_error

import brachia as br
from brachia.analysis.motions.motion import motion_table
from brachia.engine.queries.poses import assembled, marker_positions
from brachia.formats.osim.setups.tasks import read_ik_tasks
from brachia.formats.osim.sources import read_object
from brachia.model.tasks import CoordinateTask, MarkerTask


@pytest.mark.parametrize(("model_name", "trial", "setup"), TRIALS, ids=[t[1][-11:] for t in TRIALS])
def test_real_trials_fit_as_well_as_in_opensim(model_name, trial, setup, tmp_path):
    """We fit every frame. OpenSim, which is slow, fits twenty from all over the trial."""
    model, markers = br.load_model(data_file(model_name)), br.read_markers(data_file(trial))
    tasks = read_ik_tasks(read_object(data_file(setup)).find("IKTaskSet"))
    fit = br.inverse_kinematics(model, markers, tasks=tasks, smooth_poles=False)
    ours, some = fit.motion.values, slice(None, None, len(markers) // 20)
    assert fit.placement is None
    assert np.abs(np.diff(ours, axis=0)).max() < np.radians(10)
    assert assembled(model, ours) == pytest.approx(ours, abs=1e-6)

    few = replace(markers, time=markers.time[some], positions=markers.positions[some])
    theirs, few = opensim_motion(data_file(model_name), few, tasks, tmp_path)
    our_error, their_error = (weighted_error(model, q, few, tasks) for q in (ours[some], theirs))
    assert (our_error <= their_error * (1 + IK_COST)).all()
    assert np.degrees(ours[some]) == pytest.approx(np.degrees(theirs), abs=IK_ANGLE)


@pytest.mark.parametrize("value", [0.4, "default", "file"])
def test_weights_tasks_limits_and_gaps_mean_what_they_do_in_opensim(value, tmp_path):
    model = with_coordinates(ARM, ["r_shoulder_elev"], clamped=True, range=(-0.1, 0.6))
    model.save(tmp_path / "arm.osim")
    tasks = [
        MarkerTask("r_humerus_epicondyle", 7.0),
        MarkerTask("r_radius_styloid", 2.0),
        CoordinateTask("r_elbow_flex", 0.003, value),
    ]
    table = motion_table(model, TIME, np.outer(TIME, (0, 2)))
    markers = hidden(recorded(ARM, REACH, noise=0.003), ["r_humerus_epicondyle"], slice(85, 88))
    theirs, markers = opensim_motion(tmp_path / "arm.osim", markers, tasks, tmp_path, table)
    fit = br.inverse_kinematics(model, markers, tasks=tasks, coordinates=table, place=False)
    ours, wanted = fit.motion.values, {"default": 0, "file": 2 * TIME}.get(value, value)

    def cost(q):
        squares = ((marker_positions(model, q) - markers.positions) ** 2).sum(axis=2)
        weights = (0, 7, 2) * ~np.isnan(squares)
        return np.nansum(weights * squares, 1) / weights.sum(1) + 0.003 * (q[:, 1] - wanted) ** 2

    assert (cost(ours) <= cost(theirs) * (1 + 1e-6)).all()
    inside = (ours[:, 0] > -0.099) & (ours[:, 0] < 0.599)  # on a limit, OpenSim stops short
    assert 20 < inside.sum() < 80
    assert np.degrees(ours[inside]) == pytest.approx(np.degrees(theirs[inside]), abs=IK_ANGLE)


def test_markers_are_placed_as_by_the_scale_tool(tmp_path, monkeypatch):
    folder = shutil.copytree(
        data_file(f"{CORE}/gait2354_pipeline"), tmp_path / "gait", copy_function=shutil.copyfile
    )
    folder.chmod(0o700)
    monkeypatch.chdir(folder)
    setup = "gait2354_Setup_Scale.xml"
    tool = opensim.ScaleTool(setup)
    tool.getModelScaler().setOutputModelFileName("scaled.osim")
    assert tool.run()
    tasks = read_ik_tasks(read_object(setup).find("MarkerPlacer/IKTaskSet"))
    static = br.read_markers("subject01_static.trc")
    scaled = br.load_model("scaled.osim")
    pose = br.place_markers(scaled, static, tasks=tasks, start=1, end=1.01).fit.motion.values[0]
    converged, _ = opensim_motion("scaled.osim", static.between(1, 1.02), tasks, folder)
    assert np.degrees(pose) == pytest.approx(np.degrees(converged[0]), abs=IK_ANGLE)

    # The Scale tool stops up to 0.6° short of that pose, so compare the markers in its own.
    pinned = [CoordinateTask(name, 1e6, "file") for name in scaled.coordinate_names]
    pose = br.read_table("subject01_static_output.mot")
    placed = br.place_markers(scaled, static, tasks=pinned, coordinates=pose, start=1, end=1.01)
    theirs = br.load_model("subject01_simbody.osim")
    assert placed.model.marker_names == theirs.marker_names
    locations = [[marker.location for marker in m.markers] for m in (placed.model, theirs)]
    assert np.array(locations[0]) == pytest.approx(np.array(locations[1]), abs=PLACED_MARKER)
    assert max(placed.moved.values()) > 0.02
