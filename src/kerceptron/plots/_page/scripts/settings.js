// The boxes that hold numbers: the settings of the runs, the hand-placed line and the chosen point.
import { asTyped } from "./decimals.js";
import { byId, element } from "./dom.js";
import { runOf } from "./runs.js";
import { FIELDS, KERNEL_NAMES, state } from "./state.js";
import { mathLabel } from "./words.js";

export const numberBoxes = () => document.querySelectorAll("[data-number]");
export const gammaSliders = () => document.querySelectorAll("[data-slides]");

/** Each kernel but the linear one gets its own boxes, so that two can be compared. */
export function buildKernelSettings() {
  const box = (symbol, name) =>
    mathLabel(symbol, element("input", { "data-number": name, autocomplete: "off" }));
  for (const name of KERNEL_NAMES.slice(1)) {
    const range = { type: "range", min: -2, max: 2, step: 0.05 };
    const boxes = element(
      "fieldset",
      { "data-needs": name },
      element("legend", { "data-say": `kernel.${name}` }),
      box("γ", `gamma_${name}`),
      element("input", { ...range, "data-slides": name, "aria-label": "γ" }),
      `coef0_${name}` in FIELDS && box("c₀", `coef0_${name}`),
      name === "poly" && box("d", "degree"),
    );
    byId("settings").querySelector("[data-needs=updates]").before(boxes);
  }
}

/** Returns the value of each box, by its name. A list is spread over several boxes. */
export function numbersOf(lesson) {
  const numbers = {
    ...lesson,
    degree: lesson.kernels.poly.degree,
    chosen: lesson.points[state.point - 1] ?? [],
  };
  for (const { name, gamma, coef0 } of Object.values(lesson.kernels)) {
    numbers[`gamma_${name}`] = gamma;
    numbers[`coef0_${name}`] = coef0;
  }
  return numbers;
}

export function fillBoxes(lesson) {
  const numbers = numbersOf(lesson);
  for (const box of numberBoxes()) {
    if (box === document.activeElement) continue;
    const { number: name, index } = box.dataset;
    const value = index ? numbers[name][index] : numbers[name];
    box.value = value === undefined ? "" : asTyped(value);
    box.ariaInvalid = null;
  }
}

/** Shows only the settings that the runs and the kernels in view depend on. */
export function showSettings(lesson, runNames, kernelNames) {
  const needs = new Set();
  if (lesson.classCount === 2) {
    for (const name of kernelNames) needs.add(name);
    for (const name of runNames) {
      const run = runOf(lesson, name);
      if (name === "hand" || run.widest) continue;
      needs.add("updates");
      if (run.weights) needs.add("weights");
    }
  }
  const panel = byId("settings");
  const home = byId(state.view === "draw" ? "draw-settings" : "top-settings");
  if (panel.parentNode !== home) home.append(panel);
  const parts = [...panel.querySelectorAll("[data-needs]")];
  for (const part of parts) part.hidden = !needs.has(part.dataset.needs);
  panel.hidden = parts.every((part) => part.hidden);
  byId("toggle-settings").disabled = panel.hidden;

  fillBoxes(lesson);
  byId("tie").value = lesson.tie;
  for (const slider of gammaSliders()) {
    const { gamma, suitedGamma } = lesson.kernels[slider.dataset.slides];
    slider.value = Math.log10(gamma / suitedGamma);
  }
}
