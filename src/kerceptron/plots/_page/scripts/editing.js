// The changes that a reader can make to an exercise. Each can be undone.
import { clamp, snapped } from "./decimals.js";
import { MOST_POINTS, writeNames, writeNumbers, writePoints, writeRows } from "./encoding.js";
import { boundsOf, gridSteps, holds, scaledPoints } from "./framing.js";
import { currentLesson, settingFields } from "./lesson.js";
import { pause } from "./player.js";
import { record } from "./record.js";
import { openingStep, show } from "./screen.js";
import { exercise, GAMMA_FIELDS, original, state, UNCHANGED } from "./state.js";
import { scaledName } from "./words.js";

const MOST_UNDOS = 200;
const earlierExercises = [];

export function remember() {
  if (earlierExercises.push(exercise()) > MOST_UNDOS) earlierExercises.shift();
}

function restart(changes, options) {
  pause();
  show({ step: openingStep(state.view), ...changes }, options);
}

/** With `streaming`, the change continues one that is already remembered, as in a drag. */
export function edit(changes, options = {}) {
  if (!options.streaming) remember();
  restart(changes, options);
}

export function undo() {
  const now = JSON.stringify(exercise());
  while (JSON.stringify(earlierExercises.at(-1)) === now) earlierExercises.pop();
  if (earlierExercises.length) restart(earlierExercises.pop());
  else show({}, { message: { key: "message.no_undo" } });
}

export const restore = () => edit({ ...original(), point: 0 }, { push: true });

/** Coming back to some data brings back what the reader had made of it. */
export function chooseData(data, changes = {}, message = null) {
  const left = [...earlierExercises, exercise()].findLast((earlier) => earlier.data === data);
  edit({ ...UNCHANGED, data, ...left, point: 0, ...changes }, { push: true, message });
}

/** `changes` holds new `points`, `signs` or `numbers`, and `point` is the one that is chosen afterwards. */
function editPoints(changes, point, options) {
  const table = { ...currentLesson(), ...changes };
  const { bounds, reframed, points, numbers } = table;
  const fits = points.every((place) => holds(bounds, place));
  const framing = fits
    ? { frame: reframed ? writeNumbers(bounds) : "" }
    : { frame: writeNumbers(boundsOf(points)), suited: "" };
  edit({ points: writePoints(table), rows: writeRows(numbers), ...framing, point }, options);
}

/** The nearest place on the grid that is inside the picture. */
export function onGrid(place) {
  const { bounds } = currentLesson();
  return gridSteps(currentLesson()).map((step, axis) =>
    snapped(clamp(place[axis], bounds[2 * axis] + 0.51 * step, bounds[2 * axis + 1] - 0.51 * step), step),
  );
}

export function addPoint(place, sign) {
  const { points, signs, numbers } = currentLesson();
  if (points.length < MOST_POINTS)
    editPoints(
      {
        points: [...points, place],
        signs: [...signs, sign],
        numbers: [...numbers, (numbers.at(-1) ?? 0) + 1],
      },
      points.length + 1,
    );
  else show({}, { message: { key: "message.too_many", most: MOST_POINTS } });
}

export function movePoint(row, place, options) {
  const { points } = currentLesson();
  if (String(place) !== String(points[row]))
    editPoints({ points: points.with(row, place) }, row + 1, options);
}

/** A typed value may have any size, so the frame fits the points anew. Under the pointer it must stay still. */
export function typePoint(row, place, options) {
  const { points, signs } = currentLesson();
  const moved = points.with(row, place);
  const ownFrame = boundsOf(record.lessons[state.data].points);
  const fitsOwnFrame = !state.names && moved.every((point) => holds(ownFrame, point));
  const frame = fitsOwnFrame ? "" : writeNumbers(boundsOf(moved));
  edit({ points: writePoints({ points: moved, signs }), frame, suited: "" }, options);
}

export function relabelPoint(row) {
  const { signs } = currentLesson();
  editPoints({ signs: signs.with(row, -signs[row]) }, row + 1);
}

export function deletePoint(row) {
  const { points, signs, numbers } = currentLesson();
  // Numbers that only count go on counting. Those with gaps refer to a table, and stay with their rows.
  const kept = writeRows(numbers) ? numbers.toSpliced(row, 1) : numbers.slice(0, -1);
  editPoints({ points: points.toSpliced(row, 1), signs: signs.toSpliced(row, 1), numbers: kept }, 0);
}

export const startBlank = () => edit({ ...UNCHANGED, data: "blank", tool: "positive" }, { push: true });

/** Puts other points in place of these, in a picture of their own. */
function replacePoints(table, changes, message) {
  const frame = writeNumbers(boundsOf(table.points));
  const drawing = {
    points: writePoints(table),
    names: writeNames(table),
    rows: writeRows(table.numbers),
    suited: "",
    frame,
    line: "",
    point: 0,
  };
  edit({ ...changes, ...drawing }, { push: true, message });
}

/** Pasted rows replace the points, and keep the settings: those typed here and those that the lesson came with. */
export function pastePoints(table, message) {
  const source = { data: "blank", omitted: table.omitted || "", total: "" };
  replacePoints(table, { ...settingFields(currentLesson()), ...source }, message);
}

export function scalePoints() {
  const lesson = currentLesson();
  if (!lesson.points.length) return;
  const { points, scaling } = scaledPoints(lesson.points);
  const features = scaling.map((column, axis) => scaledName(lesson.features[axis], column));
  const messages = [{ key: "message.scaled" }];
  if (GAMMA_FIELDS.some((name) => name in lesson.overrides)) messages.push({ key: "message.scaled_gamma" });
  const suitedGammas = Object.fromEntries(GAMMA_FIELDS.map((name) => [name, ""]));
  replacePoints({ ...lesson, points, features }, suitedGammas, messages);
}
