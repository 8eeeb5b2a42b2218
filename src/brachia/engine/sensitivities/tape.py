"""The linearized steps of one simulation."""

from brachia.engine.jit import Indices, Matrix, Struct, Tensor, Vector
from brachia.engine.system import Workspace

# What is kept of a muscle at a stage. FIBER is the explicit part of the fibre's length.
(
    FORCE_BY_FIBER,
    FORCE_BY_ACTIVATION,
    VELOCITY_BY_LENGTH,
    VELOCITY_BY_FIBER,
    VELOCITY_BY_ACTIVATION,
    ACTIVATION_BY_START,
    ACTIVATION_BY_EXCITATION,
    MUSCLE_SLOPES,
) = range(8)

NO_TROUBLE, AT_POLE, GRAZING = -1, -2, -3

NUDGE = 1e-6
"""The step of a finite difference, in radians, metres or a control's own units."""

ROUNDING = 1e-7
"""How far beyond its bound a control or activation may lie from having been in single precision."""


class StepEnd(Struct):
    """What is known at the two ends of a step alone, and is interpolated between them.

    A *pose* is the free variables and then time. A *balance* is the net force on each free
    variable, followed by the loops' accelerations. A *cause* is a free variable, the rate of one,
    or one of the `inputs`.
    """

    pose: Vector
    lengths: Vector  # [path]
    gradients: Matrix  # [path, pose]
    hessians: Tensor  # [path, free, pose]; the slopes of its gradient
    slopes: Matrix  # [cause, balance]; with the paths' pulls held
    travel: float = 0.0
    """How far the pose has moved since the Hessians were found."""


class Differences(Struct):
    """Room to difference the equations of motion."""

    work: Workspace
    inputs: Indices
    """The controls that are not muscles'."""
    state: Vector  # [state]; of the stage
    move: Vector  # [pose]; over the whole step
    residuals: Matrix  # [path, free]; the change of its gradient that the Hessians do not explain
    events: Indices  # [path]; what it met in the step
    multipliers: Vector  # [loop row]
    balance: Vector
    gradients: Matrix  # [path, pose]; before a nudge
    lengths: Vector  # [path]
    start: StepEnd
    end: StepEnd


class Crossings(Struct):
    """Each path's latest crossing of a jump or kink."""

    times: Vector  # [path]
    normals: Matrix  # [path, pose]; of its surface; its product with that step's move is 1
    point: Vector  # [pose]; room to search in


class Tangent(Struct):
    """A small change of the simulation, carried over one step."""

    controls: Vector  # [control]
    start: Vector  # [state]
    rates: Matrix  # [stage, state]
    end: Vector  # [state]


class Tape(Struct):
    """Each step has a record for each stage. Its first is filled in only where the step `restarts`.

    Elsewhere the first stage is the last of the step before.
    """

    differences: Differences
    crossings: Crossings
    newton: Matrix  # [free, free]
    trouble: int = NO_TROUBLE
    """The first `AT_POLE`, or path that has caught a joint; or failing those, `GRAZING`."""
    trouble_time: float = 0.0

    sizes: Vector  # [step]
    restarts: Indices  # [step]
    l_stable: Indices  # [step]; as in `Stepper`
    acting: Matrix  # [step, control]; 1, or 0 for one that is beyond its bounds
    accelerations: Tensor  # [record, cause and then force, free]; their slopes, if explicit
    implicit: Tensor  # [record, free, free]; turns those into the slopes of the implicit stage
    gradients: Tensor  # [record, muscle, free]
    muscles: Tensor  # [record, muscle, slope]

    # After a step that jumps, a tangent gains ``saltations · (advances · tangent)``.
    jumps: Indices  # [step]
    saltations: Matrix  # [step, state]
    advances: Matrix  # [step, free value or rate]

    steps_before: Indices  # [row]
    coordinates: Tensor  # [row, free value or rate, coordinate value or speed]
    fibers: Tensor  # [row, muscle, (by fibre length, by path length)]; of the row's fibre state
    start: Matrix  # [coordinate value or speed, free value or rate]
    row: Vector  # [state name]

    probe: Tangent
    """A random one, whose errors size the steps."""
    probe_size: float = 0.0
    probe_scales: Vector  # [control]
    random: Matrix  # [row, control], and in the last row [state and then column]; about ±1
    flow: Tangent

    adjoint: Vector  # [state]
    rate_adjoints: Matrix  # [stage, state]
    base: Vector  # [state]; of a stage's explicit part, in a tangent or an adjoint
    spare: Matrix  # [3, free]
