"""Frames and points fixed to bodies. Lengths are in metres and angles in radians."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from math import cos, sin

import numpy as np

from brachia.arrays import Floats

Vec3 = tuple[float, float, float]

GROUND = "ground"
ORIGIN: Vec3 = (0.0, 0.0, 0.0)


@dataclass(frozen=True)
class Offset:
    """A fixed displacement from a parent frame. `orientation` is body-fixed x-y-z angles."""

    translation: Vec3 = ORIGIN
    orientation: Vec3 = ORIGIN
    path: str = field(default="", compare=False)
    """Where the model file keeps this frame; empty if it has no element of its own."""

    def transform(self) -> Floats:
        """The 4 × 4 matrix that takes points in this frame to its parent."""
        cx, cy, cz = map(cos, self.orientation)
        sx, sy, sz = map(sin, self.orientation)
        x, y, z = self.translation
        return np.array(
            [
                [cy * cz, -cy * sz, sy, x],
                [cx * sz + sx * sy * cz, cx * cz - sx * sy * sz, -sx * cy, y],
                [sx * sz - cx * sy * cz, sx * cz + cx * sy * sz, cx * cy, z],
                [0.0, 0.0, 0.0, 1.0],
            ]
        )


@dataclass(frozen=True)
class Frame:
    """A frame fixed to a body, or to the ground, by a chain of offsets that starts at the body."""

    body: str = GROUND
    offsets: tuple[Offset, ...] = ()

    def transform(self) -> Floats:
        """The 4 × 4 matrix that takes points in this frame to its body's."""
        transform = np.eye(4)
        for offset in self.offsets:
            transform = transform @ offset.transform()
        return transform


@dataclass(frozen=True)
class Marker:
    name: str
    frame: Frame
    location: Vec3
    fixed: bool = False
    """Whether marker placement must leave it where it is."""

    def on_body(self) -> "Marker":
        """The same point, given in its body's own frame."""
        location = self.frame.transform() @ (*self.location, 1.0)
        return Marker(self.name, Frame(self.frame.body), vec3(location[:3]), self.fixed)


def vec3(values: Iterable[float]) -> Vec3:
    x, y, z = map(float, values)
    return x, y, z
