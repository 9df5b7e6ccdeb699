"""The three fits under one lift: additive, joint and cells."""

from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from kerceptron._learned.fit.alone import ADDITIVE_ROUNDS, Sampled
from kerceptron._learned.fit.blend import Blend
from kerceptron._learned.fit.centres import Centres, choose_centres
from kerceptron._learned.fit.evidence import LEAST_CURVATURE, Fit, Priors, fit_coefficients, fit_priors
from kerceptron._learned.fit.exchange import ScoredRows, fit_cells
from kerceptron._learned.fit.newton import RowTargets
from kerceptron._learned.fit.other_rows import JointModel, at_coefficients, fit_to_all, lifted_part
from kerceptron._learned.fit.problem import OtherRows
from kerceptron._learned.lift.curves import LEAST_NOISE
from kerceptron._learned.lift.learning import Learned, lifted_rows
from kerceptron._learned.model.cells import Cells
from kerceptron._learned.model.lift import CurveLift
from kerceptron._runtime.monitor import Monitor

# A fit that has run out of time makes do with so many.
HURRIED_CENTRES = 100
# Where there is almost no noise, the variances have far to fall, and get as many rounds as the additive fit's.
JOINT_ROUNDS = 6
# The evidence of classes asks for too smooth a kernel. The ridge moves this share of the way to the descent's.
SHARPENING = 0.4


@dataclass(frozen=True, eq=False)
class Joint:
    """The additive terms and the kernel, fitted together. `in_cells` has the rows that `cells` keep."""

    learned: Learned
    lifted: np.ndarray
    centres: Centres
    fit: Fit
    in_cells: ScoredRows | None = None
    cells: Cells | None = None


