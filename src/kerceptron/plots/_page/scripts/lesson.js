// A lesson is a set of points with the settings of its runs: one that Python wrote, with the reader's changes.
import { rounded } from "./decimals.js";
import { readFrame, readNames, readNumbers, readPoints } from "./encoding.js";
import { boundsOf, cornersOf, holds, kernelsFor, middleOf, shiftFor } from "./framing.js";
import { record } from "./record.js";
import { kernelOf } from "./scores.js";
import { changesIn, exercise, UNCHANGED } from "./state.js";

function overflows(settings, bounds) {
  const kernel = kernelOf(settings);
  return cornersOf(bounds).some((corner) => Math.abs(kernel(...corner, ...corner)) > 1e290);
}

/** Returns each kernel's settings: those that were chosen, and otherwise those that suit the points. */
function chooseKernels(suited, overrides, points, bounds) {
  const kernels = {};
  for (const [name, settings] of Object.entries(suited)) {
    kernels[name] = { name, suitedGamma: settings.gamma };
    for (const [setting, value] of Object.entries(settings)) {
      kernels[name][setting] = overrides[`${setting}_${name}`] ?? overrides[setting] ?? value;
    }
  }
  kernels.chi2.shift = shiftFor(points, bounds);
  if (overflows(kernels.poly, bounds)) {
    Object.assign(kernels.poly, { gamma: kernelsFor(bounds).poly.gamma, overflowed: true });
  }
  return kernels;
}

export function lessonOf(changes, base = record.lessons[changes.data]) {
  const { start, rate, tie, epochs, line, frame, names, points } = { ...UNCHANGED, ...changes };
  const lesson = { ...base, ...readPoints(points), ...readNames(names), runs: {} };
  // The picture stays still while points are drawn, unless one lies outside it.
  const wanted = readFrame(frame) ?? boundsOf(base.points);
  const fits = lesson.points.every((point) => holds(wanted, point));
  const bounds = fits ? wanted : boundsOf(lesson.points);
  const reframed = Boolean(frame) || !fits;
  const suited = (!reframed && base.kernels) || kernelsFor(bounds);
  const overrides = { ...base.given };
  if (names) delete overrides.gamma; // Points with new names have new units, which the lesson's γ was not chosen for.
  Object.assign(overrides, changesIn(changes));
  return {
    ...lesson,
    overrides,
    bounds,
    reframed,
    numbers:
      String(lesson.signs) === String(base.signs) ? base.numbers : lesson.signs.map((_, row) => row + 1),
    kernels: chooseKernels(suited, overrides, lesson.points, bounds),
    start: readNumbers(start, 3) ?? base.start,
    rate: rate || base.rate,
    tie: tie || base.tie,
    epochs: epochs || base.epochs,
    line: readNumbers(line, 3) ?? [0, 1, rounded(-middleOf(bounds)[1], 4) + 0],
    sampled: base.notices.some((notice) => notice.key === "sampled"),
    classCount: new Set(lesson.signs).size,
  };
}

let latest = {};

/** Returns the same object for as long as the exercise is the same, so that its runs are computed once. */
export function currentLesson() {
  const key = JSON.stringify(exercise());
  if (latest.key !== key) latest = { ...lessonOf(exercise()), key };
  return latest;
}
