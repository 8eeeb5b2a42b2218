"""What OpenSim's task files ask of inverse kinematics and of scaling."""

from dataclasses import dataclass
from typing import Literal


@dataclass(frozen=True)
class MarkerTask:
    name: str
    weight: float


@dataclass(frozen=True)
class CoordinateTask:
    name: str
    weight: float
    value: float | Literal["default", "file"]
    """What to keep near: a number (rad or m), the model's default, or a coordinates file."""


Pair = tuple[str, str]


@dataclass(frozen=True)
class Measurement:
    """The mean, over pairs of markers, of the subject's distance over the model's."""

    name: str
    pairs: tuple[Pair, ...]
    bodies: tuple[tuple[str, str], ...]
    """Each body that it scales, with the axes, such as ``("humerus", "xyz")``."""
