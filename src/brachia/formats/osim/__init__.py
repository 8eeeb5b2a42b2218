"""OpenSim's model files, and the files that hold parts of a model."""

from brachia.formats.osim.files import load_model, save_model

__all__ = ["load_model", "save_model"]
