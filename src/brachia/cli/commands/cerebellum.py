"""``brachia learn`` and ``brachia stiffness``."""

from pathlib import Path
from typing import Annotated, Any

from cyclopts import Parameter

from brachia.cli import Outcome
from brachia.cli.options import ModelName, OutputFolder, takes
from brachia.cli.words import outcome
from brachia.workflow.learners.settings import (
    Controller,
    LearnSettings,
    Movement,
    Protocol,
    Springs,
    Stiffness,
    StiffnessSettings,
)
from brachia.workflow.settings import Angles, Changes, Filter, Hand, Report, TimeRange


@takes(Movement, Protocol, Controller, TimeRange, Filter, Angles, Changes, Springs, Report)
def learn(model: ModelName, /, *, output: OutputFolder, **given: Any) -> Outcome:
    """Train a cerebellar controller on reaches or a recording, with fields, loads and cursors.

    Writes trials.csv, trajectories.csv, controller.npz, motion.mot, virtual.mot, virtual_hand.sto,
    stiffness.csv, summary.json and report.html; with Hill muscles, excitations.sto and states.sto.
    """
    from brachia.workflow.learners.cerebellum import run_learning

    return outcome(run_learning(model, output, LearnSettings().updated(given)), output)


@takes(Stiffness, TimeRange, Angles, Changes, Hand, Report)
def stiffness(
    model: ModelName,
    states: Annotated[Path | None, Parameter(help="Of run, track, simulate or learn.")] = None,
    excitations: Annotated[Path | None, Parameter(help="Those that go with the states.")] = None,
    /,
    *,
    output: OutputFolder,
    **given: Any,
) -> Outcome:
    """The stiffness and damping at the hand, at a posture or along a movement.

    Writes stiffness.csv, summary.json, and report.html with the ellipses.
    """
    from brachia.workflow.learners.stiffness import run_stiffness

    settings = StiffnessSettings().updated(given)
    return outcome(run_stiffness(model, states, excitations, output, settings), output)
