// Brings the whole page into line with the state. The same state always gives the same page.
import { writeAddress, writeAddressSoon } from "./address.js";
import { compareView } from "./compare-view.js";
import { clamp } from "./decimals.js";
import { byId, fill } from "./dom.js";
import { drawView } from "./draw-view.js";
import { kernelView } from "./kernel-view.js";
import { currentLesson } from "./lesson.js";
import { liftView } from "./lift-view.js";
import { showMessage, showNotices } from "./notices.js";
import { practiceView } from "./practice-view.js";
import { runView } from "./run-view.js";
import { lastStep, runOf } from "./runs.js";
import { showSettings } from "./settings.js";
import { END, isOriginal, KERNEL_NAMES, state } from "./state.js";
import { storyView } from "./story-view.js";
import { lessonName, prose, say } from "./words.js";

/**
 * A view has `draw(lesson)`, and `runs()`, which names the runs that it shows. Its steps are their updates,
 * unless `pageCount(lesson)` gives a number. `kernels()` names the kernels that it uses without a run.
 */
const VIEWS = {
  story: storyView,
  run: runView,
  lift: liftView,
  kernel: kernelView,
  compare: compareView,
  draw: drawView,
  practice: practiceView,
};

export function finalStep() {
  const lesson = currentLesson();
  const pages = VIEWS[state.view].pageCount?.(lesson);
  if (pages) return pages - 1;
  if (lesson.classCount < 2) return 0;
  return Math.max(...VIEWS[state.view].runs().map((name) => lastStep(runOf(lesson, name))));
}

export const openingStep = (view) => (VIEWS[view].opensAtEnd ? END : 0);

/** The step at which each view was left, and on which exercise. */
const places = new Map();
const placeName = ({ view, task }) => (view === "practice" ? `${view} ${task}` : view);

/** Returns the step at which the reader left this view or task, unless the exercise has changed since. */
export function stepOnReturn(changes) {
  const next = { ...state, ...changes };
  const place = places.get(placeName(next));
  const isKept = place && (next.view === "story" || place.key === currentLesson().key);
  return isKept ? place.step : openingStep(next.view);
}

function kernelsIn(view) {
  const ofRuns = view.runs().map((name) => name.replace("margin_", ""));
  return view.kernels?.() ?? ofRuns.filter((name) => KERNEL_NAMES.includes(name));
}

/** A table that is cut off says so, and takes the arrow keys. */
function markScrollingTables() {
  for (const box of byId(state.view).querySelectorAll(".scrolls")) {
    const isCutOff = box.scrollWidth > box.clientWidth + 1 || box.scrollHeight > box.clientHeight + 1;
    box.dataset.cue = say("table.scrolls");
    if (isCutOff) box.tabIndex = 0;
    else box.removeAttribute("tabindex");
  }
}

function translate() {
  document.documentElement.lang = state.lang;
  for (const node of document.querySelectorAll("[data-say]"))
    node.replaceChildren(...prose(node.dataset.say));
  for (const node of document.querySelectorAll("[data-label]")) {
    node.setAttribute("aria-label", say(node.dataset.label));
    node.title = say(node.dataset.label);
  }
  for (const option of byId("data").options) option.textContent = lessonName(option.value);
  document.title = `${say("title")} · Kerceptron`;
}

function showControls(lesson, last) {
  for (const control of document.querySelectorAll("[data-field]")) {
    const value = String(state[control.dataset.field]);
    if (control.tagName === "BUTTON") control.setAttribute("aria-pressed", control.value === value);
    else if (control.id !== "point" && control.value !== value) control.value = value;
  }
  Object.assign(byId("scrub"), { max: last, value: state.step });
  const pages = VIEWS[state.view].pageCount?.(lesson);
  const updates = state.step === last ? say("player.end") : `${state.step} / ${last - 1}`;
  fill("position", pages ? `${state.step + 1} / ${pages}` : updates);
  document.body.classList.toggle("one-page", pages === 1);
  byId("scrub").setAttribute("aria-valuetext", byId("position").textContent);
  fill(
    "about",
    state.points ? say("data.changed") : lesson.title === null && prose(`data.${state.data}.about`),
  );
  byId("restore").disabled = isOriginal();
}

let translatedInto = null;

/** `streaming` is for one of many quick changes, `push` for one that Back should undo. */
export function show(changes = {}, { streaming = false, push = false, message = null } = {}) {
  if (push) writeAddress(); // The step that is left may not have been written yet.
  const { view, step } = state;
  Object.assign(state, changes);
  const [lesson, last] = [currentLesson(), finalStep()];
  state.step = clamp(state.step, 0, last);
  state.point = Math.min(state.point, lesson.points.length);
  const isAtEnd = state.step === last && VIEWS[state.view].opensAtEnd;
  places.set(placeName(state), { key: lesson.key, step: isAtEnd ? END : state.step });
  if (translatedInto !== state.lang) translate();
  translatedInto = state.lang;
  Object.assign(document.body.dataset, {
    view: state.view,
    task: state.task,
    menus: state.menus,
    tool: state.tool,
  });
  const canDraw = lesson.classCount === 2 || ["story", "draw"].includes(state.view);
  for (const name of Object.keys(VIEWS)) byId(name).hidden = name !== state.view || !canDraw;
  if (message || !streaming || Object.keys(changes).length) showMessage(message);
  if (canDraw) VIEWS[state.view].draw(lesson);
  const [runs, kernels] = [VIEWS[state.view].runs(), kernelsIn(VIEWS[state.view])];
  showNotices(lesson, runs, kernels);
  showSettings(lesson, runs, kernels);
  showControls(lesson, last);
  markScrollingTables();
  if (state.view !== view || (view === "story" && state.step !== step)) scrollTo(0, 0);
  if (streaming) writeAddressSoon();
  else writeAddress({ push });
}
