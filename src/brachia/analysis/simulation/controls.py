"""Reads a model's controls from a table, or from what a controller returns."""

import numpy as np
from numpy.typing import ArrayLike

from brachia.analysis.verdict.reserves import reserve_names
from brachia.arrays import Floats
from brachia.errors import InputError, listed
from brachia.model import Model
from brachia.signals.table import Table


def control_values(model: Model, table: Table) -> tuple[Floats, tuple[str, ...]]:
    """The controls and reserves, [row, control], and notes on what was missing or out of range."""
    names = (*model.control_names, *reserve_names(model))
    places = {name.casefold(): i for i, name in enumerate(names)}
    places |= {name: i for i, name in enumerate(names)}
    controls, given, unknown = np.zeros((len(table), len(names))), set(), []
    for label, column in zip(table.names, table.values.T, strict=True):
        name = label.removesuffix(".excitation").removesuffix("/excitation").rpartition("/")[2]
        place = places.get(name, places.get(name.casefold()))
        if place in given:
            raise InputError(f"{table.label} has two columns for {name}")
        if place is not None:
            controls[:, place] = column
            given.add(place)
        elif column.any():
            unknown.append(label)
    if unknown or (model.controlled and not given):
        raise InputError(
            f"{model.name!r} has no control for {listed(unknown or table.names)} in {table.label}; "
            f"its controls are: {listed(model.control_names)}"
        )
    if not np.isfinite(controls).all():
        row, place = np.argwhere(~np.isfinite(controls))[0]
        raise InputError(f"{table.label} has no value for {names[place]} at {table.time[row]:g} s")

    notes = clamping_notes(model, controls)
    given |= {places.get(name, -1) for each in model.controllers for name in each.actuators}
    if missing := [name for i, name in enumerate(model.control_names) if i not in given]:
        notes = f"No control was given for {listed(missing)}, so each is at rest.", *notes
    return controls, notes


def asked_controls(model: Model, answer: ArrayLike, time: float) -> Floats:
    """What a controller returned at `time`, checked."""
    try:
        controls = np.asarray(answer, float)
    except (TypeError, ValueError):
        controls = np.empty(())
    if controls.shape != (len(model.controlled),):
        found = f"shape {controls.shape}" if controls.ndim else f"{answer!r:.60}"
        raise InputError(
            f"at {time:g} s the controller returned {found}; it must return "
            f"{len(model.controlled)} numbers, for: {listed(model.control_names)}"
        )
    if not (finite := np.isfinite(controls)).all():
        name, value = model.control_names[finite.argmin()], controls[finite.argmin()]
        raise InputError(f"at {time:g} s the controller returned {value} for {name}")
    return controls


def clamping_notes(model: Model, controls: Floats) -> tuple[str, ...]:
    peaks = zip(model.controlled, controls.max(axis=0), strict=False)
    clamped = [force.name for force, peak in peaks if peak > force.max_control + 1e-6]
    return (f"The controls of {listed(clamped)} were clamped to their maximum.",) if clamped else ()
