// The widest margins, as runs without updates.
import { dot, total } from "./decimals.js";
import { boundsOf, isStretched } from "./framing.js";
import { splittingLine } from "./hulls.js";
import { missesOf } from "./perceptron.js";
import { flatScore, kernelOf } from "./scores.js";
import { solveMargin } from "./smo.js";

// C, the price of a point inside the margin, where the classes can be split and where they mix.
const HARD_PRICE = 1e6;
const SOFT_PRICE = 10;

const rowsWhere = (values, test) => [...values.keys()].filter((row) => test(values[row], row));
const widthOf = ([w1, w2]) => (w1 || w2 ? 2 / Math.hypot(w1, w2) : null);
/** Returns 0 for what is only the solver's rounding, in units of the score, which is 1 at the margin. */
const withoutResidue = (value) => (Math.abs(value) < 1e-6 ? 0 : value);

function solvedRun(lesson, { duals, scores, converged }, price) {
  const support = rowsWhere(duals, (dual) => Math.abs(dual) > 1e-9);
  const misses = missesOf(lesson, scores.map(withoutResidue));
  const soft = scores.some((z, row) => lesson.signs[row] * z < 0.99);
  return { rows: [], ...misses, widest: { support, duals, soft, price, converged } };
}

/**
 * Returns the run of the soft-margin line, for classes that no line splits.
 *
 * The points are first centred and scaled to a spread of 1, so that one price suits any units. Columns of
 * very unequal scale are scaled apart: otherwise the price would be too low for the smaller one to count.
 */
function softLine(lesson) {
  const { points, signs } = lesson;
  const mean = (value) => total(points.map(value)) / points.length;
  const middle = [0, 1].map((axis) => mean((point) => point[axis]));
  const spreads = [0, 1].map((axis) => Math.sqrt(mean((point) => (point[axis] - middle[axis]) ** 2)));
  const apart = isStretched(boundsOf(points));
  const units = apart ? spreads : spreads.map(() => Math.hypot(...spreads) || 1);
  const scaled = points.map((point) => point.map((value, axis) => (value - middle[axis]) / units[axis]));
  const solution = solveMargin(scaled, signs, kernelOf({ name: "linear" }), SOFT_PRICE);
  const w = units.map(
    (unit, axis) =>
      withoutResidue(total(scaled.map((point, row) => solution.duals[row] * point[axis]))) / unit,
  );
  const run = solvedRun(lesson, solution, SOFT_PRICE);
  const weights = [...w, withoutResidue(solution.bias - dot(w, middle))];
  const scaling = apart ? "apart" : "alike";
  return { ...run, weights: [weights], widest: { ...run.widest, width: widthOf(w), scaling } };
}

export function widestLine(lesson) {
  const weights = splittingLine(lesson);
  if (!weights) return softLine(lesson);
  const slack = 1e-9 + 1e-14 * Math.abs(weights[2]);
  const support = rowsWhere(lesson.points, (point) => Math.abs(flatScore(weights, ...point)) < 1 + slack);
  const widest = { support, soft: false, converged: true, width: widthOf(weights) };
  return { rows: [], wrong: [], weights: [weights], widest };
}

/** Returns the run of the widest margin under a kernel. `hard` says that this kernel is known to split the classes. */
export function widestCurve(lesson, settings, hard) {
  const price = hard ? HARD_PRICE : SOFT_PRICE;
  const solution = solveMargin(lesson.points, lesson.signs, kernelOf(settings), price);
  return { ...solvedRun(lesson, solution, price), kernel: settings, biases: [withoutResidue(solution.bias)] };
}
