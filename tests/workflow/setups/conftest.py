import pytest
from support.setups import element, write_xml

import brachia as br


@pytest.fixture
def lab(tmp_path):
    """A folder with the built-in arm, a synthetic recording, and tasks that track both joints."""
    folder, recording = tmp_path / "my lab", br.synthetic_recording(size=1.1, speed=2, noise=0)
    folder.mkdir()
    arm = br.load_model("arm")
    arm.save(folder / "arm.osim")
    recording.static.write(folder / "static.trc")
    br.synthetic_recording(speed=2).markers.write(folder / "reach.trc")
    recording.motion.write(folder / "reach.mot")
    tasks = [
        element("CMC_Joint", q, coordinate=q, active="true false false")
        for q in arm.coordinate_names
    ]
    write_xml(folder / "tasks.xml", "CMC_TaskSet", objects=tasks)
    return folder
