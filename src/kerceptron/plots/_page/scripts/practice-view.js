// Practice: one question of the chosen task, the student's answers so far, and what the page says to them.
//
// A task has `runs()` and `kernels()` as a view does, and `ask(lesson, step)`, which returns a question:
//   form()           its text and boxes; absent where nothing is left to ask
//   mark(answers)    what is wrong with them, or null
//   working()        the solution
//   picture(isOpen)  optional: the `moment` to draw, its legend's `marks`, the `rows` to number, a `chosen` row
import { byId, element, fill } from "./dom.js";
import { legendOf } from "./legend.js";
import { liftTask } from "./lift-task.js";
import { matrixTask } from "./matrix-task.js";
import { diamond } from "./pen.js";
import { drawPlane, drawPoints, numberPoints } from "./plane.js";
import { scoreTask } from "./score-task.js";
import { state } from "./state.js";
import { updatesTask } from "./updates-task.js";
import { say } from "./words.js";

const TASKS = { updates: updatesTask, matrix: matrixTask, lift: liftTask, score: scoreTask };

/** What was typed for each question that is not solved yet, so that a look elsewhere loses nothing. */
const unfinished = new Map();
let attempt = {};

function startAttempt(lesson) {
  const key = JSON.stringify([lesson.key, state.task, TASKS[state.task].kernels(), state.step]);
  if (attempt.key === key) return;
  if (attempt.isSolved) unfinished.delete(attempt.key);
  const question = TASKS[state.task].ask(lesson, state.step);
  attempt = { key, question, answers: unfinished.get(key) ?? {}, mark: null };
}

const answerInputs = () => byId("practice-form").querySelectorAll("input");

/** Brings the boxes into line with the answers, and leaves the one that is being typed in alone. */
function showAnswers() {
  const { answers, mark, isCorrect } = attempt;
  for (const input of answerInputs()) {
    if (input.type === "radio") input.checked = input.value === answers.choice;
    else if (input !== document.activeElement) input.value = answers[input.name] ?? "";
    input.ariaInvalid = mark?.wrong.includes(input.name) ? "true" : null;
  }
  for (const cell of byId("practice-form").querySelectorAll("[data-mirrors]")) {
    cell.textContent = answers[cell.dataset.mirrors] || cell.dataset.mirrors;
  }
  const praise = isCorrect && element("p", { "data-outcome": "separated" }, say("practice.correct"));
  fill("practice-feedback", praise, mark?.hints());
}

export function recordAnswer(name, value) {
  attempt.answers[name] = value;
  unfinished.set(attempt.key, attempt.answers);
  // A hint stays in sight while its number is mended, but is about one choice only.
  if (name === "choice") attempt.mark = null;
  else if (attempt.mark) attempt.mark.wrong = attempt.mark.wrong.filter((other) => other !== name);
  showAnswers();
}

export function pickRow(row) {
  if (!attempt.isSolved && attempt.question.rows?.includes(row)) recordAnswer("choice", String(row));
}

export function checkAnswers() {
  attempt.mark = attempt.question.mark(attempt.answers);
  attempt.isCorrect = attempt.mark === null;
  attempt.isSolved = attempt.isCorrect;
}

export const showWorking = () => Object.assign(attempt, { isSolved: true, mark: null });

function drawPracticePicture(lesson, { moment, marks = [], rows, chosen } = {}) {
  const canvas = byId("practice-plane");
  const picture = moment ? drawPlane(canvas, moment) : drawPoints(canvas, lesson);
  numberPoints(picture, lesson, rows);
  if (chosen !== undefined) diamond(picture.pen, picture.frame.place(lesson.points[chosen]));
  fill("practice-legend", legendOf(lesson, marks));
}

export const practiceView = {
  runs: () => TASKS[state.task].runs(),
  kernels: () => TASKS[state.task].kernels(),
  pageCount: (lesson) => (lesson.classCount === 2 ? TASKS[state.task].pageCount?.(lesson) : 0),
  draw(lesson) {
    startAttempt(lesson);
    const { question } = attempt;
    const isOpen = Boolean(question.form) && !attempt.isSolved;
    // New boxes would lose the focus, as when a phone's keyboard opens and the page is drawn again.
    if (attempt.formLanguage !== state.lang) fill("practice-form", question.form?.());
    attempt.formLanguage = state.lang;
    showAnswers();
    drawPracticePicture(lesson, question.picture?.(isOpen));
    fill("practice-working", !isOpen && question.working());
    byId("question").hidden = !isOpen;
    byId("next-question").hidden = isOpen || !question.hasNext;
    byId("use-worked").hidden = !lesson.isReduced || state.data === "three";
  },
};
