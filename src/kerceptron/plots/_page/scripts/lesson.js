// A lesson is a set of points with the settings of its runs: one that Python wrote, with the reader's changes.
import { rounded } from "./decimals.js";
import {
  readFrame,
  readGammas,
  readNames,
  readNumbers,
  readPoints,
  readRows,
  writeNames,
  writeNumbers,
  writePoints,
  writeRows,
} from "./encoding.js";
import { boundsOf, cornersOf, holds, kernelsFor, middleOf, shiftFor } from "./framing.js";
import { columnForHand, kernelsForHand, rowsForHand } from "./hand-sized.js";
import { record } from "./record.js";
import { kernelOf } from "./scores.js";
import { changesIn, exercise, isKernelPractice, KERNEL_NAMES, UNCHANGED } from "./state.js";
import { scaledName } from "./words.js";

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
  kernels.chi2.shift ??= shiftFor(points, bounds);
  if (overflows(kernels.poly, bounds)) {
    Object.assign(kernels.poly, { gamma: kernelsFor(bounds).poly.gamma, overflowed: true });
  }
  return kernels;
}

/** Returns the settings for a picture, with the γs that came in a link, if any. */
function suitedKernels(bounds, gammas) {
  const kernels = kernelsFor(bounds);
  gammas?.forEach((gamma, i) => (kernels[KERNEL_NAMES[i + 1]].gamma = gamma));
  return kernels;
}

function rowNumbers({ signs }, base, rows) {
  const given = readRows(rows);
  if (given?.length === signs.length) return given;
  return String(signs) === String(base.signs) ? base.numbers : signs.map((_, row) => row + 1);
}

/** Returns the notices on the rows that a pasted table, or the page that made a link, left out. */
function omissions({ points }, { omitted, total }) {
  const notices = [];
  if (total) notices.push({ key: "sampled", total, count: points.length + (omitted || 0) });
  if (omitted) notices.push({ key: "incomplete", count: omitted });
  return notices;
}

export function lessonOf(changes, base = record.lessons[changes.data]) {
  const { start, rate, tie, epochs, line, frame, suited, rows, names, points } = { ...UNCHANGED, ...changes };
  const lesson = { ...base, ...readPoints(points), ...readNames(names), runs: {} };
  // The picture stays still while points are drawn, unless one lies outside it.
  const wanted = readFrame(frame) ?? boundsOf(base.points);
  const fits = lesson.points.every((point) => holds(wanted, point));
  const bounds = fits ? wanted : boundsOf(lesson.points);
  const reframed = Boolean(frame) || !fits;
  const kernels = (!reframed && base.kernels) || suitedKernels(bounds, readGammas(suited));
  const notices = [...base.notices, ...omissions(lesson, changes)];
  const overrides = { ...base.given };
  if (names) delete overrides.gamma; // Points with new names have new units, which the lesson's γ was not chosen for.
  Object.assign(overrides, changesIn(changes));
  return {
    ...lesson,
    overrides,
    bounds,
    reframed,
    notices,
    numbers: rowNumbers(lesson, base, rows),
    kernels: chooseKernels(kernels, overrides, lesson.points, bounds),
    start: readNumbers(start, 3) ?? base.start,
    rate: rate || base.rate,
    tie: tie || base.tie,
    epochs: epochs || base.epochs,
    line: readNumbers(line, 3) ?? [0, 1, rounded(-middleOf(bounds)[1], 4) + 0],
    sampled: notices.some((notice) => notice.key === "sampled"),
    classCount: new Set(lesson.signs).size,
  };
}

/** Returns the lesson of the kernel exercises: a few of the points, in small numbers. The drawing stays as it is. */
function lessonForHand(lesson) {
  const rows = rowsForHand(lesson);
  const columns = [0, 1].map((axis) => columnForHand(rows.map((row) => lesson.points[row][axis])));
  const points = rows.map((_, i) => columns.map(({ values }) => values[i]));
  const features = columns.map((column, axis) => scaledName(lesson.features[axis], column));
  const numbers = rows.map((row) => lesson.numbers[row]);
  const isRounded = columns.some((column) => column.isChanged);
  const isPart = rows.length < lesson.points.length;
  const bounds = isRounded || isPart ? boundsOf(points) : lesson.bounds;
  const overrides = { ...lesson.overrides };
  if (columns.some(({ unit }) => unit !== 1)) overrides.gamma = changesIn(exercise()).gamma; // The page's own was for other units.
  const notices = [
    isPart && { key: "hand_rows", rows: numbers.join(", "), count: lesson.points.length },
    isRounded && { key: "hand_rounded", first: features[0], second: features[1] },
  ].filter(Boolean);
  return {
    ...lesson,
    points,
    signs: rows.map((row) => lesson.signs[row]),
    features,
    numbers,
    bounds,
    kernels: chooseKernels(kernelsForHand(points), overrides, points, bounds),
    notices: [...lesson.notices, ...notices],
    isReduced: notices.length > 0,
    runs: {},
    conflict: undefined,
  };
}

let latest = {};

/** Returns the same object for as long as the exercise is the same, so that its runs are computed once. */
export function wholeLesson() {
  const key = JSON.stringify(exercise());
  if (latest.key !== key) latest = { ...lessonOf(exercise()), key };
  return latest;
}

/** Returns the lesson in view. */
export function currentLesson() {
  const lesson = wholeLesson();
  return isKernelPractice() && lesson.classCount === 2 ? (lesson.forHand ??= lessonForHand(lesson)) : lesson;
}

/** Returns the fields that give other points this lesson's settings: the reader's, and those it came with. */
export function settingFields({ overrides, start, rate, tie }) {
  const { blank } = record.lessons;
  const fields = { ...UNCHANGED, ...overrides };
  if (String(start) !== String(blank.start)) fields.start = writeNumbers(start);
  if (rate !== blank.rate) fields.rate = rate;
  if (tie !== blank.tie) fields.tie = tie;
  return fields;
}

/** Returns the exercise in fields that mean the same in any copy of the page, whatever that was made from. */
export function portableExercise() {
  const [lesson, now] = [wholeLesson(), exercise()];
  // Only the first lesson differs between pages.
  if (now.data !== Object.keys(record.lessons)[0]) return now;
  if (now.data !== "own") return { ...settingFields(lesson), data: now.data };
  const notice = (key) => lesson.notices.find((each) => each.key === key);
  return {
    ...settingFields(lesson),
    data: "blank",
    frame: writeNumbers(lesson.bounds),
    suited: writeNumbers(KERNEL_NAMES.slice(1).map((name) => lesson.kernels[name].suitedGamma)),
    rows: writeRows(lesson.numbers),
    omitted: notice("incomplete")?.count ?? "",
    total: notice("sampled")?.total ?? "",
    names: writeNames(lesson),
    points: writePoints(lesson),
  };
}
