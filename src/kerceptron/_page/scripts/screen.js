// Brings the whole page into line with the state. The same state always gives the same page.
import { compareView } from "./compare-view.js";
import { byId, fill } from "./dom.js";
import { kernelView } from "./kernel-view.js";
import { liftView } from "./lift-view.js";
import { lastStep, record } from "./record.js";
import { runView } from "./run-view.js";
import { clamp, END, state, writeAddress, writeAddressSoon } from "./state.js";
import { CHAPTERS, storyView } from "./story-view.js";
import { lessonName, say } from "./words.js";

const VIEWS = { story: storyView, run: runView, lift: liftView, kernel: kernelView, compare: compareView };

export const currentLesson = () => record.lessons[state.data];
const currentRuns = () => VIEWS[state.view].runs().map((name) => currentLesson().runs[name]);

export const finalStep = () =>
  state.view === "story" ? CHAPTERS.length - 1 : Math.max(...currentRuns().map(lastStep));
export const openingStep = (view) => (VIEWS[view].opensAtEnd ? END : 0);

function translate() {
  document.documentElement.lang = state.lang;
  for (const node of document.querySelectorAll("[data-say]")) node.textContent = say(node.dataset.say);
  for (const node of document.querySelectorAll("[data-label]")) {
    node.setAttribute("aria-label", say(node.dataset.label));
    node.title = say(node.dataset.label);
  }
  for (const option of byId("data").options) option.textContent = lessonName(option.value);
  document.title = `${say("title")} · Kerceptron`;
}

function showNotices(lesson) {
  if (state.view === "story") return fill("notices");
  const cuts = currentRuns()
    .filter((run) => run.outcome === "cut")
    .slice(0, 1);
  const notices = [...lesson.notices, ...cuts.map((run) => ({ key: "cut", count: run.rows.length }))];
  fill("notices", notices.map((notice) => say(`notice.${notice.key}`, notice)).join(" "));
}

function showControls(last) {
  for (const control of document.querySelectorAll("[data-field]")) {
    const value = String(state[control.dataset.field]);
    if (control.tagName === "BUTTON") control.setAttribute("aria-pressed", control.value === value);
    else if (control.id !== "point") control.value = value;
  }
  Object.assign(byId("scrub"), { max: last, value: state.step });
  const updates = state.step === last ? say("player.end") : `${state.step} / ${last - 1}`;
  fill("position", state.view === "story" ? `${state.step + 1} / ${last + 1}` : updates);
  byId("scrub").setAttribute("aria-valuetext", byId("position").textContent);
}

let translatedInto = null;

export function show(changes = {}, { streaming = false } = {}) {
  Object.assign(state, changes);
  const [lesson, last] = [currentLesson(), finalStep()];
  state.step = clamp(state.step, 0, last);
  state.point = Math.min(state.point, lesson.points.length);
  if (translatedInto !== state.lang) translate();
  translatedInto = state.lang;
  Object.assign(document.body.dataset, { view: state.view, menus: state.menus });
  for (const name of Object.keys(VIEWS)) byId(name).hidden = name !== state.view;
  fill("about", lesson.title === null && say(`data.${state.data}.about`));
  showNotices(lesson);
  showControls(last);
  VIEWS[state.view].draw(lesson);
  (streaming ? writeAddressSoon : writeAddress)();
}
