"""Tells a recording's unit of length from the size of the model."""

from brachia.errors import InputError
from brachia.formats.labels import metres_per
from brachia.signals.markers import Markers

_TELLING_FACTOR = 2.0  # any wider, and inches would pass for centimetres
_ABSURD_FACTOR = 5.0


def units_in_metre(size: float, trial: Markers, notes: list[str]) -> float:
    """What to divide the trial's numbers by, where they make its subject `size` times the model.

    A `size` of NaN says nothing.
    """
    if trial.units is None:
        if not (unit := _likely_unit(size)):
            raise InputError(
                f"{trial.label} states no unit, and the model's size does not tell it; "
                "give it with --units"
            )
        notes.append(f"{trial.label} states no unit; going by the model's size, it is {unit}")
        return 1 / metres_per(unit)
    if size > _ABSURD_FACTOR or size < 1 / _ABSURD_FACTOR:
        option = f"--units {_likely_unit(size / metres_per(trial.units))}".strip()
        raise InputError(
            f"the subject in {trial.label} is {size:.4g} times the model's size, so its numbers "
            f"are not in {'inches' if trial.units == 'in' else trial.units}; "
            f"give their unit with {option}"
        )
    return 1.0


def _likely_unit(size: float) -> str:
    """Empty if no usual unit makes the subject about the model's size."""
    factors = {unit: size * metres_per(unit) for unit in ("m", "cm", "mm")}
    return next((u for u, f in factors.items() if 1 / _TELLING_FACTOR <= f <= _TELLING_FACTOR), "")
