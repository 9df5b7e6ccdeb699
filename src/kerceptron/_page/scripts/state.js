// The reader's choices: one table of fields, mirrored in the URL.
import { record } from "./record.js";

export const KERNEL_NAMES = ["linear", "poly", "sigmoid", "rbf", "laplacian", "chi2"];
export const RUN_NAMES = ["line", "margin", "lift", ...KERNEL_NAMES, "margin_rbf"];
export const VIEW_NAMES = ["story", "run", "lift", "kernel", "compare"];
export const SPEEDS = [1, 2, 5, 15, 60];
export const END = Number.MAX_SAFE_INTEGER;

export const clamp = (value, low, high) => Math.max(low, Math.min(high, value));

const oneOf = (values) => (text) => values.find((value) => String(value) === text);
const between = (low, high) => (text) => (/^-?\d+$/.test(text) ? clamp(Number(text), low, high) : undefined);

const FIELDS = {
  view: { initial: "run", parse: oneOf(VIEW_NAMES), always: true },
  step: { initial: 0, parse: (text) => (text === "end" ? END : between(0, END)(text)), always: true },
  data: { initial: Object.keys(record.lessons)[0], parse: oneOf(Object.keys(record.lessons)) },
  lang: { initial: record.lang, parse: oneOf(Object.keys(record.text)) },
  kernel: { initial: "rbf", parse: oneOf(KERNEL_NAMES) },
  point: { initial: 0, parse: between(0, END) }, // Counts from 1; 0 follows the missed point.
  left: { initial: "line", parse: oneOf(RUN_NAMES) },
  right: { initial: "margin", parse: oneOf(RUN_NAMES) },
  turn: { initial: 30, parse: between(-180, 180) },
  tilt: { initial: 24, parse: between(0, 90) },
  speed: { initial: 2, parse: oneOf(SPEEDS) },
  menus: { initial: "on", parse: oneOf(["on", "off"]) },
};

export const state = {};

export function readAddress(address) {
  const given = new URLSearchParams(address.slice(1));
  for (const [name, field] of Object.entries(FIELDS)) {
    state[name] = field.parse(given.get(name)) ?? field.initial;
  }
}

let addressTimer = null;

export function writeAddress() {
  clearTimeout(addressTimer);
  addressTimer = null;
  if (location.protocol === "about:") return; // A notebook's frame has no address of its own.
  const shown = Object.keys(FIELDS).filter(
    (name) => FIELDS[name].always || state[name] !== FIELDS[name].initial,
  );
  history.replaceState(null, "", `#${new URLSearchParams(shown.map((name) => [name, state[name]]))}`);
}

/** For a stream of changes: browsers refuse more than a few new addresses a second. */
export function writeAddressSoon() {
  addressTimer ??= setTimeout(writeAddress, 400);
}
