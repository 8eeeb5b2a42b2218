"""A whole model as the kernels see it: a constant `System`, and a `Workspace` for each thread."""

from collections.abc import Sequence
from typing import NamedTuple

from brachia.engine.jit import Struct, Vector, inline_kernel
from brachia.engine.multibody.bushings import Bushings, Deflections
from brachia.engine.multibody.constraints import Constraints
from brachia.engine.multibody.dynamics import Dynamics
from brachia.engine.multibody.forces import Cord, Forces
from brachia.engine.multibody.gimbals import Gimbal
from brachia.engine.multibody.skeleton import Kinematics, Skeleton
from brachia.engine.muscles import Hill
from brachia.engine.muscles.contraction import UNSOLVED, Stage
from brachia.engine.paths import PathGeometry, Paths

NO_STATE = -1


class Muscle(Struct):
    hill: Hill
    control: int
    activation_column: int
    """In a row of the model's states; `NO_STATE` if there is none."""
    fiber_column: int


class System(Struct):
    """The controls are the model's, followed by a reserve force for each coordinate.

    The integrator's state is a `State`. Rows with the model's own state names are made in
    `integrate.states`.
    """

    nv: int
    """The number of free variables."""
    skeleton: Skeleton
    gimbals: Sequence[Gimbal]
    paths: Paths
    """The muscles', and then the cords'."""
    muscles: Sequence[Muscle]
    cords: Sequence[Cord]
    bushings: Bushings
    forces: Forces
    breakpoints: Vector
    """The times at which a step must end. The last is infinite."""
    min_control: Vector  # [control]
    max_control: Vector  # [control]
    error_weight: Vector  # [state]; what a unit of error in each is worth, in radians


class State(NamedTuple):
    """The named parts of the integrator's state, or of its rate of change."""

    q: Vector  # [free]
    v: Vector  # [free]; the rates of q
    activation: Vector  # [muscle]
    fiber: Vector  # [muscle]; lengths
    lagged: Vector  # [lag]; the activations of other actuators


@inline_kernel
def parts(system: System, state: Vector) -> State:
    nv, count = system.nv, len(system.muscles)
    rest = state[2 * nv :]
    return State(
        state[:nv], state[nv : 2 * nv], rest[:count], rest[count : 2 * count], rest[2 * count :]
    )


class PathLoad(Struct):
    """How a path is moving and pulling."""

    first: int
    stop: int
    """Only the free variables from `first` up to `stop` can change its length."""
    length: float = 0.0
    speed: float = 0.0
    tension: float = 0.0
    stiffness: float = 0.0
    """The tension's slope with length."""
    damping: float = 0.0
    """The tension's slope with speed."""
    fiber_slope: float = 0.0
    """The fibre velocity's slope with length."""
    stage: Stage = UNSOLVED


class Workspace(Struct):
    kin: Kinematics
    dyn: Dynamics
    constraints: Constraints
    geometry: PathGeometry
    """Its gradients are folded into the free variables and time."""
    loads: Sequence[PathLoad]
    deflections: Deflections
    force_tolerance: float
    """Of each muscle's balance, in maximum forces."""
    controls: Vector  # [control]; for an actuator that lags, its activation once a stage is solved
    force: Vector  # [variable]
    drift: Vector  # [free]; how far the variables have moved since the pose was realized
