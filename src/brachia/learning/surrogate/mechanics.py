"""What the engine tells the forward model, in the network's own units."""

from dataclasses import replace
from itertools import permutations
from typing import Any

import jax
import numpy as np
from scipy.linalg import block_diag, qr

from brachia.analysis.motions.poles import gimbal_columns
from brachia.analysis.path_jumps import path_jumps
from brachia.arrays import Bools, Floats, Ints
from brachia.engine.packing.cache import per_model
from brachia.engine.packing.system import new_workspace, pack_system, system_of
from brachia.engine.queries.mechanics import (
    find_mass_and_forces,
    sample_activations,
    sample_force_velocity,
    sample_muscle_curves,
    sample_springs,
)
from brachia.engine.queries.poses import as_frames, free_mass_matrix, gradients
from brachia.engine.system import System
from brachia.learning.surrogate.charts import Chart, angle_slopes
from brachia.learning.surrogate.muscles import (
    CURVE_POINTS,
    FIBER_SPEEDS,
    LONGEST_FIBER,
    MOST_STRETCH,
    UNIT_STRAIN,
    Activation,
    ForceVelocity,
    Muscles,
    monomials,
)
from brachia.learning.surrogate.network import Mechanics
from brachia.learning.surrogate.parts import Springs
from brachia.learning.surrogate.steps import LEAST_JUMP
from brachia.model import Model

_NEAR_POLE, _SPRING_MARGIN, _NUDGE = 0.5, 0.2, 1e-6  # rad
_MOST_JUMPS = 12
_LEVELS, _SUBSTEPS = 12, 20  # of activation


def muscles_of(model: Model, dt: float) -> Muscles:
    system, grid = system_of(model), np.linspace(0, 1, CURVE_POINTS)
    curves = np.empty((3, len(model.muscles), CURVE_POINTS))
    strains = UNIT_STRAIN * np.sinh(MOST_STRETCH * grid)
    sample_muscle_curves(system, LONGEST_FIBER * grid, strains, curves)
    optimal = _each(model, "optimal_length")
    curves[0] *= LONGEST_FIBER * grid >= (_each(model, "min_fiber_length") / optimal)[:, None]
    columns = [
        _each(model, "max_force"),
        optimal,
        1.0 / (_each(model, "per_slack_length") * optimal),
        np.sqrt(_each(model, "height_squared")) / optimal,
        *(_each(model, field) for field in ("elastic", "instant", "tendon_exponent")),
    ]
    parts: Any = *np.array(columns, np.float32)[..., None], *curves.astype(np.float32)
    return Muscles._make([*parts, _force_velocity(model), _activation(model, dt)])


def _force_velocity(model: Model) -> ForceVelocity:
    curves = np.empty((len(model.muscles), CURVE_POINTS))
    sample_force_velocity(system_of(model), FIBER_SPEEDS, curves)
    speeds = _each(model, "max_speed") / _each(model, "optimal_length")
    columns = np.array([speeds, _each(model, "resting_speed_fraction"), _each(model, "damping")])
    parts: Any = *columns[..., None], curves, np.gradient(curves, FIBER_SPEEDS, axis=1)
    return ForceVelocity._make(part.astype(np.float32) for part in parts)


def _activation(model: Model, dt: float) -> Activation:
    """Fitted by least squares to the engine's steps, from a grid of activations and excitations."""
    least = _each(model, "min_activation")
    levels = np.linspace(np.sqrt(least.max() + 0.002), 1.0, _LEVELS) ** 2
    starts = np.array(list(permutations(levels, 2)))
    courses = np.empty((len(least), len(starts), _SUBSTEPS))
    sample_activations(system_of(model), starts, dt / _SUBSTEPS, courses)
    activation, excitation = starts.T
    shares = (courses - activation[:, None]) / (excitation - activation)[:, None]
    at_once = _each(model, "instant")[:, None]  # else the trapezoids start from a share of 0
    means = shares.mean(2) - 0.5 * (shares[..., -1] - at_once) / _SUBSTEPS
    terms = np.transpose(monomials(activation, excitation))
    wanted = np.array([means, shares[..., -1]])
    ways = excitation > activation, excitation < activation
    fits = np.array([wanted[..., way] @ np.linalg.pinv(terms[way]).T for way in ways])
    parts: Any = least, *fits.swapaxes(-1, -2)
    return Activation._make(part.astype(np.float32)[..., None] for part in parts)


