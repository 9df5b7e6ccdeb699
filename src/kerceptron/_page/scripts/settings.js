// The boxes that hold numbers: the settings of the runs, the hand-placed line and the chosen point.
import { byId } from "./dom.js";
import { runOf } from "./runs.js";
import { state } from "./state.js";

export const numberBoxes = () => document.querySelectorAll("[data-number]");

let kernelInUse = null;
export const shownKernel = () => kernelInUse;

/** What each kind of box holds now. A list is spread over several boxes. */
export const numbersOf = (lesson) => ({
  ...lesson,
  gamma: kernelInUse?.gamma,
  degree: lesson.kernels.poly.degree,
  chosen: lesson.points[state.point - 1] ?? [],
});

/** Shows only the settings that the runs in view depend on. */
export function showSettings(lesson, names) {
  const runs =
    lesson.classCount === 2 ? names.filter((name) => name !== "hand").map((name) => runOf(lesson, name)) : [];
  const learners = runs.filter((run) => !run.widest);
  kernelInUse = runs.find((run) => run.kernel?.gamma)?.kernel;
  const applies = {
    weights: learners.some((run) => run.weights),
    updates: learners.length > 0,
    gamma: Boolean(kernelInUse),
    degree: names.includes("poly"),
  };
  const panel = byId("settings");
  const home = byId(state.view === "draw" ? "draw-settings" : "top-settings");
  if (panel.parentNode !== home) home.append(panel);
  for (const part of panel.querySelectorAll("[data-needs]")) part.hidden = !applies[part.dataset.needs];
  panel.hidden = !Object.values(applies).includes(true);

  const numbers = numbersOf(lesson);
  for (const box of numberBoxes()) {
    if (box === document.activeElement) continue;
    const held = numbers[box.dataset.number];
    box.value = (Array.isArray(held) ? held[box.dataset.index] : held) ?? "";
    box.ariaInvalid = null;
  }
  byId("tie").value = lesson.tie;
  if (kernelInUse) byId("gamma-slider").value = Math.log10(kernelInUse.gamma / kernelInUse.suitedGamma);
}
