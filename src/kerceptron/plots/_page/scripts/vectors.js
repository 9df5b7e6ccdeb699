// One update as arrows: the old w, then y·x from its tip, gives the new w.
import { arrow, classColour, COLOURS, penFor, write } from "./pen.js";
import { say } from "./words.js";

export function drawVectors(canvas, { lesson, run, done, missed }) {
  const { pen, width, height } = penFor(canvas, say("vectors.title"));
  const after = run.weights[done];
  const before = missed === null ? after : run.weights[done - 1];
  const corners = [[0, 0], before, after];
  const [xs, ys] = [0, 1].map((axis) => corners.map((corner) => corner[axis]));
  const span = (values) => Math.max(...values) - Math.min(...values);
  const middle = (values) => (Math.max(...values) + Math.min(...values)) / 2;
  if (!span(xs) && !span(ys)) return write(pen, "w = (0, 0)", [width / 2, height / 2], { font: "14px" });
  const scale = Math.min((width - 30) / span(xs), (height - 38) / span(ys));
  const [origin, old, tip] = corners.map(([x, y]) => [
    width / 2 + scale * (x - middle(xs)),
    (height - 20) / 2 - scale * (y - middle(ys)),
  ]);
  const key = (text, place, colour) =>
    write(pen, text, [(width * place) / 6, height - 9], { colour, font: "12px" });
  arrow(pen, origin, tip, COLOURS.ink);
  if (missed === null) return key("w", 3, COLOURS.ink);
  const colour = classColour(lesson.signs[missed]);
  arrow(pen, origin, old, COLOURS.faint, 1.5, [4, 3]);
  arrow(pen, old, tip, colour);
  key(say("vectors.old"), 1, COLOURS.faint);
  key(lesson.rate === 1 ? "+ y·x" : "+ η·y·x", 3, colour);
  key(say("vectors.new"), 5, COLOURS.ink);
}