def actuators_of(model: Model) -> Ints:
    """The controls that are not muscles'."""
    return np.flatnonzero(~np.isin(model.control_names, model.muscle_names))


def driving_of(model: Model, q: Floats) -> Ints:
    """The free coordinates that closed loops leave independent, over these poses."""
    system = system_of(model)
    free, loops = system.skeleton.free, gradients(system, *as_frames(model, q, 0.0)).loops
    if not loops.shape[1]:
        return np.asarray(free)
    rank = int(np.median(np.linalg.matrix_rank(loops, tol=1e-7)))
    return np.delete(free, qr(np.median(loops, 0), pivoting=True)[2][:rank])


def charts_of(model: Model, driving: Ints, q: Floats) -> list[Chart]:
    """Of the gimbals that come near their poles in these poses."""
    system, charts = system_of(model), []
    for gimbal in system.gimbals:
        columns = gimbal_columns(model, gimbal)
        turns = np.round((np.quantile(q[:, columns[1]], 0.25) - gimbal.pole) / np.pi)
        pole = gimbal.pole + np.pi * turns
        is_near = np.abs(q[:, columns[1]] - pole).min() < _NEAR_POLE
        if is_near and len(np.intersect1d(columns, driving)) == 3:
            # At the pole, one blend of the three rates moves nothing.
            pose, own = q[0].copy(), [gimbal.first, gimbal.middle, gimbal.last]
            pose[columns[1]] = pole
            mass = free_mass_matrix(system, pose)
            mass = (np.tril(mass) + np.tril(mass, -1).T)[np.ix_(own, own)]
            radial, spin = np.linalg.solve(mass[1:, 1:], mass[1:, 0])
            viscosity = 0.0 if gimbal.charted else gimbal.damping * mass[1, 1]
            sense = np.sign(gimbal.spin - gimbal.opposite_spin) * (-1) ** turns
            parts: Any = np.equal.outer(columns, driving), pole, -radial, spin, viscosity, sense
            charts.append(Chart._make(np.asarray(part, np.float32) for part in parts))
    return charts


def springs_of(model: Model, driving: Ints, q: Floats) -> Springs | None:
    """Over these poses and somewhat past them."""
    system = system_of(model)
    values = np.linspace(q.min(0) - _SPRING_MARGIN, q.max(0) + _SPRING_MARGIN, CURVE_POINTS).T
    curves = np.zeros((2, *values.shape))
    sample_springs(system, values.copy(), curves)
    curves[:, [each.triad >= 0 for each in system.skeleton.coordinates]] = 0.0  # not on the angles
    values, (force, viscosity) = values[driving], curves[:, driving]
    if not (force.any() or viscosity.any()):
        return None
    low, span = values[:, :1], np.ptp(values, axis=1, keepdims=True)
    stiffness = np.maximum(-np.gradient(force, axis=1) * (CURVE_POINTS - 1) / span, 0.0)
    stiffness[:, -1], viscosity[:, -1] = stiffness[:, -2], viscosity[:, -2]  # level past the end
    parts: Any = low, span, force, stiffness, viscosity
    return Springs._make(part.astype(np.float32) for part in parts)


def mechanics_at(model: Model, q: Floats, driving: Ints, charts: list[Chart]) -> Mechanics:
    """[pose, ...], in terms of the `driving` coordinates alone, and without the `Springs`.

    The values and speeds are those of all coordinates.
    """
    system, muscles = _without_springs(model), len(model.muscles)
    times, q = as_frames(model, q, 0.0)
    lengths, slopes, speeds, loops = gradients(system, times, q)
    tangent = _tangent(loops, np.isin(system.skeleton.free, driving))
    basis = tangent @ _angle_slopes(charts, q[:, driving])

    rates, units = np.eye(system.nv), np.eye(len(model.controlled))[actuators_of(model)]
    cases = block_diag(np.vstack([0.0 * rates[:1], rates, -rates]), units)
    masses, forces = _mass_and_forces(system, q, cases, basis)
    resting, ahead, back, driven = np.split(forces, 1 + system.nv * np.arange(3), axis=1)
    inertias, axes = np.linalg.eigh(masses)  # the symmetric root is smoother than Cholesky's

    optimal = _each(model, "optimal_length")
    parts: Any = (
        (lengths[:, :muscles] - _each(model, "slack_length")) / optimal,
        slopes[:, :muscles] @ basis / optimal[:, None],
        axes * np.sqrt(inertias.clip(0.0))[:, None] @ axes.mT,
        np.hstack([resting, driven - resting]),
        q,
        speeds @ tangent,
        0.5 * (back - ahead).mT @ basis,
        _christoffel(model, q, driving, charts, basis, masses),
    )
    return Mechanics._make(part.astype(np.float32) for part in parts)


