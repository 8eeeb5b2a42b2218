"""What the muscles' fibres and tendons do along a movement."""

from dataclasses import dataclass, fields

import numpy as np

from brachia.analysis.motions.motion import DEFAULT_LOWPASS, Lowpass
from brachia.analysis.motions.root import with_root_of
from brachia.analysis.plotting import Plottable
from brachia.analysis.simulation.history import History, known_history
from brachia.arguments import converts_arguments
from brachia.arrays import Floats
from brachia.engine.packing.cache import borrowed
from brachia.engine.packing.system import DEFAULT_ACCURACY, new_stepper, system_of
from brachia.engine.queries.loads import MUSCLE_QUANTITIES, find_muscle_loads
from brachia.engine.queries.motion import Rows
from brachia.errors import AnalysisError
from brachia.model import Model
from brachia.progress import in_chunks
from brachia.signals.table import Table


@dataclass(frozen=True, kw_only=True)
class MuscleStates(Plottable):
    """Each table has a column for each muscle. Lengthening is positive."""

    activation: Table
    force: Table
    """In the tendon (N). It is the sum of the next two."""
    active_force: Table
    """Along the tendon (N)."""
    passive_force: Table
    """Along the tendon (N), from the fibre's elasticity and damping."""
    length: Table
    """Of the whole path (m)."""
    fiber_length: Table
    """In metres."""
    fiber_velocity: Table
    """In m/s."""
    pennation: Table
    """In radians."""
    power: Table
    """What the muscle and its tendon give the skeleton (W). It is positive in shortening."""
    fiber_power: Table
    """Of the fibre's active force alone (W)."""
    work: Table
    """The integral of `power` since the first row (J)."""
    notes: tuple[str, ...] = ()
    problems: tuple[str, ...] = ()
    """Why the motion should not be trusted. Each is also raised as a `ResultWarning`."""

    @property
    def tables(self) -> dict[str, Table]:
        """All of the above, by name."""
        return {each.name: getattr(self, each.name) for each in fields(self)[:-2]}


@converts_arguments
def muscle_states(
    model: Model,
    states: Table,
    excitations: Table | None = None,
    *,
    lowpass: Lowpass = DEFAULT_LOWPASS,
    start: float | None = None,
    end: float | None = None,
) -> MuscleStates:
    """Forces, fibre lengths, power and work at the `states` that `track` or `simulate` gave.

    `excitations` are needed where the states do not hold the activations. So a motion and the
    activations of `static_optimization` will do too. The motion is then filtered at `lowpass`,
    and the fibres are put in equilibrium.
    """
    model.require("paths", "actuation")
    model, _ = with_root_of(model, states)
    known = known_history(model, states, excitations, lowpass, (start, end))
    found = muscle_loads(model, known)
    passive = (found["elastic_force"] + found["damping_force"]) * found["cosine"]
    active, power = found["force"] - passive, -found["force"] * found["speed"]
    steps = np.diff(known.times)[:, None] * (power[1:] + power[:-1]) / 2
    columns = {
        name: found[name]
        for name in ("activation", "force", "length", "fiber_length", "fiber_velocity")
    }
    columns |= {
        "active_force": active,
        "passive_force": passive,
        "pennation": np.arccos(found["cosine"].clip(0, 1)),
        "power": power,
        "fiber_power": -active / found["cosine"] * found["fiber_velocity"],
        "work": np.cumulative_sum(steps, axis=0, include_initial=True),
    }
    tables = {k: Table(known.times, model.muscle_names, v, False) for k, v in columns.items()}
    return MuscleStates(**tables, notes=known.notes, problems=known.problems)


def muscle_loads(model: Model, known: History) -> dict[str, Floats]:
    """Each of the engine's `MUSCLE_QUANTITIES`: [row, muscle]. Passive forces are the fibre's."""
    system = system_of(model)
    found = np.empty((len(known.times), len(model.muscles), len(MUSCLE_QUANTITIES)))
    with borrowed(new_stepper, system, DEFAULT_ACCURACY) as stepper:
        for rows in in_chunks("Muscle states", len(found)):
            given = Rows(known.times[rows], known.states[rows], known.controls[rows])
            find_muscle_loads(system, stepper, given, found[rows])
    if (failed := ~np.isfinite(found).all(axis=(1, 2))).any():
        raise AnalysisError(f"the muscles' forces cannot be found at {known.times[failed][0]:g} s")
    return dict(zip(MUSCLE_QUANTITIES, np.moveaxis(found, -1, 0), strict=True))
