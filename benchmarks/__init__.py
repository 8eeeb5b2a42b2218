"""Brachia and its peers, side by side. They drive OpenSim through the tests' support code."""

import os
import sys
from pathlib import Path

# Pinned to one core, the threads of a matrix product would wait for each other for milliseconds.
os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))
