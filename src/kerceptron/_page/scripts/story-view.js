// The guided story. A step is a chapter, and its pictures come from recorded runs like all the others.
import { byId, element, fill } from "./dom.js";
import { legendOf } from "./legend.js";
import { arrow, COLOURS, ring, write } from "./pen.js";
import { drawPlane } from "./plane.js";
import { endOf, momentOf, record } from "./record.js";
import { drawSpace } from "./space.js";
import { state } from "./state.js";
import { updateCard } from "./update.js";
import { say } from "./words.js";

const storyAt = (step) => momentOf(record.story.blobs, record.story.blobs.runs.line, step);
const storyMissing = (sign) =>
  storyAt(1 + record.story.blobs.runs.line.rows.findIndex((row) => record.story.blobs.signs[row] === sign));
const ringsAfter = (name) => endOf(record.story.rings, record.story.rings.runs[name]);

function markTwoPoints({ pen, frame, normal }) {
  const reach = frame.side / 4;
  arrow(pen, normal(0, -reach), normal(0, reach - 5), COLOURS.accent, 3);
  for (const [name, along] of [
    ["p", reach],
    ["q", -reach],
  ]) {
    ring(pen, normal(0, along), 4, COLOURS.accent, 3);
    write(pen, name, normal(-16, along), { colour: COLOURS.accent, font: "italic bold 16px" });
  }
}

export const CHAPTERS = [
  { name: "neuron", diagram: "neuron" },
  { name: "bias", diagram: "bias", formula: "w·x ≥ θ  ⇔  w·x − θ ≥ 0  ⇔  w·x + b ≥ 0" },
  {
    name: "normal",
    moment: () => storyAt(Infinity),
    annotate: markTwoPoints,
    formula: "w·p + b = 0,  w·q + b = 0  ⇒  w·(p − q) = 0",
  },
  { name: "start", moment: () => storyAt(0), formula: "y·z ≤ 0" },
  { name: "positive", moment: () => storyMissing(1), card: true, formula: "w ← w + x,   b ← b + 1" },
  { name: "negative", moment: () => storyMissing(-1), card: true, formula: "w ← w − x,   b ← b − 1" },
  { name: "settles", moment: () => storyAt(Infinity), card: true, link: "view=run&data=blobs" },
  { name: "fails", moment: () => ringsAfter("line"), link: "view=run&data=circles" },
  {
    name: "lift",
    moment: () => ringsAfter("lift"),
    inSpace: true,
    formula: "φ(x) = (x₁, x₂, x₁² + x₂²)",
    link: "view=lift&data=circles",
  },
  {
    name: "trick",
    moment: () => ringsAfter("rbf"),
    formula: "z = Σ αᵢ yᵢ k(xᵢ, x) + b",
    link: "view=kernel&data=circles&step=end",
  },
];

function drawChapterPicture(chapter, moment) {
  if (chapter.inSpace) drawSpace(byId("story-plane"), moment, state.turn, state.tilt);
  else {
    const picture = drawPlane(byId("story-plane"), moment);
    chapter.annotate?.(picture);
  }
  const marks = moment.missed === null ? [] : ["missed", "before", "after"];
  fill("story-legend", legendOf(moment.lesson, moment.run.kernel ? ["support"] : marks));
}

export const storyView = {
  draw() {
    const chapter = CHAPTERS[state.step];
    const moment = chapter.moment?.();
    for (const figure of byId("story").querySelectorAll("[data-figure]")) {
      figure.hidden = figure.dataset.figure !== (chapter.diagram ?? "plane");
    }
    if (moment) drawChapterPicture(chapter, moment);
    const [first, ...others] = say(`story.${chapter.name}`)
      .split("\n")
      .map((text) => element("p", {}, text));
    fill(
      "story-text",
      element("h2", {}, say(`story.${chapter.name}.title`)),
      first,
      chapter.formula && element("p", { class: "sum display" }, chapter.formula),
      others,
      chapter.card && element("div", { class: "card" }, updateCard(moment)),
      chapter.link &&
        element("a", { href: `#${chapter.link}&lang=${state.lang}&menus=${state.menus}` }, say("story.try")),
    );
  },
};
