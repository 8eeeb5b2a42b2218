"""A load or prescribed control that is briefer than a step still gives its whole impulse."""

import numpy as np
import pytest

import brachia as br
from brachia.engine.packing.system import system_of
from brachia.model import (
    Body,
    Constant,
    Coordinate,
    CoordinateActuator,
    ExternalLoad,
    Frame,
    GcvSpline,
    Joint,
    Model,
    PiecewiseConstant,
    PiecewiseLinear,
    PrescribedController,
    validate,
)

MASS, WIDTH = 2.0, 5e-4
GRID = np.arange(201) * WIDTH
NONE = (Constant(0.0),) * 3


def taps(at):
    """Each of 1 N·s."""
    spike = np.where(np.isclose(GRID, at), 1 / WIDTH, 0.0)
    yield PiecewiseConstant((0, at, at + WIDTH, 1), (0, 1 / WIDTH, 0, 0))
    yield PiecewiseLinear((0, at - WIDTH, at, at + WIDTH, 1), (0, 0, 1 / WIDTH, 0, 0))
    yield GcvSpline(tuple(GRID), tuple(spike), degree=3)


def puck(*forces, controllers=()):
    rail = Joint("rail", "Slider", Frame(), Frame("puck"), (Coordinate("x", is_angle=False),))
    body = Body("puck", MASS, inertia=(1, 1, 1, 0, 0, 0))
    return validate(Model("puck", (body,), (rail,), forces=forces, controllers=controllers))


def loaded(function):
    frames = {"force_frame": "ground", "point_frame": "puck"}
    force = (function, *NONE[1:])
    return puck(
        ExternalLoad(name="tap", body="puck", force=force, point=NONE, torque=NONE, **frames)
    )


def driven(function):
    controller = PrescribedController(name="tap", actuators=("motor",), functions=(function,))
    return puck(CoordinateActuator(name="motor", coordinate="x"), controllers=(controller,))


@pytest.mark.parametrize("build", [loaded, driven])
@pytest.mark.parametrize("at", [0.0415, 0.058, 0.07])
def test_a_tap_between_stages_is_felt(build, at):
    for model in map(build, taps(at)):
        rest = np.zeros((2, len(model.control_names)))
        played = br.simulate(model, br.Table([0, 0.1], model.control_names, rest)).states.values
        stepped = br.simulate_batch(model, rest[None], played[0], dt=0.05)[0]
        assert [played[-1, 1], stepped[-1, 1]] == pytest.approx([1 / MASS] * 2, rel=1e-3)


def test_a_smooth_load_leaves_the_steps_long():
    model = loaded(GcvSpline(tuple(GRID), tuple(np.sin(10 * np.pi * GRID)), degree=3))
    assert system_of(model).breakpoints.tolist() == [np.inf]
