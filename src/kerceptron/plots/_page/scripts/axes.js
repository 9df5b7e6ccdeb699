// The square frame of a 2D picture, and the way from the data's units to its pixels.
import { roundStep } from "./decimals.js";
import { COLOURS, strokePaths, write } from "./pen.js";
import { number } from "./words.js";

export function frameOf(lesson, width) {
  const [x0, x1, y0, y1] = lesson.bounds;
  const [left, top, side] = [48, 6, width - 54];
  const place = ([x, y]) => [left + (side * (x - x0)) / (x1 - x0), top + (side * (y1 - y)) / (y1 - y0)];
  const locate = ([x, y]) => [x0 + ((x - left) * (x1 - x0)) / side, y1 - ((y - top) * (y1 - y0)) / side];
  return { left, top, side, place, locate };
}

/** The row nearest to a spot on the screen, or null if none is within `reach` pixels. */
export function nearestPoint({ points }, frame, spot, reach) {
  const distances = points.map(frame.place).map(([x, y]) => Math.hypot(x - spot[0], y - spot[1]));
  const least = Math.min(...distances);
  return least < reach ? distances.lastIndexOf(least) : null;
}

export function clickedRow(lesson, { offsetX, offsetY, target }) {
  return nearestPoint(lesson, frameOf(lesson, target.clientWidth), [offsetX, offsetY], Infinity);
}

function ticksBetween(low, high) {
  const gap = roundStep((high - low) / 6.5);
  const first = Math.ceil(low / gap);
  return Array.from({ length: Math.floor(high / gap) - first + 1 }, (_, i) => (first + i) * gap);
}

function writeUpright(pen, text, [x, y], style) {
  pen.save();
  pen.translate(x, y);
  pen.rotate(-Math.PI / 2);
  write(pen, text, [0, 0], style);
  pen.restore();
}

export function drawAxes(pen, lesson, { left, top, side, place }) {
  const [x0, x1, y0, y1] = lesson.bounds;
  const gridLine = (from, to, value) =>
    strokePaths(pen, [[place(from), place(to)]], COLOURS.ink + (value === 0 ? "44" : "14"));
  for (const x of ticksBetween(x0, x1)) {
    gridLine([x, y0], [x, y1], x);
    const [text, across] = [number(x, 12), place([x, y0])[0]];
    write(pen, text, [Math.min(across, left + side + 5 - 4 * text.length), top + side + 12]);
  }
  for (const y of ticksBetween(y0, y1)) {
    gridLine([x0, y], [x1, y], y);
    const [text, height] = [number(y, 12), place([x0, y])[1]];
    if (text.length > 4) writeUpright(pen, text, [left - 11, height]);
    else write(pen, text, [left - 5, height], { align: "right" });
  }
  pen.strokeStyle = COLOURS.rule;
  pen.lineWidth = 1;
  pen.strokeRect(left, top, side, side);
  const style = { colour: COLOURS.ink, font: "13px", fit: side };
  write(pen, lesson.features[0], [left + side / 2, top + side + 33], style);
  writeUpright(pen, lesson.features[1], [9, top + side / 2], style);
}
