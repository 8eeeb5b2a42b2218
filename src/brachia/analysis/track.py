"""Tracking: the least-effort excitations that make a simulation follow a motion."""

from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property, partial
from math import ceil

import numpy as np

from brachia import progress
from brachia.analysis.motions.motion import (
    DEFAULT_LOWPASS,
    Lowpass,
    constrained_motion,
    motion_table,
    smooth_motion,
)
from brachia.analysis.motions.poles import pose_errors
from brachia.analysis.motions.root import with_root_of, with_root_steadied
from brachia.analysis.motions.tilts import for_simulation
from brachia.analysis.muscle_states import MuscleStates, muscle_states
from brachia.analysis.sharing.criteria import criteria
from brachia.analysis.sharing.glenoid import Glenoid, ShoulderLoad, shoulder_load
from brachia.analysis.simulation.history import History
from brachia.analysis.simulation.schedule import LONGEST_INTERVAL
from brachia.analysis.simulation.states import states_table
from brachia.analysis.simulation.stepping import check_settings, run_kernel
from brachia.analysis.verdict.readiness import require_dynamics
from brachia.analysis.verdict.reserves import (
    Shortfall,
    controls_table,
    rms_over_time,
    weigh_reserves,
)
from brachia.arguments import converts_arguments
from brachia.arrays import Floats
from brachia.engine.integrate.trajectory import Trajectory
from brachia.engine.packing.solvers.tracker import new_tracker
from brachia.engine.packing.system import DEFAULT_ACCURACY, system_of
from brachia.engine.solvers.static_optimization import Statics
from brachia.engine.solvers.tracking import Tracker, start_tracking, track_motion
from brachia.errors import AnalysisError, InputError, listed
from brachia.model import Model
from brachia.signals.emg import Emg
from brachia.signals.table import Table

# An error of this RMS means that the motion was not followed.
LOST_ANGLE = np.radians(2.0)
LOST_DISTANCE = 0.01  # m

_STRAYED = np.radians(5.0)


@dataclass(frozen=True, kw_only=True)
class Tracking(Shortfall):
    excitations: Table
    """The model's controls, and ``COORDINATE_reserve`` torques (N·m), at most 10 ms apart."""
    states: Table
    """At the same times. `simulate` gives exactly these from the first row and the excitations."""
    errors: Table
    """Each coordinate, less its value in the filtered motion. Near gimbal lock, a joint's three
    columns hold the error in its orientation instead, about three perpendicular axes."""
    shoulder: ShoulderLoad | None = None
    """The glenohumeral force, if it was kept in the socket or bounded."""

    @cached_property
    def muscles(self) -> MuscleStates:
        """Forces, fibre lengths, power and work, at the same times."""
        return muscle_states(self.model, self.states, self.excitations)

    @property
    def activations(self) -> Table:
        """Each muscle's activation, at the same times."""
        return self.muscles.activation

    @property
    def forces(self) -> Table:
        """Each tendon's force (N), at the same times."""
        return self.muscles.force


