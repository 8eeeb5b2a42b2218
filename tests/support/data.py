"""Real models and recordings, which are read in place and are not part of the project."""

import os
from pathlib import Path

import pytest

DATA = Path(os.environ.get("BRACHIA_DATA", Path(__file__).parents[3] / "shared" / "data"))


def data_file(name):
    """The path of a real file. The calling test is skipped where it is absent."""
    path = DATA / name
    if not path.exists():
        pytest.skip(f"needs the real file {name}; set BRACHIA_DATA to the folder that holds it")
    return path


def data_files(pattern):
    """Names of the real files that match, for parametrising. Without the data, one that skips."""
    return sorted(path.relative_to(DATA).as_posix() for path in DATA.glob(pattern)) or [pattern]


def tutorial(name):
    return data_file(f"arm26-tutorial/{name}")
