"""The moving arm, packed for the page's viewer, assets/scene.js."""

from base64 import b64encode
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import accumulate, pairwise

import numpy as np

from brachia.analysis.drawing.animation import Animation
from brachia.analysis.drawing.mannequin import Surface
from brachia.arrays import Floats, Ints
from brachia.errors import listed
from brachia.formats.osim.bones import Bones
from brachia.report.plots.style import Spec, plain_text
from brachia.report.plots.thinning import simplified
from brachia.signals.markers import AXES, Markers
from brachia.signals.table import Table

_BYTES = 500_000, 3_500_000  # the least and most for positions; a page holds them in a third more
_PAGE_ROOM = 8_500_000  # bytes; 15 MB, less plotly.js, the meshes and the text
_MOST_TRIANGLES = 60_000
_FRAME_RATES = 50.0, 9.0  # Hz; the most and the fewest poses a second
_STEPS = 32_000  # of a 16-bit position, from the middle of what is packed to its edge
_MISSING = -32_768
_AXIS = 0.25  # m; a body's pose is packed as its origin and a point this far along each axis
_RAMP = ("#86b8e6", "#8a97dc", "#bb62ad", "#e0303f", "#870a1c")  # none is like bone or skin


@dataclass(frozen=True, eq=False)
class Scene:
    spec: Spec
    caption: str

    kind = "scene"


def moving_arm(
    arm: Animation,
    activations: Table,
    recorded: Markers | None = None,
    hand: Table | None = None,
    around: float = 0.0,
    taken: int = 0,
) -> Scene:
    """`activations` has every muscle, at the times of the arm's motion.

    If the whole is too large for a page whose figures have `taken` so many bytes, the scene is of
    the part `around` that time.
    """
    names = recorded.names if recorded else ()
    model, motion, first = arm.model, arm.motion, arm.at(np.arange(1))
    bodies = list(dict.fromkeys(surface.body for surface in arm.surfaces))
    count = sum(line.shape[1] for line in first.muscles.values())
    count += 4 * len(bodies) + 2 * len(names)
    room = int(np.clip(0.75 * (_PAGE_ROOM - taken), *_BYTES))
    rows = _frames(motion.time, room // (6 * count + len(first.muscles) + 6), around)
    time, (poses, own_markers, lines) = motion.time[rows], arm.at(rows)
    corners = np.column_stack([_AXIS * np.eye(4, 3), np.ones(4)])
    parts = [
        own_markers[:, [model.marker_names.index(name) for name in names]],
        _at_times(recorded, time) if recorded else own_markers[:, :0],
        hand.resample(time).values[:, None, :3] if hand else own_markers[:, :0],
        *lines.values(),
        *(corners @ poses[body].mT for body in bodies),
    ]
    markers, seen, trail, *spans = pairwise(accumulate((p.shape[1] for p in parts), initial=0))
    # The colour follows the root of activation, since most muscles work at a small share of it.
    levels = activations.select(lines).values[rows].clip(0, 1)
    top = max(np.ceil(10 * levels.max(initial=0)) / 10, 0.1)
    strengths = {muscle.name: muscle.max_isometric_force for muscle in model.muscles}
    upright = 1 - AXES.index(model.up)  # how far to roll the axes, to bring the vertical to y
    x, _, z = np.roll(arm.right, upright)
    spec = {
        "times": time.round(4),
        "positions": _packed(np.roll(np.concatenate(parts, axis=1), upright, axis=-1)),
        "axes": np.roll(AXES, upright).tolist(),
        "facing": float(np.arctan2(x, z)),
        "markers": markers,
        "recorded": seen,
        "hand": trail,
        "markerNames": [plain_text(name) for name in names],
        "muscles": [
            {"name": plain_text(name), "span": span, "radius": _tube_radius(strengths[name])}
            for name, span in zip(lines, spans[: len(lines)], strict=True)
        ],
        "surfaces": _surfaces(arm.surfaces, dict(zip(bodies, spans[len(lines) :], strict=True))),
        "axisLength": _AXIS,
        "activations": _encoded((255 * np.sqrt(levels / top)).round().astype("u1")),
        "top": float(top),
        "first": int(levels.sum(axis=1).argmax()),
        "ramp": _RAMP,
    }
    caption = "The replay. A line in each figure marks its time, and a click on a curve sets it."
    if np.ptp(time) < np.ptp(motion.time):
        caption += f" To keep the page small, only {time[0]:.1f} to {time[-1]:.1f} s is shown."
    return Scene(spec, caption + _left_out(arm.bones))


def _tube_radius(force: float) -> float:
    """In metres. The tube's cross-section follows the muscle's, within what can be told apart."""
    return float(np.clip(1.8e-4 * np.sqrt(force), 0.002, 0.0065))


def _surfaces(surfaces: Sequence[Surface], spans: dict[str, tuple[int, int]]) -> list[Spec]:
    meshes = simplified([surface.mesh for surface in surfaces], _MOST_TRIANGLES)
    return [
        {
            "name": plain_text(surface.body),
            "pose": spans[surface.body][0],
            "isSkin": surface.is_skin,
            "vertices": _packed(mesh.vertices),
            "triangles": _encoded(mesh.triangles.astype("<u2")),
        }
        for surface, mesh in zip(surfaces, meshes, strict=True)
        if len(mesh.triangles)
    ]


def _left_out(bones: Bones) -> str:
    text = "".join(f" A mesh is left out: {fault}." for fault in bones.faults[:3])
    if missing := bones.missing:
        which = f"meshes {listed(missing)}" if bones.meshes else "model's meshes"
        text += f" Plain shapes stand in for the {which}; give their folder with --geometry."
    return text


def _frames(time: Floats, most: int, around: float) -> Ints:
    """Up to about `most` rows: sparser as the trial grows, and then of only a part of it."""
    per_second = (len(time) - 1) / (time[-1] - time[0])
    densest, sparsest = (max(round(per_second / rate), 1) for rate in _FRAME_RATES)
    stride = min(max(-(-len(time) // most), densest), sparsest)
    rows = np.append(np.arange(0, len(time) - 1, stride), len(time) - 1)
    first = max(min(time[rows].searchsorted(around) - most // 2, len(rows) - most - 1), 0)
    return rows[first : first + most + 1]


def _at_times(markers: Markers, time: Floats) -> Floats:
    flat = markers.positions.reshape(len(markers), -1)
    columns = [np.interp(time, markers.time, column) for column in flat.T]
    return np.transpose(columns).reshape(len(time), -1, 3)


def _packed(points: Floats) -> Spec:
    """Points [..., 3] as 16-bit steps from their middle."""
    middle = np.nanmean(points.reshape(-1, 3), axis=0)
    step = max(float(np.nanmax(np.abs(points - middle))), 0.01) / _STEPS
    steps = np.nan_to_num(((points - middle) / step).round(), nan=_MISSING)
    return {"middle": middle, "step": step, "steps": _encoded(steps.astype("<i2"))}


def _encoded(values: np.ndarray) -> str:
    return b64encode(values.tobytes()).decode()
