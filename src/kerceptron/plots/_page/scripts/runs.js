// A lesson's runs, each computed when it is first shown, and where a step falls in one.
import { MOST_EPOCHS, runKernelPerceptron, runPerceptron } from "./perceptron.js";
import { whyNotSeparated } from "./reasons.js";
import { lifted } from "./scores.js";
import { widestCurve, widestLine } from "./widest.js";

const SOLVERS = {
  line: (lesson) => runPerceptron(lesson, lesson.points, lesson.start),
  lift: (lesson) => runPerceptron(lesson, lesson.points.map(lifted), lesson.start.toSpliced(2, 0, 0)),
  margin: widestLine,
  margin_rbf: (lesson) => widestCurve(lesson, lesson.kernels.rbf, !runOf(lesson, "rbf").wrong.length),
  hand: (lesson) => runPerceptron({ ...lesson, epochs: 0 }, lesson.points, lesson.line),
};

function solve(lesson, name) {
  const run = name in SOLVERS ? SOLVERS[name](lesson) : runKernelPerceptron(lesson, lesson.kernels[name]);
  return { ...run, name };
}

export const runOf = (lesson, name) => (lesson.runs[name] ??= solve(lesson, name));

function findReason(lesson, run) {
  const key = whyNotSeparated(lesson, run);
  if (key !== "slow" || run.outcome === "cut") return { key };
  const longer = solve({ ...lesson, epochs: MOST_EPOCHS }, run.name);
  return longer.wrong.length ? { key } : { key: "epochs", needed: longer.epochs.at(-1) };
}

/** Returns why a perceptron's run still misses rows, as a sentence's `key` and values. Null if it misses none. */
export const reasonOf = (lesson, run) => (run.wrong.length ? (run.reason ??= findReason(lesson, run)) : null);

/** Step 0 is the start, step n shows update n, and one more step gives the verdict. */
export const lastStep = (run) => run.rows.length + 1;

export function momentOf(lesson, name, step) {
  const run = runOf(lesson, name);
  const done = Math.min(step, run.rows.length);
  const ended = step >= lastStep(run) || Boolean(run.widest);
  return { lesson, run, done, ended, missed: step > 0 && !ended ? run.rows[done - 1] : null };
}

/** Returns how many visits to a row came before update `i`, which counts from 0. */
export const visitsBefore = ({ points }, run, i) => (run.epochs[i] - 1) * points.length + run.rows[i];

/** Returns how many rows were right between update `done` and the next one. */
export function passedAfter(lesson, run, done) {
  const first = done > 0 ? visitsBefore(lesson, run, done - 1) + 1 : 0;
  return visitsBefore(lesson, run, done) - first;
}

/** The rows that a kernel model's score sums over, each with its α; or only what the updates after `from` add. */
export function supportOf({ run, done }, from = 0) {
  if (run.widest)
    return new Map(run.widest.support.map((row) => [row, Math.abs(run.widest.duals?.[row] ?? 1)]));
  const alphas = new Map();
  for (const row of run.rows.slice(from, done)) alphas.set(row, (alphas.get(row) ?? 0) + 1);
  return alphas;
}