@dataclass(frozen=True, eq=False)
class Stages:
    """Fits to `targets`, in which held-out rows have no weight. A model without a kernel has no `joint` one."""

    sampled: Sampled
    targets: RowTargets
    alone: Fit
    joint: Joint | None = None

    @property
    def lift(self) -> CurveLift:
        return self.joint.learned.lift if self.joint else self.sampled.start.lift

    @property
    def fullest(self) -> Fit:
        return self.joint.fit if self.joint else self.alone

    def with_kernel(
        self, learned: Learned, priors: Priors | None, random: np.random.Generator, monitor: Monitor
    ) -> "Stages":
        """Return these stages with a joint fit from the additive one, under these `priors` or with its own."""
        problem, targets, alone = self.sampled.problem, self.targets, self.alone
        plan = problem.plan
        lifted = lifted_rows(learned.lift, self.sampled.features, np.float64 if plan.is_tiny else np.float32)
        curvatures = targets.curvatures(alone.scores) + 1e-9 * targets.weights
        # The parts of one row's observations need only one centre.
        is_first = np.diff(problem.rows.numbers[curvatures > 0], prepend=-1) != 0
        curvatures[np.flatnonzero(curvatures)[~is_first]] = 0
        count = min(plan.centres, HURRIED_CENTRES) if monitor.out_of_time() else plan.centres
        centres = Centres.of(learned.lift.kernel, lifted, *choose_centres(curvatures, count, random))
        ridge = learned.noise * max(self.mean_curvature(alone), LEAST_CURVATURE)
        fit = alone.widened(alone.design.with_kernel(centres.part), alone.priors.dispersion / ridge / 2)
        if priors is None:
            fit = fit_priors(
                fit, targets, ADDITIVE_ROUNDS if learned.noise < LEAST_NOISE else JOINT_ROUNDS, monitor
            )
            priors = _sharpened(fit, learned.noise * self.mean_curvature(fit))
        fit = fit_coefficients(replace(fit, priors=priors), targets, 0, monitor)
        return replace(self, joint=Joint(learned, lifted, centres, fit))

    def needed_by(self, blend: Blend) -> "Stages":
        return self if blend.has_kernel else replace(self, joint=None)

    def refitted(self, targets: RowTargets, monitor: Monitor) -> "Stages":
        """Return the additive and joint fits to rows under other weights."""

        def refit(fit: Fit, rounds: int) -> Fit:
            return fit_coefficients(replace(fit, gram=None), targets, rounds, monitor)

        joint = self.joint and replace(self.joint, fit=refit(self.joint.fit, 0))
        # A row that was held out may need a curve which the others had let vanish.
        alone = refit(self.alone, ADDITIVE_ROUNDS)
        return Stages(self.sampled, targets, alone, joint)

    def completed(
        self, others: OtherRows | None, with_cells: bool, random: np.random.Generator, monitor: Monitor
    ) -> "Stages":
        """Return these stages carried to the `others`, and with cells if they are wanted."""
        alone, joint, rows = self.alone, self.joint, self.sampled.problem.rows
        if others is not None and others.count and not monitor.out_of_time():
            others = others.mapped(partial(lifted_part, self.lift, self.sampled.additive))
            alone = fit_to_all(alone, self.targets, self.model(alone), others, monitor.share(0, 3))
            if joint:
                fit = fit_to_all(joint.fit, self.targets, self.model(joint.fit), others, monitor.share(1, 3))
                joint = replace(joint, fit=fit)
        else:
            others = None
        if joint and with_cells and not monitor.out_of_time():
            sample = ScoredRows(joint.lifted, rows.y, self.targets.weights, rows.numbers, joint.fit.scores)
            model, ridge = self.model(joint.fit), self.cell_ridge(joint)
            in_cells, cells = fit_cells(model, sample, others, ridge, random, monitor.share(2, 3))
            joint = replace(joint, in_cells=in_cells, cells=cells)
        return replace(self, alone=alone, joint=joint)

    def cell_ridge(self, joint: Joint) -> float:
        """Return a ridge under both the joint fit's and the descent's, since a cell has little left to explain."""
        from_descent = joint.learned.noise * max(self.mean_curvature(joint.fit), LEAST_CURVATURE)
        return min(joint.fit.kernel_ridge, from_descent) / 2

    def mean_curvature(self, fit: Fit) -> float:
        return float(self.targets.curvatures(fit.scores).sum() / self.targets.weights.sum())

    def model(self, fit: Fit, coefficients: np.ndarray | None = None) -> JointModel:
        """Return one of the fits as it travels, at its own coefficients or at these."""
        unset = centres = np.empty(0)
        if self.joint and fit.design.kernel:
            centres = self.joint.lifted[self.joint.centres.rows]
        model = JointModel(
            self.sampled.problem.objective, self.lift, centres, self.sampled.constant, unset, unset
        )
        return at_coefficients(model, fit.design, fit.coefficients if coefficients is None else coefficients)

    def parts(self, rows: np.ndarray) -> np.ndarray:
        """Return the three fits' scores of these rows, less the constant, in shape (3, n_samples, n_outputs)."""
        parts = np.array([self.alone.scores[rows], self.fullest.scores[rows]]) - self.sampled.constant
        local, joint = np.zeros_like(parts[0]), self.joint
        if joint and joint.cells and joint.in_cells:
            local = joint.cells.scores(self.lift.kernel, joint.in_cells.lifted, joint.lifted[rows])
        return np.concatenate([parts, local[None]])

    @property
    def count(self) -> int:
        """How many of the three fits there are."""
        return 1 + (self.joint is not None) + bool(self.joint and self.joint.cells)

    def firmness(self) -> float:
        """Return the precision with which the rows fix the scale of the fits. One that overfits may overstate it."""
        return min(fit.scale_precision(self.targets) for fit in (self.alone, self.fullest))


def _sharpened(joint: Fit, from_descent: float) -> Priors:
    factor = max(1, joint.kernel_ridge / max(from_descent, 1e-12)) ** SHARPENING
    variances = joint.priors.variances * np.where(joint.design.kinds == "kernel", factor, 1)
    return replace(joint.priors, variances=variances)
