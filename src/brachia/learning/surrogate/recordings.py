"""A user's tables of states and controls, as movements in even steps."""

from collections.abc import Sequence

import numpy as np

from brachia import progress
from brachia.analysis.motions.motion import find_column
from brachia.analysis.simulation.batch import simulate_batch
from brachia.analysis.simulation.controls import control_values
from brachia.analysis.simulation.history import history
from brachia.analysis.verdict.reserves import RESERVE_LIMIT
from brachia.arguments import converted
from brachia.arrays import Floats
from brachia.errors import InputError, listed
from brachia.learning.surrogate.movements import DURATION, Movement
from brachia.model import Model
from brachia.signals.table import Table

Recording = tuple[Table, Table]
"""States, and the controls that produced them."""

_HELD_OUT = 5  # one piece in so many
_REPLAYS, _REPLAY_TIME = 32, 0.1  # s
_REPLAY_LIMIT = 0.02  # rad, m or activation, at the median; leaves room for small reserves


def movement_of(model: Model, recording: Recording, dt: float, *, exact: bool = True) -> Movement:
    """Over the time that both tables cover. Each step holds the controls of its middle.

    If `exact`, the model's own controls must account for the states, without reserves.
    """
    if not (isinstance(recording, tuple | list) and len(recording) == 2):
        raise InputError("each recording must be a pair of tables: (states, controls)")
    states, controls = (converted("a recording's table", each, {"Table"}) for each in recording)
    if loads := controls.saved_loads or states.saved_loads:
        raise InputError(
            f"{states.label} was found under the external loads of {loads}, and a surrogate "
            "takes only the model's own controls"
        )
    start, end = max(states.time[0], controls.time[0]), min(states.time[-1], controls.time[-1])
    times = start + dt * np.arange(np.floor((end - start) / dt + 1e-6) + 1)
    if len(times) < 2:
        raise InputError(f"{states.label} and {controls.label} share less than {dt:g} s")
    if exact and (gap := np.diff(states.time).max()) > 2.001 * dt:
        raise InputError(f"{states.label} has rows {gap:g} s apart, too few for steps of {dt:g} s")
    values, _ = control_values(model, controls)
    own, reserves = np.hsplit(values, [len(model.controlled)])
    if exact and (reserve := np.sqrt(np.mean(reserves**2, 0)).max()) > RESERVE_LIMIT:
        raise InputError(
            f"{controls.label} has a reserve of {reserve:.2f} RMS, and a surrogate takes only the "
            f"model's own controls; the limit is {RESERVE_LIMIT:g}"
        )
    held = Table(controls.time, model.control_names, own).resample(times[1:] - dt / 2).values
    movement = Movement(held, _state_rows(model, states.resample(times)))
    if exact and (strays := _unexplained(model, movement, dt)):
        raise InputError(
            f"{states.label} is not what {model.name!r} does under {controls.label}: it differs in "
            f"{listed(strays)}; give the model and all the controls that produced it, "
            f"and a dt below {dt:g} s if they change faster"
        )
    return movement


def _unexplained(model: Model, movement: Movement, dt: float) -> list[str]:
    """The states that end elsewhere when the engine replays short intervals. Speeds are let be."""
    u, x = movement
    steps = min(round(_REPLAY_TIME / dt), len(u))
    firsts = np.linspace(0, len(u) - steps, _REPLAYS).astype(int)
    with progress.muted():
        ends = simulate_batch(model, u[firsts[:, None] + np.arange(steps)], x[firsts], dt)[:, -1]
    misses = np.median(np.abs(ends - x[firsts + steps]), 0)
    misses[model.layout.v] = 0.0
    return [model.state_names[column] for column in np.flatnonzero(misses > _REPLAY_LIMIT)]


def _state_rows(model: Model, table: Table) -> Floats:
    names = model.state_names
    if lacking := [name for name in names if find_column(table, *name.split("/")[-2:]) is None]:
        raise InputError(f"{table.label} lacks these states of {model.name!r}: {listed(lacking)}")
    return history(model, table, None).states


def pieces(movement: Movement, steps: int) -> list[Movement]:
    return [
        Movement(
            movement.controls[first : first + steps], movement.states[first : first + steps + 1]
        )
        for first in range(0, len(movement.controls), steps)
    ]


def split(movements: Sequence[Movement], dt: float) -> tuple[list[Movement], list[Movement]]:
    """Pieces of up to a second: four of every five to learn from, and the fifth to test on."""
    total = sum(len(each.controls) for each in movements)
    if total < _HELD_OUT:
        raise InputError(f"the recordings hold only {total} steps of {dt:g} s")
    steps = min(round(DURATION / dt), total // _HELD_OUT)
    parts = [piece for each in movements for piece in pieces(each, steps)]
    held = parts[_HELD_OUT - 1 :: _HELD_OUT]
    del parts[_HELD_OUT - 1 :: _HELD_OUT]
    return parts, held
