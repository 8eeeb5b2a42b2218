"""A motion as smooth curves."""

from dataclasses import dataclass

import numpy as np

from brachia.analysis.motions.tilts import Tilt
from brachia.arrays import Floats
from brachia.signals.smoothing import Curves


@dataclass(frozen=True)
class SmoothMotion:
    times: Floats
    """Of the table's rows in the range asked for."""
    curves: Curves
    """One for each of the model's coordinates."""
    lowpass: float | None = None
    """The cut-off that was used, in Hz."""
    notes: tuple[str, ...] = ()
    tilts: tuple[Tilt, ...] = ()
    problems: tuple[str, ...] = ()
    """Where the frames do not tell the accelerations."""

    def at(self, times: Floats) -> Floats:
        """Values, rates and accelerations: [time, order, coordinate]."""
        motion = np.stack(self.curves.motion(times), axis=1)
        for tilt in self.tilts:
            tilt.apply(times, motion)
        return motion
