// The widest line between two classes, from their convex hulls. It is exact however unequal the two scales.
import { dot, rangeOf, wholeScale } from "./decimals.js";

const minus = (p, q) => [p[0] - q[0], p[1] - q[1]];
const leftOf = ([x, y]) => [-y, x];

/** The corners, anticlockwise (Andrew's monotone chain). */
function hullOf(points) {
  const sorted = points.toSorted((p, q) => p[0] - q[0] || p[1] - q[1]);
  const chain = (ordered) => {
    const kept = [];
    const turnsLeft = (next) => dot(leftOf(minus(kept.at(-1), kept.at(-2))), minus(next, kept.at(-1))) > 0;
    for (const point of ordered) {
      while (kept.length > 1 && !turnsLeft(point)) kept.pop();
      kept.push(point);
    }
    return kept.slice(0, -1);
  };
  return sorted.length > 1 ? [...chain(sorted), ...chain(sorted.toReversed())] : sorted;
}

const edgesOf = (hull) => hull.map((corner, i) => minus(corner, hull.at(i - 1)));
const shortest = (arrows) => arrows.reduce((best, next) => (dot(next, next) < dot(best, best) ? next : best));

/** (w₁, w₂, b) with a score of ±1 on the nearest points, or null if no line splits the classes. */
export function splittingLine({ points, signs }) {
  const [scale, whole] = wholeScale(points.flat());
  const origin = points[0].map(whole);
  const [above, below] = [1, -1].map((sign) =>
    hullOf(points.filter((_, row) => signs[row] === sign).map((point) => minus(point.map(whole), origin))),
  );
  // The shortest way between the hulls joins two corners, or is normal to an edge.
  const normals = [
    shortest(above.map((p) => shortest(below.map((q) => minus(p, q))))),
    ...edgesOf(above).map(leftOf),
    ...edgesOf(below).map(([x, y]) => leftOf([-x, -y])),
  ];
  let [widest, weights] = [0, null];
  for (const normal of normals) {
    const [near] = rangeOf(above.map((corner) => dot(normal, corner)));
    const [, far] = rangeOf(below.map((corner) => dot(normal, corner)));
    const width = (near - far) / Math.hypot(...normal);
    if (!(width > widest)) continue;
    widest = width;
    const unscaled = [2 * scale * normal[0], 2 * scale * normal[1], -(near + far) - 2 * dot(normal, origin)];
    weights = unscaled.map((part) => part / (near - far));
  }
  return weights;
}
