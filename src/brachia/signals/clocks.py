"""Finds the steady clock behind times that were written with too few digits."""

from collections.abc import Iterator

import numpy as np

from brachia.arrays import Floats, true_runs

_DIGITS = np.array([1, 0.1, 0.01, 1e-3, 1e-4])  # s
_SINGLE = 2e-7  # the relative error of a time that has been through single precision
_FEWEST_ROWS = 12
_MOST_HOLES = 0.25  # of the steps
_BEYOND_CHANCE = 10.0  # log-likelihood; a search of the rates and phases alone is worth about 8
_PHASES = np.arange(200)[:, None] / 200  # of a frame; they include those of every tie in rounding
_FIRST_ROWS, _MOST_PHASE_CELLS = 500, 2_000_000
_TIE = 1e-6  # frames
_WHOLE_RATES = np.unique([*range(1, 300), *range(300, 20_000, 10), *2 ** np.arange(9, 14)])
_VIDEO_RATES = 30, 60, 120, 240  # Hz; each also runs slower by 1 in 1001
_TELLING = 1.5  # standard deviations
_MOST_CELLS, _MOST_RUNS, _LONGEST_RUN = 200_000, 500, 100  # that are worth the time to look at


def last_digit(time: Floats) -> float:
    """What the last decimal place of the times is worth, or 0 if it is under 0.1 ms.

    Some programs write a fixed number of significant digits, so the largest times decide.
    """
    sizes = np.abs(time)
    largest = time[sizes >= 10 ** np.floor(np.log10(max(sizes.max(), 1.0)))]
    counts = (largest if len(largest) >= _FEWEST_ROWS else time) / _DIGITS[:, None]
    slack = np.clip(_SINGLE * np.abs(counts), 1e-6, 0.01)
    return float(_DIGITS[(np.abs(counts - np.rint(counts)) < slack).all(axis=1)].max(initial=0.0))


def steady_clock(time: Floats, digit: float, frames: Floats, rate: float | None) -> Floats | None:
    """The times of these `frames` at a steady rate, if there is one that rounds to `time`."""
    centred, frames = frames - frames.mean(), frames - frames[0]
    fitted = (centred @ centred) / (centred @ (time - time[0]))
    for candidate, slack in (rate, 1.001), (np.rint(fitted), 1.001), (fitted, 1.1):
        if candidate and candidate > 0:
            offsets = time - frames / candidate
            if np.ptp(offsets) <= slack * digit:
                keeps_start = np.abs(offsets - time[0]).max() <= slack * digit / 2
                start = time[0] if keeps_start else (offsets.max() + offsets.min()) / 2
                return np.asarray(start + frames / candidate)
    return None


def clock_with_holes(
    time: Floats, digit: float, rate: float | None, values: Floats | None
) -> Floats | None:
    """The same for a record that has lost frames, and does not number those that it has."""
    steps = np.rint(np.diff(time) / digit)
    if len(time) < _FEWEST_ROWS or steps.min() < 0 or not steps.any():
        return None
    if steps.min() < 2:
        return _searched_clock(time, digit, steps, values)
    # Rounding changes a step by under half a frame, so each step tells its own count of frames.
    usual = 1 / (digit * steps[steps <= steps.min() + 1].mean())
    for guess in np.rint(usual), usual:
        counts = np.rint(steps * digit * guess).clip(min=1)
        if 0 < np.mean(counts > 1) <= _MOST_HOLES:
            even = steady_clock(time, digit, np.append(0.0, counts.cumsum()), rate)
            if even is not None:
                return even
    return None


