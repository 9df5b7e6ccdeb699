// One point's score under a kernel, term by term, in a table that adds up exactly as it is printed.
import { largest, settledTotal, total } from "./decimals.js";
import { element, named, table, tableRow } from "./dom.js";
import { supportOf } from "./runs.js";
import { kernelOf } from "./scores.js";
import { cellVector, formula, number, prose, say, signed } from "./words.js";

export const LEADING_TERMS = 6;

/** Returns the terms α·y·k of this point's score, the largest first. */
export function termsOf(moment, point) {
  const { lesson, run } = moment;
  const kernel = kernelOf(run.kernel);
  const terms = [...supportOf(moment)].map(([row, alpha]) => {
    const likeness = kernel(...lesson.points[row], ...point);
    return { row, alpha, likeness, value: alpha * lesson.signs[row] * likeness };
  });
  return terms.sort((a, b) => Math.abs(b.value) - Math.abs(a.value));
}

const orderOf = (value) => Math.floor(Math.log10(Math.abs(value) || 1));

/** Returns the power of ten of the last printed digit: fine enough to show the score, however much the terms cancel. */
function lastPlace(values, score) {
  const peak = largest(values);
  let place = Math.max(Math.min(-4, orderOf(score || peak) - 2), orderOf(peak) - 12);
  const endsAt = (power) => (value) =>
    Math.abs(value - 10 ** power * Math.round(value / 10 ** power)) <= 1e-14 * peak;
  while (place < 0 && values.every(endsAt(place + 1))) place++;
  return place;
}

const unitsOf = (value, place) => Math.sign(value) * Math.round(Math.abs(value) / 10 ** place);

function printed(units, place) {
  const value = Number(`${units}e${place}`);
  return place > 0 || place < -12 ? number(value, 15) : value.toFixed(-place).replace("-", "−");
}

/** Returns the table. With `all` false, the terms after the leading ones are added up in one row. */
export function termsTable({ lesson, run, done }, terms, all) {
  const bias = run.biases[done];
  const values = [...terms.map((term) => term.value), bias];
  const score = settledTotal(values);
  const place = lastPlace(values, score);
  const shown = all ? terms : terms.slice(0, LEADING_TERMS);
  const units = values.map((value) => unitsOf(value, place));
  const rounding = unitsOf(score, place) - total(units);
  // k has a digit more for each digit of α, so that their product can be checked.
  const finePlace = place - Math.ceil(Math.log10(largest(shown.map((term) => term.alpha)) || 1));
  const fine = (value) => number(Number(`${unitsOf(value, finePlace)}e${finePlace}`), 15);

  const amount = (name, count) => named(name, printed(count, place));
  const summary = (label, name, count) => {
    const row = tableRow({ class: name }, [label, amount(name, count)]);
    row.firstChild.colSpan = 5;
    return row;
  };
  const termRow = ({ row, alpha, likeness }, i) =>
    tableRow({ class: units[i] >= 0 ? "adds" : "subtracts" }, [
      lesson.numbers[row],
      cellVector(lesson.points[row]),
      alpha,
      signed(lesson.signs[row]),
      fine(likeness),
      amount("term", units[i]),
    ]);
  const rest = units.slice(shown.length, -1);
  return table(
    [
      say("table.row"),
      ...["xᵢ", "α", "y", "k(xᵢ, x)", "α·y·k"].map((text) => element("span", {}, formula(text))),
    ],
    [
      ...shown.map(termRow),
      rest.length > 0 && summary(say("terms.rest", { count: rest.length }), "term", total(rest)),
      summary(prose("terms.bias"), "term", units.at(-1)),
      rounding !== 0 && summary(say("terms.rounding"), "term", rounding),
      summary(prose("terms.total", { sign: signed(score >= 0 ? 1 : -1) }), "total", unitsOf(score, place)),
    ],
  );
}
