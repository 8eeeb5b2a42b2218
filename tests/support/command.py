"""Runs the command line as a user would."""

import io
import json
import os
import subprocess
import sys
from contextlib import redirect_stderr, redirect_stdout
from dataclasses import dataclass
from pathlib import Path

from brachia.cli import main

_SOURCE = Path(__file__).parents[2] / "src"


@dataclass
class Ran:
    status: int
    out: str
    err: str

    @property
    def json(self):
        def refuse(constant):
            raise AssertionError(f"{constant} is not JSON")

        return json.loads(self.out, parse_constant=refuse)


def brachia(*arguments):
    """In this process, which spares each test the start-up."""
    out, err = io.StringIO(), io.StringIO()
    with redirect_stdout(out), redirect_stderr(err):
        status = main([str(argument) for argument in arguments])
    return Ran(status, out.getvalue(), err.getvalue())


def start_brachia(*arguments, **environment):
    """In a process of its own."""
    return subprocess.Popen(
        [sys.executable, "-m", "brachia", *map(str, arguments)],
        env=os.environ | {"PYTHONPATH": str(_SOURCE)} | environment,
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        text=True,
    )
