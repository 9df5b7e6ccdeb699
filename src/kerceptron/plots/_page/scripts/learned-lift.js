// A lift that is learned: each column passes through a rising curve of straight pieces, on 0 to 1.
// The pieces share a fixed length, and gradient descent moves it to where it helps a row's neighbours predict it.
import { clamp, dot, largest, total } from "./decimals.js";

export const PIECES = 12;
export const WHOLE_LENGTH = 6;
const DESCENT_STEPS = 60;
const DESCENT_RATE = 0.3;

/** How much of each piece lies below a value. */
const sharesBelow = (value) =>
  Array.from({ length: PIECES }, (_, piece) => clamp(value * PIECES - piece, 0, 1));

/** `curves` holds the length of each piece of each column. */
export const throughCurves = (curves, point) =>
  point.map((value, axis) => dot(curves[axis], sharesBelow(value)));

/**
 * Predicts each row as the mean label of the others, weighted by the Laplacian kernel between lifted points.
 * Returns the mean squared error, and its gradient in each lifted coordinate of each row.
 */
function leaveOneOut(places, signs) {
  const pulls = places.map(() => [0, 0]);
  let loss = 0;
  places.forEach(([u, v], row) => {
    const likeness = places.map((place, other) =>
      other === row ? 0 : Math.exp(-Math.abs(u - place[0]) - Math.abs(v - place[1])),
    );
    const weight = total(likeness);
    const guess = dot(likeness, signs) / weight;
    const error = guess - signs[row];
    loss += error ** 2 / places.length;
    places.forEach((place, other) => {
      const perDistance = (-2 * error * (signs[other] - guess) * likeness[other]) / weight / places.length;
      for (let axis = 0; axis < 2; axis++) {
        const pull = perDistance * Math.sign(places[row][axis] - place[axis]);
        pulls[row][axis] += pull;
        pulls[other][axis] -= pull;
      }
    });
  });
  return { loss, pulls };
}

/** Returns the curves and their leave-one-out error, before and after. */
export function learnLift(points, signs) {
  const shares = points.map((point) => point.map(sharesBelow));
  const measured = (curves) => ({
    curves,
    ...leaveOneOut(
      points.map((point) => throughCurves(curves, point)),
      signs,
    ),
  });
  const before = measured([0, 1].map(() => Array(PIECES).fill(WHOLE_LENGTH / 2 / PIECES)));
  let now = before;
  for (let step = 0; step < DESCENT_STEPS; step++) {
    const { curves, pulls } = now;
    const gradient = curves.map((curve, axis) =>
      curve.map((_, piece) => total(pulls.map((pull, row) => pull[axis] * shares[row][axis][piece]))),
    );
    const rate = DESCENT_RATE / (largest(gradient.flat()) || 1);
    // Multiplying keeps every length positive, so the curves still rise.
    const moved = curves.map((curve, axis) =>
      curve.map((length, piece) => length * Math.exp(-rate * gradient[axis][piece])),
    );
    now = measured(
      moved.map((curve) => curve.map((length) => (length * WHOLE_LENGTH) / total(moved.flat()))),
    );
  }
  return { before, after: now };
}
