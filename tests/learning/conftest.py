from pathlib import Path

import numpy as np
import pytest

import brachia as br

FILES = Path(__file__).with_name("files")


@pytest.fixture(scope="session")
def stored():
    """The folder of earlier files of the built-in arms, which must keep opening."""
    return FILES


@pytest.fixture(scope="session")
def net():
    return br.load_surrogate(FILES / "surrogate-1.npz")


@pytest.fixture(scope="session")
def gentle(arm):
    """Controls and initial states of eight movements that stay well within the ranges."""
    rng = np.random.default_rng(5)
    u = rng.uniform(0.02, 0.12, (8, 3, 6)).repeat(10, 1)
    return u, br.initial_state(arm, rng.uniform([-0.3, 1.0], [0.3, 1.6], (8, 2)))
