from dataclasses import replace

import numpy as np
import pytest
from support.data import data_file
from support.specimen import specimen

import brachia as br
from brachia.engine.queries.poses import assembled, default_pose, marker_positions
from brachia.model import DistanceConstraint
from brachia.model.changes.scaling import resized
from brachia.model.frames import Frame, Offset
from brachia.model.model import Unsupported
from brachia.model.paths import Cylinder, GeometryPath, PathPoint, PathWrap, WrapObject
from brachia.model.tasks import Measurement

ARM = br.load_model("arm")
SHOULDER, ELBOW, WRIST = ARM.marker_names
HUMERUS, FOREARM = "r_humerus", "r_ulna_radius_hand"


def standing(model, size, frames=5):
    """A synthetic static trial of a subject who is `size` times the model."""
    positions = size * marker_positions(model, assembled(model, default_pose(model)))
    return br.Markers(np.arange(frames) / 100, model.marker_names, [positions] * frames)


def test_pairs_are_derived_and_reported():
    result = br.scale(ARM, standing(ARM, 1.1))
    assert result.measurements == (
        Measurement(HUMERUS, ((SHOULDER, ELBOW),), ((HUMERUS, "xyz"), ("base", "xyz"))),
        Measurement(FOREARM, ((ELBOW, WRIST),), ((FOREARM, "xyz"),)),
    )
    np.testing.assert_allclose(list(result.factors.values()), 1.1)
    assert result.model.bodies[1].mass == pytest.approx(ARM.bodies[1].mass * 1.1**3)
    for old, new in zip(ARM.muscles, result.model.muscles, strict=True):
        assert new.tendon_slack_length == pytest.approx(1.1 * old.tendon_slack_length)
    assert result.notes == ()


@pytest.mark.parametrize(
    "file", ["ID/ThoracoscapularShoulderModel.osim", "ID/subject01.osim", "CMC/arm26.osim"]
)
def test_derived_pairs_scale_the_whole_of_a_real_model(file):
    model = br.load_model(data_file(f"opensim-core/{file}"))
    result = br.scale(model, standing(model, 0.9))
    np.testing.assert_allclose(list(result.factors.values()), 0.9)
    assert len(result.measurements) > len(model.bodies) / 3
    assert result.jumps == ()


def test_a_gap_changes_nothing():
    trial = standing(ARM, 1.1)
    trial.positions[0, 0] = trial.positions[2:, 1] = np.nan
    np.testing.assert_allclose(list(br.scale(ARM, trial).factors.values()), 1.1)


def test_a_marker_that_is_never_seen_is_named():
    trial = standing(ARM, 1.1)
    trial.positions[:, 2] = np.nan
    result = br.scale(ARM, trial, pairs={HUMERUS: [(SHOULDER, ELBOW)], FOREARM: [(ELBOW, WRIST)]})
    assert result.factors[FOREARM] == (1, 1, 1)
    assert f"{ELBOW} and {WRIST} are never seen together" in result.notes[0]


def test_only_the_time_range_counts_with_its_last_frame():
    trial = standing(ARM, 1.0)
    trial.positions[:] *= np.array([3.0, 1.0, 1.1, 1.5, 3.0])[:, None, None]
    for start, end in ((0.01, 0.03), (0.015, 0.025)):
        assert br.scale(ARM, trial, start=start, end=end).factors[HUMERUS][0] == pytest.approx(1.2)


def test_names_match_across_case_and_prefix():
    trial = standing(ARM, 1.1).renamed({SHOULDER: "Ann:R_ACROMION", ELBOW: "RELB"})
    assert len(br.scale(ARM, trial, rename={"RELB": ELBOW}).measurements) == 2


def test_millimetres_labelled_as_metres_are_caught():
    with pytest.raises(br.InputError, match=r"1100 times the model's size.*--units mm"):
        br.scale(ARM, standing(ARM, 1100))
    result = br.scale(ARM, replace(standing(ARM, 1100), units=None))
    assert result.factors[HUMERUS][0] == pytest.approx(1.1)
    assert "it is mm" in result.notes[0]


