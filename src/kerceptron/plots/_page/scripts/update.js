// The card that explains a moment in words and numbers: the start, one update, or the verdict.
import { element, named } from "./dom.js";
import { weightsOf } from "./field.js";
import { passedAfter, reasonOf, supportOf } from "./runs.js";
import { flatScore, lifted } from "./scores.js";
import { factor, formula, number, prose, say, signed, vector } from "./words.js";

export const equation = (...parts) =>
  element("div", { class: "sum" }, ...parts.map((part) => (typeof part === "string" ? formula(part) : part)));
export const result = (name, text) => element("b", {}, named(name, text));
const sheetLine = (key, ...sums) => [element("dt", {}, say(key)), element("dd", {}, ...sums)];
const sheet = (...lines) => element("dl", { class: "sheet" }, ...lines);
export const paragraph = (key, values, kind = "") => element("p", { class: kind }, prose(key, values));

/** No more digits of a widest margin are shown than its solver has settled. */
function digitsOf({ widest }) {
  if (!widest) return undefined;
  if (!widest.converged) return 2;
  return widest.duals ? 4 : 6;
}

export function modelSheet(moment, ...more) {
  const { run, done } = moment;
  const [weights, digits] = [run.weights?.[done], digitsOf(run)];
  const first = weights
    ? ["w = ", result("w", vector(weights.slice(0, -1), digits))]
    : [element("span", {}, say("update.support", { count: supportOf(moment).size }))];
  const bias = result("b", number(weights ? weights.at(-1) : run.biases[done], digits));
  return sheet(sheetLine("update.model", equation(...first, ", b = ", bias)), ...more);
}

export function scoreEquation(weights, x, score) {
  const products = x.map((value, i) => `${factor(weights[i])}·${factor(value)}`).join(" + ");
  return equation(`z = w·x + b = ${products} + ${factor(weights.at(-1))} = `, result("score", number(score)));
}

function testLine({ lesson, run, done, missed }) {
  const [sign, score] = [lesson.signs[missed], run.scores[done - 1]];
  const test =
    lesson.tie === "positive"
      ? `z ${sign > 0 ? "<" : "≥"} 0 → ŷ = ${signed(-sign)} ≠ y`
      : `y·z = (${signed(sign)})·${factor(score)} = ${number(sign * score)} ≤ 0`;
  return sheetLine("update.test", equation(test));
}

function weightLines(moment, x) {
  const { lesson, run, done, missed } = moment;
  const [before, after] = [run.weights[done - 1], run.weights[done]];
  const [symbol, rate] = lesson.rate === 1 ? ["y", ""] : ["η·y", `${number(lesson.rate)}·`];
  const push = `${rate}(${signed(lesson.signs[missed])})`;
  return [
    sheetLine("update.score", scoreEquation(before, x, run.scores[done - 1])),
    testLine(moment),
    sheetLine(
      "update.change",
      equation(
        `w ← w + ${symbol}·x = ${vector(before.slice(0, -1))} + ${push}·${vector(x)} = `,
        result("w", vector(after.slice(0, -1))),
      ),
      equation(
        `b ← b + ${symbol} = ${number(before.at(-1))} + ${push} = `,
        result("b", number(after.at(-1))),
      ),
    ),
  ];
}

function kernelLines(moment) {
  const { lesson, run, done, missed } = moment;
  const alpha = supportOf(moment).get(missed);
  const bias = `b ← b + y = ${number(run.biases[done - 1])} + (${signed(lesson.signs[missed])}) = `;
  const score = result("score", number(run.scores[done - 1]));
  return [
    sheetLine("update.score", equation("z = Σ αᵢ yᵢ k(xᵢ, x) + b = ", score)),
    testLine(moment),
    sheetLine(
      "update.change",
      equation(`α ← α + 1 = ${alpha - 1} + 1 = `, result("alpha", String(alpha))),
      equation(bias, result("b", number(run.biases[done]))),
    ),
  ];
}

