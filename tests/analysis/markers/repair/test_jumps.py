"""Markers that leave their paths gradually, and jump back. All faults are synthetic."""

from dataclasses import replace

import numpy as np
import pytest
from support.data import data_file
from support.faults import CLUSTERED, REAL_MODEL, clustered_reach, faults, torque_error
from support.ik import ARM, out_and_back

import brachia as br

WRIST = ARM.marker_names[2]


def frames_of(markers, start, duration):
    return np.flatnonzero((markers.time >= start) & (markers.time < start + duration))


def stuck(markers, name, start, duration):
    """On a reflection, which has noise of its own and so never repeats a position."""
    positions, frames = markers.positions.copy(), frames_of(markers, start, duration)
    place = markers[name][frames[0] - 1]
    noisy = np.random.default_rng(1).normal(place, 2e-4, (len(frames), 3))
    positions[frames, markers.names.index(name)] = noisy
    return replace(markers, positions=positions)


def drifted(markers, name, start, duration, offset):
    positions, frames = markers.positions.copy(), frames_of(markers, start, duration)
    shares = np.arange(1, len(frames) + 1) / len(frames)
    positions[frames, markers.names.index(name)] += np.outer(shares, offset)
    return replace(markers, positions=positions)


@pytest.mark.parametrize("rate", [60, 100, 250])
@pytest.mark.parametrize(("start", "duration"), [(0.6, 0.08), (0.45, 0.3), (1.3, 0.5)])
def test_a_marker_that_sticks_with_noise_is_mended(rate, start, duration):
    clean = clustered_reach(rate)
    fit = br.inverse_kinematics(CLUSTERED, stuck(clean, WRIST, start, duration))
    assert {name for _, name in faults(fit)} == {WRIST}
    assert torque_error(CLUSTERED, fit, clean) < 0.1


@pytest.mark.parametrize("rate", [60, 100, 250])
@pytest.mark.parametrize(("start", "duration"), [(0.1, 0.2), (0.5, 0.3), (0.9, 0.6)])
def test_so_is_one_that_drifts_and_snaps_back(rate, start, duration):
    clean = clustered_reach(rate)
    fit = br.inverse_kinematics(CLUSTERED, drifted(clean, WRIST, start, duration, (0.04, 0.03, 0)))
    assert ("drifted", WRIST) in faults(fit)
    assert torque_error(CLUSTERED, fit, clean) < 0.1


def test_the_only_marker_of_a_body_leaves_its_angle_undetermined_while_it_sticks():
    fit = br.inverse_kinematics(ARM, stuck(out_and_back(noise=2e-4), WRIST, 0.6, 0.3))
    assert faults(fit) == {("stuck", WRIST)}
    assert (fit.repairs[0].start, fit.repairs[0].end) == pytest.approx((0.6, 0.89), abs=0.011)
    assert np.isnan(fit.motion["r_elbow_flex"][60:90]).all()


def test_a_real_marker_that_sticks_is_mended():
    model = br.load_model(data_file(REAL_MODEL))
    clean = br.read_markers(data_file("shoulder/ExperimentalData/Markers/ABD01.trc"))
    fit = br.inverse_kinematics(model, stuck(clean, "EpL", 4, 0.08))
    assert {name for _, name in faults(fit)} == {"EpL"}
    assert torque_error(model, fit, clean) < 0.1
