// Text in the reader's language, and numbers as they are written on a blackboard.
import { record } from "./record.js";
import { state } from "./state.js";

export function say(key, values = {}) {
  const text = record.text[state.lang];
  const template = (values.count === 1 && text[`${key}.one`]) || text[key];
  return template.replace(/\{(\w+)\}/g, (_, name) => values[name]);
}

export function number(value, digits = 6) {
  const rounded = Number(value.toPrecision(digits));
  const size = Math.abs(rounded);
  const text = size >= 1e9 || (size > 0 && size < 1e-4) ? rounded.toExponential() : String(rounded);
  return text.replaceAll("-", "−");
}

export const signed = (value) => (value > 0 ? "+" : "") + number(value);
export const factor = (value, digits) => (value < 0 ? `(${number(value, digits)})` : number(value, digits));
export const vector = (values, digits) => `(${values.map((value) => number(value, digits)).join(", ")})`;

export const lessonName = (key) => record.lessons[key].title ?? say(`data.${key}`);
export const className = (lesson, sign) => lesson.classes[sign > 0 ? 1 : 0] ?? say("legend.rest");
