// Turns the reader's clicks, drags and keys into changes of state.
import { clickedRow } from "./axes.js";
import { clamp } from "./decimals.js";
import { byId, element, fill, followPointer, onClick } from "./dom.js";
import { chooseData, restore, scalePoints, undo } from "./editing.js";
import { MOST_HAND_POINTS } from "./hand-sized.js";
import { currentLesson, wholeLesson } from "./lesson.js";
import { copyLink } from "./navigation.js";
import { canPlay, goTo, pause, togglePlay } from "./player.js";
import { record } from "./record.js";
import { openingStep, show, stepOnReturn } from "./screen.js";
import {
  END,
  KERNEL_NAMES,
  RUN_NAMES,
  SPEEDS,
  state,
  TASK_NAMES,
  TIE_RULES,
  TOOL_NAMES,
  VIEW_NAMES,
} from "./state.js";

const MOVES = {
  rewind: () => 0,
  back: () => state.step - 1,
  forward: () => state.step + 1,
  finish: () => END,
};
const KEYS = { Home: "rewind", ArrowLeft: "back", ArrowRight: "forward", End: "finish" };
const CHOOSES_A_RUN = ["kernel", "left", "right", "model", "tool"];
const CHOOSES_A_PLACE = ["view", "task"];
const TAKES_TYPING = 'textarea, input:not([type="range"])';
const TAKES_SPACE = 'select, summary, .scrolls[tabindex], button:not([aria-pressed="true"])';
const TAKES_ARROWS = "input, .scrolls[tabindex]";

export function buildControls() {
  const buttons = (field, names) =>
    names.map((value) => element("button", { value, "data-field": field, "data-say": `${field}.${value}` }));
  const options = (kind, names) =>
    names.map((value) => element("option", { value, "data-say": `${kind}.${value}` }));
  fill("tabs", buttons("view", VIEW_NAMES));
  fill("kernels", buttons("kernel", KERNEL_NAMES));
  fill("tasks", buttons("task", TASK_NAMES));
  fill("practice-kernels", buttons("kernel", KERNEL_NAMES));
  fill("tools", buttons("tool", TOOL_NAMES));
  fill("tie", options("tie", TIE_RULES));
  for (const id of ["left", "right", "model"]) fill(id, options("run", RUN_NAMES));
  fill("data", ...Object.keys(record.lessons).map((value) => element("option", { value })));
  fill("speed", ...SPEEDS.map((value) => element("option", { value }, `${value}/s`)));
}

/** Returns whether the points are a built-in example as it came, with too many to work by hand. */
function isLargeExample() {
  const { title, points } = wholeLesson();
  return title === null && !state.points && points.length > MOST_HAND_POINTS;
}

function choose({ dataset: { field }, value, type }) {
  if (String(state[field]) === value) return;
  if (field === "data") return chooseData(value);
  if (field === "task" && state.task === "updates" && isLargeExample()) {
    return chooseData("three", { task: value }, { key: "message.worked" });
  }
  const changes = { [field]: typeof state[field] === "number" ? Number(value) : value };
  if (CHOOSES_A_RUN.includes(field)) changes.step = openingStep(state.view);
  if (CHOOSES_A_PLACE.includes(field)) changes.step = stepOnReturn(changes);
  if ("step" in changes) pause();
  show(changes, { streaming: type === "range", push: CHOOSES_A_PLACE.includes(field) });
}

function onKey(event) {
  const { key, target } = event;
  if (event.altKey || target.matches(TAKES_TYPING)) return;
  if (event.ctrlKey || event.metaKey) {
    if (key !== "z" || state.view !== "draw") return;
    undo();
  } else if (key === " " && canPlay() && !target.matches(TAKES_SPACE)) togglePlay();
  else if (key in KEYS && !target.matches(TAKES_ARROWS))
    goTo(MOVES[KEYS[key]](), { streaming: event.repeat });
  else return;
  event.preventDefault();
}

function startRotating(down) {
  const { turn, tilt } = state;
  followPointer(down, ([x, y]) => {
    const turned = turn + Math.round((x - down.offsetX) / 2);
    const tilted = tilt + Math.round((y - down.offsetY) / 2);
    show({ turn: turned - 360 * Math.round(turned / 360), tilt: clamp(tilted, 0, 90) }, { streaming: true });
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
    share: copyLink,
    "all-terms": () => show(),
    "offer-scale": scalePoints,
    "offer-draw": () => show({ view: "draw" }, { push: true }),
    "kernel-plane": (click) => show({ point: clickedRow(currentLesson(), click) + 1 }),
  });
  // The start of a run says that Space plays, so a pointer that rewinds leaves the focus on Play.
  byId("rewind").addEventListener("click", ({ detail }) => {
    if (detail > 0 && canPlay()) byId("play").focus();
  });
  byId("scrub").addEventListener("input", ({ target }) => goTo(Number(target.value), { streaming: true }));
  byId("lift-space").addEventListener("pointerdown", startRotating);
  document.addEventListener("keydown", onKey);
}
