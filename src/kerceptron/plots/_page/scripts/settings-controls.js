// Applies a number while it is typed. One that is refused changes nothing, whatever its first keys spelled.
import { rounded } from "./decimals.js";
import { byId, onClick } from "./dom.js";
import { edit, remember, typePoint } from "./editing.js";
import { isDrawable, writeNumbers } from "./encoding.js";
import { typedNumber } from "./expression.js";
import { currentLesson } from "./lesson.js";
import { show } from "./screen.js";
import { fillBoxes, gammaSliders, numberBoxes, numbersOf } from "./settings.js";
import { exercise, FIELDS, state } from "./state.js";
import { number } from "./words.js";

const STREAMING = { streaming: true };

/** The exercise and the step before the first key. Each key starts from them again. */
let beforeTyping = null;

/** Returns the number in a box, or undefined if it is refused. */
function numberIn({ dataset: { number: name, index }, value: text }) {
  if (!index) return FIELDS[name].parse(text);
  const value = typedNumber(text);
  return isDrawable(value) ? value : undefined;
}

function applyNumber({ number: name, index }, value) {
  if (!index) return edit({ [name]: value }, STREAMING);
  const list = numbersOf(currentLesson())[name].with(index, value);
  if (name === "chosen") typePoint(state.point - 1, list, STREAMING);
  else edit({ [name]: writeNumbers(list) }, STREAMING);
}

function onTyping({ target: box }) {
  if (!beforeTyping) {
    remember();
    beforeTyping = { ...exercise(), step: state.step };
  }
  Object.assign(state, beforeTyping);
  const value = numberIn(box);
  box.ariaInvalid = value === undefined ? "true" : null;
  if (value === undefined) show(beforeTyping, STREAMING);
  else applyNumber(box.dataset, value);
}

function refusalOf({ dataset: { number: name }, value: text }) {
  const { low, high } = FIELDS[name]?.range ?? { low: -1e30, high: 1e30 };
  const key = ["epochs", "degree"].includes(name) ? "message.not_whole" : "message.not_number";
  return { key, text: text.slice(0, 30), low: number(low), high: number(high) };
}

function onEntered({ target: box }) {
  beforeTyping = null;
  const refusal = box.ariaInvalid ? refusalOf(box) : null;
  show({}, { message: refusal });
  if (refusal && matchMedia("(pointer: coarse)").matches) box.blur(); // A phone's keyboard would cover the message.
}

function onSlide({ target: { dataset, valueAsNumber } }) {
  const { suitedGamma } = currentLesson().kernels[dataset.slides];
  edit({ [`gamma_${dataset.slides}`]: rounded(suitedGamma * 10 ** valueAsNumber, 2) }, STREAMING);
}

export function listenToSettings() {
  for (const box of numberBoxes()) {
    box.addEventListener("input", onTyping);
    box.addEventListener("change", onEntered);
    box.addEventListener("blur", () => {
      beforeTyping = null;
      fillBoxes(currentLesson());
    });
  }
  for (const slider of gammaSliders()) {
    slider.addEventListener("focus", remember);
    slider.addEventListener("input", onSlide);
  }
  byId("tie").addEventListener("input", ({ target }) => edit({ tie: target.value }));
  onClick({
    "toggle-settings": ({ target }) => {
      byId("top-settings").hidden = !byId("top-settings").hidden;
      target.ariaExpanded = String(!byId("top-settings").hidden);
    },
  });
}
