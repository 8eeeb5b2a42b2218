"""Finds a skeleton's gimbals, whichever joints their three turns belong to."""

from collections.abc import Iterator, Sequence

import numpy as np

from brachia.arrays import Floats
from brachia.engine.multibody.gimbals import Gimbal
from brachia.engine.multibody.skeleton import Link, Scalar, Skeleton
from brachia.engine.packing.curves import curve_values
from brachia.model import Model
from brachia.model.forces import Actuator

_ROUNDING = 2e-5  # rad or m; what a file's few digits leave of an exact alignment
_NO_INERTIA = 1e-8  # kg·m²
_SMALL_INERTIA = 1e-3  # kg·m²; with more between its turns, a gimbal has no singular pose


def find_gimbals(model: Model, skeleton: Skeleton) -> list[Gimbal]:
    """Each is three successive turns by free coordinates.

    The first turn may be undone again after the second, as in MoBL-ARMS, and then the third may be
    missing.
    """
    gimbals, taken = [], set[int]()
    for chain in _turning_chains(skeleton):
        links = [skeleton.links[index] for index in chain]
        if taken.isdisjoint(chain) and (gimbal := _as_gimbal(model, skeleton, links)):
            gimbals.append(gimbal)
            taken.update(chain)
    return gimbals


def _turning_chains(skeleton: Skeleton) -> Iterator[list[int]]:
    """Four, and then three, successive turning links, from the ground outwards."""
    links = skeleton.links
    child = {link.parent: index for index, link in enumerate(links) if index and not link.slides}
    for index, link in enumerate(links):
        chain = [index]
        while index and not link.slides and len(chain) < 4 and chain[-1] in child:
            chain.append(child[chain[-1]])
        yield from (chain[:length] for length in (4, 3) if length <= len(chain))


def _as_gimbal(model: Model, skeleton: Skeleton, links: list[Link]) -> Gimbal | None:
    free = len(skeleton.free)
    first, middle, *later = (link.drive for link in links)
    undoing = _slope(skeleton, later[0], first.variable)
    turns = [first, middle, *later[bool(undoing) :]]
    variables = [turn.variable for turn in turns]
    is_own = all(turn.variable < free and abs(turn.ratio) == 1 for turn in turns)
    if not is_own or len(turns) > 3 or len(set(variables)) < len(turns):
        return None
    inertia = sum(
        np.array(link.inertia).trace() + link.mass * (np.array(link.mass_center) ** 2).sum()
        for link in links[:-1]
    )
    if inertia > _SMALL_INERTIA or (undoing and abs(undoing + first.ratio) > _ROUNDING):
        return None

    # In the middle link's frame before its turn, whose z is the middle axis.
    rotation, origin = np.array(links[1].offset.rotation).T, np.array(links[1].offset.origin)
    before, after = rotation[2], np.array(links[2].offset.rotation.z)
    points = -origin @ rotation, np.array(links[2].offset.origin)
    if not _meet_on_z((before, after), points):
        return None
    if len(links) == 4 and not _is_along_z(links[3]):
        return None
    angle = np.arctan2(before[1], before[0]) - np.arctan2(after[1], after[0])
    last = turns[-1] if len(turns) == 3 else first
    along = links[3].offset.rotation.z.z if len(links) == 4 else 1.0
    spin, opposite = ((side * first.ratio + undoing) * along * last.ratio for side in (1, -1))

    is_triad = skeleton.coordinates[skeleton.free[first.variable]].triad >= 0
    is_square = max(abs(before[2]), abs(after[2])) < _ROUNDING
    is_exact = len(turns) == 3 and is_square and inertia < _NO_INERTIA
    return Gimbal(
        first=first.variable,
        middle=middle.variable,
        last=last.variable,
        pole=float((angle - middle.offset) * middle.ratio),
        spin=round(spin),
        opposite_spin=round(opposite),
        charted=bool(is_exact and (is_triad or not _is_read(model, skeleton, variables, links))),
    )


def _slope(skeleton: Skeleton, drive: Scalar, variable: int) -> float:
    """Of a link's drive with one free variable, if it depends on no other."""
    derived = drive.variable - len(skeleton.free) - 1
    if derived < 0:
        return drive.ratio if drive.variable == variable else 0.0
    terms, curve = skeleton.derived[derived].terms, skeleton.derived[derived].curve
    if [term.variable for term in terms] != [variable] or skeleton.derived[derived].is_sine:
        return 0.0
    return drive.ratio * terms[0].ratio * float(curve_values(curve, 1.0) - curve_values(curve, 0.0))


def _meet_on_z(axes: Sequence[Floats], points: Sequence[Floats]) -> bool:
    """Whether two lines, neither along z, cross the z axis at one place."""
    heights = []
    for axis, point in zip(axes, points, strict=True):
        if (across := axis[:2] @ axis[:2]) < _ROUNDING:
            return False
        nearest = point - axis * (point[:2] @ axis[:2]) / across
        if np.hypot(*nearest[:2]) > _ROUNDING:
            return False
        heights.append(nearest[2])
    return bool(np.ptp(heights) < _ROUNDING)


def _is_along_z(link: Link) -> bool:
    """Whether a link turns about the same line as its parent."""
    axis, origin = link.offset.rotation.z, link.offset.origin
    return bool(np.hypot(axis.x, axis.y) + np.hypot(origin.x, origin.y) < _ROUNDING)


def _is_read(model: Model, skeleton: Skeleton, variables: list[int], own: list[Link]) -> bool:
    """Whether anything but a gimbal's `own` links depends on its angles."""
    others = [link.drive for link in skeleton.links if not any(link is each for each in own)]
    drives = {link.drive.variable for link in own}
    for variable, derived in enumerate(skeleton.derived, len(skeleton.free) + 1):
        others += derived.terms if variable not in drives else []
    if any(scalar.ratio and scalar.variable in drives for scalar in others):
        return True
    names = {model.coordinate_names[index] for index in skeleton.free[variables]}
    passive = [force for force in model.forces if not isinstance(force, Actuator)]
    paths = [force.path for force in model.forces if hasattr(force, "path")]
    points = [point for path in paths for point in getattr(path, "points", ())]
    return any(
        not names.isdisjoint([getattr(each, "coordinate", ""), *getattr(each, "coordinates", ())])
        for each in (*passive, *paths, *points)
    )