def test_manual_factors_override_measured_ones_unless_first():
    trial, factors = standing(ARM, 1.1), {HUMERUS: (1.0, 1.2, 1.0)}
    assert br.scale(ARM, trial, factors=factors).factors[HUMERUS] == (1.0, 1.2, 1.0)
    first = br.scale(ARM, trial, factors=factors, factors_first=True)
    assert first.factors[HUMERUS] == pytest.approx((1.1,) * 3)


def test_a_jump_that_scaling_makes_is_named():
    """A point that clears a cylinder, until a shorter forearm carries it inside."""
    points = (
        PathPoint("origin", Frame(HUMERUS), (-0.01, -0.1, 0.0)),
        PathPoint("insertion", Frame(FOREARM), (0.0, -0.04, 0.0)),
    )
    obstacle = WrapObject(
        "pulley", Frame(HUMERUS), Offset((0.0061, -0.28, 0.0)), Cylinder(0.025, 0.2), "-x"
    )
    muscle = replace(ARM.muscles[1], path=GeometryPath(points, (PathWrap("pulley"),)))
    model = replace(ARM, forces=(muscle,), wrap_objects=(obstacle,))
    assert br.scale(model, factors={FOREARM: 1.1}).jumps == ()
    result = br.scale(model, factors={FOREARM: 0.6})
    assert [(jump.muscle, jump.coordinate) for jump in result.jumps] == [("TRIlat", "r_elbow_flex")]
    assert "the length of TRIlat jump" in result.notes[0]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({}, "needs a static trial"),
        ({"factors": {"humerus": 1.1}}, "no body 'humerus'; choose from: r_humerus"),
        ({"factors": {HUMERUS: (1, 0, 1)}}, "positive scale factors"),
        ({"mass": -3}, "positive number of kg"),
        ({"markers": standing(ARM, 1), "pairs": {HUMERUS: [("a", ELBOW)]}}, "no marker 'a'"),
        ({"markers": standing(ARM, 1), "pairs": {HUMERUS: (SHOULDER, ELBOW)}}, "list of pairs"),
        ({"markers": standing(ARM, 1).select([ELBOW])}, "lacks the model's markers r_acromion"),
        ({"markers": standing(ARM, 0.001)}, "0.001 times the model's size.*--units"),
    ],
)
def test_bad_input_names_its_cause(arguments, message):
    with pytest.raises(br.InputError, match=message):
        br.scale(ARM, **arguments)


def test_what_cannot_be_scaled_is_refused():
    with pytest.raises(br.InputError, match="lengths of cable are functions fitted"):
        br.scale(specimen(), factors={"Ball": 1.1})
    with pytest.raises(br.InputError, match="glide couples the slide Slider_0"):
        resized(specimen(), {"Pin": (1.0, 1.1, 1.0)})


def test_a_force_with_no_size_is_no_obstacle_and_a_disabled_muscle_is_scaled():
    contact = Unsupported("floor", "HuntCrossleyForce", frozenset({"passive forces"}))
    model = replace(ARM, forces=ARM.forces[1:], disabled=ARM.forces[:1], unsupported=(contact,))
    (triceps,) = br.scale(model, standing(ARM, 1.1)).model.disabled
    assert triceps.optimal_fiber_length == pytest.approx(1.1 * 0.134)


def test_a_closed_loop_that_is_scaled_evenly_stays_closed_in_the_same_pose():
    model = br.load_model("arm")
    frames, pose = (Frame(HUMERUS), Frame(FOREARM)), [0.0, 1.0]
    points = ((0.0, -0.1, 0.02), (0.01, -0.1, 0.0))
    rod = replace(model, constraints=(DistanceConstraint("rod", frames, points, 0.25),))
    halves = dict.fromkeys((body.name for body in model.bodies), 0.5)
    scaled, kept = (br.scale(rod, factors=halves, scale_constraints=on) for on in (True, False))
    assert kept.model.constraints == rod.constraints
    assert assembled(scaled.model, pose) == pytest.approx(assembled(rod, pose), abs=1e-6)
