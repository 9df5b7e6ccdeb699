// The key to a picture: the two classes, then whichever marks the view uses.
import { element } from "./dom.js";
import { className, formula, prose, signed } from "./words.js";

const entry = (kind, text) => element("span", {}, element("i", { class: `key ${kind}` }), text);

export function legendOf(lesson, marks) {
  const classes = [1, -1].map((sign) => {
    const name = className(lesson, sign);
    const isSign = Number(name) === sign;
    return entry(sign > 0 ? "positive" : "negative", [
      ...formula(`y = ${signed(sign)}`),
      !isSign && ` (${name})`,
    ]);
  });
  return [...classes, ...marks.map((kind) => entry(kind, prose(`legend.${kind}`)))];
}
