// The card that explains a moment in words and numbers: the start, one update, or the verdict.
import { element, named } from "./dom.js";
import { supportOf } from "./record.js";
import { lifted } from "./scores.js";
import { factor, number, say, signed, vector } from "./words.js";

const sum = (...parts) => element("div", { class: "sum" }, ...parts);
const result = (name, text) => element("b", {}, named(name, text));
const line = (key, ...sums) => [element("dt", {}, say(key)), element("dd", {}, ...sums)];
const sheet = (...lines) => element("dl", { class: "sheet" }, ...lines);
const paragraph = (text) => element("p", {}, text);

function modelLine(moment) {
  const { run, done } = moment;
  if (!run.weights) {
    const support = say("update.support", { count: supportOf(moment).size });
    return line("update.model", sum(support, ", b = ", result("b", number(run.biases[done]))));
  }
  const weights = run.weights[done];
  const digits = run.widest ? 6 : undefined; // A solver's answer can look like a short decimal by chance.
  const w = result("w", vector(weights.slice(0, -1), digits));
  const b = result("b", number(weights.at(-1), digits));
  return line("update.model", sum("w = ", w, ", b = ", b));
}

function testLine({ lesson, run, done, missed }) {
  const [sign, score] = [lesson.signs[missed], run.scores[done - 1]];
  if (lesson.tie === "positive") {
    return line("update.test", sum(`z ${sign > 0 ? "<" : "≥"} 0 → ŷ = ${signed(-sign)} ≠ y`));
  }
  return line("update.test", sum(`y·z = (${signed(sign)})·${factor(score)} = ${number(sign * score)} ≤ 0`));
}

function weightLines(moment, x) {
  const { lesson, run, done, missed } = moment;
  const [before, after] = [run.weights[done - 1], run.weights[done]];
  const products = x.map((value, i) => `${factor(before[i])}·${factor(value)}`).join(" + ");
  const [symbol, rate] = lesson.rate === 1 ? ["y", ""] : ["η·y", `${number(lesson.rate)}·`];
  const push = `${rate}(${signed(lesson.signs[missed])})`;
  const score = result("score", number(run.scores[done - 1]));
  return [
    line("update.score", sum(`z = w·x + b = ${products} + ${factor(before.at(-1))} = `, score)),
    testLine(moment),
    line(
      "update.change",
      sum(
        `w ← w + ${symbol}·x = ${vector(before.slice(0, -1))} + ${push}·${vector(x)} = `,
        result("w", vector(after.slice(0, -1))),
      ),
      sum(`b ← b + ${symbol} = ${number(before.at(-1))} + ${push} = `, result("b", number(after.at(-1)))),
    ),
  ];
}

function kernelLines(moment) {
  const { lesson, run, done, missed } = moment;
  const alpha = supportOf(moment).get(missed);
  const bias = `b ← b + y = ${number(run.biases[done - 1])} + (${signed(lesson.signs[missed])}) = `;
  return [
    line("update.score", sum("z = Σ αᵢ yᵢ k(xᵢ, x) + b = ", result("score", number(run.scores[done - 1])))),
    testLine(moment),
    line(
      "update.change",
      sum(`α ← α + 1 = ${alpha - 1} + 1 = `, result("alpha", String(alpha))),
      sum(bias, result("b", number(run.biases[done]))),
    ),
  ];
}

function mistakeCard(moment) {
  const { lesson, run, done, missed } = moment;
  const point = lesson.points[missed];
  const x = run.weights?.[0].length === 4 ? lifted(point) : point;
  const visits = (i) => (i < 0 ? -1 : (run.epochs[i] - 1) * lesson.points.length + run.rows[i]);
  const passed = visits(done - 1) - visits(done - 2) - 1;
  return [
    element(
      "h2",
      {},
      say("update.title", { update: done, epoch: run.epochs[done - 1], row: lesson.numbers[missed] }),
    ),
    element(
      "p",
      { class: "quiet" },
      say(passed ? "update.passed" : done > 1 ? "update.next" : "update.first", { count: passed }),
    ),
    sheet(
      line("update.point", sum("x = ", named("x", vector(x)), `, y = ${signed(lesson.signs[missed])}`)),
      ...(run.weights ? weightLines(moment, x) : kernelLines(moment)),
    ),
  ];
}

function verdictCard(moment) {
  const { lesson, run } = moment;
  const facts = {
    updates: run.rows.length,
    epochs: run.mistakes.length,
    errors: run.errors,
    rows: lesson.points.length,
  };
  const separated = run.outcome === "separated";
  return [
    element("h2", { "data-outcome": run.outcome }, say(separated ? "verdict.yes" : "verdict.no")),
    paragraph(say(`verdict.${run.outcome}`, facts)),
    run.reason && element("p", { class: "note" }, say(`reason.${run.reason}`)),
    sheet(modelLine(moment)),
  ];
}

function widestCard(moment) {
  const { lesson, run } = moment;
  const { support, soft, width, converged } = run.widest;
  const facts = { support: support.length, errors: run.errors, rows: lesson.points.length };
  return [
    element("h2", {}, say(soft ? "widest.soft" : "widest.hard")),
    paragraph(say("widest.facts", facts)),
    !converged && element("p", { class: "note" }, say("widest.unfinished")),
    sheet(
      modelLine(moment),
      width && line("widest.width", sum("2 / ‖w‖ = ", result("width", number(width, 4)))),
    ),
  ];
}

export function updateCard(moment) {
  const { lesson, run, ended, missed } = moment;
  if (run.widest) return widestCard(moment);
  if (ended) return verdictCard(moment);
  if (missed !== null) return mistakeCard(moment);
  return [
    element("h2", {}, say("start.title")),
    paragraph(say(`start.${lesson.tie}`)),
    sheet(modelLine(moment), run.weights && line("start.rate", sum(`η = ${number(lesson.rate)}`))),
    element("p", { class: "quiet" }, say("start.hint")),
  ];
}