function mistakeCard(moment) {
  const { lesson, run, done, missed } = moment;
  const point = lesson.points[missed];
  const x = run.weights?.[0].length === 4 ? lifted(point) : point;
  const count = passedAfter(lesson, run, done - 1);
  let passed = done > 1 ? "update.next" : "update.first";
  if (count) passed = "update.passed";
  const place = { update: done, epoch: run.epochs[done - 1], row: lesson.numbers[missed] };
  return [
    element("h2", {}, say("update.title", place)),
    paragraph(passed, { count }, "quiet"),
    sheet(
      sheetLine(
        "update.point",
        equation("x = ", named("x", vector(x)), `, y = ${signed(lesson.signs[missed])}`),
      ),
      ...(run.weights ? weightLines(moment, x) : kernelLines(moment)),
    ),
  ];
}

export const factsOf = ({ lesson, run }) => ({
  sampled: lesson.sampled,
  rows: lesson.points.length,
  errors: run.wrong.length,
  updates: run.rows.length,
  epochs: run.mistakes?.length,
});

/** Says how the rows that score exactly 0 were counted, if there are any. */
export const tieNote = ({ lesson, run }) =>
  run.ties > 0 && paragraph(`ties.${lesson.tie}`, { count: run.ties }, "quiet");

/** Returns the line's distance from the nearest point, if it is a straight line that splits the classes. */
export function marginLine(moment) {
  const { lesson, run } = moment;
  const weights = weightsOf(moment);
  if (weights?.length !== 3 || run.wrong.length || run.widest?.soft) return null;
  const scores = lesson.points.map((point) => Math.abs(flatScore(weights, ...point)));
  const margin = run.ties ? 0 : Math.min(...scores) / Math.hypot(weights[0], weights[1]);
  return sheetLine(
    "verdict.margin",
    equation(result("margin", number(margin, 4))),
    ` ${say("verdict.nearest")}`,
  );
}

function verdictCard(moment) {
  const { lesson, run } = moment;
  const [facts, reason] = [factsOf(moment), reasonOf(lesson, run)];
  return [
    element("h2", { "data-outcome": run.outcome }, say(reason ? "verdict.no" : "verdict.yes", facts)),
    paragraph(`verdict.${run.outcome}`, facts),
    reason && paragraph(`reason.${reason.key}`, { ...facts, ...reason }, "note"),
    tieNote(moment),
    modelSheet(moment, marginLine(moment)),
  ];
}

function widestCard(moment) {
  const { run } = moment;
  const { support, soft, price, scaling, width, converged } = run.widest;
  const facts = { ...factsOf(moment), support: support.length, price };
  const widthLine =
    width &&
    sheetLine(
      "widest.width",
      equation("2 / ‖w‖ = ", result("width", number(width, Math.min(4, digitsOf(run))))),
      !soft && ` ${say("widest.twice")}`,
    );
  return [
    element("h2", {}, say(soft ? "widest.soft" : "widest.hard", facts)),
    paragraph("widest.facts", facts),
    !converged && paragraph("widest.unfinished", {}, "note"),
    width === null && paragraph("widest.flat", {}, "note"),
    tieNote(moment),
    modelSheet(moment, marginLine(moment), widthLine),
    soft && paragraph(scaling ? `widest.price_${scaling}` : "widest.price", facts, "quiet"),
  ];
}

export function updateCard(moment) {
  const { lesson, run, ended, missed } = moment;
  if (run.widest) return widestCard(moment);
  if (ended) return verdictCard(moment);
  if (missed !== null) return mistakeCard(moment);
  return [
    element("h2", {}, say("start.title")),
    paragraph(`start.${lesson.tie}`),
    modelSheet(moment, run.weights && sheetLine("start.rate", equation(`η = ${number(lesson.rate)}`))),
    paragraph("start.hint", {}, "quiet"),
  ];
}
