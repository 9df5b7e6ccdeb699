"""Carrying a fit from the sample to all the rows, in a few passes of L-BFGS.

The sample's Hessian preconditions it, so a pass sends only coefficients out and a gradient back.
"""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import partial

import numpy as np
from sklearn.utils import gen_batches

from kerceptron._learned.fit.additive import Additive
from kerceptron._learned.fit.design import Design
from kerceptron._learned.fit.evidence import FINE, Fit
from kerceptron._learned.fit.hessian import Hessian
from kerceptron._learned.fit.newton import RowTargets
from kerceptron._learned.fit.problem import Objective, OtherRows, Rows
from kerceptron._learned.lift.learning import lifted_rows
from kerceptron._learned.model.lift import CurveLift
from kerceptron._runtime.monitor import Monitor
from kerceptron._runtime.sizes import Sized
from kerceptron._runtime.threads import serial_blas
from kerceptron.kernels import _validated as validated

MOST_PASSES = 8
_BLOCK_ROWS = 256


@dataclass(frozen=True, eq=False)
class LiftedPart(Sized):
    """Some of the other rows, ready for many passes. Kernel values would take too much memory to keep."""

    design: Design
    lifted: np.ndarray
    y: np.ndarray
    weights: np.ndarray
    numbers: np.ndarray


def lifted_part(lift: CurveLift, additive: Additive, rows: Rows) -> LiftedPart:
    features = lift.encode(rows.X)
    design = additive.design_of(rows.X, features)
    return LiftedPart(design, lifted_rows(lift, features), rows.y, rows.weights, rows.numbers)


@dataclass(frozen=True, eq=False)
class JointModel:
    """A fit at some coefficients, as it travels to the other rows. The additive one has no centres."""

    objective: Objective
    lift: CurveLift
    centres: np.ndarray
    constant: np.ndarray
    additive: np.ndarray
    dual: np.ndarray

    def scores(self, part: LiftedPart) -> np.ndarray:
        kernel_scores = validated.apply(self.lift.kernel, part.lifted, self.centres, self.dual)
        return np.asarray(self.constant + part.design.scores(self.additive) + kernel_scores)

    def loss_and_gradients(self, part: LiftedPart) -> np.ndarray:
        """Return the loss, the weight, and the gradients in the additive and the dual coefficients, as one vector."""
        targets = self.objective.targets(part.y, part.weights)
        loss, of_dual = 0.0, np.zeros_like(self.dual)
        with serial_blas():
            pulls = self.constant + part.design.scores(self.additive)
            for rows, values in self._kernel_blocks(part):
                now = targets[rows].derivatives(pulls[rows] + values @ self.dual.astype(np.float32))
                loss += part.weights[rows] @ now.loss
                pulls[rows] = part.weights[rows, None] * now.gradient
                of_dual += values.T @ pulls[rows].astype(np.float32)
            return np.concatenate(
                [[loss, part.weights.sum()], part.design.gradient(pulls).ravel(), of_dual.ravel()]
            )

    def _kernel_blocks(self, part: LiftedPart) -> Iterator[tuple[slice, np.ndarray]]:
        """Yield some rows and their kernel values, so few that these serve twice from the cache."""
        if not len(self.centres):
            yield slice(None), np.empty((len(part.y), 0), np.float32)
            return
        prepared = validated.prepare(self.lift.kernel, self.centres)
        for rows in gen_batches(len(part.y), _BLOCK_ROWS):
            yield rows, prepared.matrix(part.lifted[rows])


def at_coefficients(model: JointModel, design: Design, u: np.ndarray) -> JointModel:
    """Return the model at these coefficients of the design."""
    span = design.kernel_span
    dual = design.kernel.transformed(u[span]) if design.kernel else u[span]
    return replace(model, additive=np.delete(u, span, axis=0), dual=dual)


def fit_to_all(fit: Fit, targets: RowTargets, model: JointModel, others: OtherRows, monitor: Monitor) -> Fit:
    """Return the fit to the sample and the `others`, whose parts are `LiftedPart`s."""
    design = fit.design
    pinned = design.is_bounded & (fit.coefficients[:, 0] == 0)

    def evaluate(u: np.ndarray) -> tuple[float, float, np.ndarray]:
        """Return the loss, the ratio of all the weight to the sample's, and the gradient."""
        sums = others.total(partial(JointModel.loss_and_gradients, at_coefficients(model, design, u)))
        of_additive, of_dual = np.split(sums[2:].reshape(-1, u.shape[1]), [len(model.additive)])
        of_kernel = design.kernel.transform.T @ of_dual if design.kernel else of_dual
        gradient = np.insert(of_additive, [design.kernel_span.start] * len(of_dual), of_kernel, axis=0)
        now = targets.derivatives(model.constant + design.scores(u))
        gradient += design.gradient(targets.weights[:, None] * now.gradient) + fit.ridge[:, None] * u
        loss = sums[0] + targets.weights @ now.loss + np.vdot(fit.ridge[:, None] * u, u) / 2
        return loss, 1 + sums[1] / targets.weights.sum(), gradient

    u = fit.coefficients
    loss, ratio, gradient = evaluate(u)
    sampled = fit.hessian(targets, pinned)
    hessian = Hessian(sampled.gram.scaled(ratio), sampled.ridge[:, 0])
    history: list[tuple[np.ndarray, np.ndarray]] = []
    length = 1.0
    for turn in range(MOST_PASSES):
        step = -length * _inverse_hessian_times(hessian, history, gradient)
        step[design.is_bounded] = np.maximum(step, -u)[design.is_bounded]
        if -np.vdot(step, gradient) / 2 < FINE * loss or monitor.out_of_time():
            break
        new_loss, _, new_gradient = evaluate(u + step)
        if np.vdot(step, new_gradient - gradient) > 0:
            history.append((step, new_gradient - gradient))
        if new_loss < loss:
            u, loss, gradient, length = u + step, new_loss, new_gradient, 1.0
        else:
            length /= 2
        monitor.report((turn + 1) / MOST_PASSES, f"pass {turn + 1}")
    return replace(fit, coefficients=u, scores=model.constant + design.scores(u), gram=hessian.gram)


def _inverse_hessian_times(
    hessian: Hessian, history: list[tuple[np.ndarray, np.ndarray]], gradient: np.ndarray
) -> np.ndarray:
    """Return L-BFGS's product, given each earlier step and the change that it made in the gradient."""
    if not history:
        return hessian.precondition(gradient)
    step, change = history[-1]
    bend = np.vdot(step, change)
    share = np.vdot(step, gradient) / bend
    product = _inverse_hessian_times(hessian, history[:-1], gradient - share * change)
    return np.asarray(product + (share - np.vdot(change, product) / bend) * step)
