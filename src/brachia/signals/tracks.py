"""A marker's track over a few frames, as a Gaussian process plus white noise.

Several covariances stand for rest, movements of any briskness, and tremors. The frames at hand
decide among them by their likelihood (Rasmussen and Williams 2006, ch. 2, 4 and 5). That one model
predicts the frames of a gap, with an uncertainty, and finds the steps that no movement explains.
"""

import numpy as np

from brachia.arrays import Floats

FOURTH_DIFFERENCE = 12.9
"""The median length of the fourth difference of white noise in space, in deviations."""

FINEST = 5e-5
"""Metres: the least noise that is assumed."""

RETURNED = 0.35
"""The share of an offset that may be left, for a marker to count as back on its path."""

_MOST_SCALE = 30.0  # times the track's usual variance of noise, as in a part that is seen badly
_SPEED, _ACCELERATION = 2.0, 10.0  # m/s and m/s²; any hypothesis allows such a parabola
_ROUGH, _ROUGH_TIME = 10.0 ** np.arange(-6, 2), 0.3  # m² and s, of Matérn covariances
_SMOOTH, _SMOOTH_TIMES = np.array([1e-5, 1e-3, 0.1]), (0.06, 0.12, 0.24)  # of Gaussian ones
_TREMORS, _TREMOR_TIME = np.arange(4, 13), 1.0  # Hz and s
_TREMOR_SIZES = np.array([0.002, 0.015]) ** 2  # m²
_JUMP_COST = 16.0  # of twice the log likelihood; it makes a jump of about 5 deviations count


def lengths_of(vectors: Floats) -> Floats:
    """Along the last axis; several times faster than NumPy's norm."""
    return np.asarray(np.sqrt(np.einsum("...x,...x->...", vectors, vectors)))


