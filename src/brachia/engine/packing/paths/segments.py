"""Cuts a model's paths into the segments that the kernels solve."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from functools import cached_property
from itertools import filterfalse, pairwise
from math import dist, inf, nextafter
from typing import NamedTuple

import numpy as np

from brachia.arrays import Ints
from brachia.engine.multibody.skeleton import Link, Scalar, Skeleton
from brachia.engine.packing.curves import pack_curve
from brachia.engine.packing.paths.obstacles import is_out_of_reach, never_touches, pack_obstacle
from brachia.engine.packing.skeleton import SkeletonBuilder, new_kinematics
from brachia.engine.paths.layout import (
    Node,
    Obstacle,
    PathGeometry,
    Paths,
    Point,
    Polynomial,
    Segment,
    Slide,
    Term,
    Wrap,
)
from brachia.engine.paths.sampling import PathSampler
from brachia.errors import InputError, unknown_name
from brachia.model.functions import (
    MultivariatePolynomial,
    PiecewiseLinear,
    argument_faults,
    function_faults,
)
from brachia.model.paths import (
    AnyPathPoint,
    ConditionalPathPoint,
    FunctionPath,
    GeometryPath,
    MovingPathPoint,
    Path,
)

_MAX_POINTS = 62  # a segment's lines are the bits of one integer
_GATE_MARGIN = 1e-5  # by which OpenSim widens a conditional point's range


class _Run(NamedTuple):
    """A path, or a segment of one."""

    points: tuple[Point, ...]
    wraps: tuple[Wrap, ...]


def pack_paths(builder: SkeletonBuilder, paths: Sequence[Path], *, whole: bool = False) -> Paths:
    """Call it before ``builder.finish()``, since moving points add variables.

    With `whole`, which is slower, each path of points is one segment with all its active wraps.
    """
    packer = _Packer(builder)
    fixed_length, polynomials = np.zeros(len(paths)), []
    users: dict[_Run, list[int]] = defaultdict(list)
    for index, path in enumerate(paths):
        if isinstance(path, FunctionPath):
            polynomials.append(Polynomial(path=index, terms=packer.terms(path)))
            continue
        for run in [packer.run(path)] if whole else _cut(packer.run(path)):
            if _is_rigid(run.points) and not (run.wraps or whole):
                start, end = (np.array(point.station.location) for point in run.points)
                fixed_length[index] += dist(start, end)
            else:
                users[run].append(index)
    segments, nodes, skeleton = [], 0, builder.finish()
    time = len(skeleton.free)
    for (points, wraps), indices in users.items():
        if len(points) > _MAX_POINTS:
            raise InputError(
                f"a wrap or a run of conditional points spans over {_MAX_POINTS} points"
            )
        links = [packer.obstacles[wrap.obstacle].mount.link for wrap in wraps]
        variables = _variables_of(skeleton, points, links)
        sources = variables[variables <= time]
        segments.append(
            Segment(
                points=points,
                wraps=wraps,
                paths=np.array(indices, np.int64),
                first_node=nodes,
                sources=sources,
                source_bits=sum({1 << source % 63 for source in (*sources.tolist(), time)}),
                derived=variables[variables > time],
                table=np.empty((0, 6)),
            )
        )
        nodes += len(points) + len(wraps)
    return Paths(
        fixed_length=fixed_length,
        obstacles=packer.obstacles,
        segments=segments,
        polynomials=polynomials,
    )


def new_path_geometry(skeleton: Skeleton, paths: Paths) -> PathGeometry:
    sources = len(skeleton.free) + 1
    ends = (each.first_node + len(each.points) + len(each.wraps) for each in paths.segments)
    terms = max((len(polynomial.terms) for polynomial in paths.polynomials), default=0)
    return PathGeometry(
        length=np.zeros(len(paths.fixed_length)),
        gradient=np.zeros((len(paths.fixed_length), sources)),
        unfolded=np.zeros(sources + len(skeleton.derived)),
        nodes=[Node()] * max(ends, default=0),
        monomials=np.zeros(terms),
        cofactors=np.zeros(terms),
    )


def new_sampler(skeleton: Skeleton, paths: Paths) -> PathSampler:
    kin, geometry = new_kinematics(skeleton), new_path_geometry(skeleton, paths)
    return PathSampler(skeleton=skeleton, kin=kin, paths=paths, geometry=geometry)


def _variables_of(skeleton: Skeleton, points: Sequence[Point], obstacle_links: list[int]) -> Ints:
    """Those that can change a segment, the last first."""
    scalars = [point.gate for point in points]
    scalars += [slide.amount for point in points for slide in point.slides]
    links = {*obstacle_links, *(point.station.link for point in points)}
    while len(links) > 1:
        outermost = skeleton.links[max(links)]
        links = links - {max(links)} | {outermost.parent}
        scalars.append(outermost.drive)
    variables, first_derived = set(), len(skeleton.free) + 1
    while scalars:
        variable, ratio, _ = scalars.pop()
        if ratio and variable not in variables:
            variables.add(variable)
            if variable >= first_derived:
                scalars += skeleton.derived[variable - first_derived].terms
    return np.array(sorted(variables, reverse=True), np.int64)


class _Packer:
    """Packs the parts of paths, and what they share only once."""

    def __init__(self, builder: SkeletonBuilder) -> None:
        self._builder, self._variables = builder, builder.variables
        self._wrap_objects = {each.name: each for each in builder.model.wrap_objects}
        self._obstacle_index: dict[str, int] = {}
        self._clamped: dict[str, Scalar] = {}
        self.obstacles: list[Obstacle] = []

    def run(self, path: GeometryPath) -> _Run:
        points, wraps = tuple(map(self._point, path.points)), []
        for wrap in path.wraps:
            if wrap.wrap_object not in self._wrap_objects:
                raise unknown_name("wrap object", wrap.wrap_object, self._wrap_objects)
            if self._wrap_objects[wrap.wrap_object].active:
                first, last = wrap.range
                last = min(last, len(points)) if last >= 1 else len(points)
                obstacle = self._obstacle(wrap.wrap_object)
                lines = self._within_reach(obstacle, points, range(max(first, 1) - 1, last - 1))
                wraps.append(Wrap(obstacle, sum(1 << line for line in lines)))
        for line, ends in enumerate(pairwise(points)):
            if _is_rigid(ends):
                wraps = self._spare(wraps, 1 << line, ends)
        return _Run(points, tuple(wraps))

    def terms(self, path: FunctionPath) -> list[Term]:
        arguments = list(map(self._variables.coordinate, path.coordinates))
        one, length = self._variables.constant(1.0), path.length
        if not isinstance(length, MultivariatePolynomial):
            return [Term(0.0, 0, one), Term(1.0, 0, self._variables.apply(length, arguments))]
        for fault in (*function_faults(length), *argument_faults(length, path.coordinates)):
            raise InputError(f"in a path's length, {fault}")
        coefficients = length.terms()
        powers = {each: index for index, each in enumerate(coefficients)}
        terms = [Term(length.coefficients[0], 0, one)]
        for power, coefficient in list(coefficients.items())[1:]:
            last = max(axis for axis, exponent in enumerate(power) if exponent)
            parent = (*power[:last], power[last] - 1, *power[last + 1 :])
            terms.append(Term(coefficient, powers[parent], arguments[last]))
        return terms

    def _within_reach(self, index: int, points: Sequence[Point], lines: range) -> Sequence[int]:
        """Leave out the lines that stay far from an obstacle, unless they all do."""
        if len(lines) < 2:
            return lines

        def is_far(line: int) -> bool:
            start, end = points[line : line + 2]
            obstacle, ends = self.obstacles[index], (start.station, end.station)
            is_fixed = _is_fixed(start) and _is_fixed(end)
            return is_fixed and is_out_of_reach(self._links, obstacle, ends, viewpoints)

        viewpoints = {point.station.link for point in points}
        return list(filterfalse(is_far, lines)) or lines

    @cached_property
    def _links(self) -> Sequence[Link]:
        return self._builder.finish().links

    def _spare(self, wraps: list[Wrap], bit: int, ends: tuple[Point, Point]) -> list[Wrap]:
        """Take a rigid line out of the wraps' ranges, if none of them can ever bend it."""
        rivals = [self.obstacles[wrap.obstacle] for wrap in wraps if wrap.lines & bit]
        if all(never_touches(rival, ends[0].station, ends[1].station) for rival in rivals):
            return [wrap._replace(lines=wrap.lines & ~bit) for wrap in wraps]
        return wraps

    def _obstacle(self, name: str) -> int:
        if name not in self._obstacle_index:
            self._obstacle_index[name] = len(self.obstacles)
            self.obstacles.append(pack_obstacle(self._builder, self._wrap_objects[name]))
        return self._obstacle_index[name]

    def _point(self, point: AnyPathPoint) -> Point:
        gate, low, high = self._variables.constant(0.0), -inf, inf
        if isinstance(point, ConditionalPathPoint):
            gate = self._variables.coordinate(point.coordinate)
            low, high = point.range[0] - _GATE_MARGIN, point.range[1] + _GATE_MARGIN
        if not isinstance(point, MovingPathPoint):
            return Point(self._builder.station(point.frame, point.location), (), gate, low, high)
        x, y, z = amounts = [
            self._variables.apply(function, [self._within_range(name)] if name else [])
            for function, name in zip(point.functions, point.coordinates, strict=True)
        ]
        station = self._builder.station(point.frame, (x.offset, y.offset, z.offset))
        axes = self._builder.mount(point.frame).pose.rotation
        slides = tuple(
            Slide(axis, amount._replace(offset=0.0))
            for axis, amount in zip((axes.x, axes.y, axes.z), amounts, strict=True)
            if amount.ratio
        )
        return Point(station, slides, gate, low, high)

    def _within_range(self, name: str) -> Scalar:
        """A moving point stops where its coordinate leaves its range."""
        if name not in self._clamped:
            value, model = self._variables.coordinate(name), self._builder.model
            low, high = model.coordinates[model.coordinate_names.index(name)].range
            if -inf < low < high < inf:
                high = nextafter(high, inf)  # so that the point still moves at the limit itself
                clamp = PiecewiseLinear((low - 1, low, high, high + 1), (low, low, high, high))
                value = self._variables.apply_curve(pack_curve(clamp), value)
            self._clamped[name] = value
        return self._clamped[name]


def _is_always_present(point: Point) -> bool:
    return point.low == -inf and point.high == inf


def _is_fixed(point: Point) -> bool:
    return not point.slides and _is_always_present(point)


def _is_rigid(points: Sequence[Point]) -> bool:
    link = points[0].station.link
    return all(point.station.link == link and _is_fixed(point) for point in points)


def _cut(run: _Run) -> Iterator[_Run]:
    """At each point that is always part of the path, unless a wrap can act on both sides of it."""
    cuts = [
        index
        for index, point in enumerate(run.points)
        if index in (0, len(run.points) - 1)
        or (
            _is_always_present(point)
            and not any(wrap.lines >> index and wrap.lines % (1 << index) for wrap in run.wraps)
        )
    ]
    for first, last in pairwise(cuts):
        wraps = [Wrap(w.obstacle, w.lines % (1 << last) >> first) for w in run.wraps]
        yield _Run(run.points[first : last + 1], tuple(wrap for wrap in wraps if wrap.lines))
