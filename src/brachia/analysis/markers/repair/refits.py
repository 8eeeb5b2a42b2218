"""Fits a recording again without the markers that its fit shows to stray, until none does."""

from dataclasses import replace

import numpy as np

from brachia.analysis.markers.fitting import Fitting, fit_recording
from brachia.analysis.markers.preparation import Recording
from brachia.analysis.markers.repair.doubts import doubts_on, unmended
from brachia.analysis.markers.repair.repairs import without_strays
from brachia.analysis.markers.repair.strays import LEAST_STRAY, find_strays
from brachia.analysis.markers.solver import Goals, Solver
from brachia.arrays import Bools
from brachia.model import Model
from brachia.signals.gaps import fill_errors, filled_frames

_MOST_REFITS = 4
_MOSTLY = 0.6


def fit_repaired(
    model: Model, recording: Recording, solver: Solver, goals: Goals, smooth: bool
) -> Fitting:
    """The last fit, with doubts on what could not be mended well enough."""
    fitting = fit_recording(model, recording, solver, goals, True, smooth)
    strays = _stray_frames(goals, solver, fitting)
    if strays is None and not recording.repairs and not recording.filled and goals.seen.all():
        return fitting
    trial = replace(fitting.markers, positions=goals.markers)
    mended = np.zeros(goals.seen.shape, bool)
    for _ in range(_MOST_REFITS):
        if strays is None or mended[strays].all():
            break
        mended |= strays
        trial, found, filled = without_strays(trial, strays)
        repairs = tuple(sorted([*recording.repairs, *found], key=lambda each: each.start))
        recording = replace(recording, repairs=repairs, filled=recording.filled + filled)
        goals = replace(goals, markers=trial.positions)
        fitting = fit_recording(model, recording, solver, goals, True, smooth)
        strays = _stray_frames(goals, solver, fitting)
    fills = fill_errors(trial, filled_frames(trial, recording.filled) & goals.seen)
    doubts = (*unmended(trial, strays), *doubts_on(model, solver, fitting, fills))
    return replace(fitting, doubts=doubts)


def _stray_frames(goals: Goals, solver: Solver, fitting: Fitting) -> Bools | None:
    """[frame, marker]: where the fit of `goals` shows a marker to stray. None if it nowhere does.

    Frames with no pose are passed over, and so are those of a gap that was not bridged. Where a
    joint is stopped by its limit, the residuals say nothing of the markers. What strays within a
    gap that was filled is the filling, whose errors are judged by themselves.
    """
    path, time = fitting.path, goals.time
    if not np.fmax.reduce(path.distances, axis=None) > LEAST_STRAY or len(time) < 2:
        return None
    points, residuals, links = goals.markers, path.misses, solver.links
    frames, markers = np.arange(len(time)), np.arange(len(links))
    if not (seen := fitting.goals.seen).all():
        markers = np.flatnonzero(seen.any(axis=0))
        is_known = ~np.isnan(path.distances[:, markers]).any(axis=1)
        frames = np.flatnonzero(is_known & ~path.undetermined.any(axis=1))
        points, residuals = (each[frames[:, None], markers] for each in (points, residuals))
    is_followed = np.isin(markers, fitting.trunk.columns) if fitting.trunk else markers < 0
    step = float(np.ptp(time)) / (len(time) - 1)
    strays = np.zeros(seen.shape, bool)
    is_filled = filled_frames(fitting.markers, fitting.recording.filled)
    for stray in find_strays(step, points, residuals, links[markers], is_followed):
        own = frames[stray.frames]
        if is_filled[own].any(axis=1).mean() > _MOSTLY:
            continue
        if stray.by_distance or not solver.at_limit(path.q[own]).any():
            strays[own, markers[stray.marker]] = True
    return strays & seen if (strays & seen).any() else None
