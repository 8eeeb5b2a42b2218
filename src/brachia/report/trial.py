"""The page of one trial."""

from collections.abc import Mapping, Sequence
from typing import Any

from brachia.analysis.ik import InverseKinematics
from brachia.analysis.measures import Reach
from brachia.analysis.simulate import Simulation
from brachia.analysis.tensions import muscle_activations, muscle_forces
from brachia.analysis.track import Tracking
from brachia.report.figure import Figure
from brachia.report.figures import (
    angle_figure,
    emg_figure,
    marker_figures,
    muscle_figures,
    torque_figure,
)
from brachia.report.page import Check, Page, Section
from brachia.report.scene import moving_arm
from brachia.report.sections import actuator_figures, hand_section, motion_in, reserves_in
from brachia.signals.emg import Emg
from brachia.signals.table import Table


def trial_page(
    title: str,
    *,
    fit: InverseKinematics,
    torques: Table,
    tracking: Tracking,
    replay: Simulation,
    reach: Reach,
    emg: Emg | None,
    checks: Sequence[Check],
    summary: Mapping[str, Any],
) -> Page:
    model, states, excitations = tracking.model, replay.states, tracking.excitations
    replayed, reserves = motion_in(model, states), reserves_in(model, excitations)
    activations = muscle_activations(model, states, excitations)
    free = [model.coordinate_names.index(name) for name in reserves.names]
    angles = angle_figure(
        {"Recorded": fit.motion.select(reserves.names), "Replayed": replayed},
        "Joint angles fitted to the markers, and those of a simulation that only the excitations "
        "and reserves drive.",
    )
    loads = torque_figure(torques.select(torques.names[index] for index in free), reserves)
    muscles = [*excitation_figures(tracking), *([emg_figure(emg, excitations)] if emg else [])]
    sections = [
        Section(
            "The movement", [moving_arm(model, replayed, activations, fit.markers, reach.hand)]
        ),
        Section("Joints", [angles, loads]),
        Section("Muscles", [*muscles, *force_figures(tracking)]),
        hand_section(reach),
        Section("Markers", marker_figures(fit.errors)),
    ]
    lead = (
        f"{len(fit.motion):,} frames of {len(fit.markers.names)} markers, from "
        f"{fit.motion.time[0]:g} to {fit.motion.time[-1]:g} s, on the model {model.name} "
        f"({len(free)} free coordinates, {len(model.muscles)} muscles)."
    )
    return Page(title, lead, checks, sections, summary)


def excitation_figures(tracking: Tracking) -> list[Figure]:
    model, excitations = tracking.model, tracking.excitations
    tables = {
        "Excitation": excitations.select(model.muscle_names),
        "Activation": muscle_activations(model, tracking.states, excitations),
    }
    subject = "The least-effort excitations that reproduce the movement"
    return muscle_figures(tables, "Excitation (0–1)", subject) + actuator_figures(
        model, excitations
    )


def force_figures(tracking: Tracking) -> list[Figure]:
    forces = muscle_forces(tracking.model, tracking.states, tracking.excitations)
    return muscle_figures({"": forces}, "Force (N)", "The forces in the tendons")
