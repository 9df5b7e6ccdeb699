// The pointer and the keys on the drawing, and the buttons beside it.
import { frameOf, nearestPoint } from "./axes.js";
import { dot, rounded, roundStep, snapped } from "./decimals.js";
import { byId, followPointer, onClick } from "./dom.js";
import { grip } from "./draw-view.js";
import {
  addPoint,
  deletePoint,
  edit,
  movePoint,
  onGrid,
  relabelPoint,
  remember,
  scalePoints,
  startBlank,
  undo,
} from "./editing.js";
import { writeNumbers } from "./encoding.js";
import { gridSteps, isStretched, middleOf, spansOf } from "./framing.js";
import { currentLesson } from "./lesson.js";
import { show } from "./screen.js";
import { END, state } from "./state.js";

const SIGN_OF_TOOL = { positive: 1, negative: -1 };
const SIGN_OF_KEY = { "+": 1, "=": 1, "-": -1 };
const ARROWS = { ArrowLeft: [-1, 0], ArrowRight: [1, 0], ArrowUp: [0, 1], ArrowDown: [0, -1] };

/** Sets the hand-placed line through a place. Its numbers are rounded first, so those shown are the model. */
function placeLine(normal, place, options) {
  const { bounds } = currentLesson();
  const length = Math.hypot(...normal);
  if (!length) return;
  const w = normal.map((part) =>
    isStretched(bounds) ? rounded(part / length, 3) : snapped(part / length, 0.01),
  );
  const step = roundStep(dot(w.map(Math.abs), spansOf(bounds)) / 1000);
  edit({ line: writeNumbers([...w, snapped(-dot(w, place), step)]) }, options);
}

function dragLine(down, spot, frame) {
  const handle = grip.handles.findIndex(([x, y]) => Math.hypot(x - spot[0], y - spot[1]) < 24);
  const w = currentLesson().line.slice(0, 2);
  const hinge = handle >= 0 && frame.locate(grip.middle);
  const follow = (to) => {
    const [x, y] = frame.locate(to);
    if (hinge) {
      const way = handle ? 1 : -1;
      placeLine([way * (hinge[1] - y), way * (x - hinge[0])], hinge, { streaming: true });
    } else placeLine(w.some(Boolean) ? w : [0, 1], [x, y], { streaming: true });
  };
  remember();
  if (!hinge) follow(spot);
  followPointer(down, follow);
}

function onPress(down) {
  if (down.button !== 0 || !down.isPrimary) return;
  const lesson = currentLesson();
  const frame = frameOf(lesson, down.target.clientWidth);
  const spot = [down.offsetX, down.offsetY];
  if (state.tool === "line") return dragLine(down, spot, frame);
  if (!lesson.points.length && state.tool === "move") show({ tool: "positive" });
  const sign = SIGN_OF_TOOL[state.tool];
  const row = nearestPoint(lesson, frame, spot, sign ? 6 : 24);
  if (state.tool === "delete") {
    if (row !== null) deletePoint(row);
    return;
  }
  if (row !== null) {
    remember();
    show({ point: row + 1 });
  } else if (sign) addPoint(onGrid(frame.locate(spot)), sign);
  else show({ point: 0 });
  let isDragging = false; // A click that trembles must not pull its point onto the grid.
  followPointer(down, (to) => {
    isDragging ||= Math.hypot(to[0] - spot[0], to[1] - spot[1]) > 3;
    if (isDragging && state.point) movePoint(state.point - 1, onGrid(frame.locate(to)), { streaming: true });
  });
}

/** Left and Right turn the line about its middle, and Up and Down slide it along w. */
function nudgeLine([turn, slide], options) {
  const lesson = currentLesson();
  const spans = spansOf(lesson.bounds);
  const angle = Math.atan2(lesson.line[1] * spans[1], lesson.line[0] * spans[0]) - (turn * Math.PI) / 60;
  const way = [Math.cos(angle), Math.sin(angle)];
  const middle = grip.middle
    ? frameOf(lesson, byId("draw-plane").clientWidth).locate(grip.middle)
    : middleOf(lesson.bounds);
  placeLine(
    way.map((part, axis) => part / spans[axis]),
    middle.map((value, axis) => value + (slide * way[axis] * spans[axis]) / 50),
    options,
  );
}

function onDrawingKey(event) {
  if (event.altKey || event.ctrlKey || event.metaKey) return;
  const lesson = currentLesson();
  const [row, count, options] = [state.point - 1, lesson.points.length, { streaming: event.repeat }];
  const way = ARROWS[event.key]?.map((part) => part * (event.shiftKey ? 5 : 1));
  if (way && state.tool === "line") nudgeLine(way, options);
  else if (way && row >= 0) {
    const place = gridSteps(lesson).map((step, axis) => lesson.points[row][axis] + way[axis] * step);
    const axis = way[0] ? 0 : 1; // The other value stays as it is, on the grid or not.
    movePoint(row, lesson.points[row].with(axis, onGrid(place)[axis]), options);
  } else if (event.key in SIGN_OF_KEY) addPoint(onGrid(middleOf(lesson.bounds)), SIGN_OF_KEY[event.key]);
  else if (["Delete", "Backspace"].includes(event.key) && row >= 0) deletePoint(row);
  else if (event.key === "PageUp") show({ point: row > 0 ? row : count });
  else if (event.key === "PageDown" || way) show({ point: row + 1 < count ? row + 2 : 1 });
  else return;
  event.preventDefault();
  event.stopPropagation();
}

export function listenToDrawing() {
  byId("draw-plane").addEventListener("pointerdown", onPress);
  byId("draw-plane").addEventListener("keydown", onDrawingKey);
  onClick({
    undo,
    clear: startBlank,
    scale: scalePoints,
    relabel: () => relabelPoint(state.point - 1),
    remove: () => deletePoint(state.point - 1),
    flip: () => edit({ line: writeNumbers(currentLesson().line.map((weight) => -weight)) }),
    adopt: () => edit({ start: writeNumbers(currentLesson().line), tool: "move", model: "line", step: END }),
  });
}
