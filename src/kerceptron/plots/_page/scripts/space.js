// The lifted points in 3D, with the learner's plane cut to the box that holds them.
import { COLOURS, mark, markSize, penFor, ring, strokePaths, trace, write } from "./pen.js";
import { circleOf, flatScore, lifted } from "./scores.js";
import { say } from "./words.js";

const CORNERS = [0, 1, 2, 3, 4, 5, 6, 7];
const BOX_EDGES = CORNERS.flatMap((from) =>
  [1, 2, 4].filter((bit) => !(from & bit)).map((bit) => [from, from | bit]),
);

function boxOf({ bounds, points }) {
  const heights = points.map((point) => lifted(point)[2]);
  const [low, high] = [Math.min(...heights), Math.max(...heights)];
  const pad = 0.12 * (high - low || high || 1);
  return [bounds.slice(0, 2), bounds.slice(2), [Math.max(0, low - pad), high + pad]];
}

/** Gives a point's place on the screen, then its distance from the reader. */
function cameraFor(box, turn, tilt, width, height) {
  const [spin, lean] = [turn, tilt].map((degrees) => (degrees * Math.PI) / 180);
  const scale = Math.min(width, height) * 0.3;
  return (point) => {
    const [x, y, z] = point.map(
      (value, axis) => (2 * (value - box[axis][0])) / (box[axis][1] - box[axis][0]) - 1,
    );
    const away = x * Math.sin(spin) + y * Math.cos(spin);
    return [
      width / 2 + scale * (x * Math.cos(spin) - y * Math.sin(spin)),
      height / 2 - scale * (z * Math.cos(lean) + away * Math.sin(lean)),
      away * Math.cos(lean) - z * Math.sin(lean),
    ];
  };
}

const planeScore = (weights, point) =>
  point.reduce((sum, value, axis) => sum + value * weights[axis], weights[3]);

function planeOutline(weights, corners, camera) {
  const cuts = BOX_EDGES.flatMap((edge) => {
    const [from, to] = edge.map((corner) => corners[corner]);
    const [a, b] = [planeScore(weights, from), planeScore(weights, to)];
    return a > 0 === b > 0
      ? []
      : [camera(from.map((value, axis) => value + (a / (a - b)) * (to[axis] - value)))];
  });
  const mean = (axis) => cuts.reduce((sum, cut) => sum + cut[axis], 0) / cuts.length;
  const angle = (cut) => Math.atan2(cut[1] - mean(1), cut[0] - mean(0));
  return cuts.toSorted((a, b) => angle(a) - angle(b));
}

/** The pieces, inside the box, of a curve that lies on the bowl. */
function onBowl(curve, box, camera) {
  const pieces = [[]];
  for (let i = 0; i <= 90; i++) {
    const point = lifted(curve(i / 90));
    if (point.every((value, axis) => value >= box[axis][0] && value <= box[axis][1]))
      pieces.at(-1).push(camera(point));
    else if (pieces.at(-1).length) pieces.push([]);
  }
  return pieces;
}

const around =
  ([x, y], radius) =>
  (share) => [x + radius * Math.cos(2 * Math.PI * share), y + radius * Math.sin(2 * Math.PI * share)];

function drawBowl(pen, box, camera) {
  const rim = Math.sqrt(box[2][1]) * 0.9999;
  const hoops = [1, 2, 3, 4, 5].map((i) => around([0, 0], (rim * i) / 5));
  const ribs = Array.from({ length: 12 }, (_, i) => (share) => around([0, 0], rim * share)(i / 12));
  strokePaths(
    pen,
    [...hoops, ...ribs].flatMap((curve) => onBowl(curve, box, camera)),
    `${COLOURS.ink}24`,
  );
}

function drawBox(pen, lesson, corners, camera, width) {
  const places = corners.map(camera);
  trace(pen, [[0, 1, 3, 2].map((corner) => places[corner])]);
  pen.fillStyle = `${COLOURS.ink}0a`;
  pen.fill();
  strokePaths(
    pen,
    BOX_EDGES.map((edge) => edge.map((corner) => places[corner])),
    COLOURS.rule,
  );
  const middle = (a, b) => [0, 1].map((axis) => (places[a][axis] + places[b][axis]) / 2);
  const style = { colour: COLOURS.ink, font: "13px", fit: width / 3 };
  [
    [middle(0, 1), middle(2, 3)],
    [middle(0, 2), middle(1, 3)],
  ].forEach(([one, other], axis) => {
    const [x, y] = one[1] > other[1] ? one : other;
    write(pen, lesson.features[axis], [x, y + 16], style);
  });
  const [x, y] = places.slice(4).reduce((leftmost, place) => (place[0] < leftmost[0] ? place : leftmost));
  write(pen, "↑ x₁² + x₂²", [x - 4, y - 14], { ...style, align: "left" });
}

export function drawSpace(canvas, { lesson, run, done, missed }, turn, tilt) {
  const { pen, width, height } = penFor(canvas, say("space.description"));
  const box = boxOf(lesson);
  const camera = cameraFor(box, turn, tilt, width, height);
  const corners = CORNERS.map((corner) => box.map((range, axis) => range[(corner >> axis) & 1]));
  const weights = run.weights[done];
  drawBox(pen, lesson, corners, camera, width);
  drawBowl(pen, box, camera);

  // The plane is glass: paint the points behind it, then the plane, then the points in front.
  const approach = box.reduce((sum, [low, high], axis) => {
    const nearer = camera(corners[0])[2] - camera(corners[1 << axis])[2];
    return sum + nearer * weights[axis] * (high - low);
  }, 0);
  const size = markSize(lesson.points.length);
  const marks = lesson.points
    .map((point, row) => ({
      row,
      place: camera(lifted(point)),
      near: flatScore(weights, ...point) * approach > 0,
    }))
    .sort((a, b) => b.place[2] - a.place[2]);
  const drawSide = (side) => {
    for (const { row, place, near } of marks) {
      if (near === side) mark(pen, place, lesson.signs[row], size, size > 3 ? COLOURS.paper : null);
    }
  };
  drawSide(false);
  const outline = planeOutline(weights, corners, camera);
  if (outline.length) {
    strokePaths(pen, [[...outline, outline[0]]], COLOURS.faint, 1.2);
    pen.fillStyle = `${COLOURS.glass}66`;
    pen.fill();
  }
  const circle = circleOf(weights);
  if (circle?.squaredRadius > 0) {
    strokePaths(
      pen,
      onBowl(around(circle.centre, Math.sqrt(circle.squaredRadius)), box, camera),
      COLOURS.ink,
      2.4,
    );
  }
  drawSide(true);
  if (missed !== null) ring(pen, camera(lifted(lesson.points[missed])), 13, COLOURS.accent, 3);
}
