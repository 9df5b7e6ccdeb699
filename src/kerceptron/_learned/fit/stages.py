"""The three fits under one lift (additive, joint and cells), and the function that a blend of them is."""

from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from kerceptron._core.functions.expansion import KernelExpansion
from kerceptron._learned.fit.additive import Additive
from kerceptron._learned.fit.blend import Blend
from kerceptron._learned.fit.centres import Centres, choose_centres
from kerceptron._learned.fit.evidence import LEAST_CURVATURE, Fit, Priors, fit_coefficients, fit_priors
from kerceptron._learned.fit.exchange import ScoredRows, fit_cells
from kerceptron._learned.fit.newton import RowTargets
from kerceptron._learned.fit.other_rows import JointModel, at_coefficients, fit_to_all, lifted_part
from kerceptron._learned.fit.problem import OtherRows, Problem
from kerceptron._learned.lift.curves import LEAST_NOISE
from kerceptron._learned.lift.learning import Learned, lifted_rows
from kerceptron._learned.model.additive import CurveTerm
from kerceptron._learned.model.cells import CellExpansion, Cells
from kerceptron._learned.model.function import LearnedFunction
from kerceptron._learned.model.links import LogitLink
from kerceptron._learned.model.uncertainty import Posterior
from kerceptron._runtime.monitor import Monitor

# Up to ALL_CENTRES rows, each is a centre. Beyond, there are fewer centres, and cells add the detail.
ALL_CENTRES, CENTRES = 1000, 700
# A fit that has run out of time makes do with so many.
HURRIED_CENTRES = 100
FLOAT64_ROWS = 500
# Three times as many where there is almost no noise, since the variances then have far to fall.
JOINT_ROUNDS = 6
# The evidence of classes asks for too smooth a kernel. The ridge moves this share of the way to the descent's.
SHARPENING = 0.4
POSTERIOR_DRAWS = 48


@dataclass(frozen=True, eq=False)
class Sampled:
    """What every fit on the sample shares. `constant` has the scores that ignore the inputs."""

    problem: Problem
    features: np.ndarray
    additive: Additive
    constant: np.ndarray

    @property
    def has_cells(self) -> bool:
        problem = self.problem
        return problem.most_vectors is None and (
            len(problem.rows) > ALL_CENTRES or problem.others is not None
        )

    @property
    def centres(self) -> int:
        return self.problem.most_vectors or (CENTRES if len(self.problem.rows) > ALL_CENTRES else ALL_CENTRES)


