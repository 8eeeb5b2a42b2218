"""``brachia optimize``."""

from typing import Any

from brachia.cli import Outcome
from brachia.cli.options import ModelName, OutputFolder, takes
from brachia.cli.words import outcome
from brachia.workflow.optimal.settings import Movement, Objective, OptimizeSettings
from brachia.workflow.settings import (
    Angles,
    Changes,
    Effort,
    Filter,
    Hand,
    Loads,
    Meshes,
    Report,
    TimeRange,
)


@takes(Movement, Objective, TimeRange, Filter, Angles, Effort, Loads, Hand, Changes, Report, Meshes)
def optimize(model: ModelName, /, *, output: OutputFolder, **given: Any) -> Outcome:
    """Find the excitations that make a reach, or follow a motion, at the least cost.

    A place is the hand's position in metres, X,Y or X,Y,Z; or some coordinates in degrees,
    NAME=VALUE,NAME=VALUE; or with --joints a number for each free coordinate.

    Writes excitations.sto, states.sto, feedback.npz, summary.json and report.html.
    """
    from brachia.workflow.optimal.job import run_optimize

    return outcome(run_optimize(model, output, OptimizeSettings().updated(given)), output)
