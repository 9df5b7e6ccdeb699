// One kernel value as a student works it: the lines of the sum, and what each usual slip would give.
import { dot, settledTotal, total } from "./decimals.js";
import { element, table, tableRow } from "./dom.js";
import { kernelOf } from "./scores.js";
import { factor, number, say } from "./words.js";

const SUPERSCRIPTS = "⁰¹²³⁴⁵⁶⁷⁸⁹";
export const raisedTo = (power) =>
  power === 1 ? "" : String(power).replace(/\d/g, (digit) => SUPERSCRIPTS[digit]);

const overAxes = (p, q, term) => [0, 1].map((axis) => term(p[axis], q[axis]));
const sumOver = (p, q, term) => total(overAxes(p, q, term));
const squaredGap = (a, b) => (a - b) ** 2;
const absoluteGap = (a, b) => Math.abs(a - b);
const overSum = (top) => (a, b) => (a + b === 0 ? 0 : top(a, b) / (a + b));
const gapText = (a, b) => `${number(a)} − ${factor(b)}`;

const PRODUCT = { value: (a, b) => a * b, text: (a, b) => `${factor(a)}·${factor(b)}` };

/** Each kernel adds one term for each axis, and passes that sum through a function. */
const AXIS_TERMS = {
  linear: PRODUCT,
  poly: PRODUCT,
  sigmoid: PRODUCT,
  rbf: { value: squaredGap, text: (a, b) => `(${gapText(a, b)})²` },
  laplacian: { value: absoluteGap, text: (a, b) => `|${gapText(a, b)}|` },
  chi2: {
    value: overSum(squaredGap),
    text: (a, b) => (a + b === 0 ? "0" : `(${gapText(a, b)})² / ${number(a + b)}`),
  },
};

/** Returns the kernel's formula around a sum. `asFactor` is the sum with whatever brackets a factor needs. */
function aroundSum({ name, gamma, coef0, degree }, sum, asFactor = `(${sum})`) {
  const scaled = `${number(gamma)}·${asFactor}`;
  if (name !== "poly" && name !== "sigmoid") return `exp(−${gamma === 1 ? asFactor : scaled})`;
  let inside = gamma === 1 ? sum : scaled;
  if (coef0) inside += ` + ${factor(coef0)}`;
  if (name === "sigmoid") return `tanh(${inside})`;
  return (inside === sum ? asFactor : `(${inside})`) + raisedTo(degree);
}

const asSeenBy = ({ shift = [0, 0] }, point) => point.map((value, axis) => value + shift[axis]);

/** Returns the distance that this kernel fades with. */
export const distanceOf = (kernel, p, q) =>
  sumOver(asSeenBy(kernel, p), asSeenBy(kernel, q), AXIS_TERMS[kernel.name].value);

/** Returns the working of k(p, q), up to its last equals sign. */
export function kernelWorking(kernel, ...pair) {
  const [p, q] = pair.map((point) => asSeenBy(kernel, point));
  const { value, text } = AXIS_TERMS[kernel.name];
  const terms = overAxes(p, q, text).join(" + ");
  if (kernel.name === "linear") return `${terms} = `;
  const sum = settledTotal(overAxes(p, q, value));
  return `${aroundSum(kernel, terms)} = ${aroundSum(kernel, number(sum), factor(sum))} = `;
}

function dotProductSlips(kernel, p, q) {
  const { name, gamma, coef0, degree } = kernel;
  const ofProduct = (product, changes) => kernelOf({ ...kernel, ...changes })(product, 0, 1, 0);
  const product = dot(p, q);
  const inside = gamma * product + coef0;
  const pairing = [
    ["pairs", ofProduct(p[0] * p[1] + q[0] * q[1])],
    ["pairs", ofProduct(p[0] * q[1] + p[1] * q[0])],
    ["signs", ofProduct(dot(p.map(Math.abs), q.map(Math.abs)))],
  ];
  if (name === "linear") return pairing;
  const outer =
    name === "poly"
      ? [
          ["power_each", sumOver(p, q, (a, b) => (gamma * a * b) ** degree) + coef0 ** degree],
          ["power_times", inside * degree],
        ]
      : [["tan", Math.tan(inside)]];
  return [
    [`unfinished_${name}`, inside],
    [`unfinished_${name}`, product],
    ["gamma", ofProduct(product, { gamma: 1 })],
    ["coef0", ofProduct(product, { coef0: 0 })],
    ...outer,
    ...pairing,
  ];
}

function distanceSlips(kernel, ...pair) {
  const { name, gamma } = kernel;
  const [p, q] = pair.map((point) => asSeenBy(kernel, point));
  const distance = distanceOf(kernel, ...pair);
  if (distance === 0) return [["same_point", 0]];
  const fading = (value) => Math.exp(-gamma * value);
  const [squared, blocks] = [sumOver(p, q, squaredGap), sumOver(p, q, absoluteGap)];
  const otherDistances = {
    rbf: [
      ["squared", fading(Math.sqrt(squared))],
      ["squared", fading(blocks)],
    ],
    laplacian: [
      ["blocks", fading(squared)],
      ["blocks", fading(Math.sqrt(squared))],
      ["absolute", fading(sumOver(p, q, (a, b) => a - b))],
      ["absolute", fading(sumOver(p, q, (a, b) => b - a))],
    ],
    chi2: [
      ["chi_divide", fading(squared)],
      ["chi_divide", fading(squared / total([...p, ...q]))],
      ["chi_square", fading(sumOver(p, q, overSum(absoluteGap)))],
      ["shift", fading(sumOver(...pair, overSum(squaredGap)))],
    ],
  };
  return [
    ...[distance, gamma * distance, -gamma * distance].map((value) => ["unfinished_exp", value]),
    ["minus", fading(-distance)],
    ["gamma", Math.exp(-distance)],
    ...otherDistances[name],
  ];
}

/** Returns the blank for k(p, q), with the slips of this kernel. */
export function kernelBlank(name, kernel, p, q) {
  const slipsOf = AXIS_TERMS[kernel.name] === PRODUCT ? dotProductSlips : distanceSlips;
  return { name, right: kernelOf(kernel)(...p, ...q), slips: slipsOf(kernel, p, q), hint: kernel.name };
}

/** Returns a table with a row and a column for each point. `cellOf(i, j)` makes a cell, and `more` are last rows. */
export function matrixTable({ numbers }, cellOf, more = []) {
  const rows = numbers.map((name, i) => tableRow({}, [name, ...numbers.map((_, j) => cellOf(i, j))]));
  const extra = more.map((cells) => tableRow({ class: "below" }, cells));
  return element("div", { class: "matrix scrolls" }, table([say("table.row"), ...numbers], [rows, extra]));
}

/** Returns every [i, j] with i ≤ j, row by row. */
export const upperTriangle = (count) =>
  Array.from({ length: count }, (_, i) =>
    Array.from({ length: count - i }, (__, gap) => [i, i + gap]),
  ).flat();
