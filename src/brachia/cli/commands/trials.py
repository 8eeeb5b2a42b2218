"""The whole job: ``run``, ``demo`` and ``study``."""

from pathlib import Path
from typing import Annotated, Any

from cyclopts import Parameter, validators

import brachia as br
from brachia.cli import Outcome
from brachia.cli.options import ModelName, OutputFolder, Trial, takes
from brachia.cli.words import outcome
from brachia.workflow.settings import Layout, Report, Settings


@takes(Settings)
def run(model: ModelName, trial: Trial, /, *, output: OutputFolder, **given: Any) -> Outcome:
    """Scale, fit the markers, find the torques, track the motion and replay the excitations.

    Writes motion.mot, isb_angles.mot, torques.sto, excitations.sto, states.sto, reactions.sto,
    summary.json and report.html, and model.osim if the model was scaled or changed.
    """
    return outcome(br.run_trial(model, trial, output, **given).summary, output)


@takes(Report)
def demo(
    *,
    output: OutputFolder = Path("brachia-demo"),
    seed: Annotated[
        int, Parameter(validator=validators.Number(gte=0), help="Varies the movement and noise.")
    ] = 0,
    **given: Any,
) -> Outcome:
    """Run the whole job on a synthetic recording of the built-in arm.

    For its report, a cerebellar controller then learns the movement, and a surrogate predicts it.
    """
    from brachia.workflow.demo import run_demo

    return outcome(run_demo(output, seed, **given).summary, output)


@takes(Layout, Settings)
def study(
    model: ModelName,
    folder: Annotated[Path, Parameter(help="A folder with a folder for each subject.")],
    /,
    *,
    output: OutputFolder,
    config: Annotated[
        Path | None, Parameter(metavar="FILE", help="TOML settings. Default: FOLDER/study.toml.")
    ] = None,
    jobs: Annotated[int | None, Parameter(help="How many processes. Default: one a core.")] = None,
    scheduler: Annotated[
        str | None, Parameter(metavar="ADDRESS", help="Run on the cluster of this Dask scheduler.")
    ] = None,
    **given: Any,
) -> Outcome:
    """Scale each subject once, and run every trial. A second run redoes only what has changed.

    A subject's static trial is the file named static*, or like --static. Writes SUBJECT/TRIAL/ as
    run does, summary.csv, measures.csv, curves.csv, group_curves.csv and report.html.
    """
    result = br.run_study(
        model, folder, output, config=config, jobs=jobs, scheduler=scheduler, **given
    )
    return outcome(result.summary, output)
