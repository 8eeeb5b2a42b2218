"""Brachia and its peers, side by side. They drive OpenSim through the tests' support code."""

import sys
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))
