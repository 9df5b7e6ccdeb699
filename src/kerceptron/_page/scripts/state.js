// The reader's choices and drawing: one table of fields, mirrored in the URL.
import { clamp, typedNumber } from "./decimals.js";
import { readFrame, readNames, readNumbers, readPoints } from "./encoding.js";
import { record } from "./record.js";

export const KERNEL_NAMES = ["linear", "poly", "sigmoid", "rbf", "laplacian", "chi2"];
export const RUN_NAMES = ["line", "margin", "lift", ...KERNEL_NAMES, "margin_rbf"];
export const VIEW_NAMES = ["story", "run", "lift", "kernel", "compare", "draw", "practice"];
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
  parse: (text) => [typedNumber(text)].find((value) => test(value) && value >= low && value <= high),
});

/** What the reader has changed in the chosen data. An empty value keeps the lesson's own. */
const EXERCISE_FIELDS = {
  start: { initial: "", parse: checkedBy((text) => readNumbers(text, 3)) },
  rate: within(1e-12, 1e12),
  tie: { initial: "", parse: oneOf(TIE_RULES) },
  epochs: within(1, 1000, Number.isInteger),
  gamma: within(1e-70, 1e70),
  degree: within(1, 10, Number.isInteger),
  line: { initial: "", parse: checkedBy((text) => readNumbers(text, 3)) },
  frame: { initial: "", parse: checkedBy(readFrame) },
  names: { initial: "", parse: checkedBy(readNames) },
  points: { initial: "", parse: checkedBy(readPoints) },
};
export const UNCHANGED = Object.fromEntries(Object.keys(EXERCISE_FIELDS).map((name) => [name, ""]));

export const FIELDS = {
  view: { initial: "run", parse: oneOf(VIEW_NAMES), always: true },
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

/** Returns the state that an address names, and the fields that are damaged. Those cost the reader no drawing. */
export function readAddress(address) {
  const given = new URLSearchParams(address.slice(1));
  const found = {};
  const unknown = [...given.keys()].filter((name) => !Object.hasOwn(FIELDS, name));
  const damaged = unknown.slice(0, 3).map((name) => name.slice(0, 20));
  for (const [name, field] of Object.entries(FIELDS)) {
    const value = given.has(name) ? field.parse(given.get(name)) : field.initial;
    if (value === undefined) damaged.push(name);
    found[name] = value ?? field.initial;
  }
  const keepsDrawing = damaged.length > 0 && state.points && !found.points;
  return { found: keepsDrawing ? { ...found, ...exercise() } : found, damaged };
}

export function addressOf(values) {
  const isShown = (name) =>
    FIELDS[name].always || values[name] !== FIELDS[name].initial || (name === "data" && values.points);
  const fields = Object.keys(FIELDS).filter(isShown);
  const text = String(new URLSearchParams(fields.map((name) => [name, values[name]])));
  return `#${text.replaceAll("%2C", ",").replaceAll("%3B", ";")}`;
}

let addressTimer = null;

/** With `push`, the browser's Back button will return to the address before. */
export function writeAddress({ push = false } = {}) {
  clearTimeout(addressTimer);
  addressTimer = null;
  if (location.protocol === "about:") return; // A notebook's frame has no address of its own.
  const address = addressOf(state);
  if (address !== location.hash) history[push ? "pushState" : "replaceState"](null, "", address);
}

/** For a stream of changes: browsers refuse more than a few new addresses a second. */
export function writeAddressSoon() {
  addressTimer ??= setTimeout(writeAddress, 400);
}
