"""EMG as a share of a maximum contraction, and how well an estimate agrees with it."""

import re
from collections.abc import Callable, Mapping
from dataclasses import replace
from math import inf
from numbers import Real
from os import PathLike
from typing import NamedTuple

import numpy as np

from brachia import progress
from brachia.arguments import converts_arguments
from brachia.errors import InputError, listed
from brachia.formats.recordings import read_table
from brachia.formats.recordings.levels import read_levels
from brachia.model import Model
from brachia.signals.emg import Emg, envelopes_as_recorded, pair_channels, unpaired_notes
from brachia.signals.table import Table

Mvc = float | Mapping[str, float] | Table | str | PathLike[str]

# An envelope outside these shares of its maximum contraction is in other units than that is.
_LEAST_PEAK, _GREATEST_PEAK = 2e-3, 3.0
# The part of each broad muscle that a surface electrode usually lies over (Seth et al. 2019).
_USUAL_SITES = re.compile(r"latissimus.*_m|lat2|infraspinatus_s|trapeziusscapula_s", re.IGNORECASE)


@converts_arguments
def normalized_emg(
    model: Model,
    emg: Table,
    mvc: Mvc,
    *,
    channels: Mapping[str, str] | None = None,
    side: str = "right",
    start: float | None = None,
    end: float | None = None,
) -> Emg:
    """The envelopes of the channels that stand for muscles, over their maximum contractions.

    `mvc` is one number for all channels, a number for each, or a recording of the contractions,
    whose envelopes' peaks are taken. It may be a file of either of the last two. `channels` gives
    the channel of a muscle whose name differs. If the recording has a peak that no contraction
    could give, only the part from `start` to `end` is used, in case it is an artefact outside that.
    """
    given = channels or {}
    pairs = pair_channels(emg.names, model.muscle_names, given, side)
    notes = unpaired_notes(emg, pairs)
    muscles = {
        channel: names if channel in given.values() else _under_electrode(names)
        for channel, names in pairs.items()
        if names
    }
    if not muscles:
        raise InputError(notes[0] if notes else f"{emg.label} has no channels")
    if dead := [name for name in muscles if not np.nan_to_num(emg[name]).any()]:
        if len(dead) == len(muscles):
            raise InputError(f"{emg.label} holds no signal in {listed(dead)}")
        muscles = {channel: names for channel, names in muscles.items() if channel not in dead}
        notes += (f"These channels hold no signal, and are left out: {listed(dead)}.",)
    envelopes = envelopes_as_recorded(emg.select(muscles))
    values = envelopes.values / _maxima(mvc, list(muscles))
    peaks = np.fmax.reduce(values)
    if (wild := peaks > _GREATEST_PEAK).any() and (start, end) != (None, None):
        return normalized_emg(model, emg.between(start, end), mvc, channels=channels, side=side)
    if wild.any() or not np.fmax.reduce(peaks) > _LEAST_PEAK:
        names = np.compress(wild if wild.any() else ~wild, envelopes.names)
        raise InputError(
            f"the EMG of {listed(names)} peaks at {np.fmax.reduce(peaks):.2g} times its maximum "
            "contraction; give that (--mvc) in the same units as the EMG"
        )
    return Emg(replace(envelopes, values=values), muscles, notes, is_normalized=True)


def _under_electrode(muscles: list[str]) -> list[str]:
    return [name for name in muscles if _USUAL_SITES.fullmatch(name)] or muscles


def _maxima(mvc: Mvc, channels: list[str]) -> list[float]:
    if isinstance(mvc, str | PathLike):
        mvc = read_levels(mvc) or read_table(mvc)
    if isinstance(mvc, Table):
        used = mvc.select(n for n in mvc.names if n.casefold() in map(str.casefold, channels))
        used = envelopes_as_recorded(used) if len(used) > 1 else used
        mvc = dict(zip(used.names, np.fmax.reduce(used.values), strict=True))
    if isinstance(mvc, Real):
        mvc = dict.fromkeys(channels, float(mvc))
    if not isinstance(mvc, Mapping):
        raise InputError(f"the MVC is a number, a mapping, a table or a file, not {mvc!r:.60}")
    levels = {name.casefold(): level for name, level in mvc.items()}
    if lacking := [name for name in channels if not 0 < levels.get(name.casefold(), 0) < inf]:
        raise InputError(f"the MVC gives no level above 0 for the channels {listed(lacking)}")
    return [levels[name.casefold()] for name in channels]


class Agreement(NamedTuple):
    """Of a channel's envelope with the mean activation of its muscles."""

    error: float
    """The mean absolute difference."""
    correlation: float
    """Pearson's r. It is NaN if either does not vary."""


def agreement(emg: Emg, activations: Table) -> dict[str, Agreement]:
    """For each channel, over the times that both cover."""
    recorded, found = emg.envelopes.between(*activations.time[[0, -1]]), {}
    estimates = activations.resample(recorded.time)
    for channel, muscles in emg.muscles.items():
        pair = np.array([recorded[channel], estimates.select(muscles).values.mean(axis=1)])
        pair = pair[:, np.isfinite(pair[0])]
        if pair.size:
            r = np.corrcoef(pair)[0, 1] if (np.ptp(pair, axis=1) > 1e-9).all() else np.nan
            found[channel] = Agreement(float(np.abs(pair[0] - pair[1]).mean()), float(r))
    return found


def agreement_left_out(emg: Emg, estimate: Callable[[Emg], Table]) -> dict[str, Agreement]:
    """For each channel, of the activations that `estimate` gives from the others alone."""
    found: dict[str, Agreement] = {}
    for done, channel in enumerate(emg.muscles):
        progress.report("Leaving out each EMG channel", done / len(emg.muscles))
        others = {name: muscles for name, muscles in emg.muscles.items() if name != channel}
        with progress.muted():
            activations = estimate(replace(emg, muscles=others))
        found |= agreement(replace(emg, muscles={channel: emg.muscles[channel]}), activations)
    progress.report("Leaving out each EMG channel", 1.0)
    return found
