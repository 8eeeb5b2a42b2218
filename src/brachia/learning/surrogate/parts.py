"""What the forward model is made of. It is saved under these names."""

from typing import NamedTuple

from jax import Array

from brachia.learning.nn.layers import Dense
from brachia.learning.surrogate.charts import Chart
from brachia.learning.surrogate.muscles import Muscles


class Wiring(NamedTuple):
    """Which of a model's states and controls is which. It is read from the model, not learned."""

    driving: Array  # [driving]; the coordinates that fix the pose
    following: Array
    """[following]; every coordinate that moves, unless all of these drive and their speeds are
    their rates. Then none."""
    activations: Array  # [muscle]; the column among the states, or -1
    fibers: Array  # [muscle]; the same
    sources: Array  # [state]; its row among those that `decode` lines up
    excitations: Array  # [muscle]; the column among the controls
    actuators: Array  # [actuator]; the same
    jumps: Array  # [jump]; the driving coordinate along which a path's length jumps


class Constants(NamedTuple):
    """The model's dimensions, and the scales of the networks' inputs and outputs."""

    dt: Array
    resting: Array  # [state]; for those that never change
    min_control: Array  # [control]
    max_control: Array  # [control]
    jump_values: Array  # [jump]; of that coordinate
    pose_center: Array  # [driving]
    pose_spread: Array  # [driving]
    speed_spread: Array | None  # [driving]; for the `Weights`
    speed_limit: Array  # [driving]; keeps a rollout finite far outside what was learned
    output_center: Array  # [pose output]
    output_spread: Array  # [pose output]
    pose_bounds: Array | None  # [low or high, driving]; of the poses learned, in the charts


class MuscleWeights(NamedTuple):
    """Stacked along a first axis, one for each muscle."""

    layers: list[Dense]
    activation: Array  # [muscle, rising or falling, term]


class Weights(NamedTuple):
    """Before version 3, the muscles and the forces that grow with speed were networks too."""

    muscles: MuscleWeights
    gates: Dense
    mixing: Dense
    drag: Dense


class Paths(NamedTuple):
    """Version 2's networks of the paths, if the pose's own network does not give those."""

    layers: list[Dense]
    tolerance: Array  # [muscle, 1]; of its length


class PathGroup(NamedTuple):
    """Networks of one size, each for a muscle's length and slopes.

    Each gives several smooth branches and a gate for each, since a path that slips round an
    obstacle jumps from one branch to another.
    """

    muscles: Array  # [network]
    layers: list[Dense]


class Springs(NamedTuple):
    """The joint limits, springs and dampers on each driving coordinate, as the engine has them."""

    low: Array  # [driving, 1]; where the curves start
    span: Array  # [driving, 1]
    force: Array  # [driving, point], as are the next two
    stiffness: Array
    viscosity: Array


class Network(NamedTuple):
    wiring: Wiring
    constants: Constants
    muscles: Muscles
    pose: list[Dense]
    weights: Weights | None
    charts: list[Chart]
    paths: Paths | None
    springs: Springs | None
    couplings: Array | None
    """[following, driving]: the part of the following coordinates that is linear."""
    path_groups: list[PathGroup]
