"""Whether a trial's results can be trusted, and what to try if not.

Each analysis is imported only by its own check, so that a single stage loads no other's kernels.
"""

from collections.abc import Mapping
from dataclasses import dataclass
from math import degrees
from typing import TYPE_CHECKING

import numpy as np

from brachia.errors import listed
from brachia.model import Model
from brachia.signals.table import Table

if TYPE_CHECKING:
    from brachia.analysis.ik import InverseKinematics
    from brachia.analysis.track import Tracking
    from brachia.analysis.verdict.reserves import Shortfall

MARKER_LIMIT = 0.02
"""Metres RMS. Any one marker may be twice as far in a frame."""
REPLAY_LIMIT = 0.001
"""Degrees or millimetres by which a replay may differ from the tracked motion."""
SATURATED = 0.99  # of a muscle's highest excitation
SATURATED_SHARE = 0.05  # of the trial
_FILTER_REACH = 0.1  # s


@dataclass(frozen=True)
class Check:
    """A measured figure beside its limit: one line of a report's verdict."""

    name: str
    passed: bool | None
    """None for a figure that is reported and not judged."""
    found: str
    """What was measured, with its unit."""
    limit: str = ""
    advice: str = ""
    """What to try. It is shown when the check fails."""


def marker_check(fit: "InverseKinematics", limit: float | None = None) -> Check:
    limit = limit or MARKER_LIMIT
    return Check(
        "Marker fit",
        fit.rms_error <= limit and fit.max_error <= 2 * limit,
        f"{1000 * fit.rms_error:.1f} mm RMS; worst {1000 * fit.max_error:.1f} mm, "
        f"at {fit.worst_marker}",
        f"{1000 * limit:g} mm RMS; worst {2000 * limit:g} mm",
        "Scale the model to the subject (--static). Check the worst marker's label and its place "
        "on the model, or leave it out (--marker-weight NAME=0).",
    )


def marker_problems(
    fit: "InverseKinematics", limit: float | None, model: Model | None = None
) -> list[str]:
    """A sentence if the fit passes `limit` metres RMS, or twice that in any frame; and its doubts.

    With the `model`, it names what kept that from following the markers in the worst frame.
    """
    if limit is None or (check := marker_check(fit, limit)).passed:
        return [*fit.doubts]
    frame = int(np.nanargmax(fit.errors[fit.worst_marker]))
    worst, is_local = fit.errors.time[frame], fit.rms_error <= limit
    cause = _hindrance(model, fit, frame) if model and is_local else ""
    return [
        f"The model does not fit the markers: {check.found} at {worst:g} s (limits: {check.limit})."
        f" {cause or check.advice}",
        *fit.doubts,
    ]


def _hindrance(model: Model, fit: "InverseKinematics", frame: int) -> str:
    body = model.markers[model.marker_names.index(fit.worst_marker)].frame.body
    for joint in (j for j in model.joints if len(j.coordinates) == 6 and j.child.body == body):
        if all(each.locked == each.is_angle for each in joint.coordinates):
            return (
                f"The model keeps {body} from turning, so the subject may have turned it, or moved "
                "the shoulder further than the model can. Three markers on it would tell."
            )
    stopped = [
        each.name
        for each, value in zip(model.coordinates, fit.motion.values[frame], strict=True)
        if each.clamped and not each.locked and np.isclose(value, each.range).any()
    ]
    return (
        f"There the model is stopped by the range of {listed(stopped)}, which the subject may have "
        "passed. If not, check that marker's label."
        if stopped
        else ""
    )


def blamed_on_fit(result: "Shortfall", fit: "InverseKinematics", limit: float) -> tuple[str, ...]:
    """The result's problems, with one sentence for the reserves that peak where the fit has failed.

    The motion there is not the subject's, so it shows no fault of the muscles or their paths.
    """
    time, errors = fit.errors.time, np.ma.masked_invalid(fit.errors.values)
    is_off = (errors.max(axis=1) > 2 * limit) | ((errors**2).mean(axis=1) > limit**2)
    off = time[is_off.filled(False)]
    blamed = {
        name: reserve
        for name, reserve in result.reserves.items()
        if reserve.rms > reserve.limit and (np.abs(off - reserve.peak_time) < _FILTER_REACH).any()
    }
    if not blamed:
        return result.problems
    others = (p for p in result.problems if not any(f" at {n} between " in p for n in blamed))
    name = max(blamed, key=lambda name: blamed[name].peak)
    return (
        *others,
        f"The poor marker fit gives a motion that the muscles cannot make at {listed(blamed)}: the "
        f"reserve peaks at {blamed[name].peak:.2f} at {blamed[name].peak_time:.3g} s. Mend the fit "
        "first; it may be a stuck or ghost marker, a left arm or a wrong size.",
    )


