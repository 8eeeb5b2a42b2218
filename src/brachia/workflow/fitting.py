"""Inverse kinematics as a job's settings ask for it."""

from dataclasses import replace

from brachia.analysis.ik import InverseKinematics, inverse_kinematics
from brachia.formats.osim import read_ik_tasks
from brachia.model import Model
from brachia.signals.markers import Markers
from brachia.workflow.inputs import open_set, open_table
from brachia.workflow.settings import Settings


def fit_markers(model: Model, markers: Markers, settings: Settings) -> InverseKinematics:
    coordinates = open_table(settings.coordinates, settings) if settings.coordinates else None
    fit = inverse_kinematics(
        model,
        markers,
        weights=settings.marker_weights,
        tasks=read_ik_tasks(open_set(settings.tasks, "IKTaskSet")) if settings.tasks else (),
        coordinates=coordinates,
        start=settings.start,
        end=settings.end,
        up=settings.up,
        side=settings.side,
        rename=settings.rename,
        place=settings.place,
    )
    return replace(fit, notes=(*fit.notes, *coordinates.notes)) if coordinates else fit
