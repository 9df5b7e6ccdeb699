// Turns the reader's clicks, drags and keys into changes of state.
import { frameOf } from "./axes.js";
import { byId, element, fill } from "./dom.js";
import { goTo, pause, togglePlay } from "./player.js";
import { record } from "./record.js";
import { currentLesson, openingStep, show } from "./screen.js";
import { clamp, END, KERNEL_NAMES, RUN_NAMES, SPEEDS, state, VIEW_NAMES } from "./state.js";

const MOVES = {
  rewind: () => 0,
  back: () => state.step - 1,
  forward: () => state.step + 1,
  finish: () => END,
};
const KEYS = { Home: "rewind", ArrowLeft: "back", ArrowRight: "forward", End: "finish" };
const CHOOSES_A_RUN = ["view", "data", "kernel", "left", "right"];

export function buildControls() {
  const buttons = (field, names) =>
    names.map((value) => element("button", { value, "data-field": field, "data-say": `${field}.${value}` }));
  fill("tabs", buttons("view", VIEW_NAMES));
  fill("kernels", buttons("kernel", KERNEL_NAMES));
  fill(
    "data",
    Object.keys(record.lessons).map((value) => element("option", { value })),
  );
  fill(
    "speed",
    SPEEDS.map((value) => element("option", { value }, `${value}/s`)),
  );
  for (const side of ["left", "right"]) {
    fill(
      side,
      RUN_NAMES.map((value) => element("option", { value, "data-say": `run.${value}` })),
    );
  }
}

function choose({ dataset: { field }, value, type }) {
  const changes = { [field]: typeof state[field] === "number" ? Number(value) : value };
  if (CHOOSES_A_RUN.includes(field)) {
    pause();
    changes.step = openingStep(changes.view ?? state.view);
  }
  if (field === "data") changes.point = 0;
  show(changes, { streaming: type === "range" });
}

function onKey(event) {
  if (event.altKey || event.ctrlKey || event.metaKey || event.target.matches("input")) return;
  if (event.key === " " && !event.target.matches('button:not([aria-pressed="true"]), select')) togglePlay();
  else if (event.key in KEYS) goTo(MOVES[KEYS[event.key]](), { streaming: event.repeat });
  else return;
  event.preventDefault();
}

function chooseNearestPoint({ offsetX, offsetY, target }) {
  const lesson = currentLesson();
  const { place } = frameOf(lesson, target.clientWidth);
  const distances = lesson.points.map(place).map(([x, y]) => Math.hypot(x - offsetX, y - offsetY));
  show({ point: distances.indexOf(Math.min(...distances)) + 1 });
}

function startRotating(down) {
  const { turn, tilt } = state;
  const canvas = down.target;
  canvas.setPointerCapture(down.pointerId);
  canvas.onpointermove = ({ clientX, clientY }) => {
    const turned = turn + Math.round((clientX - down.clientX) / 2);
    const tilted = tilt + Math.round((clientY - down.clientY) / 2);
    show({ turn: turned - 360 * Math.round(turned / 360), tilt: clamp(tilted, 0, 90) }, { streaming: true });
  };
  canvas.onlostpointercapture = () => (canvas.onpointermove = null);
}

export function listen() {
  for (const control of document.querySelectorAll("[data-field]")) {
    control.addEventListener(control.tagName === "BUTTON" ? "click" : "input", () => choose(control));
  }
  for (const [id, move] of Object.entries(MOVES)) byId(id).addEventListener("click", () => goTo(move()));
  byId("play").addEventListener("click", togglePlay);
  byId("scrub").addEventListener("input", ({ target }) => goTo(Number(target.value), { streaming: true }));
  byId("kernel-plane").addEventListener("click", chooseNearestPoint);
  byId("lift-space").addEventListener("pointerdown", startRotating);
  document.addEventListener("keydown", onKey);
}
