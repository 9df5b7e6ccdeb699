// Drawing: the points as the reader edits them, under a model that follows or a line placed by hand.
import { byId, element, fill } from "./dom.js";
import { kernelSummary } from "./kernel-view.js";
import { legendOf } from "./legend.js";
import { COLOURS, diamond, markSize, ring } from "./pen.js";
import { drawPlane, drawPoints, numberPoints } from "./plane.js";
import { momentOf } from "./runs.js";
import { state } from "./state.js";
import { factsOf, marginLine, modelSheet, paragraph, tieNote, updateCard } from "./update.js";
import { say } from "./words.js";

/** The place on the screen of the middle of the hand-placed line, and of its two handles. */
export const grip = { middle: null, handles: [] };

const drawnRun = () => (state.tool === "line" ? "hand" : state.model);

function drawHandles({ pen, frame, normal }) {
  grip.middle = normal?.(0);
  grip.handles = normal ? [-1, 1].map((way) => normal(0, way * Math.min(frame.side / 4, normal.reach))) : [];
  for (const handle of grip.handles) {
    ring(pen, handle, 5, COLOURS.paper, 10);
    ring(pen, handle, 9, COLOURS.ink, 3);
  }
}

function handCard(moment) {
  const facts = { ...factsOf(moment), count: moment.run.wrong.length };
  const title = say(facts.count ? "hand.misses" : "hand.splits", facts);
  return [
    element("h2", { "data-outcome": moment.run.outcome }, title),
    tieNote(moment),
    modelSheet(moment, marginLine(moment)),
  ];
}

function drawModel(lesson) {
  const byHand = state.tool === "line";
  const moment = momentOf(lesson, drawnRun(), byHand ? Infinity : state.step);
  const { run, ended } = moment;
  const picture = drawPlane(byId("draw-plane"), moment);
  const radius = markSize(lesson.points.length) + 3;
  for (const row of ended ? run.wrong : []) {
    ring(picture.pen, picture.frame.place(lesson.points[row]), radius, COLOURS.accent, radius / 4);
  }
  if (byHand) drawHandles(picture);
  fill("draw-legend", legendOf(lesson, run.widest ? ["missed", "edge", "margin"] : ["missed"]));
  fill(
    "draw-update",
    byHand ? handCard(moment) : updateCard(moment),
    run.kernel && element("p", { class: "quiet" }, kernelSummary(run)),
  );
  return picture;
}

function drawWithoutModel(lesson) {
  const picture = drawPoints(byId("draw-plane"), lesson);
  grip.handles = [];
  fill("draw-legend", legendOf(lesson, []));
  fill("draw-update", paragraph(`notice.classes_${lesson.classCount}`, {}, "note"));
  return picture;
}

export const drawView = {
  opensAtEnd: true,
  runs: () => [drawnRun()],
  draw(lesson) {
    const picture = lesson.classCount === 2 ? drawModel(lesson) : drawWithoutModel(lesson);
    const byHand = state.tool === "line";
    numberPoints(picture, lesson);
    if (state.point && !byHand) diamond(picture.pen, picture.frame.place(lesson.points[state.point - 1]));
    byId("draw-plane").setAttribute("role", "application"); // Screen readers then pass the arrow keys on.
    byId("hand").hidden = !byHand;
    byId("model").hidden = byHand;
    byId("chosen").disabled = !state.point;
    fill(
      "chosen-row",
      state.point ? `${say("table.row")} ${lesson.numbers[state.point - 1]}` : say("draw.none"),
    );
    const isFirstPoint = state.tool === "move" && !lesson.points.length;
    fill("draw-hint", say(`tool.${isFirstPoint ? "positive" : state.tool}.hint`));
  },
};
