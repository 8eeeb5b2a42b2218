"""``brachia reproduce``."""

from pathlib import Path
from typing import Annotated

from cyclopts import App, Parameter, validators

from brachia.cli import Outcome
from brachia.cli.options import OutputFolder
from brachia.cli.words import outcome

app = App(name="reproduce", help="Repeat the experiments of a paper.")


@app.command(name="shadmehr1990")
def shadmehr1990(
    *,
    output: OutputFolder,
    seeds: Annotated[
        int, Parameter(validator=validators.Number(gte=1, lte=1000), help="How many hash seeds.")
    ] = 11,
) -> Outcome:
    """Learning virtual equilibrium trajectories with a CMAC: Experiments 1 to 4."""
    from brachia.papers.shadmehr1990.experiments import write_reproduction

    summary = write_reproduction(output, seeds)
    lines = [f"{'RMS error (rad)':<18}{'paper':>8}{'median':>8}  range over {seeds} hash seeds"]
    for key, median in summary["rmse"].items():
        low, high = summary["rmse_range"][key]
        lines.append(f"{key:<18}{summary['paper'][key]:8.4f}{median:8.4f}  {low:.4f} to {high:.4f}")
    return Outcome(summary, [*lines, *outcome(summary, output).lines])


@app.command(name="adaptation")
def adaptation(
    *,
    output: OutputFolder,
    seed: Annotated[
        int, Parameter(validator=validators.Number(gte=0), help="Varies the noise and the hash.")
    ] = 0,
) -> Outcome:
    """Ten experiments on how people reach and adapt, with the human learner."""
    from brachia.papers.adaptation.experiments import write_reproduction

    summary = write_reproduction(output, seed)
    lines = [
        f"{name:<24}{'reproduced' if row['reproduced'] else 'not reproduced':<16}{row['finding']}"
        for name, row in summary["experiments"].items()
    ]
    return Outcome(summary, [*lines, *outcome(summary, output).lines])


@app.command(name="thomas2017")
def thomas2017(
    *,
    output: OutputFolder,
    data: Annotated[
        Path | None,
        Parameter(metavar="FOLDER", help="Recordings, laid out as for study. Default: synthetic."),
    ] = None,
    config: Annotated[
        Path | None,
        Parameter(metavar="FILE", help="Their settings. Default: the folder's own TOML file."),
    ] = None,
    trials: Annotated[
        str, Parameter(metavar="PATTERN", help="Take the trials whose name or condition fits.")
    ] = "*",
    model: Annotated[str, Parameter(help="An arm with a biceps, as an .osim file.")] = "arm",
    seed: Annotated[
        int, Parameter(validator=validators.Number(gte=0), help="Varies subjects and training.")
    ] = 0,
) -> Outcome:
    """A network from joint angles to biceps excitations, as published and on unseen subjects."""
    from brachia.papers.thomas2017.experiments import write_reproduction

    summary = write_reproduction(output, data, model, seed, config=config, pattern=trials)
    published = summary["readings"]["published"]
    errors = {
        f"As published, {part} (normalised)": published[f"{part}_rmse"]
        for part in ("training", "validation")
        if published[f"{part}_samples"]
    }
    errors |= {f"Held out, {name}": rmse for name, rmse in summary["held_out_rmse"].items()}
    lines = [f"{'RMS error':<38}" + "".join(f"{name:>10}" for name in summary["outputs"])]
    lines += [f"{name:<38}" + "".join(f"{x:10.3f}" for x in rmse) for name, rmse in errors.items()]
    return Outcome(summary, [*lines, *outcome(summary, output).lines])
