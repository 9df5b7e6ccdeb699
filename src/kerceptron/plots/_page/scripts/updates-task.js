// Practice on the run: it stops before each update, and the student says which row is missed and what follows.
import { settledTotal } from "./decimals.js";
import { element, table, tableRow } from "./dom.js";
import { choiceOf, labelledBoxes, markBlanks, markWith, questionPart } from "./marking.js";
import { isMistake } from "./perceptron.js";
import { momentOf, passedAfter } from "./runs.js";
import { modelSheet, paragraph, scoreEquation, updateCard } from "./update.js";
import { asPrinted, cellVector, formula, number, say, signed } from "./words.js";

const MOST_CHOICES = 12;
const CHOICES_OF_MANY = 6;
const NO_ROW = -1;

/** Returns the rows that are visited next: of many, the few around the next mistake. Null if none is left. */
function choicesAt(lesson, run, step) {
  const count = lesson.points.length;
  const isFew = count <= MOST_CHOICES;
  if (step > run.rows.length || (step === run.rows.length && (run.wrong.length || !isFew))) return null;
  const skipped = isFew ? 0 : CHOICES_OF_MANY * Math.floor(passedAfter(lesson, run, step) / CHOICES_OF_MANY);
  const first = (run.rows[step - 1] ?? -1) + 1 + skipped;
  const length = isFew ? count : Math.min(CHOICES_OF_MANY, count - skipped);
  return { skipped, isFew, rows: Array.from({ length }, (_, i) => (first + i) % count) };
}

function choicesTable(lesson, choices) {
  const rows = choices.rows.map((row) =>
    tableRow({}, [
      choiceOf(row, lesson.numbers[row]),
      cellVector(lesson.points[row]),
      signed(lesson.signs[row]),
    ]),
  );
  return element(
    "div",
    { id: "choices", class: "choices scrolls" },
    table([say("table.row"), formula("x"), formula("y")], rows),
    choices.isFew && choiceOf(NO_ROW, say("practice.none")),
  );
}

function markWrongRow({ lesson, run, done }, row) {
  if (row === NO_ROW) return markWith("practice.some");
  const [weights, x] = [run.weights[done], lesson.points[row]];
  const score = settledTotal([weights[0] * x[0], weights[1] * x[1], weights[2]]);
  const key = isMistake(lesson.signs[row], score, lesson.tie) ? "practice.later" : "practice.right_row";
  const hints = () => [
    paragraph(key, { row: lesson.numbers[row], sign: signed(lesson.signs[row]) }),
    scoreEquation(weights, x, score),
  ];
  return { wrong: [], hints };
}

const WEIGHT_NAMES = ["w₁", "w₂", "b"];

function weightBlanks({ lesson, run, done }) {
  const row = run.rows[done];
  const [y, rate, inputs] = [lesson.signs[row], lesson.rate, [...lesson.points[row], 1]];
  return WEIGHT_NAMES.map((name, i) => {
    const [old, x] = [run.weights[done][i], inputs[i]];
    const plus = (change) => settledTotal([old, change]);
    const slips = [
      ["sign", plus(-rate * y * x)],
      ["rate", plus(y * x)],
      ["sign_and_rate", plus(-y * x)],
      [name === "b" ? "bias_kept" : "weight_kept", old],
      ["old_weight", rate * y * x],
    ];
    if (name !== "b")
      slips.push(["other_input", plus(rate * y * inputs[1 - i])], ["no_input", plus(rate * y)]);
    // Long decimals are printed rounded, so a student's sum may differ from the run's in its last digits.
    const byHand = settledTotal([asPrinted(old), asPrinted(rate) * y * asPrinted(x)]);
    return { name, right: run.weights[done + 1][i], also: [byHand], slips, hint: "rule" };
  });
}

function updateForm(before, choices) {
  const { lesson, done } = before;
  return [
    element("h2", {}, say("practice.title", { update: done + 1 })),
    modelSheet(before),
    paragraph(`practice.rule_${lesson.tie}`, { rate: number(lesson.rate) }, "quiet"),
    questionPart(
      "practice.which",
      {},
      choices.skipped > 0 && paragraph("practice.skipped", { count: choices.skipped }, "quiet"),
      choicesTable(lesson, choices),
    ),
    questionPart(
      "practice.what",
      { id: "answers", class: "boxes" },
      labelledBoxes(WEIGHT_NAMES.map((name) => ({ name }))),
    ),
  ];
}

export const updatesTask = {
  runs: () => ["line"],
  kernels: () => [],
  ask(lesson, step) {
    const before = { ...momentOf(lesson, "line", step), missed: null };
    const after = momentOf(lesson, "line", step + 1);
    const choices = choicesAt(lesson, before.run, step);
    const rows = choices?.rows;
    return {
      rows,
      hasNext: !after.ended,
      form: choices ? () => updateForm(before, choices) : undefined,
      mark(answers) {
        if (answers.choice === undefined) return markWith("practice.pick");
        const row = Number(answers.choice);
        if (row !== (before.run.rows[step] ?? NO_ROW)) return markWrongRow(before, row);
        const mark = row === NO_ROW ? null : markBlanks(weightBlanks(before), answers);
        return mark && { ...mark, hints: () => [paragraph("practice.that_row"), mark.hints()] };
      },
      working: () => updateCard(after),
      picture: (isOpen) =>
        isOpen
          ? { moment: before, marks: ["after"], rows }
          : { moment: after, marks: ["missed", "before", "after"], rows },
    };
  },
};
