// The reader's choices and drawing: one table of fields, which the address mirrors.
import { clamp } from "./decimals.js";
import { readFrame, readGammas, readNames, readNumbers, readPoints, readRows } from "./encoding.js";
import { typedNumber } from "./expression.js";
import { MOST_EPOCHS } from "./perceptron.js";
import { record } from "./record.js";

export const KERNEL_NAMES = ["linear", "poly", "sigmoid", "rbf", "laplacian", "chi2"];
export const RUN_NAMES = ["line", "margin", "lift", ...KERNEL_NAMES, "margin_rbf"];
export const VIEW_NAMES = ["story", "run", "lift", "kernel", "compare", "draw", "practice"];
export const TASK_NAMES = ["updates", "matrix", "lift", "score"];
export const TOOL_NAMES = ["move", "positive", "negative", "delete", "line"];
export const TIE_RULES = ["mistake", "positive"];
export const SPEEDS = [1, 2, 5, 15, 60];
export const END = Number.MAX_SAFE_INTEGER;

const oneOf = (values) => (text) => values.find((value) => String(value) === text);
const between = (low, high) => (text) => (/^-?\d+$/.test(text) ? clamp(Number(text), low, high) : undefined);
const checkedBy = (read) => (text) => (read(text) ? text : undefined);
const within = (low, high, test = Number.isFinite) => ({
  initial: "",
  range: { low, high },
  parse(text) {
    const value = typedNumber(text);
    return test(value) && value >= low && value <= high ? value : undefined;
  },
});

/** `gamma` holds for every kernel that has no γ of its own, such as `gamma_rbf`. */
export const GAMMA_FIELDS = ["gamma", ...KERNEL_NAMES.slice(1).map((name) => `gamma_${name}`)];

/** What the reader has changed in the chosen data. An empty value keeps the lesson's own. */
const EXERCISE_FIELDS = {
  start: { initial: "", parse: checkedBy((text) => readNumbers(text, 3)) },
  rate: within(1e-12, 1e12),
  tie: { initial: "", parse: oneOf(TIE_RULES) },
  epochs: within(1, MOST_EPOCHS, Number.isInteger),
  ...Object.fromEntries(GAMMA_FIELDS.map((name) => [name, within(1e-70, 1e70)])),
  coef0_poly: within(0, 1e6), // With a negative c₀ the polynomial has no lift.
  coef0_sigmoid: within(-1e6, 1e6),
  degree: within(1, 10, Number.isInteger),
  line: { initial: "", parse: checkedBy((text) => readNumbers(text, 3)) },
  frame: { initial: "", parse: checkedBy(readFrame) },
  suited: { initial: "", parse: checkedBy(readGammas) }, // Each γ, where no reader chose it.
  rows: { initial: "", parse: checkedBy(readRows) }, // The points' numbers in their table.
  omitted: within(1, END, Number.isInteger), // How many rows had a missing value.
  total: within(1, END, Number.isInteger), // Of how many rows the points are a sample.
  names: { initial: "", parse: checkedBy(readNames) },
  points: { initial: "", parse: checkedBy(readPoints) },
};
export const UNCHANGED = Object.fromEntries(Object.keys(EXERCISE_FIELDS).map((name) => [name, ""]));

export const FIELDS = {
  view: { initial: "run", parse: oneOf(VIEW_NAMES), always: true },
  task: { initial: "updates", parse: oneOf(TASK_NAMES) },
  step: { initial: 0, parse: (text) => (text === "end" ? END : between(0, END)(text)), always: true },
  data: { initial: Object.keys(record.lessons)[0], parse: oneOf(Object.keys(record.lessons)) },
  lang: { initial: record.lang, parse: oneOf(Object.keys(record.text)) },
  kernel: { initial: "rbf", parse: oneOf(KERNEL_NAMES) },
  point: { initial: 0, parse: between(0, END) }, // Counts from 1; 0 follows the missed point.
  left: { initial: "line", parse: oneOf(RUN_NAMES) },
  right: { initial: "margin", parse: oneOf(RUN_NAMES) },
  model: { initial: "line", parse: oneOf(RUN_NAMES) },
  tool: { initial: "move", parse: oneOf(TOOL_NAMES) },
  turn: { initial: 30, parse: between(-180, 180) },
  tilt: { initial: 24, parse: between(0, 90) },
  speed: { initial: 2, parse: oneOf(SPEEDS) },
  menus: { initial: "on", parse: oneOf(["on", "off"]) },
  ...EXERCISE_FIELDS,
};

export const state = Object.fromEntries(Object.entries(FIELDS).map(([name, field]) => [name, field.initial]));

/** The part of the state that decides the points and the runs. */
export const exercise = () =>
  Object.fromEntries(["data", ...Object.keys(UNCHANGED)].map((name) => [name, state[name]]));

/** Returns the fields of the exercise that the reader has set. */
export const changesIn = (values) =>
  Object.fromEntries(Object.entries(values).filter(([name, value]) => name in UNCHANGED && value !== ""));

export const isChanged = (values) => Object.keys(changesIn(values)).length > 0;

export const isKernelPractice = () => state.view === "practice" && state.task !== "updates";

/** The exercise that the page, or the latest link, opened with. */
export const opened = exercise();

/** Returns the exercise that Restore brings back. One that a teacher set also returns after "Start empty". */
export function original() {
  const wasSet = isChanged(opened) || opened.data === "own";
  const isOpened = state.data === opened.data || (wasSet && state.data === "blank");
  return isOpened ? { ...opened } : { data: state.data, ...UNCHANGED };
}

export const isOriginal = () => Object.entries(original()).every(([name, value]) => state[name] === value);
