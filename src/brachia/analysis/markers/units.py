"""Tells a recording's unit of length from the size of the model."""

from brachia.errors import InputError
from brachia.formats.labels import metres_per
from brachia.signals.markers import Markers

LARGEST_FACTOR = 4.0
"""A subject this many times larger or smaller than the model is in another unit, or mislabelled."""

_UNITS_IN_METRE = {"m": 1.0, "cm": 100.0, "mm": 1000.0}
_TELLING_FACTOR = 2.0  # any wider, and inches would pass for centimetres


def units_in_metre(size: float, trial: Markers, notes: list[str]) -> float:
    """What to divide the trial's numbers by, if the subject in it is `size` times the model."""
    if trial.units is None:
        for unit, count in _UNITS_IN_METRE.items():
            if 1 / _TELLING_FACTOR <= size / count <= _TELLING_FACTOR:
                notes.append(
                    f"{trial.label} states no unit; going by the model's size, it is {unit}"
                )
                return count
        raise InputError(
            f"{trial.label} states no unit, and the model's size does not tell it; give it with --units"
        )
    if size > 2 * LARGEST_FACTOR or size < 1 / (2 * LARGEST_FACTOR):
        as_written = size / metres_per(trial.units)
        likely = [
            u
            for u, n in _UNITS_IN_METRE.items()
            if 1 / LARGEST_FACTOR <= as_written / n <= LARGEST_FACTOR
        ]
        raise InputError(
            f"the subject in {trial.label} is {size:.4g} times the model's size, so its numbers are "
            f"not in {trial.units}; give their unit with {' '.join(['--units', *likely[:1]])}"
        )
    return 1.0
