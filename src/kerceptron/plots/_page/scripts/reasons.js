// Why a run did not separate the classes: it could not, or it needed longer.
import { largest, rangeOf } from "./decimals.js";
import { splittingLine } from "./hulls.js";

const NEGLIGIBLE = 1e-9;
const MOST_PIVOTS = 2000;

const placeOfMost = (values) => values.reduce((best, value, i) => (value > values[best] ? i : best), 0);

function pivot(tableau, chosen, column) {
  const divisor = chosen[column];
  for (let i = 0; i < chosen.length; i++) chosen[i] /= divisor;
  for (const row of tableau) {
    const multiple = row[column];
    if (row !== chosen) for (let i = 0; i < row.length; i++) row[i] -= multiple * chosen[i];
  }
}

/**
 * Whether some weights give y·z ≥ 1 on every row, or undefined if the simplex method runs out of steps.
 * They do unless Σ λᵢ can grow for ever, with λ ≥ 0, while Σ λᵢ yᵢ φ(xᵢ) stays the same.
 */
function isSeparable(features, signs) {
  const last = signs.length;
  const gains = Float64Array.from([...signs.map(() => 1), 0]);
  const all = features.map((feature) => Float64Array.from([...signs.map((y, row) => y * feature[row]), 0]));
  const limits = [];
  for (const row of all) {
    if (largest(row) < NEGLIGIBLE) continue;
    pivot([...all, gains], row, placeOfMost(row.map(Math.abs)));
    limits.push(row);
  }
  limits.forEach((row, i) => (row[last] = Math.sqrt(i + 2))); // Any start will do, and unequal ones avoid ties.
  for (let step = 0; step < MOST_PIVOTS; step++) {
    const column = placeOfMost(gains.subarray(0, last));
    if (gains[column] < 0.5) return true;
    const binding = limits.filter((row) => row[column] > NEGLIGIBLE);
    if (!binding.length) return false;
    pivot([...limits, gains], binding[placeOfMost(binding.map((row) => -row[last] / row[column]))], column);
  }
  return undefined;
}

function centred(values) {
  const [low, high] = rangeOf(values);
  return values.map((value) => value - (low + high) / 2);
}

function withinOne(values) {
  const peak = largest(centred(values)) || 1;
  return centred(values).map((value) => Math.max(-1, Math.min(1, value / peak)));
}

const columnsOf = (points) => [0, 1].map((axis) => centred(points.map((point) => point[axis])));

function circleFeatures(points) {
  const [xs, ys] = columnsOf(points);
  return [xs.map(() => 1), ...[xs, ys, xs.map((x, row) => x * x + ys[row] ** 2)].map(withinOne)];
}

/** Returns products of Chebyshev polynomials, which make the same curves as powers do, with less rounding. */
function polynomialFeatures(points, degree) {
  const [us, vs] = columnsOf(points).map((values) => withinOne(values).map(Math.acos));
  const features = [];
  for (let i = 0; i <= degree; i++) {
    for (let j = 0; i + j <= degree; j++)
      features.push(us.map((u, row) => Math.cos(i * u) * Math.cos(j * vs[row])));
  }
  return features;
}

/** Returns the lift for c₀ = 0, which holds only the products of exactly `degree` features, and a constant. */
function homogeneousFeatures(points, degree) {
  const [width, height] = [0, 1].map((axis) => largest(points.map((point) => point[axis])) || 1);
  const features = [points.map(() => 1)];
  for (let i = 0; i <= degree; i++) {
    features.push(withinOne(points.map(([x, y]) => (x / width) ** i * (y / height) ** (degree - i))));
  }
  return features;
}

/** The first two rows that share a place but not a class, or null. */
export function conflictIn({ points, signs }) {
  const firstAt = new Map();
  for (const [row, point] of points.entries()) {
    const place = String(point);
    if (!firstAt.has(place)) firstAt.set(place, row);
    else if (signs[firstAt.get(place)] !== signs[row]) return [firstAt.get(place), row];
  }
  return null;
}

/** Returns the key of a sentence, for a perceptron's run that still misses some rows. */
export function whyNotSeparated(lesson, { kernel, weights }) {
  const decide = (features, never) => {
    const exists = isSeparable(features, lesson.signs);
    if (exists === undefined) return "unknown";
    return exists ? "slow" : never;
  };
  if (conflictIn(lesson)) return "conflict";
  if (weights?.[0].length === 4) return decide(circleFeatures(lesson.points), "no_circle");
  if (weights || kernel.name === "linear") return splittingLine(lesson) ? "slow" : "no_line";
  if (kernel.name === "poly") {
    const featuresOf = kernel.coef0 === 0 ? homogeneousFeatures : polynomialFeatures;
    return decide(featuresOf(lesson.points, kernel.degree), "no_curve");
  }
  return kernel.name === "sigmoid" ? "sigmoid" : "memorise";
}
