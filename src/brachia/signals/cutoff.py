"""The low-pass cut-off that a motion needs: 6 Hz, but for the times with real content above that.

Such content is a fast movement or a tremor. The wobble of skin is neither.
"""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from brachia.arrays import Floats, true_runs
from brachia.signals.bands import PROBE, USUAL, Spectra, short_time_spectra
from brachia.signals.losses import abrupt_time
from brachia.signals.passband import Passband
from brachia.signals.prediction import FITTED
from brachia.signals.smoothing import unbroken_parts
from brachia.signals.spectrum import LowPass, Raised
from brachia.signals.tremor import tremors

_HIGHEST = 0.45  # of the sampling rate
_LOWEST_RAISED = 6.5  # Hz
_NEGLIGIBLE = 0.05  # of the largest acceleration
_GENTLE = 1500.0  # m²/s⁵ of ∫ jerk² dt; whatever the usual cut-off would blunt has more
_LEAST_KEPT, _LEAST_REGAINED = 2.5, 0.8  # m/s² RMS: by the usual cut-off, and by the probe
_BRISK, _LEAST_SCALE = 3.0, 0.25  # m/s² RMS; those two shrink in a record that stays under this
_KEPT_TO_NOISE, _REGAINED_TO_NOISE = 6.0, 3.0
_FALLEN = 0.6  # of a step's: the most that a movement has above the probe, for what it has below
_OF_REFLECTION = 0.2  # of an acceleration: what the probe regains where an end reverses it
_DEEP = 0.45  # of the squared error at a movement's peak
_BEYOND = 0.1  # s past the centres of its windows, within which a movement ends


class Bandwidth(NamedTuple):
    passband: Passband = Passband(USUAL)
    lost: float | None = None
    """The time of a change so abrupt that the filter takes out much of its acceleration."""


def is_gentle(time: Floats, values: Floats) -> bool:
    """Whether `values[row, column]`, in metres, plainly need no more than the usual cut-off.

    That is quick to see in a record that has no noise.
    """
    steps = time[1:] - time[:-1]
    if len(steps) < 3 or steps.max() >= min(0.5 / USUAL.cutoff, 1.01 * steps.min()):
        return False
    return bool(np.square(np.diff(values, 3, axis=0)).sum() < _GENTLE * steps[0] ** 5)


def bandwidth(time: Floats, points: Floats, span: tuple[float, float]) -> Bandwidth:
    """Of the motion within `span`. `points[row, body, component]` are in metres.

    The whole record tells what is noise, so that a span is filtered just as the whole would be.
    """
    parts = [part for part in unbroken_parts(time, points) if len(part[0]) > 2]
    rate = min(((len(times) - 1) / (times[-1] - times[0]) for times, _ in parts), default=np.inf)
    if not rate > 2 * USUAL.cutoff:
        return Bandwidth(Passband(None))
    highest = max(float(np.floor(_HIGHEST * rate)), USUAL.cutoff)
    spectra = [
        short_time_spectra(times, values, highest)
        for times, values in parts
        if times[0] <= span[1] and times[-1] >= span[0] and values.size
    ]
    raised = tuple(time for each in spectra for time in _raised(each, highest))
    losses = (abrupt_time(each, raised, span) for each in spectra)
    lost = next((when for when in losses if when is not None), None)
    return Bandwidth(Passband(USUAL, raised).near(*span), lost)


def _raised(spectra: Spectra, highest: float) -> Iterator[Raised]:
    least = _NEGLIGIBLE * spectra.largest[:, 0]
    # In a quiet record a small movement sets the peak torques, and is no mere knock.
    scale = float(np.clip(spectra.largest[:, 0].max() / _BRISK, _LEAST_SCALE, 1))
    if found := tremors(spectra.points, spectra.start, spectra.step, least):
        scale = 1.0
        least = np.maximum(least, 2 * np.median(spectra.bands.regained[..., PROBE], axis=0))
    for (cutoff, order), start, end in found:
        yield Raised(LowPass(min(max(cutoff, _LOWEST_RAISED), highest), order), start, end)
    yield from _fast_movements(spectra, least, scale)


def _fast_movements(spectra: Spectra, least: Floats, scale: float) -> Iterator[Raised]:
    """Those of which the probe regains at least `least[body]`, each with its own cut-off.

    The least accelerations that count in any record are taken `scale` times.
    """
    bands, noise = spectra.bands, spectra.noise
    regained, usual = bands.regained[..., PROBE], noise.regained[:, PROBE]
    above = np.sqrt((bands.above**2 - 2 * noise.above**2).clip(min=0))
    of_step = spectra.gains.step_ratio * above[..., PROBE]
    least = np.maximum(least, _REGAINED_TO_NOISE * usual)
    of_end = _OF_REFLECTION * bands.kept[..., 0] * spectra.are_reflected[:, None]
    is_fast = regained > least.clip(scale * _LEAST_REGAINED) + of_step / _FALLEN + of_end
    is_fast &= bands.kept[..., 0] > (_KEPT_TO_NOISE * usual).clip(scale * _LEAST_KEPT)
    if not is_fast.any():
        return
    # What each cut-off leaves out, and the noise that it lets in.
    errors = np.hypot(above, noise.regained).clip(_NEGLIGIBLE * bands.kept)[..., 1:]
    ends, outward = np.array([spectra.start, spectra.end]), np.array([-_BEYOND, _BEYOND])
    for first, stop in zip(*true_runs(is_fast.any(axis=1)), strict=True):
        best = _first_minimum(np.square(errors[first:stop][is_fast[first:stop]]).sum(axis=0))
        span = spectra.times[[first, stop - 1]] + outward
        # The usual filter cannot predict an end from frames that hold such a movement.
        span = np.where(np.abs(span - ends) < FITTED / USUAL.cutoff, ends + outward, span)
        yield Raised(LowPass(float(spectra.gains.cutoffs[1 + best])), *span.tolist())


def _first_minimum(errors: Floats) -> int:
    """Past the movement's own peak. A later one lies beyond the skin's wobble, and lets that in.

    A movement out and back has two peaks, and the shallow dip between them is passed over.
    """
    peak = int(errors[:PROBE].argmax())
    is_minimum = np.append(np.diff(errors[peak:]) >= 0, True)
    is_deep = is_minimum & (errors[peak:] < _DEEP * errors[peak])
    return peak + int((is_deep if is_deep.any() else is_minimum).argmax())
