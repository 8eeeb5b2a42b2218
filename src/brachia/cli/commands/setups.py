"""OpenSim's set-up files: ``setup``."""

from pathlib import Path
from typing import Annotated

from cyclopts import Parameter

from brachia.cli import Outcome
from brachia.cli.words import outcome
from brachia.errors import InputError


def setup(
    xml: Annotated[Path, Parameter(help="A Scale, IK, ID, Analyze, CMC or Forward set-up file.")],
    /,
    *,
    output: Annotated[
        Path | None,
        Parameter(alias="-o", metavar="DIR", help="Write here, and not where the file says."),
    ] = None,
    changes: Annotated[
        list[str] | None,
        Parameter(
            name="--set",
            metavar="NAME=VALUE",
            help="Change one of its settings, such as model_file=arm.osim. May be repeated.",
        ),
    ] = None,
) -> Outcome:
    """Do what an OpenSim set-up file asks, and write the files that it names."""
    from brachia.workflow.setups import run_setup

    if malformed := [text for text in changes or () if "=" not in text]:
        raise InputError(f"--set takes NAME=VALUE, not {malformed[0]!r}")
    return outcome(run_setup(xml, output, dict(text.split("=", 1) for text in changes or ())))
