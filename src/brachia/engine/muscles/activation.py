"""From excitation to activation. Every law is responsiveness × (excitation − activation)."""

from math import sqrt, tanh

from brachia.engine.jit import kernel
from brachia.engine.muscles.hill import DE_GROOTE, SCHUTTE, Hill, clamp


@kernel
def activation_rate(hill: Hill, excitation: float, activation: float) -> float:
    if hill.model != SCHUTTE and hill.model != DE_GROOTE:
        excitation = clamp(excitation, hill.min_activation, hill.max_activation)
        activation = clamp(activation, hill.min_activation, hill.max_activation)
    return _responsiveness(hill, excitation, activation) * (excitation - activation)


@kernel
def activation_after(hill: Hill, excitation: float, base: float, step: float) -> float:
    """The activation ``a`` for which ``a = base + step * activation_rate(excitation, a)``."""
    if hill.model == SCHUTTE or hill.model == DE_GROOTE:
        return _iterate(hill, excitation, base, step)
    # Thelen's law makes it a quadratic in the change of activation.
    gap = clamp(excitation, hill.min_activation, hill.max_activation) - base
    lag = 0.5 + 1.5 * base
    rise, fall = step * hill.rise_rate, step * hill.fall_rate
    if gap > 0.0:
        square, linear, constant = 1.5, lag + rise, rise * gap
    else:
        square, linear, constant = 1.5 * fall, 1.0 + fall * (lag - 1.5 * gap), fall * gap * lag
    activation = base + 2.0 * constant / (linear + sqrt(linear * linear + 4.0 * square * constant))
    if hill.min_activation <= activation <= hill.max_activation:
        return activation
    # Outside its range, activation has the rate that it has at the range's end.
    return base + step * activation_rate(hill, excitation, base)


@kernel
def _responsiveness(hill: Hill, excitation: float, activation: float) -> float:
    rising = excitation > activation
    if hill.model == SCHUTTE:
        return hill.fall_rate + (hill.rise_rate * excitation if rising else 0.0)
    lag = 0.5 + 1.5 * max(activation, 0.0)
    weight = 1.0 if rising else 0.0
    if hill.model == DE_GROOTE:
        weight = 0.5 + 0.5 * tanh(hill.smoothing * (excitation - activation))
    return weight * hill.rise_rate / lag + (1.0 - weight) * hill.fall_rate * lag


@kernel
def _iterate(hill: Hill, excitation: float, base: float, step: float) -> float:
    """Solve with the responsiveness held, until it settles. Schutte's does at once."""
    activation = base
    for _ in range(100):
        pull = step * _responsiveness(hill, excitation, activation)
        previous, activation = activation, (base + pull * excitation) / (1.0 + pull)
        if hill.model == SCHUTTE or abs(activation - previous) < 1e-12:
            break
    return activation
