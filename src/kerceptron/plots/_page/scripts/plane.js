// The 2D picture of one moment: the score as a field, the boundary before and after, and the points.
import { drawAxes, frameOf } from "./axes.js";
import { largest } from "./decimals.js";
import { contourOf, fieldOf, GRID, weightsOf } from "./field.js";
import {
  arrow,
  blankPen,
  COLOURS,
  mark,
  markSize,
  paintValues,
  penFor,
  ring,
  strokePaths,
  write,
} from "./pen.js";
import { supportOf } from "./runs.js";
import { say } from "./words.js";

function contourPaths(frame, field, level) {
  const cell = frame.side / (GRID - 1);
  return contourOf(field, level).map((ends) =>
    ends.map(([i, j]) => [frame.left + i * cell, frame.top + j * cell]),
  );
}

/** A contour comes in pieces too short for a dash pattern, so half of each piece is left out. */
const dotted = (paths) => paths.map(([from, to]) => [from, [(from[0] + to[0]) / 2, (from[1] + to[1]) / 2]]);

function endsOf(straightPaths) {
  const places = straightPaths.flat();
  const spread = (axis) => largest(places.map((place) => place[axis] - places[0][axis]));
  const axis = spread(0) > spread(1) ? 0 : 1;
  places.sort((a, b) => a[axis] - b[axis]);
  return [places[0], places.at(-1)];
}

/** Gives the place that lies `out` pixels to the +1 side of the visible line's middle, and `along` the line. */
function normalOf(lesson, weights, [from, to]) {
  const [x0, x1, y0, y1] = lesson.bounds;
  const middle = [(from[0] + to[0]) / 2, (from[1] + to[1]) / 2];
  const rise = [weights[0] * (x1 - x0), -weights[1] * (y1 - y0)];
  const [dx, dy] = rise.map((part) => part / Math.hypot(...rise));
  const at = (out, along = 0) => [middle[0] + out * dx - along * dy, middle[1] + out * dy + along * dx];
  return Object.assign(at, { reach: Math.hypot(to[0] - middle[0], to[1] - middle[1]) });
}

function drawNormal(pen, at, length) {
  strokePaths(pen, [[at(10), at(10, 10), at(0, 10)]], COLOURS.ink);
  arrow(pen, at(0), at(length), COLOURS.ink);
  write(pen, "w", at(length + 11), { colour: COLOURS.ink, font: "italic bold 16px" });
}

const backdrops = new WeakMap();

/** The axes and the points are the same at every step, so each canvas keeps them as a ready layer. */
function drawBackdrop(pen, lesson, width, dimmed) {
  const look = [width, dimmed, devicePixelRatio, COLOURS.paper].join();
  let kept = backdrops.get(pen);
  if (kept?.lesson !== lesson || kept.look !== look) {
    const layer = blankPen(new OffscreenCanvas(1, 1), width, width);
    const [frame, size] = [frameOf(lesson, width), markSize(lesson.points.length)];
    drawAxes(layer, lesson, frame);
    layer.globalAlpha = dimmed ? 0.5 : 1;
    lesson.points.forEach((point, row) => {
      mark(
        layer,
        frame.place(point),
        lesson.signs[row],
        dimmed ? 0.8 * size : size,
        size > 3 ? COLOURS.paper : null,
      );
    });
    kept = { lesson, look, image: layer.canvas.transferToImageBitmap() };
    backdrops.set(pen, kept);
  }
  pen.drawImage(kept.image, 0, 0, kept.image.width / devicePixelRatio, kept.image.height / devicePixelRatio);
}

function drawSupport(pen, frame, { lesson, run }, support) {
  const size = markSize(lesson.points.length);
  // A perceptron's marks have areas in proportion to α, on a scale that is fixed for the whole run.
  run.heaviest ??= largest([...supportOf({ run, done: run.rows.length }).values()]);
  const scale = size * Math.min(1, frame.side / 400) * Math.min(1.5, 3.2 / Math.sqrt(run.heaviest));
  for (const [row, alpha] of [...support].sort((a, b) => b[1] - a[1])) {
    const radius = run.widest ? 1.25 * size : Math.max(0.8 * size, scale * Math.sqrt(alpha));
    mark(pen, frame.place(lesson.points[row]), lesson.signs[row], radius, size > 3 ? COLOURS.ink : null);
  }
}

function absence(moment) {
  const weights = weightsOf(moment);
  const blank = weights ? !weights.slice(0, -1).some(Boolean) : !supportOf(moment).size;
  return say(blank ? "plane.blank" : "plane.outside");
}

function startPicture(canvas, lesson) {
  const { pen, width } = penFor(canvas, say("plane.description", { count: lesson.points.length }));
  return { pen, width, frame: frameOf(lesson, width) };
}

/** The picture without a model. */
export function drawPoints(canvas, lesson) {
  const picture = startPicture(canvas, lesson);
  drawBackdrop(picture.pen, lesson, picture.width, false);
  return picture;
}

/** Writes their numbers beside these rows. By default beside all, if they are few. */
export function numberPoints(
  { pen, frame },
  { points, numbers },
  rows = points.length > 20 ? [] : points.keys(),
) {
  for (const row of rows) {
    const [x, y] = frame.place(points[row]);
    write(pen, String(numbers[row]), [x + 9, y - 11], {
      colour: COLOURS.ink,
      font: "bold 13px",
      align: "left",
    });
  }
}

/** Returns the pen and the frame, and for a line the way to its normal, so that a view can add to the picture. */
export function drawPlane(canvas, moment) {
  const { lesson, run, done, missed } = moment;
  const { pen, width, frame } = startPicture(canvas, lesson);
  const { left, top, side } = frame;
  const earlier = missed !== null && fieldOf({ ...moment, done: done - 1 });
  const field = fieldOf(moment);
  const peak = largest(field);
  paintValues(
    pen,
    field,
    (size) => (size ? 0.05 + 0.3 * Math.sqrt(size / peak) : 0),
    [left, top, side],
    true,
  );
  const support = run.kernel || run.widest ? supportOf(moment) : new Map();
  drawBackdrop(pen, lesson, width, support.size > 0);
  if (support.size) drawSupport(pen, frame, moment, support);

  const isLine = run.weights?.[0].length === 3;
  const reach = side / 8;
  if (missed !== null) {
    const before = contourPaths(frame, earlier, 0);
    const straight = isLine && before.length;
    strokePaths(pen, straight ? [endsOf(before)] : dotted(before), COLOURS.faint, 2, straight ? [6, 5] : []);
    if (straight) {
      const at = normalOf(lesson, run.weights[done - 1], endsOf(before));
      arrow(pen, at(0), at(reach), COLOURS.faint, 1.5, [4, 3]);
    }
  }
  if (run.widest && run.widest.width !== null)
    for (const level of [-1, 1]) strokePaths(pen, contourPaths(frame, field, level), COLOURS.accent);
  const boundary = contourPaths(frame, field, 0);
  pen.lineCap = "round";
  strokePaths(pen, boundary, COLOURS.ink, 2.4);
  const normal = isLine && boundary.length ? normalOf(lesson, run.weights[done], endsOf(boundary)) : null;
  if (normal) drawNormal(pen, normal, reach);
  if (!boundary.length) write(pen, absence(moment), [left + side / 2, top + 16], { font: "13px", fit: side });
  if (missed !== null) {
    ring(pen, frame.place(lesson.points[missed]), 13, COLOURS.paper, 6);
    ring(pen, frame.place(lesson.points[missed]), 13, COLOURS.accent, 3);
  }
  return { pen, frame, normal };
}
