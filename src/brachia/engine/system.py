"""A whole model as the kernels see it: a constant `System`, and a `Workspace` for each thread."""

from collections.abc import Sequence

from brachia.engine.bushings import Bushings, Deflections
from brachia.engine.dynamics import Dynamics
from brachia.engine.forces import Cord, Forces
from brachia.engine.jit import Struct, Vector
from brachia.engine.loops import Closure
from brachia.engine.muscles import Hill
from brachia.engine.muscles.contraction import UNSOLVED, Stage
from brachia.engine.paths import PathGeometry, Paths
from brachia.engine.skeleton import Kinematics, Skeleton

NO_STATE = -1


class Muscle(Struct):
    hill: Hill
    control: int
    activation_column: int
    """In a row of the model's states; `NO_STATE` if there is none."""
    fiber_column: int


class System(Struct):
    """The controls are the model's, followed by a reserve force for each coordinate.

    Inside the engine a state is the free variables, their rates, the muscles' activations, and
    their fibre lengths. Rows with the model's own state names are made in `states`.
    """

    skeleton: Skeleton
    paths: Paths
    """The muscles', and then the cords'."""
    muscles: Sequence[Muscle]
    cords: Sequence[Cord]
    bushings: Bushings
    forces: Forces
    min_control: Vector  # [control]
    max_control: Vector  # [control]
    error_weight: Vector  # [state]; what a unit of error in each is worth, in radians


class PathLoad(Struct):
    """How a path is moving and pulling."""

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
    closure: Closure
    geometry: PathGeometry
    """Its gradients are folded into the free variables and time."""
    loads: Sequence[PathLoad]
    deflections: Deflections
    force_tolerance: float
    """Of each muscle's balance, in maximum forces."""
    controls: Vector  # [control]
    force: Vector  # [variable]
    drift: Vector  # [free]; how far the variables have moved since the pose was surveyed
