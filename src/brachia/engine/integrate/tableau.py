"""The Runge-Kutta methods: two singly diagonally implicit ones, of order three and stage order two.

The first stage is explicit and the last is the step's result, so one step's last stage is the next
one's first. Only two diagonals make such a method of four stages damp the stiffest modes wholly.

The smaller gives evenly spread stages with positive weights. That suits muscles, whose curves have
corners: for the same work it errs several times less than the larger, or than methods of more
stages. But it is only A(75°)-stable, so it cannot step over a vibration that is lightly damped.
The larger is L-stable, and gives ESDIRK3(2)4L[2]SA, of Kennedy and Carpenter (2003).
"""

import numpy as np

from brachia.engine.jit import Indices, Matrix, Struct, Vector

STAGES = 4
_ROUGHNESS = 0.0014  # times h⁴ and the rates' third divided difference, it too counts as error


class Tableau(Struct):
    diagonal: float
    nodes: Vector  # [stage]; as fractions of the step
    in_time_order: Indices  # [stage]
    weights: Matrix  # [stage, stage]
    guess: Matrix  # [stage, earlier stage]; predicts a stage's rates
    error: Vector  # [stage]; its weights less those of an embedded method of order two
    roughness: Vector  # [stage]; a third difference, which shows a jump or corner in the rates


def _tableau(diagonal: float, error_constant: float) -> Tableau:
    """The error of a step h is estimated as ``error_constant · h³`` times the third derivative."""
    nodes = np.array([0.0, 2.0 * diagonal, 0.6, 1.0])
    weights, guess = np.diag([0.0, diagonal, diagonal, diagonal]), np.zeros((STAGES, STAGES))
    for stage in range(1, STAGES):
        # A stage integrates exactly the polynomial through the stages before it.
        node, power = nodes[stage], np.arange(stage)
        moments = node ** (power + 1) / (power + 1) - diagonal * node**power
        through = np.linalg.inv(np.vander(nodes[:stage], increasing=True))
        weights[stage, :stage], guess[stage, :stage] = moments @ through, node**power @ through
    # The estimate is blind to the rates of an infinitely stiff mode, and to a straight line.
    stiff = np.r_[1.0, -np.linalg.solve(weights[1:, 1:], weights[1:, 0])]
    error = np.linalg.solve([stiff, nodes**0, nodes, nodes**2 / 2], [0, 0, 0, error_constant])
    return Tableau(
        diagonal=diagonal,
        nodes=nodes,
        in_time_order=nodes.argsort(),
        weights=weights,
        guess=guess,
        error=error,
        roughness=np.linalg.solve(np.vander(nodes).T, [_ROUGHNESS, 0, 0, 0]),
    )


# The diagonals are roots of 6γ³ − 18γ² + 9γ − 1.
TABLEAU = _tableau(0.15898389998867654, 0.0008)
L_STABLE_TABLEAU = _tableau(0.435866521508459, 0.004)
