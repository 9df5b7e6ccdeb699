// The run: a line that learns, with the steps as one would write them by hand.
import { byId, fill, table, tableRow } from "./dom.js";
import { drawEpochs } from "./epochs.js";
import { legendOf } from "./legend.js";
import { drawPlane } from "./plane.js";
import { momentOf } from "./runs.js";
import { state } from "./state.js";
import { updateCard } from "./update.js";
import { drawVectors } from "./vectors.js";
import { cellVector, formula, number, say, signed } from "./words.js";

const STEPS_IN_TABLE = 4;

function recentSteps({ lesson, run, done, ended }) {
  const rows = [];
  for (let step = Math.max(0, done - STEPS_IN_TABLE + 1); step <= done; step++) {
    const [row, weights] = [run.rows[step - 1], run.weights[step]];
    const cause = step
      ? [run.epochs[step - 1], lesson.numbers[row], signed(lesson.signs[row]), number(run.scores[step - 1])]
      : ["", "", "", ""];
    const cells = [step, ...cause, cellVector(weights.slice(0, -1)), number(weights.at(-1))];
    rows.push(tableRow(step === done && !ended ? { class: "current" } : {}, cells));
  }
  return table(
    [say("player.step"), say("table.epoch"), say("table.row"), ...["y", "z", "w", "b"].map(formula)],
    rows,
  );
}

export const runView = {
  runs: () => ["line"],
  draw(lesson) {
    const moment = momentOf(lesson, "line", state.step);
    drawPlane(byId("run-plane"), moment);
    drawVectors(byId("run-vectors"), moment);
    drawEpochs(byId("run-epochs"), moment);
    fill("run-legend", legendOf(lesson, ["missed", "before", "after"]));
    fill("run-update", updateCard(moment));
    fill("run-steps", recentSteps(moment));
  },
};
