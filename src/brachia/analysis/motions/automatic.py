"""The default filter. It mends glitches, suits its cut-off to the motion, and predicts the ends."""

from functools import partial

import numpy as np

from brachia.analysis.motions.ends import unknown_end
from brachia.analysis.motions.glitches import find_glitches, mended, without_jumps
from brachia.analysis.motions.mass_points import levers, mass_points
from brachia.analysis.motions.smoothed import SmoothMotion
from brachia.analysis.motions.tilts import filtered_tilts
from brachia.arrays import Floats
from brachia.model import Model
from brachia.signals.bands import USUAL
from brachia.signals.cutoff import Bandwidth, bandwidth, is_gentle
from brachia.signals.smoothing import find_holes
from brachia.signals.timeline import even_times, frames_between

_CONTEXT = 10.0  # s to either side of the reported times, which tell the noise from the motion
_MEMORY = 0.75  # s; further off, how the record ends has no bearing on the filtered values
_RAISED = (
    "The motion is too fast for the usual filter at {:g} Hz, so it is filtered at {}. "
    "--lowpass sets one cut-off throughout."
)
_TOO_ABRUPT = (
    "The motion changes too abruptly near {:.2f} s for its torques to be known: that is a glitch, "
    "an impact, or a movement too fast for its sampling rate. Leave it out (--start, --end), or "
    "state a cut-off (--lowpass) to accept it smoothed."
)
_UNKNOWN_END = (
    "The record's end at {:g} s lies in a glitch or a very fast movement, so the torques within "
    "0.15 s of it are not known. Leave that out (--start, --end), or state a cut-off (--lowpass) "
    "to accept it smoothed."
)


def suitably_smoothed(
    model: Model, time: Floats, q: Floats, times: Floats, repair: bool
) -> SmoothMotion:
    """With a filter that suits the motion at the `times` that are reported."""
    span, near = (
        (times[0], times[-1]),
        frames_between(time, times[0] - _CONTEXT, times[-1] + _CONTEXT),
    )
    time, q = even_times(time, values=q)[near], q[near]
    needs, notes, problems = Bandwidth(), list[str](), list[str]()
    if is_rough := not is_gentle(time, q * levers(model)):
        points = mass_points(model, time, q)
        if repair and (glitches := find_glitches(time, q, points)):
            better, sound, notes, problems = mended(time, q, levers(model), glitches, span)
            if problems and len(time[sound]) < len(time):  # the fault may lie just outside
                return suitably_smoothed(model, time[sound], q[sound], times, repair)
            time, q = time[sound], better[sound]
            points = mass_points(model, time, q)
        sound = without_jumps(time, q, points, span)
        time, q, points = time[sound], q[sound], points[sound]
        needs = bandwidth(time, points.reshape(len(time), -1, 6) / np.sqrt(2), span)
        needs = needs._replace(passband=needs.passband.needed(time, q * levers(model)))
    if needs.passband.raised:
        notes.append(_RAISED.format(USUAL.cutoff, needs.passband.in_words(*span)))
    is_near_end = min(times[0] - time[0], time[-1] - times[-1]) < _MEMORY
    predicts = bool(is_near_end or len(find_holes(time)))
    filtered = partial(needs.passband.smooth, time, predict_ends=predicts)
    curves, tilts = filtered(q), filtered_tilts(model, time, q, filtered)
    if not problems and needs.lost is not None:
        problems.append(_TOO_ABRUPT.format(needs.lost))
    elif not problems and is_rough and is_near_end and not curves.spans:
        end = unknown_end(model, time, q, curves, needs.passband, span)
        problems += [] if end is None else [_UNKNOWN_END.format(end)]
    return SmoothMotion(times, curves, needs.passband.highest, (*notes,), tilts, (*problems,))
