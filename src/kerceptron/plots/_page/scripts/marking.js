// The boxes of a question, and the marking of what is typed in them.
//
// A blank has a `name` and its `right` value. It may have `also`, other values that are accepted, and a
// `tolerance`. `slips` pairs the key of a hint with the value that this slip gives, and `hint` is for any other.
import { largest, rounded } from "./decimals.js";
import { element } from "./dom.js";
import { typedNumber } from "./expression.js";
import { paragraph } from "./update.js";
import { asPrinted, mathLabel, prose } from "./words.js";

const DECIMALS = 4;

export const answerBox = ({ name }) =>
  element("input", {
    name,
    "aria-label": name,
    autocomplete: "off",
    autocapitalize: "off",
    spellcheck: "false",
  });
export const labelledBoxes = (blanks) => blanks.map((blank) => mathLabel(blank.name, answerBox(blank)));
export const choiceOf = (value, text) =>
  element("label", {}, element("input", { type: "radio", name: "choice", value }), text);
export const questionPart = (key, attributes, ...children) =>
  element("fieldset", attributes, element("legend", {}, prose(key)), children);

/** Returns how many decimals to ask for: four, and more where all these values are small. */
export const decimalsFor = (values) => DECIMALS - Math.min(0, Math.ceil(Math.log10(largest(values) || 1)));

/** A long decimal is also right to the six digits that the page shows of it. */
function agrees(given, wanted, tolerance = 0) {
  return (
    Math.abs(given - wanted) < tolerance || [asPrinted(given), rounded(given, 6)].includes(asPrinted(wanted))
  );
}

const isRoundedFrom = (given, wanted) =>
  [1, 2, 3, 4, 5].some(
    (digits) => given === rounded(wanted, digits) || given === Number(wanted.toFixed(digits)),
  );

/** Returns the key of the hint for what was typed in a blank, or null if it is right. */
function hintFor({ right, also = [], tolerance, slips, hint }, given) {
  if (Number.isNaN(given)) return "number";
  if ([right, ...also].some((value) => agrees(given, value, tolerance))) return null;
  // A typed 0 is within the tolerance of every tiny value, and points to none of them.
  const slip = slips.find(([, value]) => agrees(given, value, given === 0 ? 0 : tolerance));
  if (slip) return slip[0];
  return isRoundedFrom(given, right) && !Number.isInteger(right) ? "digits" : hint;
}

/** A mark lists the `wrong` boxes. `hints()` makes their text when it is shown, so that it follows the language. */
export const markWith = (key, values) => ({ wrong: [], hints: () => paragraph(key, values) });

/** Returns the mark for these blanks, with one hint for each kind of slip. Null if all are right. */
export function markBlanks(blanks, answers) {
  const namesByHint = new Map();
  for (const blank of blanks) {
    const hint = hintFor(blank, typedNumber(answers[blank.name] ?? ""));
    if (hint) namesByHint.set(hint, [...(namesByHint.get(hint) ?? []), blank.name]);
  }
  if (!namesByHint.size) return null;
  const sentence = ([hint, names]) =>
    element("p", { "data-hint": hint }, element("b", {}, `${names.join(", ")}: `), prose(`hint.${hint}`));
  const slipsFirst = [...namesByHint].sort(([a], [b]) => Number(a === "number") - Number(b === "number"));
  return { wrong: [...namesByHint.values()].flat(), hints: () => slipsFirst.map(sentence) };
}
