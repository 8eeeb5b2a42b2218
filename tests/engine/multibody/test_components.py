"""Ligaments, formulas, lagging actuators, rods and controllers, each live against OpenSim."""

from dataclasses import replace

import numpy as np
import pytest
from support.dynamics import Twin, accelerations, relative_error
from support.osim_text import PENDULUM, loaded, muscle, objects
from support.tolerances import EXACT, SIMULATION, SPLINE_MUSCLE

import brachia as br
from brachia import model as parts
from brachia.analysis.id import joint_torques
from brachia.analysis.motions.motion import motion_table
from brachia.model import Frame, Offset
from brachia.model.expressions import UNARY

ARM = br.load_model("arm").without_wraps()
UPPER, LOWER = (body.name for body in ARM.bodies[-2:])
SHOULDER, ELBOW = ARM.coordinate_names
BARE = replace(ARM, forces=())
PATH = ARM.muscles[-1].path
TIMES = np.linspace(0, 0.3, 7)

LIGAMENT = parts.Ligament(
    name="strap",
    path=PATH,
    resting_length=0.11,
    max_force=200.0,
    force_length=parts.SimmSpline((0.5, 1.0, 1.1, 1.2, 2.0), (0.0, 0.0, 0.05, 0.2, 1.0)),
)
DAMPED_STOP = parts.ExpressionForce(
    name="stop", coordinate=ELBOW, expression="-k*(q-1)^3 - 0.2*qdot*abs(qdot); k = 2*j; j=1.5"
)
CAPSULE = parts.ExpressionBushing(
    name="capsule",
    frames=(Frame(UPPER, (Offset((0.01, -0.28, 0), (0.1, 0.2, 0.9)),)), Frame(LOWER)),
    expressions=("theta_x", "0", "3*sinh(theta_z)+theta_y", "9*delta_y", "1e3*delta_x^2", "2"),
    rotational_damping=(0.1, 0.2, 0.05),
    translational_damping=(1.0, 2.0, 3.0),
)
LAGGING = parts.ActivationCoordinateActuator(
    name="motor", coordinate=ELBOW, optimal_force=5.0, activation_time_constant=0.05
)
ROD = parts.DistanceConstraint(
    "rod", (Frame(), Frame(LOWER, (Offset((0, -0.1, 0)),))), ((0.3, 0.6, 0.1), (0, -0.2, 0)), 0.3
)
RAIL = parts.LineConstraint(
    "rail", (Frame(UPPER), Frame("hand")), ((0.1, -0.3, 0.0), (0.02, -0.2, 0.01)), (1.0, -2.0, 0.5)
)
ENDS = {"frames": (Frame(UPPER), Frame(LOWER)), "locations": ((0.05, -0.1, 0), (0.03, -0.1, 0.02))}
PISTON = parts.PointToPointActuator(name="piston", optimal_force=20.0, **ENDS)
COMPRESSED = parts.PointToPointSpring(
    name="spring", stiffness=50.0, resting_length=0.4, **ENDS | {"frames": ROD.frames}
)


def controlled(model, **functions):
    names, each = tuple(functions), tuple(functions.values())
    controller = parts.PrescribedController(name="script", actuators=names, functions=each)
    return replace(model, controllers=(controller,))


def start_of(model):
    return br.initial_state(model, [0.3, 1.0], [1.0, -2.0])


def unaided(model, start, times=TIMES):
    silence = np.zeros(len(model.controlled))
    run = br.simulate(model, lambda time, state: silence, initial=start, end=times[-1])
    return run.states.resample(times).values


@pytest.mark.parametrize(
    "force", [LIGAMENT, DAMPED_STOP, CAPSULE, COMPRESSED], ids=lambda force: force.name
)
def test_passive_forces_in_inverse_dynamics(force):
    model, (q, v, a) = BARE.with_forces([force]), np.array([[0.3, 0.8], [1, -2], [3, 4]])
    ours, bare = (joint_torques(m, np.zeros(1), np.array([[q, v, a]]))[0] for m in (model, BARE))
    theirs = Twin(model).enter(np.column_stack([q, v]).ravel()).torques(a)
    assert relative_error(ours, theirs) < EXACT < 1e-3 < relative_error(bare, theirs)


