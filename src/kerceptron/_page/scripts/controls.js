// Turns the reader's clicks, drags and keys into changes of state.
import { frameOf, nearestPoint } from "./axes.js";
import { clamp } from "./decimals.js";
import { byId, element, fill, followPointer, onClick } from "./dom.js";
import { chooseData, restore, scalePoints, undo } from "./editing.js";
import { currentLesson } from "./lesson.js";
import { goTo, pause, togglePlay } from "./player.js";
import { checkAnswer, pickRow, showWorking } from "./practice-view.js";
import { record } from "./record.js";
import { openingStep, show } from "./screen.js";
import { END, KERNEL_NAMES, RUN_NAMES, SPEEDS, state, TIE_RULES, TOOL_NAMES, VIEW_NAMES } from "./state.js";

const MOVES = {
  rewind: () => 0,
  back: () => state.step - 1,
  forward: () => state.step + 1,
  finish: () => END,
};
const KEYS = { Home: "rewind", ArrowLeft: "back", ArrowRight: "forward", End: "finish" };
const CHOOSES_A_RUN = ["view", "kernel", "left", "right", "model", "tool"];
const TAKES_TYPING = 'textarea, input:not([type="range"])';
const TAKES_SPACE = 'select, summary, :is(header, main) button:not([aria-pressed="true"])';

export function buildControls() {
  const buttons = (field, names) =>
    names.map((value) => element("button", { value, "data-field": field, "data-say": `${field}.${value}` }));
  const options = (kind, names) =>
    names.map((value) => element("option", { value, "data-say": `${kind}.${value}` }));
  fill("tabs", buttons("view", VIEW_NAMES));
  fill("kernels", buttons("kernel", KERNEL_NAMES));
  fill("tools", buttons("tool", TOOL_NAMES));
  fill("tie", options("tie", TIE_RULES));
  for (const id of ["left", "right", "model"]) fill(id, options("run", RUN_NAMES));
  fill("data", ...Object.keys(record.lessons).map((value) => element("option", { value })));
  fill("speed", ...SPEEDS.map((value) => element("option", { value }, `${value}/s`)));
}

function choose({ dataset: { field }, value, type }) {
  if (field === "data") return chooseData(value);
  const changes = { [field]: typeof state[field] === "number" ? Number(value) : value };
  if (CHOOSES_A_RUN.includes(field)) {
    pause();
    changes.step = openingStep(changes.view ?? state.view);
  }
  show(changes, { streaming: type === "range", push: field === "view" });
}

function onKey(event) {
  const { key, target } = event;
  if (event.altKey || target.matches(TAKES_TYPING)) return;
  if (event.ctrlKey || event.metaKey) {
    if (key !== "z" || state.view !== "draw") return;
    undo();
  } else if (key === " " && !target.matches(TAKES_SPACE)) togglePlay();
  else if (key in KEYS && !target.matches("input")) goTo(MOVES[KEYS[key]](), { streaming: event.repeat });
  else return;
  event.preventDefault();
}

function clickedRow({ offsetX, offsetY, target }) {
  const lesson = currentLesson();
  return nearestPoint(lesson, frameOf(lesson, target.clientWidth), [offsetX, offsetY], Infinity);
}

function startRotating(down) {
  const { turn, tilt } = state;
  followPointer(down, ([x, y]) => {
    const turned = turn + Math.round((x - down.offsetX) / 2);
    const tilted = tilt + Math.round((y - down.offsetY) / 2);
    show({ turn: turned - 360 * Math.round(turned / 360), tilt: clamp(tilted, 0, 90) }, { streaming: true });
  });
}

function listenToPractice() {
  const answerWith = (action) => () => {
    action();
    show();
    if (!byId("next-question").hidden) byId("next-question").focus();
    else byId("practice-feedback").scrollIntoView({ block: "nearest" });
  };
  const check = answerWith(checkAnswer);
  byId("choices").addEventListener("change", ({ target }) => pickRow(Number(target.value)));
  byId("answers").addEventListener("keydown", (event) => {
    if (event.key !== "Enter") return;
    event.preventDefault(); // Or the same key would press the button that takes the focus.
    check();
  });
  onClick({
    check,
    reveal: answerWith(showWorking),
    "practice-plane": (click) => pickRow(clickedRow(click)),
    "next-question": () => {
      goTo(state.step + 1);
      byId("choices").querySelector("input").focus();
    },
  });
}

export function listen() {
  for (const control of document.querySelectorAll("[data-field]")) {
    control.addEventListener(control.tagName === "BUTTON" ? "click" : "input", () => choose(control));
  }
  for (const [id, move] of Object.entries(MOVES)) onClick({ [id]: () => goTo(move()) });
  onClick({
    play: togglePlay,
    restore,
    "all-terms": () => show(),
    "offer-scale": scalePoints,
    "offer-draw": () => show({ view: "draw" }, { push: true }),
    "kernel-plane": (click) => show({ point: clickedRow(click) + 1 }),
  });
  byId("scrub").addEventListener("input", ({ target }) => goTo(Number(target.value), { streaming: true }));
  byId("lift-space").addEventListener("pointerdown", startRotating);
  document.addEventListener("keydown", onKey);
  listenToPractice();
}