def tracking_checks(tracking: "Tracking") -> list[Check]:
    saturation = saturation_check(tracking.model, tracking.excitations)
    return [_tracking_check(tracking), *reserve_checks(tracking), saturation]


def _tracking_check(tracking: "Tracking") -> Check:
    from brachia.analysis.track import LOST_ANGLE, LOST_DISTANCE
    from brachia.analysis.verdict.reserves import rms_over_time

    errors = tracking.errors
    turns = np.array([name in errors.angles for name in errors.names])
    rms = rms_over_time(errors.time, errors.values) * np.where(turns, degrees(1), 1000)
    shares = rms / np.where(turns, degrees(LOST_ANGLE), 1000 * LOST_DISTANCE)
    worst = shares.argmax()
    return Check(
        "Tracking",
        bool(shares[worst] <= 1),
        f"{rms[worst]:.2g}{'°' if turns[worst] else ' mm'} RMS at worst, in {errors.names[worst]}",
        f"{degrees(LOST_ANGLE):g}° or {1000 * LOST_DISTANCE:g} mm RMS",
        "Look for jumps in the joint angles, and filter harder (--lowpass) or leave them out "
        "(--start, --end).",
    )


def replay_check(error: Mapping[str, float]) -> Check:
    """`error` is as in the summary."""
    units = {"max_deg": "°", "max_mm": " mm"}
    sizes = {unit: error[key] for key, unit in units.items() if key in error}
    found = " and ".join(f"{size:.2g}{unit}" for unit, size in sizes.items())
    return Check(
        "Replay",
        max(sizes.values()) <= REPLAY_LIMIT,
        f"within {found} of the tracked motion"
        if any(sizes.values())
        else "the written excitations give the tracked motion exactly",
        f"{REPLAY_LIMIT:g}° or mm",
        "The excitations alone do not hold this motion for so long. Replay it in shorter parts "
        "(--start, --end).",
    )


def reserve_checks(result: "Shortfall") -> list[Check]:
    """The reserves, and the residuals if there are any."""
    from brachia.analysis.verdict.reserves import RESERVE_LIMIT, RESERVE_LIMIT_SHARE

    units = {each.name: "N·m" if each.is_angle else "N" for each in result.model.coordinates}
    checks = []
    if reserves := result.reserves:
        name = max(reserves, key=lambda name: reserves[name].rms / reserves[name].limit)
        worst, unit = reserves[name], units[name]
        found = f"{worst.rms:.3f} {unit} RMS at worst, at {name}; peak {worst.peak:.3f} {unit}"
        limit = f"{RESERVE_LIMIT:g} {unit} RMS, or {RESERVE_LIMIT_SHARE:.0%} of peak torque if more"
        advice = (
            "The muscles could not supply the torque, and the problems name the cause. If they are "
            "too weak, check the subject's mass and the loads, or strengthen them (--strength)."
        )
        checks.append(Check("Reserves", worst.rms <= worst.limit, found, limit, advice))
    if residuals := result.residuals:
        name = max(residuals, key=lambda name: residuals[name].peak)
        found = f"peak {residuals[name].peak:.3g} {units[name]}, at {name}"
        checks.append(Check("Residuals", None, found, "none: no muscle crosses it"))
    return checks


def saturation_check(model: Model, excitations: Table) -> Check:
    ceilings = SATURATED * np.array([muscle.max_control for muscle in model.muscles])
    shares = (excitations.select(model.muscle_names).values >= ceilings).mean(axis=0)
    order = [index for index in np.argsort(-shares) if shares[index]]
    names = listed(f"{model.muscle_names[i]} ({shares[i]:.1%} of the time)" for i in order)
    return Check(
        "Saturated muscles",
        bool((shares <= SATURATED_SHARE).all()),
        names,
        f"full excitation for {SATURATED_SHARE:.0%} of the time",
        "A muscle at its limit passes its load to others. Check its fibre and tendon lengths "
        "after scaling, or strengthen it (--strength).",
    )
