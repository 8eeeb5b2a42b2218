"""``brachia recruitment``."""

from pathlib import Path
from typing import Annotated

from cyclopts import App, Parameter

from brachia.cli import Outcome
from brachia.cli.options import OutputFile
from brachia.cli.words import outcome

app = App(name="recruitment", help="Learn how one person shares load among muscles.")


@app.command(name="train")
def train(
    runs: Annotated[list[Path], Parameter(help="Folders of runs that had --emg and --mvc.")],
    /,
    *,
    output: OutputFile,
    model: Annotated[
        list[Path] | None,
        Parameter(metavar="FILE", help="A run's model, if it has been moved. May be repeated."),
    ] = None,
) -> Outcome:
    """Learn from runs with EMG. Give the file to run or track as --recruitment."""
    from brachia.workflow.learners.recruitment import run_recruitment_training

    return outcome(run_recruitment_training(runs, output, model or ()))
