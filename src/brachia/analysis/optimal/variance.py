"""The variance of the hand's position under noise that grows with the commands.

Take each step's Jacobian J, the covariance Z of its point, and the matrix S that turns the
covariance of its last state into variance of the hand. The variance grows with each command's
noise, which is a sum of squares. It also changes with the movement through tr(S J Z Jᵀ), which is
how a stiffer arm or a better posture resists noise. That slope takes second derivatives of the
dynamics, but only along the few directions in which the noise both spreads and matters.
"""

from dataclasses import dataclass

import numpy as np

from brachia.analysis.optimal.plant import Iterate, Plant
from brachia.analysis.optimal.signals import commands_of, hand_slopes
from brachia.analysis.optimal.terms import Cost, Local, Reads, Steps
from brachia.arrays import Floats

NOISE, NOISE_INTERVAL = 0.1, 0.01  # the second in seconds

_DIRECTIONS = 3
_FAR = 0.3  # rad
_SPAN = 3.0  # standard deviations; differences this wide average over the corners of muscles


class EndpointVariance(Cost):
    """The variance of the hand's position while it holds the goal (Harris and Wolpert 1998), in m².

    Each command has white noise, whose mean over 10 ms has a standard deviation of a tenth of the
    command. No feedback corrects it, so the arm can only avoid noise, or resist it by its posture
    and by co-contraction.
    """

    name, is_local, needs_hold = "endpoint-variance", True, True

    def signal(self, steps: Steps) -> Floats:
        """Of the width of its local model's."""
        width = 2 * steps.controls.shape[1] + steps.model.layout.nv + 1
        return np.zeros((len(steps.time), width))

    def about(self, local: Local) -> Cost:
        steps, plant, iterate, linear, arrival, caution = local
        size, nv = len(plant.columns), len(plant.poses)
        jacobians, noise = linear.states[:, plant.columns], NOISE**2 * NOISE_INTERVAL / plant.dt
        shares = (steps.number + 1 >= arrival)[:, None, None] / (plant.steps - arrival + 1)
        hands = np.sqrt(shares) * hand_slopes(steps, plant.poses)
        covariances = _covariances(jacobians, noise * iterate.commands**2)
        weights = _weights(jacobians, hands)
        by_command = jacobians[..., size:]
        gains = np.sqrt(noise * (by_command * (weights @ by_command)).sum(axis=1).clip(0.0))
        variance = float(np.square(gains * iterate.commands).sum())
        spreads = (jacobians @ covariances @ jacobians[:, :nv].mT)[:, :nv]
        slopes = np.concatenate(
            [
                _slopes_through_dynamics(plant, iterate, jacobians, covariances, weights),
                _slopes_through_hand(steps, plant, shares, spreads),
            ],
            axis=1,
        )
        usual = np.sqrt(np.square(iterate.commands).sum(axis=1).mean()) + 1e-30
        scales = np.repeat([usual, _FAR], [gains.shape[1], nv]) / np.sqrt(caution)
        return _LocalVariance(plant, gains, slopes, _points(plant, steps), scales, variance)


@dataclass(frozen=True, eq=False)
class _LocalVariance(Cost):
    """Squares that have the variance's value and slopes at one movement."""

    plant: Plant
    gains: Floats  # [step, control]
    slopes: Floats  # [step, point and then last pose]
    points: Floats
    scales: Floats
    """Changes of the commands and poses for which the whole variance is charged."""
    variance: float
    name, is_linear = EndpointVariance.name, True

    @property
    def offset(self) -> float:
        return self.variance

    def signal(self, steps: Steps) -> Floats:
        """A change d counts as (s + d / 2s)² − s², where the steps' s² add up to the variance."""
        root = np.sqrt(self.variance / self.plant.steps) + 1e-30
        moves = _points(self.plant, steps) - self.points[steps.number]
        change = root + np.vecdot(self.slopes[steps.number], moves) / (2 * root)
        noises = self.gains[steps.number] * commands_of(steps)
        restraints = root * moves[:, -len(self.scales) :] / self.scales
        return np.asarray(np.column_stack([noises, change, restraints]) / np.sqrt(steps.dt))

    def reads(self, plant: Plant) -> Reads:
        return Reads(plant.columns, np.r_[plant.poses, plant.activations], plant.direct)


def _points(plant: Plant, steps: Steps) -> Floats:
    parts = steps.before[:, plant.columns], commands_of(steps), steps.after[:, plant.poses]
    return np.concatenate(parts, axis=1)


def _covariances(jacobians: Floats, noises: Floats) -> Floats:
    """[step, point, point], from the variances of the commands."""
    steps, size, width = jacobians.shape
    found, commands = np.zeros((steps, width, width)), np.arange(size, width)
    found[:, commands, commands] = noises
    for step, jacobian in enumerate(jacobians[:-1]):
        found[step + 1, :size, :size] = jacobian @ found[step] @ jacobian.T
    return found


def _weights(jacobians: Floats, hands: Floats) -> Floats:
    """[step, state, state]: S, by a Lyapunov recursion."""
    (steps, size, _), nv = jacobians.shape, hands.shape[2]
    found = np.zeros((steps, size, size))
    found[:, :nv, :nv] = hands.mT @ hands
    for step in range(steps - 1, 0, -1):
        by_state = jacobians[step, :, :size]
        found[step - 1] += by_state.T @ found[step] @ by_state
    return found


def _slopes_through_dynamics(
    plant: Plant, iterate: Iterate, jacobians: Floats, covariances: Floats, weights: Floats
) -> Floats:
    """[step, point]. With S = Σ λ λᵀ, they are 2 Σ the slopes of Jᵀ λ along Z Jᵀ λ."""
    values, vectors = np.linalg.eigh(weights)
    adjoints = (vectors * np.sqrt(values.clip(0.0))[:, None])[..., -4 * _DIRECTIONS :]
    pulled = jacobians.mT @ adjoints
    variances, turns = np.linalg.eigh(pulled.mT @ covariances @ pulled)
    adjoints, moves = adjoints @ turns, covariances @ pulled @ turns
    slopes, size = np.zeros(covariances.shape[:2]), len(plant.columns)
    for which in range(variances.shape[1])[-_DIRECTIONS:]:
        deviation = np.sqrt(variances[:, which, None].clip(1e-30))
        for span in (_SPAN, -_SPAN):
            move, states = span * moves[..., which] / deviation, iterate.states.copy()
            states[:-1, plant.columns] += move[:, :size]
            moved = plant.guessed(states, iterate.commands + move[:, size:])
            beside = plant.linearize(moved, True).states[:, plant.columns]
            slopes += np.vecmat(adjoints[..., which], beside) * deviation / span
    return slopes


def _slopes_through_hand(steps: Steps, plant: Plant, shares: Floats, spreads: Floats) -> Floats:
    """[step, free]: the pose turns the joints' covariances, `spreads`, into the hand's."""
    slopes, nudge = np.zeros(spreads.shape[:2]), 1e-3
    for free, column in enumerate(plant.poses):
        for span in (nudge, -nudge):
            after = steps.after.copy()
            after[:, column] += span
            hands = hand_slopes(steps._replace(after=after), plant.poses)
            slopes[:, free] += (shares * hands * (hands @ spreads)).sum(axis=(1, 2)) / (2 * span)
    return slopes
