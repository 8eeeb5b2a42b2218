"""The built-in arms."""

from collections.abc import Callable

from brachia.model.arms.arm26 import arm
from brachia.model.arms.two_links import DAMPING, STIFFNESS, horizontal, planar
from brachia.model.model import Model

__all__ = ["BUILT_IN", "DAMPING", "STIFFNESS", "arm", "horizontal", "planar"]

BUILT_IN: dict[str, Callable[[], Model]] = {"arm": arm, "horizontal": horizontal, "planar": planar}