@converts_arguments
def track(
    model: Model,
    motion: Table,
    *,
    lowpass: Lowpass = DEFAULT_LOWPASS,
    start: float | None = None,
    end: float | None = None,
    weights: Mapping[str, float] | None = None,
    stable: bool | Glenoid | None = None,
    follow: Emg | None = None,
    max_joint_force: float | None = None,
) -> Tracking:
    """The job of OpenSim's Computed Muscle Control, from the motion's first frame to its last.

    Effort is the sum of squared activations, each times its weight (1 if it has none).

    The glenohumeral force stays within the socket where the model has the glenoid's markers, or
    where `stable` is a `Glenoid`; ``stable=False`` frees it. Measured muscles `follow` the result
    of `normalized_emg` or `Recruitment.predict`, and the others make up the torques. That force is
    then at most `max_joint_force`, by default 1,500 N; `math.inf` lifts the bound.
    """
    model.require("paths", "actuation")
    model, held = with_root_of(model, motion)
    if names := [controller.name for controller in model.controllers]:
        model = model.without(*names)
        held += (f"Tracking takes the place of {listed(names)}; leave that out to replay it.",)
    model, steadied = with_root_steadied(model)
    smoothed = smooth_motion(model, motion, lowpass, start, end)
    start, end = smoothed.times[[0, -1]].tolist()
    if not start < end:
        raise InputError("tracking needs at least two frames")
    check_settings(end - start, DEFAULT_ACCURACY)
    require_dynamics(model, start, end)
    smoothed, notes = constrained_motion(model, for_simulation(smoothed))
    knots = np.linspace(start, end, ceil((end - start) / LONGEST_INTERVAL - 1e-6) + 1)
    sharing = criteria(model, weights, stable, follow, max_joint_force)
    frames = smoothed.at(knots)
    times, controls, _, states = _tracked_rows(model, knots, frames, sharing.statics)

    frames, system = frames if len(times) == len(knots) else smoothed.at(times), system_of(model)
    errors = pose_errors(model, times, states[:, model.layout.q], frames[:, 0])
    reserves, residuals, problems = weigh_reserves(model, times, frames, controls)
    known = History(times, states, controls.clip(system.min_control, system.max_control), ())
    shoulder = shoulder_load(model, sharing.shoulder, known) if sharing.shoulder else None
    remarks, dislocation = shoulder.findings() if shoulder else ([], [])
    lost = _lost_coordinates(model, times, errors)
    return Tracking(
        shoulder=shoulder,
        excitations=controls_table(model, times, controls),
        states=states_table(model, times, states),
        errors=motion_table(model, times, errors),
        model=model,
        reserves=reserves,
        residuals=residuals,
        problems=(*smoothed.problems, *problems, *dislocation, *lost),
        notes=(*held, *steadied, *remarks, *sharing.notes(times, controls, reserves), *notes),
        lowpass=smoothed.lowpass,
    )


def _tracked_rows(
    model: Model, knots: Floats, frames: Floats, statics_at: Callable[[Floats], Statics]
) -> Trajectory:
    """Follow ``frames[knot, order, coordinate]``, and try more warily if that fails or strays."""
    attempt = partial(new_tracker, model, knots, frames, statics_at)

    def worst_error(rows: Trajectory) -> float:
        found = rows.states[np.searchsorted(rows.times, knots - 1e-9)][:, model.layout.q]
        return float(np.abs(pose_errors(model, knots, found, frames[:, 0])).max())

    try:
        first = _follow(model, attempt(wary=False), knots)
    except AnalysisError:
        return _follow(model, attempt(wary=True), knots)
    if len(first.times) > len(knots) and worst_error(first) > _STRAYED:
        with suppress(AnalysisError):
            return min(first, _follow(model, attempt(wary=True), knots), key=worst_error)
    return first


def _follow(model: Model, tracker: Tracker, knots: Floats) -> Trajectory:
    """A row at each knot, and more where the servo acts. Rows not yet used have no time."""
    system, count = system_of(model), len(knots) + 1
    controls, states = (
        np.zeros((count, len(system.min_control))),
        np.zeros((count, model.layout.nx)),
    )
    rows = Trajectory(np.full(count, np.nan), controls, True, states)
    start_tracking(system, tracker, rows)
    while True:
        for time in run_kernel("tracking", track_motion, system, tracker, rows):
            progress.report("Tracking", (time - knots[0]) / (knots[-1] - knots[0]))
        if np.isnan(rows.times[-1]):
            used = np.isfinite(rows.times)
            return Trajectory(rows.times[used], rows.controls[used], True, rows.states[used])
        times, controls, states = (
            np.concatenate([part, np.full_like(part, np.nan)])
            for part in (rows.times, rows.controls, rows.states)
        )
        rows = Trajectory(times, controls, True, states)


def _lost_coordinates(model: Model, times: Floats, errors: Floats) -> list[str]:
    rms, worst = rms_over_time(times, errors), times[np.abs(errors).argmax(axis=0)]
    return [
        f"Tracking lost {coordinate.name}: its error is "
        + (f"{np.degrees(error):.1f}°" if coordinate.is_angle else f"{1000 * error:.0f} mm")
        + f" RMS, and worst at {time:.3g} s. Look there for a jump in the motion."
        for coordinate, error, time in zip(model.coordinates, rms, worst, strict=True)
        if error > (LOST_ANGLE if coordinate.is_angle else LOST_DISTANCE)
    ]
