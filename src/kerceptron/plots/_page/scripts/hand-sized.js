// Points and kernel settings whose sums a student can do by hand, whatever was drawn or pasted.
import { distanceOf } from "./by-hand.js";
import { dot, largest, rangeOf, rounded, roundStep, snapped } from "./decimals.js";
import { spansOf } from "./framing.js";

export const MOST_HAND_POINTS = 6;
const EASY_STEPS = [1, 0.5, 0.25, 0.1];
const MOST_STEPS = 20;

/** Returns the positions of all of a few points. Of many, it takes each class's first, and the farthest from that. */
export function rowsForHand({ points, signs, bounds }) {
  const rows = [...signs.keys()];
  if (rows.length <= MOST_HAND_POINTS) return rows;
  const pairOf = (sign) => {
    const members = rows.filter((row) => signs[row] === sign);
    const gap = (row) =>
      Math.hypot(
        ...spansOf(bounds).map((span, axis) => (points[row][axis] - points[members[0]][axis]) / span),
      );
    return [members[0], members.reduce((farthest, row) => (gap(row) > gap(farthest) ? row : farthest))];
  };
  return [...new Set([-1, 1].flatMap(pairOf))].sort((a, b) => a - b);
}

/** Whole numbers up to 20 are easy, and so are halves up to 10, quarters up to 5 and tenths up to 2. */
const areEasy = (values) =>
  EASY_STEPS.some((step) =>
    values.every((value) => snapped(value, step) === value && Math.abs(value) <= MOST_STEPS * step),
  );

/** Returns a column as it is, or else as whole numbers of one digit, with the `centre` and `unit` that give them. */
export function columnForHand(values) {
  if (areEasy(values)) return { values, centre: 0, unit: 1, isChanged: false };
  const [low, high] = rangeOf(values);
  const unit = roundStep((high - low || Math.abs(high)) / 9);
  const centre = largest(values) / unit < 9.5 ? 0 : rounded(Math.round((low + high) / 2 / unit) * unit, 15);
  const whole = values.map((value) => Math.round(rounded((value - centre) / unit, 12)) + 0);
  return { values: whole, centre, unit, isChanged: true };
}

/** Returns settings of one digit, under which no value of exp or tanh is lost in its flat ends. */
export function kernelsForHand(points) {
  const shift = [0, 1].map((axis) => Math.ceil(Math.max(0, ...points.map((point) => -point[axis]))));
  const widest = (measure) => largest(points.flatMap((p) => points.map((q) => measure(p, q)))) || 1;
  const fading = (kernel) => ({ gamma: roundStep(2 / widest((p, q) => distanceOf(kernel, p, q))) });
  return {
    linear: {},
    poly: { degree: 2, gamma: 1, coef0: 1 },
    sigmoid: { gamma: roundStep(1 / widest(dot)), coef0: 0 },
    rbf: fading({ name: "rbf" }),
    laplacian: fading({ name: "laplacian" }),
    chi2: { ...fading({ name: "chi2", shift }), shift },
  };
}
