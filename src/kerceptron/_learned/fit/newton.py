"""Minimising a loss plus a ridge, by conjugate gradients that a recent Hessian preconditions.

With the exact Hessian this is Newton's method, and a squared loss takes one step.
"""

from dataclasses import dataclass
from typing import NamedTuple, Protocol

import numpy as np

from kerceptron._learned.likelihoods import Derivatives, Likelihood
from kerceptron._runtime.monitor import Monitor

MOST_STEPS = 30


@dataclass(frozen=True, eq=False)
class RowTargets:
    """The rows' side of a fit. A weight of 0 holds a row out."""

    likelihood: Likelihood
    y: np.ndarray
    weights: np.ndarray

    def __getitem__(self, rows: np.ndarray | slice) -> "RowTargets":
        return RowTargets(self.likelihood, self.y[rows], self.weights[rows])

    def without(self, rows: np.ndarray) -> "RowTargets":
        """Return the same targets with the rows of this mask held out."""
        return RowTargets(self.likelihood, self.y, self.weights * ~rows)

    def derivatives(self, scores: np.ndarray) -> Derivatives:
        return self.likelihood.for_rows(self.weights).derivatives(self.y, scores)

    def curvatures(self, scores: np.ndarray) -> np.ndarray:
        return np.asarray(self.weights * self.likelihood.curvature(self.derivatives(scores).hessian))


class Space(Protocol):
    """Coefficients u of shape (n_coefficients, n_outputs), with the ridge `Σ ridge * u * paired(u) / 2`."""

    @property
    def ridge(self) -> np.ndarray | float: ...

    def scores(self, u: np.ndarray) -> np.ndarray: ...

    def paired(self, u: np.ndarray, scores: np.ndarray) -> np.ndarray:
        """Return the vector whose dot product with a gradient is the rate of change along u."""

    def gradient(self, of_scores: np.ndarray) -> np.ndarray:
        """Return the gradient in the coefficients, given that in the scores."""

    def precondition(self, gradient: np.ndarray) -> np.ndarray:
        """Return about the Hessian's inverse times the gradient."""


class Point(NamedTuple):
    """Coefficients, and the rows' scores there, with any offset."""

    coefficients: np.ndarray
    scores: np.ndarray


def minimise(
    space: Space, targets: RowTargets, start: Point, tol: float, most_steps: int, monitor: Monitor
) -> Point:
    """Return the point at which a step gains less than `tol` of the loss, or where a limit was reached.

    A start other than 0 must be in a space whose `paired(u)` is u.
    """
    u, scores = start
    weights, now = targets.weights, targets.derivatives(scores)
    loss, penalty = float(weights @ now.loss), np.vdot(space.ridge * u, u) / 2
    direction = np.zeros_like(u)
    moves = np.zeros_like(scores)
    last_gradient = np.zeros_like(u)
    last_energy = np.inf
    for _ in range(most_steps):
        gradient = space.gradient(weights[:, None] * now.gradient) + space.ridge * u
        newton = space.precondition(gradient)
        newton_moves = space.scores(newton)
        paired = space.paired(newton, newton_moves)
        energy = np.vdot(gradient, paired)
        if not energy > 0:
            break
        momentum = max(0, (energy - np.vdot(last_gradient, paired)) / last_energy)  # Polak and Ribière's.
        if momentum * np.vdot(gradient, space.paired(direction, moves)) >= energy:
            momentum = 0
        direction, moves = momentum * direction - newton, momentum * moves - newton_moves
        last_gradient, last_energy = gradient, energy

        paired = space.paired(direction, moves)
        ridge_slope = np.vdot(space.ridge * u, paired)
        ridge_bend = np.vdot(space.ridge * direction, paired)
        slope = np.vdot(gradient, paired)
        length = -slope / (weights @ targets.likelihood.bend(now.hessian, moves) + ridge_bend + 1e-300)
        for _ in range(MOST_STEPS):
            moved = scores + length * moves
            then = targets.derivatives(moved)
            new_loss = float(weights @ then.loss)
            gain = loss - new_loss - length * (ridge_slope + length * ridge_bend / 2)
            if gain >= -0.25 * length * slope:
                break
            length /= 2
        else:
            break
        penalty += loss - new_loss - gain
        u, scores, now, loss = u + length * direction, moved, then, new_loss
        if gain <= tol * (loss + penalty) or monitor.out_of_time():
            break
    return Point(u, scores)
