"""Points that move with a model's masses. They show what a motion asks of the joints.

The angles do not: at a shoulder's pole they swing while the arm is still.
"""

from dataclasses import replace

import numpy as np

from brachia.arrays import Floats
from brachia.engine.packing.cache import per_model
from brachia.engine.queries.poses import marker_positions
from brachia.model import Model
from brachia.model.frames import Frame, Marker, vec3

_LEVER = 0.5  # m; about as far as a body's centre is from a joint that turns it
_LIGHTEST = 0.003  # of the model's mass; a lighter body does not count
_ASIDE = np.array([[1, 1, 1], [-1, -1, 1]]) / np.sqrt(3)  # along no axis that a joint turns about


def mass_points(model: Model, time: Floats, q: Floats) -> Floats:
    """Two on each body: [frame, point, 3].

    They lie beside the centre of mass, at its radius of gyration, and so show the turning too.
    """
    return marker_positions(_with_mass_points(model), q, time)


def levers(model: Model) -> Floats:
    """About how many metres a unit of each coordinate moves them."""
    return np.array([_LEVER if each.is_angle else 1.0 for each in model.coordinates])


@per_model
def _with_mass_points(model: Model) -> Model:
    """Without its constraints, as in inverse dynamics: noise has opened the loops."""
    total = sum(body.mass for body in model.bodies)
    markers = tuple(
        Marker(f"{body.name}_{index}", Frame(body.name), vec3(body.mass_center + axis))
        for body in model.bodies
        if body.mass > _LIGHTEST * total
        for index, axis in enumerate(np.sqrt(sum(body.inertia[:3]) / (2 * body.mass)) * _ASIDE)
    )
    return replace(model, constraints=(), markers=markers)
