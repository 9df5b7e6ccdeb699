// The last chapter's example: a fever is a threshold on temperature, and height says nothing about it.
import { learnLift, PIECES, throughCurves, WHOLE_LENGTH } from "./learned-lift.js";
import { COLOURS, mark, penFor, strokePaths, write } from "./pen.js";
import { say } from "./words.js";

const FEVER_COLUMNS = [
  { name: "learned.temperature", ticks: [36, 37, 38, 39, 40], from: 35.4, to: 40.2 },
  { name: "learned.height", ticks: [150, 170, 190], from: 145, to: 195 },
];
const shareOf = ({ from, to }, value) => (value - from) / (to - from);

let fever = null;

/** Eighty made-up people, spread evenly by two irrational strides, with the lift learned from them. */
export function feverExample() {
  if (fever) return fever;
  const points = Array.from({ length: 80 }, (_, i) =>
    [0.7548777, 0.5698403].map((stride) => (0.5 + stride * i) % 1),
  );
  const signs = points.map(([share]) => (share >= shareOf(FEVER_COLUMNS[0], 38) ? 1 : -1));
  return (fever = { points, signs, ...learnLift(points, signs) });
}

/** Frames and titles a panel. Returns the way from shares of its sides to pixels. */
function drawPanel(pen, [left, top, width, height], title) {
  pen.strokeStyle = COLOURS.rule;
  pen.lineWidth = 1;
  pen.strokeRect(left, top, width, height);
  write(pen, title, [left + width / 2, top - 11], {
    colour: COLOURS.ink,
    font: "bold 12px",
    fit: width + 10,
  });
  return ([x, y]) => [left + width * (0.04 + 0.92 * x), top + height * (0.96 - 0.92 * y)];
}

function drawCurves(pen, box, axis, { before, after }) {
  const column = FEVER_COLUMNS[axis];
  const place = drawPanel(pen, box, say(column.name));
  const knots = Array.from({ length: PIECES + 1 }, (_, i) => i / PIECES);
  const path = ({ curves }) =>
    knots.map((x) => place([x, throughCurves(curves, [x, x])[axis] / WHOLE_LENGTH]));
  strokePaths(pen, [path(before)], COLOURS.faint, 2, [6, 5]);
  strokePaths(pen, [path(after)], COLOURS.accent, 3);
  for (const tick of column.ticks)
    write(pen, String(tick), [place([shareOf(column, tick), 0])[0], box[1] + box[3] + 11]);
}

function drawLifted(pen, box, when, example) {
  const { curves } = example[when];
  const place = drawPanel(pen, box, say(`learned.${when}`));
  const margins = throughCurves(curves, [1, 1]).map((length) => (WHOLE_LENGTH - length) / 2);
  example.points.forEach((point, row) => {
    const shares = throughCurves(curves, point).map((value, axis) => (value + margins[axis]) / WHOLE_LENGTH);
    mark(pen, place(shares), example.signs[row], box[2] / 60);
  });
}

export function drawLearnedLift(canvas) {
  const { pen, width } = penFor(canvas, say("learned.description"));
  const side = width / 2 - 10;
  const left = (column) => 2 + column * (side + 16);
  for (const axis of [0, 1]) drawCurves(pen, [left(axis), 24, side, width - side - 80], axis, feverExample());
  ["before", "after"].forEach((when, i) =>
    drawLifted(pen, [left(i), width - side - 2, side, side], when, feverExample()),
  );
}
