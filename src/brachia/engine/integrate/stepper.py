"""The one integrator: an implicit Runge-Kutta method with error control.

Fibres in series with tendons are stiff, and so are light bones held by strong muscles. Each stage
is therefore implicit, but cheaply so. Forward kinematics runs once a stage, at the predicted pose.
Each fibre is a scalar equation. What remains is a Newton iteration on the accelerations, which
mostly ends after one pass. `steps` puts the stages together.
"""

from collections.abc import Sequence
from math import sqrt

from brachia.engine.integrate.controls import ControlKnots
from brachia.engine.integrate.equations import (
    contract_muscles,
    follow_lags,
    form_newton_matrix,
    move_paths,
    realize_bodies,
    sum_forces,
)
from brachia.engine.integrate.events import Event
from brachia.engine.integrate.sliding import hold_caught
from brachia.engine.integrate.tableau import Tableau
from brachia.engine.jit import Matrix, Struct, Vector, inline_kernel, kernel, shared_kernel
from brachia.engine.linalg.dense import inner
from brachia.engine.multibody.constraints import (
    factor_kkt,
    oppose_constraint_accelerations,
    solve_kkt,
)
from brachia.engine.multibody.dynamics import composite_rigid_body
from brachia.engine.multibody.gimbals import (
    Chart,
    Motion,
    change_to_charts,
    rates_to_angles,
    rates_to_charts,
    to_angles,
)
from brachia.engine.paths.forecast import Forecast, follow_paths
from brachia.engine.system import State, System, Workspace, parts

# A simulation's status.
OK, PAUSED, DIVERGED, STALLED, LOOP_OPEN, UNSHARED = range(6)

FIRST_STEP = 1e-3  # s
SHORT_STEP = 1e-5  # s
MOST_SHORT_STEPS = 200_000
"""Past this a simulation is stuck, and gives up."""

SPEED_ERROR_WEIGHT = 0.1  # s
"""An error in speed lasts about this long before the muscles' damping ends it."""

SHORTEST_STEP = 1e-8  # s
_MOST_ITERATIONS = 8
_NEWTON_TOLERANCE = 0.3  # of the step's
STAGE_CLEARANCE = 1e-4  # rad; nearer a pole, rounding would swamp the centrifugal forces


class Stepper(Struct):
    """A simulation under way."""

    work: Workspace
    forecast: Forecast
    event: Event
    tableau: Tableau
    l_stable_tableau: Tableau
    tolerance: float
    state: Vector  # [state]
    base: Vector  # [state]; the explicit part of the stage being solved
    rates: Matrix  # [stage, state]; the first row belongs to `state`
    activations: Matrix  # [stage, muscle]; found apart, so their rates are left at zero
    ends: Matrix  # [(state, rates, state, rates), state]; of the last step, in its charts
    charts: Sequence[Chart]
    last_paths: Matrix
    """For `bridge_jumps`. It has no rows unless jumps are to be bridged."""
    catches: Matrix
    """For `sliding`: a row for each free variable, or none if no joint is to be held."""
    jerk: Vector  # [free]; over the last step
    controls: Vector  # [control]; those that the first row of rates was found with
    interval: ControlKnots
    """Room for the controls from one row to the next."""
    steps_between_pauses: int
    charted: bool = False
    """Whether `state`, `base` and `rates` are in the active charts. Only within a step."""
    status: int = OK
    row: int = 0
    """The last that was reached, of the trajectory being filled in."""
    time: float = 0.0
    knot: int = 0
    """The last one that `time` has passed, among the present controls' knots."""
    step: float = FIRST_STEP
    floor: float = SHORTEST_STEP
    """A step this short is taken whatever its error, which is how a jump in force is crossed."""
    contraction: float = 1.0
    """The error left by a Newton pass, as a fraction of its correction, when last measured."""
    l_stable: bool = False
    """Which tableau the last step used."""
    rings: bool = False
    """Whether that step met a vibration, so that the next needs the L-stable one."""
    stale: bool = True
    """Whether the first row of rates has yet to be found."""
    short_steps: float = 0.0
    """Less those that longer steps have since made up for."""
    budget: int = 0
    """How many more steps may be tried before control returns to Python."""


@inline_kernel
def tableau_in_use(stepper: Stepper) -> Tableau:
    return stepper.l_stable_tableau if stepper.l_stable else stepper.tableau


@shared_kernel
def solve_stage(system: System, stepper: Stepper, time: float, step: float, guess: Vector) -> bool:
    """Solve rates = f(time, base + step · rates), in `guess`. Returns whether it converged."""
    work, kin = stepper.work, stepper.work.kin
    base, rates = parts(system, stepper.base), parts(system, guess)
    for i in range(system.nv):
        kin.acceleration[i] = rates.v[i]
        kin.rate[i] = base.v[i] + step * kin.acceleration[i]
        kin.value[i] = base.q[i] + step * kin.rate[i]
    kin.value[system.nv] = time
    if stepper.charted:
        to_angles(stepper.charts, Motion(kin.value, kin.rate, kin.acceleration), STAGE_CLEARANCE)
    realize_bodies(system, work)
    composite_rigid_body(system.skeleton, kin, work.dyn)
    follow_paths(system.skeleton, kin, system.paths, work.geometry, stepper.forecast, step)
    follow_lags(system, work, base, step, rates)

    previous = 0.0
    for iteration in range(_MOST_ITERATIONS):
        move_paths(system, work)
        contract_muscles(system, work, base, step, rates)
        correction = sum_forces(system, work)
        form_newton_matrix(system, work, step)
        hold_caught(work, stepper.catches, correction, rates)
        if not factor_kkt(work.constraints):
            return False
        oppose_constraint_accelerations(system.skeleton, kin, work.constraints)
        solve_kkt(work.constraints, correction)
        size = _correct(system, stepper, step, correction, rates) / stepper.tolerance
        if iteration:
            if not size < previous:
                return False
            stepper.contraction = size / (previous - size)
        if size * stepper.contraction <= _NEWTON_TOLERANCE:
            return True
        previous = size
    return False


@kernel
def _correct(system: System, stepper: Stepper, step: float, change: Vector, rates: State) -> float:
    """Change the accelerations, and all that follows them. Returns the size of the change."""
    work, kin = stepper.work, stepper.work.kin
    for i in range(system.nv):
        kin.value[i] += step * step * change[i]
        work.drift[i] += step * step * change[i]
    for index in range(len(system.muscles)):
        load, gradient = work.loads[index], work.geometry.gradient[index]
        stretch = step * step * inner(change[load.first : load.stop], gradient[load.first :])
        rates.fiber[index] += load.fiber_slope * stretch

    motion = Motion(kin.value, kin.rate, kin.acceleration)
    if stepper.charted:
        rates_to_charts(stepper.charts, motion)
        change_to_charts(stepper.charts, change)
    weight, size = parts(system, system.error_weight), 0.0
    for i in range(system.nv):
        kin.acceleration[i] += change[i]
        kin.rate[i] += step * change[i]
        rates.q[i], rates.v[i] = kin.rate[i], kin.acceleration[i]
        size += (step * change[i] * weight.v[i]) ** 2
    if stepper.charted:
        rates_to_angles(stepper.charts, motion)
    return sqrt(size)
