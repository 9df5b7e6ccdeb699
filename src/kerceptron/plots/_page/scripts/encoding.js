// An exercise as text in the address. Each reader returns null for text that is damaged.
import { decimalNumber } from "./decimals.js";
import { typedNumber } from "./expression.js";

export const MOST_POINTS = 2000;

/** The lift's scores are fourth powers of the values, summed over thousands of updates. */
export const isDrawable = (value) => Math.abs(value) <= 1e30;

export const writeNumbers = (values) => values.join(",").replaceAll("e+", "e");

export function readNumbers(text, count) {
  const values = text.split(",").map(typedNumber);
  return values.length === count && values.every(isDrawable) ? values : null;
}

/** "x,y,class;x,y,class;end". The last word shows that a link was not cut short. */
export const writePoints = ({ points, signs }) =>
  [...points.map((point, row) => writeNumbers([...point, signs[row]])), "end"].join(";");

export function readPoints(text) {
  const parts = text.split(";", MOST_POINTS + 1);
  if (parts.pop() !== "end") return null;
  const rows = parts.map((part) => readNumbers(part, 3));
  if (!rows.every((row) => row && Math.abs(row[2]) === 1)) return null;
  return { points: rows.map((row) => row.slice(0, 2)), signs: rows.map((row) => row[2]) };
}

/** "1-3,5" for the rows 1, 2, 3 and 5. Rows that only count from 1 need no text. */
export function writeRows(numbers) {
  if (numbers.every((number, row) => number === row + 1)) return "";
  const spans = [];
  for (const number of numbers) {
    if (spans.at(-1)?.at(-1) === number - 1) spans.at(-1)[1] = number;
    else spans.push([number]);
  }
  return spans.map((span) => span.join("-")).join(",");
}

export function readRows(text) {
  const numbers = [];
  for (const span of text.split(",")) {
    const [, first, last = first] = span.match(/^(\d{1,15})(?:-(\d{1,15}))?$/) ?? [];
    const length = last - first + 1;
    if (!(first > (numbers.at(-1) ?? 0) && length > 0 && numbers.length + length <= MOST_POINTS)) return null;
    numbers.push(...Array.from({ length }, (_, i) => Number(first) + i));
  }
  return numbers;
}

/** One γ for each kernel but the linear one. */
export function readGammas(text) {
  const gammas = text.split(",").map(decimalNumber);
  return gammas.length === 5 && gammas.every((gamma) => gamma >= 1e-70 && gamma <= 1e70) ? gammas : null;
}

/** Left, right, bottom and top. */
export function readFrame(text) {
  const frame = text.split(",").map(decimalNumber);
  const isSpan = (low, high) => high - low > 1e-40 + 1e-10 * Math.abs(high) && high - low < 1e32;
  return frame.length === 4 && isSpan(frame[0], frame[1]) && isSpan(frame[2], frame[3]) ? frame : null;
}

/** The two features, then the classes −1 and +1. An empty name for −1 stands for all the other classes. */
export const writeNames = ({ features, classes }) =>
  [...features, ...classes].map((name) => (name ?? "").replaceAll("|", "¦").slice(0, 80)).join("|");

export function readNames(text) {
  const names = text.split("|");
  if (names.length !== 4 || names.some((name) => name.length > 80)) return null;
  return { features: names.slice(0, 2), classes: [names[2] || null, names[3]] };
}
