// Practice: the run stops before each update, and the student says which row is missed and what follows.
import { rounded, settledTotal, typedNumber } from "./decimals.js";
import { byId, element, fill, table, tableRow } from "./dom.js";
import { legendOf } from "./legend.js";
import { isMistake } from "./perceptron.js";
import { drawPlane, numberPoints } from "./plane.js";
import { momentOf, passedAfter } from "./runs.js";
import { state } from "./state.js";
import { modelSheet, paragraph, scoreEquation, updateCard } from "./update.js";
import { asPrinted, formula, number, say, signed, vector } from "./words.js";

const [MOST_CHOICES, CHOICES_OF_MANY] = [12, 6];
const NO_ROW = -1;
const answerBoxes = () => [...byId("answers").querySelectorAll("input")];

/** `feedback` makes its text when it is shown, so that it follows the language. */
let question = {};

/** The rows that are visited next. Of many, only the few around the next mistake. Null if nothing is left to ask. */
function choicesAt(lesson, run, step) {
  const count = lesson.points.length;
  const isFew = count <= MOST_CHOICES;
  if (step > run.rows.length || (step === run.rows.length && (run.wrong.length || !isFew))) return null;
  const skipped = isFew ? 0 : CHOICES_OF_MANY * Math.floor(passedAfter(lesson, run, step) / CHOICES_OF_MANY);
  const first = (run.rows[step - 1] ?? -1) + 1 + skipped;
  const length = isFew ? count : Math.min(CHOICES_OF_MANY, count - skipped);
  return { skipped, isFew, rows: Array.from({ length }, (_, i) => (first + i) % count) };
}

function ask(lesson, run, step) {
  question = { lesson, run, step, choices: choicesAt(lesson, run, step), picked: null, solved: false };
  for (const box of answerBoxes()) Object.assign(box, { value: "", ariaInvalid: null });
}

function choicesTable({ lesson, choices, picked }) {
  const option = (row, text) => {
    const radio = element("input", { type: "radio", name: "row", value: row });
    radio.checked = row === picked;
    return element("label", {}, radio, text);
  };
  const rows = choices.rows.map((row) =>
    tableRow({}, [option(row, lesson.numbers[row]), vector(lesson.points[row]), signed(lesson.signs[row])]),
  );
  return [
    table([say("table.row"), formula("x"), formula("y")], rows),
    choices.isFew && option(NO_ROW, say("practice.none")),
  ];
}

export function pickRow(row) {
  if (question.solved || !question.choices || (row !== NO_ROW && !question.choices.rows.includes(row)))
    return;
  question.picked = row;
  byId("choices").querySelector(`[value="${row}"]`).checked = true;
}

function wrongRowFeedback({ lesson, run, step, picked }) {
  if (picked === NO_ROW) return paragraph("practice.some");
  const [weights, x] = [run.weights[step], lesson.points[picked]];
  const score = settledTotal([weights[0] * x[0], weights[1] * x[1], weights[2]]);
  const key = isMistake(lesson.signs[picked], score, lesson.tie) ? "practice.later" : "practice.right_row";
  return [
    paragraph(key, { row: lesson.numbers[picked], sign: signed(lesson.signs[picked]) }),
    scoreEquation(weights, x, score),
  ];
}

/** A long decimal is right to the six digits that the page shows of it. */
const agrees = (given, wanted) => [asPrinted(given), rounded(given, 6)].includes(asPrinted(wanted));

/** Long decimals are printed rounded, so a student's sum may differ from the run's in its last digits. */
function weightsByHand({ lesson, run, step, picked }) {
  const push = asPrinted(lesson.rate) * lesson.signs[picked];
  return [...lesson.points[picked], 1].map((input, i) =>
    settledTotal([asPrinted(run.weights[step][i]), push * asPrinted(input)]),
  );
}

function judge() {
  const { run, step, picked } = question;
  if (picked === null) return () => paragraph("practice.pick");
  if (picked !== (run.rows[step] ?? NO_ROW)) {
    const attempt = { ...question };
    return () => wrongRowFeedback(attempt);
  }
  const boxes = picked === NO_ROW ? [] : answerBoxes();
  const given = boxes.map((box) => typedNumber(box.value));
  const isWrong = given.map(
    (value, i) => !agrees(value, run.weights[step + 1][i]) && !agrees(value, weightsByHand(question)[i]),
  );
  boxes.forEach((box, i) => (box.ariaInvalid = isWrong[i] ? "true" : null));
  if (given.some(Number.isNaN)) return () => paragraph("practice.numbers");
  const which = ["w₁", "w₂", "b"].filter((_, i) => isWrong[i]).join(", ");
  if (which) return () => paragraph("practice.weights", { which });
  question.solved = true;
  return () => element("p", { "data-outcome": "separated" }, say("practice.correct"));
}

export const checkAnswer = () => (question.feedback = judge());
export const showWorking = () => Object.assign(question, { solved: true, feedback: null });

export const practiceView = {
  runs: () => ["line"],
  draw(lesson) {
    const { run } = momentOf(lesson, "line", 0);
    if (question.lesson !== lesson || question.step !== state.step) ask(lesson, run, state.step);
    const { choices, solved, step } = question;
    const isOpen = Boolean(choices) && !solved;
    const after = momentOf(lesson, "line", step + 1);
    const moment = isOpen ? { ...momentOf(lesson, "line", step), missed: null } : after;
    numberPoints(drawPlane(byId("practice-plane"), moment), lesson, choices?.rows);
    fill("practice-legend", legendOf(lesson, isOpen ? ["after"] : ["missed", "before", "after"]));
    fill("practice-feedback", question.feedback?.());
    fill("practice-working", !isOpen && updateCard(after));
    byId("question").hidden = !isOpen;
    byId("next-question").hidden = isOpen || after.ended;
    if (!isOpen) return;
    fill(
      "practice-given",
      element("h2", {}, say("practice.title", { update: step + 1 })),
      modelSheet(moment),
      paragraph(`practice.rule_${lesson.tie}`, { rate: number(lesson.rate) }, "quiet"),
    );
    fill("practice-skipped", choices.skipped > 0 && say("practice.skipped", { count: choices.skipped }));
    fill("choices", choicesTable(question));
  },
};
