import pytest
from support.browser import chromium

import brachia as br
from brachia.workflow.synthetic import synthetic_recording


@pytest.fixture(scope="module")
def browser():
    with chromium() as opened:
        yield opened


@pytest.fixture(scope="session")
def recording():
    return synthetic_recording()


@pytest.fixture(scope="session")
def trial(recording):
    return br.run_trial("arm", recording.markers)
