"""The options of ``brachia optimize``. Where the default is None, the library's own holds."""

from collections.abc import Mapping, Sequence
from pathlib import Path

from brachia.workflow.options import Options, option
from brachia.workflow.settings import Settings


def _timed(texts: list[str]) -> dict[str, str]:
    return {str(float(time)): place for time, place in (text.split(":", 1) for text in texts)}


def _weighted(texts: list[str]) -> dict[str, float]:
    pairs = (text.partition("=") for text in texts)
    return {name: float(weight) if is_given else 1.0 for name, is_given, weight in pairs}


class Movement(Options, title="Movement"):
    origin: str | None = option(
        None, "The start. Default: the model's own pose.", "PLACE", flag="--from", parse=str
    )
    goal: str | None = option(None, "Where the arm comes to rest.", "PLACE", flag="--to", parse=str)
    via: Mapping[str, str] = option({}, "A waypoint.", "SECONDS:PLACE", parse=_timed)
    joints: bool = option(False, "Lists of numbers are poses, in degrees.")
    duration: float | None = option(None, "Until it arrives (s). Default: 0.6.")
    hold: float | None = option(
        None, "The rest after that (s). Default: 0.1 for costs of smoothness and variance; else 0."
    )
    initial: Path | None = option(None, "States whose first row is the start, in place of --from.")
    motion: Path | None = option(None, "Joint angles to follow, in place of a reach.")


class Objective(Options, title="Cost"):
    cost: Mapping[str, float] = option(
        {},
        "effort (the default), excitation-rate, hand-jerk, torque-change, joint-load or "
        "endpoint-variance.",
        "NAME[=WEIGHT]",
        parse=_weighted,
    )
    load_joints: Sequence[str] = option(
        (), "A joint whose load counts. Default: all that move.", "JOINT", flag="--load-joint"
    )
    dt: float | None = option(
        None, "The longest that an excitation is held (s). Default: 0.02, or less if brief."
    )
    max_iterations: int | None = option(None, "Default: 150.")


class OptimizeSettings(Movement, Objective, Settings):
    pass
