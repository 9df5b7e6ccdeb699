// The guided story. A step is a chapter, and its pictures come from runs like all the others.
import { byId, element, fill } from "./dom.js";
import { drawLearnedLift, feverExample } from "./learned-figure.js";
import { legendOf } from "./legend.js";
import { lessonOf } from "./lesson.js";
import { arrow, COLOURS, ring, write } from "./pen.js";
import { drawPlane } from "./plane.js";
import { record } from "./record.js";
import { momentOf, runOf } from "./runs.js";
import { drawSpace } from "./space.js";
import { state } from "./state.js";
import { updateCard } from "./update.js";
import { formula, number, paragraphsOf, prose, say } from "./words.js";

const STORY_FEW = lessonOf({ data: "few" });
const STORY_RINGS = lessonOf({}, record.rings);

const storyAt = (step) => momentOf(STORY_FEW, "line", step);
const storyMissing = (sign) =>
  storyAt(1 + runOf(STORY_FEW, "line").rows.findIndex((row) => STORY_FEW.signs[row] === sign));
const ringsAfter = (name) => momentOf(STORY_RINGS, name, Infinity);

function learnedFacts() {
  const { points, before, after } = feverExample();
  return { count: points.length, before: number(before.loss, 2), after: number(after.loss, 2) };
}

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

const CHAPTERS = [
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
  {
    name: "negative",
    moment: () => storyMissing(-1),
    card: true,
    link: "view=practice&data=few",
    formula: "w ← w − x,   b ← b − 1",
  },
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
  { name: "learned", diagram: "learned", facts: learnedFacts, formula: "φ(x) = (u₁(x₁), u₂(x₂))" },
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
  runs: () => [],
  pageCount: () => CHAPTERS.length,
  draw() {
    const chapter = CHAPTERS[state.step];
    const moment = chapter.moment?.();
    for (const figure of byId("story").querySelectorAll("[data-figure]")) {
      figure.hidden = figure.dataset.figure !== (chapter.diagram ?? "plane");
    }
    if (moment) drawChapterPicture(chapter, moment);
    if (chapter.diagram === "learned") drawLearnedLift(byId("story-curves"));
    const [first, ...others] = paragraphsOf(`story.${chapter.name}`, chapter.facts?.());
    fill(
      "story-text",
      element("h2", {}, prose(`story.${chapter.name}.title`)),
      first,
      chapter.formula && element("p", { class: "sum display" }, formula(chapter.formula)),
      others,
      chapter.card && element("div", { class: "card" }, updateCard(moment)),
      chapter.link &&
        element("a", { href: `#${chapter.link}&lang=${state.lang}&menus=${state.menus}` }, say("story.try")),
    );
  },
};
