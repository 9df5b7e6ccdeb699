// The changes that a reader can make to an exercise. Each can be undone.
import { clamp, rounded, snapped } from "./decimals.js";
import { byId } from "./dom.js";
import { MOST_POINTS, writeNames, writeNumbers, writePoints } from "./encoding.js";
import { boundsOf, gridSteps, holds, scalingOf } from "./framing.js";
import { currentLesson } from "./lesson.js";
import { pause } from "./player.js";
import { openingStep, show } from "./screen.js";
import { exercise, state, UNCHANGED } from "./state.js";
import { number } from "./words.js";

const MOST_UNDOS = 200;
const earlierExercises = [];

export function remember() {
  if (earlierExercises.push(exercise()) > MOST_UNDOS) earlierExercises.shift();
}

function restart(changes, options) {
  pause();
  byId("link").hidden = true;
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

export const restore = () => edit({ ...UNCHANGED, point: 0 }, { push: true });

/** Coming back to some data brings back what the reader had made of it. */
export function chooseData(data) {
  const left = earlierExercises.findLast((earlier) => earlier.data === data);
  edit({ ...UNCHANGED, data, ...left, point: 0 }, { push: true });
}

function editPoints(points, signs, point, options) {
  const { bounds, reframed } = currentLesson();
  const fits = points.every((place) => holds(bounds, place));
  const frame = fits && !reframed ? "" : writeNumbers(fits ? bounds : boundsOf(points));
  edit({ points: writePoints({ points, signs }), frame, point }, options);
}

/** The nearest place on the grid that is inside the picture. */
export function onGrid(place) {
  const { bounds } = currentLesson();
  return gridSteps(currentLesson()).map((step, axis) =>
    snapped(clamp(place[axis], bounds[2 * axis] + 0.51 * step, bounds[2 * axis + 1] - 0.51 * step), step),
  );
}

export function addPoint(place, sign) {
  const { points, signs } = currentLesson();
  if (points.length < MOST_POINTS) editPoints([...points, place], [...signs, sign], points.length + 1);
  else show({}, { message: { key: "message.too_many", most: MOST_POINTS } });
}

export function movePoint(row, place, options) {
  const { points, signs } = currentLesson();
  if (String(place) !== String(points[row])) editPoints(points.with(row, place), signs, row + 1, options);
}

export function relabelPoint(row) {
  const { points, signs } = currentLesson();
  editPoints(points, signs.with(row, -signs[row]), row + 1);
}

export function deletePoint(row) {
  const { points, signs } = currentLesson();
  editPoints(points.toSpliced(row, 1), signs.toSpliced(row, 1), 0);
}

export const startBlank = () => edit({ ...UNCHANGED, data: "blank", tool: "positive" }, { push: true });

/** Puts other points in place of these, in a picture of their own. */
export function replacePoints(table, changes, message) {
  const frame = writeNumbers(boundsOf(table.points));
  const drawing = {
    points: writePoints(table),
    names: writeNames(table),
    frame,
    line: "",
    gamma: "",
    point: 0,
  };
  edit({ ...changes, ...drawing }, { push: true, message });
}

export function scalePoints() {
  const lesson = currentLesson();
  if (!lesson.points.length) return;
  const scaling = scalingOf(lesson.points);
  const scaled = (value, axis) => {
    const { centre, unit } = scaling[axis];
    return Number(rounded((value - centre) / unit, 12).toFixed(10));
  };
  const features = scaling.map(({ centre, unit }, axis) => {
    const name = lesson.features[axis];
    const moved = centre ? `(${name} ${centre > 0 ? "−" : "+"} ${number(Math.abs(centre))})` : name;
    return unit === 1 ? moved : `${moved} / ${number(unit)}`;
  });
  const points = lesson.points.map((point) => point.map(scaled));
  replacePoints({ ...lesson, points, features }, {}, { key: "message.scaled" });
}
