// The kernel matrix, sorted by class and then from left to right, so that its blocks show.
import { largest } from "./decimals.js";
import { classColour, COLOURS, paintValues, penFor, write } from "./pen.js";
import { kernelOf } from "./scores.js";
import { number, say } from "./words.js";

const MOST_ROWS = 80;
const MOST_ROWS_WITH_NUMBERS = 6;

function rowsToShow(lesson, chosen) {
  const stride = Math.ceil(lesson.points.length / MOST_ROWS);
  lesson.byClass ??= [...lesson.points.keys()].sort(
    (a, b) => lesson.signs[b] - lesson.signs[a] || lesson.points[a][0] - lesson.points[b][0],
  );
  return lesson.byClass.filter((row, i) => i % stride === 0 || row === chosen);
}

/** Draws the matrix with the chosen row framed, and returns its caption. */
export function drawMatrix(canvas, { lesson, run }, chosen) {
  const { pen, width } = penFor(canvas, say("matrix.title"));
  const rows = rowsToShow(lesson, chosen);
  const kernel = kernelOf(run.kernel);
  const points = rows.map((row) => lesson.points[row]);
  const values = new Float64Array(rows.length ** 2);
  points.forEach(([a, b], i) =>
    points.forEach(([x, y], j) => (values[i * rows.length + j] = kernel(a, b, x, y))),
  );
  const [edge, side, peak] = [22, width - 24, largest(values) || 1];
  const cell = side / rows.length;
  const numbered = rows.length <= MOST_ROWS_WITH_NUMBERS;
  paintValues(pen, values, (size) => ((numbered ? 0.5 : 1) * size) / peak, [edge, edge, side], false);

  const label = (text, offset, colour) => {
    write(pen, text, [edge + offset, 9], { colour, font: "bold 12px" });
    write(pen, text, [9, edge + offset], { colour, font: "bold 12px" });
  };
  const split = cell * rows.filter((row) => lesson.signs[row] > 0).length;
  if (numbered) {
    rows.forEach((row, i) =>
      label(String(lesson.numbers[row]), (i + 0.5) * cell, classColour(lesson.signs[row])),
    );
    values.forEach((value, i) => {
      const place = [i % rows.length, Math.floor(i / rows.length)].map(
        (index) => edge + (index + 0.5) * cell,
      );
      write(pen, number(value, 3), place, { colour: COLOURS.ink, font: "11px" });
    });
  } else {
    label("+1", split / 2, COLOURS.positive);
    label("−1", (split + side) / 2, COLOURS.negative);
  }
  pen.lineWidth = 1;
  pen.strokeStyle = COLOURS.faint;
  pen.strokeRect(edge, edge, split, split);
  pen.strokeRect(edge + split, edge + split, side - split, side - split);
  pen.strokeRect(edge, edge, side, side);
  pen.lineWidth = 1.5;
  pen.strokeStyle = COLOURS.ink;
  pen.strokeRect(edge - 2, edge + cell * rows.indexOf(chosen), side + 3, cell);
  const [low, high] = [Math.min(...values), Math.max(...values)].map((value) => number(value, 3));
  const [shown, count] = [rows.length, lesson.points.length];
  const which = shown < count ? say("matrix.some", { shown, total: count }) : say("matrix.all");
  return `${which} ${say("matrix.caption", { low, high })}`;
}
