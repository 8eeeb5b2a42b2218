"""What `plot` shows for the result of each analysis."""

from dataclasses import replace
from functools import singledispatch

import numpy as np

from brachia.analysis.geometry import MuscleGeometry
from brachia.analysis.id import InverseDynamics
from brachia.analysis.ik import InverseKinematics
from brachia.analysis.impedance.endpoint import EndpointStiffness
from brachia.analysis.measures.reach import Reach
from brachia.analysis.muscle_states import MuscleStates
from brachia.analysis.optimal.movement import OptimalMovement
from brachia.analysis.reactions import JointReactions
from brachia.analysis.scaling.scale import Scaling
from brachia.analysis.simulation.simulate import Simulation
from brachia.analysis.so import StaticOptimization
from brachia.analysis.track import Tracking
from brachia.analysis.verdict.checks import (
    marker_check,
    reserve_checks,
    saturation_check,
    tracking_checks,
)
from brachia.analysis.verdict.reserves import Shortfall
from brachia.learning.cerebellum.results import Learning
from brachia.report.learning import learning_page
from brachia.report.optimal import movement_page
from brachia.report.page import Page, Section
from brachia.report.parts import figures
from brachia.report.parts.changes import calibration_figures
from brachia.report.parts.loads import fiber_figures, muscle_listing, reaction_figure
from brachia.report.parts.reach import hand_section
from brachia.report.parts.shoulder import socket_section
from brachia.report.plots.figure import Figure, Panel, panels
from brachia.report.plots.marks import Bars
from brachia.report.plots.series import time_series
from brachia.report.stiffness import stiffness_page
from brachia.signals.table import Table


@singledispatch
def page_of(result: object) -> Page:
    raise TypeError(f"there are no figures for {type(result).__name__}")


@page_of.register
def _scaling(result: Scaling) -> Page:
    factors = np.array(list(result.factors.values())).reshape(-1, 3)
    bars = [Bars(list(result.factors), factors[:, i], axis) for i, axis in enumerate("xyz")]
    figure = panels([Panel(bars, "Body", "Scale factor")], "Along each body's own axes.")
    sections = [Section("Factors", [figure]), Section("Markers", calibration_figures(result))]
    return Page("Scaling", sections=sections, summary=_remarks(result))


@page_of.register
def _inverse_kinematics(result: InverseKinematics) -> Page:
    angles = figures.angle_figure({"": result.motion}, "Joint angles fitted to the markers.")
    errors = figures.marker_figures(result.errors)
    sections = [Section("Joints", [angles]), Section("Markers", errors)]
    checks = [marker_check(result)]
    return Page("Inverse kinematics", "", checks, sections, _remarks(result))


@page_of.register
def _inverse_dynamics(result: InverseDynamics) -> Page:
    joints = Section("Joints", [figures.torque_figure(result.torques, result.angles)])
    return Page("Inverse dynamics", sections=[joints], summary=_remarks(result))


@page_of.register
def _geometry(result: MuscleGeometry) -> Page:
    lengths = figures.signal_figure(
        result.lengths, "Length (mm)", "From origin to insertion.", 1000
    )
    arms = [
        figures.signal_figure(table.select(crossing), "Moment arm (mm)", f"About {about}.", 1000)
        for about, table in result.moment_arms.items()
        if (crossing := [name for name in table.names if (np.abs(table[name]) > 1e-9).any()])
    ]
    sections = [Section("Lengths", [lengths]), Section("Moment arms", arms)]
    return Page("Muscle geometry", sections=sections)


@page_of.register
def _static_optimization(result: StaticOptimization) -> Page:
    model, controls = result.model, result.activations
    activations, forces = (t.select(model.muscle_names) for t in (controls, result.forces))
    muscles = [
        *figures.muscle_figures({"": activations}, "Activation (0–1)", "Least-effort activations"),
        *figures.actuator_figures(model, controls),
        *figures.force_figures(forces),
    ]
    sections = [Section("Muscles", muscles), Section("Joints", [_reserves(result, controls)])]
    checks = [*reserve_checks(result), saturation_check(model, controls)]
    return Page("Static optimization", "", checks, sections, _remarks(result))


@page_of.register
def _tracking(result: Tracking) -> Page:
    model, excitations = result.model, result.excitations
    muscles = figures.excitation_figures(model, excitations, result.activations)
    muscles += figures.force_figures(result.forces)
    caption = "The simulated motion, less the filtered one."
    errors = figures.angle_figure({"": result.errors}, caption, ("Error", "Error"))
    joints = [errors, _reserves(result, excitations)]
    sections = [Section("Muscles", muscles), Section("Joints", joints)]
    sections.append(socket_section(result.shoulder))
    return Page("Tracking", "", tracking_checks(result), sections, _remarks(result))


@page_of.register
def _joint_reactions(result: JointReactions) -> Page:
    kinds = {"Forces": "f", "Moments": "m"}
    sections = [Section(title, [reaction_figure(result.loads, k)]) for title, k in kinds.items()]
    return Page("Joint reactions", sections=sections, summary=_remarks(result))


@page_of.register
def _muscle_states(result: MuscleStates) -> Page:
    forces = {"In the tendon": result.force, "Passive part": result.passive_force}
    sections = [
        Section("Forces", figures.muscle_figures(forces, "Force (N)", "The muscles' forces")),
        Section("Fibres and power", fiber_figures(result)),
        Section("Each muscle", [muscle_listing(result)]),
    ]
    return Page("Muscle states", sections=sections, summary=_remarks(result))


@page_of.register
def _simulation(result: Simulation) -> Page:
    def part(state: str) -> Table:
        table = result.states.select(n for n in result.states.names if n.endswith(f"/{state}"))
        owners = {name: name.split("/")[-2] for name in table.names}
        angles = frozenset(owners[name] for name in table.angles)
        return replace(table, names=tuple(owners.values()), angles=angles)

    angles = figures.angle_figure({"": part("value")}, "The simulated joint angles.")
    muscles = figures.muscle_figures({"": part("activation")}, "Activation (0–1)", "Activations")
    sections = [Section("Joints", [angles]), Section("Muscles", muscles)]
    return Page("Simulation", sections=sections, summary=_remarks(result))


@page_of.register
def _reach(result: Reach) -> Page:
    return Page("Measures", sections=[hand_section(result)], summary=_remarks(result))


@page_of.register
def _stiffness(result: EndpointStiffness) -> Page:
    return stiffness_page(result, _remarks(result))


@page_of.register
def _learning(result: Learning) -> Page:
    return learning_page(result, _remarks(result))


@page_of.register
def _optimal_movement(result: OptimalMovement) -> Page:
    return movement_page(result, _remarks(result))


def _reserves(result: Shortfall, controls: Table) -> Figure:
    y = {each.name: figures.load_label(each.is_angle) for each in result.model.coordinates}
    reserves = figures.reserves_in(result.model, controls)
    shown = figures.largest(reserves, figures.MOST_COORDINATES)
    caption = "Reserves and residuals: what had to be added to the muscles' torques."
    return panels(time_series({"": shown}, y), caption + figures.left_out(shown, reserves))


def _remarks(result: object) -> dict[str, tuple[str, ...]]:
    return {kind: getattr(result, kind, ()) for kind in ("problems", "notes")}
