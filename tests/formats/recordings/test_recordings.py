"""Real files read as OpenSim reads them, and OpenSim reads our files as they were meant."""

import numpy as np
import pytest
from support.data import data_file, data_files, tutorial
from support.oracle import opensim
from support.recordings import ramp_table, swinging_markers
from support.tolerances import EXACT, FILTERED_SIGNAL

import brachia as br
from brachia.signals.smoothing import smooth

# OpenSim's table readers refuse these, or never return.
BEYOND_OPENSIM = {
    "opensim-core/Scale/init100.trc": (120, 22),
    "pyomeca/markers.trc": (93, 51),
    "trc-data-reader/test_file_03.trc": (466, 46),
    "trc-data-reader/test_file_05.trc": (4, 8),
    "imusim-qualisys-tsv/swing_3D.tsv": (904, 14),
    "pyomeca/inverse_dyn.sto": (92, 25),
    "pyomeca/inverse_kin.mot": (88, 25),
    "shoulder/ExperimentalData/EMG/abd01.exp": (10910, 14),
    "shoulder/Results/CMC_analysis/shrug21/ThoracoscapularShoulderCMC_controls.sto": (3552, 43),
}
UNREADABLE = {
    "btkdata/TRCSamples/10002-20130626160334-Unnamed.trc": "names no markers",
    "shoulder/ExperimentalData/EMG/shrug01.exp": "no header that names the columns",
}


def shared_with_opensim(*patterns):
    names = (name for pattern in patterns for name in data_files(pattern))
    return [name for name in names if name not in BEYOND_OPENSIM | UNREADABLE]


def read(path):
    return (br.read_markers if path.suffix in (".trc", ".tsv") else br.read_table)(path)


def assert_same_markers(path):
    markers, table = br.read_markers(path), opensim.TimeSeriesTableVec3(str(path))
    flat = table.flatten()
    metres = {"mm": 1e-3, "m": 1}[table.getTableMetaDataAsString("Units").strip()]
    assert markers.names == tuple(name.strip() for name in table.getColumnLabels())
    assert np.array_equal(markers.time, table.getIndependentColumn())
    expected = flat.getMatrix().to_numpy().reshape(markers.positions.shape) * metres
    np.testing.assert_array_equal(markers.positions, expected)


def assert_same_table(path):
    ours, table = br.read_table(path), opensim.TimeSeriesTable(str(path))
    assert len(ours.names) == table.getNumColumns()
    assert np.array_equal(ours.time, table.getIndependentColumn())
    np.testing.assert_array_equal(ours.values, table.getMatrix().to_numpy())


@pytest.mark.parametrize("name", shared_with_opensim("**/*.trc"))
def test_real_markers(name):
    assert_same_markers(data_file(name))


@pytest.mark.parametrize("name", shared_with_opensim("**/*.mot", "**/*.sto"))
def test_real_tables(name):
    assert_same_table(data_file(name))


@pytest.mark.parametrize("name", data_files("**/*controls.xml"))
def test_real_controls(name):
    table, controls = read(data_file(name)), opensim.ControlSet(str(data_file(name)))
    times = np.random.default_rng(0).uniform(table.time[0], table.time[-1], 200)
    table = table.resample(np.sort(times))
    for place, column in enumerate(table.values.T):
        expected = [controls.get(place).getControlValue(time) for time in table.time]
        assert column == pytest.approx(expected, abs=EXACT)


@pytest.mark.parametrize("name", BEYOND_OPENSIM)
def test_real_files_that_opensim_cannot_read(name):
    recording = read(data_file(name))
    assert (len(recording), len(recording.names)) == BEYOND_OPENSIM[name]


@pytest.mark.parametrize("name", UNREADABLE)
def test_real_files_that_lack_names(name):
    with pytest.raises(br.InputError, match=UNREADABLE[name]):
        read(data_file(name))


def test_both_of_opensims_readers_open_our_trc(tmp_path):
    markers, path = swinging_markers().renamed({"m1": "left wrist"}), tmp_path / "a.trc"
    markers.positions[3, 2] = np.nan
    markers.write(path)
    assert_same_markers(path)
    old_reader = opensim.MarkerData(str(path))
    assert (old_reader.getNumFrames(), old_reader.getDataRate()) == (50, 100)
    assert old_reader.getMarkerIndex("m2") == 2
    assert old_reader.getFrame(7).getMarker(2).to_numpy() == pytest.approx(markers["m2"][7])


@pytest.mark.parametrize("suffix", [".mot", ".sto"])
def test_both_of_opensims_readers_open_our_tables(suffix, tmp_path):
    path = tmp_path / f"a{suffix}"
    ramp_table(rate=3e6, in_degrees=False, angles={"elbow"}).write(path)
    assert_same_table(path)
    old_reader = opensim.Storage(str(path))
    assert old_reader.isInDegrees() is (suffix == ".mot")
    assert (old_reader.getSize(), old_reader.getStateIndex("slide")) == (11, 1)


def test_smoothing_matches_opensims_filter_and_splines():
    path = tutorial("arm26_InverseKinematics.mot")
    motion, storage = br.read_table(path), opensim.Storage(str(path))
    storage.pad(storage.getSize() // 2)
    storage.lowpassIIR(6.0)
    splines = opensim.GCVSplineSet(5, storage)
    times = motion.between(0.1, 0.9).time
    for order, found in enumerate(smooth(motion.time, motion.values, 6).motion(times)):
        expected = [[splines.evaluate(c, order, t) for c in range(2)] for t in times]
        assert found == pytest.approx(np.array(expected), abs=FILTERED_SIGNAL * np.abs(found).max())


def test_the_origin_of_a_centred_recording_may_change_its_label_for_a_while(tmp_path):
    positions = np.tile([[0, 0, 0], [0.05, 0.02, 0], [0.1, -0.3, 0.2]], (30, 1, 1))
    positions[10:20, :2] = positions[10:20, 1::-1]
    br.Markers(np.arange(30) / 100, ["a", "b", "c"], positions).write(tmp_path / "centred.trc")
    assert np.array_equal(br.read_markers(tmp_path / "centred.trc").positions, positions)
