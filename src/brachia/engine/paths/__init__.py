"""The lengths of muscle paths, and their slopes. docs/wrapping.md gives the method."""

from brachia.engine.paths.layout import PathGeometry, Paths
from brachia.engine.paths.lengths import measure_paths

__all__ = ["PathGeometry", "Paths", "measure_paths"]
