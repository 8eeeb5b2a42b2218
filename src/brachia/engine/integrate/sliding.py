"""A joint that is caught on a jump in a muscle's path, and pushed back from either side.

It bounces across the jump ever more often, and each bounce costs ten steps. Once the bounces are
slight, Filippov's sliding mode takes their place: the joint is held, and the muscle's force and
its fibre's velocity are blends of those on the two sides, in the share that holds it. The joint
is let go when no share will do.

This is done for a muscle on an elastic tendon that crosses one coordinate. Holding that coordinate
then parts the muscle from the rest of the arm.
"""

from math import inf, sqrt
from typing import NamedTuple

from brachia.engine.integrate.equations import form_newton_matrix
from brachia.engine.integrate.events import Event
from brachia.engine.jit import Matrix, Vector, kernel
from brachia.engine.linalg.dense import add_scaled, fill
from brachia.engine.multibody.constraints import factor_kkt, solve_kkt
from brachia.engine.muscles import Hill, contract
from brachia.engine.muscles.hill import clamp
from brachia.engine.muscles.search import MAX_ITERATIONS, Search, narrow
from brachia.engine.paths.lengths import solve_segment
from brachia.engine.system import State, System, Workspace

# A free variable's row of `catches`. It is all zeros at first.
(
    _HELD,  # 1 or 0
    _MUSCLE,
    _BOUNCES,  # slight ones in a row
    _TIME,  # of the last crossing, and the speed then
    _SPEED,
    _LENGTH,  # of the muscle on one side of the jump, and its slope
    _SLOPE,
    _OTHER_LENGTH,
    _OTHER_SLOPE,
    CATCH_SIZE,
) = range(10)

_FEWEST_BOUNCES = 8  # a brief rattle is cheaply followed, and may grow again
_LOW_BOUNCE = 100.0  # times the accuracy
_BRIEF, _HELD_STEP = 1.5, 0.8  # s, times the root of the accuracy; of a bounce, and of a step
_ARMATURE = 1e12  # kg·m²; an inertia that holds a variable still


class _Blend(NamedTuple):
    excess: float
    """The part of the load that no blend can meet. The joint is held while there is none."""
    velocity: float
    """Of the fibre."""
    velocity_slope: float


@kernel
def longest_step(catches: Matrix, accuracy: float) -> float:
    """The steps' error control does not see a held muscle's fibre."""
    for catch in catches:
        if catch[_HELD]:
            return _HELD_STEP * sqrt(accuracy)
    return inf


@kernel
def hold_caught(work: Workspace, catches: Matrix, force: Vector, rates: State) -> None:
    """Amend a stage's net `force` and Newton matrix. The held muscles are left for `slide`."""
    for i, catch in enumerate(catches):
        if catch[_HELD]:
            muscle = int(catch[_MUSCLE])
            force[i] += work.loads[muscle].tension * work.geometry.gradient[muscle, i]
            force[i] -= _ARMATURE * work.kin.acceleration[i]
            work.constraints.matrix[i, i] += _ARMATURE
            rates.fiber[muscle] = 0.0


@kernel
def _blend(hill: Hill, catch: Vector, activation: float, fiber: float, load: float) -> _Blend:
    """The one whose moment meets the `load` of all other forces."""
    one = contract(hill, activation, catch[_LENGTH], fiber, 0.0, 0.0, 0.0)
    other = contract(hill, activation, catch[_OTHER_LENGTH], fiber, 0.0, 0.0, 0.0)
    moment = one.force * catch[_SLOPE]
    jump = other.force * catch[_OTHER_SLOPE] - moment + 1e-300
    wanted = (load - moment) / jump
    share = clamp(wanted, 0.0, 1.0)  # of the time that is spent on the other side
    return _Blend(
        abs((wanted - share) * jump),
        one.fiber_velocity + share * (other.fiber_velocity - one.fiber_velocity),
        one.velocity_slope + share * (other.velocity_slope - one.velocity_slope),
    )