def test_every_function_of_a_formula():
    calls = [*UNARY, "sec", "csc", "cot", "square", "cube", "recip"]
    terms = [f"{index + 1}*{name}(q)" for index, name in enumerate(calls)]
    terms += ["min(q,qdot)", "3*max(q,qdot)", "-q^2^-.5", "8/2/q-1-q", "step(0)+delta(0)"]
    model = BARE.with_forces([replace(DAMPED_STOP, expression="+".join(terms))])
    state = np.array([0.3, 1.0, 0.7, -2.0])
    theirs = Twin(model).enter(state).accelerations()
    assert relative_error(accelerations(model, state), theirs) < EXACT


WAVE = parts.Sine(0.3, 20.0, 0.5, 0.4)
SPLINE = parts.GcvSpline((0.0, 0.1, 0.2, 0.3), (0.1, 0.6, 0.2, 0.4), 3)
MOVING = {
    "passive forces": BARE.with_forces([LIGAMENT, DAMPED_STOP, CAPSULE]),
    "rod": replace(BARE, constraints=(ROD,)),
    "struts": controlled(BARE.with_forces([PISTON, COMPRESSED]), piston=WAVE),
    "lag": controlled(BARE.with_forces([LAGGING]), motor=WAVE),
    "held controls": controlled(
        BARE.with_forces([LAGGING]), motor=parts.PiecewiseConstant((0.0, 0.123), (0.8, -0.3))
    ),
    "muscles": controlled(
        replace(ARM, forces=(ARM.muscles[0], LAGGING, *ARM.muscles[-2:])),
        TRIlong=SPLINE,
        BICshort=WAVE,
        BRA=parts.Step(0.05, 0.1, 0.05, 0.7),
    ),
}


@pytest.mark.parametrize("name", MOVING)
def test_simulations(name):
    model = MOVING[name]
    start = start_of(model)
    ours, theirs = unaided(model, start), Twin(model).enter(start).simulate(TIMES)
    assert np.degrees(np.abs(ours - theirs)[:, model.layout.q]).max() < SIMULATION
    np.testing.assert_allclose(
        *(each[:, model.layout.motors] for each in (ours, theirs)), atol=1e-4
    )


def test_a_rod_gives_opensims_accelerations():
    model = MOVING["rod"]
    theirs = Twin(model).enter(start_of(model)).accelerations()
    assert relative_error(accelerations(model, start_of(model)), theirs) < EXACT


def with_hand(*rotations, constraints=()):
    """`BARE`, with a hand that turns about x, y and z by these functions of its coordinates."""
    axes = tuple(
        parts.TransformAxis(tuple(axis), *each)
        for axis, each in zip(np.eye(3).tolist(), rotations, strict=False)
    )
    names = dict.fromkeys(name for axis in axes for name in axis.coordinates)
    ends = Frame(LOWER, (Offset((0.0, -0.25, 0.0)),)), Frame("hand")
    wrist = parts.Joint("wrist", "Custom", *ends, tuple(map(parts.Coordinate, names)), axes)
    hand = parts.Body("hand", 0.5, (0.01, -0.05, 0.0), (1e-3, 2e-3, 1.5e-3, 0.0, 0.0, 0.0))
    return replace(
        BARE, bodies=(*BARE.bodies, hand), joints=(*BARE.joints, wrist), constraints=constraints
    )


QUADRATIC = parts.MultivariatePolynomial((0.1, 0.5, -0.2, 0.3, 0.4, 0.15), 2, 2)
PLAIN_WRIST = [(parts.Linear(), (name,)) for name in "abc"]
COUPLED = {
    "rail": with_hand(*PLAIN_WRIST, constraints=(RAIL,)),
    "axes": with_hand(*PLAIN_WRIST[:2], (QUADRATIC, ("a", "b"))),
    "sine": with_hand((parts.Sine(0.8, 1.2, 0.1, 0.2), ("a",))),
    "coupler": with_hand(
        *PLAIN_WRIST[:1],
        constraints=(parts.CouplerConstraint("rhythm", "a", (SHOULDER, ELBOW), QUADRATIC),),
    ),
}


