// The boxes and buttons of a practice question.
import { clickedRow } from "./axes.js";
import { byId, onClick } from "./dom.js";
import { chooseData } from "./editing.js";
import { currentLesson } from "./lesson.js";
import { goTo } from "./player.js";
import { checkAnswers, pickRow, recordAnswer, showWorking } from "./practice-view.js";
import { show } from "./screen.js";
import { state } from "./state.js";

function answerWith(action) {
  action();
  show();
  // The button lies below the working, so on a phone, scrolling to it would hide the verdict.
  byId("next-question").focus({ preventScroll: true });
  const verdict = byId("practice-feedback");
  (verdict.hasChildNodes() ? verdict : byId("practice-working").firstElementChild).scrollIntoView({
    block: "nearest",
  });
}

export function listenToPractice() {
  const form = byId("practice-form");
  form.addEventListener("input", ({ target }) => recordAnswer(target.name, target.value));
  form.addEventListener("keydown", (event) => {
    if (event.key !== "Enter") return;
    event.preventDefault(); // Or the same key would press the button that takes the focus.
    answerWith(checkAnswers);
  });
  onClick({
    check: () => answerWith(checkAnswers),
    reveal: () => answerWith(showWorking),
    "use-worked": () => chooseData("three"),
    "practice-plane": (click) => pickRow(clickedRow(currentLesson(), click)),
    "next-question": () => {
      goTo(state.step + 1);
      form.querySelector("input")?.focus();
    },
  });
}
