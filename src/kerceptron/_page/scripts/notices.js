// What a reader must know about the data in view, and the answer to the reader's last action.
import { largest } from "./decimals.js";
import { byId, fill } from "./dom.js";
import { cornersOf, isStretched, middleOf, spansOf } from "./framing.js";
import { conflictIn } from "./reasons.js";
import { runOf } from "./runs.js";
import { flatScore } from "./scores.js";
import { state } from "./state.js";
import { number, prose } from "./words.js";

/** The perceptron's line spends the run out of sight when the values are far from ±1. */
function scaleNotice(lesson) {
  const { bounds, points } = lesson;
  const suits = (span, axis) => span > 0.5 && span < 20 && Math.abs(middleOf(bounds)[axis]) < span / 2;
  if (spansOf(bounds).every(suits)) return null;
  const sideOf = (weights) => (corner) => flatScore(weights, ...corner) > 0;
  const lines = runOf(lesson, "line").weights.slice(1);
  const outside = lines.filter(
    (weights) => new Set(cornersOf(bounds).map(sideOf(weights))).size === 1,
  ).length;
  const facts = { outside, updates: lines.length, peak: number(largest(points.flat()), 6) };
  return lines.length > 4 && 2 * outside > lines.length && { key: "unscaled", ...facts };
}

function runNotices(lesson, names) {
  const runs = names.map((name) => runOf(lesson, name));
  const cut = runs.find((run) => run.outcome === "cut");
  const [first, second] = (lesson.conflict ??= conflictIn(lesson) ?? []).map((row) => lesson.numbers[row]);
  return [
    first && { key: "conflict", first, second },
    cut && { key: "cut", count: cut.rows.length },
    runs.some((run) => run.kernel?.overflowed) && { key: "overflow" },
    names.some((name) => ["line", "lift", "linear"].includes(name)) &&
      (lesson.unscaled ??= scaleNotice(lesson)),
  ];
}

const sentences = (notices) => notices.flatMap((notice) => [...prose(notice.key, notice), " "]);

export function showNotices(lesson, names) {
  const isReady = lesson.classCount === 2;
  const found = [
    ...lesson.notices,
    isStretched(lesson.bounds) && { key: "stretched" },
    ...(isReady
      ? runNotices(lesson, names)
      : [state.view !== "draw" && { key: `classes_${lesson.classCount}` }]),
  ];
  const notices = state.view === "story" ? [] : found.filter(Boolean);
  // Under the drawing, a notice that comes and goes cannot move the picture beneath the pointer.
  const home = byId(state.view === "draw" ? "draw-notices" : "top-notices");
  if (byId("notice-bar").parentNode !== home) home.append(byId("notice-bar"));
  fill(
    "notices",
    sentences(notices.map((notice) => ({ ...notice, key: `notice.${notice.key}`, sampled: lesson.sampled }))),
  );
  byId("notice-bar").hidden = !notices.length;
  byId("offer-scale").hidden = !notices.some((notice) => notice.key === "unscaled");
  byId("offer-draw").hidden = isReady || state.view === "draw";
}

/** One notice, several, or nothing. */
export const showMessage = (message) => fill("message", sentences([message].flat().filter(Boolean)));
