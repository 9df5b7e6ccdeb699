// The score on a square grid over the picture, row by row from the top.
import { settledTotal } from "./decimals.js";
import { supportOf } from "./runs.js";
import { flatScore, kernelOf } from "./scores.js";

export const GRID = 81;
const MOST_KEPT_SUMS = 100;
const keptSums = new WeakMap();

const spaced = (from, to) =>
  Float64Array.from({ length: GRID }, (_, i) => from + ((to - from) * i) / (GRID - 1));
const gridAxes = ({ bounds }) => [spaced(bounds[0], bounds[1]), spaced(bounds[3], bounds[2])];

function flatField(lesson, weights) {
  const [xs, ys] = gridAxes(lesson);
  const field = new Float64Array(GRID * GRID);
  for (let i = 0; i < field.length; i++)
    field[i] = flatScore(weights, xs[i % GRID], ys[Math.floor(i / GRID)]);
  return field;
}

function addTerm(field, [xs, ys], kernel, [a, b], weight) {
  for (let j = 0; j < GRID; j++) {
    for (let i = 0; i < GRID; i++) field[j * GRID + i] += weight * kernel(a, b, xs[i], ys[j]);
  }
}

/** exp(−γ (u + v)) is a product, so one row and one column of exponentials fill the whole grid. */
function addProductTerm(field, [xs, ys], kernel, [a, b], weight) {
  const across = xs.map((x) => kernel(a, b, x, b));
  for (let j = 0; j < GRID; j++) {
    const down = weight * kernel(a, b, a, ys[j]);
    for (let i = 0; i < GRID; i++) field[j * GRID + i] += down * across[i];
  }
}

function withTerms(base, lesson, run, terms) {
  const [axes, kernel, field] = [gridAxes(lesson), kernelOf(run.kernel), base.slice()];
  const add = ["rbf", "laplacian", "chi2"].includes(run.kernel.name) ? addProductTerm : addTerm;
  for (const [row, alpha] of terms) add(field, axes, kernel, lesson.points[row], alpha * lesson.signs[row]);
  return field;
}

/**
 * Returns Σ αᵢ yᵢ k(xᵢ, x) on the grid, by adding terms to the nearest earlier step's sum. Taking terms away
 * from a later one would leave noise where z is tiny.
 */
function kernelSum(moment) {
  const { lesson, run, done } = moment;
  if (!keptSums.has(run)) keptSums.set(run, new Map());
  const kept = keptSums.get(run);
  if (kept.has(done)) return kept.get(done);
  const from = Math.max(0, ...[...kept.keys()].filter((step) => step < done));
  const sum = withTerms(
    kept.get(from) ?? new Float64Array(GRID * GRID),
    lesson,
    run,
    supportOf(moment, from),
  );
  if (kept.set(done, sum).size > MOST_KEPT_SUMS) kept.delete(kept.keys().next().value);
  return sum;
}

/** Returns (w₁, w₂, b), or (w₁, w₂, w₃, b) after the lift. Undefined for a kernel other than the linear one. */
export function weightsOf(moment) {
  const { lesson, run, done } = moment;
  if (run.kernel?.name !== "linear") return run.weights?.[done];
  const terms = (axis) =>
    [...supportOf(moment)].map(([row, alpha]) => alpha * lesson.signs[row] * lesson.points[row][axis]);
  return [settledTotal(terms(0)), settledTotal(terms(1)), run.biases[done]];
}

export function fieldOf(moment) {
  const weights = weightsOf(moment);
  if (weights) return flatField(moment.lesson, weights);
  const bias = moment.run.biases[moment.done];
  return kernelSum(moment).map((sum) => sum + bias);
}

/** The places where the field crosses `level`, as pairs of points in grid units (marching squares). */
export function contourOf(field, level) {
  const segments = [];
  const crossings = [];
  const cross = (i0, j0, i1, j1) => {
    const from = field[j0 * GRID + i0] - level;
    const to = field[j1 * GRID + i1] - level;
    if (from >= 0 === to >= 0 || Number.isNaN(from + to)) return;
    const share = from / (from - to);
    crossings.push([i0 + share * (i1 - i0), j0 + share * (j1 - j0)]);
  };
  for (let j = 0; j < GRID - 1; j++) {
    for (let i = 0; i < GRID - 1; i++) {
      cross(i, j, i + 1, j);
      cross(i + 1, j, i + 1, j + 1);
      cross(i + 1, j + 1, i, j + 1);
      cross(i, j + 1, i, j);
      while (crossings.length > 1) segments.push(crossings.splice(0, 2));
      if (crossings.length) crossings.pop();
    }
  }
  return segments;
}
