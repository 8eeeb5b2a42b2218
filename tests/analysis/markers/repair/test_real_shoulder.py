"""Synthetic faults in a real shoulder's recordings."""

from dataclasses import replace

import numpy as np
import pytest
from support.data import data_file
from support.faults import REAL_MODEL, torque_error
from support.ik import hidden

import brachia as br


@pytest.fixture(scope="module")
def model():
    return br.load_model(data_file(REAL_MODEL))


def trial(name):
    return br.read_markers(data_file(f"shoulder/ExperimentalData/Markers/{name}.trc"))


def with_elbow_exchanged(markers, frames):
    positions, pair = markers.positions.copy(), [*map(markers.names.index, ("EpL", "centelbow"))]
    positions[frames, pair] = positions[frames, pair[::-1]]
    return replace(markers, positions=positions)


def test_labels_across_the_elbow_are_put_back_though_most_frames_have_them_wrong(model):
    fit = br.inverse_kinematics(model, with_elbow_exchanged(trial("SHRUG21"), slice(130, None)))
    assert [(each.fault, each.start) for each in fit.repairs] == [("exchanged", 1.3)]


def test_and_are_named_if_all_frames_have(model):
    with pytest.raises(br.InputError, match="EpL and centelbow exchanged"):
        br.inverse_kinematics(model, with_elbow_exchanged(trial("SHRUG21"), slice(None)))


@pytest.mark.parametrize(("name", "first"), [("FLX21", 182), ("FLX01", 230), ("ABD21", 548)])
def test_a_short_gap_is_filled_from_the_markers_beside_it(model, name, first):
    clean = trial(name)
    fit = br.inverse_kinematics(model, hidden(clean, ["EpL"], slice(first, first + 9)))
    assert (fit.repairs, fit.problems, fit.undetermined) == ((), (), ())
    assert torque_error(model, fit, clean) < 0.02


@pytest.mark.parametrize("name", ["ABD01", "FLX22", "SHRUG02"])
def test_noise_does_not_make_the_jolts_of_a_body_faults(model, name):
    clean = trial(name)
    noisy = np.random.default_rng(0).normal(clean.positions, 5e-4)
    assert br.inverse_kinematics(model, replace(clean, positions=noisy)).repairs == ()


def test_a_lasting_step_that_changes_the_torques_is_a_problem(model):
    markers = trial("FLX01")
    positions = markers.positions.copy()
    positions[100:, markers.names.index("gu")] += (0.012, -0.012, 0.01)
    with pytest.warns(br.ResultWarning, match="step aside and stay there.*gu at 1 s"):
        fit = br.inverse_kinematics(model, replace(markers, positions=positions))
    assert fit.repairs[0].offset == pytest.approx(0.02, abs=0.002)
