import pytest

import brachia as br


@pytest.fixture(scope="session")
def recorded():
    return br.synthetic_recording()


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch, recorded):
    """The working folder, with a synthetic trial.trc and its true motion.mot."""
    monkeypatch.chdir(tmp_path)
    recorded.markers.write("trial.trc")
    recorded.motion.write("motion.mot")
    return tmp_path
