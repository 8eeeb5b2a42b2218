"""Tabulates the stretches of path that depend on one coordinate, and checks every cell."""

from dataclasses import replace

import numpy as np

from brachia.arrays import Floats
from brachia.engine.packing.paths import new_path_geometry
from brachia.engine.packing.skeleton import new_kinematics
from brachia.engine.paths.layout import Paths, Stretch
from brachia.engine.paths.sampling import sample_paths
from brachia.engine.paths.tables import CELL_WIDTH, CELLS
from brachia.engine.skeleton import Skeleton

# In the middle of a cell, where a Hermite cubic's value is worst.
_LENGTH_TOLERANCE = 4e-10  # m
_SLOPE_TOLERANCE = 1e-7  # m / rad


def tabulate_paths(skeleton: Skeleton, paths: Paths) -> Paths:
    """The same paths, but faster. Making the tables takes as long as a thousand evaluations."""
    stretches = list(paths.stretches)
    sources = [_sources(skeleton, paths, stretch) for stretch in stretches]
    time = len(skeleton.free)
    chosen = [i for i, found in enumerate(sources) if len(found) == 1 and time not in found]
    if not chosen:
        return paths
    apart = Paths(
        fixed_length=np.zeros(len(chosen)),
        obstacles=paths.obstacles,
        stretches=[replace(stretches[i], paths=np.array([row])) for row, i in enumerate(chosen)],
        formulas=(),
    )
    # Each depends on one coordinate only, so all coordinates can sweep together.
    poses = np.repeat(np.linspace(-np.pi, np.pi, 2 * CELLS + 1)[:, None], time, axis=1)
    lengths, slopes = np.empty((2, len(poses), len(chosen)))
    kin, geometry = new_kinematics(skeleton), new_path_geometry(skeleton, apart)
    sample_paths(skeleton, kin, apart, geometry, poses, np.ones(time), lengths, slopes)
    for index, table in zip(chosen, _cubics(lengths.T, slopes.T * CELL_WIDTH), strict=True):
        stretches[index] = replace(stretches[index], variable=min(sources[index]), table=table)
    return replace(paths, stretches=stretches)


def _cubics(values: Floats, slopes: Floats) -> Floats:
    """[stretch, cell, power], from samples at the cells' edges and middles."""
    start, rise = values[:, :-1:2], np.diff(values[:, ::2])
    first, last = slopes[:, :-1:2], slopes[:, 2::2]
    cubics = np.stack([start, first, 3 * rise - 2 * first - last, first + last - 2 * rise], axis=-1)
    length_error = abs(start + rise / 2 + (first - last) / 8 - values[:, 1::2])
    slope_error = abs(1.5 * rise - (first + last) / 4 - slopes[:, 1::2]) / CELL_WIDTH
    cubics[~((length_error < _LENGTH_TOLERANCE) & (slope_error < _SLOPE_TOLERANCE))] = np.nan
    return np.ascontiguousarray(cubics)


def _sources(skeleton: Skeleton, paths: Paths, stretch: Stretch) -> set[int]:
    """The free variables, and perhaps time, that can change a stretch."""
    scalars = [point.gate for point in stretch.points]
    scalars += [drift.amount for point in stretch.points for drift in point.drifts]
    links = {point.station.link for point in stretch.points}
    links |= {paths.obstacles[wrap.obstacle].mount.link for wrap in stretch.wraps}
    while len(links) > 1:
        outermost = skeleton.links[max(links)]
        links = links - {max(links)} | {outermost.parent}
        scalars.append(outermost.drive)
    sources, first_derived = set(), len(skeleton.free) + 1
    while scalars:
        variable, ratio, _ = scalars.pop()
        if variable >= first_derived:
            scalars += skeleton.derived[variable - first_derived].terms
        elif ratio:
            sources.add(variable)
    return sources
