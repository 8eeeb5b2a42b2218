"""Brings a recording into the model's terms: its names, its metres, its vertical and its side."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np

from brachia.analysis.markers.units import units_in_metre
from brachia.arrays import Floats
from brachia.engine.packing.cache import per_model
from brachia.engine.queries import default_pose, marker_positions
from brachia.errors import listed
from brachia.model import Model
from brachia.signals.gaps import LONGEST_FILLED, Gap, fill_gaps
from brachia.signals.markers import AXES, Markers
from brachia.signals.names import match_names

_SIDES = {"right": "left", "left": "right", "r": "l", "l": "r"}
_SIDE_IN_NAME = [
    re.compile(pattern, re.IGNORECASE)
    for pattern in ("right|left", "(?<![a-z])[rl](?![a-z])", "^[rl]", "[rl]$")
]
_SIZING_FRAMES = 5


@per_model
def markers_at_default(model: Model) -> Floats:
    return marker_positions(model, default_pose(model))


def vertical_of(model: Model) -> str:
    """The axis that gravity acts down, or else y."""
    return AXES[int(np.argmin(model.gravity))] if min(model.gravity) < 0 else "y"


def other_sides(
    recorded: Sequence[str], wanted: Sequence[str], rename: Mapping[str, str]
) -> dict[str, str]:
    """Renames that give each wanted marker its counterpart on the other side, where one is recorded.

    Counterparts are named like r_acromion and l_acromion, or RSHO and LSHO. `rename` comes first.
    """
    renamed = match_names(list(rename.values()), wanted)
    taken = match_names(recorded, list(rename)).values()
    free = [name for name in recorded if name not in taken]
    swaps: dict[str, str] = {}
    for pattern in _SIDE_IN_NAME:
        others = {
            pattern.sub(lambda side: _SIDES[side[0].lower()], name): name
            for name in wanted
            if pattern.search(name) and name not in renamed and name not in swaps.values()
        }
        found = match_names([name for name in free if name not in swaps], list(others))
        swaps |= {source: others[other] for other, source in found.items()}
    return swaps


def in_metres(trial: Markers, on_model: Floats, notes: list[str]) -> Markers:
    """`on_model` is where the model has the trial's markers, in any pose."""
    seen = np.count_nonzero(trial.positions[..., 0] == trial.positions[..., 0], axis=1)
    fullest = np.flatnonzero(seen == seen.max())
    points = np.concatenate(
        [[on_model], trial.positions[fullest[:: len(fullest) // _SIZING_FRAMES + 1]]]
    )
    distances = np.linalg.norm(points[:, :, None] - points[:, None], axis=-1)
    apart = distances[0] > 0.01
    ratios = np.sort(distances[1:, apart] / distances[0, apart], axis=None)
    ratios = ratios[~np.isnan(ratios)]
    if not len(ratios) and trial.units:
        return trial
    count = units_in_metre(ratios[len(ratios) // 2] if len(ratios) else np.nan, trial, notes)
    return trial if count == 1 else replace(trial, positions=trial.positions / count)


def filled_between(
    trial: Markers, start: float | None, end: float | None, notes: list[str]
) -> tuple[Markers, tuple[Gap, ...]]:
    """The frames asked for, with their short gaps filled from the frames around them."""
    filling = fill_gaps(trial)
    trial = filling.markers.between(start, end)
    filled, left = (
        tuple(gap for gap in gaps if gap.end >= trial.time[0] and gap.start <= trial.time[-1])
        for gaps in (filling.filled, filling.left)
    )
    if filled:
        notes.append(
            f"gaps of up to {LONGEST_FILLED:g} s were filled: {len(filled)}, of "
            f"{sum(gap.frames for gap in filled)} frames in all, in "
            + listed(dict.fromkeys(gap.marker for gap in filled))
        )
    if left:
        notes.append(f"these gaps were left out of the fit: {listed(map(str, left))}")
    return trial, filled
