// Practice on the kernel perceptron: at each visit, score the row from α and the matrix, and decide the update.
import { matrixTable } from "./by-hand.js";
import { settledTotal, total } from "./decimals.js";
import { element } from "./dom.js";
import { kernelSummary } from "./kernel-view.js";
import { choiceOf, decimalsFor, labelledBoxes, markBlanks, markWith, questionPart } from "./marking.js";
import { isMistake } from "./perceptron.js";
import { momentOf, runOf, supportOf, visitsBefore } from "./runs.js";
import { kernelOf } from "./scores.js";
import { state } from "./state.js";
import { equation, paragraph, result, updateCard } from "./update.js";
import { asPrinted, factor, math, number, say, signed, subscript } from "./words.js";

function visitCount(lesson) {
  const run = runOf(lesson, state.kernel);
  if (run.outcome === "cut") return visitsBefore(lesson, run, run.rows.length - 1) + 1;
  return run.mistakes.length * lesson.points.length;
}

/** Returns the model before a visit, the row that is visited, and what the run made of it. */
function visitAt(lesson, step) {
  const { points, signs } = lesson;
  const run = runOf(lesson, state.kernel);
  const done = run.rows.filter((_, i) => visitsBefore(lesson, run, i) < step).length;
  const before = { ...momentOf(lesson, state.kernel, done), missed: null };
  const isMissed = done < run.rows.length && visitsBefore(lesson, run, done) === step;
  const [row, bias, support] = [step % points.length, run.biases[done], supportOf(before)];
  const alphas = points.map((_, i) => support.get(i) ?? 0);
  const matrix = points.map((p) => points.map((q) => kernelOf(run.kernel)(...p, ...q)));
  /** `termOf(α, y, k)` gives one row's part of the sum. */
  const sumWith = (termOf, last = bias) =>
    settledTotal([...matrix[row].map((k, i) => termOf(alphas[i], signs[i], k)), last]);
  const score = sumWith((alpha, y, k) => alpha * y * k);
  const printedScore = sumWith((alpha, y, k) => alpha * y * asPrinted(k));
  return {
    lesson,
    before,
    after: isMissed ? momentOf(lesson, state.kernel, done + 1) : before,
    epoch: Math.floor(step / points.length) + 1,
    row,
    bias,
    alphas,
    matrix,
    sumWith,
    score,
    printedScore,
    isMissed,
    // The matrix is printed rounded, which can hide the sign of a score that is almost 0.
    isTooClose: isMistake(signs[row], printedScore, lesson.tie) !== isMissed,
    decimals: decimalsFor(matrix.flat()),
  };
}

function scoreBlank({ lesson, row, alphas, sumWith, score, printedScore, decimals }) {
  const slips = [
    ["no_bias", sumWith((alpha, y, k) => alpha * y * k, 0)],
    ["no_labels", sumWith((alpha, y, k) => alpha * k)],
    ["no_alphas", sumWith((alpha, y, k) => Math.min(alpha, 1) * y * k)],
    ["every_row", sumWith((alpha, y, k) => y * k)],
    ["own_label", sumWith((alpha, y, k) => alpha * lesson.signs[row] * k)],
    ["times_label", lesson.signs[row] * score],
  ];
  // Half a unit of the last decimal may be lost in each k, and α multiplies that.
  const tolerance = 10 ** -decimals * Math.max(1, total(alphas) / 2);
  return { name: "z", right: score, also: [printedScore], tolerance, slips, hint: "score" };
}

function modelBlanks({ lesson, row, alphas, bias }, isMissed) {
  const [name, alpha, y] = [`α${subscript(lesson.numbers[row])}`, alphas[row], lesson.signs[row]];
  if (!isMissed) {
    return [
      { name, right: alpha, slips: [], hint: "no_change" },
      { name: "b", right: bias, slips: [], hint: "no_change" },
    ];
  }
  return [
    { name, right: alpha + 1, slips: [["alpha_sign", alpha - 1]], hint: "alpha" },
    { name: "b", right: bias + y, slips: [["bias_sign", bias - y]], hint: "bias" },
  ];
}

function markVisit(visit, answers) {
  const { lesson, row, score, isMissed, isTooClose } = visit;
  const wrongScore = markBlanks([scoreBlank(visit)], answers);
  if (wrongScore) return wrongScore;
  if (answers.choice === undefined) return markWith("visit.pick");
  const saysMissed = answers.choice === "missed";
  if (saysMissed !== isMissed && !isTooClose) {
    const key = score === 0 ? `visit.tie_${lesson.tie}` : "visit.compare";
    return markWith(key, { score: number(score), sign: signed(lesson.signs[row]) });
  }
  return markBlanks(modelBlanks(visit, saysMissed), answers);
}

function visitGivens({ lesson, before, epoch, row, alphas, bias, matrix }) {
  const { numbers, signs } = lesson;
  const model = [
    [math("y"), ...signs.map(signed)],
    [math("α"), ...alphas],
  ];
  return [
    element("h2", {}, say("visit.title", { row: numbers[row], epoch })),
    element("p", { class: "quiet" }, kernelSummary(before.run)),
    matrixTable(lesson, (i, j) => element(i === row ? "b" : "span", {}, number(matrix[i][j])), model),
    equation(`b = ${number(bias)}`),
  ];
}

function visitForm(visit) {
  return [
    visitGivens(visit),
    questionPart("visit.score", { class: "boxes" }, labelledBoxes([scoreBlank(visit)])),
    paragraph(`visit.rule_${visit.lesson.tie}`, { decimals: visit.decimals }, "quiet"),
    questionPart(
      "visit.decide",
      { class: "choices" },
      ["missed", "right"].map((value) => choiceOf(value, say(`visit.${value}`))),
    ),
    questionPart("visit.after", { class: "boxes" }, labelledBoxes(modelBlanks(visit, visit.isMissed))),
  ];
}

function visitWorking(visit) {
  const { lesson, row, alphas, bias, matrix, score, isMissed } = visit;
  const terms = alphas.map((alpha, i) => `${alpha}·(${signed(lesson.signs[i])})·${factor(matrix[row][i])}`);
  const facts = { row: lesson.numbers[row], sign: signed(lesson.signs[row]) };
  return [
    visitGivens(visit),
    equation(`z = ${terms.join(" + ")} + ${factor(bias)} = `, result("z", number(score))),
    visit.isTooClose && paragraph("visit.too_close", {}, "note"),
    isMissed
      ? element("div", { class: "outcome" }, updateCard(visit.after))
      : paragraph("visit.unchanged", facts),
  ];
}

export const scoreTask = {
  runs: () => [state.kernel],
  kernels: () => [state.kernel],
  pageCount: (lesson) => visitCount(lesson) + 1,
  ask(lesson, step) {
    if (step === visitCount(lesson)) {
      const moment = momentOf(lesson, state.kernel, Infinity);
      return { working: () => updateCard(moment), picture: () => ({ moment, marks: ["support"] }) };
    }
    const visit = visitAt(lesson, step);
    return {
      hasNext: true,
      form: () => visitForm(visit),
      mark: (answers) => markVisit(visit, answers),
      working: () => visitWorking(visit),
      picture: (isOpen) => ({
        moment: isOpen ? visit.before : visit.after,
        marks: ["support", "chosen"],
        chosen: visit.row,
      }),
    };
  },
};
