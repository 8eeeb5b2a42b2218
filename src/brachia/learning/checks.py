"""Whether a trained network is good enough, and what to try if not."""

from collections.abc import Mapping
from typing import TYPE_CHECKING

import numpy as np

from brachia.analysis.verdict.checks import Check

if TYPE_CHECKING:
    from brachia.learning.policy.controller import Reaches
    from brachia.learning.surrogate.scoring import Score
    from brachia.learning.surrogate.surrogate import Surrogate

_MEDIAN_LIMIT, _P95_LIMIT = 0.25, 1.0  # degrees
_FEW_JOINTS, _DISTANCE_LIMIT = 3, 5.0  # mm
_HAND_LIMIT, _MISS = 10.0, 50.0  # mm
_ADVICE = "Raise --budget, or --lock the coordinates that you do not need."

TEST_TITLES = {
    "random": "Random excitations",
    "reaches": "Tracked reaches",
    "recordings": "Your recordings",
    "focus": "The given movement",
}


def prediction_checks(surrogate: "Surrogate", scores: Mapping[str, "Score"]) -> list[Check]:
    """An arm of many joints is judged by where its points go, in movements that a person makes.

    Its open-loop motion is often unstable, and random excitations throw it against its limits.
    """
    has_few = len(surrogate.network.wiring.driving) <= _FEW_JOINTS
    return [(_angle_check if has_few else _distance_check)(*each) for each in scores.items()]


def _distance_check(kind: str, score: "Score") -> Check:
    median, p95 = 1e3 * np.percentile(score.distances, [50, 95])
    found = f"{median:.1f} mm at the median, {p95:.0f} mm at the 95th percentile"
    if kind == "random":
        return Check(TEST_TITLES[kind], None, found)
    passed = bool(median <= _DISTANCE_LIMIT and not score.lost)
    return Check(
        TEST_TITLES[kind], passed, found, f"at most {_DISTANCE_LIMIT:g} mm at the median", _ADVICE
    )


def _angle_check(kind: str, score: "Score") -> Check:
    median, p95 = np.degrees([score.median, score.p95])
    return Check(
        TEST_TITLES[kind],
        bool(median <= _MEDIAN_LIMIT and p95 <= _P95_LIMIT and not score.lost),
        f"{median:.2f}° at the median, {p95:.2f}° at the 95th percentile",
        f"at most {_MEDIAN_LIMIT:g}° and {_P95_LIMIT:g}°",
        _ADVICE,
    )


def reach_checks(reaches: "Reaches") -> list[Check]:
    misses = f"{np.sum(1e3 * reaches.errors > _MISS)} by over {_MISS:g} mm"
    return [_hand_check(reaches), Check("Misses", None, misses)]


def _hand_check(reaches: "Reaches") -> Check:
    median, p95 = 1e3 * np.percentile(reaches.errors, [50, 95])
    return Check(
        "Final hand error",
        bool(median <= _HAND_LIMIT and p95 <= 10 * _HAND_LIMIT),
        f"{median:.1f} mm at the median, {p95:.1f} mm at the 95th percentile",
        f"at most {_HAND_LIMIT:g} mm at the median, and ten times that at the 95th percentile",
        "Raise --budget. If it learned through a surrogate, try the engine.",
    )
