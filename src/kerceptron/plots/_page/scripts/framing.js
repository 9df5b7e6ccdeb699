// The part of the plane that a picture shows, and settings that suit it.
import { rangeOf, rounded, roundStep, snapped, total } from "./decimals.js";

const MOST_UNEQUAL = 5; // Beyond this ratio of spreads, equal scales would flatten the points onto one line.

const axesOf = (bounds) => [bounds.slice(0, 2), bounds.slice(2)];
export const spansOf = (bounds) => axesOf(bounds).map(([low, high]) => high - low);
export const middleOf = (bounds) => axesOf(bounds).map(([low, high]) => (low + high) / 2);
export const cornersOf = ([x0, x1, y0, y1]) => [x0, x1].flatMap((x) => [y0, y1].map((y) => [x, y]));
export const holds = ([x0, x1, y0, y1], [x, y]) => x >= x0 && x <= x1 && y >= y0 && y <= y1;
export const isStretched = (bounds) => Math.max(...spansOf(bounds)) > 1.01 * Math.min(...spansOf(bounds));

const boxAround = (points) => [0, 1].flatMap((axis) => rangeOf(points.map((point) => point[axis])));

/** The left, right, bottom and top of a square picture. */
export function boundsOf(points) {
  if (!points.length) return [-5, 5, -5, 5];
  const spans = spansOf(boxAround(points));
  const [least, most] = rangeOf(spans);
  const equal = least === 0 || most <= MOST_UNEQUAL * least;
  return middleOf(boxAround(points)).flatMap((middle, axis) => {
    // A handful of points, as in an exercise, sends its lines further afield.
    const room = (equal ? most || 1 : spans[axis]) * (points.length > 8 ? 0.6 : 1);
    const reach = Math.max(room, 1e-9 * Math.abs(middle), 1e-39);
    return [rounded(middle - reach, 14), rounded(middle + reach, 14)];
  });
}

/** The grid that drawn points fall on. It is coarse for a few points, which will be worked by hand. */
export const gridSteps = ({ bounds, points }) =>
  spansOf(bounds).map((span) => roundStep(span / (points.length > 30 ? 200 : 30)));

/** Returns chi-squared's shift: for a column with a negative value, a round number that takes it above 0. */
export const shiftFor = (points, bounds) =>
  [0, 1].map((axis) => (points.some((point) => point[axis] < 0) ? rounded(-1.05 * bounds[2 * axis], 2) : 0));

/** Returns settings that give bumps about half as wide as a cloud that fills the picture, and dot products of about 1. */
export function kernelsFor(bounds) {
  const [spans, middle] = [spansOf(bounds), middleOf(bounds)];
  const spread = total(spans.map((span) => span ** 2 / 24));
  const size = spread + Math.hypot(...middle) ** 2;
  const chiSpread = total(spans.map((span, axis) => span ** 2 / 24 / Math.max(middle[axis], span / 2)));
  return {
    linear: {},
    poly: { degree: 3, gamma: rounded(1 / size, 2), coef0: 1 },
    sigmoid: { gamma: rounded(1 / size, 2), coef0: -1 },
    rbf: { gamma: rounded(2 / spread, 2) },
    laplacian: { gamma: rounded(1.5 / Math.sqrt(spread), 2) },
    chi2: { gamma: rounded(2 / chiSpread, 2) },
  };
}

/** Returns the points at about ±1, and each column's centre and unit. Those are round, to keep decimals short. */
export function scaledPoints(points) {
  const box = boxAround(points);
  const scaling = spansOf(box).map((span, axis) => {
    const unit = roundStep(span / 4 || 1);
    return { centre: snapped(middleOf(box)[axis], unit / 10), unit };
  });
  const scaled = (value, axis) => {
    const { centre, unit } = scaling[axis];
    return Number(rounded((value - centre) / unit, 12).toFixed(10));
  };
  return { scaling, points: points.map((point) => point.map(scaled)) };
}