@per_model
def _without_springs(model: Model) -> System:
    """Nor the dampers of gimbals. Springs that act on no angle's rate stay."""
    system = system_of(model)
    coordinates = system.skeleton.coordinates
    kept = [each for each in system.forces.springs if coordinates[each.coordinate].triad >= 0]
    return replace(system, gimbals=[], forces=replace(system.forces, springs=kept))


@per_model
def _skeleton_alone(model: Model) -> System:
    return pack_system(replace(model, forces=()))


def _mass_and_forces(
    system: System, q: Floats, cases: Floats, basis: Floats
) -> tuple[Floats, Floats]:
    """For the rates that ``basis[pose, free, rate]`` turns into those of the free variables."""
    masses, forces = (np.empty((len(q), rows, system.nv)) for rows in (system.nv, len(cases)))
    find_mass_and_forces(system, new_workspace(system), q, cases, masses, forces)
    return basis.mT @ masses @ basis, forces @ basis


def _christoffel(
    model: Model, q: Floats, driving: Ints, charts: list[Chart], basis: Floats, masses: Floats
) -> Floats:
    """The symbols [pose, i, j ≤ k], from differences of the mass matrix along the `basis`."""
    system, slopes = _skeleton_alone(model), []
    free = system.skeleton.free
    for direction in np.moveaxis(basis, -1, 0):
        times, nudged = as_frames(model, q, 0.0)
        nudged[:, free] += _NUDGE * direction
        tangent = _tangent(gradients(system, times, nudged).loops, np.isin(free, driving))
        there = tangent @ _angle_slopes(charts, nudged[:, driving])
        slopes.append(_mass_and_forces(system, nudged, np.empty((0, 0)), there)[0] - masses)
    by = np.stack(slopes, -1) / _NUDGE  # ∂M[i, j]/∂q[k]
    symbols = 0.5 * (by + by.mT - np.moveaxis(by, -1, 1))
    return symbols[(..., *np.triu_indices(len(driving)))]


def _angle_slopes(charts: list[Chart], q: Floats) -> Floats:
    """[pose, angle, rate in the charts], in double precision."""
    with jax.enable_x64():
        return np.asarray(jax.jit(angle_slopes)(charts, q.T)).transpose(2, 0, 1)


def _tangent(loops: Floats, independent: Bools) -> Floats:
    """All the free variables' rates for the independent ones': [row, free, independent]."""
    tangent = np.tile(np.eye(len(independent))[:, independent], (len(loops), 1, 1))
    if not independent.all():
        bound = np.linalg.pinv(loops[..., ~independent])
        tangent[:, ~independent] = -bound @ loops[..., independent]
    return tangent


def jumps_along(model: Model, driving: Ints, charts: list[Chart]) -> tuple[Ints, Floats]:
    """Where the paths' lengths jump most: each a place among the `driving`, and its value there.

    Told that, a network jumps just there. Around a gimbal no one coordinate tells where.
    """
    names = [model.coordinate_names[index] for index in driving]
    found = () if charts else path_jumps(model, smallest=LEAST_JUMP)
    jumps = [jump for jump in found if jump.coordinate in names]
    jumps = sorted(jumps, key=lambda jump: -abs(jump.size))[:_MOST_JUMPS]
    places = [names.index(jump.coordinate) for jump in jumps]
    return np.array(places, int), np.array([jump.value for jump in jumps])


def _each(model: Model, field: str) -> Floats:
    return np.array([getattr(muscle.hill, field) for muscle in system_of(model).muscles], float)
