// What a reader must know about the data in view, and the answer to the reader's last action.
import { largest } from "./decimals.js";
import { byId, fill } from "./dom.js";
import { cornersOf, isStretched, middleOf, spansOf } from "./framing.js";
import { conflictIn } from "./reasons.js";
import { reasonOf, runOf } from "./runs.js";
import { flatScore } from "./scores.js";
import { isKernelPractice, state } from "./state.js";
import { number, prose } from "./words.js";

const isNearUnitScale = (bounds) =>
  spansOf(bounds).every(
    (span, axis) => span > 0.5 && span < 20 && Math.abs(middleOf(bounds)[axis]) < span / 2,
  );

/** Returns a notice if the perceptron's line spends most of the run out of sight. */
function outOfSightNotice(lesson) {
  const { bounds, points } = lesson;
  const sideOf = (weights) => (corner) => flatScore(weights, ...corner) > 0;
  const lines = runOf(lesson, "line").weights.slice(1);
  const outside = lines.filter(
    (weights) => new Set(cornersOf(bounds).map(sideOf(weights))).size === 1,
  ).length;
  const facts = { outside, updates: lines.length, peak: number(largest(points.flat()), 6) };
  return lines.length > 4 && 2 * outside > lines.length && { key: "unscaled", ...facts };
}

/** Returns whether a boundary exists that this run has not reached, and that scaling could bring nearer. */
function isSlowedByScale(lesson, run) {
  if (run.widest || run.name === "hand") return false;
  const reason = reasonOf(lesson, run)?.key;
  return reason === "slow" || reason === "epochs" || (reason === "memorise" && isStretched(lesson.bounds));
}

/** Returns the notice that offers scaled values, if the runs in view suffer from values far from ±1. */
function scaleNotice(lesson, runs) {
  if (isKernelPractice() || isNearUnitScale(lesson.bounds)) return null;
  if (runs.some((run) => ["line", "lift", "linear"].includes(run.name))) {
    lesson.outOfSight ??= outOfSightNotice(lesson);
    if (lesson.outOfSight) return lesson.outOfSight;
  }
  return runs.some((run) => isSlowedByScale(lesson, run)) && { key: "unscaled_slow" };
}

function runNotices(lesson, names, kernelNames) {
  const runs = names.map((name) => runOf(lesson, name));
  const cut = runs.find((run) => run.outcome === "cut");
  const [first, second] = (lesson.conflict ??= conflictIn(lesson) ?? []).map((row) => lesson.numbers[row]);
  return [
    first && { key: "conflict", first, second },
    cut && { key: "cut", count: cut.rows.length },
    kernelNames.some((name) => lesson.kernels[name].overflowed) && { key: "overflow" },
    scaleNotice(lesson, runs),
  ];
}

const sentences = (notices) => notices.flatMap((notice) => [...prose(notice.key, notice), " "]);

export function showNotices(lesson, names, kernelNames) {
  const isReady = lesson.classCount === 2;
  const found = [
    ...lesson.notices,
    isStretched(lesson.bounds) && { key: "stretched" },
    ...(isReady
      ? runNotices(lesson, names, kernelNames)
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
  byId("offer-scale").hidden = !notices.some((notice) => notice.key.startsWith("unscaled"));
  byId("offer-draw").hidden = isReady || state.view === "draw";
}

/** Takes one notice, several, or nothing. A link that was shown goes with its message. */
export function showMessage(message) {
  fill("message", sentences([message].flat().filter(Boolean)));
  byId("link").hidden = true;
}
