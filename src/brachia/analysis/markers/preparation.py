"""Brings a recording into the model's terms: its names, its metres, its vertical and its side."""

import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Literal, Self

from brachia.analysis.markers.distances import markers_at_default, subject_size
from brachia.analysis.markers.repair.repairs import Repair, repaired, without_codes
from brachia.analysis.markers.units import units_in_metre
from brachia.errors import InputError, listed, unknown_name
from brachia.model import Model
from brachia.signals.axes import Axes
from brachia.signals.end_gaps import fill_all
from brachia.signals.gaps import LONGEST_FILLED, Gap, fill_gaps
from brachia.signals.markers import Markers
from brachia.signals.names import match_names, paired_names
from brachia.signals.timeline import columns_of, frames_between

Side = Literal["right", "left"]

_OTHER_SIDE = {"right": "left", "left": "right", "r": "l", "l": "r"}
_SIDE_IN_NAME = [
    re.compile(pattern, re.IGNORECASE)
    for pattern in ("right|left", "(?<![a-z])[rl](?![a-z])", "^[rl]", "[rl]$")
]


@dataclass(frozen=True, eq=False)
class Recording:
    original: Markers
    trial: Markers
    """Those markers that the model has, in its terms and its order."""
    axes: Axes
    recorded_names: tuple[str, ...]
    """What the original calls each marker of the trial."""
    repairs: tuple[Repair, ...] = ()
    filled: tuple[Gap, ...] = ()

    def select(self, names: Iterable[str]) -> Self:
        trial = self.trial.select(names)
        recorded = dict(zip(self.trial.names, self.recorded_names, strict=True))
        return replace(self, trial=trial, recorded_names=tuple(recorded[n] for n in trial.names))

    def with_axes(self, axes: Axes) -> Self:
        positions = self.trial.positions @ self.axes.matrix @ axes.matrix.T
        return replace(self, trial=replace(self.trial, positions=positions), axes=axes)

    def with_trial(self, trial: Markers) -> Self:
        """With an interval of its trial, and the repairs within that."""
        first, last = trial.time[[0, -1]]
        repairs = tuple(each for each in self.repairs if each.end >= first and each.start <= last)
        return replace(self, trial=trial, repairs=repairs)


def prepare(
    model: Model,
    markers: Markers,
    up: str | None,
    side: Side,
    rename: Mapping[str, str] | None,
    notes: list[str],
    *,
    repair: bool,
    span: tuple[float | None, float | None] = (None, None),
) -> Recording:
    if not model.markers:
        raise InputError(f"model {model.name!r} has no markers to fit to {markers.label}")
    if side not in ("right", "left"):
        raise unknown_name("side", side, ("right", "left"))
    rename = dict(rename or {})
    if side == "left":
        swaps = other_sides(markers.names, model.marker_names, rename)
        pairs = listed(f"{source} for {name}" for source, name in swaps.items())
        notes.append("the recording was mirrored" + (f", with {pairs}" if swaps else ""))
        rename |= swaps
    names = paired_names(markers, model.marker_names, rename)
    trial = replace(markers.select(names.values()), names=tuple(names))
    trial, codes = without_codes(trial) if repair else (trial, [])
    trial = _in_metres(model, trial, notes)
    vertical = model.up
    axes = Axes(up or implied_vertical(model, markers), vertical, side == "left", up is not None)
    if axes.up != vertical:
        notes.append(f"the recording's {axes.up} axis was taken as vertical")
    trial = axes.apply(trial)
    trial, others = (
        repaired(model, trial, frames_between(trial.time, *span)) if repair else (trial, [])
    )
    repairs = sorted([*codes, *others], key=lambda each: each.start)
    return Recording(markers, trial, axes, tuple(names.values()), tuple(repairs))


def implied_vertical(model: Model, markers: Markers) -> str:
    """A recording that claims no other vertical than y shares the model's."""
    return model.up if markers.up == "y" else markers.up


def filled_between(
    trial: Markers, start: float | None, end: float | None, notes: list[str], ends: bool
) -> tuple[Markers, tuple[Gap, ...]]:
    """The frames asked for, with their short gaps filled from the frames around them.

    With `ends`, so are brief gaps at the ends of the recording.
    """
    filling = fill_all(trial) if ends else fill_gaps(trial)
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


def other_sides(
    recorded: Sequence[str], wanted: Sequence[str], rename: Mapping[str, str]
) -> dict[str, str]:
    """Renames that give each wanted marker its recorded counterpart on the other side.

    Counterparts are named like r_acromion and l_acromion, or RSHO and LSHO. `rename` comes first.
    """
    renamed = match_names(list(dict.fromkeys(rename.values())), wanted)
    taken = match_names(recorded, list(rename)).values()
    swaps: dict[str, str] = {}
    for pattern in _SIDE_IN_NAME:
        others = {
            pattern.sub(lambda side: _OTHER_SIDE[side[0].lower()], name): name
            for name in wanted
            if pattern.search(name) and name not in renamed and name not in swaps.values()
        }
        free = [name for name in recorded if name not in taken and name not in swaps]
        swaps |= {source: others[other] for other, source in match_names(free, [*others]).items()}
    return swaps


def on_right_side(name: str) -> str:
    """The name of a left marker's counterpart. Any other is its own."""
    for pattern in _SIDE_IN_NAME:
        if side := pattern.search(name):
            other = _OTHER_SIDE[side[0].lower()]
            cased = other.upper() if side[0].isupper() else other.title()
            right = other if side[0].islower() else cased
            return name[: side.start()] + right + name[side.end() :] if other[0] == "r" else name
    return name


def _in_metres(model: Model, trial: Markers, notes: list[str]) -> Markers:
    on_model = markers_at_default(model)[columns_of("marker", trial.names, model.marker_names)]
    count = units_in_metre(subject_size(on_model, trial.positions), trial, notes)
    return trial if count == 1 else replace(trial, positions=trial.positions / count, units="m")
