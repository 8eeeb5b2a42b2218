"""The whole job: ``run``, ``demo`` and ``study``."""

from pathlib import Path
from typing import Annotated

from cyclopts import Parameter, validators

import brachia as br
from brachia.cli import Outcome, options
from brachia.cli.options import ModelName, OutputFolder, Trial, chosen
from brachia.cli.words import told


def run(
    model: ModelName,
    trial: Trial,
    /,
    *,
    output: OutputFolder,
    time: options.TimeRange | None = None,
    lowpass: options.Filter | None = None,
    angles: options.Angles | None = None,
    recording: options.Recording | None = None,
    fit: options.Fit | None = None,
    static: options.Static | None = None,
    sizes: options.Sizes | None = None,
    effort: options.Effort | None = None,
    loads: options.Loads | None = None,
    changes: options.Changes | None = None,
    measures: options.Measures | None = None,
    emg: options.Emg | None = None,
) -> Outcome:
    """Scale, fit the markers, find the torques, track the motion and replay the excitations.

    Writes motion.mot, torques.sto, excitations.sto, states.sto, summary.json and report.html, and
    model.osim if the model was scaled or changed.
    """
    settings = chosen(time, lowpass, angles, recording, fit, static, sizes, effort, loads, changes)
    settings |= chosen(measures, emg)
    return told(br.run_trial(model, trial, output, **settings).summary, output)


def demo(
    *,
    output: OutputFolder = Path("brachia-demo"),
    seed: Annotated[
        int, Parameter(validator=validators.Number(gte=0), help="Varies the movement and noise.")
    ] = 0,
    page: options.Report | None = None,
) -> Outcome:
    """Run the whole job on a synthetic recording of the built-in arm.

    For its report, a cerebellar controller then learns the movement, and a surrogate predicts it.
    """
    from brachia.workflow.demo import run_demo

    return told(run_demo(output, seed, **chosen(page)).summary, output)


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
    time: options.TimeRange | None = None,
    lowpass: options.Filter | None = None,
    recording: options.Recording | None = None,
    fit: options.Fit | None = None,
    sizes: options.Sizes | None = None,
    effort: options.Effort | None = None,
    changes: options.Changes | None = None,
    measures: options.Measures | None = None,
) -> Outcome:
    """Scale each subject once, and run every trial. A second run redoes only what has changed.

    A subject's static trial is the file named static*. Writes SUBJECT/TRIAL/ as run does,
    summary.csv and report.html.
    """
    settings = chosen(time, lowpass, recording, fit, sizes, effort, changes, measures)
    result = br.run_study(
        model, folder, output, config=config, jobs=jobs, scheduler=scheduler, **settings
    )
    return told(result.summary, output)
