"""What the arm meets in a trial: a load, the robot's forces, and the cursor."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import cast

import numpy as np
from numpy.typing import ArrayLike

from brachia.analysis.simulation.pushes import Push, pushable
from brachia.arrays import Floats, checked_array
from brachia.engine.integrate.stepper import Stepper
from brachia.engine.linalg.vectors import ZERO, Vec3
from brachia.engine.packing.skeleton import as_matrix, new_kinematics
from brachia.engine.packing.system import new_stepper, system_of
from brachia.engine.queries.hand import hand_position, packed_hand
from brachia.errors import InputError
from brachia.learning.cerebellum.plants.robot import Robot
from brachia.learning.cerebellum.protocol import Block, ForceFunction
from brachia.learning.plans import PERIOD, Plan, movement_plane
from brachia.learning.tasks.trials import in_field
from brachia.model import Model

WALL_STIFFNESS, WALL_DAMPING = 6000.0, 50.0  # N/m and N·s/m, of a channel

_MOST_BOW = 0.1  # of its length, by which a reach may leave its line and still have one
_NO_FORCE = np.zeros((3, 3))


@dataclass(frozen=True, eq=False)
class World:
    """An `arm` under a block's perturbations, or in a channel. One thread may use it."""

    arm: Model
    block: Block | None = None
    is_channel: bool = False

    @cached_property
    def plane(self) -> Floats:
        return movement_plane(self.arm, self.block.movements if self.block else [])

    @cached_property
    def viscosity(self) -> Floats:
        return self._in_ground(self.block.field if self.block else None)

    @cached_property
    def loaded(self) -> Model:
        """The arm with the load and the viscous field, which are part of its equations."""
        if self.block is None:
            return self.arm
        model = self.arm.with_hand_mass(self.block.load) if self.block.load else self.arm
        return model if self.block.field is None else in_field(model, self.viscosity, None)

    @cached_property
    def model(self) -> Model:
        """With the robot's three controls, if it has a force of its own."""
        forces = {"elastic", "divergent", "pushes", "force"} & self._perturbations
        return pushable(self.loaded, None) if forces or self.is_channel else self.loaded

    @cached_property
    def stepper(self) -> Stepper:
        return new_stepper(system_of(self.model))

    @property
    def has_feedback(self) -> bool:
        return self.block is None or self.block.feedback

    @property
    def has_cursor(self) -> bool:
        return bool({"rotation", "cursor_gain"} & self._perturbations)

    def cursor(self, plan: Plan, positions: Floats) -> Floats:
        """Where the hand is seen to be."""
        if not (self.block and self.has_cursor):
            return positions
        cos, sin = np.cos(self.block.rotation), np.sin(self.block.rotation)
        turn = np.eye(3) + self._in_ground([[cos - 1, -sin], [sin, cos - 1]])
        start = hand_position(self.arm, plan.q[0], plan.start)
        return np.asarray(start + self.block.cursor_gain * (positions - start) @ turn.T)

    def robot(self, plan: Plan) -> Robot:
        """Ready for a trial."""
        if not (self.block and (self._perturbations or self.is_channel)):
            return self._idle_robot
        stiffness, damping, left = self._in_ground(self.block.elastic), _NO_FORCE, np.zeros(3)
        if self.is_channel:
            along = self.direction(plan)
            across = np.eye(3) - np.outer(along, along)
            stiffness, damping = -WALL_STIFFNESS * across, -WALL_DAMPING * across
        elif self.block.divergent:
            x, y = self.plane @ self.direction(plan)
            left = np.array([-y, x]) @ self.plane
        return replace(
            self._idle_robot,
            is_on=True,
            waits=self.block.force is not None,
            start=Vec3(*hand_position(self.arm, plan.q[0], plan.start)),
            stiffness=as_matrix(stiffness),
            damping=as_matrix(damping),
            left=Vec3(*left),
            divergence=float(self.block.divergent),
            positions=np.zeros((len(plan.q), 3)),
            velocities=np.zeros((len(plan.q), 3)),
            forces=_pushes(self.block.pushes, plan.times),
        )

    def users_force(self, robot: Robot, time: float, row: int) -> Floats:
        function = cast(ForceFunction, self.block and self.block.force)
        force = function(time, robot.positions[row].copy(), robot.velocities[row].copy())
        return checked_array("block's force", np.ravel(force), (3,))

    def direction(self, plan: Plan) -> Floats:
        """The unit vector along a straight reach."""
        path = hand_position(self.arm, plan.q, plan.times)
        path -= path[0].copy()
        length = np.linalg.norm(path[-1])
        if not np.linalg.norm(np.cross(path, path[-1]), axis=1).max() < _MOST_BOW * length**2:
            raise InputError("a channel or a divergent field needs straight reaches of the hand")
        return np.asarray(path[-1] / length)

    @cached_property
    def _perturbations(self) -> set[str]:
        return set(self.block.perturbations if self.block else ())

    @cached_property
    def _idle_robot(self) -> Robot:
        (skeleton, stations), no_rows = packed_hand(self.arm), np.zeros((0, 3))
        return Robot(
            is_on=False,
            waits=False,
            control=-1 if self.model is self.loaded else len(self.arm.controlled),
            skeleton=skeleton,
            kin=new_kinematics(skeleton),
            hand=stations.points[0],
            start=ZERO,
            stiffness=as_matrix(_NO_FORCE),
            damping=as_matrix(_NO_FORCE),
            left=ZERO,
            divergence=0.0,
            positions=no_rows,
            velocities=no_rows,
            forces=no_rows,
        )

    def _in_ground(self, given: ArrayLike | None) -> Floats:
        matrix = _NO_FORCE if given is None else np.asarray(given, float)
        return self.plane.T @ matrix @ self.plane if len(matrix) == 2 else matrix


def _pushes(pushes: Sequence[Push], times: Floats) -> Floats:
    """Each row has the mean force of its step, so that a push keeps its impulse."""
    forces = np.zeros((len(times), 3))
    for push in pushes:
        during = np.minimum(times + PERIOD, push.end) - np.maximum(times, push.start)
        if not (during[:-1] > 1e-12).any():
            raise InputError(
                f"the push from {push.start:g} to {push.end:g} s misses the movement, "
                f"which runs from {times[0]:g} to {times[-1]:g} s"
            )
        forces += np.outer(during.clip(0) / PERIOD, push.force)
    return forces
