"""Packs a whole model, and makes the workspaces that go with it."""

from dataclasses import replace

import numpy as np

from brachia.engine.integrate.controls import ControlKnots
from brachia.engine.integrate.events import Event
from brachia.engine.integrate.sliding import CATCH_SIZE
from brachia.engine.integrate.stepper import SPEED_ERROR_WEIGHT, Stepper
from brachia.engine.integrate.tableau import L_STABLE_TABLEAU, STAGES, TABLEAU
from brachia.engine.multibody.dynamics import Dynamics, LinkLoad
from brachia.engine.multibody.gimbals import Chart
from brachia.engine.packing.breakpoints import find_breakpoints
from brachia.engine.packing.bushings import new_deflections, pack_bushings
from brachia.engine.packing.cache import per_model
from brachia.engine.packing.forces import pack_cord, pack_forces
from brachia.engine.packing.gimbals import find_gimbals
from brachia.engine.packing.muscles.hill import pack_muscle
from brachia.engine.packing.paths import new_path_geometry, pack_paths, tabulate_paths
from brachia.engine.packing.paths.forecast import new_forecast
from brachia.engine.packing.skeleton import SkeletonBuilder, new_constraints, new_kinematics
from brachia.engine.system import NO_STATE, Muscle, PathLoad, System, Workspace
from brachia.model import Model

DEFAULT_ACCURACY = 1e-5

# What an error is worth in joint angle. One in fibre length, per optimal length, fades having
# changed the speed.
_FIBER_ERROR_WEIGHT = _LAG_ERROR_WEIGHT = 1.0


@per_model
def system_of(model: Model) -> System:
    """The system to simulate with, which is worth the making of tables."""
    system = pack_system(model)
    return replace(system, paths=tabulate_paths(system.skeleton, system.paths))


def pack_system(model: Model, *, constrained: bool = True) -> System:
    builder = SkeletonBuilder(model, constrained=constrained)
    paths = pack_paths(builder, [force.path for force in (*model.muscles, *model.cords)])
    forces = pack_forces(builder)
    skeleton = builder.finish()
    unbounded = [np.inf] * len(model.coordinates)
    return System(
        nv=len(skeleton.free),
        skeleton=skeleton,
        gimbals=[each for each in find_gimbals(model, skeleton) if constrained or each.charted],
        paths=paths,
        muscles=_pack_muscles(model),
        cords=[pack_cord(model, cord) for cord in model.cords],
        bushings=pack_bushings(builder),
        forces=forces,
        breakpoints=find_breakpoints(skeleton, forces),
        min_control=np.r_[
            [force.min_control for force in model.controlled], np.negative(unbounded)
        ],
        max_control=np.r_[[force.max_control for force in model.controlled], unbounded],
        error_weight=np.r_[
            np.repeat([1.0, SPEED_ERROR_WEIGHT], len(skeleton.free)),
            np.zeros(len(model.muscles)),
            [_FIBER_ERROR_WEIGHT / muscle.optimal_fiber_length for muscle in model.muscles],
            np.full(len(forces.lags), _LAG_ERROR_WEIGHT),
        ],
    )


def _pack_muscles(model: Model) -> list[Muscle]:
    columns = {name: column for column, name in enumerate(model.state_names)}
    return [
        Muscle(
            hill=pack_muscle(muscle),
            control=model.control_names.index(muscle.name),
            activation_column=NO_STATE
            if muscle.instant_activation
            else columns[muscle.state_names[0]],
            fiber_column=NO_STATE if muscle.rigid_tendon else columns[muscle.state_names[-1]],
        )
        for muscle in model.muscles
    ]


def new_workspace(system: System, accuracy: float = DEFAULT_ACCURACY) -> Workspace:
    skeleton = system.skeleton
    kin = new_kinematics(skeleton)
    joint_variables = 1 + max(len(skeleton.free), *(link.drive.variable for link in skeleton.links))
    return Workspace(
        kin=kin,
        dyn=Dynamics(
            links=[LinkLoad()] * len(skeleton.links),
            mass=np.zeros((joint_variables, joint_variables)),
        ),
        constraints=new_constraints(skeleton),
        geometry=new_path_geometry(skeleton, system.paths),
        loads=_new_loads(system),
        deflections=new_deflections(system.bushings, len(kin.value)),
        controls=np.zeros_like(system.min_control),
        force_tolerance=10 * accuracy,  # the solver's estimate of its error is generous
        force=np.zeros_like(kin.value),
        drift=np.zeros(len(skeleton.free)),
    )


def _new_loads(system: System) -> list[PathLoad]:
    sources: list[list[int]] = [[] for _ in system.paths.fixed_length]
    for segment in system.paths.segments:
        for path in segment.paths.tolist():
            sources[path] += [each for each in segment.sources.tolist() if each < system.nv]
    for polynomial in system.paths.polynomials:
        sources[polynomial.path] += range(system.nv)
    return [PathLoad(first=min(s, default=0), stop=max(s, default=-1) + 1) for s in sources]


def new_charts(system: System) -> list[Chart]:
    return [Chart(gimbal=gimbal) for gimbal in system.gimbals if gimbal.charted]


def step_budget(system: System) -> int:
    """About a tenth of a second's worth of steps, between chances for progress and Ctrl-C."""
    return 200_000 // (len(system.skeleton.links) + 3 * len(system.muscles) + len(system.cords)) + 1


def new_stepper(
    system: System, accuracy: float = DEFAULT_ACCURACY, bridging: bool = False
) -> Stepper:
    """With `bridging`, fibres take up any jump in their paths' lengths."""
    size = len(system.error_weight)
    return Stepper(
        work=new_workspace(system, accuracy),
        forecast=new_forecast(system.skeleton, system.paths, accuracy),
        event=Event(present=np.zeros((len(system.paths.segments), 3))),
        tableau=TABLEAU,
        l_stable_tableau=L_STABLE_TABLEAU,
        tolerance=accuracy,
        state=np.zeros(size),
        base=np.zeros(size),
        rates=np.zeros((STAGES, size)),
        activations=np.zeros((STAGES, len(system.muscles))),
        interval=ControlKnots(
            np.zeros(2), np.zeros((2, len(system.min_control))), np.zeros((2, len(system.muscles)))
        ),
        ends=np.zeros((4, size)),
        charts=new_charts(system),
        last_paths=np.zeros((len(system.muscles) * bridging, 3)),
        catches=np.zeros((0 if bridging else system.nv, CATCH_SIZE)),
        jerk=np.zeros(system.nv),
        controls=np.zeros_like(system.min_control),
        steps_between_pauses=step_budget(system),
    )
