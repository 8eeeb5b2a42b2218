"""The command line: arguments in, one library call, result and progress out.

A command is a function, listed in `commands.COMMANDS`, that prints nothing and returns an
`Outcome`. Its docstring is its help. `main` gives every command ``--json``, progress bars,
one-line errors, an exit status and a prompt Ctrl-C.
"""

from brachia.cli.outcome import Outcome
from brachia.cli.running import main

__all__ = ["Outcome", "main"]
