// Two runs on the same data, at the same step.
import { byId, element, fill } from "./dom.js";
import { kernelSummary } from "./kernel-view.js";
import { legendOf } from "./legend.js";
import { drawPlane } from "./plane.js";
import { momentOf } from "./record.js";
import { state } from "./state.js";
import { updateCard } from "./update.js";

export const compareView = {
  opensAtEnd: true,
  runs: () => [state.left, state.right],
  draw(lesson) {
    for (const side of ["left", "right"]) {
      const run = lesson.runs[state[side]];
      const moment = momentOf(lesson, run, state.step);
      drawPlane(byId(`${side}-plane`), moment);
      fill(`${side}-legend`, legendOf(lesson, run.widest ? ["support", "margin"] : ["missed", "before"]));
      fill(
        `${side}-update`,
        updateCard(moment),
        run.kernel && element("p", { class: "quiet" }, kernelSummary(run)),
      );
    }
  },
};
