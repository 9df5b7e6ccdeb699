// Text in the reader's language, and numbers as they are written on a blackboard.
import { rounded } from "./decimals.js";
import { element } from "./dom.js";
import { record } from "./record.js";
import { state } from "./state.js";

const VARIABLE = /(?<![A-Za-z])([bcdikmpquwxyzCRαγηθφŷ])(?![A-Za-z])/;

/** Returns a sentence's template. It may have a form for a sample of the rows, and one for a count of 1. */
function templateOf(key, { sampled, count }) {
  const text = record.text[state.lang];
  const form = sampled && `${key}.sample` in text ? `${key}.sample` : key;
  return (count === 1 && text[`${form}.one`]) || text[form];
}

const filled = (template, values) => template.replace(/\{(\w+)\}/g, (_, name) => values[name]);

export const say = (key, values = {}) => filled(templateOf(key, values).replaceAll("`", ""), values);

/** A formula's pieces, with its variables in italics. In Spanish, "y" is also "and". */
export const formula = (text) =>
  text.split(VARIABLE).map((part, i) => (i % 2 ? element("var", {}, part) : part));

export const math = (text) => element("span", { class: "math" }, formula(text));
export const mathLabel = (symbol, control) => element("label", {}, math(`${symbol} =`), control);
export const subscript = (count) => String(count).replace(/\d/g, (digit) => "₀₁₂₃₄₅₆₇₈₉"[digit]);

/** The pieces of a text whose formulas stand between backticks. A value is never searched for them. */
const typeset = (template, values = {}) =>
  template.split("`").map((part, i) => (i % 2 ? math(filled(part, values)) : filled(part, values)));

export const prose = (key, values = {}) => typeset(templateOf(key, values), values);
export const paragraphsOf = (key, values = {}) =>
  templateOf(key, values)
    .split("\n")
    .map((text) => element("p", {}, typeset(text, values)));

/** Returns how many digits to show: all of a short decimal, such as hand arithmetic gives, and otherwise six. */
const digitsFor = (value) => (rounded(value, 11) === rounded(value, 15) ? 11 : 6);

export const asPrinted = (value) => rounded(value, digitsFor(value));

export function number(value, digits = digitsFor(value)) {
  const shown = rounded(value, digits);
  const size = Math.abs(shown);
  const isLong = size >= 10 ** Math.max(digits, 4) || (size > 0 && size < 1e-4);
  return (isLong ? shown.toExponential() : String(shown)).replaceAll("-", "−");
}

export const signed = (value) => (value > 0 ? "+" : "") + number(value);
export const factor = (value, digits) => (value < 0 ? `(${number(value, digits)})` : number(value, digits));
export const cellVector = (values, digits) => `(${values.map((value) => number(value, digits)).join(", ")})`;
/** With spaces that do not break, so that a long sum wraps between its vectors. */
export const vector = (values, digits) => cellVector(values, digits).replaceAll(" ", "\u00a0");

/** Returns a column's name after centring and scaling, such as "(age − 40) / 5". */
export function scaledName(name, { centre, unit }) {
  const moved = centre ? `(${name} ${centre > 0 ? "−" : "+"} ${number(Math.abs(centre))})` : name;
  return unit === 1 ? moved : `${moved} / ${number(unit)}`;
}

export const lessonName = (key) => record.lessons[key].title ?? say(`data.${key}`);
export const className = (lesson, sign) => lesson.classes[sign > 0 ? 1 : 0] ?? say("legend.rest");
