// The chart of mistakes per epoch. Bars fill as the replay reaches them.
import { largest } from "./decimals.js";
import { COLOURS, penFor, strokePaths, write } from "./pen.js";
import { say } from "./words.js";

export function drawEpochs(canvas, { run, done, ended }) {
  const { mistakes } = run;
  const { pen, width, height } = penFor(canvas, `${say("epochs.title")}: ${mistakes.join(", ")}`);
  const [left, top, floor] = [34, 16, height - 20];
  const most = largest(mistakes) || 1;
  const slot = Math.min(44, (width - left - 14) / mistakes.length);
  const labelEvery = [1, 2, 5, 10, 20, 50, 100, 200, 500].find(
    (every) => every * slot >= 14 + 6 * String(mistakes.length).length,
  );
  const bar = (epoch, count, colour) => {
    const tall = ((floor - top) * count) / most;
    pen.fillStyle = colour;
    pen.fillRect(left + (epoch + 0.12) * slot, floor - tall, 0.76 * slot, tall);
    return floor - tall;
  };
  let earlier = 0;
  mistakes.forEach((count, epoch) => {
    const reached = Math.max(0, Math.min(count, done - earlier));
    const middle = left + (epoch + 0.5) * slot;
    bar(epoch, count, COLOURS.rule);
    const peak = bar(epoch, reached, COLOURS.accent);
    if (slot >= 20 && (reached || ended))
      write(pen, String(reached), [middle, peak - 8], { colour: COLOURS.ink });
    if ((epoch + 1) % labelEvery === 0) write(pen, String(epoch + 1), [middle, floor + 11]);
    earlier += count;
  });
  strokePaths(
    pen,
    [
      [
        [left, top],
        [left, floor],
        [width, floor],
      ],
    ],
    COLOURS.faint,
  );
  write(pen, String(most), [left - 5, top], { align: "right" });
  write(pen, "0", [left - 5, floor], { align: "right" });
}
