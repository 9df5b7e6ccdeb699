// Applies a number as soon as what is typed is valid, and says what is wrong with one that never became so.
import { rounded, typedNumber } from "./decimals.js";
import { byId, onClick } from "./dom.js";
import { edit, movePoint, remember } from "./editing.js";
import { isDrawable, writeNumbers } from "./encoding.js";
import { currentLesson } from "./lesson.js";
import { show } from "./screen.js";
import { numberBoxes, numbersOf, shownKernel } from "./settings.js";
import { FIELDS, state } from "./state.js";
import { number } from "./words.js";

/** Returns whether the box holds a valid number. */
function applyNumber({ dataset: { number: name, index }, value: text }) {
  const options = { streaming: true };
  const value = index ? [typedNumber(text)].find(isDrawable) : FIELDS[name].parse(text);
  if (value === undefined) return false;
  const list = index && numbersOf(currentLesson())[name].with(index, value);
  if (name === "chosen") movePoint(state.point - 1, list, options);
  else edit({ [name]: list ? writeNumbers(list) : value }, options);
  return true;
}

function refuseNumber({ dataset: { number: name }, value: text }) {
  const { low, high } = FIELDS[name]?.range ?? { low: -1e30, high: 1e30 };
  const key = ["epochs", "degree"].includes(name) ? "message.not_whole" : "message.not_number";
  show({}, { message: { key, text: text.slice(0, 30), low: number(low), high: number(high) } });
}

export function listenToSettings() {
  for (const box of numberBoxes()) {
    box.addEventListener("focus", remember);
    box.addEventListener("input", () => (box.ariaInvalid = applyNumber(box) ? null : "true"));
    box.addEventListener("change", () => (box.ariaInvalid ? refuseNumber(box) : show()));
  }
  const slider = byId("gamma-slider");
  slider.addEventListener("focus", remember);
  slider.addEventListener("input", () =>
    edit({ gamma: rounded(shownKernel().suitedGamma * 10 ** slider.valueAsNumber, 2) }, { streaming: true }),
  );
  byId("tie").addEventListener("input", ({ target }) => edit({ tie: target.value }));
  onClick({
    "toggle-settings": ({ target }) => {
      byId("top-settings").hidden = !byId("top-settings").hidden;
      target.ariaExpanded = String(!byId("top-settings").hidden);
    },
  });
}
