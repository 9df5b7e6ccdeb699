// The two perceptron rules. The tests hold them to the library's, update for update.
import { dot, settled, wholeScale } from "./decimals.js";
import { kernelOf } from "./scores.js";

const MOST_UPDATES = 2000;
export const MOST_EPOCHS = 1000;

export const isMistake = (y, z, tie) => (tie === "positive" ? z >= 0 !== y > 0 : y * z <= 0);

/** Returns the rows that these scores miss, and how many of the scores are exactly 0. */
export const missesOf = ({ signs, tie }, scores) => ({
  wrong: [...signs.keys()].filter((row) => isMistake(signs[row], scores[row], tie)),
  ties: scores.filter((score) => score === 0).length,
});

/**
 * Visits the rows in order until an epoch has no mistake. Update i missed `rows[i]` in `epochs[i]`, at the
 * score `scores[i]`. `mistakes` counts each epoch's updates, and `wrong` lists the rows missed at the end.
 */
function train({ signs, tie, epochs: mostEpochs }, scoreOf, update) {
  const [rows, epochs, scores, mistakes] = [[], [], [], []];
  while (mistakes.length < mostEpochs && mistakes.at(-1) !== 0 && rows.length < MOST_UPDATES) {
    const earlier = rows.length;
    for (let row = 0; row < signs.length && rows.length < MOST_UPDATES; row++) {
      const z = scoreOf(row);
      if (!isMistake(signs[row], z, tie)) continue;
      update(row, signs[row]);
      rows.push(row);
      epochs.push(mistakes.length + 1);
      scores.push(z);
    }
    mistakes.push(rows.length - earlier);
  }
  const { wrong, ties } = missesOf({ signs, tie }, [...signs.keys()].map(scoreOf));
  let outcome = "separated";
  if (wrong.length) outcome = rows.length === MOST_UPDATES ? "cut" : "stopped";
  return { rows, epochs, scores, mistakes, wrong, ties, outcome };
}

/** w ← w + η·y·x, where the bias is the weight of a last input of 1. In whole numbers, so ties are exact. */
export function runPerceptron(lesson, points, start) {
  const [xScale, wholeInput] = wholeScale(points.flat());
  const [wScale, wholeWeight] = wholeScale([...start, lesson.rate]);
  const inputs = points.map((point) => [...point, 1].map(wholeInput));
  const rate = wholeWeight(lesson.rate);
  let w = start.map((weight) => wholeWeight(weight) * xScale);
  const weights = [start];
  const scoreOf = (row) => dot(w, inputs[row]) / (wScale * xScale * xScale);
  const run = train(lesson, scoreOf, (row, y) => {
    w = w.map((weight, i) => weight + rate * y * inputs[row][i]);
    weights.push(w.map((weight) => weight / (wScale * xScale)));
  });
  return { ...run, weights };
}

/** α ← α + 1 and b ← b + y, from zero. Each row's Σ αᵢ yᵢ k(xᵢ, x) is kept up to date. */
export function runKernelPerceptron(lesson, settings) {
  const { points } = lesson;
  const kernel = kernelOf(settings);
  const [sums, sizes] = [new Float64Array(points.length), new Float64Array(points.length)];
  const biases = [0];
  const scoreOf = (row) => settled(sums[row] + biases.at(-1), sizes[row] + Math.abs(biases.at(-1)));
  const run = train(lesson, scoreOf, (row, y) => {
    const [a, b] = points[row];
    for (let other = 0; other < points.length; other++) {
      const likeness = kernel(a, b, points[other][0], points[other][1]);
      sums[other] += y * likeness;
      sizes[other] += Math.abs(likeness);
    }
    biases.push(biases.at(-1) + y);
  });
  return { ...run, kernel: settings, biases };
}