def noise_of(tracks: Floats) -> float:
    """The deviation of white noise along each axis of `tracks[frame, ..., 3]`."""
    snaps = np.diff(tracks, 4, axis=0)
    sizes = np.sort(np.einsum("...x,...x->...", snaps, snaps), axis=None)  # with NaN last
    seen = np.count_nonzero(sizes >= 0)
    return max(float(np.sqrt(sizes[seen // 2])) / FOURTH_DIFFERENCE if seen else 0.0, FINEST)


def matern(distance: Floats) -> Floats:
    """The correlation of order 5/2: that of a signal whose jerk can jump."""
    scaled = np.sqrt(5) * distance
    return np.asarray((1 + scaled + scaled**2 / 3) * np.exp(-scaled))


def predicted(known: Floats, wanted: Floats, points: Floats, noise: float) -> tuple[Floats, Floats]:
    """The means at the `wanted` times, [case, time, 3], and their RMS errors, [case, time].

    `points[case, time, 3]` were seen at the `known` times, which all cases share.
    """
    count, covariances = len(known), _covariances(np.append(known, wanted), noise)
    inverse = np.linalg.inv(np.linalg.cholesky(covariances[:, :count, :count] + np.eye(count)))
    gains, level = covariances[:, count:, :count] @ inverse.mT, points.mean(axis=1, keepdims=True)
    variances = covariances.diagonal(axis1=1, axis2=2)[:, count:] - np.square(gains).sum(axis=2)
    whitened = inverse @ np.hstack(list(points - level)) / noise  # [hypothesis, time, column]
    costs, scales = _scaled(np.square(whitened).sum(axis=1), count)
    costs -= 2 * np.log(inverse.diagonal(axis1=1, axis2=2)).sum(axis=1, keepdims=True)
    weights = np.exp((costs.min(axis=0) - costs) / 2)[:, None]
    weights /= weights.sum(axis=0)
    means = gains @ whitened
    mean = (weights * means).sum(axis=0)
    spread = (weights * (variances[..., None] * scales[:, None] + (means - mean) ** 2)).sum(axis=0)
    mean, spread = (each.reshape(len(wanted), -1, 3).swapaxes(0, 1) for each in (mean, spread))
    return level + noise * mean, noise * np.sqrt(spread.sum(axis=2).clip(0))


def unexplained_steps(time: Floats, tracks: Floats, noise: float) -> Floats:
    """What no hypothesis explains of each step from a frame to the next: [case, step, 3].

    `tracks[case, frame, 3]` were seen at `time[case, frame]`. Under each covariance, steps are
    admitted one by one, the likeliest first: a forward search (Atkinson and Riani 2000), done as a
    pivoted Cholesky factorization. Those left at the stage that explains the track best are jumps.
    """
    covariances = np.array([_covariances(each, noise) for each in time]) + np.eye(time.shape[1])
    covariances = np.diff(np.diff(covariances, axis=2), axis=3)
    cases, kinds, count = covariances.shape[:3]
    covariances, each = np.concatenate(covariances), np.arange(cases * kinds)
    misses = np.diff(tracks, axis=1).mT.repeat(kinds, axis=0) / noise  # [search, 3, step]
    variances, factors = covariances.diagonal(axis1=1, axis2=2), np.zeros_like(covariances)
    is_left, (misfits, volumes) = np.ones_like(variances, bool), np.zeros((2, len(each)))
    least, jumps = np.full(len(each), np.inf), np.zeros_like(misses)
    # The search starts from a step of the usual size, which is surely no jump.
    surprises = np.square(misses - np.sort(misses)[..., count // 2, None]).sum(axis=1)
    for stage in range(count):
        pivot = np.where(is_left, surprises, np.inf).argmin(axis=1)
        deviation, earlier = np.sqrt(variances[each, pivot])[:, None], factors[:, :stage]
        explained = (earlier[each, None, :, pivot] @ earlier)[:, 0]
        factors[:, stage] = factor = (covariances[each, pivot] - explained) / deviation
        innovation = misses[each, :, pivot] / deviation
        misses -= innovation[..., None] * factor[:, None]
        misfits += np.square(innovation).sum(axis=1)
        volumes += 6 * np.log(deviation[:, 0])
        is_left[each, pivot] = False
        variances = np.where(is_left, variances - factor**2, 1.0)
        squares = np.square(misses).sum(axis=1)
        surprises = 3 * np.log(variances) + squares / variances
        costs = volumes + _scaled(misfits, 3 * (stage + 1))[0]
        costs += (_JUMP_COST + 3 * np.log(squares + variances)).sum(axis=1, where=is_left)
        is_better, least = costs < least, np.minimum(costs, least)
        jumps[is_better] = (misses * is_left[:, None])[is_better]
    return np.asarray(noise * jumps[least.reshape(cases, -1).argmin(axis=1) + each[::kinds]].mT)


def offset_gains(time: Floats, track: Floats, shapes: Floats, noise: float) -> Floats:
    """Twice the log likelihood that the track gains if it holds an offset of each of these
    `shapes[shape, frame]`, of whatever size and direction explains it best."""
    inverse = np.linalg.inv(np.linalg.cholesky(_covariances(time, noise) + np.eye(len(time))))
    whitened, offsets = inverse @ (track - track.mean(axis=0)) / noise, shapes @ inverse.mT
    explained = np.square(offsets @ whitened).sum(axis=2) / np.square(offsets).sum(axis=2)
    misfits = np.square(whitened).sum(axis=(1, 2))[:, None] - np.pad(explained, ((0, 0), (1, 0)))
    volumes = -6 * np.log(inverse.diagonal(axis1=1, axis2=2)).sum(axis=1, keepdims=True)
    costs = (volumes + _scaled(misfits, track.size)[0]).min(axis=0)
    return np.asarray(costs[0] - costs[1:])


def _scaled(misfits: Floats, count: int) -> tuple[Floats, Floats]:
    """Their part of twice the negative log likelihood, at the likeliest scale; and that scale."""
    scales = np.minimum(np.maximum(misfits / count, 1), _MOST_SCALE)
    return misfits / scales + count * np.log(scales), scales


def _covariances(time: Floats, noise: float) -> Floats:
    """Of the signal, in units of the noise: [hypothesis, time, time]."""
    lags = time - time.mean()
    apart, product = np.abs(lags[:, None] - lags), np.outer(lags, lags)
    rough = np.multiply.outer(_ROUGH, matern(apart / _ROUGH_TIME))
    *bells, envelope = (np.exp(-0.5 * (apart / t) ** 2) for t in (*_SMOOTH_TIMES, _TREMOR_TIME))
    smooth = [np.multiply.outer(_SMOOTH, bell) for bell in bells]
    waves = envelope * np.cos(2 * np.pi * np.multiply.outer(_TREMORS, apart))
    tremors = [size * waves + rough[1] + smooth[-1][-1] for size in _TREMOR_SIZES]
    parabola = 0.01 + _SPEED**2 * product + (_ACCELERATION / 2 * product) ** 2
    return np.asarray((np.concatenate([rough, *smooth, *tremors]) + parabola) / noise**2)
