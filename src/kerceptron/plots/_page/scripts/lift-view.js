// The lift: a plane that learns in 3D, beside the circle that it makes in 2D.
import { byId, fill, named } from "./dom.js";
import { drawEpochs } from "./epochs.js";
import { legendOf } from "./legend.js";
import { drawPlane } from "./plane.js";
import { momentOf } from "./runs.js";
import { circleOf } from "./scores.js";
import { drawSpace } from "./space.js";
import { state } from "./state.js";
import { updateCard } from "./update.js";
import { number, prose, say, vector } from "./words.js";

function shadowOf(weights) {
  const circle = circleOf(weights);
  if (!circle) return prose(weights[0] || weights[1] ? "lift.line" : "lift.blank");
  if (circle.squaredRadius <= 0) return prose(circle.squaredRadius ? "lift.nothing" : "lift.point");
  return [
    `${say("lift.centre")} `,
    named("centre", vector(circle.centre, 3)),
    ` ${say("lift.radius")} `,
    named("radius", number(Math.sqrt(circle.squaredRadius), 3)),
    ".",
  ];
}

export const liftView = {
  runs: () => ["lift"],
  draw(lesson) {
    const moment = momentOf(lesson, "lift", state.step);
    drawPlane(byId("lift-plane"), moment);
    drawSpace(byId("lift-space"), moment, state.turn, state.tilt);
    drawEpochs(byId("lift-epochs"), moment);
    fill("lift-legend", legendOf(lesson, ["missed", "before", "after"]));
    fill("lift-update", updateCard(moment));
    fill("lift-circle", shadowOf(moment.run.weights[moment.done]));
  },
};
