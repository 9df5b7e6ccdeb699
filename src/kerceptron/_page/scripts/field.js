// The score on a square grid over the picture, row by row from the top.
import { supportOf } from "./record.js";
import { flatScore, kernelOf } from "./scores.js";

export const GRID = 81;
const SNAPSHOT_EVERY = 8;
const snapshots = new WeakMap();

const spaced = (from, to) =>
  Float64Array.from({ length: GRID }, (_, i) => from + ((to - from) * i) / (GRID - 1));
const gridAxes = ({ bounds }) => [spaced(bounds[0], bounds[1]), spaced(bounds[3], bounds[2])];

export function flatField(lesson, weights) {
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
  const [axes, kernel, field] = [gridAxes(lesson), kernelOf(run), base.slice()];
  const add = ["rbf", "laplacian", "chi2"].includes(run.kernel.name) ? addProductTerm : addTerm;
  for (const [row, alpha] of terms) add(field, axes, kernel, lesson.points[row], alpha * lesson.signs[row]);
  return field;
}

/** Always summed forwards, so a step looks the same from whichever side it is reached. */
function kernelSum(moment) {
  const { lesson, run, done } = moment;
  if (!snapshots.has(run)) {
    const start = run.widest ? supportOf(moment) : [];
    snapshots.set(run, [withTerms(new Float64Array(GRID * GRID), lesson, run, start)]);
  }
  const saved = snapshots.get(run);
  const advance = (index, until) => {
    const terms = run.rows.slice(index * SNAPSHOT_EVERY, until).map((row) => [row, 1]);
    return withTerms(saved[index], lesson, run, terms);
  };
  const nearest = Math.floor(done / SNAPSHOT_EVERY);
  while (saved.length <= nearest) saved.push(advance(saved.length - 1, saved.length * SNAPSHOT_EVERY));
  return advance(nearest, done);
}

export function fieldOf(moment) {
  const { lesson, run, done } = moment;
  if (run.weights) return flatField(lesson, run.weights[done]);
  const bias = run.biases[done];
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
