"""Filters a gimbal's motion as a tilt and a spin, where its angles swing round a pole.

On a close pass the first and last angles turn by half a circle between two frames, though the body
moves smoothly. Filtered as angles, that would bend its path and take torques that it never had.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace
from math import pi
from typing import TYPE_CHECKING

import numpy as np

from brachia.analysis.motions.poles import followers, gimbal_columns, pole_distances
from brachia.arrays import Floats
from brachia.engine.multibody.gimbals import DAMPED_RADIUS, Gimbal
from brachia.engine.packing.cache import per_model
from brachia.engine.packing.gimbals import find_gimbals
from brachia.engine.packing.skeleton import SkeletonBuilder
from brachia.engine.solvers.qp import POLE_CLEARANCE
from brachia.model import Model
from brachia.signals.smoothing import Curves

if TYPE_CHECKING:
    from brachia.analysis.motions.smoothed import SmoothMotion

_SWING = 0.1  # rad of the first angle, from one frame to the next
_NEAR_POLE = 0.3  # rad
_REVERSAL = 0.05  # rad from the pole


@dataclass(frozen=True)
class Tilt:
    columns: list[int]
    """Of the gimbal's first, middle and last angles."""
    pole: float
    spin: float
    followers: dict[int, float]
    """The columns of the coordinates that are coupled to the first angle, and their slopes."""
    curves: Curves
    """Of the tilt's x and y, and of the spin."""
    headings: Floats
    """The first angle as it was given, at the `times` of the frames."""
    times: Floats
    reversal: str = ""
    """A note, if a singular gimbal swings right through its pole. The model then needs an impact,
    to turn the first angle and reverse whatever follows the middle one, which `apply` leaves out.
    """

    def apply(self, times: Floats, motion: Floats) -> None:
        """Put its angles into ``motion[time, order, coordinate]``, nearest to those given."""
        x, y, spin = np.transpose(self.curves.motion(times), (2, 0, 1))
        given = self.headings[
            np.interp(times, self.times, np.arange(len(self.times))).round().astype(int)
        ]
        z = (x + 1j * y) * np.exp(-1j * given)
        side = np.where(z[0].real < 0, -1.0, 1.0)
        turn = np.angle(side * z[0])
        clear = np.minimum(np.abs(z[0]) / _REVERSAL, 1.0) ** 4 if self.reversal else 1.0
        turn *= clear
        z *= np.exp(-1j * turn)
        radius = side * np.maximum(np.abs(z[0].real), POLE_CLEARANCE)
        # The derivatives of log z are those of the radius's logarithm and of the heading.
        rate, bend = (z[1].real + 1j * clear * z[1].imag) / radius, z[2] / radius
        heading = np.array([given + turn, rate.imag, (bend - rate**2).imag])
        middle = [self.pole + radius, radius * rate.real, radius * (bend.real + rate.imag**2)]
        for column, slope in self.followers.items():
            motion[..., column] += slope * (heading.T - motion[..., self.columns[0]])
        # The first angle is written last, since a gimbal with no third angle names it twice.
        motion[..., self.columns[1:]] = np.transpose([middle, spin - self.spin * heading])
        motion[..., self.columns[0]] = heading.T


def filtered_tilts(
    model: Model, times: Floats, q: Floats, filtered: Callable[[Floats], Curves]
) -> tuple[Tilt, ...]:
    """One for each gimbal that swings round a pole in ``q[frame, coordinate]``."""
    swings, tilts = np.abs(np.diff(q, axis=0)) > _SWING, []
    for gimbal in _open_gimbals(model) if swings.any() else ():
        columns = gimbal_columns(model, gimbal)
        heading, middle, last = q[:, columns].T
        distances = pole_distances(model, gimbal, q[1:])
        if not len(rows := 1 + np.flatnonzero(swings[:, columns[0]] & (distances < _NEAR_POLE))):
            continue
        is_through = np.abs(heading[rows] - heading[rows - 1]).max() > pi / 2
        reversal = ""
        if not gimbal.charted and (is_through or distances[rows - 1].min() < DAMPED_RADIUS):
            reversal = (
                f"{model.coordinate_names[columns[0]]} swings round its pole at "
                f"{times[rows[0]]:.3g} s, where the model is singular and no muscles can follow. "
                "Simulated loads within about 0.1 s of that are not reliable."
            )
        turns = round((middle[rows[0]] - gimbal.pole) / pi)
        pole, spin = gimbal.pole + pi * turns, gimbal.opposite_spin if turns % 2 else gimbal.spin
        z = (middle - pole) * np.exp(1j * heading)
        curves = filtered(np.column_stack([z.real, z.imag, np.unwrap(last + spin * heading)]))
        slopes = {i: np.polyfit(heading, q[:, i], 1)[0] for i in followers(model, columns[0])}
        tilts.append(Tilt(columns, pole, spin, slopes, curves, heading, times, reversal))
    return tuple(tilts)


def for_simulation(motion: "SmoothMotion") -> "SmoothMotion":
    """A simulation cannot leave out the impact of a reversal, so it follows the filtered angles."""
    tilts = tuple(tilt for tilt in motion.tilts if not tilt.reversal)
    notes = (tilt.reversal for tilt in motion.tilts if tilt.reversal)
    return replace(motion, tilts=tilts, notes=(*motion.notes, *notes))


@per_model
def _open_gimbals(model: Model) -> list[Gimbal]:
    """None in a model with closed loops, whose angles must be moved together to close them."""
    skeleton = SkeletonBuilder(model).finish()
    return [] if skeleton.loops else find_gimbals(model, skeleton)