@pytest.mark.parametrize("name", COUPLED)
def test_rails_and_functions_of_several_coordinates(name, tmp_path):
    model = COUPLED[name]
    q, v = np.random.default_rng(0).uniform(0.2, 1.0, (2, model.layout.nq))
    # OpenSim's second derivatives of a multivariate polynomial are wrong.
    start = br.initial_state(model, q, 3 * v * (name in ("rail", "sine")))
    theirs = Twin(model).enter(start).accelerations()
    assert relative_error(accelerations(model, start), theirs) < EXACT
    model.save(tmp_path / "model.osim")
    assert br.load_model(tmp_path / "model.osim").constraints == model.constraints


def test_a_coordinate_accelerates_as_the_polynomial_that_it_follows():
    model = COUPLED["coupler"]
    start = br.initial_state(model, [0.3, 0.8, 0.0], [1.0, -2.0, 0.0])
    (x, y, value), (u, v, _) = start[model.layout.q], start[model.layout.v]
    ax, ay, acceleration = accelerations(model, start)
    assert value == pytest.approx(0.1 + (0.5 - 0.2 * y) * y + (0.3 + 0.4 * y + 0.15 * x) * x)
    slopes = (0.3 + 0.4 * y + 0.3 * x) * ax + (0.5 - 0.4 * y + 0.4 * x) * ay
    assert acceleration == pytest.approx(slopes + 0.3 * u * u + 0.8 * u * v - 0.4 * v * v)


def test_a_locked_coordinate_in_a_file_holds_the_one_that_it_follows(tmp_path):
    coupler = parts.CouplerConstraint("rhythm", "a", (ELBOW,), parts.Linear((0.5,)))
    written = with_hand(PLAIN_WRIST[0], constraints=(coupler,)).with_locked("a")
    written.save(tmp_path / "model.osim")
    model = br.load_model(tmp_path / "model.osim")
    assert model.notes == (f"{ELBOW} is locked, because a is and is coupled to it",)
    start = br.initial_state(model, [0.5, 0.0, 0.0])
    theirs = Twin(written).enter(start).accelerations()
    assert relative_error(accelerations(model, start), theirs) < EXACT


@pytest.mark.parametrize("order", [(0, 1, 2, 3), (3, 2, 0, 1)])
def test_a_loop_that_a_joint_closes(tmp_path, order):
    def pin(name, parent, child, at, on=(0.0, 0.0, 0.0)):
        ends = Frame(parent, (Offset(at),)), Frame(child, (Offset(on),))
        return parts.Joint(name, "Pin", *ends, (parts.Coordinate(f"{name}_q"),))

    down, across = (0.0, -0.3, 0.0), (0.2, 0.0, 0.0)
    joints = (
        pin("first", "ground", "a", (0.0, 0.0, 0.0)),
        pin("second", "a", "b", down),
        pin("third", "b", "c", across, down),
        pin("fourth", "c", "ground", (0.0, 0.0, 0.0), across),
    )
    bodies = tuple(parts.Body(n, 1.0, (0.02, -0.1, 0), (0.1, 0.08, 0.05, 0, 0, 0)) for n in "abc")
    br.Model("linkage", bodies, tuple(joints[i] for i in order)).save(file := tmp_path / "a.osim")
    model = br.load_model(file)
    start = br.initial_state(model, [0.3, 0.0, 0.0, 0.0], [1.0, 0.0, 0.0, 0.0])
    # In this parallelogram, two bodies turn and the third is carried along.
    angle = start[2 * model.coordinate_names.index("first_q")]
    moment = model.gravity[1] * (2 * 0.02 * np.cos(angle) + (2 * 0.1 + 0.3) * np.sin(angle))
    inertia = 2 * (0.05 + 0.02**2 + 0.1**2) + 0.3**2
    found = accelerations(model, start)
    assert found[model.coordinate_names.index("first_q")] == pytest.approx(moment / inertia)
    assert relative_error(found, Twin(model).enter(start).accelerations()) < EXACT

    larger = br.scale(model, factors=dict.fromkeys("abc", 1.1)).model
    assert [body.mass for body in larger.bodies] == pytest.approx(
        [1.1**3 * body.mass for body in model.bodies]
    )


