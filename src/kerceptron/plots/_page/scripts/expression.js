// What is typed in a box, as a number: 0,5 or 1/3 or 2√2 or exp(−0.1·8). The text is parsed, and never run.
import { decimalNumber, withPlainMinus } from "./decimals.js";

const LONGEST_EXPRESSION = 200;
const FUNCTIONS = new Map([
  ["√", Math.sqrt],
  ["sqrt", Math.sqrt],
  ["exp", Math.exp],
  ["tanh", Math.tanh],
]);
const RAISED = "⁰¹²³⁴⁵⁶⁷⁸⁹⁻";
// A number takes its e along, so that an unfinished 1e is refused, and is not 1 times Euler's number.
const TOKEN = /[\d.,]+(?:e(?![x^])[-+]?\d*)?|sqrt|exp|tanh|\S/g;

function tokensOf(text) {
  const lowered = (power) => [...power].map((sign) => "0123456789-"[RAISED.indexOf(sign)]).join("");
  const plain = withPlainMinus(text.toLowerCase())
    .replace(new RegExp(`[${RAISED}]+`, "g"), (power) => `^${lowered(power)} `)
    .replaceAll("**", "^")
    .replace(/[·×]/g, "*")
    .replaceAll("÷", "/");
  return plain.match(TOKEN) ?? [];
}

/** Parses by recursive descent. Each rule takes its tokens from the front of the list, and gives NaN for nonsense. */
function valueOfTokens(tokens) {
  const take = (...signs) => signs.includes(tokens[0]) && tokens.shift();

  function sum() {
    let value = product();
    for (let sign; (sign = take("+", "-"));) value += sign === "+" ? product() : -product();
    return value;
  }

  function product() {
    let value = withSign(adjacent);
    for (let sign; (sign = take("*", "/"));) {
      const next = withSign(adjacent);
      value = sign === "*" ? value * next : value / (next || NaN);
    }
    return value;
  }

  function withSign(rule) {
    return take("+", "-") === "-" ? -rule() : rule();
  }

  // As on paper, 1/2√2 divides by all of 2√2.
  function adjacent() {
    let value = power();
    while (["(", "e", ...FUNCTIONS.keys()].includes(tokens[0])) value *= power();
    return value;
  }

  function power() {
    const base = atom();
    if (!take("^")) return base;
    const exponent = withSign(power);
    return Number.isNaN(base) ? NaN : base ** exponent;
  }

  function atom() {
    const token = tokens.shift() ?? "";
    if (FUNCTIONS.has(token)) return FUNCTIONS.get(token)(withSign(atom));
    if (token !== "(") return token === "e" ? Math.E : decimalNumber(token);
    const inside = sum();
    return take(")") ? inside : NaN;
  }

  const result = sum();
  return tokens.length ? NaN : result;
}

/** Returns the finite number that the text stands for, or NaN. */
export function typedNumber(text) {
  const value = text.length > LONGEST_EXPRESSION ? NaN : valueOfTokens(tokensOf(text));
  return Number.isFinite(value) ? value : NaN;
}
