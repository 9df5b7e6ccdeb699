// Text in the reader's language, and numbers as they are written on a blackboard.
import { record } from "./record.js";
import { state } from "./state.js";

export function say(key, values = {}) {
  const text = record.text[state.lang];
  const template = (values.count === 1 && text[`${key}.one`]) || text[key];
  return template.replace(/\{(\w+)\}/g, (_, name) => values[name]);
}

/** A short decimal, such as hand arithmetic gives, is shown whole. Any other gets six digits. */
const digitsFor = (value) => (Number(value.toPrecision(9)) === Number(value.toPrecision(14)) ? 9 : 6);

export function number(value, digits = digitsFor(value)) {
  const rounded = Number(value.toPrecision(digits));
  const size = Math.abs(rounded);
  const text = size >= 1e9 || (size > 0 && size < 1e-4) ? rounded.toExponential() : String(rounded);
  return text.replaceAll("-", "−");
}

export const signed = (value) => (value > 0 ? "+" : "") + number(value);
export const factor = (value, digits) => (value < 0 ? `(${number(value, digits)})` : number(value, digits));
/** With spaces that do not break, so that a long sum wraps between its vectors. */
export const vector = (values, digits) => `(${values.map((value) => number(value, digits)).join(",\u00a0")})`;

export const lessonName = (key) => record.lessons[key].title ?? say(`data.${key}`);
export const className = (lesson, sign) => lesson.classes[sign > 0 ? 1 : 0] ?? say("legend.rest");
