"""OpenSim's model files, and the files that hold sets of markers, forces, loads and tasks."""

from brachia.formats.osim.files import load_model, save_model, with_force_set, with_marker_set
from brachia.formats.osim.loads import with_external_loads
from brachia.formats.osim.setups.tasks import read_ik_tasks, read_measurements, read_scale_factors

__all__ = [
    "load_model",
    "read_ik_tasks",
    "read_measurements",
    "read_scale_factors",
    "save_model",
    "with_external_loads",
    "with_force_set",
    "with_marker_set",
]