@dataclass(frozen=True, eq=False)
class Stages:
    """Fits to `targets`, in which held-out rows have no weight. `in_cells` has the rows that `cells` keep.

    Once the joint fit has taken in the rows beyond the sample, it stands in for the additive one `alone` too.
    """

    sampled: Sampled
    targets: RowTargets
    learned: Learned
    lifted: np.ndarray
    centres: Centres
    alone: Fit | None
    joint: Fit
    in_cells: ScoredRows | None = None
    cells: Cells | None = None

    @classmethod
    def fit(
        cls,
        sampled: Sampled,
        targets: RowTargets,
        learned: Learned,
        alone: Fit,
        priors: Priors | None,
        random: np.random.Generator,
        monitor: Monitor,
    ) -> "Stages":
        """Return the joint fit that starts from the additive one, under these `priors` or with its own."""
        is_small = len(targets.y) <= FLOAT64_ROWS and not sampled.has_cells and sampled.problem.others is None
        lifted = lifted_rows(learned.lift, sampled.features, np.float64 if is_small else np.float32)
        curvatures = targets.curvatures(alone.scores) + 1e-9 * targets.weights
        # The parts of one row's observations need only one centre.
        is_first = np.diff(sampled.problem.rows.numbers[curvatures > 0], prepend=-1) != 0
        curvatures[np.flatnonzero(curvatures)[~is_first]] = 0
        count = min(sampled.centres, HURRIED_CENTRES) if monitor.out_of_time() else sampled.centres
        centres = Centres.of(learned.lift.kernel, lifted, *choose_centres(curvatures, count, random))
        ridge = learned.noise * max(_mean_curvature(targets, alone), LEAST_CURVATURE)
        joint = centres.added_to(alone, alone.priors.dispersion / ridge / 2)
        if priors is None:
            joint = fit_priors(
                joint, targets, JOINT_ROUNDS * (3 if learned.noise < LEAST_NOISE else 1), monitor
            )
            priors = _sharpened(joint, learned.noise * _mean_curvature(targets, joint))
        joint = fit_coefficients(replace(joint, priors=priors), targets, 0, monitor)
        return cls(sampled, targets, learned, lifted, centres, alone, joint)

    def refitted(self, targets: RowTargets, monitor: Monitor) -> "Stages":
        """Return the additive and joint fits to rows under other weights."""
        assert self.alone is not None
        alone, joint = (fit_coefficients(fit, targets, 0, monitor) for fit in (self.alone, self.joint))
        return replace(self, targets=targets, alone=alone, joint=joint)

    def completed(
        self, others: OtherRows | None, with_cells: bool, random: np.random.Generator, monitor: Monitor
    ) -> "Stages":
        """Return these stages with the joint fit carried to the `others`, and with cells if they are wanted."""
        alone, joint, rows = self.alone, self.joint, self.sampled.problem.rows
        if others is not None and others.count and not monitor.out_of_time():
            others = others.mapped(partial(lifted_part, self.learned.lift, self.sampled.additive))
            joint = fit_to_all(
                joint, self.targets, self._model(joint.coefficients), others, monitor.share(0, 2)
            )
            alone = None
        else:
            others = None
        if not with_cells or monitor.out_of_time():
            return replace(self, alone=alone, joint=joint)
        sample = ScoredRows(self.lifted, rows.y, self.targets.weights, rows.numbers, joint.scores)
        model = self._model(joint.coefficients)
        in_cells, cells = fit_cells(model, sample, others, self._cell_ridge(), random, monitor.share(1, 2))
        return replace(self, alone=alone, joint=joint, in_cells=in_cells, cells=cells)

    def _cell_ridge(self) -> float:
        """Return a ridge under both the joint fit's and the descent's, since a cell has little left to explain."""
        from_descent = self.learned.noise * max(_mean_curvature(self.targets, self.joint), 0.02)
        return min(_kernel_ridge(self.joint), from_descent) / 2

    def _model(self, coefficients: np.ndarray) -> JointModel:
        vectors, unset = self.lifted[self.centres.rows], np.empty(0)
        model = JointModel(
            self.sampled.problem.objective, self.learned.lift, vectors, self.sampled.constant, unset, unset
        )
        return at_coefficients(model, self.joint, coefficients)

    def parts(self, rows: np.ndarray) -> np.ndarray:
        """Return the three fits' scores of these rows, less the constant, in shape (3, n_samples, n_outputs)."""
        parts = (
            np.array([(self.alone or self.joint).scores[rows], self.joint.scores[rows]])
            - self.sampled.constant
        )
        local = np.zeros_like(parts[0])
        if self.cells and self.in_cells:
            local = self.cells.scores(self.learned.lift.kernel, self.in_cells.lifted, self.lifted[rows])
        return np.concatenate([parts, local[None]])

    def kept_rows(self, blend: Blend) -> tuple[ScoredRows, np.ndarray]:
        """Return the rows that the function keeps, in the user's order, and the place there of each centre and
        then of each row of the cells. A row that is no fair sample of all has a weight of 0.
        """
        rows, centres = self.sampled.problem.rows, self.centres
        fair_weights = np.bincount(rows.numbers, self.targets.weights)[rows.numbers[centres.rows]]
        fair_weights *= np.isin(centres.rows, centres.fair)
        kept = ScoredRows(self.lifted, rows.y, rows.weights, rows.numbers, self.joint.scores)[centres.rows]
        kept = replace(kept, weights=fair_weights)
        if self.in_cells and blend.weights[2] > 0:
            kept = ScoredRows.joined([kept, replace(self.in_cells, weights=np.zeros(len(self.in_cells)))])
        _, firsts, places = np.unique(kept.numbers, return_index=True, return_inverse=True)
        return kept[firsts], places

    def function(self, blend: Blend) -> tuple[LearnedFunction, ScoredRows]:
        """Return the blend of the three fits, with no link yet, and the rows that it keeps."""
        (kept, places), (alone, joint, local) = self.kept_rows(blend), blend.weights
        model = self._model(self.joint.coefficients)
        lift = self.learned.lift
        count = len(self.centres.rows)
        additive, joint = (alone * self.alone.coefficients, joint) if self.alone else (0, alone + joint)
        intercept, curves, words = self.sampled.additive.terms(additive + joint * model.additive)
        curves, means = _centred(curves, self.sampled.features)
        intercept, precision = blend.intercept + intercept + means, self.lifted.dtype.name
        order = np.argsort(places[:count])
        dual = np.ascontiguousarray(joint * model.dual[order].T)
        term = KernelExpansion(lift.kernel, kept.numbers, kept.lifted, dual, intercept, precision)
        if len(places) == count:
            term = replace(term, vectors=kept.lifted.astype(np.float64))
        else:
            assert self.cells is not None
            members = places[count:][self.cells.members].astype(np.int32)
            cells = replace(self.cells, members=members, dual=self.cells.dual * np.float32(local))
            term = CellExpansion(**vars(term), centres=places[:count][order], cells=cells)
        return LearnedFunction(lift, term, (curves, *words), LogitLink()), kept

    def posterior(self, blend: Blend, random: np.random.Generator) -> Posterior:
        """Return the uncertainty by Laplace's approximation: the additive and the joint fit's, in their shares."""
        joint = self.joint
        numbers = self.sampled.problem.rows.numbers
        ridge = _kernel_ridge(self.joint)

        def draws(fit: Fit, share: float) -> np.ndarray:
            return np.sqrt(share * fit.priors.dispersion) * fit.hessian(self.targets).draws(
                POSTERIOR_DRAWS, random
            )

        share = blend.weights[1] / total if self.alone and (total := blend.weights[:2].sum()) else 1.0
        of_joint = draws(joint, share)
        # One draw also carries what the blend has cut from the joint fit, or added to it.
        of_joint[:, :1] += (
            np.sqrt(share * POSTERIOR_DRAWS) * (blend.weights[:2].sum() - 1) * joint.coefficients
        )
        model = self._model(of_joint)
        additive = model.additive + draws(self.alone, 1 - share) if self.alone else model.additive
        intercept, curves, _ = self.sampled.additive.terms(additive)
        dual = np.ascontiguousarray(model.dual[np.argsort(numbers[self.centres.rows])].T)
        return Posterior(
            dual, intercept, curves, share * joint.priors.dispersion / ridge, max(self._cell_noise(), 1e-6)
        )

    def _cell_noise(self) -> float:
        return self._cell_ridge() / max(_mean_curvature(self.targets, self.joint), LEAST_CURVATURE)


def _mean_curvature(targets: RowTargets, fit: Fit) -> float:
    return float(targets.curvatures(fit.scores).sum() / targets.weights.sum())


def _kernel_ridge(joint: Fit) -> float:
    return float(joint.ridge[joint.design.spans[-2].start])


def _sharpened(joint: Fit, from_descent: float) -> Priors:
    factor = max(1, _kernel_ridge(joint) / max(from_descent, 1e-12)) ** SHARPENING
    variances = joint.priors.variances * np.where(joint.design.kinds == "kernel", factor, 1)
    return replace(joint.priors, variances=variances)


def _centred(curves: CurveTerm, features: np.ndarray) -> tuple[CurveTerm, np.ndarray]:
    """Return the curves with a mean of about 0 each, and the sum of the means that they lost."""
    means = curves.effects(features[:, :: 1 + features.shape[1] // 256]).mean(axis=0).T
    heights = curves.heights - means.repeat(np.diff(curves.firsts), axis=0)
    return replace(curves, heights=heights), means.sum(axis=0)
