import gc
import tracemalloc

import numpy as np
import pytest

import brachia as br
from brachia.analysis.motions import motion
from brachia.workflow.summary import to_json


def test_the_whole_job_in_memory():
    recorded = br.synthetic_recording(size=1.05, speed=0.8, noise=0)
    result = br.run_trial(br.load_model("arm"), recorded.markers, static=recorded.static)
    assert not result.problems
    assert result.scaling.factors["r_humerus"] == pytest.approx((1.05,) * 3)
    np.testing.assert_allclose(result.kinematics.motion.values, recorded.motion.values, atol=1e-4)
    np.testing.assert_array_equal(result.replay.states.values, result.tracking.states.values)


def test_a_trial_is_smoothed_once(monkeypatch):
    calls, smooth = [], motion._smooth_motion
    monkeypatch.setattr(motion, "_smooth_motion", lambda *given: calls.append(1) or smooth(*given))
    br.run_trial("arm", br.synthetic_recording().markers)
    assert len(calls) == 1


def test_problems_are_warned_of():
    with pytest.warns(br.ResultWarning, match="too weak"):
        result = br.run_trial("arm", br.synthetic_recording().markers, hand_mass=20)
    assert result.problems


@pytest.mark.parametrize(
    ("settings", "cause"),
    [
        ({"lowpas": 3}, "choose from: lowpass"),
        ({"mass": "70 kg"}, "mass must be a number"),
        ({"place": "no"}, "true or false"),
        ({"side": "both"}, "one of right, left"),
        ({"lock": "r_elbow"}, "a list"),
        ({"strength": {"BRA": "half"}}, "each name a number"),
        ({"static": 3}, "a file's name"),
    ],
)
def test_settings_are_checked(settings, cause):
    with pytest.raises(br.InputError, match=cause):
        br.run_trial("arm", "unread.trc", **settings)


def test_memory_does_not_grow_from_trial_to_trial():
    recorded = br.synthetic_recording()

    def held_after(trials):
        for _ in range(trials):
            br.run_trial("arm", recorded.markers)
        gc.collect()
        return tracemalloc.get_traced_memory()[0]

    held_after(1)
    tracemalloc.start()
    try:
        # Python itself now and then enlarges a table, but a leak shows in every round.
        growth = np.diff([held_after(5) for _ in range(4)]).min()
    finally:
        tracemalloc.stop()
    assert growth < recorded.markers.positions.nbytes


def test_json_has_no_nan():
    assert to_json({"a": np.array([np.nan, np.inf, 1])}).split() == (
        ["{", '"a":', "[", "null,", "null,", "1.0", "]", "}"]
    )
