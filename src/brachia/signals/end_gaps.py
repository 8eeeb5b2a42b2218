"""Brief gaps at the ends of a recording, which have frames on one side only."""

from dataclasses import replace

import numpy as np

from brachia.signals.bands import USUAL
from brachia.signals.gaps import Filling, fill_ends, fill_gaps
from brachia.signals.markers import Markers
from brachia.signals.prediction import FITTED, continued
from brachia.signals.timeline import frames_between
from brachia.signals.tracks import lengths_of, noise_of

_AGREED, _AGREED_TO_NOISE = 0.002, 8.0  # m, and times σ


def fill_all(markers: Markers) -> Filling:
    """The short gaps, and the brief ones at the ends."""
    within = fill_gaps(markers)
    if not within.left:
        return within
    ends = _extended(within.markers)
    left = tuple(gap for gap in within.left if gap not in ends.filled)
    return Filling(ends.markers, within.filled + ends.filled, left)


def _extended(markers: Markers) -> Filling:
    """Each marker goes on as the default filter would predict it to, so that the filter finds no
    kink there to take for an acceleration. In a fast movement the nearest frames know better."""
    filling = fill_ends(markers)
    if not filling.filled:
        return filling
    positions, time = filling.markers.positions.copy(), markers.time
    period = (len(time) - 1) / np.ptp(time) / USUAL.cutoff
    for gap in filling.filled:
        inward = slice(None, None, 1 if frames_between(time, gap.start, gap.end).start == 0 else -1)
        track = positions[inward, markers.names.index(gap.marker)]
        known = track[gap.frames :]
        known = known[: np.append(np.isnan(known[:, 0]), True).argmax()]
        if len(known) > FITTED * period:
            extended, added = continued(known, period)
            points = extended[max(added - gap.frames, 0) : added]
            allowed = _AGREED + _AGREED_TO_NOISE * noise_of(known)
            if added >= gap.frames and lengths_of(points - track[: gap.frames]).max() < allowed:
                track[: gap.frames] = points
    return replace(filling, markers=replace(markers, positions=positions))
