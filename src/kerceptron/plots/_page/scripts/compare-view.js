// Two runs on the same data, at the same step.
import { byId, element, fill } from "./dom.js";
import { kernelSummary } from "./kernel-view.js";
import { legendOf } from "./legend.js";
import { drawPlane } from "./plane.js";
import { momentOf } from "./runs.js";
import { state } from "./state.js";
import { updateCard } from "./update.js";

export const compareView = {
  opensAtEnd: true,
  runs: () => [state.left, state.right],
  draw(lesson) {
    for (const side of ["left", "right"]) {
      const moment = momentOf(lesson, state[side], state.step);
      const { run } = moment;
      drawPlane(byId(`${side}-plane`), moment);
      fill(`${side}-legend`, legendOf(lesson, run.widest ? ["edge", "margin"] : ["missed", "before"]));
      fill(
        `${side}-update`,
        updateCard(moment),
        run.kernel && element("p", { class: "quiet" }, kernelSummary(run)),
      );
    }
  },
};
