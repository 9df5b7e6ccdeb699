// The kernel trick: the score as a field, and one point's score taken apart.
import { largest } from "./decimals.js";
import { byId, element, fill } from "./dom.js";
import { drawEpochs } from "./epochs.js";
import { legendOf } from "./legend.js";
import { drawMatrix } from "./matrix.js";
import { classColour, diamond, strokePaths } from "./pen.js";
import { drawPlane } from "./plane.js";
import { momentOf } from "./runs.js";
import { state } from "./state.js";
import { LEADING_TERMS, termsOf, termsTable } from "./terms.js";
import { updateCard } from "./update.js";
import { formula, number, prose, say, vector } from "./words.js";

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
    element("strong", {}, `${say(`kernel.${kernel.name}`)}: `),
    element(
      "span",
      { class: "sum" },
      formula(`k(x, x′) = ${FORMULA_TEXT[kernel.name]}${settings.join("")}. `),
    ),
    ...prose(`kernel.${kernel.name}.about`),
    shifted && element("strong", {}, ` ${say("kernel.shift", { shift: vector(kernel.shift) })}`),
  ];
}

function markChosen({ pen, frame }, lesson, chosen, terms) {
  const place = frame.place(lesson.points[chosen]);
  const peak = largest(terms.map((term) => term.value)) || 1;
  for (const { row, value } of terms.slice(0, LEADING_TERMS)) {
    const path = [place, frame.place(lesson.points[row])];
    strokePaths(pen, [path], `${classColour(value)}aa`, 0.5 + (3 * Math.abs(value)) / peak);
  }
  diamond(pen, place);
}

export const kernelView = {
  opensAtEnd: true,
  runs: () => [state.kernel],
  draw(lesson) {
    const moment = momentOf(lesson, state.kernel, state.step);
    const chosen = state.point ? state.point - 1 : (moment.missed ?? 0);
    const terms = termsOf(moment, lesson.points[chosen]);
    markChosen(drawPlane(byId("kernel-plane"), moment), lesson, chosen, terms);
    drawEpochs(byId("kernel-epochs"), moment);
    fill("kernel-caption", drawMatrix(byId("kernel-matrix"), moment, chosen));
    fill("kernel-about", kernelSummary(moment.run));
    fill("kernel-legend", legendOf(lesson, ["support", "chosen", "missed"]));
    fill("kernel-update", updateCard(moment));
    fill("kernel-terms", termsTable(moment, terms, byId("all-terms").checked));
    const title = moment.missed === null ? "terms.title" : "terms.after";
    fill(
      "kernel-chosen",
      prose(title, { row: lesson.numbers[chosen], point: vector(lesson.points[chosen]) }),
    );
    byId("all-terms").parentNode.hidden = terms.length <= LEADING_TERMS;
    Object.assign(byId("point"), { max: lesson.points.length, value: chosen + 1 });
  },
};
