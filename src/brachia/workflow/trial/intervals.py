"""The parts of a trial whose motion the markers determine, and the gaps between them."""

from dataclasses import replace

import numpy as np

from brachia.analysis.id import inverse_dynamics
from brachia.analysis.ik import InverseKinematics
from brachia.analysis.motions.motion import Lowpass
from brachia.arrays import true_runs
from brachia.errors import AnalysisError, listed
from brachia.model import Model
from brachia.signals.table import Table

# Between gaps, less than this shows no acceleration worth the name.
_SHORTEST_INTERVAL = 0.2  # s
_FEWEST_FRAMES = 5


def known_intervals(fit: InverseKinematics) -> list[Table]:
    """The parts of the motion in which every coordinate is determined."""
    motion = fit.motion
    if not fit.undetermined:
        return [motion]
    known = np.asarray(np.isfinite(motion.values).all(axis=1))
    intervals = [
        replace(motion, time=motion.time[first:stop], values=motion.values[first:stop])
        for first, stop in zip(*true_runs(known), strict=True)
        if stop - first >= _FEWEST_FRAMES and np.ptp(motion.time[first:stop]) >= _SHORTEST_INTERVAL
    ]
    if not intervals:
        raise AnalysisError(
            f"{fit.markers.label} never shows the whole motion for {_SHORTEST_INTERVAL:g} s; "
            f"too few markers were seen to determine {'; '.join(map(str, fit.undetermined[:3]))}"
        )
    return intervals


def torques_within(model: Model, motion: Table, intervals: list[Table], lowpass: Lowpass) -> Table:
    values = np.full(motion.values.shape, np.nan)
    for interval in intervals:
        start, end = interval.time[[0, -1]]
        part = inverse_dynamics(model, motion, lowpass=lowpass, start=start, end=end).torques
        values[motion.time.searchsorted(part.time)] = part.values
    return replace(part, time=motion.time, values=values)


def gap_problems(fit: InverseKinematics, tracked: Table) -> list[str]:
    if not fit.undetermined:
        return []
    spans = listed(f"{run.start:g} to {run.end:g} s" for run in fit.undetermined)
    return [
        f"The markers do not determine the motion from {spans}, so those frames have no torques, "
        f"and only {tracked.time[0]:g} to {tracked.time[-1]:g} s was tracked. Choose a range "
        "without them (--start, --end)."
    ]
