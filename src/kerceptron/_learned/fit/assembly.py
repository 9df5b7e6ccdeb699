"""From a blend of the three fits to one function, with its posterior."""

from dataclasses import replace

import numpy as np

from kerceptron._core.functions.expansion import KernelExpansion
from kerceptron._learned.fit.additive import Terms
from kerceptron._learned.fit.blend import Blend
from kerceptron._learned.fit.evidence import LEAST_CURVATURE, Fit
from kerceptron._learned.fit.exchange import ScoredRows
from kerceptron._learned.fit.stages import Joint, Stages
from kerceptron._learned.model.cells import CellExpansion
from kerceptron._learned.model.function import LearnedFunction
from kerceptron._learned.model.posterior import Posterior

POSTERIOR_DRAWS = 48


def blended_function(stages: Stages, blend: Blend) -> tuple[LearnedFunction, ScoredRows]:
    """Return the blend of the three fits as one function, and the rows that it keeps."""
    sampled, lift, (_, of_joint, of_cells) = stages.sampled, stages.lift, blend.weights
    model = stages.model(stages.fullest)
    terms, link = _terms(stages, blend), sampled.problem.objective.link
    intercept = blend.intercept + terms.intercept
    if (joint := stages.joint) is None:
        none = np.empty(0)
        kept = ScoredRows(np.empty((0, 2 * lift.width)), none, none, none.astype(int), none)
        term = KernelExpansion(lift.kernel, kept.numbers, kept.lifted, model.dual.T, intercept)
        return LearnedFunction(lift, term, (terms.curves, *terms.words), link, pairs=terms.pairs), kept

    kept, places = _kept_rows(stages, joint, blend)
    count = len(joint.centres.rows)
    order = np.argsort(places[:count])
    dual = np.ascontiguousarray(of_joint * model.dual[order].T)
    term = KernelExpansion(lift.kernel, kept.numbers, kept.lifted, dual, intercept, joint.lifted.dtype.name)
    if len(places) == count:
        term = replace(term, vectors=kept.lifted.astype(np.float64))
    else:
        assert joint.cells is not None
        members = places[count:][joint.cells.members].astype(np.int32)
        cells = replace(joint.cells, members=members, dual=joint.cells.dual * np.float32(of_cells))
        term = CellExpansion(**vars(term), centres=places[:count][order], cells=cells)
    return LearnedFunction(lift, term, (terms.curves, *terms.words), link, pairs=terms.pairs), kept


def _terms(stages: Stages, blend: Blend) -> Terms:
    parts = stages.alone.coefficients, stages.model(stages.fullest).additive
    return stages.sampled.additive.terms(np.tensordot(blend.weights[:2], parts, 1))


def _kept_rows(stages: Stages, joint: Joint, blend: Blend) -> tuple[ScoredRows, np.ndarray]:
    """Return the rows that the function keeps, in the user's order, and where each centre and cell row is there.

    A row that is no fair sample of all has a weight of 0.
    """
    rows, centres = stages.sampled.problem.rows, joint.centres
    fair_weights = np.bincount(rows.numbers, stages.targets.weights)[rows.numbers[centres.rows]]
    fair_weights *= np.isin(centres.rows, centres.fair)
    kept = ScoredRows(joint.lifted, rows.y, rows.weights, rows.numbers, joint.fit.scores)[centres.rows]
    kept = replace(kept, weights=fair_weights)
    if joint.in_cells and blend.has_cells:
        kept = ScoredRows.joined([kept, replace(joint.in_cells, weights=np.zeros(len(joint.in_cells)))])
    _, firsts, places = np.unique(kept.numbers, return_index=True, return_inverse=True)
    return kept[firsts], places


def blended_posterior(stages: Stages, blend: Blend, random: np.random.Generator) -> Posterior:
    """Return the uncertainty by Laplace's approximation: the additive and the joint fit's, in their shares."""

    def draws(fit: Fit, share: float) -> np.ndarray:
        if share == 0:
            return np.zeros((len(fit.coefficients), POSTERIOR_DRAWS))
        hessian = fit.hessian(stages.targets)
        return np.asarray(
            growth * np.sqrt(share * fit.priors.dispersion) * hessian.draws(POSTERIOR_DRAWS, random)
        )

    joint, total = stages.joint, blend.weights[:2].sum()
    growth = max(1.0, total)  # A timid fit is scaled up, and its errors with it.
    share = (blend.weights[1] / total if total else 1.0) if joint else 0.0
    additive, dual = draws(stages.alone, 1 - share), np.empty((POSTERIOR_DRAWS, 0))
    variance, ridge = 0.0, 1.0
    if joint:
        model = stages.model(joint.fit, draws(joint.fit, share))
        order = np.argsort(stages.sampled.problem.rows.numbers[joint.centres.rows])
        additive, dual = additive + model.additive, np.ascontiguousarray(model.dual[order].T)
        variance = growth**2 * share * joint.fit.priors.dispersion / joint.fit.kernel_ridge
        ridge = max(stages.cell_ridge(joint) / max(stages.mean_curvature(joint.fit), LEAST_CURVATURE), 1e-6)
    drawn = stages.sampled.additive.terms(additive)
    _draw_new_levels(drawn, _terms(stages, blend), stages.lift.kept[stages.lift.is_category], random)
    return Posterior(dual, drawn.intercept, drawn.curves, variance, ridge, drawn.pairs)


def _draw_new_levels(
    drawn: Terms, fitted: Terms, categories: np.ndarray, random: np.random.Generator
) -> None:
    """Set the draws at each category's last knot. A new level is one more from where the known ones came from."""
    signs = random.choice([-1.0, 1.0], POSTERIOR_DRAWS)
    for feature, span in drawn.curves.spans():
        if feature in categories:
            heights, known = drawn.curves.heights[span], fitted.curves.heights[span][:-1]
            heights[-1] = np.sqrt(np.mean(known**2) + np.mean(heights[:-1] ** 2)) * random.permutation(signs)
    for pair, known_pair in zip(drawn.pairs, fitted.pairs, strict=True):
        for axis in np.flatnonzero(np.isin(pair.features, categories)):
            heights, known = pair.heights.swapaxes(0, axis), known_pair.heights.swapaxes(0, axis)
            levels = np.resize(random.permutation(len(heights) - 1), POSTERIOR_DRAWS)
            heights[-1] = (known[levels, :, 0] + heights[levels, :, np.arange(POSTERIOR_DRAWS)]).T
