// The kernel trick: the score as a field, and one point's score taken apart.
import { byId, element, fill, named, table, tableRow } from "./dom.js";
import { drawEpochs } from "./epochs.js";
import { legendOf } from "./legend.js";
import { drawMatrix } from "./matrix.js";
import { classColour, COLOURS, largest, strokePaths } from "./pen.js";
import { drawPlane } from "./plane.js";
import { momentOf } from "./record.js";
import { termsOf } from "./scores.js";
import { state } from "./state.js";
import { updateCard } from "./update.js";
import { number, say, signed, vector } from "./words.js";

const TERMS_IN_TABLE = 6;
const FORMULA_TEXT = {
  linear: "x·x′",
  poly: "(γ x·x′ + c₀)ᵈ",
  sigmoid: "tanh(γ x·x′ + c₀)",
  rbf: "exp(−γ ‖x − x′‖²)",
  laplacian: "exp(−γ ‖x − x′‖₁)",
  chi2: "exp(−γ Σ (xⱼ − x′ⱼ)² / (xⱼ + x′ⱼ))",
};
const SETTING_SYMBOLS = { gamma: "γ", coef0: "c₀", degree: "d" };

export function kernelSummary({ kernel }) {
  const settings = Object.entries(SETTING_SYMBOLS)
    .filter(([name]) => name in kernel)
    .map(([name, symbol]) => `, ${symbol} = ${number(kernel[name])}`);
  const shifted = kernel.shift?.some(Boolean);
  return [
    element("span", { class: "sum" }, `k(x, x′) = ${FORMULA_TEXT[kernel.name]}`, settings, ". "),
    say(`kernel.${kernel.name}.about`),
    shifted && element("strong", {}, ` ${say("kernel.shift", { shift: vector(kernel.shift) })}`),
  ];
}

const totalOf = (terms) => terms.reduce((total, term) => total + term.value, 0);

function termsTable({ lesson, run, done }, terms) {
  const [shown, rest] = [terms.slice(0, TERMS_IN_TABLE), terms.slice(TERMS_IN_TABLE)];
  const bias = run.biases[done];
  const score = totalOf(terms) + bias;
  const peak = largest([...shown.map((term) => term.value), totalOf(rest), bias, score]) || 1;
  const amount = (name, value) => {
    const share = (50 * Math.abs(value)) / peak;
    const style = `width:${share}%;margin-left:${value < 0 ? 50 - share : 50}%;background:${classColour(value)}`;
    return [named(name, number(value, 4)), element("i", { class: "bar", style })];
  };
  const summary = (label, name, value) => {
    const row = tableRow({ class: name }, [label, ...amount(name, value)]);
    row.firstChild.colSpan = 4;
    return row;
  };
  return table(
    [say("table.row"), "α", "y", "k", "α·y·k", ""],
    [
      ...shown.map(({ row, alpha, likeness, value }) =>
        tableRow({}, [
          lesson.numbers[row],
          alpha,
          signed(lesson.signs[row]),
          number(likeness, 3),
          ...amount("term", value),
        ]),
      ),
      rest.length > 0 && summary(say("terms.rest", { count: rest.length }), "term", totalOf(rest)),
      summary(say("terms.bias"), "term", bias),
      summary(say("terms.total", { sign: signed(score >= 0 ? 1 : -1) }), "total", score),
    ],
  );
}

function markChosen({ pen, frame }, lesson, chosen, terms) {
  const [x, y] = frame.place(lesson.points[chosen]);
  const peak = largest(terms.map((term) => term.value)) || 1;
  for (const { row, value } of terms.slice(0, TERMS_IN_TABLE)) {
    const path = [[x, y], frame.place(lesson.points[row])];
    strokePaths(pen, [path], `${classColour(value)}aa`, 0.5 + (3 * Math.abs(value)) / peak);
  }
  const diamond = [
    [
      [x - 11, y],
      [x, y - 11],
      [x + 11, y],
      [x, y + 11],
      [x - 11, y],
    ],
  ];
  strokePaths(pen, diamond, COLOURS.paper, 5);
  strokePaths(pen, diamond, COLOURS.ink, 2);
}

export const kernelView = {
  opensAtEnd: true,
  runs: () => [state.kernel],
  draw(lesson) {
    const moment = momentOf(lesson, lesson.runs[state.kernel], state.step);
    const chosen = state.point ? state.point - 1 : (moment.missed ?? 0);
    const terms = termsOf(moment, lesson.points[chosen]).sort(
      (a, b) => Math.abs(b.value) - Math.abs(a.value),
    );
    markChosen(drawPlane(byId("kernel-plane"), moment), lesson, chosen, terms);
    drawEpochs(byId("kernel-epochs"), moment);
    fill("kernel-about", kernelSummary(moment.run));
    fill("kernel-legend", legendOf(lesson, ["support", "chosen", "missed"]));
    fill("kernel-update", updateCard(moment));
    fill("kernel-terms", termsTable(moment, terms));
    const title = moment.missed === null ? "terms.title" : "terms.after";
    fill("kernel-chosen", say(title, { row: lesson.numbers[chosen] }));
    fill("kernel-caption", drawMatrix(byId("kernel-matrix"), moment, chosen));
    Object.assign(byId("point"), { max: lesson.points.length, value: chosen + 1 });
  },
};
