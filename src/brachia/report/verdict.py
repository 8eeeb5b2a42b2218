"""Whether a trial's results can be trusted, and what to try if not."""

from collections.abc import Mapping
from math import degrees

import numpy as np

from brachia.analysis.ik import InverseKinematics
from brachia.analysis.reserves import RESERVE_LIMIT, RESERVE_LIMIT_SHARE, Shortfall
from brachia.analysis.track import LOST_ANGLE, LOST_DISTANCE, Tracking
from brachia.errors import listed
from brachia.model import Model
from brachia.report.figures import in_degrees
from brachia.report.page import Check
from brachia.signals.table import Table

MARKER_RMS, MARKER_MAX = 0.02, 0.04  # m
SATURATED = 0.99  # of a muscle's highest excitation
SATURATED_SHARE = 0.05  # of the trial


def trial_checks(
    fit: InverseKinematics, tracking: Tracking, replay_error: Mapping[str, float], limit: float
) -> tuple[Check, ...]:
    """`replay_error` is as in the summary, and `limit` the most it may be, in degrees or mm."""
    return (
        marker_check(fit),
        tracking_check(tracking),
        _replay_check(replay_error, limit),
        *reserve_checks(tracking),
        saturation_check(tracking.model, tracking.excitations),
    )


def marker_check(fit: InverseKinematics) -> Check:
    return Check(
        "Marker fit",
        fit.rms_error <= MARKER_RMS and fit.max_error <= MARKER_MAX,
        f"{1000 * fit.rms_error:.1f} mm RMS; worst {1000 * fit.max_error:.1f} mm, "
        f"at {fit.worst_marker}",
        f"{1000 * MARKER_RMS:g} mm RMS; worst {1000 * MARKER_MAX:g} mm",
        "Scale the model to the subject (--static). Check the worst marker's label and its place "
        "on the model, or give it less weight (--marker-weight).",
    )


def tracking_check(tracking: Tracking) -> Check:
    errors = in_degrees(tracking.errors)
    turns = np.array([name in errors.angles for name in errors.names])
    rms = np.sqrt(np.mean(errors.values**2, axis=0))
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


def _replay_check(error: Mapping[str, float], limit: float) -> Check:
    units = {"max_deg": "°", "max_mm": " mm"}
    sizes = {unit: error[key] for key, unit in units.items() if key in error}
    found = " and ".join(f"{size:.2g}{unit}" for unit, size in sizes.items())
    return Check(
        "Replay",
        max(sizes.values()) <= limit,
        f"within {found} of the tracked motion"
        if any(sizes.values())
        else "the written excitations give the tracked motion exactly",
        f"{limit:g}° or mm",
        "The excitations alone do not hold this motion for so long. Replay it in shorter parts "
        "(--start, --end).",
    )


def reserve_checks(result: Shortfall) -> list[Check]:
    """The reserves, and the residuals if there are any."""
    units = {each.name: "N·m" if each.is_angle else "N" for each in result.model.coordinates}
    checks = []
    if reserves := result.reserves:
        name = max(reserves, key=lambda name: reserves[name].rms / reserves[name].limit)
        worst, unit = reserves[name], units[name]
        found = f"{worst.rms:.3f} {unit} RMS at worst, at {name}; peak {worst.peak:.3f} {unit}"
        limit = f"{RESERVE_LIMIT:g} {unit} RMS, or {RESERVE_LIMIT_SHARE:.0%} of peak torque if more"
        advice = (
            "The muscles could not supply the torque. Check the subject's mass, the loads and the "
            "filter (--lowpass), or strengthen the muscles at that joint (--strength)."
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
