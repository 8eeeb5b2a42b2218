"""OpenSim's low-pass filter as a product of spectra, and the spectra of accelerations.

Records are evenly spaced, with their rows first.
"""

from functools import lru_cache
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from brachia.arrays import Floats

# The quintic B-spline and two derivatives: what five coefficients give at the middle one's knot.
_B_SPLINE = np.array([[1, 26, 66, 26, 1], [-5, -50, 0, 50, 5], [20, 40, -120, 40, 20]]) / 120


class LowPass(NamedTuple):
    """A Butterworth filter that is run both ways. OpenSim's is of the third order."""

    cutoff: float
    """In Hz, at which it halves a sine."""
    order: int = 3

    def gain(self, frequencies: Floats, step: float) -> Floats:
        """At `frequencies` in cycles a row, for rows `step` seconds apart."""
        if not 0 < self.cutoff * step < 0.5:
            return np.full(len(frequencies), float(self.cutoff > 0))
        warped = np.tan(np.pi * frequencies) / np.tan(np.pi * self.cutoff * step)
        return np.asarray(1 / (1 + warped ** (2 * self.order)))


class Raised(NamedTuple):
    """A time for which a wider filter serves."""

    lowpass: LowPass
    start: float
    end: float


def filtered(values: Floats, lowpass: LowPass, step: float, first: int, stop: int) -> Floats:
    """The quintic spline through the filtered record: its value and two derivatives, per row.

    They are [row, 3, column], from row `first` to `stop`. Those may lie in the record's odd
    reflection, which is periodic about the line through its ends. Rows are `step` seconds apart.
    """
    slope, rows = (values[-1] - values[0]) / (len(values) - 1), np.arange(first - 2, stop + 2)
    rest = values.T - (values[0][:, None] + slope[:, None] * np.arange(len(values)))
    spectrum = np.fft.rfft(np.concatenate([rest, -rest[:, -2:0:-1]], axis=1))
    periodic = np.fft.irfft(spectrum * _spline_gain(len(values), lowpass, step))
    coefficients = periodic.T[rows % periodic.shape[1]] + (values[0] + rows[:, None] * slope)
    return np.asarray(_B_SPLINE @ _windows(coefficients, 5, 1))


@lru_cache(maxsize=8)
def _spline_gain(count: int, lowpass: LowPass, step: float) -> Floats:
    """From samples to the B-splines' coefficients, by way of the filter."""
    frequencies = np.linspace(0, 0.5, count)
    b_spline = np.cos(2 * np.pi * np.outer(frequencies, np.arange(-2, 3))) @ _B_SPLINE[0]
    return np.asarray(lowpass.gain(frequencies, step) / b_spline)


def _windows(values: NDArray[np.floating], length: int, hop: int) -> Floats:
    """A view, [window, row, column]. NumPy's own takes several times as long to make."""
    values = np.ascontiguousarray(values)
    shape = (len(values) - length) // hop + 1, length, values.shape[1]
    return np.ndarray(shape, values.dtype, values, 0, (hop * values.strides[0], *values.strides))


def quick_length(values: Floats) -> Floats:
    """With some of its reflection added: an FFT is several times as fast on small factors."""
    return reflected(values, 0, (1 - len(values)) % (1 << max(len(values).bit_length() - 4, 0)))


def reflected(values: Floats, before: int, after: int) -> Floats:
    """With rows of its odd reflection added, and the last of those repeated if it is short."""
    earlier = 2 * values[0] - values.take(np.arange(before, 0, -1), axis=0, mode="clip")
    later = 2 * values[-1] - values.take(len(values) - 2 - np.arange(after), axis=0, mode="clip")
    return np.concatenate([earlier, values, later])


def acceleration_power(points: Floats, step: float, length: int, hop: int, count: int) -> Floats:
    """The mean square of each body's acceleration, [window, body, frequency].

    `points[row, body, component]` are `step` seconds apart. The windows are Hann's, have `length`
    rows and start `hop` apart. The `count` frequencies are multiples of 1/`length` cycles a row.
    """
    windows = _windows(points.reshape(len(points), -1).astype(np.float32), length, hop)
    parts = _acceleration_basis(length, count) @ windows
    squares = np.square(parts, out=parts).reshape(-1, points.shape[2])
    sums = squares @ np.full(points.shape[2], step**-4, parts.dtype)
    return np.asarray(sums.reshape(len(parts), 2, count, -1).sum(axis=1)).mT


@lru_cache(maxsize=8)
def _acceleration_basis(length: int, count: int) -> Floats:
    """The cosines and then the sines. Differencing them spares differencing the record."""
    frequencies, rows = np.arange(count)[:, None] / length, np.arange(-1, length + 1)
    taper = np.pad(np.hanning(length), 1)
    weights = np.where(frequencies % 0.5, 2, 1) / (length * taper @ taper)
    waves = np.exp(2j * np.pi * frequencies * rows) * taper * np.sqrt(weights)
    waves = np.diff(waves, 2) / np.sinc(frequencies) ** 2
    return np.concatenate([waves.real, waves.imag]).astype(np.float32)
