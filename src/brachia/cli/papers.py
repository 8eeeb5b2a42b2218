"""``brachia reproduce``."""

from typing import Annotated

from cyclopts import App, Parameter, validators

from brachia.cli import Outcome
from brachia.cli.options import OutputFolder
from brachia.cli.words import told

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
    from brachia.papers.shadmehr1990 import write_reproduction

    summary = write_reproduction(output, seeds)
    lines = [f"{'RMS error (rad)':<18}{'paper':>8}{'median':>8}  range over {seeds} hash seeds"]
    for key, median in summary["rmse"].items():
        low, high = summary["rmse_range"][key]
        lines.append(f"{key:<18}{summary['paper'][key]:8.4f}{median:8.4f}  {low:.4f} to {high:.4f}")
    return Outcome(summary, [*lines, *told(summary, output).lines])