@kernel
def withheld_acceleration(
    system: System, work: Workspace, catches: Matrix, state: State, rates: State
) -> float:
    """What the held joints would have in a stage if they were let go. It counts as its error."""
    total = 0.0
    for i, catch in enumerate(catches):
        if catch[_HELD]:
            index, load = int(catch[_MUSCLE]), _ARMATURE * rates.v[i]
            hill, activation = system.muscles[index].hill, work.loads[index].stage.activation
            excess = _blend(hill, catch, activation, state.fiber[index], load).excess
            total += excess / work.dyn.mass[i, i]
    return total


@kernel
def slide(
    system: System, work: Workspace, catches: Matrix, state: State, rates: State, step: float
) -> bool:
    """After a step, move the held muscles' fibres, by the backward Euler method.

    Returns whether a joint was let go.
    """
    released = False
    for i, catch in enumerate(catches):
        if not catch[_HELD]:
            continue
        index, load = int(catch[_MUSCLE]), _ARMATURE * rates.v[i]
        hill, activation = system.muscles[index].hill, work.loads[index].stage.activation
        start, unit = state.fiber[index], hill.optimal_length
        search = Search(start / unit, -inf, inf, inf)
        for _ in range(MAX_ITERATIONS):
            blend = _blend(hill, catch, activation, unit * search.x, load)
            residual = search.x - (start + step * blend.velocity) / unit
            search = narrow(search, residual, -residual / (1.0 + step * blend.velocity_slope))
            if not search.stride > 1e-9:
                break
        state.fiber[index] = max(unit * search.x, hill.min_fiber_length)
        if blend.excess != 0.0:
            catch[_HELD], catch[_BOUNCES], released = 0.0, 0.0, True
    return released


@kernel
def _bounces_slightly(catch: Vector, time: float, speed: float, accuracy: float) -> bool:
    """Count a crossing. Returns whether the bounces have been slight for long enough."""
    flight = time - catch[_TIME]
    is_low = abs(speed) * flight / 4.0 < _LOW_BOUNCE * accuracy
    is_slight = speed * catch[_SPEED] < 0.0 and is_low and flight < _BRIEF * sqrt(accuracy)
    catch[_BOUNCES], catch[_TIME], catch[_SPEED] = (catch[_BOUNCES] + 1.0) * is_slight, time, speed
    return bool(catch[_BOUNCES] >= _FEWEST_BOUNCES)


@kernel
def _can_hold(system: System, work: Workspace, path: int, variable: int) -> bool:
    for i in range(system.nv + 1):
        if i != variable and abs(work.geometry.gradient[path, i]) > 1e-12:
            return False
    return path < len(system.muscles) and system.muscles[path].hill.elastic


@kernel
def catch_joint(
    system: System, work: Workspace, catches: Matrix, event: Event, state: State, accuracy: float
) -> bool:
    """After a step across the `event`, hold its joint if that is caught. Returns whether it is."""
    segment, kin = system.paths.segments[event.crossed], work.kin
    if len(segment.sources) != 1 or len(segment.paths) != 1 or segment.sources[0] >= len(catches):
        return False
    i, path = segment.sources[0], segment.paths[0]
    catch = catches[i]
    if not _bounces_slightly(catch, kin.value[system.nv], state.v[i], accuracy):
        return False
    if not _can_hold(system, work, path, i):
        return False

    length, slope = work.geometry.length[path], work.geometry.gradient[path, i]
    length -= solve_segment(system.skeleton, kin, system.paths, segment, work.geometry)
    slope -= work.geometry.unfolded[i]
    catch[_HELD], catch[_MUSCLE] = 1.0, path
    catch[_LENGTH], catch[_SLOPE] = length + event.before.length, slope + event.before.slope
    catch[_OTHER_LENGTH] = length + event.after.length
    catch[_OTHER_SLOPE] = slope + event.after.slope

    # An impulse on this variable alone stops it, and leaves the mean of the bouncing motion.
    change = work.force[: system.nv]
    form_newton_matrix(system, work, 0.0)
    for j in range(system.nv):
        work.constraints.matrix[j, j] += _ARMATURE * catches[j, _HELD]
        change[j] = -_ARMATURE * catches[j, _HELD] * state.v[j]
    factor_kkt(work.constraints)
    fill(work.constraints.target, 0.0)
    solve_kkt(work.constraints, change)
    add_scaled(state.v, 1.0, change)
    return True
