"""A moving model: a surface for each body, lines for its muscles, and its markers."""

from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

import numpy as np

from brachia.analysis.drawing.mannequin import Surface, find_trunk, stand_ins
from brachia.analysis.motions.motion import motion_table
from brachia.analysis.path_routes import path_lines
from brachia.arrays import Floats, Ints
from brachia.engine.queries.poses import marker_positions, poses_by_body
from brachia.formats.osim.bones import Bones, read_bones
from brachia.model import Model
from brachia.signals.table import Table

_ARC_VERTICES = 5


class Frames(NamedTuple):
    """In metres, in the ground's axes."""

    poses: dict[str, Floats]
    """[frame, 3, 4] for the ground and each body, as `body_poses` gives them."""
    markers: Floats  # [frame, marker, 3]
    muscles: dict[str, Floats]
    """[frame, vertex, 3]. A muscle whose length is a formula has no line."""


@dataclass(frozen=True)
class Animation:
    model: Model
    motion: Table
    bones: Bones
    surfaces: list[Surface]
    """The bones, and stand-ins for the bodies that have none."""
    right: Floats
    """The direction of the subject's right side at the start."""

    def at(self, rows: Ints) -> Frames:
        """A long motion has too many points to hold, so they are found for chosen `rows` of it."""
        model, q, time = self.model, self.motion.values[rows], self.motion.time[rows]
        lines = path_lines(model, q, time, arc_vertices=_ARC_VERTICES)
        muscles = {name: lines[name] for name in model.muscle_names if name in lines}
        return Frames(poses_by_body(model, q, time), marker_positions(model, q, time), muscles)


def animation(model: Model, states: Table, geometry: Path | None = None) -> Animation:
    """Along the `states` of a simulation. `geometry` is a folder of the model's meshes."""
    motion = motion_table(model, states.time, states.values[:, model.layout.q])
    poses = poses_by_body(model, motion.values[0], motion.time[0])
    bones, trunk = read_bones(model, geometry), find_trunk(model, poses)
    surfaces = [Surface(body, mesh, is_skin=False) for body, mesh in bones.meshes.items()]
    surfaces += [each for each in stand_ins(model, trunk) if each.body not in bones.meshes]
    right = poses[trunk.body][:, :3] @ trunk.axes[:, 2] if trunk else np.eye(3)[2]
    return Animation(model, motion, bones, surfaces, right)
