"""OpenSim, as the live reference. Importing this skips the test module where it is missing."""

import pytest

opensim = pytest.importorskip("opensim", reason="needs OpenSim (pip install opensim)")
opensim.Logger.removeFileSink()
opensim.Logger.setLevelString("Off")