def test_a_rigid_tendon_muscle(tmp_path):
    (plain,) = loaded(
        tmp_path, PENDULUM + objects("Force", muscle(kind="RigidTendonMuscle"))
    ).muscles
    sizes = {"optimal_fiber_length": 0.06, "tendon_slack_length": 0.055, "pennation_angle": 0.4}
    model = controlled(BARE.with_forces([replace(plain, path=PATH, **sizes)]), biceps=SPLINE)
    start = start_of(model)
    twin = Twin(model).enter(start)
    assert relative_error(accelerations(model, start, [0.1]), twin.accelerations()) < SPLINE_MUSCLE
    error = (unaided(model, start) - twin.simulate(TIMES))[:, model.layout.q]
    assert np.degrees(np.abs(error)).max() < SIMULATION


@pytest.mark.parametrize(
    "force",
    [
        replace(DAMPED_STOP, expression="-1e9*(q-1) - 1e6*qdot"),
        replace(CAPSULE, expressions=("0", "0", "1e9*theta_z", "0", "0", "0"),
                frames=(Frame(UPPER, (Offset(orientation=(0, 0, 1)),)), Frame(LOWER)),
                rotational_damping=(0, 0, 1e6)),
    ],
)  # fmt: skip
def test_a_stiff_formula_acts_as_a_lock(force):
    model, braced = BARE.with_forces([force]), BARE.with_locked(ELBOW, at=1.0)
    ours, locked = (unaided(m, br.initial_state(m, [0.3, 1.0])) for m in (model, braced))
    np.testing.assert_allclose(ours[:, ::2], locked[:, ::2], atol=5e-3)


def test_joint_reactions_count_the_lag_the_controller_and_the_rod():
    model = replace(MOVING["lag"], constraints=(ROD,))
    run = br.simulate(model, lambda time, state: [0.0], initial=start_of(model), end=0.05)
    ours = br.joint_reactions(model, run.states, run.excitations)
    twin = Twin(model).enter(run.states.values[-1], 0.05)
    twin.accelerations()
    for joint in model.joints[1:]:
        theirs = twin.model.getJointSet().get(joint.name)
        wrench = theirs.calcReactionOnChildExpressedInGround(twin.state)
        moment, force = wrench.get(0), wrench.get(1)
        np.testing.assert_allclose(ours.force(joint.name)[-1], force.to_numpy(), atol=1e-6)
        np.testing.assert_allclose(ours.moment(joint.name)[-1], moment.to_numpy(), atol=1e-6)


def test_tracking_and_static_optimization_use_them():
    motors = [
        replace(LAGGING, name=name, coordinate=name, optimal_force=30)
        for name in ARM.coordinate_names
    ]
    model = BARE.with_forces([LIGAMENT, DAMPED_STOP, CAPSULE, *motors])
    times = np.linspace(0, 1, 101)
    motion = motion_table(model, times, 0.6 + np.outer(1 - np.cos(np.pi * times), [0.2, 0.4]))
    torques = br.inverse_dynamics(model, motion).torques.values
    shared = br.static_optimization(model, motion).forces.select(ARM.coordinate_names)
    np.testing.assert_allclose(shared.values, torques, atol=1e-4)
    tracked = br.track(controlled(model, **{ELBOW: WAVE}), motion)
    assert np.degrees(np.abs(tracked.errors.values)).max() < 0.1
    assert max(each.peak for each in tracked.residuals.values()) < 1e-3
    replay = br.simulate(model, tracked.excitations, initial=tracked.states)
    np.testing.assert_allclose(replay.states.values, tracked.states.values, atol=1e-9)