def _searched_clock(
    time: Floats, digit: float, steps: Floats, values: Floats | None
) -> Floats | None:
    """The slowest usual rate that has a frame for every row, if that is no coincidence.

    The alternative is a clock that ticks with the last digit, and loses or repeats rows at random.
    """
    by_chance = _description_length(np.count_nonzero(steps != 1), len(steps))
    for rate in _likely_rates(time, digit):
        phases = _PHASES[_frames_at(time[:_FIRST_ROWS], digit, rate, _PHASES)[2]]
        phases = phases[:: len(phases) * len(time) // _MOST_PHASE_CELLS + 1]
        earliest, latest, fits = _frames_at(time, digit, rate, phases)
        if not fits.any():
            continue
        best = np.where(fits, (latest - earliest).sum(axis=1), np.inf).argmin()  # least in doubt
        holes = np.count_nonzero(np.diff(earliest[best]) > 1)
        gain = by_chance - _description_length(holes, len(steps))
        if holes > _MOST_HOLES * len(steps) or gain < _BEYOND_CHANCE:
            return None
        frames = _smoothest(earliest[best], latest[best], values)
        return np.asarray(time[0] + (frames + phases[best]) / rate)
    return None


def _smoothest(earliest: Floats, latest: Floats, values: Floats | None) -> Floats:
    """Where several frames share a time, only the signal tells which of them was lost."""
    frames = earliest.copy()
    runs = np.column_stack(true_runs(earliest < latest))
    if values is None or len(runs) > _MOST_RUNS:
        return frames
    for first, stop in runs[np.diff(runs)[:, 0] <= _LONGEST_RUN].tolist():
        rows = np.arange(max(first - 2, 0), min(stop + 2, len(frames)))
        inside, signal = (rows >= first) & (rows < stop), values[rows].reshape(len(rows), -1)
        choices = (np.where(rows < k, earliest[rows], latest[rows]) for k in range(first, stop + 1))
        best = min(choices, key=lambda each: float(np.nansum(_bends(signal, each) ** 2)))
        frames[first:stop] = best[inside]
    return frames


def _likely_rates(time: Floats, digit: float) -> Iterator[float]:
    """From the least that the densest stretch of the record needs."""
    spans = np.unique(np.geomspace(2, len(time) - 1, 12).astype(int))
    least = max(rows / ((time[rows:] - time[:-rows]).min() + digit) for rows in spans)
    rates = _WHOLE_RATES[_WHOLE_RATES.searchsorted(least * (1 - _TIE)) :][:40]
    for rate in rates[rates <= 1.25 * least].tolist():
        yield from (rate, rate / 1.001) if rate in _VIDEO_RATES else (rate,)


def _frames_at(
    time: Floats, digit: float, rate: float, phase: Floats
) -> tuple[Floats, Floats, np.ndarray]:
    """The earliest and latest rising frame numbers that round to `time`, and whether any do."""
    rows, middle = np.arange(len(time)), (time - time[0]) * rate - phase
    reach = digit * rate / 2 + _TIE
    earliest = np.maximum.accumulate(np.ceil(middle - reach) - rows, axis=-1)
    latest = np.minimum.accumulate((np.floor(middle + reach) - rows)[..., ::-1], axis=-1)[..., ::-1]
    return earliest + rows, latest + rows, np.asarray((earliest <= latest).all(axis=-1))


def _description_length(faults: int | np.integer, rows: int) -> float:
    """About log C(rows, faults): minus the log-likelihood of so many faults at just their rows."""
    return float(faults * (1 + np.log(rows / max(faults, 1))))


def is_smoother(values: Floats, time: Floats, other: Floats) -> bool:
    """Whether the rows lie nearer the lines between their neighbours by `time`, beyond chance.

    100 Hz with every tenth frame lost has the times of 90 Hz, rounded. Only the signal can tell.
    """
    own, others = _bends_by_each(values, time, other)
    if not (gains := others - own).any():
        return False
    limit = np.quantile(np.abs(gains[gains != 0]), 0.98)  # a spike must not decide
    gains = gains.clip(-limit, limit)
    return bool(gains.sum() > _TELLING * np.linalg.norm(gains))


def is_far_smoother(values: Floats, time: Floats, other: Floats) -> bool:
    """The same by its size, for clocks that differ in too few rows to rule out chance."""
    own, others = _bends_by_each(values, time, other)
    return bool((own**2).sum() < (others**2).sum() / 4)


def _bends_by_each(values: Floats, time: Floats, other: Floats) -> Floats:
    """[clock, row, column], in the rows whose place between their neighbours differs."""
    if not ((np.diff(time) > 0) & (np.diff(other) > 0)).all():
        return np.zeros((2, 0, 0))
    values = values.reshape(len(time), -1)
    values = values[:, :: values.size // _MOST_CELLS + 1]
    differs = np.abs(_shares(time) - _shares(other)) > 0.01
    return np.nan_to_num(np.abs([_bends(values, clock)[differs] for clock in (time, other)]))


def _shares(time: Floats) -> Floats:
    """How far each row lies from the one before it to the one after it."""
    return np.asarray((time[1:-1] - time[:-2]) / (time[2:] - time[:-2]))


def _bends(values: Floats, time: Floats) -> Floats:
    """Each row less the line through its neighbours, scaled so that noise gives it one variance."""
    share = _shares(time)[:, None]
    line = (1 - share) * values[:-2] + share * values[2:]
    return np.asarray((values[1:-1] - line) / np.sqrt(1 + share**2 + (1 - share) ** 2))
