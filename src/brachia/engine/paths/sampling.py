"""Paths at many poses in one call."""

from brachia.engine.jit import Matrix, Vector, kernel
from brachia.engine.kinematics import place_links
from brachia.engine.paths.layout import PathGeometry, Paths
from brachia.engine.paths.lengths import measure_paths
from brachia.engine.skeleton import Kinematics, Skeleton
from brachia.engine.variables import fold


@kernel
def sample_paths(
    skeleton: Skeleton,
    kin: Kinematics,
    paths: Paths,
    geometry: PathGeometry,
    poses: Matrix,
    direction: Vector,
    lengths: Matrix,
    slopes: Matrix,
) -> None:
    """Fill `lengths` and their `slopes` along `direction`, both [pose, path].

    `poses` and `direction` are over the free variables.
    """
    for pose in range(len(poses)):
        for variable in range(len(direction)):
            kin.value[variable] = poses[pose, variable]
        place_links(skeleton, kin)
        measure_paths(skeleton, kin, paths, geometry)
        for path in range(len(geometry.length)):
            gradient, slope = geometry.gradient[path], 0.0
            fold(skeleton, kin, gradient)
            for variable in range(len(direction)):
                slope += gradient[variable] * direction[variable]
            lengths[pose, path], slopes[pose, path] = geometry.length[path], slope
