"""The page of one trial."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from brachia.analysis.drawing.animation import Animation
from brachia.analysis.ik import InverseKinematics
from brachia.analysis.measures.reach import Reach
from brachia.analysis.measures.repetitions import Repetition
from brachia.analysis.scaling.scale import Scaling
from brachia.analysis.track import Tracking
from brachia.errors import listed
from brachia.report.page import LIBRARY, REPORT, Block, Check, Link, Page, Section
from brachia.report.parts.changes import changes_section, what_ifs
from brachia.report.parts.figures import (
    angle_figure,
    emg_figure,
    excitation_figures,
    force_figures,
    marker_figures,
    reserves_in,
    torque_figure,
)
from brachia.report.parts.loads import fiber_figures, reaction_figure
from brachia.report.parts.reach import hand_section, repetition_section
from brachia.report.parts.scene import moving_arm
from brachia.report.parts.shoulder import emg_listing, socket_section
from brachia.report.plots.figure import Figure
from brachia.signals.emg import Emg
from brachia.signals.table import Table

_LONG, _CLOSE_UP = 40.0, 10.0  # s; a longer trial has a close-up of this length
_ANGLES = (
    "Joint angles fitted to the markers, and those of a simulation that only the excitations and "
    "reserves drive."
)
_ISB = (
    "The angles of the humerus on the trunk, and of the elbow and forearm, by the conventions of "
    "the ISB (Wu et al. 2005), in which elevation is negative."
)


def trial_page(
    title: str,
    *,
    scaling: Scaling | None,
    fit: InverseKinematics,
    isb_angles: Table | None,
    torques: Table,
    tracking: Tracking,
    reactions: Table | None,
    arm: Animation,
    reach: Reach,
    repetitions: Sequence[Repetition],
    emg: Emg | None,
    checks: Sequence[Check],
    summary: Mapping[str, Any],
) -> Page:
    model, excitations = tracking.model, tracking.excitations
    replayed, reserves = arm.motion, reserves_in(model, excitations)
    activations = tracking.activations
    free = [model.coordinate_names.index(name) for name in reserves.names]
    recorded = fit.motion.select(reserves.names)
    torques = torques.select(torques.names[index] for index in free)

    def joints(*span: float) -> list[Figure]:
        motions = {"Recorded": recorded.between(*span), "Replayed": replayed.between(*span)}
        loads = torque_figure(torques.between(*span), recorded.angles, reserves.between(*span))
        return [angle_figure(motions, _ANGLES), loads]

    def muscles(*span: float) -> list[Figure]:
        return excitation_figures(model, excitations.between(*span), activations.between(*span))

    def against_emg(*span: float) -> list[Figure]:
        if emg and emg.is_normalized:
            return [emg_figure(emg, activations.between(*span), "Activation (0–1)")]
        return [emg_figure(emg, excitations.between(*span))] if emg else []

    start, end = _busiest(activations)
    closer: list[str | Block] = []
    if replayed.time[-1] - replayed.time[0] > _LONG:
        closer.append(f"The {_CLOSE_UP:g} s in which the muscles work hardest.")
        closer += [*joints(start, end), *muscles(start, end), *against_emg(start, end)]
    agreement = [emg_listing(summary["emg"])] if summary.get("emg") else []
    how = ", on its child and in the ground's axes"
    sections = [
        changes_section(model, scaling, fit, summary),
        Section("Joints", joints()),
        Section("Anatomical angles", [angle_figure({"": isb_angles}, _ISB)] if isb_angles else []),
        Section("Muscles", [*muscles(), *force_figures(tracking.forces)]),
        Section("EMG", [*against_emg(), *agreement]),
        Section(f"A closer look: {start:.1f} to {end:.1f} s", closer),
        Section("Fibres and power", fiber_figures(tracking.muscles)),
        Section("Joint reactions", [reaction_figure(reactions, how=how)] if reactions else []),
        socket_section(tracking.shoulder),
        hand_section(reach),
        repetition_section(repetitions, isb_angles or recorded),
        Section("Markers", marker_figures(fit.errors)),
    ]
    taken = sum(figure.size for figure in Page("", sections=sections).figures)
    scene = moving_arm(arm, activations, fit.markers, reach.hand, (start + end) / 2, taken)
    sections.insert(0, Section("The movement", [scene]))
    lead = (
        f"{len(fit.motion):,} frames of {len(fit.markers.names)} markers, from "
        f"{fit.motion.time[0]:g} to {fit.motion.time[-1]:g} s, on the model {model.name} "
        f"({len(free)} free coordinates, {len(model.muscles)} muscles)."
    )
    if summary["settings"]["side"] == "left":
        lead += " It is a left arm, shown as its mirror image."
    if changes := [f"{part} {change}" for part, change in what_ifs(summary)]:
        lead += f" Changed in the model: {listed(changes)}."
    return Page(title, lead, checks, sections, summary)


def write_trial_page(page: Page, folder: Path, subject: str | None) -> None:
    """A `subject`'s trial lies two folders under its study's page and its copy of plotly.js."""
    if subject is None:
        page.write(folder / REPORT)
    else:
        study = Link("Back to the study", f"../../{REPORT}")
        page = replace(page, lead=f"Subject {subject}. {page.lead}", parent=study)
        page.write(folder / REPORT, library=f"../../{LIBRARY}")


def _busiest(activations: Table) -> tuple[float, float]:
    """The start and end of the close-up with the largest sum of squared activations."""
    time, effort = activations.time, (activations.values**2).sum(axis=1).cumsum()
    rows = min(int(time.searchsorted(time[0] + _CLOSE_UP)), len(time) - 1)
    first = (effort[rows:] - effort[:-rows]).argmax()
    return time[first], time[first + rows]
